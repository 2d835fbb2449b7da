//! How alike two pieces of code are, from 0 to 1.
//!
//! MirrorCode prints its measure as `1 - levenshtein / (len a + len b)`. Its baseline of 0.337 comes
//! out only if a substitution costs 2, which makes the measure `2 * LCS / (len a + len b)`. With
//! unit costs, unrelated functions would score about 0.52.

use rustc_hash::FxHashMap;

/// The characters of `code`, with each run of white space as one space.
pub(super) fn normalize(code: &str) -> Vec<char> {
    code.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1).collect()
}

pub(super) fn similarity(a: &[char], b: &[char]) -> f64 {
    match a.len() + b.len() {
        0 => 1.0,
        total => 2.0 * common_subsequence(a, b) as f64 / total as f64,
    }
}

/// The length of the longest common subsequence, 64 columns of the usual table at a time. A zero
/// bit in `row` marks a column in which that table's value rises.
fn common_subsequence(a: &[char], b: &[char]) -> usize {
    let words = a.len().div_ceil(64);
    let mut places: FxHashMap<char, Vec<u64>> = FxHashMap::default();
    for (at, &c) in a.iter().enumerate() {
        places.entry(c).or_insert_with(|| vec![0; words])[at / 64] |= 1 << (at % 64);
    }
    let mut row = vec![u64::MAX; words];
    for matches in b.iter().filter_map(|c| places.get(c)) {
        let mut carry = false;
        for (word, &matched) in row.iter_mut().zip(matches) {
            let sum;
            (sum, carry) = word.carrying_add(*word & matched, carry);
            *word = sum | (*word & !matched);
        }
    }
    row.iter().map(|word| word.count_zeros() as usize).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_table(a: &[char], b: &[char]) -> usize {
        let mut row = vec![0; a.len() + 1];
        for y in b {
            let above = row.clone();
            for (at, x) in a.iter().enumerate() {
                row[at + 1] = if x == y { above[at] + 1 } else { above[at + 1].max(row[at]) };
            }
        }
        row[a.len()]
    }

    #[test]
    fn the_bit_parallel_count_agrees_with_the_plain_table() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || {
            let length = random.usize(0..200);
            (0..length).map(|_| ['a', 'b', 'c', 'é'][random.usize(0..4)]).collect::<Vec<_>>()
        };
        for _ in 0..200 {
            let (a, b) = (text(), text());
            assert_eq!(common_subsequence(&a, &b), by_table(&a, &b));
        }
    }

    #[test]
    fn a_substitution_costs_two_and_layout_costs_nothing() {
        let score = |a, b| similarity(&normalize(a), &normalize(b));
        assert_eq!(score("abcd", "wxyz"), 0.0);
        assert_eq!(score("abcd", "abxd"), 0.75);
        assert_eq!(score("if (a) {\n\tb;\n}\n", "  if (a)\n{ b; }"), 1.0);
    }
}
