//! Makes a reproducer of one differing case: shrinks it, has it confirmed, and finds out what it needs.

use std::collections::VecDeque;
use std::mem::{replace, take};

use mirrorfuzz_engine::generate::Parent;
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_engine::shrink::{Effort, shrink};

use super::budget::{Deadline, ShrinkBudget};
use super::cause::{Cause, Symptoms};
use super::known::{Entry, Narrower, Reading, Trial};
use super::localize::{Agreement, Spectrum};
use super::pair::{Comparison, Difference, Pair};
use super::sketch::Sketch;
use super::slip::has_slipped;
use super::{Kind, Status};
use crate::{Case, End, Outcome, Result};

/// How often the candidate must give one outcome to be believed, unless it is a module that cannot vary.
pub(super) const REPEATS: u64 = 4;
/// How many cases close to a reproducer are run, to learn what its difference depends on.
const NEIGHBOURS: usize = 20;
/// How many of the search's cases lend their options to trials.
const LENDERS: usize = 200;
/// A larger step of a shrinking is not kept.
const LARGEST_STEP: usize = 4 << 10;
/// The most other differences that are kept from one shrinking.
const STRAYS: usize = 3;
/// A run that ends at the search's limit costs about as much as this many others.
const HANG_COST: u64 = 20;

/// A shrunk case whose difference was confirmed.
pub(super) struct Reproducer {
    pub case: Case,
    pub reading: Reading,
    pub sketch: Sketch,
    /// What the oracle did, before any known difference was taken out.
    pub expected: Outcome,
    pub difference: Difference,
    pub spectrum: Spectrum,
    /// What a case must be like to differ for the same reason.
    pub conditions: Entry,
    /// What a sanitizer says of the oracle on it, if that objects.
    pub undefined: Option<String>,
    /// The case of another reproducer that it shrinks to, although it does not meet that one's conditions,
    /// or under which an earlier run listed it.
    pub shrinks_to: Option<Case>,
    /// How many differing cases it stands for.
    pub count: u64,
    pub status: Status,
    /// What it was blamed on when it was last grouped.
    pub cause: Cause,
}

/// What each step of a shrinking must also do.
#[derive(Clone, Copy)]
enum Bounds<'a> {
    None,
    /// Pass the screens, which costs several runs.
    Screens,
    /// Fail to meet these conditions.
    Outside(&'a Entry),
}

/// What became of a case.
pub(super) enum Triaged {
    Differs(Box<Reproducer>),
    /// The programs agree, on this outcome of the oracle, or they differ only in known ways.
    Agrees {
        expected: Outcome,
        is_known: bool,
    },
    SetAside(Screen),
}

/// The triage of one case, with its cost and what it learned on the way.
pub(super) struct TriageTask<'a> {
    pub search: &'a Search<'a>,
    pub pair: &'a Pair<'a>,
    deadline: &'a Deadline,
    pub runs: u64,
    pub fuel: u64,
    pub spectra: Vec<(Spectrum, Agreement)>,
    /// The entries of the known differences that had an effect.
    pub known: Vec<usize>,
    /// The cases that shrinking passed which differ in some other way: the smallest of each signature.
    pub strays: Vec<(Case, Comparison)>,
    /// The steps of the last shrinking.
    steps: Vec<(Case, Difference)>,
}

impl<'a> TriageTask<'a> {
    pub fn new(search: &'a Search<'a>, pair: &'a Pair<'a>, deadline: &'a Deadline) -> Self {
        Self {
            search,
            pair,
            deadline,
            runs: 0,
            fuel: 0,
            spectra: Vec::new(),
            known: Vec::new(),
            strays: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Runs a case as the search does, if it may show a difference of this kind, and counts the cost.
    fn run(&mut self, case: &Case, kind: Kind) -> Result<Option<Comparison>> {
        let tried = self.pair.run(self.search, case, Some(kind))?;
        self.runs += 1;
        self.fuel += tried.as_ref().map_or(0, |it| it.fuel);
        Ok(tried)
    }

    /// Confirms and shrinks a case on which `seen` was seen.
    pub fn reproduce(
        &mut self,
        case: &Case,
        seen: &Difference,
        budget: ShrinkBudget,
    ) -> Result<Triaged> {
        // Waiting out the full limit is too slow to do twice.
        let first = match seen.outcomes[1].end {
            End::Limit(_) => None,
            _ => match self.confirm(case, Some(seen))? {
                Triaged::Differs(reproducer) => Some(reproducer),
                other => return Ok(other),
            },
        };
        let seen = first.as_ref().map_or(seen, |reproducer| &reproducer.difference);
        let (small, last_seen) = self.shrink(case, seen, budget, Bounds::None)?;
        let mut triaged = match first {
            Some(first) if small == *case => Triaged::Differs(first),
            first => match (self.confirm(&small, Some(&last_seen))?, first) {
                (Triaged::SetAside(_), Some(first)) => self.shrink_within_screens(first, budget)?,
                (Triaged::Differs(found), Some(first))
                    if found.undefined.is_some() && first.undefined.is_none() =>
                {
                    self.shrink_within_screens(first, budget)?
                }
                (Triaged::Differs(found), _) | (_, Some(found)) => Triaged::Differs(found),
                // It shrank until it only just met the search's limit, and the whole may be slow.
                (Triaged::Agrees { .. }, None) if small != *case => {
                    match self.confirm(case, None)? {
                        Triaged::Differs(slow) => self.shrink_within_screens(slow, budget)?,
                        other => other,
                    }
                }
                (other, None) => other,
            },
        };
        if let Triaged::Differs(reproducer) = &mut triaged {
            self.narrow(reproducer)?;
            self.run_neighbours(reproducer, budget)?;
        }
        Ok(triaged)
    }

    /// The smallest case on the way to `small` that its conditions miss, if there was one.
    ///
    /// Were `small` accepted as known, the next run would stop shrinking there, and report that as new.
    pub fn missed_by(
        &mut self,
        small: &Reproducer,
        budget: ShrinkBudget,
    ) -> Result<Option<Reproducer>> {
        let conditions = &small.conditions;
        let mut steps = take(&mut self.steps).into_iter();
        let missed = steps.rfind(|(case, seen)| !self.meets(conditions, case, seen));
        let Some((case, seen)) = missed.filter(|_| !small.difference.kind().is_breakdown()) else {
            return Ok(None);
        };
        let (case, seen) = self.shrink(&case, &seen, budget, Bounds::Outside(conditions))?;
        let Triaged::Differs(mut missed) = self.confirm(&case, Some(&seen))? else {
            return Ok(None);
        };
        self.narrow(&mut missed)?;
        Ok(Some(Reproducer { shrinks_to: Some(small.case.clone()), ..*missed }))
    }

    fn meets(&self, conditions: &Entry, case: &Case, difference: &Difference) -> bool {
        let reading = &Reading::of(case, self.search.reference().interface());
        conditions.fits(Symptoms { case, reading, difference, spectrum: &Spectrum::default() })
    }

    /// Finds out what a reproducer's difference needs, unless each trial would have to be waited out.
    pub fn narrow(&mut self, reproducer: &mut Reproducer) -> Result<()> {
        let search = self.search;
        let (difference, reference) = (&reproducer.difference, search.reference());
        let (kind, own) = (difference.kind(), &difference.signature);
        if kind == Kind::Flaky || difference.is_dear() {
            return Ok(());
        }
        let trial = &mut |case: &Case| {
            let tried = if search.admits(case) { self.run(case, kind)? } else { None };
            let Some(tried) = tried else { return Ok(Trial::Unclear) };
            let result = match &tried.difference {
                Some(found) if own.survives_in(&found.signature, found.outcomes.each_ref()) => {
                    let is_alike = !has_slipped([(&reproducer.case, difference), (case, found)]);
                    if is_alike { Trial::Shows } else { Trial::Unclear }
                }
                Some(found) if found.kind() != Kind::Wording => Trial::Unclear,
                _ if tried.known.is_empty() => Trial::Gone,
                _ => Trial::Unclear,
            };
            self.spectra.push((tried.spectrum, tried.agreement));
            Ok(result)
        };
        let plain = Vec::from_iter(
            search.bases().iter().chain(search.plain_finds().into_iter().take(LENDERS)),
        );
        let (case, interface, plain) = (&reproducer.case, reference.interface(), &plain[..]);
        let narrowed = Entry::narrowed(
            difference,
            reference,
            &mut Narrower { case, interface, plain, trial },
        )?;
        if narrowed.fits(reproducer.symptoms()) {
            reproducer.conditions = narrowed;
        }
        Ok(())
    }

    /// Shrinks a reproducer whose smallest form was set aside, as when it lost the seed that it gave.
    fn shrink_within_screens(
        &mut self,
        large: Box<Reproducer>,
        budget: ShrinkBudget,
    ) -> Result<Triaged> {
        let (small, seen) = self.shrink(&large.case, &large.difference, budget, Bounds::Screens)?;
        Ok(match self.confirm(&small, Some(&seen))? {
            found @ Triaged::Differs(_) => found,
            _ => Triaged::Differs(large),
        })
    }

    /// The smallest case found that differs as `seen` does, and its difference.
    fn shrink(
        &mut self,
        case: &Case,
        seen: &Difference,
        budget: ShrinkBudget,
        bounds: Bounds<'_>,
    ) -> Result<(Case, Difference)> {
        let Self { search, deadline, .. } = *self;
        let (kind, last_run) = (seen.kind(), self.runs + budget.total);
        let mut gives_up = last_run.min(self.runs + budget.without_gain);
        let (mut last_case, mut last_seen) = (case.clone(), seen.clone());
        self.steps.clear();
        let mut near_misses = VecDeque::new();
        let holds = |case: &Case| {
            for _ in 0..if kind == Kind::Flaky { REPEATS } else { 1 } {
                if self.runs >= gives_up || deadline.is_past() || !search.admits(case) {
                    return Ok(false);
                }
                let Some(tried) = self.run(case, kind)? else { return Ok(false) };
                let Some(found) = &tried.difference else {
                    near_misses.truncate(NEIGHBOURS - 1);
                    near_misses.push_front((tried.spectrum, tried.agreement));
                    continue;
                };
                self.runs += if found.is_dear() { HANG_COST } else { 0 };
                let is_same = kind == Kind::Flaky
                    || seen.signature.survives_in(&found.signature, found.outcomes.each_ref())
                        && !has_slipped([(&last_case, &last_seen), (case, found)]);
                if !is_same {
                    self.keep_stray(case, tried);
                    continue;
                }
                let is_sound =
                    |triaged| matches!(triaged, Triaged::Differs(it) if it.undefined.is_none());
                let is_in_bounds = match bounds {
                    Bounds::None => true,
                    Bounds::Screens => is_sound(self.confirm(case, Some(found))?),
                    Bounds::Outside(conditions) => !self.meets(conditions, case, found),
                };
                if !is_in_bounds {
                    return Ok(false);
                }
                let step =
                    (replace(&mut last_case, case.clone()), replace(&mut last_seen, found.clone()));
                self.steps.extend((step.0.size() <= LARGEST_STEP).then_some(step));
                gives_up = last_run.min(self.runs + budget.without_gain);
                return Ok(true);
            }
            Ok(false)
        };
        let effort = Effort { runs: budget.total as usize, into_tokens: true };
        let small = shrink(case, search.reference().interface(), effort, holds)?;
        self.spectra.extend(near_misses);
        Ok((small, last_seen))
    }

    fn keep_stray(&mut self, case: &Case, seen: Comparison) {
        let signature = |seen: &Comparison| seen.difference.as_ref().map(|it| it.signature.clone());
        let has_room = self.strays.len() < STRAYS;
        match self.strays.iter_mut().find(|(_, held)| signature(held) == signature(&seen)) {
            Some(held) if case.size() < held.0.size() => *held = (case.clone(), seen),
            None if has_room => self.strays.push((case.clone(), seen)),
            _ => {}
        }
    }

    /// Runs cases close to a reproducer, so that the scores of its elements do not rest on one run.
    fn run_neighbours(&mut self, reproducer: &Reproducer, budget: ShrinkBudget) -> Result<()> {
        let Self { search, deadline, .. } = *self;
        let (case, kind) = (&reproducer.case, reproducer.difference.kind());
        self.spectra.push((reproducer.spectrum.clone(), Agreement::of(Some(kind), true)));
        let count = match kind {
            // Only code is told apart by its scores.
            _ if reproducer.difference.signature.is_decisive()
                || search.edges() == 0 && kind != Kind::Hang =>
            {
                0
            }
            Kind::Slow => 0,
            Kind::Hang => 4,
            _ => NEIGHBOURS.min(budget.without_gain as usize / 4),
        };
        let mut rng = search.rng("neighbours", hash(case));
        for index in (0..count).take_while(|_| !deadline.is_past()) {
            let mut neighbour = search.reference().vary(case, 1, &mut rng);
            if index % 2 == 1 || neighbour == *case {
                let parent = Parent { case, hints: &[], reads_stdin: true };
                neighbour = search.generator().mutate(parent, search.plain_case(), &mut rng).0;
            }
            if search.admits(&neighbour) {
                let tried = self.run(&neighbour, kind)?;
                self.spectra.extend(tried.map(|tried| (tried.spectrum, tried.agreement)));
            }
        }
        Ok(())
    }
}
