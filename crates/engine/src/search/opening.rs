//! Sets a search up: learns the interface, and lines up the seeds.

use std::time::Instant;

use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::{Case, Result, Watch};

use super::calibrate::Calibration;
use super::examples::on_samples;
use super::heavy::excerpt;
use super::job::Seed;
use super::{Author, Clock, Corpus, Observer, Point, Search, Start};
use crate::generate::{Generator, Memory, blind_seeds};
use crate::hash::hash;
use crate::origin::{self, Origin};
use crate::reference::Reference;

/// The most examples of the docs that are seeds. More would leave a short search no runs for mutations.
const MAX_EXAMPLES: usize = 1500;

impl<'a> Search<'a> {
    /// A search that starts by learning the interface. If `guide` has probes, its coverage guides as well.
    pub fn new(
        reference: &'a mut Reference,
        guide: Option<&Program>,
        start: &Start,
        watch: &Watch,
    ) -> Result<Self> {
        let called = Instant::now();
        watch.status("preparing the programs");
        reference.learn(&start.docs)?;
        let mut observer = Observer::new(reference, guide)?;
        let interface = &observer.reference.interface;
        for option in start.scope.deny_options.iter().filter(|option| interface.lacks(option)) {
            watch.note(&format!(
                "warning: the scope denies {option}, which neither the help nor the docs list"
            ));
        }

        let led = |case: &Case| {
            let mut case = case.clone();
            start.scope.lead(&mut case);
            case
        };
        // What a hidden test holds must not reach a visible one by way of a mutation.
        let mut open: Vec<Case> =
            start.corpus.iter().filter(|case| !start.sources.withholds(case)).map(led).collect();
        let blind: Vec<Case> = blind_seeds().iter().map(led).collect();
        let step = interface.examples.len() / MAX_EXAMPLES + 1;
        let examples: Vec<Case> = interface.examples.iter().step_by(step).map(led).collect();
        let on_samples = on_samples(&examples, &open);
        open.extend(on_samples.iter().cloned());
        let calibration = Calibration::run(&mut observer, [&open, &examples, &blind])?;
        let (mut quota, typical_fuel) = calibration.set_limits(&mut observer, &open);
        let typical_fuel = typical_fuel + observer.guide_fuel;

        let interface = &mut observer.reference.interface;
        let mut origins = start.sources.origins.clone();
        let own = start
            .corpus
            .iter()
            .map(|case| (led(case), origins.remove(&hash(case)), Some(Author::Seeds)));
        let large = open.iter().filter(|case| calibration.is_large(case));
        let smaller = large.filter_map(|case| excerpt(case, interface));
        let smaller = smaller.chain(calibration.shrunk.clone()).chain(on_samples);
        let smaller = smaller.map(|case| (case, None, Some(Author::Seeds)));
        let blind = blind.into_iter().map(|case| (case, None, None));
        let examples = examples.into_iter().map(|case| (case, None, Some(Author::Docs)));
        let seeds =
            own.chain(smaller).chain(blind).chain(examples).map(|(case, origin, author)| Seed {
                origin,
                author,
                is_heavy: calibration.is_heavy(&case),
                is_slow: calibration.is_slow(&case),
                case,
            });
        let (heavy, seeds) = seeds.partition(|seed| seed.is_heavy);
        quota.seeds = heavy;
        let bases = calibration.bases(interface);
        let memory = Memory::new(interface, &open);
        let attempts = Generator { interface, memory: &memory }.sweep();
        *observer.oracle_runs.get_mut() = 0;
        let now = Instant::now();
        // With a cold cache, compiling may take longer than the whole budget, and is not held against it.
        let time = start.time_budget();
        let deadline = time.map(|time| now + time - (now - called).min(time / 3));
        let mut search = Self {
            corpus: Corpus::new(Point::count(observer.edges())),
            observer,
            screened: Default::default(),
            runs: 0,
            seed: start.seed,
            round: 0,
            seeds,
            attempts,
            compared: Default::default(),
            offered: Vec::new(),
            dear: guide.map(|_| Default::default()),
            memory,
            bases,
            examples: Vec::new(),
            round_trips: Vec::new(),
            frames: Default::default(),
            doubts: Default::default(),
            twists: Default::default(),
            hinted: Default::default(),
            operand_logs: 0,
            sources: start.sources.clone(),
            lost_seeds: Vec::new(),
            quota,
            variety: Default::default(),
            typical_fuel,
            clock: Clock {
                max_runs: start.runs.unwrap_or(u64::MAX),
                deadline,
                grace: (2 * time.unwrap_or_default(), start.least_runs),
                started: now,
                last_find: now,
                in_rounds: Default::default(),
            },
            watch: watch.clone(),
        };
        search.seed_ordinary_data();
        search.seed_round_trips()?;
        Ok(search)
    }
}

impl<'a> Observer<'a> {
    /// Compiles the modules with probes, to run far below the reference's limits.
    fn new(reference: &'a mut Reference, guide: Option<&Program>) -> Result<Self> {
        let observer = Self {
            own_tables: own_tables(reference)?,
            guide: guide.map(Program::probes).transpose()?.flatten(),
            world: reference.strict_world(),
            guide_world: reference.world().clone(),
            guide_fuel: 0,
            oracle_runs: Default::default(),
            errors_are_answers: false,
            reference,
        };
        // Compiled in the first round, this would pass for slow runs and cut the search short.
        if observer.repays_a_compile(0) {
            for probed in observer.probed().into_iter().chain(&observer.guide) {
                probed.prepare_operands()?;
            }
        }
        Ok(observer)
    }
}

/// For each table of a module, whether it is not its runtime's. No rewrite has libc's tables to copy.
fn own_tables(reference: &Reference) -> Result<Vec<bool>> {
    let Some((module, probed)) = reference.oracle().module().zip(reference.probed()?) else {
        return Ok(Vec::new());
    };
    let origins = origin::of_program(reference.oracle(), probed);
    let is_own = |function| origins.get(&function) != Some(&Origin::Runtime);
    Ok(module.table_readers()?.into_iter().map(is_own).collect())
}
