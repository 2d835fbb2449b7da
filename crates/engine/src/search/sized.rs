//! Runs cases of any size, for the work that follows a search, and says what they cost.
//!
//! A search's own cases are tiny. One with real data may cost as much as hundreds of them, so
//! budgets count *typical runs*, which follow from fuel and bytes and never from the clock.

use mirrorfuzz_oracle::{End, Limit, Run};
use mirrorfuzz_suite::{Case, Limits, Result, World};

use super::heavy::{printed, written};
use super::{Observation, Search};
use crate::reference::or_lacking;

/// What each byte of a case adds to the search's limits.
const FUEL_PER_BYTE: u64 = 8000;
const OUTPUT_PER_BYTE: u64 = 64;
/// The most that they add. A suite's limits are a hundred times its dearest test's needs, so this
/// raises them at most fourfold.
const MOST_FUEL: u64 = 350_000_000;
const MOST_OUTPUT: u64 = 6 << 20;
const MOST_TIME_MS: u64 = 500;
/// Passing a native program this many bytes, in or out, is taken to cost as much as starting it.
const BYTES_PER_START: u64 = 16 << 10;
/// About how long a native run takes, by which one that met its limit of time is counted.
const MS_PER_START: u64 = 2;

/// A rewrite may honestly need this many times the oracle's room.
const REWRITES_ROOM: u64 = 4;

/// A world with room for `size` bytes of a case, but with no limit above `most`.
fn with_room(world: &World, most: Limits, size: u64, times: u64) -> World {
    let mut world = world.clone();
    let (limits, output) = (&mut world.limits, (size * OUTPUT_PER_BYTE).min(MOST_OUTPUT) * times);
    limits.fuel = most.fuel.min(limits.fuel + (size * FUEL_PER_BYTE).min(MOST_FUEL) * times);
    limits.output = most.output.min(limits.output + output);
    limits.file_bytes = most.file_bytes.min(limits.file_bytes + size + output);
    limits.time_ms = most.time_ms.min(limits.time_ms + (size >> 10).min(MOST_TIME_MS) * times);
    world
}

/// The same as [`Search::world_for`], for a rewrite whose tight limits are those of `world`.
pub fn rewrites_world(world: &World, most: Limits, case: &Case) -> World {
    with_room(world, most, case.size() as u64, REWRITES_ROOM)
}

impl Search<'_> {
    /// The search's world, with limits that leave room for the size of a case.
    pub fn world_for(&self, case: &Case) -> World {
        with_room(self.world(), self.reference().strict_limits(), case.size() as u64, 1)
    }

    /// Runs a case under the limits for its size, fills `seen`, and returns [what it cost](Self::cost).
    pub fn observe_sized(&self, case: &Case, seen: &mut Observation) -> Result<u64> {
        self.observer.observe(&self.world_for(case), case, seen)?;
        Ok(self.cost(case, &seen.run))
    }

    /// The same on the untouched oracle, for a case of which only the outcome matters.
    pub fn run_sized(&self, case: &Case) -> Result<Run> {
        or_lacking(case, self.reference().oracle().run(case, &self.world_for(case)))
    }

    /// How many typical runs of this search a run was worth.
    pub fn cost(&self, case: &Case, run: &Run) -> u64 {
        if run.outcome.end == End::Limit(Limit::Time) {
            return self.world_for(case).limits.time_ms / MS_PER_START;
        }
        if self.probed().is_none() {
            return 1 + (case.size() as u64 + printed(run) + written(run)) / BYTES_PER_START;
        }
        let typical = (self.work() / self.runs.max(1)).max(1);
        ((self.quota.work(case, run, false) + typical / 2) / typical).max(1)
    }

    /// What all the search's cases have cost, in fuel or its like.
    pub fn work(&self) -> u64 {
        self.quota.total()
    }
}
