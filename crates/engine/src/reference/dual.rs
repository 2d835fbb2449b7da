//! Finds a test's dual: the same behaviour on other values, asking for nothing that was not shown.

use fastrand::Rng;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::{Case, Outcome, Result, Step, Test, Tier, World};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Reference;
use crate::interface::{Ending, has_output};
use crate::outcomes::{identity, touches_files};
use crate::wording::wording;

/// What the visible tests of a suite reach, and the cases and outcomes that are taken.
#[derive(Default)]
pub struct Duals {
    /// For each of the oracle's edges, how many visible tests take it.
    takers: FxHashMap<u32, u32>,
    outcomes: FxHashSet<u64>,
    ids: FxHashSet<String>,
}

impl Duals {
    /// Notes the edges that one visible test takes.
    pub fn show(&mut self, edges: &[u32]) {
        edges.iter().for_each(|&edge| *self.takers.entry(edge).or_default() += 1);
    }

    /// Whether some visible test takes each of these edges.
    pub fn shows(&self, mut edges: impl Iterator<Item = u32>) -> bool {
        edges.all(|edge| self.takers.contains_key(&edge))
    }

    /// Keeps later duals from having a test's cases, or its outcome, which could be copied.
    pub fn exclude(&mut self, test: &Test) {
        self.outcomes.insert(identity(&test.steps[0].expected));
        self.claim(test.cases());
    }

    /// Keeps later duals from having these cases, and says whether they were still free.
    pub fn claim<'c>(&mut self, cases: impl IntoIterator<Item = &'c Case>) -> bool {
        self.ids.insert(Test::id_of(cases))
    }

    /// The edges that a test is about: those of its own that the fewest tests take.
    fn rarest(&self, edges: &[u32]) -> Vec<u32> {
        let takers = |edge: &u32| self.takers.get(edge).copied().unwrap_or(0);
        let fewest = edges.iter().map(takers).min();
        edges.iter().copied().filter(|edge| Some(takers(edge)) == fewest).collect()
    }
}

impl Reference {
    /// The first of `tries` variations of `model` that is fair and telling, unless it `is_withheld`.
    ///
    /// It is fair if it uses the same features, ends the same way, takes only edges that are shown,
    /// and half of those that `model` is about. It is telling if no copied answer and no dummy passes it.
    /// `edges` are those of `model`, and variations run under the limits of `world`.
    pub fn dual_of(
        &self,
        (model, edges): (&Step, &[u32]),
        duals: &Duals,
        (world, tries): (&World, usize),
        is_withheld: impl Fn(&Case) -> bool,
        rng: &mut Rng,
    ) -> Result<Option<Case>> {
        let (labels, about) = (self.labels(&model.case), duals.rarest(edges));
        let mut trace = Trace::default();
        for attempt in 0..tries {
            // A single change is the likeliest to stay on the same path, so every third try makes one.
            let changes = if attempt % 3 == 2 { 1 } else { rng.usize(1..=4) };
            let case = self.vary(&model.case, changes, rng);
            if case == model.case
                || !self.admits(&case)
                || is_withheld(&case)
                || self.labels(&case) != labels
                || duals.ids.contains(&Test::id_of([&case]))
            {
                continue;
            }
            let outcome = self.trace(&case, world, &mut trace)?.outcome;
            let on_topic = about.iter().filter(|&&edge| trace.took(edge)).count();
            let same_wording = is_worded_as(model, &case, &outcome);
            let is_fair = outcome.end == model.expected.end
                && self.interface.conventions.ending(&case, &outcome) != Ending::Usage
                && duals.shows(trace.hits.iter().map(|&(edge, _)| edge))
                && on_topic * 2 >= about.len()
                && (has_output(&outcome) || same_wording);
            let is_telling = self.policy.compare(&model.expected, &outcome).is_some()
                && !duals.outcomes.contains(&identity(&outcome))
                && !suits_a_dummy(&case, &outcome, same_wording);
            if is_fair && is_telling {
                return Ok(Some(case));
            }
        }
        Ok(None)
    }

    /// The tier of a hidden test. A message that its visible dual does not show is only a preference.
    pub fn tier_of_hidden(hidden: &Test, dual: &Test) -> Tier {
        let is_shown = |(hidden, dual): (&Step, &Step)| {
            hidden.expected.stderr.is_empty() || is_worded_as(dual, &hidden.case, &hidden.expected)
        };
        match dual.tier {
            Tier::Hard if !hidden.steps.iter().zip(&dual.steps).all(is_shown) => Tier::Wording,
            tier => tier,
        }
    }
}

/// Whether a program that stays silent, echoes what it is given, or just fails would get this outcome.
/// A message that is not worded as the dual's is will not count.
pub fn suits_a_dummy(case: &Case, outcome: &Outcome, message_counts: bool) -> bool {
    let files: Vec<u8> = case.files.values().flat_map(|entry| entry.bytes()).copied().collect();
    let echoes = [&case.stdin, &files, &case.args.join(&b' ')]
        .iter()
        .any(|given| given.trim_ascii_end() == outcome.stdout.trim_ascii_end());
    (outcome.stderr.is_empty() || !message_counts)
        && !touches_files(case, outcome)
        && (echoes || outcome.stdout.is_empty())
}

fn is_worded_as(model: &Step, case: &Case, outcome: &Outcome) -> bool {
    wording(case, &outcome.stderr) == wording(&model.case, &model.expected.stderr)
}
