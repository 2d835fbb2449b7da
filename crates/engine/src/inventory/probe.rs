//! Finds out by trying which of the documented options are real, and which values they take.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::text::words::lists;
use mirrorfuzz_suite::{Case, Outcome, Result};

use super::Values;
use crate::generate::library::Kind;
use crate::interface::{Ending, Field, Part, Slot, Takes};
use crate::search::{Author, Search};
use crate::syntax::whole_words;
use crate::wording::wording_among;

/// A value that no program knows.
const NONSENSE: &str = "zqxj";
/// Options that print a fixed text about the program, which no hidden test could vary.
const ABOUT_ITSELF: &str = "--help --long-help --usage --version --license --licence --copyright";
/// A flag that takes none of these takes only a few numbers, if any.
const ODD_NUMBERS: [&str; 3] = ["3", "7", "100"];
const COMMON_FORMS: [&str; 15] = [
    "1",
    "2",
    "-2",
    "0x10",
    "1.5",
    "1-2",
    "1,2",
    "2-",
    "%.2f",
    "%8f",
    "%s",
    ",",
    ";",
    ":",
    "https://example.invalid/docs/",
];
/// Other units are tried only on a flag that takes one of the first few.
const UNITS: &str = "K kB KiB s % k KB Ki M MB MiB Mi G GB GiB Gi T TB TiB B b m h d ms";
const TELLING_UNITS: usize = 6;
/// How many working cases are kept for each flag, and how many others it is tried on.
const CASES: usize = 6;
const BASES: usize = 3;
const SAMPLE_SIZE: usize = 60;

/// For each flag, the plainest cases that work with it: those that people wrote, and then those of the search.
pub(super) fn cases_by_flag(search: &Search<'_>) -> Vec<Vec<Case>> {
    let interface = search.reference().interface();
    let written = search.examples().iter().map(|example| &example.case);
    let readers = search.round_trips().iter().map(|trip| &trip.reader);
    let mut cases = vec![Vec::new(); interface.flags.len()];
    for case in readers.chain(written).chain(search.plain_finds()) {
        for flag in interface.flags_of(case) {
            if cases[flag].len() < CASES {
                cases[flag].push(case.clone());
            }
        }
    }
    cases
}

pub(super) fn is_command_in_scope(search: &Search<'_>, command: usize) -> bool {
    let interface = search.reference().interface();
    let name = &interface.commands[command];
    let mut alone = Case::with_args([name.as_str()]);
    search.reference().scope().lead(&mut alone);
    let is_used = |case: &Case| Part::command(&interface.parse(&case.args)) == Some(command);
    let is_admitted = is_used(&alone) && search.admits(&alone)
        || search.corpus().entries.iter().any(|entry| is_used(&entry.case));
    is_admitted && !["help", "version"].contains(&name.as_str())
}

/// One flag, and a case that works without it.
struct Probe<'a> {
    search: &'a Search<'a>,
    flag: usize,
    base: Case,
    /// What the program does with [`NONSENSE`] as the value.
    refusal: Outcome,
}

/// What a flag takes. `cases` are known to work with it.
pub(super) fn flag(search: &Search<'_>, flag: usize, cases: Vec<Case>) -> Result<Values> {
    let interface = search.reference().interface();
    let described = &interface.flags[flag];
    let is_about_itself = described.spellings.iter().any(|name| lists(ABOUT_ITSELF, name));
    if is_about_itself && described.takes == Takes::Nothing
        || described.command.is_some_and(|command| !is_command_in_scope(search, command))
    {
        return Ok(Values::default());
    }
    let mut values = Values { cases, ..Values::default() };
    let under_command = |case: &&Case| {
        described.command.is_none_or(|it| Part::command(&interface.parse(&case.args)) == Some(it))
    };
    let bases =
        search.bases().iter().filter(under_command).take(BASES - 1).chain(values.cases.first());
    let mut bases = Vec::from_iter(bases.map(|case| interface.without_flag(case, flag)));
    if let (None, Some(command)) = (bases.first(), described.command) {
        bases.push(Case {
            args: vec![interface.commands[command].clone().into()],
            ..search.plain_case().clone()
        });
    }
    let worked = values.cases.first().and_then(|case| value_in(search, case, flag));
    let guess = worked.or_else(|| described.values.first().cloned()).unwrap_or_else(|| b"2".into());
    let value = matches!(described.takes, Takes::Values(_)).then_some(&guess[..]);
    let mut probe = Probe { search, flag, base: Case::default(), refusal: Outcome::default() };
    let mut endings = Vec::new();
    for base in bases {
        probe.base = base;
        let Some((ending, outcome)) = probe.run(value)? else { continue };
        if interface.describes_itself(&outcome.stdout)
            || outcome.end.is_success() && interface.describes_itself(&outcome.stderr)
        {
            return Ok(Values::default());
        }
        endings.push(ending);
        if ending == Ending::Answer {
            break;
        }
    }
    if value.is_some() && !endings.contains(&Ending::Answer) {
        probe.try_a_table()?;
    }
    // A manual also shows other programs' options, which this one refuses. So may the subcommand
    // with which the scope starts each case refuse an option of the whole program.
    let is_led_past = described.command.is_none()
        && Part::command(&interface.parse(&search.plain_case().args)).is_some()
        && !search.reference().scope().leading_args.is_empty();
    let is_real = endings.iter().any(|&ending| ending != Ending::Usage)
        || !values.cases.is_empty()
        || interface.is_in_help(flag) && !is_led_past;
    values.is_feature = !described.discovered && !endings.is_empty() && is_real;
    if values.is_feature && matches!(described.takes, Takes::Optional | Takes::Values(1)) {
        probe.learn_values(&mut values)?;
    }
    Ok(values)
}

/// A case with a few lines of another kind of data, if it has any.
fn with_data(search: &Search<'_>, case: &Case, kind: Kind) -> Option<Case> {
    let (field, mut case) = (Field::data(case, search.reference().interface())?, case.clone());
    field.set(&mut case, kind.sample(SAMPLE_SIZE, &mut Rng::with_seed(0)));
    Some(case)
}

fn value_in(search: &Search<'_>, case: &Case, wanted: usize) -> Option<Vec<u8>> {
    let mut fields = Field::all(case, search.reference().interface()).into_iter();
    let field =
        fields.find(|field| matches!(field.slot, Slot::Value { flag, .. } if flag == wanted))?;
    Some(field.get(case).to_vec())
}

impl Probe<'_> {
    /// What the program does with this value, unless a screen or the scope sets that aside.
    fn run(&self, value: Option<&[u8]>) -> Result<Option<(Ending, Outcome)>> {
        let (reference, mut case) = (self.search.reference(), self.base.clone());
        let (interface, rng) = (reference.interface(), &mut Rng::with_seed(0));
        interface.insert_option(&mut case, interface.spell_as_shown(self.flag, value), rng);
        reference.scope().lead(&mut case);
        if !self.search.admits(&case) {
            return Ok(None);
        }
        let run = self.search.run_sized(&case)?;
        let ending = interface.conventions.ending(&case, &run.outcome);
        Ok(reference.screen(&run).is_none().then_some((ending, run.outcome)))
    }

    /// Takes a table of numbers as the base's data, if the flag then works with the number of a column.
    fn try_a_table(&mut self) -> Result<()> {
        let Some(table) = with_data(self.search, &self.base, Kind::Grid) else { return Ok(()) };
        let before = std::mem::replace(&mut self.base, table);
        if !matches!(self.run(Some(b"2"))?, Some((Ending::Answer, _))) {
            self.base = before;
        }
        Ok(())
    }

    /// Whether the program takes a value. It takes a word too if it then finds fault with something else.
    fn accepts(&self, value: &[u8]) -> Result<bool> {
        Ok(match self.run(Some(value))? {
            Some((Ending::Answer, _)) => true,
            Some((Ending::Error, outcome)) if is_word(value) => {
                outcome != self.refusal && whole_words(&outcome.stderr, value).next().is_none()
            }
            _ => false,
        })
    }

    /// Those of `values` that the program takes, with `before` in front.
    fn accepted<'v>(
        &self,
        values: impl IntoIterator<Item = &'v [u8]>,
        before: &str,
    ) -> Result<Vec<Vec<u8>>> {
        let (mut accepted, mut tried) = (Vec::new(), BTreeSet::new());
        for value in values.into_iter().filter(|value| tried.insert(*value)) {
            if self.accepts(&[before.as_bytes(), value].concat())? {
                accepted.push(value.to_vec());
            }
        }
        Ok(accepted)
    }

    fn learn_values(&mut self, values: &mut Values) -> Result<()> {
        const MAX_LISTED: usize = 40;
        let interface = self.search.reference().interface();
        let described = &interface.flags[self.flag];
        let Some((ending, refusal)) = self.run(Some(NONSENSE.as_bytes()))? else { return Ok(()) };
        (values.is_free, self.refusal) = (ending == Ending::Answer, refusal);
        let written = self.search.examples().iter().filter(|it| it.author != Author::Derived);
        values.others.extend(written.filter_map(|it| value_in(self.search, &it.case, self.flag)));
        // A program may take a word for the number 0.
        values.takes_numbers = values.is_free
            && lists(
                "# N NUM NUMBER INT COUNT",
                &described.placeholder.replace(['[', ']', '=', '<', '>'], ""),
            );
        let glued = self.accepted(interface.glued_numbers(self.flag), "")?;
        values.choices.extend(glued.into_iter().filter(|_| described.takes == Takes::Optional));
        values.data_names = self.data_names()?;
        values.choices.extend(values.data_names.iter().cloned());
        values.is_free &= values.data_names.is_empty();
        if values.is_free || described.takes_file() {
            values.is_free &= !values.takes_numbers;
            return Ok(());
        }
        let bytes = |list: &'static [&str]| list.iter().map(|value| value.as_bytes());
        // A refusal may list what would have been taken.
        let listed =
            self.refusal.stderr.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
        let listed =
            listed.filter(|word| is_word(word) && interface.vocabulary.doc_words.contains(*word));
        let accepted = self.accepted(
            described.values.iter().map(Vec::as_slice).chain(listed.take(MAX_LISTED)),
            "",
        )?;
        values.takes_numbers = !self.accepted(bytes(&ODD_NUMBERS), "")?.is_empty();
        let takes_numbers = values.takes_numbers;
        let is_choice = |value: &Vec<u8>| {
            is_word(value) || !takes_numbers && value.iter().all(u8::is_ascii_digit)
        };
        // `-B#` takes digits alone, and what else follows may pass for more options.
        let is_meant =
            |value: &Vec<u8>| described.placeholder != "#" || value.iter().all(u8::is_ascii_digit);
        let (choices, others): (Vec<_>, Vec<_>) =
            accepted.into_iter().filter(is_meant).partition(is_choice);
        for choice in choices {
            // Where each letter is a switch, any word that is made of them passes.
            let backwards = Vec::from_iter(choice.iter().rev().copied());
            if is_word(&choice) && backwards != choice && self.accepts(&backwards)? {
                continue;
            }
            // A script or a pattern may happen to be a word, but a longer word is then refused in another way.
            let longer = [&choice[..], NONSENSE.as_bytes()].concat();
            let refusal = self.run(Some(&longer))?.map(|(_, outcome)| outcome.stderr);
            if !is_word(&choice)
                || refusal.is_some_and(|it| {
                    wording_among(&longer, &it) == wording_among(&longer, &self.refusal.stderr)
                })
            {
                values.choices.push(choice);
            }
        }
        values.others.extend(others.into_iter().chain(self.accepted(bytes(&COMMON_FORMS), "")?));
        if values.takes_numbers && !self.accepts(format!("2{NONSENSE}").as_bytes())? {
            values.units = self.units()?;
            // A unit may also stand alone, for one of it.
            values.choices.retain(|choice| {
                !values.units.iter().any(|unit| unit.eq_ignore_ascii_case(choice))
            });
        }
        // Some values, such as an offset from the end, need the input to be a file.
        if self.base.files.is_empty() && !self.base.stdin.is_empty() {
            let file =
                (RelPath::new("input.txt")?, Entry::File(std::mem::take(&mut self.base.stdin)));
            self.base.args.push(file.0.as_bytes().to_vec());
            self.base.files.extend([file]);
            values.others.extend(self.accepted(bytes(&COMMON_FORMS[..3]), "")?);
        }
        values.others.retain(is_meant);
        values.others.sort_unstable();
        values.others.dedup();
        Ok(())
    }

    /// The names of the program's data files, such as fonts or themes, with which it then works.
    fn data_names(&self) -> Result<Vec<Vec<u8>>> {
        const MAX_OF_A_KIND: usize = 40;
        let mut kinds: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for file in self.search.reference().oracle().data_files() {
            let name = file.file_stem().unwrap_or_default().as_encoded_bytes().to_vec();
            kinds.entry(file.extension().map(ToOwned::to_owned)).or_default().insert(name);
        }
        // Another option or a variable may have the program look elsewhere.
        let (mut taken, interface) = (Vec::new(), self.search.reference().interface());
        let base = Case { env: BTreeMap::new(), ..self.base.clone() };
        let flags = interface.flags_of(&base).into_iter();
        let base = flags.fold(base, |base, flag| interface.without_flag(&base, flag));
        let plain = Probe { base, refusal: Outcome::default(), ..*self };
        if kinds.is_empty()
            || matches!(plain.run(Some(NONSENSE.as_bytes()))?, Some((Ending::Answer, _)))
        {
            return Ok(taken);
        }
        for names in kinds.into_values() {
            let names = names.into_iter().filter(|name| is_word(name)).take(MAX_OF_A_KIND);
            for (index, name) in names.enumerate() {
                match plain.run(Some(&name))? {
                    Some((Ending::Answer, _)) => taken.push(name),
                    _ if index == 0 => break,
                    _ => {}
                }
            }
        }
        Ok(taken)
    }

    /// The units that may follow a number, each in one spelling: that of the docs, if they have one.
    fn units(&self) -> Result<Vec<Vec<u8>>> {
        const MAX_WORDS: usize = 60;
        let interface = self.search.reference().interface();
        let common = || UNITS.as_bytes().split_str(" ");
        if self.accepted(common().take(TELLING_UNITS), "2")?.is_empty() {
            return Ok(Vec::new());
        }
        let described = interface.flags.iter().flat_map(|flag| flag.values.iter().take(3));
        let words =
            described.filter(|word| word.iter().all(u8::is_ascii_alphabetic)).take(MAX_WORDS);
        let mut units = self.accepted(common().chain(words.map(Vec::as_slice)), "2")?;
        units.sort_by_key(|unit| {
            (unit.to_ascii_lowercase(), !interface.vocabulary.doc_words.contains(unit))
        });
        units.dedup_by(|a, b| a.len() > 1 && a.eq_ignore_ascii_case(b));
        Ok(units)
    }
}

fn is_word(value: &[u8]) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    value.len() > 1 && value[0].is_ascii_alphabetic() && value.iter().all(is_part)
}

/// The values with which a variable changes the outcome of a plain case, on its own data or on every byte.
pub(super) fn variable(search: &Search<'_>, name: &[u8]) -> Result<Vec<Vec<u8>>> {
    const MAX_VALUES: usize = 12;
    let interface = search.reference().interface();
    let shown = interface.vocabulary.variables[name].iter().map(Vec::as_slice).take(MAX_VALUES);
    let guesses = interface.likely_values(name);
    let candidates = BTreeSet::from_iter(
        shown.chain(guesses.iter().map(Vec::as_slice)).chain([b"1".as_slice(), b"20"]),
    );
    let mut bases = Vec::from_iter(search.bases().iter().take(BASES - 1).cloned());
    bases.extend(with_data(search, &bases[0], Kind::Bytes));
    for base in bases {
        let (before, mut found) = (search.run_sized(&base)?.outcome, Vec::new());
        let answer = |value: &[u8]| -> Result<Option<Outcome>> {
            let mut case = base.clone();
            case.env.insert(name.to_vec(), value.to_vec());
            let outcome = search.admits(&case).then(|| search.run_sized(&case)).transpose()?;
            Ok(outcome.map(|run| run.outcome).filter(|it| interface.conventions.answers(&case, it)))
        };
        // Where any text has the same effect, the variable is a switch, and people set it to 1.
        let any = answer(NONSENSE.as_bytes())?;
        for &value in &candidates {
            let outcome = answer(value)?.filter(|outcome| *outcome != before);
            found.extend(
                (outcome.is_some() && (outcome != any || value == b"1")).then(|| value.to_vec()),
            );
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}
