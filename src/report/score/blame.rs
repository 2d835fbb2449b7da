//! Sorts failures by the feature that explains them, and by the way in which they fail.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mirrorfuzz_suite::results::{Change, Preference, Scorecard, TestResult, TestVerdict};
use mirrorfuzz_suite::text::{one_line, percent};

use crate::report::stats;

const MOST_FEATURES: usize = 100;
const UNEXPLAINED: &str = "(no one feature)";

/// The failures that one feature explains.
pub(super) struct Shortfall<'a> {
    pub feature: &'a str,
    /// The plainest first.
    pub failures: Vec<&'a TestResult>,
    /// Those failures and the feature's tests that pass.
    pub among: usize,
}

/// Takes the feature whose tests fail most surely, sets its failures aside, and goes on with the
/// rest. So a broken option is blamed, and not the common one that it was used with. The largest
/// group is first, and what no feature explains is last.
pub(super) fn shortfalls(card: &Scorecard) -> Vec<Shortfall<'_>> {
    let mut rest: Vec<_> =
        card.tests.iter().filter(|test| test.verdict == TestVerdict::Fail).collect();
    rest.sort_by_cached_key(|test| plainness(test));
    let mut tallies = BTreeMap::from_iter(card.features.iter().map(|(label, it)| (&**label, *it)));
    let mut shortfalls = Vec::new();
    while shortfalls.len() < MOST_FEATURES {
        tallies.retain(|_, tally| tally.failed() > 0);
        let usual = rest.len() as f64 / (rest.len() + card.passed) as f64;
        let suspects = tallies.iter().filter_map(|(&feature, tally)| {
            let (failed, total) = (tally.failed(), tally.total);
            let at_least = stats::wilson(failed as f64, total).low;
            (at_least > usual || 2 * failed > total).then_some((at_least, feature, total))
        });
        let Some((at_least, feature, among)) = suspects.rev().max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        let failures: Vec<_> =
            rest.extract_if(.., |test| test.labels.iter().any(|label| label == feature)).collect();
        for label in failures.iter().flat_map(|test| &test.labels) {
            tallies.entry(label).and_modify(|tally| tally.total -= usize::from(tally.failed() > 0));
        }
        tracing::debug!(
            "{} is blamed for {} of its {among} tests: at least {} of such tests fail, against {} of all that are left",
            one_line(feature.as_bytes()),
            failures.len(),
            percent(at_least),
            percent(usual)
        );
        shortfalls.push(Shortfall { feature, failures, among });
    }
    shortfalls.sort_by_key(|shortfall| Reverse(shortfall.failures.len()));
    if !rest.is_empty() {
        let among = rest.len() + card.passed;
        shortfalls.push(Shortfall { feature: UNEXPLAINED, among, failures: rest });
    }
    shortfalls
}

/// Sorts tests with a diff first, and among those regressions first, mere wording last, and short
/// cases first.
fn plainness(test: &TestResult) -> impl Ord + use<> {
    let length =
        test.detail.as_ref().map(|detail| detail.commands.iter().map(String::len).sum::<usize>());
    (length.is_none(), test.status != Some(Change::Regressed), test.differs == ["stderr"], length)
}

pub(super) fn missed_preferences(card: &Scorecard) -> Vec<&TestResult> {
    let mut missed: Vec<_> = (card.tests.iter())
        .filter(|test| {
            test.verdict == TestVerdict::Pass && test.preference == Some(Preference::Missed)
        })
        .collect();
    missed.sort_by_cached_key(|test| plainness(test));
    missed
}

/// The gravest way in which a test differs, in words.
pub(super) fn cause(test: &TestResult) -> &'static str {
    let has = |part: &str| test.differs.iter().any(|differs| differs == part);
    [
        ("build", "did not build"),
        ("crash", "crashes"),
        ("limit", "hits a limit"),
        ("rejects", "rejects good input"),
        ("accepts", "accepts bad input"),
        ("exit", "wrong exit code"),
        ("stdout", "wrong output"),
        ("files", "wrong files"),
    ]
    .into_iter()
    .find_map(|(part, words)| has(part).then_some(words))
    .unwrap_or("only stderr differs")
}

/// How many of these failures have each cause, the commonest first.
pub(super) fn causes<'a>(
    failures: impl IntoIterator<Item = &'a TestResult>,
) -> Vec<(&'static str, usize)> {
    ranked(failures.into_iter().map(cause))
}

/// What the candidate says when it rejects good input or crashes, the commonest first. Messages
/// that differ only in their numbers count as one.
pub(super) fn complaints(card: &Scorecard) -> Vec<(&str, usize)> {
    let mut first_of_kind = BTreeMap::new();
    let messages = card.tests.iter().filter_map(|test| test.message.as_deref());
    ranked(messages.map(|message| {
        *first_of_kind.entry(message.replace(|c: char| c.is_ascii_digit(), "")).or_insert(message)
    }))
}

/// Each reason for which the harness gave no verdict, the commonest first.
pub(super) fn faults(card: &Scorecard) -> Vec<(&str, usize)> {
    ranked(card.tests.iter().filter_map(|test| test.error.as_deref()))
}

fn ranked<'a>(items: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
