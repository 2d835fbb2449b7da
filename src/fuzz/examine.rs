//! Takes one differing case through the screens, shrinks it, and confirms it on the untouched programs.

use std::collections::VecDeque;

use super::evidence::{Marks, Turnout};
use super::groups::Specimen;
use super::pair::{Difference, Look, Pair};
use super::symptom::Symptom;
use super::{Kind, Status};
use crate::generate::{Parent, hash};
use crate::oracle::Run;
use crate::search::{Screen, Search};
use crate::shrink::{Effort, shrink};
use crate::{Case, End, Outcome, Result};

/// How often the candidate must give one outcome to be believed, unless it is a module that cannot vary.
const REPEATS: u64 = 4;
/// How many cases close to a specimen are run, to learn what its difference depends on.
const NEIGHBOURS: usize = 20;
/// A run that ends at the search's limit costs about as much as this many others, and one at the full limit as this.
const HANG_COST: u64 = 20;
const LONG_HANG_COST: u64 = 2000;

/// What became of a case.
pub(super) enum Verdict {
    Differs(Box<Specimen>),
    /// The programs agree, on this outcome of the oracle, or they differ only in known ways.
    Agrees {
        expected: Outcome,
        is_known: bool,
    },
    SetAside(Screen),
}

/// The runs that shrinking a case may take. A large case that keeps getting smaller is given more.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub between_gains: u64,
    pub in_all: u64,
}

/// What it takes for a smaller case to be kept.
#[derive(Clone, Copy, PartialEq)]
enum Steps {
    /// It shows the difference once.
    Trusted,
    /// It also passes every screen, which costs several runs.
    Confirmed,
}

/// One examination, with its costs and what it learned on the way.
pub(super) struct Examiner<'a> {
    pub search: &'a Search<'a>,
    pub pair: &'a Pair<'a>,
    /// Once this is true, a case stays as small as it has become.
    pub is_late: &'a (dyn Fn() -> bool + Sync),
    pub runs: u64,
    pub evidence: Vec<(Marks, Turnout)>,
    /// The entries of the known differences that had an effect.
    pub known: Vec<usize>,
}

impl<'a> Examiner<'a> {
    pub fn new(
        search: &'a Search<'a>,
        pair: &'a Pair<'a>,
        is_late: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        Self { search, pair, is_late, runs: 0, evidence: Vec::new(), known: Vec::new() }
    }

    /// Examines a case on which `seen` was seen.
    pub fn examine(&mut self, case: &Case, seen: &Difference, effort: Patience) -> Result<Verdict> {
        // Waiting out the full limit is too slow to do twice.
        let first = match seen.outcomes[1].end {
            End::Limit(_) => None,
            _ => match self.confirm(case, Some(seen))? {
                Verdict::Differs(specimen) => Some(specimen),
                other => return Ok(other),
            },
        };
        let seen = first.as_ref().map_or(seen, |specimen| &specimen.difference);
        let (small, last_seen) = self.shrink(case, seen, effort, Steps::Trusted)?;
        let verdict = match first {
            Some(first) if small == *case => Verdict::Differs(first),
            first => match (self.confirm(&small, Some(&last_seen))?, first) {
                (Verdict::SetAside(_), Some(first)) => self.shrink_within_screens(first, effort)?,
                (Verdict::Differs(specimen), _) | (_, Some(specimen)) => Verdict::Differs(specimen),
                (other, None) => other,
            },
        };
        if let Verdict::Differs(specimen) = &verdict {
            self.survey(specimen, effort.between_gains)?;
        }
        Ok(verdict)
    }

    /// Shrinks a specimen whose smallest form was set aside, as when it lost the date that it gave.
    fn shrink_within_screens(&mut self, large: Box<Specimen>, effort: Patience) -> Result<Verdict> {
        let (small, seen) =
            self.shrink(&large.case, &large.difference, effort, Steps::Confirmed)?;
        Ok(match self.confirm(&small, Some(&seen))? {
            found @ Verdict::Differs(_) => found,
            _ => Verdict::Differs(large),
        })
    }

    /// Runs a case without probes and under the full limits, and makes sure that what it shows is stable.
    pub fn confirm(&mut self, case: &Case, seen: Option<&Difference>) -> Result<Verdict> {
        let Self { search, pair, .. } = *self;
        let run = search.observer.oracle.run(case, pair.world)?;
        self.runs += 2 + REPEATS;
        if let Some(screen) = search.screen(&run) {
            return Ok(Verdict::SetAside(screen));
        }
        if let Some(screen) = search.screen_by_rerunning(case, &run, 0..REPEATS - 1)? {
            return Ok(Verdict::SetAside(screen));
        }
        let expected = run.outcome;
        let actual = pair.candidate.run(case, &pair.patient)?;
        if matches!(actual.outcome.end, End::Limit(_)) {
            self.runs += LONG_HANG_COST;
        }
        let known =
            pair.look(search, case, [&expected, &actual.outcome], [&Default::default(); 2]).known;
        let is_known = !known.is_empty();
        self.known.extend(known);
        let Some(difference) = self.steady_difference(case, &expected, &actual, seen)? else {
            return Ok(Verdict::Agrees { expected, is_known });
        };
        if actual.usage.unsupported {
            return Ok(Verdict::SetAside(Screen::Unsupported));
        }
        if self.is_only_under_wasi(case, &expected, &difference)? {
            return Ok(Verdict::SetAside(Screen::Native));
        }
        let marks =
            pair.try_case(search, case, |_| true)?.map(|look| look.marks).unwrap_or_default();
        let specimen = Specimen {
            case: case.clone(),
            expected,
            difference,
            marks,
            count: 0,
            status: Status::New,
            cause: None,
        };
        Ok(Verdict::Differs(Box::new(specimen)))
    }

    /// The difference that every run of the candidate shows, or any of them, marked as flaky, if runs disagree.
    fn steady_difference(
        &self,
        case: &Case,
        expected: &Outcome,
        first: &Run,
        seen: Option<&Difference>,
    ) -> Result<Option<Difference>> {
        let Self { search, pair, .. } = *self;
        let mut differences = vec![pair.difference(search, case, [expected, &first.outcome])];
        let can_vary = pair.candidate.module().is_none() || first.usage.random;
        if can_vary && !matches!(first.outcome.end, End::Limit(_)) {
            let mut world = pair.patient.clone();
            for _ in 1..REPEATS {
                world.random = world.random.wrapping_add(1);
                let outcome = pair.candidate.run(case, &world)?.outcome;
                differences.push(pair.difference(search, case, [expected, &outcome]));
            }
            // A run that the search stopped early says nothing of how the candidate ends.
            let seen = seen.filter(|seen| !matches!(seen.outcomes[1].end, End::Limit(_)));
            differences.extend(seen.cloned().map(Some));
        }
        let is_steady = differences.windows(2).all(|pair| match pair {
            [Some(left), Some(right)] => self.are_alike(left, right),
            [left, right] => left.is_none() && right.is_none(),
            _ => true,
        });
        let mut difference = differences.into_iter().flatten().next();
        if let Some(difference) = difference.as_mut().filter(|_| !is_steady) {
            difference.symptom = Symptom::bare(Kind::Flaky);
        }
        Ok(difference)
    }

    /// What a program prints as it crashes holds addresses and thread numbers, which may change.
    fn are_alike(&self, left: &Difference, right: &Difference) -> bool {
        let mismatch = self.pair.options.policy.compare(&left.outcomes[1], &right.outcomes[1]);
        mismatch.is_none_or(|mismatch| mismatch.is_wording() && left.symptom == right.symptom)
    }

    /// Whether the native builds, where they are given, do not bear a difference out.
    fn is_only_under_wasi(
        &self,
        case: &Case,
        expected: &Outcome,
        difference: &Difference,
    ) -> Result<bool> {
        let Self { search, pair, .. } = *self;
        if let Some(native) = pair.options.agree_with {
            let quirk = pair.options.policy.compare(
                expected,
                &native.run(case, &search.observer.twin_world(pair.world))?.outcome,
            );
            if quirk.is_some_and(|quirk| !quirk.is_wording() || difference.kind() == Kind::Wording)
            {
                return Ok(true);
            }
        }
        let Some(native) = pair.options.candidate_native else { return Ok(false) };
        let mut world = pair.patient.clone();
        if difference.kind() == Kind::Hang {
            // The module has been waited for already, and a native build is faster.
            world.limits.time_ms /= 4;
        }
        let actual = native.run(case, &world)?.outcome;
        let natively = pair.difference(search, case, [expected, &actual]).map(|found| found.kind());
        Ok(match (difference.kind(), natively) {
            (_, None) => true,
            // A panic is a trap in a module, and an exit code in a native program.
            (Kind::Crash | Kind::Flaky, _) => false,
            (kind, Some(natively)) => kind != natively,
        })
    }

    /// The smallest case found that differs as `seen` does, and its difference.
    fn shrink(
        &mut self,
        case: &Case,
        seen: &Difference,
        effort: Patience,
        steps: Steps,
    ) -> Result<(Case, Difference)> {
        let Self { search, pair, is_late, .. } = *self;
        let (kind, last_run) = (seen.kind(), self.runs + effort.in_all);
        let mut gives_up = last_run.min(self.runs + effort.between_gains);
        let (mut last_seen, mut near_misses) = (seen.clone(), VecDeque::new());
        let runs = &mut self.runs;
        let holds = |case: &Case| {
            for _ in 0..if kind == Kind::Flaky { REPEATS } else { 1 } {
                if *runs >= gives_up || is_late() || !search.admits(case) {
                    return Ok(false);
                }
                *runs += 1;
                let look =
                    pair.try_case(search, case, |expected| kind.can_follow(&expected.end))?;
                let Some(Look { difference, marks, turnout, .. }) = look else { return Ok(false) };
                let Some(found) = difference else {
                    near_misses.truncate(NEIGHBOURS - 1);
                    near_misses.push_front((marks, turnout));
                    continue;
                };
                *runs += if found.kind() == Kind::Hang { HANG_COST } else { 0 };
                if kind == Kind::Flaky
                    || seen.symptom.lives_on(&found.symptom, found.outcomes.each_ref())
                {
                    if steps == Steps::Confirmed {
                        let mut examiner = Examiner::new(search, pair, is_late);
                        let verdict = examiner.confirm(case, Some(&found))?;
                        *runs += examiner.runs;
                        if !matches!(verdict, Verdict::Differs(_)) {
                            return Ok(false);
                        }
                    }
                    last_seen = found;
                    gives_up = last_run.min(*runs + effort.between_gains);
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let effort = Effort { runs: effort.in_all as usize, into_tokens: true };
        let small = shrink(case, &search.generator.interface, effort, holds)?;
        self.evidence.extend(near_misses);
        Ok((small, last_seen))
    }

    /// Runs cases close to a specimen, so that the evidence on its marks does not rest on one run.
    fn survey(&mut self, specimen: &Specimen, effort: u64) -> Result<()> {
        let Self { search, pair, is_late, .. } = *self;
        let (case, kind) = (&specimen.case, specimen.difference.kind());
        let turnout = Turnout::of(Some(kind), true);
        self.evidence.push((specimen.marks.clone(), turnout));
        if specimen.difference.symptom.names_its_cause() {
            return Ok(());
        }
        let mut rng = search.rng("neighbours", hash(case));
        let count = if kind == Kind::Hang { 4 } else { NEIGHBOURS.min(effort as usize / 4) };
        for index in (0..count).take_while(|_| !is_late()) {
            let mut neighbour = search.generator.vary(case, 1, &mut rng);
            if index % 2 == 1 || neighbour == *case {
                let parent = Parent { case, hints: &[], reads_stdin: true };
                neighbour = search.generator.mutate(parent, search.plain_case(), &mut rng).0;
            }
            if search.admits(&neighbour) {
                self.runs += 1;
                let look =
                    pair.try_case(search, &neighbour, |expected| kind.can_follow(&expected.end))?;
                self.evidence.extend(look.map(|look| (look.marks, look.turnout)));
            }
        }
        Ok(())
    }
}
