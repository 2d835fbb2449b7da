//! The oracle in front of an agent: it can be asked, but not read.
//!
//! A [`Service`] answers the tools, and [`run`] offers them over MCP and HTTP. On the agent's side,
//! a [`task`] folder holds what it may see and a stand-in for the reference.

mod address;
mod budget;
mod evaluate;
pub mod harbor;
mod http;
mod lanes;
mod mcp;
mod refusal;
mod service;
mod staging;
pub mod stand_in;
pub mod task;
mod tools;
mod wire;

use std::sync::Arc;

pub use address::{Address, TOKEN_VARIABLE};
pub use http::Listener;
use mirrorfuzz_suite::{Error, Result};
pub use service::{Options, Service, can_print_itself};
use tokio::signal::unix::{SignalKind, signal};

/// Serves HTTP on `listener`, and MCP on the standard streams if `mcp` is set, from one budget.
///
/// It calls `ready` once, and returns on SIGINT or SIGTERM or when the MCP client leaves.
pub fn run(
    service: Service,
    listener: Option<&Listener>,
    mcp: bool,
    ready: impl FnOnce(),
) -> Result<()> {
    let failed = |cause| Error::no_verdict(format!("cannot start the server: {cause}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let service = Arc::new(service);
    let over_http = async {
        match listener {
            Some(listener) => listener.serve(&service).await.map_err(failed),
            None => std::future::pending().await,
        }
    };
    let ended = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
        let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
        ready();
        tokio::select! {
            ended = over_http => ended,
            ended = mcp::serve(&service), if mcp => ended,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    });
    // A read of standard input cannot be cancelled, and a guest may be spinning.
    runtime.shutdown_background();
    ended
}
