//! Tells the machine's trouble from a program's failure.
//!
//! A run that shows a sign of trouble is made again while no other runs. Since a program can fake
//! any sign, the machine is blamed only if it then fails a check of our own, with the program gone.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::{PoisonError, RwLock};
use std::{env, thread};

use bstr::ByteSlice;
use rustix::fs::StatVfs;

use super::folder::Size;
use super::{Readings, Scratch};
use crate::{Case, End, Error, Limit, Result, Run, harness};

/// Shared by the runs under way, or held by one that must be alone.
static MACHINE: RwLock<()> = RwLock::new(());

/// A disk with less than this left may have been full between two samples.
const LOW_BYTES: u64 = 32 << 20;
const LOW_FILES: u64 = 4096;

/// A case is owed this share of the disk, within these bounds, and this many files. A program that
/// had that much and still ran out has filled the disk itself.
const OWED_SHARE: u64 = 32;
const OWED_BYTES: [u64; 2] = [512 << 10, 16 << 20];
const OWED_FILES: u64 = 32;
/// A build is owed this many times as much.
const BUILD_FACTOR: u64 = 8;

/// A run is also owed this much memory, and this many processes.
const OWED_MEMORY: u64 = 64 << 20;
const OWED_PROCESSES: usize = 16;

/// The most that a file takes on a disk beyond its length.
const BLOCK: u64 = 4096;

/// How much of the end of each stream is searched for a complaint.
const LAST_WORDS: usize = 16 << 10;

/// How C libraries, shells and runtimes word a shortage, in lower case.
const NO_DISK: &[&str] = &["no space left", "quota exceeded"];
const NO_MEMORY: &[&str] = &["cannot allocate memory", "out of memory"];
const NO_PROCESSES: &[&str] = &["resource temporarily unavailable", "cannot fork"];
const NO_DESCRIPTORS: &[&str] = &["too many open files in system"];
const KILLED: &[&str] = &["killed"];

/// The signals by which a user, a supervisor or the kernel ends a process.
const FROM_OUTSIDE: [i32; 4] = [libc::SIGKILL, libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// One run, with what was seen of the machine meanwhile.
#[derive(Default)]
pub(crate) struct Attempt {
    pub run: Run,
    /// It may have written to a disk that was nearly full.
    pub low_disk: bool,
    /// One of its processes was stopped by a signal when it ended.
    pub stopped: bool,
    /// What it has left on the disk.
    pub left: Size,
    /// It stands, whatever signs it shows.
    pub is_final: bool,
    /// What a probed copy has reported.
    pub readings: Readings,
}

/// The room on the disk without which a run's failure is not its own.
#[derive(Clone, Copy)]
pub(crate) struct Owed {
    factor: u64,
    extra_bytes: u64,
    extra_files: u64,
}

impl Owed {
    pub const BUILD: Self = Self { factor: BUILD_FACTOR, extra_bytes: 0, extra_files: 0 };

    /// What a build must leave, so that it cannot void the cases that follow it.
    const AFTER_BUILD: Self = Self { factor: 2, ..Self::BUILD };

    /// There must also be room for the case's files, and for a copy of all its input.
    pub fn case(case: &Case) -> Self {
        let (bytes, files) = (case.size() as u64, case.files.len() as u64);
        Self { factor: 1, extra_bytes: 2 * bytes, extra_files: 2 * files }
    }

    /// Writes what is owed beyond `taken`. Only writing shows a quota, or blocks kept in reserve.
    fn check(self, taken: &Size) -> Result<()> {
        let capacity = rustix::fs::statvfs(env::temp_dir())
            .map_or(0, |disk| disk.f_blocks.saturating_mul(disk.f_frsize));
        let share = (capacity / OWED_SHARE).clamp(OWED_BYTES[0], OWED_BYTES[1]);
        let bytes = (share * self.factor + self.extra_bytes)
            .saturating_sub(taken.bytes.saturating_add(taken.files * BLOCK));
        let files = (OWED_FILES * self.factor + self.extra_files).saturating_sub(taken.files);
        // What took all that it was owed of either has been greedy, whichever ran out.
        if bytes == 0 || files == 0 {
            return Ok(());
        }
        let scratch = Scratch::new()?;
        let write = |number: u64| {
            let mut file = File::create(scratch.path().join(number.to_string()))?;
            io::copy(&mut io::repeat(1).take(bytes / files), &mut file).map(drop)
        };
        (0..files).try_for_each(write).map_err(|cause: io::Error| {
            let folder = env::temp_dir();
            Error::Harness(format!(
                "too little room in {}: {cause}; free some, or set TMPDIR to another folder",
                folder.display()
            ))
        })
    }
}

/// Whether a write to this disk may have failed a moment ago.
pub(super) fn is_low(disk: &StatVfs) -> bool {
    // Some file systems have no limit on files, and show that as 0 of 0.
    disk.f_bavail.saturating_mul(disk.f_frsize) < LOW_BYTES
        || disk.f_files > 0 && disk.f_favail < LOW_FILES
}

/// The run that `attempt` makes, unless the machine spoils it.
pub(crate) fn settle(owed: Owed, mut attempt: impl FnMut() -> Result<Attempt>) -> Result<Attempt> {
    let together = MACHINE.read().unwrap_or_else(PoisonError::into_inner);
    match attempt() {
        Ok(first) if !first.is_doubtful() => return Ok(first),
        Ok(_) | Err(Error::Harness(_)) => drop(together),
        Err(error) => return Err(error),
    }
    tracing::debug!("a run is made again alone, because it may have lacked disk or memory");
    let _alone = MACHINE.write().unwrap_or_else(PoisonError::into_inner);
    let kills = kills_for_memory();
    let last = attempt()?;
    if !last.is_doubtful() {
        return Ok(last);
    }
    if last.low_disk || last.complains_of(NO_DISK) {
        owed.check(&last.left)?;
    }
    if last.complains_of(NO_PROCESSES) {
        check_processes().map_err(harness("start more processes on this machine"))?;
    }
    let starved = last.was_killed() && kills_for_memory() > kills
        || last.complains_of(NO_MEMORY) && free_memory().is_some_and(|free| free < OWED_MEMORY);
    if starved && last.run.usage.memory < OWED_MEMORY {
        return Err(Error::Harness("this machine has run out of memory".into()));
    }
    Ok(last)
}

/// Whether a build, which left `left` on a low disk, had room enough and took it from the cases.
pub(super) fn build_filled_disk(left: &Size) -> bool {
    Owed::AFTER_BUILD.check(&Size::default()).is_err() && Owed::BUILD.check(left).is_ok()
}

impl Attempt {
    fn is_doubtful(&self) -> bool {
        let shortages = [NO_DISK, NO_MEMORY, NO_PROCESSES, NO_DESCRIPTORS];
        match self.run.outcome.end {
            _ if self.is_final => false,
            // No shortage makes a program use too much of anything but time.
            End::Limit(limit) if limit != Limit::Time => false,
            End::Limit(_) if self.stopped => true,
            _ => {
                self.low_disk
                    || self.was_killed()
                    || shortages.into_iter().any(|words| self.complains_of(words))
            }
        }
    }

    fn was_killed(&self) -> bool {
        match self.run.outcome.end {
            End::Signal(signal) => FROM_OUTSIDE.contains(&signal),
            // This is how a shell passes on the death of its child.
            End::Exit(code) if FROM_OUTSIDE.contains(&(i32::from(code) - 128)) => true,
            _ => self.complains_of(KILLED),
        }
    }

    /// A program that succeeds may well be echoing its input, so then only standard error counts.
    fn complains_of(&self, phrases: &[&str]) -> bool {
        let outcome = &self.run.outcome;
        let stdout = (!outcome.end.is_success()).then_some(&outcome.stdout);
        stdout.into_iter().chain([&outcome.stderr]).any(|stream| {
            let end = stream[stream.len().saturating_sub(LAST_WORDS)..].to_ascii_lowercase();
            phrases.iter().any(|phrase| end.contains_str(phrase))
        })
    }
}

/// Threads count toward the same limits as processes do.
fn check_processes() -> io::Result<()> {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).map(drop);
        (0..OWED_PROCESSES).try_for_each(start)
    })
}

fn kills_for_memory() -> Option<u64> {
    field(&fs::read_to_string("/proc/vmstat").ok()?, "oom_kill ")
}

fn free_memory() -> Option<u64> {
    Some(field(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable:")? << 10)
}

/// The number that follows `name` on a line of one of the kernel's tables.
pub(super) fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
