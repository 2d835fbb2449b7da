//! 95% confidence intervals for a share.

use std::fmt;

use mirrorfuzz_suite::text::percent;
use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// Within this many of none or of all, Wilson's interval is too narrow.
const FEW: usize = 3;

/// A share from 0 to 1, with the ends of its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Wilson's interval, or Clopper and Pearson's where `hits` is near none or near all.
pub fn estimate(hits: usize, total: usize) -> Estimate {
    if total > 0 && hits.min(total.saturating_sub(hits)) <= FEW {
        clopper_pearson(hits, total)
    } else {
        wilson(hits as f64, total)
    }
}

/// Wilson's score interval. `hits` may be a sum of shares: no numbers from 0 to 1 vary more than
/// hits and misses do, so the interval for their mean errs on the wide side.
pub fn wilson(hits: f64, total: usize) -> Estimate {
    if total == 0 {
        return Estimate { value: 0.0, low: 0.0, high: 1.0 };
    }
    let n = total as f64;
    let value = (hits / n).clamp(0.0, 1.0);
    let scale = 1.0 + Z * Z / n;
    let centre = (value + Z * Z / (2.0 * n)) / scale;
    let half = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / scale;
    let (low, high) = ((centre - half).clamp(0.0, value), (centre + half).clamp(value, 1.0));
    Estimate { value, low, high }
}

/// Clopper and Pearson's exact interval.
fn clopper_pearson(hits: usize, total: usize) -> Estimate {
    let (hits, misses) = (hits.min(total) as f64, total.saturating_sub(hits) as f64);
    let quantile = |a, b, at| Beta::new(a, b).ok().map(|beta| beta.inverse_cdf(at));
    Estimate {
        value: hits / total as f64,
        low: quantile(hits, misses + 1.0, 0.025).unwrap_or(0.0),
        high: quantile(hits + 1.0, misses, 0.975).unwrap_or(1.0),
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(percent);
        write!(f, "{value} ({}-{high})", low.trim_end_matches('%'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(estimate: Estimate) -> String {
        format!("{:.4} {:.4}", estimate.low, estimate.high)
    }

    #[test]
    fn wilson_gives_the_roots_of_the_score_equation() {
        let Estimate { value, low, high } = wilson(81.0, 263);
        for end in [low, high] {
            let z = (value - end).abs() / (end * (1.0 - end) / 263.0).sqrt();
            assert!((z - Z).abs() < 1e-9, "{z}");
        }
    }

    #[test]
    fn near_none_or_all_the_interval_is_exact() {
        // With no hit, the upper end p solves (1 - p)^n = 0.025.
        let high = 1.0 - 0.025_f64.powf(1.0 / 20.0);
        assert_eq!(ends(estimate(0, 20)), format!("0.0000 {high:.4}"));
        assert_eq!(ends(estimate(20, 20)), format!("{:.4} 1.0000", 1.0 - high));
        // With one hit, the lower end p solves 1 - (1 - p)^n = 0.025.
        let low = 1.0 - 0.975_f64.powf(1.0 / 100_000.0);
        assert!((estimate(1, 100_000).low / low - 1.0).abs() < 1e-4);
        assert_eq!(ends(estimate(0, 0)), "0.0000 1.0000");
    }
}
