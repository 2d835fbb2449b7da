//! How each behaviour stands against an earlier version of the candidate.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Scorecard, TestResult, TestVerdict};
use crate::suite::Suite;
use crate::{Error, Result};

/// Where one behaviour stands. A feature has the worst status among its tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It passes, and did not fail in the baseline.
    Verified,
    /// It passes, and failed in the baseline.
    Fixed,
    /// It fails, and is not known ever to have passed.
    Gap,
    /// It fails, and passed in the baseline or in one of the baseline's own.
    Regressed,
}

/// The statuses of a [`Scorecard`]'s tests, summed up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// The digest of the baseline's verdicts.
    pub baseline: String,
    pub verified: usize,
    pub fixed: usize,
    pub gap: usize,
    pub regressed: usize,
    pub features: BTreeMap<String, Change>,
}

impl Scorecard {
    /// Makes an earlier result fit to be a baseline on `suite`, by giving its tests the ids that
    /// they have there. A test's id changes when it is hidden or shown, or the suite's secret does.
    pub fn follow_ids(&mut self, suite: &Suite) {
        let now = suite.public_ids().earlier();
        for test in &mut self.tests {
            if let Some(id) = now.get(&test.id) {
                test.id.clone_from(id);
            }
        }
    }

    /// Gives each test its status against an earlier result, which may be from an earlier version
    /// of the suite too; see [`Scorecard::follow_ids`].
    pub fn set_baseline(&mut self, baseline: &Self) -> Result<()> {
        // Two whole runs of one suite list the same tests in one order, under whatever ids.
        let in_step =
            baseline.suite.digest == self.suite.digest && baseline.is_whole() && self.is_whole();
        let named = if in_step { &self.tests } else { &baseline.tests };
        let before: FxHashMap<String, &TestResult> =
            named.iter().map(|test| test.id.clone()).zip(&baseline.tests).collect();
        // Suites of different programs may share an id, such as that of `--help`.
        let related = baseline.suite.digest == self.suite.digest
            || (baseline.suite.name == self.suite.name
                && self.tests.iter().any(|test| before.contains_key(test.id.as_str())));
        if !related {
            return Err(Error::bad_input(
                "the baseline has no test in common with this suite; give a result of the same suite",
            ));
        }
        for test in &mut self.tests {
            let old = before.get(test.id.as_str()).map(|old| (old.verdict, old.status));
            test.status = match (test.verdict, old) {
                (TestVerdict::Invalid, _) => None,
                (TestVerdict::Pass, Some((TestVerdict::Fail, _))) => Some(Change::Fixed),
                (TestVerdict::Pass, _) => Some(Change::Verified),
                (
                    TestVerdict::Fail,
                    Some((TestVerdict::Pass, _) | (_, Some(Change::Regressed))),
                ) => Some(Change::Regressed),
                (TestVerdict::Fail, _) => Some(Change::Gap),
            };
        }
        self.ledger = Some(Ledger::of(&self.tests, baseline.digest.clone()));
        Ok(())
    }
}

impl Ledger {
    pub fn of(tests: &[TestResult], baseline: String) -> Self {
        let mut ledger = Self { baseline, ..Self::default() };
        for (test, status) in tests.iter().filter_map(|test| Some((test, test.status?))) {
            *match status {
                Change::Verified => &mut ledger.verified,
                Change::Fixed => &mut ledger.fixed,
                Change::Gap => &mut ledger.gap,
                Change::Regressed => &mut ledger.regressed,
            } += 1;
            for label in &test.labels {
                let worst = ledger.features.entry(label.clone()).or_insert(status);
                *worst = status.max(*worst);
            }
        }
        ledger
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "verified",
            Self::Fixed => "fixed",
            Self::Gap => "gap",
            Self::Regressed => "regressed",
        })
    }
}
