//! A place where one process group at a time runs: its folders, its spawner, and its pipes.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{io, thread};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

use super::folder::{Folder, Size};
use super::machine::Attempt;
use super::policy::Reach;
use super::refusals::Notes;
use super::scene::{Lack, Scene, Used};
use super::streams;
use super::system::Spawner;
use super::watch::Watch;
use super::{Probing, Scratch, TRUST_IT};
use crate::{Case, End, Error, Limits, Outcome, Result, Run, Sink, World, harness};

/// Where programs put temporary files. A cell has a folder of its own for each.
pub(super) const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Which of a program's calls wait for us to look at them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Oversight {
    /// Only those that the kernel cannot judge, and a case's for the time, random bytes and its host.
    #[default]
    Light,
    /// Also those that open, describe, list or change a path, and those that are refused.
    Watching {
        /// And those that only look a path up, which show what the cell's `/tmp` covers.
        lookups: bool,
        /// And those that set what a signal does.
        handlers: bool,
    },
    /// All of these, and we carry out those that name a path in [`TEMPORARY`]. This stands in for a
    /// mount namespace.
    Redirecting,
}

/// What a spawner is made for, beside what its programs may read and write.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Purpose<'a> {
    pub oversight: Oversight,
    /// It runs cases, which get the world. A build gets the machine's, since `make` compares real times.
    pub is_case: bool,
    /// Paths as the program will spell them, which may lead through links.
    pub spelt: &'a [PathBuf],
}

#[derive(Clone, Debug)]
pub(super) struct Command {
    pub path: PathBuf,
    /// From `argv[0]` on.
    pub args: Vec<Vec<u8>>,
    pub env: BTreeMap<Vec<u8>, Vec<u8>>,
    /// What is asked of it, if it is a probed copy.
    pub probing: Option<Probing>,
}

impl Command {
    pub fn new(path: &Path, name: &[u8]) -> Self {
        Self {
            path: path.to_owned(),
            args: vec![name.to_vec()],
            env: BTreeMap::new(),
            probing: None,
        }
    }
}

/// All that a spawner needs to start a process as the leader of a new group.
pub(super) struct Start<'a> {
    pub command: &'a Command,
    pub folder: &'a Path,
    pub streams: &'a [OwnedFd; 3],
    pub limits: &'a Limits,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fixes_addresses: bool,
}

impl Start<'_> {
    /// One byte over the limit, so that a program which ignores the signal is still seen to have overrun.
    pub fn largest_file(&self) -> u64 {
        self.limits.file_bytes.saturating_add(1)
    }

    /// The limits that the kernel enforces by itself.
    pub fn resource_limits(&self) -> [(Resource, Rlimit); 5] {
        let within = |resource, soft: u64, hard: u64| {
            let ours = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            let finite = |limit: u64| Some(limit.min(ours)).filter(|limit| *limit < 1 << 62);
            (resource, Rlimit { current: finite(soft), maximum: finite(hard) })
        };
        let file = self.largest_file();
        // This limit counts all of the user's processes: leave room for our own.
        let processes = getrlimit(Resource::Nproc).current.map_or(u64::MAX, |most| most - most / 4);
        // So does this one, for descriptors in transit between sockets.
        let files = getrlimit(Resource::Nofile).maximum.map_or(4096, |most| (most / 2).min(4096));
        [
            within(Resource::Core, 0, 0),
            within(Resource::Fsize, file, file),
            within(Resource::Nofile, files.min(1024), files),
            within(Resource::Nproc, processes, processes),
            within(Resource::Stack, 8 << 20, u64::MAX),
        ]
    }
}

#[derive(Debug)]
pub(super) enum NotStarted {
    /// The system refused to execute the file.
    Refused(io::Error),
    /// A step of ours failed.
    Failed(io::Error),
}

impl NotStarted {
    fn of_server(cause: io::Error) -> Self {
        let is_too_long = cause.kind() == io::ErrorKind::ArgumentListTooLong;
        if is_too_long { Self::Refused(cause) } else { Self::Failed(cause) }
    }
}

pub(super) struct Cell {
    pub oversight: Oversight,
    spawner: Spawner,
    /// The working folder, and one for each of [`TEMPORARY`].
    folders: Vec<Folder>,
    /// Whether the last run may have changed any of them.
    written: bool,
    /// Whether its temporary folders are mounted at the usual paths.
    has_mounts: bool,
    scratch: Scratch,
}

impl Cell {
    /// A cell whose working folder is `work`, else a new one.
    pub fn new(reach: &Reach, work: Option<&Path>, purpose: Purpose<'_>) -> Result<Self> {
        allow_many_open_files();
        let scratch = Scratch::new()?;
        let [own_work, temporary @ ..] =
            ["work", "tmp", "var", "shm"].map(|name| scratch.path().join(name));
        let mut folders = vec![Folder::new(work.map_or(own_work, Path::to_owned))?];
        for path in temporary {
            folders.push(Folder::temporary(path)?);
        }
        for folder in &folders[work.iter().len()..] {
            folder.unlock_root();
        }
        let writable = Vec::from_iter(folders.iter().map(Folder::path));
        let spawner = Spawner::new(reach, &writable, purpose).map_err(|cause| {
            let advice = if is_shortage(&cause) { "" } else { TRUST_IT };
            Error::Harness(format!("cannot confine a native program: {cause}{advice}"))
        })?;
        let kept = spawner.mount_points();
        let has_mounts = kept.is_some();
        for (folder, kept) in folders[1..].iter_mut().zip(kept.unwrap_or_default()) {
            folder.kept = kept;
        }
        let oversight = purpose.oversight;
        Ok(Self { oversight, spawner, folders, written: false, has_mounts, scratch })
    }

    pub fn work(&self) -> &Folder {
        &self.folders[0]
    }

    /// The temporary folder, as a program must name it.
    pub fn temporary(&self) -> &Path {
        if self.has_mounts { Path::new(TEMPORARY[0]) } else { self.folders[1].path() }
    }

    /// Whether a program that is not told of its temporary folder gets it all the same, if need be
    /// in a second run.
    pub fn serves_tmp_unasked(&self) -> bool {
        self.has_mounts
            || matches!(self.oversight, Oversight::Watching { .. })
                && self.spawner.requests().is_some()
    }

    pub fn gaps(&self) -> Vec<String> {
        self.spawner.gaps()
    }

    /// What of the world its programs go without, as an attempt to execute a folder shows.
    pub fn lacks(&mut self) -> Result<Vec<Lack>> {
        if self.spawner.requests().is_some() {
            let command = Command::new(Path::new("/"), b"");
            self.run(command, &Case::default(), &Limits::default(), &Scene::default())?;
        }
        Ok(self.spawner.lacks())
    }

    /// Runs a command to its end, on the streams of `case`. None of its processes is left then.
    pub fn run(
        &mut self,
        command: Command,
        case: &Case,
        limits: &Limits,
        scene: &Scene,
    ) -> Result<(Attempt, Notes, Used)> {
        // Holding the program's ends too spares us SIGPIPE, and a wake-up for each that it closes.
        let (ends, streams) = streams::connect(case, &self.path().join("input"), scene.clock)?;
        let watch = Watch::new(ends).map_err(harness("set up a pipe"))?;
        let (folder, fixes_addresses) = (&self.spawner.work().to_owned(), scene.fixes_addresses());
        let start = Start { command: &command, folder, streams: &streams, limits, fixes_addresses };
        let served = command.probing.map_or(Ok(()), |_| self.spawner.start_server(&command));
        self.spawner.begin(scene);
        let started = match command.probing {
            Some(probing) => served
                .and_then(|()| self.spawner.fork(&start, probing))
                .map_err(NotStarted::of_server),
            None => spawn_patiently(&mut self.spawner, &start),
        };
        let mut attempt = match started {
            Ok(leader) => watch
                .until_end(leader, &mut self.spawner, &self.folders, limits)
                .map_err(harness("watch a native program"))?,
            Err(NotStarted::Refused(cause)) if !is_shortage(&cause) => {
                Attempt { run: refusal(&command.path, &cause)?, ..Attempt::default() }
            }
            Err(NotStarted::Failed(cause) | NotStarted::Refused(cause)) => {
                return Err(harness("start a native program")(cause));
            }
        };
        attempt.run.usage.left_stdin = streams::is_unread(case, &streams[0]);
        if command.probing.is_some() {
            attempt.readings =
                self.spawner.readings().map_err(harness("read a program's probes"))?;
        }
        let notes = self.spawner.take_notes();
        self.written = notes.as_ref().is_none_or(|notes| notes.wrote);
        attempt.low_disk = self.written && (attempt.low_disk || self.work().is_low_on_disk());
        if !self.has_mounts {
            // The temporary folder's real name is random, and must not make a stable program unstable.
            let real = self.temporary().as_os_str().as_bytes();
            attempt.run.outcome.replace(real, TEMPORARY[0].as_bytes());
        }
        // Such a case is meant to complain of a full disk.
        attempt.is_final = case.streams.stdout == Sink::Full && !attempt.low_disk;
        Ok((attempt, notes.unwrap_or_default(), self.spawner.used()))
    }

    /// Where the working folder could not be given the world's path, has the outcome show that one.
    pub fn rename_work_in(&self, outcome: &mut Outcome) {
        let real = self.spawner.work().as_os_str().as_bytes();
        if real != World::FOLDER.as_bytes() {
            outcome.replace(real, World::FOLDER.as_bytes());
        }
    }

    /// Where the cell's folders lie.
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// What the last run has left in the temporary folders.
    pub fn temporary_size(&self, limits: &Limits) -> Size {
        let mut size = Size::default();
        if self.written {
            self.folders[1..].iter().for_each(|folder| folder.measure(&mut size, limits));
        }
        size
    }

    /// Makes the cell as good as new, and says whether that worked.
    pub fn clear(&self) -> bool {
        self.folders.iter().all(Folder::clear)
    }
}

/// Whether the machine lacked something, as opposed to the program being unfit to run.
fn is_shortage(cause: &io::Error) -> bool {
    use libc::{EAGAIN, EDQUOT, EMFILE, ENFILE, ENOMEM, ENOSPC};
    matches!(cause.raw_os_error(), Some(EAGAIN | EDQUOT | EMFILE | ENFILE | ENOMEM | ENOSPC))
}

/// Waits out a shortage that another case has caused, and whose limits are about to end it.
fn spawn_patiently(spawner: &mut Spawner, start: &Start<'_>) -> Result<Pid, NotStarted> {
    let mut pause = Duration::from_millis(1);
    loop {
        match spawner.spawn(start) {
            Err(NotStarted::Failed(cause) | NotStarted::Refused(cause))
                if pause < Duration::from_secs(4)
                    && matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::ETXTBSY)) =>
            {
                thread::sleep(pause);
                pause *= 2;
            }
            other => return other,
        }
    }
}

/// A file that cannot be executed is the program's failure, told as a shell would tell it.
fn refusal(path: &Path, cause: &io::Error) -> Result<Run> {
    let (code, advice) = match cause.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            return Err(Error::BadCase("the arguments are too long for a native program".into()));
        }
        io::ErrorKind::NotFound => (127, "; a runtime outside the system's folders needs --allow"),
        io::ErrorKind::PermissionDenied => {
            (126, "; it is not executable, or is the reference, or needs --allow")
        }
        _ => (126, ""),
    };
    let stderr = format!("mirrorfuzz: cannot execute {}: {cause}{advice}\n", path.display());
    let outcome = Outcome { stderr: stderr.into(), end: End::Exit(code), ..Outcome::default() };
    Ok(Run { outcome, ..Run::default() })
}

/// The usual limit of 1,024 is too few for a case on each core of a large machine.
pub(crate) fn allow_many_open_files() {
    static RAISED: Once = Once::new();
    RAISED.call_once(|| {
        let limit = getrlimit(Resource::Nofile);
        // macOS has no hard limit, and refuses a soft one above 10,240.
        let current = limit.maximum.or(limit.current.max(Some(10_240)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    });
}
