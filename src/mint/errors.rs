//! Gives the hidden side each error that the visible one has, since a rewrite may let any of them pass.

use std::collections::BTreeMap;

use mirrorfuzz_engine::ordinary::Attempted;
use mirrorfuzz_suite::Tier;

use super::Minter;
use super::prove::Proven;
use super::side::{Stage, Which};
use crate::Result;
use crate::check::errors::ErrorClass;

/// How many relatives of a visible test are tried for its error.
const TRIES: usize = 12;

impl Minter<'_> {
    /// Adds up to `tests` hidden tests, each of an error that only visible tests have.
    pub(super) fn add_errors(&mut self, tests: usize) -> Result<()> {
        let stage =
            Stage { which: Which::Hidden, name: "errors", tests, runs: self.budget.effect_runs };
        self.gather(stage, self.first_of_each_error(), |this, &model, trier| {
            let case = &this.side(Which::Visible).tests[model].first.case;
            let Some(kind) = this.open_error(model) else { return Ok(None) };
            let serves = |found: &Attempted| {
                kind.is_in(&found.case, &found.seen.run.outcome)
                    && this.welcomes(Which::Hidden, found).is_some()
            };
            for turn in 0..TRIES {
                let other = this.search.pick_base(&mut trier.rng);
                let found = trier.relative([case, other], turn < TRIES / 2)?;
                if let Some(found) = found.filter(serves) {
                    let found = trier.tidy(found, |_, plainer| Ok(serves(plainer)))?;
                    let proof = this.prove_seen(&found.case, &found.seen)?;
                    return Ok(Some(proof.map(|test| Proven { dual: Some(model), ..test })));
                }
            }
            Ok(None)
        })?;
        Ok(())
    }

    /// The earliest visible test of each error that no hidden test has. Ordinary commands come early.
    fn first_of_each_error(&self) -> Vec<usize> {
        let tests = (0..self.side(Which::Visible).tests.len()).rev();
        let kinds = tests.filter_map(|index| Some((self.open_error(index)?, index)));
        let mut firsts = Vec::from_iter(BTreeMap::from_iter(kinds).into_values());
        firsts.sort_unstable();
        firsts
    }

    /// The error of a visible test, unless a hidden test has it.
    fn open_error(&self, index: usize) -> Option<ErrorClass<'_>> {
        let Proven { first, tier, .. } = &self.side(Which::Visible).tests[index];
        let kind = ErrorClass::of(self.reference(), &first.case, &first.expected)?;
        let mut hidden = self.side(Which::Hidden).tests.iter().map(|test| &test.first);
        let is_tested = hidden.any(|step| kind.is_in(&step.case, &step.expected));
        (*tier != Tier::Preference && !is_tested).then_some(kind)
    }
}
