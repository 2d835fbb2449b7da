//! What the search asks of each case: compares the programs, and says what is worth keeping.

use fastrand::Rng;
use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::interface::{Ending, has_output};
use mirrorfuzz_engine::reference::or_lacking;
use mirrorfuzz_engine::search::{Feedback, Gain, Rank, Review, Tried};
use mirrorfuzz_engine::wording::wording;

use super::Kind;
use super::deep::{Host, Worth};
use super::features::features;
use super::limits::FUEL_PER_MS;
use super::localize::Spectrum;
use super::pair::{Comparison, was_given};
use super::queue::Bucket;
use super::triage::Triage;
use crate::Result;

/// Up to this many runs the cases are mostly seeds, and a native candidate is given them all.
const OPENING_RUNS: u64 = 512;

/// A larger case is no host: its knobs lie in its first lines, and its runs are slow.
const LARGEST_HOST: usize = 1500;

/// What one case of a round showed.
pub(super) struct Examined {
    pub seen: Comparison,
    pub bucket: Option<Bucket>,
    pub host: Option<Host>,
}

impl Feedback for Triage<'_> {
    type Report = Examined;

    fn examine(&self, tried: &Tried<'_>, rng: &mut Rng) -> Result<Review<Self::Report>> {
        let Tried { search, case, seen, .. } = *tried;
        let mut review = Review { classes: Vec::new(), is_dead_end: false, report: None };
        let expected = &seen.run.outcome;
        let run = match &seen.guide_run {
            _ if tried.screened.is_some() => return Ok(review),
            Some(run) => run,
            None if self.deserves_native_run(tried, rng) => {
                &or_lacking(case, self.pair.candidate.run(case, &self.pair.world_for(case)))?
            }
            None => return Ok(review),
        };
        let actual = &run.outcome;
        if !was_given(case, actual) {
            return Ok(review);
        }
        let mut comparison =
            self.pair.compare(search, case, [&seen.run, run], [&seen.trace, &seen.guide_trace])?;
        if comparison.difference.is_none() && comparison.known.is_empty() {
            comparison.difference = self.pair.slowness(search, [&seen.run, run]);
        }
        let (plainest, comparison) = self.pair.plainest(search, case, comparison)?;
        match &comparison.difference {
            // Its mutations would be dear too, and use up the time.
            Some(difference) if difference.is_dear() => review.is_dead_end = true,
            Some(difference) => review.classes.extend([
                hash(&difference.signature),
                hash((&expected.end, wording(case, &expected.stderr), &actual.end)),
            ]),
            // A parent on which the two agree keeps a common difference from masking a rare one.
            None if expected.end.is_success() && comparison.known.is_empty() => {
                let features = comparison.spectrum.features().iter();
                review.classes.extend(features.map(|feature| hash(("agreed", feature))));
            }
            None => {}
        }
        let is_find = tried.gain.is_some_and(|gain| gain <= Gain::New(Rank::Word));
        let works = seen.ending == Ending::Answer;
        let agrees = comparison.known.is_empty()
            && comparison.difference.as_ref().is_none_or(|it| works && it.kind() == Kind::Wording);
        let is_plain = (works || seen.ending == Ending::Error)
            && case.size() <= LARGEST_HOST
            && !search.reference().interface().describes_itself(&expected.stdout);
        let worth = if is_find { Worth::Find } else { Worth::Sample };
        let host = (agrees && is_plain && (tried.is_offered || tried.gain.is_some()))
            .then(|| Host { case: case.clone(), worth, works, speed: search.speed(seen) });
        review.report = Some(Examined { host, ..self.with_bucket(search, &plainest, comparison) });
        Ok(review)
    }
}

impl Triage<'_> {
    /// Whether a case is worth a run of a candidate that has to be started as a process.
    fn deserves_native_run(&self, tried: &Tried<'_>, rng: &mut Rng) -> bool {
        let Tried { search, case, seen, gain, .. } = *tried;
        // Each hang is waited out, so of the cases that reach a hang's top suspect only one in 32
        // is run: enough to clear a wrong suspect.
        let hangs = || self.groups.leaders().filter(|it| it.difference.kind() == Kind::Hang);
        if hangs().next().is_some() && rng.u8(..32) > 0 {
            let features = features(case, search.reference());
            let spectrum = Spectrum::new(&features, [&seen.trace, &Default::default()], 0);
            if hangs().any(|hang| hang.cause.is_hinted_by(&spectrum)) {
                return false;
            }
        }
        let chance = native_chance(seen.ending, has_output(&seen.run.outcome), seen.run.usage.fuel);
        let may_be_new = gain.is_some() || tried.is_offered || search.probed().is_none();
        may_be_new || search.runs() < OPENING_RUNS || rng.f64() < chance
    }
}

/// The chance that a native candidate is run on a case that shows nothing new of the oracle.
///
/// Starting a process costs more than a quick module's whole run, and the slower the oracle, the
/// less there is to save. Answers come first: one usage error, such as `--wdith`, is much like another.
fn native_chance(ending: Ending, has_output: bool, oracle_fuel: u64) -> f64 {
    let promise = match ending {
        Ending::Answer if has_output => 1.0,
        Ending::Usage => 0.1,
        _ => 0.3,
    };
    (oracle_fuel as f64 / FUEL_PER_MS as f64).clamp(0.25, 1.0) * promise
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_of_a_slow_oracle_deserve_a_native_run_most() {
        assert_eq!(native_chance(Ending::Answer, true, FUEL_PER_MS), 1.0);
        assert_eq!(native_chance(Ending::Answer, true, 0), 0.25);
        assert_eq!(native_chance(Ending::Answer, false, FUEL_PER_MS), 0.3);
        assert_eq!(native_chance(Ending::Usage, true, FUEL_PER_MS), 0.1);
    }
}
