//! What a campaign knows between rounds, and how it turns buckets into findings.

use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::Screened;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_suite::text::{counted, shell};
use rayon::prelude::*;
use strum::VariantArray;

use super::budget::{self, Deadline, ShrinkBudget, USUAL_COST};
use super::describe::runtime_functions;
use super::feedback::Examined;
use super::groups::Groups;
use super::known::Reading;
use super::localize::{Agreement, Localizer};
use super::pair::{Comparison, Pair};
use super::queue::{Bucket, Queue};
use super::reproduce::{TriageTask, Triaged};
use super::sweep::Runtime;
use super::{Kind, Sides};
use crate::{Case, Result};

/// A larger case that a finding explains does not wait for a turn, which bounds memory.
const LARGEST_EXPLAINED: usize = 8 << 10;

pub(super) struct Triage<'a> {
    pub pair: Pair<'a>,
    pub deadline: Deadline,
    pub localizer: Localizer,
    pub groups: Groups,
    pub queue: Queue,
    /// The cases that both programs ran, those that both accepted, and those on which they differed.
    pub compared: u64,
    pub answered: u64,
    pub differing: u64,
    /// For each known difference, and last for the base, the cases on which it had an effect.
    pub known: Vec<u64>,
    pub screened: Screened,
    /// No finding names these functions.
    pub runtime: Runtime,
    /// Runs that triage may spend. It earns one for each case that both programs ran, so that it
    /// takes about half of the candidate's runs, however many of the cases that is given.
    credit: i64,
    /// What the triage of heavy buckets has burnt.
    heavy_fuel: u64,
}

impl<'a> Triage<'a> {
    pub fn new(search: &Search<'_>, pair: Pair<'a>, deadline: Deadline) -> Self {
        Self {
            known: vec![0; pair.inherited() + 1],
            runtime: Sides {
                oracle: runtime_functions(search.reference().oracle(), search.probed()),
                candidate: runtime_functions(pair.candidate, search.guide()),
            },
            pair,
            deadline,
            localizer: Localizer::new(search.edges()),
            groups: Groups::default(),
            queue: Queue::default(),
            compared: 0,
            answered: 0,
            differing: 0,
            screened: Screened::default(),
            credit: 0,
            heavy_fuel: 0,
        }
    }

    /// Moves the difference of a comparison, if it has one, into a bucket of one case.
    pub fn with_bucket(&self, search: &Search<'_>, case: &Case, mut seen: Comparison) -> Examined {
        let bucket = seen.difference.take().map(|difference| {
            let (case, spectrum) = (case.clone(), seen.spectrum.clone());
            let reading = Reading::of(&case, search.reference().interface());
            let is_heavy =
                difference.is_dear() || budget::is_heavy(seen.fuel, search.typical_fuel());
            let mut bucket = Bucket {
                key: 0,
                case,
                reading,
                difference,
                spectrum,
                group: None,
                count: 1,
                is_heavy,
            };
            bucket.group = self.groups.explain(bucket.symptoms());
            let (signature, spectrum) = (&bucket.difference.signature, &bucket.spectrum);
            let suspects = match bucket.group.is_none() && !signature.is_decisive() {
                true if spectrum.has_edges() => {
                    &[self.localizer.top_suspect(&spectrum.0, signature.kind).element]
                }
                true => spectrum.features(),
                false => &[],
            };
            let leader = bucket.group.map(|index| &self.groups.all[index].leader.case);
            Bucket { key: hash((signature, suspects, leader)), ..bucket }
        });
        Examined { seen, bucket, host: None }
    }

    /// Takes in one case of a round.
    pub fn add(&mut self, seen: &Comparison, bucket: Option<Bucket>) {
        self.credit += 1;
        self.compared += 1;
        self.answered +=
            u64::from(matches!(seen.agreement, Agreement::SameAnswer | Agreement::WrongAnswer));
        self.localizer.add(&seen.spectrum, seen.agreement);
        seen.known.iter().for_each(|&entry| self.known[entry] += 1);
        let Some(bucket) = bucket else { return };
        self.differing += 1;
        bucket.group.inspect(|&index| self.groups.all[index].leader.count += 1);
        if bucket.group.is_none() || bucket.case.size() <= LARGEST_EXPLAINED {
            self.queue.add(bucket);
        }
    }

    pub fn is_due(&self) -> bool {
        self.credit >= budget::turn_threshold(self.compared)
    }

    /// The runs that a last turn would take if the search stopped now.
    pub fn owed(&self) -> u64 {
        let credit = self.credit + budget::last_turn_bonus(self.compared);
        (self.queue.due() as u64 * USUAL_COST).min(credit.max(0) as u64)
    }

    /// Triages waiting buckets until the credit is spent.
    pub fn take_turn(&mut self, search: &Search<'_>, is_last: bool) -> Result<()> {
        self.credit += if is_last { budget::last_turn_bonus(self.compared) } else { 0 };
        // However short the budget, a difference that was seen gives a finding.
        let mut last_tries = if is_last { Kind::VARIANTS.len() } else { 0 };
        loop {
            self.groups.regroup(&self.localizer, search.reference(), false);
            self.queue.settle(&mut self.groups);
            let allowance = budget::heavy_allowance(self.compared, search.typical_fuel());
            self.queue.holds_heavy = self.heavy_fuel > allowance && !self.groups.all.is_empty();
            let size = if self.credit > 0 && !self.deadline.is_past() {
                budget::batch_size(self.credit as u64, self.groups.all.len())
            } else if last_tries > 0 && self.groups.all.is_empty() {
                last_tries -= 1;
                1
            } else {
                break;
            };
            let batch = Vec::from_iter((0..size).map_while(|_| self.queue.take(USUAL_COST)));
            if batch.is_empty() {
                self.credit = 0;
                break;
            }
            self.run_batch(search, &batch)?;
        }
        if is_last {
            self.groups.regroup(&self.localizer, search.reference(), true);
        }
        Ok(())
    }

    fn run_batch(&mut self, search: &Search<'_>, batch: &[Bucket]) -> Result<()> {
        let budget = ShrinkBudget::after(self.compared);
        tracing::debug!(
            "triage takes {} and leaves {} waiting, with {} runs earned by {} compared cases; \
             shrinking stops after {} runs that gain nothing",
            counted(batch.len(), "bucket"),
            self.queue.due(),
            self.credit,
            self.compared,
            budget.without_gain
        );
        let triage = |bucket: &Bucket| {
            let mut task = TriageTask::new(search, &self.pair, &self.deadline);
            let triaged = task.reproduce(&bucket.case, &bucket.difference, budget)?;
            let missed = match &triaged {
                Triaged::Differs(small) => task.missed_by(small, budget)?,
                _ => None,
            };
            Ok((triaged, missed, task.runs, task.fuel, task.spectra, task.strays))
        };
        let done: Vec<_> = batch.par_iter().with_max_len(1).map(triage).collect::<Result<_>>()?;
        for (bucket, (triaged, missed, runs, fuel, spectra, strays)) in batch.iter().zip(done) {
            self.credit -= runs as i64;
            self.heavy_fuel += if bucket.is_heavy { fuel } else { 0 };
            self.queue.charge(bucket.difference.kind(), runs.saturating_sub(USUAL_COST));
            spectra.iter().for_each(|(it, agreement)| self.localizer.add(it, *agreement));
            let log = |result: &str, case| {
                tracing::debug!(
                    "{} ({}) that {} finding explains, {result} in {} runs: {}",
                    counted(bucket.count as usize, "case"),
                    bucket.difference.kind(),
                    if bucket.group.is_some() { "a" } else { "no" },
                    runs,
                    shell::brief(&search.reference().world().name, case)
                );
            };
            match triaged {
                Triaged::Differs(mut reproducer) => {
                    log("shrunk", &reproducer.case);
                    if self.groups.explain(reproducer.symptoms()).is_none() {
                        self.queue.refund(bucket.key);
                    }
                    reproducer.count = if bucket.group.is_some() { 0 } else { bucket.count };
                    self.groups.added.extend([*reproducer].into_iter().chain(missed));
                }
                Triaged::Agrees { .. } => log("not reproduced under the full limits", &bucket.case),
                Triaged::SetAside(screen) => {
                    search.reference().log_refusal(&bucket.case, screen);
                    self.screened.count(screen);
                }
            }
            for (case, seen) in strays {
                let stray = self.with_bucket(search, &case, seen).bucket;
                stray.into_iter().filter(|it| it.group.is_none()).for_each(|it| self.queue.add(it));
            }
        }
        Ok(())
    }
}
