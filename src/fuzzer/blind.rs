//! A baseline for the search: the same edits on the same seeds, with nothing learned from any run.

use std::time::{Duration, Instant};

use mirrorfuzz_engine::generate::{Parent, blind_seeds};
use mirrorfuzz_engine::search::Search;
use rayon::prelude::*;

use super::feedback::Examined;
use super::triage::Triage;
use crate::{Case, Result, Start, Watch};

const ROUND: u64 = 128;

pub(super) struct Blind<'a> {
    pub runs: u64,
    seeds: Vec<Case>,
    start: &'a Start,
    began: Instant,
}

impl<'a> Blind<'a> {
    pub fn new(search: &Search<'_>, start: &'a Start) -> Self {
        let given = start.corpus.iter().chain(&search.reference().interface().examples).cloned();
        Self { runs: 0, seeds: given.chain(blind_seeds()).collect(), start, began: Instant::now() }
    }

    /// Runs each seed once and then mutations of them, as [`Search::round`] runs its cases.
    pub fn round(
        &mut self,
        search: &Search<'_>,
        triage: &Triage<'_>,
        reserve: Duration,
        watch: &Watch,
    ) -> Result<Option<Vec<Examined>>> {
        let end = (self.runs + ROUND).min(self.start.runs.unwrap_or(u64::MAX));
        let is_late = self.start.time.is_some_and(|time| self.began.elapsed() + reserve >= time);
        if end == self.runs || is_late || watch.stopped() {
            return Ok(None);
        }
        let compared = (self.runs..end).into_par_iter().map(|index| {
            let mut rng = search.rng("blind", index);
            let [parent, other] = [(); 2].map(|()| &self.seeds[rng.usize(..self.seeds.len())]);
            let parent = Parent { case: parent, hints: &[], reads_stdin: true };
            let seed = self.seeds.get(index as usize).cloned();
            let mut case =
                seed.unwrap_or_else(|| search.generator().mutate(parent, other, &mut rng).0);
            self.start.scope.lead(&mut case);
            if !search.admits(&case) {
                return Ok(None);
            }
            Ok(triage
                .pair
                .run(search, &case, None)?
                .map(|seen| triage.with_bucket(search, &case, seen)))
        });
        let compared: Vec<_> = compared.collect::<Result<_>>()?;
        self.runs = end;
        Ok(Some(compared.into_iter().flatten().collect()))
    }
}
