//! `mint`: makes a suite from an oracle.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Suite, docs};
use serde_json::json;

use super::flags::{self, ConfinementFlags};
use super::search::{SearchFlags, replay_command};
use super::{Exit, Ui};
use crate::mint::{Minted, Options};
use crate::{Error, Program, Result, Start, check, mint, report};

/// Make a suite of visible and hidden tests from an oracle
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz mint jq -o jq-suite --time 60s\n  \
    mirrorfuzz mint tool.wasm -o suite --corpus seeds --docs README.md\n  \
    mirrorfuzz mint jq -o jq-suite-2 --fresh-hidden jq-suite")]
pub struct Args {
    /// The PROGRAM whose behaviour the tests record
    oracle: OsString,
    /// The folder to write the suite to
    #[arg(long, short, value_name = "SUITE")]
    output: PathBuf,
    /// Replace a suite that is there
    #[arg(long)]
    force: bool,
    /// The most tests to write; the strongest are chosen
    #[arg(long, value_name = "N", default_value = "2000", value_parser = flags::positive)]
    tests: u64,
    /// The share of tests to hide, written as 34, 34% or 0.34
    #[arg(long, value_name = "PERCENT", default_value = "34", value_parser = share)]
    hidden: f64,
    /// Your own cases, to carry through unchanged: a JSON file of them, a suite, or the findings of `fuzz`
    #[arg(long, value_name = "PATH")]
    keep: Vec<PathBuf>,
    /// Keep this suite's visible tests, and draw new hidden ones
    #[arg(long, value_name = "SUITE")]
    fresh_hidden: Option<PathBuf>,
    /// A native build: no case on which it differs becomes a test [default: the twin that `build` made, such as tool.native for tool.wasm]
    #[arg(long, value_name = "PROGRAM")]
    agree_with: Option<OsString>,
    /// Check against no native build
    #[arg(long, conflicts_with = "agree_with")]
    no_agree: bool,
    /// A module, such as a rewrite's, whose coverage guides the search; of most use with a native oracle
    #[arg(long, value_name = "PROGRAM")]
    guide: Option<OsString>,
    /// What counts when the suite is scored: exact, mirrorcode, no-stderr, or a list such as stdout,exit [default: exact]
    #[arg(long, value_name = "POLICY")]
    compare: Option<Policy>,
    /// Make help texts, completions and the wording of usage errors count towards a solve
    #[arg(long)]
    demand_wording: bool,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    Suite::check_target(&args.output, args.force)?;
    let open = |spec: &OsString| Program::open(spec, &args.confinement.opening());
    let oracle = open(&args.oracle)?;
    let twin =
        if args.no_agree || args.agree_with.is_some() { None } else { oracle.twin(&ui.watch)? };
    let native = args.agree_with.as_ref().or(twin.as_ref()).map(open).transpose()?;
    let guide = args.guide.as_ref().map(open).transpose()?;
    if let Some(guide) = guide.as_ref().filter(|guide| guide.module().is_none()) {
        return Err(Error::bad_input(format!(
            "--guide needs a module, for its coverage, and {} is not one",
            guide.spec()
        )));
    }

    let leaked = args.fresh_hidden.as_deref().map(Suite::open).transpose()?;
    let base = leaked.as_ref();
    let start = args.search.start(&oracle, base, ui)?;
    let base_policy = base.map(|suite| &suite.manifest.policy);
    let mut options = Options::default();
    options.tests = args.tests.try_into().unwrap_or(usize::MAX);
    options.policy = args.compare.as_ref().or(base_policy).cloned().unwrap_or_default();
    (options.hidden_share, options.leaked) = (args.hidden, base);
    (options.agree_with, options.guide) = (native.as_ref(), guide.as_ref());
    options.demands_wording = args.demand_wording;
    args.keep.iter().try_for_each(|path| options.add_kept(path, &start))?;

    ui.wind_up_on_interrupt();
    let mut minted = mint::mint(&oracle, &start, &options, &ui.watch)?;
    args.search.limits.apply(&mut minted.suite.manifest.world.limits);
    minted.suite.save(&args.output, args.force)?;
    ui.warn_each(&minted.warnings);
    // The suite is saved, so a check that is interrupted or fails loses nothing.
    let checked = check::check(&minted.suite, &oracle, &check::Options::verdict_only(), &ui.watch);
    let checked = checked
        .inspect_err(|error| ui.warn(format_args!("the suite was not checked: {error}")))
        .ok();
    let agreement = match twin.as_ref().and_then(|twin| twin.to_str()) {
        Some(twin) => vec!["--agree-with", twin],
        None if native.is_none() && !args.no_agree => vec!["--no-agree"],
        None => Vec::new(),
    };
    let runs = minted.suite.manifest.minting.as_ref().map_or(0, |minting| minting.runs);
    print(
        (&minted, checked.as_ref()),
        &start,
        &args,
        &replay_command(start.seed, runs, &agreement),
        ui,
    )?;
    Ok(Exit::Ok)
}

fn print(
    (minted, checked): (&Minted, Option<&check::Report>),
    start: &Start,
    args: &Args,
    replay: &str,
    ui: &Ui,
) -> Result<()> {
    let suite = &minted.suite;
    let minting = suite.manifest.minting.clone().unwrap_or_default();
    let docs = docs::Summary::new(&suite.manifest.docs, start.docs_left_out.clone());
    let json = json!({
        "digest": suite.digest(),
        "visible": suite.visible().count(),
        "hidden": suite.hidden().count(),
        "exit_zero": suite.tests.iter().filter(|test| test.expects_success()).count(),
        "runs": minting.runs,
        "seed": minting.seed,
        "seeds": start.seeds_read,
        "documents": docs.documents,
        "docs_left_out": docs.docs_left_out,
        "edges": minted.edges,
        "screens": minting.screens,
        "agreed_with": minting.agreed_with,
        "defects": { "tried": minted.defects_tried, "tests_added": minted.defect_tests },
        "publishable": checked.map(|report| report.publishable),
    "problems": checked.map(|report| &report.problems),
    "shortfalls": checked.map(|report| &report.shortfalls),
    "warnings": minted.warnings,
        "replay": replay,
    });
    ui.result(&json, || report::mint::document((minted, checked), &args.output, &docs, replay))
}

/// Parses `34`, `34%` or `0.34`.
fn share(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    let share = number
        .map(|number| if number < 1.0 && !text.contains('%') { number } else { number / 100.0 });
    share
        .filter(|share| (0.0..=0.9).contains(share))
        .ok_or_else(|| "expected a percentage from 0 to 90".into())
}
