//! Plants omissions and other defects, and adds a hidden test for each that the hidden tests would miss.
//!
//! Taking an edge is not the same as noticing that it is wrong. Where no visible test notices either,
//! one is added first, so that the hidden one is fair.

use mirrorfuzz_engine::ordinary::Attempted;
use mirrorfuzz_engine::shrink::{Effort, shrink};
use mirrorfuzz_oracle::wasm::DefectSite;
use mirrorfuzz_suite::Tier;
use rayon::prelude::*;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::Which;
use crate::Result;
use crate::check::Chart;
use crate::check::planting::{Hunt, Planting, Trial, entries_read};

/// Defects are taken in batches, so that the tests added for one batch count against the next.
const BATCH: usize = 32;
/// How many of the tests that reach a defect are run, at least, before it counts as a survivor.
const CHECKS: usize = 8;
const MAX_HUNT: u64 = 1500;
/// The most entries of one table that are made wrong in turn.
const ENTRIES: usize = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub tried: usize,
    pub added: usize,
}

/// The tests that one defect called for.
#[derive(Default)]
struct Catch {
    visible: Option<Proof>,
    hidden: Option<Proof>,
}

impl Minter<'_> {
    /// Spends the budget for defects: on omissions first, and on those that few hidden tests reach before the others.
    pub(super) fn catch_defects(&mut self) -> Result<Tally> {
        let (runs, mut tally) = (self.budget.defect_runs, Tally::default());
        let chart = if runs > 0 { Chart::of(self.reference(), Default::default())? } else { None };
        let Some(chart) = chart else { return Ok(tally) };
        self.watch.status("planting defects");
        let planting = Planting::new(&chart, self.rng("planting", 0).u128(..))?;
        let omissions = self.reached(&planting.omissions);
        // About two defects in three fall to the first tests that are tried, and cost next to nothing.
        let effort = (runs * 2 / omissions.len().max(1) as u64).clamp(12, MAX_HUNT);
        let sites = [omissions, self.reached(&planting.others)].concat();
        let mut spent = 0;
        for batch in sites.chunks(BATCH) {
            // A suite may have no hidden side at all.
            let last =
                if self.side(Which::Hidden).room > 0 { Which::Hidden } else { Which::Visible };
            if spent >= runs || self.side(last).free() == 0 {
                break;
            }
            self.watch.step("catching planted defects", spent as usize, runs as usize);
            let trials = [Which::Visible, Which::Hidden].map(|which| self.side(which).trials());
            let hunt = |(index, site): (usize, &DefectSite)| {
                let mut hunt = Hunt {
                    planting: &planting,
                    site,
                    trier: self.ordinary.trier(&self.search, "defect", tally.tried + index),
                };
                let effort = if site.defect.is_omission() { effort } else { effort / 2 };
                Ok((self.catch(&mut hunt, &trials, effort)?, hunt.trier.spent))
            };
            let results: Vec<(Catch, u64)> =
                batch.par_iter().enumerate().with_max_len(1).map(hunt).collect::<Result<_>>()?;
            let before = self.side(Which::Hidden).tests.len();
            for (site, (mut catch, cost)) in batch.iter().zip(results) {
                spent += cost;
                tally.tried += 1;
                if let Some(proof) = catch.visible {
                    let is_added = self.add(Which::Visible, proof);
                    tally.added += usize::from(is_added);
                    let dual = self.side(Which::Visible).tests.len() - 1;
                    catch.hidden = catch
                        .hidden
                        .filter(|_| is_added)
                        .map(|proof| proof.map(|test| Proven { dual: Some(dual), ..test }));
                }
                if let Some(proof) = catch.hidden
                    && !self.is_caught_since(before, &planting, site)?
                {
                    tally.added += usize::from(self.add(Which::Hidden, proof));
                }
            }
        }
        tracing::debug!(
            "{} of {} defects were tried, and {} tests added, for {spent} runs",
            tally.tried,
            sites.len(),
            tally.added
        );
        Ok(tally)
    }

    /// Whether one of the hidden tests from the index `first` on catches a defect.
    fn is_caught_since(
        &self,
        first: usize,
        planting: &Planting,
        site: &DefectSite,
    ) -> Result<bool> {
        let mut hunt =
            Hunt { planting, site, trier: self.ordinary.trier(&self.search, "since", first) };
        let near = hunt.near(&Vec::from_iter(
            self.side(Which::Hidden).tests[first..].iter().map(Proven::trial),
        ));
        Ok(hunt.first_catch(&near)?.is_some())
    }

    /// The sites that visible tests reach, each table as some of its entries. Those that few hidden
    /// tests reach come first, since they are the likeliest to survive.
    fn reached(&self, sites: &[DefectSite]) -> Vec<DefectSite> {
        let [visible, hidden] = &self.sides;
        let (entries, mut rng) =
            (entries_read(&visible.trials()), self.rng("defects", sites.len()));
        let takers = |site: &DefectSite, takers: &[u32]| {
            site.edges.iter().map(|&edge| takers[edge as usize]).sum::<u32>()
        };
        let mut ranked = Vec::new();
        for site in sites.iter().filter(|site| takers(site, &visible.takers) > 0) {
            let rank = (takers(site, &hidden.takers) + 1).ilog2();
            match site.at_entries(&entries) {
                Some(mut all) => {
                    rng.shuffle(&mut all);
                    ranked.extend(
                        all.into_iter()
                            .take(ENTRIES)
                            .zip(0_u32..)
                            .map(|(site, turn)| (rank.min(2) + turn, site)),
                    );
                }
                None => ranked.push((rank, site.clone())),
            }
        }
        rng.shuffle(&mut ranked);
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, site)| site).collect()
    }

    fn catch(
        &self,
        hunt: &mut Hunt<'_>,
        [visible, hidden]: &[Vec<Trial<'_>>; 2],
        effort: u64,
    ) -> Result<Catch> {
        let (checks, mut catch) = (CHECKS.max(effort as usize / 6), Catch::default());
        let near_hidden = hunt.near(hidden);
        if hunt.first_catch(near_hidden.iter().take(checks))?.is_some() {
            return Ok(catch);
        }
        let near = hunt.near(visible);
        let found;
        let witness = match hunt.first_catch(near.iter().take(checks))? {
            Some(trial) => trial,
            // Where very many tests pass a defect, it most likely changes nothing.
            None if near.len() > checks * 16 || self.side(Which::Visible).free() == 0 => {
                return Ok(catch);
            }
            None => {
                let Some(proof) = self.new_witness(hunt, &near, effort)? else { return Ok(catch) };
                catch.visible = Some(proof.clone());
                let Ok(test) = proof else { return Ok(catch) };
                found = test;
                found.trial()
            }
        };
        // Only now is it known to be worth trying them all.
        if self.side(Which::Hidden).free() == 0
            || hunt.first_catch(near_hidden.iter().skip(checks).take(checks * 4))?.is_some()
        {
            return Ok(catch);
        }
        let is_welcome = |found: &Attempted| {
            self.welcomes(Which::Hidden, found).filter(|_| found.case != *witness.case)
        };
        if let Some(found) = hunt.search(&[witness], effort.max(24), is_welcome)? {
            catch.hidden = Some(self.prove_seen(&found.case, &found.seen)?);
        }
        Ok(catch)
    }

    /// A visible test for a defect that all miss, shrunk as far as it still catches that.
    fn new_witness(
        &self,
        hunt: &mut Hunt<'_>,
        near: &[Trial<'_>],
        effort: u64,
    ) -> Result<Option<Proof>> {
        let is_welcome = |found: &Attempted| {
            let traits = found.traits;
            self.welcomes(Which::Visible, found).filter(|_| {
                !traits.repetitive && !traits.heavy && (traits.readable || self.takes_binary)
            })
        };
        let Some(found) = hunt.search(near, effort, is_welcome)? else { return Ok(None) };
        let effort = Effort { runs: (effort as usize / 8).min(60), into_tokens: false };
        let small = shrink(&found.case, self.reference().interface(), effort, |case| {
            match hunt.trier.run(case.clone())? {
                Some(next) if next.traits.success == found.traits.success => {
                    hunt.is_caught_by(&next, Tier::Hard)
                }
                _ => Ok(false),
            }
        })?;
        self.prove(&small).map(Some)
    }
}
