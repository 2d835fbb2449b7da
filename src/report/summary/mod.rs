//! Solve rates over many results, with contamination beside them.

mod layout;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::stats::{Estimate, estimate, wilson};
use crate::{Error, Result};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub format: u32,
    #[serde(flatten)]
    pub all: Rates,
    pub by_label: Vec<Group>,
    pub by_target: Vec<Group>,
    /// The rates for each label and verdict of `audit target`.
    pub by_contamination: Vec<Group>,
    /// Each result that counts.
    pub results: Vec<Submission>,
    /// The results that do not count, each with the reason.
    pub excluded: Vec<String>,
    /// What a reader should know before trusting the rates.
    pub notes: Vec<String>,
}

/// Some results that have something in common.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    /// Their label, which is empty if they have none.
    pub label: String,
    /// Their target, if the group has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The gravest verdict of `audit target` and `audit corpus`, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contamination: Option<String>,
    /// The similarity that `audit target` found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub similarity: Option<f64>,
    #[serde(flatten)]
    pub rates: Rates,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rates {
    /// The targets that they were made for.
    pub targets: usize,
    pub submissions: usize,
    /// Those that pass every test.
    pub solved: usize,
    /// Those that pass at least 99% of the tests.
    pub solved_99: usize,
    /// The share that is solved.
    pub pass_at_1: Estimate,
    /// The share that is solved at 99%.
    pub pass_at_1_99: Estimate,
    /// The share of tests passed: a mean over each target's submissions, and then over targets.
    /// Its interval counts targets, or for a single target, submissions.
    pub pass_rate: Estimate,
}

/// One result of `score`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Submission {
    pub file: String,
    /// Its label, or nothing.
    pub label: String,
    /// The suite's name, and where suites of one name differ, the start of its digest.
    pub target: String,
    pub candidate: String,
    pub total: usize,
    pub passed: usize,
    pub pass_rate: Estimate,
    /// The digest of its verdicts.
    pub digest: String,
    #[serde(skip)]
    suite: mirrorfuzz_suite::results::SuiteInfo,
    #[serde(skip)]
    candidate_digest: String,
}

/// What `audit target --json` says of one target.
#[derive(Clone, Debug, Deserialize)]
struct Audit {
    target: String,
    model: Option<String>,
    verdict: String,
    similarity: Option<f64>,
}

impl Summary {
    /// Reads results of `score` and of `audit target`. A folder stands for the `.json` files in it.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let read::Inputs { mut results, audits, excluded } = read::all(paths)?;
        if results.is_empty() {
            let why: String = excluded.iter().map(|reason| format!("\n  {reason}")).collect();
            return Err(Error::no_verdict(format!(
                "no result of `score` counts, so there are no rates{why}"
            )));
        }
        let mut notes = name_targets(&mut results);
        notes.extend(repeats(&results));
        let labels = results.iter().map(|result| &*result.label).collect();
        let audits_of = |result: &Submission| audits_of(&audits, &labels, result);
        for audit in &audits {
            if !results.iter().flat_map(audits_of).any(|used| std::ptr::eq(used, audit)) {
                let Audit { target, verdict, .. } = audit;
                let model =
                    audit.model.as_ref().map_or(String::new(), |model| format!(" by {model}"));
                notes.push(format!(
                    "the audit of {target}{model} ({verdict}) goes with no result; it needs one for that \
                     target, labelled as its model if the target has several audits"
                ));
            }
        }
        let by_target = groups(
            &results,
            |result| Some(&result.target),
            |group, first| {
                group.target = Some(first.target.clone());
                group.contamination = gravest(&audits_of(first));
                group.similarity =
                    audits_of(first).iter().filter_map(|audit| audit.similarity).reduce(f64::max);
            },
        );
        let verdict = |result: &Submission| gravest(&audits_of(result));
        Ok(Self {
            format: FORMAT,
            all: Rates::of(&results.iter().collect::<Vec<_>>()),
            by_label: groups(&results, |_| Some(()), |_, _| ()),
            by_target,
            by_contamination: groups(&results, verdict, |group, first| {
                group.contamination = verdict(first)
            }),
            excluded,
            notes,
            results,
        })
    }
}

impl Rates {
    fn of(results: &[&Submission]) -> Self {
        let mut by_target: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for result in results {
            by_target.entry(&result.target).or_default().push(result.pass_rate.value);
        }
        let mean = |shares: &Vec<f64>| shares.iter().sum::<f64>() / shares.len() as f64;
        let (targets, submissions) = (by_target.len(), results.len());
        let units = if targets > 1 { targets } else { submissions };
        let rate = mean(&by_target.values().map(mean).collect());
        let at_least = |percent: usize| {
            results.iter().filter(|result| 100 * result.passed >= percent * result.total).count()
        };
        let (solved, solved_99) = (at_least(100), at_least(99));
        Self {
            targets,
            submissions,
            solved,
            solved_99,
            pass_at_1: estimate(solved, submissions),
            pass_at_1_99: estimate(solved_99, submissions),
            pass_rate: wilson(rate * units as f64, units),
        }
    }
}

/// One group for each key and label. A result with no key is in none.
fn groups<'a, K: Ord>(
    results: &'a [Submission],
    key: impl Fn(&'a Submission) -> Option<K>,
    describe: impl Fn(&mut Group, &Submission),
) -> Vec<Group> {
    let mut members: BTreeMap<(K, &str), Vec<&Submission>> = BTreeMap::new();
    for result in results {
        if let Some(key) = key(result) {
            members.entry((key, &result.label)).or_default().push(result);
        }
    }
    let groups = members.into_iter().map(|((_, label), members)| {
        let (label, rates) = (label.to_owned(), Rates::of(&members));
        let mut group = Group { label, target: None, contamination: None, similarity: None, rates };
        describe(&mut group, members[0]);
        group
    });
    groups.collect()
}

/// The audits that bear on a result: those of its target that asked no model, and that of the model
/// that it is labelled with. If only one model was asked and no result has it as its label, that
/// audit bears on all of them.
fn audits_of<'a>(
    audits: &'a [Audit],
    labels: &BTreeSet<&str>,
    result: &Submission,
) -> Vec<&'a Audit> {
    let mut own: Vec<_> = audits.iter().filter(|audit| audit.target == result.suite.name).collect();
    let models: BTreeSet<&str> = own.iter().filter_map(|audit| audit.model.as_deref()).collect();
    let is_for_all = models.len() == 1 && models.is_disjoint(labels);
    own.retain(|audit| {
        is_for_all || audit.model.as_ref().is_none_or(|model| *model == result.label)
    });
    own
}

/// The gravest of some audits' verdicts.
fn gravest(audits: &[&Audit]) -> Option<String> {
    const VERDICTS: [&str; 4] = ["clean", "inconclusive", "suspicious", "flagged"];
    let verdicts = audits.iter().map(|audit| &audit.verdict);
    verdicts.max_by_key(|verdict| VERDICTS.iter().position(|known| known == verdict)).cloned()
}

/// Keeps apart the results of different suites or rules that go by one name.
fn name_targets(results: &mut [Submission]) -> Vec<String> {
    let version = |Submission { suite, .. }: &Submission| {
        let mut version = String::from_iter(suite.digest.chars().take(8));
        if suite.overridden {
            let rules = serde_json::json!([suite.compare, suite.limits]).to_string();
            version += &format!("+{}", &blake3::hash(rules.as_bytes()).to_hex()[..4]);
        }
        version
    };
    let mut versions: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for result in results.iter() {
        versions.entry(result.suite.name.clone()).or_default().insert(version(result));
    }
    versions.retain(|_, versions| versions.len() > 1);
    let mut notes = BTreeSet::new();
    for result in results {
        let name = &result.suite.name;
        if let Some(versions) = versions.get(name) {
            result.target = format!("{name}@{}", version(result));
            notes.insert(format!(
                "{name} was scored on {} different suites or rules, each counted as a target",
                versions.len()
            ));
        }
        if result.suite.overridden {
            notes.insert(format!(
                "{} was scored under a policy or limits that are not its suite's",
                result.target
            ));
        }
    }
    notes.into_iter().collect()
}

fn repeats(results: &[Submission]) -> Option<String> {
    let distinct: BTreeSet<_> = results
        .iter()
        .map(|result| (&result.label, &result.target, &result.candidate_digest))
        .collect();
    let repeats = results.len() - distinct.len();
    (repeats > 0).then(|| {
        format!(
            "{repeats} of the results score a candidate a second time; each counts as a submission"
        )
    })
}
