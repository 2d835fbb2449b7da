//! The files that commands write beside what they print.

use std::path::Path;

use mirrorfuzz::{Error, Result, report, store};
use serde::Serialize;

/// Fails if a page, a table or a JUnit file would replace something that cannot be made again.
pub fn check_rendering(path: &Path, force: bool) -> Result<()> {
    store::check_free(path, force || report::is_rendering(path))
}

/// Stores a result just as `--json` prints it.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    store::write_file(path, (to_json(value)? + "\n").as_bytes())
}

/// A result as indented JSON, with no newline at the end.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value)
        .map_err(|cause| Error::no_verdict(format!("cannot write JSON: {cause}")))
}
