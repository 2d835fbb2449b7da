//! Takes each host to the limits that follow from it, and to those that either program compares it with.

use std::collections::{BTreeMap, VecDeque};

use mirrorfuzz_engine::boundary::{
    Comparisons, Knob, Limit, Solution, on_wide_data, own_limits, solve,
};
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::or_lacking;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::Trace;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::deep::Host;
use crate::{Case, Result, World};

/// The most hosts that are swept for one round, and the most knobs of each. A knob costs two slow
/// runs, where there are probes.
const HOSTS: usize = 3;
const KNOBS: usize = 5;
/// These bound memory.
const MAX_WAITING: usize = 2000;
const MAX_READY_BYTES: usize = 4 << 20;
/// About what an empty case takes of that.
const CASE_BYTES: usize = 500;
const MAX_KNOWN: usize = 200_000;

#[derive(Default)]
pub(super) struct Sweep {
    /// Finds first.
    waiting: VecDeque<Host>,
    /// Cases by how often their limit had been tried before, and then in the order in which they were made.
    ready: BTreeMap<(u32, u64), Case>,
    made: u64,
    ready_bytes: usize,
    tries: FxHashMap<Limit, u32>,
    /// For each value that a program compares with, how near a host has come to it.
    nearest: FxHashMap<i64, u64>,
}

/// What the runs of one host showed.
#[derive(Default)]
struct Swept {
    nearer: Vec<(i64, u64)>,
    solutions: Vec<Solution>,
    own: Vec<Case>,
}

impl Sweep {
    pub fn add(&mut self, host: Host) {
        let at = self.waiting.partition_point(|held| held.is_find);
        // Finds keep their order, and of the others the newest come first.
        self.waiting.insert(at, host);
        self.waiting.truncate(MAX_WAITING);
    }

    /// Up to `count` cases, those at the least tried limits first.
    pub fn take(&mut self, search: &Search<'_>, count: usize) -> Result<Vec<Case>> {
        let fresh = self.ready.range(..(2, 0)).take(count).count();
        let most = if search.edges() > 0 { HOSTS } else { 4 * HOSTS };
        let hosts = if fresh < count { most.min(self.waiting.len()) } else { 0 };
        let hosts = Vec::from_iter(self.waiting.drain(..hosts));
        let swept: Vec<Swept> =
            hosts.par_iter().map(|host| self.sweep(search, host)).collect::<Result<_>>()?;
        for Swept { nearer, solutions, own } in swept {
            own.into_iter().for_each(|case| self.push(1, case));
            if self.nearest.len() + self.tries.len() > MAX_KNOWN {
                (self.nearest, self.tries) = Default::default();
            }
            for (limit, distance) in nearer {
                let nearest = self.nearest.entry(limit).or_insert(distance);
                *nearest = distance.min(*nearest);
            }
            for Solution { limit, cases } in solutions {
                let tries = self.tries.entry(limit).or_default();
                let before = std::mem::replace(tries, *tries + 1);
                cases.into_iter().for_each(|case| self.push(before, case));
            }
        }
        let taken = Vec::from_iter((0..count).map_while(|_| Some(self.ready.pop_first()?.1)));
        self.ready_bytes -= taken.iter().map(|case| case.size() + CASE_BYTES).sum::<usize>();
        Ok(taken)
    }

    fn push(&mut self, tries: u32, case: Case) {
        self.made += 1;
        self.ready_bytes += case.size() + CASE_BYTES;
        // Large cases wait behind small ones, which cost less and shrink better.
        self.ready.insert((tries + case.size().max(1).ilog2().saturating_sub(11), self.made), case);
        while self.ready_bytes > MAX_READY_BYTES
            && let Some((_, last)) = self.ready.pop_last()
        {
            self.ready_bytes -= last.size() + CASE_BYTES;
        }
    }

    fn sweep(&self, search: &Search<'_>, Host { case, is_find }: &Host) -> Result<Swept> {
        let interface = search.reference().interface();
        let mut swept = Swept::default();
        let mut rng = search.rng("sweep", hash(case));
        if *is_find {
            swept.own = on_wide_data(search.generator(), case, &mut rng);
            swept.own.extend(own_limits(case, interface));
        }
        let all = Knob::all(case, interface);
        let (mut knobs, mut moved) = (Vec::new(), Vec::new());
        for knob in (0..2 * KNOBS).filter_map(|turn| Knob::in_turn(&all, turn, &mut rng)) {
            let step = knob.set(case, knob.value.saturating_add(1)).filter(|it| search.admits(it));
            if let Some(step) = step.filter(|step| knobs.len() < KNOBS && !moved.contains(step)) {
                knobs.push(knob);
                moved.push(step);
            }
        }
        let programs = [(search.probed(), search.world()), (search.guide(), search.guide_world())];
        for (probes, world) in programs.iter().filter_map(|&(it, world)| Some((it?, world))) {
            let before = comparisons(probes, case, world)?;
            let is_nearer = |(limit, distance): &(i64, u64)| {
                self.nearest.get(limit).is_none_or(|nearest| distance < nearest)
            };
            swept.nearer.extend(before.distances().filter(is_nearer));
            if !is_find && swept.nearer.is_empty() {
                continue;
            }
            for (knob, moved) in knobs.iter().zip(&moved) {
                let after = comparisons(probes, moved, world)?;
                swept.solutions.extend(solve(case, knob, [&before, &after]));
            }
        }
        Ok(swept)
    }
}

fn comparisons(probes: &Probes, case: &Case, world: &World) -> Result<Comparisons> {
    let mut trace = Trace::default();
    or_lacking(probes.run_with_operands(case, world, &mut trace))?;
    Ok(Comparisons::of(&trace))
}
