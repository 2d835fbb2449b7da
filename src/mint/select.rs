//! Chooses the cases that together show the most, within caps on the kinds that make poor tests.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mirrorfuzz_engine::interface::Part;
use mirrorfuzz_engine::search::{Corpus, Point, Rank, Search, Traits};
use mirrorfuzz_suite::text::shell;
use rustc_hash::FxHashSet;
use tracing::debug;

use crate::Case;

/// With fewer visible tests than this, cases that show nothing new are taken too: each is still
/// another set of values on which a rewrite can go wrong.
const ENOUGH: usize = 400;

/// A kind of test of which there should be few, as percentages of the visible tests.
struct Cap {
    name: &'static str,
    applies: fn(&Traits) -> bool,
    /// The share up to which such tests are welcome.
    soft: usize,
    /// The share up to which they are taken for code that nothing else reaches. In the whole suite,
    /// 70% then exit 0 and about 90% are text.
    hard: usize,
}

const ERRORS: Cap = Cap { name: "errors", applies: |traits| !traits.success, soft: 15, hard: 26 };
const USAGE_ERRORS: Cap =
    Cap { name: "usage errors", applies: |traits| traits.usage_error, soft: 2, hard: 3 };
const UNDOCUMENTED: Cap =
    Cap { name: "undocumented cases", applies: |traits| traits.undocumented, soft: 0, hard: 3 };
const UNREADABLE: Cap =
    Cap { name: "unreadable cases", applies: |traits| !traits.readable, soft: 3, hard: 13 };
const REPETITIVE: Cap =
    Cap { name: "repetitive cases", applies: |traits| traits.repetitive, soft: 0, hard: 4 };
/// Each takes as long to shrink, confirm and score as hundreds of others.
const HEAVY: Cap = Cap { name: "heavy cases", applies: |traits| traits.heavy, soft: 1, hard: 2 };

/// A test is worth less once this percentage of the room has gone to one of its options. Otherwise
/// an option that prints much, such as a trace, would be in every test that it makes less silent.
const OPTION_SHARE: usize = 5;

/// An entry of the corpus, and the points that it was chosen for.
pub(super) struct Pick {
    pub entry: usize,
    pub duties: Vec<Point>,
}

/// The visible tests that there are.
pub(super) struct Held<'a> {
    pub traits: Vec<Traits>,
    /// About how many there will be. Caps are shares of this.
    pub size: usize,
    /// What it is worth to show a point, which is nothing if they do.
    pub gain: &'a dyn Fn(Point) -> u64,
}

/// A greedy cover of the corpus's points, which can go on after some picks have been given up.
pub(super) struct Cover {
    /// The program's name, for the log.
    program: String,
    covered: FxHashSet<Point>,
    used: Vec<bool>,
    caps: Vec<Cap>,
    /// The flags of each entry, and how many picks have each flag.
    flags: Vec<Vec<usize>>,
    flag_uses: Vec<usize>,
}

impl Cover {
    pub fn new(search: &Search<'_>) -> Self {
        let (corpus, interface) = (search.corpus(), search.reference().interface());
        let mut caps = vec![USAGE_ERRORS, UNDOCUMENTED, REPETITIVE, HEAVY];
        if !search.errors_are_answers() {
            caps.push(ERRORS);
        }
        if !corpus.takes_binary_input() {
            caps.push(UNREADABLE);
        }
        let flags_of = |case: &Case| {
            interface.parse(&case.args).iter().flat_map(Part::flags).collect::<Vec<usize>>()
        };
        let mut flags: Vec<_> = corpus.entries.iter().map(|entry| flags_of(&entry.case)).collect();
        // A flag that nearly every case has is one that the program or the scope requires.
        let mut holders = vec![0; interface.flags.len()];
        flags.iter().flatten().for_each(|&flag| holders[flag] += 1);
        let most = flags.len() * 2 / 3;
        flags.iter_mut().for_each(|flags| flags.retain(|&flag| holders[flag] <= most));
        Self {
            program: search.world().name.clone(),
            covered: FxHashSet::default(),
            used: vec![false; corpus.entries.len()],
            caps,
            flags,
            flag_uses: vec![0; interface.flags.len()],
        }
    }

    /// Gives up a pick, so that other entries may be chosen for its points.
    pub fn release(&mut self, pick: &Pick) {
        for duty in &pick.duties {
            self.covered.remove(duty);
        }
    }

    /// More entries for the points down to `rank`, the strongest first, until there are `room` visible tests.
    pub fn extend(
        &mut self,
        corpus: &Corpus,
        held: Held<'_>,
        rank: Rank,
        room: usize,
    ) -> Vec<Pick> {
        let size = held.size;
        let mut round = self.round(corpus, held);
        round.take(Rank::Word, room, |cap| cap.hard * size / 100);
        for finer in [Rank::Entry, Rank::Detail].into_iter().filter(|&finer| finer <= rank) {
            round.take(finer, room, |cap| cap.soft * size / 100);
        }
        round.picks
    }

    /// Plain entries that show nothing new, until there are enough tests, and enough for every hard cap to hold.
    pub fn pad(&mut self, corpus: &Corpus, held: Held<'_>, room: usize) -> Vec<Pick> {
        let mut round = self.round(corpus, held);
        round.pad(round.least_size().max(ENOUGH).min(room));
        round.picks
    }

    fn round<'a>(&'a mut self, corpus: &'a Corpus, held: Held<'a>) -> Round<'a> {
        let Held { traits, size, gain } = held;
        let fair_uses = (size * OPTION_SHARE / 100).max(4) as u64;
        Round { cover: self, corpus, gain, fair_uses, taken: traits, picks: Vec::new() }
    }

    fn is_uncapped(&self, traits: &Traits) -> bool {
        !self.caps.iter().any(|cap| (cap.applies)(traits))
    }
}

struct Round<'a> {
    cover: &'a mut Cover,
    gain: &'a dyn Fn(Point) -> u64,
    corpus: &'a Corpus,

    fair_uses: u64,
    taken: Vec<Traits>,
    picks: Vec<Pick>,
}

impl Round<'_> {
    /// Takes entries for their points down to `rank`, as long as each cap stays within `most`.
    fn take(&mut self, rank: Rank, room: usize, most: impl Fn(&Cap) -> usize) {
        let mut counts = self.counts();
        let unused = (0..self.cover.used.len()).filter(|&index| !self.cover.used[index]);
        let mut heap: BinaryHeap<(u64, Reverse<usize>)> =
            unused.map(|index| (self.score(index, rank), Reverse(index))).collect();
        while let Some((_, Reverse(index))) =
            heap.pop().filter(|(score, _)| *score > 0 && self.taken.len() < room)
        {
            // Scores only fall, so one that still leads once it is brought up to date is the best.
            let score = self.score(index, rank);
            if score == 0 || heap.peek().is_some_and(|(next, _)| score < *next) {
                heap.push((score, Reverse(index)));
                continue;
            }
            let traits = &self.corpus.entries[index].traits;
            let caps = self.cover.caps.iter().zip(&mut counts);
            let mut caps: Vec<_> = caps.filter(|(cap, _)| (cap.applies)(traits)).collect();
            if let Some((cap, count)) = caps.iter().find(|(cap, count)| **count >= most(cap).max(1))
            {
                let case = &self.corpus.entries[index].case;
                debug!(
                    "passed over, as {count} {} are enough: {}",
                    cap.name,
                    shell::brief(&self.cover.program, case)
                );
                continue;
            }
            caps.iter_mut().for_each(|(_, count)| **count += 1);
            self.pick(index, rank);
        }
    }

    /// Takes plain entries that show nothing new, the earliest first, until there are `size` tests.
    fn pad(&mut self, size: usize) {
        for index in 0..self.cover.used.len() {
            let is_plain = self.cover.is_uncapped(&self.corpus.entries[index].traits);
            if self.taken.len() < size && is_plain && !self.cover.used[index] {
                self.pick(index, Rank::Detail);
            }
        }
    }

    fn pick(&mut self, index: usize, rank: Rank) {
        let entry = &self.corpus.entries[index];
        let duties = entry
            .points
            .iter()
            .copied()
            .filter(|&point| {
                point.rank() <= rank && (self.gain)(point) > 0 && self.cover.covered.insert(point)
            })
            .collect();
        self.cover.used[index] = true;
        self.cover.flags[index].iter().for_each(|&flag| self.cover.flag_uses[flag] += 1);
        self.taken.push(entry.traits);
        self.picks.push(Pick { entry: index, duties });
    }

    /// The [`value`] of an entry, given the points down to `rank` that are still open.
    fn score(&self, index: usize, rank: Rank) -> u64 {
        let entry = &self.corpus.entries[index];
        let open = entry
            .points
            .iter()
            .filter(|point| point.rank() <= rank && !self.cover.covered.contains(point));
        let worth: u64 = open.map(|&point| (self.gain)(point)).sum();
        let capped = self.cover.caps.iter().filter(|cap| (cap.applies)(&entry.traits)).count();
        let uses = self.cover.flags[index].iter().map(|&flag| self.cover.flag_uses[flag] as u64);
        value(worth, entry.traits.cost, capped, uses.max().unwrap_or(0), self.fair_uses)
    }

    fn counts(&self) -> Vec<usize> {
        self.cover
            .caps
            .iter()
            .map(|cap| self.taken.iter().filter(|traits| (cap.applies)(traits)).count())
            .collect()
    }

    /// How many tests it takes for those chosen so far to be within every hard cap.
    fn least_size(&self) -> usize {
        self.cover
            .caps
            .iter()
            .zip(self.counts())
            .map(|(cap, count)| (count * 100).div_ceil(cap.hard))
            .max()
            .unwrap_or(0)
    }
}

/// What an entry is worth as the next test: the `worth` of its open points, for what it takes to read.
///
/// - Any test takes some reading, so 60 is added to its `cost`: 60 bytes count as half as good as none.
/// - Each of the `capped` kinds that it is of leaves a quarter.
/// - Once its commonest option has had its `fair` number of `uses`, the value falls with the cube:
///   at twice that number, an eighth is left.
fn value(worth: u64, cost: u16, capped: usize, uses: u64, fair: u64) -> u64 {
    let overuse_in_quarters = (uses * 4 / fair).max(4);
    (worth << 32 >> (2 * capped)).div_ceil((60 + u64::from(cost)) * overuse_in_quarters.pow(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn length_a_capped_kind_and_an_overused_option_each_lower_a_value() {
        let times_less = |cost, capped, uses| {
            (value(60, 0, 0, 0, 20) as f64 / value(60, cost, capped, uses, 20) as f64).round()
        };
        assert_eq!(
            [times_less(60, 0, 0), times_less(0, 1, 0), times_less(0, 2, 0)],
            [2.0, 4.0, 16.0]
        );
        assert_eq!([times_less(0, 0, 20), times_less(0, 0, 40)], [1.0, 8.0]);
        assert_eq!(value(0, 0, 0, 0, 20), 0);
    }

    #[test]
    fn errors_stay_within_their_cap_however_much_they_show() {
        let mut corpus = Corpus::new(Point::count(0));
        for index in 0..200 {
            let traits = Traits { success: index >= 100, readable: true, ..Traits::default() };
            let points = (0..if traits.success { 1 } else { 8 })
                .map(|n| Point::hashed(Rank::Word, (index, n)));
            corpus.add(Case::default(), points.collect(), traits, Vec::new());
        }
        let mut cover = Cover {
            program: String::new(),
            covered: FxHashSet::default(),
            used: vec![false; 200],
            caps: vec![ERRORS],
            flags: vec![Vec::new(); 200],
            flag_uses: Vec::new(),
        };
        let picks = cover.extend(
            &corpus,
            Held { traits: Vec::new(), size: 100, gain: &|_| 1 },
            Rank::Word,
            100,
        );
        let errors = picks.iter().filter(|pick| pick.entry < 100).count();
        assert_eq!((picks.len(), errors), (100, ERRORS.hard));
    }
}
