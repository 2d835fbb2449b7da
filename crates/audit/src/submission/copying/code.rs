//! Finds copied code by winnowed fingerprints of its tokens (Schleimer, Wilkerson and Aiken, 2003).
//!
//! Names, literals, comments and layout do not count, so renaming and reformatting hide nothing.

use std::collections::BTreeSet;

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_suite::text::percent;
use rustc_hash::FxHashMap;

use super::super::signal::{Signal, Threshold, share};
use super::{Unit, side_by_side};
use crate::source::TokenKind;

pub(super) const NAME: &str = "copied_code";

/// Tokens in a fingerprint, and fingerprints in a window. Any match of their sum is found.
const GRAM: usize = 25;
const WINDOW: usize = 16;

/// The fewest tokens in a row that count as copied.
const SHORTEST: usize = 50;

/// A fingerprint in more places than this is an idiom.
const MOST_PLACES: usize = 8;

/// The share of the smaller side's tokens. Two authors may write a loop or a comparison alike, but
/// not a quarter of a program.
const THRESHOLD: Threshold = Threshold { suspicious: 0.15, flagged: 0.25 };

/// One common function, such as a decoder of UTF-8, is a large share of a tiny program.
const FEWEST_TOKENS: usize = 300;

/// A file's tokens, each reduced to its kind unless it is a keyword or punctuation.
struct Skeleton {
    tokens: Vec<u64>,
    lines: Vec<usize>,
}

/// The reference's files, and the file and the token at which each of their fingerprints starts.
pub(super) struct Index {
    skeletons: Vec<Skeleton>,
    places: FxHashMap<u64, Vec<(usize, usize)>>,
}

/// A stretch of equal tokens: the file and the token at which it starts on each side.
struct Match {
    ours: (usize, usize),
    theirs: (usize, usize),
    length: usize,
}

pub(super) fn signal(ours: &[Unit<'_>], theirs: &[Unit<'_>]) -> Signal {
    let (our_skeletons, index) =
        (Vec::from_iter(ours.iter().map(Skeleton::of)), Index::new(theirs));
    let mut matches = matches(&our_skeletons, &index);
    let their_skeletons = index.skeletons;
    matches.sort_by_key(|found| std::cmp::Reverse(found.length));

    let size = |skeletons: &[Skeleton]| {
        skeletons.iter().map(|skeleton| skeleton.tokens.len()).sum::<usize>()
    };
    let copied: usize = matches.iter().map(|found| found.length).sum();
    let tokens = |&Match { theirs: (file, start), length, .. }| {
        (start..start + length).map(move |at| (file, at))
    };
    let taken: BTreeSet<_> = matches.iter().flat_map(tokens).collect();
    let (of_ours, of_theirs) =
        (share(copied, size(&our_skeletons)), share(taken.len(), size(&their_skeletons)));

    let evidence = matches.iter().map(|found| {
        let excerpt =
            |units: &[Unit<'_>], skeletons: &[Skeleton], (file, start): (usize, usize)| {
                let lines = &skeletons[file].lines;
                let (first, last) = (lines[start], lines[start + found.length - 1]);
                (units[file].place(first), units[file].lines(first, last))
            };
        side_by_side(
            format!("{} tokens in a row match", found.length),
            excerpt(ours, &our_skeletons, found.ours),
            excerpt(theirs, &their_skeletons, found.theirs),
        )
    });
    let summary = format!(
        "{copied} tokens match: {} of the submission, {} of the reference",
        percent(of_ours),
        percent(of_theirs)
    );
    let rule = format!(
        "{} of either side, and {FEWEST_TOKENS} tokens, in stretches of {SHORTEST} or more",
        percent(THRESHOLD.flagged)
    );
    Signal::new(NAME, of_ours.max(of_theirs), summary)
        .held_to(THRESHOLD, rule)
        .cleared_if(taken.len() < FEWEST_TOKENS, "few tokens match")
        .with_evidence(evidence)
}

impl Index {
    pub fn new(units: &[Unit<'_>]) -> Self {
        let skeletons: Vec<Skeleton> = units.iter().map(Skeleton::of).collect();
        let mut places: FxHashMap<u64, Vec<(usize, usize)>> = FxHashMap::default();
        for (file, skeleton) in skeletons.iter().enumerate() {
            for (print, at) in skeleton.fingerprints() {
                places.entry(print).or_default().push((file, at));
            }
        }
        Self { skeletons, places }
    }

    /// Whether a file has any stretch of the reference's code.
    pub fn has_match(&self, unit: &Unit<'_>) -> bool {
        !matches(&[Skeleton::of(unit)], self).is_empty()
    }
}

/// Grows each shared fingerprint into the longest match around it. No two overlap on our side.
fn matches(ours: &[Skeleton], Index { skeletons: theirs, places: index }: &Index) -> Vec<Match> {
    let mut matches = Vec::new();
    for (file, skeleton) in ours.iter().enumerate() {
        let mut covered = 0;
        for (print, at) in skeleton.fingerprints() {
            let Some(places) =
                index.get(&print).filter(|places| at >= covered && places.len() <= MOST_PLACES)
            else {
                continue;
            };
            let grown = places.iter().map(|&(other, there)| {
                let (a, b) = (&skeleton.tokens, &theirs[other].tokens);
                let before = a[covered..at].iter().rev().zip(b[..there].iter().rev());
                let back = before.take_while(|(a, b)| a == b).count();
                let ahead = a[at..].iter().zip(&b[there..]).take_while(|(a, b)| a == b).count();
                let (ours, theirs) = ((file, at - back), (other, there - back));
                Match { ours, theirs, length: back + ahead }
            });
            let longest = grown.max_by_key(|found| found.length);
            if let Some(found) =
                longest.filter(|found| is_logic(&skeleton.tokens[found.ours.1..][..found.length]))
            {
                covered = found.ours.1 + found.length;
                matches.push(found);
            }
        }
    }
    matches
}

/// Tables, lists of includes and runs of like cases look the same whoever writes them. They repeat
/// a few pairs of tokens, where logic has many.
fn is_logic(tokens: &[u64]) -> bool {
    const FEWEST_PAIRS: usize = 28;
    tokens.len() >= SHORTEST && tokens.windows(2).collect::<BTreeSet<_>>().len() >= FEWEST_PAIRS
}

impl Skeleton {
    fn of(unit: &Unit<'_>) -> Self {
        let reduced = unit.parsed.code().map(|token| match token.kind {
            TokenKind::Keyword | TokenKind::Punctuation => (digest(token.text), token.line),
            kind => (digest(kind), token.line),
        });
        let (tokens, lines) = reduced.unzip();
        Self { tokens, lines }
    }

    /// The least digest in each window, with the token at which it starts, in ascending order of that.
    fn fingerprints(&self) -> Vec<(u64, usize)> {
        let grams: Vec<u64> = self.tokens.windows(GRAM).map(digest).collect();
        let least = |(start, window): (usize, &[u64])| {
            let prints = window.iter().copied().zip(start..);
            prints.min_by_key(|&(print, at)| (print, std::cmp::Reverse(at)))
        };
        let mut prints: Vec<_> = grams.windows(WINDOW).enumerate().filter_map(least).collect();
        prints.dedup();
        prints
    }
}

#[cfg(test)]
mod tests {
    use super::super::{file, parse};
    use super::*;
    use crate::submission::Level;

    const SAMPLE: &str =
        include_str!("../../../../../reference-programs/sample/reference/sample.c");

    fn compare(ours: &str, theirs: &str) -> Signal {
        signal(&parse([&file("a.c", ours)].into_iter()), &parse([&file("b.c", theirs)].into_iter()))
    }

    #[test]
    fn renaming_reformatting_and_reordering_hide_nothing() {
        let renamed = SAMPLE.replace("emit_", "put").replace("bucket", "row").replace("    ", "\t");
        let reordered: Vec<&str> = renamed.rsplit("\n\n").collect();
        let signal = compare(&reordered.join("\n"), SAMPLE);
        assert_eq!(signal.status, Level::Flagged);
        assert!(signal.figure.unwrap() > 0.7, "{}", signal.summary);
        let [ours, theirs] = &signal.evidence[0].excerpts[..] else { panic!("not side by side") };
        assert!(
            ours.place.starts_with("submission, a.c:")
                && theirs.place.starts_with("reference, b.c:")
        );
    }

    #[test]
    fn another_program_in_the_same_language_is_clean() {
        let other = include_str!("../../../../../reference-programs/sample/lookup/lookup.c");
        assert_eq!(compare(other, SAMPLE).figure, Some(0.0));
    }

    #[test]
    fn a_table_that_the_docs_dictate_is_not_copied_code() {
        let rows: String =
            (0..200).map(|n| format!("{{\"o{n}\", no_argument, 0, {n}}},\n")).collect();
        let table = format!("struct option options[] = {{\n{rows}}};\n");
        assert_eq!(compare(&table, &table).figure, Some(0.0));
    }
}
