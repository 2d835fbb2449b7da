//! How long work tells its caller where it stands, and learns that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// Where a piece of work stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// `done` of `total` items in a phase; `total` is 0 where it is not known.
    Step {
        /// What is going on, such as "scoring".
        phase: &'a str,
        done: u64,
        total: u64,
    },
    /// A line that replaces the last, such as a search's speed and coverage.
    Status(&'a str),
    /// A line that should stay, such as a warning or what is being fetched.
    Note(&'a str),
}

type Listener = dyn Fn(Progress<'_>) + Send + Sync;

/// A caller's ear on long work, and its means to stop it. The default hears nothing.
#[derive(Clone, Default)]
pub struct Watch {
    listener: Option<Arc<Listener>>,
    stop: Arc<AtomicBool>,
}

impl Watch {
    /// A watch that passes all progress to `listener`, from any thread.
    pub fn new(listener: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), stop: Arc::default() }
    }

    /// The flag that, once set, asks the work to wind up. A search returns what it has; a score,
    /// a check or an audit returns an error.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.stop)
    }

    /// Whether the caller has asked the work to stop.
    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Fails once the caller has asked to stop, for `work` of which a part is worth nothing.
    pub fn go_on(&self, work: &str) -> Result<()> {
        if self.stopped() {
            Err(Error::no_verdict(format!("{work} was interrupted")))
        } else {
            Ok(())
        }
    }

    /// Reports `done` of `total` items in a phase.
    pub fn step(&self, phase: &str, done: usize, total: usize) {
        self.tell(Progress::Step { phase, done: done as u64, total: total as u64 });
    }

    /// Reports a line that replaces the last.
    pub fn status(&self, line: &str) {
        self.tell(Progress::Status(line));
    }

    /// Reports a line that should stay.
    pub fn note(&self, line: &str) {
        self.tell(Progress::Note(line));
    }

    fn tell(&self, progress: Progress<'_>) {
        if let Some(listener) = &self.listener {
            listener(progress);
        }
    }
}
