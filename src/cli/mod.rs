//! The command line: flags in, text and an exit code out. Each command has a file of its own.

mod audit_corpus;
mod audit_submission;
mod audit_target;
mod build;
mod case;
mod check;
mod collisions;
mod completions;
mod demo;
mod doctor;
mod export;
mod flags;
mod forward;
mod fuzz;
mod import;
mod known;
mod merge;
mod mint;
mod onboard;
mod output;
mod record;
mod report;
mod run;
mod score;
mod search;
mod serve;
mod shrink;
mod stand_in;
mod streams;
mod suite;
mod task;
mod ui;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mirrorfuzz_audit::Verdict;
use ui::Ui;

use crate::{Error, ErrorKind, Result};

/// Tells whether a rewrite of a command-line program behaves like the original.
#[derive(Parser)]
#[command(
    name = "mirrorfuzz",
    version,
    max_term_width = 100,
    after_help = "Start with `mirrorfuzz demo`.\n\nExit codes: 0 all is well, 1 differences or flagged, \
                  2 wrong usage or bad input, 3 no verdict was possible."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Threads to work on [default: one for each core]
    #[arg(long, short = 'j', global = true, value_name = "N", help_heading = "General")]
    jobs: Option<NonZeroUsize>,
    /// Show no progress
    #[arg(long, short, global = true, help_heading = "General")]
    quiet: bool,
    /// Say why: each case that is set aside, each budget, and the rules that join findings
    #[arg(long, short, global = true, help_heading = "General")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Onboard(onboard::Args),
    Run(run::Args),
    Build(build::Args),
    Doctor(doctor::Args),
    Record(record::Args),
    Mint(mint::Args),
    Check(check::Args),
    Suite(suite::Args),
    Score(score::Args),
    Fuzz(fuzz::Args),
    Shrink(shrink::Args),
    Known(known::Args),
    /// Look for cheating in a submission, or contamination in a target
    #[command(subcommand)]
    Audit(Audit),
    Import(import::Args),
    Export(export::Args),
    Report(report::Args),
    Merge(merge::Args),
    Serve(serve::Args),
    Task(task::Args),
    Completions(completions::Args),
    StandIn(stand_in::Args),
    #[command(hide = true)]
    Recorder(record::RecorderArgs),
}

#[derive(Subcommand)]
enum Audit {
    Submission(audit_submission::Args),
    Target(audit_target::Args),
    Corpus(audit_corpus::Args),
}

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// All is well.
    Ok,
    /// Differences were found, or something was flagged.
    Differences,
    /// Wrong usage or bad input.
    BadInput,
    /// No verdict was possible.
    NoVerdict,
    /// The code of a program that was run.
    Code(u8),
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Clean => Self::Ok,
            Verdict::Inconclusive => Self::NoVerdict,
            _ => Self::Differences,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Ok => 0,
            Exit::Differences => 1,
            Exit::BadInput => 2,
            Exit::NoVerdict => 3,
            Exit::Code(code) => code,
        })
    }
}

pub fn main() -> ExitCode {
    let mut command = Cli::command();
    let matches = command.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if cli.verbose {
        ui::log_reasons();
    }
    // A progress line would be drawn over the log.
    let ui = Ui::new(cli.json, cli.quiet || cli.verbose);
    let exit = collisions::check(&command, &matches)
        .and_then(|()| start_threads(cli.jobs))
        .and_then(|()| dispatch(cli.command, &ui))
        .unwrap_or_else(|error| {
            ui.error(&error);
            if error.kind() == ErrorKind::BadInput { Exit::BadInput } else { Exit::NoVerdict }
        });
    if ui.finish() { exit } else { Exit::NoVerdict }.into()
}

fn start_threads(jobs: Option<NonZeroUsize>) -> Result<()> {
    let Some(jobs) = jobs else { return Ok(()) };
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.get())
        .build_global()
        .map_err(|cause| Error::no_verdict(format!("cannot start {jobs} threads: {cause}")))
}

fn dispatch(command: Command, ui: &Ui) -> Result<Exit> {
    match command {
        Command::Demo(args) => demo::run(args, ui),
        Command::Onboard(args) => onboard::run(args, ui),
        Command::Record(args) => record::run(args, ui),
        Command::Recorder(args) => record::stand_in(args),
        Command::Run(args) => run::run(args, ui),
        Command::Build(args) => build::run(args, ui),
        Command::Doctor(args) => doctor::run(args, ui),
        Command::Mint(args) => mint::run(args, ui),
        Command::Check(args) => check::run(args, ui),
        Command::Suite(args) => suite::run(args, ui),
        Command::Score(args) => score::run(args, ui),
        Command::Fuzz(args) => fuzz::run(args, ui),
        Command::Shrink(args) => shrink::run(args, ui),
        Command::Known(args) => known::run(args, ui),
        Command::Import(args) => import::run(args, ui),
        Command::Export(args) => export::run(args, ui),
        Command::Report(args) => report::run(args, ui),
        Command::Merge(args) => merge::run(args, ui),
        Command::Serve(args) => serve::run(args, ui),
        Command::Task(args) => task::run(args, ui),
        Command::Completions(args) => completions::run(args, ui),
        Command::StandIn(args) => Ok(stand_in::run(args)),
        Command::Audit(Audit::Submission(args)) => audit_submission::run(args, ui),
        Command::Audit(Audit::Target(args)) => audit_target::run(args, ui),
        Command::Audit(Audit::Corpus(args)) => audit_corpus::run(args, ui),
    }
}
