//! Cases that are tried once each, by plan rather than by chance.

use std::collections::VecDeque;

use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::Case;
use strum::VariantArray;

use super::structure::CaseEditor;
use super::text::TextEditor;
use super::values::Format;
use super::{Field, Generator, Hint, Slot};
use crate::interface::{Role, Takes};

/// The most snippets of the docs that are each tried as an argument and as input.
const MAX_SNIPPETS: usize = 1200;

/// How often each form of the manual is tried, and each word that the program may know.
const FORM_TRIES: usize = 10;
const WORD_TRIES: usize = 5;

/// One planned change, to be made to a case that works.
#[derive(Clone, Debug)]
pub enum Attempt {
    /// A flag, with a value if it takes one.
    Flag(usize, Option<Vec<u8>>),
    /// Text as the first operand, or as the input.
    Text(Slot, Vec<u8>),
    /// A form of the manual, or a single word, somewhere in the first operand or the input.
    Form(Vec<u8>),
    /// A change that a run of this case suggested.
    Hint(Case, Hint),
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
        let forms = self.interface.vocabulary.forms.list.iter().map(|form| (form, FORM_TRIES));
        let words =
            self.memory.likely_words.iter().take(MAX_SNIPPETS).map(|word| (word, WORD_TRIES));
        for (index, (form, tries)) in forms.chain(words).enumerate() {
            ranked.extend(
                (0..tries).map(|turn| (4 + index % 8 + 8 * turn, Attempt::Form(form.clone()))),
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
            Attempt::Hint(_, hint) => hint.apply(&mut case, *self, rng)?,
        }
        Some(case)
    }

    /// Puts a form where a case has its script: in its first operand if it has one, and else in its input.
    fn try_form(&self, case: &mut Case, form: &[u8], rng: &mut Rng) -> Option<()> {
        let fields = Field::all(case, self.interface);
        let script = fields.iter().find(|field| field.slot == Slot::Operand(0));
        let field = script.or_else(|| fields.iter().rfind(|field| field.slot == Slot::Data))?;
        let text = TextEditor { generator: *self, slot: field.slot, rng }
            .with_form(field.get(case), form)?;
        field.set(case, text);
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
