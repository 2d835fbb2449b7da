//! Turns the corpus into visible tests: select, shrink and prove, and again for what was lost.

use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::search::{Observation, Point, Rank, Traits, only_copies};
use mirrorfuzz_engine::shrink::{Effort, shrink};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Minter;
use super::prove::{Proof, Proven};
use super::select::{Cover, Held, Pick};
use super::side::Which;
use crate::{Case, Outcome, Result};

/// How often the selection goes on after screens have taken some of it away.
const PASSES: usize = 3;
/// A case no larger than this reads well as it is.
const SMALL: usize = 24;
const MAX_SHRINK_RUNS: usize = 300;
/// How often a case in which an option does nothing is tried on ordinary data.
const RICHER_TRIES: usize = 4;
/// Enough to halve a large case a dozen times.
const HEAVY_SHRINK_RUNS: usize = 40;

impl Minter<'_> {
    /// Adds up to `tests` cases of the corpus, for its points down to `rank`.
    pub(super) fn add_finds(
        &mut self,
        cover: &mut Cover,
        rank: Rank,
        tests: usize,
        mut shrink_runs: u64,
    ) -> Result<()> {
        let room =
            self.side(Which::Visible).tests.len() + tests.min(self.side(Which::Visible).free());
        for _ in 0..PASSES {
            let picks = cover.extend(
                self.search.corpus(),
                self.held(&|point| self.gain(Which::Visible, &[point])),
                rank,
                room,
            );
            if self.add_picks(cover, &picks, shrink_runs)? {
                break;
            }
            shrink_runs /= 16;
        }
        Ok(())
    }

    /// Where ordinary commands are few, adds cases of the corpus that show nothing new.
    pub(super) fn pad(&mut self, cover: &mut Cover) -> Result<()> {
        let picks =
            cover.pad(self.search.corpus(), self.held(&|_| 0), self.side(Which::Visible).room);
        self.add_picks(cover, &picks, self.budget.shrink_runs / 16).map(drop)
    }

    fn held<'a>(&self, gain: &'a dyn Fn(Point) -> u64) -> Held<'a> {
        let visible = self.side(Which::Visible);
        // Tests that were made large on purpose have a share of their own.
        let traits = |test: &Proven| Traits {
            heavy: test.traits.heavy && test.label.is_none() && test.shows.is_empty(),
            ..test.traits
        };
        Held {
            traits: visible.tests.iter().map(traits).collect(),
            size: self.likely_size(Which::Visible).max(20),
            gain,
        }
    }

    /// Says whether every pick became a test.
    fn add_picks(&mut self, cover: &mut Cover, picks: &[Pick], shrink_runs: u64) -> Result<bool> {
        // Shrinking is shared out by how much there is to lose.
        let excess = |pick: &Pick| {
            self.search.corpus().entries[pick.entry].case.size().saturating_sub(SMALL).min(200)
                as u64
        };
        let total = picks.iter().map(excess).sum::<u64>().max(1);
        let done = AtomicUsize::new(0);
        let refine = |pick: &Pick| {
            self.watch.step(
                "shrinking and screening",
                done.fetch_add(1, Ordering::Relaxed),
                picks.len(),
            );
            let spare = shrink_runs / 4 / picks.len() as u64;
            self.refine(
                pick,
                ((spare + shrink_runs * excess(pick) / total) as usize).min(MAX_SHRINK_RUNS),
            )
        };
        let proofs: Vec<Proof> =
            picks.par_iter().with_max_len(1).map(refine).collect::<Result<_>>()?;
        let mut added = 0;
        for (pick, proof) in picks.iter().zip(proofs) {
            match self.add(Which::Visible, proof) {
                true => added += 1,
                false => cover.release(pick),
            }
        }
        tracing::debug!("the corpus gave {added} visible tests of {} picks", picks.len());
        Ok(added == picks.len())
    }

    /// Whether each option of a case has an effect in it.
    fn has_every_effect(&self, case: &Case, outcome: &Outcome) -> Result<bool> {
        let interface = self.reference().interface();
        for flag in interface.flags_of(case) {
            if self.search.run_sized(&interface.without_flag(case, flag))?.outcome == *outcome {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Shrinks a pick as far as its duties allow, and proves it. If an option then has no effect, the
    /// case gets ordinary data on which it has.
    fn refine(&self, pick: &Pick, runs: usize) -> Result<Proof> {
        let entry = &self.search.corpus().entries[pick.entry];
        let bare = Case { stdin: Vec::new(), ..entry.case.clone() };
        let needs_stdin = entry.traits.reads_stdin || !self.search.admits(&bare);
        let original = if needs_stdin { &entry.case } else { &bare };
        let mut best = Observation::default();
        self.search.observe(original, &mut best)?;
        let duties: FxHashSet<Point> = pick.duties.iter().copied().collect();
        let does_duties = |seen: &Observation| {
            seen.points
                .iter()
                .filter(|point| duties.contains(point))
                .collect::<FxHashSet<_>>()
                .len()
                == duties.len()
        };
        // A case with no duty would shrink to nothing, and one whose duty took a control run
        // cannot be checked. Those only lose what has no effect on their outcome.
        let by_duty = !duties.is_empty() && does_duties(&best);
        let before = best.run.outcome.clone();
        let did_work = !only_copies(original, &before);
        let still_serves = |case: &Case, seen: &Observation| {
            let outcome = &seen.run.outcome;
            let shows_less = outcome.stdout.is_empty() && !before.stdout.is_empty()
                || did_work && only_copies(case, outcome);
            if by_duty {
                outcome.end == before.end && !shows_less && does_duties(seen)
            } else {
                *outcome == before
            }
        };
        let mut seen = Observation::default();
        let runs = match entry.traits {
            Traits { slow: true, .. } => 0,
            Traits { heavy: true, .. } => HEAVY_SHRINK_RUNS,
            _ => runs,
        };
        let effort = Effort { runs, into_tokens: false };
        let mut small = shrink(original, self.reference().interface(), effort, |case| {
            if !self.search.admits(case) {
                return Ok(false);
            }
            self.search.observe(case, &mut seen)?;
            let holds = still_serves(case, &seen) && self.reference().screen(&seen.run).is_none();
            if holds {
                std::mem::swap(&mut best, &mut seen);
            }
            Ok(holds)
        })?;
        if by_duty
            && entry.traits.is_plain()
            && !self.has_every_effect(&small, &best.run.outcome)?
        {
            let mut rng = self.rng("richer", pick.entry);
            for _ in 0..RICHER_TRIES.min(runs / 2) {
                let richer = self.ordinary.enrich(&self.search, &small, &mut rng)?;
                self.search.observe_sized(&richer, &mut seen)?;
                if self.search.admits(&richer)
                    && still_serves(&richer, &seen)
                    && self.has_every_effect(&richer, &seen.run.outcome)?
                {
                    (small, best) = (richer, seen);
                    break;
                }
            }
        }
        let mut proof = match self.prove_seen(&small, &best)? {
            Err(_) if small != *original => self.prove(original)?,
            proof => proof,
        };
        proof.iter_mut().for_each(|proven| proven.traits.slow = entry.traits.slow);
        Ok(proof)
    }
}
