//! The report of `score` and `merge`.

mod blame;
mod failures;

use mirrorfuzz_suite::GROUPS;
use mirrorfuzz_suite::results::{Change, Ledger, LimitedBy, Scorecard, Tally, TestVerdict};
use mirrorfuzz_suite::text::{counted, percent, shell};

use self::blame::{cause, faults};
use self::failures::{evidence, title};
use super::document::*;
use super::fuzz;
use super::junit::{self, Entry, State};
use super::table::{Bar, Table};
use super::terminal::unstyled;
use crate::Result;
use crate::fuzzer::Report;

/// How many changes since the baseline, and how many of the harness's faults, a terminal lists.
const MOST_CHANGES: usize = 10;
const MOST_FAULTS: usize = 5;
/// The longest list on a page.
const MOST_ROWS: usize = 300;

/// A terminal shows the diffs of up to `show` tests, and as many findings of the `probe`.
pub fn document(card: &Scorecard, probe: Option<&Report>, show: usize) -> Document {
    let mut blocks = match &card.candidate.build_failure {
        Some(log) => {
            let failed = Block::Line(strong(Tone::Bad, "The build failed:"));
            vec![section("The build", [failed, Block::Code(log.trim_end().into())])]
        }
        None => failures::blocks(card, show),
    };
    blocks.push(invalid(card));
    blocks.extend(card.ledger.as_ref().map(|ledger| changes(card, ledger)));
    blocks.extend((card.invalid == 0).then(|| groups(card).extra_unless(card.total > 1)));
    let (tone, headline) = headline(card);
    blocks.extend([
        Block::Extra(vec![features(card)]),
        section("How to check this result", [Block::Facts(facts(card))]),
        Block::Lead(vec![Block::Verdict(tone, headline)]),
    ]);
    blocks.extend(probe.map(|probe| {
        let title = "Beyond the suite, and no part of the score";
        Block::Appendix(Document::new(title, fuzz::document(probe, show).blocks))
    }));
    Document::new(format!("{} on the {} suite", card.candidate.name, card.suite.name), blocks)
}

/// The report as JUnit XML, with one `testcase` for each test.
pub fn junit(card: &Scorecard) -> Result<String> {
    let entries = card.tests.iter().map(|test| {
        let (state, message) = match test.verdict {
            TestVerdict::Pass if test.differs.is_empty() => (State::Passed, String::new()),
            TestVerdict::Pass => (State::Passed, format!("missed a preference: {}", cause(test))),
            TestVerdict::Fail => (State::Failed, cause(test).into()),
            TestVerdict::Invalid => (State::Error, test.error.clone().unwrap_or_default()),
        };
        let (group, reveal) = if test.hidden { ("hidden", " --reveal") } else { ("visible", "") };
        let body = match &test.detail {
            Some(detail) => unstyled(&[Block::Indent(evidence(detail))]),
            None if test.differs.is_empty() || card.candidate.build_failure.is_some() => {
                String::new()
            }
            None => {
                let id = shell::word(test.id.as_bytes());
                format!("`score --only {id}{reveal}` shows how it differs")
            }
        };
        Entry { group: group.into(), name: title(test), state, message, body }
    });
    junit::render(&card.suite.name, &facts(card), entries)
}

fn invalid(card: &Scorecard) -> Block {
    let faults = faults(card).into_iter().take(MOST_ROWS).map(|(fault, count)| {
        let (first, rest) = fault.split_once('\n').unwrap_or((fault, ""));
        let mark = strong(Tone::Warning, format!("INVALID {}:", counted(count, "test")));
        item(mark + plain(first), [Block::Code(rest.into())])
    });
    Block::Lead(vec![section("Why the harness could not judge", cut(faults, MOST_FAULTS))])
}

fn changes(card: &Scorecard, ledger: &Ledger) -> Block {
    let &Ledger { verified, gap, fixed, regressed, .. } = ledger;
    let counts = format!(
        "Against the baseline: {verified} verified, {gap} gap, {fixed} fixed, {regressed} regressed"
    );
    let mut body = Vec::new();
    for (status, tone, count) in
        [(Change::Regressed, Tone::Bad, regressed), (Change::Fixed, Tone::Good, fixed)]
    {
        let mark = || strong(tone, format!("{status:<9}"));
        let tests = card.tests.iter().filter(|test| test.status == Some(status)).take(MOST_ROWS);
        let lines =
            tests.map(|it| mark() + plain(title(it)) + Style::Extra.of(it.labels.join(" ")));
        let mut lines = cut(lines.map(Block::Line), MOST_CHANGES);
        if let more @ 1.. = count.saturating_sub(MOST_CHANGES) {
            lines.push(Block::Brief(vec![Block::Line(mark() + plain(format!("and {more} more")))]));
        }
        body.push(Block::Folded(format!("Tests that are {status}"), lines));
    }
    Block::Lead(vec![Block::Gap, item(strong(Tone::Plain, counts), body)])
}

/// The groups that have tests and say something that another does not, and then any preferences.
fn groups(card: &Scorecard) -> Block {
    let tally = |group| card.groups.get(group).copied().unwrap_or_default();
    let mut table = Table::new(["group", "passed", "of", "rate"]);
    let tallies = GROUPS.into_iter().map(|group| (group, tally(group)));
    let has_ablated = tally("ablated").total > 0;
    for (group, tally) in tallies.chain([("preferences", card.preferences)]) {
        if tally.total > 0 && (has_ablated || group != "withheld") {
            let tone = if tally.passed == tally.total { Tone::Good } else { Tone::Plain };
            let row = table.row_of(&[&group, &tally.passed, &tally.total, &percent(share(tally))]);
            row.bars.push(("rate", Bar { share: share(tally), interval: None, tone }));
        }
    }
    Block::Lead(vec![section("Tests passed", [Block::Table(table)])])
}

fn features(card: &Scorecard) -> Block {
    let mut table = Table::new(["feature", "passed", "of", "rate", "status"]);
    let mut features: Vec<_> = card.features.iter().collect();
    features.sort_by(|a, b| share(*a.1).total_cmp(&share(*b.1)));
    for (feature, &tally) in features.into_iter().take(MOST_ROWS) {
        let status = card.ledger.as_ref().and_then(|ledger| ledger.features.get(feature));
        let status = status.map(Change::to_string).unwrap_or_default();
        table.row_of(&[feature, &tally.passed, &tally.total, &percent(share(tally)), &status]);
    }
    let title = format!("{}, the weakest first", counted(table.rows.len(), "feature"));
    section("Scores by feature", [Block::Folded(title, vec![Block::Table(table)])])
}

fn share(tally: Tally) -> f64 {
    tally.passed as f64 / tally.total.max(1) as f64
}

fn headline(card: &Scorecard) -> (Tone, String) {
    let rate = percent(card.passed as f64 / card.total.max(1) as f64);
    let passed = format!("{} of {} passed ({rate})", card.passed, counted(card.total, "test"));
    let part = match card.shard {
        Some(shard) => format!("Shard {shard}"),
        None => format!("Part of a suite of {}", card.suite.tests),
    };
    if card.invalid > 0 {
        let invalid = format!("{} of {}", counted(card.invalid, "test"), card.total);
        (Tone::Warning, format!("No verdict: the harness could not judge {invalid}"))
    } else if card.candidate.build_failure.is_some() {
        (Tone::Bad, format!("Not solved: the candidate did not build, so {passed}"))
    } else if card.solved {
        (Tone::Good, format!("Solved: {passed}"))
    } else if card.is_whole() {
        (Tone::Bad, format!("Not solved: {passed}, {} failed", card.failed))
    } else if card.failed == 0 {
        (Tone::Good, format!("{part}: {passed}"))
    } else {
        (Tone::Bad, format!("{part}: {passed}, {} failed", card.failed))
    }
}

/// What a third party needs in order to check the result.
fn facts(card: &Scorecard) -> Vec<(&'static str, String)> {
    let (suite, candidate) = (&card.suite, &card.candidate);
    let limit = match candidate.limited_by {
        LimitedBy::Fuel if card.ran_natively > 0 => format!(
            "limited by fuel, but for {} run again natively, on which the machine can matter",
            counted(card.ran_natively, "test")
        ),
        LimitedBy::Fuel => "limited by fuel, so the same on every machine".into(),
        _ => format!(
            "limited by time ({} ms a case), so the machine can matter",
            suite.limits.time_ms
        ),
    };
    let own = if suite.overridden { " (policy or limits differ from the suite's own)" } else { "" };
    let mut facts = vec![
        ("compare", format!("{}{own}", suite.compare)),
        ("ran as", format!("{}, confinement {}, {limit}", candidate.kind, candidate.confinement)),
    ];
    facts.extend(candidate.confinement_gaps.iter().map(|gap| ("caveat", gap.clone())));
    facts.extend(candidate.allowed.iter().map(|path| ("allowed", path.clone())));
    let digests =
        [("suite", &suite.digest), ("candidate", &candidate.digest), ("verdicts", &card.digest)];
    facts.extend(digests.map(|(name, digest)| (name, digest.clone())));
    facts
}
