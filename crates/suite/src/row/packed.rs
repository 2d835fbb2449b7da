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

#[cfg(test)]
mod tests {
    use super::super::value::base64;
    use super::super::{Step, Test, parse_row, write_row};
    use super::*;
    use crate::{Case, Outcome};

    #[test]
    fn a_large_test_takes_a_small_row_and_comes_back_whole() {
        let lines = b"one line of many\n".repeat(100_000);
        let case = Case { stdin: lines.clone(), ..Case::with_args(["-n"]) };
        let test = Test::new(vec![Step {
            case,
            expected: Outcome { stdout: lines, ..Outcome::default() },
        }]);
        let row = String::from_utf8(write_row(&test, "")).unwrap();
        assert!(row.len() < 32 << 10, "{}", row.len());
        assert_eq!(parse_row(&row).unwrap().into_test(), Some(test));
    }

    #[test]
    fn a_value_that_is_damaged_or_unpacks_past_the_limit_is_refused() {
        let refusal = |packed: &[u8]| {
            parse_row(&format!(r#"{{"stdin": {{"gzip": "{}"}}}}"#, base64(packed)))
                .unwrap_err()
                .to_string()
        };
        let full = pack(&vec![0; *PACKED.end()]).unwrap();
        assert!(refusal(&full.repeat(2)).contains("16 MiB"));
        assert!(refusal(&full[..100]).contains("bad gzip"));
    }
}
