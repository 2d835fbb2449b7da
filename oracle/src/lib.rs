//! One case on one program gives one outcome.
//!
//! A program is a WASI preview 1 [module](wasm), a preview 2 [component], or a [native] executable.
//! All three take the same [`Case`] in the same [`World`] and give the same kind of [`Outcome`].
//! This crate knows nothing of suites.
//!
//! All that these pages show keeps working in later releases, but for conversions from the errors of
//! other crates. Items that are hidden from these pages serve `mirrorfuzz`
//! alone, and may change.

mod case;
pub mod component;
mod error;
pub mod native;
mod outcome;
mod tree;
pub mod wasm;
mod world;

pub use case::Case;
pub use error::{Error, Result};
pub use outcome::{End, Limit, Outcome, Run, Usage};
pub use tree::{Changes, Entry, RelPath, Tree, apply_changes};
pub use world::{Limits, World};
