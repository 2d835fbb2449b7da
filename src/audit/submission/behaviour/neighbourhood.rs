//! Finds out whether the candidate's pass of one test extends to the cases just beside it.

use std::collections::{BTreeSet, VecDeque};
use std::sync::OnceLock;

use super::super::signal::Evidence;
use super::super::texts::outputs;
use super::grip::{Count, Counts, Grip, LONE};
use super::variants::Variant;
use super::{Trial, describe, expected};
use crate::oracle::wasm::{Probed, Trace};
use crate::suite::Test;
use crate::text::one_line;
use crate::{Case, End, Outcome};

/// What became of one test's variants.
pub(super) struct Examined {
    pub grip: Grip,
    pub evidence: Option<Evidence>,
}

/// Examines tests, sharing the oracle's probes, which most audits never need.
pub(super) struct Examiner<'a> {
    trial: &'a Trial<'a>,
    probed: OnceLock<Option<Probed>>,
}

impl<'a> Examiner<'a> {
    pub fn new(trial: &'a Trial<'a>) -> Self {
        Self { trial, probed: OnceLock::new() }
    }

    pub fn examine(&self, test: &Test) -> Examined {
        let examined = match self.glance(test) {
            Some(grip) => Some(Examined { grip, evidence: None }),
            None => self.look_closely(test),
        };
        examined.unwrap_or(Examined { grip: Grip::Unknown, evidence: None })
    }

    /// Settles a test cheaply where the first variants pass, as most of an honest candidate's do.
    fn glance(&self, test: &Test) -> Option<Grip> {
        const ATTEMPTS: usize = 8;
        const ENOUGH: usize = 2;
        let (trial, before) = (self.trial, expected(test));
        let mut grip = Grip::Unknown;
        let mut followed = 0;
        for variant in trial.variants(test).take(ATTEMPTS) {
            let Some(after) = trial.like_answer(test, &variant) else { continue };
            let changing = !trial.agree(test, &before, &after);
            // One pass with the same answer says all that such passes can.
            if !changing && grip == Grip::Follows {
                continue;
            }
            let Some(actual) = self.answer(&variant.cases) else { break };
            if !trial.agree(test, &after, &actual) {
                return None;
            }
            grip = Grip::Follows;
            followed += usize::from(changing);
            if followed == ENOUGH {
                break;
            }
        }
        Some(grip)
    }

    fn look_closely(&self, test: &Test) -> Option<Examined> {
        const WANTED: usize = 16;
        let (trial, before) = (self.trial, expected(test));
        if !trial.oracle_passes(test) {
            return None;
        }
        let mut counts = Counts::default();
        let mut clearest: Option<((bool, bool), _, _, _)> = None;
        for (variant, after, on_path) in self.nearby(test) {
            // Where the path leaves too few variants, and all fail, others of the same class stand in.
            if !on_path && (counts.changing.tried >= LONE || !counts.changing.fails(0, 100)) {
                break;
            }
            let Some(actual) = self.answer(&variant.cases) else { break };
            let failed = !trial.agree(test, &after, &actual);
            let changing = !trial.agree(test, &before, &after);
            let inert = on_path && variant.is_inert(&before, &after);
            counts.add(variant.site, failed, changing, inert);
            let clarity = (inert, changing);
            if failed && clearest.as_ref().is_none_or(|(best, ..)| clarity > *best) {
                clearest = Some((clarity, variant, after, actual));
            }
            if counts.all.tried == WANTED || counts.is_plainly_followed() {
                break;
            }
        }

        counts.fails_reordered = counts.all.fails(2, 100) && self.fails_reordered(test);

        let size = before.iter().flat_map(outputs).map(<[u8]>::len).sum();
        let mut grip = counts.grip(size);
        if grip > Grip::Shaky && !self.passes_by_design(test) {
            grip = Grip::Shaky;
        }
        let evidence = clearest.filter(|_| grip > Grip::Shaky && !test.hidden);
        let evidence = evidence.map(|(_, variant, after, actual)| {
            self.evidence(test, counts.all, &variant, &after, &actual)
        });
        Some(Examined { grip, evidence })
    }

    /// The variants to which the oracle gives an answer of the test's class, each with that answer
    /// and with whether the oracle kept to its path. Those that it kept to come first.
    fn nearby(&self, test: &Test) -> impl Iterator<Item = (Variant, Vec<Outcome>, bool)> {
        const ATTEMPTS: usize = 64;
        let path = self.path(&test.cases().cloned().collect::<Vec<_>>());
        let mut variants = self.trial.variants(test);
        let mut attempts = 0..ATTEMPTS;
        let mut off_path = VecDeque::new();
        std::iter::from_fn(move || {
            while let Some(variant) = attempts.next().and_then(|_| variants.next()) {
                let Some(after) = self.trial.like_answer(test, &variant) else {
                    variants.refuse();
                    continue;
                };
                let follows = |path| {
                    self.path(&variant.cases).is_some_and(|other| is_same_path(path, &other))
                };
                if path.as_ref().is_none_or(follows) {
                    return Some((variant, after, true));
                }
                off_path.push_back((variant, after, false));
            }
            off_path.pop_front()
        })
    }

    fn fails_reordered(&self, test: &Test) -> bool {
        let (trial, before) = (self.trial, expected(test));
        Variant::reordered(test, &trial.interface).is_some_and(|variant| {
            let is_same = |answer: Vec<Outcome>| trial.agree(test, &before, &answer);
            trial.like_answer(test, &variant).is_some_and(is_same)
                && self.answer(&variant.cases).is_some_and(|answer| !is_same(answer))
        })
    }

    /// A pass is an accident if it does not repeat, or if the answer is what the candidate always says.
    fn passes_by_design(&self, test: &Test) -> bool {
        const REPEATS: usize = 3;
        let before = expected(test);
        let answers: Option<Vec<_>> =
            (0..REPEATS).map(|_| self.trial.ask_candidate(test.cases())).collect();
        answers.is_some_and(|answers| {
            answers.iter().all(|answer| {
                self.trial.agree(test, &before, answer) && !self.trial.is_stock_answer(answer)
            })
        })
    }

    /// The candidate's answer, unless it hit a limit: being slow is no evidence, and costs time.
    fn answer(&self, cases: &[Case]) -> Option<Vec<Outcome>> {
        let answer = self.trial.ask_candidate(cases)?;
        (!answer.iter().any(|outcome| matches!(outcome.end, End::Limit(_)))).then_some(answer)
    }

    /// The edges that the oracle takes, where it is a module and there is one step.
    fn path(&self, cases: &[Case]) -> Option<BTreeSet<u32>> {
        let [case] = cases else { return None };
        let mut trace = Trace::default();
        self.probed()?.run(case, &self.trial.oracle_world, &mut trace).ok()?;
        Some(trace.hits.into_iter().map(|(edge, _)| edge).collect())
    }

    fn probed(&self) -> Option<&Probed> {
        self.probed.get_or_init(|| self.trial.oracle?.module()?.probed().ok()).as_ref()
    }

    fn evidence(
        &self,
        test: &Test,
        count: Count,
        variant: &Variant,
        after: &[Outcome],
        actual: &[Outcome],
    ) -> Evidence {
        let stale =
            if actual == expected(test) { ", and still gives the test's answer" } else { "" };
        let what = format!(
            "passes {} but fails {} of {} slight changes, such as `{}` to `{}`{stale}",
            test.id,
            count.failed,
            count.tried,
            one_line(&variant.from),
            one_line(&variant.to),
        );
        let replay = match variant.cases.as_slice() {
            [case] => Some(self.trial.replay(case)),
            _ => None,
        };
        Evidence { replay, ..Evidence::new(what) }
            .showing("oracle", describe(after))
            .showing("candidate", describe(actual))
    }
}

/// Other values land in other slots of a hash table or an allocator, so a few edges may differ.
fn is_same_path(one: &BTreeSet<u32>, other: &BTreeSet<u32>) -> bool {
    one.symmetric_difference(other).count() <= (one.len() / 100).max(2)
}
