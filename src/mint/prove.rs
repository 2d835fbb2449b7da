//! Confirms a case on the untouched oracle, and passes it through every screen.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::{Observation, Traits};
use mirrorfuzz_oracle::{Tree, apply_changes};
use mirrorfuzz_suite::{Step, Test, Tier};
use tracing::debug;

use super::Minter;
use crate::{Case, Result};

/// How often a case is run again. Chance may reorder two items only one time in eight.
const RERUNS: u64 = 2;
const RERUNS_FOR_SUSPECTS: u64 = 48;

/// A case, or a plan of two, that is fit to be a test.
#[derive(Clone)]
pub(super) struct Proven {
    pub first: Step,
    /// A second step, on the files that the first leaves.
    pub second: Option<Step>,
    /// The oracle's edges that it takes, in order.
    pub edges: Vec<u32>,
    pub traits: Traits,
}

/// A proven case, or the screen that it fell to.
pub(super) type Proof = std::result::Result<Proven, Screen>;

impl Proven {
    /// The files after the first step.
    pub fn files_left(&self) -> Tree {
        let mut files = self.first.case.files.clone();
        apply_changes(&mut files, &self.first.expected.changes);
        files
    }

    pub fn id(&self) -> String {
        Test::id_of(self.steps().map(|step| &step.case))
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        [&self.first].into_iter().chain(&self.second)
    }
}

impl Minter<'_> {
    /// Observes a case and proves it.
    pub(super) fn prove(&self, case: &Case) -> Result<Proof> {
        let mut seen = Observation::default();
        self.search.observe(case, &mut seen)?;
        self.prove_seen(case, &seen)
    }

    /// Proves a case that has just been observed.
    pub(super) fn prove_seen(&self, case: &Case, seen: &Observation) -> Result<Proof> {
        if let Some(screen) = self.refusal(case, seen)? {
            self.reference().log_refusal(case, screen);
            return Ok(Err(screen));
        }
        let step = Step { case: case.clone(), expected: seen.run.outcome.clone() };
        Ok(Ok(self.unscreened(step, seen)))
    }

    fn refusal(&self, case: &Case, seen: &Observation) -> Result<Option<Screen>> {
        if let Some(screen) = self.reference().screen(&seen.run) {
            return Ok(Some(screen));
        }
        if let Some(screen) = self.reference().screen_by_repeating(case, &seen.run)? {
            return Ok(Some(screen));
        }
        let is_suspect = !self.suspects.is_empty()
            && self.chance_labels(case).iter().any(|label| self.suspects.contains(label));
        let reruns = match (is_suspect, self.search.probed().is_some()) {
            (true, _) => RERUNS_FOR_SUSPECTS,
            (false, true) => RERUNS,
            // A native oracle has just been run twice.
            (false, false) => 0,
        };
        match self.search.screen_by_rerunning(case, &seen.run, 1..1 + reruns)? {
            None => Ok(self.search.twin_mismatch(case, &seen.run)?.map(|_| Screen::Native)),
            unsteady => Ok(unsteady),
        }
    }

    /// A visible, hard test, named and labelled.
    pub(super) fn test_of(&self, proven: &Proven) -> Test {
        let mut test = Test::new(proven.steps().cloned().collect());
        self.reference().describe(&mut test);
        if proven.traits.undocumented {
            // It shows code that nothing else reaches, but no rewrite should fail the suite for lacking it.
            test.labels.insert("undocumented".into());
            test.tier = Tier::Preference;
        }
        test
    }

    /// A step and what was seen of it, as a test.
    pub(super) fn unscreened(&self, first: Step, seen: &Observation) -> Proven {
        let edges = seen.trace.hits.iter().map(|&(edge, _)| edge).collect();
        Proven { traits: Traits::of(&first.case, seen, &self.search), first, second: None, edges }
    }

    /// Counts a proof that failed, and passes on one that did not.
    pub(super) fn accept(&mut self, proof: Proof) -> Option<Proven> {
        proof.inspect_err(|&screen| self.screened.count(screen)).ok()
    }

    /// The labels that a fair share of the cases which depend on chance have, among all cases that have them.
    pub(super) fn suspects_among(&self, unstable: &[Case]) -> BTreeSet<String> {
        let mut counts: BTreeMap<String, [usize; 2]> = BTreeMap::new();
        for label in unstable.iter().flat_map(|case| self.chance_labels(case)) {
            counts.entry(label).or_default()[0] += 1;
        }
        for entry in self.search.corpus().entries.iter().filter(|_| !unstable.is_empty()) {
            for label in self.chance_labels(&entry.case) {
                counts.entry(label).and_modify(|count| count[1] += 1);
            }
        }
        suspects(counts)
    }

    /// A case's features, and the empty label that every case has.
    fn chance_labels(&self, case: &Case) -> Vec<String> {
        self.reference().labels(case).into_iter().chain([String::new()]).collect()
    }
}

/// The labels to blame for chance, of those counted in `[unstable, stable]` cases. With one feature
/// to blame, those that merely came along are let off: beside `--shuffle`, of whose cases 90% vary,
/// a `--count` with 30% is no suspect. Nor is any label with under 2%.
fn suspects(counts: BTreeMap<String, [usize; 2]>) -> BTreeSet<String> {
    let percent = |[unstable, stable]: [usize; 2]| unstable * 100 / (unstable + stable);
    let bar = (counts.values().copied().map(percent).max().unwrap_or(0) / 2).max(2);
    let suspects = counts.into_iter().filter(|(_, count)| percent(*count) >= bar);
    let told = |(label, count): (String, _)| {
        debug!(
            "{}% of the cases with {label:?} vary by chance, so each is run {RERUNS_FOR_SUSPECTS} times",
            percent(count)
        );
        label
    };
    suspects.map(told).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_only_comes_along_with_chance_is_no_suspect() {
        let among = |counts: &[(&str, [usize; 2])]| {
            Vec::from_iter(suspects(
                counts.iter().map(|&(label, count)| (label.into(), count)).collect(),
            ))
        };
        assert_eq!(
            among(&[("--count", [3, 7]), ("--pick", [5, 5]), ("--shuffle", [9, 1])]),
            ["--pick", "--shuffle"]
        );
        assert!(among(&[("--count", [1, 99])]).is_empty());
    }
}
