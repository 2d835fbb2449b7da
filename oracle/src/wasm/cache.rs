//! The folder of compiled code and of snapshots. Whatever goes wrong with it costs time, and no more.
//!
//! An entry is wasmtime's artifact or a memory, then our notes on it, their length, and a checksum of key and all.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use wasmtime::Engine;

/// The folder is trimmed to this size, least recently used first.
const MAX_BYTES: u64 = 4 << 30;

/// How long to wait for another process that compiles the same module.
const PATIENCE: Duration = Duration::from_secs(300);

const HOUR: Duration = Duration::from_secs(3600);
const EXTENSION: &str = "compiled";
const PARTIAL_PREFIX: &str = ".partial-";
const TRAILER: u64 = 8 + blake3::OUT_LEN as u64;

pub(crate) struct Cache {
    pub folder: PathBuf,
}

/// An entry whose checksum shows that it holds what was stored. Entries are replaced, never written
/// to, and the folder is the user's own and out of guests' reach, so its code can be trusted.
pub(crate) struct Entry {
    pub file: File,
    artifact_len: usize,
    pub notes: Vec<u8>,
}

/// The name of what this engine compiles from these inputs.
pub(crate) fn key(engine: &Engine, inputs: &[&[u8]]) -> blake3::Hash {
    let settings = engine.precompile_compatibility_hash();
    let settings = BuildHasherDefault::<DefaultHasher>::new().hash_one(settings);
    blake3::Hasher::new().update(&settings.to_le_bytes()).update(&inputs.concat()).finalize()
}

impl Cache {
    fn path(&self, key: &blake3::Hash) -> PathBuf {
        self.folder.join(&key.to_hex()[..40]).with_extension(EXTENSION)
    }

    pub fn holds(&self, key: &blake3::Hash) -> bool {
        self.path(key).exists()
    }

    pub fn load(&self, key: &blake3::Hash) -> Option<Entry> {
        let entry = Entry::verify(File::open(self.path(key)).ok()?, key)?;
        if age(&entry.file.metadata().ok()?) > HOUR {
            // Marks it as used. A read-only cache refuses, and is never trimmed either.
            let _ = entry.file.set_modified(SystemTime::now());
        }
        Some(entry)
    }

    fn create_folder(&self) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)
    }

    /// Waits until no other process is compiling this entry, and keeps others waiting until dropped.
    pub fn claim(&self, key: &blake3::Hash) -> Option<Claim> {
        self.create_folder().ok()?;
        let path = self.path(key).with_extension("lock");
        let file = File::create(&path).ok()?;
        let began = Instant::now();
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && began.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Claim { path, _lock: file })
    }

    pub fn store(&self, key: &blake3::Hash, artifact: &[u8], notes: &[u8]) -> io::Result<()> {
        self.create_folder()?;
        let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(&self.folder)?;
        let mut checksum = blake3::Hasher::new_keyed(key.as_bytes());
        for part in [artifact, notes, &(notes.len() as u64).to_le_bytes()] {
            file.write_all(part)?;
            checksum.update(part);
        }
        file.write_all(checksum.finalize().as_bytes())?;
        file.persist(self.path(key))?;
        trim(&self.folder, MAX_BYTES)
    }
}

/// The right to compile one entry. It only saves work: two who compile at once do no harm.
pub(crate) struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Entry {
    fn verify(file: File, key: &blake3::Hash) -> Option<Self> {
        let body = file.metadata().ok()?.len().checked_sub(TRAILER)?;
        let mut trailer = [0; TRAILER as usize];
        file.read_exact_at(&mut trailer, body).ok()?;
        let (notes_len, expected) = trailer.split_first_chunk()?;
        let mut checksum = blake3::Hasher::new_keyed(key.as_bytes());
        if checksum.update_reader((&file).take(body + 8)).ok()?.finalize() != *expected {
            return None;
        }
        let artifact_len = body.checked_sub(u64::from_le_bytes(*notes_len))?;
        let mut notes = vec![0; (body - artifact_len) as usize];
        file.read_exact_at(&mut notes, artifact_len).ok()?;
        Some(Self { file, artifact_len: artifact_len as usize, notes })
    }

    pub fn artifact(&self) -> Option<Vec<u8>> {
        let mut artifact = vec![0; self.artifact_len];
        self.file.read_exact_at(&mut artifact, 0).ok().map(|()| artifact)
    }
}

fn age(metadata: &fs::Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Removes the oldest entries beyond `max_bytes`, and what killed processes left half-written.
fn trim(folder: &Path, max_bytes: u64) -> io::Result<()> {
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
