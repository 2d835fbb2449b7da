//! `report`: tables and intervals over many results.

use std::path::PathBuf;

use mirrorfuzz_suite::store::{self, Readers};

use super::output::{FormatFlags, check_renderings};
use super::{Exit, Ui};
use crate::Result;
use crate::report::summary::Summary;

/// Sum up many results: solve rates with intervals, and contamination beside them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    mirrorfuzz score jq-suite jq-a.tar.gz --label model-a -o results/jq-a.json\n  \
    mirrorfuzz report results --csv rates.csv")]
pub struct Args {
    /// Results of `score` and of `audit target --json`, or folders of them
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// Write CSV to FILE, or with no FILE, print it in place of the tables; put it after the results
    #[arg(long, value_name = "FILE")]
    csv: Option<Option<PathBuf>>,
    #[command(flatten)]
    formats: FormatFlags,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let csv_file = args.csv.clone().flatten().filter(|path| path != "-");
    check_renderings(csv_file.iter().chain(args.formats.files()), args.force)?;
    let summary = Summary::read(&args.results)?;
    if args.csv.is_some() && csv_file.is_none() && !ui.json {
        summary.excluded.iter().for_each(|reason| ui.warn(format_args!("not counted: {reason}")));
        ui.warn_each(&summary.notes);
        ui.print(summary.csv().trim_end());
    } else {
        ui.result(&summary, || summary.document())?;
    }
    if let Some(path) = &csv_file {
        store::write_file(path, summary.csv().as_bytes())?;
    }
    args.formats.write(Readers::Anyone, || summary.document())?;
    Ok(Exit::Ok)
}
