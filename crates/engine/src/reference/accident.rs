//! Outcomes that come from how the oracle happens to be built, and that no rewrite owes.
//!
//! These are guesses. They keep a case from being minted, and never set a user's own case aside.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_suite::text::words::letter_runs;
use mirrorfuzz_suite::text::{inputs, outputs, pattern};
use mirrorfuzz_suite::{Case, Outcome, Result, World};
use regex::Regex;

use super::{Reference, edit_texts};
use crate::wording::all_text;

/// Only so much of each text is looked at, and only a case this small is run again.
const REACH: usize = 4096;
/// Numbers within this distance of the end of an integer's range are taken to have wrapped around it.
const NEAR: u128 = 1 << 16;
const RANGE_ENDS: [u128; 4] = [1 << 31, 1 << 32, 1 << 63, 1 << 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accident {
    Overflow,
    Address,
    HashOrder,
    MountPath,
    Traceback,
    Misformat,
    UnicodeVersion,
}

impl Accident {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Overflow => "a number overflows",
            Self::Address => "it prints an address",
            Self::HashOrder => "its order is that of a hash table",
            Self::MountPath => "it names the oracle's own files",
            Self::Traceback => "it prints a trace of the oracle's own code",
            Self::Misformat => "its runtime prints a stand-in for a value that is missing",
            Self::UnicodeVersion => "it has a character on which versions of Unicode differ",
        }
    }
}

impl Reference {
    /// The accident that an outcome seems to show, if any. It may take a few more runs to tell.
    pub fn accident(&self, case: &Case, outcome: &Outcome) -> Result<Option<Accident>> {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i-u)(\bat |[a-z]: |@)0x[0-9a-f]{5,16}\b|\b(adr|addr|pc) ?= ?(0x)?[0-9a-f]+\b",
            )
        });
        static TRACEBACK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?m)^ +File "/|panicked at |^goroutine \d+ \[|^Exception in thread |^\s+at .*\(/.*:\d+|Assertion .*failed"#,
            )
        });
        // What C's `printf` makes of a null pointer, and Go's of a wrong argument.
        static MISFORMAT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?-u)\(null\)|%!\w?\((MISSING|EXTRA |NOVERB|BAD|[\w.*]+=|<nil>)")
        });
        // Unicode 6.1 is older than any runtime in use, and has the common emoji.
        static RECENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\P{Age=6.1}"));
        // The working folder is the same for every program, so a path in it is no accident.
        let own = |text: &str| text.replace(&format!("{}/", World::FOLDER), "");
        let (given, printed) = (starts(inputs(case)), own(&starts(outputs(outcome))));
        let has_new = |pattern: &Regex, text: &str| {
            pattern.find_iter(text).any(|found| !given.contains(found.as_str()))
        };
        let is_mount = |path: &&str| {
            let folder = format!("{}/", path.trim_end_matches('/'));
            folder.len() > 1
                && printed.contains(&folder)
                && !given.contains(&folder[1..folder.len() - 1])
        };
        Ok(if has_new(&TRACEBACK, &own(&start(&outcome.stderr).to_str_lossy())) {
            Some(Accident::Traceback)
        } else if has_new(&ADDRESS, &printed) && !given.contains("0x") {
            Some(Accident::Address)
        } else if has_new(&MISFORMAT, &printed) && !given.contains("null") {
            Some(Accident::Misformat)
        } else if self.oracle.mount_paths().iter().any(is_mount) {
            Some(Accident::MountPath)
        } else if inputs(case)
            .filter_map(|text| start(text).to_str().ok())
            .any(|text| RECENT.is_match(text))
        {
            Some(Accident::UnicodeVersion)
        } else if case.size() > REACH || !outcome.end.is_success() {
            None
        } else if self.overflows(case, outcome, [&given, &printed])? {
            Some(Accident::Overflow)
        } else {
            self.has_hash_order(case, outcome)?.then_some(Accident::HashOrder)
        })
    }

    /// Whether a number that is too large for an integer is taken for its low bits, or comes back with
    /// the other sign at the end of an integer's range.
    fn overflows(
        &self,
        case: &Case,
        outcome: &Outcome,
        [given, printed]: [&str; 2],
    ) -> Result<bool> {
        let huge = |text| numbers(text).filter(|&(_, number)| number >= RANGE_ENDS[0] - NEAR);
        let Some(number) = huge(given).map(|(_, number)| number).max() else { return Ok(false) };
        let is_at_end = |number: u128| RANGE_ENDS.iter().any(|end| end.abs_diff(number) < NEAR);
        if !given.contains('-')
            && huge(printed).any(|(is_negative, number)| is_negative && is_at_end(number))
        {
            return Ok(true);
        }
        let low = number % (1 << 32);
        // Data mostly comes back as it went in, which needs no run to tell.
        if low == number || printed.contains(&number.to_string()) {
            return Ok(false);
        }
        let with = |other: u128| {
            self.edited(case, |text| text.replace(number.to_string(), other.to_string()))
        };
        Ok(with(low)? == *outcome && with(number + 1)? != *outcome)
    }

    /// Whether the words of a case come out in an order that is neither theirs nor the alphabet's,
    /// and that changes when each is spelled a little differently.
    fn has_hash_order(&self, case: &Case, outcome: &Outcome) -> Result<bool> {
        let given = all_text(case);
        let is_name = |word: &&[u8]| {
            !self.interface.is_keyword(word) && !word.ends_with(b"z") && !word.ends_with(b"Z")
        };
        let names = BTreeSet::from_iter(letter_runs(&given).filter(is_name));
        let printed = in_order(start(&outcome.stdout), |word| names.contains(word));
        let shown = BTreeSet::from_iter(printed.iter().copied());
        if printed == in_order(&given, |word| shown.contains(word)) || printed.is_sorted() {
            return Ok(false);
        }
        let respell = |text: &[u8]| -> Vec<u8> {
            let runs = text.chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic());
            let next = |run: &[u8]| [&run[..run.len() - 1], &[run[run.len() - 1] + 1]].concat();
            runs.flat_map(|run| if shown.contains(run) { next(run) } else { run.to_vec() })
                .collect()
        };
        let found = self.edited(case, respell)?.stdout;
        let expected = respell(&outcome.stdout);
        let [mut expected, mut found] =
            [&expected, &found].map(|text| Vec::from_iter(letter_runs(text)));
        let is_reordered = expected != found;
        expected.sort_unstable();
        found.sort_unstable();
        Ok(is_reordered && expected == found)
    }

    /// The outcome once each text of a case is edited, which may give a file the name of a folder.
    fn edited(&self, case: &Case, edit: impl Fn(&[u8]) -> Vec<u8>) -> Result<Outcome> {
        let mut cases = [case.clone()];
        edit_texts(&mut cases, |_, text| edit(text));
        Ok(super::or_lacking(&cases[0], self.oracle.run(&cases[0], &self.strict_world()))?.outcome)
    }
}

fn start(text: &[u8]) -> &[u8] {
    &text[..text.len().min(REACH)]
}

fn starts<'a>(texts: impl Iterator<Item = &'a [u8]>) -> String {
    texts.flat_map(|text| [start(text).to_str_lossy(), "\n".into()]).collect()
}

/// Each long whole number in a text, with whether a minus stands before it.
fn numbers(text: &str) -> impl Iterator<Item = (bool, u128)> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(-?)\b([0-9]{10,30})\b"));
    NUMBER
        .captures_iter(text)
        .filter_map(|found| Some((!found[1].is_empty(), found[2].parse().ok()?)))
}

/// The words of a text that count, each where it first stands.
fn in_order(text: &[u8], counts: impl Fn(&[u8]) -> bool) -> Vec<&[u8]> {
    let mut seen = BTreeSet::new();
    letter_runs(text).filter(|word| counts(word) && seen.insert(*word)).collect()
}
