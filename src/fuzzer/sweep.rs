//! Takes each host to the limits that follow from it, and to those that either program compares it with.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use mirrorfuzz_engine::boundary::{
    Comparisons, Knob, Quantity, checklist, on_wide_data, own_limits,
};
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::or_lacking;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::{Gap, Trace};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sides;
use super::deep::{Host, Worth};
use crate::{Case, Result, World};

/// The most hosts that are swept for one round, and the most knobs of each. A knob costs a slow run,
/// where there are probes.
const HOSTS: usize = 4;
const KNOBS: usize = 8;
/// A comparison is rare until this many hosts that reach it were swept.
const RARE: u32 = 6;
/// A limit in a language's library counts as tried this often already. A rewrite has a library of its own.
const IN_RUNTIME: u32 = 6;
/// Each check is made on this many hosts, since it may need one in which its place matters.
const CHECKS: u32 = 3;
/// A case is fresh while its limit has been tried less often than this.
const FRESH: u32 = 2;
/// These bound memory.
const MAX_WAITING: usize = 2000;
const MAX_READY_BYTES: usize = 4 << 20;
/// About what an empty case takes of that.
const CASE_BYTES: usize = 500;
const MAX_SITES: usize = 200_000;

/// A comparison of the oracle, or with `true` of the candidate.
type Site = (bool, u32);

/// The functions of each program's runtime.
pub(super) type Runtime = Sides<BTreeSet<u32>>;

#[derive(Default)]
pub(super) struct Sweep {
    /// The worthiest first.
    waiting: VecDeque<Host>,
    /// Cases by how often their limit had been tried before, and then in the order in which they were made.
    ready: BTreeMap<(u32, u64), Case>,
    made: u64,
    ready_bytes: usize,
    tries: FxHashMap<(Site, Quantity), u32>,
    /// How often each check was made.
    checked: FxHashMap<u64, u32>,
    /// For each comparison, the narrowest gap that a host has left, and how many were swept.
    seen: FxHashMap<Site, (f64, u32)>,
    /// The cases that were last taken which are the first at their limit.
    firsts: FxHashSet<u64>,
}

/// The cases at and beside one value of a knob, and the comparisons that it ties. Each has its handicap.
struct Limit {
    quantity: Quantity,
    sites: Vec<(Site, u32)>,
    cases: Vec<Case>,
}

/// What the runs of one host showed.
#[derive(Default)]
struct Swept {
    gaps: Vec<(Site, f64)>,
    limits: Vec<Limit>,
    own: Vec<Case>,
    /// The key and the delay of each check, and its cases.
    checks: Vec<(u64, u32, Vec<Case>)>,
}

impl Sweep {
    pub fn add(&mut self, host: Host) {
        // Finds keep their order, and of the others the newest come first.
        let is_before = |held: &Host| held.worth > host.worth || held.worth == Worth::Find;
        self.waiting.insert(self.waiting.partition_point(is_before), host);
        self.waiting.truncate(MAX_WAITING);
    }

    /// Whether a case was the first to be taken to its limit.
    pub fn is_first(&self, case: &Case) -> bool {
        self.firsts.contains(&hash(case))
    }

    /// Up to `count` cases, or twice as many fresh ones. Those at the least tried limits come first.
    pub fn take(
        &mut self,
        search: &Search<'_>,
        runtime: &Runtime,
        count: usize,
    ) -> Result<Vec<Case>> {
        let fresh = |sweep: &Self| sweep.ready.range(..(FRESH, 0)).take(2 * count).count();
        let most = if search.edges() > 0 { HOSTS } else { 4 * HOSTS };
        let hosts = if fresh(self) < 2 * count { most.min(self.waiting.len()) } else { 0 };
        let hosts = Vec::from_iter(self.waiting.drain(..hosts));
        let swept: Vec<Swept> = (hosts.par_iter().map(|host| self.sweep(search, runtime, host)))
            .collect::<Result<_>>()?;
        swept.into_iter().for_each(|swept| self.take_in(swept));
        let taken =
            Vec::from_iter((0..fresh(self).max(count)).map_while(|_| self.ready.pop_first()));
        self.firsts = taken.iter().filter(|(key, _)| key.0 == 0).map(|it| hash(&it.1)).collect();
        self.ready_bytes -= taken.iter().map(|(_, case)| case.size() + CASE_BYTES).sum::<usize>();
        Ok(taken.into_iter().map(|(_, case)| case).collect())
    }

    fn take_in(&mut self, Swept { gaps, limits, own, checks }: Swept) {
        own.into_iter().for_each(|case| self.push(1, case));
        if self.seen.len() + self.tries.len() + self.checked.len() > MAX_SITES {
            (self.seen, self.tries, self.checked) = Default::default();
        }
        for (key, delay, cases) in checks {
            let made = self.checked.entry(key).or_default();
            let before = std::mem::replace(made, *made + 1);
            let due = cases.into_iter().filter(|_| before < CHECKS);
            due.for_each(|case| self.push(delay + FRESH * before, case));
        }
        for (site, width) in gaps {
            let (nearest, hosts) = self.seen.entry(site).or_insert((width, 0));
            (*nearest, *hosts) = (width.min(*nearest), *hosts + 1);
        }
        for Limit { quantity, sites, cases } in limits {
            let tries = sites.into_iter().map(|(site, handicap)| {
                let tries = self.tries.entry((site, quantity)).or_insert(handicap);
                std::mem::replace(tries, *tries + 1)
            });
            let least = tries.min().unwrap_or_default();
            cases.into_iter().for_each(|case| self.push(least, case));
        }
    }

    fn push(&mut self, tries: u32, case: Case) {
        self.made += 1;
        self.ready_bytes += case.size() + CASE_BYTES;
        // Large cases wait behind small ones, which cost less and shrink better.
        self.ready.insert((tries + case.size().max(1).ilog2().saturating_sub(12), self.made), case);
        while self.ready_bytes > MAX_READY_BYTES
            && let Some((_, last)) = self.ready.pop_last()
        {
            self.ready_bytes -= last.size() + CASE_BYTES;
        }
    }

    fn sweep(&self, search: &Search<'_>, runtime: &Runtime, host: &Host) -> Result<Swept> {
        let (case, interface) = (&host.case, search.reference().interface());
        let (mut swept, mut rng) = (Swept::default(), search.rng("sweep", hash(case)));
        if host.worth == Worth::Find && host.works {
            swept.own = on_wide_data(search.generator(), case, &mut rng);
            swept.own.extend(own_limits(case, interface));
        }
        for check in if host.works { checklist(case, interface) } else { Vec::new() } {
            if self.checked.get(&check.key).is_none_or(|made| *made < CHECKS) {
                swept.checks.push((check.key, check.delay, check.cases(interface, &mut rng)));
            }
        }
        // Both programs have most limits, so each host is run on one of them.
        let programs = [(search.probed(), search.world()), (search.guide(), search.guide_world())];
        let is_candidate = search.guide().is_some() && (search.probed().is_none() || rng.bool());
        let (Some(probes), world) = programs[usize::from(is_candidate)] else { return Ok(swept) };
        let runtime = if is_candidate { &runtime.candidate } else { &runtime.oracle };
        let is_own = |gap: &Gap| gap.function.is_none_or(|it| !runtime.contains(&it));
        let before = comparisons(probes, case, world)?;
        let gaps = before.nearest().filter(is_own);
        let gaps = Vec::from_iter(gaps.map(|gap| ((is_candidate, gap.site), gap.width.abs())));
        let is_news = |(site, width): &(Site, f64)| {
            self.seen.get(site).is_none_or(|(nearest, hosts)| width < nearest || *hosts < RARE)
        };
        if host.worth == Worth::Sample && !gaps.iter().any(is_news) && rng.u8(..4) > 0 {
            return Ok(swept);
        }
        swept.gaps = gaps;
        for (string, equal) in before.equal_strings(case, interface) {
            swept.checks.push((hash(string), 1, vec![equal]));
        }
        let site = |gap: &Gap| ((is_candidate, gap.site), if is_own(gap) { 0 } else { IN_RUNTIME });
        let steps = Knob::steps(case, interface, &mut rng).filter(|(.., it)| search.admits(it));
        for (knob, to, moved) in steps.take(KNOBS) {
            for (value, gaps) in
                before.solve(&comparisons(probes, &moved, world)?, [knob.value, to])
            {
                let beside = [0, 1, -1].map(|off| knob.set(case, value.saturating_add(off)));
                let cases = Vec::from_iter(beside.into_iter().flatten());
                let (quantity, sites) = (knob.quantity, gaps.iter().map(site).collect());
                swept.limits.extend((!cases.is_empty()).then_some(Limit {
                    quantity,
                    sites,
                    cases,
                }));
            }
        }
        Ok(swept)
    }
}

fn comparisons(probes: &Probes, case: &Case, world: &World) -> Result<Comparisons> {
    let mut trace = Trace::default();
    or_lacking(case, probes.run_with_operands(case, world, &mut trace))?;
    Ok(Comparisons::of(trace))
}
