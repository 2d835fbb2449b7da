//! The choice of the functions that the model is asked about.

use std::collections::BTreeSet;

use mirrorfuzz_suite::{Error, Language, Result};
use rayon::prelude::*;

use crate::source::{SourceFile, Subject};

/// Which of a program's functions are asked about.
#[derive(Clone, Copy, Debug)]
pub struct Selection {
    /// Shorter functions are left out, since anyone would write them alike.
    pub min_lines: usize,
    pub max_lines: usize,
    /// The most to take from one program.
    pub functions: usize,
    /// Picks among them. With the same seed, a larger sample holds the smaller one.
    pub seed: u64,
}

impl Default for Selection {
    fn default() -> Self {
        Self { min_lines: 30, max_lines: usize::MAX, functions: 50, seed: 0 }
    }
}

/// A function as its authors wrote it.
#[derive(Clone, Debug)]
pub(super) struct Original {
    pub file: String,
    pub language: Language,
    pub name: String,
    pub owner: Option<String>,
    pub line: usize,
    pub signature_lines: usize,
    pub text: String,
}

impl Subject {
    /// How many functions qualify, and the sample of them. Those in `taken` do not qualify, and
    /// those that qualify are added to it, so that code which two programs share counts once.
    pub(super) fn functions(
        &self,
        selection: &Selection,
        taken: &mut BTreeSet<String>,
    ) -> Result<(usize, Vec<Original>)> {
        let mut found: Vec<_> = self.own_code()?.par_iter().flat_map(originals).collect();
        let longest = found.iter().map(|function| function.text.lines().count()).max();
        let lengths = selection.min_lines..=selection.max_lines;
        found.retain(|function| lengths.contains(&function.text.lines().count()));
        let of_right_length = found.len();
        // Overloads would be asked for in the same words.
        let mut asked = BTreeSet::new();
        found
            .retain(|function| asked.insert(function.key()) && taken.insert(function.text.clone()));
        if found.is_empty() {
            let cause = match longest {
                None => {
                    "no function in C, C++, Rust, Go, Python or Java, other than `main` and tests"
                        .to_owned()
                }
                Some(_) if of_right_length > 0 => {
                    "its functions are all in the target or in another baseline".to_owned()
                }
                Some(longest) if longest < selection.min_lines => format!(
                    "no function has {} lines (the longest has {longest}); lower --min-lines",
                    selection.min_lines
                ),
                Some(_) => "no function lies between --min-lines and --max-lines".to_owned(),
            };
            return Err(Error::bad_input(cause).at(self.folder.display()));
        }
        let qualified = found.len();
        found.sort_by_cached_key(|function| {
            *blake3::hash(format!("{} {}", selection.seed, function.key()).as_bytes()).as_bytes()
        });
        found.truncate(selection.functions);
        Ok((qualified, found))
    }
}

impl Original {
    /// Its name, with that of its type.
    pub fn full_name(&self) -> String {
        let joint =
            if matches!(self.language, Language::Cpp | Language::Rust) { "::" } else { "." };
        match &self.owner {
            Some(owner) => format!("{owner}{joint}{}", self.name),
            None => self.name.clone(),
        }
    }

    fn key(&self) -> String {
        format!("{} {}", self.file, self.full_name())
    }
}

fn originals(file: &SourceFile) -> Vec<Original> {
    let functions = file.parse().functions.into_iter();
    functions
        .filter(|function| !function.is_test && function.name != "main")
        .map(|function| Original {
            file: file.path.clone(),
            language: file.language,
            name: function.name.to_owned(),
            owner: function.owner.map(str::to_owned),
            line: function.lines.start,
            signature_lines: function.signature_end + 1 - function.lines.start,
            text: function.text.to_owned(),
        })
        .collect()
}
