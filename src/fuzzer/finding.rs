//! What a campaign reports: its findings, and how it went.

use std::collections::BTreeMap;

use mirrorfuzz_suite::compare::Diff;
use serde::{Deserialize, Serialize};

use super::Kind;
use crate::Case;

/// The result of a campaign.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The oracle, as the user named it.
    pub oracle: String,
    /// The candidate, as the user named it.
    pub candidate: String,
    /// The seed, in decimal; empty where it is withheld.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub seed: String,
    /// The cases that were tried, not counting those of shrinking: the `--runs` that replays this.
    pub runs: u64,
    /// The cases that both programs ran.
    pub compared: u64,
    /// Those that both accepted.
    pub answered: u64,
    /// Those on which they differed in a way that is not known.
    pub differing: u64,
    /// Those on which they differed as the candidate's earlier build does.
    pub inherited: u64,
    /// Those that no finding explains, and that there was no time to shrink.
    pub unexamined: u64,
    /// The edges that were reached in both programs; 0 without a module.
    pub edges: usize,
    /// One for each cause, the gravest first.
    pub findings: Vec<Finding>,
    /// The findings of earlier runs that no longer show.
    pub fixed: Vec<Finding>,
    /// Those of earlier runs that a known difference now covers, or that a screen now sets aside,
    /// and those on which the oracle's own behaviour is undefined.
    pub dormant: Vec<Finding>,
    /// What became of each known difference.
    pub known: Vec<KnownUse>,
    /// How many cases each screen set aside.
    pub screens: BTreeMap<String, u64>,
    /// Whether it went on from an earlier run.
    pub resumed: bool,
    /// Whether it was asked to stop early.
    pub interrupted: bool,
    /// Whether the clock ended some shrinking, so that a replay may give smaller cases or more findings.
    pub cut_short: bool,
}

/// One cause of differences, with its smallest case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The id of its test in the campaign's suite.
    pub id: String,
    /// Where it stands among the runs of its campaign.
    pub status: Status,
    /// How many differing cases were put down to it.
    pub count: u64,
    /// Its smallest case.
    #[serde(flatten)]
    pub example: Example,
    /// Commands that run that case under `mirrorfuzz run`.
    pub replay: Sides<String>,
    /// How the outcomes differ, once the known differences are taken out.
    pub diff: Diff,
    /// The functions whose code goes most surely with the difference, where a module names them.
    pub functions: Sides<Vec<String>>,
    /// More shrunk cases that seem to have the same cause.
    pub others: Vec<Example>,
    /// Whether the candidate destroys a file that the oracle keeps.
    #[serde(default)]
    pub loses_data: bool,
    /// What a sanitizer says of the oracle on its case, if that objects.
    #[serde(default)]
    pub undefined: Option<String>,
}

/// A shrunk case on which the programs differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    pub kind: Kind,
    /// The difference in a few words.
    pub summary: String,
    /// The options and keywords that the case uses.
    pub features: Vec<String>,
    /// The case, which JSON holds as a line of a corpus.
    #[serde(with = "case_row")]
    pub case: Case,
    /// The bytes that it takes to write the case down.
    pub size: usize,
    /// The case as someone would type it in an empty folder.
    pub command: String,
}

/// Something of each program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sides<T> {
    pub oracle: T,
    pub candidate: T,
}

/// Where a finding stands among the runs of its campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// This run found it.
    New,
    /// An earlier run found it, and it still shows.
    Open,
    /// It had been fixed, and has come back.
    Regressed,
    /// It no longer shows.
    Fixed,
    /// An entry of the known differences now covers it, or the candidate's earlier build shows it too.
    Known,
    /// Its case no longer passes the screens, so it could not be checked.
    SetAside,
    /// A sanitizer objects to what the oracle does on its case, so the candidate is not to blame.
    Undefined,
}

impl Status {
    /// Whether the finding shows, and counts against the candidate.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::New | Self::Open | Self::Regressed)
    }
}

impl Finding {
    /// Its place in a report: crashes, then lost data, then the other kinds, and the commonest first.
    /// Another help text is a matter of wording.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let Example { kind, size, ref features, .. } = self.example;
        let is_help = kind == Kind::WrongAnswer && features.iter().any(|it| it == "--help");
        let kind = if is_help { Kind::Wording } else { kind };
        (kind != Kind::Crash, !self.loses_data, kind, std::cmp::Reverse(self.count), size)
    }
}

/// What became of one known difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KnownUse {
    /// Where its entry starts in the file.
    pub line: usize,
    pub reason: String,
    /// The cases on which it had an effect, its example among them.
    pub count: u64,
    /// Whether it had none.
    pub stale: bool,
}

impl Report {
    pub fn stale(&self) -> impl Iterator<Item = &KnownUse> {
        self.known.iter().filter(|entry| entry.stale)
    }
}

/// A case in the form that a line of a corpus has.
pub(super) mod case_row {
    use std::path::Path;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Case;

    pub fn serialize<S: Serializer>(case: &Case, to: S) -> Result<S::Ok, S::Error> {
        mirrorfuzz_suite::case_json(case).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Case, D::Error> {
        let row = serde_json::Value::deserialize(from)?.to_string();
        let cases =
            mirrorfuzz_suite::parse_cases(&row, Path::new("the case")).map_err(D::Error::custom)?;
        cases.into_iter().flatten().next().ok_or_else(|| D::Error::custom("the case is missing"))
    }
}
