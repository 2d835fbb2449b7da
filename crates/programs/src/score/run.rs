//! Scores many tests in parallel, in memory that does not grow with what the candidate writes.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::results::{
    CandidateInfo, FORMAT, LimitedBy, Scorecard, Selection, SuiteInfo, Tally, TestResult,
    TestVerdict,
};
use mirrorfuzz_suite::{Error, GROUPS, Limits, Result, Suite, Test, Watch};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Judge;
use super::entry::Entries;
use crate::{Program, ProgramKind};

/// Tests between two decisions on which details to keep. It does not depend on the threads, so
/// neither does a result.
const BATCH: usize = 2048;
/// Details that are kept whatever they show.
const FIRST_DETAILS: usize = 200;
/// After those, details are kept for features with fewer than this many,
const DETAILS_PER_FEATURE: usize = 3;
/// up to this many in all.
const MOST_DETAILS: usize = 1000;
const LONGEST_LOG: usize = 4000;

/// How a suite is scored. The default is every test, under the suite's own rules.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which tests are run.
    pub selection: Selection,
    /// A policy in place of the suite's.
    pub policy: Option<Policy>,
    /// Limits in place of the suite's.
    pub limits: Option<Limits>,
    /// `argv[0]`, for a suite that names no program.
    pub name: Option<String>,
    /// Whether the result may hold the names, cases and outputs of hidden tests.
    pub reveal: bool,
    /// Whether to stop after the first test, in the suite's order, that does not pass.
    pub fail_fast: bool,
}

/// Scores a candidate. An empty suite gives an error, never a score.
pub fn score(
    suite: &Suite,
    candidate: &Program,
    options: &Options,
    watch: &Watch,
) -> Result<Scorecard> {
    let shard = options.selection.shard;
    let mut tests = options.selection.choose(suite)?;
    let selection = shard.map(|_| digest_of_ids(suite, &tests));
    if let Some(shard) = shard {
        tests = shard.take(&tests);
    }
    if let Some(module) = candidate.module() {
        watch.step("compiling", 0, 0);
        module.prepare().map_err(|error| Error::from(error).at(candidate.spec()))?;
    }

    let manifest = &suite.manifest;
    let mut world = manifest.world_for(candidate.name());
    if let Some(name) = options.name.as_ref().filter(|_| manifest.world.name.is_empty()) {
        world.name.clone_from(name);
    }
    world.limits = options.limits.unwrap_or(world.limits);
    let policy = options.policy.as_ref().unwrap_or(&manifest.policy);
    let info = SuiteInfo {
        name: world.name.clone(),
        digest: suite.digest(),
        tests: suite.tests.len(),
        host: world.host.min(mirrorfuzz_suite::World::HOST_VERSION),
        compare: policy.clone(),
        limits: world.limits,
        overridden: *policy != manifest.policy || world.limits != manifest.world.limits,
    };
    let scoring = Scoring {
        entries: Entries::new(suite, &world.name, options.reveal, candidate),
        judge: Judge::with(world, policy.clone(), candidate),
        options,
    };
    let results = scoring.run(&tests, watch)?;
    let mut card = Scorecard {
        format: FORMAT,
        total: 0,
        passed: 0,
        failed: 0,
        invalid: 0,
        ran_natively: 0,
        solved: false,
        digest: String::new(),
        label: None,
        suite: info,
        candidate: describe(candidate),
        shard,
        selection,
        preferences: Tally::default(),
        groups: groups(&tests, &results),
        features: BTreeMap::new(),
        ledger: None,
        tests: results,
    };
    card.sum_up();
    Ok(card)
}

struct Scoring<'a> {
    judge: Judge<'a>,
    options: &'a Options,
    entries: Entries<'a>,
}

impl Scoring<'_> {
    fn stops_at(&self, result: &TestResult) -> bool {
        self.options.fail_fast && result.verdict != TestVerdict::Pass && !result.lacking
    }

    fn run(&self, tests: &[&Test], watch: &Watch) -> Result<Vec<TestResult>> {
        let mut results: Vec<TestResult> = Vec::with_capacity(tests.len());
        // One for failures, and one for missed preferences.
        let mut budgets = [Budget::default(), Budget::default()];
        let (done, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        // A module's tests take microseconds, so telling of each would be felt.
        let stride = (tests.len() / 500).max(1);
        for batch in tests.chunks(BATCH) {
            let start = results.len();
            let judged: Vec<Option<TestResult>> = (batch.par_iter().enumerate().with_max_len(16))
                .map(|(offset, test)| {
                    if watch.stopped() || start + offset > first_failure.load(Relaxed) {
                        return None;
                    }
                    let (judgement, ran_natively) = self.judge.judge_noting_fallback(test);
                    let with_detail = || budgets[usize::from(judgement.passed())].allows(test);
                    let result = self.entries.entry(test, &judgement, with_detail);
                    let result = TestResult { ran_natively, ..result };
                    if self.stops_at(&result) {
                        first_failure.fetch_min(start + offset, Relaxed);
                    }
                    if (start + offset).is_multiple_of(stride) {
                        watch.step("scoring", done.fetch_add(stride, Relaxed), tests.len());
                    }
                    Some(result)
                })
                .collect();
            watch.go_on("the scoring")?;
            for (mut result, test) in judged.into_iter().map_while(|result| result).zip(batch) {
                let passed = result.verdict == TestVerdict::Pass;
                if result.detail.is_some() && !budgets[usize::from(passed)].spend(test) {
                    result.detail = None;
                }
                let stops = self.stops_at(&result);
                results.push(result);
                if stops {
                    return Ok(results);
                }
            }
        }
        Ok(results)
    }
}

/// The details that were kept so far.
#[derive(Default)]
struct Budget<'a> {
    kept: usize,
    by_feature: FxHashMap<&'a str, usize>,
}

impl<'a> Budget<'a> {
    fn allows(&self, test: &Test) -> bool {
        let is_rare =
            |label| self.by_feature.get(label).is_none_or(|&kept| kept < DETAILS_PER_FEATURE);
        self.kept < FIRST_DETAILS
            || self.kept < MOST_DETAILS && test.features().into_iter().any(is_rare)
    }

    fn spend(&mut self, test: &'a Test) -> bool {
        let allowed = self.allows(test);
        if allowed {
            self.kept += 1;
            test.features()
                .into_iter()
                .for_each(|label| *self.by_feature.entry(label).or_default() += 1);
        }
        allowed
    }
}

fn groups(tests: &[&Test], results: &[TestResult]) -> BTreeMap<String, Tally> {
    let mut tallies = [Tally::default(); GROUPS.len()];
    for (test, result) in tests.iter().zip(results) {
        let own = tallies.iter_mut().zip(test.groups()).filter(|(_, is_in)| *is_in);
        own.for_each(|(tally, _)| tally.count(result.verdict));
    }
    GROUPS.into_iter().map(String::from).zip(tallies).collect()
}

fn digest_of_ids(suite: &Suite, tests: &[&Test]) -> String {
    let ids = suite.public_ids();
    let lines: String = tests.iter().flat_map(|test| [ids.of(test), "\n".into()]).collect();
    blake3::hash(lines.as_bytes()).to_string()
}

fn describe(candidate: &Program) -> CandidateInfo {
    let tail =
        |log: &str| log[log.ceil_char_boundary(log.len().saturating_sub(LONGEST_LOG))..].into();
    CandidateInfo {
        name: candidate.spec().into(),
        digest: candidate.digest().into(),
        kind: if candidate.is_fuelled() { ProgramKind::Module } else { candidate.kind() },
        confinement: candidate.confinement().to_string(),
        confinement_gaps: candidate.confinement_gaps().to_vec(),
        allowed: candidate.allowed().to_vec(),
        limited_by: if candidate.is_fuelled() { LimitedBy::Fuel } else { LimitedBy::Time },
        build_failure: candidate.build_failure().map(tail),
    }
}
