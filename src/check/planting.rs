//! A module with its defects planted, and the hunt for a case that shows one. `mint` uses both too.

use mirrorfuzz_engine::generate::pick;
use mirrorfuzz_engine::hash::mixed_hash;
use mirrorfuzz_engine::ordinary::{Attempted, Trier};
use mirrorfuzz_oracle::probes::Planted;
use mirrorfuzz_oracle::wasm::{Defect, DefectSite};
use mirrorfuzz_suite::Tier;

use super::Origin;
use super::coverage::Chart;
use crate::{Case, Outcome, Result};

/// The most omissions of the program's own that one module holds, the most of them that one search or
/// check uses, and the most other defects.
const MAX_PLANTED: usize = 64_000;
const MAX_OMISSIONS: usize = 16_000;
const MAX_OTHERS: usize = 8000;
/// A test with more bytes than this is too dear to try first, or to make others of.
const LARGE: usize = 8 << 10;

/// A program in which any one of many defects can be switched on.
pub(crate) struct Planting {
    planted: Planted,
    /// The omissions in the program's own code. A table has one site for all its entries.
    pub omissions: Vec<DefectSite>,
    /// Its slips of one operator or number, and then defects of either kind in its libraries.
    pub others: Vec<DefectSite>,
}

/// One step of a test, and what it reaches.
#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    pub case: &'a Case,
    pub expected: &'a Outcome,
    pub tier: Tier,
    pub fuel: u64,
    pub edges: &'a [u32],
    pub entries: &'a [u32],
}

/// One defect, and the work that is spent on it.
pub(crate) struct Hunt<'a> {
    pub planting: &'a Planting,
    pub site: &'a DefectSite,
    pub trier: Trier<'a>,
}

impl Planting {
    /// Plants every site that there is room for. Where they are too many to use, `key` chooses among
    /// those planted, so that a module is compiled once for all searches and checks.
    pub fn new(chart: &Chart<'_>, key: u128) -> Result<Self> {
        let sites = chart.probed.omission_sites()?.into_iter().chain(chart.probed.defect_sites()?);
        // No rewrite writes its own allocator or `printf`, but it may well write what a library did.
        let sites = sites
            .map(|site| (chart.origin_of(&site), site))
            .filter(|(origin, _)| *origin != Origin::Runtime);
        let (mut omissions, mut others): (Vec<_>, Vec<_>) =
            sites.partition(|(origin, site)| *origin == Origin::Own && site.defect.is_omission());
        if omissions.len() > MAX_PLANTED {
            omissions.sort_by_key(|(_, site)| mixed_hash(site.offset));
            omissions.truncate(MAX_PLANTED);
        }
        others.sort_by_key(|(origin, site)| {
            (*origin != Origin::Own, !site.defect.is_omission(), mixed_hash(site.offset))
        });
        others.truncate(MAX_OTHERS);
        let [mut omissions, others] = [omissions, others]
            .map(|sites| Vec::from_iter(sites.into_iter().map(|(_, site)| site)));
        let planted = chart.probed.planted(&[&omissions[..], &others].concat())?;
        if omissions.len() > MAX_OMISSIONS {
            omissions.sort_by_key(|site| mixed_hash((key, site.offset)));
            omissions.truncate(MAX_OMISSIONS);
        }
        Ok(Self { planted, omissions, others })
    }
}

/// The entries of tables that any of these trials reads, in order.
pub(crate) fn entries_read(trials: &[Trial<'_>]) -> Vec<u32> {
    let read = rustc_hash::FxHashSet::from_iter(
        trials.iter().flat_map(|trial| trial.entries.iter().copied()),
    );
    let mut entries = Vec::from_iter(read);
    entries.sort_unstable();
    entries
}

fn reaches(site: &DefectSite, takes: impl Fn(u32) -> bool, entries: &[u32]) -> bool {
    match site.defect {
        Defect::WrongEntry(entry) => entries.binary_search(&entry).is_ok(),
        _ => site.edges.iter().copied().any(takes),
    }
}

impl Hunt<'_> {
    /// The trials that reach the defect: in a random order, but those that are cheap and print something first.
    pub fn near<'t>(&mut self, trials: &[Trial<'t>]) -> Vec<Trial<'t>> {
        let is_near = |trial: &&Trial| {
            reaches(self.site, |edge| trial.edges.binary_search(&edge).is_ok(), trial.entries)
        };
        let mut near = Vec::from_iter(trials.iter().filter(is_near).copied());
        self.trier.rng.shuffle(&mut near);
        near.sort_by_cached_key(|trial| {
            (trial.case.size() > LARGE, trial.expected.stdout.is_empty())
        });
        near
    }

    /// The first of these trials that fails on the defect.
    pub fn first_catch<'t>(
        &mut self,
        trials: impl IntoIterator<Item = &'t Trial<'t>>,
    ) -> Result<Option<Trial<'t>>> {
        for trial in trials {
            if self.fails(trial.case, trial.expected, (trial.tier, trial.fuel))? {
                return Ok(Some(*trial));
            }
        }
        Ok(None)
    }

    /// A relative of one of the `near` trials that `is_welcome` and fails on the defect, if one turns
    /// up within `effort` typical runs. It says in which tier such a case would count.
    pub fn search(
        &mut self,
        near: &[Trial<'_>],
        effort: u64,
        is_welcome: impl Fn(&Attempted) -> Option<Tier>,
    ) -> Result<Option<Attempted>> {
        let small =
            Vec::from_iter(near.iter().map(|trial| trial.case).filter(|case| case.size() <= LARGE));
        let (entries, limit) = (&self.trier.search.corpus().entries, self.trier.spent + effort);
        while self.trier.spent < limit {
            let rng = &mut self.trier.rng;
            let Some(&from) = pick(&small, rng) else { break };
            let other = pick(entries, rng)
                .filter(|entry| !entry.traits.heavy)
                .map_or(from, |entry| &entry.case);
            let Some(found) = self.trier.relative([from, other], false)? else { continue };
            if let Some(tier) = is_welcome(&found)
                && self.is_caught_by(&found, tier)?
                && self.is_steady(&found)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// A native case that varies by itself would seem to show any defect.
    fn is_steady(&self, Attempted { case, seen, .. }: &Attempted) -> Result<bool> {
        let search = self.trier.search;
        Ok(!search.reference().has_probed_copy()
            || search.screen_by_rerunning(case, &seen.run, 0..2)?.is_none())
    }

    pub fn is_caught_by(
        &mut self,
        Attempted { case, seen, .. }: &Attempted,
        tier: Tier,
    ) -> Result<bool> {
        let is_reached = reaches(self.site, |edge| seen.trace.took(edge), &seen.trace.entries);
        Ok(is_reached && self.fails(case, &seen.run.outcome, (tier, seen.run.usage.fuel))?)
    }

    fn fails(
        &mut self,
        case: &Case,
        expected: &Outcome,
        (tier, fuel): (Tier, u64),
    ) -> Result<bool> {
        let search = self.trier.search;
        let mut world = search.reference().world().clone();
        // A defect that only makes a run slower is no wrong answer, so a run gets room before it counts as endless.
        world.limits.fuel = world.limits.fuel.min(fuel.saturating_mul(4) + 1_000_000);
        world.limits.time_ms = search.world_for(case).limits.time_ms;
        world.limits.output =
            world.limits.output.min((expected.stdout.len() + expected.stderr.len()) as u64 + 4096);
        let run = self.planting.planted.run(case, &world, self.site)?;
        self.trier.spent += search.cost(case, &run);
        Ok(search.reference().policy().failure(tier, expected, &run.outcome).is_some())
    }
}
