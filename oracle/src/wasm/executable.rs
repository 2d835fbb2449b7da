//! One variant of a module: compiled on first use, and run in an instance that is as good as new.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use wasmtime::{InstancePre, PoolConcurrencyLimitError, Trap};

use super::instance::{Instance, Job, State};
use super::reuse::{Image, Reusable};
use super::rewrite::{Layout, Variant};
use super::{Instances, Source, Trace};
use crate::{Case, Error, Result, Run, World};

/// The most instances that are kept. Threads beyond them make a new one for each run.
const SLOTS: usize = 512;

pub(super) struct Executable {
    pub source: Arc<Source>,
    variant: Variant,
    compiled: OnceLock<Compiled>,
    /// Held while compiling. It keeps a refusal, which would only be repeated.
    refusal: Mutex<Option<String>>,
}

struct Compiled {
    module: InstancePre<State>,
    layout: Layout,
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

impl Executable {
    pub fn new(source: Arc<Source>, variant: Variant) -> Self {
        Self { source, variant, compiled: OnceLock::new(), refusal: Mutex::new(None) }
    }

    /// Compiles the variant if that is still to do, and gives its layout.
    pub fn prepare(&self) -> Result<&Layout> {
        Ok(&self.compiled()?.layout)
    }

    fn compiled(&self) -> Result<&Compiled> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let mut refusal = self.refusal.lock().unwrap_or_else(PoisonError::into_inner);
        match (self.compiled.get(), &*refusal) {
            (Some(compiled), _) => return Ok(compiled),
            (None, Some(message)) => return Err(Error::BadProgram(message.clone())),
            (None, None) => {}
        }
        let Source { runtime, wasm, digest, .. } = &*self.source;
        let (module, layout) =
            runtime.0.compile(wasm, digest, &self.variant).inspect_err(|error| {
                if let Error::BadProgram(message) = error {
                    *refusal = Some(message.clone());
                }
            })?;
        let module = runtime.0.linker.instantiate_pre(&module).map_err(cannot_start)?;
        let reuses = runtime.options().instances == Instances::Reused && !layout.single_use;
        let slots = (0..if reuses { SLOTS } else { 0 }).map(|_| Slot::default()).collect();
        let image = Image::default();
        Ok(self.compiled.get_or_init(|| Compiled { module, layout, image, slots }))
    }

    /// Runs a case. A variant with probes must be given a trace, which takes what they hold.
    pub fn run(
        &self,
        case: &Case,
        world: &World,
        defect: Option<u32>,
        trace: Option<&mut Trace>,
    ) -> Result<Run> {
        case.validate()?;
        let compiled = self.compiled()?;
        let job = Job { fixtures: &self.source.fixtures, case, world, defect };
        let run_in = |instance: &mut Instance| {
            if matches!(self.variant, Variant::Operands) {
                instance.store.data_mut().strings.begin(case);
            }
            let run = instance.run(job, self.source.runtime.0.guest_stack)?;
            if let Some(trace) = trace {
                trace.read(instance, &compiled.layout);
            }
            Ok(run)
        };
        let Some(mut slot) = compiled.free_slot() else {
            return run_in(&mut compiled.instantiate()?);
        };
        // Out of its slot, an instance is dropped unless all goes well.
        let mut reusable = match slot.take() {
            Some(reusable) => reusable,
            // SAFETY: the image is this module's own.
            None => Box::new(unsafe { Reusable::new(|| compiled.instantiate(), &compiled.image)? }),
        };
        let (run, is_reset) = reusable.run(&compiled.image, run_in)?;
        *slot = is_reset.then_some(reusable);
        Ok(run)
    }
}

impl Compiled {
    fn free_slot(&self) -> Option<MutexGuard<'_, Option<Box<Reusable>>>> {
        std::iter::once(HOME.get()).chain(0..self.slots.len()).find_map(|index| {
            let guard = self.slots.get(index)?.0.try_lock().ok()?;
            HOME.set(index);
            Some(guard)
        })
    }

    fn instantiate(&self) -> Result<Instance> {
        loop {
            match Instance::new(&self.module) {
                Err(error) if error.is::<PoolConcurrencyLimitError>() => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                result => return result.map_err(cannot_start),
            }
        }
    }
}

fn cannot_start(error: wasmtime::Error) -> Error {
    if error.is::<Trap>() {
        return Error::BadProgram(
            "a segment of the module lies outside its memory or table".into(),
        );
    }
    Error::Harness(format!("cannot instantiate the module: {error:#}"))
}
