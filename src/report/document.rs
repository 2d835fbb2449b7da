//! What a report says, in no particular format. Its text is not yet escaped.

use std::fmt::Display;
use std::ops::Add;

use mirrorfuzz_suite::compare::Diff;

use super::Table;

/// One report. Its blocks are in the order in which a terminal shows them.
pub struct Document {
    /// A page's heading. A terminal does without, since the reader has just typed the command.
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

/// A piece of a report. One with nothing in it, such as a table with no rows, is not shown.
pub enum Block {
    /// The one sentence that the reader came for.
    Verdict(Tone, String),
    /// A paragraph, which a terminal shows on one line.
    Line(Text),
    /// Names and values, such as digests.
    Facts(Vec<(&'static str, String)>),
    /// Large figures for the top of a page, each with what it counts. A terminal leaves them out.
    Figures(Vec<(String, String)>),
    /// A table, which on a page may be a bar chart too.
    Table(Table),
    /// A prompt such as `$`, and a shell command that can be pasted.
    Command(&'static str, String),
    /// Source code, a log or a program's output.
    Code(String),
    /// A diff, and the names of its expected and its actual side.
    Diff(Diff, [String; 2]),
    /// Texts, each after its title. Two stand side by side where they fit.
    Excerpts(Vec<[String; 2]>),
    /// An empty line in a terminal.
    Gap,
    /// Blocks that a terminal indents.
    Indent(Vec<Block>),
    /// Blocks under a heading on a page, and after a gap in a terminal.
    Section(String, Vec<Block>),
    /// A title with its details, which a terminal indents and a page can fold.
    Item { title: Text, open: bool, body: Vec<Block> },
    /// Blocks that a page folds away under this title, and a terminal just shows.
    Folded(String, Vec<Block>),
    /// What sums a report up. The eye goes to the end of a terminal and to the top of a page, so a
    /// page moves these blocks up, and the last of them highest.
    Lead(Vec<Block>),
    /// What a page has room for, and a terminal leaves out.
    Extra(Vec<Block>),
    /// What a terminal says in place of the extras, such as "and 5 more". A page leaves it out.
    Brief(Vec<Block>),
    /// Another report under its title, with leads of its own.
    Appendix(Document),
}

/// Phrases, each in its style. A space stands between them, and `+` joins them.
pub struct Text(pub Vec<(Style, String)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Strong(Tone),
    Dim,
    /// Dim on a page, and left out in a terminal.
    Extra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Document {
    pub(super) fn new(title: impl Display, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { title: title.to_string(), blocks: Vec::from_iter(blocks) }
    }
}

impl Block {
    /// This block, which a terminal shows only if `condition` holds.
    pub fn extra_unless(self, condition: bool) -> Self {
        if condition { self } else { Self::Extra(vec![self]) }
    }
}

impl Style {
    pub fn of(self, phrase: impl Display) -> Text {
        Text(vec![(self, phrase.to_string())])
    }
}

impl Add for Text {
    type Output = Self;

    fn add(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }
}

pub fn plain(phrase: impl Display) -> Text {
    Style::Plain.of(phrase)
}

pub fn strong(tone: Tone, phrase: impl Display) -> Text {
    Style::Strong(tone).of(phrase)
}

pub fn dim(phrase: impl Display) -> Text {
    Style::Dim.of(phrase)
}

pub fn paragraph(text: impl Display) -> Block {
    Block::Line(plain(text))
}

/// A paragraph that is less important.
pub fn note(text: impl Display) -> Block {
    Block::Line(dim(text))
}

pub fn section(heading: impl Display, body: impl IntoIterator<Item = Block>) -> Block {
    Block::Section(heading.to_string(), Vec::from_iter(body))
}

/// An item that starts unfolded.
pub fn item(title: Text, body: impl IntoIterator<Item = Block>) -> Block {
    Block::Item { title, open: true, body: Vec::from_iter(body) }
}

/// A list that a terminal cuts short after `shown` blocks.
pub fn cut(list: impl IntoIterator<Item = Block>, shown: usize) -> Vec<Block> {
    list.into_iter().enumerate().map(|(index, block)| block.extra_unless(index < shown)).collect()
}

/// Splits a changed line of a diff into its start, the stretch in which it differs from `other`, and
/// its end. Lines that have little in common are left whole, as a start.
pub fn changed_stretch<'a>(line: &'a str, other: Option<&String>) -> [&'a str; 3] {
    fn common(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let other = other.map_or("", String::as_str);
    let head = common(line.chars().zip(other.chars()));
    let tail = common(line[head..].chars().rev().zip(other[head..].chars().rev()));
    if 4 * (head + tail) < line.len().min(other.len()) || head + tail == 0 {
        return [line, "", ""];
    }
    [&line[..head], &line[head..line.len() - tail], &line[line.len() - tail..]]
}
