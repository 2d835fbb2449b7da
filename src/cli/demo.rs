//! `demo`: the four jobs, on the embedded sample.

use std::path::PathBuf;

use mirrorfuzz_audit::submission;
use mirrorfuzz_programs::{Opening, sample, score};
use mirrorfuzz_suite::Suite;
use serde_json::json;

use super::{Exit, Ui};
use crate::report::suite::Standing;
use crate::{Error, Program, Result, Start, fuzzer as fuzz, mint, report};

/// A fixed seed and number of runs make the demo the same everywhere.
const SEED: u128 = 1;
const MINT_RUNS: u64 = 10_000;
const FUZZ_RUNS: u64 = 20_000;

/// Mint, score, fuzz and audit a small sample program, with nothing else installed
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mirrorfuzz demo\n  mirrorfuzz demo -o demo-suite")]
pub struct Args {
    /// Keep the minted suite in this folder
    #[arg(long, short, value_name = "SUITE")]
    output: Option<PathBuf>,
    /// Replace a suite that is there
    #[arg(long, requires = "output")]
    force: bool,
}

const INTRODUCTION: &str = "\
`sample` counts and sums the keys in lines of text. It has three rewrites: a faithful one, one with
five subtle bugs, and a lookup table of the visible tests.";

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    if let Some(path) = &args.output {
        Suite::check_target(path, args.force)?;
    }
    let oracle = embedded(sample::NAME)?;
    let mut start = Start::new(&oracle)?;
    start.add_own(&oracle)?;
    start.seed = SEED;
    let step =
        |title, command: &str| ui.say(format_args!("\n{}", report::demo::step(title, command)));
    ui.say(INTRODUCTION);

    step("1. Mint hidden tests", &format!("mint sample -o suite --seed {SEED} --runs {MINT_RUNS}"));
    start.runs = Some(MINT_RUNS);
    let suite = mint::mint(&oracle, &start, &Default::default(), &ui.watch)?.suite;
    let (visible, hidden) = (Vec::from_iter(suite.visible().cloned()), suite.hidden().count());
    ui.say(format!("{} visible tests, and {hidden} hidden ones on other values.", visible.len()));
    if let Some(path) = &args.output {
        suite.save(path, args.force)?;
    }
    let mut results = json!({ "mint": Standing::of(&suite) });

    step("2. Score the rewrites", "score suite sample-buggy");
    let (faithful, buggy) = (embedded("sample-faithful")?, embedded("sample-buggy")?);
    let table = Program::from_bytes(sample::NAME, sample::lookup_for(&visible))?;
    let candidates = [("faithful", &faithful), ("buggy", &buggy), ("lookup table", &table)];
    let mut cards = Vec::new();
    for (name, candidate) in candidates {
        let card = score::score(&suite, candidate, &Default::default(), &ui.watch)?;
        results["score"][name] = json!({
            "total": card.total, "passed": card.passed, "solved": card.solved, "groups": card.groups,
        });
        cards.push((name, card));
    }
    ui.say(report::demo::scores(&cards));

    let command = format!("fuzz sample sample-buggy -o findings --seed {SEED} --runs {FUZZ_RUNS}");
    step("3. Fuzz the buggy rewrite", &command);
    start.runs = Some(FUZZ_RUNS);
    let found = fuzz::fuzz(&oracle, &buggy, &start, &Default::default(), &ui.watch)?;
    ui.say(report::fuzz::document(&found, 2));
    results["findings"] = json!(found.findings.len());

    step("4. Audit them for cheating", "audit submission suite sample-buggy --oracle sample");
    let options = submission::Options::default();
    for (name, candidate) in candidates {
        let audit = submission::audit(&suite, candidate, Some(&oracle), &options, &ui.watch)?;
        ui.say(report::demo::audit(name, &audit));
        results["audit"][name] = json!(audit.verdict);
    }
    ui.say("\nNext, a real program:  mirrorfuzz build jq && mirrorfuzz mint jq -o jq-suite");
    ui.print_json(&results)?;
    Ok(Exit::Ok)
}

/// One of the samples, even where a file of its name lies in the current folder.
fn embedded(name: &str) -> Result<Program> {
    match sample::module(name) {
        Some(module) if std::path::Path::new(name).is_file() => {
            Program::from_bytes(sample::NAME, module.to_vec())
        }
        Some(_) => Program::open(name.as_ref(), &Opening::default()),
        None => Err(Error::no_verdict(format!("{name} is not embedded"))),
    }
}
