//! Looks for the effect of an option that no ordinary command has shown, in all that the search has found.
//!
//! An option such as "indent the cases of a switch" needs input that has one. The docs may show such
//! input. Else some case of the search has it, since that is code to reach, although nothing says which.

use std::cmp::Reverse;

use mirrorfuzz_engine::interface::Field;
use mirrorfuzz_engine::inventory::Item;
use mirrorfuzz_engine::ordinary::{Data, Wish};
use rayon::prelude::*;

use super::Minter;
use super::effects::{Effort, FIRST_RUNS};
use super::side::{Stage, Which};
use crate::{Case, Result};

/// Some options matter only past a size, or past a count of lines.
const LARGE_HOSTS: usize = 3;
const LARGEST_HOST: usize = 100 << 10;

impl Minter<'_> {
    /// Gives a visible test to each option or value that has none of its effect yet, if one turns up.
    pub(super) fn add_rare_effects(&mut self) -> Result<()> {
        let is_open = |&item: &usize| {
            let (inventory, which) = (&self.ordinary.inventory, Which::Visible);
            let kind = &inventory.items[item];
            self.side(which).showing[item].is_empty()
                && inventory.is_certain(kind)
                && !matches!(kind, Item::Keyword(_) | Item::Sign(_))
        };
        let items = Vec::from_iter((0..self.ordinary.inventory.items.len()).filter(is_open));
        if items.is_empty() {
            return Ok(());
        }
        let (hosts, runs) = (self.hosts(), self.budget.rare_runs / items.len() as u64);
        let effort = Effort { tries: usize::MAX, runs: runs.max(FIRST_RUNS) };
        let stage = Stage {
            which: Which::Visible,
            name: "rare effects",
            tests: items.len(),
            runs: u64::MAX,
        };
        self.gather(stage, items, |this, &item, trier| {
            let mut users = hosts.iter().filter(|(_, used)| used.contains(&item));
            let samples = this.samples_for(item);
            let mut others = samples.iter().chain(hosts.iter().map(|(case, _)| case)).cycle();
            this.best_effect(Which::Visible, &[item], effort, trier, |attempt, _, trier| {
                let found = match attempt.is_multiple_of(2).then(|| users.next()).flatten() {
                    Some((case, _)) => trier.run(case.clone()),
                    None => {
                        let (items, model) = (&[item], others.next());
                        trier.draw(Wish { items, model, data: Data::Own, ..Wish::default() })
                    }
                };
                Ok(found?.map(|found| (found, false)))
            })
        })?;
        Ok(())
    }

    /// A plain case with each block of code that the docs show beside an option as its data.
    fn samples_for(&self, item: usize) -> Vec<Case> {
        let (interface, plain) = (self.reference().interface(), self.search.plain_case());
        let (Item::Option(flag) | Item::Choice(flag, _)) = self.ordinary.inventory.items[item]
        else {
            return Vec::new();
        };
        let with_data = |sample: &String| {
            let mut case = plain.clone();
            Field::data(plain, interface)?.set(&mut case, sample.clone().into());
            Some(case)
        };
        interface.flags[flag].samples.iter().filter_map(with_data).collect()
    }

    /// The cases that work, each with the features that it uses: the largest visible tests, those that
    /// were the first to show the most, and then the search's own, the newest first.
    fn hosts(&self) -> Vec<(Case, Vec<usize>)> {
        let mut tests = Vec::from_iter(&self.side(Which::Visible).tests);
        tests.retain(|test| test.traits.success && test.first.case.size() <= LARGEST_HOST);
        tests.sort_by_key(|test| Reverse(test.first.case.size()));
        let large = LARGE_HOSTS.min(tests.len());
        tests[large..].sort_by_key(|test| (test.traits.heavy, Reverse(test.points.len())));
        let entries = self.search.corpus().entries.iter().rev();
        let found = entries.filter(|entry| entry.traits.success && !entry.traits.heavy);
        let cases = tests.into_iter().map(|test| &test.first.case).chain(found.map(|it| &it.case));
        let with_uses = |case: &Case| {
            (case.clone(), self.ordinary.inventory.used(self.reference().interface(), case))
        };
        Vec::from_iter(cases).into_par_iter().map(with_uses).collect()
    }
}
