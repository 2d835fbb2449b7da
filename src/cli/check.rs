//! `check`: measures a suite's strength and fairness.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_suite::Suite;

use super::flags::ConfinementFlags;
use super::search::needed_oracle;
use super::{Exit, Ui};
use crate::check::Options;
use crate::{Result, check, report};

/// Measure a suite's strength and fairness, and say whether it is fit to publish
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz check jq-suite --oracle jq\n  \
    mirrorfuzz check jq-suite --oracle jq --mutants 0 --include 'src/*.c' --all\n\n\
    Exits with 1 if the oracle fails a test, a dummy passes more than 2% of the hidden tests, \
    none is hidden, or one is unfair. Whether the suite is publishable changes no exit code.")]
pub struct Args {
    /// A suite, or a MirrorCode .jsonl
    suite: PathBuf,
    /// The PROGRAM whose behaviour the tests record; coverage and defects need a module [default: the suite's, if that is a catalogue entry]
    #[arg(long, value_name = "ORACLE")]
    oracle: Option<OsString>,
    /// How many defects to plant; 0 skips them
    #[arg(long, value_name = "N", default_value_t = Options::default().mutants)]
    mutants: usize,
    /// How many omissions to plant; with 0, no suite is publishable
    #[arg(long, value_name = "N", default_value_t = Options::default().omissions)]
    omissions: usize,
    /// How many cases the search tries that tells omissions from the original [default: by the suite's size]
    #[arg(long, value_name = "N", value_parser = super::flags::positive)]
    runs: Option<u64>,
    /// Count too the omissions that this suite catches, such as one that was minted for longer
    #[arg(long, value_name = "SUITE")]
    against: Option<PathBuf>,
    /// Which defects and omissions are drawn; suites that are checked with one seed meet the same ones
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u128,
    /// Leave no defect undecided: run every test that reaches it
    #[arg(long)]
    exhaustive: bool,
    /// Count only these files, folders or functions as the program's own, such as 'src/*.c'
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,
    /// Do not count these files, folders or functions
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// List every file, function, survivor and test, not just the first ten
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let suite = Suite::open(&args.suite)?;
    let against = args.against.as_deref().map(Suite::open).transpose()?;
    let oracle = needed_oracle(args.oracle.as_deref(), &suite, &args.confinement.opening())?;
    let Args { mutants, omissions, runs, seed, exhaustive, include, exclude, .. } = args;
    let options = Options {
        mutants,
        omissions,
        runs,
        against,
        seed,
        exhaustive,
        include,
        exclude,
        ..Options::default()
    };
    let report = check::check(&suite, &oracle, &options, &ui.watch)?;
    ui.warn_each(&report.warnings);
    ui.result(&report, || report::check::document(&report, args.all))?;
    Ok(if report.problems.is_empty() { Exit::Ok } else { Exit::Differences })
}
