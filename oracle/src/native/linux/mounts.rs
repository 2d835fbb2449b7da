//! A mount namespace in which a cell's own folders stand at `/tmp`, `/var/tmp` and `/dev/shm`, and a
//! case's working folder at the world's path.
//!
//! What the program needs from the real folders is mounted at its usual path. Landlock's leave to
//! write to `/tmp` reaches all that is mounted below, so only what the program may read is mounted,
//! and read-only.

use std::ffi::{CStr, CString, c_int};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io, mem};

use rustix::fs::{Mode, OFlags};
use rustix::process::{WaitOptions, waitpid};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::child::{Stack, check};
use super::layout::{Layout, Place, is_in};
use super::world::Identity;

/// The mounts of one cell, in the form that the kernel takes.
pub(super) struct Plan {
    /// What is written to the files that say who the user is inside.
    identity: [(&'static CStr, String); 3],
    binds: Vec<Bind>,
}

struct Bind {
    from: CString,
    to: CString,
    read_only: bool,
}

/// A user namespace, and the mount namespace that it owns.
pub(super) struct Namespaces([OwnedFd; 2]);

impl Plan {
    /// Creates the mount points. `None` if the machine has no plain folder at `/tmp`.
    pub fn prepare(layout: &Layout, inside: Identity) -> io::Result<Option<Self>> {
        if !layout.places.first().is_some_and(|place| place.is_plain) {
            return Ok(None);
        }
        let mut places = Vec::from_iter(layout.places.iter().filter(|place| place.is_plain));
        let mut binds = Vec::new();
        for place in &places {
            furnish(place, layout, &mut binds)?;
        }
        // The private folders are out of sight once the place that holds them is covered.
        places.sort_by_key(|place| place.private.starts_with(place.path));
        for place in places {
            binds.push(Bind::new(&place.private, place.path, false)?);
        }
        let outside = Identity::real();
        let identity = [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", format!("{} {} 1", inside.user, outside.user)),
            (c"/proc/self/gid_map", format!("{} {} 1", inside.group, outside.group)),
        ];
        Ok(Some(Self { identity, binds }))
    }

    /// Fails where namespaces are refused.
    ///
    /// A process with threads cannot enter a user namespace, so a child does, and leaves the
    /// namespaces in the table of descriptors that it shares with us.
    ///
    /// # Safety
    ///
    /// The calling thread must have all signals blocked.
    pub unsafe fn carry_out(&self) -> io::Result<Namespaces> {
        let mut made = Err(io::ErrorKind::Interrupted.into());
        let flags = libc::CLONE_FILES | libc::CLONE_NEWUSER | libc::CLONE_NEWNS;
        let mut task = || made = self.mount_all();
        // SAFETY: signals are blocked, and `mount_all` only makes system calls.
        let child = unsafe { Stack::new().run(flags, &mut task)? };
        waitpid(Some(child), WaitOptions::empty())?;
        made
    }

    fn mount_all(&self) -> io::Result<Namespaces> {
        let open =
            |path: &CStr, flags| rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty());
        for (file, line) in &self.identity {
            rustix::io::write(open(file, OFlags::WRONLY)?, line.as_bytes())?;
        }
        for bind in &self.binds {
            match bind.mount() {
                // A script's neighbour may have vanished since it was listed.
                Err(cause) if bind.read_only && cause.kind() == io::ErrorKind::NotFound => {}
                other => other?,
            }
        }
        let [user, mounts] = [c"/proc/self/ns/user", c"/proc/self/ns/mnt"];
        Ok(Namespaces([open(user, OFlags::RDONLY)?, open(mounts, OFlags::RDONLY)?]))
    }
}

/// Lays out in a private folder what a program needs of the real one, and lists what to mount there.
fn furnish(place: &Place, layout: &Layout, binds: &mut Vec<Bind>) -> io::Result<()> {
    let twin = |path: &Path| place.private.join(path.strip_prefix(place.path).unwrap_or(path));
    for path in &place.frame {
        match fs::read_link(path) {
            Ok(target) => symlink(target, twin(path))?,
            Err(_) => fs::create_dir_all(twin(path))?,
        }
        // As a mount point it can be neither changed nor moved, so it lasts from run to run.
        if path.parent() == Some(place.path) {
            binds.push(Bind::new(&twin(path), &twin(path), true)?);
        }
    }
    for piece in &place.pieces {
        let is_work = *piece == layout.work;
        let source = if is_work { &layout.writable[0] } else { piece };
        if !piece.parent().is_some_and(|parent| is_in(&place.pieces, parent)) {
            if source.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                fs::create_dir(twin(piece))?;
            } else {
                fs::write(twin(piece), "")?;
            }
        } else if !is_work {
            continue;
        }
        binds.push(Bind::new(source, &twin(piece), !is_work)?);
    }
    Ok(())
}

impl Bind {
    fn new(from: &Path, to: &Path, read_only: bool) -> io::Result<Self> {
        let string = |path: &Path| CString::new(path.as_os_str().as_bytes());
        Ok(Self { from: string(from)?, to: string(to)?, read_only })
    }

    /// Unlike `mount`, these calls follow no link, and make a whole tree of mounts read-only.
    fn mount(&self) -> io::Result<()> {
        use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_RECURSIVE, AT_SYMLINK_NOFOLLOW, syscall};
        let flags = (libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC) as c_int;
        let flags = flags | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW;
        // SAFETY: the calls read only C strings and one `mount_attr`, which is plain integers. The
        // first returns a new descriptor.
        unsafe {
            let tree = syscall(libc::SYS_open_tree, AT_FDCWD, self.from.as_ptr(), flags);
            let owned = check(tree).map(|()| OwnedFd::from_raw_fd(tree as c_int))?;
            let (tree, itself) = (owned.as_raw_fd(), c"".as_ptr());
            let mut change: libc::mount_attr = mem::zeroed();
            change.propagation = libc::MS_PRIVATE;
            if self.read_only {
                change.attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV;
            }
            let (all, size) = (AT_EMPTY_PATH | AT_RECURSIVE, size_of_val(&change));
            check(syscall(libc::SYS_mount_setattr, tree, itself, all, &change, size))?;
            let (to, flags) = (self.to.as_ptr(), libc::MOVE_MOUNT_F_EMPTY_PATH);
            check(syscall(libc::SYS_move_mount, tree, itself, AT_FDCWD, to, flags))
        }
    }
}

impl Namespaces {
    /// Moves the calling process in, and drops the capabilities that entering gives it there.
    pub fn enter(&self, password: u64) -> io::Result<()> {
        for namespace in &self.0 {
            // SAFETY: the call takes a descriptor and flags, and ignores its third argument.
            check(unsafe { libc::syscall(libc::SYS_setns, namespace.as_raw_fd(), 0, password) })?;
        }
        drop_capabilities()
    }
}

pub(super) fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(set_capabilities(None, sets)?)
}
