//! Runs each test on the oracle once, and keeps what the other measures need of that run.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Failure;
use crate::compare::{Mismatch, Policy};
use crate::oracle::wasm::{Probed, Trace};
use crate::oracle::{Entry, RelPath, Tree, Usage, apply_changes};
use crate::suite::{Suite, Test, Tier};
use crate::{Case, Outcome, Program, Result, Watch, World};

/// A test that the oracle passes.
pub(super) struct Passed<'a> {
    pub test: &'a Test,
    pub steps: Vec<Replayed<'a>>,
}

/// One step, as a case that stands alone.
pub(super) struct Replayed<'a> {
    /// The step's case, with the files that earlier steps left.
    pub case: Cow<'a, Case>,
    pub expected: &'a Outcome,
    pub tier: Tier,
    /// The edges that it takes, in order, each with how often. Empty without a module.
    pub hits: Vec<(u32, u8)>,
    pub usage: Usage,
    /// How many bytes the oracle printed.
    pub printed: u64,
}

/// The parts for which `actual` fails a test of this tier, if it does.
pub(super) fn fault(
    policy: &Policy,
    tier: Tier,
    expected: &Outcome,
    actual: &Outcome,
) -> Option<Mismatch> {
    policy.compare(expected, actual).filter(|mismatch| match tier {
        Tier::Hard => true,
        Tier::Wording => !mismatch.is_wording(),
        Tier::Preference => false,
    })
}

/// The tests that the oracle passes and those that it fails, each in the suite's order.
pub(super) fn all<'a>(
    suite: &'a Suite,
    oracle: &Program,
    probed: Option<&Probed>,
    world: &World,
    watch: &Watch,
) -> Result<(Vec<Passed<'a>>, Vec<Failure>)> {
    let done = AtomicUsize::new(0);
    let replay = |test| {
        watch.go_on("the check")?;
        watch.step("running the oracle", done.fetch_add(1, Ordering::Relaxed), suite.tests.len());
        one(test, &suite.manifest.policy, oracle, probed, world)
            .map_err(|error| error.at(format_args!("test {}", test.id)))
    };
    let (mut passed, mut failures) = (Vec::new(), Vec::new());
    for result in suite.tests.par_iter().map(replay).collect::<Vec<_>>() {
        match result? {
            Ok(test) => passed.push(test),
            Err(failure) => failures.push(failure),
        }
    }
    Ok((passed, failures))
}

fn one<'a>(
    test: &'a Test,
    policy: &Policy,
    oracle: &Program,
    probed: Option<&Probed>,
    world: &World,
) -> Result<Result<Passed<'a>, Failure>> {
    let (mut steps, mut left) = (Vec::new(), Tree::new());
    for (index, step) in test.steps.iter().enumerate() {
        let case = over(std::mem::take(&mut left), &step.case);
        let mut trace = Trace::default();
        let run = match probed {
            Some(probed) => probed.run(&case, world, &mut trace)?,
            None => oracle.run(&case, world)?,
        };
        if let Some(mismatch) = fault(policy, test.tier, &step.expected, &run.outcome) {
            return Ok(Err(Failure { id: test.id.clone(), differs: mismatch.parts().collect() }));
        }
        if index + 1 < test.steps.len() {
            left.clone_from(&case.files);
            apply_changes(&mut left, &run.outcome.changes);
        }
        steps.push(Replayed {
            case,
            expected: &step.expected,
            tier: test.tier,
            hits: trace.hits,
            usage: run.usage,
            printed: (run.outcome.stdout.len() + run.outcome.stderr.len()) as u64,
        });
    }
    Ok(Ok(Passed { test, steps }))
}

/// A step's case, with its own files laid over those that earlier steps left.
fn over(mut files: Tree, case: &Case) -> Cow<'_, Case> {
    if files.is_empty() {
        return Cow::Borrowed(case);
    }
    let folders = case.files.keys().flat_map(RelPath::parents).map(|path| (path, Entry::Dir));
    let laid = folders.chain(case.files.clone()).map(|(path, entry)| (path, Some(entry)));
    apply_changes(&mut files, &laid.collect());
    Cow::Owned(Case { files, ..case.clone() })
}
