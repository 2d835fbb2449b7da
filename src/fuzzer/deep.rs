//! Spends most of each round on cases that both programs accept.
//!
//! The search alone keeps what is short and new, and most of its edits are refused. So over half of
//! each round is offered from here: ordinary commands on real data, and cases on which the programs
//! agree, called *hosts*, taken to their limits. Hosts agree, so no known difference hides what they show.

use std::collections::VecDeque;

use fastrand::Rng;
use mirrorfuzz_engine::boundary::{listed, nudge};
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::ordinary::{Data, LADDER, Ordinary, Wish};
use mirrorfuzz_engine::search::{ROUND, Search};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::features::features;
use super::localize::{Agreement, Element, element_of};
use super::pair::Comparison;
use super::sweep::{Runtime, Sweep};
use crate::{Case, Result};

/// The cases that are offered for each round, and how many of those come from the sweep.
const OFFERED: usize = ROUND * 5 / 8;
const SWEPT: usize = ROUND / 5;
/// The search's own edits are worth less with no coverage to guide them.
const OFFERED_UNGUIDED: usize = ROUND * 3 / 4;
/// One in this many of the rest is an ordinary command.
const ORDINARY: u8 = 3;
/// One in this many of the cases that work becomes a host, although it shows nothing new.
const SAMPLED: u64 = 6;
/// How often a draw is repeated before it is given up.
const TRIES: usize = 4;
/// Bounds memory. The oldest host gives way.
const MAX_HOSTS: usize = 3000;
/// What learning of ordinary commands costs for each option, in runs. It waits until the search has had as many.
const RUNS_PER_FLAG: u64 = 40;
const LEAST_RUNS: u64 = 512;
/// It is done again whenever the search has grown by this factor.
const GROWTH: u64 = 8;

/// A case on which the programs agree.
#[derive(Clone)]
pub(super) struct Host {
    pub case: Case,
    pub worth: Worth,
    /// Whether they answer it. An error has limits too, but its relatives are mostly errors.
    pub works: bool,
    /// See [`Search::speed`].
    pub speed: f64,
}

/// Why a case is a host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Worth {
    Sample,
    /// It was the first at some limit, where a fault may need a second knob to be right.
    AtLimit,
    /// It was the first to reach some code or to use some feature.
    Find,
}

#[derive(Default)]
pub(super) struct Deep {
    ordinary: Option<Ordinary>,
    learned_at: u64,
    /// The hosts that were firsts, the samples, and those that are errors.
    hosts: [VecDeque<Host>; 3],
    sweep: Sweep,
    /// For each feature, how many cases with it got the same answer, and how many did not.
    answers: FxHashMap<Element, [u32; 2]>,
}

impl Deep {
    /// Takes in one case of a round.
    pub fn add(&mut self, search: &Search<'_>, seen: &Comparison, host: Option<Host>) {
        let differs = !seen.known.is_empty() || seen.agreement.is_grave();
        if differs || seen.agreement == Agreement::SameAnswer {
            for &feature in seen.spectrum.features() {
                self.answers.entry(feature).or_default()[usize::from(differs)] += 1;
            }
        }
        let Some(mut host) = host else { return };
        // Many cases of one round may reach the same new code, and the search keeps only the first.
        let mut newest = search.corpus().entries.iter().rev().take(ROUND);
        if host.worth == Worth::Find && !newest.any(|entry| entry.case == host.case) {
            host.worth = Worth::Sample;
        }
        if host.worth == Worth::Sample && self.sweep.is_first(&host.case) {
            host.worth = Worth::AtLimit;
        }
        if host.worth == Worth::Sample && !(host.works && hash(&host.case).is_multiple_of(SAMPLED))
        {
            return;
        }
        let hosts =
            &mut self.hosts[if host.works { usize::from(host.worth == Worth::Sample) } else { 2 }];
        if hosts.len() == MAX_HOSTS {
            hosts.pop_front();
        }
        hosts.push_back(host.clone());
        self.sweep.add(host);
    }

    /// Gives the search its cases for the next round. Says whether there is time for one.
    pub fn offer(&mut self, search: &mut Search<'_>, runtime: &Runtime) -> Result<bool> {
        if search.is_seeding() || self.hosts.iter().all(VecDeque::is_empty) {
            return Ok(true);
        }
        let cost = RUNS_PER_FLAG * search.reference().interface().flags.len() as u64;
        let is_due = search.runs() >= (LEAST_RUNS + cost).max(self.learned_at * GROWTH);
        if search.is_spent_after(search.pace() * if is_due { cost as u32 } else { 0 }) {
            return Ok(false);
        }
        if is_due {
            (self.ordinary, self.learned_at) = (Some(Ordinary::learn(search)?), search.runs());
        }
        let mut cases = self.sweep.take(search, runtime, SWEPT)?;
        let draw = |index| self.draw(search, &mut search.rng("deep", search.runs() + index as u64));
        let offered = if search.edges() > 0 { OFFERED } else { OFFERED_UNGUIDED };
        let drawn: Vec<_> =
            (cases.len()..offered).into_par_iter().map(draw).collect::<Result<_>>()?;
        cases.extend(drawn.into_iter().flatten());
        search.offer(cases);
        Ok(true)
    }

    fn draw(&self, search: &Search<'_>, rng: &mut Rng) -> Result<Option<Case>> {
        for _ in 0..TRIES {
            let case = match self.ordinary.as_ref().filter(|_| rng.u8(..ORDINARY) == 0) {
                Some(ordinary) => {
                    let drawn = self.ordinary_command(ordinary, search, rng)?;
                    let nudged = drawn.as_ref().filter(|_| rng.bool());
                    nudged.and_then(|case| nudge(search.generator(), case, rng)).or(drawn)
                }
                None if rng.u8(..12) == 0 => {
                    let hosts = self.host(rng).zip(self.host(rng));
                    hosts
                        .and_then(|hosts| listed(hosts.into(), search.reference().interface(), rng))
                }
                None => self
                    .relative(search, rng)?
                    .and_then(|case| nudge(search.generator(), &case, rng)),
            };
            // One in eight goes through, since it may show another fault of the same feature.
            let is_wanted = |case: &Case| !self.is_spoilt(search, case) || rng.u8(..8) == 0;
            if let Some(case) = case.filter(|case| search.admits(case)).filter(is_wanted) {
                return Ok(Some(case));
            }
        }
        Ok(None)
    }

    fn host(&self, rng: &mut Rng) -> Option<&Case> {
        let first = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][rng.usize(..10)];
        let hosts =
            [first, 0, 1].map(|at| &self.hosts[at]).into_iter().find(|it| !it.is_empty())?;
        let mut host = &hosts[rng.usize(..hosts.len())];
        // A host's relatives tend to grow, and a long campaign would slow down with them.
        for _ in 0..TRIES {
            if rng.f64() < host.speed {
                break;
            }
            host = &hosts[rng.usize(..hosts.len())];
        }
        Some(&host.case)
    }

    /// A host, now and then with real data or a part of another. The search keeps the shortest case for
    /// each piece of code, which has little data and nothing else that could meet that code.
    fn relative(&self, search: &Search<'_>, rng: &mut Rng) -> Result<Option<Case>> {
        let Some((host, other)) = self.host(rng).zip(self.host(rng)) else { return Ok(None) };
        match self.ordinary.as_ref().filter(|_| rng.u8(..3) == 0) {
            Some(ordinary) => ordinary.relative(search, [host, other], false, rng).map(Some),
            None => Ok(Some(host.clone())),
        }
    }

    fn ordinary_command(
        &self,
        ordinary: &Ordinary,
        search: &Search<'_>,
        rng: &mut Rng,
    ) -> Result<Option<Case>> {
        let known = ordinary.inventory.items.len();
        let items = Vec::from_iter((0..rng.usize(..3).min(known)).map(|_| rng.usize(..known)));
        let data = [Data::Usual, Data::Usual, Data::Own, Data::Other, Data::Flawed, Data::Wide];
        // Each rung is tried half as often as the one below, so that all take about the same time.
        let rung = LADDER.get(rng.u32(..).trailing_zeros() as usize).filter(|_| rng.u8(..12) == 0);
        let size = rung.filter(|_| ordinary.reads_input()).map(|&size| size + size / 8);
        let model = self.host(rng).filter(|_| rng.u8(..3) == 0);
        let data = data[rng.usize(..data.len())];
        ordinary.draw(search, Wish { items: &items, size, data, model, ..Wish::default() }, rng)
    }

    /// Whether a case has a feature with which nearly every answer differs, and would so show nothing new.
    fn is_spoilt(&self, search: &Search<'_>, case: &Case) -> bool {
        features(case, search.reference()).iter().any(|feature| {
            let [same, other] = self.answers.get(&element_of(feature)).copied().unwrap_or_default();
            other > 8 * (same + 1)
        })
    }
}
