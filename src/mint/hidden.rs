//! Draws hidden tests: each is a visible test on other values, and asks for nothing that was not shown.

use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use mirrorfuzz_engine::reference::{Duals, Reference};
use mirrorfuzz_suite::Test;
use mirrorfuzz_suite::text::shell;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tracing::debug;

use super::keep::KEPT;
use super::prove::{Proof, Proven};
use super::{Minter, shares};
use crate::{Case, Result};

/// Variations tried on one visible test in one pass, and the most passes.
const TRIES: usize = 5;
const PASSES: usize = 12;

impl Minter<'_> {
    /// Hidden tests for `visible`. `tests` is all that the suite holds so far.
    pub(super) fn draw_hidden(
        &mut self,
        visible: &[Proven],
        tests: &[Test],
        seeds: &[Case],
    ) -> Result<Vec<Test>> {
        let given = tests.iter().filter(|test| test.hidden).count();
        let leaked = self.options.leaked.map(|suite| suite.hidden().count());
        let wanted = shares::hidden(self.options, tests.len() - given, given, leaked);
        let mut shown = self.shown_by(visible, tests, seeds);
        let errors = tests.iter().filter(|test| !self.is_answered(test)).count();
        let mut errors_left = match self.search.errors_are_answers() {
            true => wanted,
            false => shares::hidden_errors(wanted, tests.len(), errors),
        };
        debug!("drawing {wanted} hidden tests, of which {errors_left} may be errors");
        let is_binary = self.search.corpus().takes_binary_input();
        let duals = as_held(visible, tests);
        // A kept test gets a dual before any other, unless its source has chosen its own.
        let is_owed = |index: usize| {
            duals[index].labels.contains(KEPT)
                && self
                    .options
                    .leaked
                    .is_none_or(|old| old.tests.iter().all(|test| test.id != duals[index].id))
                && !self.options.settled.contains(&visible[index].id())
        };
        let owed: Vec<bool> = (0..visible.len()).map(is_owed).collect();
        let is_kept = |index: usize| owed[index];

        let mut hidden = Vec::new();
        // A test that has a dual already waits a few passes, as if it had failed to give one.
        let paired: FxHashSet<&String> = tests.iter().flat_map(|test| &test.duals).collect();
        let mut failures: Vec<usize> =
            duals.iter().map(|test| usize::from(paired.contains(&test.id))).collect();
        for pass in 0..PASSES {
            let mut next = 0;
            while hidden.len() < wanted && next < visible.len() {
                let suits = |&index: &usize| {
                    let traits = visible[index].traits;
                    let is_welcome = (traits.success || errors_left > 0)
                        && !traits.undocumented
                        && (traits.readable || is_binary);
                    failures[index] <= shares::failures_allowed(pass, is_kept(index))
                        && (is_welcome || is_kept(index))
                        && !traits.usage_error
                        && (pass == 0 || !traits.heavy)
                };
                let batch: Vec<usize> = (next..visible.len())
                    .filter(suits)
                    .take((wanted - hidden.len()).max(16))
                    .collect();
                next = batch.last().map_or(visible.len(), |last| last + 1);
                let done = AtomicUsize::new(hidden.len());
                let draw = |&index: &usize| {
                    self.watch.step(
                        "drawing hidden tests",
                        done.fetch_add(1, Ordering::Relaxed).min(wanted),
                        wanted,
                    );
                    let tries = if is_kept(index) { TRIES * 10 } else { TRIES };
                    self.dual_of(
                        &visible[index],
                        &shown,
                        tries,
                        &mut self.rng("hidden", pass * visible.len() + index),
                    )
                };
                let proofs: Vec<Option<Proof>> =
                    batch.par_iter().with_max_len(1).map(draw).collect::<Result<_>>()?;
                for (index, proof) in batch.into_iter().zip(proofs) {
                    let Some(proven) = proof.and_then(|proof| self.accept(proof)) else {
                        failures[index] += 1;
                        continue;
                    };
                    let mut test = self.test_of(&proven);
                    let has_room = hidden.len() < wanted
                        && (proven.traits.success || errors_left > 0 || is_kept(index));
                    if has_room && shown.claim(test.cases()) {
                        errors_left =
                            errors_left.saturating_sub(usize::from(!proven.traits.success));
                        (test.hidden, test.duals) = (true, vec![duals[index].id.clone()]);
                        test.tier = Reference::tier_of_hidden(&test, duals[index]);
                        hidden.push(test);
                    }
                }
            }
        }
        if hidden.len() * 10 < wanted * 9 {
            self.warnings.push(format!(
                "only {} of {wanted} hidden tests could be drawn: few visible tests give another output on other values",
                hidden.len()
            ));
        }
        Ok(hidden)
    }

    fn shown_by(&self, visible: &[Proven], tests: &[Test], seeds: &[Case]) -> Duals {
        let mut duals = Duals::default();
        visible.iter().for_each(|proven| duals.show(&proven.edges));
        let leaked = self.options.leaked.iter().flat_map(|suite| &suite.tests);
        tests.iter().chain(leaked).for_each(|test| duals.exclude(test));
        // A seed may be public, as the visible tests of another suite are.
        seeds.iter().for_each(|seed| _ = duals.claim([seed]));
        duals
    }

    /// A fair variation of a visible test, if one turns up.
    fn dual_of(
        &self,
        dual: &Proven,
        shown: &Duals,
        tries: usize,
        rng: &mut Rng,
    ) -> Result<Option<Proof>> {
        let (model, limits) = ((&dual.first, &dual.edges[..]), (self.search.world(), tries));
        let is_withheld = |case: &Case| self.search.withholds(case);
        let Some(case) = self.reference().dual_of(model, shown, limits, is_withheld, rng)? else {
            debug!(
                "no dual in {tries} tries: {}",
                shell::brief(&self.search.world().name, &dual.first.case)
            );
            return Ok(None);
        };
        Ok(match (self.prove(&case)?, &dual.second) {
            (Ok(first), Some(second)) => Some(self.follow(&first, &second.case)?)
                .filter(|plan| plan.iter().all(|plan| shown.shows(plan.edges.iter().copied()))),
            (proof, _) => Some(proof),
        })
    }
}

/// Each proven test as the suite holds it, which may be under a name and in a tier of the user's.
fn as_held<'a>(visible: &[Proven], tests: &'a [Test]) -> Vec<&'a Test> {
    let open = tests.iter().rev().filter(|test| !test.hidden);
    let by_cases: FxHashMap<String, &Test> =
        open.map(|test| (Test::id_of(test.cases()), test)).collect();
    visible.iter().map(|proven| by_cases[&proven.id()]).collect()
}
