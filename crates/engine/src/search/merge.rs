//! Folds the jobs of a round into the corpus and the generator, in order.

use std::time::Instant;

use mirrorfuzz_suite::{Case, Result};
use rustc_hash::FxHashSet;

use super::heavy::excerpt;
use super::job::{Done, Find};
use super::{Gain, Rank, Search};
use crate::generate::{Attempt, Hint};
use crate::hash::hash;
use crate::interface::Ending;

/// The hints of each sort that an entry keeps for later mutations, and the most that are tried at once.
const KEPT_HINTS: usize = 12;
const TRIED_HINTS: usize = 160;
/// Bounds on the queue of attempts, and on the list of examples.
const MAX_ATTEMPTS: usize = 30_000;
const MAX_EXAMPLES: usize = 4000;

/// The different outcomes that have been seen, until there are enough to make a suite of.
#[derive(Default)]
pub(super) struct Variety {
    answers: FxHashSet<u64>,
    errors: FxHashSet<u64>,
}

impl Variety {
    const ENOUGH: usize = 24;

    pub fn is_open(&self) -> bool {
        self.answers.len() < Self::ENOUGH
    }

    fn record(&mut self, (ending, outcome): (Ending, u64)) {
        let seen = if ending == Ending::Answer { &mut self.answers } else { &mut self.errors };
        if seen.len() < Self::ENOUGH {
            seen.insert(outcome);
        }
    }

    /// A validator says much the same of all good input, and something new of each bad one.
    fn is_in_errors(&self) -> bool {
        self.is_open() && self.errors.len() >= Self::ENOUGH
    }
}

impl Search<'_> {
    /// Returns the feedback's reports.
    pub(super) fn merge<R>(&mut self, jobs: Vec<Done<R>>) -> Result<Vec<R>> {
        let mut reports = Vec::new();
        jobs.iter().filter_map(|job| job.ending).for_each(|ending| self.variety.record(ending));
        self.observer.errors_are_answers = self.variety.is_in_errors();
        for job in jobs {
            self.quota.record(job.work.0, job.work.1);
            self.dear.iter_mut().for_each(|dear| dear.record(&job.signs, job.is_dear));
            self.lost_seeds.extend(job.lost_seed);
            match job.instead {
                Some(seed) if seed.is_heavy => self.quota.seeds.push_back(seed),
                seed => self.seeds.extend(seed),
            }
            job.heeded.into_iter().for_each(|twist| self.twists.record_effect(twist));
            let has_room = self.examples.len() < MAX_EXAMPLES;
            self.examples.extend(job.example.filter(|_| has_room));
            match job.claim {
                Some(claim) if !claim.holds => self.doubts.record(claim.point),
                Some(claim) => claim.keyword.iter().for_each(|(word, slot)| {
                    self.memory.learn_keyword(&mut self.observer.reference.interface, word, *slot)
                }),
                None => {}
            }
            job.screened.into_iter().for_each(|screen| self.screened.count(screen));
            let gain = job.find.and_then(|find| self.keep(*find));
            let kept = self
                .corpus
                .entries
                .last()
                .filter(|entry| gain.is_some_and(Gain::is_major) && entry.traits.is_plain());
            if let Some(case) = kept.map(|entry| entry.case.clone()) {
                self.find_frames(&case)?;
            }
            if let Some((parent, lineage)) = job.parent {
                self.corpus.credit(parent, gain.is_some_and(|gain| gain <= Gain::New(Rank::Word)));
                self.memory.credit(lineage, gain.map_or(0.0, reward));
            }
            reports.extend(job.report);
        }
        self.corpus.reweigh(self.typical_fuel);
        self.memory.settle();
        self.plan_frames()?;
        Ok(reports)
    }

    /// Keeps a find, unless an earlier job of this round made it needless.
    fn keep(&mut self, find: Find) -> Option<Gain> {
        let Find { case, points, traits, mut hints, logs } = find;
        self.operand_logs += u64::from(logs);
        let gain = self.corpus.gain(&points, traits.cost)?;
        if gain.is_major() {
            self.clock.last_find = Instant::now();
        }
        let is_answer = traits.success || self.observer.errors_are_answers && !traits.usage_error;
        // The seeds are what people wrote, so all their pieces are worth having.
        let teaches = gain.is_major() || self.round <= 1 || self.observer.edges() == 0;
        if is_answer && teaches && !traits.slow {
            // A large text would be put into light cases, only to make them too large to run.
            let small =
                traits.heavy.then(|| excerpt(&case, self.reference().interface())).flatten();
            self.memory.learn_from(
                &mut self.observer.reference.interface,
                small.as_ref().unwrap_or(&case),
            );
        }
        self.rng("hints", self.corpus.entries.len() as u64).shuffle(&mut hints);
        if !traits.heavy {
            self.plan_hints(&case, &hints);
        }
        if gain.is_major() {
            self.plan_twists(&case, &traits);
        }
        // Single characters are compared all the time, and would crowd out rarer hints.
        let is_character = |hint: &&Hint| matches!(hint, Hint::Replace { to, .. } if to.len() == 1);
        let kept = hints
            .iter()
            .filter(is_character)
            .take(KEPT_HINTS)
            .chain(hints.iter().filter(|hint| !is_character(hint)).take(KEPT_HINTS));
        self.corpus.add(case, points, traits, kept.cloned().collect());
        Some(gain)
    }

    /// Queues each hint that brings in something which no hint has brought before.
    fn plan_hints(&mut self, case: &Case, hints: &[Hint]) {
        let mut planned = 0;
        for hint in hints {
            let (identity, times) = match hint {
                Hint::Replace { from, to } => (hash((to, from.len() > 2)), 1),
                Hint::File(path) if case.args.iter().any(|arg| arg == path.as_bytes()) => {
                    (hash(path.as_bytes().len()), 1)
                }
                // Only chance finds contents that suit a file, but few are looked for under a name of the program's making.
                Hint::File(path) => (hash(path.as_bytes().rsplit(|&byte| byte == b'.').next()), 24),
            };
            if planned < TRIED_HINTS
                && self.attempts.len() + self.compared.len() < MAX_ATTEMPTS
                && self.hinted.insert(identity)
            {
                self.memory.learn_hint(&mut self.observer.reference.interface, hint);
                let is_whole = matches!(hint, Hint::Replace { from, .. } if from.len() > 2);
                let queue = if is_whole { &mut self.compared } else { &mut self.attempts };
                queue.extend(std::iter::repeat_n(Attempt::Hint(case.clone(), hint.clone()), times));
                planned += 1;
            }
        }
    }
}

/// What an edit earns for a gain.
fn reward(gain: Gain) -> f64 {
    match gain {
        Gain::New(Rank::Edge) => 4.0,
        Gain::New(Rank::GoodEdge | Rank::Word) => 2.0,
        Gain::New(Rank::Class | Rank::Pair) => 0.5,
        Gain::New(Rank::Entry | Rank::Detail) | Gain::Simpler => 0.1,
    }
}
