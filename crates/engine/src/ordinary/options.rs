//! Gives an ordinary command its options, with the values that people commonly give them.

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Entry, RelPath};

use super::{Drawing, other_numbers};
use crate::generate::{library, pick};
use crate::interface::{Field, Part, Role, Takes};
use crate::inventory::Item;

const COMMON_NUMBERS: [u64; 16] = [0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 10];
const ROUND_NUMBERS: [u64; 12] = [12, 16, 16, 20, 32, 40, 64, 80, 100, 256, 1000, 1024];
/// The words by which an option's description shows that people give it large numbers too.
const SIZES: &str = "bytes|octets|size|length|offset|width|limit|maximum|seed";
/// A command with this many options gets no more by chance.
const MOST_OPTIONS: usize = 3;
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
            if self.interface.flags_of(&self.case).len() + wished < MOST_OPTIONS {
                self.add_any_option();
            }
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
            Item::Option(flag) => self.set_last_option(*flag, None),
            Item::Repeat(flag) => self.set_option_twice(*flag),
            Item::Choice(flag, choice) => self.set_last_option(*flag, Some(choice.clone())),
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
            // Only a model brings one.
            Item::Sign(_) => Some(()),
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

    /// Variables whose names start alike tend to take the same values.
    fn set_variable(&mut self, name: &[u8]) -> Option<()> {
        let known = &self.ordinary.inventory.variables;
        let stem = &name[..name.rfind_byte(b'_').unwrap_or(name.len())];
        let kin = known.iter().filter(|(other, _)| stem.contains(&b'_') && other.starts_with(stem));
        let guesses = match self.rng.u8(..4) {
            _ if !known[name].is_empty() => known[name].clone(),
            0 => self.interface.vocabulary.variables[name].clone(),
            _ => kin.flat_map(|(_, values)| values.clone()).collect(),
        };
        // The code around a variable in the docs has options too, and words of the program's.
        let guesses = match guesses.iter().any(|it| it.starts_with(b"-")) && known[name].is_empty()
        {
            false if !guesses.is_empty() => guesses,
            _ => self.interface.likely_values(name),
        };
        let value = pick(&guesses, self.rng)?.clone();
        self.case.env.insert(name.to_vec(), value);
        Some(())
    }

    /// The same as [`set_option`](Self::set_option), mostly after the other options, so that it does not give way to them.
    fn set_last_option(&mut self, flag: usize, value: Option<Vec<u8>>) -> Option<()> {
        self.set_option(flag, value)?;
        let parts = self.interface.parse(&self.case.args);
        let part = parts.iter().rfind(|part| part.flags().eq([flag]))?;
        if self.rng.u8(..6) > 0 {
            let args = self.case.args.drain(part.args.clone()).collect();
            self.interface.append_option(&mut self.case, args);
        }
        Some(())
    }

    /// Gives the command two uses of a flag. Any word will do for some, but only one of the data has an effect.
    fn set_option_twice(&mut self, flag: usize) -> Option<()> {
        let is_free = self.ordinary.inventory.values.get(flag)?.is_free;
        let value =
            |this: &mut Self| (is_free && this.rng.u8(..8) > 0).then(|| this.word_of_data());
        let [first, second] = [value(self).flatten(), value(self).flatten()];
        self.set_option(flag, first)?;
        let parts = self.interface.parse(&self.case.args);
        let first = parts.iter().find(|part| part.flags().eq([flag]))?;
        let first = self.case.args[first.args.clone()].to_vec();
        self.set_option(flag, second)?;
        self.interface.insert_option(&mut self.case, first, self.rng);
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
            return pick(&SEPARATORS, self.rng).map(|separator| separator.to_vec());
        }
        let is_size = !values.units.is_empty() || described.speaks_of(SIZES);
        // Of a plain count, other forms such as `0x10` are seldom typed.
        let has_others = !values.others.is_empty()
            && (is_size || !values.takes_numbers || self.rng.u8(..3) == 0);
        Some(match self.rng.u8(..10) {
            0..7 if !values.data_names.is_empty() => pick(&values.data_names, self.rng)?.clone(),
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
                let number =
                    if unit.is_some() { self.rng.u64(1..=4) } else { self.number(is_size) };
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
                if values.takes_numbers && !is_size || self.rng.bool() {
                    value.clone()
                } else {
                    other_numbers(value, self.rng)
                }
            }
            _ if values.takes_numbers => self.number(is_size).to_string().into_bytes(),
            _ => pick(&values.choices, self.rng)?.clone(),
        })
    }

    /// A pattern, a name or a key is most often a word of the data.
    pub(super) fn word_of_data(&mut self) -> Option<Vec<u8>> {
        let data = Field::data(&self.case, self.interface)?.get(&self.case).to_vec();
        let lead =
            data.first().filter(|first| first.is_ascii_punctuation() && self.rng.u8(..4) > 0);
        self.word_after(lead.map_or(&[], std::slice::from_ref), &data)
    }

    fn number(&mut self, is_size: bool) -> u64 {
        match self.rng.u8(..20) {
            0..3 if is_size => library::number(3, self.rng),
            3..8 if is_size => ROUND_NUMBERS[self.rng.usize(..ROUND_NUMBERS.len())],
            8 => ROUND_NUMBERS[self.rng.usize(..4)],
            _ => COMMON_NUMBERS[self.rng.usize(..COMMON_NUMBERS.len())],
        }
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
