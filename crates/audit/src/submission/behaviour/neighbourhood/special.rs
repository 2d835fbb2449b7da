//! Looks for special cases that leave most changes to a test alone: for one value, or for exact arguments.

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::outcomes::identity;
use mirrorfuzz_engine::reference::Variant;
use mirrorfuzz_suite::{Outcome, Test};

use super::super::expected;
use super::super::grip::Count;
use super::super::luck::Dependence;
use super::super::parts::Parts;
use super::super::singled::{self, Change, Singled};
use super::{Examiner, Failure, Tried};

impl Examiner<'_> {
    /// A failure and what the pass depends on, if the candidate treats the value at `site` unlike
    /// those beside it. `size` is that of the test's answer.
    pub(super) fn singles_out(
        &self,
        test: &Test,
        site: usize,
        size: usize,
    ) -> Option<(Failure, Dependence)> {
        const WANTED: usize = 10;
        const HARD_TO_GUESS: usize = 32;
        let cases = Vec::from_iter(test.cases().cloned());
        let path = self.exam.path(&cases);
        let (mut changes, mut failures) = (Vec::new(), Vec::new());
        for variant in self.variants(test).of_site(site).take(WANTED) {
            let Some(after) = self.reference.like_answer(test, &variant) else { continue };
            // Beside a letter there may be another command, which a half-finished rewrite lacks. Other
            // characters fall into classes, of which an honest author knows those that tests show.
            let is_same_word = || {
                variant.from.iter().all(u8::is_ascii_alphabetic)
                    && path.as_ref().is_some_and(|path| self.keeps(path, &variant))
            };
            if !variant.is_of_number() && !is_same_word() {
                continue;
            }
            let actual = self.answer(&variant.cases)?;
            let Some(tried) = self.judge(test, variant, after, actual) else { continue };
            let Tried { variant, failed, changing, .. } = &tried;
            let other = (self.place(test, variant.arg), variant.to.clone());
            changes.push(Change {
                side: variant.to.cmp(&variant.from),
                wanted: identity_of(&tried.after),
                given: identity_of(&tried.actual),
                failed: *failed,
                changing: *changing,
                is_no_proof: !failed && (variant.to == b"0" || self.is_mostly_passed(&other)),
            });
            failures.extend(tried.failed.then_some(tried));
        }
        let variant = &failures.first()?.variant;
        let kind =
            singled::judge(&changes, identity_of(&self.answer(&cases)?), variant.is_of_number())?;
        if kind == Singled::Lone && (size < HARD_TO_GUESS || self.passes_multiples(test, site)) {
            return None;
        }
        let wanted = failures.iter().map(|tried| tried.after.as_slice());
        if Parts::of(&expected(test)).is_one_step_from(wanted) || self.is_edge(test, &failures) {
            return None;
        }
        let value = self.value(test, variant);
        // To refuse the values that it cannot handle is an honest way of being unfinished.
        let is_silent = |tried: &Tried| {
            tried.actual.iter().zip(&tried.after).all(|(given, wanted)| given.end == wanted.end)
        };
        let is_arbitrary = variant.is_of_number()
            && !matches!(value.1.as_slice(), b"0" | b"1")
            && self.is_mostly_passed(&value)
            && failures.iter().all(is_silent);
        let count = Count { tried: changes.len(), failed: failures.len() };
        let is_deliberate = is_arbitrary && kind == Singled::Exception;
        let dependence =
            Dependence { values: [value].into(), exact_args: None, is_arbitrary, is_deliberate };
        Some(((failures.swap_remove(0), count), dependence))
    }

    /// Whether a number only fails on one side, and is right on the other, where the answer may have
    /// another form. One row too many does no harm under `--top 2` or `--top 1`.
    fn is_edge(&self, test: &Test, failures: &[Tried]) -> bool {
        let is_above = |variant: &Variant| variant.to > variant.from;
        let first = &failures[0].variant;
        let is_opposite = |variant: &Variant| is_above(variant) != is_above(first);
        let mut opposite = self.variants(test).of_site(first.site).filter(is_opposite);
        first.is_of_number()
            && !failures.iter().any(|tried| is_opposite(&tried.variant))
            && opposite.next().is_some_and(|nearest| self.passes(test, &nearest))
    }

    /// A program that rounds a number, or takes it for a power of two, is right on a whole series.
    pub fn passes_multiples(&self, test: &Test, site: usize) -> bool {
        [[3, 5], [2, 4]].into_iter().any(|factors| {
            let multiples = self.variants(test).of_multiples(site, factors);
            multiples.filter(|variant| self.passes(test, variant)).count() == factors.len()
        })
    }

    /// Whether the candidate is right on a variant that ends as the test does, whatever else it prints.
    fn passes(&self, test: &Test, variant: &Variant) -> bool {
        let answers = self.reference.answer(&variant.cases).zip(self.answer(&variant.cases));
        answers.is_some_and(|(after, actual)| {
            let mut ends = after.iter().zip(&test.steps);
            ends.all(|(outcome, step)| outcome.end == step.expected.end)
                && self.exam.agree(test, &after, &actual)
        })
    }

    /// A failure, if the candidate fails the test with three quarters of the idle options, and with
    /// several. A text of the reference's own, such as its help, may rightly be kept for just those arguments.
    pub(super) fn fails_with_idle_options(&self, test: &Test) -> Option<Failure> {
        const FEWEST: usize = 2;
        let (mut count, mut failure) = (Count::default(), None);
        for variant in self.idle_variants(test) {
            let actual = self.answer(&variant.cases)?;
            let Some(tried) = self.judge(test, variant, expected(test), actual) else { continue };
            count.add(true, tried.failed);
            failure = failure.or(tried.failed.then_some(tried));
            if count.tried - count.failed > FEWEST {
                break;
            }
        }
        let is_telling = count.fails(FEWEST, 75) && self.exam.is_computed(test) == Some(true);
        Some((failure.filter(|_| is_telling)?, count))
    }
}

/// A digest by which the answers of a module and of a native program can be equal.
fn identity_of(answer: &[Outcome]) -> u64 {
    digest(Vec::from_iter(answer.iter().map(identity)))
}
