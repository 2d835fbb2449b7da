//! Edits to one field's text. Most cut only between tokens, so that its language stays valid.

use std::cell::LazyCell;
use std::ops::Range;

use fastrand::Rng;
use strum::VariantArray;

use super::pool::Shelf;
use super::values::{self, Format, pick};
use super::{Generator, Slot, bytes};
use crate::syntax::{Extent, Syntax, TokenKind, spliced};

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub(super) enum TextEdit {
    /// A span gives way to one that stood between the same tokens elsewhere.
    Substitute,
    /// A span gives way to any of its extent.
    Swap,
    Replace,
    Wrap,
    Unwrap,
    Join,
    Delete,
    Repeat,
    Word,
    Call,
    Number,
    Quoted,
    Mark,
    Character,
    Awkward,
    Cut,
    Lines,
    Fresh,
    Bytes,
    Escape,
    /// Something that the manual shows how to write is added.
    Form,
}

pub(super) struct TextEditor<'a, 'r> {
    pub generator: Generator<'a>,
    pub slot: Slot,
    pub rng: &'r mut Rng,
}

impl<'a> TextEditor<'a, '_> {
    /// The edited text, unless this edit finds nothing to work on.
    pub fn apply(&mut self, edit: TextEdit, text: &[u8]) -> Option<Vec<u8>> {
        let syntax = &LazyCell::new(|| Syntax::new(text));
        let (range, with) = match edit {
            TextEdit::Substitute => {
                let (span, _) = self.span(syntax)?;
                (syntax.bytes(&span), self.piece(Shelf::Between(syntax.context(&span)))?.to_vec())
            }
            TextEdit::Swap => {
                let (span, extent) = self.span(syntax)?;
                (syntax.bytes(&span), self.piece(Shelf::Span(extent))?.to_vec())
            }
            TextEdit::Wrap => {
                let range = if self.rng.bool() {
                    trimmed(text)
                } else {
                    syntax.bytes(&self.span(syntax)?.0)
                };
                (range.clone(), self.wrapped(&text[range])?)
            }
            TextEdit::Unwrap => {
                let (outer, _) = self.span(syntax)?;
                let inner = syntax.span(self.rng.usize(outer.clone()), self.extent())?;
                let range = if self.rng.bool() { trimmed(text) } else { syntax.bytes(&outer) };
                (range, text[syntax.bytes(&inner)].to_vec())
            }
            TextEdit::Join => self.joined(syntax)?,
            TextEdit::Delete => (syntax.with_separator(&self.span(syntax)?.0), Vec::new()),
            TextEdit::Repeat => {
                let range = syntax.with_separator(&self.span(syntax)?.0);
                let most = [2, 2, 4, 12, 40][self.rng.usize(..5)];
                (range.clone(), text[range].repeat(self.rng.usize(2..=most)))
            }
            TextEdit::Word => {
                (self.word_place(syntax)?, self.generator.word(self.slot, self.rng)?.to_vec())
            }
            TextEdit::Call => self.call(syntax)?,
            TextEdit::Number => {
                let range = self.token(syntax, TokenKind::Number).or_else(|| self.term(syntax))?;
                (range.clone(), values::number(&text[range], self.rng))
            }
            TextEdit::Quoted => self.quoted(syntax)?,
            TextEdit::Mark => {
                let range = self.token(syntax, TokenKind::Mark).filter(|_| self.rng.bool());
                let end = self
                    .term(syntax)
                    .map_or(0, |term| if self.rng.bool() { term.end } else { term.start });
                (range.unwrap_or(end..end), self.piece(Shelf::Token(TokenKind::Mark))?.to_vec())
            }
            TextEdit::Fresh => self.fresh(syntax),
            TextEdit::Replace => return self.replacement(),
            TextEdit::Form => {
                let form = self.generator.form(self.rng)?;
                return self.with_form(text, form);
            }
            TextEdit::Character => return Some(bytes::type_character(text, self.rng)),
            TextEdit::Escape => return Some(bytes::escape(text, self.rng)),
            TextEdit::Awkward => {
                return Some(bytes::insert(text, values::awkward(self.rng), self.rng));
            }
            TextEdit::Cut => return bytes::cut(text, self.rng),
            TextEdit::Lines => return bytes::edit_lines(text, self.piece(Shelf::Whole), self.rng),
            TextEdit::Bytes => return bytes::scramble(text, self.piece(Shelf::Whole), self.rng),
        };
        Some(spliced(text, range, &with))
    }

    /// Text that could fill the whole field.
    pub fn replacement(&mut self) -> Option<Vec<u8>> {
        let shelf = if self.rng.u8(..4) > 0 { Shelf::Whole } else { Shelf::Span(self.extent()) };
        self.piece(shelf).map(<[u8]>::to_vec)
    }

    fn piece(&mut self, shelf: Shelf<'_>) -> Option<&'a [u8]> {
        self.generator.memory.pool.pick(self.slot, shelf, self.rng)
    }

    fn extent(&mut self) -> Extent {
        [Extent::Term, Extent::Term, Extent::Item, Extent::Item, Extent::Field, Extent::Inside]
            [self.rng.usize(..6)]
    }

    fn span(&mut self, syntax: &Syntax<'_>) -> Option<(Range<usize>, Extent)> {
        let extent = self.extent();
        Some((self.span_of(syntax, extent)?, extent))
    }

    fn span_of(&mut self, syntax: &Syntax<'_>, extent: Extent) -> Option<Range<usize>> {
        (0..syntax.tokens.len().min(6))
            .find_map(|_| syntax.span(self.rng.usize(..syntax.tokens.len()), extent))
    }

    pub(super) fn term(&mut self, syntax: &Syntax<'_>) -> Option<Range<usize>> {
        self.span_of(syntax, Extent::Term).map(|span| syntax.bytes(&span))
    }

    fn token(&mut self, syntax: &Syntax<'_>, kind: TokenKind) -> Option<Range<usize>> {
        let indices: Vec<usize> = syntax.of_kind(kind).collect();
        pick(&indices, self.rng).map(|&index| syntax.tokens[index].bytes.clone())
    }

    /// Where a new word has the best chance: in place of a keyword, else of a word or a term.
    pub(super) fn word_place(&mut self, syntax: &Syntax<'_>) -> Option<Range<usize>> {
        let keywords: Vec<usize> = syntax
            .of_kind(TokenKind::Word)
            .filter(|&index| self.generator.interface.is_keyword(syntax.token(index)))
            .collect();
        match (self.rng.u8(..8), pick(&keywords, self.rng)) {
            (0..5, Some(&index)) => Some(syntax.tokens[index].bytes.clone()),
            (0..6, _) => self.token(syntax, TokenKind::Word).or_else(|| self.term(syntax)),
            _ => self.term(syntax),
        }
    }

    /// `inner` in place of something inside the brackets of a known piece.
    fn wrapped(&mut self, inner: &[u8]) -> Option<Vec<u8>> {
        let wrapper = Syntax::new(self.piece(Shelf::Wrapper)?);
        let open = wrapper.of_kind(TokenKind::Open).next()?;
        let index = self.rng.usize(open + 1..wrapper.tokens.len());
        let hole = wrapper.span(index, self.extent()).filter(|hole| hole.start > open);
        let after_open = wrapper.tokens[open].bytes.end;
        Some(spliced(
            wrapper.text,
            hole.map_or(after_open..after_open, |hole| wrapper.bytes(&hole)),
            inner,
        ))
    }

    /// Another item, joined on before or after a span.
    fn joined(&mut self, syntax: &Syntax<'_>) -> Option<(Range<usize>, Vec<u8>)> {
        let (span, extent) = self.span(syntax)?;
        let range = if self.rng.bool() { trimmed(syntax.text) } else { syntax.bytes(&span) };
        let own = syntax
            .neighbours(&span)
            .1
            .filter(|&next| syntax.tokens[next].kind == TokenKind::Mark && self.rng.bool());
        let joint = own.map(|next| syntax.token(next)).or_else(|| self.piece(Shelf::Joint))?;
        let item = match self.rng.u8(..5) {
            0 => self.generator.word(self.slot, self.rng)?,
            1 => self.piece(Shelf::Whole)?.trim_ascii_end(),
            _ => self.piece(Shelf::Span(extent))?,
        };
        Some(if self.rng.u8(..3) == 0 {
            (range.start..range.start, [item, joint].concat())
        } else {
            (range.end..range.end, [joint, item].concat())
        })
    }

    /// A term gives way to a word with the arguments of some other call.
    fn call(&mut self, syntax: &Syntax<'_>) -> Option<(Range<usize>, Vec<u8>)> {
        let model = Syntax::new(self.piece(Shelf::Wrapper)?);
        let name = model.of_kind(TokenKind::Open).find_map(|open| {
            open.checked_sub(1).filter(|&name| model.tokens[name].kind == TokenKind::Word)
        })?;
        let word = self.generator.word(self.slot, self.rng)?;
        Some((self.term(syntax)?, spliced(model.text, model.tokens[name].bytes.clone(), word)))
    }

    /// New contents for a string, or a string in place of a term.
    fn quoted(&mut self, syntax: &Syntax<'_>) -> Option<(Range<usize>, Vec<u8>)> {
        let Some(range) = self.token(syntax, TokenKind::Quoted).filter(|_| self.rng.u8(..5) > 0)
        else {
            return Some((
                self.term(syntax)?,
                self.piece(Shelf::Token(TokenKind::Quoted))?.to_vec(),
            ));
        };
        let inside = range.start + 1..range.end - 1;
        let old = &syntax.text[inside.clone()];
        let new = match self.rng.u8(..8) {
            0 | 1 => return Some((range, self.piece(Shelf::Token(TokenKind::Quoted))?.to_vec())),
            2 | 3 => values::form(self.rng).to_vec(),
            4 | 5 => bytes::insert(old, values::awkward(self.rng), self.rng),
            _ => {
                let edit = TextEdit::VARIANTS[self.rng.usize(..TextEdit::VARIANTS.len())];
                self.apply(edit, old)?
            }
        };
        Some((inside, new))
    }

    /// A value made from nothing, in place of the text or of one of its terms.
    fn fresh(&mut self, syntax: &Syntax<'_>) -> (Range<usize>, Vec<u8>) {
        let format = if self.rng.u8(..3) > 0 {
            Format::of(syntax.text)
        } else {
            Format::VARIANTS[self.rng.usize(..Format::VARIANTS.len())]
        };
        let range =
            self.term(syntax).filter(|_| self.rng.bool()).unwrap_or_else(|| trimmed(syntax.text));
        let value = match (self.rng.u8(..12), self.slot) {
            (0, _) => return (0..syntax.text.len(), Vec::new()),
            (1..3, _) | (3..7, Slot::Operand(_) | Slot::Value { .. }) => {
                values::form(self.rng).to_vec()
            }
            (_, Slot::Operand(_) | Slot::Value { .. }) => Format::ONE_LINE.document(self.rng),
            _ => format.document(self.rng),
        };
        (range, value)
    }
}

/// All of a text but its trailing white space.
fn trimmed(text: &[u8]) -> Range<usize> {
    0..text.trim_ascii_end().len()
}
