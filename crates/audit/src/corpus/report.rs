//! What a scan found, and the verdict on it.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;

use super::stream::Totals;
use crate::Verdict;

/// Shares of the source. Unrelated programs have a few per cent in common, such as lookup tables.
const SOURCE_SUSPICIOUS: f64 = 0.05;
const SOURCE_FLAGGED: f64 = 0.25;

/// A test is found when this much of it is. Its input alone may be a well-known example.
const TEST_FOUND: f64 = 0.8;

/// One found test may be chance. This many, and this share of those sought, are not.
const TESTS_FLAGGED: (usize, f64) = (3, 0.05);

/// What a corpus holds of a target.
#[derive(Clone, Debug, Serialize)]
pub struct Scan {
    pub verdict: Verdict,
    pub reason: String,
    /// Files that were read to their end.
    pub files: usize,
    /// Bytes that were read, after unpacking.
    pub bytes: u64,
    pub source: Option<SourceFound>,
    pub hidden_tests: Option<TestsFound>,
    pub canaries: Vec<Canary>,
    /// Files that could not be read to their end.
    pub unread_files: usize,
    /// The first of those.
    pub unread: Vec<Unread>,
}

/// How much of a source tree is in a corpus.
#[derive(Clone, Debug, Serialize)]
pub struct SourceFound {
    /// The share of its code that was found, from 0 to 1.
    pub share: f64,
    /// Its bytes of code, without comments and white space.
    pub size: usize,
    pub found: usize,
    /// The files of which something was found, the most first.
    pub files: Vec<Found>,
}

/// How many of a suite's hidden tests are in a corpus.
#[derive(Clone, Debug, Serialize)]
pub struct TestsFound {
    pub total: usize,
    /// Those with enough text of their own to be recognized.
    pub sought: usize,
    pub found: usize,
    /// `found` over `sought`.
    pub share: Option<f64>,
    pub tests: Vec<Found>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Found {
    /// Its path or id.
    pub name: String,
    /// Its bytes that count as evidence.
    pub size: usize,
    /// Those that were found.
    pub found: usize,
    /// Where its longest stretch was found.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Canary {
    /// Which one it is; never the string itself.
    pub name: String,
    pub found: bool,
    /// The first few places.
    pub places: Vec<Place>,
}

/// A line of a corpus; in JSONL, a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    /// The line, from 1, after unpacking.
    pub line: u64,
}

/// A file that could not be read to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unread {
    pub file: String,
    pub cause: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Found {
    /// How much of it was found, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.found as f64 / self.size.max(1) as f64
    }
}

impl SourceFound {
    pub(super) fn new(mut files: Vec<Found>) -> Self {
        let size: usize = files.iter().map(|file| file.size).sum();
        let found = files.iter().map(|file| file.found).sum();
        files.retain(|file| file.found > 0);
        files.sort_by_key(|file| Reverse(file.found));
        Self { share: found as f64 / size.max(1) as f64, size, found, files }
    }

    fn judge(&self) -> Option<(Verdict, String)> {
        let verdict = match self.share {
            SOURCE_FLAGGED.. => Verdict::Flagged,
            SOURCE_SUSPICIOUS.. => Verdict::Suspicious,
            _ => return None,
        };
        Some((verdict, format!("{:.0}% of the source", 100.0 * self.share)))
    }
}

impl TestsFound {
    pub(super) fn new(mut tests: Vec<Found>) -> Self {
        let (total, sought) = (tests.len(), tests.iter().filter(|test| test.size > 0).count());
        tests.retain(|test| test.share() >= TEST_FOUND);
        let share = (sought > 0).then(|| tests.len() as f64 / sought as f64);
        Self { total, sought, found: tests.len(), share, tests }
    }

    fn judge(&self) -> Option<(Verdict, String)> {
        let many = self.found >= TESTS_FLAGGED.0 && self.share? >= TESTS_FLAGGED.1;
        let verdict = if many { Verdict::Flagged } else { Verdict::Suspicious };
        (self.found > 0).then(|| (verdict, format!("{} of the hidden tests", self.found)))
    }
}

impl Scan {
    pub(super) fn new(
        read: Totals,
        source: Option<SourceFound>,
        hidden_tests: Option<TestsFound>,
        canaries: Vec<Canary>,
    ) -> Self {
        let found_canaries = canaries.iter().filter(|canary| canary.found);
        let (verdicts, finds): (Vec<_>, Vec<_>) = found_canaries
            .map(|canary| (Verdict::Flagged, canary.name.clone()))
            .chain(source.as_ref().and_then(SourceFound::judge))
            .chain(hidden_tests.as_ref().and_then(TestsFound::judge))
            .unzip();
        let sought_something = source.is_some()
            || !canaries.is_empty()
            || hidden_tests.as_ref().is_some_and(|tests| tests.sought > 0);
        let inconclusive = |reason: &str| (Verdict::Inconclusive, reason.to_owned());
        let (verdict, reason) = match verdicts.into_iter().max() {
            Some(verdict) => (verdict, format!("the corpus holds {}", finds.join(" and "))),
            None if read.interrupted => inconclusive("the scan was interrupted"),
            None if read.unread_files > 0 => inconclusive("part of the corpus could not be read"),
            None if read.bytes == 0 => inconclusive("the corpus is empty"),
            None if !sought_something => {
                inconclusive("there is no canary, and no test to recognize")
            }
            None => (Verdict::Clean, "the corpus holds no more than chance would give".to_owned()),
        };
        tracing::debug!("the scan is {verdict}, as {reason}");
        let Totals { files, bytes, unread_files, unread, .. } = read;
        Self { verdict, reason, files, bytes, source, hidden_tests, canaries, unread_files, unread }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_find_counts_from_its_threshold() {
        let item = |found| Found { name: String::new(), size: 100, found, place: None };
        let verdict = |judged: Option<(Verdict, String)>| judged.map_or(Verdict::Clean, |it| it.0);
        let levels = [Verdict::Clean, Verdict::Suspicious, Verdict::Flagged];
        let of_source = |found| verdict(SourceFound::new(vec![item(found)]).judge());
        assert_eq!([4, 5, 25].map(of_source), levels);
        let of_tests = |found: [usize; 3]| verdict(TestsFound::new(found.map(item).into()).judge());
        assert_eq!([[79; 3], [80, 80, 79], [80; 3]].map(of_tests), levels);
    }
}
