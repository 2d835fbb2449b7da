//! Runs a module's initializer once for all the cases that it cannot tell apart.
//!
//! A *rehearsal* calls the initializer, on a case with no arguments, input or files, until the host
//! sees it read the case. The state after the last step before that is a [`Snapshot`]. It serves
//! every run whose circumstances are the same in all that the rehearsal read.

mod snapshot;
mod stored;

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub(super) use snapshot::{Progress, Snapshot};
use tracing::debug;

use super::Source;
use super::host::Reads;
use super::instance::{Instance, Job};
use super::rewrite::Variant;
use super::stock::Stock;
use crate::{Case, Limits, Result, Sink, World};

/// The most snapshots of one module. Runs under yet other circumstances start cold.
const MAX_STARTS: usize = 32;

/// The most steps that one snapshot covers, which bounds the rehearsal of an endless initializer.
const MAX_STEPS: u64 = 100_000;

/// A rehearsal keeps its state each time that it has burnt this much more fuel, which takes several
/// times as long as keeping it does.
const FUEL_PER_CHECKPOINT: u64 = 100_000_000;

/// All that a start-up can depend on. A case's own variables or clock are `None`, since reading
/// those is reading the case.
#[derive(Clone, Debug)]
struct Circumstances<Env = BTreeMap<String, String>> {
    host: u32,
    lag: u32,
    depth: u32,
    env: Option<Env>,
    clock: Option<u64>,
    random: u64,
    streams: (crate::Source, Discriminant<Sink>),
}

type Borrowed<'a> = Circumstances<&'a BTreeMap<String, String>>;

impl<'a> Borrowed<'a> {
    fn of(case: &Case, world: &'a World) -> Self {
        Self {
            host: world.host,
            lag: world.lag,
            depth: world.limits.depth,
            env: case.env.is_empty().then_some(&world.env),
            clock: case.clock.is_none().then_some(world.clock),
            random: world.random,
            streams: (case.streams.stdin, discriminant(&case.streams.stdout)),
        }
    }

    fn owned(&self) -> Circumstances {
        let Self { host, lag, depth, env, clock, random, streams } = *self;
        Circumstances { host, lag, depth, env: env.cloned(), clock, random, streams }
    }

    fn agree(&self, other: &Circumstances, reads: Reads) -> bool {
        (self.host, self.lag, self.depth) == (other.host, other.lag, other.depth)
            && (!reads.env || self.env == other.env.as_ref())
            && (!reads.clock || self.clock == other.clock)
            && (!reads.random || self.random == other.random)
            && (!reads.streams || self.streams == other.streams)
    }
}

/// What one rehearsal came to.
struct Start {
    circumstances: Circumstances,
    /// What it read, in the step that it could not keep too.
    reads: Reads,
    /// `None` if not even its first step can be kept.
    stock: Option<Stock>,
}

/// The starts that have been rehearsed for one variant of a module.
#[derive(Default)]
pub(super) struct Starts {
    /// Filled from the front, and read without a lock.
    known: [OnceLock<Start>; MAX_STARTS],
    /// From where later rehearsals can go on. Held during each, so that none is made twice.
    checkpoints: Mutex<Vec<(Circumstances, Arc<Snapshot>)>>,
}

/// The module that is rehearsed.
pub(super) struct Stage<'a> {
    pub source: &'a Source,
    pub variant: &'a Variant,
    pub cold: &'a Stock,
}

impl Starts {
    /// The instances from which this case can start warm, if there are or can be any.
    pub fn stock_for(&self, stage: &Stage, case: &Case, world: &World) -> Result<Option<&Stock>> {
        let now = Borrowed::of(case, world);
        let mut start = self.find(&now);
        if start.is_none() && self.known[MAX_STARTS - 1].get().is_none() {
            let mut checkpoints = self.checkpoints.lock().unwrap_or_else(PoisonError::into_inner);
            start = self.find(&now);
            if let (None, Some(free)) = (start, self.known.iter().find(|it| it.get().is_none())) {
                let made = stage.start(case, world, &mut checkpoints)?;
                start = Some(free.get_or_init(|| made));
            }
        }
        let stock = start.and_then(|start| start.stock.as_ref());
        Ok(stock.filter(|stock| stock.snapshot().is_some_and(|it| it.fits(&world.limits))))
    }

    fn find(&self, now: &Borrowed) -> Option<&Start> {
        let mut known = self.known.iter().map_while(OnceLock::get);
        known.find(|start| now.agree(&start.circumstances, start.reads))
    }
}

impl Stage<'_> {
    fn start(
        &self,
        case: &Case,
        world: &World,
        checkpoints: &mut Vec<(Circumstances, Arc<Snapshot>)>,
    ) -> Result<Start> {
        let circumstances = Borrowed::of(case, world).owned();
        let place = stored::Place::new(self.source, self.variant, &circumstances);
        let (snapshot, reads) = match place.load() {
            Some((snapshot, reads)) => (Some(Arc::new(snapshot)), reads),
            None => {
                let (snapshot, reads) = self.rehearse(case, world, checkpoints)?;
                snapshot.as_ref().and_then(|snapshot| place.store(snapshot, reads));
                (snapshot, reads)
            }
        };
        let (steps, fuel) =
            snapshot.as_ref().map_or((0, 0), |it| (it.progress.steps, it.progress.spent()));
        debug!("runs start after {steps} steps of the initializer and {fuel} fuel; {reads:?}");
        Ok(Start { circumstances, reads, stock: snapshot.map(|it| self.cold.warmed(it)) })
    }

    /// Finds how many steps can be kept, and then goes again from the last checkpoint to there.
    fn rehearse(
        &self,
        case: &Case,
        world: &World,
        checkpoints: &mut Vec<(Circumstances, Arc<Snapshot>)>,
    ) -> Result<(Option<Arc<Snapshot>>, Reads)> {
        let now = Borrowed::of(case, world);
        let Case { env, clock, streams, .. } = case;
        let case = &Case { env: env.clone(), clock: *clock, streams: *streams, ..Case::default() };
        // What comes of it must not depend on the limits of the run that happens to be first.
        let limits = Limits { depth: world.limits.depth, ..Limits::default() };
        let world = &World { limits, ..world.clone() };
        let job = Job { source: self.source, case, world, defect: None };
        let fresh = self.cold.instantiate(None)?;
        let keep = |instance: &Instance, progress| {
            Arc::new(instance.snapshot(progress, fresh.memory.data(&fresh.store)))
        };

        let fitting = checkpoints.iter().filter(|it| now.agree(&it.0, it.1.progress.host.reads));
        let mut from = fitting.map(|it| it.1.clone()).max_by_key(|it| it.progress.steps);
        let mut instance = self.cold.instantiate(from.as_deref())?;
        let mut last = instance.begin_rehearsal(job, from.as_deref());
        while let Some(progress) = instance.rehearse_step(job, last.as_ref())?
            && progress.steps <= MAX_STEPS
        {
            let kept = from.as_ref().map_or(0, |it| it.progress.spent());
            if !progress.more || progress.spent() >= kept + FUEL_PER_CHECKPOINT {
                let (reads, snapshot) = (progress.host.reads, keep(&instance, progress.clone()));
                checkpoints
                    .retain(|it| it.1.progress.host.reads != reads || !now.agree(&it.0, reads));
                checkpoints.push((now.owned(), from.insert(snapshot).clone()));
            }
            last = Some(progress);
        }
        let reads = instance.store.data().host.watch.reads;

        let steps = |progress: Option<&Progress>| progress.map_or(0, |it| it.steps);
        if steps(from.as_ref().map(|it| &it.progress)) == steps(last.as_ref()) {
            return Ok((from, reads));
        }
        instance = self.cold.instantiate(from.as_deref())?;
        let mut again = instance.begin_rehearsal(job, from.as_deref());
        for _ in steps(again.as_ref())..steps(last.as_ref()) {
            again = instance.rehearse_step(job, again.as_ref())?;
        }
        Ok((again.map(|progress| keep(&instance, progress)), reads))
    }
}
