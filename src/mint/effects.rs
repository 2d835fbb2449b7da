//! Adds a test of the effect of each documented feature, alone and in pairs.

use mirrorfuzz_engine::generate::pick;
use mirrorfuzz_engine::inventory::Item;
use mirrorfuzz_engine::ordinary::{Attempted, LADDER, Trier, Wish};
use mirrorfuzz_suite::Tier;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::{Stage, Which};
use crate::{Case, Outcome, Result};

/// A feature gets this many tries at first. What is left then goes to those that have no test yet.
const FIRST_TRIES: usize = 10;
const MOST_TRIES: usize = 3000;
/// After this many cases that show an effect, the sharpest is taken although it is not perfect.
const CANDIDATES: usize = 3;
/// How many of the tests that already use a feature are tried for its effect.
const KNOWN_TRIES: usize = 3;

impl Minter<'_> {
    /// Gives a test to each feature that `counts` and has fewer than `least`, adding `tests` at most.
    pub(super) fn add_effects(
        &mut self,
        which: Which,
        (least, tests): (usize, usize),
        counts: fn(&Item) -> bool,
    ) -> Result<()> {
        let open = |this: &Self| {
            let items = this.ordinary.inventory.items.iter().enumerate();
            Vec::from_iter(
                items
                    .filter(|(index, item)| {
                        counts(item) && this.side(which).showing[*index].len() < least
                    })
                    .map(|(index, _)| index),
            )
        };
        if least == 1 {
            self.find_known_effects(which, &open(self))?;
        }
        let before = self.side(which).tests.len();
        for is_first in [true, false] {
            let mut items = open(self);
            // What no visible test shows is seldom found for a hidden one, and is not worth a long hunt.
            items.retain(|&item| {
                is_first
                    || least == 1
                        && (which == Which::Visible
                            || !self.side(Which::Visible).showing[item].is_empty())
            });
            let runs = self.budget.effect_runs / items.len().max(1) as u64;
            let is_wide = least == 2;
            let effort = (
                if is_first { FIRST_TRIES } else { MOST_TRIES },
                runs.max(FIRST_TRIES as u64 * if is_first { 3 } else { 6 }),
            );
            let added = self.side(which).tests.len() - before;
            let stage = Stage {
                which,
                name: "effects",
                tests: tests - added,
                runs: if least == 1 { u64::MAX } else { self.budget.effect_runs / 2 },
            };
            self.gather(stage, items, |this, &item, trier| {
                this.hunt_effect(which, (&[item], is_wide), effort, trier)
            })?;
        }
        if which == Which::Visible {
            let [visible, _] = &self.sides;
            for test in visible.tests[before..].iter().filter(|test| test.reads_well) {
                self.ordinary.add_model(self.search.reference().interface(), &test.first.case);
            }
        }
        Ok(())
    }

    /// Adds tests in which two options both have an effect.
    pub(super) fn add_pairs(&mut self, which: Which, tests: usize) -> Result<()> {
        let is_tested_option = |&item: &usize| {
            matches!(self.ordinary.inventory.items[item], Item::Option(_))
                && !self.side(which).showing[item].is_empty()
        };
        let options =
            Vec::from_iter((0..self.ordinary.inventory.items.len()).filter(is_tested_option));
        let pairs = options.iter().flat_map(|&first| {
            options.iter().filter(move |&&it| it > first).map(move |&second| [first, second])
        });
        let mut pairs = Vec::from_iter(pairs);
        self.rng("pairs", which as usize).shuffle(&mut pairs);
        // Options whose descriptions name each other are the likeliest to interact.
        let partners =
            FxHashMap::from_iter(options.iter().map(|&item| (item, self.partners(item))));
        pairs.sort_by_cached_key(|[first, second]| {
            !partners[first].contains(second) && !partners[second].contains(first)
        });
        let stage =
            Stage { which, name: "pairs of options", tests, runs: self.budget.effect_runs / 2 };
        self.gather(stage, pairs, |this, pair, trier| {
            this.hunt_effect(which, (pair, false), (FIRST_TRIES / 2, u64::MAX), trier)
        })?;
        Ok(())
    }

    /// Notes the features whose effect some test of a side already shows, against every control.
    fn find_known_effects(&mut self, which: Which, items: &[usize]) -> Result<()> {
        let find = |&item: &usize| -> Result<Option<usize>> {
            let uses = |(_, test): &(usize, &Proven)| {
                test.used.contains(&item)
                    && test.tier != Tier::Preference
                    && test.first.case.size() < LADDER[1]
            };
            let mut trier = self.ordinary.trier(&self.search, "known effects", item);
            for (index, test) in
                self.side(which).tests.iter().enumerate().filter(uses).take(KNOWN_TRIES)
            {
                if self.sharpness(
                    which,
                    &[item],
                    (&test.first.case, &test.first.expected),
                    &mut trier,
                )? == Some(0)
                {
                    return Ok(Some(index));
                }
            }
            Ok(None)
        };
        let found: Vec<Option<usize>> = items.par_iter().map(find).collect::<Result<_>>()?;
        for (&item, test) in items.iter().zip(found) {
            self.sides[which as usize].showing[item].extend(test);
        }
        Ok(())
    }

    /// The case that best shows the effect of each of `items`, of those found within so many tries and runs.
    fn hunt_effect(
        &self,
        which: Which,
        (items, is_wide): (&[usize], bool),
        (tries, runs): (usize, u64),
        trier: &mut Trier<'_>,
    ) -> Result<Option<Proof>> {
        let (mut best, mut found): (Option<(usize, bool, Attempted)>, usize) = (None, 0);
        for attempt in 0..tries {
            let is_desperate = attempt >= FIRST_TRIES
                && attempt % 2 == 1
                && attempt * 4 >= tries.min(runs as usize / 8);
            let is_wide = is_wide
                && attempt < 2
                && matches!(self.ordinary.inventory.items[items[0]], Item::Choice(..));
            let wish =
                Wish { items, size: None, is_wide, is_quirky: attempt % 3 == 2, is_desperate };
            if let Some(next) = self
                .try_for(wish, attempt, trier)?
                .filter(|next| self.welcomes(which, next).is_some())
                && let Some(blunt) =
                    self.sharpness(which, items, (&next.case, &next.seen.run.outcome), trier)?
            {
                found += 1;
                if best.as_ref().is_none_or(|(least, ..)| blunt < *least) {
                    best = Some((blunt, !is_desperate, next));
                }
            }
            if found >= CANDIDATES
                || best.as_ref().is_some_and(|(blunt, ..)| *blunt == 0)
                || trier.spent >= runs
            {
                break;
            }
        }
        let Some((_, reads_well, Attempted { case, seen, .. })) = best else { return Ok(None) };
        Ok(Some(self.prove_seen(&case, &seen)?.map(|test| Proven {
            shows: items.to_vec(),
            reads_well,
            ..test
        })))
    }

    /// One try at a case with these items: an ordinary command, later with a partner or with more
    /// data, and if it `is_desperate`, perhaps a relative of any case that has them.
    fn try_for(
        &self,
        wish @ Wish { items, is_desperate, .. }: Wish<'_>,
        attempt: usize,
        trier: &mut Trier<'_>,
    ) -> Result<Option<Attempted>> {
        let (visible, rng) = (self.side(Which::Visible), &mut trier.rng);
        let shown =
            pick(&visible.showing[items[0]], rng).map(|&test| &visible.tests[test].first.case);
        let known = shown.filter(|_| attempt > 2 && rng.u8(..3) == 0);
        if let Some(case) = known.or_else(|| {
            pick(self.ordinary.finds_with(items[0]), rng).filter(|_| is_desperate && rng.bool())
        }) {
            return trier.relative([case, self.search.plain_case()], !is_desperate);
        }
        let mut wished = items.to_vec();
        if attempt > 1 && rng.u8(..3) > 0 {
            let others = self
                .ordinary
                .inventory
                .items
                .iter()
                .take_while(|item| !matches!(item, Item::Keyword(_)))
                .count();
            let named = pick(&self.partners(items[0]), rng).copied().filter(|_| rng.bool());
            // The feature itself is put in last, so that it is not the one to give way.
            wished.splice(..0, named.or((others > 0).then(|| rng.usize(..others))));
        }
        let size = (attempt > 1 && self.ordinary.reads_input() && rng.u8(..5) == 0)
            .then(|| LADDER[rng.usize(..if attempt < FIRST_TRIES { 2 } else { 5 })] * 5 / 4);
        trier.draw(Wish { items: &wished, size, ..wish })
    }

    /// The features that the description of an option names, and its opposites.
    fn partners(&self, item: usize) -> Vec<usize> {
        let (interface, items) = (self.reference().interface(), &self.ordinary.inventory.items);
        let (Item::Option(flag) | Item::Choice(flag, _)) = items[item] else { return Vec::new() };
        let is_named = |name: &[u8]| interface.flags[flag].values.iter().any(|word| word == name);
        let is_partner = |other: &usize| match &items[*other] {
            Item::Option(other) => {
                let (label, own) = (interface.flags[*other].label(), interface.flags[flag].label());
                // `--no-color` undoes `--color`, and `-BI` may undo `-BD`.
                let is_kin = label.replacen("no-", "", 1) == own.replacen("no-", "", 1)
                    || !own.starts_with("--") && label.get(..2) == own.get(..2);
                *other != flag
                    && (is_kin
                        || interface.flags[*other]
                            .spellings
                            .iter()
                            .any(|it| is_named(it.as_bytes())))
            }
            Item::Unit(word) | Item::Keyword(word) => is_named(word),
            _ => false,
        };
        (0..items.len()).filter(is_partner).collect()
    }

    /// If a step shows the effect of each of `items`, how many of their controls would still pass it.
    /// An error counts as one, since an answer shows more.
    fn sharpness(
        &self,
        which: Which,
        items: &[usize],
        step: (&Case, &Outcome),
        trier: &mut Trier<'_>,
    ) -> Result<Option<usize>> {
        let (inventory, interface) = (&self.ordinary.inventory, self.reference().interface());
        let (used, mut blunt) = (
            inventory.used(interface, step.0),
            usize::from(!interface.conventions.answers(step.0, step.1)),
        );
        for &index in items {
            let works = || {
                self.side(which)
                    .tests
                    .iter()
                    .any(|test| test.traits.success && test.used.contains(&index))
            };
            let item = &inventory.items[index];
            if !used.contains(&index) || !item.could_show(interface, step, blunt > 0 && works()) {
                return Ok(None);
            }
            let is_thorough = !matches!(item, Item::Keyword(_)) || self.budget.compares_keywords;
            let effect = inventory.effect(&self.search, item, step, is_thorough)?;
            trier.spent += effect.cost;
            if effect.failed == 0 {
                return Ok(None);
            }
            blunt += effect.passed;
        }
        Ok(Some(blunt))
    }
}
