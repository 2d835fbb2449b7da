//! Adds tests for planted defects that the tests so far would miss.
//!
//! Taking an edge is not the same as noticing that it is wrong: an off-by-one shows only on the
//! boundary. The sites depend on the module alone, so that their build is cached.

use fastrand::Rng;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::generate::Parent;
use mirrorfuzz_engine::hash::mixed_hash;
use mirrorfuzz_engine::origin::Origin;
use mirrorfuzz_engine::search::{Observation, Traits};
use mirrorfuzz_engine::shrink::{Effort, shrink};
use mirrorfuzz_oracle::wasm::{DefectSite, Planted};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::prove::{Proof, Proven};
use super::{Minter, first_cases};
use crate::check::defect_sites;
use crate::{Case, Outcome, Result, World};

const MAX_SITES: usize = 8000;
/// Defects are taken in batches, so that the tests added for one batch count against the next.
const BATCH: usize = 48;
/// How many of the tests that reach a defect are run before it counts as a survivor.
const CHECKS: usize = 12;
const MAX_HUNT: u64 = 1000;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub tried: usize,
    pub added: usize,
}

/// One defect, and the runs spent on it.
struct Hunt<'a> {
    planted: &'a Planted,
    which: usize,
    site: &'a DefectSite,
    world: World,
    runs: u64,
}

impl Hunt<'_> {
    fn is_reached_by(&self, edges: &[u32]) -> bool {
        self.site.edges.iter().any(|edge| edges.binary_search(edge).is_ok())
    }

    fn is_caught_by(&mut self, case: &Case, expected: &Outcome, fuel: u64) -> Result<bool> {
        self.runs += 1;
        self.world.limits.fuel = fuel.saturating_mul(2) + 100_000;
        Ok(self.planted.run(case, &self.world, self.which)?.outcome != *expected)
    }
}

impl Minter<'_> {
    /// Spends about `runs` on defects, and adds tests to `visible` until there are `room`.
    pub(super) fn catch_defects(
        &mut self,
        visible: &mut Vec<Proven>,
        room: usize,
        runs: u64,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        let Some(module) =
            self.reference().oracle().module().filter(|_| runs > 0 && visible.len() < room)
        else {
            return Ok(tally);
        };
        self.watch.status("planting defects");
        let (origins, sites) = choose_sites(self.reference())?;
        let planted = module.planted(&sites)?;
        let reached: FxHashSet<u32> =
            visible.iter().flat_map(|proven| proven.edges.iter().copied()).collect();
        let mut order: Vec<usize> = (0..sites.len())
            .filter(|&which| sites[which].edges.iter().any(|edge| reached.contains(edge)))
            .collect();
        self.rng("defects", 0).shuffle(&mut order);
        order.sort_by_key(|&which| origins[which] != Origin::Own);
        let own = order.iter().filter(|&&which| origins[which] == Origin::Own).count();
        // About two defects in three fall to the first tests that are tried, and cost next to nothing.
        let effort = (runs * 3 / own.max(1) as u64).clamp(16, MAX_HUNT);
        let mut known: FxHashSet<Case> = first_cases(visible).cloned().collect();
        let mut spent = 0;
        for batch in order.chunks(BATCH) {
            if spent >= runs || visible.len() >= room {
                break;
            }
            self.watch.step("catching planted defects", spent as usize, runs as usize);
            let hunt = |&which: &usize| {
                let mut hunt = Hunt {
                    planted: &planted,
                    which,
                    site: &sites[which],
                    world: self.search.world().clone(),
                    runs: 0,
                };
                let proof =
                    self.hunt(&mut hunt, visible, effort, &mut self.rng("defect", which))?;
                Ok((hunt.runs, proof))
            };
            let results: Vec<(u64, Option<Proof>)> =
                batch.par_iter().with_max_len(1).map(hunt).collect::<Result<_>>()?;
            for (used, proof) in results {
                spent += used;
                tally.tried += 1;
                let proven = proof.and_then(|proof| self.accept(proof));
                if let Some(proven) = proven.filter(|proven| {
                    visible.len() < room && known.insert(proven.first.case.clone())
                }) {
                    visible.push(proven);
                    tally.added += 1;
                }
            }
        }
        Ok(tally)
    }

    /// A new test for a defect, if the tests that reach it miss it and a mutation of one does not.
    fn hunt(
        &self,
        hunt: &mut Hunt<'_>,
        visible: &[Proven],
        effort: u64,
        rng: &mut Rng,
    ) -> Result<Option<Proof>> {
        let mut near: Vec<&Proven> = visible
            .iter()
            .filter(|proven| {
                proven.second.is_none() && !proven.traits.heavy && hunt.is_reached_by(&proven.edges)
            })
            .collect();
        rng.shuffle(&mut near);
        let checks = CHECKS.max(effort as usize / 3);
        for proven in near.iter().take(checks) {
            if hunt.is_caught_by(&proven.first.case, &proven.first.expected, proven.traits.fuel)? {
                return Ok(None);
            }
        }
        // Where very many tests pass a defect, a small sample cannot show that all miss it.
        if near.is_empty() || near.len() > checks * 16 {
            return Ok(None);
        }
        let (generator, entries) = (self.search.generator(), &self.search.corpus().entries);
        let any_case = |rng: &mut Rng| match &entries[rng.usize(..entries.len())] {
            entry if entry.traits.heavy => self.search.plain_case(),
            entry => &entry.case,
        };
        let mut seen = Observation::default();
        let mut catches = |case: &Case, hunt: &mut Hunt<'_>| -> Result<bool> {
            hunt.runs += 1;
            if !self.search.admits(case) {
                return Ok(false);
            }
            self.search.observe(case, &mut seen)?;
            let run = &seen.run;
            let is_fit = self.reference().screen(run).is_none()
                && Traits::of(case, &seen, &self.search).is_plain();
            let is_reached = hunt.site.edges.iter().any(|&edge| seen.trace.took(edge));
            Ok(is_fit && is_reached && hunt.is_caught_by(case, &run.outcome, run.usage.fuel)?)
        };
        while hunt.runs < effort {
            let from = near[rng.usize(..near.len())];
            let parent =
                Parent { case: &from.first.case, hints: &[], reads_stdin: from.traits.reads_stdin };
            let case = match rng.u8(..6) {
                0 => self.reference().vary(parent.case, 2, rng),
                // Shrinking has left the tests little data on which a wrong result could show.
                1 | 2 => {
                    let donor = match rng.bool() {
                        true => self.search.pick_base(rng),
                        false => any_case(rng),
                    };
                    generator.with_more_data(parent.case, donor, rng)
                }
                _ => generator.mutate(parent, any_case(rng), rng).0,
            };
            if catches(&case, hunt)? {
                let effort = Effort { runs: (effort as usize / 8).max(24), into_tokens: false };
                let small = shrink(&case, self.reference().interface(), effort, |case| {
                    catches(case, hunt)
                })?;
                return self.prove(&small).map(Some);
            }
        }
        Ok(None)
    }
}

/// The sites to plant and the origin of each: the program's own first, and then its libraries'.
fn choose_sites(reference: &Reference) -> Result<(Vec<Origin>, Vec<DefectSite>)> {
    let mut sites = defect_sites(reference)?;
    // No rewrite writes its own allocator or `printf`, but it may well write what a library did.
    sites.retain(|(origin, _)| *origin != Origin::Runtime);
    sites.sort_by_key(|(origin, site)| (*origin != Origin::Own, mixed_hash(site.offset)));
    sites.truncate(MAX_SITES);
    Ok(sites.into_iter().unzip())
}
