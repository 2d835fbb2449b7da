//! The folder of compiled modules. Whatever goes wrong with it costs a compilation, and no more.
//!
//! An entry is wasmtime's artifact, then the layout, its length, and a checksum of key and all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use wasmtime::Engine;

use super::rewrite::Layout;

/// The folder is trimmed to this size, least recently used first.
pub(crate) const MAX_BYTES: u64 = 4 << 30;

/// How long to wait for another process that compiles the same module.
const PATIENCE: Duration = Duration::from_secs(300);

const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const EXTENSION: &str = "compiled";
const PARTIAL_PREFIX: &str = ".partial-";
const TRAILER: u64 = 8 + blake3::OUT_LEN as u64;

pub(super) struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    fn path(&self, key: &blake3::Hash) -> PathBuf {
        self.folder.join(&key.to_hex()[..40]).with_extension(EXTENSION)
    }

    pub fn holds(&self, key: &blake3::Hash) -> bool {
        self.path(key).exists()
    }

    pub fn load(&self, engine: &Engine, key: &blake3::Hash) -> Option<(wasmtime::Module, Layout)> {
        let file = File::open(self.path(key)).ok()?;
        let (artifact_len, layout) = verify(&file, key)?;
        if age(&file.metadata().ok()?) > HOUR {
            // Marks it as used. A read-only cache refuses, and is never trimmed either.
            let _ = file.set_modified(SystemTime::now());
        }
        // SAFETY: the checksum shows that these are the bytes which `store` was given, and entries
        // are replaced, never written to. The folder is the user's own, and out of guests' reach.
        let mapped =
            unsafe { wasmtime::Module::deserialize_open_file(engine, file.try_clone().ok()?) };
        let module = mapped.ok().or_else(|| {
            // A file system mounted `noexec` cannot be mapped as code.
            let mut artifact = vec![0; artifact_len];
            file.read_exact_at(&mut artifact, 0).ok()?;
            // SAFETY: as above.
            unsafe { wasmtime::Module::deserialize(engine, artifact) }.ok()
        })?;
        Some((module, layout))
    }

    /// Waits until no other process is compiling this entry, and keeps others waiting until dropped.
    pub fn claim(&self, key: &blake3::Hash) -> Option<Claim> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).ok()?;
        let path = self.path(key).with_extension("lock");
        let file = File::create(&path).ok()?;
        let began = Instant::now();
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Claim { path, _lock: file })
    }

    pub fn store(&self, key: &blake3::Hash, artifact: &[u8], layout: &Layout) -> io::Result<()> {
        let layout = layout.to_bytes();
        let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(&self.folder)?;
        let mut checksum = blake3::Hasher::new_keyed(key.as_bytes());
        for part in [artifact, &layout, &(layout.len() as u64).to_le_bytes()] {
            file.write_all(part)?;
            checksum.update(part);
        }
        file.write_all(checksum.finalize().as_bytes())?;
        file.persist(self.path(key))?;
        trim(&self.folder, MAX_BYTES)
    }
}

/// The right to compile one entry. It only saves work: two who compile at once do no harm.
pub(super) struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// The length of an entry's artifact and its layout, if the entry is whole.
fn verify(file: &File, key: &blake3::Hash) -> Option<(usize, Layout)> {
    let body = file.metadata().ok()?.len().checked_sub(TRAILER)?;
    let mut trailer = [0; TRAILER as usize];
    file.read_exact_at(&mut trailer, body).ok()?;
    let (layout_len, expected) = trailer.split_first_chunk()?;
    let mut checksum = blake3::Hasher::new_keyed(key.as_bytes());
    if checksum.update_reader(file.take(body + 8)).ok()?.finalize() != *expected {
        return None;
    }
    let artifact_len = body.checked_sub(u64::from_le_bytes(*layout_len))?;
    let mut layout = vec![0; (body - artifact_len) as usize];
    file.read_exact_at(&mut layout, artifact_len).ok()?;
    Some((artifact_len as usize, Layout::from_bytes(&layout)?))
}

fn age(metadata: &fs::Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Removes the oldest entries beyond `max_bytes`, and what killed processes left half-written.
pub(crate) fn trim(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        if path.extension().is_some_and(|extension| extension == EXTENSION) {
            entries.push((age(&metadata), metadata.len(), path));
        } else if entry.file_name().as_encoded_bytes().starts_with(PARTIAL_PREFIX.as_bytes())
            && age(&metadata) > HOUR
        {
            let _ = fs::remove_file(path);
        }
    }
    entries.sort();
    let mut total = 0;
    for (_, len, path) in entries {
        total += len;
        if total > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_removes_the_oldest_entries_and_nothing_foreign() {
        let folder = tempfile::tempdir().unwrap();
        let ages = [("new.compiled", 0), ("mid.compiled", 1), ("old.compiled", 2), ("notes", 9)];
        for (name, hours) in ages.into_iter().chain([(".partial-a", 2), (".partial-b", 0)]) {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::now() - HOUR * hours).unwrap();
        }
        trim(folder.path(), 250).unwrap();
        let mut left: Vec<_> =
            fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, [".partial-b", "mid.compiled", "new.compiled", "notes"]);
    }
}
