//! Gives text the flaws with which people really save it, and those that a command's options are there for.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_suite::text::is_readable;

use super::{Drawing, LADDER};
use crate::generate::pick;
use crate::interface::{Field, Flag, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quirk {
    Heading,
    Comment,
    /// Some lines come again in capitals.
    MixedCase,
    /// Some numbers are `NA`.
    NotAvailable,
    /// A row lacks its last field.
    ShortRow,
    BlankLines,
    RepeatedLines,
    CarriageReturns,
    NoLastLineEnd,
    /// One line that is longer than any buffer for lines.
    LongLine,
    /// NUL takes the place of each line end.
    Nul,
}

/// The words by which an option's description shows which data it is for.
const CUES: [(&str, Quirk); 9] = [
    ("header|headers|heading|headings", Quirk::Heading),
    ("ignore case|case insensitive|lower case", Quirk::MixedCase),
    ("na|nan", Quirk::NotAvailable),
    ("missing|varying", Quirk::ShortRow),
    ("blank lines|empty lines", Quirk::BlankLines),
    ("duplicate|duplicates|repeated|unique", Quirk::RepeatedLines),
    ("crlf|carriage", Quirk::CarriageReturns),
    ("comment|comments", Quirk::Comment),
    ("zero terminated|null data|nul", Quirk::Nul),
];
/// Those that any text may have by chance, the commoner ones twice. The first four suit code too.
const FLAWS: [Quirk; 12] = [
    Quirk::CarriageReturns,
    Quirk::NoLastLineEnd,
    Quirk::NoLastLineEnd,
    Quirk::BlankLines,
    Quirk::Comment,
    Quirk::MixedCase,
    Quirk::NotAvailable,
    Quirk::ShortRow,
    Quirk::ShortRow,
    Quirk::RepeatedLines,
    Quirk::LongLine,
    Quirk::LongLine,
];

impl Drawing<'_> {
    /// Now and then, text as people really save it.
    pub(super) fn with_flaw(&mut self, data: Vec<u8>, is_wanted: bool) -> Vec<u8> {
        let flaws = if self.ordinary.tastes.has_grammar { &FLAWS[..4] } else { &FLAWS };
        match flaws.get(self.rng.usize(..if is_wanted { FLAWS.len() } else { 64 })) {
            Some(flaw) if is_readable(&data) => flaw.apply(data, self.rng),
            _ => data,
        }
    }

    /// Mostly gives the data what the command's options speak of, such as a heading for `--header`.
    pub(super) fn suit_data(&mut self) {
        let Some(field) = Field::data(&self.case, self.interface) else { return };
        let mut data = field.get(&self.case).to_vec();
        // In a binary file or in code, a header and a comment are something else.
        if !is_readable(&data) || self.ordinary.tastes.has_grammar {
            return;
        }
        let flags = self.interface.flags_of(&self.case);
        if let Some((old, new)) = separator_of(&data).zip(self.separator())
            && self.rng.u8(..16) > 0
        {
            data = data.replace([old], new);
        }
        for (cues, quirk) in CUES {
            let is_cued = flags.iter().any(|&flag| self.interface.flags[flag].speaks_of(cues));
            if is_cued && self.rng.u8(..8) > 0 {
                data = quirk.apply(data, self.rng);
            }
        }
        field.set(&mut self.case, data);
    }

    /// What the command takes to divide fields, if the program has an option for that.
    fn separator(&self) -> Option<Vec<u8>> {
        let flags = &self.interface.flags;
        let is_given = |field: &Field| matches!(field.slot, Slot::Value { flag, .. } if flags.get(flag).is_some_and(Flag::is_separator));
        let given = Field::all(&self.case, self.interface).into_iter().rfind(is_given);
        let usual = self.ordinary.tastes.separator.filter(|_| flags.iter().any(Flag::is_separator));
        given.map(|field| field.get(&self.case).to_vec()).or(usual.map(|byte| vec![byte]))
    }
}

/// What divides the fields of a table: a mark that each of its first rows has.
pub(super) fn separator_of(text: &[u8]) -> Option<u8> {
    let rows = || text.lines().filter(|row| !row.starts_with(b"#")).take(2);
    let is_shared = |mark: &u8| rows().count() > 0 && rows().all(|row| row.contains(mark));
    b"\t,;|: ".iter().copied().find(is_shared)
}

impl Quirk {
    fn apply(self, mut data: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
        let first = data.lines().next().unwrap_or_default();
        let gap = separator_of(&data).unwrap_or(b'\t');
        let is_number =
            |cell: &[u8]| cell.to_str().is_ok_and(|it| it.trim().parse::<f64>().is_ok());
        let is_markup = data.starts_with(b"<") || data.starts_with(b"{") || data.starts_with(b"[");
        match self {
            Self::Heading if first.split(|&byte| byte == gap).any(is_number) => {
                let mut names =
                    [["name", "item", "group", "label"], ["value", "count", "score", "size"]];
                names.iter_mut().for_each(|names| rng.shuffle(names));
                let cells = first.split(|&byte| byte == gap).filter(|cell| !cell.is_empty());
                let name = |(at, cell): (usize, &[u8])| {
                    names[usize::from(is_number(cell))][at % 4].as_bytes()
                };
                [&Vec::from_iter(cells.enumerate().map(name)).join(&gap), b"\n".as_slice(), &data]
                    .concat()
            }
            Self::Comment if !is_markup && !data.starts_with(b"#") => {
                let comment = pick(&["exported data", "do not edit", "totals for May"], rng);
                [format!("# {}\n", comment.unwrap_or(&"")).as_bytes(), &data].concat()
            }
            Self::MixedCase => {
                some_lines(&data, rng, |line| [line, &line.to_ascii_uppercase()].concat())
            }
            Self::NotAvailable => some_lines(&data, rng, |line| {
                let cells = line.trim_ascii_end().split(|&byte| byte == gap);
                let cells = cells.map(|cell| if is_number(cell) { b"NA" } else { cell });
                [Vec::from_iter(cells).join(&gap), b"\n".to_vec()].concat()
            }),
            Self::ShortRow if !is_markup => {
                some_lines(&data, rng, |line| match line.rfind_byte(gap) {
                    Some(last) => [&line[..last], b"\n"].concat(),
                    None => line.to_vec(),
                })
            }
            Self::BlankLines => some_lines(&data, rng, |line| [line, b"\n\n"].concat()),
            Self::RepeatedLines => some_lines(&data, rng, |line| line.repeat(2)),
            Self::CarriageReturns => data.replace("\n", "\r\n"),
            Self::NoLastLineEnd => {
                data.pop_if(|last| *last == b'\n');
                data
            }
            Self::LongLine if data.len() > LADDER[1] => {
                [&data.replace("\n", " ")[..], b"\n"].concat()
            }
            Self::Nul => data.replace("\n", "\0"),
            _ => data,
        }
    }
}

/// A text with one of its first lines changed, and every seventh after that. A heading is spared.
fn some_lines(text: &[u8], rng: &mut Rng, change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let lines = Vec::from_iter(text.lines_with_terminator());
    let first = if lines.len() > 1 { rng.usize(1..lines.len().min(7)) } else { 0 };
    let changed = lines.iter().enumerate().map(|(index, line)| {
        if index % 7 == first && line.ends_with(b"\n") { change(line) } else { line.to_vec() }
    });
    changed.flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table_with(quirk: Quirk, table: &str) -> String {
        String::from_utf8(quirk.apply(table.into(), &mut Rng::with_seed(1))).unwrap()
    }

    #[test]
    fn a_table_gets_one_heading_with_a_name_for_each_column() {
        let headed = table_with(Quirk::Heading, "ann,71,2.5\nbob,85,3\n");
        let names =
            std::collections::BTreeSet::from_iter(headed.lines().next().unwrap().split(','));
        assert!(names.len() == 3 && headed.ends_with("\nann,71,2.5\nbob,85,3\n"), "{headed}");
        assert_eq!(table_with(Quirk::Heading, &headed), headed);
    }

    #[test]
    fn a_flaw_spares_the_first_row() {
        let flawed = |quirk| table_with(quirk, "a\t1\nb\t2\n");
        assert_eq!(flawed(Quirk::NotAvailable), "a\t1\nb\tNA\n");
        assert_eq!(flawed(Quirk::ShortRow), "a\t1\nb\n");
        assert_eq!(flawed(Quirk::MixedCase), "a\t1\nb\t2\nB\t2\n");
    }
}
