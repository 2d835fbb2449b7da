//! Ordinary data of any size: prose, tables, JSON, markup, source code and binary files.
//!
//! A text is put together from pieces with holes, such as `‹city›`, which `holes` fills.

mod binary;
mod holes;
mod shapes;

use std::collections::BTreeMap;
use std::iter::repeat_n;

use fastrand::Rng;
pub use holes::{is_filler, number, word};
use strum::VariantArray;

use self::holes::fill;
use self::shapes::Shape;

/// Past this size a text repeats itself, so that gzip, which looks back 32 KiB, stores it in little room.
const PERIOD: usize = 24 << 10;

/// A kind of file that people commonly give to a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Kind {
    Prose,
    Unicode,
    Words,
    Paths,
    Numbers,
    /// A table of nothing but numbers.
    Grid,
    Csv,
    Tsv,
    Columns,
    Log,
    Config,
    Json,
    JsonLines,
    Yaml,
    Markdown,
    Xml,
    Html,
    C,
    Cpp,
    JavaScript,
    Sql,
    Shell,
    Python,
    /// Records with a header, padding and runs of one byte.
    Records,
    /// Every value of a byte, and then noise.
    Bytes,
}

impl Kind {
    /// A file of at least `size` bytes, and not many more.
    pub fn sample(self, size: usize, rng: &mut Rng) -> Vec<u8> {
        let Some(Shape { head, pieces, between, tail }) = Shape::of(self, rng) else {
            return binary::sample(self, size, rng);
        };
        let [head, tail] = [head, tail].map(|text| fill(&text, rng));
        // Each piece has its turn before any comes again, so that a short file is varied too.
        let mut turns = Vec::new();
        assemble([&head, between.as_bytes(), &tail], size, || {
            if turns.is_empty() {
                turns.extend(&pieces);
                rng.shuffle(&mut turns);
            }
            turns.pop().map(|piece| fill(piece, rng)).unwrap_or_default()
        })
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Records | Self::Bytes)
    }

    /// Whether it is source code, for which a program that is made to read it takes no substitute.
    pub fn is_language(self) -> bool {
        use Kind::*;
        matches!(self, Markdown | Xml | Html | C | Cpp | JavaScript | Sql | Shell | Python)
    }

    /// Whether it is a language with keywords, as markup is not.
    pub fn has_words_of_its_own(self) -> bool {
        self.is_language() && !matches!(self, Self::Markdown | Self::Xml | Self::Html)
    }

    /// The end of such a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Prose | Self::Unicode | Self::Words | Self::Paths => ".txt",
            Self::Numbers | Self::Columns => ".txt",
            Self::Csv => ".csv",
            Self::Tsv | Self::Grid => ".tsv",
            Self::Log => ".log",
            Self::Config => ".ini",
            Self::Json => ".json",
            Self::JsonLines => ".jsonl",
            Self::Html => ".html",
            Self::Yaml => ".yaml",
            Self::Markdown => ".md",
            Self::Xml => ".xml",
            Self::C => ".c",
            Self::Cpp => ".cpp",
            Self::JavaScript => ".js",
            Self::Sql => ".sql",
            Self::Shell => ".sh",
            Self::Python => ".py",
            Self::Records | Self::Bytes => ".bin",
        }
    }
}

/// Short programs in the syntax that C's descendants share, divided as the longer kinds are.
const IDIOMS: &str = include_str!("idioms.txt");

/// The first line of an idiom that reads a number from standard input.
pub const READS: &str = "‹reads›\n";

pub fn idioms() -> impl Iterator<Item = &'static str> {
    IDIOMS.split("%%\n")
}

/// An idiom that sets one of a language's own variables and then prints, or that reads it.
pub fn variable_idiom(name: &str, turn: usize) -> String {
    // Each has another shape, so that each gets a test.
    match turn % 6 {
        0 => format!("{name} = 16\n‹show› ‹digit›‹int›"),
        1 => format!("‹show› ‹int› * ‹digit›\n‹show› {name} + 1"),
        2 => format!("{name} = 20\n‹show› 1‹int› / ‹digit›"),
        3 => format!("{name} = 2\n‹show› ‹101|1100|11011› + 1"),
        4 => format!("{name} = 32\n‹show› ‹digit›‹int› * 2"),
        _ => format!("{name} = 8\n‹show› ‹17|144|755›\n‹show› 1 / 3"),
    }
}

/// An idiom filled in, which prints by calling `printer`, or without one by a bare expression. Of the
/// words in a hole such as `‹?def|fun›`, it takes one by their `odds`, and the same wherever that hole comes again.
pub fn idiom(idiom: &str, printer: &[u8], odds: impl Fn(&str) -> usize, rng: &mut Rng) -> Vec<u8> {
    let (mut parts, mut chosen) = (idiom.split("‹?"), BTreeMap::new());
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (words, rest) in parts.filter_map(|part| part.split_once('›')) {
        let word = chosen.entry(words).or_insert_with(|| {
            let lots = words.split('|').flat_map(|word| repeat_n(word, odds(word.trim())));
            rng.choice(Vec::from_iter(lots)).unwrap_or_default()
        });
        text.extend([word, rest]);
    }
    let lines = text.lines().map(|line| match line.split_once("‹show› ") {
        Some((before, value)) if printer.is_empty() => format!("{before}{value}\n"),
        Some((before, value)) => format!("{before}{}({value})\n", String::from_utf8_lossy(printer)),
        None => format!("{line}\n"),
    });
    fill(&String::from_iter(lines), rng)
}

/// At least `size` bytes of pieces, between a head and a tail. The last piece is always a new one,
/// so that a program which stops early gives another answer.
pub fn assemble(
    [head, between, tail]: [&[u8]; 3],
    size: usize,
    mut piece: impl FnMut() -> Vec<u8>,
) -> Vec<u8> {
    let (mut text, mut last) = (head.to_vec(), piece());
    let is_short = |text: &[u8], last: &[u8]| text.len() + last.len() + tail.len() < size;
    while is_short(&text, &last) && text.len() < head.len() + PERIOD && !last.is_empty() {
        text.extend([&last, between].concat());
        last = piece();
    }
    let period = head.len()..text.len();
    while is_short(&text, &last) && !period.is_empty() {
        text.extend_from_within(period.clone());
    }
    [&text, &last, tail].concat()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_suite::stored_size;
    use mirrorfuzz_suite::text::is_readable;

    use super::*;

    #[test]
    fn every_kind_has_the_size_that_was_asked_for_and_no_hole_left() {
        for (&kind, seed) in Kind::VARIANTS.iter().zip(0..) {
            for size in [1, 700, 20_000] {
                let data = kind.sample(size, &mut Rng::with_seed(seed));
                assert!((size..size + 1500).contains(&data.len()), "{kind:?}: {}", data.len());
                assert!(
                    kind.is_binary()
                        || is_readable(&data) && !String::from_utf8_lossy(&data).contains('‹')
                );
            }
        }
    }

    #[test]
    fn a_large_file_is_still_well_formed_and_is_stored_in_little_room() {
        let data = Kind::Json.sample(1 << 20, &mut Rng::with_seed(1));
        assert!(data.len() >= 1 << 20 && stored_size(&data) < 64 << 10);
        serde_json::from_slice::<serde_json::Value>(&data).unwrap();
    }

    #[test]
    fn an_idiom_fills_a_hole_alike_in_all_its_places_and_with_no_word_that_is_unknown() {
        let (text, odds) =
            ("‹?|var |let ›a; ‹?|var |let ›b", |word: &str| usize::from(word != "let"));
        let filled = (0..40).map(|seed| idiom(text, b"", odds, &mut Rng::with_seed(seed)));
        let filled = std::collections::BTreeSet::from_iter(filled);
        assert_eq!(Vec::from_iter(filled), [b"a; b\n".as_slice(), b"var a; var b\n"]);
    }

    #[test]
    fn json_is_valid_on_any_seed() {
        for seed in 0..200 {
            let data = Kind::Json.sample(500, &mut Rng::with_seed(seed));
            serde_json::from_slice::<serde_json::Value>(&data).unwrap();
        }
    }
}
