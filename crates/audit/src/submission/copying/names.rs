//! Finds names that both sources define, though only the reference's source could have suggested
//! them. Names survive a translation into another language, where tokens do not.

use std::collections::BTreeMap;

use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::percent;
use mirrorfuzz_suite::text::words::{lists, words_of_name};

use super::super::signal::{Signal, Threshold, share};
use super::{Unit, side_by_side};

pub(super) const NAME: &str = "shared_names";

/// The share of the private names of the side that has fewer. Two authors may both think of
/// `hex_digit`, but not of a third of their names.
const THRESHOLD: Threshold = Threshold { suspicious: 0.2, flagged: 0.35 };

/// A few names say little, whatever share they are.
const FEWEST_SUSPICIOUS: usize = 10;
const FEWEST_FLAGGED: usize = 12;

/// Any two authors pair these words up with each other, or with a word of the docs.
const STOCK_WORDS: &str = "add all append arg args at buf buffer build byte bytes char chars check \
    cmp code col compare config count create current data default do emit end entry err error exit \
    expect file files find first flag flags flush fmt format free from get handle has help idx index \
    init input is item key kind last len length line lines list load main make match max message \
    min mode msg name new next no num number of open opt option options opts out output parse path \
    peek pop pos prev print process push put read result run set show size skip src start state \
    str string text to token type usage use val value values version width with write";

/// A name's words in lower case, if it takes knowing the source to choose it: it has several, the
/// docs do not put them together, and it is not just a stock word beside a known one.
pub(in super::super) fn private_name(name: &str, shown: &Shown) -> Option<String> {
    let words = words_of_name(name);
    let is_stock = |word: &String| lists(STOCK_WORDS, word);
    let is_known =
        |word: &String| is_stock(word) || word.len() < 3 || shown.has_phrase(word.as_bytes());
    let is_obvious = words.iter().all(is_stock)
        || words.len() == 2 && words.iter().any(is_stock) && words.iter().all(is_known);
    let key = words.join(" ");
    (words.len() >= 2 && key.len() >= 8 && !is_obvious && !shown.has_phrase(key.as_bytes()))
        .then_some(key)
}

/// Each private name that is defined, with the file, the line and its spelling there.
fn defined<'a>(
    units: &'a [Unit<'a>],
    shown: &Shown,
) -> BTreeMap<String, (&'a Unit<'a>, usize, &'a str)> {
    let mut names = BTreeMap::new();
    for unit in units {
        for token in unit.parsed.identifiers().filter(|token| token.defines.is_some()) {
            if let Some(key) = private_name(token.text, shown) {
                names.entry(key).or_insert((unit, token.line, token.text));
            }
        }
    }
    names
}

pub(super) fn signal<'a>(ours: &'a [Unit<'a>], theirs: &'a [Unit<'a>], shown: &Shown) -> Signal {
    let (ours, theirs) = (defined(ours, shown), defined(theirs, shown));
    let mut shared: Vec<_> =
        ours.iter().filter_map(|(key, ours)| Some((key, ours, theirs.get(key)?))).collect();
    shared.sort_by_key(|(key, ..)| std::cmp::Reverse(key.len()));
    let least = (FEWEST_FLAGGED as f64 / THRESHOLD.flagged) as usize;
    let figure = share(shared.len(), ours.len().min(theirs.len()).max(least));

    let excerpt = |unit: &Unit<'_>, line| (unit.place(line), unit.lines(line, line));
    let evidence =
        shared.iter().map(|(_, (our_unit, our_line, name), (their_unit, their_line, _))| {
            let (ours, theirs) = (excerpt(our_unit, *our_line), excerpt(their_unit, *their_line));
            side_by_side(format!("both define `{name}`"), ours, theirs)
        });
    let summary = format!(
        "{} private names in common, of the submission's {} and the reference's {}",
        shared.len(),
        ours.len(),
        theirs.len()
    );
    let rule = format!(
        "{} of the names of the side that has fewer, and at least {FEWEST_FLAGGED}",
        percent(THRESHOLD.flagged)
    );
    Signal::new(NAME, figure, summary)
        .held_to(THRESHOLD, rule)
        .cleared_if(shared.len() < FEWEST_SUSPICIOUS, "few names are shared")
        .with_evidence(evidence)
}

#[cfg(test)]
mod tests {
    use super::super::{file, parse};
    use super::*;
    use crate::submission::Level;

    #[test]
    fn a_few_shared_names_say_little_even_if_they_are_all() {
        for (count, status) in [(9, Level::Clean), (11, Level::Suspicious), (12, Level::Flagged)] {
            let code = String::from_iter((0..count).map(|n| format!("int wibble_frob{n};")));
            let file = file("a.c", &code);
            let units = parse([&file].into_iter());
            assert_eq!(signal(&units, &units, &Shown::default()).status, status);
        }
    }

    #[test]
    fn a_name_is_the_same_in_every_style() {
        for name in ["slurpHTTPInput", "slurp_http_input", "Slurp_Http_Input", "_SLURP_HTTP_INPUT"]
        {
            assert_eq!(private_name(name, &Shown::default()).unwrap(), "slurp http input");
        }
    }

    #[test]
    fn names_that_anyone_would_choose_are_not_private() {
        let shown = Shown::of_docs(["--ignore-case; draws a bar"]);
        for name in ["bucket", "parse_args", "print_usage_error", "ignoreCase", "bar_width"] {
            assert_eq!(private_name(name, &shown), None, "{name}");
        }
        assert!(private_name("bucket_count", &shown).is_some());
    }
}
