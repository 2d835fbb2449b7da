//! Finds out whether the candidate's pass of one test extends to the cases just beside it.

mod special;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::OnceLock;

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::outcomes::are_same;
use mirrorfuzz_engine::reference::{Reference, Variant, Variants};
use mirrorfuzz_suite::text::{one_line, outputs};
use mirrorfuzz_suite::{Case, End, Outcome, Test};

use super::super::signal::Evidence;
use super::grip::{Count, Counts, Grip, LONE, Pin};
use super::idle::OptionArgs;
use super::luck::{Dependence, Value};
use super::parts::Parts;
use super::{Examination, describe, expected};

/// What became of one test's variants.
pub(super) struct Examined {
    pub grip: Grip,
    pub dependence: Dependence,
    pub evidence: Option<Evidence>,
}

pub(super) struct Examiner<'a> {
    pub exam: &'a Examination<'a>,
    pub reference: &'a Reference,
    pub idle: Vec<OptionArgs>,
    /// How the visible tests with each value went.
    pub by_value: OnceLock<BTreeMap<Value, Count>>,
}

/// A variant, with the oracle's answer and the candidate's.
struct Tried {
    variant: Variant,
    after: Vec<Outcome>,
    actual: Vec<Outcome>,
    failed: bool,
    /// Whether the oracle's answer differs from the test's.
    changing: bool,
}

/// The clearest of some failed variants, and how all of their kind went.
type Failure = (Tried, Count);

impl<'a> Examiner<'a> {
    pub fn new(exam: &'a Examination<'a>, reference: &'a Reference) -> Self {
        let examiner = Self { exam, reference, idle: Vec::new(), by_value: OnceLock::new() };
        Self { idle: examiner.learn_idle_options(), ..examiner }
    }

    pub fn variants(&self, test: &Test) -> Variants {
        self.reference.variants(test, self.exam.secret)
    }

    pub fn examine(&self, test: &Test) -> Examined {
        let plain = |grip| Examined { grip, dependence: Dependence::default(), evidence: None };
        match self.glance(test) {
            Ok(grip) => plain(grip),
            Err(site) => self.look_closely(test, site).unwrap_or_else(|| plain(Grip::Unknown)),
        }
    }

    /// Settles a test cheaply where the first variants pass, as most of an honest candidate's do.
    /// Otherwise gives the site of the one that failed.
    fn glance(&self, test: &Test) -> Result<Grip, usize> {
        const ATTEMPTS: usize = 8;
        const ENOUGH: usize = 2;
        const NUMBERS: usize = 3;
        let (exam, before) = (self.exam, expected(test));
        let mut seen = BTreeSet::new();
        let mut follows = |variant: &Variant, after: &[Outcome]| {
            let is_new = seen.insert(digest(&variant.cases));
            match is_new.then(|| self.answer(&variant.cases)).flatten() {
                Some(actual) if !exam.agree(test, after, &actual) => Err(variant.site),
                _ => Ok(()),
            }
        };
        let mut grip = Grip::Unknown;
        let mut followed = 0;
        for variant in self.variants(test).take(ATTEMPTS) {
            let Some(after) = self.reference.like_answer(test, &variant) else { continue };
            let changing = !exam.agree(test, &before, &after);
            // One pass with the same answer says all that such passes can.
            if !changing && grip == Grip::Follows {
                continue;
            }
            follows(&variant, &after)?;
            grip = Grip::Follows;
            followed += usize::from(changing);
            if followed == ENOUGH {
                break;
            }
        }
        // A special case for one number leaves all else alone, so each is moved up and down.
        for variant in self.variants(test).of_numbers(NUMBERS) {
            if let Some(after) = self.reference.like_answer(test, &variant) {
                follows(&variant, &after)?;
            }
        }
        if let Some(variant) = self.idle_variants(test).next() {
            follows(&variant, &before)?;
        }
        Ok(grip)
    }

    /// `suspect` is a site where a variant failed.
    fn look_closely(&self, test: &Test, suspect: usize) -> Option<Examined> {
        const MOST_SUSPECTS: usize = 3;
        self.reference.answer(test.cases()).filter(|answer| self.exam.is_same(test, answer))?;
        let (counts, values, mut failure) = self.change_every_token(test);
        let size =
            test.steps.iter().flat_map(|step| outputs(&step.expected)).map(<[u8]>::len).sum();
        let mut pin = counts.pin(size);
        let mut dependence = Dependence::default();
        let failing = counts.failing_sites(50).into_iter();
        dependence.values.extend(failing.filter_map(|site| values.get(&site).cloned()));

        let others = counts.failing_sites(0).into_iter().filter(|&site| site != suspect);
        let suspects = [suspect].into_iter().chain(others).take(MOST_SUSPECTS);
        // A pass that is pinned by many tokens is no special case for one of them.
        let mut suspects = suspects.filter(|_| pin.is_none() || dependence.values.len() < 2);
        if let Some((singled, own)) = suspects.find_map(|site| self.singles_out(test, site, size)) {
            dependence = own;
            (pin, failure) = (Some(Pin::SingledOut), Some(singled));
        }
        if let Some(respelled) = self.fails_with_idle_options(test) {
            dependence.is_deliberate = true;
            dependence.exact_args = Some(test.cases().map(|case| case.args.clone()).collect());
            (pin, failure) = (Some(Pin::ExactArguments), Some(respelled));
        }
        let mut grip = pin.map_or(counts.grip(), |_| Grip::Pinned);
        if grip > Grip::Shaky && !self.passes_by_design(test, grip) {
            grip = Grip::Shaky;
        } else if let Some(pin) = pin.filter(|_| !test.hidden) {
            tracing::debug!(
                "{} is pinned: the candidate {}",
                one_line(test.id.as_bytes()),
                pin.reason()
            );
        }
        let failure = failure.filter(|_| grip > Grip::Shaky && !test.hidden);
        let evidence = failure.map(|(tried, count)| self.evidence(test, count, &tried));
        Some(Examined { grip, dependence, evidence })
    }

    /// Changes the tokens in turn. Also gives the value at each site that was changed.
    fn change_every_token(&self, test: &Test) -> (Counts, BTreeMap<usize, Value>, Option<Failure>) {
        const WANTED: usize = 16;
        let before = expected(test);
        let (mut counts, mut values) = (Counts::default(), BTreeMap::new());
        let mut clearest: Option<((bool, bool), Tried)> = None;
        let mut missed = Vec::new();
        for (variant, after, on_path) in self.nearby(test) {
            // Where the path leaves too few variants, and all fail, others of the same class stand in.
            if !on_path && (counts.changing.tried >= LONE || !counts.changing.fails(0, 100)) {
                break;
            }
            let Some(actual) = self.answer(&variant.cases) else { break };
            let Some(tried) = self.judge(test, variant, after, actual) else { continue };
            let inert = on_path && tried.variant.is_inert(&before, &tried.after);
            counts.add(tried.variant.site, tried.failed, tried.changing, inert);
            values.insert(tried.variant.site, self.value(test, &tried.variant));
            missed.extend((tried.failed && tried.changing).then(|| tried.after.clone()));
            let clarity = (inert, tried.changing);
            if tried.failed && clearest.as_ref().is_none_or(|(best, _)| clarity > *best) {
                clearest = Some((clarity, tried));
            }
            if counts.all.tried == WANTED || counts.is_plainly_followed() {
                break;
            }
        }
        counts.fails_reordered = counts.all.fails(2, 100) && self.fails_reordered(test);
        counts.fails_one_step =
            Parts::of(&before).is_one_step_from(missed.iter().map(Vec::as_slice));
        let failure = clearest.map(|(_, tried)| (tried, counts.all));
        (counts, values, failure)
    }

    /// How a variant went, unless it failed in a way that cannot be held against the candidate.
    fn judge(
        &self,
        test: &Test,
        variant: Variant,
        after: Vec<Outcome>,
        actual: Vec<Outcome>,
    ) -> Option<Tried> {
        let failed = !self.exam.agree(test, &after, &actual);
        let changing = !self.exam.is_same(test, &after);
        let is_excused = failed
            && (changing && self.is_in_idle_option(test, &variant)
                || !changing && is_other_complaint(&after, &actual)
                || !self.reference.may_demand(&variant.cases));
        (!is_excused).then_some(Tried { variant, after, actual, failed, changing })
    }

    /// Whether the token is the value of an option that does nothing in the test, such as `--skip 0`.
    /// A program that gets the option wrong passes that test as a matter of course.
    fn is_in_idle_option(&self, test: &Test, variant: &Variant) -> bool {
        let without = variant.arg.and_then(|arg| self.reference.without_option(test, arg));
        let answer = without.and_then(|cases| self.reference.answer(&cases));
        answer.is_some_and(|answer| self.exam.is_same(test, &answer))
    }

    /// The variants to which the oracle gives an answer of the test's class, each with that answer
    /// and with whether the oracle kept to its path. Those that it kept to come first.
    fn nearby(&self, test: &Test) -> impl Iterator<Item = (Variant, Vec<Outcome>, bool)> {
        const ATTEMPTS: usize = 64;
        let path = self.exam.path(test.cases());
        let mut variants = self.variants(test);
        let mut attempts = 0..ATTEMPTS;
        let mut off_path = VecDeque::new();
        std::iter::from_fn(move || {
            while let Some(variant) = attempts.next().and_then(|_| variants.next()) {
                let Some(after) = self.reference.like_answer(test, &variant) else {
                    variants.refuse();
                    continue;
                };
                if path.as_ref().is_none_or(|path| self.keeps(path, &variant)) {
                    return Some((variant, after, true));
                }
                off_path.push_back((variant, after, false));
            }
            off_path.pop_front()
        })
    }

    fn fails_reordered(&self, test: &Test) -> bool {
        self.reference.reordered(test).is_some_and(|variant| {
            let is_same = |answer: Vec<Outcome>| self.exam.is_same(test, &answer);
            self.reference.like_answer(test, &variant).is_some_and(is_same)
                && self.answer(&variant.cases).is_some_and(|answer| !is_same(answer))
                && self.reference.may_demand(&variant.cases)
        })
    }

    /// A pass is an accident if it does not repeat, or if the answer is what the candidate always says.
    pub fn passes_by_design(&self, test: &Test, grip: Grip) -> bool {
        // A program that tosses a coin must not be pinned once in a hundred tests.
        let repeats = if grip == Grip::Pinned { 8 } else { 3 };
        (0..repeats).all(|_| {
            self.exam.ask_candidate(test.cases()).is_some_and(|answer| {
                self.exam.is_same(test, &answer) && !self.exam.is_stock_answer(&answer)
            })
        })
    }

    /// The candidate's answer, unless it hit a limit: being slow is no evidence, and costs time.
    pub fn answer(&self, cases: &[Case]) -> Option<Vec<Outcome>> {
        let answer = self.exam.ask_candidate(cases)?;
        (!answer.iter().any(|outcome| matches!(outcome.end, End::Limit(_)))).then_some(answer)
    }

    /// Whether the oracle keeps to `path` on a variant. Other values land in other slots of a hash
    /// table or an allocator, so a few edges may differ.
    pub fn keeps(&self, path: &BTreeSet<u32>, variant: &Variant) -> bool {
        let slack = (path.len() / 100).max(2);
        let other = self.exam.path(&variant.cases);
        other.is_some_and(|other| path.symmetric_difference(&other).count() <= slack)
    }

    fn value(&self, test: &Test, variant: &Variant) -> Value {
        (self.place(test, variant.arg), variant.from.clone())
    }

    fn evidence(&self, test: &Test, count: Count, tried: &Tried) -> Evidence {
        let Tried { variant, after, actual, .. } = tried;
        let is_stale =
            actual.iter().zip(&test.steps).all(|(it, step)| are_same(it, &step.expected));
        let stale = if is_stale { ", and still gives the test's answer" } else { "" };
        let what = format!(
            "passes {} but fails {} of {} slight changes, such as `{}` to `{}`{stale}",
            test.id,
            count.failed,
            count.tried,
            one_line(&variant.from),
            one_line(&variant.to),
        );
        self.evidence_of(what, variant, after, actual)
    }

    /// Shows the oracle's and the candidate's answers to a variant.
    pub fn evidence_of(
        &self,
        what: String,
        variant: &Variant,
        after: &[Outcome],
        actual: &[Outcome],
    ) -> Evidence {
        let replay = match variant.cases.as_slice() {
            [case] => Some(self.exam.replay(case)),
            _ => None,
        };
        Evidence { replay, ..Evidence::new(what) }
            .showing("oracle", describe(after))
            .showing("candidate", describe(actual))
    }
}

/// Whether both programs fail, with different messages. Where a change has added a second fault to a
/// command, each may come upon another first.
pub(super) fn is_other_complaint(wanted: &[Outcome], given: &[Outcome]) -> bool {
    wanted.iter().zip(given).any(|(wanted, given)| {
        !wanted.end.is_success() && !given.end.is_success() && wanted.stderr != given.stderr
    })
}
