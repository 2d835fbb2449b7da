//! `fuzz`: finds the differences between an oracle and a candidate.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mirrorfuzz::compare::Policy;
use mirrorfuzz::fuzz::{self, Known, Options, Report, render};
use mirrorfuzz::text::shell;
use mirrorfuzz::{Program, Result, store};
use serde::Serialize;

use super::flags::ConfinementFlags;
use super::output::check_rendering;
use super::search::{SearchFlags, native_twin, replay_command};
use super::{Exit, Ui};

/// Find where a candidate differs from an oracle, with one small case for each cause
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz fuzz jq gojq -o findings --time 60s\n  \
    mirrorfuzz fuzz tool.wasm ./rewrite -o findings --corpus seeds --docs README.md\n  \
    mirrorfuzz fuzz jq ./my-jq -o findings --known known.toml --junit fuzz.xml\n\n\
    Run it again on the same folder to recheck the findings and go on.")]
pub struct Args {
    #[command(flatten)]
    pair: PairFlags,
    /// The folder of the campaign, which is a suite of the findings; one that is there is resumed
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Start afresh in place of a campaign or suite that is there, and replace other files
    #[arg(long)]
    force: bool,
    /// Exit with 1 if a known difference matched nothing
    #[arg(long, requires = "known")]
    deny_stale: bool,
    /// Only mutate the seeds, with no guidance: a baseline for measurements
    #[arg(long)]
    blind: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// How many findings to print with their diffs; the rest get a line each
    #[arg(long, value_name = "N", default_value_t = 25, help_heading = "Reports")]
    show: usize,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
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
    /// A native build of the oracle: differences that only WASI causes are set aside [default: a catalogue entry's twin, if built]
    #[arg(long, value_name = "PROGRAM")]
    agree_with: Option<OsString>,
    /// The same for the candidate [default: a catalogue entry's twin, if built]
    #[arg(long, value_name = "PROGRAM")]
    candidate_native: Option<OsString>,
    /// Check against no native build
    #[arg(long, conflicts_with_all = ["agree_with", "candidate_native"])]
    no_agree: bool,
}

/// What [`PairFlags`] name.
pub struct Pair {
    pub oracle: Program,
    pub candidate: Program,
    natives: [Option<Program>; 2],
    policy: Policy,
    known: Known,
}

impl PairFlags {
    /// Opens the programs. The candidate may read neither the oracle nor `outputs`.
    pub fn open(&self, confinement: &ConfinementFlags, outputs: &[&Path], ui: &Ui) -> Result<Pair> {
        let (known, warnings) =
            self.known.as_deref().map(Known::read).transpose()?.unwrap_or_default();
        warnings.iter().for_each(|warning| ui.warn(warning));
        let trusted = confinement.opening();
        let oracle = Program::open(&self.oracle, &trusted)?;
        let native_of = |program: &Program, given: &Option<OsString>, opening| {
            let twin = if self.no_agree || given.is_some() { None } else { native_twin(program)? };
            given.as_ref().or(twin.as_ref()).map(|spec| Program::open(spec, opening)).transpose()
        };
        let oracle_native = native_of(&oracle, &self.agree_with, &trusted)?;
        let mut secrets = oracle.secrets();
        secrets.extend(oracle_native.iter().flat_map(Program::secrets));
        secrets.extend(outputs.iter().map(|path| path.to_path_buf()));
        let guarded = confinement.for_candidate(oracle.name(), secrets);
        // A program that is tried against itself, or against its twin, has nothing to be kept from.
        let is_own =
            [&oracle].into_iter().chain(&oracle_native).any(|own| self.candidate == own.spec());
        let candidate = Program::open(&self.candidate, if is_own { &trusted } else { &guarded })?;
        candidate.confinement_gaps().iter().for_each(|gap| ui.warn(gap));
        let natives = [oracle_native, native_of(&candidate, &self.candidate_native, &guarded)?];
        Ok(Pair {
            oracle,
            candidate,
            natives,
            policy: self.compare.clone().unwrap_or_default(),
            known,
        })
    }
}

impl Pair {
    pub fn options(&self) -> Options<'_> {
        let mut options = Options::default();
        (options.policy, options.known) = (self.policy.clone(), self.known.clone());
        [options.agree_with, options.candidate_native] =
            self.natives.each_ref().map(Option::as_ref);
        options
    }
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let reports = [&args.junit, &args.html].into_iter().flatten().map(PathBuf::as_path);
    for path in reports.clone() {
        check_rendering(path, args.force)?;
    }
    let outputs: Vec<&Path> =
        reports.filter(|path| path.is_file()).chain([args.output.as_path()]).collect();
    let pair = args.pair.open(&args.confinement, &outputs, ui)?;
    let start = args.search.start(&pair.oracle, None, ui)?;
    let mut options = pair.options();
    (options.folder, options.force, options.blind) =
        (Some(args.output.clone()), args.force, args.blind);

    ui.wind_up_on_interrupt();
    let report = fuzz::fuzz(&pair.oracle, &pair.candidate, &start, &options, &ui.watch)?;
    let force: &[&str] = if args.force { &[] } else { &["--force"] };
    let replay = (!report.resumed).then(|| replay_command(start.seed, report.runs.max(1), force));
    print(&report, replay, &args, ui)?;
    if let Some(path) = &args.junit {
        store::write_file(path, render::junit(&report, args.deny_stale)?.as_bytes())?;
    }
    if let Some(path) = &args.html {
        store::write_file(path, render::html(&report).as_bytes())?;
    }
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

fn print(report: &Report, replay: Option<String>, args: &Args, ui: &Ui) -> Result<()> {
    #[derive(Serialize)]
    struct WithReplay<'a> {
        #[serde(flatten)]
        report: &'a Report,
        replay: Option<String>,
    }
    if ui.json {
        return ui.print_json(&WithReplay { report, replay });
    }
    ui.print(render::terminal(report, args.show));
    if let Some(first) = report.findings.first() {
        let folder = shell::word(args.output.as_os_str().as_encoded_bytes());
        ui.print(format!(
            "In a diff, - is the oracle and + the candidate. The findings are a suite, in {folder}.\n\
             To accept a difference:\n  mirrorfuzz known add {folder} {} --reason '...'",
            first.id
        ));
    }
    if let Some(replay) = replay {
        ui.print(format!("To repeat this run:\n  {replay}"));
    }
    Ok(())
}
