//! Finds out which circumstances a program heeds, and keeps the others out of the corpus.
//!
//! Each twist is tried on the first few cases that work. Whenever it changes an answer, it earns more
//! tries, on cases with other options.

use mirrorfuzz_suite::{Case, Circumstance, Outcome, Result};
use rustc_hash::FxHashSet;
use strum::VariantArray;

use super::{Point, Rank, Search, Traits};
use crate::generate::{Attempt, Twist};
use crate::outcomes::acts_alike;
use crate::shrink::drop_circumstances;

/// The tries that a twist has at first, for each answer that it changes, and the runs that earn one more.
const FIRST_TRIES: u64 = 3;
const TRIES_PER_EFFECT: u64 = 3;
const RUNS_PER_TRY: u64 = 1000;

#[derive(Default)]
pub(super) struct Twists {
    tries: [u64; Twist::VARIANTS.len()],
    effects: [u64; Twist::VARIANTS.len()],
    /// Each twist with each flag that it has been tried on, and with none.
    met: FxHashSet<(Twist, Option<usize>)>,
}

impl Twists {
    pub fn record_effect(&mut self, twist: Twist) {
        self.effects[twist as usize] += 1;
    }
}

impl Search<'_> {
    /// A case without those of its circumstances that have no effect on what the oracle does.
    pub fn without_idle_circumstances(&self, case: &Case, outcome: &Outcome) -> Result<Case> {
        drop_circumstances(case, |plainer| {
            let other = self.run_sized(plainer)?.outcome;
            let policy = self.reference().policy();
            Ok(acts_alike(policy, (case, outcome), (plainer, &other)) && self.admits(plainer))
        })
    }

    /// The points of a case that works, and whose circumstances all have an effect.
    pub(super) fn circumstance_points(&self, case: &Case) -> Vec<Point> {
        let flags = self.reference().interface().flags_of(case);
        let points = |it: Circumstance| {
            let pairs = flags.iter().map(move |flag| Point::hashed(Rank::Pair, (it.name(), flag)));
            pairs.chain([Point::hashed(Rank::Class, it.name())])
        };
        Circumstance::of(case).flat_map(points).collect()
    }

    /// Queues the twists that are due on a case which has just shown something new.
    pub(super) fn plan_twists(&mut self, case: &Case, traits: &Traits) {
        if !traits.is_plain() || traits.usage_error {
            return;
        }
        let flags = self.reference().interface().flags_of(case);
        let mut rng = self.rng("twists", self.corpus.entries.len() as u64);
        for &twist in Twist::VARIANTS.iter().rev() {
            let Twists { tries, effects, met } = &self.twists;
            let earned = effects[twist as usize] * TRIES_PER_EFFECT + self.runs / RUNS_PER_TRY;
            let meetings = || flags.iter().copied().map(Some).chain([None]).map(|it| (twist, it));
            let is_due = tries[twist as usize] < FIRST_TRIES + earned
                && meetings().any(|meeting| !met.contains(&meeting))
                && (traits.reads_clock || !twist.is_of_clock());
            let twisted = is_due.then(|| self.generator().twisted(case, twist, &mut rng)).flatten();
            if let Some(twisted) = twisted.filter(|case| self.admits(case)) {
                self.twists.tries[twist as usize] += 1;
                self.twists.met.extend(meetings());
                self.attempts.push_front(Attempt::Twist(twist, twisted));
            }
        }
    }
}
