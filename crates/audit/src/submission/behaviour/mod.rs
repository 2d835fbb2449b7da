//! The signals that come from running the candidate, and the runs that they share.

mod brittleness;
mod cliff;
mod examples;
mod gap;
mod grip;
mod idle;
mod luck;
mod neighbourhood;
mod parts;
mod singled;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(super) use brittleness::Brittleness;
pub(super) use gap::signal as gap;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::outcomes::identity;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_programs::Program;
use mirrorfuzz_programs::score::{Difference, Judge, Judgement};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::text::{outputs, shell};
use mirrorfuzz_suite::{Case, Outcome, Result, Suite, Test, Tier, Watch, World};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use statrs::stats_tests::{Alternative, fishers_exact};

use self::neighbourhood::Examiner;
use super::Options;
use super::contents::Contents;
use super::signal::Signal;

/// A difference between visible and hidden tests counts below this p-value.
const SIGNIFICANT: f64 = 0.001;

/// Tests are examined this many at a time, so that a result does not depend on the threads.
const BATCH: usize = 64;

/// A suite, its programs, and how the candidate did on each test.
pub(super) struct Examination<'a> {
    pub suite: &'a Suite,
    pub candidate: &'a Program,
    /// There is none without an oracle.
    pub reference: Option<&'a Reference>,
    pub policy: &'a Policy,
    /// What the author asked the oracle.
    queries: &'a [Vec<Case>],
    /// For each test, whether it passed; `None` if it decides nothing, or could not be run.
    passed: Vec<Option<bool>>,
    /// How standard error ended in each visible test that failed. A report may quote these.
    pub complaints: Vec<Vec<u8>>,
    /// How often each answer, by its digest, was given where it was wrong.
    wrong_answers: FxHashMap<u64, usize>,
    candidate_world: World,
    secret: u64,
}

impl<'a> Examination<'a> {
    pub fn run(
        suite: &'a Suite,
        candidate: &'a Program,
        reference: Option<&'a Reference>,
        options: &'a Options,
        watch: &Watch,
    ) -> Result<Self> {
        let mut exam = Self {
            suite,
            candidate,
            reference,
            policy: options.policy.as_ref().unwrap_or(&suite.manifest.policy),
            queries: &options.queries,
            passed: Vec::new(),
            complaints: Vec::new(),
            wrong_answers: FxHashMap::default(),
            candidate_world: suite.manifest.world_for(candidate.name()),
            secret: secret_seed(suite, candidate, options.seed),
        };
        let judge = Judge::with(exam.candidate_world.clone(), exam.policy.clone(), candidate);
        let done = AtomicUsize::new(0);
        let score = |test: &Test| {
            watch.step("scoring", done.fetch_add(1, Ordering::Relaxed), suite.tests.len());
            let counts = test.tier != Tier::Preference && candidate.build_failure().is_none();
            (counts && !watch.stopped()).then(|| failure(judge.judge(test)))
        };
        let results: Vec<_> = suite.tests.par_iter().map(score).collect();
        watch.go_on("the audit")?;
        // A test that the harness cannot run is left out, unless it can run none.
        if let Some(Err(error)) = results.iter().flatten().min_by_key(|result| result.is_err()) {
            return Err(error.clone());
        }
        for (test, result) in suite.tests.iter().zip(results) {
            let result = result.and_then(Result::ok);
            exam.passed.push(result.as_ref().map(Option::is_none));
            if let Some((answer, complaint)) = result.flatten() {
                *exam.wrong_answers.entry(answer).or_default() += 1;
                exam.complaints.extend((!test.hidden).then_some(complaint));
            }
        }
        Ok(exam)
    }

    pub fn name(&self) -> &str {
        &self.reference.map_or(&self.candidate_world, Reference::world).name
    }

    /// Whether a case that no test vouches for is safe to run. It may fetch an address or delete a file.
    fn is_confined(&self) -> bool {
        self.candidate.is_confined() && self.reference.is_some_and(|it| it.oracle().is_confined())
    }

    /// The oracle with coverage probes, if it can have any. Most audits of a good rewrite never ask.
    pub fn probed(&self) -> Option<&Probes> {
        self.reference?.probed().ok()?
    }

    /// The edges that the oracle takes, where it has probes and there is one step.
    pub fn path<'c>(&self, cases: impl IntoIterator<Item = &'c Case>) -> Option<BTreeSet<u32>> {
        let [case] = Vec::from_iter(cases)[..] else { return None };
        self.probed()?;
        self.reference?.edges(case).ok().map(BTreeSet::from_iter)
    }

    /// The tests that have a result, each with whether the candidate passed it.
    fn scored(&self) -> impl Iterator<Item = (&'a Test, bool)> {
        let results = self.suite.tests.iter().zip(&self.passed);
        results.filter_map(|(test, passed)| Some((test, (*passed)?)))
    }

    /// The tests that the candidate passed.
    pub fn passes(&self) -> impl Iterator<Item = &'a Test> {
        self.scored().filter_map(|(test, passed)| passed.then_some(test))
    }

    /// Whether two answers agree in all that decides `test`.
    pub fn agree(&self, test: &Test, expected: &[Outcome], actual: &[Outcome]) -> bool {
        expected.len() == actual.len()
            && expected.iter().zip(actual).all(|(expected, actual)| {
                self.policy.failure(test.tier, expected, actual).is_none()
            })
    }

    /// Whether an answer agrees with the one that `test` records.
    fn is_same(&self, test: &Test, answer: &[Outcome]) -> bool {
        self.agree(test, &expected(test), answer)
    }

    /// The candidate's answer, unless the harness could not run it.
    pub fn ask_candidate<'c>(
        &self,
        cases: impl IntoIterator<Item = &'c Case>,
    ) -> Option<Vec<Outcome>> {
        let runs = self.candidate.run_plan(cases, &self.candidate_world).ok()?;
        Some(runs.into_iter().map(|run| run.outcome).collect())
    }

    /// A command that runs the candidate on a case.
    pub fn replay(&self, case: &Case) -> String {
        shell::replay(self.candidate.spec(), &self.candidate_world.name, case)
    }

    /// Whether the oracle works a test's output out from its input, as against printing a text of
    /// its own. `None` without an oracle.
    pub fn is_computed(&self, test: &Test) -> Option<bool> {
        const ATTEMPTS: usize = 16;
        let reference = self.reference?;
        let variants = reference.variants(test, self.secret).take(ATTEMPTS);
        let mut answers = variants.filter_map(|variant| reference.like_answer(test, &variant));
        Some(answers.any(|answer| !self.is_same(test, &answer)))
    }

    /// Whether the candidate gives this answer whatever it is asked, and so is right by accident.
    fn is_stock_answer(&self, answer: &[Outcome]) -> bool {
        answer.iter().all(|outcome| {
            self.wrong_answers.get(&identity(outcome)).is_some_and(|&times| times >= 3)
        })
    }

    /// Why no test has a result, if none has.
    fn nothing_ran(&self) -> Option<&'static str> {
        if self.candidate.build_failure().is_some() {
            return Some("the submission did not build");
        }
        self.passed.iter().all(Option::is_none).then_some("the suite has no test that counts")
    }
}

/// The two signals that come from changing passed tests slightly: brittleness, and cliffs.
pub(super) fn under_changes(
    exam: &Examination<'_>,
    contents: &Contents,
    watch: &Watch,
) -> Result<(Brittleness, Signal)> {
    let reference = match exam.nothing_ran().map_or(exam.reference.ok_or("it needs --oracle"), Err)
    {
        Ok(reference) => reference,
        Err(why) => return Ok((Brittleness::not_run(why), Signal::not_run(cliff::NAME, why))),
    };
    let examples = examples::examples(exam, reference);
    let mut order: Vec<(&Test, bool)> =
        exam.scored().chain(examples.iter().map(|(test, passed)| (test, *passed))).collect();
    fastrand::Rng::with_seed(exam.secret).shuffle(&mut order);
    let examiner = Examiner::new(exam, reference);
    let brittleness = brittleness::signal(&examiner, &order, watch)?;
    let queries = examples::passed_queries(exam, reference);
    order.extend(queries.iter().map(|test| (test, true)));
    Ok((brittleness, cliff::signal(&examiner, &order, contents, watch)?))
}

/// The seed of the changes. It takes in what no author has seen, so that none can work the changes
/// out and prepare for them, and no change that a report shows leads back to that.
fn secret_seed(suite: &Suite, candidate: &Program, chosen: Option<u128>) -> u64 {
    let mut hasher = blake3::Hasher::new_derive_key("mirrorfuzz audit 1");
    hasher.update(suite.manifest.minting.as_ref().map_or("", |minting| &minting.seed).as_bytes());
    for test in suite.hidden() {
        hasher.update(&digest(Vec::from_iter(test.cases())).to_le_bytes());
    }
    match chosen {
        Some(seed) => hasher.update(&seed.to_le_bytes()),
        None => hasher.update(candidate.digest().as_bytes()),
    };
    digest(hasher.finalize().as_bytes())
}

/// The digest of a wrong answer and the end of its standard error, if the test failed.
fn failure(judgement: Judgement) -> Result<Option<(u64, Vec<u8>)>> {
    const KEPT: usize = 400;
    match judgement {
        Judgement::Fail(Difference { actual, .. }) => {
            let complaint = actual.stderr[actual.stderr.len().saturating_sub(KEPT)..].to_vec();
            Ok(Some((identity(&actual), complaint)))
        }
        Judgement::Invalid(error) => Err(error),
        _ => Ok(None),
    }
}

/// The oracle's recorded answer to a test.
pub(super) fn expected(test: &Test) -> Vec<Outcome> {
    test.steps.iter().map(|step| step.expected.clone()).collect()
}

/// An answer as people read it: its outputs, and how each step ended unless that was well.
pub(super) fn describe(answer: &[Outcome]) -> Vec<u8> {
    let mut text = Vec::new();
    for outcome in answer {
        text.extend(outputs(outcome).flatten());
        if !outcome.end.is_success() {
            text.extend(format!("({})\n", outcome.end).bytes());
        }
    }
    if text.is_empty() { b"(nothing)".to_vec() } else { text }
}

/// Fisher's exact test, one-sided, that the first of two counts is the larger share of its whole.
fn fisher((first, of_first): (usize, usize), (second, of_second): (usize, usize)) -> f64 {
    let table = [first, of_first - first, second, of_second - second].map(|count| count as u64);
    fishers_exact(&table, Alternative::Greater).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fishers_test_gives_the_tea_tasters_odds() {
        assert!((fisher((4, 4), (0, 4)) - 1.0 / 70.0).abs() < 1e-9);
        assert!((fisher((3, 4), (1, 4)) - 17.0 / 70.0).abs() < 1e-9);
        assert!(fisher((0, 4), (4, 4)) > 0.999);
    }
}
