//! Finds the copies that a build made of a reference which it was allowed to use.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use mirrorfuzz_suite::input;
use rustc_hash::FxHashSet;

use crate::archive::{self, Format};

/// A copy is known by samples from the first half of the file, where an executable has its code.
/// So it may be stripped, padded, or part of a larger file.
const SAMPLES: usize = 16;
const SAMPLE_BYTES: usize = 64;

/// Unrelated programs share padding and tables of small numbers.
const FEWEST_DISTINCT_BYTES: usize = 16;

/// How much of one compressed file is unpacked.
const MOST_UNPACKED: u64 = 1 << 30;

/// The files below `root` that hold most of `original`, plain or packed.
pub(crate) fn copies_of(original: &Path, root: &Path) -> Vec<PathBuf> {
    let bytes = fs::read(original).unwrap_or_default();
    let samples = samples_of(&bytes);
    let Ok(search) = AhoCorasick::new(&samples) else { return Vec::new() };
    let holds_most = |stream: &mut dyn Read| {
        let found = search.stream_find_iter(stream).map_while(Result::ok).map(|it| it.pattern());
        2 * FxHashSet::from_iter(found).len() > samples.len()
    };
    let is_copy = |file: &PathBuf| {
        let mut found = false;
        if Format::of(&archive::head(file)) == Some(Format::Zip) {
            let mut left = MOST_UNPACKED;
            let _ = archive::visit(file, &mut |member, contents| {
                left = left.checked_sub(member.size).ok_or(io::ErrorKind::FileTooLarge)?;
                found |= holds_most(&mut contents.take(member.size));
                Ok(())
            });
        }
        let plain = File::open(file).and_then(archive::decompressed);
        found || plain.is_ok_and(|plain| holds_most(&mut plain.take(MOST_UNPACKED)))
    };
    input::files_below(root).filter(is_copy).collect()
}

fn samples_of(bytes: &[u8]) -> Vec<&[u8]> {
    let is_telling =
        |chunk: &&[u8]| FxHashSet::from_iter(chunk.iter()).len() >= FEWEST_DISTINCT_BYTES;
    let chunks = Vec::from_iter(bytes.chunks(SAMPLE_BYTES).filter(is_telling));
    let first_half = &chunks[..chunks.len().div_ceil(2)];
    first_half.iter().copied().step_by(first_half.len().div_ceil(SAMPLES).max(1)).collect()
}
