//! What changed from one suite to another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::digest::of_text;
use super::{Manifest, Suite, Test};
use crate::compare::{Diff, Mismatch, Policy};

/// The differences between two suites. Tests are matched by id, whichever secret keys it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SuiteDiff {
    /// The old and the new value of each setting that differs.
    pub settings: BTreeMap<&'static str, [String; 2]>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The tests that both have, in different forms.
    pub changed: Vec<ChangedTest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ChangedTest {
    pub id: String,
    /// Some of `case`, `outcome`, `name`, `labels`, `hidden`, `duals` and `tier`; and `modes` if only
    /// one of the two compares them.
    pub changed: Vec<&'static str>,
    /// The first outcome that changed, with the old one as the expected side.
    pub diff: Diff,
}

impl SuiteDiff {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[doc(hidden)]
impl Suite {
    pub fn diff(&self, new: &Self) -> SuiteDiff {
        let (old_tests, new_tests) = (self.by_identity(), new.by_identity());
        let old_by_identity: BTreeMap<&str, &Test> =
            old_tests.iter().map(|(identity, test)| (&**identity, *test)).collect();
        let kept: BTreeSet<&str> = new_tests.iter().map(|(identity, _)| &**identity).collect();
        let mut diff = SuiteDiff::default();
        for (identity, test) in &new_tests {
            match old_by_identity.get(&**identity).map(|old| changes(old, test)) {
                Some(changes) if changes.changed.is_empty() => {}
                Some(changes) => diff.changed.push(changes),
                None => diff.added.push(test.id.clone()),
            }
        }
        let removed = old_tests.iter().filter(|(identity, _)| !kept.contains(&**identity));
        diff.removed = removed.map(|(_, test)| test.id.clone()).collect();
        diff.settings = (self.manifest.settings().into_iter().zip(new.manifest.settings()))
            .filter(|(old, new)| old != new)
            .map(|((name, old), (_, new))| (name, [old, new]))
            .collect();
        diff
    }

    /// Each test with its id as it would be under no secret.
    fn by_identity(&self) -> Vec<(String, &Test)> {
        let ids = self.public_ids();
        self.tests.iter().map(|test| (ids.unkeyed(test), test)).collect()
    }
}

#[doc(hidden)]
impl Manifest {
    /// Each setting by name, as one line of text. The seed is not among them.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let world = &self.world;
        let oracle = self.oracle_name.iter().chain(&self.oracle_digest).cloned();
        let env = world.env.iter().map(|(key, value)| format!("{key}={value}"));
        let docs = self.docs.iter().map(|(name, text)| format!("{name} ({:.8})", of_text(text)));
        vec![
            ("name", world.name.clone()),
            ("oracle", Vec::from_iter(oracle).join(" ")),
            ("compare", self.policy.to_string()),
            ("env", Vec::from_iter(env).join(" ")),
            ("limits", json!(world.limits).to_string()),
            ("host", format!("{} (clock {}, random {})", world.host, world.clock, world.random)),
            ("scope", json!(self.scope).to_string()),
            ("docs", Vec::from_iter(docs).join(" ")),
        ]
    }
}

fn changes(old: &Test, new: &Test) -> ChangedTest {
    let mut steps = old.starts().zip(old.steps.iter().zip(&new.steps));
    let changed =
        steps.find(|(_, (old, new))| Policy::EXACT.compare(&old.expected, &new.expected).is_some());
    let with_modes =
        |test: &Test| Vec::from_iter(test.changes_with_attributes().iter().map(Option::is_some));
    let parts = [
        ("case", !old.cases().eq(new.cases())),
        ("outcome", changed.is_some()),
        ("modes", old.steps.len() == new.steps.len() && with_modes(old) != with_modes(new)),
        ("name", old.name != new.name),
        ("labels", old.labels != new.labels),
        ("hidden", old.hidden != new.hidden),
        ("duals", old.duals != new.duals),
        ("tier", old.tier != new.tier),
    ];
    ChangedTest {
        id: new.id.clone(),
        changed: parts.into_iter().filter_map(|(part, differs)| differs.then_some(part)).collect(),
        diff: changed.map_or_else(Diff::default, |(start, (old, new))| {
            Diff::of_runs_on(&start.files, &old.expected, &new.expected, Mismatch::ALL)
        }),
    }
}
