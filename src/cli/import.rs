//! `import`: a suite from MirrorCode rows or from cases.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_programs::score::{self, Options};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::results::Scorecard;
use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::{Draft, Suite, docs};
use serde_json::json;

use super::flags::{ConfinementFlags, LimitFlags};
use super::output::joined;
use super::suite::warn_left_out;
use super::{Exit, Ui};
use crate::report::suite::Standing;
use crate::{Error, Program, Result};

/// Make a suite of MirrorCode rows, or of cases whose outcomes an oracle records
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz import tests.jsonl --name jq -o jq-suite\n  \
    echo '{\"args\": [\"-n\", \"1 + 1\"]}' > cases.jsonl\n  \
    mirrorfuzz import cases.jsonl --oracle jq -o my-suite")]
pub struct Args {
    /// MirrorCode rows or cases, one JSON object a line; another suite; or a folder of TRACTOR's vectors
    file: PathBuf,
    /// The folder for the suite
    #[arg(long, short, value_name = "SUITE")]
    output: PathBuf,
    /// The PROGRAM that records the outcomes that rows lack
    #[arg(long)]
    oracle: Option<OsString>,
    /// The program's name (argv[0]) [default: the oracle's]
    #[arg(long)]
    name: Option<String>,
    /// What counts [default: mirrorcode for MirrorCode rows, else exact]
    #[arg(long, value_name = "POLICY")]
    compare: Option<Policy>,
    /// A document that comes with the visible tests, or a folder with some
    #[arg(long, value_name = "PATH")]
    docs: Vec<PathBuf>,
    /// The secret from which hidden tests get their ids; a number that can be guessed gives them away [default: that of the suite which is imported or replaced, else 128 random bits]
    #[arg(long, value_name = "N")]
    seed: Option<u128>,
    /// Replace the suite that is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    Suite::check_target(&args.output, args.force)?;
    let in_file = |error: Error| error.at(args.file.display());
    let (mut manifest, drafts) = Draft::read_all(&args.file)?;
    match (args.seed, Suite::open(&args.output)) {
        (Some(seed), _) => manifest.set_secret(seed),
        (None, Ok(replaced)) => manifest.inherit_secret(&replaced.manifest),
        (None, Err(_)) => {}
    }
    let recorded_in = manifest.world.clone();
    manifest.world.name = args.name.unwrap_or(manifest.world.name);
    manifest.policy = args.compare.unwrap_or(manifest.policy);
    args.limits.apply(&mut manifest.world.limits);
    if manifest.world != recorded_in {
        // The old oracle must now show that it passes, as any other would.
        manifest.oracle_digest = None;
    }
    let docs = manifest.add_docs(&args.docs)?;
    let opening = args.confinement.opening();
    let oracle = args
        .oracle
        .map(|oracle| Program::open_for_rows(Draft::mirrorcode_cases(&drafts), &oracle, &opening))
        .transpose()?;
    let has_outcomes = drafts.iter().any(Draft::is_recorded);
    let asked = manifest.world.limits;
    let (mut suite, left_out) =
        crate::curate::import(manifest, drafts, oracle.as_ref(), &ui.watch).map_err(in_file)?;
    args.limits.apply(&mut suite.manifest.world.limits);
    let limits = suite.manifest.world.limits;
    if limits != asked {
        ui.watch.note(&format!(
            "To leave a slower candidate room, the limits for one case are {:e} fuel and {:?}.",
            limits.fuel,
            limits.time()
        ));
    }
    warn_left_out(&left_out, ui);
    if suite.tests.is_empty() {
        return Err(in_file(Error::no_verdict("it gives no test, so no suite was written")));
    }
    if let Some(oracle) = oracle.filter(|_| has_outcomes) {
        let card = score::score(&suite, &oracle, &Options::default(), &ui.watch)?;
        let Scorecard { failed, invalid, .. } = card;
        if let Some(reason) = card.tests.iter().find_map(|test| test.error.as_ref()) {
            let rows = counted(invalid, "row");
            ui.warn(format_args!("{rows} could not be tried on {}: {reason}", oracle.spec()));
        }
        if failed > 0 {
            ui.warn(format_args!(
                "{} fails {failed} of the rows that came with outcomes, which were kept; \
                 `score` shows them, and `suite rerecord` replaces them",
                oracle.spec()
            ));
        }
    }
    suite.save(&args.output, args.force)?;
    let standing = Standing::of(&suite);
    ui.say(format_args!("Wrote {}: {standing}", args.output.display()));
    if !docs.is_empty() {
        ui.say(format_args!("Documents: {docs}"));
    }
    let docs::Summary { documents, docs_left_out } = docs;
    let more =
        json!({"left_out": left_out, "documents": documents, "docs_left_out": docs_left_out});
    ui.print_json(&joined(standing, more))?;
    Ok(Exit::Ok)
}
