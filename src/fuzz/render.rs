//! A campaign's report for a terminal, as JUnit XML, and as one HTML page.

use super::{Finding, Kind, KnownUse, Report, Status};
use crate::Result;
use crate::report::html::Page;
use crate::report::junit::{self, Entry, State};
use crate::report::terminal::{self, dim, plain, strong};
use crate::report::{Table, Tone, counted};
use crate::score::Scorecard;
use crate::text::one_line;

/// How many more cases of one cause a terminal shows.
const OTHERS_SHOWN: usize = 2;
/// How many findings of a page start unfolded.
const OPEN_ON_PAGE: usize = 25;

/// The first `show` findings in full and the rest a line each, and then how the campaign went.
pub fn terminal(report: &Report, show: usize) -> String {
    let mut blocks = Vec::new();
    let mut rest = Table::new(["", "id", "kind", "cases", "smallest case"]);
    for (index, found) in report.findings.iter().enumerate() {
        if index < show {
            blocks.push(format!(
                "{} {}",
                strong(Tone::Plain, &format!("{}.", index + 1)),
                finding(found)
            ));
        } else {
            let (number, kind, count) = (index + 1, found.example.kind, found.count);
            rest.row([
                number.to_string(),
                found.id.clone(),
                kind.to_string(),
                count.to_string(),
                brief(found),
            ]);
        }
    }
    blocks.extend((!rest.is_empty()).then(|| rest.terminal()));
    let fixed = report.fixed.iter().map(|fixed| {
        format!(
            "{} {} {}",
            strong(Tone::Good, "fixed"),
            dim(&fixed.id),
            one_line(brief(fixed).as_bytes())
        )
    });
    let stale = report
        .stale()
        .map(|entry| format!("{} {}", strong(Tone::Warning, "stale"), known_title(entry)));
    let (tone, headline) = headline(report);
    let facts = facts(report)
        .into_iter()
        .map(|(name, fact)| format!("  {name:<10} {}", one_line(fact.as_bytes())));
    blocks.push(
        fixed
            .chain(stale)
            .chain([strong(tone, &headline)])
            .chain(facts)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    blocks.join("\n\n")
}

/// One finding for a terminal: its title, its command, and a diff from the oracle to the candidate.
pub fn finding(finding: &Finding) -> String {
    let tone = if finding.example.kind < Kind::Accepted { Tone::Bad } else { Tone::Warning };
    let mut lines = vec![
        format!("{} {}", strong(tone, &title(finding)), dim(&format!("({})", remarks(finding)))),
        terminal::command(&finding.example.command),
        terminal::diff(&finding.diff),
    ];
    // An argument may hold a line break, which must stay one for the command to be pasted.
    let aside =
        |text: String| format!("  {}", Vec::from_iter(text.split('\n').map(dim)).join("\n"));
    lines.push(aside(format!("replay: {}", finding.replay.candidate)));
    lines.extend(functions(finding).map(|line| format!("  {}", dim(&line))));
    let others = finding.others.iter().take(OTHERS_SHOWN);
    lines.extend(others.map(|other| aside(format!("also: {}", clipped(&other.command)))));
    lines.join("\n")
}

/// One failing test for each finding, a passing one for each fix, and a skipped one for each known difference.
///
/// A stale entry fails if `deny_stale` is set.
pub fn junit(report: &Report, deny_stale: bool) -> Result<String> {
    let findings = report.findings.iter().chain(&report.fixed).map(|found| Entry {
        group: found.example.kind.name().into(),
        name: found.id.clone(),
        state: if found.status == Status::Fixed { State::Passed } else { State::Failed },
        message: format!("{} ({})", title(found), remarks(found)),
        body: format!(
            "{}\n{}\n{}",
            plain(&finding(found)),
            found.replay.oracle,
            found.replay.candidate
        ),
    });
    let known = report.known.iter().map(|entry| Entry {
        group: "known".into(),
        name: known_title(entry),
        state: if entry.stale && deny_stale { State::Failed } else { State::Skipped },
        message: if entry.stale { "stale: it matched nothing".into() } else { cases(entry.count) },
        body: String::new(),
    });
    // CI systems take a file with no tests for a broken job.
    let search = Entry {
        group: "campaign".into(),
        name: "search".into(),
        message: headline(report).1,
        ..Entry::default()
    };
    let facts = facts(report);
    let properties: Vec<(&str, &str)> =
        facts.iter().map(|(name, fact)| (*name, fact.as_str())).collect();
    junit::render("mirrorfuzz fuzz", &properties, findings.chain(known).chain([search]))
}

/// The report as one self-contained page.
pub fn html(report: &Report) -> String {
    let mut page = Page::new(&format!("{} against {}", report.oracle, report.candidate));
    let (tone, headline) = headline(report);
    page.verdict(tone, &headline);
    add_findings(&mut page, report);
    if !report.fixed.is_empty() {
        let mut table = Table::new(["id", "kind", "smallest case"]);
        for fixed in &report.fixed {
            table.row([fixed.id.clone(), fixed.example.kind.to_string(), brief(fixed)]);
        }
        page.heading("Fixed").table(&table);
    }
    if !report.known.is_empty() {
        let mut table = Table::new(["line", "reason", "cases", ""]);
        for entry in &report.known {
            let stale = if entry.stale { "stale" } else { "" };
            table.row([&*entry.line.to_string(), &entry.reason, &entry.count.to_string(), stale]);
        }
        page.heading("Known differences").table(&table);
    }
    page.heading("The campaign").facts(&facts(report));
    page.finish()
}

/// The page of a score, and after it what a probe of the same candidate found.
pub fn html_after_score(card: &Scorecard, probe: &Report) -> String {
    let mut page = crate::report::score::page(card);
    page.heading("Beyond the suite, and no part of the score").paragraph(&headline(probe).1);
    add_findings(&mut page, probe);
    page.finish()
}

/// Adds the number of findings of each kind to a page, and then each finding.
fn add_findings(page: &mut Page, report: &Report) {
    if report.findings.is_empty() {
        return;
    }
    let figures = tally(report).map(|(kind, count)| (count.to_string(), kind.to_string()));
    page.figures(&figures.collect::<Vec<_>>()).note(
        "In a diff, → is a tab, · is a space, and ‹ › encloses what could not be seen otherwise.",
    );
    for (index, found) in report.findings.iter().enumerate() {
        let summary = format!("{}. {} ({})", index + 1, title(found), remarks(found));
        page.details(&summary, index < OPEN_ON_PAGE, |page| {
            page.code(&found.example.command)
                .diff(&found.diff, [&report.oracle, &report.candidate]);
            functions(found).fold(&mut *page, |page, line| page.note(&line));
            if !found.others.is_empty() {
                page.details("More cases that seem to have this cause", false, |page| {
                    found.others.iter().fold(page, |page, other| page.code(&other.command))
                });
            }
            page.details("Replay in the sandbox", false, |page| {
                page.code(&found.replay.oracle).code(&found.replay.candidate)
            })
        });
    }
}

/// The one sentence that sums a campaign up.
fn headline(report: &Report) -> (Tone, String) {
    if report.findings.is_empty() {
        let beyond = if report.known.iter().any(|entry| !entry.stale) {
            " beyond the known ones"
        } else {
            ""
        };
        // A case may differ in the search, and then be set aside or agree under the full limits.
        let which = if report.differing > 0 { "confirmed differences" } else { "differences" };
        return (Tone::Good, format!("No {which}{beyond} in {}.", cases(report.compared)));
    }
    let kinds: Vec<String> = tally(report).map(|(kind, count)| format!("{kind} {count}")).collect();
    (Tone::Bad, format!("{}: {}.", counted(report.findings.len(), "finding"), kinds.join(", ")))
}

fn tally(report: &Report) -> impl Iterator<Item = (Kind, usize)> {
    let count = |kind| report.findings.iter().filter(|found| found.example.kind == kind).count();
    Kind::ALL.map(|kind| (kind, count(kind))).into_iter().filter(|(_, count)| *count > 0)
}

fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let Report { runs, compared, differing, unexamined, edges, .. } = report;
    let reach = if *edges > 0 { format!(", which reached {edges} edges") } else { String::new() };
    let stop = if report.interrupted { "; interrupted" } else { "" };
    let mut facts = vec![
        ("search", format!("{runs} runs{reach}{stop}")),
        ("compared", format!("{}, of which {differing} differed", cases(*compared))),
    ];
    if *unexamined > 0 {
        facts.push((
            "left over",
            format!("{} that no finding explains; run again to go on", cases(*unexamined)),
        ));
    }
    if report.resumed {
        let all = || report.findings.iter().chain(&report.dormant);
        let count = |status| all().filter(|found| found.status == status).count();
        let [new, open, back] = [Status::New, Status::Open, Status::Regressed].map(count);
        let mut fates =
            format!("{new} new, {open} still open, {back} came back, {} fixed", report.fixed.len());
        for (status, fate) in [(Status::Known, "known"), (Status::SetAside, "set aside")] {
            if count(status) > 0 {
                fates += &format!(", {} {fate}", count(status));
            }
        }
        facts.push(("resumed", fates));
    }
    if !report.known.is_empty() {
        let (entries, stale) = (report.known.len(), report.stale().count());
        facts.push(("known", format!("{} of {entries} matched, {stale} stale", entries - stale)));
    }
    let screens = report.screens.iter().filter(|(_, count)| **count > 0);
    let screens: Vec<String> = screens.map(|(name, count)| format!("{name} {count}")).collect();
    facts.extend((!screens.is_empty()).then(|| ("set aside", screens.join(", "))));
    facts.extend((!report.seed.is_empty()).then(|| ("seed", report.seed.clone())));
    facts
}

fn title(finding: &Finding) -> String {
    format!("{}: {}", finding.example.kind, finding.example.summary)
}

fn remarks(finding: &Finding) -> String {
    let status = match finding.status {
        Status::Open => ", still open",
        Status::Regressed => ", came back",
        Status::Fixed => ", fixed",
        _ => "",
    };
    format!("{}, {}{status}", finding.id, cases(finding.count))
}

fn functions(finding: &Finding) -> impl Iterator<Item = String> {
    let sides =
        [("oracle", &finding.functions.oracle), ("candidate", &finding.functions.candidate)];
    let named = sides.into_iter().filter(|(_, functions)| !functions.is_empty());
    named.map(|(side, functions)| {
        format!(
            "in the {side}: {}",
            functions.iter().map(|name| clipped(name)).collect::<Vec<_>>().join(", ")
        )
    })
}

fn known_title(entry: &KnownUse) -> String {
    format!("known difference at line {}: {}", entry.line, one_line(entry.reason.as_bytes()))
}

fn brief(finding: &Finding) -> String {
    clipped(&finding.example.command)
}

fn clipped(text: &str) -> String {
    text.char_indices()
        .nth(80)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn cases(count: u64) -> String {
    counted(count as usize, "case")
}
