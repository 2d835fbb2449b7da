//! Spectrum-based fault localization: tells which code goes with a difference, from what the runs
//! that differ touch and those that agree do not.

use mirrorfuzz_engine::hash::mixed_hash;
use mirrorfuzz_oracle::wasm::Trace;

use super::Kind;

/// A feature of a case, or an edge of either program.
pub(super) type Element = u32;

/// Features are hashed into the elements below this; the oracle's edges follow, and then the candidate's.
pub(super) const FIRST_EDGE: Element = 1 << 16;

/// An element is a fault site if at most this share of the other runs have it, and a run with it is
/// at least this many times as likely to differ gravely as one without.
const SITE_SHARE: f32 = 0.15;
const SITE_RISK: f32 = 20.0;

/// The elements that one run of both programs touched, in ascending order.
#[derive(Clone, Debug, Default)]
pub(super) struct Spectrum(pub Vec<Element>);

impl Spectrum {
    pub fn new(features: &[String], [oracle, candidate]: [&Trace; 2], oracle_edges: usize) -> Self {
        let mut all = Vec::with_capacity(features.len() + oracle.hits.len() + candidate.hits.len());
        all.extend(features.iter().map(|feature| element_of(feature)));
        all.sort_unstable();
        all.dedup();
        all.extend(oracle.hits.iter().map(|(edge, _)| FIRST_EDGE + edge));
        all.extend(candidate.hits.iter().map(|(edge, _)| FIRST_EDGE + oracle_edges as u32 + edge));
        Self(all)
    }

    pub fn has(&self, element: Element) -> bool {
        self.0.binary_search(&element).is_ok()
    }

    pub fn features(&self) -> &[Element] {
        &self.0[..self.0.partition_point(|&element| element < FIRST_EDGE)]
    }

    /// Whether it has code of either program.
    pub fn has_edges(&self) -> bool {
        self.0.last().is_some_and(|&last| last >= FIRST_EDGE)
    }

    pub fn has_features_of(&self, other: &Self) -> bool {
        other.features().iter().all(|&feature| self.has(feature))
    }
}

pub(super) fn element_of(feature: &str) -> Element {
    (mixed_hash(feature) >> 48) as Element
}

/// How far the two programs agreed in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    SameAnswer,
    SameError,
    WrongAnswer,
    /// Only one of the two succeeded, or the candidate broke down.
    OneFails,
    Hang,
    /// The two said the same in other ways.
    Minor,
}

impl Agreement {
    pub fn of(difference: Option<Kind>, oracle_succeeded: bool) -> Self {
        match difference {
            None if oracle_succeeded => Self::SameAnswer,
            None => Self::SameError,
            Some(Kind::WrongAnswer) => Self::WrongAnswer,
            Some(Kind::Crash | Kind::Flaky | Kind::Accepted | Kind::Rejected) => Self::OneFails,
            Some(Kind::Hang | Kind::Slow) => Self::Hang,
            Some(Kind::Failure | Kind::Wording) => Self::Minor,
        }
    }

    pub fn is_grave(self) -> bool {
        matches!(self, Self::WrongAnswer | Self::OneFails | Self::Hang)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Suspect {
    pub element: Element,
    /// A lower bound on the share of the runs with it that differ.
    pub score: f32,
    /// The share of all runs that have it.
    pub share: f32,
}

/// For each element, how many of the runs that touched it had each [`Agreement`].
pub(super) struct Localizer {
    counts: Vec<[u32; 6]>,
    totals: [u32; 6],
    pub runs: u64,
}

impl Localizer {
    pub fn new(edges: usize) -> Self {
        Self { counts: vec![[0; 6]; FIRST_EDGE as usize + edges], totals: [0; 6], runs: 0 }
    }

    pub fn add(&mut self, spectrum: &Spectrum, agreement: Agreement) {
        let count = |counts: &mut [u32; 6]| {
            counts[agreement as usize] = counts[agreement as usize].saturating_add(1);
        };
        self.runs += 1;
        count(&mut self.totals);
        spectrum.0.iter().for_each(|&element| count(&mut self.counts[element as usize]));
    }

    /// How surely a run with this element shows a difference of about this kind.
    pub fn suspect(&self, element: Element, kind: Kind) -> Suspect {
        let [answers, errors, wrong, fails, hangs, minor] =
            self.counts[element as usize].map(|count| count as f32);
        // An error hides a wrong answer, so it clears no code of giving one.
        let (differing, others) = match Agreement::of(Some(kind), true) {
            Agreement::WrongAnswer => (wrong, answers),
            Agreement::Hang => (hangs, answers + errors + wrong + fails + minor),
            Agreement::Minor => (minor, answers + errors),
            _ => (wrong + fails, answers + errors + minor),
        };
        let share = (answers + errors + wrong + fails + hangs + minor) / self.runs.max(1) as f32;
        Suspect { element, score: lower_bound(differing, differing + others), share }
    }

    /// The most suspicious of these elements; the first of equals. If quotes in CSV are wrong, every
    /// differing run enters `main`, but only at the edge that writes a quote do all runs differ.
    pub fn top_suspect(&self, elements: &[Element], kind: Kind) -> Suspect {
        let suspects = elements.iter().map(|&element| self.suspect(element, kind));
        suspects
            .reduce(|best, next| if next.score > best.score { next } else { best })
            .unwrap_or_default()
    }

    /// The one of these elements, if any, that few runs have and outside which grave differences hardly occur.
    ///
    /// A read past a buffer may crash, print junk or do no harm. Then no element is sure to go with
    /// a difference, but one is sure to be there whenever there is a difference.
    pub fn fault_site(&self, elements: &[Element]) -> Option<Element> {
        let split = |counts: [u32; 6]| {
            let [answers, errors, wrong, fails, hangs, minor] = counts.map(|count| count as f32);
            (wrong + fails + hangs, answers + errors + minor)
        };
        let (all_grave, all_others) = split(self.totals);
        let risks = elements.iter().filter_map(|&element| {
            let (grave, others) = split(self.counts[element as usize]);
            let (grave_elsewhere, elsewhere) = (all_grave - grave, all_others - others);
            let usual = (grave_elsewhere + 3.0) / (grave_elsewhere + elsewhere + 3.0);
            let risk = lower_bound(grave, grave + others) / usual;
            (others <= all_others * SITE_SHARE && risk >= SITE_RISK).then_some((risk, element))
        });
        risks.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, element)| element)
    }
}

/// Wilson's bound at two standard deviations, so that an element seen once proves little.
fn lower_bound(hits: f32, trials: f32) -> f32 {
    if hits == 0.0 {
        return 0.0;
    }
    (hits + 2.0 - 2.0 * (hits * (trials - hits) / trials + 1.0).sqrt()) / (trials + 4.0)
}

#[cfg(test)]
mod tests {
    use super::Agreement::*;
    use super::*;

    fn add(localizer: &mut Localizer, times: u32, elements: &[Element], agreement: Agreement) {
        (0..times).for_each(|_| localizer.add(&Spectrum(elements.into()), agreement));
    }

    #[test]
    fn the_top_suspect_is_what_many_differing_runs_share_and_agreeing_ones_lack() {
        let (all @ [common, faulty, _rare], localizer) = ([0, 1, 2], &mut Localizer::new(0));
        add(localizer, 50, &[common], SameAnswer);
        add(localizer, 50, &[common, faulty], WrongAnswer);
        add(localizer, 50, &[common, faulty], SameError);
        add(localizer, 1, &all, WrongAnswer);
        let top = localizer.top_suspect(&all, Kind::WrongAnswer);
        assert!(top.element == faulty && top.score > 0.9, "{top:?}");
    }

    #[test]
    fn a_fault_site_is_rare_and_holds_nearly_all_grave_differences() {
        let (all @ [common, site, _effect], localizer) = ([0, 1, 2], &mut Localizer::new(0));
        add(localizer, 5000, &[common], SameAnswer);
        add(localizer, 300, &[common, site], SameAnswer);
        add(localizer, 50, &[common, site], OneFails);
        add(localizer, 50, &all, WrongAnswer);
        assert_eq!(localizer.fault_site(&all), Some(site));
        assert_eq!(localizer.fault_site(&[common]), None);

        add(localizer, 1000, &[common], WrongAnswer);
        assert_eq!(localizer.fault_site(&all), None, "faults are all about");
    }
}
