//! The few system calls between `clone` and `execve`.
//!
//! `std::process::Command` would `fork` in order to run code of ours there, and copying the page
//! tables of a process that holds wasmtime's mappings costs more than a whole case. So the child
//! borrows our memory, as in `posix_spawn`, and must neither allocate nor take a lock.

use std::ffi::{CString, c_int, c_void};
use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::{io, mem, ptr};

use rustix::process::{Pid, Resource, Rlimit, WaitOptions, setrlimit, waitpid};

use super::mounts::Namespaces;
use super::ruleset;
use crate::World;
use crate::native::cell::{NotStarted, Start};

/// A [`Start`], less its streams, in the form that the kernel takes.
pub(super) struct Launch {
    path: CString,
    args: Strings,
    env: Strings,
    folder: CString,
    limits: [(Resource, Rlimit); 5],
    fixes_addresses: bool,
}

/// C strings, with the list of their addresses that `execve` takes.
struct Strings {
    _owned: Vec<CString>,
    addresses: Vec<usize>,
}

/// What is the same for all of a thread's children.
pub(super) struct Settings {
    /// The filters let only a call that knows this leave its process group or enter a namespace.
    /// Nor does such a call wait for an answer.
    pub password: u64,
    /// A Landlock ruleset for the child to enter.
    pub nested_domain: Option<BorrowedFd<'static>>,
    pub namespaces: Option<Namespaces>,
}

/// What the child runs on until it executes the program.
pub(super) struct Stack(Vec<u128>);

impl Settings {
    pub fn new() -> Self {
        let password = RandomState::new().hash_one(()) | 1 << 63;
        Self { password, nested_domain: None, namespaces: None }
    }
}

impl Stack {
    pub fn new() -> Self {
        Self(vec![0; 4096])
    }

    /// Runs `task` in a child that borrows our memory, and returns when that has executed a program
    /// or ended.
    ///
    /// # Safety
    ///
    /// The calling thread must have all signals blocked. `task` must not allocate, lock or unwind.
    pub unsafe fn run(&mut self, flags: c_int, mut task: &mut dyn FnMut()) -> io::Result<Pid> {
        extern "C" fn enter(task: *mut c_void) -> c_int {
            // SAFETY: `run` passes its own `task`, which nothing else touches meanwhile.
            unsafe { (*task.cast::<&mut dyn FnMut()>())() };
            127
        }
        let flags = flags | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let top = self.0.as_mut_ptr_range().end;
        // SAFETY: this thread sleeps until the child has executed or exited, so the child has the
        // stack, the task and this thread's `errno` to itself. No handler of ours runs in it.
        let pid = unsafe { libc::clone(enter, top.cast(), flags, (&raw mut task).cast()) };
        Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)
    }
}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let addresses = owned.iter().map(|it| it.as_ptr().expose_provenance()).chain([0]).collect();
        Ok(Self { _owned: owned, addresses })
    }
}

impl Launch {
    pub fn new(start: &Start<'_>) -> io::Result<Self> {
        let command = start.command;
        let env = command.env.iter().map(|(key, value)| [key, &b"="[..], value].concat());
        Ok(Self {
            path: CString::new(command.path.as_os_str().as_bytes())?,
            args: Strings::new(command.args.iter().cloned())?,
            env: Strings::new(env)?,
            folder: CString::new(start.folder.as_os_str().as_bytes())?,
            limits: start.resource_limits(),
            fixes_addresses: start.fixes_addresses,
        })
    }

    /// Starts the program.
    ///
    /// # Safety
    ///
    /// The calling thread must have all signals blocked.
    pub unsafe fn start(
        &self,
        streams: &[OwnedFd],
        stack: &mut Stack,
        settings: &Settings,
    ) -> Result<Pid, NotStarted> {
        let mut failure = None;
        let mut task = || {
            // SAFETY: the task runs in the child, which does not share our descriptors.
            failure = Some(match unsafe { prepare(self, streams, settings) } {
                Err(cause) => NotStarted::Failed(cause),
                Ok(()) => NotStarted::Refused(self.execute()),
            });
        };
        // SAFETY: signals are blocked, and the task only makes system calls.
        let pid = unsafe { stack.run(0, &mut task) }.map_err(NotStarted::Failed)?;
        failure.map_or(Ok(pid), |failure| {
            let _ = waitpid(Some(pid), WaitOptions::empty());
            Err(failure)
        })
    }

    fn execute(&self) -> io::Error {
        let (args, env) = (self.args.addresses.as_ptr(), self.env.addresses.as_ptr());
        // SAFETY: the path is a C string, and both lists are C strings with a null at the end.
        unsafe { libc::syscall(libc::SYS_execve, self.path.as_ptr(), args, env) };
        io::Error::last_os_error()
    }
}

/// # Safety
///
/// Only a child may call this, since it replaces the standard streams and all signal handlers.
unsafe fn prepare(launch: &Launch, streams: &[OwnedFd], settings: &Settings) -> io::Result<()> {
    settings.namespaces.iter().try_for_each(|namespaces| namespaces.enter(settings.password))?;
    settings.nested_domain.map_or(Ok(()), ruleset::enter)?;
    // SAFETY: these are plain system calls on integers, C strings and a zeroed signal set. They
    // affect only the child, which shares nothing with us but memory.
    unsafe {
        check(libc::syscall(libc::SYS_setsid, settings.password))?;
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        for (number, stream) in (0..).zip(streams) {
            check(libc::dup2(stream.as_raw_fd(), number).into())?;
        }
        check(libc::syscall(libc::SYS_chdir, launch.folder.as_ptr(), settings.password))?;
        libc::umask(World::UMASK);
        if launch.fixes_addresses {
            libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
        }
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
    }
    launch.limits.iter().try_for_each(|&(resource, limit)| Ok(setrlimit(resource, limit)?))
}

/// The error, if any, that a C function has reported.
pub(super) fn check(result: i64) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(super) fn block_signals() {
    // SAFETY: the set is a local that `sigfillset` initializes.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, ptr::null_mut());
    }
}

/// Undoes an inherited "ignore" of SIGCHLD, under which the kernel discards how a child ended.
pub(super) fn keep_exit_statuses() {
    // SAFETY: the action is a local that `sigaction` fills, and no handler is installed or removed.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action);
        if action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}
