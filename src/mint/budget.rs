//! How many runs each stage after the search gets, and how long they will take.

use std::time::{Duration, Instant};

use mirrorfuzz_engine::search::Search;

use super::Options;
use crate::Result;

/// The runs that go into one test beside its stage's budget: drawing it, confirming it, and checking the suite.
const RUNS_PER_TEST: f64 = 12.0;
/// A native program's tests are also run again in other worlds, to tell what the machine caused.
const RUNS_PER_NATIVE_TEST: f64 = 16.0;
/// What the tests of one option's effect cost, however short the search was.
const RUNS_PER_OPTION: u64 = 80;
/// The runs of search that earn one more ordinary test, so that a slow program keeps most of its time for the search.
const RUNS_PER_ORDINARY: u64 = 24;
/// Tests on real data cost more than the search's own cases, by this share of the search's time.
const FOR_REAL_DATA: f64 = 0.1;
/// Beyond these, more runs no longer make the tests better.
const MAX_SHRINK_RUNS: u64 = 100_000;
const MAX_EFFECT_RUNS: u64 = 60_000;
const MAX_HIDDEN_RUNS: u64 = 150_000;
const MAX_DEFECT_RUNS: u64 = 1_200_000;
/// The runs after which a search seldom finds a new edge.
const SATURATED: u64 = 100_000;
/// With fewer runs than this, too few defects would be tried to matter.
const MIN_DEFECT_RUNS: u64 = 1_000;

/// Budgets that follow from the number of runs in the search, in typical runs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Budget {
    pub shrink_runs: u64,
    /// For each pass over the features that have no test yet.
    pub effect_runs: u64,
    /// For those that still have none, once the visible tests cover the code. Mostly few are left to spend it.
    pub rare_runs: u64,
    /// For the hidden tests' own search.
    pub hidden_runs: u64,
    pub defect_runs: u64,
    /// Whether a test of a keyword should also tell it from other keywords.
    pub compares_keywords: bool,
    /// The most ordinary commands that fill the visible side up.
    pub ordinary_tests: usize,
    /// About how many tests each side can have, if there is room.
    pub likely_tests: [usize; 2],
}

/// What it takes to tell how long those budgets will last.
pub(super) struct Estimate {
    most_tests: usize,
    /// What one run of the native twin takes, with all threads at work.
    native_pace: Duration,
    started: Instant,
}

impl Budget {
    /// The budgets for a search that stops now.
    pub fn of(search: &Search<'_>) -> Self {
        let (runs, keywords) =
            (search.runs(), search.reference().interface().keywords.len() as u64);
        let can_plant = search.probed().is_some();
        let ordinary_tests = (runs / RUNS_PER_ORDINARY) as usize;
        // Without edges, a corpus holds many cases that are not worth a test.
        let finds = search.corpus().live().min(if search.probed().is_some() {
            usize::MAX
        } else {
            ordinary_tests / 4 + 100
        });
        let visible = ordinary_tests + finds;
        Self {
            shrink_runs: (runs / 12).min(MAX_SHRINK_RUNS),
            effect_runs: (runs / 30).min(MAX_EFFECT_RUNS),
            rare_runs: (runs / 3).min(MAX_EFFECT_RUNS),
            hidden_runs: (runs / 6).min(MAX_HIDDEN_RUNS),
            defect_runs: if can_plant { defect_runs(runs, search.oracle_edges()) } else { 0 },
            compares_keywords: runs > keywords * 200,
            ordinary_tests,
            likely_tests: [visible, visible / 2],
        }
    }
}

impl Estimate {
    pub fn measure(search: &Search<'_>, options: &Options<'_>) -> Result<Self> {
        let mut native_pace = Duration::ZERO;
        if let Some(native) = options.agree_with {
            let time = || -> Result<Duration> {
                let started = Instant::now();
                native.run(search.plain_case(), search.world())?;
                Ok(started.elapsed())
            };
            native_pace = time()?.min(time()?).min(time()?).mul_f64(1.5)
                / rayon::current_num_threads() as u32;
        }
        Ok(Self { most_tests: options.tests, native_pace, started: Instant::now() })
    }

    /// The time that finishing would take if the search stopped now.
    pub fn reserve(&self, search: &Search<'_>) -> Duration {
        if search.runs() == 0 {
            return Duration::ZERO;
        }
        let budget = Budget::of(search);
        let tests = budget.likely_tests.iter().sum::<usize>().min(self.most_tests) as f64;
        let hidden_runs = search.probed().map_or(0, |_| budget.hidden_runs);
        let is_module = search.reference().oracle().module().is_some();
        let runs_per_test = if is_module { RUNS_PER_TEST } else { RUNS_PER_NATIVE_TEST };
        let options = search.reference().interface().flags.len() as u64;
        let effect_runs = (3 * budget.effect_runs).max(options * RUNS_PER_OPTION);
        let runs = budget.shrink_runs
            + effect_runs
            + hidden_runs
            + budget.defect_runs
            + budget.rare_runs / 2;
        search.pace().mul_f64(runs as f64 + tests * runs_per_test)
            + self.native_pace.mul_f64(tests * 1.1)
            + self.started.elapsed().mul_f64(FOR_REAL_DATA)
    }
}

/// A slow program needs its runs for the search, so 40,000 of them earn 4,000 for defects. A fast one
/// has long stopped finding edges, so past [`SATURATED`] every other run earns one more.
///
/// In a module with many `edges`, few runs would all go to defects that the tests already catch.
/// Under one run for every hundred edges, there are none.
fn defect_runs(searched: u64, edges: usize) -> u64 {
    let runs = (searched / 10 + searched.saturating_sub(SATURATED) / 2).min(MAX_DEFECT_RUNS);
    if runs >= MIN_DEFECT_RUNS.max(edges as u64 / 100) { runs } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defects_get_a_small_share_of_a_slow_search_and_a_large_one_of_a_fast_search() {
        let earned = [4000, 40_000, 500_000, 9_000_000].map(|runs| defect_runs(runs, 5000));
        assert_eq!(earned, [0, 4000, 250_000, MAX_DEFECT_RUNS]);
        assert_eq!(defect_runs(40_000, 900_000), 0);
    }
}
