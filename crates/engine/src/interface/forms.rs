//! Finds the forms in a manual: short lines that show how something is written, as `while (test) body` does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::identifiers;
use regex::Regex;

const MAX_LENGTH: usize = 100;
const MAX_FORMS: usize = 1500;
const MAX_VARIABLES: usize = 16;
/// A word in this many forms probably stands for something else, as `expr` does.
const PLACEHOLDER_USES: usize = 4;

/// Forms, and the words that are common in them.
#[derive(Clone, Debug, Default)]
pub struct Forms {
    pub list: Vec<Vec<u8>>,
    /// The names that the manual calls variables, as in "the variable `width`".
    pub variables: BTreeSet<Vec<u8>>,
    known: BTreeSet<Vec<u8>>,
    uses: BTreeMap<Vec<u8>, usize>,
}

impl Forms {
    /// Adds the headings of a text in plain form, and the rules of any grammar in it.
    pub(super) fn read_docs(&mut self, text: &str) {
        static RULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w+ +(::=|:=|→|->) +| \|$"));
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"variable\s+`([A-Za-z]{2,})`"));
        for found in VARIABLE.captures_iter(text) {
            let has_room = self.variables.len() < MAX_VARIABLES;
            self.variables.extend(has_room.then(|| found[1].into()));
        }
        let (mut is_heading, mut is_in_rule) = (true, false);
        for line in text.lines() {
            let plain = line.replace(['`', '‘', '’'], "");
            let plain = plain.trim().trim_start_matches('#').trim();
            let form = RULE.replace_all(plain, "");
            let is_rule = is_in_rule || form.len() < plain.len();
            // A description may follow on the same line.
            let form = form.split("  ").next().unwrap_or_default();
            if (is_heading || is_rule) && is_form(form) {
                self.add(form.as_bytes());
            }
            (is_heading, is_in_rule) = (plain.is_empty(), plain.ends_with('|'));
        }
    }

    /// Adds a string of the program's if it is a signature, as `insert(_,_)` is.
    pub(super) fn read_string(&mut self, string: &[u8]) {
        static SIGNATURE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^([a-zA-Z]\w+|[-+*/%<>=!&|^~.]{1,3})\([\w, ]*\)$"));
        let is_short = string.len() < MAX_LENGTH && string.ends_with(b")");
        if is_short && str::from_utf8(string).is_ok_and(|text| SIGNATURE.is_match(text)) {
            self.add(string);
        }
    }

    /// Whether a word of a form seems to stand for something else.
    pub fn is_placeholder(&self, word: &[u8]) -> bool {
        word == b"_" || self.uses.get(stem(word)).is_some_and(|&uses| uses >= PLACEHOLDER_USES)
    }

    pub(super) fn has_word(&self, word: &[u8]) -> bool {
        self.uses.contains_key(word)
    }

    fn add(&mut self, form: &[u8]) {
        if self.list.len() < MAX_FORMS && self.known.insert(form.to_vec()) {
            self.list.push(form.to_vec());
            for word in BTreeSet::from_iter(identifiers(form).map(stem)) {
                *self.uses.entry(word.to_vec()).or_default() += 1;
            }
        }
    }
}

/// `expr1` and `expr2` are both an `expr`.
fn stem(word: &[u8]) -> &[u8] {
    &word[..word.len() - word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count()]
}

/// Whether a line is short and is no sentence, title or option.
fn is_form(line: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^--?[A-Za-z]|^[A-Z]\w*( |$)|^[\d.]+ |[.:,]$|://|([a-z]+,? ){7}|^\W*$")
    });
    line.len() <= MAX_LENGTH && line.is_ascii() && !OTHER.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_and_rules_are_forms_and_sentences_are_not() {
        let mut forms = Forms::default();
        forms.read_docs(
            "Loops\n\n`while` ( expr ) body\nRuns the body\n\nexpr1 % expr2   the remainder\n\n-n count\n\nsee below.\n\n\
             stat ::= repeat block until expr |\n  return expr\nnothing more\n",
        );
        forms.read_string(b"insert(_,_)");
        forms.read_string(b"cannot open (sorry)");
        let list = Vec::from_iter(forms.list.iter().map(|form| String::from_utf8_lossy(form)));
        assert_eq!(
            list,
            [
                "while ( expr ) body",
                "expr1 % expr2",
                "repeat block until expr",
                "return expr",
                "insert(_,_)"
            ]
        );
        assert!(forms.is_placeholder(b"expr2") && !forms.is_placeholder(b"while"));
    }
}
