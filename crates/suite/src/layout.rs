//! The names in a suite's folder.

use std::path::Path;

pub const MANIFEST: &str = "suite.toml";
pub const VISIBLE: &str = "visible.jsonl";
pub const HIDDEN: &str = "hidden.jsonl";
pub const DOCS: &str = "docs";
pub const PARTIAL: &str = ".partial";
pub const NEXT: &str = ".next";

pub fn has_tests(folder: &Path) -> bool {
    holds(folder, VISIBLE) || holds(folder, HIDDEN)
}

/// A writer moves each file up from `.next/`, so in this order none is missed and no lock is needed.
pub fn holds(folder: &Path, name: &str) -> bool {
    folder.join(NEXT).join(name).is_file() || folder.join(name).is_file()
}
