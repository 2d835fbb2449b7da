//! Measures how strong a suite is, and how fair.
//!
//! Nothing here trusts the way in which a suite was made: labels and minting's own tallies are ignored.
//!
//! ```
//! # use mirrorfuzz::{Program, Start, Watch, mint};
//! # let open = |name: &str| Program::open(name.as_ref(), &Default::default());
//! # let (oracle, watch) = (open("sample")?, Watch::default());
//! # let mut start = Start::new(&oracle)?;
//! # start.add_own(&oracle)?;
//! # (start.seed, start.runs) = (1, Some(1000));
//! # let suite = mint::mint(&oracle, &start, &Default::default(), &watch)?.suite;
//! use mirrorfuzz::check::{Options, check};
//!
//! let mut options = Options::default();
//! options.mutants = 20;
//! let report = check(&suite, &oracle, &options, &watch)?;
//! assert!(report.oracle_failures.is_empty());
//! assert!(report.mutants.caught > 0 && report.mutants.total == 20);
//! # Ok::<(), mirrorfuzz::Error>(())
//! ```

mod coverage;
mod dummies;
pub(crate) mod errors;
mod fairness;
mod features;
mod fitness;
mod mutants;
mod omissions;
mod own;
mod pattern;
pub(crate) mod planting;
mod replay;

pub use coverage::{Coverage, FileCoverage, FunctionCoverage};
pub use dummies::Dummy;
pub use fairness::{Unfair, Unfairness};
pub use features::Feature;
pub use fitness::Sizes;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::ordinary::Ordinary;
pub use mirrorfuzz_engine::origin::{Basis, Origin};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_suite::text::{counted, inputs, is_readable, percent};
use mirrorfuzz_suite::{Suite, Test};
pub use mutants::{Mutants, Survival, Survivor};
pub use omissions::{Omission, Omissions};
use serde::Serialize;

pub(crate) use self::coverage::Chart;
pub(crate) use self::dummies::commonest;
pub(crate) use self::fitness::LARGE_INPUT;
use self::omissions::Measure;
use self::pattern::Filter;
use crate::{Error, Program, Result, Watch};

const FORMAT: u32 = 1;
/// The share of hidden tests that a dummy may pass by luck.
const LUCK: f64 = 0.02;

/// What to measure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many defects to plant; 0 plants none.
    pub mutants: usize,
    /// How many omissions to plant in the code. With 0 there are none at all, and no suite is publishable.
    pub omissions: usize,
    /// How many cases the check's own search tries. By default that follows from the size of the suite.
    pub runs: Option<u64>,
    /// Another suite of the same oracle. An omission that one of its tests catches counts too.
    pub against: Option<Suite>,
    /// Which defects and omissions are drawn, and how that search goes. The suite has no say in that.
    pub seed: u128,
    /// Run every test that reaches a defect, however long that takes.
    pub exhaustive: bool,
    /// Patterns for files or functions. If there are any, only what they match is the program's own.
    pub include: Vec<String>,
    /// Patterns for files or functions that are not the program's own.
    pub exclude: Vec<String>,
    /// The tests of a feature are counted up to this many on each side.
    pub(crate) enough_tests: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mutants: 300,
            omissions: 300,
            runs: None,
            against: None,
            seed: 0,
            exhaustive: false,
            include: Vec::new(),
            exclude: Vec::new(),
            enough_tests: 10,
        }
    }
}

impl Options {
    /// The least work that gives the same `publishable` as the default.
    pub(crate) fn verdict_only() -> Self {
        Self { mutants: 0, enough_tests: 1, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    pub count: usize,
    pub total: usize,
}

impl Share {
    /// The share from 0 to 1; 0 of nothing.
    pub fn ratio(self) -> f64 {
        self.count as f64 / self.total.max(1) as f64
    }

    fn add(&mut self, counts: bool) {
        self.count += usize::from(counts);
        self.total += 1;
    }

    pub(crate) fn of(items: impl IntoIterator<Item = bool>) -> Self {
        let mut share = Self::default();
        items.into_iter().for_each(|counts| share.add(counts));
        share
    }
}

/// A test that the oracle does not pass.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    pub id: String,
    /// The parts of the outcome that differ.
    pub differs: Vec<&'static str>,
}

/// All that was measured.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub format: u32,
    pub digest: String,
    pub visible: usize,
    pub hidden: usize,
    /// Tests in which every step exits with 0.
    pub exit_zero: Share,
    /// Tests whose arguments, variables, input and files are all readable text.
    pub readable: Share,
    pub sizes: Sizes,
    /// Tests that the oracle fails. They count towards no coverage, and catch no defect.
    pub oracle_failures: Vec<Failure>,
    /// How programs that do no work fare.
    pub dummies: Vec<Dummy>,
    /// What is wrong with hidden tests; one test may be listed for several reasons.
    pub unfair: Vec<Unfair>,
    /// The documented features that are in scope.
    pub features: Vec<Feature>,
    /// What the tests reach, if the oracle has probes.
    pub coverage: Option<Coverage>,
    /// Planted defects; none without probes.
    pub mutants: Mutants,
    pub omissions: Omissions,
    /// Why the suite should not be used as it is, a sentence each. Empty if all is well.
    pub problems: Vec<String>,
    /// Whether it has neither problems nor shortfalls.
    pub publishable: bool,
    /// Why a wrong rewrite could too easily solve it, a sentence each.
    pub shortfalls: Vec<String>,
    /// What could not be measured, or not as asked.
    pub warnings: Vec<String>,
}

/// Grades a suite against its oracle. With a module, the report is the same on any machine.
pub fn check(suite: &Suite, oracle: &Program, options: &Options, watch: &Watch) -> Result<Report> {
    if suite.tests.is_empty() {
        return Err(Error::bad_input("the suite has no tests"));
    }
    let (filter, manifest) = (Filter::new(&options.include, &options.exclude)?, &suite.manifest);
    watch.status("reading the oracle");
    let mut reference = Reference::new(oracle, manifest.world_for(oracle.name()))?
        .within(&manifest.scope, &manifest.policy);
    let start = own::start(suite, &reference, options)?;
    let mut search = Search::new(&mut reference, None, &start, watch)?;
    let witnesses = own::run(&mut search, &start, suite.tests.len(), options, watch)?;
    let (reference, ordinary) = (search.reference(), Ordinary::learn(&search)?);
    let chart = Chart::of(reference, filter)?;
    let replay::Replay { passed, failures: oracle_failures, lacking } =
        replay::all(suite, reference, watch)?;
    let is_text = |test: &Test| test.cases().flat_map(inputs).all(is_readable);
    let mut report = Report {
        format: FORMAT,
        digest: suite.digest(),
        visible: suite.visible().count(),
        hidden: suite.hidden().count(),
        exit_zero: Share::of(suite.tests.iter().map(Test::expects_success)),
        readable: Share::of(suite.tests.iter().map(is_text)),
        sizes: Sizes::of(suite, ordinary.reads_input()),
        oracle_failures,
        dummies: dummies::try_all(suite),
        unfair: fairness::review(suite, reference, &passed, watch)?,
        features: features::count(
            &search,
            &ordinary.inventory,
            &passed,
            options.enough_tests,
            watch,
        )?,
        coverage: chart.as_ref().map(|chart| chart.coverage(&passed)),
        mutants: Mutants::none(options.seed),
        omissions: Omissions::default(),
        problems: Vec::new(),
        publishable: false,
        shortfalls: Vec::new(),
        warnings: warnings(oracle, chart.as_ref()),
    };
    if let Some(chart) = chart.as_ref().filter(|_| options.mutants > 0) {
        report.mutants =
            mutants::measure(chart, &passed, &manifest.policy, reference.world(), options, watch)?;
    }
    if options.omissions > 0 {
        let other = options.against.as_ref().map(|other| replay::all(other, reference, watch));
        let other = other.transpose()?.unwrap_or_default();
        let left_out = other.failures.len() + other.lacking.len();
        report.warnings.extend((left_out > 0).then(|| {
            let tests = counted(left_out, "test");
            format!("the oracle does not pass {tests} of the other suite, which were left out")
        }));
        let measure = Measure::new(&search, &ordinary, [&passed, &other.passed], &witnesses);
        report.omissions = measure.omissions(chart.as_ref(), options, watch)?;
    }
    let recorded_from = manifest.oracle_digest.as_deref();
    report.problems = report.find_problems(recorded_from.is_some_and(|it| it != oracle.digest()));
    report.shortfalls = report.find_shortfalls(options.omissions == 0, &manifest.scope);
    report.shortfalls.extend(lacking.first().map(|reason| {
        format!("{} could not be run on this machine: {reason}", counted(lacking.len(), "test"))
    }));
    report.publishable = report.problems.is_empty() && report.shortfalls.is_empty();
    Ok(report)
}

fn warnings(oracle: &Program, chart: Option<&Chart<'_>>) -> Vec<String> {
    let Some(chart) = chart else {
        return vec![format!(
            "coverage and planted defects need a WASI preview 1 module, and {} is not one; \
             `mirrorfuzz build --source DIR --lines` makes one, and `--native --probes` an executable that will do",
            oracle.spec()
        )];
    };
    let unused = |pattern| format!("the pattern `{pattern}` matches no file and no function");
    let mut warnings: Vec<String> = chart.unused_patterns().map(unused).collect();
    if chart.is_go() {
        warnings.push(
            "most edges of a Go module check bounds or resume a goroutine, and no test \
             takes them; use the share of edges only to compare suites"
                .into(),
        );
    }
    warnings
}

impl Report {
    /// The number of hidden tests that are unfair for any reason.
    pub fn unfair_tests(&self) -> usize {
        self.unfair.chunk_by(|a, b| a.id == b.id).count()
    }

    fn find_problems(&self, is_another_build: bool) -> Vec<String> {
        let mut problems = Vec::new();
        if !self.oracle_failures.is_empty() {
            let remedy = if is_another_build {
                "it is not the build that the suite was recorded from, so make sure that it is the right program"
            } else {
                "`mirrorfuzz suite rerecord` records them anew"
            };
            problems.push(format!(
                "the oracle fails {}, and `mirrorfuzz score` shows how; {remedy}",
                counted(self.oracle_failures.len(), "test")
            ));
        }
        if self.dummies.iter().any(|dummy| dummy.hidden.total == 0) {
            problems.push(
                "no hidden test counts, so a lookup table solves the suite; \
                 `mirrorfuzz mint --fresh-hidden` draws some"
                    .into(),
            );
        }
        for dummy in self.dummies.iter().filter(|dummy| dummy.hidden.ratio() > LUCK) {
            let share = percent(dummy.hidden.ratio());
            problems.push(format!("the {} dummy passes {share} of the hidden tests", dummy.name));
        }
        if !self.unfair.is_empty() {
            problems.push(format!(
                "{} would be unfair to a rewrite; show the behaviour with `mirrorfuzz suite add`, \
                 or use `mirrorfuzz suite drop`",
                counted(self.unfair_tests(), "hidden test")
            ));
        }
        problems
    }
}
