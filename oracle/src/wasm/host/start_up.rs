//! Watches a module's initializer, to prove which parts of the case and the world it has read.
//!
//! Any call that is not listed here counts as reading the case. What the listed ones can change in
//! the host is all in [`Carried`].

use serde::{Deserialize, Serialize};

use super::Host;
use super::devices::Form;
use super::fs::{NodeId, NodeKind, ROOT};
use crate::random::Random;

/// The descriptors that every run begins with: the standard streams and the working folder.
const STANDARD: usize = 4;

const SEEK_FROM_END: u64 = 2;

/// What a start-up may read and still serve many cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reads {
    pub env: bool,
    pub clock: bool,
    pub random: bool,
    /// What the standard streams are connected to.
    pub streams: bool,
}

#[derive(Default)]
pub(crate) struct Watch {
    /// Whether the initializer is running.
    pub is_on: bool,
    /// Whether the run ends as soon as it has read the case.
    pub is_rehearsal: bool,
    pub reads: Reads,
    /// Whether the case has variables, and a clock, of its own.
    pub(super) own: (bool, bool),
    read_case: bool,
}

/// The host's state after a start-up that read nothing of the case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Carried {
    pub reads: Reads,
    pub charged: u64,
    elapsed: u64,
    ahead: u64,
    random: [Random; 2],
    flags: [u16; STANDARD],
    /// [`Usage`](crate::Usage)'s `clock` and `missed_system`.
    usage: (bool, bool),
}

impl Host {
    /// Takes note of a call that the initializer is about to make.
    pub fn watch_call(&mut self, name: &str, args: &[u64]) {
        let node = args.first().and_then(|&fd| self.descriptors.get(fd as usize)?.as_ref());
        let node = node.map(|descriptor| descriptor.node);
        let form = node.and_then(|node| self.form(node));
        let is_file_of_ours = form.is_none() && node.is_some_and(|node| self.fs[node].mounted);
        let reads = &mut self.watch.reads;
        match name {
            "clock_res_get" | "sched_yield" | "getcwd" => {}
            "fd_prestat_get" | "fd_prestat_dir_name" => {}
            // `watch_node` sees where these lead, and `has_read_case` whether they changed anything.
            "path_open" | "path_filestat_get" | "path_readlink" => {}
            "environ_get" | "environ_sizes_get" => reads.env = true,
            "clock_time_get" => reads.clock |= args[0] == 0,
            "random_get" | "random_seed_get" => reads.random = true,
            "fd_fdstat_get" | "fd_fdstat_set_flags" => reads.streams |= form.is_some(),
            "fd_close" | "fd_filestat_get" | "fd_pread" | "fd_read" | "fd_readdir" | "fd_seek"
            | "fd_tell"
                if is_file_of_ours => {}
            "fd_tell" if form.is_some() => reads.streams = true,
            "fd_seek" if form.is_some() && args[2] != SEEK_FROM_END => reads.streams = true,
            "fd_filestat_get" if form.is_some() => {
                reads.streams = true;
                self.watch.read_case |= form == Some(Form::File);
            }
            "fd_terminal_size" => {
                reads.streams = true;
                self.watch.read_case |= form == Some(Form::Terminal);
            }
            _ => self.watch.read_case = true,
        }
    }

    /// Takes note of a node through which, or to which, a path of the initializer's leads.
    pub(super) fn watch_node(&mut self, id: NodeId) {
        self.watch.read_case |= id == ROOT || matches!(self.fs[id].kind, NodeKind::Device(_));
        // Such a folder has the time of the run's start.
        self.watch.reads.clock |= self.fs[id].temporary;
    }

    pub fn has_read_case(&self) -> bool {
        let Watch { reads, own: (env, clock), read_case, .. } = self.watch;
        read_case || reads.env && env || reads.clock && clock || self.fs.touched
    }

    /// The state to carry into other runs. `None` if the case has been read, or a file is open.
    pub fn carried(&self) -> Option<Carried> {
        let (standard, others) = self.descriptors.split_first_chunk::<STANDARD>()?;
        let is_unmoved = standard.iter().all(|it| it.as_ref().is_some_and(|it| it.position == 0));
        let is_clean = !self.has_read_case() && is_unmoved && others.iter().all(Option::is_none);
        is_clean.then(|| Carried {
            reads: self.watch.reads,
            charged: self.charged,
            elapsed: self.now - self.began,
            ahead: self.ahead,
            random: [self.random, self.runtime_random],
            flags: standard.each_ref().map(|it| it.as_ref().map_or(0, |it| it.flags)),
            usage: (self.usage.clock, self.usage.missed_system),
        })
    }

    /// Brings a run that has just begun to where the start-up would have left it.
    pub fn resume(&mut self, carried: &Carried) {
        (self.watch.reads, self.charged) = (carried.reads, carried.charged);
        (self.now, self.ahead) = (self.began.saturating_add(carried.elapsed), carried.ahead);
        if carried.reads.random {
            [self.random, self.runtime_random] = carried.random;
            self.usage.random = true;
        }
        for (descriptor, flags) in self.descriptors.iter_mut().flatten().zip(carried.flags) {
            descriptor.flags = flags;
        }
        (self.usage.clock, self.usage.missed_system) = carried.usage;
    }
}
