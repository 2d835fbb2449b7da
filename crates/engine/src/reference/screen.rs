//! Whether an outcome of the oracle may be held against a candidate.

use std::collections::BTreeMap;
use std::ops::Range;

use mirrorfuzz_oracle::{Run, Usage};
use mirrorfuzz_suite::compare::Mismatch;
use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::{Case, End, Outcome, Result, Tier, World};
use strum::{IntoStaticStr, VariantArray};

use super::Reference;
use crate::wording::all_text;

/// A year, five weeks and some hours, minutes and seconds: no field of a date stays the same.
const CLOCK_STEP: u64 = 401 * 86_400 + 5 * 3600 + 7 * 60 + 11;

/// A reason to set a case aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Screen {
    /// The oracle trapped, or died of a signal.
    Trap,
    /// It came near a limit.
    Limit,
    /// It asked for what the sandbox lacks or refuses.
    Unsupported,
    /// Its output is outside the scope.
    Scope,
    /// The outcome changes with the clock.
    Clock,
    /// The outcome changes with the random seed, or from run to run.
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
            End::Trap(_) | End::Signal(_) => Some(Self::Trap),
            End::Limit(_) => Some(Self::Limit),
            End::Exit(_) => usage.unsupported.then_some(Self::Unsupported),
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
        Ok((self.run(case)?.outcome != run.outcome).then_some(Screen::Random))
    }

    /// Says whether the clock or chance decides what the oracle did in these steps. They are run again
    /// under the limits of `world`, at another time and on another random stream for each of `reruns`.
    pub fn screen_by_rerunning(
        &self,
        steps: &[(&Case, &Run)],
        world: &World,
        reruns: Range<u64>,
    ) -> Result<Option<Screen>> {
        let steps =
            Vec::from_iter(steps.iter().map(|&(case, run)| (case, &run.outcome, &run.usage)));
        self.rerun(&steps, world, reruns, |first, again| first != again)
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

    /// The first way in which the twin differs in these steps, under the limits of `world`.
    pub fn twin_mismatch(
        &self,
        steps: &[(&Case, &Run)],
        world: &World,
    ) -> Result<Option<Mismatch>> {
        let Some(twin) = &self.twin else { return Ok(None) };
        let theirs = twin.run_plan(steps.iter().map(|&(case, _)| case), world)?;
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
        let is_module = self.oracle.module().is_some();
        // A module that asked for neither the time nor a random byte would only do the same again.
        if is_module && !steps.iter().any(|(.., usage)| usage.clock || usage.random) {
            return Ok(None);
        }
        if !is_module && steps.iter().any(|(case, outcome, _)| shows_today(case, outcome)) {
            return Ok(Some(Screen::Clock));
        }
        let differs_in = |other: &World| -> Result<bool> {
            let again = self.oracle.run_plan(steps.iter().map(|step| step.0), other)?;
            Ok(steps.iter().zip(&again).any(|(step, run)| differ(step.1, &run.outcome)))
        };
        let mut other = world.clone();
        for rerun in reruns {
            other.clock = world.clock.saturating_add((1 + rerun % 8) * CLOCK_STEP + rerun);
            other.random = world.random.wrapping_add(1 + rerun);
            if differs_in(&other)? {
                other.clock = world.clock;
                let is_random = !is_module || differs_in(&other)?;
                return Ok(Some(if is_random { Screen::Random } else { Screen::Clock }));
            }
        }
        Ok(None)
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

/// Whether a native program printed this year, or the seconds since 1970, without being given them.
/// Its clock cannot be moved, and two runs a moment apart agree.
fn shows_today(case: &Case, outcome: &Outcome) -> bool {
    let now = std::time::SystemTime::now();
    let seconds = now.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let year = humantime::format_rfc3339_seconds(now).to_string()[..4].to_owned();
    let given = all_text(case);
    [year, (seconds / 100_000).to_string()].iter().any(|sign| {
        let holds = |text: &[u8]| memchr::memmem::find(text, sign.as_bytes()).is_some();
        (holds(&outcome.stdout) || holds(&outcome.stderr)) && !holds(&given)
    })
}
