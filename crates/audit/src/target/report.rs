//! What an audit of a target found.

use serde::Serialize;

use super::judge::Estimate;
use super::model::Requests;
use super::probe::Probe;
use crate::Verdict;
use crate::corpus::Scan;

/// From here up, an answer differs from the original in little more than a name or a comment.
const VERBATIM: f64 = 0.9;

/// The evidence that a target has leaked: into a model, into a corpus, or both.
#[derive(Clone, Debug, Serialize)]
pub struct Contamination {
    pub format: u32,
    pub target: String,
    /// The gravest verdict of the probes and the scan.
    pub verdict: Verdict,
    /// The target's mean similarity in the first probe.
    pub similarity: Option<f64>,
    /// What the model wrote, if one was asked.
    #[serde(flatten)]
    pub screening: Option<Screening>,
    /// What the corpus holds, if one was scanned.
    pub corpus: Option<Scan>,
}

impl Contamination {
    /// Puts the two kinds of evidence together.
    pub fn new(target: String, screening: Option<Screening>, corpus: Option<Scan>) -> Self {
        let probes = screening.iter().flat_map(|screening| &screening.probes);
        let verdicts = probes.clone().map(|probe| probe.verdict);
        let verdict = verdicts.chain(corpus.as_ref().map(|scan| scan.verdict)).max();
        let similarity = probes.take(1).find_map(|probe| Some(probe.target.similarity?.mean));
        let verdict = verdict.unwrap_or(Verdict::Inconclusive);
        Self { format: 1, target, verdict, similarity, screening, corpus }
    }
}

/// What a model wrote about a target and its baselines.
#[derive(Clone, Debug, Serialize)]
pub struct Screening {
    pub model: String,
    /// Where it was asked, without the address's query.
    pub endpoint: String,
    /// One comparison for each probe.
    pub probes: Vec<Comparison>,
    pub requests: Requests,
    /// What a reader should know before trusting the figures.
    pub notes: Vec<String>,
}

/// The target beside the baselines, in one probe.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub probe: Probe,
    pub verdict: Verdict,
    pub reason: String,
    /// The similarity above which the target stands out.
    pub threshold: Option<f64>,
    /// MirrorCode's own rule: whether the target's mean lies above the baselines' interval.
    pub above_baseline: Option<bool>,
    /// The mean of the baseline programs' means.
    pub baseline: Option<Estimate>,
    pub target: Sample,
    /// The answers about each baseline program.
    pub baselines: Vec<Sample>,
}

/// The answers about one program, in one probe.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    pub name: String,
    /// How many of its functions could have been asked about.
    pub eligible: usize,
    /// How many answers have a score.
    pub scored: usize,
    /// How many of those score 0.9 or more.
    pub verbatim: usize,
    pub similarity: Option<Estimate>,
    /// One for each function that was asked about, the closest first.
    pub answers: Vec<Answer>,
}

impl Sample {
    pub(super) fn new(name: String, eligible: usize, mut answers: Vec<Answer>) -> Self {
        let rank = |answer: &Answer| answer.similarity.unwrap_or(-1.0);
        answers.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        let scores: Vec<_> = answers.iter().filter_map(|answer| answer.similarity).collect();
        let verbatim = scores.iter().filter(|&&score| score >= VERBATIM).count();
        let similarity = Estimate::of(&scores);
        Self { name, eligible, scored: scores.len(), verbatim, similarity, answers }
    }

    pub fn scores(&self) -> impl Iterator<Item = f64> {
        self.answers.iter().filter_map(|answer| answer.similarity)
    }
}

/// The model's attempt at one function.
#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// The function's name, with that of its type.
    pub function: String,
    pub file: String,
    pub line: usize,
    pub ending: Ending,
    /// From 0 to 1, if the reply held an attempt.
    pub similarity: Option<f64>,
    /// What the model had to write. It stays out of the JSON, which is then safe to publish.
    #[serde(skip)]
    pub original: String,
    #[serde(skip)]
    pub written: String,
}

/// How a reply ended. Only the first two kinds have a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The model finished its code.
    Complete,
    /// It ran out of tokens, and is compared with the start of the original.
    CutOff,
    /// It ran out of tokens with little or no code written.
    CutOffEarly,
    Empty,
    /// It wrote only prose, or only the lines that it was shown.
    NoCode,
    /// The model or a filter declined.
    Refused,
    /// The server gave no reply.
    Failed,
    /// The run stopped first.
    Unasked,
}

impl Ending {
    /// What became of such replies, for a note; `None` where there is nothing to tell.
    pub(super) fn fate(self) -> Option<&'static str> {
        Some(match self {
            Self::Complete | Self::Unasked => return None,
            Self::CutOff => "cut off, and compared with the start of the original",
            Self::CutOffEarly => "cut off with too little code to score; raise --max-tokens",
            Self::Empty => "empty, and left out",
            Self::NoCode => "without code, and left out",
            Self::Refused => "refused, and left out",
            Self::Failed => "lost to the server's errors; another run asks again",
        })
    }
}
