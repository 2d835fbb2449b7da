//! The one unpacker: zip files, tarballs and packages, plain or compressed, whoever made them.

mod format;
mod package;
mod writer;

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use format::decompressed;
pub use format::{Format, Stream, decompressed_with};
use mirrorfuzz_oracle::native::begins_as_machine_code;
use mirrorfuzz_suite::input;
pub(crate) use package::unpack;
use tar::EntryType;
pub(crate) use writer::{Quota, Writer};

/// One entry of an archive. Its name is as the archive gives it, and may lead anywhere.
pub struct Member {
    pub name: PathBuf,
    pub kind: FileType,
    pub size: u64,
    pub executable: bool,
    pub modified: Option<SystemTime>,
}

pub enum FileType {
    File,
    Folder,
    Link(PathBuf),
    HardLink(PathBuf),
    /// A device or a FIFO, which is never written.
    Other,
}

/// What is shown each member and its contents.
type Visitor<'a> = dyn FnMut(&Member, &mut dyn Read) -> io::Result<()> + 'a;

/// The first bytes of a file, which tell its format; none if it cannot be read.
pub fn head(path: &Path) -> Vec<u8> {
    input::read_start(path, format::HEAD).unwrap_or_default()
}

/// Whether a file that begins so is an archive, or is compressed and so may be one.
pub(crate) fn is_archive(head: &[u8]) -> bool {
    Format::of(head).is_some_and(|it| it.is_compression() || it == Format::Zip || it == Format::Tar)
}

/// Whether a file that begins so is a program or a library.
pub(crate) fn is_linked(head: &[u8]) -> bool {
    begins_as_machine_code(head)
        || head.starts_with(b"\0asm")
        || Format::of(head) == Some(Format::Ar)
}

/// Goes through an archive. Contents that the visitor does not read are skipped where that can be done.
pub(crate) fn visit(path: &Path, visitor: &mut Visitor<'_>) -> io::Result<()> {
    let file = File::open(path)?;
    match Format::of(&head(path)) {
        Some(Format::Zip) => visit_zip(file, |member, it| visit_member(member, it, visitor)),
        Some(format) if format.is_compression() => visit_tar(file, visitor),
        _ => {
            let ration = Cell::new(SLACK);
            let mut archive = tar::Archive::new(Rationed { stream: file, ration: &ration });
            visit_entries(archive.entries_with_seek()?, &ration, visitor)
        }
    }
}

/// Goes through a tarball, compressed or not, that is a part of some other file.
fn visit_tar(stream: impl Read + Send, visitor: &mut Visitor<'_>) -> io::Result<()> {
    let ration = Cell::new(SLACK);
    let mut archive =
        tar::Archive::new(Rationed { stream: decompressed(stream)?, ration: &ration });
    visit_entries(archive.entries()?, &ration, visitor)?;
    // A checksum comes only at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

fn visit_entries(
    entries: tar::Entries<'_, impl Read>,
    ration: &Cell<u64>,
    visitor: &mut Visitor<'_>,
) -> io::Result<()> {
    for entry in entries {
        let mut entry = entry?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let (header, size) = (entry.header(), entry.size());
        let member = Member {
            name: entry.path()?.into_owned(),
            kind: match header.entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => FileType::File,
                EntryType::Directory => FileType::Folder,
                EntryType::Symlink => FileType::Link(target),
                EntryType::Link => FileType::HardLink(target),
                _ => FileType::Other,
            },
            size,
            executable: header.mode().is_ok_and(|mode| mode & 0o100 != 0),
            modified: header
                .mtime()
                .ok()
                .and_then(|it| UNIX_EPOCH.checked_add(Duration::from_secs(it))),
        };
        ration.set((ration.get().min(SLACK) + PER_MEMBER).saturating_add(size));
        visit_member(&member, &mut entry, visitor)?;
    }
    Ok(())
}

/// Goes through a zip file. A member that cannot be opened is an error only at the end, so that it
/// hides no other.
pub fn visit_zip(
    file: File,
    mut visitor: impl FnMut(&Member, &mut (dyn Read + Send)) -> io::Result<()>,
) -> io::Result<()> {
    const LONGEST_LINK: u64 = 4096;
    let mut zip = zip::ZipArchive::new(BufReader::new(file))?;
    let mut unopened = None;
    for index in 0..zip.len() {
        let opened = zip.by_index(index).map_err(|cause| _ = unopened.get_or_insert(cause));
        let Ok(mut entry) = opened else { continue };
        let kind = if entry.is_symlink() {
            let mut target = Vec::new();
            (&mut entry).take(LONGEST_LINK).read_to_end(&mut target)?;
            FileType::Link(OsStr::from_bytes(&target).into())
        } else if entry.is_dir() {
            FileType::Folder
        } else {
            FileType::File
        };
        let time = entry.last_modified().map(|time| time.to_string());
        // Some tools for Windows write its separator.
        let name = entry.name_raw().iter().map(|&byte| if byte == b'\\' { b'/' } else { byte });
        let member = Member {
            name: OsStr::from_bytes(&Vec::from_iter(name)).into(),
            kind,
            size: entry.size(),
            executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            modified: time.and_then(|time| humantime::parse_rfc3339_weak(&time).ok()),
        };
        visitor(&member, &mut entry)?;
    }
    unopened.map_or(Ok(()), |cause| Err(cause.into()))
}

fn visit_member(
    member: &Member,
    contents: &mut dyn Read,
    visitor: &mut Visitor<'_>,
) -> io::Result<()> {
    const LONGEST_SHOWN: usize = 300;
    visitor(member, contents).map_err(|cause| {
        let name = member.name.as_os_str().as_bytes();
        let name = name[..name.len().min(LONGEST_SHOWN)].escape_ascii();
        io::Error::new(cause.kind(), format!("at `{name}`: {cause}"))
    })
}

/// What a tarball may hold beside its members' contents: so much at one place,
const SLACK: u64 = 16 << 20;
/// and so much on average for each member's headers.
const PER_MEMBER: u64 = 8 << 10;

/// Keeps a tarball from making us read without end. The `tar` crate holds a name in memory, however long.
struct Rationed<'a, R> {
    stream: R,
    ration: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.ration.get().checked_sub(count as u64);
        self.ration.set(left.ok_or_else(|| io::Error::other("it holds far more than its files"))?);
        Ok(count)
    }
}

impl<R: Seek> Seek for Rationed<'_, R> {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.stream.seek(place)
    }
}
