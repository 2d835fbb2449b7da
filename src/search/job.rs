//! One job of a round: make a case, run it, and say what it showed. Jobs change nothing that they share.

use std::sync::atomic::Ordering;

use fastrand::Rng;

use super::claim::Claim;
use super::class::went_well;
use super::{Feature, Gain, Judge, Screen, Search, Sight, Tier, Traits};
use crate::generate::{Hint, Lineage, Parent, Trial};
use crate::oracle::wasm::Trace;
use crate::{Case, Result};

/// A run that logs operands takes about as long as this many others.
const LOGGING_COST: u64 = 3;

/// What a job brings back to be merged.
pub(super) struct Done<R> {
    pub parent: Option<(usize, Lineage)>,
    pub claim: Option<Claim>,
    pub screened: Option<Screen>,
    pub find: Option<Box<Find>>,
    pub report: Option<R>,
}

/// A case that adds to the corpus as it stood when the round began.
pub(super) struct Find {
    pub case: Case,
    pub features: Vec<Feature>,
    pub traits: Traits,
    pub hints: Vec<Hint>,
    /// Whether its operands were logged.
    pub logs: bool,
}

/// What a thread reuses from job to job.
#[derive(Default)]
pub(super) struct Bench {
    sight: Sight,
    spare: Trace,
}

impl Search<'_> {
    pub(super) fn job<J: Judge>(
        &self,
        trial: Option<&Trial>,
        judge: &J,
        rng: &mut Rng,
        bench: &mut Bench,
    ) -> Result<Done<J::Report>> {
        let mut done = Done { parent: None, claim: None, screened: None, find: None, report: None };
        let Some((case, parent)) = self.make_case(trial, rng) else { return Ok(done) };
        done.parent = parent;
        let Bench { sight, spare } = bench;
        self.observer.observe(&case, &self.generator, sight)?;
        let traits = Traits::of(&case, sight, &self.generator);
        let cost = traits.cost;
        if let Some(screen) = self.screen(&sight.run) {
            done.screened = self
                .corpus
                .gain(&sight.features, cost)
                .is_some_and(Gain::is_major)
                .then_some(screen);
            return Ok(done);
        }
        if went_well(&sight.run.outcome) {
            done.claim = self.test_claim(&case, &sight.run.outcome, rng, spare)?;
            sight
                .features
                .extend(done.claim.iter().filter(|claim| claim.holds).map(|claim| claim.feature));
        }
        let gain = self.corpus.gain(&sight.features, cost);
        let remark = judge.examine(self, &case, sight, gain, rng)?;
        done.report = remark.report;
        done.screened = remark.screened;
        let classes: Vec<Feature> =
            remark.classes.iter().map(|class| Feature::hashed(Tier::Class, class)).collect();
        let gain = [gain, self.corpus.gain(&classes, cost)].into_iter().flatten().min();
        if let Some(gain) = gain.filter(|_| done.screened.is_none()) {
            // Logging operands costs several runs, so only new code earns it, and on a slow program not always.
            let logs = gain == Gain::New(Tier::Edge)
                && self.operand_logs < 40 + self.runs / 100
                && self.observer.repays_a_compile(self.runs);
            let hints = self.hints(&case, sight, logs, spare)?;
            done.find = Some(Box::new(Find {
                case,
                features: [&sight.features[..], &classes].concat(),
                traits,
                hints,
                logs,
            }));
        }
        Ok(done)
    }

    /// The planned case if it can be made, else a mutation; none if nothing stays in scope.
    fn make_case(
        &self,
        trial: Option<&Trial>,
        rng: &mut Rng,
    ) -> Option<(Case, Option<(usize, Lineage)>)> {
        let entries = &self.corpus.entries;
        let fit = |mut case: Case, largest: usize| {
            self.scope.lead(&mut case);
            (case.size() <= largest && self.admits(&case)).then_some(case)
        };
        if let Some(trial) = trial {
            let attempts = if matches!(trial, Trial::Case(_)) { 1 } else { 4 };
            let planned = (0..attempts).find_map(|_| {
                fit(self.generator.try_out(trial, self.pick_base(rng), rng)?, usize::MAX)
            });
            if let Some(case) = planned {
                return Some((case, None));
            }
        }
        (0..16).find_map(|_| {
            let Some((parent, other)) = self.corpus.pick(rng).zip(self.corpus.pick(rng)) else {
                let base = Parent { case: self.pick_base(rng), hints: &[], reads_stdin: true };
                return Some((
                    fit(self.generator.mutate(base, base.case, rng).0, self.largest_case)?,
                    None,
                ));
            };
            let (case, lineage) =
                self.generator.mutate(entries[parent].as_parent(), &entries[other].case, rng);
            Some((
                fit(case, self.largest_case).filter(|case| *case != entries[parent].case)?,
                Some((parent, lineage)),
            ))
        })
    }

    /// A plain case that works, on which to try something.
    pub fn pick_base(&self, rng: &mut Rng) -> &Case {
        &self.bases[rng.usize(..self.bases.len()).min(rng.usize(..self.bases.len()))]
    }

    /// What a kept case suggests trying next.
    fn hints(
        &self,
        case: &Case,
        sight: &Sight,
        logs: bool,
        spare: &mut Trace,
    ) -> Result<Vec<Hint>> {
        let mut hints = Hint::from_complaint(case, &sight.run.outcome, &self.generator);
        hints.extend(Hint::from_trace(case, &sight.trace));
        let observer = &self.observer;
        for (probed, world) in
            [(&observer.probed, &observer.world), (&observer.companion, &observer.companion_world)]
        {
            if let Some(probed) = probed.as_ref().filter(|_| logs) {
                probed.run_with_operands(case, world, spare)?;
                observer.oracle_runs.fetch_add(LOGGING_COST, Ordering::Relaxed);
                hints.extend(Hint::from_trace(case, spare));
            }
        }
        Ok(hints.into_iter().collect())
    }
}
