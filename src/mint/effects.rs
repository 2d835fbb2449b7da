//! Adds a test of the effect of each documented feature, alone and in pairs.

use fastrand::Rng;
use mirrorfuzz_engine::generate::pick;
use mirrorfuzz_engine::interface::Ending;
use mirrorfuzz_engine::inventory::Item;
use mirrorfuzz_engine::ordinary::{Attempted, Data, LADDER, Trier, Wish};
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
pub(super) const FIRST_RUNS: u64 = 30;
/// After this many cases that show an effect, the sharpest is taken although it is not perfect.
const CANDIDATES: usize = 3;
/// A case whose data does not suit its keyword counts as passed by this many controls.
const ODD: usize = 10;
/// How many of the tests that already use a feature are tried for its effect.
const KNOWN_TRIES: usize = 3;

/// The most that the hunt for one effect may take.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub tries: usize,
    pub runs: u64,
}

impl Minter<'_> {
    /// Gives a test to each feature that `counts` and has fewer than `least`, adding `tests` at most.
    pub(super) fn add_effects(
        &mut self,
        which: Which,
        (least, tests): (usize, usize),
        counts: fn(&Item) -> bool,
    ) -> Result<()> {
        let open = |this: &Self| {
            let items = &this.ordinary.inventory.items;
            let is_open = |&item: &usize| {
                counts(&items[item]) && this.side(which).showing[item].len() < least
            };
            Vec::from_iter((0..items.len()).filter(is_open))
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
            let effort = Effort {
                tries: if is_first { FIRST_TRIES } else { MOST_TRIES },
                runs: runs.max(if is_first {
                    FIRST_RUNS
                } else {
                    (self.search.runs() / 100).clamp(2 * FIRST_RUNS, 7 * FIRST_RUNS)
                }),
            };
            let added = self.side(which).tests.len() - before;
            let stage = Stage {
                which,
                name: "effects",
                tests: tests.saturating_sub(added),
                runs: if least == 1 { u64::MAX } else { self.budget.effect_runs / 2 },
            };
            self.gather(stage, items, |this, &item, trier| {
                this.hunt_effect(which, (&[item], is_wide), effort, trier)
            })?;
            if is_first && least == 1 {
                let left = tests.saturating_sub(self.side(which).tests.len() - before);
                self.add_uses(which, open(self), left)?;
            }
        }
        if which == Which::Visible {
            let [visible, _] = &self.sides;
            for test in visible.tests[before..].iter().filter(|test| test.reads_well) {
                self.ordinary.add_model(self.search.reference().interface(), &test.first.case);
            }
        }
        Ok(())
    }

    /// Gives a hidden test to each feature that has only a visible one, for which the room was too short at first.
    pub(super) fn add_missing_effects(&mut self, tests: usize) -> Result<()> {
        let [visible, hidden] = self.sides.each_ref().map(|side| &side.showing);
        let is_missing = |&item: &usize| !visible[item].is_empty() && hidden[item].is_empty();
        let items = Vec::from_iter((0..visible.len()).filter(is_missing));
        let runs = (self.budget.rare_runs / 4 / items.len().max(1) as u64).max(FIRST_RUNS);
        let effort = Effort { tries: MOST_TRIES, runs };
        let stage = Stage { which: Which::Hidden, name: "missing effects", tests, runs: u64::MAX };
        self.gather(stage, items, |this, &item, trier| {
            this.hunt_effect(Which::Hidden, (&[item], false), effort, trier)
        })?;
        Ok(())
    }

    /// Gives each of these options a test that works, unless it has one. Even where an option has no
    /// effect, a rewrite must take it.
    fn add_uses(&mut self, which: Which, mut items: Vec<usize>, tests: usize) -> Result<()> {
        items.retain(|&item| {
            matches!(self.ordinary.inventory.items[item], Item::Option(_))
                && !self.works(which, item)
        });
        let stage = Stage { which, name: "options that are taken", tests, runs: u64::MAX };
        self.gather(stage, items, |this, item, trier| {
            let interface = this.reference().interface();
            let serves = |found: &Attempted| {
                this.ordinary.inventory.used(interface, &found.case).contains(item)
                    && this.welcomes(which, found).is_some()
            };
            for _ in 0..KNOWN_TRIES {
                let wish = Wish { items: std::slice::from_ref(item), ..Wish::default() };
                if let Some(found) = trier.draw_useful(wish)?.filter(serves) {
                    let found = trier.tidy(found, |_, plainer| Ok(serves(plainer)))?;
                    return this.prove_seen(&found.case, &found.seen).map(Some);
                }
            }
            Ok(None)
        })?;
        Ok(())
    }

    /// Whether a test of a side uses an item, and works.
    fn works(&self, which: Which, item: usize) -> bool {
        self.side(which).tests.iter().any(|test| test.traits.success && test.used.contains(&item))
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
            let effort = Effort { tries: FIRST_TRIES / 2, runs: u64::MAX };
            this.hunt_effect(which, (pair, false), effort, trier)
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

    /// The ordinary command that best shows the effect of each of `items`.
    fn hunt_effect(
        &self,
        which: Which,
        (items, is_wide): (&[usize], bool),
        effort: Effort,
        trier: &mut Trier<'_>,
    ) -> Result<Option<Proof>> {
        let is_keyword = matches!(self.ordinary.inventory.items[items[0]], Item::Keyword(_));
        self.best_effect(which, items, effort, trier, |attempt, has_one, trier| {
            let is_desperate = attempt >= FIRST_TRIES
                && attempt % 2 == 1
                && attempt * 4 >= effort.tries.min(effort.runs as usize / 8);
            let is_wide = is_wide
                && attempt < 2
                && matches!(self.ordinary.inventory.items[items[0]], Item::Choice(..));
            let data = match attempt % 3 {
                _ if is_wide => Data::Wide,
                // Its keyword has had data on which others do the same.
                _ if has_one && is_keyword => Data::Other,
                1 if !has_one && attempt > FIRST_TRIES / 2 => Data::Other,
                2 => Data::Flawed,
                _ => Data::Usual,
            };
            let wish = Wish { items, data, is_desperate, ..Wish::default() };
            Ok(self.try_for(wish, attempt, trier)?.map(|found| (found, !is_desperate)))
        })
    }

    /// The case that best shows the effect of each of `items`, of those that `draw` gives. That is told the
    /// number of the attempt and whether there is one already, and says whether its case reads well.
    pub(super) fn best_effect(
        &self,
        which: Which,
        items: &[usize],
        Effort { tries, runs }: Effort,
        trier: &mut Trier<'_>,
        mut draw: impl FnMut(usize, bool, &mut Trier<'_>) -> Result<Option<(Attempted, bool)>>,
    ) -> Result<Option<Proof>> {
        let (mut best, mut found): (Option<(usize, bool, Attempted)>, usize) = (None, 0);
        let is_keyword = matches!(self.ordinary.inventory.items[items[0]], Item::Keyword(_));
        for attempt in 0..tries {
            if let Some((next, reads_well)) = draw(attempt, best.is_some(), trier)?
                && self.welcomes(which, &next).is_some()
                && let Some(blunt) =
                    self.sharpness(which, items, (&next.case, &next.seen.run.outcome), trier)?
            {
                found += 1;
                let is_odd = is_keyword && !trier.suits_its_data(&next)?;
                let blunt = blunt + ODD * usize::from(is_odd);
                if best.as_ref().is_none_or(|(least, ..)| blunt < *least) {
                    best = Some((blunt, reads_well, next));
                }
            }
            let is_odd = best.as_ref().is_some_and(|(blunt, ..)| *blunt >= ODD);
            if found >= CANDIDATES * if is_odd { 2 } else { 1 }
                || best.as_ref().is_some_and(|(blunt, ..)| *blunt == 0)
                || trier.spent >= runs
            {
                break;
            }
        }
        let Some((blunt, reads_well, found)) = best else { return Ok(None) };
        // An option that changes nothing itself may be what the feature undoes.
        let Attempted { case, seen, .. } = trier.tidy(found, |trier, plainer| {
            let step = (&plainer.case, &plainer.seen.run.outcome);
            Ok(self.welcomes(which, plainer).is_some()
                && self.sharpness(which, items, step, trier)?.is_some_and(|now| now <= blunt))
        })?;
        let reads_well = reads_well && blunt < ODD && seen.ending == Ending::Answer;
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
        let is_added =
            items.len() == 1 && !self.ordinary.inventory.items[items[0]].is_of_language();
        let model = match known {
            Some(_) => known.filter(|_| rng.bool()),
            None if is_added && attempt > 3 && attempt.is_multiple_of(2) => {
                self.host(items[0], attempt / 2 - 2, rng)
            }
            None => None,
        };
        if let Some(model) = model {
            // An effect may need much input, which no relative has.
            let size = Some(model.input_size()).filter(|&size| size > LADDER[0]);
            let data = if rng.bool() { Data::Own } else { Data::Usual };
            return trier.draw(Wish { model: Some(model), size, data, ..wish });
        }
        if let Some(case) = known.or_else(|| {
            pick(self.ordinary.finds_with(items[0]), rng).filter(|_| is_desperate && rng.bool())
        }) {
            return trier.relative([case, self.search.plain_case()], !is_desperate);
        }
        let mut wished = items.to_vec();
        rng.shuffle(&mut wished);
        if attempt > 1 && rng.u8(..3) > 0 {
            let others =
                self.ordinary.inventory.items.partition_point(|item| !item.is_of_language());
            let named = pick(&self.partners(items[0]), rng).copied().filter(|_| rng.bool());
            // The feature itself is put in last, so that it is not the one to give way.
            wished.splice(..0, named.or((others > 0).then(|| rng.usize(..others))));
        }
        let size = (attempt > 1 && self.ordinary.reads_input() && rng.u8(..5) == 0)
            .then(|| LADDER[rng.usize(..if attempt < FIRST_TRIES { 2 } else { 5 })] * 5 / 4);
        trier.draw(Wish { items: &wished, size, ..wish })
    }

    /// A visible test of the effect of another option, to which an item can be added. It may undo
    /// that option, or need it. The turns go round the item's partners twice, and then round all options.
    fn host(&self, item: usize, turn: usize, rng: &mut Rng) -> Option<&Case> {
        let (visible, items) = (self.side(Which::Visible), &self.ordinary.inventory.items);
        let mut others =
            Vec::from_iter((0..items.len()).filter(|&it| matches!(items[it], Item::Option(_))));
        others.splice(..0, self.partners(item).repeat(2));
        others.retain(|&other| other != item && !visible.showing[other].is_empty());
        let test = pick(&visible.showing[*others.get(turn % others.len().max(1))?], rng)?;
        Some(&visible.tests[*test].first.case)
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
                *other != flag && (is_kin || interface.flags[flag].names(&interface.flags[*other]))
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
        let has_failed = blunt > 0;
        for &index in items {
            let item = &inventory.items[index];
            if !used.contains(&index)
                || !item.could_show(interface, step, has_failed && self.works(which, index))
            {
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
        // A program that goes on after a complaint has done only part of its work.
        let complains =
            !self.ordinary.is_chatty() && !interface.conventions.is_quiet(step.0, step.1);
        Ok(Some(blunt + usize::from(complains && !has_failed)))
    }
}
