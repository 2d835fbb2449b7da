//! The reports of `fuzz` and `shrink`.

use std::path::Path;

use mirrorfuzz_suite::text::counted;
use strum::VariantArray;

use super::document::*;
use super::junit::{self, Entry, State};
use super::mint::search;
use super::terminal::unstyled;
use super::width::clipped;
use super::{Table, path_word};
use crate::Result;
use crate::fuzzer::{Finding, Kind, KnownUse, Report, Status};

/// How many more cases of one cause a terminal shows.
const OTHERS_SHOWN: usize = 2;
/// How many findings of a page start unfolded.
const OPEN_ON_PAGE: usize = 25;
/// The columns that a command or a function's name gets in a list.
const BRIEF: usize = 80;

/// The first `show` findings in full and the rest a line each, and then how the campaign went.
pub fn terminal(report: &Report, show: usize) -> String {
    document(report, show).to_string()
}

/// A terminal shows the first `show` findings in full, and the rest a line each.
pub(crate) fn document(report: &Report, show: usize) -> Document {
    let numbered = || (1..).zip(&report.findings);
    let findings = numbered().flat_map(|(number, found)| {
        [Block::Gap, finding(found, Some(number), sides(report)).extra_unless(number <= show)]
    });
    let mut rest = Table::new(["", "id", "kind", "cases", "smallest case"]);
    for (number, found) in numbered().skip(show) {
        rest.row_of(&[&number, &found.id, &found.example.kind, &found.count, &brief(found)]);
    }
    let fixed = report.fixed.iter().map(|fixed| {
        let kind = Style::Extra.of(fixed.example.kind);
        Block::Line(strong(Tone::Good, "fixed") + dim(&fixed.id) + kind + plain(brief(fixed)))
    });
    let undefined = report.dormant.iter().filter(|found| found.status == Status::Undefined);
    let undefined = undefined.map(|found| {
        let title = strong(Tone::Warning, "undefined in the oracle") + dim(&found.id);
        let says = found.undefined.iter().map(note);
        item(title, [Block::Command("$", found.example.command.clone())].into_iter().chain(says))
    });
    let (tone, headline) = headline(report);
    let figures = tally(report).map(|(kind, count)| (count.to_string(), kind.to_string()));
    let lead = Block::Lead(vec![Block::Verdict(tone, headline), Block::Figures(figures.collect())]);
    let blocks = [
        section("Findings", findings),
        Block::Brief(vec![Block::Gap, Block::Table(rest)]),
        section("Set apart: the oracle's behaviour is undefined", undefined),
        section("Fixed", fixed),
        section("Known differences", known(report)),
        section("The campaign", [lead, Block::Indent(vec![Block::Facts(facts(report))])]),
    ];
    Document::new(format!("{} against {}", report.oracle, report.candidate), blocks)
}

/// The report, and then what to type next. `replay` repeats the campaign that is in `folder`.
pub(crate) fn with_next_steps(
    report: &Report,
    show: usize,
    folder: &Path,
    replay: Option<&str>,
) -> Document {
    let step = |title: &str, command: String| item(plain(title), [Block::Command("", command)]);
    let mut steps = Vec::new();
    if let Some(Finding { id, .. }) = report.findings.first() {
        let folder = path_word(folder);
        steps.push(paragraph(format!(
            "In a diff, - is the oracle and + the candidate. The findings are a suite, in {folder}."
        )));
        let accept = format!("mirrorfuzz known add {folder} {id} --reason '...'");
        steps.push(step("To accept a difference, or with --all every one:", accept));
    }
    steps.extend(replay.map(|replay| step("To repeat this run:", replay.into())));
    let mut document = document(report, show);
    document.blocks.push(Block::Brief(steps));
    document
}

/// What `shrink` made of a case of `size` bytes, and the other faults that it passed on the way.
pub(crate) fn shrunk(found: &Finding, more: &[Finding], size: usize) -> Document {
    let sizes = paragraph(format!("From {size} bytes to {}.", found.example.size));
    let block = |found| finding(found, None, ["oracle", "candidate"]);
    let title = (!more.is_empty()).then(|| paragraph("Smaller cases differ in other ways too:"));
    let more = more.iter().flat_map(|found| [Block::Gap, block(found)]);
    let more = section("Other faults", title.into_iter().chain(more));
    Document::new("A shrunk case", [block(found), Block::Gap, sizes, more])
}

/// One finding: its title, its command, and a diff from the oracle to the candidate.
fn finding(found: &Finding, number: Option<usize>, sides: [&str; 2]) -> Block {
    let tone = if found.example.kind < Kind::Accepted { Tone::Bad } else { Tone::Warning };
    let mut heading = strong(tone, title(found)) + dim(format!("({})", remarks(found)));
    if let Some(number) = number {
        heading = strong(Tone::Plain, format!("{number}.")) + heading;
    }
    let [oracle, candidate] = [&found.replay.oracle, &found.replay.candidate]
        .map(|replay| Block::Command("replay:", replay.clone()));
    let mut body = vec![
        Block::Command("$", found.example.command.clone()),
        Block::Diff(found.diff.clone(), sides.map(String::from)),
        Block::Folded("Replay in the sandbox".into(), vec![Block::Extra(vec![oracle]), candidate]),
    ];
    body.extend(
        found.undefined.iter().map(|says| note(format!("undefined in the oracle: {says}"))),
    );
    let functions = &found.functions;
    for (side, names) in [("oracle", &functions.oracle), ("candidate", &functions.candidate)] {
        let names = Vec::from_iter(names.iter().map(|name| clipped(name, BRIEF))).join(", ");
        body.extend((!names.is_empty()).then(|| note(format!("in the {side}: {names}"))));
    }
    let others = || found.others.iter().map(|other| &other.command);
    let few = others().take(OTHERS_SHOWN).map(|it| Block::Command("also:", clipped(it, BRIEF)));
    let all = others().map(|it| Block::Command("$", it.clone()));
    let others = vec![Block::Brief(few.collect()), Block::Extra(all.collect())];
    body.push(Block::Folded("More cases that seem to have this cause".into(), others));
    Block::Item { title: heading, open: number <= Some(OPEN_ON_PAGE), body }
}

/// The known differences, of which a terminal shows those that are stale.
fn known(report: &Report) -> impl Iterator<Item = Block> {
    report.known.iter().map(|entry| {
        let title = plain(known_title(entry));
        match entry.stale {
            true => Block::Line(strong(Tone::Warning, "stale") + title),
            false => Block::Extra(vec![Block::Line(title + dim(cases(entry.count)))]),
        }
    })
}

/// One failing test for each finding, a passing one for each fix, and a skipped one for each known difference.
///
/// A stale entry fails if `deny_stale` is set.
pub(crate) fn junit(report: &Report, deny_stale: bool) -> Result<String> {
    let findings = report.findings.iter().chain(&report.fixed).map(|found| Entry {
        group: found.example.kind.name().into(),
        name: format!("{}: {} ({})", found.example.summary, brief(found), found.id),
        state: if found.status == Status::Fixed { State::Passed } else { State::Failed },
        message: format!("{} ({})", title(found), remarks(found)),
        body: format!(
            "{}\n{}\n{}",
            unstyled(&[finding(found, None, sides(report))]),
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
    junit::render("mirrorfuzz fuzz", &facts(report), findings.chain(known).chain([search]))
}

fn headline(report: &Report) -> (Tone, String) {
    if report.findings.is_empty() {
        let beyond = if report.known.iter().any(|entry| !entry.stale) || report.inherited > 0 {
            " beyond the known ones"
        } else {
            ""
        };
        let (compared, differing) = (cases(report.compared), report.differing);
        return match (differing, report.unexamined) {
            (0, _) => (Tone::Good, format!("No differences{beyond} in {compared}.")),
            (_, 0) => (
                Tone::Good,
                format!(
                    "No finding{beyond}. {differing} of {compared} differed at first, and were \
                     then set aside or agreed under the full limits."
                ),
            ),
            (_, left) => (
                Tone::Warning,
                format!(
                    "{differing} of {compared} differed, and there was no time to examine {left}."
                ),
            ),
        };
    }
    let kinds: Vec<String> = tally(report).map(|(kind, count)| format!("{kind} {count}")).collect();
    (Tone::Bad, format!("{}: {}.", counted(report.findings.len(), "finding"), kinds.join(", ")))
}

fn tally(report: &Report) -> impl Iterator<Item = (Kind, usize)> {
    let count = |kind| report.findings.iter().filter(|found| found.example.kind == kind).count();
    Kind::VARIANTS.iter().map(move |&kind| (kind, count(kind))).filter(|(_, count)| *count > 0)
}

fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let Report { runs, compared, answered, differing, unexamined, edges, .. } = report;
    let stop = if report.interrupted { "; interrupted" } else { "" };
    let mut facts = vec![
        ("search", search(*runs, *edges) + stop),
        (
            "compared",
            format!(
                "{}, of which both accepted {answered}, and {differing} differed",
                cases(*compared)
            ),
        ),
    ];
    if *unexamined > 0 {
        let left = cases(*unexamined);
        facts.push(("left over", format!("{left} that no finding explains; run again to go on")));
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
    if report.inherited > 0 {
        facts.push((
            "inherited",
            format!("{} on which the base differs alike", cases(report.inherited)),
        ));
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

fn sides(report: &Report) -> [&str; 2] {
    [&report.oracle, &report.candidate]
}

fn known_title(entry: &KnownUse) -> String {
    format!("known difference at line {}: {}", entry.line, entry.reason)
}

fn brief(finding: &Finding) -> String {
    clipped(&finding.example.command, BRIEF)
}

fn cases(count: u64) -> String {
    counted(count as usize, "case")
}
