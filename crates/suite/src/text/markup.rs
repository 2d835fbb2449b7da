//! Reduces man pages, Texinfo, HTML and terminal output to plain text, with code in backticks.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pattern;
use super::words::lists;

/// The text without its markup. Markdown and plain text need no change.
pub fn to_plain(text: &str) -> String {
    // Colours, and the overstriking with which `man` writes bold and underlined letters.
    static STYLES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m|.\x08"));
    let text = STYLES.replace_all(text, "");
    let starts_line =
        |marks: &[&str]| text.lines().any(|line| marks.iter().any(|mark| line.starts_with(mark)));
    if is_html(&text) {
        html(&text)
    } else if starts_line(&[".TH ", ".SH ", ".Sh "]) {
        roff(&text)
    } else if starts_line(&["@node ", "@chapter "]) {
        texinfo(&text)
    } else {
        text.into_owned()
    }
}

/// Whether a text is a whole web page, and not Markdown with a few tags.
pub fn is_html(text: &str) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)<(!doctype html|html|head|body|pre)[ >]"));
    text.trim_start().starts_with('<')
        && START.find(text).is_some_and(|tag| !text[..tag.start()].contains("\n\n"))
}

fn html(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?is)<!--.*?-->|<script.*?</script>|<style.*?</style>|<(/?)([a-z!?][a-z0-9]*)[^>]*>|&(#?\w+);",
        )
    });
    let mut in_block = false;
    let replace = |found: &Captures| {
        if let Some(entity) = found.get(3) {
            return match entity.as_str() {
                "lt" => "<",
                "gt" => ">",
                "amp" => "&",
                "quot" | "#34" | "ldquo" | "rdquo" => "\"",
                "apos" | "#39" | "#x27" | "lsquo" | "rsquo" => "'",
                "minus" | "#45" | "#8722" => "-",
                _ => " ",
            };
        }
        match found.get(2).map(|tag| tag.as_str().to_ascii_lowercase()).as_deref() {
            Some("pre") => {
                in_block = found[1].is_empty();
                "\n```\n"
            }
            Some("code" | "kbd" | "samp" | "tt") if !in_block => "`",
            Some("br" | "div" | "tr" | "li") => "\n",
            Some("p" | "dt" | "dd" | "h1" | "h2" | "h3" | "h4") => "\n",
            _ => "",
        }
    };
    PIECE.replace_all(text, replace).into_owned()
}

/// What the last line of a man page was. A word in another font has a line of its own in the source, and
/// an option there would pass for a heading.
#[derive(Clone, Copy)]
enum Flow {
    Break,
    /// The next is a paragraph's tag.
    BeforeTag,
    Text,
    WordInText,
}

impl Flow {
    /// Moves on to a line, which may be a request, and says whether it goes on with the last.
    fn joins(&mut self, request: Option<&str>, line: &str) -> bool {
        let is_word = request.is_some_and(|name| lists("B I BR BI IR IB RB RI", name));
        let is_text = request.is_none() && !line.is_empty() && !line.starts_with(' ');
        let joins = match *self {
            Self::Text => is_word,
            Self::WordInText => is_word || is_text,
            Self::Break | Self::BeforeTag => false,
        };
        *self = match (*self, request) {
            (_, Some("TP" | "TQ" | "HP")) => Self::BeforeTag,
            (Self::BeforeTag, _) => Self::Break,
            _ if is_word && joins => Self::WordInText,
            _ if is_word || is_text => Self::Text,
            _ => Self::Break,
        };
        joins
    }
}

fn roff(text: &str) -> String {
    let mut plain = String::new();
    let (mut indent, mut flow) = ("", Flow::Break);
    for line in text.lines() {
        let request = line.strip_prefix(['.', '\'']);
        let (name, rest) = request.map_or(("", ""), |it| it.split_once(' ').unwrap_or((it, "")));
        if flow.joins(request.map(|_| name), line) && indent.is_empty() {
            plain.pop();
            plain.push(' ');
        }
        if request.is_none() {
            plain.extend([indent, &roff_escapes(line, indent.is_empty()), "\n"]);
            continue;
        }
        let words = || roff_words(rest).into_iter().map(without_roff_escapes);
        match name {
            "nf" | "EX" | "Bd" => indent = "    ",
            "fi" | "EE" | "Ed" => indent = "",
            "B" | "I" => plain.extend([indent, "`", &words().collect::<Vec<_>>().join(" "), "`\n"]),
            "BR" | "BI" | "IR" | "IB" | "RB" | "RI" => {
                plain.extend([indent, &words().collect::<String>(), "\n"])
            }
            "SH" | "SS" | "Sh" | "Ss" => {
                plain.extend(["\n", &words().collect::<Vec<_>>().join(" "), "\n"])
            }
            "IP" => plain.extend(["\n", &words().next().unwrap_or_default(), "\n"]),
            "It" | "Dl" => plain.extend([&mdoc(words()), "\n"]),
            "TP" | "PP" | "P" | "LP" | "HP" | "Pp" | "sp" => plain.push('\n'),
            _ => {}
        }
    }
    plain
}

/// The arguments of a request, which quotes may group.
fn roff_words(text: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]*)"|((?:\\.|\S)+)"#));
    WORD.captures_iter(text)
        .filter_map(|found| found.get(1).or(found.get(2)))
        .map(|word| word.as_str())
        .collect()
}

/// A line of BSD's mdoc macros, such as `Fl n Ar count`.
fn mdoc(words: impl Iterator<Item = String>) -> String {
    let line = words.collect::<Vec<_>>().join(" ");
    line.replace("Fl ", "-")
        .replace("Ar ", "")
        .replace("Cm ", "")
        .replace(" Ns ", "")
        .replace(" ,", ",")
}

/// A text with roff's escapes undone and its fonts dropped. Its requests stay as they are.
pub fn without_roff_escapes(text: &str) -> String {
    roff_escapes(text, false)
}

fn roff_escapes(line: &str, mark_bold: bool) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\\(f\(..|f\[\w*\]|f.|\*?\(..|\*?\[\w+\]|".*|.)"#));
    let mut bold = false;
    let replace =
        |found: &Captures| match found[1].trim_start_matches(['*', '(', '[']).trim_end_matches(']')
        {
            font if found[1].starts_with('f') => {
                let was_bold = std::mem::replace(&mut bold, font.contains(['B', 'C']));
                if mark_bold && was_bold != bold { "`" } else { "" }.to_owned()
            }
            "aq" | "Aq" | "oq" | "cq" => "'".into(),
            "dq" | "lq" | "rq" => "\"".into(),
            "e" | "rs" => "\\".into(),
            "em" | "en" | "hy" | "mi" => "-".into(),
            "ti" => "~".into(),
            "ha" => "^".into(),
            "~" => " ".into(),
            "&" | "," | "/" | "|" | "^" | "%" | "c" | ":" => String::new(),
            _ if found[1].len() == 1 => found[1].to_owned(),
            _ => String::new(),
        };
    ESCAPE.replace_all(line, replace).into_owned()
}

fn texinfo(text: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"@(\w+)\{([^{}]*)\}"));
    // Escaped braces and at signs wait in private-use characters while commands are unwrapped.
    const HELD: [(&str, &str, &str); 3] =
        [("@@", "\u{e000}", "@"), ("@{", "\u{e001}", "{"), ("@}", "\u{e002}", "}")];
    let mut plain = String::new();
    let mut indent = "";
    for line in text.lines() {
        let mut line =
            HELD.iter().fold(line.to_owned(), |line, (escape, held, _)| line.replace(escape, held));
        for _ in 0..3 {
            let unwrap = |found: &Captures| match &found[1] {
                "code" | "samp" | "option" | "env" if indent.is_empty() => {
                    format!("`{}`", &found[2])
                }
                _ => found[2].to_owned(),
            };
            line = COMMAND.replace_all(&line, unwrap).into_owned();
        }
        let (command, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let line = match (command, rest) {
            ("@example" | "@smallexample" | "@verbatim", _) => {
                indent = "    ";
                String::new()
            }
            ("@end", "example" | "smallexample" | "verbatim") => {
                indent = "";
                String::new()
            }
            ("@item" | "@itemx", _) => format!("`{}`", rest.replace('`', "")),
            _ if command.starts_with('@') => continue,
            _ => format!("{indent}{line}"),
        };
        plain.push_str(&HELD.iter().fold(line, |line, (_, held, shown)| line.replace(held, shown)));
        plain.push('\n');
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tag_of_a_man_page_starts_a_line_with_an_option() {
        let page = ".SH A\n[\n.B \\-f\n.I font\n]\n.TP\n.B \\-k\nLike\n.BR \\-s ,\nbut tight.\n";
        assert_eq!(to_plain(page), "\nA\n[ `-f` `font` ]\n\n`-k`\nLike -s, but tight.\n");
    }

    #[test]
    fn a_man_page_keeps_its_options_and_examples() {
        let page = ".TH X 1\n.TP\n\\fB\\-n\\fR, \\fB\\-\\-name\\fR=\\fIWORD\\fR\n.nf\nx \\'\\.[0] \\e\\'\n.fi\n.It Fl k Ar key\n";
        assert_eq!(to_plain(page), "\n`-n`, `--name`=WORD\n    x '.[0] \\'\n-k key\n");
    }

    #[test]
    fn a_web_page_keeps_its_code_and_loses_its_tags() {
        let page =
            "<html><style>a {}</style><dt><code>-n</code></dt><pre><code>x &lt;in</code></pre>";
        assert_eq!(to_plain(page), "\n`-n`\n\n```\nx <in\n```\n");
    }

    #[test]
    fn texinfo_keeps_its_code() {
        let manual = "@node Top\n@item -n\nUse @code{@{p@}}.\n@example\nx @var{a}\n@end example\n";
        assert_eq!(to_plain(manual), "`-n`\nUse `{p}`.\n\n    x a\n\n");
    }
}
