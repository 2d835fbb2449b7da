//! What a search has learned from the cases that worked: their pieces, and the edits that paid.

use std::collections::BTreeSet;

use mirrorfuzz_suite::Case;

use super::odds::Odds;
use super::pool::{Pool, Shelf};
use super::{EDITS, Hint, Lineage};
use crate::interface::{Field, Flag, Interface, Name, Role, Slot, Takes};

const MAX_LIKELY_WORDS: usize = 20_000;

/// What has worked so far, for new cases to be made of.
pub struct Memory {
    pub(super) pool: Pool,
    pub(super) odds: Odds,
    /// Words that the program may well know, and words that merely occur in it or in its docs.
    pub(super) likely_words: Vec<Vec<u8>>,
    pub(super) other_words: Vec<Vec<u8>>,
    /// Flags that have been seen in a run that succeeded.
    pub(super) accepted: Vec<usize>,
    /// The extensions of the seeds' files.
    pub(super) extensions: Vec<Vec<u8>>,
    /// Whether a case that works has needed a clock of its own.
    pub(super) heeds_clock: bool,
}

impl Memory {
    pub fn new(interface: &mut Interface, seeds: &[Case]) -> Self {
        let vocabulary = &interface.vocabulary;
        let mut pool = Pool::default();
        for snippet in vocabulary.snippets.iter().chain(&vocabulary.strings) {
            pool.harvest(Slot::Docs, snippet);
        }
        let mut likely: BTreeSet<&Vec<u8>> =
            vocabulary.code_words.intersection(&vocabulary.program_words).collect();
        // A manual may list its words with no markup.
        likely.extend(vocabulary.names.iter().filter(|name| vocabulary.doc_words.contains(*name)));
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
        interface.likely_words = likely_words.iter().cloned().collect();
        Self {
            pool,
            odds: Odds::new(EDITS),
            likely_words,
            other_words,
            accepted: Vec::new(),
            extensions,
            heeds_clock: false,
        }
    }

    /// A memory of nothing but the pieces of these cases.
    pub fn of_cases<'a>(interface: &Interface, cases: impl Iterator<Item = &'a Case>) -> Self {
        let mut memory = Self::new(&mut Interface::default(), &[]);
        cases.for_each(|case| memory.harvest(interface, case));
        memory
    }

    fn harvest(&mut self, interface: &Interface, case: &Case) {
        for field in Field::all(case, interface).iter().filter(|field| !field.get(case).is_empty())
        {
            self.pool.harvest(field.slot, field.get(case));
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
    pub fn learn_from(&mut self, interface: &mut Interface, case: &Case) {
        self.harvest(interface, case);
        self.heeds_clock |= case.clock.is_some();
        for part in interface.parse(&case.args) {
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
                    .all(|word| interface.is_word(word.as_bytes()))
            {
                let takes = if attached.is_some() { Takes::Optional } else { Takes::Nothing };
                interface.add_flag(Flag {
                    spellings: vec![spelling.clone()],
                    takes,
                    discovered: true,
                    ..Flag::default()
                });
            }
        }
    }

    /// Learns that the program knows `word` where it stands in `slot`.
    pub fn learn_keyword(&mut self, interface: &mut Interface, word: &[u8], slot: Slot) {
        interface.keywords.insert(word.to_vec());
        self.pool.add(slot, Shelf::Keyword, word);
    }

    /// Learns the word that a hint brings in.
    pub fn learn_hint(&mut self, interface: &mut Interface, hint: &Hint) {
        if let Some(word) = hint.word().filter(|word| {
            !interface.likely_words.contains(*word) && self.likely_words.len() < MAX_LIKELY_WORDS
        }) {
            interface.likely_words.insert(word.to_vec());
            self.likely_words.push(word.to_vec());
        }
    }
}
