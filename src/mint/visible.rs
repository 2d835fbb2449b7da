//! Turns the corpus into visible tests: select, shrink and prove, and again for what was lost.

use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::search::{Observation, Point, Traits, only_copies};
use mirrorfuzz_engine::shrink::{Effort, shrink};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::budget::Budget;
use super::defects::Tally;
use super::prove::{Proof, Proven};
use super::select::{Cover, Pick};
use super::{Minter, first_cases, shares};
use crate::{Case, Result};

/// How often the selection goes on after screens have taken some of it away.
const PASSES: usize = 5;
/// A case no larger than this reads well as it is.
const SMALL: usize = 24;
const MAX_SHRINK_RUNS: usize = 300;
/// Enough to halve a large case a dozen times.
const HEAVY_SHRINK_RUNS: usize = 40;

impl Minter<'_> {
    /// Adds tests to `visible` until there are `room`, or the corpus has no more to give.
    pub(super) fn choose_visible(
        &mut self,
        visible: &mut Vec<Proven>,
        room: usize,
        budget: &Budget,
    ) -> Result<Tally> {
        let mut cover = Cover::new(&self.search);
        let first = room - shares::held_back(room, budget.defect_runs);
        self.fill(&mut cover, visible, first, budget.shrink_runs)?;
        let plans =
            self.make_plans(visible, (room / 20).min(room.saturating_sub(visible.len())))?;
        visible.extend(plans);
        let tally = self.catch_defects(visible, room, budget.defect_runs)?;
        self.fill(&mut cover, visible, room, budget.shrink_runs / 16)?;
        Ok(tally)
    }

    fn fill(
        &mut self,
        cover: &mut Cover,
        visible: &mut Vec<Proven>,
        room: usize,
        mut shrink_runs: u64,
    ) -> Result<()> {
        let mut known: FxHashSet<Case> = first_cases(visible).cloned().collect();
        for _ in 0..PASSES {
            let held: Vec<Traits> = visible.iter().map(|proven| proven.traits).collect();
            let picks = cover.extend(self.search.corpus(), &held, room);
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
            let before = visible.len();
            for (pick, proof) in picks.iter().zip(proofs) {
                match self.accept(proof) {
                    Some(proven) if known.insert(proven.first.case.clone()) => visible.push(proven),
                    Some(_) => {}
                    None => cover.release(pick),
                }
            }
            if visible.len() - before == picks.len() {
                break;
            }
            shrink_runs /= 16;
        }
        Ok(())
    }

    /// Shrinks a pick as far as its duties allow, and proves it.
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
        let small = shrink(original, self.reference().interface(), effort, |case| {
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
        let mut proof = match self.prove_seen(&small, &best)? {
            Err(_) if small != *original => self.prove(original)?,
            proof => proof,
        };
        proof.iter_mut().for_each(|proven| proven.traits.heavy |= entry.traits.slow);
        Ok(proof)
    }
}
