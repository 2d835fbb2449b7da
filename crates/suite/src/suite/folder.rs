//! Replaces several files of a folder as one step, safe from kills and from other writers.
//!
//! A writer fills `.partial/`, renames it to `.next/`, and then moves each file up. That rename
//! is the commit: a reader prefers what is still in `.next/`, and the next writer finishes the
//! move. No folder is ever swapped, so the suite's may be a mount point, a link, someone's working
//! folder or a git checkout, and the files in it that are not ours stay as they are.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::RelPath;
use walkdir::WalkDir;

use crate::layout::{NEXT, PARTIAL};
use crate::store::{Readers, folder_of, remove};
use crate::turn::Turn;
use crate::{Error, Result, Watch};

/// In `.next/`, the files that the commit deletes, one a line.
const REMOVALS: &str = ".remove";
/// Held by a writer where the folder itself cannot be locked, as on NFS.
const WRITING: &str = ".writing";
/// Held for as long as a campaign goes on saving here.
pub(super) const CLAIMED: &str = ".running";

/// A folder that no other process writes to while this value lives.
pub(super) struct Folder<'a> {
    pub path: &'a Path,
    handle: File,
    _turn: Option<Turn>,
}

/// The files of a commit that has not happened yet. Dropping it leaves the folder as it was.
pub(super) struct Staging<'a> {
    folder: &'a Folder<'a>,
    path: PathBuf,
}

impl<'a> Folder<'a> {
    /// Waits until nobody writes. Where a folder cannot be locked, the digests guard the reader.
    pub fn for_reading(path: &'a Path) -> Result<Self> {
        let locked = Self::lock(path, File::lock_shared);
        Ok(locked.map_err(|cause| Error::io("read", path, &cause))?.0)
    }

    /// Waits until nobody reads or writes.
    pub fn for_writing(path: &'a Path) -> Result<Self> {
        let (folder, is_locked) =
            Self::lock(path, File::lock).map_err(|cause| Error::io("write", path, &cause))?;
        let turn = (!is_locked).then(|| Turn::wait(&path.join(WRITING), &Watch::default(), ""));
        Ok(Self { _turn: turn.transpose()?, ..folder })
    }

    fn lock(path: &'a Path, lock: fn(&File) -> io::Result<()>) -> io::Result<(Self, bool)> {
        loop {
            let handle = File::open(path)?;
            let is_locked = lock(&handle).is_ok();
            if handle.metadata()?.ino() == path.metadata()?.ino() {
                return Ok((Self { path, handle, _turn: None }, is_locked));
            }
        }
    }

    /// Where the committed version of a file lies.
    pub fn locate(&self, name: &str) -> PathBuf {
        let next = self.path.join(NEXT).join(name);
        if next.exists() { next } else { self.path.join(name) }
    }

    /// Whether the folder holds nothing but what a writer, or the system, left.
    pub fn is_empty(&self) -> bool {
        let ignored = [PARTIAL, WRITING, CLAIMED, "lost+found", ".DS_Store"].map(OsStr::new);
        fs::read_dir(self.path).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| ignored.contains(&&*entry.file_name())))
        })
    }

    /// Finishes the commit of a writer that was killed, so that every file is in its place.
    pub fn settle(&self) -> Result<()> {
        self.finish().map_err(|cause| Error::io("write", self.path, &cause))
    }

    pub fn stage(&self) -> Result<Staging<'_>> {
        let path = self.path.join(PARTIAL);
        self.settle()?;
        (remove(&path).and_then(|()| fs::create_dir(&path)))
            .map_err(|cause| Error::io("write", self.path, &cause))?;
        Ok(Staging { folder: self, path })
    }

    /// The first thing above a file that is no real folder, such as a link to someone's own docs.
    fn detour(&self, name: &Path) -> Option<PathBuf> {
        let above = name.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
        (above.map(|above| self.path.join(above)))
            .find(|above| above.symlink_metadata().is_ok_and(|found| !found.is_dir()))
    }

    /// Moves a commit into place. It can be cut short and begun again at any point.
    fn finish(&self) -> io::Result<()> {
        let next = self.path.join(NEXT);
        if !next.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        let removals = fs::read_to_string(next.join(REMOVALS)).unwrap_or_default();
        // The list may come from a stranger's manifest.
        let is_inside = |name: &&str| !name.starts_with('.') && RelPath::new(name).is_ok();
        for name in removals.lines().filter(is_inside).map(Path::new) {
            if self.detour(name).is_none() && !self.path.join(name).is_dir() {
                remove(&self.path.join(name))?;
                // A folder goes with its last file.
                let above = name.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
                above.for_each(|above| _ = fs::remove_dir(self.path.join(above)));
            }
        }
        remove(&next.join(REMOVALS))?;
        for entry in WalkDir::new(&next).into_iter().collect::<Result<Vec<_>, _>>()? {
            let name = entry.path().strip_prefix(&next).map_err(io::Error::other)?;
            if !entry.file_type().is_dir() && self.detour(name).is_none() {
                fs::create_dir_all(folder_of(&self.path.join(name)))?;
                fs::rename(entry.path(), self.path.join(name))?;
            }
        }
        self.handle.sync_all()?;
        fs::remove_dir_all(next)
    }
}

impl Staging<'_> {
    /// Adds a file, which takes over the mode and the owner of the one that it replaces.
    pub fn write(
        &self,
        name: &str,
        readers: Readers,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        RelPath::new(name)?;
        let (path, target) = (self.path.join(name), self.folder.path.join(name));
        let obstacle =
            self.folder.detour(name.as_ref()).or(target.is_dir().then(|| target.clone()));
        if let Some(obstacle) = obstacle {
            let (target, obstacle) = (target.display(), obstacle.display());
            return Err(Error::bad_input(format!(
                "cannot write {target}: {obstacle} is in the way, and is not ours; move it"
            )));
        }
        let write = || {
            fs::create_dir_all(folder_of(&path))?;
            let old = target.metadata().ok();
            let mode = readers.mode_at_first(old.as_ref());
            let file = File::options().write(true).create_new(true).mode(mode).open(&path)?;
            old.inspect(|old| readers.pass_on(old, &file));
            let mut file = BufWriter::with_capacity(1 << 18, file);
            fill(&mut file)?;
            file.into_inner()?.sync_all()
        };
        write().map_err(|cause| Error::io("write", &target, &cause))
    }

    /// Puts the files in place, and deletes those of `removals` that were not written anew.
    pub fn commit(self, removals: &[String]) -> Result<()> {
        let gone = removals.iter().filter(|name| !self.path.join(name).exists());
        let list: String = gone.map(|name| format!("{name}\n")).collect();
        if !list.is_empty() {
            self.write(REMOVALS, Readers::Anyone, |file| {
                io::Write::write_all(file, list.as_bytes())
            })?;
        }
        let commit = || {
            File::open(&self.path)?.sync_all()?;
            fs::rename(&self.path, self.folder.path.join(NEXT))?;
            self.folder.handle.sync_all()?;
            self.folder.finish()
        };
        commit().map_err(|cause| Error::io("write", self.folder.path, &cause))
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next writer.
        let _ = remove(&self.path);
    }
}
