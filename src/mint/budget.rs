//! How many runs each stage after the search gets, and how long they will take.

use std::time::{Duration, Instant};

use super::Options;
use crate::Result;
use crate::search::Search;

/// The runs that go into one test beside shrinking: confirming it, or finding it as a dual.
const RUNS_TO_PROVE: f64 = 5.0;
/// Beyond these, more runs no longer make the tests better.
const MAX_SHRINK_RUNS: u64 = 150_000;
const MAX_DEFECT_RUNS: u64 = 1_200_000;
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
                native.run(search.plain_case(), &search.observer.world)?;
                Ok(started.elapsed())
            };
            native_pace = time()?.min(time()?).min(time()?).mul_f64(1.5)
                / rayon::current_num_threads() as u32;
        }

        Ok(Self { shrink_runs: 0, defect_runs: 0, most_tests: options.tests, native_pace })
    }

    /// Sets the budgets for a search that stops now.
    pub fn fix(&mut self, search: &Search<'_>) {
        let runs = search.runs;
        self.shrink_runs = (runs / 5).min(MAX_SHRINK_RUNS);
        // A slow program needs its runs for the search; a fast one has long stopped finding new edges.
        let defect_runs = (runs / 16 + runs.saturating_sub(100_000) / 3).min(MAX_DEFECT_RUNS);
        let can_plant = search.observer.probed.is_some() && search.observer.repays_a_compile(runs);
        // In a large program, few runs would all go to defects that the tests already catch.
        let least = MIN_DEFECT_RUNS.max(search.observer.oracle_edges() as u64 / 4);
        self.defect_runs = if can_plant && defect_runs >= least { defect_runs } else { 0 };
    }

    /// The time that finishing would take if the search stopped now.
    pub fn reserve(&mut self, search: &Search<'_>) -> Duration {
        self.fix(search);
        let tests = (search.corpus.live() * 3 / 2).min(self.most_tests) as f64;
        let runs = (self.shrink_runs + self.defect_runs) as f64 + tests * RUNS_TO_PROVE;
        if search.runs == 0 {
            Duration::ZERO
        } else {
            search.pace().mul_f64(runs) + self.native_pace.mul_f64(tests * 1.1)
        }
    }
}
