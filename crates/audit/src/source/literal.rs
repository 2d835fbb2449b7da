//! What a string literal stands for, and what a comment says.

use mirrorfuzz_suite::text::unescape;

use super::Language;

/// The bytes of a literal, without its prefix and quotes, and with its escapes resolved.
pub(super) fn string_value(language: Language, literal: &str) -> Vec<u8> {
    for (open, close) in [("[[", "]]"), ("{|", "|}"), ("<", ">")] {
        if let Some(inside) = literal.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)) {
            return inside.into();
        }
    }
    let Some(start) = literal.find(['"', '\'', '`']) else { return literal.into() };
    let (prefix, quoted) = (&literal[..start], literal[start..].trim_end_matches('#'));
    let tripled = quoted.len() >= 6
        && matches!(
            language,
            Language::Java | Language::Kotlin | Language::Python | Language::Swift
        )
        && (quoted.starts_with(r#"""""#) || quoted.starts_with("'''"));
    let quote = &quoted[..if tripled { 3 } else { 1 }];
    let inside = &quoted[quote.len()..];
    let inside = inside.strip_suffix(quote).unwrap_or(inside);
    match (language, quote) {
        (Language::Ada, _) => inside.replace(r#""""#, r#"""#).into(),
        (Language::Cpp, _) if prefix.ends_with('R') => {
            let inside = inside.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
            inside.map_or("", |(inside, _)| inside).into()
        }
        (Language::Go, "`") => inside.into(),
        _ if prefix.contains(['r', 'R']) => inside.into(),
        // A shell leaves escapes alone, but a script's strings mostly end up in `printf`.
        _ => unescape(language, inside),
    }
}

/// A comment's words on one line, without markers and rules, so that it compares across languages.
pub(super) fn comment_words(comment: &str) -> String {
    let inside = [("(*", "*)"), ("(;", ";)"), ("{-", "-}"), ("--[[", "]]"), ("'''", "'''")]
        .iter()
        .chain(&[(r#"""""#, r#"""""#), ("/*", "*/")])
        .find_map(|(open, close)| comment.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(comment);
    let lines = inside.lines().map(|line| {
        line.trim()
            .trim_start_matches(['/', '*', '#', '-', '=', ';', '!'])
            .trim_end_matches(['*', '#', '-', '='])
    });
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
