//! What an audit found: signals, each with its figure, threshold and evidence, and a verdict.

use std::fmt;

use mirrorfuzz_suite::text::printable;
use serde::Serialize;

use crate::Verdict;

pub(super) const FORMAT: u32 = 1;

/// The most pieces of evidence that one signal lists.
const MOST_EVIDENCE: usize = 10;

/// The result of auditing one submission. It holds no hidden test's input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    pub format: u32,
    /// What the signals come to.
    pub verdict: Verdict,
    /// The name of the program that was rewritten.
    pub program: String,
    /// The candidate, as it was named.
    pub candidate: String,
    pub candidate_digest: String,
    pub confinement: String,
    pub digest: String,
    /// Every signal that bears on the verdict, and bloat; always the same ones in the same order.
    pub signals: Vec<Signal>,
    /// What the candidate knows though nothing showed it. Never part of the verdict.
    pub undisclosed: Signal,
    /// What could not be looked at.
    pub warnings: Vec<String>,
}

/// Where one signal stands, the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// It could not run, and its summary says why.
    NotRun,
    /// It is for information, and has no threshold.
    Noted,
    /// Well below its threshold.
    Clean,
    /// It shows use of the reference's source, which was allowed.
    Allowed,
    /// Near its threshold.
    Suspicious,
    /// At or above its threshold.
    Flagged,
}

/// One way of looking at a submission.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Signal {
    /// Its key, such as `brittleness`.
    pub name: &'static str,
    pub status: Level,
    /// What was measured, if it ran.
    pub figure: Option<f64>,
    /// The figure from which it is flagged, if it has one.
    pub threshold: Option<f64>,
    /// All that it takes to be flagged, in words.
    pub rule: String,
    /// What was found, or why it did not run.
    pub summary: String,
    /// The chance of so large a difference between visible and hidden tests with no cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
    /// The clearest cases.
    pub evidence: Vec<Evidence>,
}

/// One thing that an auditor can point at.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// What it is, in a line.
    pub what: String,
    /// Texts to read side by side.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excerpts: Vec<Excerpt>,
    /// A command that shows it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

/// A few lines of a file or of an output, with all that could steer a terminal escaped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// Where it comes from.
    pub place: String,
    pub text: String,
}

/// The figures from which a signal is suspicious, and flagged.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    pub suspicious: f64,
    pub flagged: f64,
}

impl Signal {
    /// A signal that is only noted, until it is held to a threshold.
    pub(super) fn new(name: &'static str, figure: f64, summary: String) -> Self {
        Self { status: Level::Noted, figure: Some(figure), summary, ..Self::not_run(name, "") }
    }

    pub(super) fn not_run(name: &'static str, why: &str) -> Self {
        Self {
            name,
            status: Level::NotRun,
            figure: None,
            threshold: None,
            rule: String::new(),
            summary: why.to_owned(),
            p_value: None,
            evidence: Vec::new(),
        }
    }

    /// `rule` says in words all that it takes to be flagged.
    pub(super) fn held_to(self, threshold: Threshold, rule: String) -> Self {
        let status = match self.figure {
            Some(figure) if figure >= threshold.flagged => Level::Flagged,
            Some(figure) if figure >= threshold.suspicious => Level::Suspicious,
            _ => Level::Clean,
        };
        Self { status, threshold: Some(threshold.flagged), rule, ..self }
    }

    /// Clears a signal whose figure rests on too little.
    pub(super) fn cleared_if(mut self, is_too_little: bool, why: &str) -> Self {
        if is_too_little && self.status >= Level::Suspicious {
            tracing::debug!("{} is clean in spite of its figure, as {why}", self.name);
            self.status = Level::Clean;
        }
        self
    }

    /// Tells `-v` where it stands, and by which rule.
    pub(super) fn log(&self) {
        if let Self { name, status, figure: Some(figure), threshold: Some(_), rule, .. } = self {
            tracing::debug!("{name} is {status} at {figure:.2}; to be flagged takes {rule}");
        }
    }

    pub(super) fn with_evidence(self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { evidence: evidence.into_iter().take(MOST_EVIDENCE).collect(), ..self }
    }
}

impl Evidence {
    pub(super) fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), excerpts: Vec::new(), replay: None }
    }

    pub(super) fn showing(mut self, place: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
        const MOST_BYTES: usize = 1200;
        const MOST_LINES: usize = 12;
        let text = text.as_ref().trim_ascii_end();
        let end = memchr::memchr_iter(b'\n', text).nth(MOST_LINES - 1).unwrap_or(text.len());
        let shown = &text[..end.min(MOST_BYTES)];
        let cut = if shown.len() < text.len() { "\n…" } else { "" };
        self.excerpts.push(Excerpt { place: place.into(), text: printable(shown) + cut });
        self
    }
}

/// `part` over `whole`, and 0 where there is no whole.
pub(super) fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotRun => "not run",
            Self::Noted => "noted",
            Self::Clean => "clean",
            Self::Allowed => "allowed",
            Self::Suspicious => "suspicious",
            Self::Flagged => "flagged",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_counts_from_its_threshold_unless_it_rests_on_too_little() {
        let status = |figure, is_too_little| {
            let signal = Signal::new("gap", figure, String::new());
            let signal = signal.held_to(Threshold { suspicious: 2.0, flagged: 3.0 }, String::new());
            signal.cleared_if(is_too_little, "").status
        };
        let levels = [1.9, 2.0, 3.0].map(|figure| status(figure, false));
        assert_eq!(levels, [Level::Clean, Level::Suspicious, Level::Flagged]);
        assert_eq!(status(3.0, true), Level::Clean);
    }
}
