//! One job of a round: make a case, run it, and say what it showed. Jobs change nothing that they share.

use std::sync::atomic::Ordering;

use fastrand::Rng;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_oracle::{End, Outcome};
use mirrorfuzz_suite::{Case, Circumstance, Result};

use super::claim::Claim;
use super::dear::{self, Dear};
use super::{
    Author, Example, Feedback, Gain, Observation, Point, Rank, Screen, Search, Traits, Tried,
    only_copies,
};
use crate::generate::{Attempt, Hint, Lineage, Parent, Twist, any_time};
use crate::hash::hash;
use crate::interface::{Ending, has_output};

/// A run that logs operands takes about as long as this many others.
const LOGGING_COST: u64 = 3;

/// Operands are logged for this many finds at first, and then for one in so many runs.
const FIRST_LOGS: u64 = 40;
const RUNS_PER_LOG: u64 = 100;

/// A case that is run as it is.
pub(super) struct Seed {
    pub case: Case,
    /// Where the user has it, if it is theirs.
    pub origin: Option<String>,
    pub is_heavy: bool,
    pub is_slow: bool,
    /// Who wrote it, unless it was made from nothing.
    pub author: Option<Author>,
}

/// Where a job gets its case.
pub(super) enum Job {
    Seed(Seed),
    Attempt(Attempt),
    Offered(Case),
    /// A mutation of a light entry, or of a heavy one.
    Light,
    Heavy,
}

/// What a job brings back to be merged.
pub(super) struct Done<R> {
    /// What it cost, and whether that counts against heavy cases.
    pub work: (u64, bool),
    /// What might make such a case dear, and whether it was.
    pub signs: Vec<u64>,
    pub is_dear: bool,
    /// How the run ended, and the hash of its outcome.
    pub ending: Option<(Ending, u64)>,
    /// A seed of the user's that is of no use, and why.
    pub lost_seed: Option<String>,
    /// The same case with a clock that it needs, or without circumstances that it does not need.
    pub instead: Option<Seed>,
    /// The twist that it tried, if that changed the program's answer.
    pub heeded: Option<Twist>,
    pub parent: Option<(usize, Lineage)>,
    pub example: Option<Example>,
    pub claim: Option<Claim>,
    pub screened: Option<Screen>,
    pub find: Option<Box<Find>>,
    pub report: Option<R>,
}

/// A case that adds to the corpus as it stood when the round began.
pub(super) struct Find {
    pub case: Case,
    pub points: Vec<Point>,
    pub traits: Traits,
    pub hints: Vec<Hint>,
    /// Whether its operands were logged.
    pub logs: bool,
}

/// What a thread reuses from job to job.
#[derive(Default)]
pub(super) struct Buffers {
    seen: Observation,
    spare: Trace,
}

impl Seed {
    /// What to tell the user of a seed of theirs that is of no use.
    pub fn lost(&self, reason: &str) -> Option<String> {
        self.origin.as_ref().map(|origin| format!("{origin} ({reason})"))
    }
}

impl Search<'_> {
    pub(super) fn job<F: Feedback>(
        &self,
        job: &Job,
        feedback: &F,
        rng: &mut Rng,
        buffers: &mut Buffers,
    ) -> Result<Done<F::Report>> {
        let mut done = Done {
            work: (0, false),
            signs: Vec::new(),
            is_dear: false,
            ending: None,
            lost_seed: None,
            instead: None,
            heeded: None,
            parent: None,
            example: None,
            claim: None,
            screened: None,
            find: None,
            report: None,
        };
        let mut seed = if let Job::Seed(seed) = job { Some(seed) } else { None };
        if let Some(refused) = seed.take_if(|seed| !self.admits(&seed.case)) {
            done.lost_seed = refused.lost(self.why_refused(&refused.case));
        }
        let made = match seed {
            Some(seed) => Some((seed.case.clone(), None)),
            None => self.make_case(job, rng),
        };
        let Some((case, parent)) = made else { return Ok(done) };
        done.parent = parent;
        let is_heavy_job = matches!(job, Job::Heavy) || seed.is_some_and(|seed| seed.is_heavy);
        let is_offered = matches!(job, Job::Offered(_));
        let world = match is_heavy_job || seed.is_some() {
            _ if is_offered => &self.world_for(&case),
            true => &self.observer.world,
            false => &self.quota.light_world,
        };
        let Buffers { seen, spare } = buffers;
        self.observer.observe(world, &case, seen)?;
        if self.dear.is_some() {
            let Outcome { end, changes, .. } = &seen.run.outcome;
            done.signs = dear::signs(&case, self.reference().interface());
            done.is_dear = matches!(end, End::Limit(_)) || changes.len() > dear::MANY_FILES;
        }
        let mut traits = Traits::of(&case, seen, self);
        traits.slow = seed.is_some_and(|seed| seed.is_slow)
            || parent.is_some_and(|(parent, _)| self.corpus.entries[parent].traits.slow);
        traits.heavy |= traits.slow;
        let work = self.quota.work(&case, &seen.run, traits.slow);
        done.work = (work, is_heavy_job || traits.heavy && seed.is_some());
        let cost = traits.cost;
        if let Some(screen) = self.reference().screen(&seen.run) {
            done.lost_seed = seed.and_then(|seed| seed.lost(screen.name())).or(done.lost_seed);
            done.screened =
                self.corpus.gain(&seen.points, cost).is_some_and(Gain::is_major).then_some(screen);
            done.screened.inspect(|&screen| self.reference().log_refusal(&case, screen));
            return Ok(done);
        }
        if self.variety.is_open() && !traits.usage_error {
            done.ending = Some((seen.ending, hash(&seen.run.outcome)));
        }
        if traits.success && !traits.heavy {
            done.claim = self.test_claim(&case, &seen.run.outcome, rng, spare)?;
            seen.points
                .extend(done.claim.iter().filter(|claim| claim.holds).map(|claim| claim.point));
        }
        let instead = |case: Case| Seed {
            case,
            origin: seed.and_then(|seed| seed.origin.clone()),
            author: seed.and_then(|seed| seed.author),
            is_heavy: traits.heavy,
            is_slow: traits.slow,
        };
        let mut gain = self.corpus.gain(&seen.points, cost);
        let twist =
            if let Job::Attempt(Attempt::Twist(twist, _)) = job { Some(*twist) } else { None };
        let is_in_doubt = seed.is_none() && Circumstance::of(&case).next().is_some();
        if is_in_doubt && (gain.is_some() || twist.is_some()) {
            let plainer = self.without_idle_circumstances(&case, &seen.run.outcome)?;
            if Circumstance::of(&plainer).ne(Circumstance::of(&case)) {
                done.instead = gain.take().filter(|_| !is_offered).map(|_| instead(plainer));
            } else if traits.success {
                done.heeded = twist;
                seen.points.extend(self.circumstance_points(&case));
                gain = self.corpus.gain(&seen.points, cost);
            }
        }
        // Lesser finds are many, and are screened if they are ever chosen.
        if gain.is_some_and(Gain::is_major) {
            done.screened = self.screen_by_rerunning(&case, &seen.run, 0..1)?;
            if let Some(dated) = self.dated(&case, done.screened, rng) {
                return Ok(Done { instead: Some(instead(dated)), screened: None, ..done });
            }
            done.screened.inspect(|&screen| self.reference().log_refusal(&case, screen));
        }
        let author = match job {
            Job::Attempt(_) if parent.is_some() => None,
            Job::Attempt(Attempt::Example(_)) => gain.map(|_| Author::Docs),
            Job::Attempt(Attempt::Settings(name, _)) => {
                let mut without = case.clone();
                without.files.remove(name);
                (self.observer.run(&without, world, spare)?.outcome != seen.run.outcome)
                    .then_some(Author::Docs)
            }
            Job::Attempt(Attempt::Idiom(_)) => Some(Author::Derived),
            Job::Attempt(Attempt::Form(form) | Attempt::Frame(_, form))
                if self.reference().interface().vocabulary.forms.sign_of(form).is_some() =>
            {
                Some(Author::Derived)
            }
            Job::Attempt(Attempt::Text(..) | Attempt::Form(_) | Attempt::Frame(..)) => {
                (gain.is_some() && !only_copies(&case, &seen.run.outcome))
                    .then_some(Author::Derived)
            }
            _ => seed.and_then(|seed| seed.author),
        };
        let works = traits.success && !traits.usage_error && !traits.undocumented && !traits.heavy;
        done.example = author
            .filter(|_| works && done.screened.is_none() && has_output(&seen.run.outcome))
            .map(|author| Example {
                // Each command that is made from it is given a time of its own.
                case: Case { clock: None, ..case.clone() },
                author,
                outcome: seen.run.outcome.clone(),
                is_quiet: self
                    .reference()
                    .interface()
                    .conventions
                    .is_quiet(&case, &seen.run.outcome),
                is_news: gain.is_some_and(Gain::is_major),
                is_idiom: matches!(job, Job::Attempt(Attempt::Idiom(_))),
            });
        let screened = done.screened;
        let tried = Tried { search: self, case: &case, seen, gain, screened, is_offered };
        let mut review = feedback.examine(&tried, rng)?;
        done.is_dear |= review.is_dead_end;
        // Its mutations would be too large to run.
        review.is_dead_end |=
            is_offered && (traits.heavy || case.size() > self.quota.largest_light);
        done.report = review.report;
        if let Some((seed, screen @ (Screen::Clock | Screen::Random))) = seed.zip(done.screened) {
            done.lost_seed = seed.lost(screen.name());
        }
        let classes: Vec<Point> =
            review.classes.iter().map(|class| Point::hashed(Rank::Class, class)).collect();
        let gain = [gain, self.corpus.gain(&classes, cost)].into_iter().flatten().min();
        if let Some(gain) = gain.filter(|_| done.screened.is_none() && !review.is_dead_end) {
            // Logging operands costs several runs, so only new code earns it, and on a slow program not always.
            let logs = gain == Gain::New(Rank::Edge)
                && !traits.heavy
                && self.operand_logs < FIRST_LOGS + self.runs / RUNS_PER_LOG
                && self.observer.repays_a_compile(self.runs);
            let hints = self.hints(&case, seen, logs, spare)?;
            // The merge runs on one thread, so it is spared the points that it would only pass over.
            let points = seen.points.iter().chain(&classes).copied();
            let points = points.filter(|&point| self.corpus.has_use_for(point, traits.cost));
            done.find =
                Some(Box::new(Find { case, points: points.collect(), traits, hints, logs }));
        }
        Ok(done)
    }

    /// The case at some time of its own, if it fell to the clock's screen for want of one.
    pub fn dated(&self, case: &Case, screen: Option<Screen>, rng: &mut Rng) -> Option<Case> {
        let is_wanted = screen == Some(Screen::Clock) && case.clock.is_none();
        let dated = is_wanted.then(|| Case { clock: Some(any_time(rng)), ..case.clone() });
        dated.filter(|case| self.admits(case))
    }

    fn why_refused(&self, case: &Case) -> &'static str {
        if self.sources.withholds(case) {
            "a hidden test"
        } else if self.reference().is_in_scope(case) {
            "a link or a path leads out of its folder"
        } else {
            Screen::Scope.name()
        }
    }

    /// The job's attempt if it can be made, else a mutation; none if nothing stays in scope.
    fn make_case(&self, job: &Job, rng: &mut Rng) -> Option<(Case, Option<(usize, Lineage)>)> {
        let entries = &self.corpus.entries;
        let fit = |mut case: Case, largest: usize| {
            self.reference().scope().lead(&mut case);
            let is_dear = |dear: &Dear| dear.rules_out(&case, self.reference().interface());
            let fits = case.size() <= largest && !self.dear.as_ref().is_some_and(is_dear);
            (fits && self.admits(&case)).then_some(case)
        };
        if let Job::Offered(case) = job
            && let Some(case) = fit(case.clone(), usize::MAX)
        {
            return Some((case, None));
        }
        if let Job::Attempt(attempt) = job {
            let planned = (0..4).find_map(|_| {
                fit(self.generator().try_out(attempt, self.pick_base(rng), rng)?, usize::MAX)
            });
            if let Some(case) = planned {
                return Some((case, None));
            }
        }
        let is_heavy = matches!(job, Job::Heavy);
        let largest = if is_heavy { self.quota.largest } else { self.quota.largest_light };
        (0..16).find_map(|_| {
            let parent = if is_heavy { self.corpus.pick_heavy(rng) } else { self.corpus.pick(rng) };
            let Some(parent) = parent else {
                let base = Parent { case: self.pick_base(rng), hints: &[], reads_stdin: true };
                return Some((
                    fit(self.generator().mutate(base, base.case, rng).0, largest)?,
                    None,
                ));
            };
            let other = &entries[self.corpus.pick(rng).unwrap_or(parent)].case;
            let (case, lineage) = self.generator().mutate(entries[parent].as_parent(), other, rng);
            Some((
                fit(case, largest).filter(|case| *case != entries[parent].case)?,
                Some((parent, lineage)),
            ))
        })
    }

    /// A plain case that works, on which to try something.
    pub fn pick_base(&self, rng: &mut Rng) -> &Case {
        &self.bases[rng.usize(..self.bases.len()).min(rng.usize(..self.bases.len()))]
    }

    /// What a kept case suggests trying next.
    fn hints(
        &self,
        case: &Case,
        seen: &Observation,
        logs: bool,
        spare: &mut Trace,
    ) -> Result<Vec<Hint>> {
        let mut hints = Hint::from_complaint(case, &seen.run.outcome, self.generator());
        hints.extend(Hint::from_trace(case, &seen.trace));
        let observer = &self.observer;
        for (probed, world) in
            [(observer.probed(), &observer.world), (observer.guide.as_ref(), &observer.guide_world)]
        {
            if let Some(probed) = probed.filter(|_| logs) {
                probed.run_with_operands(case, world, spare)?;
                observer.oracle_runs.fetch_add(LOGGING_COST, Ordering::Relaxed);
                hints.extend(Hint::from_trace(case, spare));
            }
        }
        Ok(hints.into_iter().collect())
    }
}
