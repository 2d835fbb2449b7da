//! Learns what makes a case dear, so that few more such cases are run.
//!
//! A run that ends at a limit costs as much as a hundred others, and shows nothing. Mostly it has a huge
//! number in some place, such as a width, or much input for an option such as `split -b 1`.

use mirrorfuzz_suite::Case;
use rustc_hash::FxHashMap;

use crate::hash::hash;
use crate::interface::{Field, Interface};

/// A number is huge from this many digits, and input is large from this many bytes.
const HUGE_DIGITS: usize = 5;
const LARGE_INPUT: usize = 128;
/// One case in this many is run although it is likely to be dear.
const LET_THROUGH: u64 = 32;
/// A run that leaves more files is dear, since each is made and removed on a real disk.
pub(super) const MANY_FILES: usize = 60;

/// For each sign of a dear case, how many with it were cheap and how many were dear.
#[derive(Default)]
pub(super) struct Dear(FxHashMap<u64, [u32; 2]>);

/// Each place of a case that has a huge number, with about how huge, and its options with about how much input.
pub(super) fn signs(case: &Case, interface: &Interface) -> Vec<u64> {
    let huge = |text: &[u8]| {
        let runs = text.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
        runs.map(<[u8]>::len).max().filter(|digits| *digits >= HUGE_DIGITS)
    };
    let mut signs = Vec::new();
    if case.args.iter().any(|arg| huge(arg).is_some()) {
        let fields = Field::all(case, interface).into_iter().filter(|it| !it.is_stream());
        signs
            .extend(fields.filter_map(|it| Some(hash((it.slot, huge(it.get(case))?.min(20) / 4)))));
    }
    if case.input_size() >= LARGE_INPUT {
        let size = case.input_size().ilog2() / 2;
        let flags = interface.flags_of(case).into_iter();
        signs.extend(flags.map(|flag| hash((flag, size))));
    }
    signs
}

impl Dear {
    pub fn record(&mut self, signs: &[u64], is_dear: bool) {
        signs.iter().for_each(|&it| self.0.entry(it).or_default()[usize::from(is_dear)] += 1);
    }

    /// Whether a case has a sign with which a fifth of the runs were dear, and is not let through.
    pub fn rules_out(&self, case: &Case, interface: &Interface) -> bool {
        let is_bad = |sign| self.0.get(&sign).is_some_and(|&[cheap, dear]| dear > cheap / 4 + 1);
        !self.0.is_empty()
            && signs(case, interface).into_iter().any(is_bad)
            && !hash(case).is_multiple_of(LET_THROUGH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_number_is_mostly_kept_from_the_option_that_it_made_dear() {
        let interface = Interface::from_text("  -w N  Pad\n  -v N  Start\n");
        let case = |flag: &str, number: u64| Case::with_args([flag, &number.to_string()]);
        let mut dear = Dear::default();
        for (flag, number) in [("-w", 1 << 31), ("-w", 1 << 32), ("-v", 1 << 32)] {
            dear.record(&signs(&case(flag, number), &interface), flag == "-w");
        }
        let ruled_out = |flag, from: u64| {
            (from..from + 100).filter(|&it| dear.rules_out(&case(flag, it), &interface)).count()
        };
        assert!((85..100).contains(&ruled_out("-w", 1 << 33)));
        assert_eq!([ruled_out("-v", 1 << 33), ruled_out("-w", 1)], [0, 0]);
    }
}
