//! The reasons why a case cannot be a test or a finding.

use std::collections::BTreeMap;

use super::Search;
use crate::oracle::Run;
use crate::oracle::wasm::Trace;
use crate::{Case, End, Outcome, Result};

/// A reason to set a case aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Screen {
    /// The oracle trapped, or died of a signal.
    Trap,
    /// It came near a limit.
    Limit,
    /// It reached a stub or an unsupported call.
    Unsupported,
    /// Its output is outside the scope.
    Scope,
    /// The outcome changes with the clock.
    Clock,
    /// The outcome changes with the random seed, or from run to run.
    Random,
    /// The native program does something else.
    Native,
}

/// How many cases each screen set aside.
#[derive(Clone, Debug, Default)]
pub(crate) struct Screened([u64; Screen::ALL.len()]);

impl Screen {
    const ALL: [(Self, &str); 7] = [
        (Self::Trap, "trap"),
        (Self::Limit, "limit"),
        (Self::Unsupported, "unsupported"),
        (Self::Scope, "scope"),
        (Self::Clock, "clock"),
        (Self::Random, "random"),
        (Self::Native, "native"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

impl Screened {
    pub fn count(&mut self, screen: Screen) {
        self.0[screen as usize] += 1;
    }

    /// The counts by the screens' names.
    pub fn by_name(&self) -> BTreeMap<String, u64> {
        Screen::ALL
            .iter()
            .map(|&(screen, name)| (name.to_owned(), self.0[screen as usize]))
            .collect()
    }
}

impl Search<'_> {
    /// The screen that one run of the oracle is enough to fail.
    pub(crate) fn screen(&self, run: &Run) -> Option<Screen> {
        match run.outcome.end {
            End::Trap(_) | End::Signal(_) => Some(Screen::Trap),
            End::Limit(_) => Some(Screen::Limit),
            End::Exit(_) if run.usage.unsupported => Some(Screen::Unsupported),
            End::Exit(_)
                if !self.scope.allows_outcome(&run.outcome) || self.is_banner(&run.outcome) =>
            {
                Some(Screen::Scope)
            }
            End::Exit(_) => None,
        }
    }

    /// Runs a case again at other times and on other random streams, numbered by `trials`, and says
    /// which of the two changed its outcome. A module that used neither is not run at all.
    pub(crate) fn screen_by_rerunning(
        &self,
        case: &Case,
        run: &Run,
        trials: std::ops::Range<u64>,
    ) -> Result<Option<Screen>> {
        /// A year, five weeks and some hours, minutes and seconds: no field of a date stays the same.
        const CLOCK_STEP: u64 = 401 * 86_400 + 5 * 3600 + 7 * 60 + 11;
        let is_module = self.observer.probed.is_some();
        if is_module && !run.usage.clock && !run.usage.random {
            return Ok(None);
        }
        if !is_module && shows_today(case, &run.outcome) {
            return Ok(Some(Screen::Clock));
        }
        let mut trace = Trace::default();
        let mut world = self.observer.world.clone();
        // A run near the search's tight limit must not count as unstable for crossing it.
        world.limits.fuel = world.limits.fuel.saturating_mul(2);
        for trial in trials {
            world.clock = self.observer.world.clock + (1 + trial % 8) * CLOCK_STEP + trial;
            world.random = self.observer.world.random.wrapping_add(1 + trial);
            if self.observer.run(case, &world, &mut trace)?.outcome != run.outcome {
                world.clock = self.observer.world.clock;
                let is_random = !is_module
                    || self.observer.run(case, &world, &mut trace)?.outcome != run.outcome;
                return Ok(Some(if is_random { Screen::Random } else { Screen::Clock }));
            }
        }
        Ok(None)
    }

    /// Whether the program printed its version and little else, however it was asked to.
    fn is_banner(&self, outcome: &Outcome) -> bool {
        let (interface, stdout) = (&self.generator.interface, &outcome.stdout);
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
    let given = crate::generate::all_text(case);
    [year, (seconds / 100_000).to_string()].iter().any(|sign| {
        let holds = |text: &[u8]| memchr::memmem::find(text, sign.as_bytes()).is_some();
        (holds(&outcome.stdout) || holds(&outcome.stderr)) && !holds(&given)
    })
}
