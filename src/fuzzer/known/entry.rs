//! One known difference: the cases that it is about, and what it does to their outcomes.

use std::collections::BTreeMap;
use std::fmt::Write;

use bstr::ByteSlice;
use mirrorfuzz_engine::syntax::whole_words;
use mirrorfuzz_suite::compare::Mismatch;
use mirrorfuzz_suite::{Circumstance, Pattern};
use serde::{Deserialize, Serialize};

use super::{Reading, json};
use crate::fuzzer::Kind;
use crate::fuzzer::cause::Symptoms;
use crate::fuzzer::diff_shape::DiffShape;
use crate::fuzzer::finding::case_row;
use crate::fuzzer::pair::Difference;
use crate::{Case, End, Error, Outcome, Result};

/// One known difference.
///
/// All its conditions must hold. If it has a transform, that is applied and the rest is still
/// compared; otherwise the whole difference is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub(super) reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shape: Option<DiffShape>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) options: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) values: BTreeMap<String, Pattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) operands: Vec<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) least_operands: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) option_after_operand: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) variables: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) words: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) circumstances: Vec<Circumstance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) args: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) input: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) least_input: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) most_input: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) oracle_stdout: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) oracle_stderr: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) candidate_stdout: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) candidate_stderr: Option<Pattern>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) replace: Option<Replace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) json: Option<json::Equality>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) sort_lines: bool,
    /// For an exit code of the oracle, the candidate's that stands for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) exit_codes: BTreeMap<String, u8>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) ignore: Vec<Part>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) example: Option<Example>,
    #[serde(skip)]
    pub(super) line: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Example(#[serde(with = "case_row")] pub Case);

/// Rewrites what a pattern matches in the outputs of both programs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    pattern: Pattern,
    #[serde(default)]
    with: String,
    /// By default, in every part.
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    part: Option<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Part {
    Stdout,
    Stderr,
    Files,
    Modes,
}

impl Entry {
    pub fn reason(&self) -> &str {
        &self.reason
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// A case that shows the difference, if it has one.
    pub fn example(&self) -> Option<&Case> {
        self.example.as_ref().map(|example| &example.0)
    }

    /// Whether it transforms outcomes, so that the rest of them is still compared.
    pub fn transforms(&self) -> bool {
        self.replace.is_some()
            || self.json.is_some()
            || self.sort_lines
            || !self.exit_codes.is_empty()
            || !self.ignore.is_empty()
    }

    /// Refuses an entry that cannot be meant. `unknown` are the keys in it that mean nothing.
    pub(super) fn check(&self, unknown: &[&String]) -> Result<()> {
        let is_bare = (self.kind, self.shape) == (None, None)
            && self.is_about_any_case()
            && (self.least_operands, self.option_after_operand) == (None, false)
            && self.output_patterns().iter().all(|it| it.is_none());
        let fault = if self.reason.trim().is_empty() {
            "the entry needs a `reason`".to_owned()
        } else if let Some(code) = self.exit_codes.keys().find(|code| code.parse::<u8>().is_err()) {
            format!(
                "`{code}` is no exit code; write `exit_codes = {{ 2 = 5 }}`, the oracle's first"
            )
        } else if is_bare && !self.transforms() {
            let hint =
                unknown.first().map(|key| format!(" (`{key}` is neither)")).unwrap_or_default();
            format!(
                "the entry has no condition and no transform{hint}, so it would hide every difference"
            )
        } else {
            return Ok(());
        };
        Err(Error::bad_input(fault))
    }

    /// Whether it asks nothing of a case, unless how its arguments are laid out.
    pub(super) fn is_about_any_case(&self) -> bool {
        [&self.options, &self.words, &self.variables].iter().all(|list| list.is_empty())
            && (self.circumstances.is_empty() && !self.is_about_text())
            && (self.least_input, self.most_input) == (None, None)
    }

    pub(super) fn fits_layout(&self, reading: &Reading) -> bool {
        self.least_operands.is_none_or(|least| reading.operands.len() >= least)
            && (reading.has_option_after_operand || !self.option_after_operand)
    }

    pub(in crate::fuzzer) fn has_its_options_in(&self, reading: &Reading) -> bool {
        self.options.iter().all(|option| reading.uses(option))
    }

    /// Whether it asks what a value, an operand or the input is like.
    pub(in crate::fuzzer) fn is_about_text(&self) -> bool {
        !self.values.is_empty()
            || !self.operands.is_empty()
            || self.args.is_some()
            || self.input.is_some()
    }

    fn output_patterns(&self) -> [&Option<Pattern>; 4] {
        [&self.oracle_stdout, &self.oracle_stderr, &self.candidate_stdout, &self.candidate_stderr]
    }

    /// Whether all its conditions hold for a difference that was seen.
    pub(in crate::fuzzer) fn fits(
        &self,
        Symptoms { case, reading, difference, .. }: Symptoms<'_>,
    ) -> bool {
        let Difference { outcomes, mismatch, .. } = difference;
        self.matches((case, reading), outcomes.each_ref(), &[difference.kind()], *mismatch)
    }

    /// The same for two outcomes whose difference is of each of `kinds`.
    pub(super) fn matches(
        &self,
        (case, reading): (&Case, &Reading),
        [expected, actual]: [&Outcome; 2],
        kinds: &[Kind],
        mismatch: Mismatch,
    ) -> bool {
        let finds = |pattern: &Option<Pattern>, mut texts: &mut dyn Iterator<Item = &[u8]>| {
            pattern.as_ref().is_none_or(|it| (&mut texts).any(|text| it.regex().is_match(text)))
        };
        let args = || case.args.iter().map(Vec::as_slice);
        let inputs = || case.files.values().map(|file| file.bytes()).chain([case.stdin.as_slice()]);
        let has_word = |word: &String| {
            let mut texts = args().chain(inputs()).chain(case.env.values().map(Vec::as_slice));
            word.is_empty() || texts.any(|text| whole_words(text, word.as_bytes()).next().is_some())
        };
        let streams = [&expected.stdout, &expected.stderr, &actual.stdout, &actual.stderr];
        self.kind.is_none_or(|own| kinds.contains(&own))
            && self.has_its_options_in(reading)
            && self.fits_layout(reading)
            && (self.values.iter()).all(|(option, it)| {
                reading.values_of(option).any(|value| it.regex().is_match(value))
            })
            && (self.operands.iter())
                .all(|it| reading.operands.iter().any(|operand| it.regex().is_match(operand)))
            && self.variables.iter().all(|name| case.env.contains_key(name.as_bytes()))
            && self.least_input.is_none_or(|least| case.input_size() >= least)
            && self.most_input.is_none_or(|most| case.input_size() <= most)
            && self.words.iter().all(has_word)
            && self.circumstances.iter().all(|it| it.is_in(case))
            && finds(&self.args, &mut args())
            && finds(&self.input, &mut inputs())
            && (self.output_patterns().into_iter().zip(streams))
                .all(|(pattern, stream)| finds(pattern, &mut [stream.as_slice()].into_iter()))
            && self.shape.is_none_or(|own| {
                DiffShape::of(expected, actual, mismatch).is_some_and(|it| own.covers(it))
            })
    }

    pub(super) fn transform(&self, outcomes: &mut [Outcome; 2]) {
        for outcome in outcomes.iter_mut() {
            if let Some(replace) = &self.replace {
                replace.apply(outcome);
            }
            if self.sort_lines {
                let mut lines: Vec<&[u8]> = outcome.stdout.split_str("\n").collect();
                let finished =
                    lines.len() - usize::from(lines.last().is_some_and(|line| line.is_empty()));
                lines[..finished].sort_unstable();
                outcome.stdout = lines.join(&b'\n');
            }
            for part in &self.ignore {
                match part {
                    Part::Stdout => outcome.stdout.clear(),
                    Part::Stderr => outcome.stderr.clear(),
                    Part::Files => (outcome.changes, outcome.attributes) = Default::default(),
                    Part::Modes => outcome.attributes.iter_mut().for_each(|it| it.modes.clear()),
                }
            }
        }
        let [expected, actual] = outcomes;
        if let Some(equality) = self.json {
            equality.level(&mut expected.stdout, &mut actual.stdout);
        }
        let stands_for =
            expected.end.exit_code().and_then(|code| self.exit_codes.get(&code.to_string()));
        if stands_for.is_some_and(|&code| actual.end == End::Exit(code)) {
            actual.end = expected.end.clone();
        }
    }

    /// The entry as a file holds it, each key on one line.
    pub(super) fn into_toml(mut self, reason: &str) -> Result<String> {
        self.reason = reason.trim().to_owned();
        let table = toml::Table::try_from(&self)
            .map_err(|cause| Error::no_verdict(format!("cannot write the entry: {cause}")))?;
        let mut keys: Vec<_> = table.iter().collect();
        keys.sort_by_key(|(key, _)| (*key != "reason", *key == "example", *key != "kind"));
        Ok(keys.into_iter().fold(String::from("[[known]]\n"), |mut text, (key, value)| {
            let _ = writeln!(text, "{key} = {value}");
            text
        }))
    }
}

impl Replace {
    fn apply(&self, outcome: &mut Outcome) {
        let files = outcome.changes.values_mut().flatten().filter_map(|entry| match entry {
            mirrorfuzz_oracle::Entry::File(contents) => Some((Part::Files, contents)),
            _ => None,
        });
        let texts =
            files.chain([(Part::Stdout, &mut outcome.stdout), (Part::Stderr, &mut outcome.stderr)]);
        for (_, text) in texts.filter(|(part, _)| self.part.is_none_or(|own| own == *part)) {
            *text = self.pattern.regex().replace_all(text, self.with.as_bytes()).into_owned();
        }
    }
}
