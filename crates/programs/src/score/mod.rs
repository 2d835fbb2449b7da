//! Runs a candidate on a suite's tests, and gives each a verdict.
//!
//! [`Judge`] judges one test. [`score`] judges many, and sums them up in a scorecard.

mod entry;
mod judge;
mod run;

pub use judge::{Difference, Judge, Judgement, verify_oracle};
pub use run::{Options, score};
