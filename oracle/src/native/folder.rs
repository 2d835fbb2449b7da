//! A real working folder: filled from a case, measured while it runs, and read back as changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use rustix::fs::{AtFlags, Mode};

use super::machine;
use super::scratch::{self, Kept};
use crate::{
    Attributes, Case, Changes, End, Entry, Error, Limit, Limits, Outcome, RelPath, Result, Tree,
    World, harness,
};

/// The longest path that the system takes in one call. A deeper tree counts as too many files.
const LONGEST_PATH: usize = libc::PATH_MAX as usize - 1;

/// The most that all paths together may take of our memory.
const ALL_PATHS: usize = 64 << 20;

/// What stands in an outcome for a FIFO or a socket, which no case can hold.
const SPECIAL: &[u8] = b"(neither a file, a folder nor a link)\n";

/// A folder that a program may write to.
pub(crate) struct Folder {
    path: PathBuf,
    dir: Dir,
    mode: u32,
    /// Mount points, which no program can change, and which are neither measured nor removed.
    pub(super) kept: Kept,
}

/// How much has been found so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub bytes: u64,
    pub files: u64,
    paths: usize,
}

impl Size {
    fn exceeded(&self, limits: &Limits) -> Option<Limit> {
        if self.bytes > limits.file_bytes {
            Some(Limit::FileBytes)
        } else {
            (self.files > limits.files || self.paths > ALL_PATHS).then_some(Limit::Files)
        }
    }
}

/// Measures the folders of a run that is under way, and knows when that is next due.
#[derive(Default)]
pub(crate) struct Walks(Option<Instant>);

impl Walks {
    /// The limit that the folders break together with `bytes` elsewhere, if a walk is due.
    pub fn exceeded(&mut self, folders: &[Folder], bytes: u64, limits: &Limits) -> Option<Limit> {
        let now = Some(Instant::now()).filter(|&now| Some(now) >= self.0)?;
        let mut size = Size { bytes, ..Size::default() };
        folders.iter().for_each(|folder| folder.measure(&mut size, limits));
        // A large tree is walked less often, so as to take at most a tenth of the time.
        self.0 = Some(now + now.elapsed() * 10);
        size.exceeded(limits)
    }
}

impl Folder {
    /// Opens the folder at `path`, creating it if need be.
    pub fn new(path: PathBuf) -> Result<Self> {
        let dir = fs::create_dir_all(&path)
            .and_then(|()| Dir::open_ambient_dir(&path, ambient_authority()))
            .map_err(harness("create a working folder"))?;
        Ok(Self { path, dir, mode: 0o755, kept: Kept::new() })
    }

    /// One with the mode of `/tmp`. It must lie where no other user can reach it.
    pub fn temporary(path: PathBuf) -> Result<Self> {
        Ok(Self { mode: 0o1777, ..Self::new(path)? })
    }

    /// Whether a write to the folder's disk may have failed a moment ago.
    pub fn is_low_on_disk(&self) -> bool {
        rustix::fs::fstatvfs(&self.dir).is_ok_and(|disk| machine::is_low(&disk))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a case's files, dated as a module would see them. Our own umask decides nothing.
    pub fn fill(&self, case: &Case, world: &World) -> Result<()> {
        let attributes = case.attributes.of(&case.files);
        let implied = BTreeSet::from_iter(case.files.keys().flat_map(RelPath::parents));
        let mut entries = BTreeMap::from_iter(implied.iter().map(|path| (path, &Entry::Dir)));
        entries.extend(&case.files);
        for (&name, &entry) in &entries {
            let path = as_path(name.as_bytes());
            let made = match attributes.hard_links.get(name) {
                Some(first) => self.dir.hard_link(as_path(first.as_bytes()), &self.dir, path),
                None => self.put(path, entry, attributes.mode(name, entry), world.clock_for(case)),
            };
            made.map_err(|cause| not_created(name, cause))?;
        }
        // A folder's mode may forbid writing to it, so that comes last, from the inside out.
        for (&name, entry) in entries.iter().rev().filter(|(_, entry)| ***entry == Entry::Dir) {
            let mode = Mode::from_raw_mode(attributes.mode(name, entry) as _);
            rustix::fs::chmodat(&self.dir, name.as_bytes(), mode, AtFlags::empty())
                .map_err(|cause| not_created(name, cause.into()))?;
        }
        Ok(())
    }

    fn put(&self, path: &Path, entry: &Entry, mode: u32, clock: u64) -> io::Result<()> {
        match entry {
            Entry::File(contents) => {
                let new = self.dir.open_with(path, OpenOptions::new().write(true).create_new(true));
                let mut file = new?.into_std();
                file.write_all(contents)?;
                set_date(&file, clock)?;
                file.set_permissions(fs::Permissions::from_mode(mode))
            }
            Entry::Dir => self.dir.create_dir(path),
            Entry::Link(target) => self.dir.symlink_contents(as_path(target), path),
        }
    }

    /// Adds what the folder holds to `size`, stopping at a limit. A program may be changing it.
    pub fn measure(&self, size: &mut Size, limits: &Limits) {
        let _ = self.walk(size, limits, |_, _| {});
    }

    /// Fills in how the folder differs from `before`, or the limit that it broke together with
    /// what lies `elsewhere`. Nothing may be running in it.
    pub fn record(
        &self,
        before: &Tree,
        elsewhere: Size,
        limits: &Limits,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let changes = self.changes(before, elsewhere, limits);
        match changes.map_err(harness("read a working folder back"))? {
            Ok((changes, left)) => (outcome.changes, outcome.attributes) = (changes, Some(left)),
            Err(_) if matches!(outcome.end, End::Limit(_)) => {}
            Err(limit) => outcome.end = End::Limit(limit),
        }
        Ok(())
    }

    fn changes(
        &self,
        before: &Tree,
        mut size: Size,
        limits: &Limits,
    ) -> io::Result<Result<(Changes, Attributes), Limit>> {
        self.unlock_root();
        let mut found = Vec::new();
        // Each file's mode before we made it readable, perhaps under another of its names.
        let mut modes = HashMap::new();
        self.walk(&mut size, limits, |path, metadata| {
            modes.entry(metadata.ino()).or_insert(metadata.mode());
            let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
            if !metadata.is_symlink() && metadata.mode() & needed != needed {
                let _ = rustix::fs::chmodat(&self.dir, path, Mode::RWXU, AtFlags::empty());
            }
            found.push((path.to_vec(), metadata.file_type(), metadata.len(), metadata.ino()));
        })?;
        if let Some(limit) = size.exceeded(limits) {
            return Ok(Err(limit));
        }

        let implied: BTreeSet<RelPath> = before.keys().flat_map(RelPath::parents).collect();
        let mut changes: Changes =
            before.keys().chain(&implied).map(|path| (path.clone(), None)).collect();
        let (mut attributes, mut first_names) = (Attributes::default(), HashMap::new());
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, kind, length, inode) in found {
            let path = as_path(&name);
            let entry = if kind.is_dir() {
                Ok(Entry::Dir)
            } else if kind.is_symlink() {
                let target = self.dir.read_link_contents(path);
                target.map(|target| Entry::Link(target.into_os_string().into_vec()))
            } else if kind.is_file() {
                let mut contents = Vec::with_capacity(length as usize);
                let read = |file: cap_std::fs::File| file.take(length).read_to_end(&mut contents);
                self.dir.open(path).and_then(read).map(|_| Entry::File(contents))
            } else {
                Ok(Entry::File(SPECIAL.to_vec()))
            };
            let Some(entry) = unless_vanished(entry)? else { continue };
            let Ok(name) = RelPath::new(name) else { return Ok(Err(Limit::Files)) };
            attributes.set_mode(&name, &entry, modes[&inode]);
            let first = first_names.entry(inode).or_insert_with(|| name.clone());
            if kind.is_file() && *first != name {
                attributes.hard_links.insert(name.clone(), first.clone());
            }
            let old = before.get(&name).or(implied.contains(&name).then_some(&Entry::Dir));
            if old == Some(&entry) {
                changes.remove(&name);
            } else {
                changes.insert(name, Some(entry));
            }
        }
        Ok(Ok((changes, attributes)))
    }

    /// Visits each entry, and each folder before it is opened, until `size` exceeds a limit.
    fn walk(
        &self,
        size: &mut Size,
        limits: &Limits,
        mut visit: impl FnMut(&[u8], &Metadata),
    ) -> io::Result<()> {
        let mut folders = vec![Vec::new()];
        while let Some(folder) = folders.pop() {
            let listing = match folder.as_slice() {
                [] => self.dir.entries(),
                folder => self.dir.read_dir(as_path(folder)),
            };
            for entry in unless_vanished(listing)?.into_iter().flatten() {
                let Some(entry) = unless_vanished(entry)? else { break };
                if folder.is_empty() && self.kept.contains(&entry.file_name()) {
                    continue;
                }
                let Some(metadata) = unless_vanished(entry.metadata())? else { continue };
                let slash: &[u8] = if folder.is_empty() { b"" } else { b"/" };
                let path = [&folder, slash, entry.file_name().as_bytes()].concat();
                size.files += 1;
                size.paths += if path.len() > LONGEST_PATH { ALL_PATHS + 1 } else { path.len() };
                if metadata.is_file() {
                    size.bytes = size.bytes.saturating_add(metadata.len());
                }
                if size.exceeded(limits).is_some() {
                    return Ok(());
                }
                visit(&path, &metadata);
                if metadata.is_dir() {
                    folders.push(path);
                }
            }
        }
        Ok(())
    }

    /// Makes the folder as good as new, and says whether that worked.
    pub fn clear(&self) -> bool {
        self.unlock_root() && scratch::empty(&self.dir, &self.kept).is_ok()
    }

    /// Restores the folder's own mode. False if an unconfined program has removed or replaced it.
    pub(super) fn unlock_root(&self) -> bool {
        let (Ok(held), Ok(named)) = (self.dir.dir_metadata(), fs::symlink_metadata(&self.path))
        else {
            return false;
        };
        held.ino() == Metadata::from_just_metadata(named).ino()
            && (held.mode() & 0o7777 == self.mode
                || rustix::fs::chmod(&self.path, Mode::from_raw_mode(self.mode as _)).is_ok())
    }
}

/// A Mac's disk takes `a` and `A` for one name, and refuses a name that is not UTF-8. That spoils only
/// the cases with such files.
fn not_created(name: &RelPath, cause: io::Error) -> Error {
    let message = format!("cannot create the case's `{name}`: {cause}");
    match cause.raw_os_error() {
        Some(libc::EEXIST) => {
            Error::Lacking(format!("{message}; the disk of TMPDIR takes two of its names for one"))
        }
        Some(libc::EILSEQ) => Error::Lacking(message),
        _ if cause.kind() == io::ErrorKind::InvalidFilename => Error::BadCase(message),
        _ => Error::Harness(message),
    }
}

pub(super) fn set_date(file: &fs::File, clock: u64) -> io::Result<()> {
    let date = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(clock));
    date.map_or(Ok(()), |date| {
        file.set_times(fs::FileTimes::new().set_accessed(date).set_modified(date))
    })
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Tells the machine's failures, which are errors, from a program's doing, which hides an entry.
fn unless_vanished<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    let ours = [libc::EMFILE, libc::ENFILE, libc::ENOMEM, libc::EIO];
    match result {
        Err(cause) if cause.raw_os_error().is_some_and(|code| ours.contains(&code)) => Err(cause),
        other => Ok(other.ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_the_disk_has_given_away_is_a_lack_of_the_machine() {
        for entry in [Entry::File(b"x".into()), Entry::Dir, Entry::Link(b"x".into())] {
            let root = tempfile::tempdir().unwrap();
            let folder = Folder::new(root.path().into()).unwrap();
            let files = [(RelPath::new("a").unwrap(), entry)].into();
            let (case, world) = (Case { files, ..Case::default() }, World::new("tool"));
            folder.fill(&case, &world).unwrap();
            assert!(matches!(folder.fill(&case, &world), Err(Error::Lacking(_))));
        }
    }
}
