//! The limits that many programs have: of integers, rounding, dates, buffers, classes of characters and encodings.

use fastrand::Rng;

use crate::generate::boundary_number;

/// Of clocks and calendars, with the years in which the rules for leap days and for calendars change.
const OF_TIME: [i128; 19] =
    [7, 12, 24, 28, 29, 30, 31, 53, 60, 365, 366, 400, 1582, 1752, 1900, 2000, 2100, 3600, 86400];

/// The first and last of ASCII's classes, each with its neighbour outside.
const CLASS_ENDS: &[u8] =
    b"\0\x01\x06\x07\x08\t\n\x0b\x0c\r\x0e\x1b\x1f !/0789:@AFGZ[\\`afgz{~\x7f";
/// Where UTF-8 and UTF-16 change their length, the ends of the surrogates, and characters of no width or of two.
const ENCODING_ENDS: [u32; 22] = [
    0x80, 0x85, 0x9f, 0xa0, 0xff, 0x100, 0x301, 0x7ff, 0x800, 0x200b, 0x3000, 0xd7ff, 0xd800,
    0xdbff, 0xdc00, 0xdfff, 0xe000, 0xfffd, 0xffff, 0x1_0000, 0x10_ffff, 0x11_0000,
];
/// Bytes that are just short of UTF-8: strays, overlong forms, and sequences that end too soon.
const MALFORMED: [&[u8]; 10] = [
    b"\x80",
    b"\xbf",
    b"\xc2",
    b"\xff",
    b"\xc0\x80",
    b"\xc1\xbf",
    b"\xe0\x9f\xbf",
    b"\xe2\x82",
    b"\xf0\x8f\xbf\xbf",
    b"\xf0\x9f\x98",
];

/// The ways of writing a number on which parsers disagree.
const FORMS: &str = "0x10|0X1f|0x1p3|010|0b11|1e2|1E+2|5e-1|+5|-0|+0|-0.0|.5|5.|-.5|00|1,000|1_000|1.10|\
                     2K|2k|1M|1Ki|inf|-inf|nan|Infinity| 7|7 |--1|1-|1.2.3|1e|-|.";

/// A number in one of the forms that few programs read alike.
pub(super) fn form(rng: &mut Rng) -> String {
    let forms = Vec::from_iter(FORMS.split('|'));
    forms[rng.usize(..forms.len())].into()
}

/// A number at or beside a limit, in any form that people write.
pub(super) fn number(rng: &mut Rng) -> String {
    let sign = if rng.u8(..5) == 0 { "-" } else { "" };
    let small = |most: u32, rng: &mut Rng| rng.u32(1..=most).min(rng.u32(1..=most));
    let unit = |rng: &mut Rng| [1000_i128, 1024][rng.usize(..2)].pow(small(6, rng));
    let limit = match rng.u8(..21) {
        // More digits than a format keeps, on either side of the point.
        20 => return format!("{sign}{}", rng.f64() * 10_f64.powi(rng.i32(-1..8))),
        18.. => return form(rng),
        // Where a small number comes to be written with an exponent.
        17 => return format!("{sign}0.{}{}", "0".repeat(small(9, rng) as usize), rng.u8(1..10)),
        // A half of the last digit that is kept.
        16 => return format!("{sign}{}5{}", rng.u8(1..30), "0".repeat(small(9, rng) as usize - 1)),
        0..3 => return format!("{sign}{}", rng.u8(..=40)),
        3..5 => return boundary_number(rng).into(),
        // Halves, at which rounding decides, and those that round up to one digit more.
        5 => {
            let whole = [rng.u32(..12), 10_u32.pow(rng.u32(1..4)) - 1, 1023][rng.usize(..3)];
            let fraction = ["5", "5", "05", "25", "45", "49", "95", "995", "0"][rng.usize(..9)];
            return format!("{sign}{whole}.{fraction}");
        }
        6 => {
            let digits = small(12, rng) + 1;
            10_i128.pow(digits) - 5 * 10_i128.pow(digits.saturating_sub(rng.u32(2..=5)))
        }
        7 => unit(rng) * [1, 3, 5, 19, 20, 199, 1999, 2000, 2047][rng.usize(..9)] / 2,
        8 => unit(rng),
        9 | 10 => 1 << [7, 8, 15, 16, 31, 32, 53, 63, 64][rng.usize(..9)],
        11 => 1 << small(24, rng),
        12 | 13 => 10_i128.pow(small(22, rng)),
        _ => OF_TIME[rng.usize(..OF_TIME.len())],
    };
    format!("{sign}{}", limit + [-1, 0, 0, 1][rng.usize(..4)])
}

/// The same, mostly with as many digits as `old`: a year is best tried with other years.
pub(super) fn number_like(old: &[u8], rng: &mut Rng) -> String {
    let tries = if old.len() > 1 && rng.bool() { 16 } else { 0 };
    let alike = (0..tries).map(|_| number(rng)).find(|number| number.len() == old.len());
    alike.unwrap_or_else(|| number(rng))
}

/// A length or a count at which something may change, mostly a small one.
pub(super) fn size(rng: &mut Rng) -> i64 {
    match rng.u8(..16) {
        0..6 => rng.i64(0..=20),
        6..11 => 1 << rng.u32(4..=8),
        11..14 => [10, 50, 70, 72, 76, 80, 100, 1000][rng.usize(..8)],
        _ => buffer(rng),
    }
}

pub(super) fn buffer(rng: &mut Rng) -> i64 {
    [512, 1024, 1024, 2048, 4096, 4096, 8192, 8192, 8192, 10_000, 16_384, 65_536][rng.usize(..12)]
}

/// A code point at the end of a class or of an encoding. It may be a surrogate.
pub(super) fn character(rng: &mut Rng) -> u32 {
    match rng.bool() {
        true => CLASS_ENDS[rng.usize(..CLASS_ENDS.len())].into(),
        false => ENCODING_ENDS[rng.usize(..ENCODING_ENDS.len())],
    }
}

/// Such a character in UTF-8, or bytes that are nearly that.
pub(super) fn encoded(rng: &mut Rng) -> Vec<u8> {
    match char::from_u32(character(rng)) {
        Some(character) => character.to_string().into(),
        None => MALFORMED[rng.usize(..MALFORMED.len())].into(),
    }
}

/// All of those.
pub(super) fn all_encoded() -> impl Iterator<Item = Vec<u8>> {
    let beyond = ENCODING_ENDS.into_iter().filter_map(char::from_u32);
    let valid = CLASS_ENDS.iter().map(|&byte| char::from(byte)).chain(beyond);
    valid.map(|it| it.to_string().into()).chain(MALFORMED.map(<[u8]>::to_vec))
}

/// Such a character as an escape. A digit may follow, which is one too many or outside the radix.
pub(super) fn escaped(rng: &mut Rng) -> String {
    let code = character(rng);
    let escape = match rng.u8(..3) {
        0 if code < 0x100 => format!("\\x{code:02x}"),
        1 if code < 0x200 => format!("\\{code:03o}"),
        _ if code > 0xffff && rng.bool() => format!("\\U{code:08x}"),
        _ => utf16_escapes(code),
    };
    escape + ["", "", "", "0", "7", "8", "f", "g"][rng.usize(..8)]
}

fn utf16_escapes(code: u32) -> String {
    let units = match char::from_u32(code) {
        Some(character) => character.encode_utf16(&mut [0; 2]).to_vec(),
        None => vec![code as u16],
    };
    units.iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

/// Many ends of classes in a row, with none that would end a string or a line.
pub(super) fn inlay(rng: &mut Rng) -> String {
    let beyond = || ENCODING_ENDS.iter().copied().filter_map(char::from_u32);
    let ascii = || CLASS_ENDS.iter().map(|&byte| char::from(byte));
    match rng.u8(..6) {
        0 | 1 => beyond().collect(),
        2 | 3 => ascii().skip(1).chain(beyond()).map(|it| utf16_escapes(it.into())).collect(),
        4 => ascii().skip(1).map(|it| format!("\\x{:02x}", u32::from(it))).collect(),
        _ => ascii().filter(|it| *it > ' ' && *it != '\\').collect(),
    }
}

/// Each power of ten that fits in 128 bits, after the ties and the last value that round up to it.
pub(super) fn powers_of_ten() -> impl Iterator<Item = String> {
    let near = |it: i128| [it - it / 20, it - it / 200, it - it / 2000, it - 1, it];
    (1..38).flat_map(move |digits| near(10_i128.pow(digits))).map(|it| it.to_string())
}

/// The last value of each size of integer, and the first beyond it.
pub(super) fn integer_ends() -> impl Iterator<Item = String> {
    let ends = [8, 16, 31, 32, 63, 64].map(|bits| 1_i128 << bits).into_iter();
    ends.flat_map(|end| [end - 1, end])
        .chain([-1, 0, -(1 << 63), -(1 << 63) - 1])
        .map(|it| it.to_string())
}

/// Each end of a class, on one line or each on its own.
pub(super) fn alphabet(rng: &mut Rng) -> Vec<u8> {
    let beyond = ENCODING_ENDS.iter().copied().filter_map(char::from_u32);
    let beyond = beyond.take(if rng.bool() { 0 } else { usize::MAX });
    let all = CLASS_ENDS[rng.usize(..2)..].iter().map(|&byte| char::from(byte)).chain(beyond);
    let between = ["", "\n"][rng.usize(..2)];
    (Vec::from_iter(all.map(String::from)).join(between) + "\n").into()
}
