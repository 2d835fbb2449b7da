//! The `suite` commands that rewrite a suite, each in one atomic step.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mirrorfuzz_programs::score::verify_oracle;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::text::{counted, one_line};
use mirrorfuzz_suite::{Draft, Suite, Tier};
use serde::Serialize;

use super::warn_left_out;
use crate::cli::Ui;
use crate::cli::case::CaseFlags;
use crate::cli::flags::{ConfinementFlags, LimitFlags};
use crate::cli::output::joined;
use crate::curate::Curated;
use crate::report::suite::{MOST_LISTED, Standing};
use crate::{Error, Program, Result, curate, report};

/// The suite that a command changes.
#[derive(clap::Args)]
struct Target {
    suite: PathBuf,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What a test can be given.
#[derive(clap::Args)]
struct Marks {
    /// Add this label
    #[arg(long, visible_alias = "add", value_name = "LABEL", allow_hyphen_values = true)]
    label: Vec<String>,
    /// Give it this name
    #[arg(long, allow_hyphen_values = true)]
    name: Option<String>,
    /// hard; wording (stderr is only a preference); or preference (all of it is)
    #[arg(long)]
    tier: Option<Tier>,
    /// Withhold it
    #[arg(long, conflicts_with = "visible")]
    hidden: bool,
    /// Show it
    #[arg(long)]
    visible: bool,
    /// For a hidden test, a visible one that shows the same behaviour
    #[arg(long, value_name = "ID")]
    dual: Vec<String>,
}

/// Add cases, another suite's tests, or the findings of `fuzz`
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz suite add jq-suite --oracle jq --label limit -- -n '[limit(0; 1, 2)]'\n  \
    mirrorfuzz suite add jq-suite cases.jsonl --oracle jq\n  \
    mirrorfuzz suite add jq-suite findings --only 3f2a9c --oracle jq --hidden --with-dual")]
pub struct Add {
    #[command(flatten)]
    target: Target,
    /// A file of cases or rows, another suite, or the folder of a `fuzz` campaign
    #[arg(required_unless_present_any = typed_case(), conflicts_with_all = typed_case())]
    from: Option<PathBuf>,
    /// From a suite, take only the tests with this id or label, or in this group
    #[arg(long, value_name = "ID|LABEL", allow_hyphen_values = true, requires = "from")]
    only: Vec<String>,
    /// The suite's oracle, which records every outcome [default: take the outcomes that rows have]
    #[arg(long)]
    oracle: Option<OsString>,
    /// Also add a test of the same behaviour on other values, on the other side of the split
    #[arg(long, requires = "oracle")]
    with_dual: bool,
    #[command(flatten)]
    marks: Marks,
    /// The standard input of one case
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    #[command(flatten)]
    case: CaseFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

/// The flags with which one case is typed in.
fn typed_case() -> impl Iterator<Item = &'static str> {
    CaseFlags::IDS.into_iter().chain(["stdin"])
}

/// Remove tests. The others keep their ids
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mirrorfuzz suite drop jq-suite 3f2a9c 77b01e")]
pub struct Drop {
    #[command(flatten)]
    target: Target,
    /// Ids, the start of an id, labels or groups
    #[arg(required = true, value_name = "ID|LABEL")]
    tests: Vec<String>,
}

/// Change the labels, name, tier or side of tests
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mirrorfuzz suite relabel jq-suite 3f2a9c --tier wording --label parser"
)]
pub struct Relabel {
    #[command(flatten)]
    target: Target,
    /// Ids, the start of an id, labels or groups
    #[arg(required = true, value_name = "ID|LABEL")]
    tests: Vec<String>,
    #[command(flatten)]
    marks: Marks,
    /// Take this label away
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    remove: Vec<String>,
}

/// Record every outcome afresh, as for a new version of the oracle
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mirrorfuzz suite rerecord jq-suite --oracle jq-1.8.wasm --dry-run"
)]
pub struct Rerecord {
    #[command(flatten)]
    target: Target,
    /// The PROGRAM that becomes the suite's oracle
    #[arg(long)]
    oracle: OsString,
    /// What counts from now on [default: as before]
    #[arg(long, value_name = "POLICY")]
    compare: Option<Policy>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    confinement: ConfinementFlags,
}

/// Accept a suite that was edited by hand, giving it new digests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mirrorfuzz suite seal jq-suite")]
pub struct Seal {
    suite: PathBuf,
}

impl Target {
    fn change<T>(&self, change: impl FnOnce(&mut Suite) -> Result<T>) -> Result<(T, Standing)> {
        let change = |suite: &mut Suite| {
            let answer = change(suite).map_err(|error| error.at(self.suite.display()))?;
            Ok((answer, Standing::of(suite)))
        };
        if self.dry_run {
            change(&mut Suite::open(&self.suite)?)
        } else {
            Suite::update(&self.suite, change)
        }
    }

    /// Makes a change, and names the tests that it is `done` to, or in a dry run would `verb`.
    fn curate(
        &self,
        [verb, done]: [&str; 2],
        ui: &Ui,
        change: impl FnOnce(&mut Suite) -> Result<Curated>,
    ) -> Result<()> {
        let (curated, standing) = self.change(change)?;
        warn_left_out(&curated.left_out, ui);
        if !curated.without_dual.is_empty() {
            ui.warn(format_args!(
                "no visible dual is left for these hidden tests, so they may be unfair: {}",
                listed(&curated.without_dual)
            ));
        }
        let tests = counted(curated.tests.len(), "test");
        let done = if self.dry_run { &format!("Would {verb}") } else { done };
        ui.say(format!("{done} {tests}: {}", listed(&curated.tests)).trim_end_matches([':', ' ']));
        self.conclude(&standing, curated, ui)
    }

    fn conclude(&self, standing: &Standing, change: impl Serialize, ui: &Ui) -> Result<()> {
        let has = if self.dry_run { "is unchanged, and would have" } else { "now has" };
        ui.result(&joined(standing, change), || {
            format!("{} {has} {standing}", self.suite.display())
        })
    }
}

fn listed(ids: &[String]) -> String {
    let more = if ids.len() > MOST_LISTED { " …" } else { "" };
    one_line(ids[..ids.len().min(MOST_LISTED)].join(" ").as_bytes()) + more
}

impl Marks {
    fn change(self, remove: Vec<String>) -> curate::Relabel {
        let hidden = (self.hidden || self.visible).then_some(self.hidden);
        let Self { label: add, name, tier, dual: duals, .. } = self;
        curate::Relabel { add, remove, name, tier, duals, hidden }
    }
}

impl Add {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let mut drafts = match &self.from {
            Some(from) => chosen_drafts(from, &self.only)?,
            None => {
                let read = |path: &PathBuf| {
                    std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))
                };
                let stdin = self.stdin.as_ref().map(read).transpose()?.unwrap_or_default();
                vec![Draft::of_case(self.case.read(|| Ok(stdin))?)]
            }
        };
        let opening = self.confinement.opening();
        let change = self.marks.change(Vec::new());
        let mut shown = None;
        self.target.curate(["add", "Added"], ui, |suite| {
            let oracle =
                self.oracle.map(|spec| Program::open_for(suite, &spec, &opening)).transpose()?;
            if let Some(oracle) = &oracle {
                verify_oracle(suite, oracle)?;
                drafts.iter_mut().for_each(Draft::forget_outcomes);
            } else {
                // No one build is known to give all the outcomes any more.
                suite.manifest.oracle_digest = None;
            }
            let added =
                curate::add(suite, drafts, &change, oracle.as_ref(), self.with_dual, &ui.watch)?;
            // Nobody has seen the outcome of a typed case yet, and it may only say that a file is missing.
            if self.from.is_none() && !added.tests.is_empty() {
                let tests = suite.tests.iter().filter(|test| added.tests.contains(&test.id));
                shown = Some(report::suite::tests(suite, tests));
            }
            Ok(added)
        })?;
        shown.iter().for_each(|tests| ui.say(format_args!("\n{tests}")));
        Ok(())
    }
}

fn chosen_drafts(from: &Path, only: &[String]) -> Result<Vec<Draft>> {
    if only.is_empty() {
        return Ok(Draft::read_all(from)?.1);
    }
    let source = Suite::open(from)?;
    let tests = source.find(only).map_err(|error| error.at(from.display()))?;
    Ok(source.drafts(tests.into_iter().cloned()))
}

impl Drop {
    pub fn run(self, ui: &Ui) -> Result<()> {
        self.target.curate(["drop", "Dropped"], ui, |suite| curate::drop_tests(suite, &self.tests))
    }
}

impl Relabel {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let change = self.marks.change(self.remove);
        if change == curate::Relabel::default() {
            return Err(Error::bad_input(
                "say what to change: --label, --remove, --name, --tier, --hidden, --visible or --dual",
            ));
        }
        self.target
            .curate(["change", "Changed"], ui, |suite| curate::relabel(suite, &self.tests, &change))
    }
}

impl Rerecord {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let (diff, standing) = self.target.change(|suite| {
            let oracle = Program::open_for(suite, &self.oracle, &self.confinement.opening())?;
            let before = suite.clone();
            self.limits.apply(&mut suite.manifest.world.limits);
            if let Some(policy) = self.compare {
                suite.manifest.policy = policy;
            }
            curate::rerecord(suite, &oracle, &ui.watch)?;
            self.limits.apply(&mut suite.manifest.world.limits);
            Ok(before.diff(suite))
        })?;
        ui.say(report::suite::diff(&diff));
        self.target.conclude(&standing, diff, ui)
    }
}

impl Seal {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let standing = Standing::of(&Suite::seal(&self.suite)?);
        ui.result(&standing, || format!("{} now has {standing}", self.suite.display()))
    }
}
