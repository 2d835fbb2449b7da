//! Learns which edits pay off on this program, and draws them more often.

use fastrand::Rng;

/// For each kind of edit, how often it was tried and what it found, with the past fading.
pub(super) struct Odds {
    tries: Vec<f64>,
    gains: Vec<f64>,
    cumulative: Vec<f64>,
}

impl Odds {
    /// An edit counts as average until it has been tried about this often.
    const DOUBT: f64 = 60.0;
    /// The share of the average that even a barren edit keeps.
    const FLOOR: f64 = 0.2;
    /// Everything is halved once this much has been found.
    const MEMORY: f64 = 3000.0;

    pub fn new(edits: usize) -> Self {
        Self {
            tries: vec![0.0; edits],
            gains: vec![0.0; edits],
            cumulative: (1..=edits).map(|count| count as f64).collect(),
        }
    }

    pub fn draw(&self, rng: &mut Rng) -> usize {
        draw(&self.cumulative, rng)
    }

    pub fn record(&mut self, edit: usize, gain: f64) {
        self.tries[edit] += 1.0;
        self.gains[edit] += gain;
    }

    /// Brings the draw in line with what was recorded.
    pub fn update(&mut self) {
        let found: f64 = self.gains.iter().sum();
        let average = (found + 1.0) / (self.tries.iter().sum::<f64>() + 1.0);
        // When finds are rare, it takes more tries to tell a barren edit from a good one.
        let doubt = Self::DOUBT.max(8.0 / average);
        let mut total = 0.0;
        for (edit, bound) in self.cumulative.iter_mut().enumerate() {
            total += (self.gains[edit] + average * doubt) / (self.tries[edit] + doubt)
                + average * Self::FLOOR;
            *bound = total;
        }
        if found > Self::MEMORY {
            self.tries.iter_mut().chain(&mut self.gains).for_each(|count| *count /= 2.0);
        }
    }
}

/// An index, drawn by weights that are given as running totals.
pub fn draw(cumulative: &[f64], rng: &mut Rng) -> usize {
    let point = rng.f64() * cumulative.last().copied().unwrap_or_default();
    cumulative.partition_point(|&bound| bound <= point).min(cumulative.len() - 1)
}
