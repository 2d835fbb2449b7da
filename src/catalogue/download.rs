//! Brings a pinned file into the cache, from the first place whose copy has the right hash.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use super::folders;
use super::log::Log;
use super::mirrors::{self, Place};
use super::source::Source;
use crate::store::folder_of;
use crate::{Error, Result};

/// No source comes near this; a server that sends more would otherwise fill the disk.
const MOST_BYTES: u64 = 4 << 30;
const ATTEMPTS: u32 = 3;

pub fn fetch(source: &Source, log: &Log) -> Result<PathBuf> {
    let name = source.file_name().unwrap_or_default();
    let wanted = source.sha256.as_deref().unwrap_or_default().to_ascii_lowercase();
    let cached = log.shelf.download(&wanted, &name);
    let found = File::open(&cached).and_then(|file| copy_hashed(file, io::sink(), |_| {}));
    if found.is_ok_and(|hash| hash == wanted) {
        return Ok(cached);
    }
    let downloads = folder_of(folder_of(&cached));
    folders::create(downloads)?;
    let mut failures = String::new();
    for place in mirrors::places(source) {
        let trouble = |cause| Error::io("write in", downloads, &cause);
        let mut partial =
            tempfile::NamedTempFile::with_prefix_in(".partial-", downloads).map_err(trouble)?;
        let progress =
            |bytes: u64| log.watch.status(&format!("fetching {name}: {} MB", bytes >> 20));
        let failure = match open(&place, log)
            .and_then(|from| copy_hashed(from, &mut partial, progress))
        {
            Ok(hash) if hash == wanted => {
                folders::create(folder_of(&cached))?;
                partial.persist(&cached).map_err(|failed| trouble(failed.error))?;
                return Ok(cached);
            }
            Ok(hash) => format!("its SHA-256 is {hash}, but the recipe pins {wanted}"),
            Err(cause) if cause.kind() == io::ErrorKind::StorageFull => return Err(trouble(cause)),
            Err(cause) => cause.to_string(),
        };
        failures += &format!("\n  {place}: {failure}");
    }
    Err(Error::bad_input(format!(
        "cannot download a sound copy of {name}:{failures}\n\
         To supply it yourself, put it in a folder and set MIRRORFUZZ_MIRROR to that folder."
    )))
}

fn open(place: &Place, log: &Log) -> io::Result<Box<dyn Read>> {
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
    let agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("mirrorfuzz/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_per_read(Some(Duration::from_secs(120)))
        .build()
        .new_agent();
    let mut attempt = 1;
    loop {
        match agent.get(url).call() {
            Ok(response) => return Ok(Box::new(response.into_body().into_reader())),
            Err(ureq::Error::StatusCode(429 | 500..)) if attempt < ATTEMPTS => {
                thread::sleep(Duration::from_millis(500) * attempt);
                attempt += 1;
            }
            Err(cause) => return Err(io::Error::other(cause.to_string())),
        }
    }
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
