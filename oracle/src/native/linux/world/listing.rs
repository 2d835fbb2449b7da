//! Lists a run's own folders in byte order, whatever the disk's order is.
//!
//! A descriptor's position is the number that we gave the last name read through it. So it lasts
//! through `dup`, `fork` and `seekdir`, and files that are removed meanwhile do not shift it.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use indexmap::IndexSet;
use rustix::fs::{self, FileType, RawDir, SeekFrom};
use rustix::io::{Errno, Result};

use super::status::Inodes;
use crate::native::linux::caller::Caller;
use crate::native::linux::requests::Answer;

/// The most names that are kept for one run: several times the usual limit on files.
const MOST_NAMES: usize = 1 << 19;

/// The size of a `linux_dirent64` without its name.
const HEAD: usize = 19;

#[derive(Default)]
pub(super) struct Listings {
    names: IndexSet<Vec<u8>>,
    /// The inode and the entries of the folder that was listed last. A large one is read in many calls.
    last: (u64, Vec<Entry>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    rank: (bool, Vec<u8>),
    inode: u64,
    kind: u8,
}

impl Listings {
    pub fn read(
        &mut self,
        caller: &Caller<'_>,
        inodes: &mut Inodes,
        descriptor: i32,
        into: u64,
        room: u32,
    ) -> Result<Answer> {
        let found = caller.descriptor(descriptor).and_then(|file| caller.identify(file));
        let Some(folder) = found.ok().filter(|found| found.own.is_some()) else {
            return Ok(Answer::Proceed);
        };
        let (folder, status) = (&folder.file, fs::fstat(&folder.file)?);
        if FileType::from_raw_mode(status.st_mode) != FileType::Directory {
            return Ok(Answer::Proceed);
        }
        let mut position = fs::tell(folder)? as usize;
        if position == 0 || self.last.0 != status.st_ino {
            self.last = (status.st_ino, entries(folder)?);
        }
        let all = &self.last.1;
        let before =
            position.checked_sub(1).map(|last| self.names.get_index(last).map(|it| rank(it)));
        let rest = match before {
            None => all,
            Some(Some(last)) => &all[all.partition_point(|entry| entry.rank <= last)..],
            Some(None) => &[][..],
        };

        let mut records = Vec::new();
        for Entry { rank: (_, name), inode, kind } in rest {
            let length = (HEAD + name.len() + 1).next_multiple_of(8);
            let end = records.len() + length;
            if end > room as usize {
                break;
            }
            position = self.names.insert_full(name.clone()).0 + 1;
            records.extend(inodes.number(*inode).to_ne_bytes());
            records.extend((position as u64).to_ne_bytes());
            records.extend((length as u16).to_ne_bytes());
            records.push(*kind);
            records.extend(name);
            records.resize(end, 0);
        }
        fs::seek(folder, SeekFrom::Start(position as u64))?;
        if self.names.len() > MOST_NAMES {
            self.names.truncate(MOST_NAMES);
            return Err(Errno::OVERFLOW);
        }
        if records.is_empty() && !rest.is_empty() {
            return Err(Errno::INVAL);
        }
        caller.write(into, records.as_slice()).map(|()| Answer::Value(records.len() as i64))
    }
}

/// `.` and `..` come first.
fn rank(name: &[u8]) -> (bool, Vec<u8>) {
    (!matches!(name, b"." | b".."), name.to_vec())
}

fn entries(folder: &OwnedFd) -> Result<Vec<Entry>> {
    fs::seek(folder, SeekFrom::Start(0))?;
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    let (mut listing, mut entries) = (RawDir::new(folder, &mut buffer), Vec::new());
    while entries.len() < MOST_NAMES
        && let Some(entry) = listing.next().transpose()?
    {
        let kind = match entry.file_type() {
            FileType::Unknown => libc::DT_UNKNOWN,
            // An entry's type is the high bits of its mode.
            known => (known.as_raw_mode() >> 12) as u8,
        };
        entries.push(Entry { rank: rank(entry.file_name().to_bytes()), inode: entry.ino(), kind });
    }
    entries.sort_unstable();
    Ok(entries)
}
