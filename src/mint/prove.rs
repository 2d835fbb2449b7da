//! Confirms a case on the untouched oracle, and passes it through every screen.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::{Observation, Point, Traits};
use mirrorfuzz_oracle::{Tree, apply_changes};
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Step, Test, Tier};
use tracing::debug;

use super::Minter;
use crate::check::planting::Trial;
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
    /// The entries of the program's tables that it reads, in order.
    pub entries: Vec<u32>,
    /// What it shows. Once it is on a side, only what no earlier test there does.
    pub points: Vec<Point>,
    pub traits: Traits,
    pub tier: Tier,
    /// What running it costs, in typical runs.
    pub cost: u64,
    /// The features of the inventory that it uses, and those whose effect it was made to show.
    pub used: Vec<usize>,
    pub shows: Vec<usize>,
    /// A label for how it was made.
    pub label: Option<&'static str>,
    /// Whether it was drawn as an ordinary command, so that others may be made of it.
    pub reads_well: bool,
    /// For a hidden test, the visible one that it was made from, and whether only its values differ.
    pub dual: Option<usize>,
    pub is_neighbour: bool,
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

    pub fn trial(&self) -> Trial<'_> {
        let Self { first: Step { case, expected }, tier, traits, edges, entries, .. } = self;
        Trial { case, expected, tier: *tier, fuel: traits.fuel, edges, entries }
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
        self.search.observe_sized(case, &mut seen)?;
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
        if let Some(accident) = self.reference().accident(case, &seen.run.outcome)? {
            debug!("an accident: {}", accident.reason());
            return Ok(Some(Screen::Accident));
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

    /// A visible test, named and labelled.
    pub(super) fn test_of(&self, proven: &Proven) -> Test {
        let mut test = Test { tier: proven.tier, ..Test::new(proven.steps().cloned().collect()) };
        self.reference().describe(&mut test);
        test.labels.extend(
            proven
                .label
                .into_iter()
                .chain(proven.traits.undocumented.then_some("undocumented"))
                .map(String::from),
        );
        test
    }

    /// A step and what was seen of it, as a test.
    pub(super) fn unscreened(&self, first: Step, seen: &Observation) -> Proven {
        let traits = Traits::of(&first.case, seen, &self.search);
        let tier = match traits {
            // It shows code that nothing else reaches, but no rewrite should fail the suite for lacking it.
            Traits { undocumented: true, .. } => Tier::Preference,
            // The words are mostly those of a library that parses arguments, and a rewrite has another.
            Traits { usage_error: true, .. } if !self.options.demands_wording => {
                if first.expected.stdout.is_empty() { Tier::Wording } else { Tier::Preference }
            }
            _ => Tier::Hard,
        };
        Proven {
            cost: self.search.cost(&first.case, &seen.run),
            first,
            second: None,
            edges: seen.trace.edges(),
            entries: seen.trace.entries.clone(),
            points: seen.points.clone(),
            traits,
            tier,
            used: Vec::new(),
            shows: Vec::new(),
            label: None,
            reads_well: false,
            dual: None,
            is_neighbour: false,
        }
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
        // A keyword whose answers vary is never proven to be one.
        let interface = self.reference().interface();
        let words = case
            .args
            .iter()
            .flat_map(|arg| identifiers(arg))
            .filter(|word| interface.is_word(word) && !interface.is_keyword(word));
        let words = words.map(|word| format!("word:{}", String::from_utf8_lossy(word)));
        Vec::from_iter(BTreeSet::from_iter(
            self.reference().labels(case).into_iter().chain(words).chain([String::new()]),
        ))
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
