//! The tests that differ: their diffs by feature, and the features that explain them.

use mirrorfuzz_suite::results::{Change, Detail, Scorecard, TestResult, TestVerdict};
use mirrorfuzz_suite::text::counted;

use super::blame::{Shortfall, cause, causes, complaints, missed_preferences, shortfalls};
use crate::report::document::*;
use crate::report::table::{Bar, Table};

/// How many features get a row of their own, and start with a diff unfolded.
const MOST_FEATURES: usize = 12;
/// How many diffs of one feature a page has, unless a terminal is to show more.
const MOST_DIFFS: usize = 12;
/// How many of the candidate's messages a page lists, and how many a terminal does.
const MOST_COMPLAINTS: usize = 15;
const COMPLAINTS_SHOWN: usize = 5;

pub fn blocks(card: &Scorecard, show: usize) -> Vec<Block> {
    let (shortfalls, missed) = (shortfalls(card), missed_preferences(card));
    // A terminal takes one diff from each feature in turn, so that a few show as many causes as they can.
    let mut turns = Vec::new();
    for (index, shortfall) in shortfalls.iter().enumerate() {
        turns.extend((0..with_diff(&shortfall.failures)).map(|turn| (turn, index)));
    }
    turns.sort_unstable();
    turns.truncate(show);
    let missed_shown = with_diff(&missed).min(show - turns.len());

    let features = shortfalls.iter().enumerate().map(|(index, shortfall)| {
        let causes = causes(shortfall.failures.iter().copied()).into_iter();
        let causes = Vec::from_iter(causes.map(|(cause, count)| format!("{cause} ({count})")));
        let shown = turns.iter().filter(|(_, taken)| *taken == index).count();
        let open = index < MOST_FEATURES || index + 1 == shortfalls.len();
        section(heading(shortfall), diffs(&causes.join(", "), &shortfall.failures, shown, open))
    });
    let mut blocks = vec![section("Failures by feature", features)];
    if !missed.is_empty() {
        let about = "These tests pass. They lower only the second score.";
        blocks.push(section("Missed preferences", diffs(about, &missed, missed_shown, false)));
    }
    blocks.push(hints(card, turns.len() + missed_shown, card.failed - turns.len()));
    blocks.push(overview(card, &shortfalls, show));
    blocks
}

pub fn title(test: &TestResult) -> String {
    format!("{} {}", test.id, test.name).trim_end().to_owned()
}

/// A test's commands, and how their outcomes differ.
pub fn evidence(detail: &Detail) -> Vec<Block> {
    let mut body = Vec::from_iter(detail.commands.iter().map(|it| Block::Command("$", it.clone())));
    body.push(Block::Diff(detail.diff.clone(), ["expected", "candidate"].map(String::from)));
    if detail.stopped_early {
        body.push(note("stopped early, having written far more than was expected"));
    }
    body
}

fn heading(shortfall: &Shortfall<'_>) -> String {
    format!("{}: {}", shortfall.feature, counted(shortfall.failures.len(), "failure"))
}

/// How many of `tests` have a diff. Those come first.
fn with_diff(tests: &[&TestResult]) -> usize {
    tests.iter().take_while(|test| test.detail.is_some()).count()
}

/// The first diff on its own and the next ones folded away, of which a terminal has `shown` in all.
fn diffs(about: &str, tests: &[&TestResult], shown: usize, open_first: bool) -> Vec<Block> {
    let (listed, rest) = tests.split_at(with_diff(tests).min(MOST_DIFFS.max(shown)));
    let mut diffs = listed.iter().enumerate().map(|(index, test)| {
        [Block::Gap, diff(test, open_first || index > 0).extra_unless(index < shown)]
    });
    let mut blocks = vec![Block::Extra(vec![note(about)])];
    blocks.extend(diffs.next().into_iter().flatten());
    blocks.push(Block::Folded(format!("{} more", diffs.len()), diffs.flatten().collect()));
    if !rest.is_empty() {
        let hidden = match rest.iter().filter(|test| is_withheld(test)).count() {
            0 => String::new(),
            hidden => format!(", of which {hidden} hidden"),
        };
        let left_out = format!("Not shown: {}{hidden}.", counted(rest.len(), "test"));
        blocks.push(Block::Extra(vec![note(left_out)]));
    }
    blocks
}

/// Saved output is known for a secret by these titles, such as `FAIL 3f2a [crashes, hidden]`.
fn diff(test: &TestResult, open: bool) -> Block {
    let mark = match test.verdict {
        TestVerdict::Pass => strong(Tone::Warning, "PREFERENCE"),
        _ => strong(Tone::Bad, "FAIL"),
    };
    let mut remarks = vec![cause(test)];
    remarks.extend(test.hidden.then_some("hidden"));
    remarks.extend((test.status == Some(Change::Regressed)).then_some("regressed"));
    let title = mark + strong(Tone::Plain, title(test)) + dim(format!("[{}]", remarks.join(", ")));
    Block::Item { title, open, body: test.detail.as_deref().map(evidence).unwrap_or_default() }
}

fn is_withheld(test: &TestResult) -> bool {
    test.hidden && test.detail.is_none()
}

fn failed(card: &Scorecard) -> impl Iterator<Item = &TestResult> {
    card.tests.iter().filter(|test| test.verdict == TestVerdict::Fail)
}

/// How to read the diffs that a terminal has `shown`, and how to see the failures that are `left`.
fn hints(card: &Scorecard, shown: usize, left: usize) -> Block {
    let mut hints =
        Vec::from_iter((shown > 0).then(|| "- is expected, + is the candidate's.".into()));
    if left > 0 {
        let flags = match failed(card).any(is_withheld) {
            true => "--show N, --only LABEL, --html FILE, and for hidden tests --reveal",
            false => "--show N, --only LABEL and --html FILE",
        };
        hints.push(format!("{} not shown: see {flags}.", counted(left, "failure")));
    }
    Block::Brief(if hints.is_empty() { vec![] } else { vec![Block::Gap, note(hints.join(" "))] })
}

fn overview(card: &Scorecard, shortfalls: &[Shortfall<'_>], show: usize) -> Block {
    let causes = causes(failed(card)).into_iter();
    let figures = causes.map(|(cause, count)| (count.to_string(), cause.to_owned()));
    let mut said = Table::new(["failures", "what the candidate says"]);
    said.shown = COMPLAINTS_SHOWN;
    for (message, count) in complaints(card).into_iter().take(MOST_COMPLAINTS) {
        said.row_of(&[&count, &message]);
    }
    let explained = "The features that explain the most failures, each of which counts once";
    let saying = "When it rejects good input or crashes, in the tests that may be shown";
    let body = [
        Block::Figures(figures.collect()),
        section(explained, [Block::Table(features(shortfalls))]).extra_unless(card.failed > 1),
        section(saying, [Block::Table(said)]).extra_unless(card.failed > show),
    ];
    Block::Lead(vec![section("Where it falls short", body)])
}

/// The largest shortfalls, one row for the smaller ones, and the last, which no feature may explain.
fn features(shortfalls: &[Shortfall<'_>]) -> Table {
    let mut table = Table::new(["feature", "failures", "among", "mostly"]);
    let Some((last, others)) = shortfalls.split_last() else { return table };
    let (listed, rest) = others.split_at(others.len().min(MOST_FEATURES));
    let mostly = |failures: Vec<&TestResult>| causes(failures).first().map_or("", |it| it.0);
    let most = shortfalls.iter().map(|it| it.failures.len()).max().unwrap_or(1) as f64;
    for (index, shortfall) in listed.iter().chain([last]).enumerate() {
        if index == listed.len() && !rest.is_empty() {
            let failures = Vec::from_iter(rest.iter().flat_map(|it| &it.failures).copied());
            let more = format!("({} more)", rest.len());
            table.row_of(&[&more, &failures.len(), &"", &mostly(failures)]);
        }
        let Shortfall { feature, failures, among } = shortfall;
        let row = table.row_of(&[feature, &failures.len(), among, &mostly(failures.clone())]);
        let bar = Bar { share: failures.len() as f64 / most, interval: None, tone: Tone::Bad };
        (row.bars, row.link) = (vec![("failures", bar)], Some(heading(shortfall)));
    }
    table
}
