//! Confirms a case on the untouched oracle, and passes it through every screen.

use mirrorfuzz_engine::hash::hash;
use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::{Observation, Point, Traits};
use mirrorfuzz_suite::{Step, Test, Tier};
use tracing::debug;

use super::Minter;
use super::chance::casts_doubt;
use crate::check::planting::Trial;
use crate::{Case, Result};

/// A case, or a plan of two, that is fit to be a test.
#[derive(Clone)]
pub(super) struct Proven {
    pub first: Step,
    /// A second step, on the files that the first leaves.
    pub second: Option<Step>,
    /// The oracle's edges that it takes, in order.
    pub edges: Vec<u32>,
    /// The entries of the program's tables that it reads, in order.
    pub entries: Vec<u32>,
    /// What it shows. Once it is on a side, only what no earlier test there does.
    pub points: Vec<Point>,
    pub traits: Traits,
    pub tier: Tier,
    /// What running it costs, in typical runs.
    pub cost: u64,
    /// The features of the inventory that it uses, and those whose effect it was made to show.
    pub used: Vec<usize>,
    pub shows: Vec<usize>,
    /// A label for how it was made.
    pub label: Option<&'static str>,
    /// Whether it was drawn as an ordinary command, so that others may be made of it.
    pub reads_well: bool,
    /// For a hidden test, the visible one that it was made from, and whether only its values differ.
    pub dual: Option<usize>,
    pub is_neighbour: bool,
}

/// A proven case, or the screen that it fell to.
pub(super) type Proof = std::result::Result<Proven, Screen>;

impl Proven {
    /// `next`, which brings no files of its own, on those that the first step leaves.
    pub fn after_first(&self, next: &Case) -> Case {
        let mut left = self.first.case.clone();
        left.apply(&self.first.expected);
        Case { files: left.files, attributes: left.attributes, ..next.clone() }
    }

    pub fn trial(&self) -> Trial<'_> {
        let Self { first: Step { case, expected }, tier, traits, edges, entries, .. } = self;
        Trial { case, expected, tier: *tier, fuel: traits.fuel, edges, entries }
    }

    pub fn id(&self) -> String {
        Test::id_of(self.steps().map(|step| &step.case))
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        [&self.first].into_iter().chain(&self.second)
    }
}

impl Minter<'_> {
    /// Observes a case and proves it.
    pub(super) fn prove(&self, case: &Case) -> Result<Proof> {
        self.prove_seen(case, &self.observed(case)?)
    }

    /// Proves a case that has just been observed. It loses the circumstances that have no effect,
    /// unless it is a seed, and is given a clock if it depends on the time.
    pub(super) fn prove_seen(&self, case: &Case, seen: &Observation) -> Result<Proof> {
        let mut plainer = self.search.without_idle_circumstances(case, &seen.run.outcome)?;
        let proof = if plainer == *case || self.public.contains(&Test::id_of([case])) {
            plainer.clone_from(case);
            self.screened_proof(case, seen)?
        } else {
            self.prove_unchanged(&plainer)?
        };
        // A case that is drawn again, as for the hidden side, gets another time.
        let mut rng = self.search.rng("clock", hash((&plainer, self.jobs)));
        match self.search.dated(&plainer, proof.as_ref().err().copied(), &mut rng) {
            Some(dated) => self.prove_unchanged(&dated),
            None => Ok(proof),
        }
    }

    /// Proves a case just as it is.
    pub(super) fn prove_unchanged(&self, case: &Case) -> Result<Proof> {
        self.screened_proof(case, &self.observed(case)?)
    }

    fn observed(&self, case: &Case) -> Result<Observation> {
        let mut seen = Observation::default();
        self.search.observe_sized(case, &mut seen)?;
        Ok(seen)
    }

    fn screened_proof(&self, case: &Case, seen: &Observation) -> Result<Proof> {
        if let Some(screen) = self.refusal(case, seen)? {
            self.reference().log_refusal(case, screen);
            if casts_doubt(Some(screen), &seen.run.outcome) {
                self.note_unstable(case);
            }
            return Ok(Err(screen));
        }
        let step = Step { case: case.clone(), expected: seen.run.outcome.clone() };
        Ok(Ok(self.unscreened(step, seen)))
    }

    fn refusal(&self, case: &Case, seen: &Observation) -> Result<Option<Screen>> {
        if let Some(screen) = self.reference().screen(&seen.run) {
            return Ok(Some(screen));
        }
        if let Some(screen) = self.reference().screen_by_repeating(case, &seen.run)? {
            return Ok(Some(screen));
        }
        if let Some(accident) = self.reference().accident(case, &seen.run.outcome)? {
            debug!("an accident: {}", accident.reason());
            return Ok(Some(Screen::Accident));
        }
        match self.search.screen_by_rerunning(
            case,
            &seen.run,
            1..1 + self.reruns(case, &seen.run),
        )? {
            None => Ok(self.search.twin_mismatch(case, &seen.run)?.map(|_| Screen::Native)),
            unsteady => Ok(unsteady),
        }
    }

    /// A visible test, named and labelled.
    pub(super) fn test_of(&self, proven: &Proven) -> Test {
        let mut test = Test { tier: proven.tier, ..Test::new(proven.steps().cloned().collect()) };
        self.reference().describe(&mut test);
        test.labels.extend(
            proven
                .label
                .into_iter()
                .chain(proven.traits.undocumented.then_some("undocumented"))
                .map(String::from),
        );
        test
    }

    /// A step and what was seen of it, as a test.
    pub(super) fn unscreened(&self, first: Step, seen: &Observation) -> Proven {
        let traits = Traits::of(&first.case, seen, &self.search);
        let tier = match traits {
            // It shows code that nothing else reaches, but no rewrite should fail the suite for lacking it.
            Traits { undocumented: true, .. } => Tier::Preference,
            // The words are mostly those of a library that parses arguments, and a rewrite has another.
            Traits { usage_error: true, .. } if !self.options.demands_wording => {
                if first.expected.stdout.is_empty() { Tier::Wording } else { Tier::Preference }
            }
            _ => Tier::Hard,
        };
        Proven {
            cost: self.search.cost(&first.case, &seen.run),
            first,
            second: None,
            edges: seen.trace.edges(),
            entries: seen.trace.entries.clone(),
            points: seen.points.clone(),
            traits,
            tier,
            used: Vec::new(),
            shows: Vec::new(),
            label: None,
            reads_well: false,
            dual: None,
            is_neighbour: false,
        }
    }

    /// Counts a proof that failed, and passes on one that did not.
    pub(super) fn accept(&mut self, proof: Proof) -> Option<Proven> {
        proof.inspect_err(|&screen| self.screened.count(screen)).ok()
    }
}
