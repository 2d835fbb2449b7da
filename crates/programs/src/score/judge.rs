//! The verdict on one test.

use std::borrow::Cow;
use std::cell::Cell;

use mirrorfuzz_oracle::{Limit, Run};
use mirrorfuzz_suite::compare::{Diff, Mismatch, Policy};
use mirrorfuzz_suite::{End, Error, Manifest, Outcome, Result, Step, Suite, Test, Tier, World};
use rayon::prelude::*;

use crate::{Life, Program};

/// How far past the expected output a module may write before it is stopped.
const SLACK: u64 = 32 << 10;

/// Judges one program on any tests of one suite, from any number of threads.
pub struct Judge<'a> {
    program: &'a Program,
    policy: Policy,
    world: World,
    /// The same world with room for only a small test's output. It saves a copy for each test.
    small: World,
}

#[derive(Clone, Debug)]
pub enum Judgement {
    Pass,
    /// The test passes, but a preference was missed.
    MissedPreference(Difference),
    Fail(Difference),
    /// The harness could not judge. This is never the program's doing.
    Invalid(Error),
}

/// The step of a test at which a program went wrong.
#[derive(Clone, Debug)]
pub struct Difference {
    pub step: usize,
    pub mismatch: Mismatch,
    pub actual: Outcome,
    /// Whether the run was cut short, as it had already written too much to pass.
    pub stopped_early: bool,
}

impl Judgement {
    pub fn passed(&self) -> bool {
        matches!(self, Self::Pass | Self::MissedPreference(_))
    }

    pub fn difference(&self) -> Option<&Difference> {
        match self {
            Self::MissedPreference(difference) | Self::Fail(difference) => Some(difference),
            Self::Pass | Self::Invalid(_) => None,
        }
    }
}

impl Difference {
    /// An excerpt of how this differs from what `test` expects.
    pub fn diff(&self, test: &Test) -> Diff {
        let mismatch = Mismatch { end: self.mismatch.end && !self.stopped_early, ..self.mismatch };
        let start = test.starts().nth(self.step).unwrap_or_default();
        Diff::of_runs_on(&start.files, &test.steps[self.step].expected, &self.actual, mismatch)
    }
}

impl<'a> Judge<'a> {
    /// A judge that holds `program` to a manifest's world and policy.
    pub fn new(manifest: &Manifest, program: &'a Program) -> Self {
        Self::with(manifest.world_for(program.name()), manifest.policy.clone(), program)
    }

    /// A judge that holds `program` to this world and policy.
    pub fn with(world: World, policy: Policy, program: &'a Program) -> Self {
        let mut small = world.clone();
        small.limits.output = world.limits.output.min(2 * SLACK);
        Self { program, policy, world, small }
    }

    /// Runs a test, and compares each step with what it expects.
    pub fn judge(&self, test: &Test) -> Judgement {
        self.judge_noting_fallback(test).0
    }

    /// The same, and whether a step had to leave the program's [`Runtime`](crate::Runtime).
    pub(super) fn judge_noting_fallback(&self, test: &Test) -> (Judgement, bool) {
        let went_native = Cell::new(false);
        (self.verdict(test, &went_native), went_native.get())
    }

    fn verdict(&self, test: &Test, went_native: &Cell<bool>) -> Judgement {
        if self.program.build_failure().is_some() {
            let (mismatch, actual) = (Mismatch { end: true, ..Mismatch::default() }, not_built());
            return Judgement::Fail(Difference { step: 0, mismatch, actual, stopped_early: false });
        }
        self.run(&test.steps, test.tier, went_native).unwrap_or_else(|error| {
            // What a wrong step left behind may be why a later one could not start.
            (1..test.steps.len())
                .map_while(|steps| self.run(&test.steps[..steps], test.tier, went_native).ok())
                .find(|judgement| !judgement.passed())
                .unwrap_or(Judgement::Invalid(error))
        })
    }

    fn run(&self, steps: &[Step], tier: Tier, went_native: &Cell<bool>) -> Result<Judgement> {
        let note = |runs: &Vec<Run>| went_native.set(runs.iter().any(|run| run.usage.went_native));
        let run_in = |world| self.program.run_steps(steps, world).inspect(note);
        let Some(tight) = self.tight_world(steps) else {
            return Ok(self.compare(steps, run_in(&self.world)?, tier));
        };
        let mut runs = run_in(&tight)?;
        let Some(flood) = runs.iter().position(|run| run.outcome.end == End::Limit(Limit::Output))
        else {
            return Ok(self.compare(steps, runs, tier));
        };
        if !self.is_beyond_saving(&steps[flood].expected, &runs[flood].outcome, tier) {
            return Ok(self.compare(steps, run_in(&self.world)?, tier));
        }
        runs.truncate(flood + 1);
        let mut judgement = self.compare(steps, runs, tier);
        if let Judgement::Fail(difference) | Judgement::MissedPreference(difference) =
            &mut judgement
        {
            difference.stopped_early = difference.step == flood;
        }
        Ok(judgement)
    }

    /// A world that stops a flood soon. Only a module gets one, since only its runs can be repeated.
    fn tight_world(&self, steps: &[Step]) -> Option<Cow<'_, World>> {
        self.program.module()?;
        let sizes =
            steps.iter().map(|step| step.expected.stdout.len() + step.expected.stderr.len());
        let room = sizes.max()? as u64 + SLACK;
        if room.max(2 * SLACK) >= self.world.limits.output {
            return None;
        }
        let mut world = Cow::Borrowed(&self.small);
        if room > self.small.limits.output {
            world.to_mut().limits.output = room;
        }
        Some(world)
    }

    /// Whether a run that wrote this much gets the same verdict however it goes on.
    fn is_beyond_saving(&self, expected: &Outcome, so_far: &Outcome, tier: Tier) -> bool {
        let counted = self.policy.counted();
        let too_long = |expected, so_far: &[u8]| so_far.len() > self.policy.longest_match(expected);
        counted.stdout && too_long(&expected.stdout, &so_far.stdout)
            || counted.stderr && tier != Tier::Wording && too_long(&expected.stderr, &so_far.stderr)
    }

    fn compare(&self, steps: &[Step], runs: Vec<Run>, tier: Tier) -> Judgement {
        let mut judgement = Judgement::Pass;
        for (index, (step, run)) in steps.iter().zip(runs).enumerate() {
            let Some(mismatch) = self.policy.compare(&step.expected, &run.outcome) else {
                continue;
            };
            let difference =
                Difference { step: index, mismatch, actual: run.outcome, stopped_early: false };
            if tier.fails_on(mismatch) {
                return Judgement::Fail(difference);
            }
            if matches!(judgement, Judgement::Pass) {
                judgement = Judgement::MissedPreference(difference);
            }
        }
        judgement
    }
}

/// What a shell gives for a program that is not there.
fn not_built() -> Outcome {
    Outcome { end: End::Exit(127), ..Outcome::default() }
}

/// Accepts `oracle` for a suite if it is the build that recorded it, or if it passes every test that
/// this machine can give it.
pub fn verify_oracle(suite: &Suite, oracle: &Program) -> Result<()> {
    if suite.manifest.oracle_digest.as_deref() == Some(oracle.digest()) {
        // The same executable may lack a library here.
        let tests = suite.tests.iter().filter(|_| oracle.module().is_none());
        let world = suite.manifest.world_for(oracle.name());
        let mut runs = tests.map(|test| oracle.run(&test.steps[0].case, &world));
        let run = runs.find(|run| !run.as_ref().is_err_and(Error::is_lacking)).transpose()?;
        return Life::check_outcomes(oracle, &world, run.iter().map(|run| &run.outcome));
    }
    let judge = Judge::new(&suite.manifest, oracle);
    let refusal = suite.tests.par_iter().find_map_first(|test| match judge.judge(test) {
        Judgement::Pass | Judgement::MissedPreference(_) => None,
        Judgement::Invalid(error) if error.is_lacking() => None,
        Judgement::Invalid(error) => Some(Error::no_verdict(error.to_string()).at(oracle.spec())),
        Judgement::Fail(difference) => Some(Error::bad_input(format!(
            "{} is not this suite's oracle: it is another build, and fails test {} ({}); \
             `mirrorfuzz score` shows how it differs",
            oracle.spec(),
            suite.public_ids().of(test),
            difference.mismatch
        ))),
    });
    refusal.map_or(Ok(()), Err)
}
