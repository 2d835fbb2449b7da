//! Plants omissions, and counts those that the tests catch among those that a search of our own can tell.
//!
//! Many omissions change nothing, so a share of all would say little. Nothing here is taken from
//! minting, but in a small program minting may have tried every site, which flatters a minted suite.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::generate::pick;
use mirrorfuzz_engine::ordinary::{LADDER, Ordinary, cut_input};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_oracle::wasm::DefectSite;
use mirrorfuzz_suite::{Tier, case_json};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Options;
use super::coverage::Chart;
use super::errors::ErrorClass;
use super::own::Witness;
use super::planting::{Hunt, Planting, Trial, entries_read};
use super::replay::Passed;
use crate::{Case, Result, Watch};

/// How many of the known cases that reach an omission are tried, before the hunt for a new one.
const KNOWN_TRIES: usize = 24;
/// One omission in this many is an error that exits with 0.
const ERROR_SHARE: usize = 20;

/// How often the search tries for a command that needs input past a size, and what that may cost it.
const CUT_TRIES: usize = 4;
const CUT_COST_SHARE: u64 = 8;
/// A case with more bytes is not printed as an example.
const LARGEST_EXAMPLE: usize = 2048;

/// How a suite fares against planted omissions.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Omissions {
    /// Those that the check's own search, or the other suite, could tell from the original.
    pub total: usize,
    /// Of those, how many some test fails on, and how many some hidden test does.
    pub caught: usize,
    pub caught_hidden: usize,
    /// All that were drawn, including those that seem to change nothing.
    pub planted: usize,
    /// The cases that the search tried.
    pub runs: u64,
    /// Those of the `total` that no hidden test catches.
    pub survivors: Vec<Omission>,
}

/// An omission that the hidden tests miss.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Omission {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    pub omission: String,
    /// Whether a visible test catches it.
    pub caught_visible: bool,
    /// A case that shows it, as a row for `suite add`, unless that is large or another suite's hidden test.
    pub example: Option<serde_json::Value>,
}

/// What became of one omission: nothing if it was not told from the original.
type Fate = Option<(Omission, bool)>;

/// The suite's steps and the search's own, as trials.
pub(super) struct Measure<'a> {
    pub search: &'a Search<'a>,
    pub ordinary: &'a Ordinary,
    visible: Vec<Trial<'a>>,
    hidden: Vec<Trial<'a>>,
    /// The visible steps and the search's cases that a hidden test could fairly be like.
    own: Vec<Trial<'a>>,
    /// The same of another suite, all of which are tried.
    others: Vec<Trial<'a>>,
    /// The cases of that suite's hidden tests, which no report may show.
    withheld: FxHashSet<&'a Case>,
}

impl<'a> Measure<'a> {
    pub fn new(
        search: &'a Search<'a>,
        ordinary: &'a Ordinary,
        [passed, others]: [&'a [Passed<'a>]; 2],
        witnesses: &'a [Witness],
    ) -> Self {
        let side = |passed: &'a [Passed<'a>], is_hidden: bool| {
            let steps =
                passed.iter().filter(|it| it.test.hidden == is_hidden).flat_map(|it| &it.steps);
            Vec::from_iter(
                steps.filter(|step| step.tier != Tier::Preference).map(|step| step.trial()),
            )
        };
        let visible = side(passed, false);
        let is_fair =
            |trial: &&Trial| search.reference().could_be_hidden(trial.case, trial.expected);
        let own = visible
            .iter()
            .filter(is_fair)
            .copied()
            .chain(witnesses.iter().map(Witness::trial))
            .collect();
        let withheld = side(others, true).iter().map(|trial| trial.case).collect();
        let others = [side(others, false), side(others, true)].concat();
        let others = others.iter().filter(|it| is_fair(it) && search.admits(it.case));
        let others = others.copied().collect();
        Self { search, ordinary, hidden: side(passed, true), visible, own, others, withheld }
    }

    /// All that tell an omission from the original, before any hunt.
    fn known(&self) -> Vec<Trial<'a>> {
        [&self.own[..], &self.others].concat()
    }

    pub fn omissions(
        &self,
        chart: Option<&Chart<'_>>,
        options: &Options,
        watch: &Watch,
    ) -> Result<Omissions> {
        let cuts =
            LADDER.par_iter().filter(|_| self.ordinary.reads_input()).map(|&size| self.cut(size));
        let mut fates: Vec<Fate> = cuts.collect::<Result<_>>()?;
        if let Some(chart) = chart {
            let in_code = self.in_code(chart, options, watch)?;
            fates.extend(self.errors(in_code.iter().flatten().count() / ERROR_SHARE));
            fates.extend(in_code);
        }
        let mut omissions =
            Omissions { planted: fates.len(), runs: self.search.runs(), ..Omissions::default() };
        for (omission, caught_hidden) in fates.into_iter().flatten() {
            omissions.total += 1;
            omissions.caught += usize::from(caught_hidden || omission.caught_visible);
            omissions.caught_hidden += usize::from(caught_hidden);
            omissions.survivors.extend((!caught_hidden).then_some(omission));
        }
        omissions.survivors.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        Ok(omissions)
    }

    fn in_code(&self, chart: &Chart<'_>, options: &Options, watch: &Watch) -> Result<Vec<Fate>> {
        watch.status("planting omissions");
        let planting = Planting::new(chart, options.seed)?;
        let (mut rng, entries) = (self.search.rng("omissions", 0), entries_read(&self.known()));
        let mut sites = Vec::from_iter(&planting.omissions);
        rng.shuffle(&mut sites);
        let one_entry = |site: &DefectSite| match site.at_entries(&entries) {
            Some(sites) => pick(&sites, &mut rng).cloned(),
            None => Some(site.clone()),
        };
        let sites = Vec::from_iter(sites.into_iter().filter_map(one_entry).take(options.omissions));
        let (done, effort) =
            (AtomicUsize::new(0), self.search.runs() / 2 / sites.len().max(1) as u64);
        let fate = |(index, site)| {
            watch.go_on("the check")?;
            watch.step("trying omissions", done.fetch_add(1, Ordering::Relaxed), sites.len());
            let mut hunt = Hunt {
                planting: &planting,
                site,
                trier: self.ordinary.trier(self.search, "omission", index),
            };
            let [own, others] = [&self.own, &self.others].map(|trials| hunt.near(trials));
            let known = own.iter().take(KNOWN_TRIES + effort as usize).chain(&others);
            let example = match hunt.first_catch(known)? {
                Some(trial) => trial.case.clone(),
                None => match hunt.search(&own, effort, |_| Some(Tier::Hard))? {
                    Some(found) => found.case,
                    None => return Ok(None),
                },
            };
            let mut catches = |trials| {
                let near = hunt.near(trials);
                hunt.first_catch(&near).map(|found| found.is_some())
            };
            let caught_hidden = catches(&self.hidden)?;
            let (file, line) = chart.place_of(site).unzip();
            let omission = Omission {
                file: file.map(str::to_owned),
                line,
                function: Some(chart.function_at(site).0.to_owned()),
                ..self.omission(site.defect, !caught_hidden && catches(&self.visible)?, &example)
            };
            Ok(Some((omission, caught_hidden)))
        };
        sites.par_iter().enumerate().with_max_len(1).map(fate).collect()
    }

    /// A program that reads no more than `size` bytes of its input.
    fn cut(&self, size: usize) -> Result<Fate> {
        let catches = |trials: &[Trial<'_>]| -> Result<bool> {
            let mut long =
                Vec::from_iter(trials.iter().filter(|trial| trial.case.input_size() > size));
            long.sort_by_key(|trial| trial.case.input_size());
            for trial in long {
                let outcome = self.search.reference().run(&cut_input(trial.case, size))?.outcome;
                if self
                    .search
                    .reference()
                    .policy()
                    .failure(trial.tier, trial.expected, &outcome)
                    .is_some()
                {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let mut omission = Omission {
            omission: format!("input past {size} bytes is dropped"),
            ..Omission::default()
        };
        omission.caught_visible = catches(&self.visible)?;
        let mut is_told = omission.caught_visible || catches(&self.others)?;
        let mut trier = self.ordinary.trier(self.search, "cut", size);
        // A short search goes only as far up the ladder as a kibibyte for every few of its runs.
        let tries =
            if (size >> 10) as u64 <= self.search.runs() / CUT_COST_SHARE { CUT_TRIES } else { 0 };
        for _ in 0..tries {
            is_told = is_told || trier.draw_past(size, None)?.is_some();
        }
        Ok(if is_told { Some((omission, catches(&self.hidden)?)) } else { None })
    }

    /// Programs that exit with 0 after one of the errors that the search has met.
    fn errors(&self, most: usize) -> Vec<Fate> {
        let kind = |trial: Trial<'a>| {
            Some((ErrorClass::of(self.search.reference(), trial.case, trial.expected)?, trial.case))
        };
        let kinds = BTreeMap::from_iter(self.known().into_iter().filter_map(kind));
        let fate = |(kind, case): (ErrorClass<'_>, _)| {
            let [visible, hidden] = [&self.visible, &self.hidden]
                .map(|trials| trials.iter().any(|trial| kind.is_in(trial.case, trial.expected)));
            let text = format!("{} exits with 0", kind.describe());
            Some((self.omission(text, visible, case), hidden))
        };
        self.search.rng("errors", 0).choose_multiple(kinds, most).into_iter().map(fate).collect()
    }

    fn omission(&self, omission: impl ToString, caught_visible: bool, example: &Case) -> Omission {
        let is_shown = example.size() <= LARGEST_EXAMPLE && !self.withheld.contains(example);
        let example = is_shown.then(|| case_json(example));
        Omission { omission: omission.to_string(), caught_visible, example, ..Omission::default() }
    }
}
