//! `stand-in`: one call of the executable that stands in for the reference.

use std::ffi::OsString;

use super::Exit;
use super::forward::forward;

/// Run a stand-in that `task` made; its first line does this for you
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mirrorfuzz stand-in task/bin/jq -c .a input.json\n\n\
    Exit codes: the reference's own, or 124 for a limit, 134 for a trap, and 125 if it was not run.")]
pub struct Args {
    /// The stand-in's file, then the reference's arguments
    // One list, so that nothing after the file is taken for a flag of ours.
    #[arg(required = true, trailing_var_arg = true, value_name = "FILE [ARGS]")]
    words: Vec<OsString>,
}

pub fn run(args: Args) -> Exit {
    Exit::Code(forward(args.words))
}
