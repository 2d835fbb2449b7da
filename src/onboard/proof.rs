//! Tries a program before a suite is minted from it: does it work at all, and does its module do the same?

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::text::{one_line, shell};
use mirrorfuzz_suite::{Suite, Test, Tier, store};

use crate::check::{Share, commonest};
use crate::score::{self, TestVerdict};
use crate::{Error, Program, Result, Start, Watch, mint};

/// A short search, which still tries each seed and each example of the docs.
const TRIAL_RUNS: u64 = 1200;
const TRIAL_TIME: Duration = Duration::from_secs(20);
const TRIAL_TESTS: usize = 150;
/// A module with 32-bit numbers differs on a few tests, which minting then screens out.
const LEAST_AGREEMENT: f64 = 0.9;
/// The same for the tests of one option, and for those that write files, if there are enough to tell.
const LEAST_IN_A_PART: f64 = 0.5;
const SMALLEST_PART: usize = 3;

fn writes_files(test: &Test) -> bool {
    test.steps.iter().any(|step| !step.expected.changes.is_empty())
}

fn asks_for_help(test: &Test) -> bool {
    let mut args = test.cases().flat_map(|case| &case.args);
    test.tier == Tier::Preference || args.any(|arg| arg == b"--help" || arg == b"--version")
}

/// Mints a small suite. It is an error if the program does no work in that.
pub fn trial(program: &Program, mut start: Start, watch: &Watch) -> Result<Suite> {
    (start.runs, start.time) = (Some(TRIAL_RUNS + start.corpus.len() as u64), Some(TRIAL_TIME));
    let mut options = mint::Options::default();
    (options.tests, options.hidden_share) = (TRIAL_TESTS, 0.0);
    let suite = mint::mint(program, &start, &options, watch)?.suite;
    let (help, others): (Vec<_>, Vec<_>) = suite.tests.iter().partition(|test| asks_for_help(test));
    let is_help =
        |test: &Test| help.iter().any(|it| it.steps[0].expected == test.steps[0].expected);
    if others.iter().any(|test| test.expects_success() && !is_help(test)) {
        return Ok(suite);
    }
    // A usage error says least, unless every complaint passes for one.
    let tier = others.iter().map(|test| test.tier).min();
    let outcomes = others.iter().filter(|test| Some(test.tier) == tier).flat_map(|it| &it.steps);
    let messages = outcomes.filter_map(|step| step.expected.stderr.split(|&it| it == b'\n').next());
    let message = commonest(messages.filter(|message| !message.is_empty()));
    let saying =
        message.map(|it| format!(", and mostly says `{}`", one_line(it))).unwrap_or_default();
    Err(Error::bad_input(format!(
        "the program never succeeds in a short search{saying}. One that needs a terminal or a network \
         cannot be an oracle; for any other, give `mint` a case that works with --corpus"
    )))
}

/// Removes a native program's probed copy, unless it has probes and does as the program did in its trial.
pub fn prove_copy(program: &Program, copy: &Path, trial: &Suite) -> Result<()> {
    let prove = || {
        let probes =
            program.probes()?.ok_or_else(|| Error::no_verdict("no probed copy was made"))?;
        let (world, policy) = (trial.manifest.world_for(program.name()), &trial.manifest.policy);
        let passes = |test: &Test| {
            let (step, mut trace) = (&test.steps[0], Trace::default());
            let run = probes.run(&step.case, &world, &mut trace)?;
            Ok(!trace.hits.is_empty() && policy.compare(&step.expected, &run.outcome).is_none())
        };
        let share = Share::of(trial.tests.iter().map(passes).collect::<Result<Vec<bool>>>()?);
        if share.ratio() >= LEAST_AGREEMENT {
            return Ok(());
        }
        Err(Error::no_verdict(format!(
            "the probed copy agrees with the program on only {} of {} tests",
            share.count, share.total
        )))
    };
    prove().inspect_err(|_| drop(store::remove(copy)))
}

/// Which tests of the twin's trial a module passes.
pub struct Agreement<'a> {
    name: String,
    verdicts: Vec<(&'a Test, bool)>,
}

impl<'a> Agreement<'a> {
    pub fn of(module: &Program, trial: &'a Suite, watch: &Watch) -> Result<Self> {
        let card = score::score(trial, module, &score::Options::default(), watch)?;
        let passed = card.tests.iter().filter(|result| result.verdict == TestVerdict::Pass);
        let passed = BTreeSet::from_iter(passed.map(|result| &result.id));
        let tests = trial.tests.iter().filter(|test| test.tier != Tier::Preference);
        let verdicts = tests.map(|test| (test, passed.contains(&test.id))).collect();
        Ok(Self { name: module.name().to_owned(), verdicts })
    }

    pub fn share(&self) -> f64 {
        Share::of(self.verdicts.iter().map(|&(_, passes)| passes)).ratio()
    }

    /// A few differences could hide a whole feature that the module lacks, and a suite would then lack it too.
    pub fn check(&self) -> Result<()> {
        self.check_part("tests", LEAST_AGREEMENT, |_| true)?;
        self.check_part("tests that write files", LEAST_IN_A_PART, writes_files)?;
        let labels = self.verdicts.iter().flat_map(|(test, _)| &test.labels);
        BTreeSet::from_iter(labels.filter(|label| label.starts_with('-'))).into_iter().try_for_each(
            |option| {
                let uses_it = |test: &Test| test.expects_success() && test.labels.contains(option);
                self.check_part(&format!("tests of {option}"), LEAST_IN_A_PART, uses_it)
            },
        )
    }

    fn check_part(&self, what: &str, least: f64, is_in: impl Fn(&Test) -> bool) -> Result<()> {
        let part = || self.verdicts.iter().filter(|(test, _)| is_in(test));
        let share = Share::of(part().map(|&(_, passes)| passes));
        let failed = part().filter(|(_, passes)| !passes).map(|(test, _)| test);
        let plainest =
            failed.min_by_key(|test| (!test.expects_success(), test.steps[0].case.size()));
        match plainest.filter(|_| share.total >= SMALLEST_PART && share.ratio() < least) {
            None => Ok(()),
            Some(test) => Err(Error::no_verdict(format!(
                "the module agrees with its twin on only {} of {} {what}; one difference is `{}`",
                share.count,
                share.total,
                shell::brief(&self.name, &test.steps[0].case)
            ))),
        }
    }
}
