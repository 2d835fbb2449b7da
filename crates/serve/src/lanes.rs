//! Bounds the memory that all runs of the reference take together.
//!
//! Nearly every query needs little, so each is first run under narrow limits, many at once. One
//! that meets them is run again under its real limits, and only a few of those run at once.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use mirrorfuzz_oracle::{Limit, Run};
use mirrorfuzz_programs::{Program, ProgramKind};
use mirrorfuzz_suite::{Case, End, Result, World};

/// The limits of a first run: 64 of them at once take about as much as two under the defaults.
const NARROW_MEMORY: u64 = 32 << 20;
const NARROW_BYTES: u64 = 2 << 20;
/// The outcomes of all steps of a plan are kept, so they share this much output and as much in files.
const PLAN_BYTES: u64 = 256 << 20;
const WIDE_AT_ONCE: usize = 2;

#[derive(Default)]
pub(super) struct Lanes {
    wide: [Mutex<()>; WIDE_AT_ONCE],
    next: AtomicUsize,
}

impl Lanes {
    pub fn run(&self, oracle: &Program, steps: &[Case], world: &World) -> Result<Vec<Run>> {
        let within = |memory: u64, bytes: u64| {
            let (mut world, share) = (world.clone(), bytes / steps.len().max(1) as u64);
            let limits = &mut world.limits;
            limits.memory = limits.memory.min(memory);
            limits.output = limits.output.min(share);
            limits.file_bytes = limits.file_bytes.min(share);
            oracle.run_plan(steps, &world)
        };
        let is_cramped = |run: &Run| {
            matches!(run.outcome.end, End::Limit(Limit::Memory | Limit::Output | Limit::FileBytes))
        };
        // A native program can see its limits, and may answer otherwise under narrow ones.
        if oracle.kind() != ProgramKind::Native
            && let Ok(runs) = within(NARROW_MEMORY, NARROW_BYTES)
            && !runs.iter().any(is_cramped)
        {
            return Ok(runs);
        }
        let free = self.wide.iter().find_map(|lane| lane.try_lock().ok());
        let _lane = free.unwrap_or_else(|| {
            let lane = &self.wide[self.next.fetch_add(1, Relaxed) % WIDE_AT_ONCE];
            lane.lock().unwrap_or_else(PoisonError::into_inner)
        });
        within(u64::MAX, if steps.len() > 1 { PLAN_BYTES } else { u64::MAX })
    }
}
