//! The documented features of a program, and whether a case shows the effect of one.
//!
//! Using an option is not testing it: on three bytes of input, most options change nothing. A case
//! tests a feature only if its outcome changes when the feature is taken away or given another value.

mod effect;
mod language;
mod probe;

use std::collections::BTreeMap;

pub use effect::Effect;
use mirrorfuzz_suite::{Case, Result};
use rayon::prelude::*;

use crate::interface::{Feature, Field, Interface, Part, Slot};
use crate::search::Search;

/// Bounds the work on a manual that mentions a great many variables.
const MAX_VARIABLES: usize = 40;
/// How much of each text is searched for keywords.
const REACH: usize = 8192;

/// One documented feature. Flags and subcommands are given by their index in the interface.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Command(usize),
    Option(usize),
    /// An option that the docs say may be given more than once, and each time counts.
    Repeat(usize),
    /// One of the few words that an option takes.
    Choice(usize, Vec<u8>),
    /// What may follow a number in an option's value, such as `KiB`.
    Unit(Vec<u8>),
    Variable(Vec<u8>),
    Keyword(Vec<u8>),
    /// A part of the language that is no word, such as `%=`. See [`signs_in`](crate::interface::signs_in).
    Sign(Vec<u8>),
}

/// What a flag was seen to take.
#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Whether it is documented and in scope, and does more than describe the program.
    pub is_feature: bool,
    pub choices: Vec<Vec<u8>>,
    /// Those of the choices that name one of the program's data files.
    pub data_names: Vec<Vec<u8>>,
    pub units: Vec<Vec<u8>>,
    /// Values in common forms, and those that people gave it.
    pub others: Vec<Vec<u8>>,
    pub takes_numbers: bool,
    /// Whether it takes any word at all.
    pub is_free: bool,
    /// The plainest cases that work with it.
    pub cases: Vec<Case>,
}

/// The features that a search has learned of, and the values that each takes.
pub struct Inventory {
    /// In order.
    pub items: Vec<Item>,
    /// By flag.
    pub values: Vec<Values>,
    /// For each documented variable, the values with which it was seen to have an effect.
    pub variables: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    /// Where a case has its script.
    script: Slot,
    /// For each keyword, those that were seen to give the same answer in its place.
    lookalikes: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
}

impl Item {
    /// Whether it is part of a script, and so cannot be added to any command as an option can.
    pub fn is_of_language(&self) -> bool {
        matches!(self, Self::Keyword(_) | Self::Sign(_))
    }

    /// The name in a report, which for all but repeats, choices, units and signs is also a test's label.
    pub fn name(&self, interface: &Interface) -> String {
        let text = String::from_utf8_lossy;
        let option = |flag: usize| {
            let flag = &interface.flags[flag];
            let command = flag.command.map(|command| format!("{} ", interface.commands[command]));
            command.unwrap_or_default() + flag.label()
        };
        match self {
            Self::Command(command) => interface.commands[*command].clone(),
            Self::Option(flag) => option(*flag),
            Self::Repeat(flag) => format!("{} twice", option(*flag)),
            Self::Choice(flag, value) => format!("{}={}", option(*flag), text(value)),
            Self::Unit(unit) => format!("unit:{}", text(unit)),
            Self::Variable(name) => format!("env:{}", text(name)),
            Self::Keyword(word) => format!("word:{}", text(word)),
            Self::Sign(sign) => format!("sign:{}", text(sign)),
        }
    }
}

impl Inventory {
    /// Tries each documented option and variable on cases that the search has seen to work.
    pub fn take(search: &Search<'_>) -> Result<Self> {
        let interface = search.reference().interface();
        let cases = probe::cases_by_flag(search).into_par_iter().enumerate();
        let values: Vec<Values> =
            cases.map(|(flag, cases)| probe::flag(search, flag, cases)).collect::<Result<_>>()?;
        let names = Vec::from_iter(interface.vocabulary.variables.keys().take(MAX_VARIABLES));
        let variables =
            names.into_par_iter().map(|name| Ok((name.clone(), probe::variable(search, name)?)));
        let variables: BTreeMap<_, _> = variables.collect::<Result<_>>()?;

        let is_documented = |word: &&Vec<u8>| interface.vocabulary.doc_words.contains(*word);
        let commands = (0..interface.commands.len())
            .filter(|&command| probe::is_command_in_scope(search, command));
        let mut items = Vec::from_iter(commands.map(Item::Command));
        for (flag, values) in values.iter().enumerate().filter(|(_, values)| values.is_feature) {
            items.push(Item::Option(flag));
            items.extend(interface.flags[flag].may_repeat().then_some(Item::Repeat(flag)));
            items.extend(values.choices.iter().map(|choice| Item::Choice(flag, choice.clone())));
            items.extend(values.units.iter().filter(is_documented).cloned().map(Item::Unit));
        }
        items.extend(variables.keys().cloned().map(Item::Variable));
        let is_value = |word: &Vec<u8>| {
            values.iter().any(|it| it.choices.contains(word) || it.units.contains(word))
        };
        let keywords =
            interface.keywords.iter().filter(is_documented).filter(|word| !is_value(word));
        items.extend(keywords.cloned().map(Item::Keyword));
        let script = language::script_slot(search);
        items.extend(language::known_signs(search, script)?.into_iter().map(Item::Sign));
        items.sort_unstable();
        items.dedup();
        Ok(Self {
            items,
            values,
            variables,
            script,
            lookalikes: language::lookalikes(search, script),
        })
    }

    /// Whether an item is surely a feature. A name in capitals in a manual may be no variable at all,
    /// a description may say "repeated" of lines, and a data file may be one that no manual promises.
    pub fn is_certain(&self, item: &Item) -> bool {
        match item {
            Item::Variable(name) => !self.variables[name].is_empty(),
            Item::Choice(flag, name) => !self.values[*flag].data_names.contains(name),
            other => !matches!(other, Item::Repeat(_)),
        }
    }

    /// The index of each item that a case uses, in order.
    pub fn used(&self, interface: &Interface, case: &Case) -> Vec<usize> {
        let flags = interface.flags_of(case);
        let item = |(at, &flag): (usize, &usize)| match flags[..at].contains(&flag) {
            true => Item::Repeat(flag),
            false => Item::Option(flag),
        };
        let mut items = Vec::from_iter(flags.iter().enumerate().map(item));
        items.extend(Part::command(&interface.parse(&case.args)).map(Item::Command));
        let fields = Field::all(case, interface);
        for field in &fields {
            if let Slot::Value { flag, .. } = field.slot {
                items.push(Item::Choice(flag, field.get(case).to_vec()));
                items.extend(
                    self.unit_in(flag, field.get(case)).map(|unit| Item::Unit(unit.to_vec())),
                );
            }
        }
        for feature in interface.features(case, REACH, |word| interface.is_keyword(word)) {
            match feature {
                Feature::Variable(name) => items.push(Item::Variable(name.to_vec())),
                Feature::Word(word, _) => items.push(Item::Keyword(word.to_vec())),
                Feature::Option { .. } | Feature::Command(_) => {}
            }
        }
        if matches!(self.items.last(), Some(Item::Sign(_))) {
            items.extend(
                language::signs_of(interface, self.script, case).into_iter().map(Item::Sign),
            );
        }
        let mut used =
            Vec::from_iter(items.iter().filter_map(|item| self.items.binary_search(item).ok()));
        used.sort_unstable();
        used.dedup();
        used
    }

    /// The unit with which a flag's value ends, after a number.
    fn unit_in(&self, flag: usize, value: &[u8]) -> Option<&[u8]> {
        let end = &value[value.iter().rposition(u8::is_ascii_digit)? + 1..];
        let units = &self.values.get(flag)?.units;
        let exact = units.iter().find(|unit| *unit == end);
        exact
            .or_else(|| units.iter().find(|unit| unit.eq_ignore_ascii_case(end)))
            .map(Vec::as_slice)
    }
}
