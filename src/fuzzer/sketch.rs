//! What is left of a shrunk case when its own words and numbers are taken out.

use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::interface::{Field, Interface, Name};

use super::known::pieces;
use crate::Case;

/// A shorter word is in the docs by chance.
const SHORTEST_TERM: usize = 4;

/// `--sort g` and `--round n` have one sketch, and so have `\u00e9` and `\uffff`, but not `%f` and `%g`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Sketch {
    pub values: u64,
    /// Of the options and the input.
    pub rest: u64,
    /// Whether it has what looks like an option and is none, such as a value that starts with a hyphen.
    pub has_stray_option: bool,
}

impl Sketch {
    pub fn of(case: &Case, interface: &Interface) -> Self {
        let (data, values): (Vec<_>, Vec<_>) =
            Field::all(case, interface).into_iter().partition(Field::is_stream);
        let values = Vec::from_iter(values.iter().map(|it| of_value(it.get(case), interface)));
        let data = Vec::from_iter(data.iter().map(|it| of_data(it.get(case))));
        let parts = interface.parse(&case.args);
        let mut names = parts.iter().flat_map(|part| part.names());
        Self {
            values: hash(values),
            rest: hash((interface.options_used(case), data)),
            has_stray_option: names.any(|name| !matches!(name, Name::Known(_))),
        }
    }
}

fn of_data(text: &[u8]) -> Vec<u8> {
    let class = |piece: &[u8]| match piece[0] {
        b'0'..=b'9' => b'0',
        b'a'..=b'z' | b'A'..=b'Z' => b'a',
        byte => byte.min(0x80),
    };
    pieces(text.strip_suffix(b"\n").unwrap_or(text)).map(class).collect()
}

fn of_value(text: &[u8], interface: &Interface) -> Vec<u8> {
    let mut sketch = Vec::new();
    for piece in pieces(text) {
        let is_term = piece.len() >= SHORTEST_TERM
            && interface.vocabulary.doc_words.contains(piece)
            || interface.is_keyword(piece);
        let mark = sketch.iter().rfind(|it: &&u8| !b"_.".contains(it));
        match piece[0] {
            letter if letter.is_ascii_alphabetic() && is_term => sketch.extend(piece),
            letter if letter.is_ascii_alphabetic() && matches!(mark, Some(b'%' | b'\\')) => {
                sketch.extend([letter, b'_'])
            }
            other if other.is_ascii_alphanumeric() && sketch.ends_with(b"_") => {}
            other if other.is_ascii_alphanumeric() => sketch.push(b'_'),
            other => sketch.push(other.min(0x80)),
        }
    }
    sketch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marks_conversions_and_documented_words_tell_two_values_apart() {
        let interface = Interface::from_text("  -s WORD  Sort by month or version\n");
        let alike = |values: [&str; 2]| {
            let [first, second] = values.map(|it| Sketch::of(&Case::with_args([it]), &interface));
            first == second
        };
        assert!(alike(["g", "n7"]) && alike([r"\u00e9", r"\uffff"]) && alike(["%.3f", "%.24f"]));
        assert!(
            !alike(["%.3f", "%.3g"]) && !alike(["month", "version"]) && !alike(["6,g+r", "g+r"])
        );
    }
}
