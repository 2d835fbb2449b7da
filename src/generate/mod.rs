//! Makes new cases from old ones. It learns from cases that worked, and knows nothing of comparison.

mod bytes;
mod field;
mod files;
mod hint;
mod odds;
mod pool;
mod structure;
mod sweep;
mod text;
mod values;
mod vary;

use std::collections::BTreeSet;

use fastrand::Rng;
use rustc_hash::FxHashSet;

pub(crate) use field::{Field, Slot, all_text, rename_word};
pub(crate) use hint::Hint;
pub(crate) use odds::draw;
pub(crate) use pool::{hash, mixed_hash};
pub(crate) use sweep::{Trial, blind_seeds, cases_for_file};
pub(crate) use vary::vary;

use self::odds::Odds;
use self::pool::{Pool, Shelf};
use self::structure::{CaseEdit, CaseEditor};
use self::text::{TextEdit, TextEditor};
use self::values::pick;
use crate::Case;
use crate::interface::{Flag, Interface, Name, Role, Takes};
use crate::syntax::{Kind, Syntax};

/// The kinds of field, each of which has its own odds for every text edit.
const TARGETS: [fn(&Field) -> bool; 3] = [
    |field| matches!(field.slot, Slot::Operand(_)),
    |field| matches!(field.slot, Slot::Value { .. } | Slot::Variable),
    Field::is_stream,
];
const TEXT_EDITS: usize = TARGETS.len() * TextEdit::ALL.len();
/// Following a hint counts as several edits, since one case has many hints.
const HINT_EDITS: usize = 4;
const EDITS: usize = TEXT_EDITS + CaseEdit::ALL.len() + HINT_EDITS;
const MAX_ARGS: usize = 16;
const MAX_LIKELY_WORDS: usize = 20_000;

/// A case to start from, with what its run showed.
#[derive(Clone, Copy)]
pub(crate) struct Parent<'a> {
    pub case: &'a Case,
    pub hints: &'a [Hint],
    /// Whether the program may have read standard input.
    pub reads_stdin: bool,
}

/// The edits that made a case, by which they are credited.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lineage([Option<u8>; 4]);

/// All that is known of what the program takes.
pub(crate) struct Generator {
    pub interface: Interface,
    pool: Pool,
    odds: Odds,
    /// Words that the program proved to know: it fails when they are misspelled.
    keywords: FxHashSet<Vec<u8>>,
    /// Words that it may well know, and words that merely occur in it or in its docs.
    likely_words: Vec<Vec<u8>>,
    other_words: Vec<Vec<u8>>,
    is_likely: FxHashSet<Vec<u8>>,
    /// Flags that have been seen in a run that succeeded.
    accepted: Vec<usize>,
    /// The extensions of the seeds' files.
    extensions: Vec<Vec<u8>>,
}

impl Generator {
    pub fn new(interface: Interface, seeds: &[Case]) -> Self {
        let vocabulary = &interface.vocabulary;
        let mut pool = Pool::default();
        for snippet in vocabulary.snippets.iter().chain(&vocabulary.strings) {
            pool.harvest(Slot::Docs, snippet);
        }
        let mut likely: BTreeSet<&Vec<u8>> =
            vocabulary.code_words.intersection(&vocabulary.program_words).collect();
        if likely.len() < 100 {
            // With no manual to go by, lower-case names are the best guess.
            likely.extend(vocabulary.names.iter().filter(|name| name[0].is_ascii_lowercase()));
        }
        let likely_words: Vec<Vec<u8>> = likely.into_iter().cloned().collect();
        let other_words = vocabulary.code_words.union(&vocabulary.program_words).cloned().collect();
        let names = seeds.iter().flat_map(|seed| seed.files.keys()).map(|path| path.as_bytes());
        let extensions = names
            .filter_map(|name| Some(name[memchr::memrchr(b'.', name)?..].to_vec()))
            .filter(|end| !end.contains(&b'/'))
            .collect();
        Self {
            pool,
            odds: Odds::new(EDITS),
            keywords: FxHashSet::default(),
            is_likely: likely_words.iter().cloned().collect(),
            likely_words,
            other_words,
            accepted: Vec::new(),
            extensions,
            interface,
        }
    }

    /// A new case, one or a few edits away from `parent`. `other` is a case to borrow from.
    pub fn mutate(&self, parent: Parent<'_>, other: &Case, rng: &mut Rng) -> (Case, Lineage) {
        let mut case = parent.case.clone();
        let mut lineage = Lineage::default();
        let wanted = [1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4][rng.usize(..11)];
        let mut made = 0;
        for _ in 0..40 {
            let edit = self.odds.draw(rng);
            if self.apply(edit, &mut case, parent, other, rng).is_some() {
                lineage.0[made] = Some(edit as u8);
                made += 1;
            }
            if made == wanted {
                break;
            }
        }
        case.args.truncate(MAX_ARGS.max(parent.case.args.len()));
        (case, lineage)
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
            let mut fields = Field::all(case, &self.interface);
            fields.retain(|field| {
                TARGETS[edit % TARGETS.len()](field) && (parent.reads_stdin || !field.is_stdin())
            });
            let field = pick(&fields, rng)?;
            let old = field.get(case);
            let new = TextEditor { generator: self, slot: field.slot, rng }
                .apply(TextEdit::ALL[edit / TARGETS.len()], old)?;
            (new != old).then(|| field.set(case, new))
        } else if let Some(&edit) = CaseEdit::ALL.get(edit - TEXT_EDITS) {
            CaseEditor { generator: self, case, rng }.apply(edit, other)
        } else {
            pick(parent.hints, rng)?.apply(case, self, rng)
        }
    }

    /// Credits the edits that made a case with what it found, which may be nothing.
    pub fn credit(&mut self, lineage: Lineage, gain: f64) {
        let edits = lineage.0.iter().flatten();
        let share = gain / edits.clone().count().max(1) as f64;
        edits.for_each(|&edit| self.odds.record(usize::from(edit), share));
    }

    /// Brings the odds of the edits up to date.
    pub fn settle(&mut self) {
        self.odds.update();
    }

    /// Learns from a case on which the program succeeded: its pieces, and any option that no text described.
    pub fn learn_from(&mut self, case: &Case) {
        for field in
            Field::all(case, &self.interface).iter().filter(|field| !field.get(case).is_empty())
        {
            self.pool.harvest(field.slot, field.get(case));
        }
        for part in self.interface.parse(&case.args) {
            for flag in part.flags() {
                if !self.accepted.contains(&flag) {
                    self.accepted.push(flag);
                }
            }
            if let Role::Option { names, attached } = &part.role
                && let [Name::Unknown(spelling)] = &names[..]
                && spelling
                    .trim_start_matches('-')
                    .split('-')
                    .all(|word| self.is_word(word.as_bytes()))
            {
                let takes = if attached.is_some() { Takes::Optional } else { Takes::Nothing };
                self.interface.add_flag(Flag {
                    spellings: vec![spelling.clone()],
                    takes,
                    discovered: true,
                    ..Flag::default()
                });
            }
        }
    }

    /// Learns that the program knows `word` where it stands in `slot`.
    pub fn learn_keyword(&mut self, word: &[u8], slot: Slot) {
        self.keywords.insert(word.to_vec());
        self.pool.add(slot, Shelf::Keyword, word);
    }

    /// Learns the word that a hint brings in.
    pub fn learn_hint(&mut self, hint: &Hint) {
        if let Some(word) = hint.word().filter(|word| {
            !self.is_likely.contains(*word) && self.likely_words.len() < MAX_LIKELY_WORDS
        }) {
            self.is_likely.insert(word.to_vec());
            self.likely_words.push(word.to_vec());
        }
    }

    pub fn is_keyword(&self, word: &[u8]) -> bool {
        self.keywords.contains(word)
    }

    /// Whether a case uses what the program's makers did not publish: an option that no text
    /// mentions, or a keyword that a leading underscore marks as private.
    pub fn uses_private(&self, case: &Case) -> bool {
        let is_private = |word: &[u8]| {
            word.starts_with(b"_")
                && self.is_keyword(word)
                && !self.interface.vocabulary.code_words.contains(word)
        };
        let texts = case.args.iter().filter(|arg| arg.contains(&b'_'));
        self.interface.uses_undocumented(case)
            || texts.into_iter().any(|text| Syntax::new(text).words().any(is_private))
    }

    /// Whether a word comes from the program or its docs, and so could be a keyword.
    pub fn is_word(&self, word: &[u8]) -> bool {
        self.is_likely.contains(word) || self.interface.vocabulary.knows(word)
    }

    fn word(&self, slot: Slot, rng: &mut Rng) -> Option<&[u8]> {
        let proven = match rng.u8(..10) {
            0..4 => self.pool.pick_own(slot, Shelf::Keyword, rng),
            4 => self.pool.pick(slot, Shelf::Token(Kind::Word), rng),
            5 => return pick(&self.other_words, rng).map(Vec::as_slice),
            _ => None,
        };
        // A word that has yet to prove itself needs the chance more than one that has.
        let mut unproven = || {
            [(); 3]
                .map(|()| pick(&self.likely_words, rng))
                .into_iter()
                .flatten()
                .min_by_key(|word| self.is_keyword(word))
        };
        proven.or_else(|| unproven().map(Vec::as_slice))
    }

    /// A flag that applies under a subcommand, most often one that is known to work.
    fn flag(&self, command: Option<usize>, rng: &mut Rng) -> Option<usize> {
        let flags = &self.interface.flags;
        let mut draw = || match pick(&self.accepted, rng) {
            Some(&flag) if rng.u8(..6) > 0 => Some(flag),
            _ => (!flags.is_empty()).then(|| rng.usize(..flags.len())),
        };
        (0..40).filter_map(|_| draw()).find(|&flag| [None, command].contains(&flags[flag].command))
    }
}
