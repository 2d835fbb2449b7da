//! Makes more data in the format of some that works, knowing nothing of that format.

use bstr::ByteSlice;
use fastrand::Rng;

use crate::generate::{library, pick};
use crate::syntax::{Extent, Syntax, TokenKind, replace_word};

/// A text with other numbers in about half of their places, mostly of the same magnitude.
pub fn other_numbers(text: &[u8], rng: &mut Rng) -> Vec<u8> {
    with_numbers(text, false, rng)
}

/// The same for any text, or for code. There 0, 1 and 2 stay, as loops and recursion rest on them,
/// and no number leaps.
fn with_numbers(text: &[u8], is_code: bool, rng: &mut Rng) -> Vec<u8> {
    const MOST_DIGITS: usize = 18;
    let mut varied = Vec::with_capacity(text.len());
    for run in text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        // The digits of `utf8` and of `\1` are no number.
        let is_glued = varied
            .last()
            .is_some_and(|&last: &u8| last.is_ascii_alphabetic() || b"\\_".contains(&last));
        let is_fixed = is_glued || is_code && matches!(run, b"0" | b"1" | b"2");
        if !run[0].is_ascii_digit() || is_fixed || run.len() > MOST_DIGITS || rng.bool() {
            varied.extend(run);
            continue;
        }
        let number = match (run.len() as u32, rng.u8(..10)) {
            (1, _) if is_code => rng.u64(3..10),
            (digits, 0) if !is_code => library::number((digits + 3).min(MOST_DIGITS as u32), rng),
            (1, 1..6) => rng.u64(..5),
            (digits, _) => rng.u64(10_u64.pow(digits - 1)..10_u64.pow(digits)),
        };
        varied.extend(number.to_string().bytes());
    }
    varied
}

/// Makes texts like `text`. Words that are `is_fixed` stay as they are.
pub(super) struct Grower<'a> {
    pub text: &'a [u8],
    pub is_fixed: &'a dyn Fn(&[u8]) -> bool,
    /// Whether a line may make no sense without the others.
    pub has_grammar: bool,
}

impl Grower<'_> {
    /// At least `size` bytes: the text with more lines, with more items in a list, or followed by
    /// texts like it and like the `others`.
    pub fn grow(&self, size: usize, others: &[&[u8]], rng: &mut Rng) -> Vec<u8> {
        let ended = |text: &[u8]| [text, if text.ends_with(b"\n") { b"" } else { b"\n" }].concat();
        let whole = ended(self.text);
        let lines = Vec::from_iter(whole.lines_with_terminator());
        let is_nested = whole.starts_with(b"[") || whole.starts_with(b"{");
        if is_nested
            && rng.bool()
            && let Some([before, item, after]) = self.item(rng)
        {
            return library::assemble([before, b", ", after], size, || self.vary(item, rng));
        }
        let is_markup = is_nested || whole.starts_with(b"<");
        if lines.len() > 2 && !self.has_grammar && !(is_markup && rng.bool()) {
            // The first line may be a heading, and the last may close what that opened.
            let (head, last) = lines.split_at(lines.len() - usize::from(is_markup));
            let line = || self.vary(head[rng.usize(1..head.len())], rng);
            return library::assemble([&head.concat(), b"", &last.concat()], size, line);
        }
        // Each of the others has its turn before any comes again.
        let mut turns = Vec::new();
        library::assemble([&whole, b"", b""], size, || {
            if turns.is_empty() {
                turns.extend(others);
                rng.shuffle(&mut turns);
            }
            self.vary(&ended(turns.pop().unwrap_or(self.text)), rng)
        })
    }

    /// The text, and then each of the `others` at most once, until there are `size` bytes.
    pub fn join(&self, size: usize, others: &[&[u8]], rng: &mut Rng) -> Vec<u8> {
        let mut joined = self.vary(self.text, rng);
        for (index, other) in others.iter().enumerate() {
            if joined.len() < size && *other != self.text && !others[..index].contains(other) {
                joined.extend((!joined.ends_with(b"\n")).then_some(b'\n'));
                joined.extend(self.vary(other, rng));
            }
        }
        joined
    }

    /// Whether more of the text is more rows or items. Nobody writes the same script or page twice in a row.
    pub fn is_list(&self) -> bool {
        !self.has_grammar && !self.text.starts_with(b"<") && !self.text.starts_with(b"#!")
    }

    /// An item of a list in square brackets, and what stands before and after it.
    fn item(&self, rng: &mut Rng) -> Option<[&[u8]; 3]> {
        let syntax = Syntax::new(self.text);
        let lists = Vec::from_iter(
            syntax.of_kind(TokenKind::Open).filter(|&open| syntax.token(open) == b"["),
        );
        let open = *pick(&lists[..lists.len().min(2)], rng)?;
        let first = (open + 1..syntax.group(open).end - 1)
            .find_map(|index| syntax.span(index, Extent::Term))?;
        let item = syntax.bytes(&first);
        Some([&self.text[..item.start], &self.text[item.clone()], &self.text[item.end..]])
    }

    /// A piece with other numbers, and often with other words. A word changes in all its places, so
    /// that a name is still defined.
    pub fn vary(&self, piece: &[u8], rng: &mut Rng) -> Vec<u8> {
        let mut varied = with_numbers(piece, self.has_grammar, rng);
        let has_syntax = self.has_grammar || piece.starts_with(b"<");
        let quarters = if has_syntax { [0, 0, 1] } else { [0, 2, 4] }[rng.usize(..3)];
        let mut start = 0;
        for run in piece.chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic()) {
            let (before, after) = (&piece[..start], &piece[start + run.len()..]);
            start += run.len();
            // Tags, keys, options and members belong to the format.
            let is_structure = before.last().is_some_and(|last| b"<!/-.&\\".contains(last))
                || after.starts_with(b"\":")
                || after.starts_with(b"=\"");
            if run.len() > 2
                && run[0].is_ascii_alphabetic()
                && !is_structure
                && rng.u8(..4) < quarters
                && !(self.is_fixed)(run)
            {
                let mut word = library::word(rng).as_bytes().to_vec();
                if run[0].is_ascii_uppercase() {
                    word[0].make_ascii_uppercase();
                }
                varied = replace_word(&varied, run, &word);
            }
        }
        varied
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(text: &str, seed: u64) -> String {
        let grower =
            Grower { text: text.as_bytes(), is_fixed: &|word| word == b"true", has_grammar: false };
        String::from_utf8(grower.grow(2000, &[], &mut Rng::with_seed(seed))).unwrap()
    }

    #[test]
    fn json_grows_into_json_with_the_same_keys() {
        for text in (0..30).map(|seed| grown(r#"[{"name": "Ada", "age": 36, "here": true}]"#, seed))
        {
            assert!(text.len() >= 2000);
            for list in
                serde_json::Deserializer::from_str(&text).into_iter::<Vec<serde_json::Value>>()
            {
                assert!(
                    list.unwrap()
                        .iter()
                        .all(|person| person["age"].is_number() && person["here"] == true)
                );
            }
        }
    }

    #[test]
    fn a_table_mostly_keeps_one_heading_and_gets_other_rows() {
        let tables = (0..30).map(|seed| grown("city,price\nOslo,450\nLima,12\n", seed));
        let good = tables.filter(|text| {
            let rows = std::collections::BTreeSet::from_iter(text.lines());
            text.lines().skip(1).all(|row| row.ends_with(|c: char| c.is_ascii_digit()))
                && rows.len() > 50
        });
        assert!(good.count() >= 15);
    }
}
