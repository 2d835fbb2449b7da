//! How many runs triage may spend, and until when.
//!
//! The runs follow from the number of cases that both programs ran, so `--runs` replays them. The
//! clock only steps in when the time is overdrawn, or after an interrupt.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::limits::FUEL_PER_MS;
use crate::Watch;

/// What the triage of one bucket is expected to cost, in runs.
pub(super) const USUAL_COST: u64 = 100;
const MAX_BATCH: u64 = 64;
/// How long shrinking may go on after an interrupt.
const GRACE: Duration = Duration::from_secs(1);

/// The credit at which a turn of triage starts: 400 runs at first, and 6,400 in a long campaign,
/// where longer turns keep more threads busy.
pub(super) fn turn_threshold(compared: u64) -> i64 {
    (compared / 16).clamp(4 * USUAL_COST, MAX_BATCH * USUAL_COST) as i64
}

/// The extra credit of the last turn, since no later one takes what it leaves: 1,000 runs after 8,000 cases.
pub(super) fn last_turn_bonus(compared: u64) -> i64 {
    (compared / 8).clamp(USUAL_COST, 50 * USUAL_COST) as i64
}

/// How many buckets are triaged at once. They cannot learn from each other, so while there are few
/// findings, and many buckets share a cause, a batch holds only four.
pub(super) fn batch_size(credit: u64, findings: usize) -> u64 {
    credit.div_ceil(USUAL_COST).clamp(2, MAX_BATCH).min(4 + findings as u64 / 4)
}

/// Whether a case burns so much more than a `typical` one that a count of its runs says little of their time.
pub(super) fn is_heavy(fuel: u64, typical: u64) -> bool {
    fuel > 8 * typical.max(FUEL_PER_MS)
}

/// The fuel that the triage of heavy cases may have burnt: 20 seconds' worth, and a sixteenth of the search's.
pub(super) fn heavy_allowance(compared: u64, typical: u64) -> u64 {
    20_000 * FUEL_PER_MS + compared * typical.max(FUEL_PER_MS) / 16
}

/// The runs that shrinking one case may take.
#[derive(Clone, Copy)]
pub(super) struct ShrinkBudget {
    pub without_gain: u64,
    pub total: u64,
}

impl ShrinkBudget {
    /// A short campaign gives up after 100 runs that gain nothing, so that it gets to every cause,
    /// and a long one after 300. A case that keeps getting smaller is given three times as many.
    pub fn after(compared: u64) -> Self {
        let without_gain = (compared / 8).clamp(USUAL_COST, 3 * USUAL_COST);
        Self { without_gain, total: 3 * without_gain }
    }
}

/// The moment after which nothing more is shrunk.
pub(super) struct Deadline {
    at: Option<Instant>,
    watch: Watch,
    interrupted: OnceLock<Instant>,
}

impl Deadline {
    pub fn new(at: Option<Instant>, watch: &Watch) -> Self {
        Self { at, watch: watch.clone(), interrupted: OnceLock::new() }
    }

    pub fn is_past(&self) -> bool {
        self.at.is_some_and(|at| Instant::now() >= at)
            || self.watch.stopped() && self.interrupted.get_or_init(Instant::now).elapsed() >= GRACE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budgets_grow_with_the_campaign_between_a_floor_and_a_ceiling() {
        let compared = [0, 8000, 1 << 30];
        assert_eq!(compared.map(turn_threshold), [400, 500, 6400]);
        assert_eq!(compared.map(last_turn_bonus), [100, 1000, 5000]);
        assert_eq!(compared.map(|cases| ShrinkBudget::after(cases).total), [300, 900, 900]);
        assert_eq!([0, 40, 1000].map(|findings| batch_size(9000, findings)), [4, 14, 64]);
    }
}
