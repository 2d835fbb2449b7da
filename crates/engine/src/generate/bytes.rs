//! Edits that know nothing of tokens: characters, lines and raw bytes.

use fastrand::Rng;

use super::values::pick;
use crate::syntax::spliced;

/// A place between two characters.
fn gap(text: &[u8], rng: &mut Rng) -> usize {
    let at = rng.usize(..=text.len());
    at + text[at..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()
}

pub(super) fn insert(text: &[u8], piece: &[u8], rng: &mut Rng) -> Vec<u8> {
    let at = match rng.u8(..8) {
        0 => 0,
        1 => text.trim_ascii_end().len(),
        _ => gap(text, rng),
    };
    spliced(text, at..at, piece)
}

/// Types one printable character, over another or beside it.
pub(super) fn type_character(text: &[u8], rng: &mut Rng) -> Vec<u8> {
    let character = [if rng.bool() { rng.alphabetic() as u8 } else { rng.u8(b' '..=b'~') }];
    let at = gap(text, rng);
    match text.get(at) {
        Some(old) if old.is_ascii_graphic() && rng.bool() => spliced(text, at..at + 1, &character),
        _ => insert(text, &character, rng),
    }
}

/// Gives an escape such as `\n` or `%d` another letter, or adds one. A program picks among those
/// with a jump table, which leaves no comparison to learn from.
pub(super) fn escape(text: &[u8], rng: &mut Rng) -> Vec<u8> {
    let letter = rng.alphabetic() as u8;
    let starts_escape = |&at: &usize| b"\\%".contains(&text[at - 1]) && text[at].is_ascii_graphic();
    let places: Vec<usize> = (1..text.len()).filter(starts_escape).collect();
    match pick(&places, rng) {
        Some(&at) if rng.bool() => spliced(text, at..at + 1, &[letter]),
        Some(&at) => insert(text, &[text[at - 1], letter], rng),
        None => insert(text, &[b'\\', letter], rng),
    }
}

/// Drops a few characters, or the whole end.
pub(super) fn cut(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let start = gap(text, rng);
    let rest = &text[start..];
    let length = if rng.u8(..4) == 0 { rest.len() } else { gap(&rest[..rest.len().min(4)], rng) };
    (length > 0).then(|| spliced(text, start..start + length, b""))
}

/// Adds, drops, repeats or moves lines, or changes how they end.
pub(super) fn edit_lines(text: &[u8], other: Option<&[u8]>, rng: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> =
        text.strip_suffix(b"\n").unwrap_or(text).split(|&byte| byte == b'\n').collect();
    let (first, second) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    let (mut separator, mut ends) = (b"\n".as_slice(), text.ends_with(b"\n"));
    match rng.u8(..12) {
        0 => drop(lines.drain(first..=first)),
        1 => lines.insert(first, lines[second]),
        2 => lines.swap(first, second),
        3 => lines.insert(first, b""),
        4 => ends = !ends,
        5 => separator = b"\r\n",
        6 => lines = lines.repeat(rng.usize(2..8)),
        7 | 8 => lines.insert(rng.usize(..=lines.len()), other?.trim_ascii_end()),
        _ => {
            let others: Vec<&[u8]> = other?.trim_ascii_end().split(|&byte| byte == b'\n').collect();
            lines.insert(rng.usize(..=lines.len()), pick(&others, rng)?);
        }
    }
    Some([lines.join(separator).as_slice(), if ends { separator } else { b"" }].concat())
}

/// The edits of a classic fuzzer, for binary formats.
pub(super) fn scramble(text: &[u8], other: Option<&[u8]>, rng: &mut Rng) -> Option<Vec<u8>> {
    if text.is_empty() {
        return Some((0..rng.usize(1..12)).map(|_| rng.u8(..)).collect());
    }
    let mut bytes = text.to_vec();
    for _ in 0..1 << rng.u8(..3) {
        // Formats keep what matters most in their headers.
        let at = if rng.u8(..4) == 0 {
            rng.usize(..bytes.len().min(16))
        } else {
            rng.usize(..bytes.len())
        };
        let end = bytes.len().min(at + rng.usize(1..=16));
        match rng.u8(..10) {
            0..3 => bytes[at] ^= 1 << rng.u8(..8),
            3 => bytes[at] = rng.u8(..),
            4 => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-8..=8)),
            5 => bytes[at..end.min(at + 4)].fill([0, 0x7f, 0x80, 0xff][rng.usize(..4)]),
            6 => bytes = spliced(&bytes, at..at, &vec![rng.u8(..); 1 << rng.u8(..7)]),
            7 => bytes = spliced(&bytes, at..at, &bytes[at..end]),
            8 if end - at < bytes.len() => drop(bytes.drain(at..end)),
            _ => {
                let other = other.filter(|other| !other.is_empty())?;
                let start = rng.usize(..other.len());
                let (stop, end) = if rng.bool() {
                    (other.len(), bytes.len())
                } else {
                    (other.len().min(start + end - at), end)
                };
                bytes = spliced(&bytes, at..end, &other[start..stop]);
            }
        }
    }
    Some(bytes)
}
