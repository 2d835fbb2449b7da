//! Adds the tests that are like real use: the seeds, a sample of ordinary commands, and a ladder of sizes.

use mirrorfuzz_engine::ordinary::{Attempted, Data, LADDER, Trier, Wish};
use mirrorfuzz_engine::search::{Point, Rank};
use mirrorfuzz_suite::text::counted;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::{Stage, Which};
use crate::check::LARGE_INPUT;
use crate::{Case, Result};

/// The labels of these tests.
const ORDINARY: &str = "ordinary";
const LARGE: &str = "large";
/// How many commands are drawn for one test, and for how many in vain a stage gives up.
const DRAWS: usize = 6;
const PATIENCE: usize = 3;
/// One test of the ladder may cost as much as this share of the search.
const RUNG_SHARE: u64 = 60;

impl Minter<'_> {
    /// Adds seeds as they are, at even steps if there are many, and names each that a screen sets aside.
    pub(super) fn add_seeds(&mut self, seeds: &[(Case, Option<String>)]) -> Result<()> {
        const NAMED: usize = 10;
        let most = self.side(Which::Visible).share(10).max(1);
        let mut lost = Vec::new();
        for (case, origin) in seeds.iter().step_by(seeds.len().div_ceil(most).max(1)) {
            let proof = self.prove(case)?;
            lost.extend(
                origin
                    .as_ref()
                    .zip(proof.as_ref().err())
                    .map(|(origin, screen)| format!("{origin} ({})", screen.reason())),
            );
            self.add(Which::Visible, proof);
        }
        if !lost.is_empty() {
            let more = if lost.len() > NAMED { ", …" } else { "" };
            let (count, named) =
                (counted(lost.len(), "seed"), lost[..lost.len().min(NAMED)].join(", "));
            self.warnings.push(format!("no test could be made of {count}: {named}{more}"));
        }
        Ok(())
    }

    /// Adds up to `tests` ordinary commands, unshrunk and chosen for nothing but that they work.
    pub(super) fn add_ordinary(&mut self, which: Which, tests: usize) -> Result<()> {
        let stage =
            Stage { which, name: "ordinary commands", tests, runs: self.ordinary_runs(tests) };
        self.gather(stage, 0..tests * PATIENCE, |this, _, trier| {
            this.first_welcome(which, ORDINARY, trier, |trier| trier.draw_useful(Wish::default()))
        })?;
        Ok(())
    }

    /// Adds a command like each example of the docs and each idiom, so that none is left to chance.
    pub(super) fn add_each_model(&mut self, which: Which, tests: usize) -> Result<()> {
        let stage = Stage { which, name: "each model", tests, runs: self.ordinary_runs(tests) };
        self.gather(stage, self.shuffled_models(which), |this, model, trier| {
            this.first_welcome(which, ORDINARY, trier, |trier| {
                let data = if trier.rng.u8(..4) > 0 { Data::Own } else { Data::Usual };
                trier.draw_useful(Wish { model: Some(model), data, ..Wish::default() })
            })
        })?;
        Ok(())
    }

    /// Adds ordinary commands that fail, each in a way that no test of the side does yet. The
    /// search finds those errors too, but by way of input that nobody would write.
    pub(super) fn add_mistakes(&mut self, which: Which, tests: usize) -> Result<()> {
        let stage = Stage { which, name: "mistakes", tests, runs: self.budget.effect_runs };
        let models = self.shuffled_models(which);
        let jobs = models.iter().cycle().take(tests * DRAWS);
        self.gather(stage, jobs, |this, &model, trier| {
            let is_new =
                |&point: &Point| point.rank() == Rank::Class && !this.side(which).covers(point);
            for (model, data) in
                [(Some(model), Data::Usual), (None, Data::Usual), (None, Data::Flawed)]
            {
                let serves = |found: &Attempted| {
                    !found.traits.success
                        && found.seen.points.iter().any(is_new)
                        && this.welcomes(which, found).is_some()
                };
                if let Some(found) =
                    trier.draw(Wish { model, data, ..Wish::default() })?.filter(serves)
                {
                    let found = trier.tidy(found, |_, plainer| Ok(serves(plainer)))?;
                    return this.prove_seen(&found.case, &found.seen).map(Some);
                }
            }
            Ok(None)
        })?;
        Ok(())
    }

    fn shuffled_models(&self, which: Which) -> Vec<Case> {
        self.ordinary.each_model(&mut self.rng("models", which as usize))
    }

    /// Adds commands with input past each usual size of a buffer, and then more with a few KiB, `tests` in all.
    pub(super) fn add_large(&mut self, which: Which, tests: usize) -> Result<()> {
        if !self.ordinary.reads_input() {
            return Ok(());
        }
        let before = self.side(which).tests.len();
        self.climb(which, (tests / LADDER.len() + 1).min(tests))?;
        // Where the work grows faster than the input, the first budget buys too few.
        for most in [3 * LARGE_INPUT, LARGE_INPUT + LARGE_INPUT / 8] {
            let tests = tests.saturating_sub(self.side(which).tests.len() - before);
            let runs = self.ordinary_runs(tests) * 4;
            let stage = Stage { which, name: "input of a few KiB", tests, runs };
            self.gather(stage, 0..tests * PATIENCE, |this, _, trier| {
                let size = Some(trier.rng.usize(LARGE_INPUT + 1..most));
                this.first_welcome(which, ORDINARY, trier, |trier| {
                    trier.draw_useful(Wish { size, ..Wish::default() })
                })
            })?;
        }
        Ok(())
    }

    /// Climbs the ladder until a test would cost too much, and for hidden tests, as far as visible ones go.
    fn climb(&mut self, which: Which, most_per_rung: usize) -> Result<()> {
        let dearest = (self.search.runs() / RUNG_SHARE).max(DRAWS as u64);
        let (mut expected, mut misses) = (1, 0);
        for (rung, size) in LADDER.into_iter().enumerate().skip(1) {
            let is_on_rung =
                |test: &Proven| test.label == Some(LARGE) && test.first.case.input_size() > size;
            let model = self
                .side(Which::Visible)
                .tests
                .iter()
                .position(is_on_rung)
                .filter(|_| which == Which::Hidden);
            if model.is_none() && (expected > dearest || misses >= 2) {
                break;
            }
            let tests = most_per_rung.min(if size < 1 << 20 { 2 } else { 1 });
            let stage = Stage { which, name: "large input", tests, runs: dearest };
            let mut added = self.gather(stage, 0..4 * DRAWS, |this, &turn, trier| {
                // A rewrite may stop reading in only one of its modes.
                let last = this.side(which).tests.iter().rfind(|test| test.label == Some(LARGE));
                let unlike = last.filter(|_| turn < DRAWS).map(|test| &test.first.case);
                let found = trier.draw_past(size, unlike)?;
                this.if_welcome(which, found.map(|it| this.tidied(which, it, trier)).transpose()?)
            })?;
            // Few commands may work on so much input, and the visible test is known to.
            if let (0, Some(model)) = (added, model) {
                added = self.gather(
                    Stage { tests: 1, runs: u64::MAX, ..stage },
                    0..DRAWS,
                    |this, _, trier| {
                        let case = this.reference().vary(
                            &this.side(Which::Visible).tests[model].first.case,
                            DRAWS,
                            &mut trier.rng,
                        );
                        this.if_welcome(
                            which,
                            trier.run(case)?.filter(|found| found.traits.success),
                        )
                    },
                )?;
            }
            // The next rung costs about as much more as it is larger.
            let cost = self
                .side(which)
                .tests
                .iter()
                .rev()
                .take(added)
                .map(|test| test.cost)
                .min()
                .unwrap_or(expected);
            expected = LADDER.get(rung + 1).map_or(0, |&next| cost * (next / size) as u64);
            misses += usize::from(added < tests);
        }
        Ok(())
    }

    fn if_welcome(&self, which: Which, found: Option<Attempted>) -> Result<Option<Proof>> {
        let found = found.filter(|found| self.welcomes(which, found).is_some());
        found.map(|found| self.prove_as(&found, LARGE)).transpose()
    }

    /// What so many ordinary tests may cost. It matters only where many commands loop or are very slow.
    fn ordinary_runs(&self, tests: usize) -> u64 {
        (tests * DRAWS) as u64 + self.search.runs() * tests as u64 / 2000
    }

    /// The first of a few draws that a side welcomes, and whose outcome it does not have yet.
    fn first_welcome(
        &self,
        which: Which,
        label: &'static str,
        trier: &mut Trier<'_>,
        draw: impl Fn(&mut Trier<'_>) -> Result<Option<Attempted>>,
    ) -> Result<Option<Proof>> {
        for _ in 0..DRAWS {
            let is_new = |found: &Attempted| {
                self.sides.iter().all(|side| side.expecting(&found.seen.run.outcome) == 0)
            };
            if let Some(found) =
                draw(trier)?.filter(|found| is_new(found) && self.welcomes(which, found).is_some())
                && trier.suits_its_data(&found)?
            {
                return self.prove_as(&self.tidied(which, found, trier)?, label).map(Some);
            }
        }
        Ok(None)
    }

    fn tidied(&self, which: Which, found: Attempted, trier: &mut Trier<'_>) -> Result<Attempted> {
        trier.tidy(found, |_, plainer| Ok(self.welcomes(which, plainer).is_some()))
    }

    fn prove_as(&self, found: &Attempted, label: &'static str) -> Result<Proof> {
        Ok(self
            .prove_seen(&found.case, &found.seen)?
            .map(|test| Proven { label: Some(label), ..test }))
    }
}
