//! Finds and reads the files that a user gives, with errors that name the path.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io("read", path, &cause))
}

/// The first `length` bytes of a file, or all of a shorter one.
pub fn read_start(path: &Path, length: u64) -> Result<Vec<u8>> {
    take(File::open(path), path, length)
}

/// The contents of a file that is to serve as `what`, such as "a seed".
pub fn read_at_most(path: &Path, most: u64, what: &str) -> Result<Vec<u8>> {
    at_most(read_start(path, most + 1)?, path, most, what)
}

/// What the gzipped contents of the file at `path` hold, as those of `jq.1.gz` hold a manual.
pub fn gunzip_at_most(packed: &[u8], path: &Path, most: u64, what: &str) -> Result<Vec<u8>> {
    at_most(take(Ok(flate2::read::MultiGzDecoder::new(packed)), path, most + 1)?, path, most, what)
}

/// Refuses the `contents` of the file at `path` if they are too large to serve as `what`.
pub fn at_most(contents: Vec<u8>, path: &Path, most: u64, what: &str) -> Result<Vec<u8>> {
    if contents.len() as u64 <= most {
        return Ok(contents);
    }
    let (path, most) = (path.display(), most >> 20);
    Err(Error::bad_input(format!("{path} is too large for {what}: the limit is {most} MiB")))
}

fn take(stream: io::Result<impl Read>, path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = stream.and_then(|stream| stream.take(length).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Error::io("read", path, &cause))
}

/// The absolute path, free of links, of something that exists.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|cause| Error::io("read", path, &cause))
}

/// Whether a name ends in one of `extensions`, in small letters or in capitals.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// Whether Cargo, Python or CMake has marked this folder as one that it has filled.
pub fn is_build_output(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"].iter().any(|mark| folder.join(mark).exists())
}

/// The regular files below `root`, less those in folders that cannot be listed.
pub fn files_below(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(root).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

pub fn walk_error(root: &Path, cause: walkdir::Error) -> Error {
    let path = cause.path().unwrap_or(root).to_owned();
    let cause = cause.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"));
    Error::io("read", &path, &cause)
}
