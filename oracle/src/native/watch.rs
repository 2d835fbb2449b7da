//! Follows a process group to its end: feeds it, gathers its output, and stops it at a limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{mem, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use rustix::time::{ClockId, clock_gettime};

use super::clock::{Activity, GroupClock, Times};
use super::folder::{Folder, Walks};
use super::machine::Attempt;
use super::streams::Ends;
use super::system::{self, Spawner};
use crate::{End, Limit, Limits, Outcome, Run, Usage};

/// How often time, memory and files are measured. Most cases end before the first time.
const SAMPLE: Duration = Duration::from_millis(10);

/// Answering a program's calls may take us this many times its time limit. Some cost us far more than they
/// cost it, as listing a huge folder does.
const LABOUR: u32 = 8;

/// The most processes, and the most threads, that a group may have. More count as too much memory.
pub(super) const MOST_PROCESSES: usize = 512;
const MOST_THREADS: u64 = 4096;

/// What a process group holds at one moment.
#[derive(Default)]
pub(super) struct Census {
    pub processes: usize,
    pub threads: u64,
    /// Bytes in use, not merely reserved: Go, OCaml and the JVM reserve far more than they touch.
    pub memory: u64,
    /// Bytes in files that are open but have no name.
    pub unnamed_files: u64,
    pub times: Times,
    pub activity: Activity,
}

pub(super) struct Watch<'a> {
    feed: Option<(File, Cow<'a, [u8]>)>,
    fed: usize,
    outputs: [(Option<File>, Vec<u8>); 2],
    _terminal: Option<File>,
    peak_memory: u64,
    clock: GroupClock,
    activity: Activity,
    low_disk: bool,
}

/// What the system has recorded of a process that was reaped, and of the children that it reaped.
#[derive(Default)]
pub(super) struct Reaped {
    status: libc::c_int,
    peak_memory: u64,
    pub processor: Duration,
}

impl<'a> Watch<'a> {
    pub fn new(Ends { feed, outputs, terminal: _terminal }: Ends<'a>) -> io::Result<Self> {
        for end in outputs.iter().flatten().chain(feed.iter().map(|(end, _)| end)) {
            ioctl_fionbio(end, true)?;
        }
        let outputs = outputs.map(|end| (end, Vec::new()));
        let (fed, peak_memory, clock, activity, low_disk) = Default::default();
        let mut watch =
            Self { feed, fed, outputs, _terminal, peak_memory, clock, activity, low_disk };
        watch.feed();
        Ok(watch)
    }

    /// The run ends when its first process does; any others are killed then.
    pub fn until_end(
        mut self,
        leader: Pid,
        spawner: &mut Spawner,
        folders: &[Folder],
        limits: &Limits,
    ) -> io::Result<Attempt> {
        let stopped = self.follow(leader, spawner, folders, limits);
        let reaped = end_group(leader)?;
        let stopped = stopped?;
        let (end, peak) = (reaped.end(), reaped.peak_memory);
        let spent = self.clock.finish(reaped.processor);
        let flooded = self.gather([true; 2], limits.output);
        let memory = self.peak_memory.max(if peak > limits.memory { own_share(peak) } else { 0 });
        let limit = stopped
            .or(flooded.then_some(Limit::Output))
            .or((memory > limits.memory).then_some(Limit::Memory))
            .or((end == End::Signal(libc::SIGXFSZ)).then_some(Limit::FileBytes))
            .or(spent.exceeds(limits).then_some(Limit::Time));

        let [(_, mut stdout), (_, mut stderr)] = self.outputs;
        let room = usize::try_from(limits.output).unwrap_or(usize::MAX);
        stdout.truncate(room);
        stderr.truncate(room - stdout.len());
        let end = limit.map_or(end, End::Limit);
        let run = Run {
            outcome: Outcome { stdout, stderr, end, ..Outcome::default() },
            usage: Usage { memory, time: spent.total(), ..Usage::default() },
        };
        let stopped = self.activity == Activity::Stopped;
        Ok(Attempt { run, low_disk: self.low_disk, stopped, ..Attempt::default() })
    }

    /// Returns when the leader has ended, or with the limit that the group has reached.
    fn follow(
        &mut self,
        leader: Pid,
        spawner: &mut Spawner,
        folders: &[Folder],
        limits: &Limits,
    ) -> io::Result<Option<Limit>> {
        let ended = end_notice(leader)?;
        let mut last_census = Instant::now();
        let mut walks = Walks::default();
        let mut our_start = None;
        loop {
            let wait = SAMPLE.saturating_sub(last_census.elapsed());
            let wait = spawner.release().map_or(wait, |due| due.min(wait));
            let [done, stdout, stderr, asked, _] = self.wait(&ended, spawner, wait)?;
            if done {
                return Ok(None);
            }
            if asked {
                spawner.answer(leader);
            }
            self.feed();
            if self.gather([stdout, stderr], limits.output) {
                return Ok(Some(Limit::Output));
            }
            if last_census.elapsed() < SAMPLE {
                continue;
            }

            let census = system::census(leader);
            // A program that is held up by a full pipe or an unanswered call waits for us.
            let waits_for_us = self.wait(&ended, spawner, Duration::ZERO)?.contains(&true);
            self.activity = if waits_for_us { Activity::Working } else { census.activity };
            self.clock.look(&census.times, self.activity, last_census.elapsed());
            last_census = Instant::now();
            self.peak_memory = self.peak_memory.max(census.memory);
            self.low_disk |= folders.first().is_some_and(Folder::is_low_on_disk);
            spawner.look(self.clock.spent.total());
            let ours = own_processor_time();
            let labour = ours.saturating_sub(*our_start.get_or_insert(ours));
            if self.clock.spent.exceeds(limits) || labour > limits.time().saturating_mul(LABOUR) {
                return Ok(Some(Limit::Time));
            }
            if census.memory > limits.memory
                || census.processes > MOST_PROCESSES
                || census.threads > MOST_THREADS
            {
                return Ok(Some(Limit::Memory));
            }
            if let Some(limit) = walks.exceeded(folders, census.unnamed_files, limits) {
                return Ok(Some(limit));
            }
        }
    }

    /// Which of these are ready: the leader's end, the two outputs, a call, and standard input.
    fn wait(&self, ended: &OwnedFd, spawner: &Spawner, most: Duration) -> io::Result<[bool; 5]> {
        let [stdout, stderr] =
            self.outputs.each_ref().map(|(end, _)| end.as_ref().map(AsFd::as_fd));
        let readable = [Some(ended.as_fd()), stdout, stderr, spawner.requests()];
        let [a, b, c, d] = readable.map(|end| end.map(|end| (end, PollFlags::IN)));
        let ends = [a, b, c, d, self.feed.as_ref().map(|(feed, _)| (feed.as_fd(), PollFlags::OUT))];
        let present = ends.iter().flatten();
        let mut polled =
            Vec::from_iter(present.map(|&(end, on)| PollFd::from_borrowed_fd(end, on)));
        match poll(&mut polled, Timespec::try_from(most).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(cause) => return Err(cause.into()),
        }
        let wanted = PollFlags::IN | PollFlags::OUT | PollFlags::HUP;
        let mut ready = polled.iter().map(|end| end.revents().intersects(wanted));
        Ok(ends.map(|end| end.is_some() && ready.next() == Some(true)))
    }

    /// Writes as much of standard input as the pipe takes, and closes it after the last byte.
    fn feed(&mut self) {
        self.feed.take_if(|(feed, input)| {
            self.fed += feed.write(&input[self.fed..]).unwrap_or(0);
            self.fed == input.len()
        });
    }

    /// Reads what waits in the chosen pipes, and says whether there is now more than `most`.
    fn gather(&mut self, chosen: [bool; 2], most: u64) -> bool {
        let total = |outputs: &[(_, Vec<u8>); 2]| (outputs[0].1.len() + outputs[1].1.len()) as u64;
        for index in (0..2).filter(|&index| chosen[index]) {
            // A pipe holds a megabyte at most; stopping there lets the other limits be checked.
            let room = most.saturating_sub(total(&self.outputs)).saturating_add(1).min(1 << 20);
            if let (Some(end), bytes) = &mut self.outputs[index] {
                let _ = end.take(room).read_to_end(bytes);
            }
        }
        total(&self.outputs) > most
    }
}

fn own_processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Something that becomes readable when `child` has ended, and leaves it to be reaped.
fn end_notice(child: Pid) -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    if let Ok(notice) = rustix::process::pidfd_open(child, rustix::process::PidfdFlags::empty()) {
        return Ok(notice);
    }
    let (notice, mut writer) = io::pipe()?;
    thread::Builder::new().spawn(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        while matches!(waitid(WaitId::Pid(child), options), Err(Errno::INTR)) {}
        let _ = writer.write(&[0]);
    })?;
    Ok(notice.into())
}

/// Kills the group and reaps it. Returns its leader's record, with the processor time of all.
pub(super) fn end_group(leader: Pid) -> io::Result<Reaped> {
    // The leader is not reaped yet, so no other group can have taken its number.
    let _ = kill_process_group(leader, Signal::KILL);
    let _ = rustix::process::kill_process(leader, Signal::KILL);
    let pid = leader.as_raw_nonzero().get();
    let mut reaped = reap(pid, 0)?.unwrap_or_default();
    // On Linux the orphans have become our children, and this waits until the last is gone.
    while let Ok(Some(orphan)) = reap(-pid, 0) {
        reaped.processor += orphan.processor;
    }
    Ok(reaped)
}

/// `None` if the options say not to wait, and the child has not ended.
pub(super) fn reap(which: libc::pid_t, options: libc::c_int) -> io::Result<Option<Reaped>> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, for which all zeros are valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    let pid = loop {
        // SAFETY: both pointers are to locals of the right types.
        match unsafe { libc::wait4(which, &mut status, options, &mut usage) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            pid => break pid,
        }
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let processor = duration(usage.ru_utime) + duration(usage.ru_stime);
    Ok((pid > 0).then(|| Reaped { status, peak_memory: peak_bytes(&usage), processor }))
}

impl Reaped {
    fn end(&self) -> End {
        if libc::WIFSIGNALED(self.status) {
            End::Signal(libc::WTERMSIG(self.status))
        } else {
            End::Exit(libc::WEXITSTATUS(self.status) as u8)
        }
    }
}

/// A child's peak includes ours, whose memory it shared until it executed the program. Only a
/// higher one is surely its own.
fn own_share(peak: u64) -> u64 {
    // SAFETY: `rusage` is plain integers, and `getrusage` only fills it.
    let ours = unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        peak_bytes(&usage)
    };
    // The kernel's counters are approximate.
    if peak > ours + ours / 8 + (16 << 20) { peak } else { 0 }
}

fn peak_bytes(usage: &libc::rusage) -> u64 {
    (usage.ru_maxrss as u64) << if cfg!(target_os = "macos") { 0 } else { 10 }
}
