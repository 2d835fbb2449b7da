//! The fork server of a probed program, which waits before `main` and is copied for each case.
//!
//! It is confined as any case is. Each copy becomes our child and leads a process group, and is
//! watched and ended as though we had started it. The other side is `probes.c` in `mirrorfuzz-programs`.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use super::requests::Supervisor;
use super::thread::send;
use super::{Spawner, Tether};
use crate::Limits;
use crate::native::cell::{Command, NotStarted, Start};
use crate::native::probing::{Probing, Readings};
use crate::native::watch::end_group;

/// The shared file holds the request, and from these offsets on the log and the hits.
const LOG: u64 = 4 << 20;
const HITS: u64 = 8 << 20;
const END: u64 = HITS + (4 << 24);

/// How long a server may take to start, or to fork.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Server {
    /// `None` once it has become a case itself.
    process: Option<Pid>,
    socket: UnixStream,
    shared: File,
    _tether: Tether,
}

impl Spawner {
    /// Starts the server for a probed program, unless it is running. What it does until then is no
    /// part of any run.
    pub fn start_server(&mut self, command: &Command) -> io::Result<()> {
        if self.server.as_ref().is_some_and(|server| server.process.is_some()) {
            return Ok(());
        }
        let (socket, theirs) = UnixStream::pair()?;
        let shared = File::from(memfd_create("probes", MemfdFlags::CLOEXEC)?);
        shared.set_len(END)?;
        let null = File::options().write(true).open("/dev/null")?;
        let streams: [OwnedFd; 3] = [theirs.into(), shared.try_clone()?.into(), null.into()];
        let mut command = command.clone();
        command.env.insert(b"MIRRORFUZZ_PROBES".to_vec(), b"1".to_vec());
        // Each case lowers this limit for itself.
        let limits = &Limits { file_bytes: u64::MAX, ..Limits::default() };
        let (command, folder) = (&command, &self.work().to_owned());
        let start = Start { command, folder, streams: &streams, limits, fixes_addresses: true };
        let cause = |(NotStarted::Failed(cause) | NotStarted::Refused(cause))| cause;
        let _tether = Tether::new()?;
        let process = self.spawn(&start).map_err(cause)?;
        drop(streams);
        _tether.tie(process);
        let mut server = Server { process: Some(process), socket, shared, _tether };
        let listener = self.thread.listener.as_ref().map(AsFd::as_fd);
        let deadline = Instant::now() + PATIENCE;
        while let Some(listener) = server.wait(listener, deadline)? {
            self.supervisor.answer(listener, process);
        }
        server.socket.read_exact(&mut [0]).map_err(|_| ended())?;
        self.server = Some(server);
        Ok(())
    }

    /// Has the server run a case.
    pub fn fork(&mut self, start: &Start<'_>, probing: Probing) -> io::Result<Pid> {
        let mut server = self.server.take().ok_or_else(ended)?;
        // Only a call that waits for us can be let out of its group. Otherwise a server lasts for one case.
        let listener = self.thread.listener.as_ref();
        let listener = listener.filter(|_| probing.forks && self.supervisor.is_watching());
        let probing = Probing { forks: listener.is_some(), ..probing };
        server.shared.write_all_at(&request(start, probing)?, 0)?;
        send(server.socket.as_fd(), &start.streams.each_ref().map(AsFd::as_fd))?;
        let leader = match listener {
            Some(listener) => server.wait_for_copy(listener.as_fd(), &mut self.supervisor)?,
            None => server.process.take().ok_or_else(ended)?,
        };
        self.tether.tie(leader);
        self.server = Some(server);
        Ok(leader)
    }

    /// What the last case that was forked has reported.
    pub fn readings(&self) -> io::Result<Readings> {
        let shared = &self.server.as_ref().ok_or_else(ended)?.shared;
        let (mut lengths, mut comparisons) = ([[0; 4]; 2], [0; 8]);
        shared.read_exact_at(lengths.as_flattened_mut(), 0)?;
        shared.read_exact_at(&mut comparisons, 8)?;
        let part = |length: [u8; 4], start: u64, end: u64| {
            let mut bytes = vec![0; (end - start).min(u32::from_le_bytes(length).into()) as usize];
            shared.read_exact_at(&mut bytes, start).map(|()| bytes)
        };
        let (hits, log) = (part(lengths[0], HITS, END)?, part(lengths[1], LOG, HITS)?);
        Ok(Readings { comparisons: u64::from_le_bytes(comparisons), hits, log })
    }
}

impl Server {
    /// Waits for a call, and gives the listener; or `None` if the server has spoken or ended.
    fn wait<'a>(
        &self,
        listener: Option<BorrowedFd<'a>>,
        deadline: Instant,
    ) -> io::Result<Option<BorrowedFd<'a>>> {
        let ends = [self.socket.as_fd()].into_iter().chain(listener);
        let mut ends = Vec::from_iter(ends.map(|end| PollFd::from_borrowed_fd(end, PollFlags::IN)));
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
        let ready = rustix::io::retry_on_intr(|| poll(&mut ends, left.as_ref()))?;
        if ready == 0 || Instant::now() > deadline {
            return Err(io::Error::other("the program's probed copy does not answer"));
        }
        Ok(listener.filter(|_| ends[0].revents().is_empty()))
    }

    fn wait_for_copy(
        &self,
        listener: BorrowedFd<'_>,
        supervisor: &mut Supervisor,
    ) -> io::Result<Pid> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.wait(Some(listener), deadline)?.ok_or_else(ended)?;
            if let Some(leader) = supervisor.admit_leader(listener) {
                return Ok(leader);
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.map(end_group);
    }
}

fn ended() -> io::Error {
    io::Error::other("the program's probed copy has ended before its case")
}

fn request(start: &Start<'_>, probing: Probing) -> io::Result<Vec<u8>> {
    let (Command { args, env, .. }, Probing { forks, logs, most_comparisons, patch }) =
        (start.command, probing);
    // The zeros are where the case reports.
    let counts = [0, 0, 0, 0, forks.into(), logs.into(), args.len() as u32, env.len() as u32];
    let wide = [most_comparisons, start.largest_file(), patch.at as u64, patch.length as u64];
    let mut bytes = counts.map(u32::to_le_bytes).concat();
    bytes.extend(wide.map(u64::to_le_bytes).as_flattened().iter().chain(&patch.bytes));
    args.iter().for_each(|arg| bytes.extend(arg.iter().chain(b"\0")));
    env.iter().for_each(|(key, value)| bytes.extend([key, &b"="[..], value, b"\0"].concat()));
    if bytes.len() as u64 > LOG {
        return Err(io::ErrorKind::ArgumentListTooLong.into());
    }
    Ok(bytes)
}
