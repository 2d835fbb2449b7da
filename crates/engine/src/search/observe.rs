//! Runs one case, and lists the points that it shows.

use std::sync::atomic::{AtomicU64, Ordering};

use mirrorfuzz_oracle::Run;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::{Trace, table_of};
use mirrorfuzz_suite::compare::is_orderly;
use mirrorfuzz_suite::{Case, Result, World};

use super::class::{look, outcome_class};
use super::{Point, Rank, Search, rewrites_world};
use crate::hash::hash;
use crate::interface::{Ending, Feature, Field, MAX_SCAN, Slot};
use crate::reference::{Reference, or_lacking};
use crate::syntax::{Syntax, TokenKind};
use crate::wording::wording;

/// The oracle, and a second program whose coverage also guides.
pub(super) struct Observer<'a> {
    pub reference: &'a mut Reference,
    pub guide: Option<Probes>,
    /// The world with limits so tight that no case takes long.
    pub world: World,
    /// The same for the guide, which may be far slower and start up at greater cost.
    pub guide_world: World,
    /// What a typical run of the guide burns.
    pub guide_fuel: u64,
    /// How often the oracle has been run, which with control runs is more than once for each case.
    pub oracle_runs: AtomicU64,
    pub errors_are_answers: bool,
    /// For each of the oracle's tables, whether it is the program's and not its runtime's.
    pub own_tables: Vec<bool>,
}

/// What one case showed. A thread reuses one from run to run.
#[derive(Default)]
pub struct Observation {
    pub run: Run,
    pub ending: Ending,
    pub trace: Trace,
    /// The guide's run, unless the oracle's ended badly.
    pub guide_run: Option<Run>,
    pub guide_trace: Trace,
    pub points: Vec<Point>,
}

impl Observation {
    pub(super) fn guide_fuel(&self) -> u64 {
        self.guide_run.as_ref().map_or(0, |run| run.usage.fuel)
    }
}

impl Search<'_> {
    /// How often to go back to a case, from 0 to 1, so that a slow one gets no more time than a quick one.
    pub fn speed(&self, seen: &Observation) -> f64 {
        super::corpus::speed(seen.run.usage.fuel + seen.guide_fuel(), self.typical_fuel)
    }

    /// What an ordinary case burns, on the oracle and on the guide together.
    pub fn typical_fuel(&self) -> u64 {
        self.typical_fuel
    }

    /// The oracle with probes, if it can have any.
    pub fn probed(&self) -> Option<&Probes> {
        self.observer.probed()
    }

    /// The second program whose coverage guides, if there is one.
    pub fn guide(&self) -> Option<&Probes> {
        self.observer.guide.as_ref()
    }

    /// The oracle's world, with limits so tight that no case takes long.
    pub fn world(&self) -> &World {
        &self.observer.world
    }

    /// The same for the guide.
    pub fn guide_world(&self) -> &World {
        &self.observer.guide_world
    }

    /// The edges of the oracle; the guide's are numbered after them.
    pub fn oracle_edges(&self) -> usize {
        self.observer.oracle_edges()
    }

    /// The edges of both modules.
    pub fn edges(&self) -> usize {
        self.observer.edges()
    }

    /// Runs the oracle alone under the limits for a case's size, with probes if it has them.
    pub fn trace(&self, case: &Case, trace: &mut Trace) -> Result<Run> {
        self.observer.run(case, &self.world_for(case), trace)
    }

    /// Runs a case under the search's limits, and fills `seen`.
    pub fn observe(&self, case: &Case, seen: &mut Observation) -> Result<()> {
        self.observer.observe(self.world(), case, seen)
    }
}

impl Observer<'_> {
    /// The probes were compiled as the search was set up, so there is no error to pass on.
    pub fn probed(&self) -> Option<&Probes> {
        self.reference.probed().ok().flatten()
    }

    fn oracle_edges(&self) -> usize {
        self.probed().map_or(0, Probes::edge_count)
    }

    pub fn edges(&self) -> usize {
        self.oracle_edges() + self.guide.as_ref().map_or(0, Probes::edge_count)
    }

    /// Whether a search of this length is worth compiling the modules once more, which for a very
    /// large one takes minutes.
    pub fn repays_a_compile(&self, runs: u64) -> bool {
        const LARGE: usize = 200_000;
        self.edges() < LARGE || runs >= self.edges() as u64 / 4
    }

    pub fn run(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        self.oracle_runs.fetch_add(1, Ordering::Relaxed);
        self.reference.trace(case, world, trace)
    }

    pub fn observe(&self, world: &World, case: &Case, seen: &mut Observation) -> Result<()> {
        seen.run = self.run(case, world, &mut seen.trace)?;
        let (outcome, conventions) = (&seen.run.outcome, &self.reference.interface.conventions);
        seen.ending = conventions.ending(case, outcome);
        let success = seen.ending == Ending::Answer;
        seen.points.clear();
        Point::extend_with_hits(&mut seen.points, &seen.trace.hits, 0, success);
        seen.trace.entries.retain(|&entry| self.own_tables[table_of(entry)]);
        if success {
            seen.points
                .extend(seen.trace.entries.iter().map(|entry| Point::hashed(Rank::Entry, entry)));
        }
        seen.guide_run = None;
        if let Some(guide) = self.guide.as_ref().filter(|_| is_orderly(&outcome.end)) {
            let world = rewrites_world(&self.guide_world, self.reference.world().limits, case);
            seen.guide_run =
                Some(or_lacking(case, guide.run(case, &world, &mut seen.guide_trace))?);
            Point::extend_with_hits(
                &mut seen.points,
                &seen.guide_trace.hits,
                self.oracle_edges() as u32,
                success,
            );
        }
        let complaint = conventions.complaint(case, outcome);
        seen.points.push(Point::hashed(Rank::Class, outcome_class(case, outcome, complaint)));
        if success || self.edges() == 0 {
            let result =
                if success { look(&outcome.stdout) } else { hash(wording(case, complaint)) };
            self.add_word_points(case, (seen.ending, result), &mut seen.points);
        }
        Ok(())
    }

    /// Which options and keywords the case uses, and to what end. With no coverage, these have to say more.
    fn add_word_points(
        &self,
        case: &Case,
        (ending, result): (Ending, u64),
        points: &mut Vec<Point>,
    ) {
        let (success, blind) = (ending == Ending::Answer, self.edges() == 0);
        let input_counts = blind && (success || self.errors_are_answers && ending == Ending::Error);
        for feature in self.reference.features(case) {
            let word = match &feature {
                Feature::Option { label, is_known: true } => label.as_bytes(),
                Feature::Command(name) => name.as_bytes(),
                Feature::Variable(name) if blind => name,
                Feature::Word(word, slot) if *slot != Slot::Variable => word,
                _ => continue,
            };
            points.extend(success.then(|| Point::hashed(Rank::Word, word)));
            points.extend(blind.then(|| Point::hashed(Rank::Detail, (word, result))));
        }
        if input_counts {
            for field in Field::all(case, &self.reference.interface) {
                let text = field.get(case);
                if matches!(field.slot, Slot::Operand(0) | Slot::Data) {
                    points.extend(token_pairs(
                        &Syntax::new(&text[..text.len().min(MAX_SCAN)]),
                        field.slot,
                    ));
                }
            }
            let input =
                case.files.values().next().map_or(case.stdin.as_slice(), |entry| entry.bytes());
            points.push(Point::hashed(Rank::Detail, (look(input), case.files.len().min(2))));
        }
    }
}

/// Each two tokens in a row, without their values: a stand-in for the coverage of a parser.
fn token_pairs(syntax: &Syntax<'_>, slot: Slot) -> Vec<Point> {
    let solid =
        (0..syntax.tokens.len()).filter(|&index| syntax.tokens[index].kind != TokenKind::Space);
    let sketch = |index: usize| match syntax.tokens[index].kind {
        TokenKind::Word => b"a".as_slice(),
        TokenKind::Number => b"0",
        TokenKind::Quoted => b"\"",
        _ => syntax.token(index),
    };
    let sketches: Vec<&[u8]> = solid.map(sketch).collect();
    sketches.windows(2).map(|pair| Point::hashed(Rank::Detail, (slot, pair))).collect()
}
