//! Describes a run's own files without what the disk and the moment have given them.

use std::collections::HashMap;
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, StatxFlags};
use rustix::io::Result;

use super::clock::SECOND;
use super::random::{DEVICES, STAND_IN_PLACE};
use super::{Stage, descriptor_named};
use crate::native::linux::caller::{Caller, Found, Name, is_temporary};
use crate::native::linux::paths::{Act, PathCall};
use crate::native::linux::requests::Answer;

/// The size of a block, and so of a folder, and the unit in which blocks are counted.
const BLOCK: u64 = 4096;
const SECTOR: u64 = 512;

/// The minor number of the disk, whose major number is 0. Linux gives none of its own this one.
const DISK: u32 = 0xff;

/// Numbers the files in the order in which a program meets them.
pub(super) struct Inodes {
    first: u64,
    numbers: HashMap<u64, u64>,
}

impl Inodes {
    /// No rewrite owes these numbers. They change with the seed, so that an outcome which shows one is
    /// seen to depend on chance.
    pub fn new(seed: u64) -> Self {
        Self { first: 1000 + seed % 1000 * 1000, numbers: HashMap::new() }
    }

    pub fn number(&mut self, real: u64) -> u64 {
        let next = self.first + self.numbers.len() as u64;
        *self.numbers.entry(real).or_insert(next)
    }
}

impl Stage {
    /// Answers a `stat` of one of the run's own files. `None` for any other call or file.
    pub(super) fn describe(&mut self, caller: &Caller<'_>, call: &PathCall) -> Option<Answer> {
        let (Act::Stat { flags, .. } | Act::Statx { flags, .. }) = call.act else { return None };
        let (path, follows) = (&call.name.path, call.act.follows_links());
        let found = match descriptor_named(path).filter(|_| follows) {
            Some(folder) => caller.find(&Name { folder, path: "".into() }, true),
            None if path.is_absolute() && !is_temporary(path) => return None,
            None if path.as_os_str().is_empty() && flags & libc::AT_EMPTY_PATH as u64 == 0 => {
                return None;
            }
            None => caller.find(&call.name, follows),
        };
        let found = found.ok()?;
        if found.place == Path::new(STAND_IN_PLACE) {
            return Some(PathCall::describe_real(caller, Path::new(DEVICES[0]), &call.act));
        }
        let is_pipe = found.place.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
        (found.own.is_some() || is_pipe)
            .then(|| Answer::Done(self.write_status(caller, &found, &call.act)))
    }

    fn write_status(&mut self, caller: &Caller<'_>, found: &Found, act: &Act) -> Result<()> {
        let mut time = |seconds: i64, nanoseconds: u64| {
            let time = self.clock.of_file(i128::from(seconds) * SECOND + i128::from(nanoseconds));
            (time.div_euclid(SECOND) as i64, time.rem_euclid(SECOND) as u32)
        };
        match *act {
            Act::Statx { into, .. } => {
                let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
                let mut it = fs::statx(&found.file, "", AtFlags::EMPTY_PATH, wanted)?;
                if it.stx_mask & StatxFlags::BTIME.bits() == 0 {
                    it.stx_btime = it.stx_ctime;
                    it.stx_mask |= StatxFlags::BTIME.bits();
                }
                for stamp in
                    [&mut it.stx_atime, &mut it.stx_btime, &mut it.stx_ctime, &mut it.stx_mtime]
                {
                    (stamp.tv_sec, stamp.tv_nsec) = time(stamp.tv_sec, stamp.tv_nsec.into());
                }
                (it.stx_size, it.stx_blocks) = sizes(it.stx_mode.into(), it.stx_size);
                (it.stx_uid, it.stx_gid) = (self.identity.user, self.identity.group);
                (it.stx_dev_major, it.stx_dev_minor, it.stx_blksize) = (0, DISK, BLOCK as u32);
                it.stx_ino = self.inodes.number(it.stx_ino);
                caller.write(into, &it)
            }
            Act::Stat { into, .. } => {
                let mut it = fs::fstat(&found.file)?;
                for (seconds, nanoseconds) in [
                    (&mut it.st_atime, &mut it.st_atime_nsec),
                    (&mut it.st_ctime, &mut it.st_ctime_nsec),
                    (&mut it.st_mtime, &mut it.st_mtime_nsec),
                ] {
                    let shown = time(*seconds, *nanoseconds as _);
                    (*seconds, *nanoseconds) = (shown.0, shown.1.into());
                }
                let (size, blocks) = sizes(it.st_mode, it.st_size as u64);
                (it.st_size, it.st_blocks, it.st_blksize) = (size as _, blocks as _, BLOCK as _);
                (it.st_uid, it.st_gid) = (self.identity.user, self.identity.group);
                (it.st_dev, it.st_ino) = (fs::makedev(0, DISK), self.inodes.number(it.st_ino));
                caller.write(into, &it)
            }
            _ => Ok(()),
        }
    }
}

/// A file's size and its count of sectors, as on ext4 and with no holes.
fn sizes(mode: u32, size: u64) -> (u64, u64) {
    match FileType::from_raw_mode(mode) {
        FileType::Directory => (BLOCK, BLOCK / SECTOR),
        FileType::RegularFile => (size, size.div_ceil(BLOCK) * (BLOCK / SECTOR)),
        _ => (size, 0),
    }
}
