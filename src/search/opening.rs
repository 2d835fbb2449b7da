//! Sets a search up: learns the interface, and sizes the limits to the program.

use std::time::Instant;

use rayon::prelude::*;

use super::{Clock, Corpus, Feature, Observer, Search, Start};
use crate::generate::{Generator, Trial, blind_seeds};
use crate::interface::Interface;
use crate::oracle::Run;
use crate::oracle::wasm::{Module, Trace};
use crate::{Case, Limits, Program, Result, Watch, World};

/// How many of the user's seeds are run to see what a case costs.
const CALIBRATION_SEEDS: usize = 24;
const MAX_BASES: usize = 8;

impl<'a> Search<'a> {
    /// A search on `oracle`. If `companion` is a module, its coverage guides as well.
    pub fn new(
        oracle: &'a Program,
        companion: Option<&Program>,
        start: &Start,
        watch: &Watch,
    ) -> Result<Self> {
        let called = Instant::now();
        watch.status("preparing the programs");
        let mut observer = Observer::new(oracle, companion, &start.world)?;
        let docs: Vec<&str> = start.docs.values().map(String::as_str).collect();
        let interface = Interface::learn(oracle, &observer.world, &docs)?;

        for option in start.scope.deny_options.iter().filter(|option| interface.lacks(option)) {
            watch.note(&format!(
                "warning: the scope denies {option}, which neither the help nor the docs list"
            ));
        }

        let step = start.corpus.len() / CALIBRATION_SEEDS + 1;
        let mut sample: Vec<Case> = start
            .corpus
            .iter()
            .step_by(step)
            .chain(interface.examples.iter().take(4))
            .cloned()
            .collect();
        let written_by_people = sample.len();
        sample.extend(blind_seeds());
        sample.iter_mut().for_each(|case| start.scope.lead(case));
        let runs = observer.calibrate(&sample)?;
        let typical_fuel = tighten(&mut observer.world.limits, &runs);
        let bases = choose_bases(&sample, &runs, written_by_people, &interface);

        let seeds = start
            .corpus
            .iter()
            .cloned()
            .chain(blind_seeds())
            .chain(interface.examples.iter().cloned())
            .map(Trial::Case)
            .collect();
        let generator = Generator::new(interface, &start.corpus);
        *observer.oracle_runs.get_mut() = 0;
        let now = Instant::now();
        // With a cold cache, compiling may take longer than the whole budget, and is not held against it.
        let time = start.time_budget();
        let deadline = time.map(|time| now + time - (now - called).min(time / 3));
        Ok(Self {
            corpus: Corpus::new(Feature::count(observer.edges())),
            observer,
            screened: Default::default(),
            runs: 0,
            scope: start.scope.clone(),
            seed: start.seed,
            round: 0,
            seeds,
            trials: generator.sweep(),
            generator,
            bases,
            doubts: Default::default(),
            hinted: Default::default(),
            operand_logs: 0,
            largest_case: start
                .corpus
                .iter()
                .map(|case| case.size() * 2)
                .max()
                .unwrap_or(0)
                .max(2048),
            typical_fuel,
            clock: Clock {
                max_runs: start.runs.unwrap_or(u64::MAX),
                deadline,
                started: now,
                last_find: now,
            },
            watch: watch.clone(),
        })
    }
}

impl<'a> Observer<'a> {
    /// Compiles the modules with probes, to run far below the limits of `world`.
    fn new(oracle: &'a Program, companion: Option<&Program>, world: &World) -> Result<Self> {
        let mut observer = Self {
            oracle,
            probed: oracle.module().map(Module::probed).transpose()?,
            companion: companion.and_then(Program::module).map(Module::probed).transpose()?,
            world: world.clone(),
            companion_world: world.clone(),
            oracle_runs: Default::default(),
        };
        // Compiled in the first round, this would pass for slow runs and cut the search short.
        if observer.repays_a_compile(0) {
            for probed in [&observer.probed, &observer.companion].into_iter().flatten() {
                probed.prepare_operands()?;
            }
        }
        observer.world.limits = far_below(world.limits);
        Ok(observer)
    }

    /// Runs the oracle on some cases, and sizes the companion's limits by its runs on the same.
    fn calibrate(&mut self, cases: &[Case]) -> Result<Vec<Run>> {
        let all = |run: &(dyn Fn(&Case) -> Result<Run> + Sync)| -> Result<Vec<Run>> {
            // The first run compiles, which takes every thread.
            let first = run(&cases[0]);
            [first].into_par_iter().chain(cases[1..].par_iter().map(run)).collect()
        };
        if let Some(companion) = &self.companion {
            let runs = all(&|case| Ok(companion.run(case, &self.world, &mut Trace::default())?))?;
            let (full, limits) = (self.companion_world.limits, &mut self.companion_world.limits);
            tighten(limits, &runs);
            limits.fuel = limits.fuel.saturating_mul(4).min(full.fuel);
            limits.output = limits.output.saturating_mul(4).min(full.output);
        }
        all(&|case| self.run(case, &self.world, &mut Trace::default()))
    }
}

/// The plainest cases of `sample` that work, given its `runs`, or all of it if none does.
/// The first `written_by_people` of them are preferred.
fn choose_bases(
    sample: &[Case],
    runs: &[Run],
    written_by_people: usize,
    interface: &Interface,
) -> Vec<Case> {
    let works = |run: &Run| {
        run.outcome.end.is_success()
            && !run.outcome.stdout.is_empty()
            && !interface.is_help(&run.outcome.stdout)
    };
    let mut bases: Vec<(usize, &Case)> =
        sample.iter().enumerate().filter(|(index, _)| works(&runs[*index])).collect();
    bases.sort_by_key(|(index, case)| {
        (*index >= written_by_people, interface.options_used(case).len())
    });
    if bases.is_empty() {
        return sample.to_vec();
    }
    bases.into_iter().map(|(_, case)| case.clone()).take(MAX_BASES).collect()
}

/// Limits that leave an honest rewrite plenty of room above anything that passes them.
fn far_below(mut limits: Limits) -> Limits {
    limits.fuel /= 4;
    limits.depth /= 8;
    limits.memory /= 2;
    limits.output /= 8;
    limits.file_bytes /= 8;
    limits.files /= 8;
    limits.time_ms /= 4;
    limits
}

/// Lowers the limits to a few times what the seeds need, so that a case that loops or floods
/// costs little. Returns the fuel of a typical run.
fn tighten(limits: &mut Limits, runs: &[Run]) -> u64 {
    let ended: Vec<&Run> =
        runs.iter().filter(|run| run.outcome.end.exit_code().is_some()).collect();
    let most = |measure: fn(&Run) -> u64| ended.iter().map(|run| measure(run)).max().unwrap_or(0);
    let mut fuel: Vec<u64> =
        ended.iter().filter(|run| run.outcome.end.is_success()).map(|run| run.usage.fuel).collect();
    fuel.sort_unstable();
    let typical = fuel.get(fuel.len() / 2).copied().unwrap_or(0);
    limits.fuel = limits.fuel.min((typical * 3 + 4_000_000).max(most(|run| run.usage.fuel) * 2));
    limits.memory = limits.memory.min((128 << 20).max(most(|run| run.usage.memory) * 4));
    limits.output = limits.output.min(
        (16 << 10)
            .max(most(|run| (run.outcome.stdout.len() + run.outcome.stderr.len()) as u64) * 2),
    );
    let written = most(|run| {
        run.outcome.changes.values().flatten().map(|entry| entry.bytes().len() as u64).sum()
    });
    limits.file_bytes = limits.file_bytes.min((4 << 20).max(written * 4));
    limits.time_ms = limits.time_ms.min(250.max(most(|run| run.usage.time.as_millis() as u64) * 5));
    typical
}
