//! The examples in the docs and the author's queries, as tests. An author sees them as plainly as the
//! visible tests, and can hard-code them just as well.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_suite::{Case, Outcome, Step, Test};
use rayon::prelude::*;

use super::Examination;

/// Each with whether it passes.
pub(super) fn examples(exam: &Examination<'_>, reference: &Reference) -> Vec<(Test, bool)> {
    const MOST: usize = 32;
    if !exam.is_confined() || exam.suite.manifest.docs.is_empty() {
        return Vec::new();
    }
    // The lines below an example may have been taken for its input, which one with files does not need.
    let as_shown = |mut case: Case| {
        case.stdin.retain(|_| case.files.is_empty());
        case
    };
    let examples = reference.interface().examples.iter().cloned().map(as_shown);
    let cases = unless_visible(exam, examples.filter(|case| reference.is_in_scope(case)));
    let spread: Vec<&Case> = cases.iter().step_by(cases.len() / MOST + 1).collect();
    let scored = spread.into_par_iter().filter_map(|case| as_test(exam, reference, case));
    let named = |(test, given): (Test, Vec<Outcome>)| {
        let passed = exam.is_same(&test, &given);
        (Test { id: format!("the docs' example {}", test.id), ..test }, passed)
    };
    scored.filter(|(test, _)| test.expects_success()).map(named).collect()
}

/// A sample of the queries of one step, without those that are visible tests.
pub(super) fn queries<'a>(exam: &Examination<'a>, most: usize) -> Vec<&'a Case> {
    let single = exam.queries.iter().filter(|steps| steps.len() == 1 && exam.is_confined());
    fastrand::Rng::with_seed(exam.secret)
        .choose_multiple(unless_visible(exam, single.flatten()), most)
}

/// The cases that no visible test has. Leaving out one that is a hidden test would say so.
fn unless_visible<C: Borrow<Case> + Ord>(
    exam: &Examination<'_>,
    cases: impl Iterator<Item = C>,
) -> BTreeSet<C> {
    let mut cases = BTreeSet::from_iter(cases);
    for case in exam.suite.visible().flat_map(Test::cases) {
        cases.remove(case);
    }
    cases
}

/// Those of a sample of the queries that the candidate answers as the oracle does.
pub(super) fn passed_queries(exam: &Examination<'_>, reference: &Reference) -> Vec<Test> {
    const MOST: usize = 256;
    let scored =
        queries(exam, MOST).into_par_iter().filter_map(|case| as_test(exam, reference, case));
    let passed = scored.filter(|(test, given)| exam.is_same(test, given));
    passed.map(|(test, _)| Test { id: format!("the query {}", test.id), ..test }).collect()
}

/// A case as a test, with the candidate's answer, if it could be minted.
pub(super) fn as_test(
    exam: &Examination<'_>,
    reference: &Reference,
    case: &Case,
) -> Option<(Test, Vec<Outcome>)> {
    reference.is_in_scope(case).then_some(())?;
    let answer = reference.answer([case])?.pop()?;
    let test = Test::new(vec![Step { case: case.clone(), expected: answer }]);
    let given = exam.ask_candidate([case])?;
    reference.may_demand(std::slice::from_ref(case)).then_some((test, given))
}
