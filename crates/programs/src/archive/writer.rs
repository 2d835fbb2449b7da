//! Writes members into a folder, never outside it and never past a quota.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use mirrorfuzz_oracle::RelPath;

use super::{FileType, Member};

/// How much more may be written.
#[derive(Clone, Copy)]
pub struct Quota {
    bytes: u64,
    files: u64,
    refusal: &'static str,
}

impl Quota {
    pub const fn new(bytes: u64, files: u64, refusal: &'static str) -> Self {
        Self { bytes, files, refusal }
    }

    /// Counts one file of this size.
    pub fn admit(&mut self, size: u64) -> io::Result<()> {
        let left = self.bytes.checked_sub(size).zip(self.files.checked_sub(1));
        (self.bytes, self.files) = left.ok_or_else(|| io::Error::other(self.refusal))?;
        Ok(())
    }
}

/// A folder that is being filled. cap-std keeps every write inside it, whatever links it has come to hold.
pub struct Writer {
    root: Dir,
    quota: Quota,
}

impl Writer {
    /// Creates the folder if need be.
    pub fn new(folder: &Path, quota: Quota) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        Ok(Self { root: Dir::open_ambient_dir(folder, ambient_authority())?, quota })
    }

    /// A file keeps its time, by which `make` decides what to build.
    pub fn add(&mut self, member: &Member, contents: &mut dyn Read) -> io::Result<()> {
        let name = &member.name;
        if name.components().all(|part| part == Component::CurDir) {
            return Ok(());
        }
        if RelPath::new(name.as_os_str().as_bytes()).is_err() {
            return Err(io::Error::other("this path leaves the archive's folder"));
        }
        self.quota.admit(match &member.kind {
            // It takes no room, but whoever reads the folder reads the file once more.
            FileType::HardLink(target) => self.root.symlink_metadata(target)?.len(),
            _ => member.size,
        })?;
        // A later entry replaces an earlier one.
        let _ = self.root.remove_file(name);
        self.root.create_dir_all(name.parent().unwrap_or(name))?;
        match &member.kind {
            FileType::File => self.file(member, contents),
            FileType::Folder => self.root.create_dir_all(name),
            FileType::Link(target) => self.root.symlink_contents(target, name),
            FileType::HardLink(target) => self.root.hard_link(target, &self.root, name),
            FileType::Other => Ok(()),
        }
    }

    fn file(&self, member: &Member, contents: &mut dyn Read) -> io::Result<()> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if member.executable { 0o755 } else { 0o644 });
        let mut file = self.root.open_with(&member.name, &options)?.into_std();
        if io::copy(&mut contents.take(member.size + 1), &mut file)? != member.size {
            return Err(io::Error::other("it is not as long as it was said to be"));
        }
        member.modified.map_or(Ok(()), |time| file.set_modified(time))
    }
}
