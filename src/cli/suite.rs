//! `suite`: reads and curates a suite.

mod change;
mod read;

use super::{Exit, Ui};
use crate::Result;
use crate::curate::LeftOut;
use crate::report::suite::MOST_LISTED;

/// Read and curate a suite
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz suite list jq-suite hidden\n  \
    mirrorfuzz suite drop jq-suite 3f2a9c")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    List(read::List),
    Show(read::Show),
    Extract(read::Extract),
    Add(change::Add),
    Drop(change::Drop),
    Relabel(change::Relabel),
    Rerecord(change::Rerecord),
    Diff(read::Diff),
    Seal(change::Seal),
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    match args.command {
        Command::List(command) => command.run(ui),
        Command::Show(command) => command.run(ui),
        Command::Extract(command) => command.run(ui),
        Command::Add(command) => command.run(ui),
        Command::Drop(command) => command.run(ui),
        Command::Relabel(command) => command.run(ui),
        Command::Rerecord(command) => command.run(ui),
        Command::Diff(command) => return command.run(ui),
        Command::Seal(command) => command.run(ui),
    }?;
    Ok(Exit::Ok)
}

pub fn warn_left_out(left_out: &[LeftOut], ui: &Ui) {
    for LeftOut { id, reason, .. } in left_out.iter().take(MOST_LISTED) {
        ui.warn(format_args!("left out {id}: {reason}"));
    }
    if left_out.len() > MOST_LISTED {
        ui.warn(format_args!("left out {} in all; --json lists them", left_out.len()));
    }
}
