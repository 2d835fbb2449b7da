//! Makes a form from the manual, such as `if (test) a [else b]`, into code, and puts that into a text.

use bstr::ByteSlice;

use super::pool::Shelf;
use super::text::TextEditor;
use super::values::pick;
use crate::syntax::{Extent, Syntax, TokenKind, spliced};

impl TextEditor<'_, '_> {
    /// `text` with an instance of `form` in one of the places where code commonly stands.
    pub(super) fn with_form(&mut self, text: &[u8], form: &[u8]) -> Option<Vec<u8>> {
        let syntax = Syntax::new(text);
        let is_word = Syntax::new(form).tokens.len() == 1;
        let code = if is_word { form.to_vec() } else { self.instance(form) };
        let (body, end) = text.split_at(text.trim_ascii_end().len());
        let place = match self.rng.u8(..if is_word { 16 } else { 10 }) {
            0 | 1 => return Some([&code, end].concat()),
            2 => return Some([body, b"\n", &code, end].concat()),
            3 => return Some([&code, b"\n".as_slice(), text].concat()),
            4 => self.term(&syntax)?,
            5..10 => return self.shown(text, code),
            _ => self.word_place(&syntax)?,
        };
        Some(spliced(text, place, &code))
    }

    /// `text`, and then its last call again with `code` as the argument. That call most often prints.
    /// The code may also be a method or an operator of some value.
    fn shown(&mut self, text: &[u8], mut code: Vec<u8>) -> Option<Vec<u8>> {
        if self.rng.bool() {
            let glue: &[u8] = if code.first()?.is_ascii_alphabetic() { b"." } else { b" " };
            code = [&self.filler(text), glue, &code].concat();
        }
        let last = Syntax::new(text.trim_ascii_end().lines().next_back()?);
        let open = last.of_kind(TokenKind::Open).next();
        let line = match open.and_then(|open| last.span(open + 1, Extent::Inside)) {
            Some(inside) => spliced(last.text, last.bytes(&inside), &code),
            None => code,
        };
        let before = if self.rng.bool() { text } else { b"" };
        let gap: &[u8] = if before.is_empty() || before.ends_with(b"\n") { b"" } else { b"\n" };
        Some([before, gap, &line, &text[text.trim_ascii_end().len()..]].concat())
    }

    /// A form with its optional parts taken or left, and most of its placeholders filled.
    fn instance(&mut self, form: &[u8]) -> Vec<u8> {
        let form = self.without_options(form);
        let (syntax, interface) = (Syntax::new(&form), self.generator.interface);
        let (mut code, mut depth) = (Vec::new(), 0);
        for (index, token) in syntax.tokens.iter().enumerate() {
            depth += i32::from(token.kind == TokenKind::Open)
                - i32::from(token.kind == TokenKind::Close);
            let (word, rest) = (syntax.token(index), form[token.bytes.end..].trim_ascii_start());
            let percent_filled = match word {
                _ if token.kind != TokenKind::Word || interface.is_keyword(word) && depth == 0 => 0,
                // The name of a function or of a member.
                _ if rest.starts_with(b"(") || rest.starts_with(b".") || code.ends_with(b".") => 3,
                _ if depth > 0 || interface.vocabulary.forms.is_placeholder(word) => 92,
                _ if index == 0 => 10,
                _ => 40,
            };
            let filler = (self.rng.u8(..100) < percent_filled).then(|| self.filler(b""));
            code.extend(filler.as_deref().unwrap_or(word));
        }
        code.replace("( ", "(").replace(" )", ")").replace(" ;", ";").replace(" ,", ",")
    }

    /// Takes or leaves each part in square brackets, but for an index as in `a[i]`.
    fn without_options(&mut self, form: &[u8]) -> Vec<u8> {
        let syntax = Syntax::new(form);
        let is_optional = |&open: &usize| {
            let at = syntax.tokens[open].bytes.start;
            form[at] == b'[' && (form[..at].ends_with(b" ") || form[at + 1].is_ascii_punctuation())
        };
        let open = syntax.of_kind(TokenKind::Open).find(is_optional);
        let Some(group) = open.map(|open| syntax.bytes(&syntax.group(open))) else {
            return form.to_vec();
        };
        let kept = if self.rng.bool() { &form[group.start + 1..group.end - 1] } else { b"" };
        self.without_options(spliced(form, group, kept).trim_ascii())
    }

    /// Something to stand for a placeholder: a number, a name, or a piece of code that has worked.
    fn filler(&mut self, text: &[u8]) -> Vec<u8> {
        let pool = &self.generator.memory.pool;
        let known = match self.rng.u8(..12) {
            0..4 => None,
            4 => pick(&["a", "i", "n", "x"], self.rng).map(|name| name.as_bytes()),
            5 if !text.is_empty() => {
                pick(&Vec::from_iter(Syntax::new(text).words()), self.rng).copied()
            }
            5 | 6 => pool.pick_own(self.slot, Shelf::Token(TokenKind::Word), self.rng),
            7 | 8 => pool.pick_own(self.slot, Shelf::Token(TokenKind::Quoted), self.rng),
            9 | 10 => pool.pick_own(self.slot, Shelf::Span(Extent::Term), self.rng),
            _ => pool.pick_own(self.slot, Shelf::Span(Extent::Inside), self.rng),
        };
        known.map_or_else(|| self.rng.u8(..10).to_string().into_bytes(), <[u8]>::to_vec)
    }
}
