//! Runs a candidate on a suite's tests, and gives each a verdict.
//!
//! [`Judge`] judges one test. [`score`] judges many, and sums them up in a [`Scorecard`].

mod card;
mod entry;
mod judge;
mod ledger;
mod merge;
mod run;
mod select;

pub use card::{
    CandidateInfo, Detail, Preference, Scorecard, SuiteInfo, Tally, TestResult, Verdict,
};
pub use judge::{Difference, Judge, Judgement, verify_oracle};
pub use ledger::{Ledger, Status};
pub use merge::merge;
pub use run::{Options, score};
pub use select::{Selection, Shard};
