//! `merge`: joins the results of shards.

use std::path::PathBuf;

use mirrorfuzz_suite::results::{TestResult, merge};
use mirrorfuzz_suite::store::{self, Readers};

use super::score::ReportFlags;
use super::{Exit, Ui};
use crate::Result;

/// Join the results of `score --shard` into the result of one whole run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    mirrorfuzz score jq-suite gojq --shard 1/2 -o 1.json\n  \
    mirrorfuzz score jq-suite gojq --shard 2/2 -o 2.json\n  \
    mirrorfuzz merge 1.json 2.json -o result.json")]
pub struct Args {
    /// One result for each shard, in any order
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let baseline = args.reports.prepare()?;
    let mut card = merge(&args.results)?;
    // A result does not say that it was revealed, but its mode does, and so do its entries.
    let is_revealed = |test: &TestResult| {
        test.hidden && (!test.name.is_empty() || test.detail.is_some() || test.message.is_some())
    };
    let secret = card.tests.iter().any(is_revealed)
        || args.results.iter().any(|path| store::is_private(path));
    args.reports.deliver(&mut card, baseline.as_ref(), None, Readers::of(secret), ui)
}
