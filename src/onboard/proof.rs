//! Tries a program before a suite is minted from it: does it work at all, and does its module do the same?

use std::time::Duration;

use mirrorfuzz_suite::text::{one_line, percent, shell};
use mirrorfuzz_suite::{Suite, Test, Tier};

use crate::check::{Share, commonest};
use crate::score::{self, TestVerdict};
use crate::{Error, Program, Result, Start, Watch, mint};

/// A short search, which still tries each seed and each example of the docs.
const TRIAL_RUNS: u64 = 1200;
const TRIAL_TIME: Duration = Duration::from_secs(20);
const TRIAL_TESTS: usize = 150;
/// With fewer tests than this in which it answers, a program has shown only its help and its errors.
const LEAST_WORKING: usize = 3;
/// A module with 32-bit numbers differs on a few tests, which minting then screens out.
const LEAST_AGREEMENT: f64 = 0.9;
const LEAST_AGREEMENT_ON_FILES: f64 = 0.5;

fn writes_files(test: &Test) -> bool {
    test.steps.iter().any(|step| !step.expected.changes.is_empty())
}

/// Mints a small suite. It is an error if the program does no work in that.
pub fn trial(program: &Program, mut start: Start, watch: &Watch) -> Result<Suite> {
    (start.runs, start.time) = (Some(TRIAL_RUNS + start.corpus.len() as u64), Some(TRIAL_TIME));
    let mut options = mint::Options::default();
    (options.tests, options.hidden_share) = (TRIAL_TESTS, 0.0);
    let suite = mint::mint(program, &start, &options, watch)?.suite;
    let works = |test: &&Test| {
        let has_result =
            writes_files(test) || test.steps.iter().any(|it| !it.expected.stdout.is_empty());
        test.tier != Tier::Preference && test.expects_success() && has_result
    };
    if suite.tests.iter().filter(works).count() >= LEAST_WORKING {
        return Ok(suite);
    }
    let outcomes =
        suite.tests.iter().filter(|test| test.tier == Tier::Hard).flat_map(|it| &it.steps);
    let messages = outcomes.filter_map(|step| step.expected.stderr.split(|&it| it == b'\n').next());
    let message = commonest(messages.filter(|message| !message.is_empty()));
    let saying =
        message.map(|it| format!(", and mostly says `{}`", one_line(it))).unwrap_or_default();
    Err(Error::bad_input(format!(
        "the program gives no result in a short search{saying}. One that needs a terminal or a network \
         cannot be an oracle; for any other, give `mint` a case that works with --corpus"
    )))
}

/// How much of the twin's trial a module passes.
pub struct Agreement {
    all: Share,
    /// Of the tests that change files, which a few differences could hide.
    on_files: Share,
    /// The smallest command on which they differ.
    example: Option<String>,
}

impl Agreement {
    pub fn of(module: &Program, trial: &Suite, watch: &Watch) -> Result<Self> {
        let card = score::score(trial, module, &score::Options::default(), watch)?;
        let passes = |test: &Test| {
            card.tests
                .iter()
                .any(|result| result.id == test.id && result.verdict == TestVerdict::Pass)
        };
        let tests = || trial.tests.iter().filter(|test| test.tier != Tier::Preference);
        let failed = tests().filter(|test| !passes(test));
        let example =
            failed.min_by_key(|test| (!test.expects_success(), test.steps[0].case.size()));
        Ok(Self {
            all: Share::of(tests().map(passes)),
            on_files: Share::of(tests().filter(|test| writes_files(test)).map(passes)),
            example: example.map(|test| shell::brief(module.name(), &test.steps[0].case)),
        })
    }

    pub fn share(&self) -> f64 {
        self.all.ratio()
    }

    pub fn check(&self) -> Result<()> {
        let (share, tests) = if self.share() < LEAST_AGREEMENT {
            (self.all, "tests")
        } else if self.on_files.total > 0 && self.on_files.ratio() < LEAST_AGREEMENT_ON_FILES {
            (self.on_files, "tests that write files")
        } else {
            return Ok(());
        };
        Err(Error::no_verdict(format!(
            "the module agrees with its twin on only {} of {} {tests}; one difference is `{}`",
            percent(share.ratio()),
            share.total,
            self.example.as_deref().unwrap_or_default()
        )))
    }
}
