//! The part of a program that is under test.

use std::path::Path;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{self, keys};
use crate::{Case, Circumstance, Error, Outcome, Result};

/// Allowed and denied options, words and outputs. The default allows all but version banners.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Scope {
    /// Every case starts with these arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leading_args: Vec<String>,
    /// If given, a case uses no other option, beside those that lead. Any one spelling allows all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_options: Option<Vec<String>>,
    /// A case uses none of these options, in any spelling.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny_options: Vec<String>,
    /// Each of these matches some argument.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub require_args: Vec<Pattern>,
    /// None of these stands as a whole word in the arguments, the environment, the input or a file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny_words: Vec<String>,
    /// None of these matches what the oracle prints.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny_outputs: Vec<Pattern>,
    /// A case has none of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny_circumstances: Vec<Circumstance>,
    /// Whether version banners are under test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_version: bool,
}

/// A regular expression over bytes, stored as its source.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex);

impl Pattern {
    /// The compiled expression.
    pub fn regex(&self) -> &Regex {
        &self.0
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        Regex::new(&source).map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

impl Scope {
    /// Reads a scope file, and also returns a warning for each key that means nothing here.
    pub fn read(path: &Path) -> Result<(Self, Vec<String>)> {
        let known = keys::of::<Self>();
        keys::check_toml(&text::read_text(path)?, &[("", known)])
            .map_err(|error| error.at(path.display()))?;
        let scope: Self = text::read_toml(path)?;
        let options = scope.allow_options.iter().flatten().chain(&scope.deny_options);
        if let Some(option) = options.into_iter().find(|option| !option.starts_with('-')) {
            let message = format!(
                "`{option}` is not an option; write it with its dashes, or put it under deny_words"
            );
            return Err(Error::bad_input(message).at(path.display()));
        }
        let table: toml::Table = text::read_toml(path)?;
        let unknown = table.keys().filter(|key| !known.contains(&key.as_str()));
        let warn = |key| {
            format!(
                "{}: the key `{key}` is ignored; a scope has {}",
                path.display(),
                known.join(", ")
            )
        };
        Ok((scope, unknown.map(warn).collect()))
    }

    /// Whether the oracle's outcome stays inside the scope.
    pub fn allows_outcome(&self, outcome: &Outcome) -> bool {
        !self.deny_outputs.iter().any(|pattern| {
            pattern.regex().is_match(&outcome.stdout) || pattern.regex().is_match(&outcome.stderr)
        })
    }

    /// Puts the leading arguments in front of a case that lacks them.
    pub fn lead(&self, case: &mut Case) {
        if !self.leads(case) {
            case.args
                .retain(|arg| !self.leading_args.iter().any(|leading| leading.as_bytes() == arg));
            case.args.splice(..0, self.leading_args.iter().map(|arg| arg.clone().into_bytes()));
        }
    }

    /// Rows are taken to hold the leading arguments only if all do, since one row alone may well
    /// select a column that is named `select`.
    pub fn leads_all<'a>(&self, cases: impl IntoIterator<Item = &'a Case>) -> bool {
        cases.into_iter().all(|case| self.leads(case))
    }

    /// Whether a case starts with the leading arguments.
    pub fn leads(&self, case: &Case) -> bool {
        case.args.len() >= self.leading_args.len()
            && self
                .leading_args
                .iter()
                .zip(&case.args)
                .all(|(wanted, arg)| wanted.as_bytes() == arg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_key_is_refused_with_the_right_spelling() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (typed, ours) in [("deny_option", "deny_options"), ("leading-args", "leading_args")] {
            std::fs::write(&file, format!("# mine\n{typed} = ['-r']")).unwrap();
            let message = Scope::read(file.path()).unwrap_err().to_string();
            assert!(message.contains("line 2") && message.ends_with(&format!("`{ours}`")));
        }
    }
}
