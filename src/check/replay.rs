//! Runs each test on the oracle once, and keeps what the other measures need of that run.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::reference::what_is_lacking;
use mirrorfuzz_oracle::Usage;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::tree::WorkingFolder;
use mirrorfuzz_suite::{Suite, Test, Tier};
use rayon::prelude::*;

use super::Failure;
use super::planting::Trial;
use crate::{Case, Outcome, Result, Watch};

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
    /// The edges that it takes, in order, each with how often. Empty without probes.
    pub hits: Vec<(u32, u8)>,
    /// The same edges alone, and the entries of tables that it reads.
    edges: Vec<u32>,
    entries: Vec<u32>,
    pub usage: Usage,
    /// How many bytes the oracle printed.
    pub printed: u64,
}

impl Replayed<'_> {
    pub fn trial(&self) -> Trial<'_> {
        let Self { case, expected, tier, edges, entries, usage, .. } = self;
        Trial { case, expected, tier: *tier, fuel: usage.fuel, edges, entries }
    }
}

/// What became of the tests, each list in the suite's order.
#[derive(Default)]
pub(super) struct Replay<'a> {
    pub passed: Vec<Passed<'a>>,
    pub failures: Vec<Failure>,
    /// For each test that this machine cannot run, what it lacks.
    pub lacking: Vec<String>,
}

enum Fate<'a> {
    Passed(Passed<'a>),
    Failed(Failure),
    NotRun(String),
}

pub(super) fn all<'a>(
    suite: &'a Suite,
    reference: &Reference,
    watch: &Watch,
) -> Result<Replay<'a>> {
    let done = AtomicUsize::new(0);
    let replay = |test| {
        watch.go_on("the check")?;
        watch.step("running the oracle", done.fetch_add(1, Ordering::Relaxed), suite.tests.len());
        one(test, &suite.manifest.policy, reference)
            .map_err(|error| error.at(format_args!("test {}", test.id)))
    };
    let mut all = Replay::default();
    for result in suite.tests.par_iter().map(replay).collect::<Vec<_>>() {
        match result? {
            Fate::Passed(test) => all.passed.push(test),
            Fate::Failed(failure) => all.failures.push(failure),
            Fate::NotRun(reason) => all.lacking.push(reason),
        }
    }
    Ok(all)
}

fn one<'a>(test: &'a Test, policy: &Policy, reference: &Reference) -> Result<Fate<'a>> {
    let (mut steps, mut left) = (Vec::new(), WorkingFolder::default());
    for (index, step) in test.steps.iter().enumerate() {
        let case = left.start(&step.case);
        let mut trace = Trace::default();
        let mut run = reference.trace(&case, reference.world(), &mut trace)?;
        if reference.has_probed_copy() {
            let fuel = std::mem::replace(&mut run, reference.run(&case)?).usage.fuel;
            run.usage.fuel = fuel;
        }
        if let Some(reason) = what_is_lacking(&run.outcome) {
            return Ok(Fate::NotRun(reason.to_owned()));
        }
        if let Some(mismatch) = policy.failure(test.tier, &step.expected, &run.outcome) {
            return Ok(Fate::Failed(Failure {
                id: test.id.clone(),
                differs: mismatch.parts().collect(),
            }));
        }
        if index + 1 < test.steps.len() {
            run.outcome.attributes.take_if(|_| step.expected.attributes.is_none());
            left.keep(case.clone(), &run.outcome);
        }
        steps.push(Replayed {
            case,
            expected: &step.expected,
            tier: test.tier,
            edges: trace.edges(),
            entries: trace.entries,
            hits: trace.hits,
            usage: run.usage,
            printed: (run.outcome.stdout.len() + run.outcome.stderr.len()) as u64,
        });
    }
    Ok(Fate::Passed(Passed { test, steps }))
}
