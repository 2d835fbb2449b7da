//! Finds the tests that a user names: by id, by label or by group.

use super::{Suite, Test};
use crate::{Error, Result};

/// Fewer digits than this would be mistaken for a label.
const SHORTEST_PREFIX: usize = 4;

/// MirrorCode's groups of tests, in the order in which reports list them.
pub const GROUPS: [&str; 7] =
    ["all", "visible", "hidden", "ablated", "withheld", "exit_zero", "exit_nonzero"];

impl Test {
    /// For each of [`GROUPS`], whether this test is in it.
    #[doc(hidden)]
    pub fn groups(&self) -> [bool; GROUPS.len()] {
        let ablated = self.hidden && self.labels.contains("ablated");
        let hidden = self.hidden && (!ablated || self.labels.contains("hidden"));
        let succeeds = self.expects_success();
        [true, !self.hidden, hidden, ablated, self.hidden, succeeds, !succeeds]
    }

    /// What reports group it by: its labels. One that was never labelled goes by what looks like an
    /// option in it, since scoring has no oracle to ask.
    pub fn features(&self) -> Vec<&str> {
        let labels = self.labels.iter().map(String::as_str);
        let mut features: Vec<&str> = labels.filter(|label| !GROUPS.contains(label)).collect();
        if features.is_empty() {
            for case in self.cases() {
                features.extend(
                    case.args.iter().take_while(|arg| *arg != b"--").filter_map(|arg| option(arg)),
                );
            }
            features.sort_unstable();
            features.dedup();
        }
        features
    }
}

/// The option that an argument starts with, less its value.
fn option(arg: &[u8]) -> Option<&str> {
    let length = match arg {
        [b'-', b'-', first, rest @ ..] if first.is_ascii_alphabetic() => {
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
            3 + rest.iter().take_while(is_in_name).count()
        }
        [b'-', letter, ..] if letter.is_ascii_alphabetic() => 2,
        _ => return None,
    };
    str::from_utf8(&arg[..length]).ok()
}

impl Suite {
    /// The tests that any of `words` names, in the suite's order. No words name every test.
    ///
    /// A word is an id, a group, a label, a test's name, or the start of exactly one id. It is an
    /// error if it is none of these.
    pub fn find(&self, words: &[String]) -> Result<Vec<&Test>> {
        let tests = self.tests.iter().zip(self.choose(words)?);
        Ok(tests.filter_map(|(test, chosen)| chosen.then_some(test)).collect())
    }

    /// For each test, whether [`Suite::find`] finds it.
    #[doc(hidden)]
    pub fn choose(&self, words: &[String]) -> Result<Vec<bool>> {
        let mut chosen = vec![words.is_empty(); self.tests.len()];
        for word in words {
            self.named_by(word)?.into_iter().for_each(|index| chosen[index] = true);
        }
        Ok(chosen)
    }

    fn named_by(&self, word: &str) -> Result<Vec<usize>> {
        let those = |named: &dyn Fn(&Test) -> bool| -> Vec<usize> {
            (0..self.tests.len()).filter(|&index| named(&self.tests[index])).collect()
        };
        if let Some(group) = GROUPS.iter().position(|group| *group == word) {
            return Ok(those(&|test| test.groups()[group]));
        }
        let ids = self.public_ids();
        let rules: [&dyn Fn(&Test) -> bool; 3] = [
            &|test| test.id == word || ids.of(test) == word,
            &|test| test.labels.contains(word) || test.features().contains(&word),
            &|test| !word.is_empty() && test.name == word,
        ];
        if let Some(found) = rules.into_iter().map(those).find(|found| !found.is_empty()) {
            return Ok(found);
        }
        let starts = |id: &str| word.len() >= SHORTEST_PREFIX && id.starts_with(word);
        let found = those(&|test| starts(&ids.of(test)) || starts(&test.id));
        match found.len() {
            1 => Ok(found),
            0 => Err(Error::bad_input(format!(
                "no test has the id or label `{word}`; `mirrorfuzz suite list` shows them"
            ))),
            many => {
                Err(Error::bad_input(format!("{many} ids start with `{word}`; give more of it")))
            }
        }
    }
}
