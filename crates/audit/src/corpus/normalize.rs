//! Reduces text to what survives reformatting, and quoting in JSON to any depth.
//!
//! White space, control characters, quotes, commas and backslashes go. So do the letters of `\n`
//! and its kin, whether the backslash is JSON's or the text's own, and `\u00e9` becomes `é`.

use std::cell::OnceCell;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// A multiple of 16 bytes, and few enough that a `u8` can count them.
const BLOCK: usize = 224;

/// A text in normal form, which can tell the line that each of its bytes came from.
pub(super) struct Normalized<'a> {
    pub bytes: Vec<u8>,
    raw: &'a [u8],
    /// Worked out only when something is found, which is rare.
    line_ends: OnceCell<Vec<usize>>,
}

impl<'a> Normalized<'a> {
    pub fn of(raw: &'a [u8]) -> Self {
        let mut bytes = Vec::new();
        append(raw, &mut bytes);
        Self { bytes, raw, line_ends: OnceCell::new() }
    }

    pub fn lines_before(&self, at: usize) -> u64 {
        let ends = self.line_ends.get_or_init(|| {
            let mut bytes = Vec::new();
            let end = |line| {
                append(line, &mut bytes);
                bytes.len()
            };
            self.raw.split(|&byte| byte == b'\n').map(end).collect()
        });
        ends.partition_point(|&end| end <= at) as u64
    }
}

/// Appends the normal form of `raw`.
pub(super) fn append(mut raw: &[u8], out: &mut Vec<u8>) {
    static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br"\u"));
    while let Some(at) = ESCAPE.find(raw) {
        filter(&raw[..at], out);
        raw = match code_point(&raw[at..]) {
            Some((c, rest)) => {
                filter(c.encode_utf8(&mut [0; 4]).as_bytes(), out);
                rest
            }
            None => &raw[at + 1..],
        };
    }
    filter(raw, out);
}

/// The hot loop. A branch on white space would be mispredicted every few bytes, so it has none. One
/// pass, which the compiler vectorizes, decides on each byte. A second stores every byte, and the
/// next one over it if it is not kept.
fn filter(raw: &[u8], out: &mut Vec<u8>) {
    out.reserve(raw.len());
    let (mut bytes, mut keep, mut kept) = ([0; BLOCK + 1], [0; BLOCK], [0; 256]);
    for block in raw.chunks(BLOCK) {
        // The byte before the block comes first. Zeros fill the last block, and are not kept.
        bytes[0] = bytes[BLOCK];
        bytes[1..=block.len()].copy_from_slice(block);
        bytes[1 + block.len()..].fill(0);
        let keep = &mut keep[..block.len().next_multiple_of(8)];
        for ((keep, &byte), &before) in keep.iter_mut().zip(&bytes[1..]).zip(&bytes) {
            *keep = is_kept(byte, before).into();
        }
        let mut length = 0;
        // Eight bytes to a load: to load each one between the stores is several times slower.
        for (&word, &keep) in bytes[1..].as_chunks().0.iter().zip(keep.as_chunks().0) {
            let word = u64::from_le_bytes(word);
            // Each byte of this product is the sum of the bytes up to it.
            let ends = (u64::from_le_bytes(keep) + length).wrapping_mul(0x0101_0101_0101_0101);
            let starts = ends << 8 | length;
            for shift in (0..64).step_by(8) {
                kept[usize::from((starts >> shift) as u8)] = (word >> shift) as u8;
            }
            length = ends >> 56;
        }
        out.extend_from_slice(&kept[..length as usize]);
    }
}

/// `|` and `&` keep branches out.
fn is_kept(byte: u8, before: u8) -> bool {
    let is_any = |set: &[u8]| set.iter().fold(false, |any, &member| any | (byte == member));
    let escaped = (before == b'\\') & is_any(b"bfnrt");
    !((byte <= b' ') | is_any(b"\"',\\") | escaped)
}

/// Reads `\uXXXX`, or a surrogate pair of them.
fn code_point(raw: &[u8]) -> Option<(char, &[u8])> {
    let (first, rest) = code_unit(raw)?;
    if let Some(c) = char::from_u32(first.into()) {
        return Some((c, rest));
    }
    let (second, rest) = code_unit(rest)?;
    Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
}

fn code_unit(raw: &[u8]) -> Option<(u16, &[u8])> {
    let backslashes = raw.iter().take_while(|&&byte| byte == b'\\').count();
    let escape = raw[backslashes..].strip_prefix(b"u").filter(|_| backslashes > 0)?;
    let (digits, rest) = escape.split_first_chunk::<4>()?;
    let add = |unit: u16, &digit: &u8| Some(unit << 4 | char::from(digit).to_digit(16)? as u16);
    Some((digits.iter().try_fold(0, add)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal(text: &str) -> String {
        String::from_utf8(Normalized::of(text.as_bytes()).bytes).unwrap()
    }

    #[test]
    fn a_text_reads_the_same_however_often_it_was_quoted() {
        let text = "if (a < b)\r\n\tput(\"é😀\\n\\u00e9\\user\", '\\\\', \x1b); \\\nnext";
        let expected = "if(a<b)put(é😀éuser);next";
        assert_eq!(normal(text), expected);
        let once = serde_json::to_string(text).unwrap();
        let ascii =
            once.replace('é', r"\u00e9").replace('😀', r"\ud83d\ude00").replace('<', r"\u003c");
        for quoted in [once, serde_json::to_string(&ascii).unwrap(), ascii] {
            assert_eq!(normal(&quoted), expected, "{quoted}");
        }
    }

    #[test]
    fn an_escape_may_straddle_two_blocks() {
        let padded = format!("{}\\nb", "a".repeat(BLOCK - 1));
        assert_eq!(normal(&padded), padded.replace("\\n", ""));
    }

    #[test]
    fn each_byte_knows_its_line() {
        let text = Normalized::of(b"a b\n\n c\\nd\ne");
        assert_eq!([0, 1, 2, 3, 4].map(|at| text.lines_before(at)), [0, 0, 2, 2, 3]);
    }
}
