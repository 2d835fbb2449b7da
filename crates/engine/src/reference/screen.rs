//! Whether an outcome of the oracle may be held against a candidate.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Run, Sink, Usage};
use mirrorfuzz_suite::compare::{Mismatch, is_orderly};
use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::{Case, End, Outcome, Result, Tier, World};
use strum::{IntoStaticStr, VariantArray};

use super::{Reference, is_beyond_wasi, today, what_is_lacking};
use crate::outcomes::are_same;

/// A year, five weeks and some hours, minutes and seconds: no field of a date stays the same.
const CLOCK_STEP: u64 = 401 * 86_400 + 5 * 3600 + 7 * 60 + 11;
/// What each reading of the clock takes in a rerun, in nanoseconds. It changes every digit from the
/// hundredths of a second down, and only the 81st reading changes the second.
const LAG: u32 = 12_345_678;

/// A reason to set a case aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Screen {
    /// The oracle trapped, or died of a signal other than that of a closed pipe.
    Trap,
    /// It came near a limit.
    Limit,
    /// It or its case asked for what the sandbox lacks or refuses.
    Unsupported,
    /// Its output is outside the scope.
    Scope,
    /// The outcome changes with a clock that the case does not set, or with the time that the run takes.
    Clock,
    /// The outcome changes with the random seed, from run to run, or at random with the time.
    Random,
    /// The native program does something else.
    Native,
    /// It shows something that no rewrite owes: see [`Accident`](super::Accident).
    Accident,
}

/// How many cases each screen set aside.
#[derive(Clone, Debug, Default)]
pub struct Screened([u64; Screen::VARIANTS.len()]);

/// A case, what the oracle did with it, and what that run used.
type Ran<'a> = (&'a Case, &'a Outcome, &'a Usage);

impl Screen {
    /// The name under which manifests and reports count it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Why a case is set aside, in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Trap => "the oracle crashes on it",
            Self::Limit => "the oracle hits a limit on it",
            Self::Unsupported => "the oracle asks for what the sandbox lacks or refuses",
            Self::Scope => "the oracle's output is outside the scope",
            Self::Clock => "the oracle's outcome changes with the clock",
            Self::Random => "the oracle's outcome changes from run to run",
            Self::Native => "a native build does something else",
            Self::Accident => "it shows an accident of how the oracle was built",
        }
    }

    /// The screen of a run that tells of the sandbox rather than of the program.
    fn of_run(outcome: &Outcome, usage: &Usage) -> Option<Self> {
        match outcome.end {
            End::Trap(_) if what_is_lacking(outcome).is_some() => Some(Self::Unsupported),
            End::Trap(_) => Some(Self::Trap),
            End::Signal(_) if !is_orderly(&outcome.end) => Some(Self::Trap),
            End::Limit(_) => Some(Self::Limit),
            End::Exit(_) | End::Signal(_) => usage.unsupported.then_some(Self::Unsupported),
        }
    }
}

impl Screened {
    pub fn count(&mut self, screen: Screen) {
        self.0[screen as usize] += 1;
    }

    pub fn by_name(&self) -> BTreeMap<String, u64> {
        Screen::VARIANTS.iter().map(|screen| screen.name().into()).zip(self.0).collect()
    }
}

impl Reference {
    /// The first screen that refuses a plan which has given `runs`, if any does. The scope comes
    /// last, so that a caller who lets a case leave it has still had it pass the others.
    pub fn vet(&self, cases: &[&Case], runs: &[Run]) -> Result<Option<Screen>> {
        let by_one_run = runs
            .iter()
            .filter_map(|run| self.screen(run))
            .min_by_key(|&screen| screen == Screen::Scope);
        let steps = Vec::from_iter(cases.iter().copied().zip(runs));
        let screen = match by_one_run {
            Some(screen) if screen != Screen::Scope => Some(screen),
            _ => match self.screen_by_rerunning(&steps, &self.world, 0..1)? {
                None => {
                    self.twin_mismatch(&steps, &self.world)?.map(|_| Screen::Native).or(by_one_run)
                }
                unsteady => unsteady,
            },
        };
        Ok(screen.inspect(|&screen| self.log_refusal(cases[0], screen)))
    }

    /// The screen that one run is enough to fail.
    pub fn screen(&self, run: &Run) -> Option<Screen> {
        let is_in_scope =
            || self.scope.allows_outcome(&run.outcome) && !self.is_banner(&run.outcome);
        Screen::of_run(&run.outcome, &run.usage)
            .or_else(|| (!is_in_scope()).then_some(Screen::Scope))
    }

    /// Says whether a plain run in the same world repeats one that a search made, with its probes.
    pub fn screen_by_repeating(&self, case: &Case, run: &Run) -> Result<Option<Screen>> {
        let plain = self.run(case)?.outcome;
        if plain == run.outcome {
            return Ok(None);
        }
        // A probed copy is another build, which may steadily do otherwise.
        let is_steady = self.has_probed_copy() && self.run(case)?.outcome == plain;
        Ok(Some(if is_steady { Screen::Native } else { Screen::Random }))
    }

    /// Says whether the clock or chance decides what the oracle did in these steps. They are run again
    /// under the limits of `world`, at another time and on another random stream for each of `reruns`.
    /// A step with a clock of its own may show that, down to the second.
    ///
    /// Without a twin, it also refuses the steps that are [beyond a plain module](is_beyond_wasi).
    pub fn screen_by_rerunning(
        &self,
        steps: &[(&Case, &Run)],
        world: &World,
        reruns: Range<u64>,
    ) -> Result<Option<Screen>> {
        let is_beyond = |(case, run): &(&Case, &Run)| is_beyond_wasi(case, &run.outcome);
        if self.twin.is_none() && steps.iter().any(is_beyond) {
            return Ok(Some(Screen::Unsupported));
        }
        let steps =
            Vec::from_iter(steps.iter().map(|&(case, run)| (case, &run.outcome, &run.usage)));
        self.rerun(&steps, world, reruns, |first, again| !are_same(first, again))
    }

    /// The screen that a stored test should have fallen to. Only a change that would fail it counts.
    pub fn screen_stored(&self, step: Ran<'_>, tier: Tier) -> Result<Option<Screen>> {
        let fails =
            |stored: &Outcome, again: &Outcome| self.policy.failure(tier, stored, again).is_some();
        match Screen::of_run(step.1, step.2) {
            None => self.rerun(&[step], &self.world, 0..1, fails),
            accident => Ok(accident),
        }
    }

    /// The first way in which the twin differs in these steps, under the limits of `world`. One that
    /// cannot be given them bears out nothing.
    pub fn twin_mismatch(
        &self,
        steps: &[(&Case, &Run)],
        world: &World,
    ) -> Result<Option<Mismatch>> {
        let Some(twin) = &self.twin else { return Ok(None) };
        let theirs = match twin.run_plan(steps.iter().map(|&(case, _)| case), world) {
            Err(error) if error.is_lacking() => return Ok(Some(Mismatch::ALL)),
            runs => runs?,
        };
        let mut pairs = steps.iter().zip(&theirs);
        Ok(pairs
            .find_map(|((_, ours), theirs)| self.policy.compare(&ours.outcome, &theirs.outcome)))
    }

    /// Tells `-v` that a case was set aside, and why.
    pub fn log_refusal(&self, case: &Case, screen: Screen) {
        tracing::debug!(
            "set aside ({}), as {}: {}",
            screen.name(),
            screen.reason(),
            shell::brief(&self.world.name, case)
        );
    }

    fn rerun(
        &self,
        steps: &[Ran<'_>],
        world: &World,
        reruns: Range<u64>,
        differ: impl Fn(&Outcome, &Outcome) -> bool,
    ) -> Result<Option<Screen>> {
        // One run cannot tell whose pipe it was that broke.
        let has_died = |(case, outcome, _): &Ran<'_>| {
            matches!(outcome.end, End::Signal(_)) && case.streams.stdout != Sink::Closed
        };
        if steps.iter().any(has_died) {
            return Ok(Some(Screen::Trap));
        }
        // A module that asked for neither the time nor a random byte would only do the same again. A
        // native program also has addresses, threads and a process id.
        let has_asked = steps.iter().any(|(.., usage)| usage.clock || usage.random);
        if self.oracle.module().is_some() && !has_asked {
            return Ok(None);
        }
        let differs_in = |other: &World| -> Result<bool> {
            let again = self.oracle.run_plan(steps.iter().map(|step| step.0), other)?;
            Ok(steps.iter().zip(&again).any(|(step, run)| differ(step.1, &run.outcome)))
        };
        for rerun in reruns.clone() {
            let mut by_chance = world.clone();
            by_chance.random = world.random.wrapping_add(1 + rerun);
            let mut later = by_chance.clone();
            later.clock = world.clock.saturating_add((1 + rerun % 8) * CLOCK_STEP + rerun);
            later.lag = LAG;
            if differs_in(&later)? {
                let is_random = differs_in(&by_chance)?;
                return Ok(Some(if is_random { Screen::Random } else { Screen::Clock }));
            }
        }
        let is_random = self.has_order_of_threads(steps, world, reruns.clone(), &differ)?
            || self.is_seeded_by_time(steps, world, reruns, differ)?;
        Ok(is_random.then_some(Screen::Random))
    }

    /// Whether the lines about several files come in another order on several processors. On one, a
    /// program that hands its files to threads has a steady order, such as the last first, that no user sees.
    fn has_order_of_threads(
        &self,
        steps: &[Ran<'_>],
        world: &World,
        reruns: Range<u64>,
        differ: impl Fn(&Outcome, &Outcome) -> bool,
    ) -> Result<bool> {
        const TRIES: usize = 2;
        let lines = |outcome: &Outcome| {
            let mut lines = Vec::from_iter(
                [&outcome.stdout, &outcome.stderr]
                    .into_iter()
                    .flat_map(|it| it.lines())
                    .map(Vec::from),
            );
            lines.sort_unstable();
            lines
        };
        let may_have =
            |(case, outcome, _): &Ran<'_>| case.files.len() > 1 && lines(outcome).len() > 1;
        if self.oracle.module().is_some() || !steps.iter().any(may_have) {
            return Ok(false);
        }
        let mut parallel = world.clone();
        parallel.is_parallel = true;
        for _ in 0..TRIES * reruns.count() {
            let again = self.oracle.run_plan(steps.iter().map(|step| step.0), &parallel)?;
            let is_reordered = |(step, run): (&Ran<'_>, Run)| {
                differ(step.1, &run.outcome) && lines(step.1) == lines(&run.outcome)
            };
            if steps.iter().zip(again).any(is_reordered) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether steps with a clock of their own do something else a few seconds on, other than show that.
    fn is_seeded_by_time(
        &self,
        steps: &[Ran<'_>],
        world: &World,
        reruns: Range<u64>,
        differ: impl Fn(&Outcome, &Outcome) -> bool,
    ) -> Result<bool> {
        if reruns.is_empty() || !steps.iter().any(|(case, _, it)| case.clock.is_some() && it.clock)
        {
            return Ok(false);
        }
        for seconds in (reruns.start..reruns.end + today::PROBES - 1).map(today::seconds_of) {
            let moved = Vec::from_iter(steps.iter().map(|step| today::moved(step.0, seconds)));
            // Once a step has written the time, as in a file's name, later ones start from other files.
            let mut runs = steps.iter().zip(self.oracle.run_plan(&moved, world)?);
            let first = runs.find(|(step, run)| differ(step.1, &run.outcome));
            if first.is_some_and(|(step, run)| !today::shows_seconds(step.1, &run.outcome, seconds))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the program printed its version and little else, however it was asked to.
    fn is_banner(&self, outcome: &Outcome) -> bool {
        let (interface, stdout) = (&self.interface, &outcome.stdout);
        let banner = interface.banner.as_ref().filter(|_| !self.scope.allow_version);
        banner.is_some_and(|banner| {
            stdout.starts_with(banner) && !interface.is_help(&stdout[..stdout.len().min(400)])
                || stdout.trim_ascii_end() == banner
        })
    }
}
