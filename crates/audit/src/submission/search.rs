//! Finds any number of texts in any number of others, in one pass over each.

use std::hash::BuildHasher;

use aho_corasick::AhoCorasick;
use mirrorfuzz_suite::{Error, Result};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// An automaton of more needles outgrows the processor's cache, and each takes ever longer to add.
const MOST_FOR_AUTOMATON: usize = 4096;

/// Where a needle first occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hit {
    pub haystack: usize,
    pub offset: usize,
}

/// For each needle, its first place in the haystacks. No needle may be empty.
pub(super) fn first_hits(
    needles: &[impl AsRef<[u8]>],
    haystacks: &[impl AsRef<[u8]> + Sync],
) -> Result<Vec<Option<Hit>>> {
    let count = needles.len();
    if count > MOST_FOR_AUTOMATON {
        let table = Table::new(needles);
        let hits = gather(count, haystacks, |bytes, found| table.search(bytes, found));
        // Of equal needles the table knows only one.
        return Ok(needles.iter().map(|needle| hits[table.numbers[needle.as_ref()]]).collect());
    }
    let automaton = AhoCorasick::new(needles)
        .map_err(|cause| Error::no_verdict(format!("cannot search the submission: {cause}")))?;
    Ok(gather(count, haystacks, |bytes, found| {
        automaton
            .find_overlapping_iter(bytes)
            .for_each(|it| found(it.pattern().as_usize(), it.start()));
    }))
}

/// The first place of each needle, where `search` reports the number and the offset of all in one haystack.
fn gather(
    count: usize,
    haystacks: &[impl AsRef<[u8]> + Sync],
    search: impl Fn(&[u8], &mut dyn FnMut(usize, usize)) + Sync,
) -> Vec<Option<Hit>> {
    let each = haystacks.par_iter().enumerate();
    let shares = each.fold(FxHashMap::default, |mut hits, (haystack, bytes)| {
        search(bytes.as_ref(), &mut |needle, offset| {
            hits.entry(needle).or_insert(Hit { haystack, offset });
        });
        hits
    });
    let mut first = vec![None; count];
    for (needle, hit) in shares.collect::<Vec<_>>().into_iter().flatten() {
        first[needle].get_or_insert(hit);
    }
    first
}

/// Needles by their starts, eight bytes at a time. It is slower to search with than an automaton,
/// but is made in linear time.
struct Table<'a> {
    /// For the hash of each start, a bit for each number of bytes that a needle has beyond it, up to seven.
    starts: FxHashMap<u64, u8>,
    numbers: FxHashMap<&'a [u8], usize>,
}

impl<'a> Table<'a> {
    fn new(needles: &'a [impl AsRef<[u8]>]) -> Self {
        let mut table = Self { starts: FxHashMap::default(), numbers: FxHashMap::default() };
        for (number, needle) in needles.iter().map(AsRef::as_ref).enumerate() {
            table.numbers.insert(needle, number);
            for (length, start) in starts(needle) {
                let rest = needle.len() - length;
                *table.starts.entry(start).or_default() |= if rest < 8 { 1 << rest } else { 0 };
            }
        }
        table
    }

    fn search(&self, bytes: &[u8], found: &mut dyn FnMut(usize, usize)) {
        for offset in 0..bytes.len() {
            let text = &bytes[offset..];
            let known =
                starts(text).map_while(|(length, start)| Some((length, *self.starts.get(&start)?)));
            for (length, rests) in known.filter(|&(_, rests)| rests != 0) {
                let ends = (0..8).filter(|rest| rests >> rest & 1 == 1).map(|rest| length + rest);
                let numbers = ends.filter_map(|end| self.numbers.get(text.get(..end)?));
                numbers.for_each(|&number| found(number, offset));
            }
        }
    }
}

/// The length and a hash of each start of `text` that is a multiple of eight bytes, from none on.
fn starts(text: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    let hashes = text.as_chunks::<8>().0.iter().scan(1, |hash: &mut u64, word| {
        *hash = FxBuildHasher.hash_one((*hash, u64::from_le_bytes(*word)));
        Some(*hash)
    });
    (0..).step_by(8).zip([1].into_iter().chain(hashes))
}

/// Like [`first_hits`], and also where every byte was changed by one XOR or by one addition.
/// Neither changes how a byte relates to the next, so the search is for those relations.
pub(super) fn first_hits_under_masks(
    needles: &[&[u8]],
    haystacks: &[&[u8]],
) -> Result<Vec<Option<Hit>>> {
    let mut hits = first_hits(needles, haystacks)?;
    for relation in [(|a, b| a ^ b) as fn(u8, u8) -> u8, u8::wrapping_sub] {
        let relate = |texts: &[&[u8]]| -> Vec<Vec<u8>> {
            texts.par_iter().map(|text| steps(text, relation).collect()).collect()
        };
        let masked = first_hits(&relate(needles), &relate(haystacks))?;
        hits.iter_mut().zip(masked).for_each(|(hit, masked)| *hit = hit.or(masked));
    }
    Ok(hits)
}

/// Whether bytes are varied enough to mean something: not padding, a rule, or an alphabet.
pub(super) fn is_varied(bytes: &[u8], least: usize) -> bool {
    let mut seen = [false; 256];
    steps(bytes, u8::wrapping_sub).for_each(|step| seen[usize::from(step)] = true);
    seen.into_iter().filter(|&seen| seen).count() >= least
}

fn steps(bytes: &[u8], relation: fn(u8, u8) -> u8) -> impl Iterator<Item = u8> {
    bytes.windows(2).map(move |pair| relation(pair[1], pair[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_place_of_each_needle_is_found_even_inside_another() {
        let hits =
            first_hits(&["apple pie", "pie", "fig"], &["no", "an apple pie", "pie"]).unwrap();
        let at = |offset| Some(Hit { haystack: 1, offset });
        assert_eq!(hits, [at(3), at(9), None]);
    }

    #[test]
    fn many_needles_are_found_just_where_few_would_be() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |length| Vec::from_iter((0..length).map(|_| random.u8(b'a'..=b'b')));
        let haystacks = [text(300), text(3000)];
        let needles = Vec::from_iter((0..=MOST_FOR_AUTOMATON).map(|number| text(1 + number % 20)));
        let few = needles.chunks(1000).flat_map(|few| first_hits(few, &haystacks).unwrap());
        assert_eq!(first_hits(&needles, &haystacks).unwrap(), Vec::from_iter(few));
    }

    #[test]
    fn a_masked_text_is_found() {
        let text = b"so: 3 pears and 2 figs";
        for masked in [text.map(|byte| byte ^ 0x5a), text.map(|byte| byte.wrapping_add(200))] {
            let hits = first_hits_under_masks(&[b"3 pears and", b"4 pears and"], &[&masked]);
            assert_eq!(hits.unwrap(), [Some(Hit { haystack: 0, offset: 4 }), None]);
        }
    }

    #[test]
    fn an_alphabet_is_not_varied() {
        assert!(!is_varied(b"0123456789abcdefghijklmnopqrstuvwxyz", 6));
        assert!(is_varied(b"3  pear\n2  fig", 6));
    }
}
