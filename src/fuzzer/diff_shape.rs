//! How two outputs differ, in terms that hold whatever the values in them.

use std::fmt;

use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::compare::{Mismatch, common_prefix};
use serde::{Deserialize, Serialize};

use crate::Outcome;

/// Only this much of an output is searched for words that moved.
const MAX_SCAN: usize = 1 << 16;

/// The way in which the candidate's output departs from the oracle's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum DiffShape {
    Files,
    Modes,
    Links,
    Missing,
    Extra,
    Space,
    Order,
    LetterCase,
    NumberForm,
    Rounding,
    Number,
    Escapes,
    Encoding,
    Text,
}

impl DiffShape {
    /// The shape of the difference in standard output, else in the files.
    pub fn of(expected: &Outcome, actual: &Outcome, mismatch: Mismatch) -> Option<Self> {
        if mismatch.stdout {
            Some(Self::between(&expected.stdout, &actual.stdout))
        } else {
            mismatch.files.then(|| Self::of_files(expected, actual))
        }
    }

    fn of_files(expected: &Outcome, actual: &Outcome) -> Self {
        let is_link = |change: &Option<Entry>| matches!(change, Some(Entry::Link(_)));
        let [own, other] = [expected, actual]
            .map(|it| Vec::from_iter(it.changes.iter().filter(|(_, change)| is_link(change))));
        let [own_modes, other_modes] =
            [expected, actual].map(|it| it.attributes.as_ref().map(|it| &it.modes));
        match (expected.changes == actual.changes, own_modes == other_modes) {
            (true, false) => Self::Modes,
            (false, _) if own == other => Self::Files,
            _ => Self::Links,
        }
    }

    /// Whether only the modes or the links of files differ, which is a cause of its own.
    pub fn is_of_attributes(self) -> bool {
        matches!(self, Self::Modes | Self::Links)
    }

    /// Whether a known difference of this shape is about one of the shape `found`.
    pub fn covers(self, found: Self) -> bool {
        self == found || self == Self::Files && found.is_of_attributes()
    }

    fn between(expected: &[u8], actual: &[u8]) -> Self {
        let at = common_prefix(expected, actual);
        let either = |test: fn(&u8) -> bool| {
            [expected, actual].iter().any(|side| side.get(at).is_some_and(test))
        };
        if without_spaces(&expected[at..]).eq(without_spaces(&actual[at..])) {
            Self::Space
        } else if at == actual.len() {
            Self::Missing
        } else if at == expected.len() {
            Self::Extra
        } else if expected.len() == actual.len() && sorted_words(expected) == sorted_words(actual) {
            Self::Order
        } else if either(|byte| *byte == 0x1b) || in_escape(&expected[..at]) {
            Self::Escapes
        } else if let Some((left, right)) = number_at(expected, at).zip(number_at(actual, at)) {
            match (left - right).abs() / left.abs().max(right.abs()).max(f64::MIN_POSITIVE) {
                0.0 => Self::NumberForm,
                ..1e-12 => Self::Rounding,
                _ => Self::Number,
            }
        } else if expected.eq_ignore_ascii_case(actual) {
            Self::LetterCase
        } else if either(|byte| !byte.is_ascii()) {
            Self::Encoding
        } else {
            Self::Text
        }
    }
}

impl fmt::Display for DiffShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Files => "the files differ",
            Self::Modes => "a file's mode differs",
            Self::Links => "links differ",
            Self::Missing => "output is missing",
            Self::Extra => "there is extra output",
            Self::Space => "white space differs",
            Self::Order => "the order differs",
            Self::LetterCase => "upper and lower case differ",
            Self::NumberForm => "a number is written differently",
            Self::Rounding => "a number differs in its last digits",
            Self::Number => "a number differs",
            Self::Escapes => "terminal escapes differ",
            Self::Encoding => "bytes outside ASCII differ",
            Self::Text => "the output differs",
        })
    }
}

fn without_spaces(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| !byte.is_ascii_whitespace())
}

fn sorted_words(text: &[u8]) -> Vec<&[u8]> {
    let joined =
        |left: &u8, right: &u8| left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric();
    let mut words: Vec<&[u8]> = text[..text.len().min(MAX_SCAN)].chunk_by(joined).collect();
    words.sort_unstable();
    words
}

/// The value of the number that reaches the offset `at`, or starts there.
fn number_at(text: &[u8], at: usize) -> Option<f64> {
    const LONGEST: usize = 400;
    let is_part = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    let start = at - text[..at].iter().rev().take(LONGEST).take_while(is_part).count();
    let end = at + text[at..].iter().take(LONGEST).take_while(is_part).count();
    let number = str::from_utf8(&text[start..end]).ok()?.trim_matches(['e', 'E']);
    number.parse::<f64>().ok().map(|value| value.clamp(f64::MIN, f64::MAX))
}

/// Whether a text ends inside a sequence that sets a terminal's colours.
fn in_escape(text: &[u8]) -> bool {
    let mut before = text.iter().rev().skip_while(|byte| byte.is_ascii_digit() || **byte == b';');
    before.next() == Some(&b'[') && before.next() == Some(&0x1b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contents_modes_and_links_are_different_shapes() {
        use mirrorfuzz_oracle::{Attributes, RelPath};
        let [a, b] = ["a", "b"].map(|name| RelPath::new(name).unwrap());
        let writing = |entry: Entry, attributes| Outcome {
            changes: [(b.clone(), Some(entry))].into(),
            attributes: Some(attributes),
            ..Outcome::default()
        };
        let (file, usual) = (Entry::File(Vec::new()), Attributes::default);
        let private = Attributes { modes: [(b.clone(), 0o600)].into(), ..usual() };
        let linked = Attributes { hard_links: [(b.clone(), a)].into(), ..usual() };
        for (actual, shape) in [
            (writing(Entry::Dir, private.clone()), DiffShape::Files),
            (writing(file.clone(), private), DiffShape::Modes),
            (writing(file.clone(), linked), DiffShape::Links),
            (writing(Entry::Link(b"a".to_vec()), usual()), DiffShape::Links),
        ] {
            assert_eq!(DiffShape::of_files(&writing(file.clone(), usual()), &actual), shape);
            assert!(DiffShape::Files.covers(shape) && !shape.covers(DiffShape::Text));
        }
    }

    #[test]
    fn each_way_of_differing_has_its_shape() {
        for (expected, actual, shape) in [
            ("a\nb\n", "a\n", DiffShape::Missing),
            ("", "a\n", DiffShape::Extra),
            ("a b\n", "a  b", DiffShape::Space),
            ("{b:1,a:2}", "{a:2,b:1}", DiffShape::Order),
            ("12\n", "21\n", DiffShape::Number),
            ("[1.0]", "[1]", DiffShape::NumberForm),
            ("1E+2\n", "100\n", DiffShape::NumberForm),
            ("0.30000000000000004", "0.3\n", DiffShape::Rounding),
            ("Zed", "zed", DiffShape::LetterCase),
            ("\x1b[0;39mx", "\x1b[0mx", DiffShape::Escapes),
            ("é", "\\u00e9", DiffShape::Encoding),
            ("true", "false", DiffShape::Text),
        ] {
            let found = DiffShape::between(expected.as_bytes(), actual.as_bytes());
            assert_eq!(found, shape, "{expected}");
        }
    }
}
