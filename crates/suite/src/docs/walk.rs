//! Lists the files of a folder among which documents may be.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{LeftOut, Reason, has_word, lists, secrets};
use crate::{Error, Result, input, layout};

/// Words in the name of a folder whose Markdown and text are a program's input or expected output.
const TEST_WORDS: &str = "test tests testdata testsuite testcases fixture fixtures expected golden \
                          goldens snapshot snapshots corpus corpora";
/// The same as whole names, and the folders that hold other projects.
const NOT_OWN_DOCS: &str = "t e2e regress cases seeds fuzz baselines vendor node_modules \
                            third_party third-party thirdparty site-packages";

#[derive(Default)]
pub(super) struct Listing {
    /// Each file, the shallowest first, and its folder as seen from above the one that was given.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// The seeds of the suites that were passed.
    pub seeds: Vec<String>,
}

impl Listing {
    /// No link is followed: one that stays inside the folder leads to a file that is listed anyway.
    pub fn of(root: &Path, left_out: &mut LeftOut) -> Result<Self> {
        if is_task(root) {
            return Err(Error::bad_input(format!(
                "{} is an agent's task; give the folder of its documents",
                root.display()
            )));
        }
        let real = input::real_path(root)?;
        let top = Path::new(real.file_name().unwrap_or_default());
        let mut listing = Self::default();
        let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(found) = walk.next() {
            let found = found.map_err(|cause| input::walk_error(root, cause))?;
            let (path, kind) = (found.path(), found.file_type());
            let name = found.file_name().to_string_lossy();
            if kind.is_dir() {
                let manifest = fs::read_to_string(path.join(layout::MANIFEST));
                listing.seeds.extend(manifest.ok().and_then(|text| secrets::seed_in(&text)));
            }
            let reason = match kind {
                _ if found.depth() == 0 => continue,
                _ if name.starts_with('.') => Some(Reason::DotFile),
                _ if kind.is_symlink() => Some(Reason::Link),
                _ if kind.is_dir() => reason_against_folder(path, &name),
                _ => (!kind.is_file()).then_some(Reason::Other),
            };
            match (left_out.passes(path, reason), kind.is_dir()) {
                (false, true) => walk.skip_current_dir(),
                (true, false) => {
                    let below = path.parent().and_then(|folder| folder.strip_prefix(root).ok());
                    listing.files.push((path.to_owned(), top.join(below.unwrap_or(top))));
                }
                _ => {}
            }
        }
        listing.files.sort_by_key(|(path, _)| path.components().count());
        Ok(listing)
    }
}

fn reason_against_folder(path: &Path, name: &str) -> Option<Reason> {
    if layout::has_tests(path) || is_task(path) {
        return Some(Reason::Suite);
    }
    (has_word(name, TEST_WORDS) || lists(NOT_OWN_DOCS, name) || input::is_build_output(path))
        .then_some(Reason::Folder)
}

/// Whether `task` or the Harbor export wrote this folder.
fn is_task(path: &Path) -> bool {
    [["INSTRUCTIONS.md", "tests/suite.toml"], ["instruction.md", "tests/suite/suite.toml"]]
        .iter()
        .any(|files| files.iter().all(|file| path.join(file).exists()))
}
