//! The result of a scoring, as it is stored and as every report reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{AddAssign, Not};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Change, Ledger, Shard};
use crate::compare::{Diff, Policy};
use crate::{Error, Limits, Result, text};

/// The version of a result's JSON form.
pub const FORMAT: u32 = 1;

/// How one candidate did on one suite. It holds no seed, and unless they were revealed, nothing
/// of a hidden test but its public id, its verdict and the labels that visible tests have too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    pub format: u32,
    /// Tests that were run: the sum of the next three.
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    /// Tests that the harness could not judge.
    pub invalid: usize,
    /// Tests that the sandbox's Python could not finish, and that were run again natively.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ran_natively: usize,
    /// Whether every test of the suite was run, and passes.
    pub solved: bool,
    /// The blake3 digest, in hex, of the ids and verdicts in `tests`.
    pub digest: String,
    /// Who or what made the candidate, such as a model. Reports group results by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The suite, and the rules under which it was scored.
    pub suite: SuiteInfo,
    pub candidate: CandidateInfo,
    /// The share of the tests that this is, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// For a shard, the digest of the ids that all shards together cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// The second score: the tests that have a preference, and how many met it.
    pub preferences: Tally,
    /// The score in each of [`GROUPS`](crate::suite::GROUPS).
    pub groups: BTreeMap<String, Tally>,
    /// The score among the tests that have each label.
    pub features: BTreeMap<String, Tally>,
    /// What changed since a baseline, if one was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
    /// Each test that was run, in the suite's order.
    pub tests: Vec<TestResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuiteInfo {
    pub name: String,
    /// [`Suite::digest`](crate::suite::Suite::digest).
    pub digest: String,
    pub tests: usize,
    /// The version of the WASI host that did the scoring.
    pub host: u32,
    /// The policy that applied.
    pub compare: Policy,
    /// The limits that applied.
    pub limits: Limits,
    /// Whether the policy or the limits were not the suite's own.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub overridden: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CandidateInfo {
    /// What the user named.
    pub name: String,
    /// The digest of all that makes it up.
    pub digest: String,
    pub kind: ProgramKind,
    pub confinement: String,
    /// Where that confinement fell short of the usual, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confinement_gaps: Vec<String>,
    /// The paths that `--allow` let it read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    pub limited_by: LimitedBy,
    /// The end of the log, if it failed to build.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProgramKind {
    /// As a WASI preview 1 module, which is limited by fuel.
    Module,
    /// As a WASI preview 2 component.
    Component,
    Native,
}

impl std::fmt::Display for ProgramKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What stops a run that does not end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitedBy {
    /// This gives the same verdicts on every machine.
    Fuel,
    /// This may not.
    Time,
}

/// How many of some tests pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub total: usize,
    pub passed: usize,
    /// Those that the harness could not judge.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub invalid: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// Its [public id](crate::suite::PublicIds::of).
    pub id: String,
    pub verdict: TestVerdict,
    /// Whether its preference was met, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preference: Option<Preference>,
    /// How it stands against the baseline, if one was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Change>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub hidden: bool,
    /// Its name, if that may be shown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Those of its [features](crate::row::Test::features) that may be shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// What differs: `stdout`, `stderr` and `files`, and for the ending one of `rejects` (only the
    /// oracle exits with 0), `accepts` (only the candidate does), `exit`, `crash`, `limit` and `build`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differs: Vec<String>,
    /// The start of what the candidate said, if it rejected the case or crashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The case and a diff. Only a bounded number of tests have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Detail>>,
    /// Why the harness could not judge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether that is for want of something that the test asks for, so that no second try would help.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub lacking: bool,
    /// Whether the sandbox's Python could not finish it, so that the verdict is from a native run.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ran_natively: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestVerdict {
    /// All that decides the solve is as expected.
    Pass,
    /// Something that decides the solve is not.
    Fail,
    /// The harness could not judge.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    Met,
    Missed,
}

/// A difference, as a person needs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    /// Each step as a shell command, up to the one that differs. A long one is cut short.
    pub commands: Vec<String>,
    /// How the last of them differs.
    pub diff: Diff,
    /// Whether the run was cut short, as it had already written too much to pass.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stopped_early: bool,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Tally {
    pub fn failed(self) -> usize {
        self.total.saturating_sub(self.passed).saturating_sub(self.invalid)
    }

    pub fn count(&mut self, verdict: TestVerdict) {
        self.total += 1;
        self.passed += usize::from(verdict == TestVerdict::Pass);
        self.invalid += usize::from(verdict == TestVerdict::Invalid);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.total = self.total.saturating_add(other.total);
        self.passed = self.passed.saturating_add(other.passed);
        self.invalid = self.invalid.saturating_add(other.invalid);
    }
}

impl Scorecard {
    /// Reads what `score --json` wrote, and checks its counts and digest against its verdicts.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read_text(path)?).map_err(|error| error.at(path.display()))
    }

    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let parsed = serde_json::from_str::<Self>(json);
        let format = match &parsed {
            Ok(card) => card.format,
            Err(_) => serde_json::from_str(json).map_or(FORMAT, |Version { format }| format),
        };
        if format != FORMAT {
            return Err(Error::bad_input(format!(
                "the result has format {format}, and this mirrorfuzz reads format {FORMAT}; \
                 install a newer one"
            )));
        }
        let mut card = parsed.map_err(|cause| {
            Error::bad_input(format!("not a result of `mirrorfuzz score --json`: {cause}"))
        })?;
        let sums = |card: &Self| {
            let counts = [card.total, card.passed, card.failed, card.invalid];
            (counts, card.solved, card.preferences, card.digest.clone())
        };
        let claimed = sums(&card);
        card.sum_up();
        if claimed != sums(&card) {
            return Err(Error::bad_input(
                "its counts or its digest do not match its verdicts, so it was edited or damaged; \
                 score the candidate again",
            ));
        }
        Ok(card)
    }

    /// The public ids of the tests that do not pass.
    pub fn failures(&self) -> BTreeSet<String> {
        let failures = self.tests.iter().filter(|test| test.verdict != TestVerdict::Pass);
        failures.map(|test| test.id.clone()).collect()
    }

    /// Whether every test of the suite was run.
    pub fn is_whole(&self) -> bool {
        self.total == self.suite.tests
    }

    /// Derives the counts, the features and the digest from `tests`.
    pub fn sum_up(&mut self) {
        let (mut all, mut preferences) = (Tally::default(), Tally::default());
        let mut features: BTreeMap<&str, Tally> = BTreeMap::new();
        let mut lines = String::new();
        for test in &self.tests {
            all.count(test.verdict);
            for label in &test.labels {
                features.entry(label).or_default().count(test.verdict);
            }
            preferences.total += usize::from(test.preference.is_some());
            preferences.passed += usize::from(test.preference == Some(Preference::Met));
            let verdict = match test.verdict {
                TestVerdict::Pass => " pass",
                TestVerdict::Fail => " fail",
                TestVerdict::Invalid => " invalid",
            };
            let preference = match test.preference {
                Some(Preference::Met) => " met",
                Some(Preference::Missed) => " missed",
                None => "",
            };
            lines.extend([&test.id, verdict, preference, "\n"]);
        }
        self.features = features.into_iter().map(|(label, tally)| (label.into(), tally)).collect();
        (self.total, self.passed, self.invalid) = (all.total, all.passed, all.invalid);
        self.failed = all.failed();
        self.ran_natively = self.tests.iter().filter(|test| test.ran_natively).count();
        self.preferences = preferences;
        self.solved = all.total > 0 && all.passed == all.total && self.is_whole();
        self.digest = blake3::hash(lines.as_bytes()).to_string();
    }
}
