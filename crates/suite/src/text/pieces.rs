//! The texts that a program is given, and those that it gives back.

use crate::{Case, Outcome};

/// Every text in a case, with the names of its variables and its files.
pub fn inputs(case: &Case) -> impl Iterator<Item = &[u8]> {
    let env = case.env.iter().flat_map(|(name, value)| [name, value]);
    let files = case.files.iter().flat_map(|(path, entry)| [path.as_bytes(), entry.bytes()]);
    case.args.iter().chain([&case.stdin]).chain(env).map(Vec::as_slice).chain(files)
}

/// Every text in an outcome: its [`results`], and then standard error.
pub fn outputs(outcome: &Outcome) -> impl Iterator<Item = &[u8]> {
    results(outcome).chain([outcome.stderr.as_slice()])
}

/// Standard output, and the contents of the files that were written.
pub fn results(outcome: &Outcome) -> impl Iterator<Item = &[u8]> {
    let files = outcome.changes.values().flatten().map(|entry| entry.bytes());
    [outcome.stdout.as_slice()].into_iter().chain(files)
}
