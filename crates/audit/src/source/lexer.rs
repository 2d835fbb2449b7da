//! Splits text into tokens, knowing only a language's comments and quotes.

use mirrorfuzz_suite::text::words::{self, lists_in_any_case};

use super::{Definition, Language, Token, TokenKind};

/// Words that are reserved in the languages without a grammar, or in most of them.
const KEYWORDS: &str = "abstract and array as begin break case catch char class const constant \
    continue declare def default do done downto elif else elseif elsif end enum esac exception \
    exit export false fi finally float fn for foreach fun func function if import in int is let \
    local loop match mod module mutable my new nil not null of open or others out package private \
    procedure pub public raise range rec record ref return sig sizeof static struct sub subtype \
    switch then this throw to true try type unless unsigned until use val var void when where \
    while with";

/// Words that come right before the name of a new item.
const ITEM_WORDS: &str = "class def enum exception fn fun func function interface module package \
    procedure struct sub subtype type";

/// Words that come right before the name of a new variable.
const VARIABLE_WORDS: &str = "const let local rec val var";

/// The tokens of a whole file, with a guess at which names it defines.
pub(super) fn tokens(language: Language, text: &str) -> Vec<Token<'_>> {
    let mut tokens = split(language, text, 1);
    for index in 0..tokens.len() {
        if tokens[index].kind == TokenKind::Identifier {
            tokens[index].defines = guess_definition(language, text, &tokens, index);
        }
    }
    tokens
}

/// The tokens of a piece of text that starts on `line`.
pub(super) fn split(language: Language, text: &str, mut line: usize) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut previous = ' ';
    while let Some(first) = rest.chars().next() {
        let length = if first.is_whitespace() {
            first.len_utf8()
        } else {
            let (kind, length) = next_token(language, rest, first, previous);
            tokens.push(Token { kind, text: &rest[..length], line, defines: None });
            length
        };
        let (taken, after) = rest.split_at(length);
        line += taken.bytes().filter(|&byte| byte == b'\n').count();
        previous = taken.chars().next_back().unwrap_or(' ');
        rest = after;
    }
    tokens
}

fn next_token(language: Language, rest: &str, first: char, previous: char) -> (TokenKind, usize) {
    if let Some(length) = comment(language, rest, previous) {
        return (TokenKind::Comment, length);
    }
    if let Some(length) = string(language, rest, first, previous) {
        return (TokenKind::String, length);
    }
    let run = |within: &dyn Fn(char) -> bool| rest.find(|c| !within(c)).unwrap_or(rest.len());
    if first.is_ascii_digit() {
        return (TokenKind::Number, run(&is_word));
    }
    if !is_word(first) {
        return (TokenKind::Punctuation, first.len_utf8());
    }
    let primes = matches!(language, Language::OCaml | Language::Haskell);
    let length = run(&|c| is_word(c) || (primes && c == '\''));
    let reserved = lists(language, KEYWORDS, &rest[..length]);
    (if reserved { TokenKind::Keyword } else { TokenKind::Identifier }, length)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn lists(language: Language, list: &str, word: &str) -> bool {
    if language == Language::Ada { lists_in_any_case(list, word) } else { words::lists(list, word) }
}

/// The length of the comment that `rest` starts with.
fn comment(language: Language, rest: &str, previous: char) -> Option<usize> {
    use Language::*;
    let (line, block) = match language {
        Ada => (Some("--"), None),
        Haskell => (Some("--"), Some(("{-", "-}"))),
        Lua => (Some("--"), Some(("--[[", "]]"))),
        OCaml => (None, Some(("(*", "*)"))),
        Wat => (Some(";;"), Some(("(;", ";)"))),
        // In `$#` and `${x#y}` the mark is no comment.
        Shell | Perl => (previous.is_whitespace().then_some("#"), None),
        Awk | Python | Ruby => (Some("#"), None),
        _ => (Some("//"), Some(("/*", "*/"))),
    };
    if let Some((open, close)) = block.filter(|(open, _)| rest.starts_with(open)) {
        let nests = matches!(language, Haskell | Kotlin | OCaml | Rust | Swift | Wat);
        return Some(block_length(rest.as_bytes(), open.as_bytes(), close.as_bytes(), nests));
    }
    line.filter(|mark| rest.starts_with(mark)).map(|_| rest.find('\n').unwrap_or(rest.len()))
}

fn block_length(text: &[u8], open: &[u8], close: &[u8], nests: bool) -> usize {
    let (mut at, mut depth) = (open.len(), 1);
    while depth > 0 && at < text.len() {
        if text[at..].starts_with(close) {
            (at, depth) = (at + close.len(), depth - 1);
        } else if nests && text[at..].starts_with(open) {
            (at, depth) = (at + open.len(), depth + 1);
        } else {
            at += 1;
        }
    }
    at
}

/// The length of the string or character literal that `rest` starts with.
fn string(language: Language, rest: &str, first: char, previous: char) -> Option<usize> {
    use Language::*;
    let through =
        |open: usize, close: &str| rest[open..].find(close).map(|at| open + at + close.len());
    match (first, language) {
        ('"' | '\'', Shell) if previous == '\\' => None,
        ('"', Java | Kotlin | Python | Swift) if rest.starts_with(r#"""""#) => through(3, r#"""""#),
        ('\'', Python) if rest.starts_with("'''") => through(3, "'''"),
        ('[', Lua) if rest.starts_with("[[") => through(2, "]]"),
        ('{', OCaml) if rest.starts_with("{|") => through(2, "|}"),
        ('`', Go) | ('\'', Shell) => through(1, &rest[..1]),
        ('"', Ada) => ada_string(rest),
        ('`', JavaScript | TypeScript) | ('"', OCaml | Perl | Php | Ruby | Rust | Shell) => {
            quoted(rest, true)
        }
        ('"', _) | ('\'', JavaScript | Lua | Perl | Php | Python | Ruby | TypeScript) => {
            quoted(rest, false)
        }
        // `Integer'('a')` and `Line'Length` are attributes.
        ('\'', Ada) if is_word(previous) => None,
        ('\'', _) => character(language, rest),
        _ => None,
    }
}

/// Up to the closing quote, passing over what a backslash escapes.
fn quoted(rest: &str, spans_lines: bool) -> Option<usize> {
    let bytes = rest.as_bytes();
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\\' => at += 2,
            b'\n' if !spans_lines => return None,
            byte if byte == bytes[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Ada has no escapes, and doubles a quote inside a string.
fn ada_string(rest: &str) -> Option<usize> {
    let mut length = 0;
    while let Some(inside) = rest[length..].strip_prefix('"') {
        let end = inside.find(['"', '\n']).filter(|&end| inside[end..].starts_with('"'))?;
        length += end + 2;
    }
    Some(length)
}

/// One character between quotes, as against a lifetime or a type variable.
fn character(language: Language, rest: &str) -> Option<usize> {
    const LONGEST_ESCAPE: usize = r"'\u{10ffff}'".len();
    let inner = rest[1..].chars().next()?;
    if inner == '\\' && language != Language::Ada {
        return quoted(&rest[..rest.floor_char_boundary(LONGEST_ESCAPE)], false);
    }
    let end = 1 + inner.len_utf8();
    rest[end..].starts_with('\'').then_some(end + 1)
}

fn guess_definition(
    language: Language,
    text: &str,
    tokens: &[Token<'_>],
    index: usize,
) -> Option<Definition> {
    let word = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map_or("", |token| token.text);
    let before = word(index.checked_sub(1));
    let after = [word(Some(index + 1)), word(Some(index + 2))];
    let at_top_level = || {
        let start = tokens[index].text.as_ptr().addr() - text.as_ptr().addr();
        let margin = text[..start].trim_end_matches(|c: char| c.is_alphabetic() || c == ' ');
        (margin.is_empty() || margin.ends_with('\n')) && !text[margin.len()..].starts_with(' ')
    };
    let variable = || if at_top_level() { Definition::Item } else { Definition::Local };
    match language {
        _ if lists(language, ITEM_WORDS, before) => Some(Definition::Item),
        _ if lists(language, VARIABLE_WORDS, before) => Some(variable()),
        Language::OCaml if before == "and" => Some(variable()),
        Language::Shell if after == ["(", ")"] => Some(Definition::Item),
        Language::Shell if after[0] == "=" && !matches!(before, "-" | "$") => Some(variable()),
        Language::Haskell if after == [":", ":"] => Some(variable()),
        Language::Ada if after[0] == ":" && after[1] != "=" => Some(Definition::Local),
        _ => None,
    }
}
