//! The limits under which the candidate runs, so that one that hangs or hoards memory costs little.

use std::time::Duration;

use mirrorfuzz_oracle::Run;

use crate::{Limits, Program, Start};

/// What a module burns in a millisecond, roughly.
pub(super) const FUEL_PER_MS: u64 = 3_000_000;

/// A hang is waited for a thirtieth of the time budget, and at least a second: 2 s of `--time 60s`.
pub(super) fn within_time(mut limits: Limits, budget: Duration) -> Limits {
    let wait = (budget / 30).max(Duration::from_secs(1)).as_millis() as u64;
    limits.time_ms = limits.time_ms.min(wait);
    limits.fuel = limits.fuel.min(wait.saturating_mul(FUEL_PER_MS / 2));
    limits
}

/// A module's memory is ours, and every thread may be confirming a case that hoards it. So it gets
/// a quarter of the `full` limit, 256 MiB of 1 GiB, unless the search already allows half of that.
pub(super) fn module_memory(full: u64, in_search: u64) -> u64 {
    (full / 4).max(in_search.saturating_mul(2)).min(full)
}

/// The search waits five times as long for a process as a plain case took, and at least 100 ms, since
/// a busy machine delays any start. One that takes 100 ms is stopped after 500.
pub(super) fn native_wait_ms(usual_ms: u64, full_ms: u64) -> u64 {
    (usual_ms * 5).max(100).min(full_ms)
}

/// The start, with room for a few thousand files unless the seeds have more or the user has set a limit.
/// On a real disk, making and removing a hundred thousand takes many seconds.
pub(super) fn with_few_files(start: &Start) -> Start {
    let (mut start, usual) = (start.clone(), Limits::default().files);
    let most = start.corpus.iter().map(|seed| seed.files.len() as u64).max().unwrap_or(0);
    if start.world.limits.files == usual {
        start.world.limits.files = (most * 32).max(2400).min(usual);
    }
    start
}

/// What a run cost, in microseconds: by its fuel for a module, and else by the clock.
pub(super) fn cost(program: &Program, run: &Run) -> u64 {
    if program.is_fuelled() && !run.usage.went_native {
        run.usage.fuel / (FUEL_PER_MS / 1000)
    } else {
        run.usage.time.as_micros() as u64
    }
}

/// Whether the candidate takes a hundred times as long as the oracle, beyond the time that it takes
/// for any case. Under a tenth of a second, nobody would notice.
pub(super) fn is_slow([oracle, candidate]: [u64; 2], usual: u64) -> bool {
    candidate.saturating_sub(usual) > (oracle * 100).max(100_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_start_is_no_slow_case() {
        assert!(is_slow([2_000, 300_000], 1_000) && !is_slow([2_000, 300_000], 250_000));
        assert!(!is_slow([4_000, 300_000], 1_000) && !is_slow([10, 50_000], 0));
    }

    #[test]
    fn each_limit_has_a_floor_and_never_exceeds_the_full_one() {
        let wait = |seconds| within_time(Limits::default(), Duration::from_secs(seconds)).time_ms;
        assert_eq!([2, 60, 3600].map(wait), [1000, 2000, Limits::default().time_ms]);
        assert_eq!([1, 200, 900].map(|search| module_memory(1024, search)), [256, 400, 1024]);
        assert_eq!([1, 100, 5000].map(|usual| native_wait_ms(usual, 2500)), [100, 500, 2500]);
    }
}
