//! Tells when shrinking has slipped from one fault into another.
//!
//! A smaller case tends to become degenerate: it has no input, no last line end, or an empty argument.
//! Those have faults of their own, which look like any other wrong answer.

use mirrorfuzz_suite::compare::common_prefix;
use mirrorfuzz_suite::text::outputs;

use super::pair::Difference;
use crate::Case;

/// Whether a smaller case may well differ for another reason than the larger one does.
pub(super) fn has_slipped([larger, smaller]: [(&Case, &Difference); 2]) -> bool {
    if !larger.1.signature.words.is_empty() || larger.1.kind().is_breakdown() {
        return false;
    }
    let [then, now] = [larger, smaller].map(|(_, difference)| change(difference));
    let lacks = |change: &[Vec<u8>; 2]| change.each_ref().map(Vec::is_empty);
    let has_turned =
        matches!([lacks(&then), lacks(&now)], [[a, b], [c, d]] if a != b && a == d && b == c);
    let [before, after] = [larger, smaller].map(|(case, _)| degeneracies(case));
    then != now && (has_turned || before.iter().zip(after).any(|(was, is)| is && !was))
}

/// What only the oracle wrote, and what the candidate wrote in its place.
fn change(difference: &Difference) -> [Vec<u8>; 2] {
    let [mut expected, mut actual] =
        difference.outcomes.each_ref().map(|it| Vec::from_iter(outputs(it)).concat());
    let start = common_prefix(&expected, &actual);
    for text in [&mut expected, &mut actual] {
        text.drain(..start);
    }
    let end = expected.iter().rev().zip(actual.iter().rev()).take_while(|(a, b)| a == b).count();
    [expected, actual].map(|text| text[..text.len() - end].to_vec())
}

fn degeneracies(case: &Case) -> [bool; 4] {
    let files = || case.files.values().filter(|it| matches!(it, mirrorfuzz_oracle::Entry::File(_)));
    let is_unended = |text: &[u8]| text.last().is_some_and(|last| *last != b'\n');
    [
        case.input_size() == 0,
        files().any(|file| file.bytes().is_empty()),
        is_unended(&case.stdin) || files().any(|file| is_unended(file.bytes())),
        case.args.iter().any(Vec::is_empty),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzer::Kind;

    fn slips([larger, smaller]: [[&str; 3]; 2]) -> bool {
        let [larger, smaller] = [larger, smaller].map(|[stdin, expected, actual]| {
            let mut difference = Difference::bare(Kind::WrongAnswer);
            difference.outcomes[0].stdout = expected.into();
            difference.outcomes[1].stdout = actual.into();
            (Case { stdin: stdin.into(), ..Case::default() }, difference)
        });
        has_slipped([(&larger.0, &larger.1), (&smaller.0, &smaller.1)])
    }

    #[test]
    fn a_case_may_become_degenerate_only_while_the_same_bytes_differ() {
        let cut_short = ["abcd\n", "abcd\n", "ab\n"];
        assert!(!slips([cut_short, ["abc\n", "abc\n", "ab\n"]]));
        assert!(!slips([cut_short, ["abcd", "abcd", "ab"]]));
        assert!(slips([cut_short, ["ab", "ab", "a?"]]));
        assert!(slips([cut_short, ["a\n", "a\n", "a!\n"]]));
    }
}
