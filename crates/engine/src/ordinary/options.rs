//! Gives an ordinary command its options, with the values that people commonly give them.

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Entry, RelPath};

use super::{Drawing, other_numbers};
use crate::generate::{library, pick};
use crate::interface::{Field, Part, Role, Takes};
use crate::inventory::Item;

const COMMON_NUMBERS: [u64; 18] = [0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10, 16, 20, 80];
const ROUND_NUMBERS: [u64; 8] = [32, 40, 64, 100, 256, 1000, 1024, 4096];
const SEPARATORS: [&[u8]; 6] = [b",", b",", b";", b":", b"|", b"\t"];
const SHORT_TEXTS: [&str; 6] = ["N/A", "-", "x", "#", "0", "B"];
/// How many options a command gets beside those of its model and those that are wished for.
const ADDED: [usize; 8] = [0, 0, 0, 1, 1, 1, 2, 3];

impl Drawing<'_> {
    /// Takes away some of the model's options, and gives others new values.
    pub(super) fn drop_options(&mut self) {
        for flag in self.interface.flags_of(&self.case) {
            let is_reader = self.search.round_trips().iter().any(|trip| trip.flag == flag);
            match self.rng.u8(..8) {
                0 | 1 if !is_reader => self.case = self.interface.without_flag(&self.case, flag),
                2 | 3 => drop(self.set_option(flag, None)),
                _ => {}
            }
        }
    }

    pub(super) fn add_options(&mut self, wished: usize) {
        for _ in wished / 2..ADDED[self.rng.usize(..ADDED.len())] {
            self.add_any_option();
        }
        let variables = &self.ordinary.inventory.variables;
        let mut known = variables.iter().filter(|(_, values)| !values.is_empty());
        if self.rng.u8(..12) == 0
            && let Some((name, _)) = known.nth(self.rng.usize(..=variables.len()))
        {
            self.set_variable(name);
        }
    }

    /// Adds a documented option that applies under this command's subcommand.
    pub(super) fn add_any_option(&mut self) -> Option<()> {
        let command = Part::command(&self.interface.parse(&self.case.args));
        let all = self.ordinary.inventory.values.iter().zip(&self.interface.flags).enumerate();
        let usable = all.filter(|(_, (values, flag))| {
            values.is_feature && [None, command].contains(&flag.command)
        });
        let flag = *pick(&Vec::from_iter(usable.map(|(flag, _)| flag)), self.rng)?;
        self.set_option(flag, None)
    }

    /// Makes the command use an item.
    pub(super) fn put_in(&mut self, item: &Item) -> Option<()> {
        match item {
            Item::Command(command) => {
                self.set_command(*command);
                Some(())
            }
            // The rest of the model may depend on the value that it has.
            Item::Option(flag)
                if self.interface.flags_of(&self.case).contains(flag) && self.rng.bool() =>
            {
                Some(())
            }
            Item::Option(flag) => self.set_option(*flag, None),
            Item::Choice(flag, choice) => self.set_option(*flag, Some(choice.clone())),
            Item::Unit(unit) => {
                let values = self.ordinary.inventory.values.iter().enumerate();
                let flags = Vec::from_iter(
                    values.filter(|(_, values)| values.units.contains(unit)).map(|(flag, _)| flag),
                );
                let (flag, count) = (*pick(&flags, self.rng)?, self.rng.u8(1..=4));
                self.set_option(flag, Some([count.to_string().as_bytes(), unit].concat()))
            }
            Item::Variable(name) => self.set_variable(name),
            Item::Keyword(word) => self.put_keyword(word),
        }
    }

    fn set_command(&mut self, command: usize) {
        let parts = self.interface.parse(&self.case.args);
        let old = parts.iter().find(|part| matches!(part.role, Role::Command(_)));
        self.case.args.splice(
            old.map_or(0..0, |part| part.args.clone()),
            [self.interface.commands[command].clone().into()],
        );
    }

    /// Variables that are documented side by side tend to take the same values.
    fn set_variable(&mut self, name: &[u8]) -> Option<()> {
        let known = &self.ordinary.inventory.variables;
        let value = match pick(&known[name], self.rng) {
            Some(value) => value.clone(),
            None if self.rng.u8(..3) == 0 => self.number().to_string().into_bytes(),
            None => {
                let shown = self.interface.vocabulary.variables[name]
                    .iter()
                    .chain(known.values().flatten());
                (*pick(&Vec::from_iter(shown), self.rng)?).clone()
            }
        };
        self.case.env.insert(name.to_vec(), value);
        Some(())
    }

    /// Gives the command a flag in place of any earlier use of it, with `value` or a common one.
    fn set_option(&mut self, flag: usize, value: Option<Vec<u8>>) -> Option<()> {
        let (described, values) =
            (&self.interface.flags[flag], self.ordinary.inventory.values.get(flag)?);
        if let Some(command) = described.command {
            self.set_command(command);
        }
        let value = match described.takes {
            Takes::Nothing => None,
            Takes::Optional
                if value.is_none() && described.placeholder != "#" && self.rng.u8(..3) == 0 =>
            {
                None
            }
            Takes::Optional => value.or_else(|| self.value(flag)),
            Takes::Values(count) => {
                match value.or_else(|| (count == 1).then(|| self.value(flag)).flatten()) {
                    Some(value) => Some(value),
                    // Where no value is known to be common, one that has worked will do.
                    None => {
                        let other = pick(&values.cases, self.rng)?;
                        let parts = self.interface.parse(&other.args);
                        let part = parts.iter().find(|part| part.flags().last() == Some(flag))?;
                        self.case = self.interface.without_flag(&self.case, flag);
                        self.interface.borrow_option(&mut self.case, other, part, self.rng);
                        return Some(());
                    }
                }
            }
        };
        // Some options may be given twice, and of others the last counts.
        if self.rng.u8(..10) > 0 {
            self.case = self.interface.without_flag(&self.case, flag);
        }
        let args = self.interface.spell_plainly(flag, value.as_deref(), self.rng);
        self.interface.insert_option(&mut self.case, args, self.rng);
        Some(())
    }

    fn value(&mut self, flag: usize) -> Option<Vec<u8>> {
        let (described, values) =
            (&self.interface.flags[flag], &self.ordinary.inventory.values[flag]);
        let name = format!("{} {}", described.label(), described.placeholder).to_ascii_lowercase();
        if ["delim", "separat"].iter().any(|word| name.contains(word)) && values.choices.len() < 2 {
            return Some(self.separator());
        }
        let has_others = !values.others.is_empty();
        Some(match self.rng.u8(..10) {
            _ if described.takes_file() || name.contains("filename") => {
                return self.file_name(values.is_free);
            }
            0..7 if !values.choices.is_empty()
                && (!values.takes_numbers || self.rng.u8(..3) == 0) =>
            {
                pick(&values.choices, self.rng)?.clone()
            }
            0..7 if values.takes_numbers => {
                let unit = pick(&values.units, self.rng).filter(|_| self.rng.u8(..3) == 0);
                let number = if unit.is_some() { self.rng.u64(1..=4) } else { self.number() };
                [number.to_string().as_bytes(), unit.map_or(&[], Vec::as_slice)].concat()
            }
            0..4 if values.is_free
                && let Some(word) = self.word_of_data() =>
            {
                word
            }
            0..5 if values.is_free && !has_others => library::word(self.rng).into(),
            _ if values.is_free && (!has_others || self.rng.u8(..4) == 0) => {
                match pick(&described.values, self.rng) {
                    Some(shown) if self.rng.bool() => shown.clone(),
                    _ => (*pick(&SHORT_TEXTS, self.rng)?).into(),
                }
            }
            _ if has_others => {
                let value = pick(&values.others, self.rng)?;
                if self.rng.bool() { value.clone() } else { other_numbers(value, self.rng) }
            }
            _ if values.takes_numbers => self.number().to_string().into_bytes(),
            _ => pick(&values.choices, self.rng)?.clone(),
        })
    }

    /// A pattern, a name or a key is most often a word of the data.
    fn word_of_data(&mut self) -> Option<Vec<u8>> {
        let data = Field::data(&self.case, self.interface)?.get(&self.case).to_vec();
        let lead = data.first().filter(|first| first.is_ascii_punctuation() && self.rng.bool());
        self.word_after(lead.map_or(&[], std::slice::from_ref), &data)
    }

    fn number(&mut self) -> u64 {
        match self.rng.u8(..10) {
            0..7 => COMMON_NUMBERS[self.rng.usize(..COMMON_NUMBERS.len())],
            7 => ROUND_NUMBERS[self.rng.usize(..ROUND_NUMBERS.len())],
            _ => library::number(3, self.rng),
        }
    }

    /// A separator of fields, which most often takes the place of the one that the data has.
    fn separator(&mut self) -> Vec<u8> {
        let new = SEPARATORS[self.rng.usize(..SEPARATORS.len())];
        if self.rng.u8(..4) > 0
            && let Some(field) = Field::data(&self.case, self.interface)
        {
            let text = field.get(&self.case);
            let first = text.lines().next().unwrap_or_default();
            let old = [b"\t", b",", b";", b" "].into_iter().find(|old| first.contains_str(old));
            if let Some(text) = old.map(|old| text.replace(old, new)) {
                field.set(&mut self.case, text);
            }
        }
        new.to_vec()
    }

    /// A name that need not exist, or now and then a file to read that is like the data. It is more
    /// often right to borrow a file that has worked.
    fn file_name(&mut self, is_free: bool) -> Option<Vec<u8>> {
        let name = self.new_name();
        if !is_free {
            let data = Field::data(&self.case, self.interface).filter(|_| self.rng.u8(..3) == 0)?;
            let contents = Entry::File(data.get(&self.case).to_vec());
            self.case.files.insert(RelPath::new(&name).ok()?, contents);
        }
        Some(name)
    }
}
