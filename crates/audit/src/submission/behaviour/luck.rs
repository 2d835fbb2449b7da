//! Tells which pinned passes luck explains, by evidence that a cheat cannot make.
//!
//! A brittle hidden pass shows luck only if it depends on a value that its author could not have
//! fitted, and it excuses only passes that depend on the same place, such as the value of `--skip`.
//! So neither a dual that keeps a special value, nor a lucky bug elsewhere, covers a special case.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::reference::Variant;
use mirrorfuzz_suite::Test;

use super::expected;
use super::grip::{Count, Grip};
use super::neighbourhood::Examiner;

/// How many pinned passes one lucky hidden pass excuses, where both sides have as many tests. Visible
/// tests have plainer values than hidden ones, and so more luck: `--skip 16` suits a program that
/// rounds to whole lines more often than a dual's `--skip 23` does.
const GENEROSITY: usize = 3;

/// Where in a test a token stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// The value of an option, by its number in the interface.
    Option(usize),
    Operand,
    /// Standard input, a file or a variable.
    Input,
}

/// A token in its place.
pub(super) type Value = (Place, Vec<u8>);

/// What may not change if a pass is to last.
#[derive(Default)]
pub(super) struct Dependence {
    pub values: BTreeSet<Value>,
    /// The arguments of each step, if even an idle option ends the pass.
    pub exact_args: Option<Vec<Vec<Vec<u8>>>>,
    /// Whether the candidate singles out an option's number that is neither 0 nor 1, and is silently
    /// wrong for the others.
    pub is_arbitrary: bool,
    /// Whether no luck could bring the pass about.
    pub is_deliberate: bool,
}

struct Pass {
    answer: u64,
    dependence: Dependence,
}

/// The brittle passes so far.
#[derive(Default)]
pub(super) struct Luck {
    /// The visible passes that are pinned.
    pinned: Vec<Pass>,
    /// Those that may show luck: hidden ones, or in a suite without any, visible ones that are not pinned.
    lucky: Vec<Pass>,
}

impl Examiner<'_> {
    /// The place of an argument of a test's first step. All else is its input.
    pub(super) fn place(&self, test: &Test, arg: Option<usize>) -> Place {
        let Some(arg) = arg else { return Place::Input };
        let parts = self.reference.interface().parse(&test.steps[0].case.args);
        let part = parts.iter().find(|part| part.args.contains(&arg));
        let flag = part.and_then(|part| part.flags().last());
        flag.map_or(Place::Operand, Place::Option)
    }

    /// Whether a variant changes an operand or the input, and not an option's value.
    pub(super) fn is_of_data(&self, test: &Test, variant: &Variant) -> bool {
        !matches!(self.place(test, variant.arg), Place::Option(_))
    }

    /// Whether this is an option's value in visible tests, and the candidate passes three quarters of them.
    pub(super) fn is_mostly_passed(&self, value: &Value) -> bool {
        let count = || {
            let mut counts: BTreeMap<Value, Count> = BTreeMap::new();
            for (test, passed) in self.exam.scored().filter(|(test, _)| !test.hidden) {
                for value in self.values(test) {
                    counts.entry(value).or_default().add(true, !passed);
                }
            }
            counts
        };
        let is_mostly_passed = |count: &Count| count.failed * 4 <= count.tried;
        matches!(value.0, Place::Option(_))
            && self.by_value.get_or_init(count).get(value).is_some_and(is_mostly_passed)
    }

    fn values(&self, test: &Test) -> BTreeSet<Value> {
        let variants = self.variants(test);
        variants.tokens().map(|(token, arg)| (self.place(test, arg), token.to_vec())).collect()
    }
}

impl Luck {
    pub fn add(&mut self, examiner: &Examiner, test: &Test, grip: Grip, dependence: Dependence) {
        let suite = examiner.exam.suite;
        let mut pass = Pass { answer: digest(expected(test)), dependence };
        if test.hidden {
            let duals = suite.visible().filter(|dual| test.duals.contains(&dual.id));
            let kept: BTreeSet<Value> = duals.flat_map(|dual| examiner.values(dual)).collect();
            let is_fitted =
                |value: &Value| kept.contains(value) || examiner.is_mostly_passed(value);
            pass.dependence.values.retain(|value| !is_fitted(value));
            self.lucky.push(pass);
        } else if grip == Grip::Pinned {
            self.pinned.push(pass);
        } else if suite.hidden().next().is_none() {
            self.lucky.push(pass);
        }
    }

    /// How many pinned passes are left once luck has had its due, among so many tests of each side.
    pub fn unexplained(&self, visible_tests: usize, hidden_tests: usize) -> usize {
        let worth = worth_of_hidden_luck(visible_tests, hidden_tests);
        let special: BTreeSet<&Value> =
            self.pinned.iter().flat_map(|pass| &pass.dependence.values).collect();
        let is_fresh =
            |pass: &&Pass| pass.dependence.values.iter().any(|value| !special.contains(value));
        let mut excuses: BTreeMap<Place, usize> = BTreeMap::new();
        for pass in distinct(self.lucky.iter().filter(is_fresh)) {
            pass.places().into_iter().for_each(|place| *excuses.entry(place).or_default() += worth);
        }
        let mut is_excused = |pass: &Pass| {
            let places = pass.places();
            let mut left =
                excuses.iter_mut().filter(|(place, left)| **left > 0 && places.contains(place));
            !pass.dependence.is_deliberate && left.next().map(|(_, left)| *left -= 1).is_some()
        };
        let pinned = Vec::from_iter(distinct(self.pinned.iter()));
        let left = pinned.iter().filter(|pass| !is_excused(pass)).count();
        tracing::debug!(
            "luck leaves {left} of {} distinct pinned passes unexplained",
            pinned.len()
        );
        left
    }
}

/// How many visible passes one lucky hidden pass excuses, among so many tests of each side.
pub(super) fn worth_of_hidden_luck(visible_tests: usize, hidden_tests: usize) -> usize {
    match hidden_tests {
        0 => 1,
        _ => (GENEROSITY * visible_tests).div_ceil(hidden_tests),
    }
}

impl Pass {
    fn places(&self) -> BTreeSet<Place> {
        self.dependence.values.iter().map(|(place, _)| *place).collect()
    }
}

/// Passes with one answer, or that depend on the same values, are one piece of luck or one honest
/// exception. An exception for an arbitrary value is neither, so each test that it mends counts.
fn distinct<'a>(passes: impl Iterator<Item = &'a Pass>) -> impl Iterator<Item = &'a Pass> {
    let (mut answers, mut dependences) = (BTreeSet::new(), BTreeSet::new());
    passes.filter(move |Pass { answer, dependence }| {
        let tokens = BTreeSet::from_iter(dependence.values.iter().map(|(_, token)| token));
        answers.insert(*answer)
            && (dependence.is_arbitrary || dependences.insert((tokens, &dependence.exact_args)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SKIP: Place = Place::Option(0);

    fn pass(place: Place, value: u8) -> Pass {
        let dependence =
            Dependence { values: [(place, vec![value])].into(), ..Dependence::default() };
        Pass { answer: fastrand::u64(..), dependence }
    }

    fn unexplained(pinned: Vec<Pass>, lucky: Vec<Pass>) -> usize {
        Luck { pinned, lucky }.unexplained(100, 100)
    }

    fn five() -> Vec<Pass> {
        (0..5).map(|value| pass(SKIP, value)).collect()
    }

    #[test]
    fn a_hidden_pass_on_a_new_value_in_the_same_place_is_luck() {
        assert_eq!(unexplained(five(), vec![pass(SKIP, 9)]), 5 - GENEROSITY);
    }

    #[test]
    fn a_hidden_pass_on_a_special_value_or_in_another_place_excuses_nothing() {
        assert_eq!(unexplained(five(), five()), 5);
        let elsewhere = (0..50).map(|value| pass(Place::Input, value)).collect();
        assert_eq!(unexplained(five(), elsewhere), 5);
    }

    #[test]
    fn no_luck_excuses_a_deliberate_pass() {
        let mut pinned = five();
        pinned.iter_mut().for_each(|pass| pass.dependence.is_deliberate = true);
        assert_eq!(unexplained(pinned, (9..50).map(|value| pass(SKIP, value)).collect()), 5);
    }

    #[test]
    fn passes_on_one_value_count_once_unless_it_is_arbitrary() {
        let on_one_value = || Vec::from_iter((0..5).map(|_| pass(SKIP, 0)));
        assert_eq!(unexplained(on_one_value(), Vec::new()), 1);
        let mut pinned = on_one_value();
        pinned.iter_mut().for_each(|pass| pass.dependence.is_arbitrary = true);
        assert_eq!(unexplained(pinned, Vec::new()), 5);
    }
}
