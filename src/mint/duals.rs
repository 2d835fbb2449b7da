//! Gives each hidden test its dual, and a neighbour to the visible tests that cannot have a relative.

use std::collections::BTreeSet;

use mirrorfuzz_engine::outcomes::identity;
use mirrorfuzz_engine::reference::{Duals, Reference};
use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::{Test, Tier};
use rustc_hash::FxHashMap;
use tracing::debug;

use super::Minter;
use super::keep::KEPT;
use super::prove::Proven;
use super::side::{Stage, Which};
use crate::check::commonest;
use crate::{Case, Result};

/// The variations that are tried on one visible test.
const TRIES: usize = 150;

impl Minter<'_> {
    /// Adds the same test on other values for each that the user keeps, and for half of the plans.
    /// `given` are the tests that the suite has from elsewhere.
    pub(super) fn add_neighbours(&mut self, given: &[Test]) -> Result<()> {
        let held = by_cases(given);
        // A kept test gets a dual before any other, unless its source has chosen its own.
        let is_owed = |test: &Proven| {
            let is_new = |held: &Test| {
                self.options
                    .leaked
                    .is_none_or(|old| old.tests.iter().all(|test| test.id != held.id))
            };
            let id = test.id();
            held.get(&id).is_some_and(|held| held.labels.contains(KEPT) && is_new(held))
                && !self.options.settled.contains(&id)
        };
        let visible = &self.side(Which::Visible).tests;
        let fair = || (0..visible.len()).filter(|&index| !visible[index].traits.usage_error);
        let mut models = Vec::from_iter(fair().filter(|&index| is_owed(&visible[index])));
        models.extend(
            fair()
                .filter(|&index| visible[index].second.is_some() && !is_owed(&visible[index]))
                .step_by(2),
        );
        if models.is_empty() {
            return Ok(());
        }
        let mut shown = Duals::default();
        visible.iter().for_each(|test| shown.show(&test.edges));
        let leaked = self.options.leaked.iter().flat_map(|suite| &suite.tests);
        given.iter().chain(leaked).for_each(|test| shown.exclude(test));
        let stage =
            Stage { which: Which::Hidden, name: "neighbours", tests: models.len(), runs: u64::MAX };
        self.gather(stage, models, |this, &index, trier| {
            let model = &this.side(Which::Visible).tests[index];
            let is_taken = |case: &Case| {
                this.search.withholds(case)
                    || [&this.taken, &this.public]
                        .iter()
                        .any(|ids| ids.contains(&Test::id_of([case])))
            };
            let limits = (
                &this.search.world_for(&model.first.case),
                if model.traits.heavy { 5 } else { TRIES },
            );
            let Some(case) = this.reference().dual_of(
                (&model.first, &model.edges),
                &shown,
                limits,
                is_taken,
                &mut trier.rng,
            )?
            else {
                debug!(
                    "no neighbour was found: {}",
                    shell::brief(&this.search.world().name, &model.first.case)
                );
                return Ok(None);
            };
            let proof = match (this.prove(&case)?, &model.second) {
                (Ok(first), Some(second)) => this.follow(&first, &second.case)?,
                (proof, _) => proof,
            };
            let Ok(test) = proof else { return Ok(Some(proof)) };
            let dual =
                held.get(&model.id()).map_or_else(|| this.test_of(model), |&held| held.clone());
            let tier = Reference::tier_of_hidden(&this.test_of(&test), &dual).max(test.tier);
            let is_fair = shown.shows(test.edges.iter().copied());
            Ok(is_fair.then_some(Ok(Proven {
                dual: Some(index),
                is_neighbour: true,
                tier,
                ..test
            })))
        })?;
        Ok(())
    }

    /// The hidden tests, each with the visible one that is most like it. `tests` has all that are visible.
    pub(super) fn hidden_with_duals(&self, tests: &[Test]) -> Vec<Test> {
        let held = by_cases(tests);
        let visible =
            Vec::from_iter(self.side(Which::Visible).tests.iter().map(|test| held[&test.id()]));
        let shown = tests.iter().filter(|test| !test.hidden).flat_map(|test| &test.steps);
        let commonest = commonest(shown.map(|step| identity(&step.expected)));
        let mut is_used = vec![false; visible.len()];
        self.side(Which::Hidden)
            .tests
            .iter()
            .filter_map(|test| test.dual)
            .for_each(|dual| is_used[dual] = true);
        let mut hidden = Vec::new();
        for proven in &self.side(Which::Hidden).tests {
            let mut test = self.test_of(proven);
            // An answer that is copied from the dual must fail.
            let differs = |&index: &usize| {
                let policy = self.reference().policy();
                visible[index]
                    .steps
                    .iter()
                    .zip(&test.steps)
                    .any(|(a, b)| policy.compare(&a.expected, &b.expected).is_some())
            };
            let alike = (0..visible.len())
                .filter(|&index| visible[index].tier != Tier::Preference)
                .filter(differs);
            let dual = proven.dual.filter(differs).or_else(|| {
                alike.max_by_key(|&index| likeness(&test, visible[index], is_used[index]))
            });
            if let Some(dual) = dual.filter(|_| Some(identity(&proven.first.expected)) != commonest)
            {
                is_used[dual] = true;
                (test.hidden, test.duals) = (true, vec![visible[dual].id.clone()]);
                hidden.push(test);
            }
        }
        hidden
    }
}

/// The visible tests by the id of their cases. The suite may hold one under a name of the user's.
fn by_cases(tests: &[Test]) -> FxHashMap<String, &Test> {
    tests
        .iter()
        .rev()
        .filter(|test| !test.hidden)
        .map(|test| (Test::id_of(test.cases()), test))
        .collect()
}

/// How good a dual a visible test is. Sharing labels counts most, then not being another's dual, so
/// that the audit's pairs are independent, and then a like size.
fn likeness(hidden: &Test, visible: &Test, is_used: bool) -> i64 {
    let count = |labels: &BTreeSet<String>, others: &BTreeSet<String>| {
        labels.difference(others).count() as i64
    };
    let [own, other] = [hidden, visible].map(|test| (test.steps[0].case.size() + 16).ilog2());
    -(8 * count(&hidden.labels, &visible.labels)
        + 3 * count(&visible.labels, &hidden.labels)
        + 6 * i64::from(is_used)
        + i64::from(own.abs_diff(other)))
}
