//! The cases worth keeping: for each point, the simplest case that shows it.

use fastrand::Rng;
use mirrorfuzz_suite::Case;

use super::{Point, Rank, Traits};
use crate::generate::{Hint, Parent, draw};

/// A point is listed with at most this many cases beside its owners, which bounds memory.
const MAX_HOLDERS: u8 = 6;
/// The cost of a point that no case has shown. Every case costs less.
pub(super) const UNSEEN: u16 = u16::MAX;

pub struct Entry {
    pub case: Case,
    /// The points that it took over, and those that were still rare when it arrived.
    pub points: Vec<Point>,
    pub traits: Traits,
    hints: Vec<Hint>,
    /// The worth of the points for which it is the simplest case.
    merit: u32,
    picks: u32,
    finds: u32,
}

/// What a case adds to the corpus, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gain {
    /// A point that no case showed, and its rank.
    New(Rank),
    /// A known point, in a clearly simpler case.
    Simpler,
}

impl Gain {
    /// Whether this is new behaviour, rather than a new detail of the old.
    pub fn is_major(self) -> bool {
        self <= Self::New(Rank::Class)
    }
}

pub struct Corpus {
    pub entries: Vec<Entry>,
    /// For each point, the cost of its owner.
    costs: Vec<u16>,
    owners: Vec<u32>,
    holders: Vec<u8>,
    /// Each entry's odds, which are 0 once it owns nothing, and the entries for which they are out of date.
    weights: Vec<f64>,
    changed: Vec<usize>,
    /// The entries that own something.
    light: Parents,
    heavy: Parents,
    pub edges_seen: usize,
}

/// Entries to draw from, and the running total of their weights.
#[derive(Default)]
struct Parents {
    entries: Vec<usize>,
    weights: Vec<f64>,
}

impl Parents {
    fn pick(&self, rng: &mut Rng) -> Option<usize> {
        (!self.weights.is_empty()).then(|| self.entries[draw(&self.weights, rng)])
    }
}

impl Corpus {
    pub fn new(points: usize) -> Self {
        Self {
            entries: Vec::new(),
            costs: vec![UNSEEN; points],
            owners: vec![0; points],
            holders: vec![0; points],
            weights: Vec::new(),
            changed: Vec::new(),
            light: Parents::default(),
            heavy: Parents::default(),
            edges_seen: 0,
        }
    }

    pub fn has_seen(&self, point: Point) -> bool {
        self.costs[point.index()] != UNSEEN
    }

    /// Whether text gets nowhere with this program: most of its first successes, seeds among them, are not text.
    pub fn takes_binary_input(&self) -> bool {
        let first: Vec<&Entry> =
            self.entries.iter().filter(|entry| entry.traits.success).take(100).collect();
        first.iter().filter(|entry| !entry.traits.readable).count() * 2 > first.len()
    }

    /// How many cases own a point.
    pub fn live(&self) -> usize {
        self.light.entries.len() + self.heavy.entries.len()
    }

    /// The best that a case of this cost adds with these points.
    pub fn gain(&self, points: &[Point], cost: u16) -> Option<Gain> {
        let bar = bar(cost);
        let beaten = points.iter().filter(|point| self.costs[point.index()] > bar);
        beaten
            .map(
                |&point| {
                    if self.has_seen(point) { Gain::Simpler } else { Gain::New(point.rank()) }
                },
            )
            .min()
    }

    /// Whether a case of this cost could take a point over or be listed with it, now or later.
    pub(super) fn has_use_for(&self, point: Point, cost: u16) -> bool {
        self.costs[point.index()] > bar(cost) || self.holders[point.index()] < MAX_HOLDERS
    }

    /// Keeps a case, which takes over each point that it shows first or more simply.
    pub fn add(&mut self, case: Case, mut points: Vec<Point>, traits: Traits, hints: Vec<Hint>) {
        let (index, bar) = (self.entries.len(), bar(traits.cost));
        let (mut merit, mut inherited_picks, mut is_new) = (0, None, false);
        points.retain(|&point| {
            let slot = point.index();
            let takes_over = self.costs[slot] > bar;
            if takes_over {
                if self.costs[slot] == UNSEEN {
                    self.edges_seen += usize::from(point.rank() == Rank::Edge);
                    is_new |= point.rank() <= Rank::Word;
                } else if let Some(owner) = self.entries.get_mut(self.owners[slot] as usize) {
                    owner.merit -= point.worth();
                    self.changed.push(self.owners[slot] as usize);
                    inherited_picks = Some(owner.picks.min(inherited_picks.unwrap_or(u32::MAX)));
                }
                // An entry of a table stays with its first case, which may show many others with it.
                let cost = if point.rank() == Rank::Entry { 0 } else { traits.cost };
                (self.costs[slot], self.owners[slot]) = (cost, index as u32);
                merit += point.worth();
            }
            let is_rare = self.holders[slot] < MAX_HOLDERS;
            self.holders[slot] += u8::from(is_rare);
            takes_over || is_rare
        });
        points.shrink_to_fit();
        // Fresh entries are mutated most. One that only shortens a case which has been mutated a
        // thousand times would find the same again, so it starts with half of that count.
        let picks = inherited_picks.filter(|_| !is_new).map_or(0, |picks| picks / 2);
        let parents = if traits.heavy { &mut self.heavy } else { &mut self.light };
        parents.entries.push(index);
        self.entries.push(Entry { case, points, traits, hints, merit, picks, finds: 0 });
        self.weights.push(0.0);
        self.changed.push(index);
    }

    /// Notes that an entry was mutated, and whether that found something.
    pub fn credit(&mut self, index: usize, found: bool) {
        let entry = &mut self.entries[index];
        entry.picks = entry.picks.saturating_add(1);
        entry.finds += u32::from(found);
        self.changed.push(index);
    }

    /// Sets the odds of each entry for the next round. `typical_fuel` is what an ordinary run
    /// burns, and must be the same each time.
    pub fn reweigh(&mut self, typical_fuel: u64) {
        for index in self.changed.drain(..) {
            let entry = &mut self.entries[index];
            self.weights[index] = entry.weight(typical_fuel);
            if entry.merit == 0 {
                entry.hints = Vec::new();
            }
        }
        for Parents { entries, weights } in [&mut self.light, &mut self.heavy] {
            entries.retain(|&index| self.weights[index] > 0.0);
            let mut total = 0.0;
            weights.clear();
            weights.extend(entries.iter().map(|&index| {
                total += self.weights[index];
                total
            }));
        }
    }

    /// A light entry to mutate, if there is any.
    pub fn pick(&self, rng: &mut Rng) -> Option<usize> {
        self.light.pick(rng)
    }

    pub(super) fn pick_heavy(&self, rng: &mut Rng) -> Option<usize> {
        self.heavy.pick(rng)
    }

    pub(super) fn has_heavy(&self) -> bool {
        !self.heavy.entries.is_empty()
    }
}

impl Entry {
    pub fn as_parent(&self) -> Parent<'_> {
        Parent { case: &self.case, hints: &self.hints, reads_stdin: self.traits.reads_stdin }
    }

    /// Entries are drawn more often if they own much, work, run fast, are fresh, and have borne fruit.
    fn weight(&self, typical_fuel: u64) -> f64 {
        // The first seed owns nearly everything, and must not be all that is mutated.
        let merit = f64::from(self.merit.min(200));
        // Most mutations of a refused command line are refused too.
        let works = match self.traits {
            Traits { undocumented: true, .. } => 0.3,
            Traits { usage_error: true, .. } => 0.05,
            Traits { success: true, .. } => 1.0,
            _ => 0.25,
        };
        let speed = speed(self.traits.fuel + self.traits.guide_fuel, typical_fuel);
        // An edit is likelier to hit what matters in a short case: 100 bytes halve the odds.
        let brevity = 100.0 / (100.0 + f64::from(self.traits.cost.min(1000)));
        // Its rate of finds, as if it had made 2 in 10 picks before its first.
        merit * works * speed * brevity * f64::from(self.finds + 2) / (f64::from(self.picks) + 10.0)
    }
}

/// Up to twice the typical fuel is free; at four times, the odds are halved.
pub(super) fn speed(fuel: u64, typical: u64) -> f64 {
    ((typical + 1) as f64 * 2.0 / (fuel + 1) as f64).min(1.0)
}

/// An owner that costs more than this gives way, so 60 bytes replace 72 but not 70. Smaller savings
/// would only churn the corpus.
fn bar(cost: u16) -> u16 {
    cost.saturating_add(cost / 6 + 1).min(UNSEEN - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_takes_a_point_over_only_if_it_is_a_sixth_simpler() {
        let (mut corpus, points) =
            (Corpus::new(Point::count(0)), [Point::hashed(Rank::Word, "-n")]);
        assert_eq!(corpus.gain(&points, 72), Some(Gain::New(Rank::Word)));
        corpus.add(
            Case::default(),
            points.into(),
            Traits { cost: 72, ..Traits::default() },
            Vec::new(),
        );
        assert_eq!([60, 62].map(|cost| corpus.gain(&points, cost)), [Some(Gain::Simpler), None]);
    }

    #[test]
    fn entries_that_work_and_are_quick_short_and_fresh_are_mutated_most() {
        let good = Traits { success: true, fuel: 1000, ..Traits::default() };
        let weight = |traits, picks| {
            let (case, points, hints) = Default::default();
            Entry { case, points, traits, hints, merit: 24, picks, finds: 0 }.weight(1000)
        };
        let share = |traits, picks| (weight(traits, picks) / weight(good, 0) * 100.0).round();
        assert_eq!(share(Traits { success: false, ..good }, 0), 25.0);
        assert_eq!(share(Traits { fuel: 4000, ..good }, 0), 50.0);
        assert_eq!(share(Traits { cost: 100, ..good }, 0), 50.0);
        assert_eq!(share(good, 10), 50.0);
    }
}
