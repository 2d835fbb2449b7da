//! Changes a file's mode, owner or times on a program's behalf, which Landlock does not judge.
//!
//! A program could swap a path or a descriptor after we have looked at it. So such a change is
//! never waved through: we open the file ourselves, see where it lies, and change that very file.

use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, CWD, Mode, Timespec, Timestamps};
use rustix::io::{Errno, Result};

use super::caller::{Caller, reopening};
use crate::Attributes;

/// A file as a call names it.
struct Target {
    folder: u64,
    /// The address of a path, or 0 for the descriptor itself.
    path: u64,
    flags: i32,
}

impl Caller<'_> {
    /// Carries out a change of mode, owner or times. `None` if the call is something else.
    pub fn change_file(&self, call: libc::c_long, args: [u64; 6]) -> Option<Result<()>> {
        let at = |folder, path, flags: u64| Target { folder, path, flags: flags as i32 };
        let [a, b, c, d, e, _] = args;
        #[cfg(target_arch = "x86_64")]
        let here = |path, flags| Target { folder: libc::AT_FDCWD as u64, path, flags };
        Some(match call {
            libc::SYS_fchmod => self.chmod(&at(a, 0, 0), b),
            libc::SYS_fchmodat => self.chmod(&at(a, b, 0), c),
            libc::SYS_fchown => self.chown(&at(a, 0, 0), b, c),
            libc::SYS_fchownat => self.chown(&at(a, b, e), c, d),
            libc::SYS_utimensat => self.touch(&at(a, b, d), c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => self.chmod(&here(a, 0), b),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => self.chown(&here(a, 0), b, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => self.chown(&here(a, libc::AT_SYMLINK_NOFOLLOW), b, c),
            _ => return None,
        })
    }

    fn chmod(&self, target: &Target, mode: u64) -> Result<()> {
        let file = self.open_own(target)?;
        rustix::fs::chmod(
            reopening(&file),
            Mode::from_raw_mode(mode as u32 & Attributes::MODE_BITS),
        )
    }

    /// The caller owns its files and cannot give them away, so there is never anything to change.
    fn chown(&self, target: &Target, user: u64, group: u64) -> Result<()> {
        self.open_own(target)?;
        let keeps = |id: u64, ours: u32| [u32::MAX, ours].contains(&(id as u32));
        let unchanged = keeps(user, self.identity.user) && keeps(group, self.identity.group);
        if unchanged { Ok(()) } else { Err(Errno::PERM) }
    }

    fn touch(&self, target: &Target, times: u64) -> Result<()> {
        let file = self.open_own(target)?;
        let words = match times {
            0 => [libc::UTIME_NOW; 4],
            address => self.read_words(address)?.map(|word| word as i64),
        };
        let [last_access, last_modification] =
            [0, 2].map(|at| Timespec { tv_sec: words[at], tv_nsec: words[at + 1] });
        let times = Timestamps { last_access, last_modification };
        rustix::fs::utimensat(CWD, reopening(&file), &times, AtFlags::empty())
    }

    /// Opens the file that the caller means, if it lies in one of the caller's own folders.
    fn open_own(&self, target: &Target) -> Result<OwnedFd> {
        let name = self.name(target.folder, target.path)?;
        if name.path.as_os_str().is_empty()
            && target.path != 0
            && target.flags & libc::AT_EMPTY_PATH == 0
        {
            return Err(Errno::NOENT);
        }
        let found = match self.find(&name, target.flags & libc::AT_SYMLINK_NOFOLLOW == 0) {
            Err(Errno::NOENT) if self.is_covered(&name.path) => return Err(Errno::PERM),
            found => found?,
        };
        found.own.map(|_| found.file).ok_or(Errno::PERM)
    }
}
