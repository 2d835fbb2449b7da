//! Confinement on Linux: Landlock for files and signals, seccomp for the rest.

mod caller;
mod census;
mod child;
mod filter;
mod layout;
mod metadata;
mod mounts;
mod paths;
mod proxy;
mod requests;
mod ruleset;
mod thread;

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::Path;
use std::sync::Once;

pub(super) use census::census;
use layout::Layout;
use mounts::Plan;
use requests::Supervisor;
use rustix::process::{Pid, getpid, set_child_subreaper};
use thread::Thread;

use super::cell::{NotStarted, Oversight, Purpose, Start};
use super::policy::Reach;
use super::refusals::Notes;
use super::scratch::{self, Kept};
use crate::Confinement;

pub(super) const CONFINEMENT: Confinement = Confinement::LandlockSeccomp;

/// Why programs cannot be confined, if they cannot.
pub(super) fn available() -> Result<(), String> {
    ruleset::abi().map(drop).map_err(|cause| {
        format!("Landlock needs Linux 5.13 or later with the module enabled ({cause})")
    })
}

/// Starts processes that may write only to the folders that it was made for.
pub(super) struct Spawner {
    thread: Thread,
    supervisor: Supervisor,
    abi: Option<u32>,
    tether: Tether,
}

impl Spawner {
    pub fn new(reach: &Reach, writable: &[&Path], purpose: Purpose<'_>) -> io::Result<Self> {
        let abi = if reach.confined { Some(ruleset::abi()?) } else { None };
        Self::for_abi(abi, reach, writable, purpose)
    }

    fn for_abi(
        abi: Option<u32>,
        reach: &Reach,
        writable: &[&Path],
        purpose: Purpose<'_>,
    ) -> io::Result<Self> {
        adopt_orphans();
        let rules = abi.map(|abi| ruleset::create(abi, reach, writable)).transpose()?;
        let layout = Layout::new(reach, writable, purpose.spelt);
        let wants_mounts = abi.is_some() && purpose.oversight != Oversight::Redirecting;
        let plan = if wants_mounts { Plan::prepare(&layout)? } else { None };
        let thread = Thread::start(rules, plan, purpose.oversight)?;
        if !thread.has_mounts {
            layout.places.iter().try_for_each(|place| scratch::empty_at(&place.private))?;
        }
        thread.listener.iter().for_each(|listener| requests::hand_over_cores(listener.as_fd()));
        let supervisor = Supervisor::new(layout, purpose.oversight, thread.has_mounts);
        Ok(Self { thread, supervisor, abi, tether: Tether::new()? })
    }

    /// For each temporary folder the names that are mount points, if the folders are mounted.
    pub fn mount_points(&self) -> Option<Vec<Kept>> {
        let kept = self.supervisor.layout.places.iter().map(|place| place.kept.clone());
        self.thread.has_mounts.then(|| kept.collect())
    }

    /// Starts the notes of a new run.
    pub fn begin(&mut self, pretending: bool) {
        self.supervisor.begin(pretending);
    }

    /// What was seen of the run's calls, if they were watched. None of its processes may be left.
    pub fn take_notes(&mut self) -> Option<Notes> {
        let listener = self.thread.listener.as_ref().filter(|_| self.supervisor.is_watching())?;
        self.thread.knock().then(|| self.supervisor.finish(listener.as_fd()))
    }

    pub fn spawn(&mut self, start: &Start<'_>) -> Result<Pid, NotStarted> {
        let leader = self.thread.spawn(start)?;
        self.tether.tie(leader);
        Ok(leader)
    }

    /// What becomes readable when a process waits for [`Self::answer`].
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.thread.listener.as_ref().map(AsFd::as_fd)
    }

    pub fn answer(&mut self, group: Pid) {
        if let Some(listener) = &self.thread.listener {
            self.supervisor.answer(listener.as_fd(), group);
        }
    }

    pub fn gaps(&self) -> Vec<String> {
        let gaps = [
            (self.abi == Some(1), "before Linux 5.19, a file cannot be moved between folders"),
            (
                self.abi.is_some() && self.thread.listener.is_none(),
                "another seccomp supervisor is in place, so changes of mode and time have no effect",
            ),
        ];
        gaps.into_iter().filter(|(holds, _)| *holds).map(|(_, gap)| gap.into()).collect()
    }
}

/// Makes a program's orphans our children, so that we can wait until they are really gone.
fn adopt_orphans() {
    static ADOPTING: Once = Once::new();
    ADOPTING.call_once(|| {
        let _ = set_child_subreaper(Some(getpid()));
        child::keep_exit_statuses();
    });
}

/// Has the kernel kill a process group if we die first, even of SIGKILL.
///
/// When one end of a pipe closes, the owner of the other end is sent a signal of our choice. Both
/// ends are armed, since either may be closed first.
struct Tether(PipeReader, PipeWriter);

impl Tether {
    const F_SETSIG: libc::c_int = 10;

    fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let tether = Self(reader, writer);
        // SAFETY: both commands take an integer.
        unsafe {
            tether.set(Self::F_SETSIG, libc::SIGKILL);
            tether.set(libc::F_SETFL, libc::O_ASYNC);
        }
        Ok(tether)
    }

    /// The kernel remembers the group itself, so one that later gets its number is safe.
    fn tie(&self, group: Pid) {
        // SAFETY: the command takes an integer.
        unsafe { self.set(libc::F_SETOWN, -group.as_raw_nonzero().get()) };
    }

    /// # Safety
    ///
    /// The command must be one that takes an integer, and not an address.
    unsafe fn set(&self, command: libc::c_int, value: libc::c_int) {
        for end in [self.0.as_raw_fd(), self.1.as_raw_fd()] {
            // SAFETY: the descriptors are ours, and the caller vouches for the command.
            unsafe { libc::fcntl(end, command, value) };
        }
    }
}

#[cfg(test)]
mod tests;
