//! Pieces of text that the program has accepted, filed by where they stood.

use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use strum::VariantArray;

use super::Slot;
use crate::hash::hash;
use crate::syntax::{Extent, Syntax, TokenKind};

/// Past this many, a new piece takes the place of an old one, so that memory stays bounded.
const MAX_LIST: usize = 2048;
const MAX_PIECE: usize = 240;
/// Only the start of a long text is cut into pieces.
const MAX_HARVEST: usize = 2048;

/// A way of filing pieces.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Shelf<'a> {
    /// All that a field held.
    Whole,
    Span(Extent),
    /// A span that stood between these two tokens.
    Between([&'a [u8]; 2]),
    Token(TokenKind),
    /// A term with brackets in it, which can be wrapped around something else.
    Wrapper,
    /// Punctuation that stood between two terms, with its white space.
    Joint,
    /// A word that the program proved to know.
    Keyword,
}

#[derive(Default)]
pub(super) struct Pool {
    lists: FxHashMap<u64, Vec<Arc<[u8]>>>,
    seen: FxHashSet<u64>,
}

impl Pool {
    /// Files a text and its pieces.
    pub fn harvest(&mut self, slot: Slot, text: &[u8]) {
        if !self.add(slot, Shelf::Whole, text) {
            return;
        }
        let syntax = Syntax::new(&text[..text.len().min(MAX_HARVEST)]);
        for kind in [TokenKind::Word, TokenKind::Number, TokenKind::Quoted, TokenKind::Mark] {
            for index in syntax.of_kind(kind) {
                self.add(slot, Shelf::Token(kind), syntax.token(index));
            }
        }
        for &extent in Extent::VARIANTS {
            for span in
                syntax.spans(extent).iter().filter(|span| syntax.bytes(span).len() <= MAX_PIECE)
            {
                let piece = &text[syntax.bytes(span)];
                self.add(slot, Shelf::Span(extent), piece);
                self.add(slot, Shelf::Between(syntax.context(span)), piece);
                if extent != Extent::Term {
                    continue;
                }
                if syntax.tokens[span.clone()].iter().any(|token| token.kind == TokenKind::Open) {
                    self.add(slot, Shelf::Wrapper, piece);
                }
                if let Some(joint) = joint_after(&syntax, span.end) {
                    self.add(slot, Shelf::Joint, joint);
                }
            }
        }
    }

    /// Files one piece, and says whether it was new in this slot.
    pub fn add(&mut self, slot: Slot, shelf: Shelf<'_>, piece: &[u8]) -> bool {
        let mut shared: Option<Arc<[u8]>> = None;
        let slots = if slot == Slot::Docs { &[slot][..] } else { &[slot, Slot::Any] };
        for &slot in slots {
            let key = hash((slot, shelf));
            let identity = hash((key, piece));
            if !self.seen.insert(identity) {
                break;
            }
            let piece = Arc::clone(shared.get_or_insert_with(|| piece.into()));
            let list = self.lists.entry(key).or_default();
            match list.len() {
                // The older half stays: it holds the seeds, which people wrote.
                MAX_LIST => list[MAX_LIST / 2 + (identity >> 32) as usize % (MAX_LIST / 2)] = piece,
                _ => list.push(piece),
            }
        }
        shared.is_some()
    }

    /// A piece from this very slot, the shorter of two.
    pub fn pick_own(&self, slot: Slot, shelf: Shelf<'_>, rng: &mut Rng) -> Option<&[u8]> {
        let list = self.lists.get(&hash((slot, shelf)))?;
        let [first, second] = [(); 2].map(|()| &list[rng.usize(..list.len())]);
        Some(if matches!(shelf, Shelf::Keyword) || first.len() <= second.len() {
            first
        } else {
            second
        })
    }

    /// A piece from this slot, or now and then from the docs or any other slot.
    pub fn pick(&self, slot: Slot, shelf: Shelf<'_>, rng: &mut Rng) -> Option<&[u8]> {
        let order = match rng.u8(..100) {
            0..74 => [slot, Slot::Docs, Slot::Any],
            74..88 => [Slot::Docs, slot, Slot::Any],
            _ => [Slot::Any, Slot::Docs, slot],
        };
        order.into_iter().find_map(|slot| self.pick_own(slot, shelf, rng))
    }
}

/// What stands between a term that ends at token `end` and the next term.
fn joint_after<'a>(syntax: &Syntax<'a>, end: usize) -> Option<&'a [u8]> {
    let next = (end..syntax.tokens.len().min(end + 5))
        .find(|&index| syntax.span(index, Extent::Term).is_some())?;
    (next > end && syntax.tokens[next].kind != TokenKind::Close)
        .then(|| &syntax.text[syntax.bytes(&(end..next))])
}
