//! Gives a case's processes the world that a module has, by answering the calls that would show the
//! machine's. None of this confines: a program that gets around it only spoils its own outcome.

mod clock;
mod listing;
mod names;
mod random;
mod status;
pub(super) mod tracer;

use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use clock::Clock;
use libc::*;
use listing::Listings;
pub(super) use names::Identity;
use random::Draws;
use rustix::fs::{FileType, MemfdFlags, OFlags, SealFlags};
use rustix::io::{Errno, Result};
use rustix::thread::{CpuSet, sched_getaffinity};
use status::Inodes;

use super::caller::{Caller, reopening};
use super::paths::{Act, PathCall};
use super::requests::Answer;
use crate::native::scene::{Scene, Used};

/// The clocks that tell the date. The others only measure, and stay real so that timeouts work.
pub(super) const WALL_CLOCKS: [clockid_t; 4] =
    [CLOCK_REALTIME, CLOCK_REALTIME_COARSE, CLOCK_REALTIME_ALARM, CLOCK_TAI];

/// The calls that always wait for us. Go's runtime dozes in `nanosleep` all the time, so of the two
/// calls that sleep, only the C library's is here.
#[rustfmt::skip]
pub(super) const ALWAYS: &[c_long] = &[
    SYS_gettimeofday, SYS_clock_nanosleep, SYS_getrandom, SYS_uname, SYS_execve, SYS_execveat,
    SYS_sched_getaffinity,
    #[cfg(target_arch = "x86_64")] SYS_time,
];

/// Those that do when paths are watched.
#[rustfmt::skip]
pub(super) const ON_FILES: &[c_long] = &[
    SYS_newfstatat, SYS_statx, SYS_fstat, SYS_getdents64,
    #[cfg(target_arch = "x86_64")] SYS_stat,
    #[cfg(target_arch = "x86_64")] SYS_lstat,
];

/// The world of one run.
pub(super) struct Stage {
    pub clock: Clock,
    pub draws: Draws,
    inodes: Inodes,
    listings: Listings,
    identity: Identity,
    has_odd_streams: bool,
    is_parallel: bool,
    /// Until a file of ours is open, no descriptor but standard input needs describing.
    pub opened_ours: bool,
}

impl Stage {
    /// `since` is the real time, in nanoseconds, before which none of the cell's files was made.
    pub fn new(scene: &Scene, identity: Identity, since: i128) -> Self {
        Self {
            clock: Clock::new(scene.clock, scene.lag, since),
            draws: Draws::new(scene.random, scene.device_bytes),
            inodes: Inodes::new(scene.random),
            listings: Listings::default(),
            identity,
            has_odd_streams: scene.has_odd_streams,
            is_parallel: scene.is_parallel,
            opened_ours: false,
        }
    }

    pub fn used(&self) -> Used {
        Used {
            clock: self.clock.was_read(),
            random: self.draws.were_made,
            drained_device: self.draws.is_drained(),
        }
    }

    /// `None` if the call names a path, or is nothing to the world.
    pub fn answer(&mut self, caller: &Caller<'_>, call: c_long, args: [u64; 6]) -> Option<Answer> {
        let [a, b, c, d, ..] = args;
        let is_on_descriptor = |flags: u64| flags & AT_EMPTY_PATH as u64 != 0;
        // Some programs record the time of their input, even of a pipe.
        let may_be_ours = self.opened_ours || a as i32 == STDIN_FILENO;
        #[allow(non_upper_case_globals)]
        let answer = match call {
            SYS_clock_gettime => self.clock.get_time(caller, b),
            SYS_gettimeofday => self.clock.get_time_of_day(caller, a, b),
            #[cfg(target_arch = "x86_64")]
            SYS_time => self.clock.get_seconds(caller, a),
            SYS_clock_nanosleep => self.clock.sleep(caller, a as clockid_t, b as c_int, c),
            SYS_futex => self.clock.wait(caller, a, c as u32, d),
            SYS_getrandom => self.draws.get_random(caller, a, b, c as c_uint),
            SYS_uname => names::uname(caller, a),
            SYS_sched_getaffinity if self.is_parallel => {
                caller.write(c, &0b1111_u64).map(|()| Answer::Value(8))
            }
            SYS_sched_getaffinity => one_processor(caller, b, c),
            SYS_fstat | SYS_getdents64 if !may_be_ours => Ok(Answer::Proceed),
            SYS_newfstatat if is_on_descriptor(d) && !may_be_ours => Ok(Answer::Proceed),
            SYS_statx if is_on_descriptor(c) && !may_be_ours => Ok(Answer::Proceed),
            SYS_getdents64 => self.listings.read(caller, &mut self.inodes, a as i32, b, c as u32),
            _ => return None,
        };
        Some(answer.unwrap_or_else(|errno| Answer::Done(Err(errno))))
    }

    /// `None` if the path is nothing to the world.
    pub fn answer_on_path(&mut self, caller: &Caller<'_>, call: &PathCall) -> Option<Answer> {
        let Act::Open { flags, .. } = call.act else { return self.describe(caller, call) };
        let path = &call.name.path;
        let only_reads = flags & (O_ACCMODE | O_CREAT | O_TRUNC | O_DIRECTORY | O_PATH) == 0;
        let file = if let Some(number) = descriptor_named(path).filter(|_| self.has_odd_streams) {
            reopened(caller, number)?
        } else if !only_reads {
            return None;
        } else if random::DEVICES.map(Path::new).contains(&&**path) {
            self.opened_ours = true;
            self.draws.open_device()?
        } else {
            sealed("settings", self.settings(path)?.as_bytes()).ok()?.into()
        };
        Some(Answer::File(file, flags & O_CLOEXEC != 0))
    }

    /// What the file at `path` holds, if the machine's own would show the machine.
    fn settings(&self, path: &Path) -> Option<String> {
        match path.to_str()? {
            // Where glibc counts the processors for `sysconf`.
            "/sys/devices/system/cpu/online" if self.is_parallel => Some("0-3\n".into()),
            "/sys/devices/system/cpu/online" => Some(format!("{}\n", first_processor().ok()?)),
            // git dies if this is there and cannot be read.
            "/etc/gitconfig" => Some(String::new()),
            _ => self.identity.table(path),
        }
    }
}

/// Shows a program one of our processors. Most then do their work in one thread, and so in one order.
fn one_processor(caller: &Caller<'_>, size: u64, into: u64) -> Result<Answer> {
    let first = first_processor()?;
    let words = first / 64 + 1;
    if size < 8 * words as u64 {
        return Err(Errno::INVAL);
    }
    for word in 0..words {
        caller.write(
            into.wrapping_add(8 * word as u64),
            &(u64::from(word + 1 == words) << (first % 64)),
        )?;
    }
    Ok(Answer::Value(8 * words as i64))
}

fn first_processor() -> Result<usize> {
    let ours = sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU).find(|&number| ours.is_set(number)).unwrap_or(0))
}

/// The number of the descriptor that a path such as `/dev/stdin` leads to.
fn descriptor_named(path: &Path) -> Option<i32> {
    let path = path.to_str()?;
    let standard = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|it| *it == path);
    let numbered = || path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"));
    standard.map(|number| number as i32).or_else(|| numbered()?.parse().ok())
}

/// Another descriptor for a terminal or file that we supplied, which Landlock would not open anew.
fn reopened(caller: &Caller<'_>, number: i32) -> Option<OwnedFd> {
    let file = caller.descriptor(number).ok()?;
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&file).ok()?.st_mode);
    let found = caller.identify(file).ok()?;
    let access = rustix::fs::fcntl_getfl(&found.file).ok()? & (OFlags::ACCMODE | OFlags::PATH);
    match kind {
        _ if found.own.is_some() => None,
        FileType::Fifo => None,
        // It starts from the beginning. Only what can be read already may be opened for that.
        FileType::RegularFile if access == OFlags::RDONLY => {
            File::open(reopening(&found.file)).ok().map(OwnedFd::from)
        }
        _ => Some(found.file),
    }
}

/// A file in memory that nobody can change.
fn sealed(name: &str, contents: &[u8]) -> Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let mut file = File::from(rustix::fs::memfd_create(name, flags)?);
    file.write_all(contents).and_then(|()| file.rewind()).map_err(|_| Errno::NOMEM)?;
    let seals = SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL;
    rustix::fs::fcntl_add_seals(&file, seals).map(|()| file)
}

/// The real time, in nanoseconds since 1970.
pub(super) fn real_time() -> i128 {
    clock::real(rustix::time::ClockId::Realtime)
}
