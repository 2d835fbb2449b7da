//! Answers the calls that wait for us: those that a filter cannot judge, and those that we watch.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, mem};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::Pid;

use super::caller::{Caller, Temporary};
use super::census::is_in_group;
use super::filter::{CHANGING_ATTRIBUTES, ON_A_PROCESS, SIGNALLING};
use super::groups::Groups;
use super::layout::Layout;
use super::paths::PathCall;
use super::world::tracer::Traced;
use super::world::{self, Identity, Stage};
use crate::native::cell::Oversight;
use crate::native::refusals::Notes;
use crate::native::scene::{Lack, Part, Scene};

/// The most refusals that are noted of one run, and the most paths that are remembered as readable.
pub(super) const MOST_NOTED: usize = 4096;

/// A cell's folders are at most this much older than its supervisor.
const SETTING_UP: Duration = Duration::from_secs(60);

const HASHER: BuildHasherDefault<DefaultHasher> = BuildHasherDefault::new();

/// What becomes of a call.
pub(super) enum Answer {
    /// The kernel carries it out, under Landlock's rules.
    Proceed,
    Done(Result<(), Errno>),
    /// It returns this number.
    Value(i64),
    /// It is done after this long.
    Later(Duration, Result<(), Errno>),
    /// It returns a descriptor for this file, which is closed on `exec` if the flag says so.
    File(OwnedFd, bool),
}

/// Answers for one cell.
pub(super) struct Supervisor {
    pub layout: Layout,
    oversight: Oversight,
    temporary: Temporary,
    /// Paths outside the cell that reading is known not to be refused for. Every run opens the same.
    readable: HashSet<PathBuf>,
    identity: Identity,
    /// The real time before which none of the cell's files was made.
    since: i128,
    pub stage: Stage,
    groups: Groups,
    pretending: bool,
    notes: Notes,
    /// The calls that are to be answered later, in the order of their times.
    held: BTreeMap<(Instant, u64), Result<(), Errno>>,
    /// The kernel numbers the calls, so one that never reached us leaves a gap.
    next_id: Option<u64>,
    /// What could not be done to the first process that was started.
    pub lacks: Option<Vec<Lack>>,
}

/// The thread behind a request. A method would borrow the whole supervisor.
macro_rules! caller {
    ($supervisor:ident, $request:ident) => {
        Caller {
            thread: $request.pid,
            layout: &$supervisor.layout,
            temporary: $supervisor.temporary,
            identity: $supervisor.identity,
        }
    };
}

impl Supervisor {
    pub fn new(layout: Layout, oversight: Oversight, mounted_as: Option<Identity>) -> Self {
        let temporary = match oversight {
            _ if mounted_as.is_some() => Temporary::Mounted,
            Oversight::Redirecting => Temporary::Redirected,
            Oversight::Light | Oversight::Watching { .. } => Temporary::Refused,
        };
        let identity = mounted_as.unwrap_or_else(Identity::real);
        let since = world::real_time() - SETTING_UP.as_nanos() as i128;
        let stage = Stage::new(&Scene::default(), identity, since);
        let (readable, pretending, notes, held, next_id, lacks) = Default::default();
        Self {
            layout,
            oversight,
            temporary,
            readable,
            identity,
            since,
            stage,
            groups: Groups::default(),
            pretending,
            notes,
            held,
            next_id,
            lacks,
        }
    }

    pub fn begin(&mut self, scene: &Scene) {
        (self.pretending, self.notes) = (scene.pretending, Notes::default());
        self.stage = Stage::new(scene, self.identity, self.since);
        self.groups = Groups::default();
        self.held.clear();
    }

    pub fn is_watching(&self) -> bool {
        self.oversight != Oversight::Light
    }

    /// Waits for a last call, made by us, whose number shows whether the run's own last was lost.
    pub fn finish(&mut self, listener: BorrowedFd<'_>) -> Notes {
        let _ = retry_on_intr(|| poll(&mut [PollFd::new(&listener, PollFlags::IN)], None));
        if let Some(knock) = self.receive(listener) {
            self.reply(listener, knock.id, Answer::Done(Err(Errno::PERM)));
        }
        mem::take(&mut self.notes)
    }

    /// Takes one waiting call from the listener, and answers it.
    pub fn answer(&mut self, listener: BorrowedFd<'_>, group: Pid) {
        let Some(request) = self.receive(listener) else { return };
        let answer = self.judge(&request, group);
        let caller = caller!(self, request);
        let traced = (matches!(answer, Answer::Proceed) && may_execute(&caller, &request))
            .then(|| Traced::seize(request.pid).ok());
        self.reply(listener, request.id, answer);
        if let Some(traced) = traced.flatten() {
            traced.interrupt();
            let leader = group.as_raw_nonzero().get();
            traced.finish(&caller!(self, request), leader, || self.stage.draws.for_new_program());
        }
    }

    /// Lets through a call of our own child, and says whether it was the one that executes the program.
    pub fn answer_child(&mut self, listener: BorrowedFd<'_>) -> bool {
        let Some(request) = self.receive(listener) else { return false };
        let executes = libc::c_long::from(request.data.nr) == libc::SYS_execve;
        let traced = executes.then(|| Traced::seize(request.pid));
        if let (Some(traced), None) = (&traced, &self.lacks) {
            let lack = |part, call: &str, cause: &dyn std::fmt::Display| Lack {
                part,
                reason: format!("{call} is refused ({cause})"),
            };
            let copied = caller!(self, request).descriptor(0);
            let lacks = [
                traced.as_ref().err().map(|cause| lack(Part::Clock, "ptrace", cause)),
                copied.err().map(|cause| lack(Part::Listings, "pidfd_getfd", &cause)),
            ];
            self.lacks = Some(lacks.into_iter().flatten().collect());
        }
        self.reply(listener, request.id, Answer::Proceed);
        if let Some(Ok(traced)) = traced {
            let leader = request.pid as i32;
            traced.finish(&caller!(self, request), leader, || self.stage.draws.for_new_program());
        }
        executes
    }

    /// Lets a fork server's new copy leave the server's group, and gives its number. Until it has, any
    /// other call is refused.
    pub fn admit_leader(&mut self, listener: BorrowedFd<'_>) -> Option<Pid> {
        let request = self.receive(listener)?;
        let leaves = libc::c_long::from(request.data.nr) == libc::SYS_setsid;
        let answer = if leaves { Answer::Proceed } else { Answer::Done(Err(Errno::PERM)) };
        self.reply(listener, request.id, answer);
        Pid::from_raw(request.pid as i32).filter(|_| leaves)
    }

    /// Answers the held calls whose time has come, and says how long it is until the next one's.
    pub fn release(&mut self, listener: BorrowedFd<'_>) -> Option<Duration> {
        loop {
            let next = self.held.first_entry()?;
            let (time, id) = *next.key();
            if let Some(wait) = time.checked_duration_since(Instant::now()) {
                return Some(wait);
            }
            let answer = Answer::Done(next.remove());
            self.reply(listener, id, answer);
        }
    }

    /// `None` if the caller has given up meanwhile.
    fn receive(&mut self, listener: BorrowedFd<'_>) -> Option<libc::seccomp_notif> {
        // SAFETY: the structure is plain integers, and the kernel wants it zeroed.
        let mut request: libc::seccomp_notif = unsafe { mem::zeroed() };
        let listener = listener.as_raw_fd();
        // SAFETY: this request fills a `seccomp_notif`.
        while unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) } < 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
        let expected = self.next_id.replace(request.id.wrapping_add(1));
        self.notes.interrupted |= expected.is_some_and(|id| id != request.id);
        Some(request)
    }

    fn reply(&mut self, listener: BorrowedFd<'_>, id: u64, answer: Answer) {
        let listener = listener.as_raw_fd();
        let mut reply = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        match answer {
            Answer::Proceed => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Done(result) => reply.error = result.err().map_or(0, |it| -it.raw_os_error()),
            Answer::Value(value) => reply.val = value,
            Answer::Later(wait, result) => {
                self.held.insert((Instant::now() + wait, id), result);
                return;
            }
            Answer::File(file, close_on_exec) => {
                let gift = libc::seccomp_notif_addfd {
                    id,
                    flags: 0,
                    srcfd: file.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
                };
                // SAFETY: this request reads a `seccomp_notif_addfd`.
                match unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &gift) } {
                    -1 => reply.error = -libc::EMFILE,
                    number => reply.val = number.into(),
                }
            }
        }
        // SAFETY: this request reads a `seccomp_notif_resp`.
        let sent = unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
        self.notes.interrupted |= sent < 0;
    }

    fn judge(&mut self, request: &libc::seccomp_notif, group: Pid) -> Answer {
        let (call, args) = (libc::c_long::from(request.data.nr), request.data.args);
        if let Some(answer) = self.groups.answer(request.pid as i32, call, args, group) {
            return answer;
        }
        let caller = caller!(self, request);
        self.stage.opened_ours |= self.notes.opened_own;
        if let Some(answer) = self.stage.answer(&caller, call, args) {
            return answer;
        }
        if call == libc::SYS_rt_sigaction {
            self.notes.fails_when_interrupted |= !restarts_calls(&caller, args[1]);
            return Answer::Proceed;
        }
        if call == libc::SYS_execveat {
            return Answer::Proceed;
        }
        let refused = |notes: &mut Notes, path: Option<&PathBuf>| {
            if notes.refused.len() < MOST_NOTED {
                notes.refused.insert(HASHER.hash_one((call, path)));
            }
            self.pretending
        };
        if let Some(on_path) = PathCall::read(&caller, call, args) {
            // Landlock judges these, so nothing rests on what we make of a path that may yet change.
            let Ok(on_path) = on_path else {
                self.notes.wrote = true;
                return Answer::Proceed;
            };
            if let Some(answer) = self.stage.answer_on_path(&caller, &on_path) {
                return answer;
            }
            if on_path.act.only_asks()
                && matches!(self.oversight, Oversight::Watching { lookups: false, .. })
            {
                return Answer::Proceed;
            }
            return match on_path.answer(&caller, group, &mut self.readable, &mut self.notes) {
                Some(answer) => answer,
                None if refused(&mut self.notes, Some(&on_path.name.path)) => {
                    on_path.pretence(&caller)
                }
                None => on_path.refusal(&caller),
            };
        }
        let changed = caller.change_file(call, args);
        self.notes.wrote |= changed.is_some();
        let errno = match changed {
            Some(Err(Errno::PERM)) => Errno::PERM,
            Some(result) => return Answer::Done(result),
            // The target is a number, which cannot change while the call waits.
            None if (ON_A_PROCESS.contains(&call) || SIGNALLING.contains(&call))
                && stays_within(args[0] as i32, group) =>
            {
                return Answer::Proceed;
            }
            None if CHANGING_ATTRIBUTES.contains(&call) => {
                if only_restates_mode(&caller, call, args) {
                    return Answer::Done(Err(Errno::OPNOTSUPP));
                }
                Errno::OPNOTSUPP
            }
            None => Errno::PERM,
        };
        match call {
            _ if !refused(&mut self.notes, None) => Answer::Done(Err(errno)),
            libc::SYS_socket => Answer::empty_file(),
            _ => Answer::Done(Ok(())),
        }
    }
}

impl Answer {
    /// A file that holds nothing, and takes anything.
    pub fn empty_file() -> Self {
        let null = File::options().read(true).write(true).open("/dev/null");
        null.map_or(Self::Done(Err(Errno::MFILE)), |null| Self::File(null.into(), false))
    }
}

/// Whether the call executes a program, unless it is only a step in a search along `PATH`.
fn may_execute(caller: &Caller<'_>, request: &libc::seccomp_notif) -> bool {
    match libc::c_long::from(request.data.nr) {
        libc::SYS_execve => {
            let name = caller.name(libc::AT_FDCWD as u64, request.data.args[0]);
            !matches!(name.and_then(|name| caller.find(&name, true)), Err(Errno::NOENT))
        }
        call => call == libc::SYS_execveat,
    }
}

/// Whether a call that a signal cuts short is made again, under the action at this address.
fn restarts_calls(caller: &Caller<'_>, action: u64) -> bool {
    caller.read_words(action).is_ok_and(|[handler, flags]| {
        [libc::SIG_DFL, libc::SIG_IGN].contains(&(handler as usize))
            || flags & libc::SA_RESTART as u64 != 0
    })
}

/// Has a caller and its answer share one core, which spares waking another. Linux 6.6 brought this.
pub(super) fn hand_over_cores(listener: BorrowedFd<'_>) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: this request takes an integer.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

/// Whether a call on an extended attribute sets or removes no more than a mode says. `cp -p` and
/// `sed -i` try that first, and then `chmod`, as on any file system without access lists.
fn only_restates_mode(caller: &Caller<'_>, call: libc::c_long, args: [u64; 6]) -> bool {
    /// A header, and an entry each for the owner, the group and others.
    const PLAIN_LIST: u64 = 4 + 3 * 8;
    let sets = [libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr].contains(&call);
    let name = caller.name(0, args[1]).map(|name| name.path.into_os_string());
    name.is_ok_and(|name| name.as_encoded_bytes().starts_with(b"system.posix_acl_"))
        && (!sets || args[3] <= PLAIN_LIST)
}

/// Whether `target`, read as `kill` reads it, is the group or one of its processes.
fn stays_within(target: i32, group: Pid) -> bool {
    target == -group.as_raw_nonzero().get() || is_in_group(target, group)
}
