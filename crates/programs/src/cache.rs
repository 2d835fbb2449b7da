//! Where compiled modules, built programs, sources and private toolchains are kept.

use std::env;
use std::path::{self, PathBuf};

/// The cache folder: `MIRRORFUZZ_CACHE`, else `mirrorfuzz` in the user's own cache folder.
///
/// It need not exist. A user with no home has none: a shared temporary folder would let other
/// users plant compiled code.
pub fn cache_dir() -> Option<PathBuf> {
    match env::var_os("MIRRORFUZZ_CACHE").filter(|path| !path.is_empty()) {
        Some(path) => path::absolute(path).ok(),
        None => dirs::cache_dir().map(|folder| folder.join("mirrorfuzz")),
    }
}
