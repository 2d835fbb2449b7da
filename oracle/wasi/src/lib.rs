//! Links a component to wasmtime-wasi, and runs it.
//!
//! The bindings are generic, so they are compiled in the crate that names the store's type, and they
//! are large. This crate names it, so that the profile can spare a first build from optimizing them.
//! Nothing here may be generic or `async`, or it would be compiled in its caller.

use std::pin::Pin;

use wasmtime::component::{Component, Linker};
use wasmtime::{ResourceLimiter, Result, Store, UpdateDeadline};
use wasmtime_wasi::p2::bindings::CommandPre;
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxView, WasiView};

/// What one instance sees, and what limits its memory.
pub struct Host {
    pub wasi: WasiCtx,
    pub handles: ResourceTable,
    pub limiter: Box<dyn ResourceLimiter>,
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

/// Called at each epoch of the engine in which a guest computes. An error ends the run.
pub type Check = Box<dyn FnMut() -> Result<()> + Send + Sync>;

/// A run, which tells whether the command returned with success.
pub type Running<'a> = Pin<Box<dyn Future<Output = Result<bool>> + 'a>>;

/// A `wasi:cli/command` component whose imports are resolved.
pub struct Command(CommandPre<Host>);

impl Command {
    pub fn new(component: &Component) -> Result<Self> {
        let mut linker = Linker::new(component.engine());
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        CommandPre::new(linker.instantiate_pre(component)?).map(Self)
    }

    /// Runs the command in a fresh instance.
    pub fn run(&self, host: Host, mut check: Check) -> Running<'_> {
        let mut store = Store::new(self.0.engine(), host);
        store.limiter(|host| &mut *host.limiter);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| check().map(|()| UpdateDeadline::Continue(1)));
        Box::pin(async move {
            let command = self.0.instantiate_async(&mut store).await?;
            Ok(command.wasi_cli_run().call_run(&mut store).await?.is_ok())
        })
    }
}
