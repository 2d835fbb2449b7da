//! A scoring in the terminal, and as JUnit.

use super::blame::{Shortfall, cause, causes, faults, missed_preferences, shortfalls};
use super::{STOPPED_EARLY, facts, headline, remarks, share, tallies, title, why_no_detail};
use crate::Result;
use crate::report::junit::{self, Entry, State};
use crate::report::terminal::{self, dim, strong};
use crate::report::{Table, Tone, counted, percent};
use crate::score::{Detail, Ledger, Scorecard, Status, TestResult, Verdict};
use crate::text::{one_line, printable};

const MOST_FEATURES: usize = 12;
const MOST_CHANGES: usize = 10;
const MOST_FAULTS: usize = 5;

/// The report for a terminal, with the diffs of up to `show` tests. The summary comes last, where
/// the eye is.
pub fn terminal(card: &Scorecard, show: usize) -> String {
    let mut sections = Vec::new();
    let shortfalls = shortfalls(card);
    if let Some(log) = &card.candidate.build_failure {
        sections.push(format!(
            "{}\n{}",
            strong(Tone::Bad, "The build failed:"),
            printable(log.trim_end().as_bytes())
        ));
    } else {
        sections.extend(diffs(card, &shortfalls, show));
        sections.extend(features(&shortfalls));
        let complaints = super::complaints_table(card, MOST_FAULTS);
        sections
            .extend((card.failed > show && !complaints.is_empty()).then(|| complaints.terminal()));
    }
    for (fault, count) in faults(card).into_iter().take(MOST_FAULTS) {
        let what = strong(Tone::Warning, &format!("INVALID {}:", counted(count, "test")));
        sections.push(format!("{what} {}", printable(fault.as_bytes())));
    }
    sections.extend(card.ledger.as_ref().map(|ledger| changes(card, ledger)));

    let mut table = Table::new(["group", "passed", "of", "rate"]);
    for (group, tally) in tallies(card) {
        table.row([
            group.into(),
            tally.passed.to_string(),
            tally.total.to_string(),
            percent(share(tally)),
        ]);
    }
    sections.extend((card.total > 1 && card.invalid == 0).then(|| table.terminal()));
    let (tone, headline) = headline(card);
    let facts = facts(card).into_iter().map(|(name, value)| dim(&format!("{name:<10} {value}")));
    sections.push(facts.chain([strong(tone, &headline)]).collect::<Vec<_>>().join("\n"));
    sections.join("\n\n")
}

/// One diff from each feature in turn, so that a few show as many causes as they can.
fn diffs(card: &Scorecard, shortfalls: &[Shortfall<'_>], show: usize) -> Vec<String> {
    let mut failures: Vec<(usize, &TestResult)> = (shortfalls.iter())
        .flat_map(|shortfall| shortfall.failures.iter().copied().enumerate())
        .collect();
    failures.sort_by_key(|&(turn, _)| turn);
    let tests = failures.into_iter().map(|(_, test)| test).chain(missed_preferences(card));
    let shown: Vec<_> =
        tests.filter_map(|test| Some((test, test.detail.as_ref()?))).take(show).collect();
    let mut sections = Vec::new();
    for (test, detail) in &shown {
        let mark = match test.verdict {
            Verdict::Pass => strong(Tone::Warning, "PREFERENCE"),
            _ => strong(Tone::Bad, "FAIL"),
        };
        let (title, remarks) =
            (strong(Tone::Plain, &title(test)), dim(&format!("[{}]", remarks(test))));
        sections.push(format!("{mark} {title} {remarks}\n{}", body(detail)));
    }
    let failed = || card.tests.iter().filter(|test| test.verdict == Verdict::Fail);
    let left = card.failed - shown.iter().filter(|(test, _)| test.verdict == Verdict::Fail).count();
    let mut notes = Vec::new();
    notes.extend((!shown.is_empty()).then(|| "- is expected, + is the candidate's.".to_owned()));
    if left > 0 {
        let flags = match failed().any(|test| test.hidden && test.detail.is_none()) {
            true => "--show N, --only LABEL, --html FILE, and for hidden tests --reveal",
            false => "--show N, --only LABEL and --html FILE",
        };
        notes.push(format!("{} not shown: see {flags}.", counted(left, "failure")));
    }
    sections.extend((!notes.is_empty()).then(|| dim(&notes.join(" "))));
    sections
}

fn body(detail: &Detail) -> String {
    let mut lines: Vec<_> =
        detail.commands.iter().map(|command| terminal::command(command)).collect();
    lines.push(terminal::diff(&detail.diff));
    lines.extend(detail.stopped_early.then(|| format!("  {}", dim(STOPPED_EARLY))));
    lines.join("\n")
}

fn features(shortfalls: &[Shortfall<'_>]) -> Option<String> {
    let mut table = Table::new(["feature", "failures", "among", "mostly"]);
    let mut row = |feature: &str, among: Option<usize>, failures: &[&TestResult]| {
        let mostly = causes(failures.iter().copied()).first().map_or("", |&(cause, _)| cause);
        let among = among.map(|among| among.to_string()).unwrap_or_default();
        table.row([feature, &*failures.len().to_string(), &among, mostly]);
    };
    let (last, others) =
        shortfalls.split_last().filter(|(last, others)| others.len() + last.failures.len() > 1)?;
    let (listed, rest) = others.split_at(others.len().min(MOST_FEATURES));
    listed
        .iter()
        .for_each(|shortfall| row(shortfall.feature, Some(shortfall.among), &shortfall.failures));
    if !rest.is_empty() {
        let failures: Vec<_> =
            rest.iter().flat_map(|shortfall| &shortfall.failures).copied().collect();
        row(&format!("({} more)", rest.len()), None, &failures);
    }
    row(last.feature, Some(last.among), &last.failures);
    Some(table.terminal())
}

fn changes(card: &Scorecard, ledger: &Ledger) -> String {
    let Ledger { verified, gap, fixed, regressed, .. } = ledger;
    let counts = format!(
        "Against the baseline: {verified} verified, {gap} gap, {fixed} fixed, {regressed} regressed"
    );
    let mut lines = vec![strong(Tone::Plain, &counts)];
    for (status, tone, count) in
        [(Status::Regressed, Tone::Bad, regressed), (Status::Fixed, Tone::Good, fixed)]
    {
        let mark = strong(tone, &format!("{status:<9}"));
        let tests = card.tests.iter().filter(|test| test.status == Some(status)).take(MOST_CHANGES);
        lines.extend(tests.map(|test| format!("  {mark} {}", one_line(title(test).as_bytes()))));
        lines.extend(
            (*count > MOST_CHANGES).then(|| format!("  {mark} and {} more", count - MOST_CHANGES)),
        );
    }
    lines.join("\n")
}

/// The report as JUnit XML, with one `testcase` for each test.
pub fn junit(card: &Scorecard) -> Result<String> {
    let entries = card.tests.iter().map(|test| {
        let (state, message) = match test.verdict {
            Verdict::Pass if test.differs.is_empty() => (State::Passed, String::new()),
            Verdict::Pass => (State::Passed, format!("missed a preference: {}", cause(test))),
            Verdict::Fail => (State::Failed, cause(test).into()),
            Verdict::Invalid => (State::Error, test.error.clone().unwrap_or_default()),
        };
        let body = match &test.detail {
            Some(detail) => terminal::plain(&body(detail)),
            None if test.differs.is_empty() || card.candidate.build_failure.is_some() => {
                String::new()
            }
            None => why_no_detail(test),
        };
        let group = if test.hidden { "hidden" } else { "visible" }.into();
        Entry { group, name: title(test), state, message, body }
    });
    let facts = facts(card);
    let properties: Vec<_> = facts.iter().map(|(name, value)| (*name, value.as_str())).collect();
    junit::render(&card.suite.name, &properties, entries)
}
