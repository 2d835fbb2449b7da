//! Keeps an instance from run to run, and puts back only the pages that runs have written.
//!
//! The rewritten module sets its own globals afresh, and one that can change a table is never
//! kept. That leaves the memory: its size, and its contents.
//!
//! Leaving grown memory open between runs would be faster, but would let a guest read past its end
//! without a trap.

mod faults;
mod image;
mod keys;
mod pages;
mod region;

use std::ops::Range;
use std::sync::Arc;

pub(super) use image::Image;
pub(super) use pages::is_supported;

use self::faults::FaultWatch;
use self::pages::PAGE;
use self::region::Region;
use super::instance::Instance;
use crate::{Result, Run};

/// An instance that has written more than this is dropped, to give the memory back.
const MAX_KEPT_BYTES: usize = 96 << 20;

/// Pages that few runs write are given back once this many have been restored, in this many runs.
const TRIM_AFTER_PAGES: usize = 1 << 16;
const TRIM_AFTER_RUNS: usize = 64;

/// Makes an engine allocate memories that can be reset.
pub(super) fn configure(config: &mut wasmtime::Config) {
    config.with_host_memory(Arc::new(region::Creator)).memory_init_cow(false);
}

pub(super) struct Reusable {
    instance: Instance,
    /// The guest's memory, unless it could not be prepared for resetting.
    region: Option<Arc<Region>>,
    initial_size: usize,
    /// The offset of each page that is the instance's own, in order. No other can be dirty.
    private: Vec<usize>,
    /// The pages restored, and the runs made, since the last trim.
    since_trim: (usize, usize),
}

impl Reusable {
    /// # Safety
    ///
    /// `image` must serve only instances that begin as those of `instantiate` do.
    pub unsafe fn new(
        instantiate: impl FnOnce() -> Result<Instance>,
        image: &Image,
    ) -> Result<Self> {
        let (instance, regions) = region::created_by(instantiate);
        let mut instance = instance?;
        let memory = instance.memory.data_mut(&mut instance.store);
        let region = regions.into_iter().find(|region| region.base() == memory.as_mut_ptr());
        // SAFETY: the memory is that region's, and all of these instances begin alike.
        let region = region.filter(|_| unsafe { image.adopt(memory) });
        let initial_size = memory.len();
        Ok(Self { instance, region, initial_size, private: Vec::new(), since_trim: (0, 0) })
    }

    /// Runs, and says whether the instance is as good as new again.
    pub fn run(
        &mut self,
        image: &Image,
        run: impl FnOnce(&mut Instance) -> Result<Run>,
    ) -> Result<(Run, bool)> {
        if let Some(region) = &self.region {
            // SAFETY: the memory is touched only in here, and a thread runs one instance at a time.
            unsafe { region.enter() };
        }
        let watch = FaultWatch::start();
        let run = run(&mut self.instance)?;
        // A page becomes private only by a fault, and most runs have none.
        let faulted = watch.saw_fault();
        Ok((run, self.reset(image, faulted).is_some()))
    }

    fn reset(&mut self, image: &Image, faulted: bool) -> Option<()> {
        let region = self.region.as_ref()?;
        let Instance { store, memory, .. } = &mut self.instance;
        // Exceptions leave garbage in a heap of wasmtime's.
        if store.gc_heap_capacity() > 0 {
            return None;
        }
        // A trap may have left through a signal handler, which runs with every key closed.
        // SAFETY: as in `run`.
        unsafe { region.enter() };
        let bytes = memory.data_mut(&mut *store);
        let size = bytes.len();
        let mut reached = self.private.partition_point(|&page| page < size);
        if faulted {
            let found = pages::private(bytes).ok()?;
            let count = found.len();
            if count == reached {
                FaultWatch::note_false_alarm();
            }
            self.private.splice(..reached, found);
            reached = count;
            if self.private.len() * PAGE > MAX_KEPT_BYTES {
                return None;
            }
        }
        self.since_trim = (self.since_trim.0 + reached, self.since_trim.1 + 1);
        if let (TRIM_AFTER_PAGES.., TRIM_AFTER_RUNS..) = self.since_trim {
            self.since_trim = (0, 0);
            let is_dirty = |&page: &usize| page < size && !image.matches(bytes, page);
            let (dirty, clean): (Vec<_>, Vec<_>) = self.private.drain(..).partition(is_dirty);
            (reached, self.private) = (dirty.len(), dirty);
            for pages in runs(&clean) {
                // SAFETY: `bytes` is not used again.
                unsafe { region.discard(pages) }.ok()?;
            }
        }
        let bytes = memory.data_mut(&mut *store);
        for pages in runs(&self.private[..reached]) {
            image.restore(bytes, pages);
        }
        if size > self.initial_size {
            // SAFETY: `bytes` is not used again, and growing by nothing has wasmtime read the size.
            unsafe { region.resize(self.initial_size) }.ok()?;
            memory.grow(&mut *store, 0).ok()?;
        }
        (memory.data_size(&*store) == self.initial_size).then_some(())
    }
}

/// Joins neighbouring pages into ranges of bytes.
fn runs(pages: &[usize]) -> impl Iterator<Item = Range<usize>> {
    pages.chunk_by(|a, b| a + PAGE == *b).map(|run| run[0]..run[0] + run.len() * PAGE)
}
