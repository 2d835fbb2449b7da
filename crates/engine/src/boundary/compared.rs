//! Works out, from what a program compares, the values at which a knob meets one of its limits.
//!
//! The case is run as it is, and with the knob one further. If `1999 < 2048` has become `2000 < 2048`,
//! that comparison follows the knob one for one, and its two sides are equal 48 further on. This also
//! finds a limit on a sum, a product or a count of days, which no search for the number itself would.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_oracle::wasm::{Operands, Trace};
use mirrorfuzz_suite::Case;

use super::Knob;
use super::knob::Quantity;

/// The pairs of integers that one run compared and found unequal.
pub struct Comparisons(BTreeSet<(i64, i64)>);

/// What is known of a limit that a knob can meet. It is the same for like cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limit {
    quantity: Quantity,
    /// The side of the comparison that stays, and how far the other moves for one step of the knob.
    fixed: i64,
    slope: i64,
    /// The knob's value where they meet.
    value: i64,
}

/// The cases at and beside a limit.
pub struct Solution {
    pub limit: Limit,
    pub cases: Vec<Case>,
}

impl Comparisons {
    pub fn of(trace: &Trace) -> Self {
        let pairs = trace.operands.iter().filter_map(|operands| match *operands {
            Operands::Ints(left, right) => Some((left, right)),
            Operands::Bytes(..) => None,
        });
        Self(pairs.collect())
    }

    /// For each second operand, which is the constant if there is one, how near the first came to it.
    pub fn distances(&self) -> impl Iterator<Item = (i64, u64)> {
        self.0.iter().map(|&(left, right)| (right, left.abs_diff(right)))
    }

    /// Of the pairs that `other` lacks: for each operand and the side that it is on, the nearest that it met.
    fn moved(&self, other: &Self) -> BTreeMap<(i64, bool), i64> {
        let mut nearest = BTreeMap::new();
        for &(left, right) in self.0.difference(&other.0) {
            for (key, met) in [((right, true), left), ((left, false), right)] {
                let held: &mut i64 = nearest.entry(key).or_insert(met);
                if met.abs_diff(key.0) < held.abs_diff(key.0) {
                    *held = met;
                }
            }
        }
        nearest
    }
}

/// The limits that a knob of `case` meets, given the comparisons `before` and `after` it went one further.
pub fn solve(case: &Case, knob: &Knob, [before, after]: [&Comparisons; 2]) -> Vec<Solution> {
    let (then, now) = (before.moved(after), after.moved(before));
    let limit = |(key @ &(fixed, _), &from): (&(i64, bool), &i64)| {
        let slope = now.get(key)?.checked_sub(from)?;
        let value = knob.value.checked_add(fixed.checked_sub(from)?.checked_div(slope)?)?;
        Some(Limit { quantity: knob.quantity, fixed, slope, value })
    };
    let mut values = BTreeSet::new();
    let limits = then.iter().filter_map(limit).filter(|limit| values.insert(limit.value));
    let solution = |limit: Limit| {
        let beside = [0, 1, -1].map(|off| knob.set(case, limit.value.saturating_add(off)));
        Solution { limit, cases: beside.into_iter().flatten().collect() }
    };
    limits.map(solution).filter(|solution| !solution.cases.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interface::Interface;

    #[test]
    fn a_limit_on_a_multiple_of_a_number_is_met() {
        let case = Case::with_args(["5"]);
        let knob = &Knob::all(&case, &Interface::default())[0];
        let run = |days: i64| Comparisons([(days * 24 + 3, 8763), (7, 9)].into());
        let solved = solve(&case, knob, [&run(5), &run(6)]);
        let [Solution { cases, .. }] = &solved[..] else { panic!("{}", solved.len()) };
        assert_eq!(*cases, ["365", "366", "364"].map(|days| Case::with_args([days])));
    }
}
