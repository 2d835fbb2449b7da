//! Temporary folders that no other case can find, and that go away whatever was left in them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{env, io};

use bstr::ByteSlice;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rustix::fs::{AtFlags, Mode};

use super::policy::{entries, name_of};
use crate::{Outcome, Result, harness};

const PREFIX: &str = "mirrorfuzz-";

/// The file on which the folder's owner holds a lock for as long as it lives.
const LOCK: &str = "in-use";

const UNLISTED: u32 = 0o300;

/// A private folder below `TMPDIR` that is removed when this is dropped, or by the next process
/// if this one is killed.
///
/// It has a random name inside a folder that cannot be listed, so even a program that may read all
/// of `TMPDIR` cannot find it.
#[derive(Debug)]
pub struct Scratch {
    outer: PathBuf,
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(remove_abandoned);
        Self::create().map_err(harness("create a temporary folder (see TMPDIR)"))
    }

    fn create() -> io::Result<Self> {
        let outer = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let inner = tempfile::Builder::new().prefix("").rand_bytes(16).tempdir_in(&outer)?;
        let path = inner.path().canonicalize()?;
        let lock = File::create(outer.path().join(LOCK))?;
        // Where the file system has no locks, no other process can take this one either.
        let _ = lock.lock();
        fs::set_permissions(&outer, Permissions::from_mode(UNLISTED))?;
        let _ = inner.keep();
        Ok(Self { outer: outer.keep(), path, _lock: lock })
    }

    /// Where it lies, with no link in the way.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Whether `path` lies in such a folder, and the output holds that folder's random name.
pub(super) fn is_named_in(outcome: &Outcome, path: &Path) -> bool {
    let holds = |name| outcome.stdout.contains_str(name) || outcome.stderr.contains_str(name);
    path.ancestors().any(|outer| {
        let name = name_of(outer);
        name.starts_with(PREFIX.as_bytes()) && holds(name) && outer.join(LOCK).exists()
    })
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.outer);
    }
}

fn remove(outer: &Path) {
    let _ = fs::set_permissions(outer, Permissions::from_mode(0o700));
    let _ = empty_at(outer);
    let _ = fs::remove_dir(outer);
}

pub(super) fn empty_at(folder: &Path) -> io::Result<()> {
    empty(&Dir::open_ambient_dir(folder, ambient_authority())?, &Kept::new())
}

fn remove_abandoned() {
    let is_ours = |path: &PathBuf| {
        name_of(path).starts_with(PREFIX.as_bytes())
            && path.symlink_metadata().is_ok_and(|found| {
                found.is_dir()
                    && found.mode() & 0o777 == UNLISTED
                    && found.uid() == rustix::process::geteuid().as_raw()
            })
    };
    for outer in entries(&env::temp_dir()).filter(is_ours) {
        if let Ok(lock) = File::options().write(true).open(outer.join(LOCK))
            && lock.try_lock().is_ok()
        {
            remove(&outer);
        }
    }
}

/// The names in a folder that are ours, and stay when it is emptied.
pub(super) type Kept = BTreeSet<OsString>;

/// Removes all that `root` holds but `kept`. Nothing may be running in it.
///
/// A program can nest folders deeper than any stack or limit on open files, so this never descends
/// twice: it moves each folder's subfolders up into `root`, and goes round again.
pub(super) fn empty(root: &Dir, kept: &Kept) -> io::Result<()> {
    let unlock = |dir: &Dir, name: &_| rustix::fs::chmodat(dir, name, Mode::RWXU, AtFlags::empty());
    let mut folders = remove_all_but_folders(root, kept)?;
    let mut spare_names = (0u64..).map(|number| PathBuf::from(number.to_string()));
    while let Some(name) = folders.pop() {
        unlock(root, name.as_path())?;
        let folder = root.open_dir(&name)?;
        for inner in remove_all_but_folders(&folder, &Kept::new())? {
            let free = spare_names.find(|name| root.symlink_metadata(name).is_err());
            let free = free.unwrap_or_default();
            unlock(&folder, inner.as_path())?;
            folder.rename(&inner, root, &free)?;
            folders.push(free);
        }
        root.remove_dir(&name)?;
    }
    Ok(())
}

/// Returns the names of the folders that remain.
fn remove_all_but_folders(dir: &Dir, kept: &Kept) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for entry in dir.entries()? {
        let entry = entry?;
        if kept.contains(&entry.file_name()) {
            continue;
        }
        // Some file systems do not tell an entry's type in a listing.
        if entry.file_type()?.is_dir() || entry.remove_file().is_err() {
            if !entry.metadata()?.is_dir() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            folders.push(entry.file_name().into());
        }
    }
    Ok(folders)
}
