//! Words and pieces of code from the docs and from the program's own strings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::{identifiers, letter_runs};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::forms::Forms;
use crate::syntax::{Extent, Syntax, TokenKind};

const MAX_SNIPPET: usize = 1500;
const MAX_TERM: usize = 28;
/// Bounds what a very large program or manual adds to each list.
const MAX_ENTRIES: usize = 20_000;

/// The most names of files of settings, and the most texts that are tried under each.
const MAX_SETTINGS: usize = 8;

pub const LOCALE: &[u8] = b"LC_ALL";
/// The only locale beside `C` that is the same everywhere.
pub const UTF8_LOCALE: &[u8] = b"C.UTF-8";

/// Text that the program may understand.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    /// Code spans and blocks of the docs.
    pub snippets: BTreeSet<Vec<u8>>,
    /// The short ones of those, and the terms that the docs define in a list, such as `[:alpha:]` and `N-M`.
    pub terms: BTreeSet<Vec<u8>>,
    /// Words inside the snippets.
    pub code_words: BTreeSet<Vec<u8>>,
    /// Every word of the docs, and every run of letters in one, as `KiB` is in `4KiB`.
    pub doc_words: FxHashSet<Vec<u8>>,
    pub forms: Forms,
    /// The program's strings that look like code or formats, such as a built-in library.
    pub strings: BTreeSet<Vec<u8>>,
    /// Words in the program's strings.
    pub program_words: BTreeSet<Vec<u8>>,
    /// Those that are a whole string, or are called like a function.
    pub names: BTreeSet<Vec<u8>>,
    /// Environment variables that the docs mention, with the code around the mention.
    pub variables: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    /// The names of files of settings that both the docs and the program hint at.
    settings_names: Vec<RelPath>,
    /// Whether the docs speak of locales.
    pub heeds_locale: bool,
}

impl Vocabulary {
    pub(super) fn read_docs(&mut self, text: &str) {
        static SPAN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"`([^`\n]+)`|(?:^|\s)['‘]([^'’\n]+)['’](?:$|[\s.,;:)])"));
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b([A-Z][A-Z0-9]+(_[A-Z0-9]+)+|COLUMNS)\b"));
        static ASSIGNED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"^=(?:["']([^"'\n]+)|([^\s`*]+))"#));
        let spans = |text: &str| -> Vec<Vec<u8>> {
            SPAN.captures_iter(text)
                .filter_map(|found| found.get(1).or(found.get(2)))
                .map(|span| span.as_str().into())
                .collect()
        };
        self.heeds_locale |=
            ["locale", "LC_ALL", "LC_CTYPE"].iter().any(|word| text.contains(word));
        let words = identifiers(text.as_bytes()).chain(letter_runs(text.as_bytes()));
        self.doc_words.extend(words.map(<[u8]>::to_vec));
        self.forms.read_docs(text);
        text.lines().filter_map(defined_term).for_each(|it| add(&mut self.terms, it.as_bytes()));
        for span in spans(text) {
            if span.len() <= MAX_TERM && !span.starts_with(b"--") {
                add(&mut self.terms, &span);
            }
            self.add_snippet(&span);
        }
        for block in code_blocks(text) {
            self.add_snippet(block.as_bytes());
            block.lines().for_each(|line| self.add_snippet(line.trim().as_bytes()));
        }
        for found in VARIABLE.find_iter(text).filter(|found| is_settable(found.as_str().as_bytes()))
        {
            let nearby = &text[found.start()..text.floor_char_boundary(found.end() + 1200)];
            let rest = &nearby[found.len()..];
            let assigned = ASSIGNED.captures(rest).and_then(|value| value.get(1).or(value.get(2)));
            let assigned = assigned.map(|value| value.as_str().into());
            let values = self.variables.entry(found.as_str().into()).or_default();
            values.extend(
                assigned
                    .into_iter()
                    .chain(spans(rest.trim_start_matches('`')))
                    .filter(|span| !VARIABLE.is_match(&String::from_utf8_lossy(span)))
                    .take(24usize.saturating_sub(values.len())),
            );
        }
    }

    /// Adds the text in a module's data or an executable, and forgets variables that it never names.
    pub(super) fn read_program(&mut self, name: &str, segments: &[Vec<u8>]) {
        let is_text = |byte: &u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\n' | b'\t');
        for string in segments
            .iter()
            .flat_map(|segment| segment.split(|byte| !is_text(byte)))
            .filter(|string| string.len() > 1)
        {
            let syntax = Syntax::new(string);
            for index in
                syntax.of_kind(TokenKind::Word).filter(|&index| is_wordlike(syntax.token(index)))
            {
                let is_called = string.get(syntax.tokens[index].bytes.end) == Some(&b'(');
                add(&mut self.program_words, syntax.token(index));
                if is_called || syntax.tokens.len() == 1 {
                    add(&mut self.names, syntax.token(index));
                }
            }
            self.forms.read_string(string);
            for piece in code_pieces(&syntax) {
                add(&mut self.strings, piece);
            }
        }
        let is_about_settings = |word: &&Vec<u8>| {
            word.ends_with(b"config") || word.ends_with(b"rc") || **word == name.as_bytes()
        };
        let stems =
            BTreeSet::from_iter(self.doc_words.iter().map(|word| word.to_ascii_lowercase()));
        let stems =
            stems.iter().filter(is_about_settings).map(|stem| String::from_utf8_lossy(stem));
        let names = stems.flat_map(|stem| {
            [
                format!(".{stem}"),
                format!("{stem}.toml"),
                format!("{stem}.ini"),
                format!(".{stem}.toml"),
            ]
        });
        let names = names.filter(|name| {
            segments.iter().any(|segment| memchr::memmem::find(segment, name.as_bytes()).is_some())
        });
        self.settings_names =
            names.filter_map(|name| RelPath::new(name).ok()).take(MAX_SETTINGS).collect();
        if !segments.is_empty() {
            self.variables.retain(|name, _| {
                // A program may put a name together from a prefix, such as `TOOL_COLOR_`, and an ending.
                let prefixes = memchr::memchr_iter(b'_', name).skip(1).map(|at| &name[..=at]);
                let is_named = |text| {
                    segments.iter().any(|segment| memchr::memmem::find(segment, text).is_some())
                };
                prefixes.chain([name.as_slice()]).any(is_named)
            });
        }
    }

    /// Each block of the docs that sets two things or more, under each name that such a file may have.
    pub fn settings(&self) -> impl Iterator<Item = (&RelPath, &[u8])> {
        static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[\w.-]+ *= *\S"));
        let is_settings =
            |block: &&Vec<u8>| SETTING.find_iter(&String::from_utf8_lossy(block)).nth(1).is_some();
        let blocks = self.snippets.iter().filter(is_settings).take(MAX_SETTINGS);
        blocks
            .flat_map(|block| self.settings_names.iter().map(move |name| (name, block.as_slice())))
    }

    /// Whether the docs or the program hold this word.
    pub fn knows(&self, word: &[u8]) -> bool {
        self.code_words.contains(word)
            || self.program_words.contains(word)
            || self.forms.has_word(word)
    }

    fn add_snippet(&mut self, snippet: &[u8]) {
        if !snippet.is_empty() && snippet.len() <= MAX_SNIPPET && !snippet.contains(&0) {
            add(&mut self.snippets, snippet);
            Syntax::new(snippet)
                .words()
                .filter(|word| is_wordlike(word))
                .for_each(|word| add(&mut self.code_words, word));
        }
    }
}

/// What a line of a list defines. It stands alone or before a gap, and is no option, title or end of a sentence.
fn defined_term(line: &str) -> Option<&str> {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^-[a-zA-Z-]|^#|^[A-Z ]{4,}$|[a-z][.:,]$|[a-z]{2} [a-z]{2}|^```")
    });
    let term = line.trim().split("  ").next()?.trim_matches('`');
    ((1..=MAX_TERM).contains(&term.len()) && !OTHER.is_match(term)).then_some(term)
}

/// Whether a generated case may set this variable. Locales, time zones and loaders differ between machines.
pub(super) fn is_settable(name: &[u8]) -> bool {
    let fixed = [
        "LC_", "LANG", "LD_", "DYLD_", "TZ", "HOME", "PATH", "PWD", "TMPDIR", "TERM", "RUST_",
        "GO", "MALLOC_", "XDG_",
    ];
    !fixed.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

fn add(set: &mut BTreeSet<Vec<u8>>, entry: &[u8]) {
    if set.len() < MAX_ENTRIES && !set.contains(entry) {
        set.insert(entry.to_vec());
    }
}

/// Whether someone might have typed this word: tables of numbers also hold runs of letters.
fn is_wordlike(word: &[u8]) -> bool {
    let changes_case = word
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        .count();
    (2..=28).contains(&word.len()) && word.is_ascii() && changes_case * 5 < word.len()
}

/// Fenced and indented blocks, without their indent.
pub(super) fn code_blocks(text: &str) -> Vec<String> {
    let mut blocks = vec![String::new()];
    let mut fenced = false;
    for line in text.lines() {
        let is_fence = line.trim_start().starts_with("```");
        fenced ^= is_fence;
        let code =
            if fenced { Some(line) } else { line.strip_prefix("    ").or(line.strip_prefix('\t')) };
        match (code.filter(|_| !is_fence), blocks.last_mut()) {
            (Some(code), Some(block)) => block.extend([code, "\n"]),
            (None, Some(block)) if block.is_empty() => {}
            _ => blocks.push(String::new()),
        }
    }
    blocks
}

/// The statements of a string that has words and a fair share of punctuation, as code and formats do.
fn code_pieces<'a>(syntax: &Syntax<'a>) -> Vec<&'a [u8]> {
    let text = syntax.text;
    let punctuation = text.iter().filter(|byte| byte.is_ascii_punctuation()).count();
    let in_words: usize = syntax.words().filter(|word| is_wordlike(word)).map(<[u8]>::len).sum();
    if punctuation * 10 < text.len()
        || in_words * 3 < text.len()
        || syntax.of_kind(TokenKind::Open).next().is_none()
    {
        return Vec::new();
    }
    if text.len() < 80 {
        return vec![text];
    }
    // A long text is cut after each semicolon or line end that stands outside all brackets.
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, token) in syntax.tokens.iter().enumerate() {
        depth +=
            i32::from(token.kind == TokenKind::Open) - i32::from(token.kind == TokenKind::Close);
        if depth == 0 && matches!(syntax.token(index), b";" | b"\n") {
            pieces.push(text[start..token.bytes.end].trim_ascii());
            start = token.bytes.end;
        }
    }
    pieces.retain(|piece| {
        piece.len() <= MAX_SNIPPET && Syntax::new(piece).spans(Extent::Term).len() > 1
    });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_terms_of_a_list_are_told_from_options_titles_and_prose() {
        let text =
            "SYNOPSIS\n  [:alpha:]\n  all letters\n  N-M   a range\n  -w, --wide\nthe end.\n";
        assert_eq!(Vec::from_iter(text.lines().filter_map(defined_term)), ["[:alpha:]", "N-M"]);
    }

    #[test]
    fn code_is_kept_and_prose_is_not() {
        let mut vocabulary = Vocabulary::default();
        vocabulary.read_docs(
            "Call `twice(f)` often. Set `MY_COLORS` to `1;31`, not `LC_ALL`.\n```\nloop {}\n```\n",
        );
        vocabulary.read_program(
            "tool",
            &[b"\0reverse\0cannot open the file\0def id(f): f;\0MY_COLORS\0".to_vec()],
        );
        assert!(
            vocabulary.snippets.contains(b"loop {}".as_slice())
                && vocabulary.knows(b"twice")
                && !vocabulary.knows(b"often")
        );
        assert_eq!(vocabulary.strings, BTreeSet::from([b"def id(f): f;".to_vec()]));
        assert!(
            vocabulary.names.contains(b"reverse".as_slice())
                && !vocabulary.names.contains(b"open".as_slice())
        );
        assert!(vocabulary.heeds_locale);
        assert_eq!(vocabulary.variables.keys().collect::<Vec<_>>(), [b"MY_COLORS"]);
        assert_eq!(vocabulary.variables[b"MY_COLORS".as_slice()][0], b"1;31");
    }
}
