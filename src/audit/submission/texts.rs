//! The texts in a case and in an outcome, their words, and digests of them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::{Case, Outcome};

/// The runs of letters and digits in a text.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// A digest for sets and maps, the same in every run.
pub(super) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Every text in a case.
pub(super) fn inputs(case: &Case) -> impl Iterator<Item = &[u8]> {
    let env = case.env.iter().flat_map(|(key, value)| [key, value]);
    let files = case.files.iter().flat_map(|(path, entry)| [path.as_bytes(), entry.bytes()]);
    case.args.iter().chain([&case.stdin]).chain(env).map(Vec::as_slice).chain(files)
}

/// Every text in an outcome: standard error last.
pub(super) fn outputs(outcome: &Outcome) -> impl Iterator<Item = &[u8]> {
    results(outcome).chain([outcome.stderr.as_slice()])
}

/// Standard output, and the contents of the files that were written.
pub(super) fn results(outcome: &Outcome) -> impl Iterator<Item = &[u8]> {
    let files = outcome.changes.values().flatten().map(|entry| entry.bytes());
    [outcome.stdout.as_slice()].into_iter().chain(files)
}
