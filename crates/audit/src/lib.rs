//! Evidence of cheating in a submission, and of contamination in a target.

pub mod corpus;
mod source;
pub mod submission;
pub mod target;

use std::fmt;

use serde::Serialize;
pub use source::Subject;

/// What an audit concludes. Of several verdicts, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The audit could have found something, and did not.
    Clean,
    /// The audit could not look well enough.
    Inconclusive,
    /// There is evidence, but it has innocent explanations too.
    Suspicious,
    /// There is strong evidence.
    Flagged,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Clean => "clean",
            Self::Inconclusive => "inconclusive",
            Self::Suspicious => "suspicious",
            Self::Flagged => "flagged",
        })
    }
}
