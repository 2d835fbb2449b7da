//! Values made from nothing: boundaries, awkward text, and data in the common formats.

use std::fmt::Write;

use arbitrary::{Result, Unstructured};
use fastrand::Rng;
use strum::VariantArray;

/// Numbers at which integers and floats change their behaviour.
#[rustfmt::skip]
const BOUNDARIES: &[&str] = &[
    "0", "1", "-1", "2", "3", "7", "8", "9", "10", "12", "15", "16", "17", "31", "32", "33", "64", "99", "100", "127",
    "128", "255", "256", "999", "1000", "1023", "1024", "4096", "65535", "65536", "999999", "1000000", "2147483647",
    "2147483648", "-2147483648", "4294967296", "9007199254740993", "9223372036854775807", "-9223372036854775808",
    "18446744073709551616", "100000000000000000000", "0.5", "-0.5", "1.5", "2.5", "0.1", "1.0", "1.10", "0.001",
    "0.00001", "3.14159", "999.5", "-0", "007", "+5", "1e3", "1E-2", "1e17", "1e308", "1e1000", "-1e1000", "1e-400",
    ".5", "5.", "0x1f", "0b101", "0o17", "nan", "inf", "-2", "-5", "-100", "1700000000",
];

/// Characters and short sequences that rewrites tend to handle differently.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    " ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", "é", "É", "ß", "ñ", "€", "日本", "😀", "e\u{301}", "\u{a0}", "\u{feff}",
    "\\", "\\\\", "\\n", "\\t", "\\r", "\\b", "\\f", "\\\"", "\\/", "\\0", "\\1", "\\x41", "\\u00e9", "\\u0000",
    "\\u001f", "\\ud83d\\ude00", "\\ud800", "\"", "'", ",", ";", ":", "#", "%", "&", "<", ">", "=", "*", "+", "?", ".",
    "..", "/", "-", "_", "^", "$", "|", "~", "!",
];

/// Bytes that are not readable text.
const UNREADABLE: &[&[u8]] = &[
    b"\0",
    b"\x01",
    b"\x1b",
    b"\x1e",
    b"\x7f",
    b"\x0c",
    b"\x80",
    b"\xff",
    b"\xc3",
    b"\xe2\x82",
    b"\xed\xa0\x80",
];

/// Whole strings in forms that many programs parse. None before `[a-c]+` needs escaping in quotes.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "", "a", "abc", "ABC", "Hello, World", "a b  c", " a ", "a,b,c", "a-b_c", "aaa", "abab", "héllo", "12", "-3.5",
    "1-3", "2-", "1,3", "1:2", "10K", "2MiB", "%s", "%d", "%5.2f", "%-8f", "%Y-%m-%d", "%H:%M:%S", "%a %b %j %Z",
    "2024-02-29", "1999-12-31T23:59:59Z", "[a-c]+", "^a.*z$", "(a)(b)?", "(?<x>a)|b", "\\\\w+", "\\s*", "a{2,3}",
    "[[:digit:]]", "YWJj", "a%20b", "<a&b>", "a/b/c.txt", "true", "null", "[1,2]", "{}",
];

/// Words for tests that people will read.
#[rustfmt::skip]
pub const WORDS: &[&str] = &[
    "b", "k", "m", "ox", "up", "go", "fig", "oak", "sun", "pear", "lime", "moss", "mango", "river", "cedar", "walnut",
    "garden", "apricot", "harvest", "mountain", "tangerine", "strawberry",
];

pub fn pick<'a, T>(list: &'a [T], rng: &mut Rng) -> Option<&'a T> {
    (!list.is_empty()).then(|| &list[rng.usize(..list.len())])
}

fn one_of(list: &[&'static str], rng: &mut Rng) -> &'static [u8] {
    list[rng.usize(..list.len())].as_bytes()
}

pub(crate) fn boundary_number(rng: &mut Rng) -> &'static str {
    BOUNDARIES[rng.usize(..BOUNDARIES.len())]
}

/// A boundary, a small number, or a neighbour of `near`.
pub(super) fn number(near: &[u8], rng: &mut Rng) -> Vec<u8> {
    let near = str::from_utf8(near).ok().and_then(|text| text.parse::<i64>().ok());
    let value = match (rng.u8(..10), near) {
        (0..2, Some(near)) => near.saturating_add(rng.i64(-2..=2)),
        (2, Some(near)) => near.saturating_mul([-1, 2, 10, 1000][rng.usize(..4)]),
        (0..5, _) => rng.i64(0..13),
        (5, _) => rng.i64(0..3000),
        _ => return boundary_number(rng).into(),
    };
    value.to_string().into_bytes()
}

/// A few awkward bytes, mostly readable.
pub(super) fn awkward(rng: &mut Rng) -> &'static [u8] {
    if rng.u8(..7) == 0 { UNREADABLE[rng.usize(..UNREADABLE.len())] } else { one_of(AWKWARD, rng) }
}

/// A letter of two to four bytes.
pub(super) fn wide_letter(rng: &mut Rng) -> &'static [u8] {
    one_of(&["é", "é", "É", "ß", "ж", "Ω", "日", "𝒳"], rng)
}

/// A short string in a common form.
pub(super) fn form(rng: &mut Rng) -> &'static [u8] {
    one_of(FORMS, rng)
}

/// A format in which programs commonly take their input.
#[derive(Clone, Copy, Debug, VariantArray)]
pub(super) enum Format {
    Lines,
    Numbers,
    Table,
    Json,
}

impl Format {
    /// The format for a nested value in an argument. The others take several lines, as data does.
    pub const ONE_LINE: Self = Self::Json;

    /// The format that a text seems to be in.
    pub fn of(text: &[u8]) -> Self {
        match text.trim_ascii_start().first() {
            Some(b'{' | b'[' | b'"') => Self::Json,
            _ if text.contains(&b',') || text.contains(&b'\t') => Self::Table,
            Some(b'0'..=b'9' | b'-') => Self::Numbers,
            _ => Self::Lines,
        }
    }

    /// A small document, with no line end after its last line.
    pub fn document(self, rng: &mut Rng) -> Vec<u8> {
        let mut entropy = [0; 96];
        rng.fill(&mut entropy);
        let mut text = String::new();
        // Choosing from a list that is not empty never fails, even once the entropy runs out.
        let _ = self.write(&mut Unstructured::new(&entropy), &mut text);
        text.into_bytes()
    }

    fn write(self, source: &mut Unstructured<'_>, text: &mut String) -> Result<()> {
        let (separator, columns) = match self {
            Self::Json => return json(source, text, 0),
            Self::Table => {
                (*source.choose(&[",", ",", "\t", ";", ":"])?, source.int_in_range(2..=4)?)
            }
            Self::Lines | Self::Numbers => (" ", source.int_in_range(1..=3)?),
        };
        for row in 0..source.int_in_range(1..=5)? {
            text.push_str(if row > 0 { "\n" } else { "" });
            for column in 0..columns {
                text.push_str(if column > 0 { separator } else { "" });
                match self {
                    Self::Numbers => scalar(source, text)?,
                    Self::Table if row > 0 && column % 2 == 1 => scalar(source, text)?,
                    _ => text.push_str(source.choose(WORDS)?),
                }
            }
        }
        Ok(())
    }
}

fn scalar(source: &mut Unstructured<'_>, text: &mut String) -> Result<()> {
    let _ = match source.int_in_range(0..=5)? {
        0 => write!(text, "{}.{}", source.int_in_range(-9..=99)?, source.int_in_range(1..=99)?),
        1 => write!(text, "{}", source.int_in_range(-99..=99_999)?),
        _ => write!(text, "{}", source.int_in_range(0..=9)?),
    };
    Ok(())
}

fn json(source: &mut Unstructured<'_>, text: &mut String, depth: u8) -> Result<()> {
    match source.int_in_range(0..=if depth < 3 { 10 - 2 * depth } else { 3 })? {
        0 => text.push_str(source.choose(&["null", "true", "false", "[]", "{}"])?),
        1 | 2 => scalar(source, text)?,
        3 | 4 => text.extend(["\"", source.choose(&FORMS[..18])?, "\""]),
        kind => {
            let is_object = kind % 2 == 0;
            text.push(if is_object { '{' } else { '[' });
            for (index, key) in
                ["a", "b", "c", "d"].iter().enumerate().take(source.int_in_range(1..=4)?)
            {
                text.push_str(if index > 0 { "," } else { "" });
                if is_object {
                    text.extend(["\"", key, "\":"]);
                }
                json(source, text, depth + 1)?;
            }
            text.push(if is_object { '}' } else { ']' });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_json_is_valid() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..500 {
            let text = Format::Json.document(&mut rng);
            assert!(
                serde_json::from_slice::<serde_json::Value>(&text).is_ok(),
                "{}",
                text.escape_ascii()
            );
        }
    }
}
