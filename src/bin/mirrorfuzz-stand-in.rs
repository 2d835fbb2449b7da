//! Runs a stand-in, and does nothing else.
//!
//! Loading is most of what a query costs, and the whole of mirrorfuzz is far slower to load.

#[path = "../cli/forward.rs"]
mod forward;
#[path = "../cli/streams.rs"]
mod streams;

fn main() -> std::process::ExitCode {
    forward::forward(std::env::args_os().skip(1).collect()).into()
}
