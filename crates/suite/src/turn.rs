//! Lets the processes that write to one place take turns.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Error, Result, Watch, store};

const POLL: Duration = Duration::from_millis(20);

/// A lock on a file that is there for the purpose, and goes when the turn ends. A killed process
/// leaves the file but not the lock.
pub struct Turn {
    path: PathBuf,
    _locked: File,
}

impl Turn {
    /// The turn to read and rewrite the file at `path`, by whichever link it is named.
    pub fn at_file(path: &Path) -> Result<Self> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::wait(&store::folder_of(&path).join(format!(".{name}.lock")), &Watch::default(), "")
    }

    /// Waits until nobody holds `lock`, and tells `watch` of `why` if that is not at once.
    pub fn wait(lock: &Path, watch: &Watch, why: &str) -> Result<Self> {
        let mut untold = Some(why);
        loop {
            if let Some(turn) = Self::take(lock).map_err(|it| Error::io("write", lock, &it))? {
                return Ok(turn);
            }
            untold.take().inspect(|why| watch.note(why));
            watch.go_on("the wait")?;
            std::thread::sleep(POLL);
        }
    }

    /// Whether some process holds `lock` now.
    pub fn is_taken(lock: &Path) -> bool {
        File::open(lock)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn take(lock: &Path) -> io::Result<Option<Self>> {
        fs::create_dir_all(store::folder_of(lock))?;
        let file = File::options().append(true).create(true).open(lock)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // The last holder may have removed the file between our opening and our locking it.
        match lock.metadata() {
            Ok(found) if found.ino() == file.metadata()?.ino() => {
                Ok(Some(Self { path: lock.to_owned(), _locked: file }))
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
            _ => Ok(None),
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
