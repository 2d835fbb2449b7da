//! A thread that waits in a call: its memory, and the files that its arguments name.

use std::ffi::{OsStr, OsString, c_void};
use std::fs;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use super::census::kin;
use super::layout::Layout;
use super::world::Identity;
use crate::native::cell::TEMPORARY;

/// A read of another process's memory must not run into the next page, which may be missing.
const SMALLEST_PAGE: u64 = 4096;

/// How a program's `/tmp` leads to its own folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Temporary {
    Mounted,
    Redirected,
    /// It does not.
    Refused,
}

#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub thread: u32,
    pub layout: &'a Layout,
    pub temporary: Temporary,
    pub identity: Identity,
}

/// A file as a call names it. An empty path means the descriptor itself.
pub(super) struct Name {
    pub folder: i32,
    pub path: PathBuf,
}

/// A file that we have opened for a caller.
pub(super) struct Found {
    pub file: OwnedFd,
    /// Where the caller sees it, with no link in the way.
    pub place: PathBuf,
    /// If it is the caller's own: the index of its writable folder, and its path in that.
    pub own: Option<(usize, PathBuf)>,
}

impl Caller<'_> {
    pub fn name(&self, folder: u64, address: u64) -> Result<Name> {
        let path = if address == 0 { Vec::new() } else { self.string(address)? };
        Ok(Name { folder: folder as i32, path: OsString::from_vec(path).into() })
    }

    fn string(&self, address: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < libc::PATH_MAX as usize {
            let (start, at) = (bytes.len(), address.wrapping_add(bytes.len() as u64));
            bytes.resize(start + (SMALLEST_PAGE - at % SMALLEST_PAGE) as usize, 0);
            self.read(at, &mut bytes[start..])?;
            if let Some(length) = memchr::memchr(0, &bytes) {
                return Ok(bytes[..length].to_vec());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let [ours, theirs] = spans(bytes.as_mut_ptr().cast(), address, bytes.len());
        // SAFETY: the call writes to `bytes` alone.
        let done = unsafe { libc::process_vm_readv(self.thread as i32, &ours, 1, &theirs, 1, 0) };
        if done == bytes.len() as isize { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub fn read_words<const N: usize>(&self, address: u64) -> Result<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut()).map(|()| words.map(u64::from_ne_bytes))
    }

    /// Each word from an aligned address on, with its own address, as far as they can be read.
    pub fn words_from(&self, address: u64) -> impl Iterator<Item = (u64, u64)> {
        let starts =
            std::iter::successors(Some(address), |at| (at | (SMALLEST_PAGE - 1)).checked_add(1));
        let pages = starts.map_while(|start| {
            let mut words = vec![[0; 8]; (SMALLEST_PAGE - start % SMALLEST_PAGE) as usize / 8];
            self.read(start, words.as_flattened_mut()).ok()?;
            Some((start..).step_by(8).zip(words.into_iter().map(u64::from_ne_bytes)))
        });
        pages.flatten()
    }

    /// Copies bytes, or one of the kernel's structures, to the caller.
    pub fn write<T: ?Sized>(&self, address: u64, value: &T) -> Result<()> {
        let size = size_of_val(value);
        let [ours, theirs] = spans((&raw const *value).cast_mut().cast(), address, size);
        // SAFETY: of our memory, the call only reads `value`.
        let done = unsafe { libc::process_vm_writev(self.thread as i32, &ours, 1, &theirs, 1, 0) };
        if done == size as isize { Ok(()) } else { Err(Errno::FAULT) }
    }

    /// A copy of one of the caller's descriptors, which shares its position.
    pub fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let open =
            |pid: i32| pidfd_open(Pid::from_raw(pid).ok_or(Errno::SRCH)?, PidfdFlags::empty());
        // Only a process's first thread goes by the number that this call takes.
        let thread = self.thread as i32;
        let process = open(thread).or_else(|_| open(kin(thread).ok_or(Errno::SRCH)?.process))?;
        pidfd_getfd(process, number, PidfdGetfdFlags::empty())
    }

    /// Where a path in one of the machine's temporary folders is redirected to, if it is.
    pub fn redirect(&self, path: &Path) -> Option<PathBuf> {
        let (index, rest) = self.layout.in_private(path)?;
        (self.temporary == Temporary::Redirected)
            .then(|| self.layout.places[index].private.join(rest))
    }

    /// Whether a path that the caller lacks is one that the cell's temporary folder covers.
    pub fn is_covered(&self, path: &Path) -> bool {
        self.temporary != Temporary::Refused
            && is_temporary(path)
            && path.symlink_metadata().is_ok()
    }

    /// Opens the file that the caller means, without reading or changing it.
    pub fn find(&self, name: &Name, follow: bool) -> Result<Found> {
        self.identify(bound_by_modes(|| self.open(name, follow))?)
    }

    /// Finds out where a file lies.
    pub fn identify(&self, file: OwnedFd) -> Result<Found> {
        let place = fs::read_link(reopening(&file)).map_err(|_| Errno::PERM)?;
        Ok(Found { own: self.own(&file, &place), file, place })
    }

    fn open(&self, name: &Name, follow: bool) -> Result<OwnedFd> {
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        let folder = match name.folder {
            libc::AT_FDCWD => self.in_proc("cwd"),
            descriptor => self.in_proc(format!("fd/{descriptor}")),
        };
        let open = |path: &Path, flags| rustix::fs::open(path, flags, Mode::empty());
        let open_folder = || open(&folder, OFlags::PATH | OFlags::CLOEXEC).map_err(|_| Errno::BADF);
        flags.set(OFlags::NOFOLLOW, !follow);
        let from_root = |path: &Path| {
            let root = open(&self.in_proc("root"), OFlags::PATH | OFlags::CLOEXEC)?;
            let path = self.redirect(path).unwrap_or_else(|| path.to_owned());
            open_within(root, &path, flags, ResolveFlags::IN_ROOT)
        };
        Ok(if name.path.as_os_str().is_empty() {
            open_folder()?
        } else if let Ok(rest) = name.path.strip_prefix("/proc/self") {
            // The C library reaches a descriptor's file this way, and "self" would be us.
            open(&self.in_proc(rest), flags)?
        } else if name.path.is_absolute() {
            from_root(&name.path)?
        } else {
            match open_within(open_folder()?, &name.path, flags, ResolveFlags::BENEATH) {
                // It leaves its folder, perhaps by a link that must be read from the caller's root.
                Err(Errno::XDEV) => {
                    from_root(&fs::read_link(&folder).map_err(|_| Errno::BADF)?.join(&name.path))?
                }
                other => other?,
            }
        })
    }

    fn own(&self, file: &OwnedFd, place: &Path) -> Option<(usize, PathBuf)> {
        // The machine's own `/tmp` goes by the same name, so only the mount tells them apart.
        let mount = |found: Result<rustix::fs::Statx>| found.ok().map(|found| found.stx_mnt_id);
        let is_on = |path: &Path| {
            let theirs = self.in_proc(format!("root{}", path.display()));
            let theirs =
                mount(rustix::fs::statx(CWD, theirs, AtFlags::empty(), StatxFlags::MNT_ID));
            let ours = mount(rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID));
            ours.is_some() && ours == theirs
        };
        let (index, rest) = if self.temporary == Temporary::Mounted {
            let work = &self.layout.work;
            let in_work = place.strip_prefix(work).ok().map(|rest| (0, rest));
            in_work.filter(|_| !self.layout.moves_work() || is_on(work)).or_else(|| {
                let (index, rest) = self.layout.in_private(place)?;
                let place = &self.layout.places[index];
                (place.is_plain && is_on(place.path)).then_some((index + 1, rest))
            })?
        } else {
            let mut folders = self.layout.writable.iter().enumerate();
            folders.find_map(|(index, folder)| Some((index, place.strip_prefix(folder).ok()?)))?
        };
        Some((index, rest.to_owned()))
    }

    pub fn in_proc(&self, rest: impl AsRef<OsStr>) -> PathBuf {
        let start = format!("/proc/{}/", self.thread);
        OsStr::from_bytes(&[start.as_bytes(), rest.as_ref().as_bytes()].concat()).into()
    }
}

/// Does `task` without root's right to ignore modes, which the program lacks too.
fn bound_by_modes<T>(task: impl FnOnce() -> T) -> T {
    let ignoring = CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    let Some(ours) = capabilities(None).ok().filter(|it| it.effective.intersects(ignoring)) else {
        return task();
    };
    let _ = set_capabilities(None, CapabilitySets { effective: ours.effective - ignoring, ..ours });
    let result = task();
    let _ = set_capabilities(None, ours);
    result
}

pub(super) fn is_temporary(path: &Path) -> bool {
    TEMPORARY.iter().any(|place| path.starts_with(place))
}

fn spans(ours: *mut c_void, theirs: u64, length: usize) -> [libc::iovec; 2] {
    [ours, theirs as *mut c_void].map(|iov_base| libc::iovec { iov_base, iov_len: length })
}

/// The kernel gives up on `..` if anything on the machine is renamed meanwhile, and asks for a retry.
pub(super) fn open_within(
    folder: impl AsFd,
    path: &Path,
    flags: OFlags,
    how: ResolveFlags,
) -> Result<OwnedFd> {
    const TRIES: usize = 16;
    let open = |_| rustix::fs::openat2(&folder, path, flags, Mode::empty(), how);
    (0..TRIES)
        .map(open)
        .find(|opened| !matches!(opened, Err(Errno::AGAIN)))
        .unwrap_or(Err(Errno::AGAIN))
}

/// A path that leads to exactly this file, since few calls take a descriptor opened with `O_PATH`.
pub(super) fn reopening(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
