//! Reads a corpus as overlapping chunks on all threads, unpacking as it goes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::iter;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use mirrorfuzz_programs::archive::{self, Format, Stream};
use mirrorfuzz_suite::{Error, Result, Watch};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::report::Unread;

/// Small enough that a chunk and its normal form stay in a core's own cache.
const CHUNK: usize = 256 << 10;

/// Each chunk starts with the end of the one before, so that no stretch is lost between them.
pub(super) const OVERLAP: usize = 4 << 10;

/// Some well-known dumps were made with `zstd --long=31`.
const WINDOW_LOG: u32 = 31;

/// How many unread files are named.
const NAMED: usize = 20;

pub(super) struct Chunk<'a> {
    pub file: &'a str,
    /// The line on which it starts, from 1.
    pub line: u64,
    pub bytes: &'a [u8],
}

/// How much was read, and what could not be.
#[derive(Default)]
pub(super) struct Totals {
    pub files: usize,
    pub bytes: u64,
    pub unread_files: usize,
    pub unread: Vec<Unread>,
    pub interrupted: bool,
}

type Visitor<'a> = &'a (dyn Fn(&Chunk<'_>) + Sync);

pub(super) fn read(corpus: &[PathBuf], watch: &Watch, search: Visitor<'_>) -> Result<Totals> {
    let is_stdin = |path: &Path| path == Path::new("-");
    for root in corpus.iter().filter(|root| !is_stdin(root)) {
        fs::metadata(root).map_err(|cause| Error::io("read", root, &cause))?;
    }
    let reader = Reader { search, watch, bytes: AtomicU64::new(0), totals: Mutex::default() };
    if corpus.iter().any(|root| is_stdin(root)) {
        reader.tally("standard input", reader.stream("standard input", io::stdin()));
    }
    // Links are followed, since the caches of data sets are made of them.
    let entries = corpus.iter().filter(|root| !is_stdin(root)).flat_map(|root| {
        let walk = WalkDir::new(root).follow_links(true).into_iter();
        walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git")
    });
    entries.take_while(|_| !watch.stopped()).par_bridge().for_each(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => {}
        // A pipe that the user names is read; one that lies about in a folder would never end.
        Ok(entry) if entry.file_type().is_file() || entry.depth() == 0 => {
            let name = entry.path().to_string_lossy();
            reader.tally(&name, reader.file(&name, entry.path()));
        }
        Ok(_) => {}
        // What a loop leads to is read anyway.
        Err(cause) if cause.loop_ancestor().is_some() => {}
        Err(cause) => {
            let name = cause.path().unwrap_or(Path::new("")).to_string_lossy().into_owned();
            reader.tally(&name, cause.into_io_error().map_or(Ok(()), Err));
        }
    });
    let totals = reader.totals.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Totals { bytes: reader.bytes.into_inner(), interrupted: watch.stopped(), ..totals })
}

struct Reader<'a> {
    search: Visitor<'a>,
    watch: &'a Watch,
    bytes: AtomicU64,
    totals: Mutex<Totals>,
}

impl Reader<'_> {
    fn tally(&self, name: &str, result: io::Result<()>) {
        let mut totals = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        match result {
            Ok(()) => totals.files += 1,
            Err(cause) => {
                totals.unread_files += 1;
                totals.unread.push(Unread { file: name.to_owned(), cause: cause.to_string() });
                totals.unread.sort();
                totals.unread.truncate(NAMED);
            }
        }
    }

    fn file(&self, name: &str, path: &Path) -> io::Result<()> {
        let file = File::open(path)?;
        // A zip has its table of contents at its end, so it cannot be streamed.
        if !path.is_file() || Format::of(&archive::head(path)) != Some(Format::Zip) {
            return self.stream(name, file);
        }
        // One member that cannot be read should not hide the others.
        let mut results = Vec::new();
        archive::visit_zip(file, |member, contents| {
            results.push(self.stream(&format!("{name}/{}", member.name.display()), contents));
            Ok(())
        })?;
        results.into_iter().collect()
    }

    fn stream(&self, file: &str, source: impl Read + Send) -> io::Result<()> {
        let source = decompressed(source)?;
        let mut source = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source);
        let (mut carried, mut line) = (Vec::new(), 1);
        let mut result = None;
        // What came before an error is still searched.
        let mut next = || {
            if result.is_some() || self.watch.stopped() {
                return None;
            }
            let mut bytes = Vec::with_capacity(OVERLAP + CHUNK);
            bytes.append(&mut carried);
            let old = bytes.len();
            match source.by_ref().take(CHUNK as u64).read_to_end(&mut bytes) {
                Ok(CHUNK) => {}
                end => result = Some(end.map(drop)),
            }
            let total = self.bytes.fetch_add((bytes.len() - old) as u64, Relaxed);
            let start = line;
            if result.is_none() {
                let (behind, overlap) = bytes.split_at(bytes.len() - OVERLAP);
                line += memchr::memchr_iter(b'\n', behind).count() as u64;
                carried.extend_from_slice(overlap);
            }
            self.watch.status(&format!("scanning: {} MB", total / 1_000_000));
            Some((start, bytes))
        };
        let search =
            |(line, bytes): (u64, Vec<u8>)| (self.search)(&Chunk { file, line, bytes: &bytes });
        match next() {
            // Most files are one chunk, and not worth waking the other threads for.
            Some(only) if only.1.len() < CHUNK => search(only),
            first => first.into_iter().chain(iter::from_fn(next)).par_bridge().for_each(search),
        }
        result.unwrap_or(Ok(()))
    }
}

fn decompressed<'a>(source: impl Read + Send + 'a) -> io::Result<Stream<'a>> {
    let format = match archive::decompressed_with(source, WINDOW_LOG)? {
        (Some(Format::Unsupported(name)), _) => name,
        (Some(Format::Zip), _) => "a zip in a pipe or in another zip",
        (_, plain) => return Ok(plain),
    };
    Err(io::Error::other(format!("{format} is not read; convert it to JSONL or plain files")))
}
