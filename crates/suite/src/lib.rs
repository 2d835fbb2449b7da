//! What mirrorfuzz stores and how it compares: suites, results, and the plumbing to read and write them.
//!
//! Nothing here runs a program. This crate is a part of `mirrorfuzz`, and promises nothing of its own.

mod circumstance;
pub mod compare;
pub mod docs;
mod error;
pub mod input;
pub mod journal;
mod layout;
mod progress;
pub mod results;
mod row;
mod scope;
pub mod store;
mod suite;
pub mod text;
pub mod tree;
pub mod turn;

pub use circumstance::Circumstance;
pub use compare::Tier;
pub use error::{Error, ErrorKind, Result};
pub use mirrorfuzz_oracle::{Case, End, Limits, Outcome, World};
pub use progress::{Progress, Watch};
pub use row::keys::is_row_key;
pub use row::{
    Draft, Room, Step, Test, case_json, outcome_json, parse_cases, parse_drafts, parse_row,
    stored_size,
};
pub use scope::{Pattern, Scope};
pub use suite::{
    ChangedTest, Claim, Exported, Extras, GROUPS, Harness, Held, Manifest, Minting, PublicIds,
    Secret, Suite, SuiteDiff, random_seed,
};
pub use text::Language;
