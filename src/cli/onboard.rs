//! `onboard`: from packages to checked suites.

use std::path::PathBuf;
use std::time::Duration;

use mirrorfuzz_suite::store::{self, Readers};
use serde_json::json;

use super::flags::{self, ConfinementFlags};
use super::output::{FormatFlags, check_renderings};
use super::{Exit, Ui};
use crate::onboard::{Options, Target, onboard, targets_in};
use crate::{ErrorKind, Result, report};

/// The page that is always written, in the output folder.
const PAGE: &str = "index.html";

/// Fetch, build and mint any number of programs, and say which suites are fit to publish
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz onboard crate:csview debian:figlet -o targets\n  \
    mirrorfuzz onboard debian:bc#dc ./my-tool /usr/bin/shfmt -o targets --time 5m\n\n\
    Run it again to go on after a stop. It exits with 0 if every source gave a suite, publishable or not.")]
pub struct Args {
    /// crate:NAME[@VERSION], debian:NAME[@RELEASE], a git address, a folder, an archive or an installed program; add #COMMAND to choose among a package's commands
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// The folder in which each source gets one of its own
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The time to mint each suite [default: 60s, and up to 3m for a slow program, unless --runs is given]
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    time: Option<Duration>,
    /// How many cases to try for each suite
    #[arg(long, value_name = "N", value_parser = flags::positive)]
    runs: Option<u64>,
    /// The random seed, which gives away the hidden tests [default: 128 random bits for each suite]
    #[arg(long, value_name = "N")]
    seed: Option<u128>,
    /// Start afresh with sources that are done, and replace their recipes and suites
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    formats: FormatFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let Args { time, runs, seed, force, .. } = args;
    let page = args.output.join(PAGE);
    store::create_folder(&args.output)?;
    check_renderings(args.formats.files().chain([&page]), force)?;
    let options = Options { time, runs, seed, again: force, opening: args.confinement.opening() };
    let mut targets: Vec<Target> = Vec::new();
    for (index, source) in args.sources.iter().enumerate() {
        let target = onboard(source, &args.output, &options, &ui.watch);
        let state =
            target.problems.first().and_then(|it| it.lines().next()).unwrap_or("publishable");
        ui.watch.note(&format!("[{}/{}] {}: {state}", index + 1, args.sources.len(), target.name));
        targets.push(target);
        // The page also has the targets of other runs, and those of this one that never got a folder.
        let mut all = targets_in(&args.output);
        all.retain(|other| targets.iter().all(|target| target.source != other.source));
        let whole = report::onboard::document(&[&targets[..], &all].concat());
        store::write_file(&page, report::html::render(&whole).as_bytes())?;
    }
    let document = report::onboard::document(&targets);
    ui.result(&json!({ "targets": targets }), || &document)?;
    args.formats.write(Readers::Anyone, || &document)?;
    Ok(match targets.iter().find_map(|target| target.failure) {
        None => Exit::Ok,
        Some(ErrorKind::BadInput) => Exit::BadInput,
        Some(_) => Exit::NoVerdict,
    })
}
