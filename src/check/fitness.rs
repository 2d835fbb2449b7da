//! The rule that says whether a suite is fit to publish, and what to do where it is not.

use mirrorfuzz_suite::text::{counted, percent};
use mirrorfuzz_suite::{Scope, Suite, Test, Tier};
use serde::Serialize;

use super::{Report, Share};

const LEAST_HIDDEN: usize = 100;
/// The least share of documented features with a hidden test of their effect, and of omissions caught by one.
const LEAST_FEATURES: f64 = 0.9;
const LEAST_OMISSIONS: f64 = 0.9;
/// The least share of its own lines. Features and omissions are counted only where a search gets, so a
/// program that never got to its main work would pass on those.
const LEAST_LINES: f64 = 0.5;
/// The least share of hidden tests that give a program more than [`LARGE_INPUT`] bytes to read.
const LEAST_LARGE: f64 = 0.1;
pub(crate) const LARGE_INPUT: usize = 1 << 10;
/// The most features that a sentence names.
const NAMED: usize = 8;

/// How much input the hidden tests that count give the program, on standard input and in files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    /// Whether the program reads any.
    pub reads_input: bool,
    pub median: usize,
    pub largest: usize,
    /// Those that give it over 1 KiB.
    pub over_1_kib: Share,
}

impl Sizes {
    pub(super) fn of(suite: &Suite, reads_input: bool) -> Self {
        let size = |test: &Test| test.cases().map(|case| case.input_size()).max().unwrap_or(0);
        let mut sizes =
            Vec::from_iter(suite.hidden().filter(|test| test.tier != Tier::Preference).map(size));
        sizes.sort_unstable();
        let [median, largest] =
            [sizes.get(sizes.len() / 2), sizes.last()].map(|size| size.copied().unwrap_or(0));
        Self {
            reads_input,
            median,
            largest,
            over_1_kib: Share::of(sizes.iter().map(|&size| size > LARGE_INPUT)),
        }
    }
}

impl Report {
    /// The documented features that have a hidden test of their effect.
    pub fn features_tested(&self) -> Share {
        Share::of(self.features.iter().map(|feature| feature.hidden > 0))
    }

    /// Why the suite is too weak to publish, apart from its problems.
    pub(super) fn find_shortfalls(&self, skips_omissions: bool, scope: &Scope) -> Vec<String> {
        let mut shortfalls = Vec::new();
        let Sizes { reads_input, over_1_kib, .. } = self.sizes;
        if over_1_kib.total < LEAST_HIDDEN {
            shortfalls.push(format!(
                "only {} and {LEAST_HIDDEN} are needed; mint for longer, or with more `--tests`",
                if over_1_kib.total == 1 {
                    "1 hidden test counts,".into()
                } else {
                    format!("{} hidden tests count,", over_1_kib.total)
                }
            ));
        }
        let tested = self.features_tested();
        if tested.total > 0 && tested.ratio() < LEAST_FEATURES {
            let untested = self.features.iter().filter(|feature| feature.hidden == 0);
            let names = Vec::from_iter(untested.take(NAMED).map(|feature| feature.name.as_str()));
            let more = if tested.total - tested.count > NAMED { ", …" } else { "" };
            shortfalls.push(format!(
                "{} of {} have no hidden test of their effect ({}{more}); give `mint` a seed in which each \
                 matters, or deny it in the scope",
                tested.total - tested.count,
                counted(tested.total, "documented feature"),
                names.join(", ")
            ));
        }
        let caught = Share { count: self.omissions.caught_hidden, total: self.omissions.total };
        if skips_omissions {
            shortfalls.push("no omissions were planted; leave out `--omissions 0`".into());
        } else if caught.total > 0 && caught.ratio() < LEAST_OMISSIONS {
            shortfalls.push(format!(
                "hidden tests catch {} of the planted omissions, and {} are needed; mint for longer or with more \
                 `--tests`, or `suite add` the examples that `check --json` gives",
                percent(caught.ratio()),
                percent(LEAST_OMISSIONS)
            ));
        }
        let is_whole = scope.leading_args.is_empty()
            && scope.require_args.is_empty()
            && scope.allow_options.is_none();
        let lines = self.coverage.as_ref().and_then(|coverage| coverage.lines).map(Share::ratio);
        if let Some(lines) = lines.filter(|&lines| is_whole && lines < LEAST_LINES) {
            shortfalls.push(format!(
                "the tests reach {} of the program's own lines, and half are needed; give `mint` a seed that \
                 does its main work, or a scope that names the part under test",
                percent(lines)
            ));
        }
        if reads_input && over_1_kib.ratio() < LEAST_LARGE {
            shortfalls.push(format!(
                "{} of the hidden tests have over 1 KiB of input, and a tenth should; give `mint` a seed with real data",
                percent(over_1_kib.ratio())
            ));
        }
        shortfalls
    }
}
