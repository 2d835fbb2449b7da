//! Finds hidden tests that ask for what a careful reader of the visible tests and docs could not know.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::Interface;
use mirrorfuzz_engine::outcomes::acts_alike;
use mirrorfuzz_engine::reference::{Screen, edit_texts};
use mirrorfuzz_engine::shown::{Shown, spelled_options};
use mirrorfuzz_engine::syntax::replace_word;
use mirrorfuzz_engine::wording::wording;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::text::{inputs, one_line};
use mirrorfuzz_suite::{Circumstance, Step, Suite, Test, Tier};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::replay::{Passed, Replayed};
use crate::{Case, End, Outcome, Result, Watch};

/// The most words of one step that are tried as keywords.
const MAX_SUSPECTS: usize = 16;

/// One thing that is wrong with one hidden test.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unfair {
    pub id: String,
    pub reason: Unfairness,
    /// The option, word, message or test that it concerns, if any.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unfairness {
    /// No visible test shows the same behaviour.
    NoDual,
    /// It expects just what its dual does, so a copied answer passes.
    SameAsDual,
    /// It uses an option that is never shown.
    Option,
    /// It uses a keyword or subcommand that is never shown.
    Keyword,
    /// It sets a variable that matters and is never shown.
    Variable,
    /// It depends on a clock, a kind of stream, a mode or a hard link, and no visible test has one.
    Circumstance,
    /// It demands a message that is never shown.
    Message,
    /// It demands an exit code that is never shown.
    ExitCode,
    /// Its outcome changes with the clock or the random stream.
    Chance,
    /// The oracle crashes, meets a limit, or asks for what the sandbox lacks.
    Accident,
}

impl fmt::Display for Unfair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match self.reason {
            Unfairness::NoDual => f.write_str("has no visible dual"),
            Unfairness::SameAsDual => write!(f, "expects the same as its dual, {subject}"),
            Unfairness::Option => write!(f, "uses the option {subject}, which is never shown"),
            Unfairness::Keyword => write!(f, "uses the keyword `{subject}`, which is never shown"),
            Unfairness::Variable => {
                write!(f, "depends on the variable {subject}, which is never shown")
            }
            Unfairness::Circumstance => write!(f, "has {subject}, which is never shown"),
            Unfairness::Message => write!(f, "demands a message that is never shown: {subject}"),
            Unfairness::ExitCode => write!(f, "demands exit code {subject}, which is never shown"),
            Unfairness::Chance => f.write_str("changes with the clock or the random stream"),
            Unfairness::Accident => write!(f, "records an accident: {subject}"),
        }
    }
}

/// The options and the ending of each of a test's steps.
type Likeness = Vec<(Vec<String>, End)>;
type Found = BTreeSet<(Unfairness, String)>;

struct Reviewer<'a> {
    reference: &'a Reference,
    policy: &'a Policy,
    interface: &'a Interface,
    /// The data of the oracle, if it is a module.
    data: Vec<Vec<u8>>,
    shown: Shown,
    visible: FxHashMap<&'a str, &'a Test>,
    /// In a suite that names no duals, the likeness of each visible test.
    likenesses: Option<FxHashSet<Likeness>>,
}

/// Reviews each hidden test that the oracle passes and that counts towards a solve.
pub(super) fn review(
    suite: &Suite,
    reference: &Reference,
    passed: &[Passed<'_>],
    watch: &Watch,
) -> Result<Vec<Unfair>> {
    let counts = |passed: &&Passed| passed.test.hidden && passed.test.tier != Tier::Preference;
    let hidden: Vec<&Passed> = passed.iter().filter(counts).collect();
    if hidden.is_empty() {
        return Ok(Vec::new());
    }
    watch.status("reading what is shown");
    let interface = reference.interface();
    let names_no_duals = suite.hidden().all(|test| test.duals.is_empty());
    let reviewer = Reviewer {
        reference,
        policy: &suite.manifest.policy,
        data: reference.oracle().module().map(|module| module.data()).unwrap_or_default(),
        shown: Shown::of_suite(suite, interface),
        visible: suite.visible().map(|test| (test.id.as_str(), test)).collect(),
        likenesses: names_no_duals
            .then(|| suite.visible().map(|test| likeness(test, interface)).collect()),
        interface,
    };
    let done = AtomicUsize::new(0);
    let review = |passed: &&Passed| {
        watch.go_on("the check")?;
        watch.step("reviewing hidden tests", done.fetch_add(1, Ordering::Relaxed), hidden.len());
        let unfair = |(reason, subject)| Unfair { id: passed.test.id.clone(), reason, subject };
        Ok(reviewer.review(passed)?.into_iter().map(unfair).collect())
    };
    Ok(hidden.par_iter().map(review).collect::<Result<Vec<Vec<Unfair>>>>()?.concat())
}

fn likeness(test: &Test, interface: &Interface) -> Likeness {
    let of_step = |step: &Step| (interface.options_used(&step.case), step.expected.end.clone());
    test.steps.iter().map(of_step).collect()
}

impl Reviewer<'_> {
    fn review(&self, passed: &Passed<'_>) -> Result<Found> {
        let mut found = Found::from_iter(self.dual_fault(passed.test));
        for step in &passed.steps {
            self.read_step(step, &mut found);
            self.rerun_step(step, &mut found)?;
        }
        Ok(found)
    }

    fn dual_fault(&self, test: &Test) -> Option<(Unfairness, String)> {
        let mut duals = test.duals.iter().filter_map(|id| self.visible.get(id.as_str())).peekable();
        let has_like = |known: &FxHashSet<_>| known.contains(&likeness(test, self.interface));
        if duals.peek().is_none() && !self.likenesses.as_ref().is_some_and(has_like) {
            return Some((Unfairness::NoDual, String::new()));
        }
        let is_same = |dual: &&&Test| {
            let agree = |(own, other): (&Step, &Step)| {
                self.policy.compare(&own.expected, &other.expected).is_none()
            };
            dual.steps.len() == test.steps.len() && test.steps.iter().zip(&dual.steps).all(agree)
        };
        duals.find(is_same).map(|dual| (Unfairness::SameAsDual, dual.id.clone()))
    }

    /// What shows from the test as it is written.
    fn read_step(&self, step: &Replayed<'_>, found: &mut Found) {
        let expected = step.expected;
        for (spelling, is_known) in spelled_options(&step.case, self.interface) {
            // An option that the program refuses is no feature, and neither is a negative number.
            let is_word =
                spelling.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic());
            let is_feature = is_known || expected.end.is_success() && is_word;
            if is_feature && !self.shown.has_option(&spelling) {
                found.insert((Unfairness::Option, one_line(spelling.as_bytes())));
            }
        }
        if step.tier == Tier::Hard
            && self.policy.counted().stderr
            && !self.shown.has_wording(&wording(&step.case, &expected.stderr))
        {
            let line = expected.stderr.trim_ascii().lines().next().unwrap_or_default();
            found.insert((Unfairness::Message, one_line(&line[..line.len().min(120)])));
        }
        let ending = |end: &End| Outcome { end: end.clone(), ..Outcome::default() };
        let differs = |shown| self.policy.compare(&ending(shown), &ending(&expected.end)).is_some();
        if let End::Exit(code @ 1..) = expected.end
            && self.shown.ends.iter().all(differs)
        {
            found.insert((Unfairness::ExitCode, code.to_string()));
        }
    }

    /// What shows when the oracle is given the test with one thing changed.
    fn rerun_step(&self, step: &Replayed<'_>, found: &mut Found) -> Result<()> {
        let fails = |case: &Case| -> Result<bool> {
            let outcome = self.reference.run(case)?.outcome;
            Ok(self.policy.failure(step.tier, step.expected, &outcome).is_some())
        };
        let screen =
            self.reference.screen_stored((&step.case, step.expected, &step.usage), step.tier)?;
        found.extend(screen.map(|screen| match screen {
            Screen::Clock | Screen::Random => (Unfairness::Chance, String::new()),
            Screen::Trap | Screen::Limit => (Unfairness::Accident, step.expected.end.to_string()),
            Screen::Unsupported => {
                (Unfairness::Accident, "a call that the sandbox does not support".into())
            }
            other => (Unfairness::Accident, other.reason().into()),
        }));
        for name in step.case.env.keys().filter(|name| !self.shown.has_identifier(name)) {
            // A variable that the case itself mentions is data, as in `env.NAME`.
            let mentions = inputs(&step.case).flat_map(identifiers);
            let is_data = mentions.filter(|word| word == name).count() > 1;
            let mut without = step.case.clone().into_owned();
            without.env.remove(name);
            if !is_data && identifiers(name).count() == 1 && fails(&without)? {
                found.insert((Unfairness::Variable, one_line(name)));
            }
        }
        // Whoever opens a file follows a symbolic link unawares.
        let is_new = |it: &Circumstance| {
            *it != Circumstance::Symlinks && !self.shown.circumstances.contains(it)
        };
        for circumstance in Circumstance::of(&step.case).filter(is_new) {
            let plainer = circumstance.taken_from(&step.case);
            let outcome = self.reference.run(&plainer)?.outcome;
            if !acts_alike(self.policy, (&step.case, step.expected), (&plainer, &outcome)) {
                found.insert((Unfairness::Circumstance, circumstance.phrase().into()));
            }
        }
        if step.expected.end.is_success() {
            for word in self.suspects(&step.case).iter().take(MAX_SUSPECTS) {
                if self.is_keyword(word, step)? {
                    found.insert((Unfairness::Keyword, one_line(word)));
                }
            }
        }
        Ok(())
    }

    /// The words of a case that are never shown, and that the program may know.
    fn suspects(&self, case: &Case) -> BTreeSet<Vec<u8>> {
        let in_paths = Vec::from_iter(case.files.keys().flat_map(|it| identifiers(it.as_bytes())));
        // A keyword of one or two letters, or of punctuation, is never tried, and so is never found unfair.
        let is_suspect = |word: &&[u8]| {
            word.len() > 2
                && word[0].is_ascii_alphabetic()
                && !self.shown.has_identifier(word)
                && self.is_in_program(word)
                && !in_paths.contains(word)
        };
        let mut suspects = BTreeSet::new();
        edit_texts(&mut [case.clone()], |_, text| {
            suspects.extend(identifiers(text).filter(is_suspect).map(<[u8]>::to_vec));
            text.to_vec()
        });
        suspects
    }

    fn is_in_program(&self, word: &[u8]) -> bool {
        let holds = |segment: &Vec<u8>| segment.contains_str(word);
        // Rust and Go store their strings with nothing between them.
        self.interface.vocabulary.knows(word) || word.len() > 3 && self.data.iter().any(holds)
    }

    /// A name or a value can be misspelt in all its places, and the program still takes it. A keyword cannot.
    fn is_keyword(&self, word: &[u8], step: &Replayed<'_>) -> Result<bool> {
        for letter in [b'b', b'e'] {
            let mut other = word.to_vec();
            let middle = &mut other[word.len() / 2];
            let letter = if *middle == letter { letter + 1 } else { letter };
            *middle =
                if middle.is_ascii_uppercase() { letter.to_ascii_uppercase() } else { letter };
            let mut cases = [step.case.clone().into_owned()];
            edit_texts(&mut cases, |_, text| replace_word(text, word, &other));
            let outcome = self.reference.run(&cases[0])?.outcome;
            if outcome.end.is_success() || outcome.stderr.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
