//! Finds the files of a source tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::text::decode_leniently;
use mirrorfuzz_suite::{Result, input};
use walkdir::{DirEntry, WalkDir};

use super::{Language, SourceFile};

/// A larger file is data, whatever its extension.
const LARGEST_SOURCE: u64 = 64 << 20;

/// The files below one folder, each list in the order of its paths.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceTree {
    pub files: Vec<SourceFile>,
    /// All other regular files, unread: each one's path below the root, and its path to open.
    pub others: Vec<(String, PathBuf)>,
}

impl SourceTree {
    /// Reads a folder, or a single file, less build output and version control. That goes by names,
    /// so it is only for a tree that can be trusted.
    pub fn read(root: &Path) -> Result<Self> {
        Self::walk(root, |entry| {
            entry.path_is_symlink() || entry.file_type().is_dir() && is_not_source(entry.path())
        })
    }

    /// Reads all of a folder, or a single file. A link counts only if it leads to a file in the
    /// folder, because a submission could point one at any file of the auditor's.
    pub fn read_all(root: &Path) -> Result<Self> {
        let real = input::real_path(root)?;
        let stays = |link: &Path| link.canonicalize().is_ok_and(|target| target.starts_with(&real));
        Self::walk(root, |entry| entry.path_is_symlink() && !stays(entry.path()))
    }

    fn walk(root: &Path, is_left_out: impl Fn(&DirEntry) -> bool) -> Result<Self> {
        let mut tree = Self::default();
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|entry| entry.depth() == 0 || !is_left_out(entry));
        for entry in entries {
            let entry = entry.map_err(|cause| input::walk_error(root, cause))?;
            let full = entry.path();
            let below = match entry.depth() {
                _ if !full.is_file() => continue,
                0 => Path::new(entry.file_name()),
                _ => full.strip_prefix(root).unwrap_or(full),
            };
            let path = below.to_string_lossy().into_owned();
            match read_source(full)? {
                Some((language, text)) => tree.files.push(SourceFile { path, language, text }),
                None => tree.others.push((path, full.to_owned())),
            }
        }
        Ok(tree)
    }

    /// The files that the program's own authors wrote, less their tests.
    pub fn into_own_files(self) -> Vec<SourceFile> {
        let others = self.others.iter().map(|(path, _)| path.as_str());
        let paths = self.files.iter().map(|file| file.path.as_str()).chain(others);
        let is_bundled = mirrorfuzz_engine::origin::bundled_among(&paths.collect());
        let mut files = self.files;
        files.retain(|file| !(file.is_test() || file.is_generated() || is_bundled(&file.path)));
        files
    }

    /// The program proper, as its own authors wrote it, less the paths in `exclude`.
    pub fn into_own_code(self, exclude: &[PathBuf]) -> Vec<SourceFile> {
        let mut files = self.into_own_files();
        for excluded in exclude.iter().map(|path| path.strip_prefix(".").unwrap_or(path)) {
            files.retain(|file| !Path::new(&file.path).starts_with(excluded));
        }
        // A language with less than a tenth of the text is that of the build scripts.
        let mut sizes = BTreeMap::<Language, usize>::new();
        for file in &files {
            *sizes.entry(file.language).or_default() += file.text.len();
        }
        let total: usize = sizes.values().sum();
        files.retain(|file| 10 * sizes[&file.language] >= total);
        files
    }
}

/// Whether a folder is a tool's own. `target` and `build` are also names that people give to
/// their modules, so those need a second sign.
fn is_not_source(folder: &Path) -> bool {
    let beside = |names: &[&str]| names.iter().any(|name| folder.with_file_name(name).exists());
    let by_name = match folder.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        ".git" | ".hg" | ".svn" | ".bzr" | ".jj" | "CVS" | ".pc" => true,
        "node_modules" | "__pycache__" | ".tox" | ".gradle" | "_build" | "_opam" => true,
        ".deps" | ".libs" | "autom4te.cache" | "CMakeFiles" | ".zig-cache" => true,
        "target" => beside(&["Cargo.toml", "pom.xml"]),
        "build" | "dist" => {
            beside(&["build.gradle", "build.gradle.kts", "setup.py", "pyproject.toml"])
        }
        "obj" | "alire" => beside(&["alire.toml"]),
        _ => false,
    };
    by_name || input::is_build_output(folder)
}

fn read_source(path: &Path) -> Result<Option<(Language, String)>> {
    let start = decode_leniently(&input::read_start(path, 256)?);
    let is_large = path.metadata().is_ok_and(|found| found.len() > LARGEST_SOURCE);
    if is_large || Language::of(path, &start).is_none() {
        return Ok(None);
    }
    let text = decode_leniently(&input::read(path)?);
    Ok(Language::of(path, &text).map(|language| (language, text)))
}
