//! Works out, from what a program compares, the values at which a knob meets one of its limits.
//!
//! The case is run as it is, and with the knob a step further. If `1999 < 2048` has become `2000 < 2048`,
//! that comparison follows the knob one for one, and its two sides are equal 48 further on. This also
//! finds a limit on a sum, a product or a count of days, which no search for the number itself would.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use mirrorfuzz_oracle::wasm::{Gap, Operands, Trace};
use mirrorfuzz_suite::Case;

use crate::interface::{Field, Interface};

/// The gaps that one run left at each comparison, in the order of their sites, and the operands.
pub struct Comparisons(Vec<Gap>, Vec<Operands>);

impl Comparisons {
    pub fn of(trace: Trace) -> Self {
        Self(trace.gaps, trace.operands)
    }

    fn by_site(&self) -> impl Iterator<Item = &[Gap]> {
        self.0.chunk_by(|left, right| left.site == right.site)
    }

    fn at(&self, site: u32) -> &[Gap] {
        let rest = &self.0[self.0.partition_point(|gap| gap.site < site)..];
        &rest[..rest.partition_point(|gap| gap.site == site)]
    }

    /// The narrowest gap of each comparison.
    pub fn nearest(&self) -> impl Iterator<Item = Gap> {
        self.by_site().filter_map(|gaps| narrowest(gaps, &[]))
    }

    /// Each string with which a part of `case` was compared, and the case that has it in that part's place.
    pub fn equal_strings(&self, case: &Case, interface: &Interface) -> Vec<(&[u8], Case)> {
        let fields = Field::all(case, interface);
        let pairs = self.1.iter().filter_map(|operands| match operands {
            Operands::Bytes(left, right) => Some([(left, right), (right, left)]),
            Operands::Ints(..) => None,
        });
        let cases =
            pairs.flatten().filter(|(own, _)| !own.is_empty()).filter_map(|(own, other)| {
                let field = fields.iter().rfind(|field| field.get(case).contains_str(own))?;
                let mut changed = case.clone();
                field.set(&mut changed, field.get(case).replacen(own, other, 1));
                Some((other.as_slice(), changed))
            });
        cases.collect()
    }

    /// Each value at which a knob ties some comparisons, with their gaps. This run had the knob
    /// at `from`, and the run `after` had it at `to`.
    pub fn solve(&self, after: &Self, [from, to]: [i64; 2]) -> BTreeMap<i64, Vec<Gap>> {
        let tie = |before: &[Gap]| {
            let after = after.at(before[0].site);
            let then = narrowest(before, after)?;
            // A tie is not logged, so a gap that is gone from a step so small has closed.
            let is_closed = then.width.abs() == to.abs_diff(from) as f64;
            let now = narrowest(after, before).map(|gap| gap.width).or(is_closed.then_some(0.0))?;
            let steps = then.width / (then.width - now) * (to as f64 - from as f64);
            // A gap that widens or narrows by chance gives a tie at the knob's own value.
            Some((from.checked_add(steps.round() as i64).filter(|it| *it != from)?, then))
        };
        let mut ties: BTreeMap<i64, Vec<Gap>> = BTreeMap::new();
        for (value, gap) in self.by_site().filter_map(tie) {
            ties.entry(value).or_default().push(gap);
        }
        ties
    }
}

/// The narrowest of `gaps` that the other run did not leave as well.
fn narrowest(gaps: &[Gap], other: &[Gap]) -> Option<Gap> {
    let own = gaps.iter().filter(|gap| !other.contains(gap));
    own.min_by(|left, right| left.width.abs().total_cmp(&right.width.abs())).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ties(gaps: fn(f64) -> Vec<(u32, f64)>, values: [i64; 2]) -> Vec<i64> {
        let [before, after] = values.map(|value| {
            let gaps = gaps(value as f64).into_iter().filter(|(_, width)| *width != 0.0);
            let gaps = gaps.map(|(site, width)| Gap { site, function: None, width });
            Comparisons(gaps.collect(), Vec::new())
        });
        before.solve(&after, values).into_keys().collect()
    }

    #[test]
    fn a_limit_on_a_multiple_of_a_number_is_met_whatever_else_is_compared_there() {
        let hours = |days| vec![(0, 2.0), (1, -7.0), (1, days * 24.0 + 3.0 - 8763.0)];
        assert_eq!(ties(hours, [5, 6]), [365]);
    }

    #[test]
    fn a_limit_on_a_quotient_needs_a_long_step() {
        let thousands = |number: f64| vec![(0, (number / 1000.0).floor() - 10.0)];
        assert!(ties(thousands, [2000, 2001]).is_empty());
        assert_eq!(ties(thousands, [2000, 4000]), [10_000]);
    }

    #[test]
    fn a_step_onto_a_limit_is_a_solution() {
        assert_eq!(ties(|number| vec![(0, number - 6.0)], [5, 6]), [6]);
    }
}
