//! The tests of one side of a suite as they are gathered, and the one loop that gathers them.

use mirrorfuzz_engine::ordinary::Trier;
use mirrorfuzz_engine::outcomes::identity;
use mirrorfuzz_engine::search::{Observation, Point, Rank};
use mirrorfuzz_suite::Tier;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Minter;
use super::prove::{Proof, Proven};
use crate::check::Origin;
use crate::check::planting::Trial;
use crate::{Case, Result};

/// The worth of one of the program's own edges in a run that succeeds.
pub(super) const AN_EDGE: u64 = 12;
/// Jobs are taken in batches, so that the tests of one batch count for the next, on any number of threads.
const BATCH: usize = 24;
const LARGEST_MODEL: usize = 1 << 10;
const ENOUGH_MODELS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Which {
    Visible,
    Hidden,
}

/// The visible tests or the hidden ones.
pub(super) struct Side {
    pub tests: Vec<Proven>,
    /// How many there may be.
    pub room: usize,
    /// For each feature of the inventory, the tests that are known to show its effect.
    pub showing: Vec<Vec<usize>>,
    /// For each edge, how many tests take it.
    pub takers: Vec<u32>,
    covered: Vec<bool>,
    outcomes: FxHashMap<u64, usize>,
}

/// A stage of the work on one side: what it is called, how many tests it may add, and what it may cost.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub which: Which,
    pub name: &'static str,
    pub tests: usize,
    /// In typical runs.
    pub runs: u64,
}

impl Side {
    pub fn new(features: usize, edges: usize) -> Self {
        Self {
            tests: Vec::new(),
            room: 0,
            showing: vec![Vec::new(); features],
            takers: vec![0; edges],
            covered: vec![false; Point::count(edges)],
            outcomes: FxHashMap::default(),
        }
    }

    pub fn free(&self) -> usize {
        self.room.saturating_sub(self.tests.len())
    }

    /// This percentage of its room.
    pub fn share(&self, percent: usize) -> usize {
        (self.room * percent).div_ceil(100)
    }

    pub fn covers(&self, point: Point) -> bool {
        self.covered[point.index()]
    }

    /// How many of its tests expect this outcome.
    pub fn expecting(&self, outcome: &crate::Outcome) -> usize {
        self.outcomes.get(&identity(outcome)).copied().unwrap_or(0)
    }

    /// Adds a test, which keeps only the points that it is the first to show.
    pub fn push(&mut self, mut test: Proven) {
        test.points.retain(|point| !std::mem::replace(&mut self.covered[point.index()], true));
        test.points.shrink_to_fit();
        test.edges.iter().for_each(|&edge| self.takers[edge as usize] += 1);
        test.shows.iter().for_each(|&item| self.showing[item].push(self.tests.len()));
        *self.outcomes.entry(identity(&test.first.expected)).or_default() += 1;
        self.tests.push(test);
    }

    /// The tests that work and that others may be made from: ordinary commands, or while those are
    /// few, any that are short and readable.
    pub fn models(&self) -> impl Iterator<Item = &Proven> {
        let is_ordinary = |test: &Proven| {
            (test.reads_well || test.label.is_some())
                && test.traits.success
                && test.first.case.size() <= LARGEST_MODEL
        };
        let are_few = self.tests.iter().filter(|test| is_ordinary(test)).count() < ENOUGH_MODELS;
        let is_plain =
            move |test: &Proven| are_few && test.traits.is_plain() && !test.traits.usage_error;
        self.tests.iter().filter(move |test| is_ordinary(test) || is_plain(test))
    }

    /// The tests of one step that can fail a rewrite, and that a hidden test could be like.
    pub fn trials(&self) -> Vec<Trial<'_>> {
        let counts = self.tests.iter().filter(|test| {
            test.second.is_none() && test.tier != Tier::Preference && !test.traits.usage_error
        });
        counts.map(Proven::trial).collect()
    }
}

impl Minter<'_> {
    pub(super) fn side(&self, which: Which) -> &Side {
        &self.sides[which as usize]
    }

    /// What it is worth to show a point. The program's own code counts most, and its runtime's next to nothing.
    pub(super) fn worth(&self, point: Point) -> u64 {
        let worth = u64::from(point.worth());
        let Some(edge) = point.edge() else {
            // Where edges tell errors apart, a new class is mostly an old message with another word of the case in it.
            return if point.rank() == Rank::Class && !self.origins.is_empty() {
                worth / 4
            } else {
                worth
            };
        };
        match (self.origins.get(edge as usize).unwrap_or(&Origin::Own), point.rank()) {
            (Origin::Own, _) => worth,
            (Origin::Runtime, Rank::GoodEdge) => 1,
            (Origin::Runtime, _) | (_, Rank::Detail) => 0,
            _ => worth / 6,
        }
    }

    /// The worth of those points that a side does not show yet.
    pub(super) fn gain(&self, which: Which, points: &[Point]) -> u64 {
        points
            .iter()
            .filter(|&&point| !self.side(which).covers(point))
            .map(|&point| self.worth(point))
            .sum()
    }

    /// Adds a test unless it fell to a screen, the side is full, or the suite has it or must not.
    pub(super) fn add(&mut self, which: Which, proof: Proof) -> bool {
        let Some(mut test) = self.accept(proof).filter(|_| self.side(which).free() > 0) else {
            return false;
        };
        if which == Which::Hidden {
            let Some(tier) = self.tier_as_hidden(&test) else { return false };
            test.tier = tier;
        }
        if !self.taken.insert(test.id()) {
            return false;
        }
        if which == Which::Visible {
            self.show(&test);
        }
        test.used = self.ordinary.inventory.used(self.reference().interface(), &test.first.case);
        self.sides[which as usize].push(test);
        true
    }

    /// Makes visible tests of those cases that take an edge of the program's own which none does yet.
    pub(super) fn add_novelties(&mut self, cases: &[Case]) -> Result<()> {
        let mut seen = Observation::default();
        for case in cases {
            self.search.observe_sized(case, &mut seen)?;
            let is_new = |&point: &Point| {
                point.rank() <= Rank::GoodEdge && self.gain(Which::Visible, &[point]) >= AN_EDGE
            };
            if seen.points.iter().any(is_new) {
                let proof = self.prove_seen(case, &seen)?;
                self.add(Which::Visible, proof);
            }
        }
        Ok(())
    }

    /// Does `jobs` in order, each of which may find a test, until the stage has its tests or has
    /// spent its runs. Returns how many tests it added.
    pub(super) fn gather<J: Sync>(
        &mut self,
        stage: Stage,
        jobs: impl IntoIterator<Item = J>,
        find: impl Fn(&Self, &J, &mut Trier<'_>) -> Result<Option<Proof>> + Sync,
    ) -> Result<usize> {
        let (mut jobs, mut added, mut spent) = (jobs.into_iter(), 0, 0);
        let wanted = stage.tests.min(self.side(stage.which).free());
        let phase = format!("{} ({:?})", stage.name, stage.which).to_lowercase();
        while added < wanted && spent < stage.runs {
            let batch = Vec::from_iter(jobs.by_ref().take((wanted - added).clamp(2, BATCH)));
            if batch.is_empty() {
                break;
            }
            self.watch.step(&phase, added, wanted);
            let work = |(index, job): (usize, &J)| {
                let mut trier =
                    self.ordinary.trier(&self.search, "job of a stage", self.jobs + index);
                let proof = match find(self, job, &mut trier)? {
                    Some(Ok(test)) if stage.which == Which::Hidden => {
                        Some(Ok(self.at_unseen_time(test, &mut trier.rng)?))
                    }
                    other => other,
                };
                Ok((proof, trier.spent, trier.novelties))
            };
            let results: Vec<(Option<Proof>, u64, Vec<Case>)> =
                batch.par_iter().enumerate().with_max_len(1).map(work).collect::<Result<_>>()?;
            self.jobs += batch.len();
            for (proof, cost, novelties) in results {
                spent += cost;
                added += usize::from(
                    added < wanted && proof.is_some_and(|proof| self.add(stage.which, proof)),
                );
                self.add_novelties(&novelties)?;
            }
        }
        if spent > 0 {
            tracing::debug!("{phase}: {added} of {wanted} tests, for {spent} runs");
        }
        Ok(added)
    }
}

/// The ids of the cases that a suite has or must not have.
pub(super) type Taken = FxHashSet<String>;
