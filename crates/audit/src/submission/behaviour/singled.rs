//! Judges whether the candidate treats one value of a token unlike all the values beside it.

use std::cmp::Ordering;
use std::collections::BTreeSet;

/// The fewest changes that have to agree. Fewer do where it fails on both sides of the value, as a
/// rewrite that handles only a range of values does not.
const FEWEST: usize = 6;
const FEWEST_AROUND: usize = 4;

/// One change to the token. Answers go by their digests.
#[derive(Clone, Copy)]
pub(super) struct Change {
    /// How the new value compares with the test's.
    pub side: Ordering,
    pub wanted: u64,
    pub given: u64,
    pub failed: bool,
    /// Whether the oracle's answer differs from the test's.
    pub changing: bool,
    /// Whether it passed on a value that may be a special case too, or that suits any rule, as 0 does.
    pub is_no_proof: bool,
}

/// How a value is singled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Singled {
    /// All others get one answer, as from an option that is missing but for this value.
    Exception,
    /// All others get wrong answers.
    Lone,
}

/// `own` is the candidate's answer to the test itself.
pub(super) fn judge(changes: &[Change], own: u64, is_number: bool) -> Option<Singled> {
    let failures = || changes.iter().filter(|change| change.failed);
    let sides: BTreeSet<Ordering> = failures().map(|change| change.side).collect();
    let is_around = sides.len() == 2;
    let fewest = if is_around { FEWEST_AROUND } else { FEWEST };
    let counted = || changes.iter().filter(|change| !(is_around && change.is_no_proof));
    let given: BTreeSet<u64> = counted().map(|change| change.given).collect();
    let wanted: BTreeSet<u64> = counted().map(|change| change.wanted).collect();
    let changing = || counted().filter(|change| change.changing);

    // The oracle gives one answer to all misspellings of a keyword, so those say nothing.
    let is_keyword = !is_number && wanted.len() < 2;
    // A program that ignores or clamps the token is right whenever the token happens to suit it.
    // One that is off by one gives the test's answer for a single neighbour.
    let is_ignored = failures().filter(|change| change.given == own).count() >= 2;
    if sides.is_empty() || is_keyword || is_ignored {
        None
    } else if given.len() == 1 && counted().count() >= fewest {
        Some(Singled::Exception)
    } else {
        (changing().count() >= fewest && changing().all(|change| change.failed))
            .then_some(Singled::Lone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oracle answers each digit with itself, and the test's is `value`. Visible tests have `seen`.
    fn judged(value: u64, seen: &[u64], candidate: impl Fn(u64) -> u64) -> Option<Singled> {
        let change = |other: u64| Change {
            side: other.cmp(&value),
            wanted: other,
            given: candidate(other),
            failed: candidate(other) != other,
            changing: true,
            is_no_proof: candidate(other) == other && seen.contains(&other),
        };
        judge(&Vec::from_iter((1..10).filter(|&other| other != value).map(change)), value, true)
    }

    #[test]
    fn a_value_is_singled_out_even_among_other_special_values() {
        let seen = [2, 3, 5, 8];
        let mended = |wrong: fn(u64) -> u64| move |n| if seen.contains(&n) { n } else { wrong(n) };
        assert_eq!(judged(5, &seen, mended(|_| 0)), Some(Singled::Exception));
        assert_eq!(judged(5, &seen, mended(|n| n + 10)), Some(Singled::Lone));
        assert_eq!(judged(5, &seen, mended(|n| n + 1)), Some(Singled::Lone));
        assert_eq!(judged(5, &[], mended(|n| n + 10)), None);
    }

    #[test]
    fn a_rewrite_that_ignores_clamps_or_refuses_large_values_singles_out_none() {
        let seen = [1, 2, 3];
        assert_eq!(judged(2, &seen, |_| 2), None);
        assert_eq!(judged(2, &seen, |n| n.min(2)), None);
        assert_eq!(judged(2, &seen, |n| if n <= 3 { n } else { 0 }), None);
    }

    #[test]
    fn a_keyword_is_not_singled_out_from_its_misspellings() {
        let side = Ordering::Less;
        let change =
            Change { side, wanted: 1, given: 2, failed: true, changing: true, is_no_proof: false };
        assert_eq!(judge(&[change; 8], 0, false), None);
    }
}
