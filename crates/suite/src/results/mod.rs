//! The stored result of a scoring, and what is worked out from results alone.

mod card;
mod ledger;
mod merge;
mod select;

pub use card::{
    CandidateInfo, Detail, FORMAT, LimitedBy, Preference, ProgramKind, Scorecard, SuiteInfo, Tally,
    TestResult, TestVerdict,
};
pub use ledger::{Change, Ledger};
pub use merge::merge;
pub use select::{Selection, Shard};
