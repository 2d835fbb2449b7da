//! The seccomp filters: the calls that reach beyond a case and that Landlock does not judge.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::paths::{LOOKUPS, ON_A_PATH};
use super::ruleset::{SIGNALS, TRUNCATE};
use super::world;
use crate::native::cell::Oversight;

/// Calls with higher numbers came after these lists were drawn up, and seem not to exist. Among them
/// are new ways to change a file's mode and attributes. This is the last call of Linux 6.4, the
/// version that `docs/security.md` names.
const LAST_KNOWN: c_long = 450;

/// Calls that seem not to exist, so that programs fall back on ones whose arguments we can see,
/// or whose memory we can count.
const ABSENT: &[c_long] = &[
    SYS_clone3,
    SYS_openat2,
    SYS_pidfd_send_signal,
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_memfd_create,
    SYS_memfd_secret,
    SYS_inotify_init1,
    SYS_inotify_add_watch,
    #[cfg(target_arch = "x86_64")]
    SYS_utime,
    #[cfg(target_arch = "x86_64")]
    SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    SYS_futimesat,
];

#[rustfmt::skip]
const FORBIDDEN: &[c_long] = &[
    // The network, and other processes' sockets.
    SYS_socket, SYS_connect, SYS_bind, SYS_listen,
    // Other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise,
    SYS_process_mrelease, SYS_pidfd_getfd, SYS_kcmp, SYS_perf_event_open, SYS_migrate_pages,
    SYS_move_pages, SYS_get_robust_list, SYS_ioprio_set,
    // What is shared by name, or outlives a process.
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
    SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink,
    SYS_add_key, SYS_request_key, SYS_keyctl,
    // Regaining capabilities, and parts of the kernel that no command-line program needs.
    SYS_unshare, SYS_bpf, SYS_userfaultfd, SYS_syslog, SYS_fanotify_init,
    SYS_name_to_handle_at, SYS_open_by_handle_at, SYS_quotactl, SYS_quotactl_fd,
];

/// Programs expect some file systems to lack these. `fallocate` could fill a disk between samples.
const UNSUPPORTED: &[c_long] = &[SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_fallocate];

/// The same, but a program that wanted one of these may fail for the lack of it.
#[rustfmt::skip]
pub(super) const CHANGING_ATTRIBUTES: &[c_long] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// Changes to a file's mode, owner or times, which we carry out if the file is the case's own.
const METADATA: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    SYS_chown,
    #[cfg(target_arch = "x86_64")]
    SYS_lchown,
];

/// Calls on the process that their first argument names, or on the caller if that is 0.
pub(super) const ON_A_PROCESS: &[c_long] = &[
    SYS_prlimit64,
    SYS_sched_setaffinity,
    SYS_sched_setattr,
    SYS_sched_setparam,
    SYS_sched_setscheduler,
];

/// Calls that signal the process that their first argument names.
pub(super) const SIGNALLING: &[c_long] =
    &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

/// The only `ioctl` requests that pass. Others can set the flags of any file that is open for reading.
/// The only terminal that a program can hold is its case's own.
#[rustfmt::skip]
const HARMLESS_IOCTLS: [Ioctl; 13] = [
    FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, TIOCGWINSZ,
    TCGETS, TCSETS, TCSETSW, TCSETSF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2,
];

/// For each call, the conditions under which a filter matches it; none means always.
#[derive(Clone, Default)]
struct Calls(BTreeMap<c_long, Vec<Vec<Test>>>);

/// An argument's index, and what its low 32 bits are compared with.
type Test = (u8, SeccompCmpOp, u64);

/// Confines the calling thread, and returns where the calls that need judgement will arrive.
pub(super) fn install(
    abi: u32,
    password: u64,
    oversight: Oversight,
    is_case: bool,
) -> io::Result<Option<OwnedFd>> {
    let errno = |code: c_int| SeccompAction::Errno(code as u32);
    let known = (0..=LAST_KNOWN).filter(|call| !ABSENT.contains(call));
    load(&Calls::always(known).compile(errno(ENOSYS), SeccompAction::Allow)?, 0)?;
    let refuse = |calls: Calls, code| load(&calls.compile(SeccompAction::Allow, errno(code))?, 0);
    refuse(forbidden(abi, password), EPERM)?;
    refuse(Calls::always(UNSUPPORTED.iter().copied()), EOPNOTSUPP)?;
    let other_ioctl = HARMLESS_IOCTLS.map(|request| (1, Ne, request as _));
    refuse(Calls::default().when(SYS_ioctl, other_ioctl), ENOTTY)?;

    let signalling = if abi < SIGNALS { SIGNALLING } else { &[] };
    let on_another = (ON_A_PROCESS.iter().chain(signalling))
        .fold(Calls::default(), |calls, &call| calls.when(call, [(0, Ne, 0)]));
    let metadata = Calls::always(METADATA.iter().copied());
    let mut judged = metadata.clone();
    judged.0.extend(on_another.0.clone());
    // We find and end every process by its group, so leaving that only seems to succeed. The
    // child that we start gives the password in an argument that the call ignores.
    let regrouping = Calls::always([SYS_setpgid].into_iter()).when(SYS_setsid, [(0, Ne, password)]);
    let negative = (0, MaskedEq(1 << 31), 1 << 31);
    judged =
        judged.when(SYS_kill, [negative, (0, Ne, u32::MAX.into())]).when(SYS_kill, [(0, Eq, 0)]);
    let always_refused = Calls::always(FORBIDDEN.iter().copied());
    let attributes = Calls::always(CHANGING_ATTRIBUTES.iter().copied());
    if oversight != Oversight::Light {
        // We refuse these ourselves, so as to know of it.
        judged.0.extend(always_refused.0.clone().into_iter().chain(attributes.0.clone()));
        judged.0.extend(regrouping.0.clone());
        judged.0.extend(Calls::always(ON_A_PATH.iter().copied()).0);
    }
    if matches!(oversight, Oversight::Redirecting | Oversight::Watching { lookups: true, .. }) {
        judged.0.extend(Calls::always(LOOKUPS.iter().copied()).0);
        judged = judged.when(SYS_chdir, [(1, Ne, password)]);
    }
    if is_case {
        judged.0.extend(of_the_world(oversight).0);
        // The user's other groups would show who started us.
        refuse(Calls::always([SYS_getgroups].into_iter()), 0)?;
    }
    // seccompiler has no name for the action that notifies us, so another stands in for it.
    let mut program = judged.compile(SeccompAction::Allow, SeccompAction::Trace(0))?;
    for instruction in &mut program {
        if u32::from(instruction.code) == BPF_RET && instruction.k == SECCOMP_RET_TRACE {
            instruction.k = SECCOMP_RET_USER_NOTIF;
        }
    }
    // From Linux 5.19 on, a signal can be kept from cutting short a call that we have begun to answer.
    let steady = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let loaded = match load(&program, steady) {
        Err(cause) if cause.raw_os_error() == Some(EINVAL) => {
            load(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER)
        }
        loaded => loaded,
    };
    let listener = match loaded {
        // SAFETY: with this flag the call returns a new descriptor.
        Ok(listener) => Some(unsafe { OwnedFd::from_raw_fd(listener) }),
        // A process has one supervisor at most, and WSL and some containers bring their own.
        Err(cause) if cause.raw_os_error() == Some(EBUSY) => {
            refuse(on_another, EPERM)?;
            refuse(metadata, 0).map(|_| None)?
        }
        Err(cause) => return Err(cause),
    };
    if listener.is_none() || oversight == Oversight::Light {
        refuse(always_refused, EPERM)?;
        refuse(attributes, EOPNOTSUPP)?;
        refuse(regrouping, 0)?;
    }
    // If we died, a program could otherwise take our place, and let its own calls through.
    let listens = (1, MaskedEq(SECCOMP_FILTER_FLAG_NEW_LISTENER), SECCOMP_FILTER_FLAG_NEW_LISTENER);
    refuse(Calls::default().when(SYS_seccomp, [listens]), EBUSY)?;
    Ok(listener)
}

/// The calls that would show a case the machine's world.
fn of_the_world(oversight: Oversight) -> Calls {
    let on_files = if oversight == Oversight::Light { &[] } else { world::ON_FILES };
    let mut calls = Calls::always(world::ALWAYS.iter().chain(on_files).copied());
    for clock in world::WALL_CLOCKS {
        calls = calls.when(SYS_clock_gettime, [(0, Eq, clock as u64)]);
    }
    if matches!(oversight, Oversight::Watching { handlers: true, .. }) {
        calls = calls.when(SYS_rt_sigaction, [(1, Ne, 0)]);
    }
    let until_a_date = (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) as u64;
    calls.when(
        SYS_futex,
        [(1, MaskedEq(!FUTEX_PRIVATE_FLAG as u32 as u64), until_a_date), (3, Ne, 0)],
    )
}

fn forbidden(abi: u32, password: u64) -> Calls {
    const F_SETOWN_EX: c_int = 15;
    let has = |index, mask: c_int, bits: c_int| (index, MaskedEq(mask as u64), bits as u64);
    let mut calls = Calls::default()
        .when(SYS_setns, [(2, Ne, password)])
        .when(SYS_clone, [has(0, CLONE_NEWUSER, CLONE_NEWUSER)])
        // A datagram socket can send to any address, whatever it is connected to.
        .when(SYS_socketpair, [(0, Ne, AF_UNIX as u64)])
        .when(SYS_socketpair, [has(1, 0b1110, SOCK_DGRAM)])
        .when(SYS_setpriority, [(0, Ne, PRIO_PROCESS as _)])
        .when(SYS_setpriority, [(1, Ne, 0)]);
    for command in [F_SETOWN, F_SETOWN_EX, F_SETLEASE, F_NOTIFY] {
        calls = calls.when(SYS_fcntl, [(1, Eq, command as u64)]);
    }
    // The calling thread shares a Landlock domain with its children, but they must not signal it.
    let ours = rustix::thread::gettid().as_raw_nonzero().get() as u64;
    for &call in SIGNALLING {
        let names_a_thread = [SYS_tgkill, SYS_rt_tgsigqueueinfo].contains(&call);
        calls = calls.when(call, [(names_a_thread.into(), Eq, ours)]);
    }
    if abi < TRUNCATE {
        calls.0.insert(SYS_truncate, Vec::new());
        // Opening a file for reading, or for neither reading nor writing, also truncates it.
        for mode in [O_RDONLY, O_WRONLY | O_RDWR] {
            let truncates = |index| [has(index, O_WRONLY | O_RDWR | O_TRUNC, mode | O_TRUNC)];
            calls = calls.when(SYS_openat, truncates(2));
            #[cfg(target_arch = "x86_64")]
            {
                calls = calls.when(SYS_open, truncates(1));
            }
        }
    }
    calls
}

impl Calls {
    fn always(calls: impl Iterator<Item = c_long>) -> Self {
        Self(calls.map(|call| (call, Vec::new())).collect())
    }

    /// Also matches `call` when all of `tests` hold.
    fn when(mut self, call: c_long, tests: impl Into<Vec<Test>>) -> Self {
        self.0.entry(call).or_default().push(tests.into());
        self
    }

    fn compile(self, otherwise: SeccompAction, matched: SeccompAction) -> io::Result<BpfProgram> {
        let condition = |(index, operator, value): Test| {
            // The kernel ignores the high half of an `int`, so a filter must too.
            let wide = value > u64::from(u32::MAX);
            let width = if wide { SeccompCmpArgLen::Qword } else { SeccompCmpArgLen::Dword };
            SeccompCondition::new(index, width, operator, value)
        };
        let rule = |tests: Vec<Test>| {
            SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?)
        };
        let compile = || -> Result<BpfProgram, BackendError> {
            let mut rules = BTreeMap::new();
            for (call, alternatives) in self.0 {
                rules.insert(call, alternatives.into_iter().map(rule).collect::<Result<_, _>>()?);
            }
            let architecture = std::env::consts::ARCH.try_into()?;
            SeccompFilter::new(rules, otherwise, matched, architecture)?.try_into()
        };
        compile().map_err(io::Error::other)
    }
}

fn load(program: &BpfProgram, flags: c_ulong) -> io::Result<c_int> {
    let program =
        sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel only copies them.
    let result = unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) };
    super::child::check(result).map(|()| result as c_int)
}
