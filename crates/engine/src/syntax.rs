//! Splits text in an unknown language into tokens and balanced spans.
//!
//! Filters, scripts, JSON and CSV share enough punctuation that cutting only at these places keeps
//! most of them valid, with no grammar.

use std::ops::Range;

pub(crate) use mirrorfuzz_suite::text::words::is_word_byte;
use strum::VariantArray;

/// Marks that many languages glue to a name: a member (`a.b`), a sigil (`$x`, `@list`), an optional
/// (`a?`) and a range (`1..9`). Cutting at one leaves half a term.
const GLUE: [&[u8]; 5] = [b".", b"$", b"@", b"?", b".."];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TokenKind {
    Word,
    Number,
    Quoted,
    Space,
    Open,
    Close,
    /// Punctuation, a backslash escape, a line end, or a bracket with no partner.
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub bytes: Range<usize>,
    /// The index of the matching bracket, or of the token itself.
    partner: usize,
}

/// How far a span reaches from the token that it grows around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
pub enum Extent {
    /// The token or its brackets, with all that is glued on: `.a[0]`, `f(x)`, `$name`.
    Term,
    /// Up to the usual separators on each side.
    Item,
    /// Up to the text's commonest mark on each side, which may be its own separator.
    Field,
    /// All that the enclosing brackets hold, or the line outside any.
    Inside,
}

pub struct Syntax<'a> {
    pub text: &'a [u8],
    pub tokens: Vec<Token>,
    commonest_mark: u8,
}

impl<'a> Syntax<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 2 + 1);
        let mut open: Vec<usize> = Vec::new();
        let mut marks = [0u32; 128];
        let mut start = 0;
        while start < text.len() {
            let (mut kind, length) = scan(text, start);
            let index = tokens.len();
            let mut partner = index;
            let last = text[start + length - 1];
            match kind {
                TokenKind::Open => {
                    open.push(index);
                    kind = TokenKind::Mark;
                }
                TokenKind::Close => match open
                    .pop_if(|opener| closer_of(text[tokens[*opener].bytes.end - 1]) == last)
                {
                    Some(opener) => {
                        (tokens[opener].kind, tokens[opener].partner, partner) =
                            (TokenKind::Open, index, opener);
                    }
                    None => kind = TokenKind::Mark,
                },
                TokenKind::Mark if length == 1 && last != b'\n' => {
                    marks[usize::from(last & 0x7f)] += 1
                }
                _ => {}
            }
            tokens.push(Token { kind, bytes: start..start + length, partner });
            start += length;
        }
        let commonest = (0u8..128).max_by_key(|&mark| marks[usize::from(mark)]).unwrap_or(0);
        Self {
            text,
            tokens,
            commonest_mark: if marks[usize::from(commonest)] > 1 { commonest } else { b' ' },
        }
    }

    pub fn token(&self, index: usize) -> &'a [u8] {
        &self.text[self.tokens[index].bytes.clone()]
    }

    pub fn of_kind(&self, kind: TokenKind) -> impl Iterator<Item = usize> {
        (0..self.tokens.len()).filter(move |&index| self.tokens[index].kind == kind)
    }

    /// Every word outside quotes.
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> {
        self.of_kind(TokenKind::Word).map(|index| self.token(index))
    }

    /// The bytes that a run of tokens covers.
    pub fn bytes(&self, span: &Range<usize>) -> Range<usize> {
        self.tokens[span.start].bytes.start..self.tokens[span.end - 1].bytes.end
    }

    /// The tokens from an opening bracket to its partner.
    pub fn group(&self, open: usize) -> Range<usize> {
        open..self.tokens[open].partner + 1
    }

    /// The balanced run of tokens around one, without white space at its ends.
    /// There is none around a token that would itself end such a span.
    pub fn span(&self, index: usize, extent: Extent) -> Option<Range<usize>> {
        if self.ends_span(index, extent) || self.tokens[index].kind == TokenKind::Space {
            return None;
        }
        let partner = self.tokens[index].partner;
        let (mut start, mut end) = (index.min(partner), index.max(partner) + 1);
        while start > 0
            && self.tokens[start - 1].kind != TokenKind::Open
            && !self.ends_span(start - 1, extent)
        {
            start = self.tokens[start - 1].partner;
        }
        while end < self.tokens.len()
            && self.tokens[end].kind != TokenKind::Close
            && !self.ends_span(end, extent)
        {
            end = self.tokens[end].partner + 1;
        }
        start += usize::from(self.tokens[start].kind == TokenKind::Space);
        end -= usize::from(self.tokens[end - 1].kind == TokenKind::Space);
        Some(start..end)
    }

    /// Every distinct span of one extent, in order of their starts.
    pub fn spans(&self, extent: Extent) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        // For each depth of brackets, where the last span found there ends.
        let mut covered = vec![0];
        for index in 0..self.tokens.len() {
            let kind = self.tokens[index].kind;
            if kind == TokenKind::Close {
                covered.pop();
            } else if let Some(end) = covered.last_mut().filter(|end| **end <= index)
                && let Some(span) = self.span(index, extent)
            {
                *end = span.end;
                spans.push(span);
            }
            if kind == TokenKind::Open {
                covered.push(0);
            }
        }
        spans
    }

    /// The nearest tokens before and after a span that are not white space.
    pub fn neighbours(&self, span: &Range<usize>) -> (Option<usize>, Option<usize>) {
        let solid = |index: &usize| self.tokens[*index].kind != TokenKind::Space;
        ((0..span.start).rev().find(solid), (span.end..self.tokens.len()).find(solid))
    }

    /// What stands on each side of a span. Spans with one context can often replace each other.
    pub fn context(&self, span: &Range<usize>) -> [&'a [u8]; 2] {
        let (before, after) = self.neighbours(span);
        [before, after].map(|index| match index.map(|index| (index, self.tokens[index].kind)) {
            None => b"".as_slice(),
            Some((_, TokenKind::Number)) => b"0",
            Some((_, TokenKind::Quoted)) => b"\"",
            Some((index, _)) => self.token(index),
        })
    }

    /// A span's bytes, with the separator after it or else the one before.
    pub fn with_separator(&self, span: &Range<usize>) -> Range<usize> {
        let separates = |index: &usize| {
            self.tokens[*index].kind == TokenKind::Space
                || (self.tokens[*index].kind == TokenKind::Mark
                    && self.ends_span(*index, Extent::Term))
        };
        let after = (span.end..self.tokens.len().min(span.end + 3)).take_while(separates).count();
        let before = (span.start.saturating_sub(3)..span.start).rev().take_while(separates).count();
        let ends_text = span.end + after == self.tokens.len() && before > 0;
        self.bytes(&if after > 0 && !ends_text {
            span.start..span.end + after
        } else {
            span.start - before..span.end
        })
    }

    fn ends_span(&self, index: usize, extent: Extent) -> bool {
        let (kind, bytes) = (self.tokens[index].kind, self.token(index));
        match (extent, kind) {
            (Extent::Term, TokenKind::Space) => true,
            (Extent::Term, TokenKind::Mark) => !GLUE.contains(&bytes),
            (Extent::Item, TokenKind::Mark) => {
                matches!(bytes, b"," | b";" | b"|" | b":" | b"=" | b"\n")
            }
            (Extent::Field, TokenKind::Mark | TokenKind::Space) => {
                bytes == b"\n" || bytes[0] == self.commonest_mark
            }
            (Extent::Inside, TokenKind::Mark) => bytes == b"\n",
            _ => false,
        }
    }
}

/// Where `word` stands in `text` with no letter or digit glued to it.
pub fn whole_words<'a>(text: &'a [u8], word: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let glued = |inner: Option<&u8>, outer: Option<&u8>| {
        [inner, outer].iter().all(|byte| byte.is_some_and(|&byte| is_word_byte(byte)))
    };
    memchr::memmem::find_iter(text, word).filter(move |&start| {
        !glued(word.first(), text[..start].last())
            && !glued(word.last(), text.get(start + word.len()))
    })
}

pub fn replace_word(text: &[u8], word: &[u8], with: &[u8]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
    for start in whole_words(text, word) {
        result.extend_from_slice(&text[copied..start]);
        result.extend_from_slice(with);
        copied = start + word.len();
    }
    result.extend_from_slice(&text[copied..]);
    result
}

pub(crate) fn spliced(text: &[u8], range: Range<usize>, with: &[u8]) -> Vec<u8> {
    [&text[..range.start], with, &text[range.end..]].concat()
}

fn closer_of(opener: u8) -> u8 {
    match opener {
        b'(' => b')',
        b'[' => b']',
        _ => b'}',
    }
}

/// The kind and length of the token at `start`.
fn scan(text: &[u8], start: usize) -> (TokenKind, usize) {
    let rest = &text[start..];
    let run = |from: usize, test: fn(u8) -> bool| {
        from + rest[from..].iter().take_while(|&&byte| test(byte)).count()
    };
    let digits = |from: usize| run(from, |byte| byte.is_ascii_digit());
    match *rest {
        [b'0'..=b'9', ..] => {
            let mut end = digits(0);
            if let [b'.', b'0'..=b'9', ..] = rest[end..] {
                end = digits(end + 1);
            }
            match rest[end..] {
                [b'e' | b'E', b'0'..=b'9', ..] => end = digits(end + 1),
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = digits(end + 2),
                _ => {}
            }
            (TokenKind::Number, end)
        }
        [first, ..] if is_word_byte(first) => (TokenKind::Word, run(0, is_word_byte)),
        [b' ', ..] => (TokenKind::Space, run(0, |byte| byte == b' ')),
        [b'\'', ..] if start > 0 && is_word_byte(text[start - 1]) => (TokenKind::Mark, 1),
        [b'"' | b'\'', ..] => {
            quoted_length(rest).map_or((TokenKind::Mark, 1), |length| (TokenKind::Quoted, length))
        }
        [b'(' | b'[' | b'{', ..] => (TokenKind::Open, 1),
        [b')' | b']' | b'}', ..] => (TokenKind::Close, 1),
        // POSIX's basic regular expressions, as in `grep` and `expr`, and TeX bracket in this way.
        [b'\\', b'(' | b'{', ..] => (TokenKind::Open, 2),
        [b'\\', b')' | b'}', ..] => (TokenKind::Close, 2),
        [b'\\', next, ..] if next.is_ascii() => (TokenKind::Mark, 2),
        [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'|' | b'%' | b'&' | b'^', b'=', ..] => {
            (TokenKind::Mark, 2)
        }
        [first @ (b'&' | b'|' | b'.' | b':' | b'<' | b'>' | b'*'), second, ..]
            if first == second =>
        {
            (TokenKind::Mark, 2)
        }
        _ => (TokenKind::Mark, 1),
    }
}

/// The length of the quoted string that `rest` starts with, if it closes on its line.
fn quoted_length(rest: &[u8]) -> Option<usize> {
    let mut index = 1;
    loop {
        match *rest.get(index)? {
            b'\n' => return None,
            b'\\' => index += 2,
            byte if byte == rest[0] => return Some(index + 1),
            _ => index += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(text: &str, extent: Extent) -> Vec<&str> {
        let syntax = Syntax::new(text.as_bytes());
        syntax.spans(extent).iter().map(|span| &text[syntax.bytes(span)]).collect()
    }

    #[test]
    fn spans_are_balanced_and_skip_quoted_brackets() {
        assert_eq!(
            spans(r#"map(.a[0] + 1) | f(")"; 2)"#, Extent::Item),
            ["map(.a[0] + 1)", ".a[0] + 1", "0", r#"f(")"; 2)"#, r#"")""#, "2"]
        );
        assert_eq!(spans("$x.y + 1.5e3", Extent::Term), ["$x.y", "1.5e3"]);
    }

    #[test]
    fn a_text_has_its_own_separator() {
        assert_eq!(spans("s/a*b/c/g", Extent::Field), ["s", "a*b", "c", "g"]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tokens_cover_any_bytes_and_no_span_parts_a_pair_of_brackets(
            text in proptest::string::bytes_regex(r#"(?-u)[\[\](){}\\"' ,.e1a\n\xff]{0,24}"#).unwrap(),
        ) {
            let syntax = Syntax::new(&text);
            assert_eq!(Vec::from_iter((0..syntax.tokens.len()).map(|index| syntax.token(index))).concat(), text);
            for span in Extent::VARIANTS.iter().copied().flat_map(|extent| syntax.spans(extent)) {
                assert!(!syntax.bytes(&span).is_empty());
                assert!(syntax.tokens[span.clone()].iter().all(|token| span.contains(&token.partner)));
            }
        }
    }

    #[test]
    fn only_whole_words_are_replaced() {
        assert_eq!(replace_word(b"a ab .a", b"a", b"zz"), b"zz ab .zz");
    }
}
