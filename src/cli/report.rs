//! `report`: tables and intervals over many results.

use std::path::PathBuf;

use mirrorfuzz::report::summary::Summary;
use mirrorfuzz::{Result, store};

use super::output::check_rendering;
use super::{Exit, Ui};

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
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let csv_file = args.csv.clone().flatten().filter(|path| path != "-");
    for path in csv_file.iter().chain(&args.html) {
        check_rendering(path, args.force)?;
    }
    let summary = Summary::read(&args.results)?;
    if ui.json {
        ui.print_json(&summary)?;
    } else if args.csv.is_some() && csv_file.is_none() {
        summary.excluded.iter().for_each(|reason| ui.warn(format_args!("not counted: {reason}")));
        summary.notes.iter().for_each(|note| ui.warn(note));
        ui.print(summary.csv().trim_end());
    } else {
        ui.print(summary.terminal());
    }
    if let Some(path) = &csv_file {
        store::write_file(path, summary.csv().as_bytes())?;
    }
    if let Some(path) = &args.html {
        store::write_file(path, summary.html().as_bytes())?;
    }
    Ok(Exit::Ok)
}
