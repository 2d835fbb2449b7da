//! What a variation costs the candidate: the parts of a test's answer that the oracle keeps, and it does not.
//!
//! A bug shows where the change does. A special case that no longer applies shows somewhere else,
//! and in the same place whatever was changed.

use bstr::ByteSlice;
use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_suite::Outcome;
use mirrorfuzz_suite::text::outputs;
use rustc_hash::{FxHashMap, FxHashSet};

/// An answer as counts of its pairs of neighbouring tokens and of neighbouring lines. These need no
/// alignment, and still show a token that is missing, added or out of order.
pub(super) struct Parts(FxHashMap<u64, usize>);

#[derive(Default)]
pub(super) struct Loss {
    /// The parts that the oracle's own answer changes.
    moved: FxHashSet<u64>,
    /// Those of the rest that the candidate no longer gives.
    lost: FxHashSet<u64>,
}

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

    fn count(&self, part: u64) -> usize {
        self.0.get(&part).copied().unwrap_or(0)
    }
}

impl Loss {
    /// From the answer to the test, and the oracle's and the candidate's to a variation.
    pub fn new(before: &Parts, wanted: &Parts, given: &Parts) -> Self {
        let mut loss = Self::default();
        for (&part, &count) in &before.0 {
            if wanted.count(part) != count {
                loss.moved.insert(part);
            } else if given.count(part) < count {
                loss.lost.insert(part);
            }
        }
        loss
    }

    pub fn is_empty(&self) -> bool {
        self.lost.is_empty()
    }

    /// Whether the oracle keeps some of what `other` loses, so that this variation could lose it too.
    pub fn could_show(&self, other: &Self) -> bool {
        !other.lost.is_subset(&self.moved)
    }

    /// Whether both lose the same, of what the oracle keeps in both.
    pub fn is_like(&self, other: &Self) -> bool {
        let covers = |one: &Self, other: &Self| {
            one.lost.difference(&other.moved).all(|part| other.lost.contains(part))
        };
        !self.lost.is_disjoint(&other.lost) && covers(self, other) && covers(other, self)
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
mod tests {
    use super::*;

    fn loss(before: &str, wanted: &str, given: &str) -> Loss {
        let parts =
            |text: &str| Parts::of(&[Outcome { stdout: text.into(), ..Outcome::default() }]);
        Loss::new(&parts(before), &parts(wanted), &parts(given))
    }

    #[test]
    fn an_error_where_the_answer_changes_is_no_loss() {
        assert!(loss("fig 1\npear 2\n", "fig 3\npear 2\n", "fig 4\npear 2\n").is_empty());
        assert!(!loss("fig 1\npear 2\n", "fig 3\npear 2\n", "fig 3\npear  2\n").is_empty());
    }

    #[test]
    fn two_changes_that_spoil_the_same_place_are_alike() {
        let before = "fig,\"a\"\"b\",pear\n";
        let first = loss(before, "fih,\"a\"\"b\",pear\n", "fih,\"a\"b\",pear\n");
        assert!(first.is_like(&loss(before, "fig,\"a\"\"b\",peas\n", "fig,\"a\"b\",peas\n")));
    }

    #[test]
    fn the_same_bug_in_two_places_is_two_losses() {
        let before = "1.0K\n-\n2.0K\n-\n3.0K\n";
        let first = loss(before, before, "1.1K\n-\n2.0K\n-\n3.0K\n");
        assert!(!first.is_like(&loss(before, before, "1.0K\n-\n2.0K\n-\n3.1K\n")));
    }

    #[test]
    fn lines_in_another_order_are_a_loss() {
        assert!(!loss("j.a;\nj.b;\nj.c;\n", "j.a;\nj.b;\nj.d;\n", "j.b;\nj.a;\nj.d;\n").is_empty());
    }
}
