//! What a campaign knows between rounds, and how it spends runs on shrinking.
//!
//! Every choice here follows from the seed and the number of runs, so `--runs` replays it. The
//! clock only steps in when the time is overdrawn, or after an interrupt.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Kind;
use super::evidence::Evidence;
use super::examine::{Examiner, Patience, Verdict};
use super::groups::Groups;
use super::pair::Pair;
use super::queue::{Queue, Suspect};
use super::referee::{Referee, Ruling};
use crate::search::{Screened, Search};
use crate::{Result, Watch};

/// What examining one case is expected to cost, in runs.
const USUAL_COST: u64 = 100;
/// The most cases that are examined at once. Those of one batch cannot learn from each other.
const MAX_BATCH: u64 = 64;
/// How long shrinking may go on after an interrupt.
const GRACE: Duration = Duration::from_secs(1);

/// The moment after which nothing more is shrunk.
pub(super) struct Cutoff {
    at: Option<Instant>,
    watch: Watch,
    interrupted: OnceLock<Instant>,
}

impl Cutoff {
    pub fn new(at: Option<Instant>, watch: &Watch) -> Self {
        Self { at, watch: watch.clone(), interrupted: OnceLock::new() }
    }

    pub fn is_past(&self) -> bool {
        self.at.is_some_and(|at| Instant::now() >= at)
            || self.watch.stopped() && self.interrupted.get_or_init(Instant::now).elapsed() >= GRACE
    }
}

pub(super) struct Triage {
    pub evidence: Evidence,
    pub groups: Groups,
    pub queue: Queue,
    /// The cases that were tried, those that both programs ran, and those on which they differed.
    pub runs: u64,
    pub compared: u64,
    pub differing: u64,
    /// For each known difference, the cases on which it had an effect.
    pub known: Vec<u64>,
    screened: Screened,
    /// The cases that the search counted as near a limit only because the candidate hung.
    hangs: u64,
    /// Runs that shrinking may spend. It earns one for each that the search spends.
    credit: i64,
}

impl Triage {
    pub fn new(search: &Search<'_>, pair: &Pair<'_>) -> Self {
        Self {
            evidence: Evidence::new(search.observer.edges()),
            groups: Groups::default(),
            queue: Queue::default(),
            runs: 0,
            compared: 0,
            differing: 0,
            known: vec![0; pair.options.known.entries().len()],
            screened: Screened::default(),
            hangs: 0,
            credit: 0,
        }
    }

    pub fn referee<'a>(&'a self, pair: &'a Pair<'a>) -> Referee<'a> {
        Referee { pair, evidence: &self.evidence, groups: &self.groups }
    }

    /// Takes in a round, after which `runs` cases have been tried.
    pub fn absorb(&mut self, rulings: Vec<Ruling>, runs: u64) {
        // A candidate that is run on few of the cases would otherwise spend most of its runs on shrinking.
        self.credit += rulings.len() as i64;
        self.runs = runs;
        for Ruling { look, dissent } in rulings {
            self.compared += 1;
            self.evidence.add(&look.marks, look.turnout);
            look.known.iter().for_each(|&entry| self.known[entry] += 1);
            let Some((difference, dissent)) = look.difference.zip(dissent) else { continue };
            self.differing += 1;
            self.hangs += u64::from(difference.kind() == Kind::Hang);
            if let Some(specimen) = dissent.specimen {
                self.groups.specimens[specimen].count += 1;
            }
            let explained = dissent.specimen.is_some();
            let suspect =
                Suspect { case: dissent.case, difference, marks: look.marks, explained, count: 1 };
            self.queue.add(dissent.bucket, suspect);
        }
    }

    /// Whether enough credit has built up for a turn. Turns grow longer, to keep more threads busy.
    pub fn is_due(&self) -> bool {
        self.credit >= (self.compared / 16).clamp(4 * USUAL_COST, MAX_BATCH * USUAL_COST) as i64
    }

    /// The runs that a last turn would take if the search stopped now.
    pub fn owed(&self) -> u64 {
        let wanted = self.queue.due() as u64 * USUAL_COST;
        wanted.min((self.credit + self.bonus()).max(0) as u64)
    }

    fn bonus(&self) -> i64 {
        (self.compared / 8).clamp(USUAL_COST, 50 * USUAL_COST) as i64
    }

    /// Examines waiting cases until the credit is spent. The last turn gets a little more.
    pub fn work(
        &mut self,
        search: &Search<'_>,
        pair: &Pair<'_>,
        cutoff: &Cutoff,
        is_last: bool,
    ) -> Result<()> {
        self.credit += if is_last { self.bonus() } else { 0 };
        let between_gains = (self.compared / 8).clamp(USUAL_COST, 3 * USUAL_COST);
        let effort = Patience { between_gains, in_all: 3 * between_gains };
        let is_late = || cutoff.is_past();
        self.groups.regroup(&self.evidence);
        self.queue.settle(&mut self.groups);
        // However short the budget, a difference that was seen gives a finding.
        let mut last_tries = if is_last { Kind::ALL.len() } else { 0 };
        loop {
            let size = if self.credit > 0 && !is_late() {
                let worth = (self.credit as u64).div_ceil(USUAL_COST);
                worth.clamp(2, MAX_BATCH).min(4 + self.groups.groups.len() as u64 / 4)
            } else if last_tries > 0 && self.groups.groups.is_empty() {
                last_tries -= 1;
                1
            } else {
                return Ok(());
            };
            let batch: Vec<Suspect> =
                (0..size).map_while(|_| self.queue.take(USUAL_COST)).collect();
            if batch.is_empty() {
                self.credit = 0;
                return Ok(());
            }
            let examine = |suspect: &Suspect| {
                let mut examiner = Examiner::new(search, pair, &is_late);
                Ok((examiner.examine(&suspect.case, &suspect.difference, effort)?, examiner))
            };
            let results: Vec<_> =
                batch.par_iter().with_max_len(1).map(examine).collect::<Result<_>>()?;
            for (suspect, (verdict, examiner)) in batch.iter().zip(results) {
                self.credit -= examiner.runs as i64;
                self.queue
                    .charge(suspect.difference.kind(), examiner.runs.saturating_sub(USUAL_COST));
                examiner
                    .evidence
                    .iter()
                    .for_each(|(marks, turnout)| self.evidence.add(marks, *turnout));
                match verdict {
                    Verdict::Differs(mut specimen) => {
                        specimen.count = if suspect.explained { 0 } else { suspect.count };
                        self.groups.add(*specimen);
                    }
                    Verdict::SetAside(screen) => self.screened.count(screen),
                    Verdict::Agrees { .. } => {}
                }
            }
            self.groups.regroup(&self.evidence);
            self.queue.settle(&mut self.groups);
        }
    }

    /// How many cases each screen set aside, in the search and since.
    pub fn screens(&self, search: &Search<'_>) -> BTreeMap<String, u64> {
        let mut screens = self.screened.by_name();
        for (name, count) in search.screened.by_name() {
            let of_the_candidate = if name == "limit" { self.hangs } else { 0 };
            *screens.entry(name).or_default() += count.saturating_sub(of_the_candidate);
        }
        screens
    }
}
