//! Brings a small case into a standard form, so that one fault tends to end in one case.

use std::collections::BTreeSet;

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::{Case, Result};

use super::Shrinker;
use crate::interface::{Field, Part, Role, rename_word};
use crate::syntax::is_word_byte;

/// The most words of one case that are renamed.
const MAX_WORDS: usize = 12;

impl<F: FnMut(&Case) -> Result<bool>> Shrinker<'_, F> {
    /// Takes letters out of clusters such as `-tm`, and gives each option its shortest spelling.
    pub(super) fn simplify_options(&mut self) -> Result<()> {
        for part in self.interface.parse(&self.best.args).into_iter().rev() {
            let Part { args, role: Role::Option { names, attached } } = part else { continue };
            let arg = self.best.args[args.start].clone();
            if let [name] = &names[..] {
                let spellings = self.interface.spellings(name).iter();
                let shortest = spellings.min_by_key(|spelling| spelling.len());
                let value = attached.and_then(|start| arg.get(start..)).map(<[u8]>::to_vec);
                let words =
                    shortest.map(|spelling| spelling.clone().into_bytes()).into_iter().chain(value);
                self.attempt_edit(|case| drop(case.args.splice(args.start..=args.start, words)))?;
                continue;
            }
            for letter in (1..=names.len().min(arg.len() - 1)).rev() {
                self.attempt_edit(|case| {
                    case.args[args.start].remove(letter);
                })?;
            }
        }
        Ok(())
    }

    /// Shortens the names of files, and turns each word or number into `a` or `1` wherever it stands.
    pub(super) fn simplify_values(&mut self) -> Result<()> {
        for (path, letter) in self.best.files.clone().into_keys().zip(b'a'..=b'z') {
            let short = RelPath::new([letter])?;
            self.attempt_edit(|case| case.rename_file(&path, short))?;
        }
        let fields = Field::all(&self.best, self.interface);
        let texts = fields.iter().map(|field| field.get(&self.best));
        let runs = texts.flat_map(|text| {
            text.chunk_by(|left, right| is_word_byte(*left) && is_word_byte(*right))
        });
        let words: BTreeSet<Vec<u8>> =
            runs.filter(|run| is_word_byte(run[0])).map(<[u8]>::to_vec).collect();
        for word in words.iter().take(MAX_WORDS) {
            let plain: [&[u8]; 2] =
                if word[0].is_ascii_digit() { [b"1", b"2"] } else { [b"a", b"b"] };
            for with in plain {
                if self.attempt_edit(|case| rename_word(case, &fields, word, with))? {
                    break;
                }
            }
        }
        Ok(())
    }
}
