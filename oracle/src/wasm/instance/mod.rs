//! One instance of a rewritten module: runs a case in it, and names how that ended.

mod snapshots;

use std::cell::RefCell;

use corosensei::stack::DefaultStack;
use wasmtime::{
    Caller, Func, Global, InstancePre, Memory, Ref, ResourceLimiter, Store, ThrownException, Trap,
    TypedFunc, format_err,
};

use super::Source;
use super::check::MAX_TABLE_ELEMENTS;
use super::host::{Call, FUEL_PER_CALL, Guest, Host};
use super::rewrite::{exports, parts};
use super::strings::StringLog;
use super::warm::{Progress, Snapshot};
use crate::{Case, End, Error, Limit, Result, Run, World, harness};

/// Stack for the host calls that a guest makes at its deepest.
const HOST_STACK: usize = 2 << 20;

/// Leaves room for the charges that are made between two checks.
const MAX_FUEL: u64 = 1 << 62;

/// What a store holds for the host.
#[derive(Default)]
pub(super) struct State {
    pub host: Host,
    pub strings: StringLog,
    /// The guest's memory, once it is instantiated.
    memory: Option<Memory>,
    /// How the run ends, once the host has decided that it does.
    end: Option<End>,
}

/// Unwinds the guest; [`State::end`] says why.
#[derive(Debug, thiserror::Error)]
#[error("the run has ended")]
struct Ended;

impl State {
    fn stop(&mut self, end: End) -> wasmtime::Error {
        self.end = Some(end);
        Ended.into()
    }
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        _: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let limit = self.host.limits.memory;
        // Initial sizes are checked before a run, and a module may set itself a lower maximum.
        let refused = max.is_some_and(|max| to > max && max as u64 <= limit);
        if self.memory.is_some() && to as u64 > limit && !refused {
            return Err(self.stop(End::Limit(Limit::Memory)));
        }
        Ok(!refused)
    }

    /// The guest must not see a shortage on this machine as a result of its own.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    fn table_growing(&mut self, _: usize, to: usize, max: Option<usize>) -> wasmtime::Result<bool> {
        Ok(to <= max.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS))
    }
}

/// Serves one WASI call, which has this name and these arguments, and gives its error number.
pub(super) fn host_call(
    mut caller: Caller<State>,
    (name, args): (&str, &[u64]),
    call: &dyn Fn(&mut Host, &mut Guest) -> Call,
) -> wasmtime::Result<u32> {
    let memory = caller.data().memory.ok_or(Ended)?;
    let (bytes, State { host, .. }) = memory.data_and_store_mut(&mut caller);
    if host.watch.is_on {
        host.watch_call(name, args);
        if host.watch.is_rehearsal && host.has_read_case() {
            tracing::debug!("no image can hold the step that has come to the host call {name}");
            return Err(Ended.into());
        }
    }
    let result = host.charge(FUEL_PER_CALL).and_then(|()| call(host, &mut Guest(bytes)));
    match result.map_err(|fail| fail.errno()) {
        Ok(()) => Ok(0),
        Err(Ok(errno)) => Ok(errno.into()),
        Err(Err(end)) => Err(caller.data_mut().stop(end)),
    }
}

/// What one run is given.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub source: &'a Source,
    pub case: &'a Case,
    pub world: &'a World,
    /// The number of the planted defect that is switched on.
    pub defect: Option<u32>,
}

impl Job<'_> {
    fn budget(&self) -> i64 {
        self.world.limits.fuel.min(MAX_FUEL) as i64
    }

    /// The part that must come before any other, and the fuel that is left.
    fn after(&self, progress: Option<&Progress>) -> (i32, i64) {
        progress.map_or((parts::BEGIN, self.budget()), |it| (0, self.budget() - it.fuel as i64))
    }

    fn on_large_stack<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        on_large_stack(self.source.runtime.0.guest_stack + HOST_STACK, work)
    }
}

pub(super) struct Instance {
    pub store: Store<State>,
    pub memory: Memory,
    probes: Option<Memory>,
    run: TypedFunc<(i64, i64, i32, i32), i32>,
    fuel: Global,
    depth: Global,
    /// Those of the guest's that a snapshot holds.
    globals: Vec<Global>,
}

impl Instance {
    /// An instance whose memory is that of `snapshot`, or else as the module has it.
    pub fn new(module: &InstancePre<State>, snapshot: Option<&Snapshot>) -> wasmtime::Result<Self> {
        let mut store = Store::new(module.module().engine(), State::default());
        store.data_mut().host.limits.memory = u64::MAX;
        store.limiter(|state| state);
        let instance = module.instantiate(&mut store)?;
        let missing = || format_err!("the rewritten module lacks an export");
        let memory = instance.get_memory(&mut store, exports::MEMORY).ok_or_else(missing)?;
        let fuel = instance.get_global(&mut store, exports::FUEL).ok_or_else(missing)?;
        let depth = instance.get_global(&mut store, exports::DEPTH).ok_or_else(missing)?;
        let run = instance.get_typed_func(&mut store, exports::RUN)?;
        let probes = instance.get_memory(&mut store, exports::PROBES);
        if let Some(table) = instance.get_table(&mut store, exports::HOOK) {
            let log =
                move |mut caller: Caller<State>, hook: u32, a: u32, b: u32, c: u32, d: u32| {
                    let (bytes, state) = memory.data_and_store_mut(&mut caller);
                    state.strings.log(bytes, hook, [a, b, c, d]);
                };
            let log = Func::wrap(&mut store, log);
            table.set(&mut store, 0, Ref::Func(Some(log)))?;
        }
        store.data_mut().memory = Some(memory);
        let globals = (0..).map_while(|it| instance.get_global(&mut store, &exports::global(it)));
        let globals = globals.collect();
        if let Some(snapshot) = snapshot {
            let pages = (snapshot.size - memory.data_size(&store)) >> 16;
            memory.grow(&mut store, pages as u64)?;
            snapshot.memory.apply(memory.data_mut(&mut store));
        }
        Ok(Self { store, memory, probes, run, fuel, depth, globals })
    }

    /// The memory that holds the probes, which is empty if there are none, and the host's state.
    pub fn probes(&mut self) -> (&mut [u8], &mut State) {
        match self.probes {
            Some(memory) => memory.data_and_store_mut(&mut self.store),
            None => (&mut [], self.store.data_mut()),
        }
    }

    /// Runs a case. The memory must be as [`new`](Self::new) left it, given the same snapshot.
    pub fn run(&mut self, job: Job, from: Option<&Snapshot>) -> Result<Run> {
        let (limits, budget) = (job.world.limits, job.budget());
        let begun = self.store.data_mut().host.begin(&job.source.fixtures, job.case, job.world);
        let (end, left) = match begun.map_err(|fail| fail.errno()) {
            Err(Err(end)) => (end, budget),
            Err(Ok(_)) => return Err(Error::BadCase("its files do not form a tree".into())),
            Ok(()) if self.memory.data_size(&self.store) as u64 > limits.memory => {
                (End::Limit(Limit::Memory), budget)
            }
            Ok(()) => {
                let progress = from.map(|snapshot| self.resume(snapshot));
                let result = job.on_large_stack(|| self.run_to_end(job, progress))?;
                // Guest and host each count against the whole budget, which spares every call a
                // visit to the guest's counter. It is their sum that decides.
                let charged = self.store.data().host.charged;
                let left =
                    self.fuel.get(&mut self.store).unwrap_i64().saturating_sub_unsigned(charged);
                (self.end(result, left)?, left)
            }
        };
        if end == End::Limit(Limit::Depth) {
            // Gives back the pages of a stack that has been deep.
            STACK.take();
        }
        let mut run = self.store.data_mut().host.finish(job.case, end);
        run.usage.fuel = (budget - left.max(0)) as u64;
        run.usage.spared_fuel = run.usage.spared_fuel.min(run.usage.fuel);
        run.usage.memory = self.memory.data_size(&self.store) as u64;
        Ok(run)
    }

    fn run_to_end(&mut self, job: Job, from: Option<&Progress>) -> wasmtime::Result<()> {
        let mut more = from.map_or(job.source.fixtures.dialect.warms, |progress| progress.more);
        let (mut begin, mut fuel) = job.after(from);
        let mut is_clean = from.is_none();
        while more {
            more = self.step(job, std::mem::take(&mut begin), &mut fuel)?;
            let host = &mut self.store.data_mut().host;
            is_clean = is_clean && host.carried().is_some();
            if is_clean {
                host.usage.spared_fuel = (job.budget() - fuel) as u64 + host.charged;
            }
        }
        self.call(job, begin | parts::MAIN, fuel).map(drop)
    }

    fn call(&mut self, job: Job, parts: i32, fuel: i64) -> wasmtime::Result<i32> {
        let defect = job.defect.map_or(-1, |number| number as i32);
        self.run.call(&mut self.store, (fuel, job.world.limits.depth.into(), defect, parts))
    }

    /// Calls the initializer once, at the price of a host call, and says whether it wants another.
    fn step(&mut self, job: Job, begin: i32, fuel: &mut i64) -> wasmtime::Result<bool> {
        self.store.data_mut().host.watch.is_on = true;
        let answer = self.call(job, begin | parts::STEP, *fuel)?;
        *fuel = self.fuel.get(&mut self.store).unwrap_i64();
        let State { host, strings, .. } = self.store.data_mut();
        host.watch.is_on = false;
        if !host.has_read_case() {
            strings.forget_pairs();
        }
        host.charge(FUEL_PER_CALL).map_err(|_| Ended)?;
        Ok(answer != 0)
    }

    fn end(&mut self, result: wasmtime::Result<()>, fuel: i64) -> Result<End> {
        let decided = self.store.data_mut().end.take();
        let error = match (result, decided) {
            _ if fuel < 0 => return Ok(End::Limit(Limit::Fuel)),
            (_, Some(end)) => return Ok(end),
            (Ok(()), None) => return Ok(End::Exit(0)),
            (Err(error), None) => error,
        };
        let name = match error.downcast_ref::<Trap>() {
            _ if self.depth.get(&mut self.store).unwrap_i64() < 0 => {
                return Ok(End::Limit(Limit::Depth));
            }
            Some(Trap::StackOverflow) => return Ok(End::Limit(Limit::Depth)),
            Some(Trap::AllocationTooLarge) => return Ok(End::Limit(Limit::Memory)),
            Some(Trap::UnreachableCodeReached) => "unreachable",
            Some(Trap::MemoryOutOfBounds) => "memory out of bounds",
            Some(Trap::TableOutOfBounds) => "table out of bounds",
            Some(Trap::IndirectCallToNull) => "call of a null function",
            Some(Trap::BadSignature) => "call of a function of another type",
            Some(Trap::IntegerOverflow) => "integer overflow",
            Some(Trap::IntegerDivisionByZero) => "division by zero",
            Some(Trap::BadConversionToInteger) => "bad conversion to an integer",
            Some(Trap::NullReference) => "null reference",
            Some(_) => "other",
            None if error.is::<ThrownException>() => "uncaught exception",
            None => return Err(Error::Harness(format!("wasmtime failed: {error:#}"))),
        };
        Ok(End::Trap(name.into()))
    }
}

thread_local! {
    /// This thread's stack for guests, and its size.
    static STACK: RefCell<Option<(DefaultStack, usize)>> = const { RefCell::new(None) };
}

/// Runs `work` on a stack of `size` bytes, so that callers need no special threads.
fn on_large_stack<T>(size: usize, work: impl FnOnce() -> T) -> Result<T> {
    let (mut stack, size) = match STACK.take() {
        Some(kept) if kept.1 >= size => kept,
        _ => (DefaultStack::new(size).map_err(harness("map a stack"))?, size),
    };
    let result = corosensei::on_stack(&mut stack, work);
    STACK.set(Some((stack, size)));
    Ok(result)
}
