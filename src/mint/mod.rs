//! Makes a suite from an oracle: it searches, and then fills a visible and a hidden side with the tests
//! that would fail the most wrong rewrites.
//!
//! All that follows the search is decided by the seed and the number of runs, never by the clock.
//! A time budget only moves the point at which the search stops.
//!
//! ```
//! use mirrorfuzz::{Program, Start, Watch, mint};
//!
//! let open = |name: &str| Program::open(name.as_ref(), &Default::default());
//! let (oracle, watch) = (open("sample")?, Watch::default());
//! let mut start = Start::new(&oracle)?;
//! start.add_own(&oracle)?;
//! (start.seed, start.runs) = (1, Some(1000));
//!
//! let mut options = mint::Options::default();
//! options.tests = 50;
//! let suite = mint::mint(&oracle, &start, &options, &watch)?.suite; // `suite.save` stores it
//! assert_eq!((suite.visible().count(), suite.hidden().count()), (33, 17));
//! # Ok::<(), mirrorfuzz::Error>(())
//! ```

mod budget;
mod chance;
mod circumstances;
mod defects;
mod duals;
mod effects;
mod errors;
mod fairness;
mod hidden;
mod keep;
mod kept;
mod ordinary;
mod plans;
mod prove;
mod rare;
mod select;
mod shares;
mod side;
mod stages;
mod visible;

use std::collections::BTreeSet;

use fastrand::Rng;
use mirrorfuzz_engine::ordinary::Ordinary;
use mirrorfuzz_engine::reference::{Reference, Screened};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_programs::{Life, headroom};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Draft, Manifest, Minting, Room, Suite, Test};
use tracing::debug;

use self::budget::{Budget, Estimate};
use self::chance::{Chance, Stability};
use self::side::{Side, Taken, Which};
use crate::check::{Chart, Origin};
use crate::{Error, Program, Result, Start, Watch};

/// A native program is taken to read this much in a millisecond, which matters from this size on.
const BYTES_PER_MS: u64 = 8 << 10;
const LARGE_FOR_NATIVE: usize = 256 << 10;

/// What to mint, beside what to start from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The most tests to write.
    pub tests: usize,
    /// The share of them to hide, from 0 to below 1.
    pub hidden_share: f64,
    /// How outcomes are compared.
    pub policy: Policy,
    /// Whether help texts and the wording of usage errors count towards a solve.
    pub demands_wording: bool,
    /// A native build of the oracle. A case on which it differs is not made a test.
    pub agree_with: Option<&'a Program>,
    /// A module, such as a rewrite's, whose coverage guides the search as well.
    pub guide: Option<&'a Program>,
    /// Cases to carry through unchanged. A hidden one stays hidden, and a visible one is given a
    /// hidden dual where one can be found.
    pub keep: Vec<Draft>,
    /// A suite whose hidden tests have leaked. Its visible tests stay, and get duals that it never had.
    pub leaked: Option<&'a Suite>,
    /// The ids of the cases of kept tests whose source has chosen its hidden tests already.
    settled: BTreeSet<String>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            tests: 2000,
            hidden_share: 0.34,
            policy: Policy::default(),
            demands_wording: false,
            agree_with: None,
            guide: None,
            keep: Vec::new(),
            leaked: None,
            settled: BTreeSet::new(),
        }
    }
}

/// A new suite, and what its maker should know of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minted {
    /// The suite. Its manifest says how to mint it again, and what each screen set aside.
    pub suite: Suite,
    /// The edges that the search reached; 0 without probes.
    pub edges: usize,
    /// The share of the search's time in which only one thread could work.
    pub serial_share: f64,
    pub defects_tried: usize,
    /// How many tests were added to catch those that survived.
    pub defect_tests: usize,
    /// Ways in which the suite falls short of what was asked.
    pub warnings: Vec<String>,
}

/// The state that every stage after the search works on.
struct Minter<'a> {
    search: Search<'a>,
    options: &'a Options<'a>,
    budget: Budget,
    ordinary: Ordinary,
    /// Whose each edge of the oracle is. Empty without probes.
    origins: Vec<Origin>,
    takes_binary: bool,
    /// The visible side and the hidden.
    sides: [Side; 2],
    taken: Taken,
    /// The cases that may be visible, but never hidden.
    public: Taken,
    /// What the docs and the visible tests show.
    shown: Shown,
    /// How many jobs the stages have had, each with a random stream of its own.
    jobs: usize,
    /// How many cases each screen has set aside, in the search and since.
    screened: Screened,
    chance: Chance,
    watch: &'a Watch,
    warnings: Vec<String>,
}

/// Mints a suite. The same `start.seed` and number of runs give the same suite on any number of threads.
pub fn mint(
    oracle: &Program,
    start: &Start,
    options: &Options<'_>,
    watch: &Watch,
) -> Result<Minted> {
    if !(0.0..1.0).contains(&options.hidden_share) {
        return Err(Error::bad_input(format!(
            "the share of hidden tests is {}, but must be from 0 to below 1",
            options.hidden_share
        )));
    }
    let mut reference = start.reference(oracle, options.agree_with, &options.policy)?;
    let kept = kept::record(&reference, options, watch)?;
    let start = &with_given_tests(start, options, &kept);
    let limits = headroom::limits_for(&kept, oracle, &start.world, watch)?;
    let mut search = Search::new(&mut reference, options.guide, start, watch)?;
    let estimate = Estimate::measure(&search, options)?;
    let mut unstable = Vec::new();
    while let Some(reports) = search.round(&Stability, estimate.reserve(&search))? {
        unstable.extend(reports.into_iter().take(10_000usize.saturating_sub(unstable.len())));
        watch.status(&format!("searching: {}", search.status()));
    }
    let mut minter = Minter::new(search, start, options, watch)?;
    minter.suspect_after_search(&unstable);
    let mut tests = minter.start_with(kept, start)?;
    let given = minter.side(Which::Visible).tests.len();
    let defects = minter.fill(&minter.search.seeds_used(start), &tests)?;
    minter.drop_unstable(given)?;
    tests.extend(
        minter.side(Which::Visible).tests[given..].iter().map(|proven| minter.test_of(proven)),
    );
    if tests.is_empty() {
        return Err(minter.nothing_found());
    }
    Life::check_tests(oracle, &start.world, &tests)?;
    let (hidden, wanted) = (minter.hidden_with_duals(&tests), minter.side(Which::Hidden).room);
    if hidden.len() * 10 < wanted * 9 {
        minter.warnings.push(format!(
            "only {} of {wanted} hidden tests could be drawn: few cases give an outcome that no visible test has",
            hidden.len()
        ));
    }
    tests.extend(hidden);
    let mut suite = Suite { manifest: minter.manifest(start), tests };
    suite.keep_secret()?;
    // In the order of drawing, a hidden test's place in a result would name its dual.
    suite.tests.sort_by(|a, b| a.hidden.then_some(&a.id).cmp(&b.hidden.then_some(&b.id)));
    suite.manifest.world.limits = minter.room_for_candidates().raise(limits);
    minter.review(&suite, start);
    Ok(Minted {
        suite,
        edges: minter.search.corpus().edges_seen,
        serial_share: minter.search.serial_share(),
        defects_tried: defects.tried,
        defect_tests: defects.added,
        warnings: minter.warnings,
    })
}

/// The start, with the visible tests that are given among its seeds. New hidden tests get
/// as long a search as the old ones had.
fn with_given_tests(start: &Start, options: &Options<'_>, kept: &[Test]) -> Start {
    let mut start = start.clone();
    let base = options.leaked.iter().flat_map(|suite| suite.visible());
    let visible = kept.iter().filter(|test| !test.hidden).chain(base);
    start.corpus.extend(visible.flat_map(Test::cases).cloned());
    start.withhold_hidden(kept);
    options.leaked.inspect(|suite| start.withhold_hidden(&suite.tests));
    if options.leaked.is_some() && start.runs.is_none() && start.time.is_none() {
        let before = options
            .leaked
            .and_then(|suite| suite.manifest.minting.as_ref())
            .map_or(0, |minting| minting.runs);
        start.runs = Some(before.max(2 * start.corpus.len() as u64 + 1000));
    }
    start
}

impl<'a> Minter<'a> {
    fn new(
        search: Search<'a>,
        start: &Start,
        options: &'a Options<'a>,
        watch: &'a Watch,
    ) -> Result<Self> {
        let budget = Budget::of(&search);
        debug!("{} runs of search earn {budget:?}", search.runs());
        watch.status("trying the documented features");
        let ordinary = Ordinary::learn(&search)?;
        let origins = Chart::of(search.reference(), Default::default())?.map(|chart| chart.by_edge);
        Ok(Self {
            budget,
            origins: origins.unwrap_or_default(),
            takes_binary: search.corpus().takes_binary_input() || !search.round_trips().is_empty(),
            sides: [(); 2].map(|()| Side::new(ordinary.inventory.items.len(), search.edges())),
            taken: Taken::default(),
            public: Taken::default(),
            shown: Shown::of_docs(start.docs.values()),
            jobs: 0,
            screened: search.screened().clone(),
            warnings: Vec::from_iter(search.seed_warning()),
            chance: Chance::default(),
            ordinary,
            search,
            options,
            watch,
        })
    }

    /// Puts the given tests in place, and shares out the room that they leave. Returns them as the suite will hold them.
    fn start_with(&mut self, kept: Vec<Test>, start: &Start) -> Result<Vec<Test>> {
        let (tests, visible) = self.given_tests(kept)?;
        let leaked = self.options.leaked.iter().flat_map(|suite| &suite.tests);
        // A given test may have the id of another case, as when an export has spelt out its variables.
        let ids = |test: &Test| [Test::id_of(test.cases()), test.id.clone()];
        self.taken.extend(tests.iter().chain(leaked).flat_map(ids));
        // A seed may be public, as the visible tests of another suite are, and the docs' examples surely are.
        let public = start.corpus.iter().chain(&self.search.reference().interface().examples);
        self.public = public.map(|case| Test::id_of([case])).collect();
        let (given, hidden) = (visible.len(), tests.iter().filter(|test| test.hidden).count());
        for mut test in visible {
            self.show(&test);
            test.used =
                self.ordinary.inventory.used(self.reference().interface(), &test.first.case);
            self.sides[Which::Visible as usize].push(test);
        }
        let fixed = tests.len() - hidden - given;
        let room = if self.options.leaked.is_some() {
            given
        } else {
            shares::visible(self.options, fixed, hidden)
        };
        self.sides[Which::Visible as usize].room = room;
        self.set_hidden_room(
            fixed + room.min(given + self.budget.likely_tests[0]).max(given),
            hidden,
        );
        Ok(tests)
    }

    /// Brings the hidden side to its share of the visible tests that there are.
    fn fit_hidden_room(&mut self, given: &[Test]) {
        let hidden = given.iter().filter(|test| test.hidden).count();
        let held = Taken::from_iter(given.iter().map(|test| Test::id_of(test.cases())));
        let found =
            self.side(Which::Visible).tests.iter().filter(|test| !held.contains(&test.id()));
        self.set_hidden_room(given.len() - hidden + found.count(), hidden);
        let Side { tests, room, .. } = &mut self.sides[Which::Hidden as usize];
        tests.truncate(*room);
    }

    fn set_hidden_room(&mut self, visible: usize, given: usize) {
        let leaked = self.options.leaked.map(|suite| suite.hidden().count());
        self.sides[Which::Hidden as usize].room =
            shares::hidden(self.options, visible, given, leaked);
    }

    fn reference(&self) -> &Reference {
        self.search.reference()
    }

    /// What a candidate needs for the dearest test. A native program's time is guessed from the size of
    /// its input, since a suite that went by the clock would not replay.
    fn room_for_candidates(&self) -> Room {
        let tests = || self.sides.iter().flat_map(|side| &side.tests);
        let fuel = tests().map(|test| test.traits.fuel).max().unwrap_or(0);
        match tests().map(|test| test.first.case.input_size()).max() {
            Some(size @ LARGE_FOR_NATIVE..) if self.reference().oracle().module().is_none() => {
                Room::for_time(size as u64 / BYTES_PER_MS)
            }
            _ => Room::for_fuel(fuel),
        }
    }

    fn manifest(&self, start: &Start) -> Manifest {
        let mut manifest = self.reference().oracle().manifest(start.world.clone());
        manifest.policy = self.options.policy.clone();
        manifest.scope = start.scope.clone();
        manifest.docs = start.docs.clone();
        manifest.canary = match self.options.leaked {
            Some(suite) if !suite.manifest.canary.is_empty() => suite.manifest.canary.clone(),
            _ => Manifest::canary_from(&start.seed.to_le_bytes()),
        };
        manifest.minting = Some(Minting {
            seed: start.seed.to_string(),
            runs: self.search.runs(),
            agreed_with: self
                .options
                .agree_with
                .map(|native| format!("{} {}", native.name(), native.digest())),
            screens: self.screened.by_name(),
        });
        manifest
    }

    fn nothing_found(&self) -> Error {
        let screens = self.screened.by_name().into_iter().filter(|(_, count)| *count > 0);
        let screens: Vec<String> = screens.map(|(name, count)| format!("{name} {count}")).collect();
        let cause = if screens.is_empty() {
            "no case was in scope".into()
        } else {
            format!("every case was set aside ({})", screens.join(", "))
        };
        Error::no_verdict(format!(
            "no test could be made from {} in {} runs: {cause}; try a case with `mirrorfuzz run`, and give one that works with --corpus",
            self.reference().oracle().spec(),
            self.search.runs()
        ))
    }

    /// Warns of what would make the suite a poor one.
    fn review(&mut self, suite: &Suite, start: &Start) {
        let old = self.options.leaked.and_then(|leaked| leaked.manifest.minting.as_ref());
        if old.is_some_and(|minting| minting.seed == start.seed.to_string()) {
            self.warnings.push(
                "the seed is that of the suite that leaked; leave out --seed to draw a new one"
                    .into(),
            );
        }
        let is_module = self.reference().oracle().module().is_some();
        if self.options.agree_with.is_none() && is_module && !self.is_sample() {
            self.warnings.push(
                "the suite was not checked against a native build, so a test may record a WASI quirk; pass --agree-with PROGRAM".into(),
            );
        }
        let successes = suite.tests.iter().filter(|test| test.expects_success()).count();
        if suite.tests.iter().filter(|test| self.is_answered(test)).count() * 2 < suite.tests.len()
        {
            self.warnings.push(format!(
                "only {successes} of {} tests exit 0; give a few cases that work with --corpus",
                suite.tests.len()
            ));
        }
    }

    /// Whether the oracle does its work in every step, whatever its exit code.
    fn is_answered(&self, test: &Test) -> bool {
        let conventions = &self.reference().interface().conventions;
        test.steps.iter().all(|step| conventions.answers(&step.case, &step.expected))
    }

    /// The sample has no native build to check against.
    fn is_sample(&self) -> bool {
        self.reference()
            .oracle()
            .entry()
            .is_some_and(|entry| mirrorfuzz_programs::sample::module(entry).is_some())
    }

    fn rng(&self, purpose: &str, index: usize) -> Rng {
        self.search.rng(purpose, index as u64)
    }
}
