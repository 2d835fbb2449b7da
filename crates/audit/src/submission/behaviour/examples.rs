//! The examples in the docs, as tests. An author sees them as plainly as the visible tests, and can
//! hard-code them just as well.

use std::collections::BTreeSet;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_suite::{Case, Step, Test};
use rayon::prelude::*;

use super::{Examination, expected};

/// Each with whether it passes.
pub(super) fn examples(exam: &Examination<'_>, reference: &Reference) -> Vec<(Test, bool)> {
    const MOST: usize = 32;
    // An example may fetch an address or delete a file, and no test vouches for it.
    let is_safe = reference.oracle().is_confined() && exam.candidate.is_confined();
    if !is_safe || exam.suite.manifest.docs.is_empty() {
        return Vec::new();
    }
    // The lines below an example may have been taken for its input, which one with files does not need.
    let as_shown = |mut case: Case| {
        case.stdin.retain(|_| case.files.is_empty());
        case
    };
    let examples = reference.interface().examples.iter().cloned().map(as_shown);
    let mut cases = BTreeSet::from_iter(examples.filter(|case| reference.is_in_scope(case)));
    // Leaving out one that is a hidden test would say so.
    for case in exam.suite.visible().flat_map(Test::cases) {
        cases.remove(case);
    }
    let spread: Vec<&Case> = cases.iter().step_by(cases.len() / MOST + 1).collect();
    let scored = spread.into_par_iter().filter_map(|case| {
        let answer = reference.answer([case])?.pop().filter(|outcome| outcome.end.is_success())?;
        let test = Test::new(vec![Step { case: case.clone(), expected: answer }]);
        let test = Test { id: format!("the docs' example {}", test.id), ..test };
        let passed = exam.agree(&test, &expected(&test), &exam.ask_candidate([case])?);
        reference.may_demand(std::slice::from_ref(case)).then_some((test, passed))
    });
    scored.collect()
}
