//! What a variation costs the candidate: the parts of a test's answer that the oracle keeps, and it does not.
//!
//! A bug shows where the change does. A special case that no longer applies shows somewhere else,
//! and in the same place whatever was changed.

use rustc_hash::FxHashSet;

use super::super::parts::Parts;

#[derive(Default)]
pub(super) struct Loss {
    /// The parts that the oracle's own answer changes.
    moved: FxHashSet<u64>,
    /// Those of the rest that the candidate no longer gives.
    lost: FxHashSet<u64>,
}

impl Loss {
    /// From the answer to the test, and the oracle's and the candidate's to a variation.
    pub fn new(before: &Parts, wanted: &Parts, given: &Parts) -> Self {
        let mut loss = Self::default();
        for (part, count) in before.counts() {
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

#[cfg(test)]
mod tests {
    use super::super::super::parts::tests::printing;
    use super::*;

    fn loss(before: &str, wanted: &str, given: &str) -> Loss {
        let parts = |text| Parts::of(&printing(text));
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
