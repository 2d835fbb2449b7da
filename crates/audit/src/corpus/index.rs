//! Finds every long stretch that a haystack shares with one fixed text.
//!
//! Each short piece of the text is indexed. A shared stretch of `shortest` bytes then holds a whole
//! piece at one of every few dozen offsets of the haystack, so only those are looked up. A hit is
//! confirmed and widened by comparing bytes, so a hash never decides.

use std::ops::Range;

/// Joins the parts of the text. No normalized haystack holds it, so no stretch spans two parts.
pub(super) const SEPARATOR: u8 = b'\n';

/// A piece that recurs more often is boilerplate. Its other places are reached by widening from
/// their neighbours, and to list them all would let a table of zeros take quadratic time.
const MOST_PLACES: u32 = 24;

pub(super) struct Index {
    text: Vec<u8>,
    piece: usize,
    shortest: usize,
    /// A few bits for each piece, small enough to stay in the processor's cache. Most lookups end here.
    filter: Vec<u64>,
    /// For each bucket of hashes, where its places start.
    starts: Vec<u32>,
    places: Vec<u32>,
}

/// A stretch of the text that is also in the haystack.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stretch {
    pub text: Range<usize>,
    pub haystack_start: usize,
}

impl Index {
    /// `piece` is a multiple of 8 and at most `shortest`; `text` is shorter than 4 GiB.
    pub fn new(text: Vec<u8>, piece: usize, shortest: usize) -> Self {
        let buckets = text.len().div_ceil(2).max(1);
        let mut filter = vec![0; buckets.div_ceil(2)];
        let mut starts = vec![0; buckets + 1];
        let pieces = || {
            let whole = text.windows(piece).zip(0..).filter(|(it, _)| !it.contains(&SEPARATOR));
            whole.map(|(piece, at): (_, u32)| (slot(piece, buckets), at))
        };
        for ((bucket, bits), _) in pieces() {
            filter[bucket / 2] |= bits;
            starts[bucket + 1] = MOST_PLACES.min(starts[bucket + 1] + 1);
        }
        for bucket in 0..buckets {
            starts[bucket + 1] += starts[bucket];
        }
        let mut places = vec![0; starts[buckets] as usize];
        let mut next = starts.clone();
        for ((bucket, _), at) in pieces() {
            if next[bucket] < starts[bucket + 1] {
                places[next[bucket] as usize] = at;
                next[bucket] += 1;
            }
        }
        Self { text, piece, shortest, filter, starts, places }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn search(&self, haystack: &[u8], mut found: impl FnMut(Stretch)) {
        // The stretches that reach past the current offset: each one's shift, and its end.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let stride = self.shortest - self.piece + 1;
        for (step, piece) in haystack.windows(self.piece).step_by(stride).enumerate() {
            let (bucket, bits) = slot(piece, self.starts.len() - 1);
            if self.filter[bucket / 2] & bits != bits {
                continue;
            }
            let at = step * stride;
            open.retain(|&(_, end)| end >= at + self.piece);
            let places = self.starts[bucket] as usize..self.starts[bucket + 1] as usize;
            for place in self.places[places].iter().map(|&place| place as usize) {
                let shift = place.wrapping_sub(at);
                if self.text[place..place + self.piece] != *piece
                    || open.len() > 2 * MOST_PLACES as usize
                    || open.iter().any(|&(other, _)| other == shift)
                {
                    continue;
                }
                let before = agreeing(self.text[..place].iter().rev(), haystack[..at].iter().rev());
                let after = agreeing(self.text[place..].iter(), haystack[at..].iter());
                if before + after >= self.shortest {
                    open.push((shift, at + after));
                    found(Stretch {
                        text: place - before..place + after,
                        haystack_start: at - before,
                    });
                }
            }
        }
    }
}

fn agreeing<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// A piece's bucket, and its bits in the filter's word for that bucket.
fn slot(piece: &[u8], buckets: usize) -> (usize, u64) {
    let hash = hash(piece);
    let bucket = (u128::from(hash) * buckets as u128) >> 64;
    (bucket as usize, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
}

/// Of a multiple of 8 bytes.
pub(super) fn hash(piece: &[u8]) -> u64 {
    piece.as_chunks().0.iter().fold(0, |hash, &word| {
        let product = u128::from(hash ^ u64::from_le_bytes(word)) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretches(index: &Index, haystack: &[u8]) -> Vec<Stretch> {
        let mut all = Vec::new();
        index.search(haystack, |stretch| all.push(stretch));
        all
    }

    #[test]
    fn a_stretch_is_found_once_at_any_offset_exactly_when_it_is_long_enough() {
        let mut random = fastrand::Rng::with_seed(1);
        let text: Vec<_> = (0..2000).map(|_| random.lowercase() as u8).collect();
        let index = Index::new(text.clone(), 32, 96);
        for offset in 0..140 {
            let planted =
                |length: usize| [&vec![b'.'; offset], &text[700..][..length], b"."].concat();
            assert_eq!(stretches(&index, &planted(95)), []);
            for length in [96, 500] {
                let expected = Stretch { text: 700..700 + length, haystack_start: offset };
                assert_eq!(stretches(&index, &planted(length)), [expected]);
            }
        }
    }

    #[test]
    fn a_table_of_zeros_costs_a_bounded_number_of_stretches() {
        let index = Index::new(vec![b'0'; 20_000], 32, 96);
        let found = stretches(&index, &[b'0'; 100_000]);
        assert!((1..1000).contains(&found.len()), "{}", found.len());
    }
}
