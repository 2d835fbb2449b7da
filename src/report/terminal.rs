//! Renders a document as styled text, which is how it displays. Whoever prints it drops the styles
//! where they are not wanted.

use std::fmt;

use anstyle::{AnsiColor, Style as Ansi};
use mirrorfuzz_suite::compare::{Diff, Hunk};
use mirrorfuzz_suite::text::{one_line, printable};

use super::document::{Block, Document, Style, Text, Tone, changed_stretch};
use super::table::Table;
use super::width::{padding, widest};

const BOLD: Ansi = Ansi::new().bold();
const DIM: Ansi = Ansi::new().dimmed();
/// The columns that two excerpts may take together, and still stand side by side.
const SIDE_BY_SIDE: usize = 112;

/// No newline ends it.
impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(&self.blocks))
    }
}

/// No newline ends it.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table(self).join("\n"))
    }
}

/// The same text with no styles, for a file.
pub fn unstyled(blocks: &[Block]) -> String {
    anstream::adapter::strip_str(&render(blocks)).to_string()
}

fn render(blocks: &[Block]) -> String {
    let mut printer = Printer::default();
    printer.blocks(blocks, 0);
    printer.lines.join("\n")
}

#[derive(Default)]
struct Printer {
    lines: Vec<String>,
    /// Whether an empty line is due. It waits for a next line, so that gaps never add up.
    gap: bool,
}

impl Printer {
    fn blocks(&mut self, blocks: &[Block], indent: usize) {
        for block in blocks {
            match block {
                Block::Verdict(tone, verdict) => self.add([paint(bold(*tone), verdict)], indent),
                Block::Line(line) => self.add([text(line)], indent),
                Block::Facts(facts) => self.add(facts.iter().map(fact), indent),
                Block::Table(rows) => self.add(table(rows), indent),
                Block::Command(prompt, line) => self.add([command(prompt, line)], indent),
                Block::Code(code) => self.add(printable(code.as_bytes()).lines(), indent),
                Block::Diff(parts, _) => self.add(diff(parts), indent),
                Block::Excerpts(texts) => self.add(excerpts(texts), indent),
                Block::Gap => self.gap = true,
                Block::Indent(body) => self.blocks(body, indent + 2),
                Block::Section(_, body) => {
                    self.gap = true;
                    self.blocks(body, indent);
                }
                Block::Item { title, body, .. } => {
                    self.add([text(title)], indent);
                    self.blocks(body, indent + 2);
                }
                Block::Folded(_, body) | Block::Lead(body) | Block::Brief(body) => {
                    self.blocks(body, indent);
                }
                Block::Figures(_) | Block::Extra(_) => {}
                Block::Appendix(Document { title, blocks }) => {
                    self.gap = true;
                    self.add([paint(Ansi::new(), &format!("{title}:"))], indent);
                    self.gap = true;
                    self.blocks(blocks, indent);
                }
            }
        }
    }

    fn add(&mut self, lines: impl IntoIterator<Item: fmt::Display>, indent: usize) {
        for line in lines {
            if std::mem::take(&mut self.gap) && !self.lines.is_empty() {
                self.lines.push(String::new());
            }
            self.lines.push(format!("{:indent$}{line}", ""));
        }
    }
}

fn text(Text(phrases): &Text) -> String {
    let painted = phrases.iter().filter_map(|(style, phrase)| match *style {
        Style::Plain => Some(paint(Ansi::new(), phrase)),
        Style::Strong(tone) => Some(paint(bold(tone), phrase)),
        Style::Dim => Some(paint(DIM, phrase)),
        Style::Extra => None,
    });
    Vec::from_iter(painted).join(" ")
}

fn fact((name, value): &(&str, String)) -> String {
    format!("{}{} {}", paint(DIM, name), padding(name, 10), one_line(value.as_bytes()))
}

/// An argument may hold a line break. It stays one, and what follows it is not indented, so that
/// the command can be pasted.
fn command(prompt: &str, command: &str) -> String {
    let space = if prompt.is_empty() { "" } else { " " };
    format!("{}{space}{}", paint(DIM, prompt), printable(command.as_bytes()))
}

fn table(table: &Table) -> Vec<String> {
    if table.rows.is_empty() {
        return Vec::new();
    }
    let rows = || std::iter::once(&table.header).chain(table.rows.iter().take(table.shown));
    let mut lines = vec![String::new(); rows().count()];
    for (at, is_figure) in table.columns(table.shown) {
        let cells = Vec::from_iter(rows().map(|row| one_line(row.cells[at].as_bytes())));
        let width = widest(&cells);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            let fill = padding(cell, width);
            line.extend(if is_figure { [&*fill, cell, "  "] } else { [cell, &*fill, "  "] });
        }
    }
    lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    lines[0] = paint(BOLD, &lines[0]);
    lines
}

/// `-` marks what was expected and `+` what came.
fn diff(diff: &Diff) -> Vec<String> {
    let mut lines = Vec::new();
    for part in &diff.parts {
        lines.push(paint(BOLD, &part.part));
        for hunk in &part.hunks {
            match hunk {
                Hunk::Same(line) => lines.push(format!("    {}", one_line(line.as_bytes()))),
                Hunk::Note(note) => lines.push(paint(DIM, &format!("  … {note}"))),
                Hunk::Change { expected, actual } => {
                    lines.extend(side('-', AnsiColor::Red.on_default(), expected, actual));
                    lines.extend(side('+', AnsiColor::Green.on_default(), actual, expected));
                }
            }
        }
    }
    lines
}

fn side(sign: char, style: Ansi, lines: &[String], opposite: &[String]) -> Vec<String> {
    let shown = lines.iter().enumerate().map(|(index, line)| {
        let [head, changed, tail] = changed_stretch(line, opposite.get(index));
        let head = paint(style, &format!("{sign} {head}"));
        format!("  {head}{}{}", paint(style.invert(), changed), paint(style, tail))
    });
    shown.collect()
}

fn excerpts(excerpts: &[[String; 2]]) -> Vec<String> {
    let columns = Vec::from_iter(excerpts.iter().map(|[title, text]| {
        let lines = text.lines().map(|line| format!("| {}", line.replace('\t', "    ")));
        let lines = std::iter::once(title.clone()).chain(lines);
        Vec::from_iter(lines.map(|line| one_line(line.trim_end().as_bytes())))
    }));
    match &columns[..] {
        [left, right] if widest(left) + widest(right) <= SIDE_BY_SIDE => {
            let width = widest(left);
            let rows = (0..left.len().max(right.len())).map(|row| {
                let [left, right] = [left, right].map(|side| side.get(row).map_or("", |it| it));
                format!("{left}{}   {right}", padding(left, width)).trim_end().to_owned()
            });
            rows.collect()
        }
        _ => columns.concat(),
    }
}

fn bold(tone: Tone) -> Ansi {
    match tone {
        Tone::Plain => BOLD,
        Tone::Good => AnsiColor::Green.on_default().bold(),
        Tone::Warning => AnsiColor::Yellow.on_default().bold(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    }
}

fn paint(style: Ansi, text: &str) -> String {
    match text {
        "" => String::new(),
        _ => format!("{style}{}{style:#}", one_line(text.as_bytes())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::width::clipped;

    #[test]
    fn wide_and_combining_characters_keep_columns_in_line() {
        let mut table = Table::new(["a", "b"]);
        table.row(["漢字", "x"]);
        table.row(["e\u{301}", "y"]);
        assert_eq!(unstyled(&[Block::Table(table)]), "a     b\n漢字  x\ne\u{301}     y");
        let sides = [["e\u{301}", "漢"], ["b", "x"]].map(|side| side.map(String::from));
        assert_eq!(excerpts(&sides), ["e\u{301}      b", "| 漢   | x"]);
        assert_eq!([clipped("漢字漢", 5), clipped("e\u{301}e", 1)], ["漢字…", "e\u{301}…"]);
    }
}
