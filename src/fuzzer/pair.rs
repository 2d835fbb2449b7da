//! The two programs, and what one case shows of them.

use mirrorfuzz_engine::reference::{is_beyond_wasi, or_lacking, what_is_lacking};
use mirrorfuzz_engine::search::{Search, rewrites_world};
use mirrorfuzz_engine::shrink::drop_circumstances;
use mirrorfuzz_oracle::Run;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_programs::Life;
use mirrorfuzz_suite::compare::Mismatch;
use tracing::debug;

use super::features::features;
use super::localize::{Agreement, Spectrum};
use super::signature::Signature;
use super::{Kind, Options, limits, sanitizer};
use crate::{Case, End, Outcome, Program, Result, Start, World};

/// The candidate, the rules by which it is compared, and the limits under which it runs.
pub(super) struct Pair<'a> {
    pub candidate: &'a Program,
    pub options: &'a Options<'a>,
    /// The candidate's world when a difference is confirmed.
    pub confirm_world: World,
    /// The same with tighter limits, for the search and for shrinking.
    pub search_world: World,
    /// What a plain case costs the candidate.
    usual_cost: u64,
    /// The user's own cases.
    pub seeds: &'a [Case],
}

/// What is left of a mismatch once the known differences are taken out.
#[derive(Clone, Debug)]
pub(super) struct Difference {
    pub signature: Signature,
    pub mismatch: Mismatch,
    /// The oracle's outcome and the candidate's, as the known differences transformed them.
    pub outcomes: [Outcome; 2],
}

/// One case on both programs.
pub(super) struct Comparison {
    pub difference: Option<Difference>,
    /// The entries of the known differences that had an effect, and perhaps [`Pair::inherited`].
    pub known: Vec<usize>,
    pub spectrum: Spectrum,
    pub agreement: Agreement,
    /// What the oracle's run says of whether it starts at all.
    pub oracle_life: Life,
    /// What both runs burnt.
    pub fuel: u64,
}

impl Difference {
    pub fn kind(&self) -> Kind {
        self.signature.kind
    }

    /// Whether each run that shows it has to be waited out.
    pub fn is_dear(&self) -> bool {
        matches!(self.kind(), Kind::Hang | Kind::Slow)
            || matches!(self.outcomes[1].end, End::Limit(_))
    }
}

impl<'a> Pair<'a> {
    pub fn new(
        search: &Search<'_>,
        candidate: &'a Program,
        start: &'a Start,
        options: &'a Options<'a>,
    ) -> Result<Self> {
        let (mut confirm_world, mut search_world) =
            (start.world.clone(), search.guide_world().clone());
        if let Some(time) = start.time {
            confirm_world.limits = limits::within_time(confirm_world.limits, time);
        }
        let tight = &mut search_world.limits;
        let mut full = confirm_world.limits;
        let plain = search.plain_case();
        let usual = or_lacking(plain, candidate.run(plain, &confirm_world))?;
        let usual_cost =
            usual.outcome.end.exit_code().map_or(0, |_| limits::cost(candidate, &usual));
        if candidate.module().is_some() {
            full.memory = limits::module_memory(full.memory, tight.memory);
            let (fuel, mib) = (full.fuel, full.memory >> 20);
            debug!(
                "the candidate counts as hung after {fuel} fuel, and as crashed above {mib} MiB"
            );
        } else {
            let usual = usual_cost / 1000;
            let wait = limits::native_wait_ms(usual, tight.time_ms);
            (tight.time_ms, full.time_ms) = (wait, full.time_ms.max(wait));
            tight.output = (search.world().limits.output * 4).min(tight.output);
            debug!("a plain case takes the candidate {usual} ms, so the search waits {wait} ms");
        }
        confirm_world.limits = full;
        options.sanitized.map(|build| sanitizer::check(build, search)).transpose()?;
        let seeds = &start.corpus;
        Ok(Self { candidate, options, confirm_world, search_world, usual_cost, seeds })
    }

    /// The search's world, with room for the size of a case.
    pub fn world_for(&self, case: &Case) -> World {
        rewrites_world(&self.search_world, self.confirm_world.limits, case)
    }

    /// The difference in time between two runs that agree, if it is one.
    pub fn slowness(
        &self,
        search: &Search<'_>,
        [expected, actual]: [&Run; 2],
    ) -> Option<Difference> {
        let costs = [
            limits::cost(search.reference().oracle(), expected),
            limits::cost(self.candidate, actual),
        ];
        limits::is_slow(costs, self.usual_cost).then(|| Difference {
            signature: Signature::bare(Kind::Slow),
            mismatch: Mismatch::default(),
            outcomes: [expected, actual].map(|run| run.outcome.clone()),
        })
    }

    /// Runs both programs as the search does, unless the oracle's run is screened or rules out the
    /// kind of difference that is `wanted`, or the candidate cannot be given the case.
    pub fn run(
        &self,
        search: &Search<'_>,
        case: &Case,
        wanted: Option<Kind>,
    ) -> Result<Option<Comparison>> {
        let [mut oracle_trace, mut trace] = <[Trace; 2]>::default();
        let expected = search.trace(case, &mut oracle_trace)?;
        let is_ruled_out = wanted.is_some_and(|kind| !kind.can_follow(&expected.outcome.end));
        if is_ruled_out || search.reference().screen(&expected).is_some() {
            return Ok(None);
        }
        let is_timed = wanted == Some(Kind::Slow);
        let world = if is_timed { self.confirm_world.clone() } else { self.world_for(case) };
        let actual = match search.guide() {
            Some(probed) if !is_timed => or_lacking(case, probed.run(case, &world, &mut trace))?,
            _ => or_lacking(case, self.candidate.run(case, &world))?,
        };
        if !was_given(case, &actual.outcome) {
            return Ok(None);
        }
        let mut seen = self.compare(search, case, [&expected, &actual], [&oracle_trace, &trace])?;
        if is_timed && seen.difference.is_none() {
            seen.difference = self.slowness(search, [&expected, &actual]);
        }
        Ok(Some(seen))
    }

    /// A case and its comparison, without the circumstances that its difference does not need.
    pub fn plainest(
        &self,
        search: &Search<'_>,
        case: &Case,
        mut seen: Comparison,
    ) -> Result<(Case, Comparison)> {
        let plainest = drop_circumstances(case, |plainer| {
            let Some(own @ Difference { signature, .. }) = &seen.difference else {
                return Ok(false);
            };
            // Where only one program prints, only that one's write fails, so the cause is the printing.
            let regains_output =
                case.streams.stdout.refuses_writes() && !plainer.streams.stdout.refuses_writes();
            let shows_it = |other: &Comparison| match &other.difference {
                Some(it) if regains_output && it.mismatch.stdout => true,
                Some(it) => signature.survives_in(&it.signature, it.outcomes.each_ref()),
                None => regains_output && !other.known.is_empty(),
            };
            let is_tried =
                (signature.kind == Kind::Slow || !own.is_dear()) && search.admits(plainer);
            let wanted = (!regains_output).then_some(signature.kind);
            let other = if is_tried { self.run(search, plainer, wanted)? } else { None };
            Ok(other.filter(shows_it).map(|other| seen = other).is_some())
        })?;
        Ok((plainest, seen))
    }

    /// Compares the outcomes of the oracle and the candidate, and notes what they touched.
    pub fn compare(
        &self,
        search: &Search<'_>,
        case: &Case,
        runs: [&Run; 2],
        traces: [&Trace; 2],
    ) -> Result<Comparison> {
        let outcomes = runs.map(|run| &run.outcome);
        let (difference, known) = self.difference(search, case, outcomes)?;
        let kind = difference.as_ref().map(Difference::kind);
        let features = features(case, search.reference());
        Ok(Comparison {
            agreement: Agreement::of(kind, outcomes[0].end.is_success()),
            spectrum: Spectrum::new(&features, traces, search.oracle_edges()),
            oracle_life: Life::of(outcomes[0]),
            fuel: runs.iter().map(|run| run.usage.fuel).sum(),
            known,
            difference,
        })
    }

    /// What differs between two outcomes, and the entries of the known differences that had an effect.
    pub fn difference(
        &self,
        search: &Search<'_>,
        case: &Case,
        outcomes: [&Outcome; 2],
    ) -> Result<(Option<Difference>, Vec<usize>)> {
        let Options { known, policy, .. } = self.options;
        let mut remainder = known.subtract(case, search.reference().interface(), policy, outcomes);
        if let Some((mismatch, _)) = remainder.rest
            && self.is_inherited(case, outcomes[1], mismatch)?
        {
            remainder.used.push(self.inherited());
            return Ok((None, remainder.used));
        }
        let difference = remainder.rest.map(|(mismatch, outcomes)| Difference {
            signature: Signature::of(case, search.reference(), outcomes.each_ref(), mismatch),
            mismatch,
            outcomes,
        });
        Ok((difference, remainder.used))
    }

    /// The index, after those of the known differences, that stands for all that the base shows too.
    pub fn inherited(&self) -> usize {
        self.options.known.entries().len()
    }

    /// Whether the candidate's earlier build does as it does on a case that differs by `mismatch`.
    fn is_inherited(&self, case: &Case, actual: &Outcome, mismatch: Mismatch) -> Result<bool> {
        let Some(base) = self.options.base else { return Ok(false) };
        // A hang that both have is not waited out twice.
        let is_stopped = matches!(actual.end, End::Limit(_));
        let world = if is_stopped { &self.world_for(case) } else { &self.confirm_world };
        let before = or_lacking(case, base.run(case, world))?.outcome;
        // An old panic names another line once the source is edited.
        let change = self.options.policy.compare(&before, actual);
        Ok(change.is_none_or(|it| it.is_wording() && !mismatch.is_wording()))
    }
}

/// Whether the candidate could be given all that a case has. If not, its outcome is the sandbox's doing.
pub(super) fn was_given(case: &Case, actual: &Outcome) -> bool {
    what_is_lacking(actual).is_none() && !is_beyond_wasi(case, actual)
}

#[cfg(test)]
impl Difference {
    pub fn bare(kind: Kind) -> Self {
        Self { signature: Signature::bare(kind), mismatch: Mismatch::ALL, outcomes: <_>::default() }
    }
}
