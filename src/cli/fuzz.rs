//! `fuzz`: finds the differences between an oracle and a candidate.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::store::{self, Readers};
use serde_json::json;

use super::flags::{ConfinementFlags, RuntimeFlag};
use super::output::{FormatFlags, check_renderings, joined};
use super::search::{SearchFlags, replay_command};
use super::{Exit, Ui, known};
use crate::fuzzer::{Known, Options};
use crate::report::fuzz as render;
use crate::{Error, Program, Result, fuzzer as fuzz};

/// Find where a candidate differs from an oracle, with one small case for each cause
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz fuzz jq gojq -o findings --time 60s\n  \
    mirrorfuzz fuzz tool.wasm ./rewrite -o findings --corpus seeds --docs README.md\n  \
    mirrorfuzz fuzz jq ./my-jq -o findings --fail-on new --junit fuzz.xml\n\n\
    Run it again on the same folder to recheck the findings and go on.")]
pub struct Args {
    #[command(flatten)]
    pair: PairFlags,
    /// The folder of the campaign, which is a suite of the findings; one that is there is resumed
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Start afresh in place of a campaign or suite that is there, and replace other files; what you added to a campaign stays
    #[arg(long)]
    force: bool,
    /// Which findings give exit code 1
    #[arg(long, value_name = "WHICH", default_value = "any")]
    fail_on: FailOn,
    /// Exit with 1 if a known difference matched nothing
    #[arg(long)]
    deny_stale: bool,
    /// Only mutate the seeds, with no guidance: a baseline for measurements
    #[arg(long)]
    blind: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    formats: FormatFlags,
    /// How many findings to print with their diffs; the rest get a line each
    #[arg(long, value_name = "N", default_value_t = 25, help_heading = "Reports")]
    show: usize,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    /// All that --known does not cover
    Any,
    /// Those that `known add` has not accepted; --known is then known.toml by default
    New,
}

/// The two programs, and how they are compared.
#[derive(clap::Args)]
pub struct PairFlags {
    /// The PROGRAM that is taken to be right
    oracle: OsString,
    /// The PROGRAM that should behave like it
    candidate: OsString,
    /// What counts: exact, mirrorcode, no-stderr, or a list such as stdout,exit [default: exact]
    #[arg(long, value_name = "POLICY")]
    pub compare: Option<Policy>,
    /// A TOML file of differences that are meant; `mirrorfuzz known add` writes one
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// A native build of the oracle: differences that only WASI causes are set aside [default: the twin that `build` made]
    #[arg(long, value_name = "PROGRAM")]
    agree_with: Option<OsString>,
    /// The same for the candidate [default: the twin that `build` made]
    #[arg(long, value_name = "PROGRAM")]
    candidate_native: Option<OsString>,
    /// A sanitizer build of the oracle: findings on which its behaviour is undefined are set apart
    #[arg(long, value_name = "PROGRAM")]
    sanitized: Option<OsString>,
    /// An earlier build of the candidate: only the differences that it does not have are findings
    #[arg(long, value_name = "PROGRAM")]
    base: Option<OsString>,
    /// Check against no native build
    #[arg(long, conflicts_with_all = ["agree_with", "candidate_native"])]
    no_agree: bool,
    #[command(flatten)]
    runtime: RuntimeFlag,
}

/// What [`PairFlags`] name.
pub struct Pair {
    pub oracle: Program,
    pub candidate: Program,
    natives: [Option<Program>; 2],
    sanitized: Option<Program>,
    base: Option<Program>,
    policy: Policy,
    known: Known,
}

impl PairFlags {
    /// Opens the programs. The candidate may read neither the oracle nor `outputs`.
    pub fn open(
        &self,
        confinement: &ConfinementFlags,
        outputs: Vec<PathBuf>,
        ui: &Ui,
    ) -> Result<Pair> {
        let (known, warnings) =
            self.known.as_deref().map(Known::read).transpose()?.unwrap_or_default();
        ui.warn_each(&warnings);
        let trusted = confinement.opening();
        let oracle = Program::open(&self.oracle, &trusted)?;
        let native_of = |program: &Program, given: &Option<OsString>, opening| {
            let twin =
                if self.no_agree || given.is_some() { None } else { program.twin(&ui.watch)? };
            given.as_ref().or(twin.as_ref()).map(|spec| Program::open(spec, opening)).transpose()
        };
        let oracle_native = native_of(&oracle, &self.agree_with, &trusted)?;
        let mut secrets = oracle.secrets();
        let sanitized =
            self.sanitized.as_ref().map(|it| Program::open(it, &trusted)).transpose()?;
        secrets.extend(oracle_native.iter().chain(&sanitized).flat_map(Program::secrets));
        secrets.extend(outputs);
        let guarded = confinement.for_candidate(oracle.name(), secrets);
        // A program that is tried against itself, or against its twin, has nothing to be kept from.
        let is_candidate =
            |own: &Program| store::is_same(self.candidate.as_ref(), own.spec().as_ref());
        let is_own = [&oracle].into_iter().chain(&oracle_native).any(is_candidate);
        let opening = self.runtime.apply(if is_own { &trusted } else { &guarded }.clone());
        let candidate = Program::open(&self.candidate, &opening)?;
        ui.warn_each(candidate.confinement_gaps());
        let natives = [oracle_native, native_of(&candidate, &self.candidate_native, &guarded)?];
        let guarded = self.runtime.apply(guarded.clone());
        let base = self.base.as_ref().map(|it| Program::open(it, &guarded)).transpose()?;
        let policy = self.compare.clone().unwrap_or_default();
        Ok(Pair { oracle, candidate, natives, sanitized, base, policy, known })
    }
}

impl Pair {
    pub fn options(&self) -> Options<'_> {
        let (policy, known) = (self.policy.clone(), self.known.clone());
        let [agree_with, candidate_native] = self.natives.each_ref().map(Option::as_ref);
        let (sanitized, base) = (self.sanitized.as_ref(), self.base.as_ref());
        Options {
            policy,
            known,
            agree_with,
            candidate_native,
            sanitized,
            base,
            ..Options::default()
        }
    }
}

pub fn run(mut args: Args, ui: &Ui) -> Result<Exit> {
    if args.fail_on == FailOn::New && args.pair.known.is_none() {
        args.pair.known = Some(PathBuf::from(known::FILE)).filter(|file| file.exists());
    }
    if args.deny_stale && args.pair.known.is_none() {
        return Err(Error::bad_input(
            "--deny-stale needs a file of known differences; name it with --known",
        ));
    }
    let reports = || args.junit.iter().chain(args.formats.files());
    check_renderings(reports(), args.force)?;
    let outputs = reports().filter(|path| path.is_file()).chain([&args.output]);
    let pair = args.pair.open(&args.confinement, outputs.cloned().collect(), ui)?;
    let start = args.search.start(&pair.oracle, None, ui)?;
    let folder = Some(args.output.clone());
    let options = Options { folder, force: args.force, blind: args.blind, ..pair.options() };

    ui.wind_up_on_interrupt();
    let report = fuzz::fuzz(&pair.oracle, &pair.candidate, &start, &options, &ui.watch)?;
    let force: &[&str] = if args.force { &[] } else { &["--force"] };
    let replay = (!report.resumed).then(|| replay_command(start.seed, report.runs.max(1), force));
    let document = || render::with_next_steps(&report, args.show, &args.output, replay.as_deref());
    ui.result(&joined(&report, json!({ "replay": replay })), document)?;
    if let Some(path) = &args.junit {
        store::write_file(path, render::junit(&report, args.deny_stale)?.as_bytes())?;
    }
    args.formats.write(Readers::Anyone, document)?;
    Ok(if !report.findings.is_empty() {
        Exit::Differences
    } else if report.interrupted {
        // A gate must not pass on a search that was stopped.
        Exit::NoVerdict
    } else if args.deny_stale && report.stale().next().is_some() {
        Exit::Differences
    } else {
        Exit::Ok
    })
}
