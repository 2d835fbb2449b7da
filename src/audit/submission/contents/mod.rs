//! All that a submission holds, as layers of bytes: its files, and what they decode to.

mod encodings;
mod live;
mod unpack;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use unpack::Unpacker;

use super::texts::digest;
use crate::audit::source::{SourceFile, SourceTree};
use crate::store::folder_of;
use crate::{Error, Program, Result};

/// Of a larger file only the start is read.
const LARGEST_FILE: u64 = 256 << 20;

/// A submission's files, and everything found packed inside them.
pub(super) struct Contents {
    pub sources: Vec<Source>,
    pub layers: Vec<Layer>,
    pub warnings: Vec<String>,
}

/// One file of source code.
pub(super) struct Source {
    pub file: SourceFile,
    /// Its text, with comments and unit tests blanked out.
    pub code: String,
    /// The line and the value of each string literal in that code.
    pub literals: Vec<(usize, Vec<u8>)>,
    /// Whether it is part of the program, as against a test or a tool that lies beside it.
    pub live: bool,
}

/// A file, a view of one, or what a part of another layer decodes to.
#[derive(Clone, Debug, Default)]
pub(super) struct Layer {
    pub file: String,
    /// The encodings that were undone to get here, outermost first.
    pub route: Vec<&'static str>,
    pub live: bool,
    pub bytes: Vec<u8>,
    /// Ascending offsets, each with the line of the file from which it comes. Empty for a binary.
    lines: Vec<(usize, usize)>,
}

/// A file that is not source code.
struct Data {
    path: String,
    bytes: Vec<u8>,
    live: bool,
}

impl Contents {
    /// Reads the candidate's own files, and its source if that is given.
    pub fn read(candidate: &Program, source: Option<&Path>) -> Result<Self> {
        let mut files = Files::default();
        let own = candidate.own_files();
        let is_own = |path: &&Path| own.iter().any(|own| path.starts_with(own));
        let entry = candidate.path().filter(is_own);
        let module = candidate.module().filter(|_| entry == candidate.path());
        if let Some(module) = module.filter(|_| entry.is_none()) {
            files.data.push(Data {
                path: candidate.spec().to_owned(),
                bytes: module.bytes().to_vec(),
                live: true,
            });
        }
        // A file that the program is started with is live. One that merely lies in a folder may not be.
        let started: BTreeSet<&Path> =
            own.iter().map(PathBuf::as_path).chain(entry).filter(|path| path.is_file()).collect();
        for path in &started {
            files.add(path, true)?;
        }
        // A submission's folder is its source. Other folders, which it mounts or lies in, may hold anything.
        let folder = match own.as_slice() {
            [folder] if folder.is_dir() => Some(folder.as_path()),
            _ => None,
        };
        for root in source.into_iter().chain(folder) {
            if files.add(root, false)? == 0 && Some(root) == source {
                return Err(Error::bad_input("holds no files").at(root.display()));
            }
        }
        if folder.is_none() {
            let mounts = own.iter().map(PathBuf::as_path).filter(|path| path.is_dir());
            files.add_named(started.iter().map(|path| folder_of(path)).chain(mounts).collect());
        }

        let mut sources: Vec<Source> =
            files.sources.into_par_iter().map(|(file, live)| live::source(file, live)).collect();
        live::mark(&mut sources, &mut files.data, source.or(folder).is_some())?;
        let mut layers: Vec<Layer> = sources.iter().flat_map(Source::layers).collect();
        layers.extend(
            files.data.into_iter().map(|data| Layer::new(data.path, data.bytes, data.live)),
        );
        // A linker may cut a module's data into pieces.
        let segments = module.map(|module| module.data()).unwrap_or_default();
        layers.push(Layer::new(candidate.spec().to_owned(), segments.concat(), true));
        layers.sort_by_key(|layer| !layer.live);

        let mut unpacker = Unpacker::default();
        layers.into_iter().for_each(|layer| unpacker.add(layer));
        let mut warnings = files.warnings;
        warnings.extend(unpacker.warning());
        Ok(Self { sources, layers: unpacker.into_layers(), warnings })
    }

    /// The layers that are part of the program.
    pub fn live_layers(&self) -> Vec<&Layer> {
        self.layers.iter().filter(|layer| layer.live).collect()
    }
}

/// The files read so far, each content once.
#[derive(Default)]
struct Files {
    sources: Vec<(SourceFile, bool)>,
    data: Vec<Data>,
    seen: FxHashSet<u64>,
    bytes_read: u64,
    warnings: Vec<String>,
}

impl Files {
    /// Adds a file or a folder, and returns how many files it holds.
    fn add(&mut self, root: &Path, live: bool) -> Result<usize> {
        let SourceTree { files, mut others } = SourceTree::read(root)?;
        let count = files.len() + others.len();
        for file in files {
            // A script may carry an archive after its last command, which decoding would spoil.
            if live && read_start(root).is_ok_and(|bytes| str::from_utf8(&bytes).is_err()) {
                others.push((file.path.clone(), root.to_owned()));
            }
            if self.seen.insert(digest(&file.text)) {
                self.sources.push((file, live));
            }
        }
        others.into_iter().try_for_each(|(path, full)| self.add_data(path, full, live))?;
        Ok(count)
    }

    /// Adds the files and packages in these folders that a script names, and those that they name.
    fn add_named(&mut self, folders: BTreeSet<&Path>) {
        let entries =
            folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let mut paths: BTreeSet<PathBuf> =
            entries.map(|entry| entry.path()).filter(|path| !path.is_symlink()).collect();
        let mut next = 0;
        while let Some((script, _)) = self.sources.get(next) {
            next += 1;
            let is_named = live::names(script);
            for path in paths.extract_if(.., |path| is_named(path)).collect::<Vec<_>>() {
                if let Err(error) = self.add(&path, false) {
                    self.warnings.push(error.to_string());
                }
            }
        }
    }

    fn add_data(&mut self, path: String, full: PathBuf, live: bool) -> Result<()> {
        if self.bytes_read > 4 * LARGEST_FILE && !live {
            self.warnings.push(format!("{path} was not read: the submission holds over 1 GiB"));
            return Ok(());
        }
        let bytes = read_start(&full)?;
        self.bytes_read += bytes.len() as u64;
        if bytes.len() as u64 == LARGEST_FILE {
            self.warnings.push(format!("only the first 256 MiB of {path} were read"));
        }
        if self.seen.insert(digest(&bytes)) {
            self.data.push(Data { path, bytes, live });
        }
        Ok(())
    }
}

/// A file, or as much of it as an audit looks at.
pub(super) fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    Ok(bytes)
}

impl Source {
    /// Its code; its literals, each on a line of its own; and its whole text, which is never live.
    fn layers(&self) -> [Layer; 3] {
        let layer = |text: &str, live| Layer::new(self.file.path.clone(), text.into(), live);
        let mut literals = layer("", self.live);
        for (line, value) in &self.literals {
            literals.lines.push((literals.bytes.len(), *line));
            literals.bytes.extend(value);
            if !value.ends_with(b"\n") {
                literals.bytes.push(b'\n');
            }
        }
        [layer(&self.code, self.live), literals, layer(&self.file.text, false)]
    }
}

impl Layer {
    fn new(file: String, bytes: Vec<u8>, live: bool) -> Self {
        let mut lines = Vec::new();
        if !bytes.is_empty() && !bytes.contains(&0) {
            let starts = memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1);
            lines.extend([0].into_iter().chain(starts).zip(1..));
        }
        Self { file, route: Vec::new(), live, bytes, lines }
    }

    /// Where an offset lies, such as `main.py:12, under base64 and zlib`.
    pub fn place(&self, offset: usize) -> String {
        let line = self.line(offset).map(|line| format!(":{line}")).unwrap_or_default();
        let under = if self.route.is_empty() { "" } else { ", under " };
        format!("{}{line}{under}{}", self.file, self.route.join(" and "))
    }

    fn line(&self, offset: usize) -> Option<usize> {
        let after = self.lines.partition_point(|&(start, _)| start <= offset);
        Some(self.lines[after.checked_sub(1)?].1)
    }
}

impl AsRef<[u8]> for Layer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
