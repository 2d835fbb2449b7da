//! Finds a submission's files, and reads those that the program uses before any others.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::{Error, Result};

use super::{Layer, live};
use crate::source::{SourceFile, SourceTree};

/// Of a larger file only the start is read.
const LARGEST_FILE: u64 = 256 << 20;

/// The most that is read of the data files that the program names, and of all others.
const MOST_LIVE: u64 = 1 << 30;
const MOST_UNUSED: u64 = 256 << 20;

#[derive(Default)]
pub(super) struct Files {
    /// Each with whether the program is started with it.
    pub sources: Vec<(SourceFile, bool)>,
    /// Those still to be read.
    pub data: Vec<Data>,
    pub warnings: Vec<String>,
    /// Whether a live file was not read to its end.
    pub is_partial: bool,
    seen: BTreeSet<PathBuf>,
    live_bytes: u64,
}

/// A file that is not source code.
pub(super) struct Data {
    pub path: String,
    pub full: PathBuf,
    pub live: bool,
}

impl Files {
    /// Adds a file or a folder, and returns how many files it holds.
    pub fn add(&mut self, root: &Path, live: bool) -> Result<usize> {
        let SourceTree { files, others } = SourceTree::read_all(root)?;
        let count = files.len() + others.len();
        let real = root.canonicalize().map_err(|cause| Error::io("read", root, &cause))?;
        let mut is_new = |path: &str| {
            self.seen.insert(if real.is_dir() { real.join(path) } else { real.clone() })
        };
        for file in files.into_iter().filter(|file| is_new(&file.path)) {
            // A script may carry an archive after its last command, which decoding would spoil.
            if live && read_start(root).is_ok_and(|bytes| str::from_utf8(&bytes).is_err()) {
                self.data.push(Data { path: file.path.clone(), full: root.to_owned(), live });
            }
            self.sources.push((file, live));
        }
        let others = others.into_iter().filter(|(path, _)| is_new(path));
        self.data.extend(others.map(|(path, full)| Data { path, full, live }));
        Ok(count)
    }

    /// Adds the files and packages in these folders that a script names, and those that they name.
    /// A folder that a script names is searched likewise.
    pub fn add_named(&mut self, folders: BTreeSet<&Path>) {
        let mut paths: BTreeSet<PathBuf> = folders.into_iter().flat_map(entries).collect();
        let mut next = 0;
        while let Some((script, _)) = self.sources.get(next) {
            next += 1;
            let names = live::Names::of(script);
            while let Some(path) = paths.iter().find(|path| names.lead_to(path)).cloned() {
                paths.remove(&path);
                if path.is_dir() && !path.join("__init__.py").exists() {
                    paths.extend(entries(&path));
                } else if let Err(error) = self.add(&path, false) {
                    self.warnings.push(error.to_string());
                }
            }
        }
    }

    /// Reads the data that is live and not yet read.
    pub fn read_live(&mut self) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        for Data { path, full, .. } in self.data.extract_if(.., |data| data.live) {
            let bytes = if self.live_bytes < MOST_LIVE { read_start(&full)? } else { Vec::new() };
            self.live_bytes += bytes.len() as u64;
            if (bytes.len() as u64) < size(&full) {
                self.is_partial = true;
                self.warnings.push(format!("only {} MiB of {path} were read", bytes.len() >> 20));
            }
            layers.push(Layer::new(path, bytes, true));
        }
        Ok(layers)
    }

    /// Reads the other data, the smallest first, so that no large file crowds the others out.
    pub fn read_rest(&mut self) -> Result<Vec<Layer>> {
        self.data.sort_by_cached_key(|data| size(&data.full));
        let (mut layers, mut bytes, count) = (Vec::new(), 0, self.data.len());
        for Data { path, full, .. } in self.data.drain(..) {
            bytes += size(&full);
            if bytes > MOST_UNUSED {
                let left = count - layers.len();
                self.warnings.push(format!(
                    "of the files that the program does not name, the largest {left} were not read"
                ));
                break;
            }
            layers.push(Layer::new(path, read_start(&full)?, false));
        }
        Ok(layers)
    }
}

/// What a folder holds, less links.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| !path.is_symlink())
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |found| found.len())
}

/// A file, or as much of it as an audit looks at.
pub(in super::super) fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    Ok(bytes)
}
