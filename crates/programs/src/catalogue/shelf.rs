//! The catalogue's part of the cache, and the locks that let several builds share it.

use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::turn::Turn;
use mirrorfuzz_suite::{Error, Result, Watch, store};

use super::{Target, folders};
use crate::cache_dir;

/// The file in a finished folder that holds a digest of what it was made from.
pub const STAMP: &str = ".stamp";

pub struct Shelf {
    root: PathBuf,
}

/// A folder to work in, under a lock. It is emptied when taken and removed when dropped.
pub struct Bench {
    pub path: PathBuf,
    _lock: Turn,
}

impl Drop for Bench {
    fn drop(&mut self) {
        if std::env::var_os("MIRRORFUZZ_KEEP_WORK").is_none() {
            let _ = folders::remove(&self.path);
        }
    }
}

impl Shelf {
    pub fn open() -> Result<Self> {
        let root = cache_dir().ok_or_else(|| {
            Error::no_verdict("this user has no cache folder; set MIRRORFUZZ_CACHE to one")
        })?;
        Ok(Self { root })
    }

    pub fn entry(&self, name: &str) -> PathBuf {
        self.root.join("catalogue").join(name)
    }

    pub fn product(&self, name: &str, target: Target) -> PathBuf {
        self.entry(name).join(target.word())
    }

    pub fn download(&self, sha256: &str, file_name: &str) -> PathBuf {
        self.root.join("downloads").join(sha256).join(file_name)
    }

    pub fn toolchain(&self, name: &str) -> PathBuf {
        self.root.join("toolchains").join(name)
    }

    /// What only speeds up later builds, and may be deleted between them.
    pub fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.root.join("logs").join(format!("{name}.log"))
    }

    /// Waits until no other process holds the lock of this name.
    pub fn lock(&self, name: &str, watch: &Watch) -> Result<Turn> {
        let why = format!("waiting for another build to finish with {name}");
        Turn::wait(&self.root.join("locks").join(name), watch, &why)
    }

    /// The path is the same each time, which keeps builds repeatable.
    pub fn bench(&self, name: &str, watch: &Watch) -> Result<Bench> {
        let lock = self.lock(name, watch)?;
        let path = self.work().join(name);
        folders::remove(&path)?;
        store::create_folder(&path)?;
        Ok(Bench { path, _lock: lock })
    }

    /// The toolchain folder of this name, which `fill` makes the first time.
    pub fn toolchain_once(
        &self,
        name: &str,
        watch: &Watch,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let place = self.toolchain(name);
        if !place.is_dir() {
            let bench = self.bench(&format!("toolchain-{name}"), watch)?;
            if !place.is_dir() {
                let new = bench.path.join("new");
                store::create_folder(&new)?;
                fill(&new)?;
                folders::publish(&new, &place)?;
            }
        }
        Ok(place)
    }
}

pub fn stamp_of(folder: &Path) -> Option<String> {
    fs::read_to_string(folder.join(STAMP)).ok()
}

/// A short digest of a list of byte strings.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize().to_hex()[..20].to_owned()
}
