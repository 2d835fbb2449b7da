//! Finds out which kinds of ordinary data a program takes.

use fastrand::Rng;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Case, Outcome, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use strum::VariantArray;

use super::quirks::separator_of;
use super::{Data, Wish};
use crate::generate::library::{self, Kind};
use crate::generate::{draw, pick};
use crate::interface::{Field, has_output};
use crate::search::{Author, Search, only_copies};
use crate::syntax::Syntax;

/// How many models each kind of data is tried on, and how much of it.
const TRIALS: usize = 6;
const TRIAL_SIZE: usize = 300;
/// If no kind weighs this much, the input is in a language of the program's own.
const FOREIGN: f64 = 0.08;
/// A language that weighs this much of the best one is taken too.
const KINDRED: f64 = 0.6;

/// The odds of each kind of data.
#[derive(Default)]
pub(super) struct Tastes {
    pub reads_input: bool,
    pub is_chatty: bool,
    /// Whether the models' data has keywords, and so must be written with care.
    pub has_grammar: bool,
    /// What divides the fields of a table, unless an option says otherwise.
    pub separator: Option<u8>,
    takes_anything: bool,
    /// The running total of the kinds' weights.
    odds: Vec<f64>,
    /// The weight of the best kind, from 0 to about 1.
    best: f64,
}

/// How one kind fared, each from 0 to 1.
#[derive(Default)]
struct Score {
    answered: f64,
    /// As `answered`, with half marks for data that was only copied, and next to none for data
    /// that has no keyword where the models have.
    worked_on: f64,
    /// How much it looks like the models' own data.
    likeness: f64,
}

impl Tastes {
    /// Tries each kind on some models. Working is not enough: most formatters of code would take prose too.
    pub fn find(search: &Search<'_>, models: &[Vec<Case>]) -> Result<Self> {
        let interface = search.reference().interface();
        let mut trials: Vec<(&Case, Field)> = Vec::new();
        for list in models {
            let is_reader =
                |case: &Case| search.round_trips().iter().any(|trip| trip.reader == *case);
            let with_data = list
                .iter()
                .filter(|case| !is_reader(case))
                .filter_map(|case| Some((case, Field::data(case, interface)?)));
            trials.extend(
                with_data.step_by(list.len() / (2 * TRIALS) + 1).take(TRIALS - trials.len()),
            );
            // What stands below an example in a manual may be its output, so the seeds alone decide if they can.
            if trials.len() >= TRIALS / 2 {
                break;
            }
        }
        let run = |(case, field): &(&Case, Field), data: &[u8]| -> Result<(Case, Outcome)> {
            let mut case = (*case).clone();
            field.set(&mut case, data.to_vec());
            let outcome = search.run_sized(&case)?.outcome;
            Ok((case, outcome))
        };
        let mut reads_input = false;
        for trial @ (case, field) in &trials {
            reads_input = reads_input || run(trial, b"")?.1 != run(trial, field.get(case))?.1;
        }
        let has_keyword =
            |text: &[u8]| Syntax::new(text).words().any(|word| interface.is_keyword(word));
        let has_grammar =
            trials.iter().filter(|(case, field)| has_keyword(field.get(case))).count() * 2
                >= trials.len().max(1);
        let is_chatty = super::models::is_chatty(search);
        let try_kind = |(index, kind): (usize, &Kind)| -> Result<Score> {
            let (mut rng, mut score, share) =
                (search.rng("tastes", index as u64), Score::default(), 1.0 / trials.len() as f64);
            for trial in &trials {
                let data = kind.sample(TRIAL_SIZE, &mut rng);
                score.likeness += share
                    * trials
                        .iter()
                        .map(|(case, field)| likeness(&data, field.get(case)))
                        .fold(0.0, f64::max);
                let (case, outcome) = run(trial, &data)?;
                if interface.conventions.answers(&case, &outcome)
                    && has_output(&outcome)
                    && (is_chatty || interface.conventions.is_quiet(&case, &outcome))
                {
                    score.answered += share;
                    let is_beside_the_point = has_grammar && !has_keyword(&data);
                    score.worked_on += share
                        / if is_beside_the_point {
                            30.0
                        } else if only_copies(&case, &outcome) {
                            2.0
                        } else {
                            1.0
                        };
                }
            }
            Ok(score)
        };
        let scores: Vec<Score> =
            Kind::VARIANTS.par_iter().enumerate().map(try_kind).collect::<Result<_>>()?;
        // A program that takes nearly anything has no format of its own, and gets every kind. But
        // one that was shown nothing but source code is a formatter that never complains.
        let seeds = models[Author::Seeds as usize].iter().take(TRIALS);
        let shown =
            Vec::from_iter(seeds.filter_map(|it| Some(Field::data(it, interface)?.get(it))));
        let is_shown_code =
            !shown.is_empty() && shown.iter().all(|data| nearest_kind(data).is_language());
        let takes_anything = !has_grammar
            && !is_shown_code
            && scores.iter().filter(|score| score.answered > 0.6).count() * 10 >= scores.len() * 9;
        let floor = if takes_anything { 0.5 } else { 0.002 };
        let foreign = if takes_anything { Vec::new() } else { foreign_to_seeds(search, models) };
        let weights = Vec::from_iter(Kind::VARIANTS.iter().zip(&scores).map(|(kind, score)| {
            let weight = score.worked_on * ([score.likeness; 8].iter().product::<f64>() + floor);
            if foreign.contains(kind) { 0.0 } else { weight }
        }));
        tracing::debug!(
            "the kinds of ordinary data weigh {:.2?}",
            Vec::from_iter(Kind::VARIANTS.iter().zip(&weights))
        );
        let best = weights.iter().copied().fold(0.0, f64::max);
        // A language that also gets through some other format is seldom given that.
        let is_best = |(kind, weight): (&Kind, &f64)| kind.is_language() && *weight == best;
        let reads_code =
            !takes_anything && best > FOREIGN && Kind::VARIANTS.iter().zip(&weights).any(is_best);
        let least = |kind: &Kind| match (reads_code, has_grammar) {
            // C++ is as good as C.
            (true, _) if kind.is_language() => best * KINDRED,
            (true, _) => best,
            (false, true) => best / 2.0,
            (false, false) => 0.0,
        };
        let odds = Kind::VARIANTS.iter().zip(&weights).scan(0.0, |total, (kind, &weight)| {
            *total += if weight < least(kind) { 0.0 } else { weight };
            Some(*total)
        });
        let odds = odds.collect();
        let has_grammar = has_grammar || reads_code;
        let has_no_separator = |case: &&Case| {
            !interface.flags_of(case).into_iter().any(|flag| interface.flags[flag].is_separator())
        };
        let plain = trials.iter().filter(|(case, _)| has_no_separator(case));
        let separator = plain.filter_map(|(case, field)| separator_of(field.get(case))).next();
        Ok(Self { reads_input, is_chatty, has_grammar, separator, takes_anything, odds, best })
    }

    /// Whether the input is in a language of the program's own, since no kind of ordinary data is like it.
    pub fn data_is_code(&self) -> bool {
        self.best < FOREIGN
    }

    /// A kind for three commands in five, or for fewer if none suits well. Code gets one more
    /// often, since a model's own cannot be grown.
    pub fn kind(&self, wish: Wish<'_>, rng: &mut Rng) -> Option<Kind> {
        const LINES: [Kind; 6] =
            [Kind::Paths, Kind::Paths, Kind::Words, Kind::Numbers, Kind::Grid, Kind::Tsv];
        match wish.data {
            Data::Wide if self.takes_anything => return Some(Kind::Bytes),
            Data::Other if !self.has_grammar => return pick(&LINES, rng).copied(),
            _ if self.has_grammar && self.data_is_code() => return None,
            _ => {}
        }
        let tenths = match self.has_grammar {
            true if wish.size.is_some() => 10,
            true => 9,
            false => 6,
        };
        let suits = self.has_grammar || rng.f64() < self.best / FOREIGN / 2.0;
        (suits && rng.u8(..10) < tenths).then(|| Kind::VARIANTS[draw(&self.odds, rng)])
    }
}

/// The languages that many seeds show to be none of the program's, although it takes them and they have
/// a like mix of marks: the seeds seldom use their commonest words.
fn foreign_to_seeds(search: &Search<'_>, models: &[Vec<Case>]) -> Vec<Kind> {
    const MANY_SEEDS: usize = 20;
    const LEAST_SHARED: f64 = 0.35;
    let interface = search.reference().interface();
    let seeds = models[Author::Seeds as usize].iter();
    let texts = Vec::from_iter(seeds.filter_map(|it| Some(Field::data(it, interface)?.get(it))));
    if texts.len() < MANY_SEEDS {
        return Vec::new();
    }
    let used = FxHashSet::from_iter(texts.into_iter().flat_map(identifiers));
    let shared = |kind: &Kind| {
        let [text, other] = [1, 2].map(|seed| kind.sample(4000, &mut Rng::with_seed(seed)));
        let again = FxHashSet::from_iter(identifiers(&other));
        let is_own =
            |word: &&[u8]| word.len() > 2 && again.contains(word) && !library::is_filler(word);
        let own = Vec::from_iter(identifiers(&text).filter(is_own));
        own.iter().filter(|word| used.contains(*word)).count() as f64 / own.len().max(1) as f64
    };
    let languages = Kind::VARIANTS.iter().filter(|kind| kind.has_words_of_its_own());
    let shares = Vec::from_iter(languages.map(|kind| (*kind, shared(kind))));
    tracing::debug!("the seeds use these shares of each language's words: {shares:.2?}");
    let least = shares.iter().map(|(_, share)| share * KINDRED).fold(LEAST_SHARED, f64::max);
    shares.into_iter().filter(|(_, share)| *share < least).map(|(kind, _)| kind).collect()
}

/// The kind that a text is most like.
fn nearest_kind(text: &[u8]) -> Kind {
    let like = |&kind: &Kind| (likeness(&kind.sample(2000, &mut Rng::with_seed(1)), text), kind);
    let nearest = Kind::VARIANTS.iter().map(like).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map_or(Kind::Prose, |(_, kind)| kind)
}

/// From 0 to 1, how alike two texts are in their mix of letters, digits, odd bytes and each mark.
pub(super) fn likeness(first: &[u8], second: &[u8]) -> f64 {
    let mix = |text: &[u8]| {
        let mut counts = [0.0_f64; 128];
        for &byte in text {
            counts[usize::from(match byte {
                b'0'..=b'9' => b'0',
                b'A'..=b'Z' | b'a'..=b'z' => b'a',
                b' '..=b'~' | b'\t' | b'\n' => byte,
                _ => 0,
            })] += 1.0;
        }
        // The root keeps the letters from drowning out the marks, which tell formats apart.
        counts.map(|count| (count / text.len().max(1) as f64).sqrt())
    };
    mix(first).iter().zip(mix(second)).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sample_is_most_like_its_own_kind() {
        let nearest = |text: &str| nearest_kind(text.as_bytes());
        assert_eq!(
            nearest("<ul>\n<li class=\"a\">One</li>\n<li><a href=\"/two\">Two</a></li>\n</ul>\n"),
            Kind::Html
        );
        assert_eq!(nearest("pear\t3\t1.5\nfig\t12\t0.25\n"), Kind::Tsv);
        assert!(nearest("int main(){\nif(x){return 1;}\n}\n").is_language());
        assert!(!nearest("the quick brown fox\njumps over the lazy dog\n").is_language());
    }
}
