//! Plants small defects in the program's own code, and counts those that some test fails on.
//!
//! The draw depends on the module, the patterns and the seed alone, so any two suites can be
//! compared on the same defects. It takes nothing from the draw that minting made. The two still overlap
//! by chance, and in a small program minting may have tried every site, which flatters a minted suite.

use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_oracle::Limit;
use mirrorfuzz_oracle::probes::Planted;
use mirrorfuzz_oracle::wasm::DefectSite;
use mirrorfuzz_suite::Tier;
use mirrorfuzz_suite::compare::Policy;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::coverage::Chart;
use super::replay::{Passed, Replayed};
use super::{Options, Origin};
use crate::{End, Result, Watch, World};

/// A run counts as endless once it has burnt this many times the oracle's fuel, and this much more.
const ENDLESS: (u64, u64) = (20, 10_000_000);
/// Not every loop of a native program burns any, so its time is bounded in the same way.
const ENDLESS_MS: u64 = 100;
/// Unless the check is exhaustive, a defect is given up once it has had this many tests and this much fuel.
const PATIENCE: (usize, u64) = (48, 4_000_000_000);
/// About what starting a run costs, in fuel.
const START: u64 = 200_000;
const NATIVE_START: u64 = 10_000_000;

/// How a suite fares against planted defects.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mutants {
    /// The defects that were drawn.
    pub total: usize,
    /// Those on which some test fails.
    pub caught: usize,
    /// Of the caught, those that made a run endless.
    pub endless: usize,
    /// The places in the program's own code that they were drawn from.
    pub sites: usize,
    /// The seed of the draw, in decimal.
    pub seed: String,
    /// The runs that all this took.
    pub runs: usize,
    /// Those that were not caught, by file and line.
    pub survivors: Vec<Survivor>,
}

/// A defect that no test was seen to fail on. It may be one that changes nothing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Survivor {
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Its function's name, or else its index.
    pub function: String,
    /// The offset of its instruction in the module, which identifies it.
    pub offset: u32,
    pub defect: String,
    pub survival: Survival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Survival {
    /// No test reaches it.
    Unreached,
    /// Every test that reaches it passes.
    Unnoticed,
    /// Very many tests reach it, and those that were tried pass.
    Undecided,
}

impl Mutants {
    pub(super) fn none(seed: u128) -> Self {
        let seed = seed.to_string();
        Self { total: 0, caught: 0, endless: 0, sites: 0, seed, runs: 0, survivors: Vec::new() }
    }
}

enum Fate {
    Caught { endless: bool },
    Survived(Survival),
}

/// The tests, and the module with its defects.
struct Mutating<'a> {
    chart: &'a Chart<'a>,
    planted: Planted,
    /// Each step that can fail, those that take the rarest edges first, and then the cheapest.
    steps: Vec<&'a Replayed<'a>>,
    policy: &'a Policy,
    world: &'a World,
    exhaustive: bool,
}

pub(super) fn measure(
    chart: &Chart<'_>,
    passed: &[Passed<'_>],
    policy: &Policy,
    world: &World,
    options: &Options,
    watch: &Watch,
) -> Result<Mutants> {
    watch.status("planting defects");
    let mut sites = chart.probed.defect_sites()?;
    sites.retain(|site| chart.origin_of(site) == Origin::Own);
    let mut mutants = Mutants { sites: sites.len(), ..Mutants::none(options.seed) };
    let key = blake3::derive_key("mirrorfuzz check defects 1", &options.seed.to_le_bytes());
    sites.sort_by_cached_key(|site| {
        *blake3::keyed_hash(&key, &site.offset.to_le_bytes()).as_bytes()
    });
    sites.truncate(options.mutants);
    if sites.is_empty() {
        return Ok(mutants);
    }

    let (planted, steps) =
        (chart.probed.planted(&sites)?, by_promise(passed, chart.probed.edge_count()));
    let mutating =
        Mutating { chart, planted, steps, policy, world, exhaustive: options.exhaustive };
    let done = AtomicUsize::new(0);
    let fates: Vec<(Fate, usize)> = (sites.par_iter().with_max_len(1))
        .map(|site| {
            watch.go_on("the check")?;
            watch.step("trying defects", done.fetch_add(1, Ordering::Relaxed), sites.len());
            mutating.fate(site)
        })
        .collect::<Result<_>>()?;

    for (site, (fate, runs)) in sites.iter().zip(fates) {
        mutants.total += 1;
        mutants.runs += runs;
        match fate {
            Fate::Caught { endless } => {
                mutants.caught += 1;
                mutants.endless += usize::from(endless);
            }
            Fate::Survived(survival) => {
                let (file, line) = chart.place_of(site).unzip();
                mutants.survivors.push(Survivor {
                    file: file.map(str::to_owned),
                    line,
                    function: chart.function_at(site).0.to_owned(),
                    offset: site.offset,
                    defect: site.defect.to_string(),
                    survival,
                });
            }
        }
    }
    mutants
        .survivors
        .sort_by_cached_key(|survivor| (survivor.file.clone(), survivor.line, survivor.offset));
    Ok(mutants)
}

fn by_promise<'a>(passed: &'a [Passed<'a>], edges: usize) -> Vec<&'a Replayed<'a>> {
    let steps = passed.iter().flat_map(|test| &test.steps);
    let mut steps = Vec::from_iter(steps.filter(|step| step.tier != Tier::Preference));
    let mut takers = vec![0u32; edges];
    steps.iter().flat_map(|step| &step.hits).for_each(|&(edge, _)| takers[edge as usize] += 1);
    steps.sort_by_cached_key(|step| {
        let rarest = step.hits.iter().map(|&(edge, _)| takers[edge as usize].ilog2()).min();
        // An error shows little of what was computed before it.
        (step.expected.stdout.is_empty(), rarest, step.usage.fuel)
    });
    steps
}

impl Mutating<'_> {
    /// What becomes of a defect, and after how many runs.
    fn fate(&self, site: &DefectSite) -> Result<(Fate, usize)> {
        let steps = self.reaching(site);
        let start = if self.chart.is_native { NATIVE_START } else { START };
        let (mut world, mut fuel) = (self.world.clone(), 0u64);
        for (tried, step) in steps.iter().enumerate() {
            if !self.exhaustive && tried >= PATIENCE.0 && fuel >= PATIENCE.1 {
                return Ok((Fate::Survived(Survival::Undecided), tried));
            }
            let allowed = step.usage.fuel.saturating_mul(ENDLESS.0).saturating_add(ENDLESS.1);
            world.limits.fuel = allowed.min(self.world.limits.fuel);
            world.limits.time_ms = step.usage.time.as_millis() as u64 * ENDLESS.0 + ENDLESS_MS;
            world.limits.output = (2 * step.printed + (64 << 10)).min(self.world.limits.output);
            let run = self.planted.run(&step.case, &world, site)?;
            if self.policy.failure(step.tier, step.expected, &run.outcome).is_some() {
                let endless = matches!(run.outcome.end, End::Limit(Limit::Fuel | Limit::Time));
                return Ok((Fate::Caught { endless }, tried + 1));
            }
            fuel = fuel.saturating_add(run.usage.fuel + start);
        }
        let survival = if steps.is_empty() { Survival::Unreached } else { Survival::Unnoticed };
        Ok((Fate::Survived(survival), steps.len()))
    }

    /// The steps that reach a site. One of each path through its function comes before a second of
    /// any, and rare paths come first, since steps that take one path tend to share a fate.
    fn reaching(&self, site: &DefectSite) -> Vec<&Replayed<'_>> {
        let edges = self.chart.function_at(site).1;
        let mut takers: FxHashMap<u64, usize> = FxHashMap::default();
        let mut found = Vec::new();
        for &step in &self.steps {
            let before = |limit| step.hits.partition_point(|&(edge, _)| edge < limit);
            let hits = &step.hits[before(edges.start)..before(edges.end)];
            let takes = |edge: &u32| hits.binary_search_by_key(edge, |&(edge, _)| edge).is_ok();
            if site.edges.iter().any(takes) {
                let path = hash(hits);
                let count = takers.entry(path).or_default();
                found.push((*count, path, step));
                *count += 1;
            }
        }
        found.sort_by_key(|(turn, path, _)| (*turn, takers[path].ilog2()));
        found.into_iter().map(|(.., step)| step).collect()
    }
}
