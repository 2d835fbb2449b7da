//! Control runs, which show whether a feature had any effect in a case.

use mirrorfuzz_suite::{Case, Outcome, Result};

use super::language::{GARBAGE, with_other_sign};
use super::{Inventory, Item};
use crate::hash::hash;
use crate::interface::{Ending, Field, Interface, Slot, Takes, has_output, rename_word};
use crate::search::Search;

/// The most other values that a feature is compared with.
const MAX_OTHERS: usize = 6;

/// Gives another value for that of a flag, or none to leave it.
type Change<'a> = &'a dyn Fn(usize, &[u8]) -> Option<Vec<u8>>;

/// What the control runs of one feature in one case showed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effect {
    /// How many of them would fail the case as a test, and how many would pass it.
    pub failed: usize,
    pub passed: usize,
    /// What they cost, in typical runs.
    pub cost: u64,
}

impl Item {
    /// Whether its effect could show in a case that has this outcome.
    ///
    /// An error mostly shows that a value or the input was bad, and not what the feature does. But
    /// failing is the whole effect of some switches and choices, so where one is `known_to_work`
    /// in another test, an error counts.
    pub fn could_show(
        &self,
        interface: &Interface,
        (case, outcome): (&Case, &Outcome),
        known_to_work: bool,
    ) -> bool {
        match interface.conventions.ending(case, outcome) {
            Ending::Answer => {
                (has_output(outcome) || case.input_size() > 0)
                    && !interface.describes_itself(&outcome.stdout)
            }
            Ending::Error => {
                let is_switch = matches!(*self, Self::Option(flag) if interface.flags[flag].takes == Takes::Nothing);
                known_to_work && (is_switch || matches!(self, Self::Choice(..)))
            }
            Ending::Usage => false,
        }
    }
}

impl Inventory {
    /// Runs a case without an item, and with other values in its place. Unless `is_thorough`, the
    /// first control that gives another outcome is the last.
    pub fn effect(
        &self,
        search: &Search<'_>,
        item: &Item,
        (case, outcome): (&Case, &Outcome),
        is_thorough: bool,
    ) -> Result<Effect> {
        let mut effect = Effect::default();
        for control in self.controls(search.reference().interface(), item, case) {
            let run = search.run_sized(&control)?;
            effect.cost += search.cost(&control, &run);
            match search.reference().policy().compare(outcome, &run.outcome) {
                Some(_) => effect.failed += 1,
                None => effect.passed += 1,
            }
            // Where a misspelt keyword changes nothing, no other will.
            if effect.failed > 0 && !is_thorough && !matches!(item, Item::Repeat(_))
                || effect.failed == 0 && matches!(item, Item::Keyword(_))
            {
                break;
            }
        }
        // Where only one of its uses counts, an option might as well be given once.
        if matches!(item, Item::Repeat(_)) && effect.passed > 0 {
            effect.failed = 0;
        }
        Ok(effect)
    }

    /// Whether the data of a case is beside the point of its one keyword, as numbers are for
    /// `basename`: two others that are easily mixed up with it give the same outcome. Also says what that cost.
    pub fn misses_the_point(
        &self,
        search: &Search<'_>,
        (case, outcome): (&Case, &Outcome),
    ) -> Result<(bool, u64)> {
        let interface = search.reference().interface();
        let used =
            self.used(interface, case).into_iter().find_map(|item| match &self.items[item] {
                Item::Keyword(word) => {
                    self.lookalikes.get_key_value(word).filter(|(_, it)| it.len() > 1)
                }
                _ => None,
            });
        let Some((word, others)) = used.filter(|_| self.script != Slot::Data) else {
            return Ok((false, 0));
        };
        let (mut fields, mut cost) = (Field::all(case, interface), 0);
        fields.retain(|field| field.slot == self.script);
        for turn in 0..2 {
            let mut control = case.clone();
            let other = &others[(hash(case) % 1000 + turn) as usize % others.len()];
            rename_word(&mut control, &fields, word, other);
            let run = search.run_sized(&control)?;
            cost += search.cost(&control, &run);
            if run.outcome != *outcome {
                return Ok((false, cost));
            }
        }
        Ok((true, cost))
    }

    /// What a rewrite that lacks an item, or mixes it up with another, would take a case to be.
    fn controls(&self, interface: &Interface, item: &Item, case: &Case) -> Vec<Case> {
        let fields = Field::all(case, interface);
        // The case with each value of an option changed, if `change` knows how.
        let with_values = |change: Change<'_>| {
            let mut other = case.clone();
            for field in &fields {
                if let Slot::Value { flag, .. } = field.slot
                    && let Some(value) = change(flag, field.get(case))
                {
                    field.set(&mut other, value);
                }
            }
            other
        };
        let renamed = |word: &[u8], with: &[u8]| {
            let mut other = case.clone();
            rename_word(&mut other, &fields, word, with);
            other
        };
        let mut controls: Vec<Case> = match item {
            Item::Option(flag) => vec![interface.without_flag(case, *flag)],
            Item::Repeat(flag) => interface.without_one_use(case, *flag),
            Item::Variable(name) => {
                let mut other = case.clone();
                other.env.remove(name);
                vec![other]
            }
            Item::Command(command) => {
                let own = interface.commands[*command].as_bytes();
                let instead = |name: &String| {
                    let args = case
                        .args
                        .iter()
                        .map(|arg| if arg == own { name.as_bytes().to_vec() } else { arg.clone() });
                    Case { args: args.collect(), ..case.clone() }
                };
                interface
                    .commands
                    .iter()
                    .take(MAX_OTHERS)
                    .chain([&String::new()])
                    .map(instead)
                    .collect()
            }
            Item::Choice(own, choice) => {
                let instead = |other: &Vec<u8>| {
                    with_values(&|flag, value| {
                        (flag == *own && value == choice).then(|| other.clone())
                    })
                };
                let others = self.values[*own].choices.iter().take(MAX_OTHERS).map(instead);
                others.chain([interface.without_flag(case, *own)]).collect()
            }
            Item::Unit(unit) => {
                let all = self
                    .values
                    .iter()
                    .find(|values| values.units.contains(unit))
                    .map_or(&[][..], |it| &it.units);
                // Those that start alike, as `kB` and `KiB` do, are the likeliest to be mixed up.
                let mut others =
                    Vec::from_iter(all.iter().map(Vec::as_slice).chain([b"".as_slice()]));
                others.sort_by_key(|other| {
                    other.first().is_some_and(|first| !first.eq_ignore_ascii_case(&unit[0]))
                });
                let instead = |other: &[u8]| {
                    with_values(&|flag, value| {
                        (self.unit_in(flag, value)? == unit)
                            .then(|| [&value[..value.len() - unit.len()], other].concat())
                    })
                };
                others.into_iter().take(MAX_OTHERS).map(instead).collect()
            }
            Item::Keyword(word) => {
                let mut others = Vec::from_iter(self.items.iter().filter_map(|item| match item {
                    Item::Keyword(other) if other != word => Some(other),
                    _ => None,
                }));
                // Those that have given the same answer come first, then again those that start
                // alike, and the rest in an order of this word's own.
                let alike = self.lookalikes.get(word).map_or(&[][..], Vec::as_slice);
                others.sort_by_cached_key(|other| {
                    (!alike.contains(other), other.get(..3) != word.get(..3), hash((word, other)))
                });
                let others =
                    others.into_iter().take(MAX_OTHERS / 2).map(|other| renamed(word, other));
                [renamed(word, &[b"zq", &word[..]].concat())].into_iter().chain(others).collect()
            }
            Item::Sign(sign) => {
                // The call is left out, or the parameter. Another operator could make a loop endless.
                let other = if sign[0].is_ascii_alphabetic() { b"" } else { GARBAGE };
                vec![with_other_sign(interface, (self.script, case), sign, other)]
            }
        };
        controls.retain(|control| control != case);
        controls
    }
}
