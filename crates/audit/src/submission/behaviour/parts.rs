//! Takes an answer apart, so that what two answers share can be told without aligning them.

use bstr::ByteSlice;
use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_suite::Outcome;
use mirrorfuzz_suite::text::outputs;
use rustc_hash::FxHashMap;

/// An answer as counts of its pairs of neighbouring tokens and of neighbouring lines. These show a
/// token that is missing, added or out of order.
pub(super) struct Parts(FxHashMap<u64, usize>);

impl Parts {
    pub fn of(answer: &[Outcome]) -> Self {
        let mut counts = FxHashMap::default();
        let mut count = |part| *counts.entry(part).or_default() += 1;
        for (step, outcome) in answer.iter().enumerate() {
            count(digest((step, &outcome.end)));
            for text in outputs(outcome) {
                let tokens = text.chunk_by(|a, b| kind(*a) == kind(*b));
                pairs(tokens).for_each(|pair| count(digest((step, "tokens", pair))));
                pairs(text.lines()).for_each(|pair| count(digest((step, "lines", pair))));
            }
        }
        Self(counts)
    }

    pub fn count(&self, part: u64) -> usize {
        self.0.get(&part).copied().unwrap_or(0)
    }

    pub fn counts(&self) -> impl Iterator<Item = (u64, usize)> {
        self.0.iter().map(|(&part, &count)| (part, count))
    }

    /// Whether the oracle's answers to some changes all gain one and the same part over this one.
    ///
    /// The changes are then one step, however many they are, and an honest bug may lie just there.
    /// Under `--ignore-case`, any change to `Pear` takes the count of `pear` from 3 to 2.
    pub fn is_one_step_from<'a>(&self, answers: impl Iterator<Item = &'a [Outcome]>) -> bool {
        let answers = Vec::from_iter(answers.map(Self::of));
        let is_gained = |part| answers.iter().all(|answer| answer.count(part) > self.count(part));
        answers.first().is_some_and(|first| first.0.keys().copied().any(is_gained))
    }
}

/// Letters and digits run together as one token, and any other byte only with its like.
fn kind(byte: u8) -> u8 {
    if byte.is_ascii_alphanumeric() || !byte.is_ascii() { b'a' } else { byte }
}

/// Each piece with the one after it. The text's two ends count as pieces.
fn pairs<'t>(
    pieces: impl Iterator<Item = &'t [u8]> + Clone,
) -> impl Iterator<Item = (Option<&'t [u8]>, Option<&'t [u8]>)> {
    [None].into_iter().chain(pieces.clone().map(Some)).zip(pieces.map(Some).chain([None]))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn printing(text: &str) -> [Outcome; 1] {
        [Outcome { stdout: text.into(), ..Outcome::default() }]
    }

    #[test]
    fn changes_that_break_one_match_are_one_step_and_those_that_are_passed_through_are_not() {
        for (after, is_one_step) in [
            (["2 pear\n1 peas\n1 fig\n", "2 pear\n1 fig\n1 peaq\n"], true),
            (["1 fig\n", "1 fig\n"], true),
            (["3 peas\n1 fig\n", "3 peaq\n1 fig\n"], false),
            (["2 pear\n1 fig\n", "4 pear\n1 fig\n"], false),
            (["3 pear\n1 fig\n", "3 pear\n1 fig\n"], false),
        ] {
            let (before, answers) = (printing("3 pear\n1 fig\n"), after.map(printing));
            let found = Parts::of(&before).is_one_step_from(answers.iter().map(|it| &it[..]));
            assert_eq!(found, is_one_step, "{after:?}");
        }
    }
}
