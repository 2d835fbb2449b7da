//! Looks at the calls that name a path: to learn which of them confinement refuses, and to serve
//! those that are honest but that Landlock has no rule for.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::Pid;

use super::caller::{Caller, Name, Temporary, is_temporary};
use super::census::is_in_group;
use super::requests::{Answer, MOST_NOTED};
use crate::World;
use crate::native::cell::TEMPORARY;
use crate::native::refusals::Notes;

/// Pagers and editors. What comes of starting one depends on which the machine has, and on a keyboard.
const INTERACTIVE: [&str; 9] =
    ["less", "more", "most", "pager", "editor", "nano", "nvim", "vi", "vim"];

/// The calls that open or change a path, but for `execve`.
#[rustfmt::skip]
pub(super) const ON_A_PATH: &[c_long] = &[
    SYS_openat, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_symlinkat, SYS_linkat, SYS_renameat2,
    SYS_truncate,
    #[cfg(target_arch = "x86_64")] SYS_open,
    #[cfg(target_arch = "x86_64")] SYS_creat,
    #[cfg(target_arch = "x86_64")] SYS_mkdir,
    #[cfg(target_arch = "x86_64")] SYS_mknod,
    #[cfg(target_arch = "x86_64")] SYS_unlink,
    #[cfg(target_arch = "x86_64")] SYS_rmdir,
    #[cfg(target_arch = "x86_64")] SYS_symlink,
    #[cfg(target_arch = "x86_64")] SYS_link,
    #[cfg(target_arch = "x86_64")] SYS_rename,
    RENAMEAT,
];

/// The calls that only look a path up, but for `chdir`, `newfstatat` and `statx`.
#[rustfmt::skip]
pub(super) const LOOKUPS: &[c_long] = &[
    SYS_faccessat, SYS_faccessat2,
    #[cfg(target_arch = "x86_64")] SYS_stat,
    #[cfg(target_arch = "x86_64")] SYS_lstat,
    #[cfg(target_arch = "x86_64")] SYS_access,
];

/// The libc crate names this call only for some architectures.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// What a process may read of its folder in `/proc`. The rest tells of the machine.
const ABOUT_ITSELF: &str =
    "auxv cmdline comm environ fd io limits maps smaps smaps_rollup stat statm status task";

/// The paths that lead to a descriptor which the caller already has, or to its own program.
const DESCRIPTORS: [&str; 6] =
    ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd", "/proc/self/exe"];

/// The devices that may be written.
pub(super) const SINKS: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

pub(super) struct PathCall {
    pub name: Name,
    pub act: Act,
}

pub(super) enum Act {
    Open { flags: c_int, mode: u64 },
    Execute,
    Enter,
    MakeFolder { mode: u64 },
    MakeLink { target: PathBuf },
    MakeNode,
    Truncate,
    Remove { flags: u64 },
    Rename { to: Name, flags: u64 },
    HardLink { to: Name },
    Stat { into: u64, flags: u64 },
    Statx { into: u64, flags: u64, mask: u64 },
    Access { mode: u64 },
}

/// What a name leads to.
pub(super) struct Spot {
    pub exists: bool,
    place: PathBuf,
    /// If it is the caller's own: the index of its writable folder, and its path in that.
    pub own: Option<(usize, PathBuf)>,
}

impl PathCall {
    /// `None` if the call is something else.
    pub fn read(caller: &Caller<'_>, call: c_long, args: [u64; 6]) -> Option<Result<Self>> {
        const HERE: u64 = AT_FDCWD as u64;
        let [a, b, c, d, e, _] = args;
        let open = |flags: u64, mode| Ok(Act::Open { flags: flags as c_int, mode });
        let link = |target| caller.name(HERE, target).map(|it| Act::MakeLink { target: it.path });
        let rename = |at, to, flags| caller.name(at, to).map(|to| Act::Rename { to, flags });
        let hard_link = |at, to| caller.name(at, to).map(|to| Act::HardLink { to });
        #[allow(non_upper_case_globals)]
        let (folder, path, act) = match call {
            SYS_openat => (a, b, open(c, d)),
            SYS_execve => (HERE, a, Ok(Act::Execute)),
            SYS_chdir => (HERE, a, Ok(Act::Enter)),
            SYS_mkdirat => (a, b, Ok(Act::MakeFolder { mode: c })),
            SYS_mknodat => (a, b, Ok(Act::MakeNode)),
            SYS_unlinkat => (a, b, Ok(Act::Remove { flags: c })),
            SYS_symlinkat => (b, c, link(a)),
            SYS_linkat => (a, b, hard_link(c, d)),
            RENAMEAT => (a, b, rename(c, d, 0)),
            SYS_renameat2 => (a, b, rename(c, d, e)),
            SYS_truncate => (HERE, a, Ok(Act::Truncate)),
            SYS_newfstatat => (a, b, Ok(Act::Stat { into: c, flags: d })),
            SYS_fstat => (a, 0, Ok(Act::Stat { into: b, flags: AT_EMPTY_PATH as u64 })),
            SYS_statx => (a, b, Ok(Act::Statx { into: e, flags: c, mask: d })),
            SYS_faccessat | SYS_faccessat2 => (a, b, Ok(Act::Access { mode: c })),
            #[cfg(target_arch = "x86_64")]
            older => match older {
                SYS_open => (HERE, a, open(b, c)),
                SYS_creat => (HERE, a, open((O_CREAT | O_WRONLY | O_TRUNC) as u64, b)),
                SYS_mkdir => (HERE, a, Ok(Act::MakeFolder { mode: b })),
                SYS_mknod => (HERE, a, Ok(Act::MakeNode)),
                SYS_unlink => (HERE, a, Ok(Act::Remove { flags: 0 })),
                SYS_rmdir => (HERE, a, Ok(Act::Remove { flags: AT_REMOVEDIR as u64 })),
                SYS_symlink => (HERE, b, link(a)),
                SYS_link => (HERE, a, hard_link(HERE, b)),
                SYS_rename => (HERE, a, rename(HERE, b, 0)),
                SYS_stat => (HERE, a, Ok(Act::Stat { into: b, flags: 0 })),
                SYS_lstat => {
                    (HERE, a, Ok(Act::Stat { into: b, flags: AT_SYMLINK_NOFOLLOW as u64 }))
                }
                SYS_access => (HERE, a, Ok(Act::Access { mode: b })),
                _ => return None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => return None,
        };
        Some(act.and_then(|act| Ok(Self { name: caller.name(folder, path)?, act })))
    }

    /// `None` if confinement refuses the call.
    pub fn answer(
        &self,
        caller: &Caller<'_>,
        group: Pid,
        readable: &mut HashSet<PathBuf>,
        notes: &mut Notes,
    ) -> Option<Answer> {
        let path = &self.name.path;
        if matches!(self.act, Act::Execute) && INTERACTIVE.iter().any(|name| path.ends_with(name)) {
            notes.wants_person |= !caller.locate(&self.name, true).is_ok_and(|it| it.own.is_some());
        }
        if !self.act.writes() && readable.contains(path)
            || self.act.only_asks() && !is_temporary(path)
        {
            return Some(Answer::Proceed);
        }
        if let Some(answer) = self.on_itself(caller, group) {
            return Some(answer);
        }
        let spot = match caller.locate(&self.name, self.act.follows_links()) {
            Ok(spot) => spot,
            Err(errno) => {
                notes.wrote |= self.act.writes();
                let is_covered = errno == Errno::NOENT && self.is_covered(caller);
                return (!is_covered).then_some(Answer::Proceed);
            }
        };
        notes.opened_own |= spot.own.is_some() && matches!(self.act, Act::Open { .. });
        let second = self.act.second_name().and_then(|name| caller.locate(name, false).ok());
        let is_sink = SINKS.iter().any(|sink| spot.place == Path::new(sink));
        if is_sink && matches!(self.act, Act::Open { .. }) {
            return Some(Answer::Proceed);
        }
        notes.wrote |= self.act.writes();
        if self.is_refused(caller, &spot)
            || spot.exists && second.as_ref().is_some_and(|it| it.own.is_none())
        {
            let spot = second.as_ref().unwrap_or(&spot);
            let in_temporary =
                spot.place.ancestors().take(2).any(|it| TEMPORARY.map(Path::new).contains(&it));
            notes.wants_temporary |=
                in_temporary && self.act.writes() && caller.temporary == Temporary::Refused;
            notes.wants_home |= spot.place == Path::new(World::NO_HOME) && self.act.writes();
            return None;
        }
        let is_fixed = spot.own.is_none() && path.is_absolute() && !is_temporary(path);
        if is_fixed && !self.act.writes() && readable.len() < MOST_NOTED {
            readable.insert(path.clone());
        }
        Some(self.carry_out(caller, &spot, second.as_ref()).unwrap_or(Answer::Proceed))
    }

    fn is_refused(&self, caller: &Caller<'_>, spot: &Spot) -> bool {
        if !spot.exists {
            return if self.act.creates() { spot.own.is_none() } else { self.is_covered(caller) };
        }
        match self.act {
            _ if spot.own.is_some() => false,
            // These fail because the name is taken, as they would anywhere.
            Act::MakeFolder { .. } | Act::MakeLink { .. } | Act::MakeNode => false,
            Act::Open { flags, .. } if flags & O_PATH != 0 => false,
            _ if self.act.writes() => true,
            _ => !self.act.only_asks() && !caller.layout.may_read(&spot.place),
        }
    }

    fn is_covered(&self, caller: &Caller<'_>) -> bool {
        let path = &self.name.path;
        caller.is_covered(if self.act.creates() { path.parent().unwrap_or(path) } else { path })
    }

    /// Serves the names that mean something else to each process.
    fn on_itself(&self, caller: &Caller<'_>, group: Pid) -> Option<Answer> {
        let path = &self.name.path;
        if let Act::Open { flags, .. } = self.act {
            // A case has no controlling terminal, and this is how the kernel says so.
            if path == Path::new("/dev/tty") {
                return Some(Answer::Done(Err(Errno::NXIO)));
            }
            if let Some(file) = about_itself(path, caller, group).filter(|_| !self.act.writes()) {
                return Some(Answer::File(file, flags & O_CLOEXEC != 0));
            }
        }
        DESCRIPTORS.iter().any(|start| path.starts_with(start)).then_some(Answer::Proceed)
    }

    /// What a refused call gets.
    pub fn refusal(&self, caller: &Caller<'_>) -> Answer {
        // The kernel would look in the machine's folder, and not in the cell's.
        caller
            .redirect(&self.name.path)
            .map_or(Answer::Proceed, |_| Answer::Done(Err(Errno::NOENT)))
    }

    /// What a refused call gets when it is to seem allowed.
    pub fn pretence(&self, caller: &Caller<'_>) -> Answer {
        match self.act {
            Act::Open { .. } => Answer::empty_file(),
            // No program can seem to start, but another error shows whether the first one mattered.
            Act::Execute => Answer::Done(Err(Errno::IO)),
            Act::Stat { .. } | Act::Statx { .. } => {
                Self::describe_real(caller, &self.name.path, &self.act)
            }
            _ => Answer::Done(Ok(())),
        }
    }
}

/// Opens a file in `/proc` that tells of the caller, or of another process in its group.
fn about_itself(path: &Path, caller: &Caller<'_>, group: Pid) -> Option<OwnedFd> {
    let path = if path == Path::new("/dev/fd") { Path::new("/proc/self/fd") } else { path };
    let mut names = path.strip_prefix("/proc").ok()?.iter().map(|name| name.to_str());
    let (process, file) = (names.next()??, names.next()??);
    if names.next().is_some() || !ABOUT_ITSELF.split(' ').any(|name| name == file) {
        return None;
    }
    let pid = match process {
        "self" | "thread-self" => caller.thread as i32,
        number => number.parse().ok()?,
    };
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let open = || rustix::fs::open(format!("/proc/{pid}/{file}"), flags, Mode::empty()).ok();
    // Asking twice leaves no moment in which the number could belong to a stranger.
    is_in_group(pid, group).then(open)?.filter(|_| is_in_group(pid, group))
}

impl Act {
    fn writes(&self) -> bool {
        match self {
            Self::Open { flags, .. } => flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0,
            Self::Execute => false,
            _ => !self.only_asks(),
        }
    }

    fn creates(&self) -> bool {
        match self {
            Self::Open { flags, .. } => flags & O_CREAT != 0,
            _ => matches!(self, Self::MakeFolder { .. } | Self::MakeLink { .. } | Self::MakeNode),
        }
    }

    pub fn only_asks(&self) -> bool {
        matches!(self, Self::Enter | Self::Stat { .. } | Self::Statx { .. } | Self::Access { .. })
    }

    pub fn follows_links(&self) -> bool {
        match self {
            Self::Open { flags, .. } => flags & (O_NOFOLLOW | O_EXCL) == 0,
            Self::Stat { flags, .. } | Self::Statx { flags, .. } => {
                flags & AT_SYMLINK_NOFOLLOW as u64 == 0
            }
            _ => matches!(self, Self::Execute | Self::Enter | Self::Truncate | Self::Access { .. }),
        }
    }

    pub fn second_name(&self) -> Option<&Name> {
        match self {
            Self::Rename { to, .. } | Self::HardLink { to } => Some(to),
            _ => None,
        }
    }
}

impl Caller<'_> {
    /// Fails if not even the folder in which the name would lie can be found.
    fn locate(&self, name: &Name, follow: bool) -> Result<Spot> {
        match (self.find(name, follow), name.path.parent(), name.path.file_name()) {
            (Err(Errno::NOENT), Some(parent), Some(last)) => {
                let folder = self.find(&Name { folder: name.folder, path: parent.into() }, true)?;
                let own = folder.own.map(|(index, path)| (index, path.join(last)));
                Ok(Spot { exists: false, place: folder.place.join(last), own })
            }
            (found, ..) => {
                found.map(|found| Spot { exists: true, place: found.place, own: found.own })
            }
        }
    }
}
