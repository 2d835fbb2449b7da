//! Lays results out for people and for other tools. Nothing here prints.
//!
//! Each report is one function from a job's data to a [`Document`], which is plain data. A renderer
//! turns any document into text: `terminal` for a terminal, `html` for a page, and `markdown`. Only renderers
//! escape, so a program's output stays text whichever report quotes it. JUnit is apart, since it
//! lists tests and has no layout.
//!
//! A saved format's first line must start with `<`, and its second be [`REPORT_SIGNATURE`]: that is
//! how a report is kept from candidates and agents.

pub(crate) mod audit;
pub(crate) mod catalogue;
pub(crate) mod check;
pub(crate) mod contamination;
pub(crate) mod demo;
mod document;
pub mod fuzz;
pub(crate) mod html;
mod junit;
pub(crate) mod known;
pub(crate) mod markdown;
pub(crate) mod mint;
pub(crate) mod onboard;
pub(crate) mod score;
mod stats;
pub(crate) mod suite;
pub mod summary;
mod table;
mod terminal;
mod width;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
pub(crate) use document::Document;
use mirrorfuzz_suite::docs::REPORT_SIGNATURE;
use mirrorfuzz_suite::text::shell;
pub use table::Table;

/// Whether `path` is an empty file or a report of ours. Such a file can be made again, so replacing
/// it needs no `--force`.
pub(crate) fn is_rendering(path: &Path) -> bool {
    let is_signed = |start: &[u8]| {
        start.starts_with(b"<") && start.lines().nth(1) == Some(REPORT_SIGNATURE.as_bytes())
    };
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(200).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || is_signed(&start))
}

/// A path as one word of a shell command.
pub(crate) fn path_word(path: &Path) -> String {
    shell::word(path.as_os_str().as_encoded_bytes())
}
