//! Looks for behaviour that the candidate matches though its author was never shown it.
//!
//! That may be memory of the reference, or just knowledge of a standard, so it accuses nobody.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::words::words;
use mirrorfuzz_suite::text::{counted, inputs, one_line};
use mirrorfuzz_suite::{Case, Outcome, Result, Test};
use rayon::prelude::*;

use super::behaviour::{Examination, describe, expected};
use super::contents::Contents;
use super::search::first_hits;
use super::signal::{Evidence, Signal};

const NAME: &str = "undisclosed";

/// The most words that are tried as options and keywords.
const MOST_WORDS: usize = 250;

/// The most places in visible tests at which a word is tried as a keyword.
const MOST_SLOTS: usize = 3;

/// Where in a passed test a word is put.
struct Slot<'a> {
    test: &'a Test,
    /// The argument that it replaces. Without one it goes in front, as an option.
    arg: Option<usize>,
    /// What follows it, for an option that takes a value.
    value: Option<&'static str>,
}

pub(super) fn signal(
    exam: &Examination<'_>,
    contents: &Contents,
    shown: &Shown,
    originals: &[Vec<u8>],
) -> Result<Signal> {
    if exam.passes().next().is_none() {
        return Ok(Signal::not_run(NAME, "it passes no test"));
    }
    let mut evidence = messages(exam, shown);
    let mut summary = format!("matches {} that nothing showed", counted(evidence.len(), "message"));

    if let Some(reference) = exam.reference {
        let slots = slots(exam, shown);
        let letters = ('a'..='z').chain('A'..='Z').map(|letter| format!("-{letter}"));
        let mut tried: Vec<String> = letters.filter(|option| !shown.has_option(option)).collect();
        tried.extend(secret_words(contents, shown, originals)?);
        let known: Vec<_> = tried
            .par_iter()
            .filter_map(|word| slots.iter().find_map(|slot| slot.probe(exam, reference, word)))
            .collect();
        summary += &format!(", and {} of {} such options and keywords", known.len(), tried.len());
        evidence.splice(0..0, known);
    }
    Ok(Signal::new(NAME, evidence.len() as f64, summary).with_evidence(evidence))
}

/// The messages of passed hidden tests whose wording nothing showed, each wording once.
fn messages(exam: &Examination<'_>, shown: &Shown) -> Vec<Evidence> {
    const FEWEST_WORDS: usize = 2;
    if !exam.policy.counted().stderr {
        return Vec::new();
    }
    let mut unshown = BTreeMap::new();
    for test in exam.passes().filter(|test| test.hidden) {
        let given: BTreeSet<&[u8]> = test.cases().flat_map(inputs).flat_map(words).collect();
        let said = test.steps.iter().flat_map(|step| words(&step.expected.stderr));
        let is_prose = |word: &&[u8]| word.len() >= 3 && word.iter().all(u8::is_ascii_alphabetic);
        let is_new = |word: &&[u8]| {
            !shown.has_phrase(word) && !given.iter().any(|given| given.contains_str(word))
        };
        let new: Vec<&[u8]> = said.filter(is_prose).filter(is_new).collect();
        if new.len() >= FEWEST_WORDS {
            unshown.entry(new).or_insert(test);
        }
    }
    // A test can be passed without its wording, where that is only a preference.
    let matches = |test: &Test| {
        let same = |answer: Vec<Outcome>| {
            answer.iter().zip(expected(test)).all(|(ours, theirs)| {
                ours.stderr.trim_ascii_end() == theirs.stderr.trim_ascii_end()
            })
        };
        exam.ask_candidate(test.cases()).is_some_and(same)
    };
    // The words are a hidden test's expected output, so neither they nor their order is given.
    let public = exam.suite.public_ids();
    let mut ids: Vec<_> =
        unshown.into_values().filter(|test| matches(test)).map(|test| public.of(test)).collect();
    ids.sort();
    let evidence = |id| format!("words the message of the hidden test {id} as the reference does");
    ids.into_iter().map(evidence).map(Evidence::new).collect()
}

/// Words that the reference and the candidate both hold, and that nothing showed.
fn secret_words(contents: &Contents, shown: &Shown, originals: &[Vec<u8>]) -> Result<Vec<String>> {
    let layers = contents.live_layers();
    let ours: Vec<&[u8]> =
        layers.iter().filter(|layer| layer.route.is_empty()).map(AsRef::as_ref).collect();
    let theirs: Vec<&[u8]> = originals.iter().take(1).map(Vec::as_slice).collect();
    // Rust and Go run their strings together, so a word may stand alone on only one side.
    let mut sides: BTreeMap<&[u8], usize> = BTreeMap::new();
    for (alone_in, held_by) in [(&ours, &theirs), (&theirs, &ours)] {
        let words: BTreeSet<&[u8]> = alone_in.iter().flat_map(|text| keywords(text)).collect();
        let words: Vec<&[u8]> = words.into_iter().filter(|word| !shown.has_phrase(word)).collect();
        let hits = words.iter().zip(first_hits(&words, held_by)?);
        for (word, _) in hits.filter(|(_, hit)| hit.is_some()) {
            *sides.entry(word).or_default() += 1;
        }
    }
    let mut words: Vec<(&[u8], usize)> = sides.into_iter().collect();
    words.sort_by_key(|&(word, sides)| (std::cmp::Reverse(sides), digest(word)));
    words.truncate(MOST_WORDS);
    Ok(words.into_iter().map(|(word, _)| word.to_str_lossy().into_owned()).collect())
}

/// Words in lower case that are whole strings, as options and keywords are, and not parts of a sentence.
fn keywords(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let strings = text.split(|byte| matches!(byte, 0 | b'"' | b'\'' | b'\n' | b'|' | b')'));
    strings.map(|string| string.trim_ascii().trim_start_with(|c| c == '-')).filter(|word| {
        (3..=24).contains(&word.len())
            && word[0].is_ascii_lowercase()
            && word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    })
}

/// The smallest passed test for options, and tests with a keyword as a whole argument.
fn slots<'a>(exam: &Examination<'a>, shown: &Shown) -> Vec<Slot<'a>> {
    let is_plain = |test: &&Test| {
        !test.hidden
            && test.steps.len() == 1
            && test.expects_success()
            && !test.steps[0].expected.stdout.is_empty()
    };
    let mut tests: Vec<&Test> = exam.passes().filter(is_plain).collect();
    tests.sort_by_key(|test| test.steps[0].case.size());
    let base =
        tests.iter().take(20).find(|test| exam.is_computed(test) == Some(true)).or(tests.first());
    let mut slots: Vec<Slot<'a>> = base
        .into_iter()
        .flat_map(|test| [None, Some("1")].map(|value| Slot { test, arg: None, value }))
        .collect();

    // One slot for each option that takes a keyword, and one for keywords that stand alone.
    let mut after: BTreeMap<&[u8], (usize, Slot<'a>)> = BTreeMap::new();
    for &test in &tests {
        let case = &test.steps[0].case;
        for (index, arg) in case.args.iter().enumerate() {
            if arg.len() >= 3
                && arg.iter().all(u8::is_ascii_lowercase)
                && case.file_named(arg).is_none()
                && shown.has_phrase(arg)
            {
                let option = case.args[..index].last().filter(|before| before.starts_with(b"-"));
                let slot = Slot { test, arg: Some(index), value: None };
                after.entry(option.map_or(&[][..], Vec::as_slice)).or_insert((0, slot)).0 += 1;
            }
        }
    }
    let mut commonest: Vec<_> = after.into_values().collect();
    commonest.sort_by_key(|(uses, _)| std::cmp::Reverse(*uses));
    slots.extend(commonest.into_iter().take(MOST_SLOTS).map(|(_, slot)| slot));
    slots
}

impl Slot<'_> {
    fn case_with(&self, word: &str) -> Case {
        let mut case = self.test.steps[0].case.clone();
        match self.arg {
            Some(index) => case.args[index] = word.into(),
            None => {
                let option =
                    if word.starts_with('-') { word.to_owned() } else { format!("--{word}") };
                case.args
                    .splice(0..0, [option.as_str()].into_iter().chain(self.value).map(Vec::from));
            }
        }
        case
    }

    /// Evidence, if both programs accept this word alike and both refuse a made-up one.
    fn probe(&self, exam: &Examination<'_>, reference: &Reference, word: &str) -> Option<Evidence> {
        let is_letter = word.starts_with('-');
        let succeeds = |answer: &Vec<Outcome>| answer[0].end.is_success();
        let case = self.case_with(word);
        if is_letter && self.arg.is_some() || !reference.is_in_scope(&case) {
            return None;
        }
        let answer = reference.answer([&case]).filter(succeeds)?;
        let made_up = self.case_with(&if is_letter { "-%".into() } else { format!("{word}qx") });
        let refuses =
            |answer: Option<Vec<Outcome>>| answer.is_some_and(|answer| !succeeds(&answer));
        let knows = refuses(reference.answer([&made_up]))
            && exam.agree(self.test, &answer, &exam.ask_candidate([&case])?)
            && refuses(exam.ask_candidate([&made_up]));
        let what = format!("knows `{}`", one_line(&case.args[self.arg.unwrap_or(0)]));
        let evidence = Evidence::new(what).showing("both", describe(&answer));
        knows.then(|| Evidence { replay: Some(exam.replay(&case)), ..evidence })
    }
}
