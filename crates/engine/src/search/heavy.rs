//! Keeps large and slow cases to a share of the search's work.
//!
//! A *heavy* case needs more than the limits that suit the other seeds. Heavy seeds are run as they
//! are, and mutated only as far as the work done on light cases pays for. Work is counted in fuel
//! and bytes, never in time, so that a search replays.

use std::collections::VecDeque;

use mirrorfuzz_oracle::{Entry, Run};
use mirrorfuzz_suite::{Case, Limits, World};
use rustc_hash::FxHashSet;

use super::job::Seed;
use crate::interface::{Field, Interface};
use crate::reference::Reference;

/// A seed with more bytes than this is large, unless nothing smaller works.
pub(super) const LARGE: usize = 4096;
/// How much of each of its texts the excerpt of a large seed has.
const EXCERPT: usize = 512;

/// What starting a run and passing it one byte cost, in fuel. Of a native run without probes nothing
/// else can be counted, so its bytes stand for the program's own work too.
const MODULE_PRICES: [u64; 2] = [100_000, 50];
const PROBED_PRICES: [u64; 2] = [2_000_000, 100];
const NATIVE_PRICES: [u64; 2] = [2_000_000, 1000];
/// A native case that was timed as slow, or that stems from one, counts as this many runs.
const SLOW_RUNS: u64 = 1024;
/// The work that heavy seeds may take before any light case has paid for it: a few seconds' worth.
const ADVANCE: u64 = 4_000_000_000;
/// Heavy jobs wait until this many are paid for, so that no thread runs one while the others idle.
const BATCH: u64 = 8;

/// The line between light and heavy cases, and the account of the work on each.
pub(super) struct Quota {
    /// The world in which light cases run.
    pub light_world: World,
    /// The most bytes in a light case, and in any.
    pub largest_light: usize,
    pub largest: usize,
    /// Heavy seeds that have yet to be run.
    pub seeds: VecDeque<Seed>,
    prices: [u64; 2],
    light_work: u64,
    heavy_work: u64,
    heavy_jobs: u64,
    /// What a heavy job is taken to cost until one has been run.
    first_guess: u64,
}

impl Quota {
    pub fn new(light_world: World, [largest_light, largest]: [usize; 2], prices: [u64; 2]) -> Self {
        Self {
            light_world,
            largest_light,
            largest,
            seeds: VecDeque::new(),
            prices,
            light_work: 0,
            heavy_work: 0,
            heavy_jobs: 0,
            first_guess: 1,
        }
    }

    /// Notes what a heavy seed was seen to cost.
    pub fn expect(&mut self, case: &Case, run: &Run, is_slow: bool) {
        self.first_guess = self.first_guess.max(self.work(case, run, is_slow));
    }

    /// Whether a run would not have fitted the limits of light cases.
    pub fn is_heavy(&self, case: &Case, run: &Run) -> bool {
        let Limits { fuel, memory, output, file_bytes, .. } = self.light_world.limits;
        case.size() > self.largest_light.max(LARGE)
            || run.usage.fuel > fuel
            || (run.usage.fuel > 0 && run.usage.memory > memory)
            || printed(run) > output
            || written(run) > file_bytes
    }

    /// What a run cost, in fuel.
    pub fn work(&self, case: &Case, run: &Run, is_slow: bool) -> u64 {
        let [start, byte] = self.prices;
        let bytes = case.size() as u64 + printed(run) + written(run);
        let fuel = run.usage.fuel - run.usage.spared_fuel;
        fuel + bytes * byte + start * if is_slow { SLOW_RUNS } else { 1 }
    }

    pub fn record(&mut self, work: u64, is_heavy: bool) {
        *(if is_heavy { &mut self.heavy_work } else { &mut self.light_work }) += work;
        self.heavy_jobs += u64::from(is_heavy);
    }

    /// All the work so far.
    pub fn total(&self) -> u64 {
        self.light_work + self.heavy_work
    }

    /// How many heavy jobs are paid for. They get half as much work as the light ones.
    pub fn allowance(&self) -> usize {
        let each = self.heavy_work.checked_div(self.heavy_jobs).unwrap_or(self.first_guess).max(1);
        let (advance, batch) = match self.seeds.len() as u64 {
            0 => (0, BATCH),
            waiting => (ADVANCE, BATCH.min(waiting)),
        };
        let jobs = (self.light_work / 2 + advance).saturating_sub(self.heavy_work) / each;
        match jobs {
            // However dear they are, the first few seeds are run.
            _ if self.heavy_jobs == 0 && advance > 0 => jobs.max(batch) as usize,
            jobs if jobs < batch => 0,
            jobs => jobs as usize,
        }
    }
}

pub(super) fn prices_of(reference: &Reference) -> [u64; 2] {
    match reference.oracle().module() {
        Some(_) => MODULE_PRICES,
        None if reference.has_probed_copy() => PROBED_PRICES,
        None => NATIVE_PRICES,
    }
}

/// The bytes on both streams.
pub(super) fn printed(run: &Run) -> u64 {
    (run.outcome.stdout.len() + run.outcome.stderr.len()) as u64
}

/// The bytes in the files that a run changed.
pub(super) fn written(run: &Run) -> u64 {
    run.outcome.changes.values().flatten().map(|entry| entry.bytes().len() as u64).sum()
}

/// A case with the first lines of each of its texts, and as many of its files as fit a light case.
pub(super) fn excerpt(case: &Case, interface: &Interface) -> Option<Case> {
    let mut small = case.clone();
    for field in Field::all(case, interface) {
        let text = field.get(case);
        if let Some(start) = text.get(..EXCERPT) {
            let end = memchr::memrchr(b'\n', start).map_or(EXCERPT, |last| last + 1);
            field.set(&mut small, start[..end].to_vec());
        }
    }
    let mut size = small.size();
    let mut dropped = FxHashSet::default();
    for (path, entry) in small.files.iter().rev().filter(|(_, it)| matches!(it, Entry::File(_))) {
        if size > LARGE {
            size -= path.as_bytes().len() + entry.bytes().len();
            dropped.insert(path.as_bytes().to_vec());
        }
    }
    small.files.retain(|path, _| !dropped.contains(path.as_bytes()));
    small.args.retain(|arg| !dropped.contains(arg));
    (small.size() <= LARGE && small != *case).then_some(small)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heavy_cases_get_a_third_of_the_work() {
        let mut quota = Quota::new(World::new("tool"), [2048, 200_000], MODULE_PRICES);
        quota.record(500, true);
        for _ in 0..1000 {
            (0..quota.allowance()).for_each(|_| quota.record(500, true));
            quota.record(256, false);
        }
        assert!((120_000..=128_000).contains(&quota.heavy_work), "{}", quota.heavy_work);
    }

    #[test]
    fn an_excerpt_ends_with_a_whole_line() {
        let case = Case { stdin: b"one line\n".repeat(1000), ..Case::with_args(["-n"]) };
        let small = excerpt(&case, &Interface::default()).unwrap();
        assert_eq!(small, Case { stdin: b"one line\n".repeat(56), ..case });
    }
}
