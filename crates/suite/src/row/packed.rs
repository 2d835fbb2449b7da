//! Large values in stored rows are gzipped, so that a test of a few MiB takes a few KiB.

use std::io::Read;
use std::ops::RangeInclusive;

use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};

/// The sizes that are packed. A smaller value stays readable, and a larger one is refused when it
/// is unpacked, so that a small file cannot fill the memory with one.
const PACKED: RangeInclusive<usize> = 32 << 10..=16 << 20;

/// These bytes gzipped, if they are large and that at least halves them.
pub(super) fn pack(bytes: &[u8]) -> Option<Vec<u8>> {
    if !PACKED.contains(&bytes.len()) {
        return None;
    }
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::default()).read_to_end(&mut packed).ok()?;
    (packed.len() * 2 <= bytes.len()).then_some(packed)
}

pub(super) fn unpack(packed: &[u8]) -> Result<Vec<u8>, String> {
    let (most, mut bytes) = (*PACKED.end(), Vec::new());
    match MultiGzDecoder::new(packed).take(most as u64 + 1).read_to_end(&mut bytes) {
        Err(cause) => Err(format!("bad gzip: {cause}")),
        Ok(length) if length > most => {
            Err(format!("a gzipped value may hold {} MiB at most", most >> 20))
        }
        Ok(_) => Ok(bytes),
    }
}

/// About how many bytes a value takes in a stored row.
pub fn stored_size(bytes: &[u8]) -> usize {
    pack(bytes).map_or(bytes.len(), |packed| packed.len() * 4 / 3)
}
