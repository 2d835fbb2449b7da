//! One writer's turn at a task's folder, with a private place inside it for what is not yet whole.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::turn::Turn;
use mirrorfuzz_suite::{Error, Result, Watch};

/// It lies inside the folder, which may be a mount or a shell's current folder and so has to stay.
const STAGED: &str = ".mirrorfuzz-partial";
const LOCK: &str = ".mirrorfuzz-lock";

pub(super) struct Staging<'a> {
    pub folder: &'a Path,
    /// Where the new files are written.
    pub staged: PathBuf,
    is_new: bool,
    turn: Option<Turn>,
}

/// Whether `folder` is anything but absent or empty.
pub(super) fn is_taken(folder: &Path) -> bool {
    let is_ours =
        |entry: fs::DirEntry| [STAGED, LOCK].iter().any(|name| entry.file_name() == *name);
    let is_empty = |mut entries: fs::ReadDir| entries.all(|entry| entry.is_ok_and(is_ours));
    folder.symlink_metadata().is_ok() && !folder.read_dir().is_ok_and(is_empty)
}

impl<'a> Staging<'a> {
    /// Waits for any other writer. `check` may refuse the folder, before the wait and after it.
    pub fn begin(folder: &'a Path, check: impl Fn() -> Result<()>) -> Result<Self> {
        check()?;
        let failed = |cause| Error::io("write", folder, &cause);
        let is_new = !folder.exists();
        let turn = Some(Turn::wait(&folder.join(LOCK), &Watch::default(), "")?);
        check()?;
        let staging = Self { folder, staged: folder.join(STAGED), is_new, turn };
        // A writer that was killed has left its own behind.
        let _ = fs::remove_dir_all(&staging.staged);
        DirBuilder::new().mode(0o700).create(&staging.staged).map_err(failed)?;
        Ok(staging)
    }

    /// Moves the new files into the folder, which must have been empty.
    pub fn commit(self) -> Result<()> {
        let failed = |cause| Error::io("write", self.folder, &cause);
        for entry in fs::read_dir(&self.staged).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            fs::rename(entry.path(), self.folder.join(entry.file_name())).map_err(failed)?;
        }
        Ok(())
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staged);
        self.turn = None;
        if self.is_new {
            // It goes only if it is still empty.
            let _ = fs::remove_dir(self.folder);
        }
    }
}
