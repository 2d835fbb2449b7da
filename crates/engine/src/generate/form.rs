//! Makes a form from the manual, such as `if (test) a [else b]`, into code, and puts that into a text.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::pattern;
use regex::Regex;

use super::pool::Shelf;
use super::text::TextEditor;
use super::values::pick;
use super::{Field, Generator, library};
use crate::syntax::{Extent, Syntax, TokenKind, spliced};

/// The most words and calls that are tried in one frame.
const MAX_CANDIDATES: usize = 900;
const FIRST_WORDS: usize = 100;

/// A case that works, and the place of a keyword in it.
#[derive(Clone, Debug)]
pub struct Frame {
    pub case: Case,
    pub field: Field,
    pub word: Range<usize>,
    /// Where the brackets that follow the word end, or else the word itself.
    pub end: usize,
    pub is_member: bool,
    /// Whether it is only a guess that the owner has members, so that known words are not worth a try.
    pub is_guess: bool,
}

/// A call with 1 for each argument, and with `"1"`. Most functions take one of the two.
fn plainest_calls(form: &[u8]) -> Vec<Vec<u8>> {
    let Some((name, parameters)) = form.split_once_str("(").filter(|(_, rest)| rest.len() > 1)
    else {
        return Vec::new();
    };
    let count = parameters.split_str(",").count();
    let call = |value| [name, b"(", vec![value; count].join(", ").as_bytes(), b")"].concat();
    ["1", "\"1\""].map(call).into()
}

impl Generator<'_> {
    /// What might stand in the place of a keyword: the forms of calls, and the likeliest words. The
    /// first part has the calls and a few words, and the second the rest.
    pub(crate) fn candidates(&self, frame: &Frame) -> [Vec<Vec<u8>>; 2] {
        let forms = &self.interface.vocabulary.forms;
        let is_call = |form: &&Vec<u8>| form.ends_with(b")") && form[0].is_ascii_alphabetic();
        let calls = || forms.list.iter().filter(is_call);
        // Few numbers suit any one parameter.
        let takes_one = |form: &&Vec<u8>| form.ends_with(b"]") && forms.sign_of(form).is_some();
        let with_parameter = forms.list.iter().filter(takes_one).flat_map(|form| [form; 6]);
        let mut all = Vec::from_iter(calls().chain(with_parameter).cloned());
        all.extend(calls().filter(|_| frame.is_member).flat_map(|call| plainest_calls(call)));
        let first = (all.len() + FIRST_WORDS).min(MAX_CANDIDATES);
        all.extend(self.memory.likely_words.iter().cloned());
        all.truncate(MAX_CANDIDATES);
        let rest = all.split_off(first.min(all.len()));
        [all, rest]
    }

    /// A frame like `model`, whose whole script prints a member of `owner`.
    pub(crate) fn member_frame(
        &self,
        model: &Frame,
        [owner, member]: [&[u8]; 2],
        rng: &mut Rng,
    ) -> Option<Frame> {
        let (mut case, field) = (model.case.clone(), model.field.clone());
        let idiom = format!("‹show› {}.{}", owner.to_str_lossy(), member.to_str_lossy());
        let text =
            TextEditor { generator: *self, slot: field.slot, rng }.idiom(field.get(&case), &idiom);
        let start = text.rfind(member)?;
        let end = start + member.len();
        field.set(&mut case, text);
        Some(Frame { case, field, word: start..end, end, is_member: true, is_guess: false })
    }

    pub(super) fn in_frame(&self, frame: &Frame, candidate: &[u8], rng: &mut Rng) -> Option<Case> {
        let (mut case, text) = (frame.case.clone(), frame.field.get(&frame.case));
        let text = if candidate.ends_with(b")") || candidate.ends_with(b"]") {
            let call =
                TextEditor { generator: *self, slot: frame.field.slot, rng }.instance(candidate);
            spliced(text, frame.word.start..frame.end, &call)
        } else if frame.is_member {
            spliced(text, frame.word.start..frame.end, candidate)
        } else {
            // A function that is known already has no need of this place.
            spliced(
                text,
                frame.word.clone(),
                Some(candidate).filter(|word| !self.interface.is_keyword(word))?,
            )
        };
        frame.field.set(&mut case, text);
        Some(case)
    }
}

impl TextEditor<'_, '_> {
    /// One of the idioms that many languages share, printing in the way that `text` does.
    pub(super) fn idiom(&mut self, text: &[u8], idiom: &str) -> Vec<u8> {
        static PRINTER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)([\w.]*(print|echo|puts|log|write|say)\w*) ?\("));
        let text = text.to_str_lossy();
        let printer = PRINTER.captures(&text).map_or(String::new(), |found| found[1].to_owned());
        let interface = self.generator.interface;
        // Any manual may say "let" or "function", so a word that is no proven keyword is a long shot.
        let odds = |word: &str| match word.split(' ').next().unwrap_or_default().as_bytes() {
            b"" => 3,
            word if interface.is_keyword(word) => 24,
            word => usize::from(interface.is_word(word)),
        };
        library::idiom(idiom, printer.as_bytes(), odds, self.rng)
    }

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
        static CAPITALS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Z]+(-[A-Z]+)*\b"));
        let sign = self.generator.interface.vocabulary.forms.sign_of(form);
        let mut form = match sign.as_deref() {
            Some([.., b':']) => form.replace("[", "").replace("]", ""),
            _ => self.without_options(form),
        };
        // A parameter in capitals, as in `round:DIGITS`, is mostly a number.
        if let Some(at) = form.find_byte(b':')
            && let Some(name) =
                CAPITALS.find(&form[at..].to_str_lossy()).filter(|it| it.start() == 1)
        {
            let number = ["2", "5", "10", "25", "90", "0.1", "0.25"][self.rng.usize(..7)];
            return spliced(&form, at + 1..at + name.end(), number.as_bytes());
        }
        // A manual sets a function's name apart from its brackets, and people do not.
        if form.ends_with(b")")
            && Syntax::new(&form).tokens.get(2).is_some_and(|it| it.kind == TokenKind::Open)
        {
            form = form.replacen(" (", "(", 1);
        }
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
            let filler = (self.rng.u8(..100) < percent_filled).then(|| match sign.as_deref() {
                // A function of one letter is one of mathematics.
                Some([_, b'(']) => self.rng.u8(1..10).to_string().into_bytes(),
                _ => self.filler(b""),
            });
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_tried_with_the_plainest_number_and_text_unless_it_takes_nothing() {
        let calls = |form: &str| plainest_calls(form.as_bytes()).join(&b' ');
        assert_eq!(calls("insert(_,_)"), br#"insert(1, 1) insert("1", "1")"#);
        assert!(calls("clear()").is_empty());
    }
}
