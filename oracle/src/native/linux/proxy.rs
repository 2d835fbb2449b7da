//! Carries out a call on a program's own files where the kernel would not.
//!
//! Without a mount namespace, the kernel knows nothing of the cell's `/tmp`. With one, it will not
//! move a file from there to the working folder, although both lie on one disk.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, Access, AtFlags, Mode, OFlags, RenameFlags, ResolveFlags, StatxFlags};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Temporary, open_within};
use super::paths::{Act, PathCall, Spot};
use super::requests::Answer;

/// A name in a folder that we hold open, and that lies in one of the caller's own.
type Entry<'a> = (OwnedFd, &'a OsStr);

impl PathCall {
    /// `None` if the kernel is to carry the call out.
    pub fn carry_out(
        &self,
        caller: &Caller<'_>,
        spot: &Spot,
        second: Option<&Spot>,
    ) -> Option<Answer> {
        let first = spot.own.as_ref()?;
        let second = second.and_then(|spot| spot.own.as_ref());
        let mut names = [&self.name].into_iter().chain(self.act.second_name());
        let crosses_mounts = caller.temporary == Temporary::Mounted
            && second.is_some_and(|second| second.0 != first.0);
        if !crosses_mounts && !names.any(|name| caller.redirect(&name.path).is_some()) {
            return None;
        }
        let second = second.map_or(Err(Errno::NOENT), |(index, path)| entry(caller, *index, path));
        let done =
            entry(caller, first.0, &first.1).and_then(|first| self.act.on(caller, first, second));
        Some(done.unwrap_or_else(|errno| Answer::Done(Err(errno))))
    }

    /// Answers a `stat` with the machine's own file, such as one that the cell's temporary folder covers.
    /// Landlock hides no more.
    pub fn describe_real(caller: &Caller<'_>, path: &Path, act: &Act) -> Answer {
        let root = fs::open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let done =
            root.and_then(|root| act.on(caller, (root, path.as_os_str()), Err(Errno::NOENT)));
        done.unwrap_or_else(|errno| Answer::Done(Err(errno)))
    }
}

impl Act {
    /// No link is followed here, so whatever the program swaps meanwhile, this stays in its folders.
    fn on(
        &self,
        caller: &Caller<'_>,
        (folder, name): Entry<'_>,
        second: Result<Entry<'_>>,
    ) -> Result<Answer> {
        let permissions = |mode: u64| Mode::from_raw_mode(mode as u32 & 0o755);
        let itself = AtFlags::SYMLINK_NOFOLLOW;
        match self {
            Act::Open { flags, mode } => {
                let asked = OFlags::from_bits_retain(*flags as u32);
                // Opening a FIFO must not make us wait.
                let ours = OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
                let file =
                    fs::openat(folder, name, (asked - OFlags::PATH) | ours, permissions(*mode))?;
                fs::fcntl_setfl(&file, asked)?;
                return Ok(Answer::File(file, asked.contains(OFlags::CLOEXEC)));
            }
            Act::MakeFolder { mode } => fs::mkdirat(folder, name, permissions(*mode))?,
            Act::MakeLink { target } => fs::symlinkat(target, folder, name)?,
            Act::Remove { flags } => {
                fs::unlinkat(folder, name, AtFlags::from_bits_retain(*flags as u32))?
            }
            Act::Rename { flags, .. } => {
                let (to, new) = second?;
                // A whiteout is a device, which the caller could not have made.
                let flags = RenameFlags::from_bits_retain(*flags as u32) - RenameFlags::WHITEOUT;
                fs::renameat_with(folder, name, to, new, flags)?;
            }
            Act::HardLink { .. } => {
                let (to, new) = second?;
                fs::linkat(folder, name, to, new, AtFlags::empty())?;
            }
            Act::Stat { into, .. } => caller.write(*into, &fs::statat(folder, name, itself)?)?,
            Act::Statx { into, mask, .. } => {
                let mask = StatxFlags::from_bits_retain(*mask as u32);
                caller.write(*into, &fs::statx(folder, name, itself, mask)?)?;
            }
            Act::Access { mode } => {
                fs::accessat(folder, name, Access::from_bits_retain(*mode as _), itself)?;
            }
            Act::Execute | Act::Enter | Act::MakeNode | Act::Truncate => {
                return Ok(Answer::Proceed);
            }
        }
        Ok(Answer::Done(Ok(())))
    }
}

fn entry<'a>(caller: &Caller<'_>, index: usize, path: &'a Path) -> Result<Entry<'a>> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = fs::open(&caller.layout.writable[index], flags, Mode::empty())?;
    let parent = Path::new(".").join(path.parent().unwrap_or(path));
    let folder =
        open_within(root, &parent, flags, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS)?;
    Ok((folder, path.file_name().unwrap_or(".".as_ref())))
}
