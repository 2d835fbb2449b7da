//! Text measured in a terminal's columns: `漢` takes two, and a combining accent none.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn widest(lines: impl IntoIterator<Item: AsRef<str>>) -> usize {
    lines.into_iter().map(|line| line.as_ref().width()).max().unwrap_or(0)
}

/// The spaces that fill `text` up to `columns`.
pub fn padding(text: &str, columns: usize) -> String {
    " ".repeat(columns.saturating_sub(text.width()))
}

/// The first `columns` of `text`, and `…` if there is more.
pub fn clipped(text: &str, columns: usize) -> String {
    let end = overflow(text.char_indices(), columns);
    end.map_or_else(|| text.to_owned(), |end| format!("{}…", &text[..end]))
}

/// The end of a function's name, which in Rust and Go is its telling part.
pub fn name_end(name: &str) -> String {
    let start = overflow(name.char_indices().rev(), 60).filter(|&start| start > "...".len());
    start.map_or_else(|| name.to_owned(), |start| format!("...{}", &name[start..]))
}

/// The offset of the first character that does not fit in `columns`.
fn overflow(mut chars: impl Iterator<Item = (usize, char)>, columns: usize) -> Option<usize> {
    let mut used = 0;
    chars.find_map(|(offset, c)| {
        used += c.width().unwrap_or(1);
        (used > columns).then_some(offset)
    })
}
