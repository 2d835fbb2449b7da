//! Renders a document as GitHub's Markdown: what a terminal would show, with the verdict first.

use mirrorfuzz_suite::docs::REPORT_SIGNATURE;
use mirrorfuzz_suite::text::{one_line, printable};

use super::document::{Block, Document, Style, Text};
use super::table::Table;

/// GitHub refuses the summary of a step that has over a MiB.
const MOST_BYTES: usize = 900 << 10;

pub fn render(document: &Document) -> String {
    let mut parts = vec![format!("<!-- Markdown -->\n{REPORT_SIGNATURE}")];
    add_document(document, &mut parts);
    let mut size = 0;
    let fitting = parts.iter().take_while(|part| {
        size += part.len() + 2;
        size <= MOST_BYTES
    });
    let fitting = fitting.count();
    if fitting < parts.len() {
        parts.splice(fitting.., ["The rest is left out for its size.".to_owned()]);
    }
    parts.join("\n\n") + "\n"
}

fn add_document(Document { title, blocks }: &Document, parts: &mut Vec<String>) {
    let (mut leads, mut rest) = (Vec::new(), Vec::new());
    add(blocks, &mut rest, &mut leads);
    parts.push(format!("## {}", escaped(title)));
    parts.extend(leads.into_iter().chain(rest));
}

fn add(blocks: &[Block], parts: &mut Vec<String>, leads: &mut Vec<String>) {
    for block in blocks {
        match block {
            Block::Verdict(_, verdict) => parts.push(format!("**{}**", escaped(verdict))),
            Block::Line(line) => parts.push(text(line)),
            Block::Facts(facts) => {
                let fact = |(name, value): &(_, String)| format!("- {name}: {}", escaped(value));
                parts.push(Vec::from_iter(facts.iter().map(fact)).join("\n"));
            }
            Block::Table(rows) => parts.extend(table(rows)),
            Block::Command(prompt, command) => {
                parts.extend(prompt.strip_suffix(':').map(|what| format!("{what}:")));
                parts.push(fenced("sh", command));
            }
            Block::Code(code) => parts.push(fenced("", code)),
            Block::Diff(diff, _) => parts.push(fenced("", &diff.to_string())),
            Block::Excerpts(texts) => {
                parts.extend(texts.iter().flat_map(|[title, it]| [escaped(title), fenced("", it)]));
            }
            Block::Section(heading, body) => {
                let start = parts.len();
                add(body, parts, leads);
                if parts.len() > start {
                    parts.insert(start, format!("### {}", escaped(heading)));
                }
            }
            Block::Item { title, body, .. } => {
                parts.push(text(title));
                add(body, parts, leads);
            }
            Block::Indent(body) | Block::Folded(_, body) | Block::Brief(body) => {
                add(body, parts, leads)
            }
            Block::Lead(body) => {
                let mut lead = Vec::new();
                add(body, &mut lead, leads);
                leads.splice(..0, lead);
            }
            Block::Appendix(document) => add_document(document, parts),
            Block::Gap | Block::Figures(_) | Block::Extra(_) => {}
        }
    }
}

fn text(Text(phrases): &Text) -> String {
    let shown = phrases.iter().filter_map(|(style, phrase)| match style {
        Style::Strong(_) => Some(format!("**{}**", escaped(phrase))),
        Style::Plain | Style::Dim => Some(escaped(phrase)),
        Style::Extra => None,
    });
    Vec::from_iter(shown).join(" ")
}

fn table(table: &Table) -> Option<String> {
    let columns = Vec::from_iter(table.columns(table.shown));
    let line = |cells: &mut dyn Iterator<Item = String>| {
        format!("| {} |", Vec::from_iter(cells).join(" | "))
    };
    let rows = [&table.header].into_iter().chain(table.rows.iter().take(table.shown));
    let mut lines = Vec::from_iter(
        rows.map(|row| line(&mut columns.iter().map(|&(at, _)| escaped(&row.cells[at])))),
    );
    lines.insert(
        1,
        line(
            &mut columns.iter().map(|&(_, is_figure)| if is_figure { "--:" } else { "---" }.into()),
        ),
    );
    (!table.rows.is_empty()).then(|| lines.join("\n"))
}

/// Text in which no mark means anything. An address or a mention would become a link even so, and is broken.
fn escaped(text: &str) -> String {
    let line = one_line(text.as_bytes());
    let marks = |c: char| match c {
        '@' => "@<!-- -->".into(),
        ',' | ';' | '\'' | '"' | '%' | '?' | '/' => c.to_string(),
        c if c.is_ascii_punctuation() => format!("\\{c}"),
        c => c.to_string(),
    };
    let escaped = String::from_iter(line.trim().chars().map(marks));
    escaped.replace("//", "/<!-- -->/").replace("www\\.", "www<!-- -->\\.")
}

/// A block of code, whose fence is longer than any run of backticks in it.
fn fenced(language: &str, code: &str) -> String {
    let code = printable(code.as_bytes());
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::super::document::paragraph;
    use super::*;

    #[test]
    fn a_programs_text_stays_text() {
        let blocks = [paragraph("<img src=x> [a](b) |"), Block::Code("```\n# no heading".into())];
        let page = render(&Document::new("A", blocks));
        assert!(page.contains(r"\<img src\=x\> \[a\]\(b\) \|"), "{page}");
        assert!(page.ends_with("````\n```\n# no heading\n````\n"), "{page}");
    }
}
