//! Finds runs of text that spell out other bytes, and decodes them.
//!
//! Library decoders want to know where the data starts and ends. Here a run may have a word stuck
//! to its front, so each decoder tries every alignment, and wrong ones merely give noise.

use mirrorfuzz_suite::Language;
use mirrorfuzz_suite::text::unescape;

/// One way of spelling bytes as text.
pub(super) struct Encoding {
    pub name: &'static str,
    is_member: fn(u8) -> bool,
    /// The shortest unbroken stretch of members that is worth decoding.
    shortest: usize,
    decode: fn(&[u8]) -> Vec<Vec<u8>>,
}

pub(super) const ENCODINGS: [Encoding; 7] = [
    Encoding {
        name: "escapes",
        is_member: |byte| byte >= b' ' || byte == b'\t',
        shortest: 16,
        decode: from_escapes,
    },
    Encoding {
        name: "base64",
        is_member: |byte| base64(byte).is_some(),
        shortest: 20,
        decode: |run| from_bits(run, base64, 6, 4),
    },
    Encoding {
        name: "base32",
        is_member: |byte| base32(byte).is_some(),
        shortest: 24,
        decode: |run| from_bits(run, base32, 5, 8),
    },
    Encoding {
        name: "hex",
        is_member: |byte| byte.is_ascii_hexdigit(),
        shortest: 24,
        decode: |run| from_bits(run, hex, 4, 2),
    },
    Encoding {
        name: "base85",
        is_member: |byte| base85(byte).is_some(),
        shortest: 60,
        decode: |run| from_85(run, base85),
    },
    Encoding {
        name: "ascii85",
        is_member: |byte| matches!(byte, b'!'..=b'u' | b'z'),
        shortest: 60,
        decode: from_ascii85,
    },
    Encoding {
        name: "a list of numbers",
        is_member: |byte| byte.is_ascii_hexdigit() || b"xX,; -".contains(&byte),
        shortest: 30,
        decode: from_numbers,
    },
];

impl Encoding {
    /// Each run in `text`, by its offset, with what it may stand for. A run goes on over line ends.
    pub fn decode_runs(&self, text: &[u8]) -> Vec<(usize, Vec<u8>)> {
        let members: [bool; 256] = std::array::from_fn(|byte| (self.is_member)(byte as u8));
        let mut decoded = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let (start, mut longest) = (at, 0);
            loop {
                let stretch =
                    text[at..].iter().take_while(|&&byte| members[usize::from(byte)]).count();
                longest = longest.max(stretch);
                at += stretch;
                if stretch == 0 || !matches!(text.get(at), Some(b'\n' | b'\r')) {
                    break;
                }
                at = text.len() - text[at..].trim_ascii_start().len();
            }
            if longest >= self.shortest {
                decoded.extend(
                    (self.decode)(&text[start..at]).into_iter().map(|bytes| (start, bytes)),
                );
            }
            at = at.max(start + 1);
        }
        decoded
    }
}

fn hex(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).map(|digit| digit as u8)
}

fn base32(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'2'..=b'7' => Some(byte - b'2' + 26),
        _ => None,
    }
}

/// The standard alphabet and the one for URLs, at once.
fn base64(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

/// The alphabet of RFC 1924, which Git and Python's `b85encode` use.
fn base85(byte: u8) -> Option<u8> {
    match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'A'..=b'Z' => Some(byte - b'A' + 10),
        b'a'..=b'z' => Some(byte - b'a' + 36),
        _ => memchr::memchr(byte, b"!#$%&()*+-;<=>?@^_`{|}~").map(|index| index as u8 + 62),
    }
}

/// Decodes digits of `width` bits, from each of the `group` places at which a byte may start.
fn from_bits(run: &[u8], value: fn(u8) -> Option<u8>, width: u32, group: usize) -> Vec<Vec<u8>> {
    let digits: Vec<u8> = run.iter().filter_map(|&byte| value(byte)).collect();
    let from = |skipped| {
        let (mut bytes, mut bits, mut held) = (Vec::new(), 0_u32, 0);
        for &digit in &digits[skipped..] {
            (bits, held) = (bits << width | u32::from(digit), held + width);
            if held >= 8 {
                held -= 8;
                bytes.push((bits >> held) as u8);
            }
        }
        bytes
    };
    (0..group).map(from).collect()
}

fn from_85(run: &[u8], value: fn(u8) -> Option<u8>) -> Vec<Vec<u8>> {
    let digits: Vec<u8> = run.iter().filter_map(|&byte| value(byte)).collect();
    let group = |digits: &[u8]| {
        // A short last group is filled up with the highest digit.
        let filled = digits.iter().chain(&[84; 4]).take(5);
        let word =
            filled.fold(0_u32, |word, &digit| word.wrapping_mul(85).wrapping_add(digit.into()));
        word.to_be_bytes().into_iter().take(digits.len() - 1)
    };
    (0..5).map(|skipped| digits[skipped..].chunks(5).flat_map(group).collect()).collect()
}

fn from_ascii85(run: &[u8]) -> Vec<Vec<u8>> {
    let zeros_spelled_out = bstr::ByteSlice::replace(run, "z", "!!!!!");
    from_85(&zeros_spelled_out, |byte| byte.checked_sub(b'!'))
}

/// Decodes `31, 139, 8` and `0x1f, 0x8b, 0x08`, and the signed bytes of Java.
fn from_numbers(run: &[u8]) -> Vec<Vec<u8>> {
    let byte = |number: &str| match number.strip_prefix("0x").or_else(|| number.strip_prefix("0X"))
    {
        Some(digits) => u8::from_str_radix(digits, 16).ok(),
        None => {
            number.parse::<u8>().ok().or_else(|| number.parse::<i8>().ok().map(i8::cast_unsigned))
        }
    };
    let text = String::from_utf8_lossy(run);
    let numbers = text.split(|c: char| c.is_whitespace() || c == ',' || c == ';');
    vec![numbers.filter_map(byte).collect()]
}

/// Undoes the backslash escapes that JSON, C, Python and `printf` share.
fn from_escapes(run: &[u8]) -> Vec<Vec<u8>> {
    Vec::from_iter(run.contains(&b'\\').then(|| unescape(Language::JavaScript, run)))
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn decodes(name: &str, text: &str) -> bool {
        let encoding = ENCODINGS.iter().find(|encoding| encoding.name == name).unwrap();
        let runs = encoding.decode_runs(text.as_bytes());
        runs.iter().any(|(_, bytes)| bytes.contains_str("3  pear\n2  figs"))
    }

    #[test]
    fn each_encoding_is_undone_wherever_it_starts() {
        assert!(decodes("base64", "EOFMyAgcGVhcgoyICBmaWdz"));
        assert!(decodes("base32", "AGMQCA4DFMFZAUMRAEBTGSZ3T"));
        assert!(decodes("hex", "f332020706561720a32202066696773"));
        assert!(decodes(
            "base85",
            "xyGaw*vWnpp(G9VykX=igFVQyp~bZBL6AZ2cEb!TWGW_5COXk~IBbY*ySAarjaVr3v~Z*FG"
        ));
        assert!(decodes(
            "ascii85",
            "1E[fZARTTd1*@]OBkMK0@;]TuFD,6'+D#G/F_>A1Ap&-9BOu3,FCf]=+EVNE@V$ZuDf01"
        ));
        assert!(decodes(
            "a list of numbers",
            "{51, 32, 32, 112, 101, 97, 114, 10, 50, 32, 32, 102, 105,\n0x67, 0x73}"
        ));
        assert!(decodes("escapes", "\"\\63 \\x20pear\\n2  \\u0066igs\""));
    }

    #[test]
    fn a_run_goes_on_over_an_indented_line_end() {
        assert!(decodes(
            "hex",
            "x = 0000000000000000000000003320207065\n    61720a32202066696773;"
        ));
    }
}
