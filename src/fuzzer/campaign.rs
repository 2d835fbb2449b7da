//! One run of a campaign: rechecks what earlier runs found, searches, and saves as it goes.

use std::time::{Duration, Instant};

use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_programs::Life;
use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::{Suite, Test};
use rayon::prelude::*;

use super::blind::Blind;
use super::deep::Deep;
use super::describe::{log_finding, test_of};
use super::feedback::Examined;
use super::folder::{self, Folder, Record};
use super::known::Entry;
use super::reproduce::{TriageTask, Triaged};
use super::triage::Triage;
use super::{Kind, KnownUse, Report, Status};
use crate::{Case, Result, Start, Watch};

/// How soon a new finding is saved, and how often the corpus is.
const SAVE_FINDINGS: Duration = Duration::from_millis(500);
const SAVE_CORPUS: Duration = Duration::from_secs(15);
/// A flaky finding is only called fixed after this many checks.
const FLAKY_CHECKS: usize = 8;

pub(super) struct Campaign<'a> {
    pub search: Search<'a>,
    pub triage: Triage<'a>,
    pub start: &'a Start,
    pub watch: &'a Watch,
    pub folder: Option<Folder>,
    /// The corpus of the last run, which is saved again until the search has been through it.
    pub inherited: Vec<Case>,
    /// Findings of earlier runs that do not show now, each with its test if the oracle still gives one.
    pub closed: Vec<(Record, Option<Test>)>,
}

impl Campaign<'_> {
    fn task(&self) -> TriageTask<'_> {
        TriageTask::new(&self.search, &self.triage.pair, &self.triage.deadline)
    }

    /// Runs the example of each known difference, so that an entry is not stale by mere chance.
    fn try_known_examples(&mut self) -> Result<()> {
        let known = &self.triage.pair.options.known;
        let examples: Vec<&Case> = known.entries().iter().filter_map(Entry::example).collect();
        let used = examples.into_par_iter().map(|case| {
            let mut task = self.task();
            task.confirm(case, None).map(|_| task.known)
        });
        for entry in used.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            self.triage.known[entry] += 1;
        }
        Ok(())
    }

    /// Runs the findings of earlier runs again.
    fn recheck(&mut self, records: Vec<Record>) -> Result<()> {
        self.watch.status(&format!("rechecking {}", counted(records.len(), "finding")));
        let check = |case: &Case, kind: Kind| {
            for _ in 1..if kind == Kind::Flaky { FLAKY_CHECKS } else { 1 } {
                if let found @ Triaged::Differs(_) = self.task().confirm_unchanged(case, None)? {
                    return Ok(found);
                }
            }
            self.task().confirm_unchanged(case, None)
        };
        let narrowed = |mut triaged: Triaged, stored: Option<&Entry>| -> Result<Triaged> {
            if let Triaged::Differs(found) = &mut triaged {
                match stored.filter(|conditions| conditions.fits(found.symptoms())) {
                    Some(conditions) => found.conditions = conditions.clone(),
                    None => self.task().narrow(found)?,
                }
            }
            Ok(triaged)
        };
        let results = records.par_iter().map(|Record { finding, conditions, entries, .. }| {
            let triaged = check(&finding.example.case, finding.example.kind)?;
            let triaged = narrowed(triaged, conditions.as_ref())?;
            let is_open = matches!(triaged, Triaged::Differs(_));
            // A fix for the smallest case may have missed the others, which are then findings of their own.
            let others = finding.others.iter().filter(|_| finding.status != Status::Fixed);
            let others = others.map(|other| {
                let is_own =
                    |entry: &&Entry| entry.example() == Some(&other.case) && !entry.transforms();
                let stored = entries.iter().find(is_own).filter(|_| conditions.is_some());
                let mut triaged = narrowed(check(&other.case, other.kind)?, stored)?;
                if let Triaged::Differs(found) = &mut triaged {
                    found.shrinks_to = is_open.then(|| finding.example.case.clone());
                }
                Ok(triaged)
            });
            Ok((triaged, others.collect::<Result<Vec<_>>>()?))
        });
        let results: Vec<_> = results.collect::<Result<_>>()?;
        for (mut record, (triaged, others)) in records.into_iter().zip(results) {
            for other in others {
                if let Triaged::Differs(reproducer) = other {
                    self.triage.groups.added.push(*reproducer);
                }
            }
            let finding = &mut record.finding;
            let (status, expected) = match triaged {
                Triaged::Differs(mut reproducer) => {
                    let was_fixed = finding.status == Status::Fixed;
                    reproducer.status = if was_fixed { Status::Regressed } else { Status::Open };
                    reproducer.count = finding.count;
                    self.triage.groups.added.push(*reproducer);
                    continue;
                }
                Triaged::Agrees { expected, is_known: false } => (Status::Fixed, Some(expected)),
                Triaged::Agrees { .. } => (Status::Known, None),
                Triaged::SetAside(screen) => {
                    self.search.reference().log_refusal(&finding.example.case, screen);
                    (Status::SetAside, None)
                }
            };
            finding.status = status;
            let test = expected.map(|expected| test_of(finding, expected));
            self.closed.push((record, test));
        }
        self.triage.groups.regroup(&self.triage.localizer, self.search.reference(), true);
        Ok(())
    }

    /// Rechecks the `earlier` findings, searches until the budget is spent, and saves the result.
    pub fn run(mut self, earlier: Option<Vec<Record>>) -> Result<Report> {
        self.try_known_examples()?;
        let resumed = earlier.map(|records| self.recheck(records)).transpose()?.is_some();
        let is_blind = self.triage.pair.options.blind;
        let mut blind = is_blind.then(|| Blind::new(&self.search, self.start));
        let mut deep = Deep::default();
        let (mut searching, mut oracle_life) = (Duration::ZERO, Life::Unknown);
        let (mut saved_at, mut save_took, mut saved) = (Instant::now(), Duration::ZERO, 0);
        loop {
            let pace = searching.div_f64(self.triage.compared.max(1) as f64);
            let reserve = pace.mul_f64(self.triage.owed() as f64) + save_took;
            let began = Instant::now();
            let round = match &mut blind {
                Some(blind) => blind.round(&self.search, &self.triage, reserve, self.watch)?,
                None if deep.offer(&mut self.search, &self.triage.runtime)? => {
                    self.search.round(&self.triage, reserve)?
                }
                None => None,
            };
            let Some(round) = round else { break };
            searching += began.elapsed();
            let is_first_sign = !matches!(oracle_life, Life::Runs);
            for Examined { seen, bucket, host } in round {
                self.triage.add(&seen, bucket);
                deep.add(&self.search, &seen, host);
                oracle_life.add(seen.oracle_life);
            }
            if self.triage.is_due() {
                self.triage.take_turn(&self.search, false)?;
            }
            let found = counted(self.triage.groups.all.len(), "finding");
            self.watch.status(&format!("{found}: {}", self.search.status()));
            let pause = if self.fingerprint() == saved { SAVE_CORPUS } else { SAVE_FINDINGS };
            if is_first_sign || saved_at.elapsed() >= pause.max(save_took * 30) {
                let began = Instant::now();
                self.save(&oracle_life)?;
                (saved_at, save_took, saved) =
                    (Instant::now(), began.elapsed(), self.fingerprint());
            }
        }
        oracle_life.check(self.search.reference().oracle())?;
        if let Some(warning) = self.search.seed_warning().filter(|_| !is_blind) {
            self.watch.note(&format!("warning: {warning}"));
        }
        self.watch.status("shrinking the last differences");
        self.triage.take_turn(&self.search, true)?;
        let cut_short = self.triage.deadline.is_past();
        let runs = blind.as_ref().map_or(self.search.runs(), |blind| blind.runs);
        if !is_blind && self.search.probed().is_some() && self.search.guide().is_none() {
            tracing::debug!(
                "the candidate is slow to start, so it ran on {} of {runs} cases: the first, those that \
                 were new to the oracle, and a sample of the rest that favours answers over errors",
                self.triage.compared
            );
        }
        self.triage.groups.all.iter().for_each(|group| log_finding(&self.search, group));
        let records = self.save(&oracle_life)?;
        Ok(Report { runs, resumed, cut_short, ..self.report(records) })
    }

    /// A value that changes when the list of findings does.
    fn fingerprint(&self) -> u64 {
        hash(Vec::from_iter(self.triage.groups.leaders().map(|leader| &leader.case)))
    }

    /// The findings in the order of the report, and then the closed ones.
    fn records(&self) -> Vec<(Record, Option<Test>)> {
        let policy = &self.triage.pair.options.policy;
        let open = self.triage.groups.all.par_iter().map(|group| {
            let finding = self.triage.finding(&self.search, group);
            let test = finding
                .status
                .is_failure()
                .then(|| test_of(&finding, group.leader.expected.clone()));
            let entries = Entry::covering(group.members(), self.search.reference(), policy);
            let conditions = Some(group.leader.conditions.clone());
            (Record { finding, entries, conditions, notes: Default::default() }, test)
        });
        let mut records: Vec<_> = open.collect();
        records.sort_by_key(|(record, _)| record.finding.rank());
        let is_open = |id: &String| records.iter().any(|(record, _)| record.finding.id == *id);
        let closed: Vec<_> =
            self.closed.iter().filter(|(old, _)| !is_open(&old.finding.id)).cloned().collect();
        records.extend(closed);
        records
    }

    /// Nothing is written until the oracle has shown that it runs.
    fn save(&mut self, oracle_life: &Life) -> Result<Vec<Record>> {
        let (records, tests): (Vec<Record>, Vec<Option<Test>>) = self.records().into_iter().unzip();
        if let (Some(folder), Life::Runs) = (&mut self.folder, oracle_life) {
            let mut manifest = self.search.reference().oracle().manifest(self.start.world.clone());
            manifest.policy = self.triage.pair.options.policy.clone();
            manifest.scope = self.start.scope.clone();
            let mut corpus = folder::worth_saving(self.search.corpus());
            if self.search.runs() < self.start.corpus.len() as u64 {
                corpus.extend(&self.inherited);
                corpus.sort_unstable();
                corpus.dedup();
            }
            let suite = Suite { manifest, tests: tests.into_iter().flatten().collect() };
            folder.save(records.clone(), suite, &corpus)?;
        }
        Ok(records)
    }

    fn report(&self, records: Vec<Record>) -> Report {
        let with = |statuses: &[Status]| {
            let findings = records.iter().map(|record| &record.finding);
            findings.filter(|finding| statuses.contains(&finding.status)).cloned().collect()
        };
        let entries = self.triage.pair.options.known.entries().iter().zip(&self.triage.known);
        let known = entries.map(|(entry, &count)| KnownUse {
            line: entry.line(),
            reason: entry.reason().to_owned(),
            count,
            stale: count == 0,
        });
        let mut screens = self.triage.screened.by_name();
        for (name, count) in self.search.screened().by_name() {
            *screens.entry(name).or_default() += count;
        }
        Report {
            oracle: self.search.reference().oracle().spec().to_owned(),
            candidate: self.triage.pair.candidate.spec().to_owned(),
            seed: self.start.seed.to_string(),
            compared: self.triage.compared,
            answered: self.triage.answered,
            differing: self.triage.differing,
            inherited: self.triage.known[self.triage.pair.inherited()],
            unexamined: self.triage.queue.unexamined(),
            edges: self.search.corpus().edges_seen,
            findings: with(&[Status::New, Status::Open, Status::Regressed]),
            fixed: with(&[Status::Fixed]),
            dormant: with(&[Status::Known, Status::SetAside, Status::Undefined]),
            known: known.collect(),
            screens,
            interrupted: self.watch.stopped(),
            ..Report::default()
        }
    }
}
