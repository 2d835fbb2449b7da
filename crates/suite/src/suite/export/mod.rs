//! Writes tests in the formats of other harnesses, and says which tests a format cannot hold.

mod cram;
mod mirrorcode;
mod pytest;
mod tractor;
mod trycmd;

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_oracle::{Entry, RelPath, Streams, Tree};
use serde::Serialize;
pub(super) use tractor::read as read_tractor;

use super::{Step, Suite, Test};
use crate::Result;

/// The tests that a format can hold, and how many it cannot, by reason.
#[derive(Clone, Debug, Default)]
pub struct Exported<T> {
    pub contents: T,
    pub exported: usize,
    pub left_out: BTreeMap<Unfit, usize>,
}

/// A harness that takes a folder of tests.
#[derive(Clone, Copy, Debug)]
pub enum Harness {
    Trycmd,
    Cram,
    Tractor,
    Pytest,
}

/// Why a format cannot hold a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unfit {
    #[error("with a clock of their own")]
    Clock,
    #[error("that delete a file")]
    Deletion,
    #[error("with files or variables")]
    FilesOrVariables,
    #[error("with a link or an empty folder")]
    FolderOrLink,
    #[error("with modes or hard links")]
    Modes,
    #[error("with no exit code")]
    NoExitCode,
    #[error("that lack the suite's leading arguments")]
    NotLed,
    #[error("with bytes that are not UTF-8")]
    NotUtf8,
    #[error("whose only result is a file")]
    OnlyFiles,
    #[error("with a file that its owner may not use")]
    Permissions,
    #[error("with several steps")]
    Plan,
    #[error("with a preference that would become a requirement")]
    Preference,
    #[error("with a stream that is no pipe")]
    Streams,
    #[error("with a terminal")]
    Terminal,
    #[error("that name the working folder")]
    WorkingFolder,
}

/// One test's files, each by what follows the test's name in its path.
type Files = Vec<(Vec<u8>, Entry)>;

fn text(bytes: &[u8]) -> Result<&str, Unfit> {
    str::from_utf8(bytes).map_err(|_| Unfit::NotUtf8)
}

/// A name that is safe in a path, and unlike those `taken` in any case. An imported test may have any id.
fn unique_name(test: &Test, taken: &mut BTreeSet<String>) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let mut name = String::from_iter(test.id.chars().take(80).map(safe));
    while !taken.insert(name.to_ascii_lowercase()) {
        name = format!("{name}_{}", taken.len());
    }
    name
}

#[doc(hidden)]
impl Suite {
    /// The folder in which a harness finds the tests.
    pub fn to_folder(&self, harness: Harness) -> Result<Exported<Tree>> {
        let (mut result, mut names) = (Exported::<Tree>::default(), BTreeSet::new());
        let write = match harness {
            Harness::Trycmd => trycmd::files,
            Harness::Cram => cram::files,
            Harness::Tractor => tractor::files,
            Harness::Pytest => return pytest::folder(self),
        };
        for test in &self.tests {
            let files =
                self.plain_step(test).and_then(|(step, code)| write(self, test, step, code));
            let files = match files {
                Ok(files) => files,
                Err(reason) => {
                    *result.left_out.entry(reason).or_default() += 1;
                    continue;
                }
            };
            let name = unique_name(test, &mut names);
            for (ending, entry) in files {
                result.contents.insert(RelPath::new([name.as_bytes(), &ending].concat())?, entry);
            }
            result.exported += 1;
        }
        Ok(result)
    }

    /// A test's one step and its exit code, if it needs nothing that only our own sandbox gives.
    fn plain_step<'a>(&self, test: &'a Test) -> Result<(&'a Step, u8), Unfit> {
        let [step @ Step { case, expected }] = &test.steps[..] else { return Err(Unfit::Plan) };
        let left = expected.attributes.as_ref().filter(|_| self.manifest.policy.counted().files);
        if !test.tier.is_hard() {
            Err(Unfit::Preference)
        } else if case.clock.is_some() {
            Err(Unfit::Clock)
        } else if case.streams != Streams::default() {
            Err(Unfit::Streams)
        } else if !case.attributes.of(&case.files).is_empty()
            || left.is_some_and(|it| !it.is_empty())
        {
            Err(Unfit::Modes)
        } else {
            Ok((step, expected.end.exit_code().ok_or(Unfit::NoExitCode)?))
        }
    }
}
