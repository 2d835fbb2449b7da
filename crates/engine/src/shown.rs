//! What the docs, the visible tests and the oracle's answers show to whoever writes a rewrite.
//!
//! A hidden test is fair if it asks for nothing else, and an author is suspect who knows much else.

use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_suite::text::words::{identifiers, letter_runs, words};
use mirrorfuzz_suite::text::{inputs, outputs, pattern, without_roff_escapes};
use mirrorfuzz_suite::{Case, Circumstance, End, Outcome, Suite};
use regex::{Regex, bytes};
use rustc_hash::FxHashSet;

use crate::hash::hash;
use crate::interface::{Interface, Name};

/// How far after a mention of exiting a number in the docs is taken for an exit code.
const NEAR: usize = 600;

#[derive(Default)]
pub struct Shown {
    pub docs: Vec<String>,
    /// The ways in which a run may end.
    pub ends: FxHashSet<End>,
    /// What the cases have beyond their texts.
    pub circumstances: FxHashSet<Circumstance>,
    /// The hash of each identifier, as it is spelled.
    identifiers: FxHashSet<u64>,
    /// The hash of each word in lower case, and of each pair of neighbours.
    phrases: FxHashSet<u64>,
    options: FxHashSet<Vec<u8>>,
    /// The runs of letters in each line of a message, and in each paragraph of the docs.
    passages: FxHashSet<Vec<Vec<u8>>>,
}

impl Shown {
    pub fn of_docs(docs: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut shown = Self::default();
        docs.into_iter().for_each(|doc| shown.add_doc(doc.as_ref()));
        shown
    }

    pub fn of_suite(suite: &Suite, interface: &Interface) -> Self {
        let mut shown = Self::of_docs(suite.manifest.docs.values());
        for step in suite.visible().flat_map(|test| &test.steps) {
            shown.add_case(&step.case, interface);
            shown.add_outcome(&step.expected);
        }
        shown
    }

    /// Adds a document. A man page writes `\fB\-\-top\fR` for `--top`, while in other documents a
    /// backslash may be meant, so each is read in both ways.
    pub fn add_doc(&mut self, doc: &str) {
        static EXIT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)\bexit|\breturn (code|value)|\bstatus"));
        for text in [doc, &without_roff_escapes(doc)] {
            self.add_words(text.as_bytes());
            self.add_options(text.as_bytes());
            let lines: Vec<&str> = text.lines().collect();
            for paragraph in lines.split(|line| line.trim().is_empty()) {
                self.add_passage(paragraph.join(" ").as_bytes());
            }
            for mention in EXIT.find_iter(text) {
                let near = &text.as_bytes()[mention.end()..text.len().min(mention.end() + NEAR)];
                let codes = identifiers(near).filter_map(|word| word.to_str().ok()?.parse().ok());
                self.ends.extend(codes.map(End::Exit));
            }
        }
        self.docs.push(doc.to_owned());
    }

    /// Adds a case that the author saw or wrote.
    pub fn add_case(&mut self, case: &Case, interface: &Interface) {
        let options = spelled_options(case, interface).into_iter();
        self.options.extend(options.map(|(spelling, _)| spelling.into()));
        self.circumstances.extend(Circumstance::of(case));
        self.add_words(&bstr::join("\n", inputs(case)));
    }

    pub fn add_outcome(&mut self, outcome: &Outcome) {
        outputs(outcome).for_each(|text| self.add_words(text));
        self.add_options(&outcome.stdout);
        self.add_options(&outcome.stderr);
        outcome.stderr.lines().for_each(|line| self.add_passage(line));
        self.ends.insert(outcome.end.clone());
    }

    fn add_words(&mut self, text: &[u8]) {
        self.identifiers.extend(identifiers(text).map(hash));
        self.phrases.extend(phrases(text));
    }

    /// Takes in text that may describe options, such as a help screen.
    fn add_options(&mut self, text: &[u8]) {
        static OPTION: LazyLock<bytes::Regex> = LazyLock::new(|| {
            bytes::Regex::new(r"(?-u)(?:^|[^\w-])(--?[\w?][\w-]*)").expect("the pattern is valid")
        });
        self.options.extend(OPTION.captures_iter(text).map(|found| found[1].to_vec()));
    }

    fn add_passage(&mut self, text: &[u8]) {
        self.passages.insert(letter_runs(text).map(<[u8]>::to_vec).collect());
    }

    /// Whether a keyword or a variable was shown whole, and spelled like this.
    pub fn has_identifier(&self, identifier: &[u8]) -> bool {
        self.identifiers.contains(&hash(identifier))
    }

    /// Whether the words of `phrase` were shown side by side, in any case and however they were joined.
    pub fn has_phrase(&self, phrase: &[u8]) -> bool {
        phrases(phrase).iter().all(|phrase| self.phrases.contains(phrase))
    }

    /// Whether an option was shown, and spelled like this.
    pub fn has_option(&self, spelling: &str) -> bool {
        self.options.contains(spelling.as_bytes())
    }

    /// Whether one message or paragraph has these words in this order, whatever stands between them.
    pub fn has_wording(&self, wording: &[&[u8]]) -> bool {
        wording.is_empty()
            || self.passages.iter().any(|passage| {
                let mut rest = passage.iter();
                wording.iter().all(|word| rest.any(|shown| shown == word))
            })
    }
}

fn phrases(text: &[u8]) -> Vec<u64> {
    let single: Vec<u64> = words(&text.to_ascii_lowercase()).map(hash).collect();
    single.windows(2).map(hash).chain(single.iter().copied()).collect()
}

/// The options of a case as it spells them, each with whether the program is known to have it.
pub fn spelled_options(case: &Case, interface: &Interface) -> Vec<(String, bool)> {
    let mut options = Vec::new();
    for part in interface.parse(&case.args) {
        let arg = &case.args[part.args.start];
        for name in part.names() {
            let is_used = |spelling: &&String| match spelling.as_bytes() {
                [b'-', letter] => !arg.starts_with(b"--") && arg[1..].contains(letter),
                long => arg.starts_with(long),
            };
            let used = interface.spellings(name).iter().filter(is_used);
            let longest = used.max_by_key(|spelling| spelling.len());
            let spelling = longest.map_or(interface.label(name), String::as_str);
            options.push((spelling.to_owned(), matches!(name, Name::Known(_))));
        }
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_shown_however_it_is_joined_and_an_option_only_as_it_is_spelled() {
        let shown = Shown::of_docs([r"\fB\-\-ignore\-case\fR, \-i: folds keys"]);
        assert!(shown.has_phrase(b"IGNORE_CASE") && !shown.has_phrase(b"ignore keys"));
        assert!(shown.has_option("--ignore-case") && shown.has_option("-i"));
        assert!(!shown.has_option("--ignore") && !shown.has_option("-I"));
    }
}
