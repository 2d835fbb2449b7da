//! `score`: runs a candidate on a suite, and reports.

mod probe;
mod recent;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mirrorfuzz_programs::score::Options;
use mirrorfuzz_programs::{ProgramKind, score};
use mirrorfuzz_suite::Suite;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::results::{Scorecard, Shard};
use mirrorfuzz_suite::store::{self, Readers};

use self::probe::{Probe, ProbeFlags};
use self::recent::RecentFailures;
use super::flags::{ConfinementFlags, LimitFlags, RuntimeFlag};
use super::output::{ResultFlags, check_renderings};
use super::{Exit, Ui};
use crate::fuzzer::Report;
use crate::{Error, Program, Result, report};

/// Score a candidate on a suite
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz score jq-suite ./my-jq --html report.html\n  \
    mirrorfuzz score jq-suite ./my-jq --failed --fail-fast\n  \
    mirrorfuzz score tests.jsonl submission.tar.gz --name jq --label model-a -o result.json")]
pub struct Args {
    /// A suite's folder, or a file of MirrorCode rows
    suite: PathBuf,
    /// The PROGRAM to score
    candidate: OsString,
    /// Score only the tests with this id or label, or in this group
    #[arg(long, value_name = "ID|LABEL", allow_hyphen_values = true)]
    only: Vec<String>,
    /// Score only the tests that failed last time, or that fail in RESULT; put it after CANDIDATE
    #[arg(long, value_name = "RESULT")]
    failed: Option<Option<PathBuf>>,
    /// Stop at the first test that fails
    #[arg(long, conflicts_with = "shard")]
    fail_fast: bool,
    /// Score the K-th of N shares of the tests; `merge` joins the results
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// What counts: exact, mirrorcode, no-stderr, or a list such as stdout,exit [default: the suite's]
    #[arg(long, value_name = "POLICY")]
    compare: Option<Policy>,
    /// The program's name (argv[0]), if the suite has none
    #[arg(long)]
    name: Option<String>,
    /// Show the names, cases and outputs of hidden tests
    #[arg(long)]
    reveal: bool,
    /// Take a folder with nothing to run as a submission that fails every test, not as a mistake
    #[arg(long)]
    allow_empty: bool,
    /// Who made the candidate, such as a model; `report` groups results by it
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    #[command(flatten)]
    runtime: RuntimeFlag,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    probe: ProbeFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

/// Where a result goes.
#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportFlags {
    #[command(flatten)]
    result: ResultFlags,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Mark each test as verified, gap, fixed or regressed since this result
    #[arg(long, value_name = "RESULT")]
    baseline: Option<PathBuf>,
    /// How many diffs to print
    #[arg(long, value_name = "N", default_value_t = 5)]
    show: usize,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let mut baseline = args.reports.prepare()?;
    let suite = Suite::open(&args.suite).map_err(|error| {
        if Suite::is_at(Path::new(&args.candidate)) && !Suite::is_at(&args.suite) {
            Error::bad_input("the suite comes first: `mirrorfuzz score SUITE CANDIDATE`")
        } else {
            error
        }
    })?;
    baseline.iter_mut().for_each(|baseline| baseline.follow_ids(&suite));
    let recent = RecentFailures::of(&args.suite, &args.candidate);
    let options = args.options(&suite, &recent)?;
    let none_failed = options.selection.among.as_ref().is_some_and(BTreeSet::is_empty);
    if none_failed && !ui.json && args.reports.files().next().is_none() {
        ui.print("No test failed last time.");
        return Ok(Exit::Ok);
    }
    let probe = args.probe.open(&suite, &args.confinement.opening(), ui)?;
    let candidate = args.open_candidate(&suite, probe.as_ref(), ui)?;
    let mut card = score::score(&suite, &candidate, &options, &ui.watch)
        .map_err(|error| error.at(args.suite.display()))?;
    card.label = args.label;
    if args.shard.is_none() {
        recent.update(&card);
    }
    // The score stands whatever becomes of the probe.
    let probed = probe.map_or(Ok(None), |probe| probe.run(&candidate, &card, ui));
    let found = probed.as_ref().ok().and_then(Option::as_ref);
    let readers = Readers::of(args.reveal && card.tests.iter().any(|test| test.hidden));
    let exit = args.reports.deliver(&mut card, baseline.as_ref(), found, readers, ui);
    probed.map_err(|error| error.at("the probe"))?;
    // The process is about to end, and freeing a large suite takes a tenth of the whole command.
    std::mem::forget((suite, card));
    exit
}

impl Args {
    fn options(&self, suite: &Suite, recent: &RecentFailures) -> Result<Options> {
        let mut options = Options::default();
        options.selection.only.clone_from(&self.only);
        options.selection.shard = self.shard;
        options.selection.among = match &self.failed {
            None => None,
            Some(Some(result)) => {
                let card = Scorecard::read(result)?;
                let name = &suite.manifest.world.name;
                if !name.is_empty() && card.suite.name != *name {
                    let other = &card.suite.name;
                    let message =
                        format!("this is a result for {other}, and the suite is for {name}");
                    return Err(Error::bad_input(message).at(result.display()));
                }
                Some(card.failures())
            }
            Some(None) => Some(recent.read().ok_or_else(|| {
                Error::bad_input(
                    "this candidate has not been scored on this suite here; \
                     score it once without --failed, or give --failed a RESULT",
                )
            })?),
        };
        self.limits.apply(options.limits.insert(suite.manifest.world.limits));
        options.policy.clone_from(&self.compare);
        options.name.clone_from(&self.name);
        options.reveal = self.reveal;
        options.fail_fast = self.fail_fast;
        Ok(options)
    }

    fn open_candidate(&self, suite: &Suite, probe: Option<&Probe>, ui: &Ui) -> Result<Program> {
        let manifest = &suite.manifest;
        let reference = match (manifest.world.name.as_str(), self.name.as_deref()) {
            ("", name) => name.unwrap_or_default(),
            (own, Some(name)) if own != name => {
                ui.warn(format_args!(
                    "the suite runs its program as `{own}`, so --name is ignored"
                ));
                own
            }
            (own, _) => own,
        };
        // A result that was revealed holds hidden tests.
        let results = [self.reports.baseline.clone(), self.failed.clone().flatten()];
        let results = results.into_iter().flatten().chain(self.reports.files().cloned());
        let results = results.filter(|path| !path.starts_with("/dev"));
        let suite_path = Suite::location(&self.suite).to_owned();
        let mut opening = self.confinement.for_candidate(reference, results.chain([suite_path]));
        opening.secrets.extend(probe.into_iter().flat_map(Probe::secrets));
        opening.allow_empty = self.allow_empty;
        let candidate =
            Program::open_for(suite, &self.candidate, &self.runtime.apply(opening.clone()))?;
        self.reports.spare(&candidate)?;
        ui.warn_each(candidate.confinement_gaps());
        if reference.is_empty() && candidate.kind() == ProgramKind::Native && !opening.unconfined {
            ui.warn(
                "the suite names no program, so an installed copy of the reference is not kept \
                 from the candidate; give --name",
            );
        }
        if manifest.world.host > crate::World::HOST_VERSION && candidate.module().is_some() {
            ui.warn(format_args!(
                "the suite was recorded under host version {}, and this is {}; \
                 install a newer mirrorfuzz",
                manifest.world.host,
                crate::World::HOST_VERSION
            ));
        }
        Ok(candidate)
    }
}

impl ReportFlags {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.result.files().chain(&self.junit)
    }

    /// Fails now on what `deliver` would refuse after the work, and reads the baseline.
    pub fn prepare(&self) -> Result<Option<Scorecard>> {
        self.result.check()?;
        check_renderings(self.junit.iter(), self.result.force)?;
        self.baseline.as_deref().map(Scorecard::read).transpose()
    }

    /// Refuses to replace a file of `program`, which a `program.toml` may name in place of the
    /// command line.
    fn spare(&self, program: &Program) -> Result<()> {
        let own = program.secrets();
        let taken = self.files().find(|path| own.iter().any(|own| store::is_same(path, own)));
        taken.map_or(Ok(()), |path| {
            let message = format!("it is a file of {}; choose another path", program.spec());
            Err(Error::bad_input(message).at(path.display()))
        })
    }

    /// Prints a result with what a probe found beside it, and writes each report that was asked for.
    pub fn deliver(
        &self,
        card: &mut Scorecard,
        baseline: Option<&Scorecard>,
        probe: Option<&Report>,
        readers: Readers,
        ui: &Ui,
    ) -> Result<Exit> {
        #[derive(serde::Serialize)]
        struct Probed<'a> {
            #[serde(flatten)]
            card: &'a Scorecard,
            #[serde(skip_serializing_if = "Option::is_none")]
            probe: Option<&'a Report>,
        }
        if let Some((baseline, path)) = baseline.zip(self.baseline.as_ref()) {
            card.set_baseline(baseline).map_err(|error| error.at(path.display()))?;
        }
        let document = || report::score::document(card, probe, self.show);
        self.result.deliver(&Probed { card, probe }, document, readers, ui)?;
        if let Some(path) = &self.junit {
            store::write_file_for(readers, path, report::score::junit(card)?.as_bytes())?;
        }
        Ok(match card {
            Scorecard { invalid: 1.., .. } => Exit::NoVerdict,
            Scorecard { failed: 1.., .. } => Exit::Differences,
            _ => Exit::Ok,
        })
    }
}
