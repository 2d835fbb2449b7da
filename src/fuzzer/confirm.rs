//! Screens a case, and makes sure on the untouched programs that it differs.

use mirrorfuzz_engine::reference::{Screen, or_lacking, what_is_lacking};
use mirrorfuzz_oracle::{Limit, Run};

use super::cause::{Cause, Symptoms};
use super::diff_shape::DiffShape;
use super::known::{Entry, Reading};
use super::localize::Spectrum;
use super::outside::leads_outside;
use super::pair::{Difference, was_given};
use super::reproduce::{REPEATS, Reproducer, TriageTask, Triaged};
use super::signature::Signature;
use super::sketch::Sketch;
use super::{Kind, Status, sanitizer};
use crate::{Case, End, Outcome, Result};

/// How often an oracle that draws random bytes must give one outcome, and one whose order the candidate does not
/// keep. Two keys of a hash table stay in one order for four runs one time in eight.
const REPEATS_IF_RANDOM: u64 = 10;
const REPEATS_IF_REORDERED: u64 = 24;
/// A run that ends at the full limit costs about as much as this many others. A native run costs more to begin with.
const OUT_OF_FUEL_COST: u64 = 2000;
const OUT_OF_TIME_COST: u64 = 500;
/// The same for one that is slow, or that ends at any other limit.
const SLOW_COST: u64 = 100;

impl TriageTask<'_> {
    /// Runs a case without probes and under the full limits, and makes sure that what it shows is stable.
    ///
    /// A case whose outcome shows the time is given the world's as its own, and is then a fair test.
    pub fn confirm(&mut self, case: &Case, seen: Option<&Difference>) -> Result<Triaged> {
        if leads_outside(self.search, case, self.pair.seeds)? {
            return Ok(Triaged::SetAside(Screen::Scope));
        }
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
        let actual = or_lacking(case, pair.candidate.run(case, &pair.confirm_world))?;
        if !was_given(case, &actual.outcome) {
            return Ok(Triaged::SetAside(Screen::Unsupported));
        }
        self.fuel += REPEATS * run.usage.fuel + actual.usage.fuel;
        let hit_limit = matches!(actual.outcome.end, End::Limit(_));
        self.runs += match actual.outcome.end {
            End::Limit(Limit::Fuel) => OUT_OF_FUEL_COST,
            End::Limit(Limit::Time) => OUT_OF_TIME_COST,
            End::Limit(_) => SLOW_COST,
            _ => 0,
        };
        let (mut found, known) = pair.difference(search, case, [&run.outcome, &actual.outcome])?;
        let known_before = self.known.len();
        self.known.extend(known);
        if !hit_limit && (pair.candidate.module().is_none() || actual.usage.random) {
            found = self.repeat(case, &run.outcome, found, seen)?;
        }
        let reading = Reading::of(case, search.reference().interface());
        if found.is_none() && !hit_limit {
            found = self.slowness((case, &reading), [&run, &actual])?;
        }
        let Some(difference) = found else {
            let is_known = self.known.len() > known_before;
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
        let undefined = pair.options.sanitized.map(|it| sanitizer::objection(it, search, case));
        Ok(Triaged::Differs(Box::new(Reproducer {
            conditions: Entry::describing(case, &difference, search.reference()),
            undefined: undefined.transpose()?.flatten(),
            case: case.clone(),
            reading,
            sketch: Sketch::of(case, search.reference().interface()),
            expected: run.outcome,
            difference,
            spectrum,
            shrinks_to: None,
            count: 0,
            status: Status::New,
            cause: Cause::default(),
        })))
    }

    /// The difference in time between two runs that agree, unless it is known, or the machine's doing.
    fn slowness(
        &mut self,
        (case, reading): (&Case, &Reading),
        runs: [&Run; 2],
    ) -> Result<Option<Difference>> {
        let Self { search, pair, .. } = *self;
        let Some(difference) = &pair.slowness(search, runs) else { return Ok(None) };
        self.runs += SLOW_COST;
        let seen = Symptoms { case, reading, difference, spectrum: &Spectrum::default() };
        let known = pair.options.known.about_slowness(seen);
        if !known.is_empty() {
            self.known.extend(known);
            return Ok(None);
        }
        if let Some(base) = pair.options.base
            && pair
                .slowness(
                    search,
                    [runs[0], &or_lacking(case, base.run(case, &pair.confirm_world))?],
                )
                .is_some()
        {
            self.known.push(pair.inherited());
            return Ok(None);
        }
        for _ in 1..if pair.candidate.module().is_none() { REPEATS } else { 1 } {
            // Python in the sandbox is much slower than the system's, but is spared its start.
            let run = |case| pair.candidate.run_as_installed(case, &pair.confirm_world);
            let mut again = run(case)?;
            if again.usage.went_native {
                again.usage.time =
                    again.usage.time.saturating_sub(run(search.plain_case())?.usage.time);
            }
            if pair.slowness(search, [runs[0], &again]).is_none() {
                return Ok(None);
            }
        }
        Ok(Some(difference.clone()))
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
            all.push(pair.difference(search, case, [expected, &outcome])?.0);
        }
        // A run that the search stopped early says nothing of how the candidate ends.
        let seen = seen.filter(|seen| !matches!(seen.outcomes[1].end, End::Limit(_)));
        // Nor does one of a probed copy, which another compiler made.
        let is_of_copy = pair.candidate.module().is_none() && search.guide().is_some();
        let seen = seen.filter(|seen| !is_of_copy && seen.kind() != Kind::Slow);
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
        let actual = or_lacking(case, native.run(case, &world))?;
        if what_is_lacking(&actual.outcome).is_some() {
            return Ok(true);
        }
        if kind == Kind::Slow {
            return Ok(false);
        }
        let (natively, _) = pair.difference(search, case, [&run.outcome, &actual.outcome])?;
        // A panic is a trap in a module, and an exit code in a native program.
        let may_change = matches!(kind, Kind::Crash | Kind::Flaky);
        Ok(natively.is_none_or(|natively| !may_change && natively.kind() != kind))
    }
}
