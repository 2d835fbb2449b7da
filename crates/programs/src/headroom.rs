//! Measures what tests cost the oracle, and raises a suite's limits to match.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mirrorfuzz_oracle::Usage;
use mirrorfuzz_suite::compare::is_orderly;
use mirrorfuzz_suite::{Limits, Result, Room, Test, Watch, World};
use rayon::prelude::*;

use crate::Program;

/// How often a timed run is measured before it raises a limit. A busy machine only ever adds time,
/// so the least counts.
const TIMINGS: usize = 3;

/// The limits of `world`, raised as far as the dearest of `tests` needs.
pub fn limits_for(
    tests: &[Test],
    oracle: &Program,
    world: &World,
    watch: &Watch,
) -> Result<Limits> {
    let done = AtomicUsize::new(0);
    let each = tests.par_iter().map(|test| {
        watch.step("measuring", done.fetch_add(1, Relaxed), tests.len());
        measure(test, oracle, world)
            .or_else(|error| if error.is_lacking() { Ok(Room::UNKNOWN) } else { Err(error) })
    });
    Ok(each.try_reduce(Room::default, |one, other| Ok(one.max(other)))?.raise(world.limits))
}

fn measure(test: &Test, oracle: &Program, world: &World) -> Result<Room> {
    let most = |cost: fn(&Usage) -> u64| -> Result<u64> {
        let runs = oracle.run_plan(test.cases(), world)?;
        // A run that was stopped may never have ended.
        let ended = runs.iter().filter(|run| is_orderly(&run.outcome.end));
        Ok(ended.map(|run| cost(&run.usage)).max().unwrap_or(0))
    };
    if oracle.module().is_some() {
        return most(|usage| usage.fuel).map(Room::for_fuel);
    }
    let mut least = u64::MAX;
    for _ in 0..TIMINGS {
        least = least.min(most(|usage| usage.time.as_millis() as u64)?);
        if Room::for_time(least) == Room::UNKNOWN {
            break;
        }
    }
    Ok(Room::for_time(least))
}
