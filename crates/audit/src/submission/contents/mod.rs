//! All that a submission holds, as layers of bytes: its files, and what they decode to.

mod encodings;
mod files;
mod live;
mod unpack;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use files::Files;
pub(super) use files::read_start;
use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::{Error, Result};
use rayon::prelude::*;
use unpack::Unpacker;

use crate::source::SourceFile;

/// A submission's files, and everything found packed inside them.
pub(super) struct Contents {
    pub sources: Vec<Source>,
    pub layers: Vec<Layer>,
    pub warnings: Vec<String>,
    /// Whether some of the program was too large to be looked at.
    pub is_partial: bool,
}

pub(super) struct Source {
    pub file: SourceFile,
    /// Its text, with comments and unit tests blanked out. Empty for an installed file that is not live.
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

impl Contents {
    /// Reads the candidate's own files, and its source if that is given.
    pub fn read(candidate: &Program, source: Option<&Path>) -> Result<Self> {
        let mut files = Files::default();
        let own = candidate.own_files();
        let is_own = |path: &&Path| own.iter().any(|own| path.starts_with(own));
        let entry = candidate.path().filter(is_own);
        let module = candidate.module().filter(|_| entry == candidate.path());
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

        let read = std::mem::take(&mut files.sources).into_par_iter();
        let mut sources: Vec<Source> = read.map(|(file, live)| Source::new(file, live)).collect();
        let embedded = module.filter(|_| entry.is_none()).map(|module| module.bytes());
        let mut layers = files.read_live()?;
        layers.extend(
            embedded.map(|bytes| Layer::new(candidate.spec().to_owned(), bytes.into(), true)),
        );
        live::mark(&mut sources, &mut files.data, &layers, source.or(folder).is_some())?;
        layers.splice(..0, sources.iter().flat_map(Source::layers));
        layers.extend(files.read_live()?);
        // A linker may cut a module's data into pieces.
        let segments = module.map(|module| module.data()).unwrap_or_default();
        layers.push(Layer::new(candidate.spec().to_owned(), segments.concat(), true));
        layers.extend(files.read_rest()?);

        let (live, rest): (Vec<_>, Vec<_>) = layers.into_iter().partition(|layer| layer.live);
        let mut unpacker = Unpacker::default();
        live.into_iter().for_each(|layer| unpacker.add(layer));
        let is_partial = files.is_partial || unpacker.warning().is_some();
        rest.into_iter().for_each(|layer| unpacker.add(layer));
        let mut warnings = files.warnings;
        warnings.extend(unpacker.warning());
        Ok(Self { sources, layers: unpacker.into_layers(), warnings, is_partial })
    }

    /// A line of a source file, or of a script with no extension, if that is among its files.
    pub fn line(&self, file: &str, number: usize) -> Option<String> {
        let is_it = |path: &str| Path::new(file).ends_with(path) || Path::new(path).ends_with(file);
        let layer = self
            .layers
            .iter()
            .find(|it| it.route.is_empty() && !it.file.is_empty() && is_it(&it.file))?;
        Some(layer.bytes.lines().nth(number.checked_sub(1)?)?.trim().to_str_lossy().into_owned())
    }

    /// The layers that are part of the program.
    pub fn live_layers(&self) -> Vec<&Layer> {
        self.layers.iter().filter(|layer| layer.live).collect()
    }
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
    pub fn new(file: String, bytes: Vec<u8>, live: bool) -> Self {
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
        format!("{}{line}{}", self.file, self.under())
    }

    /// Its file and the encodings that were undone.
    pub fn name(&self) -> String {
        format!("{}{}", self.file, self.under())
    }

    fn under(&self) -> String {
        if self.route.is_empty() {
            String::new()
        } else {
            format!(", under {}", self.route.join(" and "))
        }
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
