//! The Landlock ruleset: what may be read, and the folders that may be written.

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::child::check;
use super::paths::SINKS;
use crate::native::policy::Reach;

/// The first version that judges `truncate`.
pub(super) const TRUNCATE: u32 = 3;

/// The first version that keeps signals inside a domain. Later ones add nothing that the seccomp
/// filters leave open.
pub(super) const SIGNALS: u32 = 6;

pub(super) struct Rules {
    pub abi: u32,
    pub ruleset: OwnedFd,
    /// Whether the rules let a program read the folders that `/proc` has for processes.
    pub shows_processes: bool,
}

/// The version of Landlock that this kernel has.
pub(super) fn abi() -> io::Result<u32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION)
    };
    u32::try_from(version).map_err(|_| io::Error::last_os_error())
}

pub(super) fn create(version: u32, reach: &Reach, writable: &[&Path]) -> io::Result<Rules> {
    let abi = ABI::from(version.min(SIGNALS) as i32);
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().handle_access(all).map_err(io::Error::other)?;
    if version >= SIGNALS {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;
    let mut allow = |path: &Path, access: BitFlags<AccessFs>| {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let rule = PathBeneath::new(rustix::fs::open(path, flags, Mode::empty())?, access);
        (&mut ruleset).add_rule(rule).map(drop).map_err(io::Error::other)
    };

    for folder in writable {
        allow(folder, all & !(AccessFs::MakeChar | AccessFs::MakeBlock))?;
    }
    // A path that has vanished, or that lies on a file system that Landlock does not serve, is
    // simply not allowed.
    for sink in SINKS {
        let _ = allow(Path::new(sink), AccessFs::from_file(abi) & !AccessFs::Execute);
    }
    let carving = reach.carving();
    for path in &carving.whole {
        let _ = allow(path, AccessFs::from_read(abi));
    }
    // An interpreter lists a script's folder to find its modules. This shows the names, though not
    // the contents, of the secrets below.
    for folder in &carving.split {
        let _ = allow(folder, AccessFs::ReadDir.into());
    }
    let ruleset = Option::from(ruleset).ok_or_else(|| io::Error::other("no ruleset was made"))?;
    Ok(Rules { abi: version, ruleset, shows_processes: shows_processes(&carving.whole) })
}

/// Confines the calling thread. It allocates nothing, unlike the landlock crate's own call.
pub(super) fn enter(ruleset: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the call takes a descriptor and flags, and touches no memory of ours.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
}

/// Whether any of the `readable` paths holds a process's folder, or lies in one, wherever a `/proc`
/// is mounted. In doubt, it does.
fn shows_processes(readable: &[PathBuf]) -> bool {
    let Ok(mounts) = fs::read_to_string("/proc/self/mounts") else { return true };
    let mut places = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        fields.next().filter(|_| fields.next() == Some("proc"))
    });
    places.any(|place| {
        let numbered =
            |rest: &Path| rest.to_string_lossy().starts_with(|c: char| c.is_ascii_digit());
        let overlaps = |path: &PathBuf| {
            Path::new(place).starts_with(path) || path.strip_prefix(place).is_ok_and(numbered)
        };
        // A backslash begins an escape, for a space perhaps.
        place.contains('\\') || readable.iter().any(overlaps)
    })
}
