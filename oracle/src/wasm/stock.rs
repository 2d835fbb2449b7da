//! The instances of a compiled module that all begin alike: newly made, or from one snapshot.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use wasmtime::{InstancePre, PoolConcurrencyLimitError, Trap};

use super::instance::{Instance, State};
use super::reuse::{Image, Reusable};
use super::warm::Snapshot;
use crate::{Error, Result, Run};

/// The most instances that are kept. Threads beyond them make a new one for each run.
const SLOTS: usize = 512;

pub(super) struct Stock {
    module: InstancePre<State>,
    snapshot: Option<Arc<Snapshot>>,
    image: Image,
    slots: Box<[Slot]>,
}

/// Aligned so that threads do not share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Slot(Mutex<Option<Box<Reusable>>>);

thread_local! {
    /// The slot that this thread used last, whose instance is still in its core's caches.
    static HOME: Cell<usize> = const { Cell::new(0) };
}

impl Stock {
    pub fn new(module: InstancePre<State>, reuses: bool) -> Self {
        let slots = (0..if reuses { SLOTS } else { 0 }).map(|_| Slot::default()).collect();
        Self { module, snapshot: None, image: Image::default(), slots }
    }

    /// Another stock of the same module, whose instances begin as this snapshot has it.
    pub fn warmed(&self, snapshot: Arc<Snapshot>) -> Self {
        Self { snapshot: Some(snapshot), ..Self::new(self.module.clone(), !self.slots.is_empty()) }
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_deref()
    }

    /// Lends `run` an instance that is as good as new.
    pub fn run(&self, run: impl FnOnce(&mut Instance) -> Result<Run>) -> Result<Run> {
        let instantiate = || self.instantiate(self.snapshot());
        let Some(mut slot) = self.free_slot() else { return run(&mut instantiate()?) };
        // Out of its slot, an instance is dropped unless all goes well.
        let mut reusable = match slot.take() {
            Some(reusable) => reusable,
            // SAFETY: the image is this stock's own.
            None => Box::new(unsafe { Reusable::new(instantiate, &self.image)? }),
        };
        let (run, is_reset) = reusable.run(&self.image, run)?;
        *slot = is_reset.then_some(reusable);
        Ok(run)
    }

    fn free_slot(&self) -> Option<MutexGuard<'_, Option<Box<Reusable>>>> {
        std::iter::once(HOME.get()).chain(0..self.slots.len()).find_map(|index| {
            let guard = self.slots.get(index)?.0.try_lock().ok()?;
            HOME.set(index);
            Some(guard)
        })
    }

    /// A new instance, with the memory of a snapshot if one is given.
    pub fn instantiate(&self, snapshot: Option<&Snapshot>) -> Result<Instance> {
        loop {
            match Instance::new(&self.module, snapshot) {
                Err(error) if error.is::<PoolConcurrencyLimitError>() => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                result => return result.map_err(cannot_start),
            }
        }
    }
}

pub(super) fn cannot_start(error: wasmtime::Error) -> Error {
    if error.is::<Trap>() {
        return Error::BadProgram(
            "a segment of the module lies outside its memory or table".into(),
        );
    }
    Error::Harness(format!("cannot instantiate the module: {error:#}"))
}
