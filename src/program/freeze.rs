//! Copies a submission, from a folder or an archive, to where nothing else can change it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};
use walkdir::WalkDir;

use super::submission::BUILD_SCRIPT;
use crate::oracle::RelPath;
use crate::store::lone_folder;
use crate::{Error, Result};

const MOST_BYTES: u64 = 4 << 30;
const MOST_FILES: u64 = 500_000;

/// Whether the file begins as gzip or tar does.
pub(super) fn is_archive(path: &Path) -> bool {
    let head = head(path);
    is_gzip(&head) || head.get(257..262) == Some(b"ustar")
}

/// Fills the empty folder `target` from `origin`, and returns the submission's top folder.
pub(super) fn freeze(origin: &Path, target: &Path, secrets: &[PathBuf]) -> Result<PathBuf> {
    let root = Dir::open_ambient_dir(target, ambient_authority())
        .map_err(|cause| Error::no_verdict(format!("cannot open {}: {cause}", target.display())))?;
    let mut copy = Copy { root, bytes: 0, files: 0 };
    if origin.is_dir() {
        copy.folder(origin, target, secrets)?;
        return Ok(target.to_owned());
    }
    copy.archive(origin).map_err(|cause| Error::io("unpack", origin, &cause))?;
    // `tar czf submission.tar.gz folder` is as common as `tar czf submission.tar.gz -C folder .`
    Ok(lone_folder(target))
}

/// A copy under way. cap-std keeps every write inside it, whatever links it has come to hold.
struct Copy {
    root: Dir,
    bytes: u64,
    files: u64,
}

impl Copy {
    fn folder(&mut self, origin: &Path, target: &Path, secrets: &[PathBuf]) -> Result<()> {
        let origin = origin.canonicalize().map_err(|cause| Error::io("read", origin, &cause))?;
        let secrets = Vec::from_iter(secrets.iter().flat_map(|secret| secret.canonicalize()));
        let builds = origin.join(BUILD_SCRIPT).is_file();
        let wanted = |path: &Path| {
            let old_build = builds && path.join("CACHEDIR.TAG").is_file();
            let name = path.strip_prefix(&origin).unwrap_or(path);
            !(is_clutter(name)
                || old_build
                || target.starts_with(path)
                || secrets.iter().any(|it| it == path))
        };
        for entry in
            WalkDir::new(&origin).min_depth(1).into_iter().filter_entry(|it| wanted(it.path()))
        {
            let entry = entry.map_err(|cause| Error::bad_input(cause.to_string()))?;
            let (path, kind) = (entry.path(), entry.file_type());
            let name = path.strip_prefix(&origin).unwrap_or(path);
            let mut add = || {
                self.make_room(name)?;
                if kind.is_dir() {
                    self.root.create_dir_all(name)
                } else if kind.is_symlink() {
                    self.root.symlink_contents(fs::read_link(path)?, name)
                } else if kind.is_file() {
                    self.file(name, path.metadata()?.permissions().mode(), File::open(path)?)
                } else {
                    Ok(())
                }
            };
            add().map_err(|cause| Error::io("copy", path, &cause))?;
        }
        Ok(())
    }

    fn archive(&mut self, path: &Path) -> io::Result<()> {
        let file = io::BufReader::new(File::open(path)?);
        let stream: Box<dyn Read> =
            if is_gzip(&head(path)) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        // The bound also covers names and skipped entries, which are never written.
        let mut archive = Archive::new(stream.take(2 * MOST_BYTES));
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            if name.components().all(|part| part == Component::CurDir) || is_clutter(&name) {
                continue;
            }
            self.member(&name, entry).map_err(|cause| {
                let name = name.as_os_str().as_bytes().escape_ascii();
                io::Error::new(cause.kind(), format!("at `{name}`: {cause}"))
            })?;
        }
        // gzip checks its sum only at the very end.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
    }

    fn member(&mut self, name: &Path, entry: tar::Entry<'_, impl Read>) -> io::Result<()> {
        if RelPath::new(name.as_os_str().as_bytes()).is_err() {
            return Err(io::Error::other("this path leaves the submission"));
        }
        self.make_room(name)?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => self.root.create_dir_all(name),
            EntryType::Symlink => self.root.symlink_contents(target, name),
            EntryType::Link => self.root.hard_link(target, &self.root, name),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                self.file(name, entry.header().mode()?, entry)
            }
            _ => Ok(()),
        }
    }

    fn make_room(&mut self, name: &Path) -> io::Result<()> {
        self.files += 1;
        if self.files > MOST_FILES {
            return Err(io::Error::other("a submission holds at most 500,000 files"));
        }
        // In an archive, a later entry replaces an earlier one.
        let _ = self.root.remove_file(name);
        self.root.create_dir_all(name.parent().unwrap_or(name))
    }

    fn file(&mut self, name: &Path, mode: u32, contents: impl Read) -> io::Result<()> {
        let mode = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
        let mut options = OpenOptions::new();
        let mut file =
            self.root.open_with(name, options.write(true).create_new(true).mode(mode))?;
        self.bytes += io::copy(&mut contents.take(MOST_BYTES - self.bytes + 1), &mut file)?;
        if self.bytes > MOST_BYTES {
            return Err(io::Error::other("a submission holds at most 4 GiB"));
        }
        Ok(())
    }
}

/// What tools leave behind. It would make the digest vary, and `.git` may hold the hidden tests.
fn is_clutter(name: &Path) -> bool {
    let clutter = |part: &[u8]| {
        matches!(part, b".git" | b"__pycache__" | b".DS_Store") || part.starts_with(b"._")
    };
    name.iter().any(|part| clutter(part.as_bytes()))
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(512).read_to_end(&mut head));
    head
}

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b")
}
