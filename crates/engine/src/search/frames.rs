//! Tries every word that the program may know in each kind of place where one has worked.
//!
//! A language has hundreds of functions, and chance seldom puts one on the right receiver. Places
//! are of one kind if misspelling their word draws the same complaint: "List has no such method".

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use mirrorfuzz_suite::text::one_line;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Case, Result};
use rustc_hash::FxHashSet;
use tracing::debug;

use super::Search;
use crate::generate::{Attempt, Frame};
use crate::hash::hash;
use crate::interface::{Field, MAX_SCAN, Slot, has_output};
use crate::shrink::{Effort, shrink};
use crate::syntax::{Syntax, TokenKind, spliced};
use crate::wording::wording_among;

/// The attempts in frames may be this many, and one more for every few runs of the search.
const FIRST_ATTEMPTS: u64 = 2500;
const RUNS_PER_ATTEMPT: u64 = 3;
const MAX_PLACES: usize = 400;
const MAX_OWNERS: usize = 60;
const SHRINK_RUNS: usize = 40;
const MISSPELT: &[u8] = b"zqxj";
/// A value of each type that has members in most languages with any.
const LITERALS: [&str; 5] = ["[3, 1, 2]", "\"red fox\"", "{\"a\": 1}", "(7)", "(1..4)"];

/// The places that have been looked at, their kinds, and the frames that wait for their turn.
#[derive(Default)]
pub(super) struct Frames {
    places: FxHashSet<u64>,
    kinds: FxHashSet<u64>,
    waiting: Vec<Frame>,
    /// Those that have had only their likeliest candidates.
    begun: VecDeque<Arc<Frame>>,
    planned: u64,
    /// The first frame of a member, which shows that the language has any, and the owners that have been guessed.
    of_a_member: Option<Frame>,
    owners: FxHashSet<Vec<u8>>,
}

/// Where a keyword stands in a case.
struct Place {
    field: Field,
    word: Range<usize>,
    /// Where the brackets that follow it end, or else the word itself.
    end: usize,
    /// What it is a member of, as `Math` in `Math.abs`. Any value but a word is known by its last byte.
    owner: Vec<u8>,
    /// The marks in the next argument, or a bracket that follows in the text.
    operand: Option<Vec<u8>>,
}

impl Search<'_> {
    /// Makes a frame of each new kind of place in a case that works.
    pub(super) fn find_frames(&mut self, case: &Case) -> Result<()> {
        for place in self.places(case) {
            let is_call = place.end > place.word.end;
            let is_new = self.frames.places.len() < MAX_PLACES
                && self.frames.places.insert(hash((
                    place.field.slot,
                    &place.owner,
                    is_call,
                    &place.operand,
                )));
            if !is_new {
                continue;
            }
            let (text, mut misspelt) = (place.field.get(case), case.clone());
            place.field.set(&mut misspelt, spliced(text, place.word.clone(), MISSPELT));
            let outcome = self.run_sized(&misspelt)?.outcome;
            let owner =
                Some(&place.owner).filter(|owner| self.reference().interface().is_keyword(owner));
            let is_call = is_call && place.owner.is_empty();
            let kind =
                hash((wording_among(MISSPELT, &outcome.stderr), owner, is_call, &place.operand));
            if !outcome.stderr.is_empty() && self.frames.kinds.insert(kind) {
                let frame = self.frame(case, &place)?;
                if frame.is_member {
                    self.frames.of_a_member.get_or_insert_with(|| frame.clone());
                }
                self.frames.waiting.push(frame);
            }
        }
        Ok(())
    }

    /// Queues the attempts of the waiting frames, members first, as far as the search has earned them.
    /// Every frame gets its likeliest candidates before any gets the rest.
    pub(super) fn plan_frames(&mut self) -> Result<()> {
        if self.frames.waiting.is_empty() {
            let guess = self.guess_frame()?;
            self.frames.waiting.extend(guess);
        }
        let may_go_on = self.frames.waiting.is_empty();
        while self.frames.planned < FIRST_ATTEMPTS + self.runs / RUNS_PER_ATTEMPT {
            let Frames { waiting, begun, .. } = &mut self.frames;
            let (frame, part) = if waiting.is_empty() {
                let Some(frame) = begun.pop_front_if(|_| may_go_on) else { break };
                (frame, 1)
            } else {
                let next = waiting.iter().position(|frame| frame.is_member).unwrap_or(0);
                let frame = Arc::new(waiting.remove(next));
                begun.push_back(frame.clone());
                (frame, 0)
            };
            let interface = self.reference().interface();
            let is_worth_a_try = |word: &Vec<u8>| {
                !frame.is_guess
                    || !identifiers(word).next().is_some_and(|name| interface.is_keyword(name))
            };
            let words = std::mem::take(&mut self.generator().candidates(&frame)[part]).into_iter();
            let attempt = |word| Attempt::Frame(frame.clone(), word);
            let attempts = Vec::from_iter(words.filter(is_worth_a_try).map(attempt));
            let text = frame.field.get(&frame.case);
            debug!(
                "{} words are tried in the place of `{}` in: {}",
                attempts.len(),
                one_line(&text[frame.word.clone()]),
                one_line(text)
            );
            self.frames.planned += attempts.len() as u64;
            attempts.into_iter().rev().for_each(|attempt| self.attempts.push_front(attempt));
        }
        Ok(())
    }

    /// A frame for the members of the next literal, or of a name that starts with a capital, as a
    /// class does. The program must complain of a misspelt member there, and not of the syntax.
    fn guess_frame(&mut self) -> Result<Option<Frame>> {
        let Some(model) = &self.frames.of_a_member else { return Ok(None) };
        let interface = self.reference().interface();
        let is_new = |owner: &&[u8]| !self.frames.owners.contains(*owner);
        let is_class = |word: &&[u8]| {
            word.len() > 1 && word[0].is_ascii_uppercase() && word[1].is_ascii_lowercase()
        };
        let names = interface.keywords.iter().chain(&interface.vocabulary.names);
        let class = names.map(Vec::as_slice).filter(is_class).filter(is_new);
        let class = class.min_by_key(|word| (!interface.is_keyword(word), word.len(), *word));
        let literal = LITERALS.map(str::as_bytes).into_iter().find(is_new);
        let Some(owner) = literal.or(class).filter(|_| self.frames.owners.len() < MAX_OWNERS)
        else {
            return Ok(None);
        };
        let rng = &mut self.rng("owner", self.frames.owners.len() as u64);
        let frame = self.generator().member_frame(model, [owner, MISSPELT], rng);
        let frame = frame.map(|frame| Frame { is_guess: literal.is_none(), ..frame });
        self.frames.owners.insert(owner.to_vec());
        let Some(frame) = frame else { return Ok(None) };
        Ok(self.run_sized(&frame.case)?.outcome.stderr.contains_str(MISSPELT).then_some(frame))
    }

    /// The smallest case that still has such a place and prints something, so that little else can go wrong.
    fn frame(&self, case: &Case, place: &Place) -> Result<Frame> {
        let (interface, word) =
            (self.reference().interface(), &place.field.get(case)[place.word.clone()]);
        let like = |case: &Case| {
            let is_like = |other: &Place| {
                other.owner == place.owner && other.field.get(case)[other.word.clone()] == *word
            };
            self.places(case).into_iter().find(is_like)
        };
        let small =
            shrink(case, interface, Effort { runs: SHRINK_RUNS, into_tokens: false }, |smaller| {
                // Data is what the other words will need.
                let keeps_data =
                    place.field.slot == Slot::Data || smaller.input_size() == case.input_size();
                if !keeps_data || like(smaller).is_none() || !self.admits(smaller) {
                    return Ok(false);
                }
                let outcome = self.run_sized(smaller)?.outcome;
                Ok(has_output(&outcome) && outcome.stderr.is_empty() && outcome.end.is_success())
            })?;
        let found = like(&small);
        let Place { field, word, end, owner, .. } = found.as_ref().unwrap_or(place);
        Ok(Frame {
            field: field.clone(),
            word: word.clone(),
            end: *end,
            is_member: !owner.is_empty(),
            is_guess: false,
            case: small,
        })
    }

    fn places(&self, case: &Case) -> Vec<Place> {
        let (interface, mut places) = (self.reference().interface(), Vec::new());
        let fields = Field::all(case, interface);
        let has_script =
            fields.iter().any(|field| field.slot == Slot::Operand(0) && field.get(case) != b"-");
        for field in fields
            .iter()
            .filter(|field| field.slot == if has_script { Slot::Operand(0) } else { Slot::Data })
        {
            let text = field.get(case);
            let syntax = Syntax::new(&text[..text.len().min(MAX_SCAN)]);
            let next =
                field.arg().and_then(|at| case.args.get(at + 1)).filter(|_| case.files.is_empty());
            let operand = next
                .map(|arg| Vec::from_iter(arg.iter().copied().filter(u8::is_ascii_punctuation)));
            for index in syntax
                .of_kind(TokenKind::Word)
                .filter(|&index| interface.is_keyword(syntax.token(index)))
            {
                let word = syntax.tokens[index].bytes.clone();
                let is_call = syntax
                    .tokens
                    .get(index + 1)
                    .is_some_and(|next| next.kind == TokenKind::Open && text[word.end] == b'(');
                let owner = match index
                    .checked_sub(2)
                    .filter(|owner| syntax.token(owner + 1) == b".")
                {
                    Some(owner) if syntax.tokens[owner].kind == TokenKind::Word => {
                        syntax.token(owner).to_vec()
                    }
                    Some(owner) if syntax.tokens[owner].kind == TokenKind::Number => b"0".to_vec(),
                    Some(_) => vec![text[word.start - 2]],
                    None => Vec::new(),
                };
                let end =
                    if is_call { syntax.bytes(&syntax.group(index + 1)).end } else { word.end };
                let block = text[end..]
                    .trim_ascii_start()
                    .get(..1)
                    .filter(|next| b"{[(".contains(&next[0]));
                places.push(Place {
                    field: field.clone(),
                    word,
                    end,
                    owner,
                    operand: block.map(<[u8]>::to_vec).or(operand.clone()),
                });
            }
        }
        places
    }
}
