//! What a run gives away about the input that the program was looking for.

use std::collections::BTreeSet;

use fastrand::Rng;
use memchr::memmem;
use mirrorfuzz_oracle::wasm::{Operands, Trace};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::{Case, Outcome};

use super::structure::CaseEditor;
use super::values::pick;
use super::{Field, Generator, Slot};
use crate::interface::LOCALE;
use crate::syntax::{Syntax, spliced, whole_words};
use crate::wording::all_text;

const MAX_REPLACEMENT: usize = 64;

/// A change to a case that one of its runs suggests.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hint {
    /// The program compared `from`, which is in the case, with `to`.
    Replace { from: Vec<u8>, to: Vec<u8> },
    /// The program looked for this file.
    File(RelPath),
}

impl Hint {
    /// The hints in what a module compared and failed to open.
    pub fn from_trace(case: &Case, trace: &Trace) -> BTreeSet<Self> {
        let text = all_text(case);
        let mut present = [false; 256];
        text.iter().for_each(|&byte| present[usize::from(byte)] = true);
        let mut hints: BTreeSet<Self> = trace
            .missing_paths
            .iter()
            .filter_map(|path| RelPath::new(path).ok())
            .filter(|path| !is_the_systems(path))
            .map(Self::File)
            .collect();
        let mut replace = |from: &[u8], to: &[u8]| {
            if from != to && to.len() <= MAX_REPLACEMENT {
                hints.insert(Self::Replace { from: from.into(), to: to.into() });
            }
        };
        let stands_alone = |word: &[u8]| {
            word.first().is_some_and(|&first| present[usize::from(first)])
                && whole_words(&text, word).next().is_some()
        };
        for operands in &trace.operands {
            match operands {
                Operands::Bytes(left, right) => {
                    [(left, right), (right, left)]
                        .into_iter()
                        .filter(|(from, _)| stands_alone(from))
                        .for_each(|(from, to)| replace(from, to));
                }
                Operands::Ints(found, wanted) => {
                    if let (Ok(found @ 1..), Ok(wanted)) =
                        (u8::try_from(*found), u8::try_from(*wanted))
                        && present[usize::from(found)]
                    {
                        replace(&[found], &[wanted]);
                    }
                    if found.unsigned_abs() > 1
                        && wanted.unsigned_abs() > 12
                        && stands_alone(found.to_string().as_bytes())
                    {
                        for step in -1..=1 {
                            replace(
                                found.to_string().as_bytes(),
                                wanted.saturating_add(step).to_string().as_bytes(),
                            );
                        }
                    }
                    // Compilers turn the comparison of a short string into one of integers.
                    let width = (*found | *wanted)
                        .to_le_bytes()
                        .iter()
                        .rposition(|&byte| byte != 0)
                        .map_or(0, |last| last + 1);
                    let from = &found.to_le_bytes()[..width];
                    if width > 1
                        && from[0] != 0
                        && present[usize::from(from[0])]
                        && memmem::find(&text, from).is_some()
                    {
                        replace(from, &wanted.to_le_bytes()[..width]);
                    }
                }
            }
        }
        hints
    }

    /// The hints in an error message that quotes an argument: it may go on to list the valid
    /// values, or be about a missing file.
    pub fn from_complaint(
        case: &Case,
        outcome: &Outcome,
        generator: Generator<'_>,
    ) -> BTreeSet<Self> {
        let mut hints = BTreeSet::new();
        let message = &outcome.stderr[..outcome.stderr.len().min(600)];
        for field in Field::all(case, generator.interface)
            .iter()
            .filter(|field| !field.is_stream() && !outcome.end.is_success())
        {
            let from = field.get(case);
            let Some(start) = whole_words(message, from).next().filter(|_| !from.is_empty()) else {
                continue;
            };
            if memmem::find(message, b"o such file").is_some() && from.len() < 32 {
                hints.extend(RelPath::new(from).ok().map(Self::File));
            }
            if matches!(field.slot, Slot::Value { .. }) {
                let words = message[start + from.len()..]
                    .split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte));
                hints.extend(
                    words
                        .filter(|word| word.len() > 1)
                        .take(40)
                        .map(|to| Self::Replace { from: from.into(), to: to.into() }),
                );
            }
        }
        hints
    }

    /// The one word that this hint brings in, if it brings in just that.
    pub(super) fn word(&self) -> Option<&[u8]> {
        let Self::Replace { to, .. } = self else { return None };
        Some(to.as_slice()).filter(|to| {
            to.len() > 1 && to.is_ascii() && Syntax::new(to).words().next() == Some(to)
        })
    }

    /// Makes the change in one of the places where it fits.
    pub(super) fn apply(
        &self,
        case: &mut Case,
        generator: Generator<'_>,
        rng: &mut Rng,
    ) -> Option<()> {
        match self {
            Self::File(path) => {
                let slot =
                    [Slot::Data, Slot::File(None), Slot::File(None), Slot::Docs][rng.usize(..4)];
                let contents = CaseEditor { generator, case, rng }.contents(slot);
                case.files.insert(path.clone(), Entry::File(contents));
            }
            Self::Replace { from, to } => replace_somewhere(case, from, to, rng)?,
        }
        Some(())
    }
}

/// Whether a path is one that a native program finds on its machine. A plain module's folder is its
/// root, so it looks for `/dev/urandom` as `dev/urandom`, and a file there would be a fake.
fn is_the_systems(path: &RelPath) -> bool {
    let top = path.as_bytes().split(|&byte| byte == b'/').next().unwrap_or_default();
    matches!(top, b"dev" | b"etc" | b"proc" | b"sys" | b"tmp" | b"usr" | b"var")
}

/// Replaces `from` in one place of a case, where it is a whole word if there is such a place.
fn replace_somewhere(case: &mut Case, from: &[u8], to: &[u8], rng: &mut Rng) -> Option<()> {
    let files = case
        .files
        .values_mut()
        .filter_map(|entry| if let Entry::File(contents) = entry { Some(contents) } else { None });
    let values = case.env.iter_mut().filter(|(name, _)| *name != LOCALE).map(|it| it.1);
    let args = case.args.iter_mut().chain(values).filter(|_| !to.contains(&0));
    let mut texts: Vec<&mut Vec<u8>> = args.chain([&mut case.stdin]).chain(files).collect();
    let places = |find: &dyn Fn(&[u8]) -> Vec<usize>| -> Vec<(usize, usize)> {
        texts
            .iter()
            .enumerate()
            .flat_map(|(index, text)| find(text).into_iter().map(move |start| (index, start)))
            .collect()
    };
    let mut found =
        if from.len() > 1 { places(&|text| whole_words(text, from).collect()) } else { Vec::new() };
    if found.is_empty() {
        found = places(&|text| memmem::find_iter(text, from).collect());
    }
    let &(index, start) = pick(&found, rng)?;
    *texts[index] = spliced(texts[index], start..start + from.len(), to);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_is_a_hint_unless_the_system_should_have_it() {
        let mut trace = Trace::default();
        trace.missing_paths = ["dev/urandom", "tmp", "devices.txt"].map(Vec::from).into();
        let hints = Hint::from_trace(&Case::default(), &trace);
        assert_eq!(hints, [Hint::File(RelPath::new("devices.txt").unwrap())].into());
    }
}
