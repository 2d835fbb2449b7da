//! The buckets that wait for triage, served so that no flood of like cases starves the rest.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::Kind;
use super::cause::Symptoms;
use super::groups::Groups;
use super::known::Reading;
use super::localize::Spectrum;
use super::pair::Difference;
use crate::Case;

/// The most buckets of one kind that wait at once, which bounds memory.
const MAX_WAITING: usize = 400;

/// Differing cases that probably have one cause, of which only the smallest is kept.
pub(super) struct Bucket {
    /// A hash of their signature, and of the finding that explains them or else their top suspect.
    pub key: u64,
    pub case: Case,
    pub reading: Reading,
    pub difference: Difference,
    pub spectrum: Spectrum,
    /// The group that seemed to explain them when they were run, and that has counted them.
    pub group: Option<usize>,
    pub count: u64,
    /// Whether each run of its case takes long.
    pub is_heavy: bool,
}

impl Bucket {
    pub fn symptoms(&self) -> Symptoms<'_> {
        let Self { case, reading, difference, spectrum, .. } = self;
        Symptoms { case, reading, difference, spectrum }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: [BTreeMap<u64, Bucket>; Kind::VARIANTS.len()],
    /// How often the bucket of each key has been served.
    turns: FxHashMap<u64, u32>,
    /// The runs that each kind has used.
    spent: [u64; Kind::VARIANTS.len()],
    /// Whether heavy buckets have to wait.
    pub holds_heavy: bool,
}

/// A bucket's place among those of its kind. What no finding explains comes first, as it may be a
/// new cause; then what has had the fewest turns; then the smallest, which is the quickest to shrink.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_explained: bool,
    turns: u32,
    size: usize,
    key: u64,
}

/// A kind's share of the runs. One message covers all cases of a crash or an error, while wrong
/// answers look alike until they are shrunk, and matter most.
fn share(kind: Kind) -> u64 {
    match kind {
        Kind::WrongAnswer => 8,
        Kind::Crash | Kind::Accepted | Kind::Rejected => 2,
        _ => 1,
    }
}

impl Queue {
    pub fn add(&mut self, mut bucket: Bucket) {
        let kind = bucket.difference.kind() as usize;
        if let Some(held) = self.waiting[kind].get_mut(&bucket.key) {
            if bucket.case.size() < held.case.size() {
                std::mem::swap(held, &mut bucket);
            }
            held.count += bucket.count;
            return;
        }
        self.waiting[kind].insert(bucket.key, bucket);
        if self.waiting[kind].len() > MAX_WAITING
            && let Some(last) = self.waiting[kind].values().map(|bucket| self.rank(bucket)).max()
        {
            self.waiting[kind].remove(&last.key);
        }
    }

    /// Hands each bucket that a finding has come to explain over to that finding.
    pub fn settle(&mut self, groups: &mut Groups) {
        for waiting in &mut self.waiting {
            waiting.retain(|_, bucket| {
                let explain = || groups.explain(bucket.symptoms());
                let group = if bucket.group.is_some() { None } else { explain() };
                group.inspect(|&index| groups.all[index].leader.count += bucket.count).is_none()
            });
        }
    }

    /// The first bucket of the kind that has used the least of its share, which is charged `cost` for now.
    pub fn take(&mut self, cost: u64) -> Option<Bucket> {
        let firsts = Kind::VARIANTS.iter().copied().filter_map(|kind| {
            let due = self.waiting[kind as usize].values().filter(|bucket| self.is_due(bucket));
            let first = due.map(|bucket| self.rank(bucket)).min()?;
            Some((first.is_explained, self.spent[kind as usize] / share(kind), kind, first.key))
        });
        let (_, _, kind, key) = firsts.min()?;
        *self.turns.entry(key).or_default() += 1;
        self.charge(kind, cost);
        self.waiting[kind as usize].remove(&key)
    }

    /// Gives a bucket its turn back. It held a new cause, and so may hold another.
    pub fn refund(&mut self, key: u64) {
        self.turns.entry(key).and_modify(|turns| *turns = turns.saturating_sub(1));
    }

    pub fn charge(&mut self, kind: Kind, runs: u64) {
        self.spent[kind as usize] += runs;
    }

    /// How many buckets could be served now.
    pub fn due(&self) -> usize {
        self.buckets().filter(|bucket| self.is_due(bucket)).count()
    }

    /// How many cases no finding explains, and nothing like them was triaged.
    pub fn unexamined(&self) -> u64 {
        let is_new = |it: &&Bucket| it.group.is_none() && !self.turns.contains_key(&it.key);
        self.buckets().filter(is_new).map(|bucket| bucket.count).sum()
    }

    fn buckets(&self) -> impl Iterator<Item = &Bucket> {
        self.waiting.iter().flat_map(BTreeMap::values)
    }

    /// A bucket must grow fourfold for each further turn, so a flood of 1,000 cases gets five. One
    /// that a finding explains still gets turns, since a second cause may hide in it.
    fn is_due(&self, bucket: &Bucket) -> bool {
        let Rank { is_explained, turns, .. } = self.rank(bucket);
        bucket.count >= 1 << (2 * (turns + u32::from(is_explained))).min(60)
            && !(bucket.is_heavy && self.holds_heavy)
    }

    fn rank(&self, Bucket { key, case, group, .. }: &Bucket) -> Rank {
        let turns = self.turns.get(key).copied().unwrap_or(0);
        Rank { is_explained: group.is_some(), turns, size: case.size(), key: *key }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bucket(key: u64, kind: Kind) -> Bucket {
        let ((case, reading, spectrum), difference) = (Default::default(), Difference::bare(kind));
        Bucket { key, case, reading, difference, spectrum, group: None, count: 1, is_heavy: false }
    }

    #[test]
    fn what_no_finding_explains_comes_first_and_then_the_smallest() {
        let mut queue = Queue::default();
        queue.add(Bucket { group: Some(0), count: 4, ..bucket(1, Kind::Crash) });
        queue.add(Bucket { case: Case::with_args(["long"]), ..bucket(2, Kind::Crash) });
        queue.add(bucket(3, Kind::Crash));
        assert_eq!([(); 3].map(|()| queue.take(1).unwrap().key), [3, 2, 1]);
    }

    #[test]
    fn a_heavy_bucket_that_is_held_back_is_served_later() {
        let mut queue = Queue { holds_heavy: true, ..Queue::default() };
        queue.add(Bucket { is_heavy: true, ..bucket(1, Kind::Crash) });
        queue.add(bucket(2, Kind::Crash));
        assert_eq!([(); 2].map(|()| queue.take(1).map(|it| it.key)), [Some(2), None]);
        assert_eq!(queue.unexamined(), 1);
        queue.holds_heavy = false;
        assert_eq!(queue.take(1).unwrap().key, 1);
    }

    #[test]
    fn a_flood_of_one_kind_leaves_the_others_their_turn() {
        let mut queue = Queue::default();
        (0..1000).for_each(|key| queue.add(bucket(key, Kind::WrongAnswer)));
        queue.add(bucket(1000, Kind::Wording));
        assert_eq!(queue.due(), MAX_WAITING + 1);
        let served = [(); 2].map(|()| queue.take(100).unwrap().difference.kind());
        assert_eq!(served, [Kind::WrongAnswer, Kind::Wording]);
    }

    #[test]
    fn a_bucket_that_keeps_filling_is_served_ever_more_rarely() {
        let mut queue = Queue::default();
        let serve = |_: &u32| {
            queue.add(bucket(7, Kind::Crash));
            queue.take(1).is_some()
        };
        assert_eq!((0..1000).filter(serve).count(), 5);
    }
}
