//! Adds tests at other times, on other streams and on other kinds of file, where that has an effect.

use fastrand::Rng;
use mirrorfuzz_engine::generate::{Twist, like_time, pick};
use mirrorfuzz_engine::ordinary::{Attempted, Trier, Wish};
use mirrorfuzz_engine::outcomes::acts_alike;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::{Stage, Which};
use crate::{Case, Result};

/// The percentage of a side that these tests may take together.
const SHARE: usize = 15;
/// The tries for a twist's first test: at least, at most, and the runs of search that earn one.
const LEAST_TRIES: u64 = 4;
const MOST_TRIES: u64 = 60;
const RUNS_PER_TRY: u64 = 1000;
/// The tries for each further test.
const PATIENCE: usize = 6;

/// How many of a thousand tests a twist gets. Times and widths have many values, whereas one failed
/// write is much like another.
fn per_thousand(twist: Twist) -> usize {
    match twist {
        Twist::AnyTime | Twist::StdoutTerminal => 20,
        Twist::RecursiveFolder => 10,
        Twist::LeapDay | Twist::YearEnd | Twist::Past2038 | Twist::MissingFile => 6,
        Twist::StdoutClosed | Twist::StdoutFull | Twist::DanglingLink => 1,
        Twist::Folder | Twist::UnreadableFile | Twist::UnreadableFolder => 2,
        _ => 4,
    }
}

impl Minter<'_> {
    /// Gives a side a test of each of these twists that has an effect, and then more. Returns those twists.
    pub(super) fn add_twists(&mut self, which: Which, twists: &[Twist]) -> Result<Vec<Twist>> {
        let size = self.likely_size(which);
        let mut room = (size * SHARE).div_ceil(100);
        let mut add =
            |this: &mut Self, twist: Twist, tests: usize, tries: usize| -> Result<usize> {
                let stage =
                    Stage { which, name: "circumstances", tests: tests.min(room), runs: u64::MAX };
                let added = this.gather(stage, 0..tries, |this, _, trier| {
                    this.try_twist(which, twist, trier)
                })?;
                room -= added;
                tracing::debug!("the twist {twist:?} gave {added} tests ({which:?})");
                Ok(added)
            };
        let mut tries = (self.search.runs() / RUNS_PER_TRY).clamp(LEAST_TRIES, MOST_TRIES) as usize;
        // A twist that a visible test shows is known to be worth looking for.
        tries *= if which == Which::Hidden { 3 } else { 1 };
        let mut heeded = Vec::new();
        for &twist in twists {
            if add(self, twist, 1, tries)? > 0 {
                heeded.push(twist);
            }
        }
        for &twist in &heeded {
            let more = size * per_thousand(twist) / 1000;
            add(self, twist, more, more * PATIENCE)?;
        }
        Ok(heeded)
    }

    /// One try at a test in which a twist has an effect.
    fn try_twist(
        &self,
        which: Which,
        twist: Twist,
        trier: &mut Trier<'_>,
    ) -> Result<Option<Proof>> {
        let Some(base) = self.base_for(twist, trier)? else { return Ok(None) };
        let is_in_vain = twist.is_of_clock() && !base.traits.reads_clock;
        let twisted = self.search.generator().twisted(&base.case, twist, &mut trier.rng);
        let Some(twisted) = twisted.filter(|_| !is_in_vain) else { return Ok(None) };
        let Some(found) = trier.run(twisted)? else { return Ok(None) };
        let [plain, full] = [&base, &found].map(|it| (&it.case, &it.seen.run.outcome));
        // Many a program has a `-r` that has nothing to do with folders.
        let has_missed = twist == Twist::RecursiveFolder && !found.traits.success;
        if has_missed
            || acts_alike(self.reference().policy(), full, plain)
            || self.welcomes(which, &found).is_none()
        {
            return Ok(None);
        }
        let proof = self.prove_seen(&found.case, &found.seen)?;
        let is_kept = |case: &Case| twist.circumstance().is_none_or(|it| it.is_in(case));
        Ok(Some(proof).filter(|it| it.as_ref().map_or(true, |test| is_kept(&test.first.case))))
    }

    /// A case that works without a twist's circumstance, and that has a file if the twist needs one.
    fn base_for(&self, twist: Twist, trier: &mut Trier<'_>) -> Result<Option<Attempted>> {
        let circumstance = twist.circumstance();
        let base = match self.model_for(twist, trier) {
            Some(model) => {
                let plain = circumstance.map(|it| it.taken_from(model));
                let varied =
                    self.reference().vary(plain.as_ref().unwrap_or(model), 2, &mut trier.rng);
                trier.run(varied)?
            }
            None => trier.draw_useful(Wish::default())?,
        };
        let base = match base {
            Some(base) if twist.is_of_files() && base.case.files.is_empty() => {
                let moved = self.search.generator().with_input_in_file(&base.case, &mut trier.rng);
                moved.map(|case| trier.run(case)).transpose()?.flatten()
            }
            base => base,
        };
        Ok(base.filter(|base| base.traits.success || self.search.errors_are_answers()))
    }

    /// Half of the time, a case of the search in which the twist's circumstance had an effect, or a
    /// visible test that works. A seed may be slow, and is a model for the other half if it is not.
    fn model_for(&self, twist: Twist, trier: &mut Trier<'_>) -> Option<&Case> {
        if trier.rng.bool() {
            return None;
        }
        let takes_find = trier.rng.bool();
        let has_it =
            |case: &&Case| takes_find && twist.circumstance().is_some_and(|it| it.is_in(case));
        let mut models = Vec::from_iter(self.search.plain_finds().into_iter().filter(has_it));
        if models.is_empty() {
            let tests = self.side(Which::Visible).models();
            let tests = tests.filter(|test| !test.traits.slow && !self.public.contains(&test.id()));
            models.extend(tests.map(|test| &test.first.case));
        }
        pick(&models, &mut trier.rng).copied()
    }

    /// A hidden test that was made from a visible one has its clock, which a rewrite could know by
    /// heart. It gets the same day of a like year, if it ends the same way then.
    pub(super) fn at_unseen_time(&self, test: Proven, rng: &mut Rng) -> Result<Proven> {
        let is_seen = |clock: &u64| {
            self.side(Which::Visible).tests.iter().any(|it| it.first.case.clock == Some(*clock))
        };
        let Some(clock) = test.first.case.clock.filter(|it| !test.is_neighbour && is_seen(it))
        else {
            return Ok(test);
        };
        let case = Case { clock: Some(like_time(clock, rng)), ..test.first.case.clone() };
        Ok(match self.prove_unchanged(&case)? {
            Ok(Proven { first, edges, entries, points, .. })
                if first.expected.end == test.first.expected.end =>
            {
                Proven { first, edges, entries, points, ..test }
            }
            _ => test,
        })
    }
}
