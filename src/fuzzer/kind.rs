//! The kinds of difference, in the order in which they deserve attention.

use std::fmt;

use mirrorfuzz_oracle::Limit;
use mirrorfuzz_suite::compare::{Mismatch, is_orderly};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::panic::Panic;
use crate::{End, Outcome};

/// What sort of difference two outcomes show. The gravest sorts first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// The candidate panics, traps, dies of a signal other than `SIGPIPE`, or runs out of memory or stack.
    Crash,
    /// Both succeed, with other output or other files.
    WrongAnswer,
    /// The candidate does not stop running, or writing.
    Hang,
    /// The candidate is right, but takes over a hundred times as long.
    Slow,
    /// The candidate gives several outcomes for one case.
    Flaky,
    /// The candidate succeeds where the oracle fails.
    Accepted,
    /// The candidate fails where the oracle succeeds.
    Rejected,
    /// Both fail, with another exit code, other output or other files.
    Failure,
    /// Only standard error differs.
    Wording,
}

impl Kind {
    /// The kind of a mismatch. One run of each program cannot show [`Kind::Flaky`] or [`Kind::Slow`].
    pub(super) fn of(expected: &Outcome, actual: &Outcome, mismatch: Mismatch) -> Self {
        match Self::by_ends(expected, actual, mismatch) {
            Self::Rejected | Self::Failure | Self::Wording
                if Panic::of(actual).is_some() && Panic::of(expected).is_none() =>
            {
                Self::Crash
            }
            kind => kind,
        }
    }

    /// The same, if a panic is taken for the exit code that it ends with.
    pub(super) fn by_ends(expected: &Outcome, actual: &Outcome, mismatch: Mismatch) -> Self {
        match (&actual.end, expected.end.is_success()) {
            (End::Limit(Limit::Depth | Limit::Memory), _) => Self::Crash,
            (End::Limit(_), _) => Self::Hang,
            (end, _) if !is_orderly(end) => Self::Crash,
            _ if mismatch.is_wording() => Self::Wording,
            (End::Exit(0), true) => Self::WrongAnswer,
            (End::Exit(0), false) => Self::Accepted,
            (_, true) => Self::Rejected,
            (_, false) => Self::Failure,
        }
    }

    /// Whether a shrunk case can still be of this kind, given how the oracle ends on it.
    pub(super) fn can_follow(self, oracle: &End) -> bool {
        match self {
            Self::WrongAnswer | Self::Rejected => oracle.is_success(),
            Self::Accepted | Self::Failure => !oracle.is_success(),
            Self::Crash | Self::Hang | Self::Slow | Self::Flaky | Self::Wording => true,
        }
    }

    /// Whether the candidate does not end in order, or not in time.
    pub(super) fn is_breakdown(self) -> bool {
        matches!(self, Self::Crash | Self::Hang | Self::Slow | Self::Flaky)
    }

    /// Its name in JSON, in labels and in a file of known differences.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::WrongAnswer => "wrong answer",
            Self::Accepted => "wrongly accepted",
            Self::Rejected => "wrongly rejected",
            Self::Failure => "fails differently",
            other => other.name(),
        })
    }
}
