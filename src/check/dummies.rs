//! Tries the suite on programs that do none of the oracle's work.
//!
//! They are functions from a case to an outcome, judged by the suite's own policy.

use std::cmp::Reverse;
use std::hash::Hash;

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::{Suite, Test, Tier};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Share;
use crate::{Case, End, Outcome};

/// How one dummy fares. Tests that are mere preferences are left out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dummy {
    /// `silent`, `echoing`, `failing`, `constant` or `lookup`.
    pub name: &'static str,
    pub behaviour: String,
    /// The hidden tests that it passes.
    pub hidden: Share,
    /// All the tests that it passes.
    pub all: Share,
}

pub(super) fn try_all(suite: &Suite) -> Vec<Dummy> {
    let shown = || suite.visible().flat_map(|test| &test.steps).map(|step| &step.expected);
    let failures = shown().filter_map(|outcome| outcome.end.exit_code()).filter(|&code| code != 0);
    let code = commonest(failures).unwrap_or(1);
    let silence = Outcome::default();
    let failure = Outcome { end: End::Exit(code), ..Outcome::default() };
    let constant = commonest(shown()).unwrap_or(&silence);
    let mut table: FxHashMap<Vec<&Case>, &Outcome> = FxHashMap::default();
    for test in suite.visible() {
        let steps = test.steps.iter().enumerate();
        table.extend(steps.map(|(at, step)| (history(test, at), &step.expected)));
    }
    let [input, arguments] = [echo_input, echo_arguments].map(|echo| {
        judge(suite, "echoing", "prints its input, or else its arguments", |test, at| Outcome {
            stdout: echo(&test.steps[at].case),
            ..Outcome::default()
        })
    });
    let luck = |dummy: &Dummy| (dummy.hidden.count, dummy.all.count);
    let fails = format!("prints nothing, and exits with {code}");
    vec![
        judge(suite, "silent", "prints nothing, and exits with 0", |_, _| silence.clone()),
        if luck(&arguments) > luck(&input) { arguments } else { input },
        judge(suite, "failing", &fails, |_, _| failure.clone()),
        judge(suite, "constant", "gives the commonest visible outcome", |_, _| constant.clone()),
        judge(suite, "lookup", "knows the visible tests, and is otherwise silent", |test, at| {
            table.get(&history(test, at)).copied().unwrap_or(&silence).clone()
        }),
    ]
}

/// Scores a dummy, which gives its answer to the step of a test at an index.
fn judge(
    suite: &Suite,
    name: &'static str,
    behaviour: &str,
    answer: impl Fn(&Test, usize) -> Outcome,
) -> Dummy {
    let (mut hidden, mut all) = (Share::default(), Share::default());
    for test in suite.tests.iter().filter(|test| test.tier != Tier::Preference) {
        let passes = test.steps.iter().enumerate().all(|(at, step)| {
            let mut answer = answer(test, at);
            // A dummy that does not give modes leaves them as they were.
            let before =
                at.checked_sub(1).and_then(|at| test.steps[at].expected.attributes.clone());
            let own = || Some(step.case.attributes.of(&step.case.files));
            answer.attributes = answer.attributes.or(before).or_else(own);
            suite.manifest.policy.failure(test.tier, &step.expected, &answer).is_none()
        });
        all.add(passes);
        if test.hidden {
            hidden.add(passes);
        }
    }
    Dummy { name, behaviour: behaviour.to_owned(), hidden, all }
}

/// All that a program has been given by the step at an index.
fn history(test: &Test, at: usize) -> Vec<&Case> {
    test.cases().take(at + 1).collect()
}

/// Like `cat`: the files that the arguments name, or else standard input.
fn echo_input(case: &Case) -> Vec<u8> {
    let named = case.args.iter().filter_map(|arg| case.files.get(&RelPath::new(arg).ok()?));
    let contents: Vec<&[u8]> = named.map(|entry| entry.bytes()).collect();
    if contents.is_empty() { case.stdin.clone() } else { contents.concat() }
}

fn echo_arguments(case: &Case) -> Vec<u8> {
    [case.args.join(&b' '), b"\n".to_vec()].concat()
}

/// The item that occurs most often; of several such, the first.
pub(crate) fn commonest<T: Hash + Eq>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = FxHashMap::default();
    for (at, item) in items.enumerate() {
        counts.entry(item).or_insert((0, Reverse(at))).0 += 1;
    }
    counts.into_iter().max_by_key(|(_, rank)| *rank).map(|(item, _)| item)
}
