//! Turns proven cases into tests, labelled by what the search has learned of the program.

use std::collections::BTreeSet;

use super::Minter;
use super::prove::Proven;
use crate::Case;
use crate::suite::{Labeller, Test, Tier};

impl Minter<'_> {
    /// The options, subcommand, keywords and variables that a case uses.
    pub(super) fn features_of(&self, case: &Case) -> BTreeSet<String> {
        self.with_labeller(|labeller| labeller.features_of(case))
    }

    /// A visible, hard test, named and labelled.
    pub(super) fn test_of(&self, proven: &Proven) -> Test {
        let mut test = Test::new(proven.steps().cloned().collect());
        self.describe(&mut test);
        if proven.traits.undocumented {
            // It shows code that nothing else reaches, but no rewrite should fail the suite for lacking it.
            test.labels.insert("undocumented".into());
            test.tier = Tier::Preference;
        }
        test
    }

    /// Adds a test's labels, and gives it a name if it has none.
    pub(super) fn describe(&self, test: &mut Test) {
        self.with_labeller(|labeller| labeller.describe(test));
    }

    fn with_labeller<T>(&self, work: impl FnOnce(Labeller<'_>) -> T) -> T {
        let generator = &self.search.generator;
        work(Labeller {
            name: &self.world.name,
            interface: &generator.interface,
            is_keyword: &|word| generator.is_keyword(word),
        })
    }
}
