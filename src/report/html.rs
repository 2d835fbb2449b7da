//! Renders a document as one self-contained page: no script, no other file, and no way to put
//! markup in it.

use mirrorfuzz_suite::compare::{Diff, Hunk};
use mirrorfuzz_suite::docs::REPORT_SIGNATURE;
use mirrorfuzz_suite::text::{one_line, printable};

use super::document::{Block, Document, Style, Text, Tone, changed_stretch};
use super::table::{Bar, Row, Table};

const STYLE: &str = include_str!("page.css");
const DIFF_LEGEND: &str =
    "In a diff, → is a tab, · is a space, and ‹ › encloses what could not be seen otherwise.";

pub fn render(document: &Document) -> String {
    let (title, body) = (escape(&document.title), Page::body(document, 2));
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "<!doctype html>\n{REPORT_SIGNATURE}\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n\
         {body}<footer>Made by mirrorfuzz {version}</footer>\n</main>\n</body>\n</html>\n"
    )
}

#[derive(Default)]
struct Page {
    /// The leads that were met so far, the last one first.
    top: String,
    has_legend: bool,
}

impl Page {
    /// `level` is that of the highest headings, as in `h2`.
    fn body(document: &Document, level: usize) -> String {
        let mut page = Self::default();
        let rest = page.blocks(&document.blocks, level);
        page.top + &rest
    }

    fn blocks(&mut self, blocks: &[Block], level: usize) -> String {
        blocks.iter().map(|block| self.block(block, level)).collect()
    }

    fn block(&mut self, block: &Block, level: usize) -> String {
        match block {
            Block::Verdict(tone, text) => element("p", &format!("verdict {}", class(*tone)), text),
            Block::Line(line) => wrap("p", "", text(line)),
            Block::Facts(facts) => wrap("dl", "", facts.iter().map(fact).collect()),
            Block::Figures(all) => wrap("div", "figures", all.iter().map(figure).collect()),
            Block::Table(rows) => table(rows),
            Block::Command(_, code) | Block::Code(code) => wrap("pre", "", escape(code)),
            Block::Diff(parts, sides) => {
                let is_explained = std::mem::replace(&mut self.has_legend, true);
                let legend = if is_explained { "" } else { DIFF_LEGEND };
                diff(parts, sides) + &wrap("p", "note", escape(legend))
            }
            Block::Excerpts(texts) => excerpts(texts),
            Block::Gap | Block::Brief(_) => String::new(),
            Block::Indent(body) | Block::Extra(body) => self.blocks(body, level),
            Block::Section(title, body) => section(title, level, self.blocks(body, level + 1)),
            Block::Item { title, open, body } => match self.blocks(body, level) {
                body if body.is_empty() => wrap("p", "", text(title)),
                body => details(text(title), *open, body),
            },
            Block::Folded(title, body) => details(escape(title), false, self.blocks(body, level)),
            Block::Lead(body) => {
                self.top = self.blocks(body, 2) + &self.top;
                String::new()
            }
            Block::Appendix(other) => section(&other.title, level, Self::body(other, level + 1)),
        }
    }
}

fn text(Text(phrases): &Text) -> String {
    let marked = phrases.iter().map(|(style, phrase)| match *style {
        Style::Plain => escape(phrase),
        Style::Strong(tone) => element("b", class(tone), phrase),
        Style::Dim | Style::Extra => element("span", "note", phrase),
    });
    Vec::from_iter(marked).join(" ")
}

fn fact((name, value): &(&str, String)) -> String {
    element("dt", "", name) + &element("dd", "", value)
}

fn figure((figure, meaning): &(String, String)) -> String {
    wrap("div", "", element("b", "", figure) + &element("span", "", meaning))
}

fn section(title: &str, level: usize, body: String) -> String {
    if body.is_empty() {
        return body;
    }
    format!("<h{level} id=\"{}\">{}</h{level}>\n{body}", anchor(title), escape(title))
}

fn anchor(heading: &str) -> String {
    format!("part-{}", &blake3::hash(heading.as_bytes()).to_hex()[..12])
}

fn details(summary: String, open: bool, body: String) -> String {
    let open = if open { " open" } else { "" };
    if body.is_empty() {
        return body;
    }
    format!("<details{open}><summary>{summary}</summary>\n{body}</details>\n")
}

fn table(table: &Table) -> String {
    let columns = table.columns(table.rows.len());
    let row = |tag: &str, row: &Row| {
        let cells = columns.iter().map(|&(at, is_figure)| {
            let mut cell = escape(&one_line(row.cells[at].as_bytes()));
            if let (0, Some(heading)) = (at, &row.link) {
                cell = format!("<a href=\"#{}\">{cell}</a>", anchor(heading));
            }
            let bars = row.bars.iter().filter(|(column, _)| *column == table.header.cells[at]);
            cell.extend(bars.map(|(_, drawn)| bar(drawn)));
            let class = if is_figure { " class=\"figure\"" } else { "" };
            format!("<{tag}{class}>{cell}</{tag}>")
        });
        wrap("tr", "", cells.collect())
    };
    let rows = String::from_iter(table.rows.iter().map(|it| row("td", it)));
    wrap("div", "scroll", wrap("table", "grid", row("th", &table.header) + &rows))
}

fn bar(bar: &Bar) -> String {
    let percent = |share: f64| if share.is_nan() { 0.0 } else { 100.0 * share.clamp(0.0, 1.0) };
    let (tone, filled) = (class(bar.tone), percent(bar.share));
    let mut marks = format!("<div class=\"{tone}\" style=\"width:{filled:.2}%\"></div>");
    if let Some((low, high)) = bar.interval {
        let (left, span) = (percent(low), percent(high - low));
        marks += &format!("<i style=\"left:{left:.2}%;width:{span:.2}%\"></i>");
    }
    wrap("div", "track", marks)
}

fn diff(diff: &Diff, [expected, actual]: &[String; 2]) -> String {
    let across = |class: &str, text: &str| {
        format!("<tr><td colspan=\"2\" class=\"{class}\">{}</td></tr>\n", escape(text))
    };
    let mut rows = pair("th", expected, actual);
    for part in &diff.parts {
        rows += &across("part", &part.part);
        rows.extend(part.hunks.iter().map(|hunk| match hunk {
            Hunk::Note(note) => across("note", &format!("… {note}")),
            Hunk::Same(line) => pair("td", line, line),
            Hunk::Change { expected, actual } => change(expected, actual),
        }));
    }
    wrap("table", "diff", rows)
}

fn change(expected: &[String], actual: &[String]) -> String {
    let cell = |class: &str, line: Option<&String>, other| {
        let Some(line) = line else { return element("td", "absent", "") };
        let [head, changed, tail] = changed_stretch(line, other).map(escape);
        format!("<td class=\"{class}\">{head}<mark>{changed}</mark>{tail}</td>")
    };
    let rows = (0..expected.len().max(actual.len())).map(|row| {
        let (old, new) = (expected.get(row), actual.get(row));
        wrap("tr", "", cell("expected", old, new) + &cell("actual", new, old))
    });
    rows.collect()
}

fn excerpts(excerpts: &[[String; 2]]) -> String {
    if let [[left_title, left], [right_title, right]] = excerpts {
        return wrap(
            "table",
            "diff",
            pair("th", left_title, right_title) + &pair("td", left, right),
        );
    }
    let excerpts = excerpts.iter();
    excerpts.map(|[title, text]| element("p", "note", title) + &element("pre", "", text)).collect()
}

/// A row of two cells.
fn pair(tag: &str, left: &str, right: &str) -> String {
    wrap("tr", "", element(tag, "", left) + &element(tag, "", right))
}

fn element(tag: &str, class: &str, text: &str) -> String {
    format!("{}{}</{tag}>", start_tag(tag, class), escape(text))
}

/// An element that holds `markup`, or nothing if that is empty.
fn wrap(tag: &str, class: &str, markup: String) -> String {
    if markup.is_empty() { markup } else { format!("{}{markup}</{tag}>\n", start_tag(tag, class)) }
}

fn start_tag(tag: &str, class: &str) -> String {
    if class.is_empty() { format!("<{tag}>") } else { format!("<{tag} class=\"{class}\">") }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(printable(text.as_bytes()), |text, (c, entity)| text.replace(*c, entity))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::document::{cut, paragraph, section};

    #[test]
    fn a_page_starts_with_the_lead_and_has_what_a_terminal_cuts_short() {
        let mut list = cut(["first", "<second>"].map(paragraph), 1);
        list.push(Block::Brief(vec![paragraph("and 1 more")]));
        let end = Block::Lead(vec![paragraph("end")]);
        let document = Document::new("", [section("List", list), section("Empty", []), end]);
        assert_eq!(document.to_string(), "first\nand 1 more\n\nend");
        let heading = format!("<h2 id=\"{}\">List</h2>", anchor("List"));
        let page = format!("<p>end</p>\n{heading}\n<p>first</p>\n<p>&lt;second&gt;</p>\n");
        assert_eq!(Page::body(&document, 2), page);
    }
}
