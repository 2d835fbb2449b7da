//! The engine that components share: its settings, its clock, and its cache of compiled code.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::wasm::cache::{self, Cache};
use crate::wasm::deterministic_config;
use crate::{Error, Result, harness};

pub(super) const TICK: Duration = Duration::from_millis(10);

/// What a native program's main thread gets.
const STACK: usize = 8 << 20;

static SHARED: OnceLock<Result<(Engine, Thread), String>> = OnceLock::new();

/// The number of runs under way.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Keeps the engine's clock ticking for as long as it lives.
pub(super) struct Ticking(());

impl Ticking {
    pub fn start() -> Self {
        RUNNING.fetch_add(1, Ordering::SeqCst);
        if let Some(Ok((_, clock))) = SHARED.get() {
            clock.unpark();
        }
        Self(())
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::SeqCst);
    }
}

fn start() -> wasmtime::Result<(Engine, Thread)> {
    let engine = Engine::new(deterministic_config(STACK).epoch_interruption(true))?;
    let ticked = engine.clone();
    let clock = thread::Builder::new().name("component clock".into()).spawn(move || {
        loop {
            while RUNNING.load(Ordering::SeqCst) == 0 {
                thread::park();
            }
            thread::sleep(TICK);
            ticked.increment_epoch();
        }
    })?;
    Ok((engine, clock.thread().clone()))
}

pub(super) fn compile(wasm: &[u8], cache: Option<&Path>) -> Result<Component> {
    let shared = SHARED.get_or_init(|| start().map_err(|cause| format!("{cause:#}")));
    let (engine, _) = shared.as_ref().map_err(harness("start wasmtime"))?;
    let cache = cache.map(|folder| Cache { folder: folder.to_owned() });
    let key = cache::key(engine, &[blake3::hash(wasm).as_bytes()]);
    if let Some(artifact) = cache.as_ref().and_then(|cache| cache.load(&key)?.artifact())
        // SAFETY: an entry holds what an engine with these settings has compiled.
        && let Ok(component) = unsafe { Component::deserialize(engine, artifact) }
    {
        return Ok(component);
    }
    let component = Component::new(engine, wasm)
        .map_err(|cause| Error::BadProgram(format!("not a valid component: {cause:#}")))?;
    if let Some(cache) = cache
        && let Ok(artifact) = component.serialize()
    {
        // Without the cache, the next start is only slower.
        let _ = cache.store(&key, &artifact, &[]);
    }
    Ok(component)
}
