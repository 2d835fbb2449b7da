//! How many runs each stage after the search gets, and how long they will take.

use std::time::{Duration, Instant};

use mirrorfuzz_engine::search::Search;

use super::Options;
use crate::Result;

/// The runs that go into one test beside shrinking: confirming it, or finding it as a dual.
const RUNS_TO_PROVE: f64 = 5.0;
/// Beyond these, more runs no longer make the tests better.
const MAX_SHRINK_RUNS: u64 = 150_000;
const MAX_DEFECT_RUNS: u64 = 1_200_000;
/// The runs after which a search seldom finds a new edge.
const SATURATED: u64 = 100_000;
/// Below this, the defects would not repay compiling the module again.
const MIN_DEFECT_RUNS: u64 = 2_000;

/// Budgets that follow from the number of runs in the search.
pub(super) struct Budget {
    pub shrink_runs: u64,
    pub defect_runs: u64,
    most_tests: usize,
    /// What one run of the native twin takes, with all threads at work.
    native_pace: Duration,
}

impl Budget {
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

        Ok(Self { shrink_runs: 0, defect_runs: 0, most_tests: options.tests, native_pace })
    }

    /// Sets the budgets for a search that stops now.
    pub fn fix(&mut self, search: &Search<'_>) {
        let can_plant = search.probed().is_some() && search.repays_a_compile();
        self.shrink_runs = shrink_runs(search.runs());
        self.defect_runs =
            if can_plant { defect_runs(search.runs(), search.oracle_edges()) } else { 0 };
    }

    /// The time that finishing would take if the search stopped now.
    pub fn reserve(&mut self, search: &Search<'_>) -> Duration {
        self.fix(search);
        let tests = (search.corpus().live() * 3 / 2).min(self.most_tests) as f64;
        let runs = (self.shrink_runs + self.defect_runs) as f64 + tests * RUNS_TO_PROVE;
        if search.runs() == 0 {
            Duration::ZERO
        } else {
            search.pace().mul_f64(runs) + self.native_pace.mul_f64(tests * 1.1)
        }
    }
}

/// Shrinking gets a run for every five of the search.
fn shrink_runs(searched: u64) -> u64 {
    (searched / 5).min(MAX_SHRINK_RUNS)
}

/// A slow program needs its runs for the search, so 64,000 of them earn 4,000 for defects. A fast one
/// has long stopped finding edges, so past [`SATURATED`] every third run earns one more.
///
/// In a module with many `edges`, few runs would all go to defects that the tests already catch.
/// Under one run for every four edges, there are none.
fn defect_runs(searched: u64, edges: usize) -> u64 {
    let runs = (searched / 16 + searched.saturating_sub(SATURATED) / 3).min(MAX_DEFECT_RUNS);
    if runs >= MIN_DEFECT_RUNS.max(edges as u64 / 4) { runs } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_gets_a_fifth_of_the_runs_up_to_a_bound() {
        assert_eq!([1000, 10_000_000].map(shrink_runs), [200, MAX_SHRINK_RUNS]);
    }

    #[test]
    fn defects_get_runs_only_once_the_search_has_had_enough() {
        let runs = [30_000, 64_000, 400_000, 100_000_000].map(|runs| defect_runs(runs, 1000));
        assert_eq!(runs, [0, 4000, 125_000, MAX_DEFECT_RUNS]);
        assert_eq!(defect_runs(64_000, 20_000), 0);
    }
}
