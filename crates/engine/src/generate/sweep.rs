//! Cases that are tried once each, by plan rather than by chance.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::Case;
use strum::VariantArray;

use super::library::{self, Kind};
use super::structure::CaseEditor;
use super::text::TextEditor;
use super::values::Format;
use super::{Field, Frame, Generator, Hint, Slot, Twist, pick};
use crate::interface::{Interface, Role, Takes};

/// The most snippets of the docs that are each tried as an argument and as input.
const MAX_SNIPPETS: usize = 1200;

/// How often each form of the manual is tried, and each word that the program may know.
const FORM_TRIES: usize = 10;
const WORD_TRIES: usize = 2;
/// The most examples of the docs that are tried on other data.
const MAX_EXAMPLES: usize = 300;
/// How often an idiom is tried, or an example that shows no data of its own.
const EXAMPLE_TRIES: usize = 6;

/// One planned change, to be made to a case that works.
#[derive(Clone, Debug)]
pub enum Attempt {
    /// A flag, with a value if it takes one.
    Flag(usize, Option<Vec<u8>>),
    /// Text as the first operand, or as the input.
    Text(Slot, Vec<u8>),
    /// A form of the manual, or a single word, somewhere in the first operand or the input.
    Form(Vec<u8>),
    /// One of the library's idioms in place of the script.
    Idiom(Cow<'static, str>),
    /// A word or the form of a call, in the place of a keyword.
    Frame(Arc<Frame>, Vec<u8>),
    /// A command from the docs, which seldom show its input, on other data.
    Example(Case),
    /// A file of settings from the docs, under a name that the program may look for.
    Settings(RelPath, Vec<u8>),
    /// A change that a run of this case suggested.
    Hint(Case, Hint),
    /// A case that worked before it was given this twist.
    Twist(Twist, Case),
}

/// Cases for a program of which nothing is known: nothing, and each common format as input and as a file.
pub fn blind_seeds() -> Vec<Case> {
    let mut rng = Rng::with_seed(3);
    let mut seeds = Vec::new();
    for &format in Format::VARIANTS {
        let data = [format.document(&mut rng), b"\n".to_vec()].concat();
        seeds.extend(cases_for_file("input.txt", &data));
        seeds.extend(
            ["1", "a"].map(|operand| Case { stdin: data.clone(), ..Case::with_args([operand]) }),
        );
    }
    seeds.extend([
        Case::default(),
        Case::with_args(["--help"]),
        Case::with_args(["--no-such-option"]),
    ]);
    seeds
}

/// The cases that give a program these bytes as its input, and as a file argument.
pub fn cases_for_file(name: impl AsRef<[u8]>, contents: &[u8]) -> Vec<Case> {
    let as_file = RelPath::new(name).ok().map(|path| Case {
        args: vec![path.as_bytes().to_vec()],
        files: [(path, Entry::File(contents.to_vec()))].into(),
        ..Case::default()
    });
    [Case { stdin: contents.to_vec(), ..Case::default() }].into_iter().chain(as_file).collect()
}

/// A file of settings, half of the time without a few of them, since one may hide the effect of others.
fn some_settings(text: &[u8], rng: &mut Rng) -> Vec<u8> {
    let is_whole = rng.bool();
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines
        .filter(|line| is_whole || !line.contains(&b'=') || rng.u8(..3) > 0)
        .flatten()
        .copied()
        .collect()
}

impl Generator<'_> {
    /// Each flag with each of its described values, and each snippet of the docs, the likeliest first.
    pub(crate) fn sweep(&self) -> VecDeque<Attempt> {
        let mut ranked: Vec<(usize, Attempt)> = Vec::new();
        for (index, flag) in self.interface.flags.iter().enumerate() {
            ranked.extend((0..3).map(|rank| (rank, Attempt::Flag(index, None))));
            if flag.takes != Takes::Nothing {
                // A value that nothing accepts draws an error, which may list the valid ones.
                let values = [b"2".to_vec(), b"unknown".to_vec()]
                    .into_iter()
                    .chain(flag.values.iter().cloned());
                ranked.extend(
                    values
                        .enumerate()
                        .map(|(rank, value)| (rank, Attempt::Flag(index, Some(value)))),
                );
            }
        }
        let snippets = &self.interface.vocabulary.snippets;
        let chosen = snippets
            .iter()
            .filter(|snippet| !snippet.starts_with(b"--"))
            .step_by(snippets.len() / MAX_SNIPPETS + 1);
        for (index, snippet) in chosen.enumerate() {
            ranked.push((3 + index % 20, Attempt::Text(Slot::Operand(0), snippet.clone())));
            if snippet.len() > 12 {
                ranked.push((8 + index % 20, Attempt::Text(Slot::Data, snippet.clone())));
            }
        }
        let described = &self.interface.vocabulary.forms;
        // Nothing but its form leads to a sign, while a keyword is also tried as a word.
        let tries = |form| FORM_TRIES * if described.sign_of(form).is_some() { 3 } else { 1 };
        let forms = described.list.iter().map(|form| (form, tries(form)));
        let words =
            self.memory.likely_words.iter().take(MAX_SNIPPETS).map(|word| (word, WORD_TRIES));
        for (index, (form, tries)) in forms.chain(words).enumerate() {
            ranked.extend(
                (0..tries).map(|turn| (4 + index % 8 + 8 * turn, Attempt::Form(form.clone()))),
            );
        }
        for turn in 0..EXAMPLE_TRIES {
            let about_variables = described.variables.iter().map(|name| {
                Cow::Owned(library::variable_idiom(&String::from_utf8_lossy(name), turn))
            });
            let idioms = library::idioms().map(Cow::Borrowed).chain(about_variables);
            ranked.extend(idioms.map(|idiom| (2 + 4 * turn, Attempt::Idiom(idiom))));
        }
        for (index, example) in self.commands_in_docs().into_iter().enumerate() {
            let tries = if example.input_size() == 0 { EXAMPLE_TRIES } else { 2 };
            ranked.extend(
                (0..tries)
                    .map(|turn| (2 + index / 40 + 8 * turn, Attempt::Example(example.clone()))),
            );
        }
        for (name, text) in self.interface.vocabulary.settings() {
            ranked.extend(
                (0..2 * FORM_TRIES)
                    .map(|turn| (turn / 3, Attempt::Settings(name.clone(), text.to_vec()))),
            );
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, attempt)| attempt).collect()
    }

    /// The case that an attempt stands for, where `base` is a case that works.
    pub(crate) fn try_out(&self, attempt: &Attempt, base: &Case, rng: &mut Rng) -> Option<Case> {
        let mut case = match attempt {
            Attempt::Hint(case, _) => case.clone(),
            _ => base.clone(),
        };
        match attempt {
            Attempt::Flag(flag, value) => {
                if let Some(command) = self.interface.flags[*flag]
                    .command
                    .map(|command| self.interface.commands[command].as_bytes())
                    && !case.args.iter().any(|arg| arg == command)
                {
                    case.args = vec![command.to_vec()];
                }
                CaseEditor { generator: *self, case: &mut case, rng }
                    .add_option(*flag, value.as_deref());
            }
            Attempt::Text(slot, text) => {
                let field = Field::all(&case, self.interface)
                    .into_iter()
                    .rfind(|field| field.slot == *slot)?;
                field.set(&mut case, text.clone());
            }
            Attempt::Form(word) if self.interface.is_keyword(word) => return None,
            Attempt::Form(form) => self.try_form(&mut case, form, rng)?,
            Attempt::Idiom(idiom) => self.try_idiom(&mut case, idiom, rng)?,
            Attempt::Twist(_, twisted) => return Some(twisted.clone()),
            Attempt::Frame(frame, candidate) => return self.in_frame(frame, candidate, rng),
            Attempt::Example(example) => return self.on_other_data(example, base, rng),
            Attempt::Settings(name, text) => {
                // Options would override the settings.
                case = self
                    .interface
                    .flags_of(base)
                    .into_iter()
                    .fold(case, |case, flag| self.interface.without_flag(&case, flag));
                let field = Field::data(&case, self.interface)?;
                let path = field.file()?.as_bytes();
                let kind =
                    Kind::VARIANTS.iter().find(|kind| path.ends_with(kind.extension().as_bytes()));
                // A setting may refuse what the library's data has, so the case's own gets its turn.
                if let Some(kind) = kind.filter(|_| rng.bool()) {
                    field.set(&mut case, kind.sample(rng.usize(100..900), rng));
                }
                case.files.insert(name.clone(), Entry::File(some_settings(text, rng)));
            }
            Attempt::Hint(_, hint) => hint.apply(&mut case, *self, rng)?,
        }
        Some(case)
    }

    /// Some examples of the docs, and the spans of code there that may be two or three operands.
    fn commands_in_docs(&self) -> Vec<Case> {
        let Interface { examples, vocabulary, .. } = self.interface;
        let spans =
            vocabulary.snippets.iter().map(|span| Vec::from_iter(span.split(|&byte| byte == b' ')));
        let are_operands = |words: &Vec<&[u8]>| {
            (2..=3).contains(&words.len())
                && vocabulary.names.contains(words[0])
                && words[1].first().is_some_and(u8::is_ascii_digit)
        };
        let examples = examples.iter().step_by(examples.len() / MAX_EXAMPLES + 1).cloned();
        examples.chain(spans.filter(are_operands).take(MAX_EXAMPLES).map(Case::with_args)).collect()
    }

    /// An example with the data of `base` or an ordinary table, and often with numbers that so little data has room for.
    fn on_other_data(&self, example: &Case, base: &Case, rng: &mut Rng) -> Option<Case> {
        let data = match rng.u8(..3) {
            0 => pick(&[Kind::Tsv, Kind::Tsv, Kind::Csv, Kind::Prose], rng)?.sample(120, rng),
            1 if example.input_size() == 0 => Kind::Grid.sample(120, rng),
            _ => Field::data(base, self.interface)?.get(base).to_vec(),
        };
        let mut case = example.clone();
        for arg in case
            .args
            .iter_mut()
            .filter(|arg| arg.len() < 6 && !arg.iter().any(u8::is_ascii_alphabetic))
        {
            arg.iter_mut()
                .filter(|byte| (b'4'..=b'9').contains(byte))
                .for_each(|digit| *digit = rng.u8(b'1'..=b'3'));
        }
        let is_file = |arg: &&Vec<u8>| {
            arg.first().is_some_and(u8::is_ascii_alphabetic)
                && arg
                    .iter()
                    .rposition(|&byte| byte == b'.')
                    .is_some_and(|dot| arg[dot + 1..].iter().all(u8::is_ascii_alphanumeric))
        };
        match case.args.last().filter(is_file).and_then(|name| RelPath::new(name).ok()) {
            Some(path) => {
                (case.stdin, case.files) = (Vec::new(), [(path, Entry::File(data))].into())
            }
            None => Field::place_for_data(&case, self.interface)?.set(&mut case, data),
        }
        Some(case)
    }

    /// Where a case has its script: in its first operand, unless that is a dash, and else in its input.
    fn script(&self, case: &Case) -> Option<Field> {
        let mut fields = Field::all(case, self.interface).into_iter();
        fields
            .find(|field| field.slot == Slot::Operand(0) && field.get(case) != b"-")
            .or_else(|| Field::place_for_data(case, self.interface))
    }

    fn try_idiom(&self, case: &mut Case, idiom: &str, rng: &mut Rng) -> Option<()> {
        let field = self.script(case)?;
        // A script that reads cannot itself come on standard input.
        let idiom = match idiom.strip_prefix(library::READS) {
            Some(_) if field.is_stdin() => return None,
            Some(rest) => {
                case.stdin = format!("{}\n", rng.u8(2..100)).into_bytes();
                rest
            }
            None => idiom,
        };
        let text =
            TextEditor { generator: *self, slot: field.slot, rng }.idiom(field.get(case), idiom);
        field.set(case, text);
        Some(())
    }

    fn try_form(&self, case: &mut Case, form: &[u8], rng: &mut Rng) -> Option<()> {
        let field = self.script(case)?;
        let text = TextEditor { generator: *self, slot: field.slot, rng }
            .with_form(field.get(case), form)?;
        field.set(case, text);
        // Some forms need a library or a mode that a switch turns on.
        let switch =
            self.flag(None, rng).filter(|&flag| self.interface.flags[flag].takes == Takes::Nothing);
        if let Some(flag) = switch.filter(|_| field.is_stream() && rng.bool()) {
            CaseEditor { generator: *self, case, rng }.add_option(flag, None);
        }
        // The other operands may have belonged to what stood there before.
        if let Some(at) = field.arg().filter(|_| rng.u8(..4) == 0) {
            let parts = self.interface.parse(&case.args).into_iter().rev();
            for part in parts.filter(|part| part.role == Role::Operand && part.args.start > at) {
                case.args.remove(part.args.start);
            }
        }
        Some(())
    }
}
