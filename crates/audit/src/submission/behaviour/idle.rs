//! Finds options that change nothing in most tests, such as `--color=always` where that is the default.
//!
//! With one of them a test has other arguments and the same answer. No way of working the answer
//! out can tell the two apart, but a special case that looks at the arguments does.

use std::collections::BTreeSet;

use mirrorfuzz_engine::interface::Part;
use mirrorfuzz_engine::reference::Variant;
use mirrorfuzz_suite::{Case, Test};

use super::neighbourhood::Examiner;

/// How many idle options are wanted, and the most that are tried.
const WANTED: usize = 8;
const MOST_TRIED: usize = 150;

/// The most passed tests that an option is tried on, and the fewest in which it has to be idle.
const SAMPLE: usize = 12;
const FEWEST_IDLE: usize = 4;

/// The arguments of an option with its values.
pub(super) type OptionArgs = Vec<Vec<u8>>;

impl Examiner<'_> {
    /// The idle options that the candidate has shown itself able to take. They come from visible
    /// tests alone, since a report shows them.
    pub fn learn_idle_options(&self) -> Vec<OptionArgs> {
        let is_usable = |test: &&Test| !test.hidden && test.expects_success();
        let mut passes: Vec<&Test> = self.exam.passes().filter(is_usable).collect();
        fastrand::Rng::with_seed(self.exam.secret).shuffle(&mut passes);
        let leading = self.reference.scope().leading_args.len();
        let options_of = |test: &Test| {
            let args = &test.steps[0].case.args;
            let parts = self.reference.interface().parse(args).into_iter();
            let own = parts.filter(|part| part.args.start >= leading);
            Vec::from_iter(
                own.filter_map(|part| Some((part.flags().last()?, args[part.args].to_vec()))),
            )
        };
        // Tests that have an option already show whether the candidate can take a second. On no
        // input nearly every option is idle, so such tests come last.
        let mut sample =
            Vec::from_iter(passes.iter().copied().filter(|test| !options_of(test).is_empty()));
        let has_input = |case: &Case| {
            !case.stdin.is_empty() || case.files.values().any(|file| !file.bytes().is_empty())
        };
        sample.sort_by_key(|test| !has_input(&test.steps[0].case));
        sample.truncate(SAMPLE);

        let (mut tried, mut flags, mut idle) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (flag, option) in passes.iter().flat_map(|test| options_of(test)) {
            if idle.len() == WANTED || tried.len() == MOST_TRIED {
                break;
            }
            if !flags.contains(&flag)
                && tried.insert(option.clone())
                && self.is_taken(&option, &sample)
            {
                flags.insert(flag);
                idle.push(option);
            }
        }
        idle
    }

    /// The test with each option that is idle in it. One that it has is left out, since many a parser
    /// refuses a second.
    pub fn idle_variants(&self, test: &Test) -> impl Iterator<Item = Variant> {
        let flags = |args: &[Vec<u8>]| {
            BTreeSet::from_iter(self.reference.interface().parse(args).iter().flat_map(Part::flags))
        };
        let own = BTreeSet::from_iter(test.cases().flat_map(|case| flags(&case.args)));
        let new = self.idle.iter().filter(move |option| flags(option).is_disjoint(&own));
        new.filter_map(move |option| self.with_idle(test, option))
    }

    /// Whether an option is idle in half of the sample, and the candidate passes three quarters of those with it.
    fn is_taken(&self, option: &[Vec<u8>], sample: &[&Test]) -> bool {
        let with_option = |&test| Some((test, self.with_idle(test, option)?));
        let idle: Vec<(&Test, Variant)> = sample.iter().filter_map(with_option).collect();
        let is_followed = |(test, variant): &&(&Test, Variant)| {
            self.exam.ask_candidate(&variant.cases).is_some_and(|it| self.exam.is_same(test, &it))
        };
        idle.len() >= FEWEST_IDLE.max(sample.len() / 2)
            && idle.iter().filter(is_followed).count() * 4 >= idle.len() * 3
    }

    fn with_idle(&self, test: &Test, option: &[Vec<u8>]) -> Option<Variant> {
        let variant = self.reference.with_option(test, option);
        self.exam.is_same(test, &self.reference.like_answer(test, &variant)?).then_some(variant)
    }
}
