//! One case on one program gives one outcome.
//!
//! A program is a WASI preview 1 [module](wasm), a preview 2 [component], or a [native] executable.
//! All three take the same [`Case`] in the same [`World`] and give the same kind of [`Outcome`].
//! This crate knows nothing of suites. Items that these pages hide serve `mirrorfuzz` alone.

mod attributes;
mod case;
pub mod component;
mod confinement;
mod error;
pub mod native;
mod outcome;
#[doc(hidden)]
pub mod probes;
mod random;
mod streams;
mod tree;
pub mod wasm;
mod world;

pub use attributes::Attributes;
pub use case::Case;
pub use confinement::Confinement;
use error::harness;
pub use error::{Error, Result};
pub use outcome::{End, Limit, Outcome, Run, Usage};
pub use streams::{Sink, Source, Streams, TerminalSize};
pub use tree::{Changes, Entry, RelPath, Tree, apply_changes};
pub use world::{Limits, World};
