//! The reports of `known`.

use std::path::Path;

use super::document::*;
use super::{Table, path_word};
use crate::fuzzer::Known;

pub fn list(known: &Known) -> Document {
    let mut table = Table::new(["line", "effect", "reason"]);
    for entry in known.entries() {
        let effect = if entry.transforms() { "transforms outputs" } else { "matches cases" };
        table.row_of(&[&entry.line(), &effect, &entry.reason()]);
    }
    let none = table.rows.is_empty().then(|| paragraph("No known differences."));
    Document::new("Known differences", [none.unwrap_or(Block::Table(table))])
}

/// `entries` is the TOML that was added to `file`.
pub fn added(file: &Path, entries: &str) -> Document {
    let file = path_word(file);
    if entries.is_empty() {
        let line = paragraph(format!("The campaign has no new or open finding to add to {file}."));
        return Document::new("Known differences", [line]);
    }
    let next =
        format!("Check that it is no wider than you mean, and pass --known {file} to `fuzz`.");
    let entries = section("The entries", [Block::Code(entries.into()), Block::Gap]);
    Document::new(
        "Known differences",
        [paragraph(format!("Added to {file}:")), entries, paragraph(next)],
    )
}
