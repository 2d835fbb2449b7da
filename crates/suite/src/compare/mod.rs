//! The one comparison of outcomes that serves `score`, `fuzz`, `check` and `serve`.

mod diff;
mod syntax;
mod tier;

use std::borrow::Cow;
use std::fmt;

pub use diff::{Diff, DiffPart, Hunk, common_prefix};
use serde::{Deserialize, Serialize};
pub use tier::Tier;

use crate::{End, Outcome};

/// Which parts of an outcome count, and how closely. The default is byte-exact.
///
/// It is read and written as `--compare` takes it:
///
/// ```
/// use mirrorfuzz_suite::compare::Policy;
///
/// let policy: Policy = "no-stderr".parse()?;
/// assert_eq!(policy.to_string(), "stdout,exit,files");
/// # Ok::<(), mirrorfuzz_suite::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Policy {
    stdout: bool,
    stderr: bool,
    files: bool,
    exit: Exit,
    final_newline: bool,
    lossy: bool,
    signal_codes: bool,
}

/// How much of an exit code counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Code,
    Success,
    Ignored,
}

/// The parts in which two outcomes differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mismatch {
    pub stdout: bool,
    pub stderr: bool,
    pub files: bool,
    pub end: bool,
}

impl Policy {
    /// Both streams, the exit code and the files, byte for byte, with any modes and hard links.
    pub const EXACT: Self = Self {
        stdout: true,
        stderr: true,
        files: true,
        exit: Exit::Code,
        final_newline: false,
        lossy: false,
        signal_codes: false,
    };

    /// MirrorCode's rules: no files; each stream is decoded lossily and may differ by one trailing
    /// newline; and death by signal N is the exit code -N, modulo 256.
    pub const MIRRORCODE: Self =
        Self { files: false, final_newline: true, lossy: true, signal_codes: true, ..Self::EXACT };

    /// The parts that count and differ, or `None` if the outcomes agree.
    pub fn compare(&self, expected: &Outcome, actual: &Outcome) -> Option<Mismatch> {
        let mismatch = Mismatch {
            stdout: self.stdout && !self.same_stream(&expected.stdout, &actual.stdout),
            stderr: self.stderr && !self.same_stream(&expected.stderr, &actual.stderr),
            files: self.files && !same_files(expected, actual),
            end: !self.same_end(&expected.end, &actual.end),
        };
        (mismatch != Mismatch::default()).then_some(mismatch)
    }

    /// The parts that can differ under this policy.
    pub fn counted(&self) -> Mismatch {
        Mismatch { stdout: self.stdout, stderr: self.stderr, files: self.files, end: true }
    }

    /// The most bytes that a stream which agrees with `expected` can have.
    pub fn longest_match(&self, expected: &[u8]) -> usize {
        self.decoded(expected).len() + usize::from(self.final_newline)
    }

    fn decoded<'a>(&self, stream: &'a [u8]) -> Cow<'a, [u8]> {
        match self.lossy.then(|| String::from_utf8_lossy(stream)) {
            Some(Cow::Owned(text)) => text.into_bytes().into(),
            _ => stream.into(),
        }
    }

    fn same_stream(&self, expected: &[u8], actual: &[u8]) -> bool {
        if expected == actual {
            return true;
        }
        let (expected, actual) = (self.decoded(expected), self.decoded(actual));
        let one_more = |long: &[u8], short: &[u8]| long.strip_suffix(b"\n") == Some(short);
        expected == actual
            || self.final_newline && (one_more(&expected, &actual) || one_more(&actual, &expected))
    }

    /// A crash or a limit that was not expected counts under every policy: what was written before
    /// it is an accident.
    fn same_end(&self, expected: &End, actual: &End) -> bool {
        match (self.exit, is_orderly(expected) && is_orderly(actual)) {
            (Exit::Ignored, true) => return true,
            (Exit::Success, true) => return expected.is_success() == actual.is_success(),
            _ => {}
        }
        match (expected, actual) {
            (End::Exit(code), End::Signal(number)) | (End::Signal(number), End::Exit(code)) => {
                self.signal_codes && *code == number.wrapping_neg() as u8
            }
            _ => expected == actual,
        }
    }
}

/// Whether a program ended as programs do. `SIGPIPE` is how most stop once nobody reads their output.
pub fn is_orderly(end: &End) -> bool {
    matches!(end, End::Exit(_) | End::Signal(libc::SIGPIPE))
}

/// Modes and hard links count only where both sides know theirs.
fn same_files(expected: &Outcome, actual: &Outcome) -> bool {
    let attributes = expected.attributes.as_ref().zip(actual.attributes.as_ref());
    expected.changes == actual.changes && attributes.is_none_or(|(a, b)| a == b)
}

impl Default for Policy {
    fn default() -> Self {
        Self::EXACT
    }
}

impl Mismatch {
    pub const ALL: Self = Self { stdout: true, stderr: true, files: true, end: true };

    /// The names of the parts that differ: `stdout`, `stderr`, `files` and `exit`.
    pub fn parts(self) -> impl Iterator<Item = &'static str> {
        [
            (self.stdout, "stdout"),
            (self.stderr, "stderr"),
            (self.files, "files"),
            (self.end, "exit"),
        ]
        .into_iter()
        .filter_map(|(differs, name)| differs.then_some(name))
    }

    /// Whether nothing but standard error differs.
    pub fn is_wording(self) -> bool {
        self == Self { stderr: true, ..Self::default() }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().collect::<Vec<_>>().join(", "))
    }
}
