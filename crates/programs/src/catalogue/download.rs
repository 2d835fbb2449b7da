//! Brings a pinned file into the cache, from the first place whose copy has the right hash.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use mirrorfuzz_suite::store::{create_folder, folder_of};
use mirrorfuzz_suite::{Error, Result};
use sha2::{Digest, Sha256};

use super::log::Log;
use super::mirrors::{self, Place};
use super::source::Source;
use crate::web;

/// No source comes near this; a server that sends more would otherwise fill the disk.
const MOST_BYTES: u64 = 4 << 30;
const ATTEMPTS: u32 = 3;

pub fn fetch(source: &Source, log: &Log) -> Result<PathBuf> {
    let name = source.file_name().unwrap_or_default();
    let wanted = source.sha256.as_deref().unwrap_or_default().to_ascii_lowercase();
    let cached = log.shelf.download(&wanted, &name);
    if sha256_of(&cached).is_ok_and(|hash| hash == wanted) {
        return Ok(cached);
    }
    let mut failures = String::new();
    for place in mirrors::places(source) {
        let is_remote = matches!(place, Place::Web(_) | Place::PythonIndex { .. });
        let mut last = String::new();
        for attempt in 0..if is_remote { ATTEMPTS } else { 1 } {
            thread::sleep(Duration::from_millis(500) * attempt);
            let (failure, may_pass) = match copy_from(&place, &cached, &wanted, log)? {
                Brought::Sound => return Ok(cached),
                Brought::Other(hash) => {
                    let failure = format!("its SHA-256 is {hash}, but the recipe pins {wanted}");
                    // A body of no stated length can be cut without a sign, but hardly twice alike.
                    let is_new = failure != last;
                    (failure, is_new)
                }
                Brought::Failed(cause) => (cause.to_string(), may_pass(cause)),
            };
            if failure != last {
                failures += &format!("\n  {place}: {failure}");
            }
            if !may_pass {
                break;
            }
            last = failure;
        }
    }
    Err(Error::bad_input(format!(
        "cannot download a sound copy of {name}:{failures}\n\
         To supply it yourself, put it in a folder and set MIRRORFUZZ_MIRROR to that folder."
    )))
}

/// What one attempt brought.
enum Brought {
    Sound,
    /// A file with this other hash.
    Other(String),
    Failed(io::Error),
}

/// Makes one attempt, and puts a sound copy at `cached`. An error is this machine's trouble.
fn copy_from(place: &Place, cached: &Path, wanted: &str, log: &Log) -> Result<Brought> {
    let downloads = folder_of(folder_of(cached));
    create_folder(downloads)?;
    let trouble = |cause| Error::io("write in", downloads, &cause);
    let mut partial =
        tempfile::NamedTempFile::with_prefix_in(".partial-", downloads).map_err(trouble)?;
    let name = cached.file_name().unwrap_or_default().display();
    let progress = |bytes: u64| log.watch.status(&format!("fetching {name}: {} MB", bytes >> 20));
    match open(place, log).and_then(|from| copy_hashed(from, &mut partial, progress)) {
        Ok(hash) if hash == wanted => {
            create_folder(folder_of(cached))?;
            partial.persist(cached).map_err(|failed| trouble(failed.error))?;
            Ok(Brought::Sound)
        }
        Ok(hash) => Ok(Brought::Other(hash)),
        Err(cause) if cause.kind() == io::ErrorKind::StorageFull => Err(trouble(cause)),
        Err(cause) => Ok(Brought::Failed(cause)),
    }
}

pub fn open(place: &Place, log: &Log) -> io::Result<Box<dyn Read>> {
    let file = |path: &Path| Ok(Box::new(File::open(path)?) as Box<dyn Read>);
    match place {
        Place::File(path) => file(path),
        Place::Cargo { name, version } => file(&mirrors::ask_cargo(name, version, log)?),
        Place::Web(url) => {
            log.note(&format!("fetching {place}"));
            get(url)
        }
        Place::PythonIndex { page, file_name } => {
            log.note(&format!("fetching {file_name} through {place}"));
            let html = io::read_to_string(get(page)?.take(64 << 20))?;
            let link = mirrors::link_to(file_name, page, &html);
            get(&link.ok_or_else(|| io::Error::other("the index does not list it"))?)
        }
    }
}

fn get(url: &str) -> io::Result<Box<dyn Read>> {
    let agent = (web::config(false).map_err(io::Error::other)?)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_per_read(Some(Duration::from_secs(120)))
        .build()
        .new_agent();
    let response = agent.get(url).call().map_err(ureq::Error::into_io)?;
    Ok(Box::new(response.into_body().into_reader()))
}

/// Whether the server was busy or the connection broke, so that another attempt may succeed.
fn may_pass(cause: io::Error) -> bool {
    match ureq::Error::from(cause) {
        ureq::Error::StatusCode(code) => matches!(code, 408 | 429 | 500..),
        other => !web::is_unreachable(&other),
    }
}

pub fn sha256_of(file: &Path) -> Result<String> {
    File::open(file)
        .and_then(|file| copy_hashed(file, io::sink(), |_| {}))
        .map_err(|cause| Error::io("read", file, &cause))
}

/// Copies a stream, and returns its SHA-256.
fn copy_hashed(
    mut from: impl Read,
    mut to: impl Write,
    progress: impl Fn(u64),
) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
    loop {
        let count = from.read(&mut buffer)?;
        if count == 0 {
            return Ok(format!("{:x}", hasher.finalize()));
        }
        total += count as u64;
        if total > MOST_BYTES {
            return Err(io::Error::other(format!("it is larger than {} GiB", MOST_BYTES >> 30)));
        }
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
        progress(total);
    }
}
