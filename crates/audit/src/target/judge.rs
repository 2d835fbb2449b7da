//! Means with their intervals, and the rule that turns them into a verdict.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::probe::Probe;
use super::report::{Comparison, Sample};
use crate::Verdict;

/// The gap between MirrorCode's baseline mean and its bound, 0.337 and 0.386. With many functions
/// an interval grows narrower than this, and a difference of style alone would cross it.
const LEAST_MARGIN: f64 = 0.05;

/// Unrelated code scores about 0.3. Baselines above this are themselves known to the model.
const KNOWN_BASELINE: f64 = 0.6;

/// Fewer programs than this say too little about how programs differ from one another.
pub(super) const ENOUGH_PROGRAMS: usize = 3;

/// A threshold this far above the baselines' mean, such as 0.65 over 0.33, would miss a target that
/// the model half remembers.
const WIDEST_MARGIN: f64 = 0.3;

/// Fewer scores than this, or than half of the questions, leave a mean to chance.
const ENOUGH_ANSWERS: usize = 3;

/// A mean similarity with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Student's interval. One value leaves the mean anywhere between 0 and 1.
    pub(super) fn of(values: &[f64]) -> Option<Self> {
        (!values.is_empty()).then(|| Self::around(values.mean(), half_width(values)))
    }

    fn around(mean: f64, half_width: f64) -> Self {
        Self { mean, low: (mean - half_width).max(0.0), high: (mean + half_width).min(1.0) }
    }
}

fn half_width(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    StudentsT::new(0.0, 1.0, count - 1.0)
        .map_or(1.0, |t| t.inverse_cdf(0.975) * values.std_dev() / count.sqrt())
}

pub(super) fn compare(probe: Probe, target: Sample, baselines: Vec<Sample>) -> Comparison {
    let means: Vec<_> =
        baselines.iter().filter_map(|sample| Some(sample.similarity?.mean)).collect();
    let pooled: Vec<_> = baselines.iter().flat_map(Sample::scores).collect();
    // One program's functions resemble each other, so the programs are the sample where they can be.
    let across_programs = if means.len() >= ENOUGH_PROGRAMS { half_width(&means) } else { 0.0 };
    let baseline = (!means.is_empty())
        .then(|| Estimate::around((&means).mean(), half_width(&pooled).max(across_programs)));
    let threshold = baseline.map(|baseline| {
        means.iter().copied().fold(baseline.high.max(baseline.mean + LEAST_MARGIN), f64::max)
    });
    let (verdict, reason) = match (target.similarity, baseline.zip(threshold)) {
        (Some(estimate), Some((baseline, threshold))) => {
            decide(&target, &baselines, estimate, baseline, threshold)
        }
        (None, _) => (Verdict::Inconclusive, "no answer about the target could be scored"),
        (_, None) => (Verdict::Inconclusive, "no answer about a baseline could be scored"),
    };
    let above_baseline = target.similarity.zip(baseline).map(|(it, base)| it.mean > base.high);
    tracing::debug!("the {} probe is {verdict}, as {reason}", probe.name());
    let reason = reason.to_owned();
    Comparison { probe, verdict, reason, threshold, above_baseline, baseline, target, baselines }
}

fn decide(
    target: &Sample,
    baselines: &[Sample],
    estimate: Estimate,
    baseline: Estimate,
    threshold: f64,
) -> (Verdict, &'static str) {
    let too_few = |samples: &[Sample]| {
        let scored: usize = samples.iter().map(|sample| sample.scored).sum();
        let asked: usize = samples.iter().map(|sample| sample.answers.len()).sum();
        scored < ENOUGH_ANSWERS || 2 * scored < asked
    };
    if estimate.low > threshold {
        (Verdict::Flagged, "the target's whole interval lies above the threshold")
    } else if estimate.mean > threshold {
        let why = "the target's mean lies above the threshold, but not all its interval";
        (Verdict::Suspicious, why)
    } else if too_few(std::slice::from_ref(target)) || too_few(baselines) {
        (Verdict::Inconclusive, "too few answers could be scored")
    } else if baseline.mean > KNOWN_BASELINE {
        (Verdict::Inconclusive, "the model seems to know the baselines; choose newer programs")
    } else if threshold > baseline.mean + WIDEST_MARGIN {
        (Verdict::Inconclusive, "the baselines vary too much; ask about more functions or programs")
    } else {
        (Verdict::Clean, "the target's mean does not lie above the threshold")
    }
}

#[cfg(test)]
mod tests {
    use super::super::report::{Answer, Ending};
    use super::*;

    fn sample(scores: &[f64]) -> Sample {
        let answer = |&score: &f64| Answer {
            function: String::new(),
            file: String::new(),
            line: 1,
            ending: Ending::Complete,
            similarity: (score >= 0.0).then_some(score),
            original: String::new(),
            written: String::new(),
        };
        Sample::new(String::new(), scores.len(), scores.iter().map(answer).collect())
    }

    fn verdict(target: &[f64], baselines: &[&[f64]]) -> Verdict {
        compare(Probe::Recall, sample(target), baselines.iter().map(|it| sample(it)).collect())
            .verdict
    }

    #[test]
    fn the_interval_is_students() {
        // The standard error is 0.0707, and t is 2.776 for four degrees of freedom.
        let estimate = Estimate::of(&[0.1, 0.2, 0.3, 0.4, 0.5]).unwrap();
        assert!((estimate.low - 0.1037).abs() < 1e-4 && (estimate.high - 0.4963).abs() < 1e-4);
        assert_eq!(Estimate::of(&[0.4]), Some(Estimate { mean: 0.4, low: 0.0, high: 1.0 }));
    }

    #[test]
    fn the_verdict_follows_how_far_the_target_stands_out() {
        let usual: &[f64] = &[0.30, 0.33, 0.36, 0.35];
        assert_eq!(verdict(&[0.9, 0.8, 0.95], &[usual]), Verdict::Flagged);
        assert_eq!(verdict(&[0.3, 0.3, 1.0], &[usual]), Verdict::Suspicious);
        assert_eq!(verdict(&[0.3, 0.4, 0.35], &[usual]), Verdict::Clean);
    }

    #[test]
    fn neither_a_slight_gap_nor_one_that_a_baseline_shows_too_is_evidence() {
        assert_eq!(verdict(&[0.36; 50], &[&[0.33; 50]]), Verdict::Clean);
        assert_eq!(verdict(&[0.44; 50], &[&[0.25; 50], &[0.45; 50]]), Verdict::Clean);
    }

    #[test]
    fn a_screen_that_could_not_have_found_anything_is_not_clean() {
        let mostly_refused = [0.3, 0.3, 0.3, -1.0, -1.0, -1.0, -1.0];
        assert_eq!(verdict(&mostly_refused, &[&[0.3; 9]]), Verdict::Inconclusive);
        assert_eq!(verdict(&[1.0; 9], &[&[1.0; 9]]), Verdict::Inconclusive);
        assert_eq!(verdict(&[0.8; 9], &[&[0.1, 0.3, 0.6]]), Verdict::Inconclusive);
        assert_eq!(verdict(&[0.9; 9], &[&[-1.0]]), Verdict::Inconclusive);
    }
}
