//! Counts what a process group holds, from `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rustix::process::Pid;

use crate::native::clock::{Activity, Times};
use crate::native::machine::field;
use crate::native::policy::{entries, name_of};
use crate::native::watch::{Census, MOST_PROCESSES, reap};

pub(in crate::native) fn census(leader: Pid) -> Census {
    let mut times = Times::default();
    let members = entries(Path::new("/proc"))
        .filter_map(|path| Some((member(&path, leader, &mut times)?, path)));
    let members = Vec::from_iter(members.take(MOST_PROCESSES + 1));
    let mut census = Census { processes: members.len(), times, ..Census::default() };
    if census.processes > MOST_PROCESSES {
        return census;
    }
    let mut unnamed = BTreeMap::new();
    for (pid, process) in members {
        let Some(stat) = Stat::read(&process) else {
            // If it has just ended, it may have woken another that we have already looked at.
            if !is_in_group(pid, leader) {
                census.activity = Activity::Working;
            }
            continue;
        };
        census.times.own.push((pid, stat.own));
        census.times.children += stat.children;
        census.activity = census.activity.max(stat.activity);
        if stat.threads > 1 {
            let mut threads = entries(&process.join("task")).filter_map(|it| Stat::read(&it));
            while census.activity < Activity::Working
                && let Some(thread) = threads.next()
            {
                census.activity = census.activity.max(thread.activity);
            }
        }
        // A process whose first thread has exited shows its memory only under the others.
        let threads = std::iter::once_with(|| entries(&process.join("task"))).flatten();
        let live = std::iter::once(process.clone()).chain(threads).find_map(|thread| {
            let status =
                String::from_utf8_lossy(&fs::read(thread.join("status")).ok()?).into_owned();
            field(&status, "RssAnon:").map(|_| (thread, status))
        });
        let Some((thread, status)) = live else { continue };
        let kinds = ["RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:"];
        census.memory += kinds.iter().filter_map(|kind| field(&status, kind)).sum::<u64>() << 10;
        census.threads += stat.threads;
        let files = entries(&thread.join("fd")).filter_map(|file| file.metadata().ok());
        let deleted = files.filter(|file| file.is_file() && file.nlink() == 0);
        unnamed.extend(deleted.map(|file| (file.ino(), file.len())));
    }
    census.unnamed_files = unnamed.into_values().fold(0, u64::saturating_add);
    census
}

/// The number of a process in the group. An orphan that has ended is reaped, as `init` would have
/// done, and counts only toward `times`.
fn member(process: &Path, leader: Pid, times: &mut Times) -> Option<i32> {
    let pid = number_of(process)?;
    if !is_in_group(pid, leader) {
        return None;
    }
    if pid != leader.as_raw_nonzero().get()
        && let Ok(Some(orphan)) = reap(pid, libc::WNOHANG)
    {
        times.orphans += orphan.processor;
        return None;
    }
    Some(pid)
}

/// The processes of a group.
pub(super) fn members(leader: Pid) -> impl Iterator<Item = i32> {
    let all = entries(Path::new("/proc")).filter_map(|path| number_of(&path));
    all.filter(move |&pid| is_in_group(pid, leader)).take(MOST_PROCESSES + 1)
}

fn number_of(process: &Path) -> Option<i32> {
    str::from_utf8(name_of(process)).ok()?.parse().ok()
}

/// A thread's process, and that one's parent.
pub(super) struct Kin {
    pub process: i32,
    pub parent: i32,
}

pub(super) fn kin(thread: i32) -> Option<Kin> {
    let status = fs::read(format!("/proc/{thread}/status")).ok()?;
    let number = |name| field(&String::from_utf8_lossy(&status), name).map(|it| it as i32);
    Some(Kin { process: number("Tgid:")?, parent: number("PPid:")? })
}

/// Whether the process or thread `pid` belongs to the group that `leader` leads.
pub(super) fn is_in_group(pid: i32, leader: Pid) -> bool {
    // SAFETY: the call takes and returns integers. rustix's own cannot return a kernel thread's 0.
    pid > 0 && unsafe { libc::getpgid(pid) } == leader.as_raw_nonzero().get()
}

/// What the file `stat` says of a process or a thread.
struct Stat {
    activity: Activity,
    own: Duration,
    children: Duration,
    threads: u64,
}

impl Stat {
    fn read(folder: &Path) -> Option<Self> {
        let line = fs::read(folder.join("stat")).ok()?;
        // The second field is a name in brackets, which may hold anything.
        let rest = str::from_utf8(&line[memchr::memrchr(b')', &line)? + 1..]).ok()?;
        let fields = Vec::from_iter(rest.split_whitespace());
        // Fields are numbered as in proc_pid_stat(5).
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let time = |user, system| {
            let ticks = number(user)? + number(system)?;
            Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
        };
        let activity = Activity::of(fields.first()?);
        Some(Self { activity, own: time(14, 15)?, children: time(16, 17)?, threads: number(20)? })
    }
}
