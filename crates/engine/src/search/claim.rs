//! Points that one run cannot show, and that take a control run to confirm.
//!
//! A word is a keyword if misspelling it makes the program fail, or if it does something that no
//! misspelling does, as the name of a built-in variable may. Two options meet if dropping
//! either changes the outcome. Coverage sees neither: a built-in may be written in the program's
//! own language, and two options may share no code.

use fastrand::Rng;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Case, Outcome, Result};
use rustc_hash::FxHashMap;

use super::{Point, Rank, Search};
use crate::interface::{Field, MAX_SCAN, Part, Slot, has_output, rename_word};
use crate::syntax::Syntax;

/// With more options than this, a test no longer reads as being about any two.
const MAX_OPTIONS: usize = 4;

/// What a control run showed.
pub(super) struct Claim {
    pub point: Point,
    pub holds: bool,
    pub keyword: Option<(Vec<u8>, Slot)>,
}

/// How often each claim has failed. One that keeps failing is tested ever more rarely.
#[derive(Default)]
pub(super) struct Doubts(FxHashMap<Point, u32>);

impl Doubts {
    pub fn record(&mut self, point: Point) {
        *self.0.entry(point).or_default() += 1;
    }

    fn worth_testing(&self, point: Point, rng: &mut Rng) -> bool {
        self.0.get(&point).is_none_or(|&failures| rng.u32(..1 << (2 * failures).min(12)) == 0)
    }
}

/// A word that is mere text in the data may yet be a keyword in the script.
fn doubt(word: &[u8], slot: Slot) -> Point {
    Point::hashed(Rank::Word, (word, slot == Slot::Operand(0)))
}

impl Search<'_> {
    /// Tests at most one open claim about a case that succeeded.
    pub(super) fn test_claim(
        &self,
        case: &Case,
        outcome: &Outcome,
        rng: &mut Rng,
        trace: &mut Trace,
    ) -> Result<Option<Claim>> {
        let mut control = |case: &Case| {
            self.observer.run(case, &self.observer.world, trace).map(|run| run.outcome)
        };
        let fields = Field::all(case, self.reference().interface());
        if let Some((word, slot)) = self.open_word(case, &fields, rng) {
            let mut misspelt = |start: &[u8], end: &[u8]| -> Result<(bool, Outcome)> {
                let mut misspelt = case.clone();
                rename_word(
                    &mut misspelt,
                    &fields,
                    &word,
                    &[start, &word[start.len()..], end].concat(),
                );
                let other = control(&misspelt)?;
                let conventions = &self.reference().interface().conventions;
                Ok((other.end != outcome.end || !conventions.answers(&misspelt, &other), other))
            };
            // Capitals may be digits, as in `FF`, where small letters are none.
            let start = if word.iter().any(u8::is_ascii_lowercase) { b"zq" } else { b"ZQ" };
            let holds = match misspelt(start, b"")? {
                // To a program whose commands are single letters, `clear` is only `c`.
                (true, _) => {
                    misspelt(b"", b"zq").map(|(fails, other)| fails || !other.stderr.is_empty())?
                }
                (false, other) => {
                    other != *outcome
                        && word.len() > 2
                        && has_output(&other)
                        && misspelt(b"aj", b"")?.1 == other
                }
            };
            // What may be written with a space in it is two things, as a command and its label are.
            let mut split = case.clone();
            rename_word(&mut split, &fields, &word, &[&word[..1], b" ", &word[1..]].concat());
            let holds = holds && control(&split)? != *outcome;
            return Ok(Some(Claim {
                point: if holds {
                    Point::hashed(Rank::Word, word.as_slice())
                } else {
                    doubt(&word, slot)
                },
                holds,
                keyword: Some((word, slot)),
            }));
        }
        let Some((point, pair)) = self.open_pair(case, rng) else { return Ok(None) };
        let mut holds = true;
        for part in pair {
            let mut without = case.clone();
            without.args.drain(part.args);
            holds = holds && control(&without)? != *outcome;
        }
        Ok(Some(Claim { point, holds, keyword: None }))
    }

    fn open_word(&self, case: &Case, fields: &[Field], rng: &mut Rng) -> Option<(Vec<u8>, Slot)> {
        // Any change spoils a compressed stream, and the name of an option is no keyword.
        let is_binary = self.corpus.takes_binary_input();
        let has_words = |field: &&Field| {
            !(is_binary && field.is_stream()
                || field.get(case).starts_with(b"--") && !field.is_stream())
        };
        // Nor is the name of a file, although the program fails if that is misspelt.
        let names_a_file = |word: &[u8]| {
            case.files.keys().any(|path| identifiers(path.as_bytes()).any(|it| it == word))
        };
        fields.iter().rev().filter(has_words).find_map(|field| {
            let text = field.get(case);
            let is_open = |word: &&[u8]| {
                word.len() > 1
                    && !self.reference().interface().is_keyword(word)
                    && self.doubts.worth_testing(doubt(word, field.slot), rng)
                    && self.reference().interface().is_word(word)
                    && !names_a_file(word)
            };
            Syntax::new(&text[..text.len().min(MAX_SCAN)])
                .words()
                .find(is_open)
                .map(|word| (word.to_vec(), field.slot))
        })
    }

    fn open_pair(&self, case: &Case, rng: &mut Rng) -> Option<(Point, [Part; 2])> {
        let mut options = self.reference().interface().parse(&case.args);
        options.retain(|part| part.flags().count() == 1);
        if !(2..=MAX_OPTIONS).contains(&options.len()) {
            return None;
        }
        rng.shuffle(&mut options);
        let [first, second] = [0, 1].map(|index| options[index].flags().next());
        let point = Point::hashed(Rank::Pair, (first.min(second), first.max(second)));
        let is_open = first != second
            && !self.corpus.has_seen(point)
            && self.doubts.worth_testing(point, rng);
        is_open.then(|| (point, [options[0].clone(), options[1].clone()]))
    }
}
