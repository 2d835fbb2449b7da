//! Tells a program that runs from one that cannot start, as for want of a library or a module.
//!
//! Two programs that cannot start agree on everything, and one of them would make a suite that
//! expects the loader's complaint. No list of such messages is needed: whatever the cause, the
//! program fails with the same words on every case, and does nothing else.

use mirrorfuzz_suite::text::one_line;
use mirrorfuzz_suite::{Case, End, Error, Outcome, Result, Test, World};
use rustc_hash::FxHashSet;

use crate::Program;

/// What the runs of one program have shown so far.
#[derive(Clone, Debug, Default)]
pub enum Life {
    /// There has been no run.
    #[default]
    Unknown,
    /// Every run was this failure, or one like it.
    OnlyFails(Outcome),
    /// It has done some work, or failed in more than one way.
    Runs,
}

impl Life {
    pub fn of(outcome: &Outcome) -> Self {
        let is_silent = outcome.stderr.is_empty() && outcome.stdout.is_empty();
        let only_complains = !outcome.end.is_success() && !is_silent && outcome.changes.is_empty();
        if only_complains { Self::OnlyFails(outcome.clone()) } else { Self::Runs }
    }

    /// Takes in what more runs have shown.
    pub fn add(&mut self, more: Self) {
        match (&*self, more) {
            (_, Self::Unknown) | (Self::Runs, _) => {}
            (Self::Unknown, more) => *self = more,
            (Self::OnlyFails(first), Self::OnlyFails(next)) if gist(first) == gist(&next) => {}
            (Self::OnlyFails(_), _) => *self = Self::Runs,
        }
    }

    /// Fails if `program` has shown nothing but one failure.
    pub fn check(&self, program: &Program) -> Result<()> {
        let Self::OnlyFails(outcome) = self else { return Ok(()) };
        let words = if outcome.stderr.is_empty() { &outcome.stdout } else { &outcome.stderr };
        let last = words.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
        let said = last.unwrap_or_default();
        Err(Error::no_verdict(format!(
            "{} does not seem to start: every case ends with {} and \"{}\"; \
             try one with `mirrorfuzz run`, and give one that works",
            program.spec(),
            outcome.end,
            one_line(&said[..said.len().min(300)]),
        )))
    }

    /// Fails if nearly all the tests that worked `before` now fail in one way. A program may print
    /// its help, and only then miss a module.
    pub fn check_change(oracle: &Program, before: &[Test], now: &[Test]) -> Result<()> {
        let works = |test: &&Test| test.steps.iter().all(|step| step.expected.end.is_success());
        let worked = FxHashSet::from_iter(before.iter().filter(works).map(|test| &test.id));
        let (working, failing): (Vec<_>, Vec<_>) =
            now.iter().filter(|test| worked.contains(&test.id)).partition(works);
        let mut life = Self::Unknown;
        if failing.len() >= 10 * (working.len() + 1) {
            failing.iter().for_each(|test| life.add(Self::of(&test.steps[0].expected)));
        }
        life.check(oracle)
    }

    /// Fails if `tests`, which `oracle` recorded, only show that it cannot start.
    pub fn check_tests(oracle: &Program, world: &World, tests: &[Test]) -> Result<()> {
        let steps = tests.iter().flat_map(|test| &test.steps);
        Self::check_outcomes(oracle, world, steps.map(|step| &step.expected))
    }

    /// Fails if `program` gave only one failure as its `outcomes`, and gives it when asked for
    /// nothing or for help too.
    pub fn check_outcomes<'a>(
        program: &Program,
        world: &World,
        outcomes: impl IntoIterator<Item = &'a Outcome>,
    ) -> Result<()> {
        let mut life = Self::Unknown;
        outcomes.into_iter().for_each(|outcome| life.add(Self::of(outcome)));
        for case in [Case::default(), Case::with_args(["--help"])] {
            if matches!(life, Self::OnlyFails(_)) {
                life.add(Self::of(&program.run(&case, world)?.outcome));
            }
        }
        life.check(program)
    }
}

/// How a failure ends and what it says, less what may differ from run to run: paths and numbers.
fn gist(outcome: &Outcome) -> (&End, &[u8], Vec<u8>) {
    let words = outcome.stderr.split(u8::is_ascii_whitespace).filter(|word| !word.contains(&b'/'));
    (
        &outcome.end,
        &outcome.stdout,
        words.flatten().copied().filter(|byte| !byte.is_ascii_digit()).collect(),
    )
}
