//! The hidden tests' own search: for each thing that a visible test shows, another way to show it.

use std::cmp::Reverse;

use mirrorfuzz_engine::generate::{any_time, pick};
use mirrorfuzz_engine::ordinary::{Attempted, Trier};
use mirrorfuzz_engine::search::Point;
use mirrorfuzz_suite::Tier;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::{Stage, Which};
use crate::{Case, Result};

/// How often the visible tests are gone through. Each pass takes a part of the room that is left, so
/// that the next can see what is still missing.
const PASSES: usize = 8;
const LEAST_TRIES: u64 = 5;
const MOST_TRIES: u64 = 120;
/// Past these sizes a test is too much to read, and so is too unlike a visible one.
const MOST_ARGS: usize = 10;
const MOST_ARG_BYTES: usize = 300;
const MOST_IDLE_OPTIONS: usize = 1;
const MOST_BYTES: usize = 6 << 10;

impl Minter<'_> {
    /// Adds up to `tests` hidden tests, each for what is worth at least `least` and only visible tests show.
    pub(super) fn cover_hidden(&mut self, tests: usize, least: u64, runs: u64) -> Result<()> {
        let goal =
            self.side(Which::Hidden).tests.len() + tests.min(self.side(Which::Hidden).free());
        let mut failures = Vec::new();
        let tries = (runs / (tests as u64).max(200) / 2).clamp(LEAST_TRIES, MOST_TRIES);
        let patience = if tries > 2 * LEAST_TRIES { 3 } else { 2 };
        for pass in 0..PASSES {
            failures.resize(self.side(Which::Visible).tests.len(), 0);
            let visible = self.side(Which::Visible).tests.iter().enumerate().filter(|(_, test)| {
                is_model(test) && self.has_room_for(Which::Hidden, &test.traits)
            });
            let gains =
                visible.map(|(index, test)| (index, self.gain(Which::Hidden, &test.points)));
            let mut open = Vec::from_iter(
                gains.filter(|&(index, gain)| gain >= least && failures[index] < patience),
            );
            // A model that has failed waits for those that are worth nearly as much.
            open.sort_by_key(|&(index, gain)| Reverse(gain >> failures[index]));
            let left = goal.saturating_sub(self.side(Which::Hidden).tests.len());
            let wanted = left.div_ceil((PASSES - pass).min(3));
            let models = Vec::from_iter(open.iter().map(|&(index, _)| index));
            let jobs = models.iter().take(wanted * 3 / 2).inspect(|&&index| failures[index] += 1);
            // Where the room is short, one test should do for several.
            let joins = open.len() > left;
            let stage = Stage {
                which: Which::Hidden,
                name: "other ways to show the same",
                tests: wanted,
                runs: u64::MAX,
            };
            self.gather(stage, jobs, |this, &&model, trier| {
                this.stand_in_for(model, (&models, joins), (tries, least), trier)
            })?;
        }
        Ok(())
    }

    /// The relative of a visible test that shows the most that no hidden test does yet, and of two
    /// such the one that is less like it. It may take in some of the `others`.
    fn stand_in_for(
        &self,
        model: usize,
        (others, joins): (&[usize], bool),
        (tries, least): (u64, u64),
        trier: &mut Trier<'_>,
    ) -> Result<Option<Proof>> {
        let visible = &self.side(Which::Visible).tests;
        let (original, wanted) =
            (&visible[model].first.case, self.gain(Which::Hidden, &visible[model].points));
        // A relative would keep its model's time, which a rewrite could have learned by heart.
        let clock = original.clock.map(|_| any_time(&mut trier.rng));
        let at_other_time = Case { clock, ..original.clone() };
        let mut best: Option<((u64, usize), Attempted)> = None;
        for attempt in 0..if wanted < least { 0 } else { tries } {
            let rng = &mut trier.rng;
            let start = if attempt < tries / 2 { &at_other_time } else { original };
            let from =
                best.as_ref().filter(|_| rng.u8(..4) > 0).map_or(start, |(_, best)| &best.case);
            let works = |&&other: &&usize| visible[other].traits.success;
            let other = (0..4)
                .find_map(|_| pick(others, rng).filter(works))
                .map_or(original, |&other| &visible[other].first.case);
            let next = match joins && visible[model].traits.success && rng.u8(..3) == 0 {
                true => {
                    let joined = self.search.generator().join(from, other, rng);
                    trier.run(joined)?
                }
                // The first try is the likeliest to stay on the model's path.
                false if attempt == 0 => {
                    let varied = self.reference().vary(from, 2, rng);
                    trier.run(varied)?
                }
                false => trier.relative([from, other], self.origins.is_empty())?,
            };
            let Some(next) = next.filter(|next| {
                is_modest(&next.case, original) && self.welcomes(Which::Hidden, next).is_some()
            }) else {
                continue;
            };
            let merit = (self.shown_gain(&next.seen.points), distance(&next.case, original));
            if merit.0 >= least.min(wanted) && best.as_ref().is_none_or(|(most, _)| merit > *most) {
                best = Some((merit, next));
            }
            if !joins
                && best
                    .as_ref()
                    .is_some_and(|((gain, distance), _)| *gain >= wanted && *distance == FARTHEST)
            {
                break;
            }
        }
        let Some(((gain, _), mut best)) = best else { return Ok(None) };
        // Joins and tries pile up options, and each is one more reason for a failure.
        let interface = self.reference().interface();
        for flag in interface.flags_of(&best.case).into_iter().skip(MOST_IDLE_OPTIONS).rev() {
            let plainer = trier.run(interface.without_flag(&best.case, flag))?;
            let serves = |next: &Attempted| {
                self.shown_gain(&next.seen.points) + least > gain
                    && self.welcomes(Which::Hidden, next).is_some()
            };
            best = plainer.filter(serves).unwrap_or(best);
        }
        let Attempted { case, seen, .. } = best;
        Ok(Some(self.prove_seen(&case, &seen)?.map(|test| Proven { dual: Some(model), ..test })))
    }

    /// The worth of those points that visible tests show and hidden ones do not.
    fn shown_gain(&self, points: &[Point]) -> u64 {
        let [visible, hidden] = &self.sides;
        points
            .iter()
            .filter(|&&point| !hidden.covers(point) && visible.covers(point))
            .map(|&point| self.worth(point))
            .sum()
    }
}

fn is_model(test: &Proven) -> bool {
    let is_fair =
        !test.traits.usage_error && !test.traits.undocumented && test.tier != Tier::Preference;
    is_fair && test.second.is_none() && !test.traits.slow && test.first.case.size() <= MOST_BYTES
}

fn is_modest(case: &Case, model: &Case) -> bool {
    let bytes = |case: &Case| case.args.iter().map(Vec::len).sum::<usize>();
    case.size() <= MOST_BYTES
        && case.args.len() <= MOST_ARGS.max(model.args.len())
        && bytes(case) <= MOST_ARG_BYTES.max(bytes(model) + 20)
}

const FARTHEST: usize = 2;

/// One point for other arguments, and one for input of another magnitude.
fn distance(case: &Case, model: &Case) -> usize {
    usize::from(case.args != model.args)
        + usize::from(case.input_size() > 2 * model.input_size() || model.input_size() == 0)
}
