//! Tells a suite's own files from those that merely lie in its folder.

use std::path::{Path, PathBuf};

use super::{Suite, extract};
use crate::layout::{DOCS, HIDDEN, MANIFEST, NEXT, PARTIAL, VISIBLE, has_tests, holds};
use crate::store;

const FINDINGS: &str = "findings.json";
const CORPUS: &str = "corpus.jsonl";

/// What a suite's folder holds, then what a campaign adds, then what a writer passes through.
const OWN: [&str; 8] = [MANIFEST, VISIBLE, HIDDEN, DOCS, FINDINGS, CORPUS, PARTIAL, NEXT];

#[doc(hidden)]
impl Suite {
    /// Whether `folder` holds a suite, sound or not. Other tools have files named `suite.toml` too.
    pub fn is_at(folder: &Path) -> bool {
        holds(folder, MANIFEST) && has_tests(folder)
    }

    /// The files that belong with a manifest or with an extracted test's row, and bear no mark of that.
    pub fn written_with(file: &Path) -> Vec<PathBuf> {
        let folder = store::folder_of(file);
        if file.ends_with(MANIFEST) {
            [VISIBLE, CORPUS, FINDINGS].map(|name| folder.join(name)).into()
        } else if Self::extracted_row(folder).is_some_and(|row| row == file) {
            extract::parts_in(folder)
        } else {
            Vec::new()
        }
    }

    /// Whether `path`, relative to the folder of a suite or a campaign, is among its own files.
    pub fn is_own_path(path: &Path) -> bool {
        path.iter().next().is_some_and(|top| OWN.iter().any(|name| top == *name))
    }

    /// The own files of the suite in `folder`, if there is one.
    pub fn own_files(folder: &Path) -> Vec<PathBuf> {
        let names = OWN.iter().filter(|_| Self::is_at(folder));
        names.map(|name| folder.join(name)).collect()
    }

    /// The folder of the suite among whose own files `path` lies, or to which it is a link.
    pub fn owner_of(path: &Path) -> Option<PathBuf> {
        let unfollowed =
            path.file_name().map(|name| store::resolve(store::folder_of(path)).join(name));
        unfollowed.into_iter().chain([store::resolve(path)]).find_map(|path| {
            let owns = |folder: &&Path| {
                path.strip_prefix(folder).is_ok_and(Self::is_own_path) && Self::is_at(folder)
            };
            path.ancestors().find(owns).map(Path::to_owned)
        })
    }
}
