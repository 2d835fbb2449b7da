//! The reproducible search that serves `mint` and `fuzz`.
//!
//! A round is a fixed number of jobs over a frozen corpus. Each job is seeded from the seed, the
//! round and its index, and results are merged in index order, so the threads cannot show. A round
//! that is cut short keeps an unbroken run of its first jobs, so `--runs` can replay it.

mod calibrate;
mod claim;
mod class;
mod corpus;
mod dear;
mod examples;
mod frames;
mod heavy;
mod job;
mod limits;
mod merge;
mod observe;
mod opening;
mod points;
mod round_trip;
mod rows;
mod seeds;
mod sized;
mod start;
mod traits;
mod twists;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use corpus::{Corpus, Gain};
pub use examples::{Author, Example};
use fastrand::Rng;
use mirrorfuzz_oracle::Run;
use mirrorfuzz_suite::text::{counted, one_line};
use mirrorfuzz_suite::{Case, Result, Watch};
pub use observe::Observation;
use observe::Observer;
pub use points::{Point, Rank};
use rayon::prelude::*;
pub use round_trip::{RoundTrip, product};
use rustc_hash::FxHashSet;
pub use seeds::{SeedsRead, read_rows};
pub use sized::rewrites_world;
pub use start::Start;
pub use traits::{Traits, only_copies};

use self::claim::Doubts;
use self::heavy::Quota;
use self::job::{Buffers, Done, Job, Seed};
use self::merge::Variety;
use self::seeds::Sources;
use crate::generate::{Attempt, Generator, Memory};
use crate::reference::{Reference, Screen, Screened};

/// How many cases are run between two merges.
pub const ROUND: usize = 256;
/// However short the time, this many cases are run.
const MIN_RUNS: u64 = 16;
const NAMED: usize = 10;

/// Looks at every case on which the oracle ended well. It runs on all threads at once.
pub trait Feedback: Sync {
    /// What it passes on to whoever drives the search.
    type Report: Send;

    fn examine(&self, tried: &Tried<'_>, rng: &mut Rng) -> Result<Review<Self::Report>>;
}

/// A case that a search has just run.
pub struct Tried<'a> {
    pub search: &'a Search<'a>,
    pub case: &'a Case,
    pub seen: &'a Observation,
    /// What it adds to the corpus before any class of the feedback's own.
    pub gain: Option<Gain>,
    /// The screen that a second run fell to. Such a case is not kept.
    pub screened: Option<Screen>,
    /// Whether it is one that was [offered](Search::offer).
    pub is_offered: bool,
}

/// What a feedback makes of a case.
pub struct Review<R> {
    /// Classes that the case belongs to. It is kept if it is the first or the simplest in one.
    pub classes: Vec<u64>,
    /// Whether it must not be kept although it passes the screens.
    pub is_dead_end: bool,
    pub report: Option<R>,
}

/// A search on a reference, to which it adds what it learns of the interface.
pub struct Search<'a> {
    observer: Observer<'a>,
    memory: Memory,
    corpus: Corpus,
    screened: Screened,
    runs: u64,
    seed: u128,
    round: u64,
    /// Light seeds, which fill the first rounds; and attempts, which take at most half of any later round.
    seeds: VecDeque<Seed>,
    attempts: VecDeque<Attempt>,
    /// Words and numbers that the program compared its input with, which must not wait for a long sweep.
    compared: VecDeque<Attempt>,
    /// Cases for the next round from whoever drives the search.
    offered: Vec<Case>,
    sources: Sources,
    /// The user's seeds that were of no use, each with the reason.
    lost_seeds: Vec<String>,
    quota: Quota,
    /// What makes cases dear, where there is a second program to run.
    dear: Option<dear::Dear>,
    variety: Variety,
    /// Plain cases that work, the best first. Never empty.
    bases: Vec<Case>,
    examples: Vec<Example>,
    round_trips: Vec<RoundTrip>,
    frames: frames::Frames,
    doubts: Doubts,
    twists: twists::Twists,
    /// What hints have brought in so far.
    hinted: FxHashSet<u64>,
    operand_logs: u64,
    /// Of the oracle and the guide together.
    typical_fuel: u64,
    clock: Clock,
    watch: Watch,
}

/// The budget, and how it is being spent.
struct Clock {
    max_runs: u64,
    deadline: Option<Instant>,
    /// The time that is added while there have been fewer runs than this.
    grace: (Duration, u64),
    started: Instant,
    last_find: Instant,
    /// The time that rounds have spent in their jobs, which all threads share, and in all.
    in_rounds: (Duration, Duration),
}

impl Search<'_> {
    /// Runs one round and returns the feedback's reports in order, or `None` once the budget is spent.
    /// `reserve` is the time that the caller will still need after the search.
    pub fn round<F: Feedback>(
        &mut self,
        feedback: &F,
        reserve: Duration,
    ) -> Result<Option<Vec<F::Report>>> {
        let jobs = (self.clock.max_runs - self.runs).min(ROUND as u64) as usize;
        let began = Instant::now();
        let mut plan = self.plan();
        let (grace, least_runs) = self.clock.grace;
        let grace = if self.runs < least_runs { grace } else { Duration::ZERO };
        let is_late = |index: usize| {
            let over = self.watch.stopped()
                || self.clock.deadline.is_some_and(|end| Instant::now() + reserve >= end + grace);
            over && self.runs + index as u64 >= MIN_RUNS
        };
        let next = AtomicUsize::new(0);
        let work = |_| {
            let (mut buffers, mut results) = (Buffers::default(), Vec::new());
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= jobs || is_late(index) {
                    return results;
                }
                let mut rng = self.rng("job", self.round << 16 | index as u64);
                results.push((index, self.job(&plan[index], feedback, &mut rng, &mut buffers)));
            }
        };
        let planned = Instant::now();
        let mut results: Vec<(usize, Result<Done<F::Report>>)> =
            (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(work).collect();
        self.clock.in_rounds.0 += planned.elapsed();
        results.sort_unstable_by_key(|(index, _)| *index);
        let unbroken =
            results.into_iter().enumerate().take_while(|(position, (index, _))| position == index);
        let done: Vec<Done<F::Report>> =
            unbroken.map(|(_, (_, done))| done).collect::<Result<_>>()?;
        self.runs += done.len() as u64;
        if done.len() < ROUND {
            self.clock.max_runs = self.runs;
        }
        for job in plan.drain(done.len()..).rev() {
            if let Job::Seed(seed) = job {
                self.seeds.push_front(seed);
            }
        }
        if done.is_empty() {
            return Ok(None);
        }
        self.round += 1;
        let reports = self.merge(done)?;
        self.clock.in_rounds.1 += began.elapsed();
        Ok(Some(reports))
    }

    /// The share of the rounds' time in which only one thread could work.
    pub fn serial_share(&self) -> f64 {
        1.0 - self.clock.in_rounds.0.div_duration_f64(self.clock.in_rounds.1)
    }

    /// Has these cases run in the next round, after any seeds, and under limits that suit their size.
    pub fn offer(&mut self, mut cases: Vec<Case>) {
        /// The system refuses to start a native program with arguments a few times as long.
        const LONGEST_COMMAND: usize = 40 << 10;
        cases.retain(|case| case.size() - case.input_size() <= LONGEST_COMMAND);
        self.offered = cases;
    }

    /// Whether seeds are waiting that will fill most of the next round.
    pub fn is_seeding(&self) -> bool {
        self.seeds.len() > ROUND / 2
    }

    /// Whether the budget is spent, or would be by work that takes this long.
    pub fn is_spent_after(&self, work: Duration) -> bool {
        self.runs >= self.clock.max_runs
            || self.watch.stopped()
            || self.clock.deadline.is_some_and(|end| Instant::now() + work >= end)
    }

    /// The jobs of the next round: seeds, offered cases, heavy ones as far as they are paid for, attempts, and mutations.
    fn plan(&mut self) -> Vec<Job> {
        let mut plan: Vec<Job> =
            self.seeds.drain(..self.seeds.len().min(ROUND)).map(Job::Seed).collect();
        let offered = std::mem::take(&mut self.offered);
        // Attempts and mutations share what offered cases leave, as they would share a whole round.
        let half = (ROUND - offered.len().min(ROUND)) / 2;
        plan.extend(offered.into_iter().take(ROUND - plan.len()).map(Job::Offered));
        for _ in 0..self.quota.allowance().min(half).min(ROUND - plan.len()) {
            let seed = self.quota.seeds.pop_front().map(Job::Seed);
            plan.extend(seed.or(self.corpus.has_heavy().then_some(Job::Heavy)));
        }
        let attempts = (ROUND - plan.len()).min(if self.round == 0 { ROUND } else { half });
        let share = (attempts / 4).max(attempts.saturating_sub(self.attempts.len()));
        let compared = self.compared.len().min(share);
        plan.extend(self.compared.drain(..compared).map(Job::Attempt));
        let others = self.attempts.len().min(attempts - compared);
        plan.extend(self.attempts.drain(..others).map(Job::Attempt));
        plan.resize_with(ROUND, || Job::Light);
        plan
    }

    /// Names the user's seeds that were set aside, or that the search ended too soon to run.
    pub fn seed_warning(&self) -> Option<String> {
        let waiting = self.seeds.iter().chain(&self.quota.seeds);
        let mut lost = self.lost_seeds.clone();
        lost.extend(waiting.filter_map(|seed| seed.lost("the search ended before it")));
        let named = one_line(lost[..lost.len().min(NAMED)].join(", ").as_bytes());
        let more = if lost.len() > NAMED { ", …" } else { "" };
        (!lost.is_empty())
            .then(|| format!("no use was made of {}: {named}{more}", counted(lost.len(), "seed")))
    }

    /// The seeds of `start` that were not [named as lost](Self::seed_warning), each with where the user has it.
    pub fn seeds_used(&self, start: &Start) -> Vec<(Case, Option<String>)> {
        let is_lost = |origin: &String| {
            self.lost_seeds
                .iter()
                .any(|lost| lost.strip_prefix(origin).is_some_and(|rest| rest.starts_with(" (")))
        };
        let seeds = start.corpus.iter().map(|seed| {
            let mut case = seed.clone();
            start.scope.lead(&mut case);
            (case, self.sources.origins.get(&crate::hash::hash(seed)).cloned())
        });
        let is_waiting = |case: &Case| self.quota.seeds.iter().any(|seed| seed.case == *case);
        seeds
            .filter(|(case, origin)| {
                self.admits(case) && !origin.as_ref().is_some_and(is_lost) && !is_waiting(case)
            })
            .collect()
    }

    /// A random stream of its own for each purpose and index. It starts from a one-way hash of the
    /// seed, so the values of visible tests tell nothing of the seed or of any other stream.
    pub fn rng(&self, purpose: &str, index: u64) -> Rng {
        let digest = blake3::Hasher::new()
            .update(&self.seed.to_le_bytes())
            .update(&index.to_le_bytes())
            .update(purpose.as_bytes())
            .finalize();
        Rng::with_seed(u64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index])))
    }

    /// The reference, with all that the search has learned of it.
    pub fn reference(&self) -> &Reference {
        self.observer.reference
    }

    pub fn generator(&self) -> Generator<'_> {
        Generator { interface: self.reference().interface(), memory: &self.memory }
    }

    /// The cases that were worth keeping.
    pub fn corpus(&self) -> &Corpus {
        &self.corpus
    }

    pub fn runs(&self) -> u64 {
        self.runs
    }

    /// How many cases each screen has set aside.
    pub fn screened(&self) -> &Screened {
        &self.screened
    }

    /// Whether errors are what the program has to say, as with a validator.
    pub fn errors_are_answers(&self) -> bool {
        self.observer.errors_are_answers
    }

    /// Whether the reference admits a case, and it is no hidden test.
    pub fn admits(&self, case: &Case) -> bool {
        self.reference().admits(case) && !self.withholds(case)
    }

    /// Whether only a hidden test that the user gave has this case.
    pub fn withholds(&self, case: &Case) -> bool {
        self.sources.withholds(case)
    }

    /// [`Reference::screen_by_rerunning`] under the search's limits. A run that came near them must
    /// not count as unstable for crossing them, so it gets twice the fuel.
    pub fn screen_by_rerunning(
        &self,
        case: &Case,
        run: &Run,
        reruns: std::ops::Range<u64>,
    ) -> Result<Option<Screen>> {
        let mut world = self.world_for(case);
        world.limits.fuel = world.limits.fuel.saturating_mul(2);
        let reference = self.reference();
        match reference.screen_by_rerunning(&[(case, run)], &world, reruns)? {
            // It may be the probed copy that does otherwise, which casts no doubt on the oracle.
            Some(screen) if reference.has_probed_copy() => {
                Ok(reference.screen_by_repeating(case, run)?.or(Some(screen)))
            }
            screen => Ok(screen),
        }
    }

    /// [`Reference::twin_mismatch`], with no long wait. A twin can block where a module cannot, as
    /// on a pipe that it has itself opened for writing.
    pub fn twin_mismatch(
        &self,
        case: &Case,
        run: &Run,
    ) -> Result<Option<mirrorfuzz_suite::compare::Mismatch>> {
        let mut world = self.reference().world().clone();
        world.limits.time_ms = world.limits.time_ms.min(self.world_for(case).limits.time_ms);
        self.reference().twin_mismatch(&[(case, run)], &world)
    }

    /// The plainest case that is known to work.
    pub fn plain_case(&self) -> &Case {
        &self.bases[0]
    }

    /// The time that one run of the oracle has taken so far, with all threads at work.
    pub fn pace(&self) -> Duration {
        let runs = self.observer.oracle_runs.load(Ordering::Relaxed);
        self.clock.started.elapsed().div_f64(runs.max(1) as f64)
    }

    /// Speed, coverage and the time since the last find, for a progress line.
    pub fn status(&self) -> String {
        let edges = if self.observer.edges() > 0 {
            format!("{} edges, ", self.corpus.edges_seen)
        } else {
            String::new()
        };
        format!(
            "{} runs, {:.0} a second, {edges}{} cases kept, last find {} s ago",
            self.runs,
            self.runs as f64 / self.clock.started.elapsed().as_secs_f64().max(1e-9),
            self.corpus.live(),
            self.clock.last_find.elapsed().as_secs()
        )
    }
}
