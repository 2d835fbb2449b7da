//! Plants omissions and other defects, and adds a hidden test for each that the hidden tests would miss.
//!
//! Taking an edge is not the same as noticing that it is wrong. Where no visible test notices either,
//! one is added first, so that the hidden one is fair.

use mirrorfuzz_engine::ordinary::Attempted;
use mirrorfuzz_engine::search::Traits;
use mirrorfuzz_engine::shrink::{Effort, shrink};
use mirrorfuzz_oracle::wasm::DefectSite;
use mirrorfuzz_suite::Tier;
use rayon::prelude::*;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::Which;
use crate::check::Chart;
use crate::check::planting::{Hunt, Planting, Trial, entries_read};
use crate::{Case, Result};

/// Defects are taken in batches, so that the tests added for one batch count against the next.
const BATCH: usize = 32;
/// How many of the tests that reach a defect are run on each side, before it counts as a survivor.
const LEAST_CHECKS: usize = 5;
const MOST_CHECKS: usize = 60;
/// A hunt with fewer runs than the least seldom finds anything.
const LEAST_HUNT: u64 = 40;
const MOST_HUNT: u64 = 3000;
/// The most entries of one table that are made wrong in turn.
const ENTRIES: usize = 24;

/// What one defect gets: so many known tests on each side, and so many runs to hunt for a new one.
#[derive(Clone, Copy, Debug)]
struct Pass {
    checks: usize,
    hunt: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub tried: usize,
    pub added: usize,
    runs_left: u64,
}

/// The tests that one defect called for.
#[derive(Default)]
struct Catch {
    visible: Option<Proof>,
    hidden: Option<Proof>,
    survives: bool,
}

impl Minter<'_> {
    /// Spends the budget for defects: on omissions before slips, and on the tests that there are before any hunt.
    pub(super) fn catch_defects(&mut self) -> Result<Tally> {
        let mut tally = Tally { runs_left: self.budget.defect_runs, ..Tally::default() };
        let chart = if tally.runs_left > 0 {
            Chart::of(self.reference(), Default::default())?
        } else {
            None
        };
        let Some(chart) = chart else { return Ok(tally) };
        self.watch.status("planting defects");
        let planting = Planting::new(&chart, self.rng("planting", 0).u128(..))?;
        for (sites, percent_for_hunts) in [(&planting.omissions, 65), (&planting.others, 100)] {
            let sites = self.reached(sites);
            let checks = (tally.runs_left as usize / sites.len().max(1) / 16)
                .clamp(LEAST_CHECKS, MOST_CHECKS);
            let (tried, survivors) =
                self.go_through(&planting, sites, Pass { checks, hunt: 0 }, &mut tally)?;
            tally.tried += tried;
            let hunt = (tally.runs_left * percent_for_hunts / 100 / survivors.len().max(1) as u64)
                .clamp(LEAST_HUNT, MOST_HUNT);
            self.go_through(&planting, survivors, Pass { checks, hunt }, &mut tally)?;
        }
        Ok(tally)
    }

    /// Takes defects in turn while there are runs and room. Returns how many, and those that no test was seen to catch.
    fn go_through(
        &mut self,
        planting: &Planting,
        sites: Vec<DefectSite>,
        pass: Pass,
        tally: &mut Tally,
    ) -> Result<(usize, Vec<DefectSite>)> {
        let (mut tried, mut survivors) = (0, Vec::new());
        // A suite may have no hidden side at all.
        let last = if self.side(Which::Hidden).room > 0 { Which::Hidden } else { Which::Visible };
        for batch in sites.chunks(BATCH) {
            if tally.runs_left == 0 || self.side(last).free() == 0 {
                break;
            }
            self.watch.step("catching planted defects", tried, sites.len());
            let trials = [Which::Visible, Which::Hidden].map(|which| self.side(which).trials());
            let hunt = |(index, site): (usize, &DefectSite)| {
                let mut hunt = Hunt {
                    planting,
                    site,
                    trier: self.ordinary.trier(&self.search, "job of a stage", self.jobs + index),
                };
                Ok((self.catch(&mut hunt, &trials, pass)?, hunt.trier.spent, hunt.trier.novelties))
            };
            let results: Vec<(Catch, u64, Vec<Case>)> =
                batch.par_iter().enumerate().with_max_len(1).map(hunt).collect::<Result<_>>()?;
            let before = self.side(Which::Hidden).tests.len();
            for (site, (catch, cost, novelties)) in batch.iter().zip(results) {
                tally.runs_left = tally.runs_left.saturating_sub(cost);
                survivors.extend(catch.survives.then(|| site.clone()));
                self.add_novelties(&novelties)?;
                if (catch.visible.is_some() || catch.hidden.is_some())
                    && !self.is_caught_since(before, planting, site)?
                {
                    tally.added += self.add_catch(catch);
                }
            }
            (tried, self.jobs) = (tried + batch.len(), self.jobs + batch.len());
        }
        tracing::debug!(
            "{pass:?}: {tried} of {} defects were tried, and {} survive; {tally:?}",
            sites.len(),
            survivors.len()
        );
        Ok((tried, survivors))
    }

    /// Adds the tests that a defect called for, and says how many. A hidden one needs its visible one.
    fn add_catch(&mut self, Catch { visible, hidden, .. }: Catch) -> usize {
        let dual = visible.is_some().then(|| self.side(Which::Visible).tests.len());
        if visible.is_some_and(|proof| !self.add(Which::Visible, proof)) {
            return 0;
        }
        let is_hidden = hidden.is_some_and(|proof| {
            self.add(Which::Hidden, proof.map(|test| Proven { dual, ..test }))
        });
        usize::from(dual.is_some()) + usize::from(is_hidden)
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
        Pass { checks, hunt: effort }: Pass,
    ) -> Result<Catch> {
        let mut catch = Catch::default();
        let near_hidden = hunt.near(hidden);
        if hunt.first_catch(near_hidden.iter().take(checks))?.is_some() {
            return Ok(catch);
        }
        let has_room_for_errors =
            self.has_room_for(Which::Hidden, &Traits { readable: true, ..Traits::default() });
        let mut near = hunt.near(visible);
        near.retain(|trial| trial.expected.end.is_success() || has_room_for_errors);
        let found;
        let witness = match hunt.first_catch(near.iter().take(checks))? {
            Some(trial) => trial,
            None if effort == 0 || self.side(Which::Visible).free() == 0 => {
                return Ok(Catch { survives: !near.is_empty(), ..catch });
            }
            None => {
                catch.visible = self.new_witness(hunt, &near, effort)?;
                let Some(Ok(test)) = catch.visible.clone() else { return Ok(catch) };
                found = test;
                found.trial()
            }
        };
        // Only now is it known to be worth trying more of them.
        if self.side(Which::Hidden).free() == 0
            || hunt.first_catch(near_hidden.iter().skip(checks).take(checks * 4))?.is_some()
        {
            return Ok(catch);
        }
        let is_welcome = |found: &Attempted| {
            self.welcomes(Which::Hidden, found).filter(|_| found.case != *witness.case)
        };
        let found = hunt.search(&[witness], effort.max(checks as u64 * 6), is_welcome)?;
        catch.hidden = found.map(|found| self.prove_seen(&found.case, &found.seen)).transpose()?;
        Ok(Catch { survives: catch.hidden.is_none(), ..catch })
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
            self.welcomes(Which::Visible, found).filter(|_| !traits.repetitive && !traits.heavy)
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
