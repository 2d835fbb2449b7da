//! Sets up wasmtime for this machine, and compiles modules through the cache.

use std::path::PathBuf;
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tracing::debug;
use wasmtime::{Collector, Config, Enabled, Engine, Linker, Module, PoolingAllocationConfig};

use super::cache::{self, Cache};
use super::check::{MAX_TABLE_ELEMENTS, MAX_TABLES};
use super::instance::State;
use super::parsed::Parsed;
use super::rewrite::{self, Layout, Variant};
use super::{host, reuse};
use crate::{Error, Result, harness};

/// How many instances wasmtime's pool holds. More threads than this take turns.
const POOL_SLOTS: u32 = 256;

/// The native stack for guest code: above what the default depth limit allows, at 4 KiB a call.
const GUEST_STACK: usize = 256 << 20;
const GUEST_STACK_WHEN_CAPPED: usize = 64 << 20;

/// What runs a module's code. Outcomes do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Native code.
    #[default]
    Cranelift,
    /// wasmtime's portable interpreter, many times slower.
    Pulley,
}

/// Where the instance for a run comes from. Outcomes do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Instances {
    /// Each thread keeps one, and restores what a run dirtied. Where it cannot: `Pooled`.
    #[default]
    Reused,
    /// A new one in a slot of wasmtime's pooling allocator. Where that does not fit: `Fresh`.
    Pooled,
    /// A new one in newly mapped memory.
    Fresh,
}

/// Where a module with an initializer starts a run. Outcomes and fuel do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// From an image, after as much of the initializer as reads nothing of the case.
    #[default]
    Warm,
    /// From the beginning.
    Cold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    pub backend: Backend,
    pub instances: Instances,
    pub start: Start,
}

impl Options {
    /// Options with this backend and this source of instances.
    pub fn new(backend: Backend, instances: Instances) -> Self {
        Self { backend, instances, start: Start::Warm }
    }

    /// The defaults, unless `MIRRORFUZZ_BACKEND`, `MIRRORFUZZ_POOL` or `MIRRORFUZZ_START` says otherwise.
    fn from_env() -> Result<Self> {
        use Backend::*;
        use Instances::*;
        Ok(Self {
            backend: choice("MIRRORFUZZ_BACKEND", &[("cranelift", Cranelift), ("pulley", Pulley)])?,
            instances: choice(
                "MIRRORFUZZ_POOL",
                &[("on", Reused), ("wasmtime", Pooled), ("off", Fresh)],
            )?,
            start: choice("MIRRORFUZZ_START", &[("warm", Start::Warm), ("cold", Start::Cold)])?,
        })
    }
}

fn choice<T: Copy + Default>(variable: &str, choices: &[(&str, T)]) -> Result<T> {
    let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(T::default());
    };
    choices.iter().find(|(name, _)| value == *name).map(|&(_, chosen)| chosen).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Error::Harness(format!("{variable} is {value:?}, but must be one of: {}", names.join(", ")))
    })
}

/// The engine and its cache of compiled modules. Cheap to clone.
#[derive(Clone)]
pub struct Runtime(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub engine: Engine,
    pub linker: Linker<State>,
    pub options: Options,
    pub guest_stack: usize,
    pub cache: Option<Cache>,
}

impl Runtime {
    /// Starts an engine that keeps compiled modules in `cache`, if it is given and usable.
    ///
    /// Its [`Options`] are the defaults, unless `MIRRORFUZZ_BACKEND`, `MIRRORFUZZ_POOL` or `MIRRORFUZZ_START` is set.
    pub fn new(cache: Option<PathBuf>) -> Result<Self> {
        Self::with_options(cache, Options::from_env()?)
    }

    /// Like [`new`](Self::new), whatever the environment says.
    pub fn with_options(cache: Option<PathBuf>, mut options: Options) -> Result<Self> {
        // Under `ulimit -v` there are too few addresses to reserve memories ahead, or a whole stack.
        let capped = getrlimit(Resource::As).current.is_some_and(|bytes| bytes < 1 << 42);
        if capped {
            debug!("each run gets a fresh instance, because the address space is limited");
            options.instances = Instances::Fresh;
        } else if options.instances == Instances::Reused && !reuse::is_supported() {
            debug!("instances are not reused, because this system does not show written pages");
            options.instances = Instances::Pooled;
        }
        let guest_stack = if capped { GUEST_STACK_WHEN_CAPPED } else { GUEST_STACK };
        let start = |options| Engine::new(&config(options, capped, guest_stack)?);
        let engine = start(options).or_else(|cause| {
            debug!("each run gets a fresh instance, because no pool can be had: {cause:#}");
            options.instances = Instances::Fresh;
            start(options)
        });
        let engine = engine.map_err(harness("start wasmtime"))?;
        let mut linker = Linker::new(&engine);
        host::link(&mut linker).map_err(harness("start wasmtime"))?;
        let cache = cache.map(|folder| Cache { folder });
        Ok(Self(Arc::new(Shared { engine, linker, options, guest_stack, cache })))
    }

    /// The options in force, after falling back from any that this machine does not allow.
    pub fn options(&self) -> Options {
        self.0.options
    }
}

/// The settings that modules and components share, with this many bytes of stack for a guest.
pub(crate) fn deterministic_config(stack: usize) -> Config {
    let mut config = Config::new();
    config
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_exceptions(true)
        .max_wasm_stack(stack)
        .async_stack_size(stack + (1 << 20));
    config
}

/// Cranelift's inlining stays off. It made probed runs only 3% faster on jq and about 7% on hexyl,
/// and every module would compile more slowly.
fn config(options: Options, capped: bool, guest_stack: usize) -> wasmtime::Result<Config> {
    let mut config = deterministic_config(guest_stack);
    config
        .collector(Collector::DeferredReferenceCounting)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false)
        .table_lazy_init(false);
    if options.backend == Backend::Pulley {
        config.target("pulley64")?;
    }
    if capped {
        // Bounds are then checked by code, and not by 4 GiB of reserved addresses.
        config.memory_reservation(0).memory_guard_size(1 << 16);
        config.memory_reservation_for_growth(16 << 20);
        config.gc_heap_reservation(0).gc_heap_guard_size(1 << 16);
        config.gc_heap_reservation_for_growth(1 << 20);
    }
    match options.instances {
        Instances::Reused => reuse::configure(&mut config),
        Instances::Pooled => drop(config.allocation_strategy(pool())),
        Instances::Fresh => {}
    }
    Ok(config)
}

fn pool() -> PoolingAllocationConfig {
    let tables = MAX_TABLES as u32 + 1;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(POOL_SLOTS)
        .max_core_instance_size(256 << 20)
        // The guest's, the probes', and the heap of exceptions.
        .total_memories(POOL_SLOTS * 3)
        .max_memories_per_module(2)
        .total_gc_heaps(POOL_SLOTS)
        .total_tables(POOL_SLOTS * 2)
        .max_tables_per_module(tables)
        .table_elements(MAX_TABLE_ELEMENTS)
        .total_stacks(0)
        .table_keep_resident(1 << 20)
        .pagemap_scan(Enabled::Auto);
    // Without the scan, all that is kept is cleared by hand, dirty or not.
    let scans = PoolingAllocationConfig::is_pagemap_scan_available();
    pool.linear_memory_keep_resident(if scans { 16 << 20 } else { 0 });
    pool
}

impl Shared {
    pub fn key(&self, digest: &blake3::Hash, variant: &Variant) -> blake3::Hash {
        let (rewriter, variant) = (rewrite::SOURCES.concat(), format!("{variant:?}"));
        cache::key(&self.engine, &[digest.as_bytes(), &rewriter, variant.as_bytes()])
    }

    fn load(&self, key: &blake3::Hash) -> Option<(Module, Layout)> {
        let entry = self.cache.as_ref()?.load(key)?;
        // SAFETY: an entry holds what an engine with these settings has compiled.
        let module = unsafe {
            let mapped = Module::deserialize_open_file(&self.engine, entry.file.try_clone().ok()?);
            // A file system mounted `noexec` cannot be mapped as code.
            mapped.ok().or_else(|| Module::deserialize(&self.engine, entry.artifact()?).ok())?
        };
        Some((module, Layout::from_bytes(&entry.notes)?))
    }

    /// Whether a module was compiled before, and so is known to be valid.
    pub fn knows(&self, digest: &blake3::Hash) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.holds(&self.key(digest, &Variant::Plain)))
    }

    /// Loads a variant of a valid module from the cache, or else rewrites and compiles it.
    pub fn compile(
        &self,
        wasm: &[u8],
        digest: &blake3::Hash,
        variant: &Variant,
    ) -> Result<(Module, Layout)> {
        let key = self.key(digest, variant);
        if let Some(loaded) = self.load(&key) {
            return Ok(loaded);
        }
        let _claim = self.cache.as_ref().and_then(|cache| cache.claim(&key));
        if let Some(loaded) = self.load(&key) {
            return Ok(loaded);
        }
        let refused = |error| Error::BadProgram(format!("the module does not compile: {error:#}"));
        let (artifact, layout) = apart(|| {
            let (rewritten, layout) = rewrite::rewrite(&Parsed::new(wasm)?, variant)?;
            Ok((self.engine.precompile_module(&rewritten).map_err(refused)?, layout))
        })?;
        if let Some(cache) = &self.cache
            && cache.store(&key, &artifact, &layout.to_bytes()).is_ok()
            && let Some(loaded) = self.load(&key)
        {
            return Ok(loaded);
        }
        // SAFETY: this engine has just made these bytes.
        let module = unsafe { Module::deserialize(&self.engine, artifact) };
        Ok((module.map_err(harness("load compiled code"))?, layout))
    }
}

/// Runs `work` on threads of its own, while this one sleeps.
///
/// wasmtime compiles on rayon. A rayon worker that waited for it would take up other jobs in the
/// meantime, and one of those might wait for the very compilation below it on the stack.
fn apart<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).build();
    let pool = pool.map_err(harness("compile"))?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || pool.install(work));
        let joined = thread.map_err(harness("compile"))?.join();
        joined.map_err(|_| harness("compile")("the compiler panicked"))?
    })
}
