//! A policy as it is typed after `--compare` and stored in a manifest.

use std::fmt;
use std::str::FromStr;

use super::{Exit, Policy};
use crate::{Error, Result};

const NOTHING: Policy = Policy {
    stdout: false,
    stderr: false,
    files: false,
    exit: Exit::Ignored,
    final_newline: false,
    lossy: false,
    signal_codes: false,
};

const WORDS: &str = "use `exact`, `mirrorcode`, or a list of `stdout`, `stderr`, `exit`, `success`, \
                     `files`, `final-newline`, `lossy` and `signal-codes`; `no-stderr` and the \
                     like leave a part out";

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let words = text.split([',', '+']).map(str::trim);
        // A list that names no part to begin with changes the exact policy.
        let changes = |word: &str| {
            ["final-newline", "lossy", "signal-codes"].contains(&word)
                || word.starts_with("no-")
                || word.starts_with("ignore-")
        };
        let mut policy = if words.clone().all(changes) { Self::EXACT } else { NOTHING };
        for word in words {
            let left_out = word.strip_prefix("no-").or_else(|| word.strip_prefix("ignore-"));
            match (left_out.unwrap_or(word), left_out.is_none()) {
                ("exact", true) => policy = Self::EXACT,
                ("mirrorcode", true) => policy = Self::MIRRORCODE,
                ("stdout", counts) => policy.stdout = counts,
                ("stderr", counts) => policy.stderr = counts,
                ("files", counts) => policy.files = counts,
                ("final-newline", true) => policy.final_newline = true,
                ("lossy", true) => policy.lossy = true,
                ("signal-codes", true) => policy.signal_codes = true,
                ("exit", true) => policy.exit = Exit::Code,
                ("exit", false) => policy.exit = Exit::Ignored,
                ("success", true) => policy.exit = Exit::Success,
                _ => return Err(Error::bad_input(format!("`{word}` is no policy; {WORDS}"))),
            }
        }
        if (Self { final_newline: false, lossy: false, signal_codes: false, ..policy }) == NOTHING {
            return Err(Error::bad_input(format!("`{text}` compares nothing; {WORDS}")));
        }
        Ok(policy)
    }
}

impl Policy {
    /// Each part that counts, and each allowance.
    pub(crate) fn words(&self) -> Vec<&'static str> {
        let words = [
            (self.stdout, "stdout"),
            (self.stderr, "stderr"),
            (self.exit == Exit::Code, "exit"),
            (self.exit == Exit::Success, "success"),
            (self.files, "files"),
            (self.final_newline, "final-newline"),
            (self.lossy, "lossy"),
            (self.signal_codes, "signal-codes"),
        ];
        words.into_iter().filter_map(|(counts, word)| counts.then_some(word)).collect()
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::EXACT => f.write_str("exact"),
            Self::MIRRORCODE => f.write_str("mirrorcode"),
            _ => f.write_str(&self.words().join(",")),
        }
    }
}

impl TryFrom<String> for Policy {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Policy> for String {
    fn from(policy: Policy) -> Self {
        policy.to_string()
    }
}
