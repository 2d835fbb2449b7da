//! Runs some of the seeds, to learn the program's conventions and what an ordinary case costs.

use mirrorfuzz_oracle::Run;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::{Case, Result};
use rayon::prelude::*;

use super::Observer;
use super::heavy::{LARGE, Quota, excerpt, prices_of, printed, written};
use super::limits::{median, tighten};
use crate::interface::{Interface, has_output};
use crate::reference::or_lacking;
use crate::shrink::{Effort, shrink};

/// How many of the user's small seeds are run, of the large ones at each end, and of the examples.
const SMALL_SEEDS: usize = 64;
const LARGE_SEEDS: usize = 3;
const EXAMPLES: usize = 4;
const MAX_BASES: usize = 8;
/// A case is costly if it needs this many times what the median does, and the slack beside.
const COSTLY: u64 = 10;
const FUEL_SLACK: u64 = 8_000_000;
const OUTPUT_SLACK: u64 = 64 << 10;
const TIME_SLACK_MS: u64 = 100;
/// A guide is often a rewrite, which may honestly do this many times more than on the seeds.
const GUIDE_ROOM: u64 = 4;
/// The runs spent on cutting a large seed down, and the size below which too little of it is left.
const SHRINK_RUNS: usize = 60;
const MIN_SHRUNK: usize = 512;

struct Sample {
    case: Case,
    run: Run,
    /// Whether a person wrote it, or the seed that it was cut from.
    is_written: bool,
    /// Whether the program answered it with something other than its help.
    works: bool,
    is_costly: bool,
    is_slow: bool,
}

pub(super) struct Calibration {
    samples: Vec<Sample>,
    /// A case with more bytes than this is large.
    size_limit: usize,
    /// A large seed cut down, where no small case works.
    pub shrunk: Option<Case>,
}

impl Calibration {
    /// Runs some of the user's seeds and of the examples, and all blind seeds.
    pub fn run(observer: &mut Observer<'_>, [own, examples, blind]: [&[Case]; 3]) -> Result<Self> {
        let mut cases = some_of(own, &observer.reference.interface);
        cases.extend(examples.iter().take(EXAMPLES).cloned());
        let written_by_people = cases.len();
        cases.extend_from_slice(blind);
        let runs = observer.calibrate(&cases)?;
        learn_habits(&mut observer.reference.interface, &cases, &runs);
        let interface = &observer.reference.interface;
        let sample =
            |(index, (case, run))| Sample::new(case, run, index < written_by_people, interface);
        let samples = cases.into_iter().zip(runs).enumerate().map(sample).collect();
        let mut calibration = Self { samples, size_limit: LARGE, shrunk: None };
        calibration.find_light_case(observer, interface)?;
        calibration.mark_costly(observer)?;
        Ok(calibration)
    }

    pub fn is_large(&self, case: &Case) -> bool {
        case.size() > self.size_limit
    }

    pub fn is_heavy(&self, case: &Case) -> bool {
        self.is_large(case) || self.samples.iter().any(|it| it.is_costly && it.case == *case)
    }

    pub fn is_slow(&self, case: &Case) -> bool {
        self.samples.iter().any(|it| it.is_slow && it.case == *case)
    }

    /// Sizes the observer's limits to all seeds, and those of light cases to the light ones.
    /// Also returns the fuel of a typical run.
    pub fn set_limits(&self, observer: &mut Observer<'_>, seeds: &[Case]) -> (Quota, u64) {
        let (heavy, light): (Vec<&Sample>, Vec<&Sample>) =
            self.samples.iter().partition(|sample| self.is_heavy(&sample.case));
        tighten(&mut observer.world.limits, self.samples.iter().map(|sample| &sample.run));
        let mut world = observer.world.clone();
        let typical_fuel = tighten(&mut world.limits, light.iter().map(|sample| &sample.run));
        tracing::debug!(
            "the search's limits are {:?}; {} of {} trial cases are heavy",
            world.limits,
            heavy.len(),
            self.samples.len()
        );
        let room = |size_limit: usize| {
            let sizes = seeds.iter().chain(&self.shrunk).map(Case::size);
            (sizes.filter(|&size| size <= size_limit).max().unwrap_or(0) * 2).max(LARGE / 2)
        };
        let sizes = [room(self.size_limit), room(usize::MAX)];
        let mut quota = Quota::new(world, sizes, prices_of(observer.reference));
        heavy.iter().for_each(|sample| quota.expect(&sample.case, &sample.run, sample.is_slow));
        (quota, typical_fuel)
    }

    /// The plainest light cases that print an answer, those that people wrote first; or all light
    /// cases if none does.
    pub fn bases(&self, interface: &Interface) -> Vec<Case> {
        let light = || self.samples.iter().filter(|sample| !self.is_heavy(&sample.case));
        let mut bases: Vec<&Sample> =
            light().filter(|it| it.works && !it.run.outcome.stdout.is_empty()).collect();
        if bases.is_empty() {
            return light().map(|sample| sample.case.clone()).collect();
        }
        // What people wrote makes better cases than our own guesses do.
        if bases.iter().filter(|it| it.is_written).count() > 2 {
            bases.retain(|it| it.is_written);
        }
        bases.sort_by_key(|it| (!it.is_written, interface.options_used(&it.case).len()));
        bases.into_iter().map(|sample| sample.case.clone()).take(MAX_BASES).collect()
    }

    /// Where only large seeds work, cuts the smallest down, and takes what is left as an ordinary case.
    fn find_light_case(&mut self, observer: &Observer<'_>, interface: &Interface) -> Result<()> {
        let working = self.samples.iter().filter(|sample| sample.works);
        let smallest = working.map(|sample| &sample.case).min_by_key(|case| case.size());
        let Some(seed) = smallest.filter(|case| self.is_large(case)) else { return Ok(()) };
        let try_out = |case: &Case| -> Result<Sample> {
            let run = observer.run(case, &observer.world, &mut Trace::default())?;
            Ok(Sample::new(case.clone(), run, true, interface))
        };
        let effort = Effort { runs: SHRINK_RUNS, into_tokens: false };
        let small = shrink(seed, interface, effort, |case| {
            Ok(case.size() >= MIN_SHRUNK && case.args == seed.args && try_out(case)?.works)
        })?;
        self.size_limit = LARGE.max(small.size());
        self.samples.push(try_out(&small)?);
        self.shrunk = Some(small);
        Ok(())
    }

    fn mark_costly(&mut self, observer: &Observer<'_>) -> Result<()> {
        let bytes = |run: &Run| printed(run) + written(run);
        let time = |run: &Run| run.usage.time.as_millis() as u64;
        let small = || self.samples.iter().filter(|sample| !self.is_large(&sample.case));
        let none_works = small().all(|sample| !sample.works);
        let bound = |measure: fn(&Run) -> u64, slack: u64| {
            let ordinary = small().filter(|sample| sample.works || none_works);
            median(ordinary.map(|sample| measure(&sample.run))) * COSTLY + slack
        };
        let (most_fuel, most_bytes, most_time) = (
            bound(|run| run.usage.fuel, FUEL_SLACK),
            bound(bytes, OUTPUT_SLACK),
            bound(time, TIME_SLACK_MS),
        );
        for sample in &mut self.samples {
            // One slow run may be the machine's doing, and must not change the course of the search.
            let again = || observer.run(&sample.case, &observer.world, &mut Trace::default());
            sample.is_slow = time(&sample.run) > most_time
                && sample.run.outcome.end.exit_code().is_some()
                && time(&again()?) > most_time
                && time(&again()?) > most_time;
            sample.is_costly = sample.is_slow
                || sample.run.usage.fuel > most_fuel
                || bytes(&sample.run) > most_bytes;
        }
        Ok(())
    }
}

impl Sample {
    fn new(case: Case, run: Run, is_written: bool, interface: &Interface) -> Self {
        let works = has_output(&run.outcome)
            && !prints_help(&run, interface)
            && interface.conventions.answers(&case, &run.outcome);
        Self { case, run, is_written, works, is_costly: false, is_slow: false }
    }
}

/// Small seeds at even steps, and the smallest and largest of the large ones with their excerpts.
fn some_of(seeds: &[Case], interface: &Interface) -> Vec<Case> {
    let (mut large, small): (Vec<&Case>, Vec<&Case>) =
        seeds.iter().partition(|case| case.size() > LARGE);
    large.sort_by_key(|case| case.size());
    if large.len() > 2 * LARGE_SEEDS {
        large.drain(LARGE_SEEDS..large.len() - LARGE_SEEDS);
    }
    let excerpts = large.iter().filter_map(|case| excerpt(case, interface));
    let small = small.iter().step_by(small.len() / SMALL_SEEDS + 1);
    small.chain(&large).map(|&case| case.clone()).chain(excerpts).collect()
}

/// Learns how the program ends its runs, and that a line with which it starts its answers is no version banner.
fn learn_habits(interface: &mut Interface, cases: &[Case], runs: &[Run]) {
    let ordinary = cases.iter().zip(runs).filter(|(_, run)| !prints_help(run, interface));
    let samples: Vec<_> = ordinary.map(|(case, run)| (case, &run.outcome)).collect();
    interface.conventions.learn(&samples);
    interface.banner.take_if(|banner| {
        let on_data =
            samples.iter().filter(|(case, _)| case.args.is_empty() || !case.files.is_empty());
        let mut headed = on_data.filter(|(_, outcome)| outcome.stdout.starts_with(banner));
        headed.next().is_some_and(|(_, first)| headed.any(|(_, other)| other != first))
    });
}

fn prints_help(run: &Run, interface: &Interface) -> bool {
    !run.outcome.stdout.is_empty() && interface.is_help(&run.outcome.stdout)
}

impl Observer<'_> {
    /// Runs the oracle on some cases, and sizes the guide's limits by its runs on the same.
    fn calibrate(&mut self, cases: &[Case]) -> Result<Vec<Run>> {
        let all = |run: &(dyn Fn(&Case) -> Result<Run> + Sync)| -> Result<Vec<Run>> {
            // The first run compiles, which takes every thread.
            let first = run(&cases[0]);
            [first].into_par_iter().chain(cases[1..].par_iter().map(run)).collect()
        };
        if let Some(guide) = &self.guide {
            let runs =
                all(&|case| or_lacking(case, guide.run(case, &self.world, &mut Trace::default())))?;
            let (full, limits) = (self.guide_world.limits, &mut self.guide_world.limits);
            self.guide_fuel = tighten(limits, &runs);
            limits.fuel = limits.fuel.saturating_mul(GUIDE_ROOM).min(full.fuel);
            limits.output = limits.output.saturating_mul(GUIDE_ROOM).min(full.output);
        }
        all(&|case| self.run(case, &self.world, &mut Trace::default()))
    }
}
