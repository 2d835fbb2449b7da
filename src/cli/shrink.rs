//! `shrink`: makes one case on which two programs differ as small as it can.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mirrorfuzz_suite::store::{self, Readers};
use mirrorfuzz_suite::{Draft, Suite};
use serde_json::json;

use super::case::CaseFlags;
use super::flags::{self, ConfinementFlags, LimitFlags};
use super::fuzz::PairFlags;
use super::streams::read_stdin;
use super::{Exit, Ui};
use crate::{Error, Result, Scope, Start, fuzzer as fuzz, report};

/// Make one case on which two programs differ as small as it can be
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz shrink jq gojq -- -c '.items[] | {name, id}' < big.json\n  \
    mirrorfuzz shrink jq ./my-jq --case jq-suite --id 3f9a -o small.jsonl\n\n\
    Exit codes: 1 if the programs differ on the case, and 0 if they agree.")]
pub struct Args {
    #[command(flatten)]
    pair: PairFlags,
    /// Take the case from a suite, or from a .jsonl of one case
    #[arg(long, value_name = "PATH", conflicts_with_all = CaseFlags::IDS)]
    case: Option<PathBuf>,
    /// The test of that suite, by its id or the start of it
    #[arg(long, requires = "case")]
    id: Option<String>,
    #[command(flatten)]
    typed: CaseFlags,
    /// The programs' name (argv[0]) [default: the suite's, else the oracle's]
    #[arg(long)]
    name: Option<String>,
    /// Write the small case as a line of a corpus
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file
    #[arg(long)]
    force: bool,
    /// How long shrinking may take
    #[arg(long, value_name = "TIME", value_parser = flags::duration, default_value = "60s")]
    time: Duration,
    /// The most smaller cases to try [default: 20000]
    #[arg(long, value_name = "N", value_parser = flags::count)]
    runs: Option<u64>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    args.output.iter().try_for_each(|path| store::check_file(path, args.force))?;
    let pair = args.pair.open(&args.confinement, Vec::from_iter(args.case.clone()), ui)?;
    let mut options = pair.options();
    let mut start = Start::new(&pair.oracle)?;
    start.add_own(&pair.oracle)?;
    let draft = match (&args.case, &args.id) {
        (Some(path), id) if id.is_some() || path.is_dir() => {
            let suite = Suite::open(path)?;
            start.world = suite.manifest.world_for(pair.oracle.name());
            options.policy =
                args.pair.compare.clone().unwrap_or_else(|| suite.manifest.policy.clone());
            let tests = suite.find(id.as_slice()).map_err(|error| error.at(path.display()))?;
            only_case(suite.drafts(tests.into_iter().cloned()), path)?
        }
        (Some(path), _) => only_case(Draft::read_all(path)?.1, path)?,
        (None, _) => Draft::of_case(args.typed.read(read_stdin)?),
    };
    let mut drafts = [draft];
    Draft::fit(&mut drafts, &start.world, &start.scope);
    let (case, hidden) = (&drafts[0].steps[0].0, drafts[0].hidden);
    start.world.name = args.name.unwrap_or(start.world.name);
    args.limits.apply(&mut start.world.limits);
    // The case is the user's own choice, so no scope overrules it.
    (start.scope, start.seed) = (Scope::default(), 0);
    start.scope.allow_version = true;
    (start.runs, start.time) = (args.runs, Some(args.time));

    ui.wind_up_on_interrupt();
    let findings = fuzz::shrink(&pair.oracle, &pair.candidate, case, &start, &options, &ui.watch)?;
    let (size, finding, more) =
        (case.size(), findings.first(), findings.get(1..).unwrap_or_default());
    ui.print_json(
        &json!({ "differs": finding.is_some(), "size_before": size, "finding": finding, "more": more }),
    )?;
    let Some(finding) = finding else {
        let but = if options.known.entries().is_empty() { "" } else { " but for what is known" };
        ui.say(format!("The programs agree on this case{but}, so there is nothing to shrink."));
        return Ok(Exit::Ok);
    };
    ui.say(report::fuzz::shrunk(finding, more, size));
    if let Some(path) = &args.output {
        let row = format!("{}\n", mirrorfuzz_suite::case_json(&finding.example.case));
        store::write_file_for(Readers::of(hidden), path, row.as_bytes())?;
    }
    Ok(Exit::Differences)
}

/// The one test in `tests`, if it has one case.
fn only_case(mut tests: Vec<Draft>, path: &Path) -> Result<Draft> {
    let fault = match &tests[..] {
        [test] if test.steps.len() == 1 => return Ok(tests.remove(0)),
        [_] => "that test is a plan of several steps, and only a single case can be shrunk".into(),
        _ => format!("{} cases are there; choose one test of a suite with --id", tests.len()),
    };
    Err(Error::bad_input(fault).at(path.display()))
}
