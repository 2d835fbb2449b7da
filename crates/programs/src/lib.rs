//! Opens and builds programs, and scores one against a suite.
//!
//! This crate is a part of `mirrorfuzz`, and promises nothing of its own.

pub mod archive;
mod cache;
pub mod catalogue;
mod embedded;
pub mod headroom;
mod life;
pub mod package;
mod program;
pub mod record;
pub mod sample;
pub mod score;
pub mod web;

pub use cache::cache_dir;
pub use embedded::Embedded;
pub use life::Life;
pub use mirrorfuzz_suite::results::ProgramKind;
pub use program::{Opening, Program, Runtime};
#[doc(hidden)]
pub use program::{Reach, Tracer};
