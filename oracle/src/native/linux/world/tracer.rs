//! Prepares each new program between `execve` and its first instruction.
//!
//! A program reads the clock without a call, through the vDSO, if the kernel's auxiliary vector shows
//! where that lies. So we strike that entry out, and replace the random bytes that the vector also
//! points to. We trace a thread only while it is in `execve`: no code of the program's runs traced, and
//! no confined thread may use `ptrace` at all.

use std::{io, mem, ptr};

use libc::*;
use rustix::io::Result;

use crate::native::linux::caller::Caller;

/// The most words that are searched. The kernel allows arguments and variables less room than this.
const MOST_WORDS: usize = 1 << 20;

/// A thread that waits for leave to execute a program, and that we have attached to.
pub(in crate::native::linux) struct Traced(pid_t);

impl Traced {
    /// Fails where tracing is forbidden, or another tracer has the thread.
    pub fn seize(thread: u32) -> io::Result<Self> {
        let options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL;
        request(PTRACE_SEIZE as _, thread as pid_t, options as usize)
            .map(|()| Self(thread as pid_t))
    }

    /// Has the thread stop even if its call fails and it goes on.
    pub fn interrupt(&self) {
        let _ = request(PTRACE_INTERRUPT as _, self.0, 0);
    }

    /// Waits until the thread stops, prepares it if it has become a new program, and lets it go.
    ///
    /// If it is killed meanwhile, only we can pass its end on to its parent. The end of `leader` is left
    /// for the one who watches the run.
    pub fn finish(self, caller: &Caller<'_>, leader: pid_t, mut seed: impl FnMut() -> [u8; 16]) {
        while let Some((thread, code, status)) = next_event(WEXITED | WNOWAIT) {
            if code != CLD_TRAPPED {
                if thread != leader {
                    next_event(WEXITED);
                }
                return;
            }
            // The kernel takes no request for a thread with a new number until its stop is collected.
            next_event(WNOHANG);
            let event = status >> 8;
            if event == PTRACE_EVENT_EXEC {
                // A thread that executes a program takes over its process's number.
                let _ = prepare(&Caller { thread: thread as u32, ..*caller }, seed());
            }
            // A stop with no event is for a signal, which must still arrive.
            let signal = if event == 0 { status } else { 0 };
            // This fails only if the thread has just been killed.
            if request(PTRACE_DETACH as _, thread, signal as usize).is_ok() {
                return;
            }
        }
    }
}

/// The thread, and the code and status of its stop or end. With these flags the call sees what this
/// thread traces, under whichever number, and none of our children.
fn next_event(options: c_int) -> Option<(pid_t, c_int, c_int)> {
    let options = options | WSTOPPED | __WCLONE | __WNOTHREAD;
    // SAFETY: the structure is plain integers, which the call fills as for SIGCHLD.
    unsafe {
        let mut event: siginfo_t = mem::zeroed();
        while waitid(P_ALL, 0, &mut event, options) < 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return None;
            }
        }
        Some((event.si_pid(), event.si_code, event.si_status()))
    }
}

fn request(request: c_long, thread: pid_t, data: usize) -> io::Result<()> {
    // SAFETY: these requests take no address.
    let result = unsafe { syscall(SYS_ptrace, request, thread, ptr::null::<u8>(), data) };
    crate::native::linux::child::check(result)
}

/// The stack holds the count of arguments, two lists that each end with 0, and then the vector.
fn prepare(program: &Caller<'_>, seed: [u8; 16]) -> Result<()> {
    const GET_SYSCALL_INFO: c_long = 0x420e;
    let mut info = [0u64; 3];
    let size = size_of_val(&info);
    // SAFETY: the request writes at most `size` bytes, whose third word is the stack pointer.
    unsafe { syscall(SYS_ptrace, GET_SYSCALL_INFO, program.thread, size, info.as_mut_ptr()) };
    let mut words = program.words_from(info[2]).take(MOST_WORDS).skip(1);
    for _ in 0..2 {
        words.find(|&(_, word)| word == 0);
    }
    while let (Some((address, kind @ 1..)), Some((_, value))) = (words.next(), words.next()) {
        match kind {
            AT_SYSINFO_EHDR => program.write(address, &AT_IGNORE)?,
            AT_RANDOM => program.write(value, &seed)?,
            _ => {}
        }
    }
    Ok(())
}
