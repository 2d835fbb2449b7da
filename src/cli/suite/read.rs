//! The `suite` commands that change nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::{Suite, Test};
use serde_json::json;

use crate::cli::output::joined;
use crate::cli::{Exit, Ui};
use crate::report::suite::{LabelCount, Standing};
use crate::report::{self, path_word};
use crate::{Error, Result};

/// List a suite's tests, hidden ones too
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    mirrorfuzz suite list jq-suite hidden\n  \
    mirrorfuzz suite list jq-suite -- --tab")]
pub struct List {
    suite: PathBuf,
    /// Only the tests with these ids or labels, or in these groups
    #[arg(value_name = "ID|LABEL")]
    tests: Vec<String>,
    /// Count the tests that have each label instead
    #[arg(long)]
    labels: bool,
}

/// Show tests as commands with their expected outcomes, or with no ID, the suite's settings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mirrorfuzz suite show jq-suite 3f2a9c")]
pub struct Show {
    suite: PathBuf,
    /// Ids, the start of an id, labels or groups
    #[arg(value_name = "ID|LABEL")]
    tests: Vec<String>,
}

/// Write one test as a folder with a run.sh, ready for a debugger
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    mirrorfuzz suite extract jq-suite 3f2a9c -o bug\n  \
    UNDER=gdb bug/run.sh ./my-jq")]
pub struct Extract {
    suite: PathBuf,
    /// The test's id, or the start of it
    id: String,
    /// A new or empty folder [default: test-ID]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace a test that was extracted there before
    #[arg(long)]
    force: bool,
}

/// Show what changed from one suite to another; exits with 1 if anything did
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mirrorfuzz suite diff jq-1.6-suite jq-1.7-suite")]
pub struct Diff {
    old: PathBuf,
    new: PathBuf,
}

fn find<'a>(suite: &'a Suite, path: &Path, words: &[String]) -> Result<Vec<&'a Test>> {
    suite.find(words).map_err(|error| error.at(path.display()))
}

impl List {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let suite = Suite::open(&self.suite)?;
        let tests = find(&suite, &self.suite, &self.tests)?;
        let standing = &Standing::of(&suite);
        if self.labels {
            let counts = label_counts(&tests);
            let json = joined(standing, json!({"labels": counts}));
            return ui.result(&json, || report::suite::labels(&counts, standing));
        }
        let ids = suite.public_ids();
        let rows =
            tests.iter().map(|test @ Test { id, name, steps, labels, hidden, duals, tier }| {
                json!({
                    "id": id, "name": name, "labels": labels, "hidden": hidden, "duals": duals,
                    "public_id": ids.of(test), "tier": tier, "steps": steps.len(),
                })
            });
        let json = joined(standing, json!({"tests": Vec::from_iter(rows)}));
        ui.result(&json, || report::suite::list(&tests, standing))
    }
}

fn label_counts<'a>(tests: &[&'a Test]) -> BTreeMap<&'a str, LabelCount> {
    let mut counts: BTreeMap<&str, LabelCount> = BTreeMap::new();
    for test in tests {
        for label in test.features() {
            let LabelCount { visible, hidden } = counts.entry(label).or_default();
            *if test.hidden { hidden } else { visible } += 1;
        }
    }
    counts
}

impl Show {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let suite = Suite::open(&self.suite)?;
        if !self.tests.is_empty() {
            let tests = find(&suite, &self.suite, &self.tests)?;
            return ui.result(&json!({"tests": tests}), || report::suite::tests(&suite, tests));
        }
        let (manifest, world) = (&suite.manifest, &suite.manifest.world);
        let settings = json!({
            "name": world.name,
            "oracle": {"name": manifest.oracle_name, "digest": manifest.oracle_digest},
            "compare": manifest.policy,
            "host": world.host,
            "clock": world.clock,
            "random": world.random,
            "env": world.env,
            "limits": world.limits,
            "scope": manifest.scope,
            "docs": Vec::from_iter(manifest.docs.keys()),
        });
        ui.result(&joined(Standing::of(&suite), settings), || report::suite::settings(&suite))
    }
}

impl Extract {
    pub fn run(self, ui: &Ui) -> Result<()> {
        let suite = Suite::open(&self.suite)?;
        let test = match find(&suite, &self.suite, std::slice::from_ref(&self.id))?[..] {
            [test] => test,
            ref tests => {
                let (id, tests) = (&self.id, counted(tests.len(), "test"));
                return Err(Error::bad_input(format!("`{id}` names {tests}; give the id of one")));
            }
        };
        let plain_id =
            || test.id.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
        let folder =
            self.output.unwrap_or_else(|| format!("test-{}", String::from_iter(plain_id())).into());
        suite.extract(test, &folder, self.force)?;
        let script = path_word(&folder.join("run.sh"));
        ui.say(format_args!("Wrote {}. Run it with: {script} PROGRAM", folder.display()));
        ui.print_json(&json!({"id": test.id, "path": folder.to_string_lossy()}))
    }
}

impl Diff {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        let diff = Suite::open(&self.old)?.diff(&Suite::open(&self.new)?);
        ui.result(&diff, || report::suite::diff(&diff))?;
        Ok(if diff.is_empty() { Exit::Ok } else { Exit::Differences })
    }
}
