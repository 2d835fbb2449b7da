//! Makes a reproducer of one differing case: screens it, shrinks it, and confirms it on the untouched programs.

use std::collections::VecDeque;

use mirrorfuzz_engine::generate::Parent;
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::{Screen, or_lacking, what_is_lacking};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_engine::shrink::{Effort, shrink};
use mirrorfuzz_oracle::Run;

use super::budget::{Deadline, ShrinkBudget};
use super::cause::Cause;
use super::diff_shape::DiffShape;
use super::localize::{Agreement, Spectrum};
use super::pair::{Difference, Pair, was_given};
use super::signature::Signature;
use super::{Kind, Status};
use crate::{Case, End, Outcome, Result};

/// How often the candidate must give one outcome to be believed, unless it is a module that cannot vary.
const REPEATS: u64 = 4;
/// How often an oracle that draws random bytes must, and one whose order the candidate does not
/// keep. Two keys of a hash table stay in one order for four runs one time in eight.
const REPEATS_IF_RANDOM: u64 = 10;
const REPEATS_IF_REORDERED: u64 = 24;
/// How many cases close to a reproducer are run, to learn what its difference depends on.
const NEIGHBOURS: usize = 20;
/// A run that ends at the search's limit costs about as much as this many others, and one at the full limit as this.
const HANG_COST: u64 = 20;
const LONG_HANG_COST: u64 = 2000;

/// A shrunk case whose difference was confirmed.
pub(super) struct Reproducer {
    pub case: Case,
    /// What the oracle did, before any known difference was taken out.
    pub expected: Outcome,
    pub difference: Difference,
    pub spectrum: Spectrum,
    /// How many differing cases it stands for.
    pub count: u64,
    pub status: Status,
    /// What it was blamed on when it was last grouped.
    pub cause: Cause,
}

impl Reproducer {
    pub fn new(case: Case, expected: Outcome, difference: Difference, spectrum: Spectrum) -> Self {
        let (status, cause) = (Status::New, Cause::default());
        Self { case, expected, difference, spectrum, count: 0, status, cause }
    }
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
    search: &'a Search<'a>,
    pair: &'a Pair<'a>,
    deadline: &'a Deadline,
    pub runs: u64,
    pub spectra: Vec<(Spectrum, Agreement)>,
    /// The entries of the known differences that had an effect.
    pub known: Vec<usize>,
}

impl<'a> TriageTask<'a> {
    pub fn new(search: &'a Search<'a>, pair: &'a Pair<'a>, deadline: &'a Deadline) -> Self {
        Self { search, pair, deadline, runs: 0, spectra: Vec::new(), known: Vec::new() }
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
        let (small, last_seen) = self.shrink(case, seen, budget, false)?;
        let triaged = match first {
            Some(first) if small == *case => Triaged::Differs(first),
            first => match (self.confirm(&small, Some(&last_seen))?, first) {
                (Triaged::SetAside(_), Some(first)) => self.shrink_within_screens(first, budget)?,
                (Triaged::Differs(found), _) | (_, Some(found)) => Triaged::Differs(found),
                (other, None) => other,
            },
        };
        if let Triaged::Differs(reproducer) = &triaged {
            self.run_neighbours(reproducer, budget)?;
        }
        Ok(triaged)
    }

    /// Shrinks a reproducer whose smallest form was set aside, as when it lost the seed that it gave.
    fn shrink_within_screens(
        &mut self,
        large: Box<Reproducer>,
        budget: ShrinkBudget,
    ) -> Result<Triaged> {
        let (small, seen) = self.shrink(&large.case, &large.difference, budget, true)?;
        Ok(match self.confirm(&small, Some(&seen))? {
            found @ Triaged::Differs(_) => found,
            _ => Triaged::Differs(large),
        })
    }

    /// Runs a case without probes and under the full limits, and makes sure that what it shows is stable.
    ///
    /// A case whose outcome shows the time is given the world's as its own, and is then a fair test.
    pub fn confirm(&mut self, case: &Case, seen: Option<&Difference>) -> Result<Triaged> {
        let triaged = self.confirm_unchanged(case, seen)?;
        if case.clock.is_some() || !matches!(triaged, Triaged::SetAside(Screen::Clock)) {
            return Ok(triaged);
        }
        let dated = Case { clock: Some(self.search.world().clock), ..case.clone() };
        if self.search.admits(&dated) { self.confirm_unchanged(&dated, seen) } else { Ok(triaged) }
    }

    /// The same for a finding of an earlier run, which is known by its case.
    pub fn confirm_unchanged(&mut self, case: &Case, seen: Option<&Difference>) -> Result<Triaged> {
        let Self { search, pair, .. } = *self;
        let run = search.reference().run(case)?;
        self.runs += 2 + REPEATS;
        if let Some(screen) = search.reference().screen(&run) {
            return Ok(Triaged::SetAside(screen));
        }
        if let Some(screen) = search.screen_by_rerunning(case, &run, 0..REPEATS - 1)? {
            return Ok(Triaged::SetAside(screen));
        }
        let actual = or_lacking(pair.candidate.run(case, &pair.confirm_world))?;
        if !was_given(case, &actual.outcome) {
            return Ok(Triaged::SetAside(Screen::Unsupported));
        }
        let hit_limit = matches!(actual.outcome.end, End::Limit(_));
        self.runs += if hit_limit { LONG_HANG_COST } else { 0 };
        let (mut found, known) = pair.difference(search, case, [&run.outcome, &actual.outcome]);
        let is_known = !known.is_empty();
        self.known.extend(known);
        if !hit_limit && (pair.candidate.module().is_none() || actual.usage.random) {
            found = self.repeat(case, &run.outcome, found, seen)?;
        }
        let Some(difference) = found else {
            return Ok(Triaged::Agrees { expected: run.outcome, is_known });
        };
        if actual.usage.unsupported {
            return Ok(Triaged::SetAside(Screen::Unsupported));
        }
        let repeats = match (difference.signature.shape, run.usage.random) {
            (Some(DiffShape::Order), _) => REPEATS_IF_REORDERED,
            (_, true) => REPEATS_IF_RANDOM,
            (_, false) => REPEATS,
        };
        self.runs += repeats - REPEATS;
        if let Some(screen) = search.screen_by_rerunning(case, &run, REPEATS - 1..repeats - 1)? {
            return Ok(Triaged::SetAside(screen));
        }
        if self.is_only_under_wasi(case, &run, difference.kind())? {
            return Ok(Triaged::SetAside(Screen::Native));
        }
        let spectrum = pair.run(search, case, None)?.map(|it| it.spectrum).unwrap_or_default();
        Ok(Triaged::Differs(
            Reproducer::new(case.clone(), run.outcome, difference, spectrum).into(),
        ))
    }

    /// The difference that every run of the candidate shows, or any of them, marked as flaky, if runs disagree.
    fn repeat(
        &self,
        case: &Case,
        expected: &Outcome,
        first: Option<Difference>,
        seen: Option<&Difference>,
    ) -> Result<Option<Difference>> {
        let Self { search, pair, .. } = *self;
        let (mut all, mut world) = (vec![first], pair.confirm_world.clone());
        for _ in 1..REPEATS {
            world.random = world.random.wrapping_add(1);
            let outcome = pair.candidate.run(case, &world)?.outcome;
            all.push(pair.difference(search, case, [expected, &outcome]).0);
        }
        // A run that the search stopped early says nothing of how the candidate ends.
        let seen = seen.filter(|seen| !matches!(seen.outcomes[1].end, End::Limit(_)));
        all.extend(seen.cloned().map(Some));
        let is_steady = all.windows(2).all(|runs| match runs {
            // What a program prints as it crashes holds addresses and thread numbers, which may change.
            [Some(left), Some(right)] => {
                let mismatch = pair.options.policy.compare(&left.outcomes[1], &right.outcomes[1]);
                mismatch.is_none_or(|it| it.is_wording() && left.signature == right.signature)
            }
            _ => runs.iter().all(Option::is_none),
        });
        let mut difference = all.into_iter().flatten().next();
        if let Some(difference) = difference.as_mut().filter(|_| !is_steady) {
            difference.signature = Signature::bare(Kind::Flaky);
        }
        Ok(difference)
    }

    /// Whether the native builds, where they are given, do not bear a difference out.
    fn is_only_under_wasi(&self, case: &Case, run: &Run, kind: Kind) -> Result<bool> {
        let Self { search, pair, .. } = *self;
        let quirk = search.twin_mismatch(case, run)?;
        if quirk.is_some_and(|quirk| !quirk.is_wording() || kind == Kind::Wording) {
            return Ok(true);
        }
        let Some(native) = pair.options.candidate_native else { return Ok(false) };
        let mut world = pair.confirm_world.clone();
        if kind == Kind::Hang {
            // The module has been waited for already, and a native build is faster.
            world.limits.time_ms /= 4;
        }
        let actual = or_lacking(native.run(case, &world))?.outcome;
        if what_is_lacking(&actual).is_some() {
            return Ok(true);
        }
        let (natively, _) = pair.difference(search, case, [&run.outcome, &actual]);
        // A panic is a trap in a module, and an exit code in a native program.
        let may_change = matches!(kind, Kind::Crash | Kind::Flaky);
        Ok(natively.is_none_or(|natively| !may_change && natively.kind() != kind))
    }

    /// The smallest case found that differs as `seen` does, and its difference. With
    /// `confirms_each`, every step must also pass the screens, which costs several runs.
    fn shrink(
        &mut self,
        case: &Case,
        seen: &Difference,
        budget: ShrinkBudget,
        confirms_each: bool,
    ) -> Result<(Case, Difference)> {
        let Self { search, pair, deadline, .. } = *self;
        let (kind, last_run) = (seen.kind(), self.runs + budget.total);
        let mut gives_up = last_run.min(self.runs + budget.without_gain);
        let (mut last_seen, mut near_misses) = (seen.clone(), VecDeque::new());
        let holds = |case: &Case| {
            for _ in 0..if kind == Kind::Flaky { REPEATS } else { 1 } {
                if self.runs >= gives_up || deadline.is_past() || !search.admits(case) {
                    return Ok(false);
                }
                self.runs += 1;
                let Some(tried) = pair.run(search, case, Some(kind))? else { return Ok(false) };
                let Some(found) = tried.difference else {
                    near_misses.truncate(NEIGHBOURS - 1);
                    near_misses.push_front((tried.spectrum, tried.agreement));
                    continue;
                };
                self.runs += if found.kind() == Kind::Hang { HANG_COST } else { 0 };
                if kind == Kind::Flaky
                    || seen.signature.survives_in(&found.signature, found.outcomes.each_ref())
                {
                    if confirms_each
                        && !matches!(self.confirm(case, Some(&found))?, Triaged::Differs(_))
                    {
                        return Ok(false);
                    }
                    last_seen = found;
                    gives_up = last_run.min(self.runs + budget.without_gain);
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let effort = Effort { runs: budget.total as usize, into_tokens: true };
        let small = shrink(case, search.reference().interface(), effort, holds)?;
        self.spectra.extend(near_misses);
        Ok((small, last_seen))
    }

    /// Runs cases close to a reproducer, so that the scores of its elements do not rest on one run.
    fn run_neighbours(&mut self, reproducer: &Reproducer, budget: ShrinkBudget) -> Result<()> {
        let Self { search, pair, deadline, .. } = *self;
        let (case, kind) = (&reproducer.case, reproducer.difference.kind());
        self.spectra.push((reproducer.spectrum.clone(), Agreement::of(Some(kind), true)));
        let count = match kind {
            _ if reproducer.difference.signature.is_decisive() => 0,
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
                self.runs += 1;
                let tried = pair.run(search, &neighbour, Some(kind))?;
                self.spectra.extend(tried.map(|tried| (tried.spectrum, tried.agreement)));
            }
        }
        Ok(())
    }
}
