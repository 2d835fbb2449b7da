//! Learns what a program takes, makes cases for it, and searches among them.
//!
//! A [`Reference`] answers for the oracle, and a [`search::Search`] borrows one. This crate is a part
//! of `mirrorfuzz`, and promises nothing of its own.

pub mod boundary;
pub mod generate;
pub mod hash;
pub mod interface;
pub mod inventory;
pub mod ordinary;
pub mod origin;
pub mod outcomes;
pub mod reference;
pub mod search;
pub mod shown;
pub mod shrink;
pub mod syntax;
pub mod wording;

pub use reference::{Reference, Screen};
pub use search::{SeedsRead, Start};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
