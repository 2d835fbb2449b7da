//! Confinement on Linux: Landlock for files and signals, seccomp for the rest.

mod caller;
mod census;
mod child;
mod filter;
mod groups;
mod layout;
mod metadata;
mod mounts;
mod paths;
mod proxy;
mod requests;
mod ruleset;
mod server;
pub(super) mod terminal;
mod thread;
mod world;

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

pub(super) use census::census;
use layout::Layout;
use mounts::Plan;
use requests::Supervisor;
use rustix::process::{Pid, getpid, set_child_subreaper};
use server::Server;
use thread::Thread;
use world::Identity;

use super::cell::{NotStarted, Oversight, Purpose, Start};
use super::policy::Reach;
use super::refusals::Notes;
use super::scene::{Lack, Part, Scene, Used};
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
    /// That of a probed copy, which is ended before the thread is.
    server: Option<Server>,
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
        let wants_mounts = abi.is_some() && purpose.oversight != Oversight::Redirecting;
        let mut layout = Layout::new(reach, writable, purpose);
        let identity = if purpose.is_case { Identity::OF_WORLD } else { Identity::real() };
        let plan = if wants_mounts { Plan::prepare(&layout, identity)? } else { None };
        let thread = Thread::start(rules, plan, purpose)?;
        if !thread.has_mounts {
            layout.places.iter().try_for_each(|place| scratch::empty_at(&place.private))?;
            layout = Layout::new(reach, writable, Purpose { is_case: false, ..purpose });
        }
        thread.listener.iter().for_each(|listener| requests::hand_over_cores(listener.as_fd()));
        let mounted_as = thread.has_mounts.then_some(identity);
        let supervisor = Supervisor::new(layout, purpose.oversight, mounted_as);
        Ok(Self { server: None, thread, supervisor, abi, tether: Tether::new()? })
    }

    /// For each temporary folder the names that are mount points, if the folders are mounted.
    pub fn mount_points(&self) -> Option<Vec<Kept>> {
        let kept = self.supervisor.layout.places.iter().map(|place| place.kept.clone());
        self.thread.has_mounts.then(|| kept.collect())
    }

    /// Where a program finds its working folder.
    pub fn work(&self) -> &Path {
        &self.supervisor.layout.work
    }

    /// Starts the world and the notes of a new run.
    pub fn begin(&mut self, scene: &Scene) {
        self.supervisor.begin(scene);
    }

    pub fn used(&self) -> Used {
        self.supervisor.stage.used()
    }

    /// What was seen of the run's calls, if they were watched. None of its processes may be left.
    pub fn take_notes(&mut self) -> Option<Notes> {
        let listener = self.thread.listener.as_ref().filter(|_| self.supervisor.is_watching())?;
        self.thread.knock().then(|| self.supervisor.finish(listener.as_fd()))
    }

    pub fn spawn(&mut self, start: &Start<'_>) -> Result<Pid, NotStarted> {
        let leader = self.thread.spawn(start, |listener| self.supervisor.answer_child(listener))?;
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

    /// Answers the calls that were held until now, and says how long it is until the next is due.
    pub fn release(&mut self) -> Option<Duration> {
        self.supervisor.release(self.thread.listener.as_ref()?.as_fd())
    }

    /// Learns what the run has spent so far.
    pub fn look(&mut self, spent: Duration) {
        self.supervisor.stage.clock.look(spent);
    }

    pub fn gaps(&self) -> Vec<String> {
        let gap = "before Linux 5.19, a file cannot be moved between folders";
        (self.abi == Some(1)).then(|| gap.into()).into_iter().collect()
    }

    /// What of the world its programs go without. That is known once it has tried to start one.
    pub fn lacks(&self) -> Vec<Lack> {
        if self.abi.is_none() {
            return Lack::of(&[Part::Clock, Part::Listings, Part::Folder], "it runs unconfined");
        }
        let mut lacks = match self.thread.listener {
            Some(_) => self.supervisor.lacks.clone().unwrap_or_default(),
            None => Lack::of(
                &[Part::Clock, Part::Modes, Part::Listings],
                "another seccomp supervisor is in place",
            ),
        };
        if !self.thread.has_mounts {
            lacks.extend(Lack::of(&[Part::Folder], "user namespaces are refused"));
        } else if !self.supervisor.layout.moves_work() {
            let reason = format!("{} cannot be covered", crate::World::FOLDER);
            lacks.extend(Lack::of(&[Part::Folder], &reason));
        }
        lacks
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
