//! The confined thread from which a cell's processes are cloned.
//!
//! Entering a Landlock domain copies its rules, and hiding one file in `/usr/bin` takes a thousand
//! of them: half a case's time. So this thread enters it once, and its children inherit it.
//!
//! The price is that Landlock no longer stands between a program and this one thread of ours.
//! The seccomp filters refuse every call that could signal or inspect it, and the thread has a table
//! of descriptors of its own, so that `/proc/TID/fd` leads to nothing but what is the program's own.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::Pid;
use rustix::thread::set_no_new_privs;

use super::child::{self, Launch, Stack};
use super::filter;
use super::mounts::{self, Plan};
use super::ruleset::{self, Rules};
use crate::native::cell::{NotStarted, Oversight, Purpose, Start};

/// Room for a process's three streams in one message.
const SPACE: usize = rustix::cmsg_space!(ScmRights(3));

enum Order {
    Start(Box<Launch>),
    /// Make a call that waits for an answer.
    Knock,
}

/// A thread that ends when this is dropped.
pub(super) struct Thread {
    orders: SyncSender<Order>,
    /// An order comes back to be freed here. After a large `free` the C library may open a file,
    /// and the thread would wait for an answer while it holds the allocator's lock.
    replies: Receiver<(Result<Pid, NotStarted>, Box<Launch>)>,
    /// Carries descriptors between the thread's table and the one that all other threads share. A
    /// message with none says that a reply is there.
    socket: UnixStream,
    /// Where the calls that need our judgement arrive.
    pub listener: Option<OwnedFd>,
    /// Only a case's child makes such calls before it executes the program, and says so by the last.
    is_case: bool,
    /// Whether the plan of mounts was carried out.
    pub has_mounts: bool,
}

impl Thread {
    /// With no rules the thread is not confined at all, and shares our descriptors.
    pub fn start(
        rules: Option<Rules>,
        plan: Option<Plan>,
        purpose: Purpose<'_>,
    ) -> io::Result<Self> {
        let Purpose { oversight, is_case, .. } = purpose;
        let (socket, far_end) = UnixStream::pair()?;
        let (orders, pending) = sync_channel::<Order>(1);
        let (reply, replies) = sync_channel(1);
        let (report, reported) = sync_channel(1);
        let serve = move |socket: BorrowedFd<'_>, child: child::Settings| {
            child::block_signals();
            let mut stack = Stack::new();
            for order in pending {
                let Order::Start(launch) = order else {
                    // The filters pass this on to the listener, where it does nothing.
                    let _ = rustix::process::setpgid(None, None);
                    continue;
                };
                let streams = receive(socket).map_err(NotStarted::Failed);
                // SAFETY: this thread has blocked all signals.
                let started =
                    streams.and_then(|it| unsafe { launch.start(&it, &mut stack, &child) });
                let _ = reply.send((started, launch));
                let _ = send(socket, &[]);
            }
        };
        let builder = thread::Builder::new().name("spawner".into());
        let Some(rules) = rules else {
            builder.spawn(move || serve(far_end.as_fd(), child::Settings::new()))?;
            return Ok(Self {
                orders,
                replies,
                socket,
                listener: None,
                is_case,
                has_mounts: false,
            });
        };

        let (abi, nested) = (rules.abi, rules.shows_processes);
        let borrowed = [far_end.as_raw_fd(), rules.ruleset.as_raw_fd()];
        builder.spawn(move || {
            child::block_signals();
            let mut child = child::Settings::new();
            // SAFETY: this thread is new, and has captured no descriptor.
            let confined = unsafe { own_table(borrowed) }.and_then(|[socket, ruleset]| {
                // SAFETY: this thread has blocked all signals.
                child.namespaces = plan.and_then(|plan| unsafe { plan.carry_out() }.ok());
                let listener = confine(ruleset, abi, child.password, oversight, is_case)?;
                send(socket, &Vec::from_iter(listener.iter().map(AsFd::as_fd)))?;
                // Where `/proc` is readable, only a further domain keeps our memory out of sight.
                child.nested_domain = nested.then_some(ruleset);
                Ok(socket)
            });
            match confined {
                Ok(socket) => {
                    report.send(Ok(child.namespaces.is_some())).map(|()| serve(socket, child))
                }
                Err(cause) => report.send(Err(cause)),
            }
        })?;
        let has_mounts = reported.recv().map_err(io::Error::other)??;
        let listener = receive(socket.as_fd())?.pop();
        Ok(Self { orders, replies, socket, listener, is_case, has_mounts })
    }

    /// Has one call arrive at the listener of a thread whose calls are watched. False if it has ended.
    pub fn knock(&self) -> bool {
        self.orders.send(Order::Knock).is_ok()
    }

    /// Until the child has executed the program, its calls go to `answer`, which says whether one was
    /// that last call.
    pub fn spawn(
        &mut self,
        start: &Start<'_>,
        mut answer: impl FnMut(BorrowedFd<'_>) -> bool,
    ) -> Result<Pid, NotStarted> {
        let gone = || NotStarted::Failed(io::Error::other("the spawner has ended"));
        let launch = Launch::new(start).map_err(NotStarted::Refused)?;
        let streams = start.streams.each_ref().map(AsFd::as_fd);
        send(self.socket.as_fd(), &streams).map_err(NotStarted::Failed)?;
        self.orders.send(Order::Start(Box::new(launch))).map_err(|_| gone())?;
        // Any other call that arrives before the reply is already the program's, and must be judged.
        while let Some(listener) = self.listener.as_ref().filter(|_| self.is_case) {
            let ends = [self.socket.as_fd(), listener.as_fd()];
            let mut ends = ends.map(|end| PollFd::from_borrowed_fd(end, PollFlags::IN));
            let _ = poll(&mut ends, None);
            let [replied, asked] = ends.map(|end| !end.revents().is_empty());
            if replied || asked && answer(listener.as_fd()) {
                break;
            }
        }
        receive(self.socket.as_fd()).map_err(NotStarted::Failed)?;
        self.replies.recv().map_err(|_| gone())?.0
    }
}

/// Gives the calling thread a table of descriptors that holds only these two.
///
/// They take the numbers of the standard streams, so that no later descriptor has one of those.
///
/// # Safety
///
/// The thread must own no descriptor, never use another thread's, and keep the result to itself.
unsafe fn own_table([socket, ruleset]: [i32; 2]) -> io::Result<[BorrowedFd<'static>; 2]> {
    // SAFETY: once the thread has a table of its own, what it closes is closed for no other thread.
    // The two that are left stay open until it ends.
    unsafe {
        let close_from = |first: u32, flags: u32| {
            child::check(libc::syscall(libc::SYS_close_range, first, u32::MAX, flags))
        };
        close_from(u32::MAX, libc::CLOSE_RANGE_UNSHARE)?;
        for (number, kept) in [(0, socket), (1, ruleset), (2, ruleset)] {
            child::check(libc::dup2(kept, number).into())?;
        }
        close_from(3, 0)?;
        Ok([0, 1].map(|number| BorrowedFd::borrow_raw(number)))
    }
}

/// With no capabilities and no way to gain any, root is only the owner of some files.
fn confine(
    ruleset: BorrowedFd<'_>,
    abi: u32,
    password: u64,
    oversight: Oversight,
    is_case: bool,
) -> io::Result<Option<OwnedFd>> {
    set_no_new_privs(true)?;
    mounts::drop_capabilities()?;
    ruleset::enter(ruleset)?;
    filter::install(abi, password, oversight, is_case)
}

pub(super) fn send(socket: BorrowedFd<'_>, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extras = SendAncillaryBuffer::new(&mut space);
    extras.push(SendAncillaryMessage::ScmRights(descriptors));
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&[0])], &mut extras, SendFlags::NOSIGNAL))?;
    Ok(())
}

fn receive(socket: BorrowedFd<'_>) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extras = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    let got =
        retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut extras, flags))?;
    if got.flags.contains(rustix::net::ReturnFlags::CTRUNC) {
        return Err(rustix::io::Errno::MFILE.into());
    }
    let descriptors = extras.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors),
        _ => None,
    });
    Ok(descriptors.flatten().collect())
}
