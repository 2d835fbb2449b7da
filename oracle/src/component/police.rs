//! Stops a component at its limits on time and files.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant};

use mirrorfuzz_wasi::{Check, Running};
use rustix::time::{ClockId, clock_gettime};

use super::engine::TICK;
use super::host::Reached;
use crate::native::clock::Spent;
use crate::native::folder::{Folder, Walks};
use crate::{Limit, Limits};

/// Follows one run, on the thread that makes it.
pub(super) struct Police {
    limits: Limits,
    /// The thread's processor time before the run.
    before: Duration,
    spent: Spent,
    low_disk: Arc<AtomicBool>,
}

impl Police {
    pub fn new(limits: Limits) -> Self {
        Self { limits, before: processor_time(), spent: Spent::default(), low_disk: Arc::default() }
    }

    /// Checks a guest that computes, at each tick of the engine's clock.
    pub fn check(&self, folder: Arc<Folder>) -> Check {
        let (limits, before, low_disk) = (self.limits, self.before, Arc::clone(&self.low_disk));
        let mut walks = Walks::default();
        Box::new(move || {
            if processor_time() - before > limits.time() {
                return Err(Reached(Limit::Time).into());
            }
            low_disk.fetch_or(folder.is_low_on_disk(), Relaxed);
            let exceeded = walks.exceeded(std::slice::from_ref(&*folder), 0, &limits);
            exceeded.map_or(Ok(()), |limit| Err(Reached(limit).into()))
        })
    }

    /// Awaits the guest, and stops one that sleeps for too long: a call is pending only then.
    pub async fn follow(&mut self, mut call: Running<'_>) -> wasmtime::Result<bool> {
        let mut pending_since: Option<Instant> = None;
        let mut watched = poll_fn(|context| {
            self.spent.sleep(pending_since.map(|since| since.elapsed()).unwrap_or_default());
            let polled = call.as_mut().poll(context);
            self.spent.processor = processor_time() - self.before;
            pending_since = Some(Instant::now());
            if polled.is_pending() && self.spent.exceeds(&self.limits) {
                return Poll::Ready(Err(Reached(Limit::Time).into()));
            }
            polled
        });
        loop {
            if let Ok(ended) = tokio::time::timeout(TICK, &mut watched).await {
                return ended;
            }
        }
    }

    pub fn time(&self) -> Duration {
        self.spent.total()
    }

    pub fn saw_low_disk(&self) -> bool {
        self.low_disk.load(Relaxed)
    }
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
