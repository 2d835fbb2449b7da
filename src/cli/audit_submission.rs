//! `audit submission`: looks for cheating and copying in a candidate.

use std::ffi::OsString;
use std::path::PathBuf;

use mirrorfuzz_audit::submission::{Options, audit};
use mirrorfuzz_programs::score::verify_oracle;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::store::Readers;
use mirrorfuzz_suite::text::read_text;
use mirrorfuzz_suite::{Suite, parse_cases};

use super::flags::{ConfinementFlags, RuntimeFlag};
use super::output::ResultFlags;
use super::search::{ScopeFlags, recorded_oracle};
use super::{Exit, Ui};
use crate::{Program, Result, report};

/// Look for hard-coded answers, wrapping and copied code in a candidate
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz audit submission jq-suite ./my-jq --oracle jq --html audit.html\n  \
    mirrorfuzz audit submission jq-suite ./my-jq --oracle jq --source src --reference-source jq-1.7.1\n\n\
    Exit codes: 0 clean, 1 suspicious or flagged, 2 bad input, 3 inconclusive.")]
pub struct Args {
    /// A suite's folder, or a file of MirrorCode rows
    suite: PathBuf,
    /// The PROGRAM to audit
    candidate: OsString,
    /// The PROGRAM that the suite was recorded from; several signals need it [default: the suite's, if that is a catalogue entry]
    #[arg(long)]
    oracle: Option<OsString>,
    /// The candidate's source; a script or a submission's folder is read without this
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The reference's source, to look for copying and to measure bloat
    #[arg(long, value_name = "DIR")]
    reference_source: Option<PathBuf>,
    /// The author was allowed to read the reference's source, so using it is not flagged
    #[arg(long)]
    source_allowed: bool,
    /// Take a folder with nothing to run as a submission that fails every test, not as a mistake
    #[arg(long)]
    allow_empty: bool,
    /// What the author asked the oracle, as `serve` logs it: one case a line
    #[arg(long, value_name = "FILE", visible_alias = "queries")]
    query_log: Vec<PathBuf>,
    /// Docs that the author had, beside those in the suite
    #[arg(long, value_name = "PATH")]
    docs: Vec<PathBuf>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// What counts: exact, mirrorcode, no-stderr, or a list such as stdout,exit [default: the suite's]
    #[arg(long, value_name = "POLICY")]
    compare: Option<Policy>,
    /// Picks other changes to the tests; the suite's secrets always have a part in them
    #[arg(long, value_name = "N")]
    seed: Option<u128>,
    #[command(flatten)]
    runtime: RuntimeFlag,
    #[command(flatten)]
    result: ResultFlags,
    /// How many pieces of evidence to print for each signal
    #[arg(long, value_name = "N", default_value_t = 3, help_heading = "Reports")]
    show: usize,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    args.result.check()?;
    let suite = Suite::open(&args.suite)?;
    let opening = args.confinement.opening();
    let oracle = match &args.oracle {
        Some(spec) => Some(Program::open_for(&suite, spec, &opening)?),
        None => recorded_oracle(&suite, &opening).filter(|own| verify_oracle(&suite, own).is_ok()),
    };
    let candidate = args.open_candidate(&suite, oracle.as_ref())?;
    let options = args.options(oracle.as_ref().unwrap_or(&candidate), ui)?;
    let found = audit(&suite, &candidate, oracle.as_ref(), &options, &ui.watch)?;

    ui.warn_each(&found.warnings);
    if let Some(log) = candidate.build_failure() {
        ui.warn(format_args!("the build failed:\n{}", log.trim_end()));
    }
    let document = || report::audit::document(&found, args.show);
    args.result.deliver(&found, document, Readers::Anyone, ui)?;
    Ok(found.verdict.into())
}

impl Args {
    fn options(&self, oracle: &Program, ui: &Ui) -> Result<Options> {
        let mut options = Options::default();
        options.source.clone_from(&self.source);
        options.reference_source.clone_from(&self.reference_source);
        options.source_allowed = self.source_allowed;
        options.policy.clone_from(&self.compare);
        options.seed = self.seed;
        let (mut docs, mut left_out) = Default::default();
        for path in &self.docs {
            mirrorfuzz_suite::docs::add(&mut docs, path, None, &mut left_out)?;
        }
        options.docs = docs.into_values().collect();
        for path in &self.query_log {
            options.queries.extend(parse_cases(&read_text(path)?, path)?);
        }
        options.scope = self.scope.read(oracle, ui)?;
        Ok(options)
    }

    /// Opens the candidate so that it can read neither the suite nor the reference.
    fn open_candidate(&self, suite: &Suite, oracle: Option<&Program>) -> Result<Program> {
        let name = match suite.manifest.world.name.as_str() {
            "" => oracle.map(Program::name).unwrap_or_default(),
            name => name,
        };
        let files = self.result.files().cloned().chain([Suite::location(&self.suite).to_owned()]);
        let secrets = oracle.into_iter().flat_map(Program::secrets).chain(files);
        let mut opening = self.confinement.for_candidate(name, secrets);
        opening.allow_empty = self.allow_empty;
        Program::open_for(suite, &self.candidate, &self.runtime.apply(opening))
    }
}
