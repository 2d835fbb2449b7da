//! One variant of a module: compiled on first use, and run from the latest start that suits the case.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::instance::Job;
use super::rewrite::{Layout, Variant};
use super::stock::{Stock, cannot_start};
use super::warm::{Snapshot, Stage, Starts};
use super::{Instances, Source, Start, Trace};
use crate::{Case, Error, Result, Run, World};

pub(super) struct Executable {
    pub source: Arc<Source>,
    variant: Variant,
    compiled: OnceLock<Compiled>,
    /// Held while compiling. It keeps a refusal, which would only be repeated.
    refusal: Mutex<Option<String>>,
}

struct Compiled {
    layout: Layout,
    cold: Stock,
    /// `None` if it can have no image.
    starts: Option<Box<Starts>>,
}

/// The number of a planted defect, and whether the initializer may run into it.
#[derive(Clone, Copy)]
pub(super) struct Switch {
    pub number: u32,
    pub is_early: bool,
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
        let options = runtime.options();
        let cold = Stock::new(module, options.instances == Instances::Reused && !layout.single_use);
        let starts = layout.warms.then(Box::default);
        Ok(self.compiled.get_or_init(|| Compiled { layout, cold, starts }))
    }

    fn warm_stock(&self, case: &Case, world: &World) -> Result<Option<&Stock>> {
        let Compiled { cold, starts: Some(starts), .. } = self.compiled()? else { return Ok(None) };
        starts.stock_for(&Stage { source: &self.source, variant: &self.variant, cold }, case, world)
    }

    /// The state from which this case can start warm, if it can.
    pub fn snapshot(&self, case: &Case, world: &World) -> Result<Option<&Snapshot>> {
        Ok(self.warm_stock(case, world)?.and_then(Stock::snapshot))
    }

    /// Runs a case. A variant with probes must be given a trace, which takes what they hold.
    pub fn run(
        &self,
        case: &Case,
        world: &World,
        defect: Option<Switch>,
        trace: Option<&mut Trace>,
    ) -> Result<Run> {
        case.validate()?;
        let compiled = self.compiled()?;
        let is_cold = self.source.runtime.options().start == Start::Cold
            || defect.is_some_and(|defect| defect.is_early);
        let warm = if is_cold { None } else { self.warm_stock(case, world)? };
        let stock = warm.unwrap_or(&compiled.cold);
        let job = Job { source: &self.source, case, world, defect: defect.map(|it| it.number) };
        stock.run(|instance| {
            if matches!(self.variant, Variant::Operands) {
                instance.store.data_mut().strings.begin(case);
            }
            let run = instance.run(job, stock.snapshot())?;
            if let Some(trace) = trace {
                trace.read(instance, &compiled.layout);
            }
            Ok(run)
        })
    }
}
