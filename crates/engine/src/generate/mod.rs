//! Makes new cases from old ones. It learns from cases that worked, and knows nothing of comparison.

mod bytes;
mod combine;
mod dates;
mod files;
mod form;
mod hint;
pub mod library;
mod memory;
mod odds;
mod pool;
mod structure;
mod sweep;
mod text;
mod twist;
mod values;

pub use dates::{any_time, like_time};
use fastrand::Rng;
pub use form::Frame;
pub use hint::Hint;
pub use memory::Memory;
use mirrorfuzz_oracle::Sink;
use mirrorfuzz_suite::Case;
pub use odds::draw;
use strum::VariantArray;
pub use sweep::{Attempt, blind_seeds, cases_for_file};
pub use twist::{Twist, any_terminal};
pub(crate) use values::boundary_number;
pub use values::{WORDS, pick};

use self::pool::Shelf;
use self::structure::{CaseEdit, CaseEditor};
use self::text::{TextEdit, TextEditor};
use crate::interface::{Field, Interface, Slot};
use crate::syntax::TokenKind;

/// The kinds of field, each of which has its own odds for every text edit.
const TARGETS: [fn(&Field) -> bool; 3] = [
    |field| matches!(field.slot, Slot::Operand(_)),
    |field| matches!(field.slot, Slot::Value { .. } | Slot::Variable),
    Field::is_stream,
];
const TEXT_EDITS: usize = TARGETS.len() * TextEdit::VARIANTS.len();
/// Following a hint counts as several edits, since one case has many hints.
const HINT_EDITS: usize = 4;
const EDITS: usize = TEXT_EDITS + CaseEdit::VARIANTS.len() + HINT_EDITS;
const MAX_ARGS: usize = 16;

/// A case to start from, with what its run showed.
#[derive(Clone, Copy)]
pub struct Parent<'a> {
    pub case: &'a Case,
    pub hints: &'a [Hint],
    /// Whether the program may have read standard input.
    pub reads_stdin: bool,
}

/// The edits that made a case, by which they are credited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lineage([Option<u8>; 4]);

/// Makes cases from what a program is known to take, and from what has worked so far.
#[derive(Clone, Copy)]
pub struct Generator<'a> {
    pub interface: &'a Interface,
    pub memory: &'a Memory,
}

impl<'a> Generator<'a> {
    /// A new case, one or a few edits away from `parent`. `other` is a case to borrow from.
    pub fn mutate(&self, parent: Parent<'_>, other: &Case, rng: &mut Rng) -> (Case, Lineage) {
        let mut case = parent.case.clone();
        // Where nothing can be printed, most edits would change nothing.
        if case.streams.stdout.refuses_writes() && rng.bool() {
            case.streams.stdout = Sink::Pipe;
        }
        let mut lineage = Lineage::default();
        let wanted = [1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4][rng.usize(..11)];
        let mut made = 0;
        for _ in 0..40 {
            let edit = self.memory.odds.draw(rng);
            if self.apply(edit, &mut case, parent, other, rng).is_some() {
                lineage.0[made] = Some(edit as u8);
                made += 1;
            }
            if made == wanted {
                break;
            }
        }
        case.args.truncate(MAX_ARGS.max(parent.case.args.len()));
        case.attributes = case.attributes.of(&case.files);
        (case, lineage)
    }

    /// A case with the data of `donor` before its own, after it, or in its place.
    pub fn with_more_data(&self, case: &Case, donor: &Case, rng: &mut Rng) -> Case {
        let data_of = |case: &Case| Field::place_for_data(case, self.interface);
        let mut richer = case.clone();
        if let Some((own, theirs)) = data_of(case).zip(data_of(donor)) {
            let (old, new) = (own.get(case), theirs.get(donor));
            let parts = [[old, new], [new, old], [new, b""]];
            own.set(&mut richer, parts[rng.usize(..parts.len())].concat());
        }
        richer
    }

    fn apply(
        &self,
        edit: usize,
        case: &mut Case,
        parent: Parent<'_>,
        other: &Case,
        rng: &mut Rng,
    ) -> Option<()> {
        if edit < TEXT_EDITS {
            let mut fields = Field::all(case, self.interface);
            fields.retain(|field| {
                TARGETS[edit % TARGETS.len()](field) && (parent.reads_stdin || !field.is_stdin())
            });
            let field = pick(&fields, rng)?;
            let old = field.get(case);
            let new = TextEditor { generator: *self, slot: field.slot, rng }
                .apply(TextEdit::VARIANTS[edit / TARGETS.len()], old)?;
            (new != old).then(|| field.set(case, new))
        } else if let Some(&edit) = CaseEdit::VARIANTS.get(edit - TEXT_EDITS) {
            CaseEditor { generator: *self, case, rng }.apply(edit, other)
        } else {
            pick(parent.hints, rng)?.apply(case, *self, rng)
        }
    }

    fn word(&self, slot: Slot, rng: &mut Rng) -> Option<&'a [u8]> {
        let proven = match rng.u8(..10) {
            0..4 => self.memory.pool.pick_own(slot, Shelf::Keyword, rng),
            4 => self.memory.pool.pick(slot, Shelf::Token(TokenKind::Word), rng),
            5 => return pick(&self.memory.other_words, rng).map(Vec::as_slice),
            _ => None,
        };
        // A word that has yet to prove itself needs the chance more than one that has.
        let mut unproven = || {
            [(); 3]
                .map(|()| pick(&self.memory.likely_words, rng))
                .into_iter()
                .flatten()
                .min_by_key(|word| self.interface.is_keyword(word))
        };
        proven.or_else(|| unproven().map(Vec::as_slice))
    }

    /// A form from the manual, or a word that the program may know.
    fn form(&self, rng: &mut Rng) -> Option<&'a [u8]> {
        let forms = if rng.u8(..3) > 0 {
            &self.interface.vocabulary.forms.list
        } else {
            &self.memory.likely_words
        };
        pick(forms, rng).map(Vec::as_slice)
    }

    /// A flag that applies under a subcommand, most often one that is known to work.
    fn flag(&self, command: Option<usize>, rng: &mut Rng) -> Option<usize> {
        let flags = &self.interface.flags;
        let mut draw = || match pick(&self.memory.accepted, rng) {
            Some(&flag) if rng.u8(..6) > 0 => Some(flag),
            _ => (!flags.is_empty()).then(|| rng.usize(..flags.len())),
        };
        (0..40).filter_map(|_| draw()).find(|&flag| [None, command].contains(&flags[flag].command))
    }
}
