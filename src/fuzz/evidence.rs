//! Counts how runs turned out by what they touched, to tell which code goes with a difference.
//!
//! A mark is an option or keyword of a case, or an edge of either program. Of the marks of a
//! shrunk case, the one whose runs differ most surely stands for its cause.

use super::Kind;
use crate::generate::mixed_hash;
use crate::oracle::wasm::Trace;

/// Options and keywords are hashed into the marks below this; the oracle's edges follow, and then the candidate's.
pub(super) const FIRST_EDGE: u32 = 1 << 16;

/// A mark is a site if at most this share of the other runs have it, and a run with it is at least
/// this many times as likely to differ gravely as one without.
const SITE_SHARE: f32 = 0.15;
const SITE_RISK: f32 = 20.0;

/// What one run of both programs touched, in ascending order.
#[derive(Clone, Debug, Default)]
pub(super) struct Marks(Vec<u32>);

impl Marks {
    pub fn new(terms: &[String], oracle: &Trace, oracle_edges: usize, candidate: &Trace) -> Self {
        let mut marks = Vec::with_capacity(terms.len() + oracle.hits.len() + candidate.hits.len());
        let slot = |term| (mixed_hash(term) >> 48) as u32;
        marks.extend(terms.iter().map(slot));
        marks.sort_unstable();
        marks.dedup();
        marks.extend(oracle.hits.iter().map(|(edge, _)| FIRST_EDGE + edge));
        marks
            .extend(candidate.hits.iter().map(|(edge, _)| FIRST_EDGE + oracle_edges as u32 + edge));
        Self(marks)
    }

    pub fn has(&self, mark: u32) -> bool {
        self.0.binary_search(&mark).is_ok()
    }

    pub fn all(&self) -> &[u32] {
        &self.0
    }

    pub fn terms(&self) -> &[u32] {
        &self.0[..self.0.partition_point(|&mark| mark < FIRST_EDGE)]
    }
}

/// How one run of both programs turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turnout {
    SameAnswer,
    SameRefusal,
    WrongAnswer,
    /// One of the two succeeded, or the candidate broke down.
    Split,
    Hang,
    /// The two said the same in other ways.
    Minor,
}

impl Turnout {
    pub fn of(difference: Option<Kind>, oracle_succeeded: bool) -> Self {
        match difference {
            None if oracle_succeeded => Self::SameAnswer,
            None => Self::SameRefusal,
            Some(Kind::WrongAnswer) => Self::WrongAnswer,
            Some(Kind::Crash | Kind::Flaky | Kind::Accepted | Kind::Rejected) => Self::Split,
            Some(Kind::Hang) => Self::Hang,
            Some(Kind::Failure | Kind::Wording) => Self::Minor,
        }
    }
}

/// A mark, and how surely a run that has it differs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Blame {
    pub mark: u32,
    /// A lower bound on the share of such runs that differ.
    pub surety: f32,
    /// The share of all runs that have it.
    pub share: f32,
}

/// For each mark, how many runs turned out in each way.
pub(super) struct Evidence {
    counts: Vec<[u32; 6]>,
    totals: [u32; 6],
    pub runs: u64,
}

impl Evidence {
    pub fn new(edges: usize) -> Self {
        Self { counts: vec![[0; 6]; FIRST_EDGE as usize + edges], totals: [0; 6], runs: 0 }
    }

    pub fn add(&mut self, marks: &Marks, turnout: Turnout) {
        let count = |counts: &mut [u32; 6]| {
            counts[turnout as usize] = counts[turnout as usize].saturating_add(1);
        };
        self.runs += 1;
        count(&mut self.totals);
        marks.all().iter().for_each(|&mark| count(&mut self.counts[mark as usize]));
    }

    /// How surely a run with this mark shows a difference of about this kind.
    pub fn blame(&self, mark: u32, kind: Kind) -> Blame {
        let [answers, refusals, wrong, split, hangs, minor] =
            self.counts[mark as usize].map(|count| count as f32);
        // An error hides a wrong answer, so it clears no code of giving one.
        let (differing, others) = match Turnout::of(Some(kind), true) {
            Turnout::WrongAnswer => (wrong, answers),
            Turnout::Hang => (hangs, answers + refusals + wrong + split + minor),
            Turnout::Minor => (minor, answers + refusals),
            _ => (wrong + split, answers + refusals + minor),
        };
        let share = (answers + refusals + wrong + split + hangs + minor) / self.runs.max(1) as f32;
        Blame { mark, surety: lower_bound(differing, differing + others), share }
    }

    /// The mark among these that goes most surely with a difference; the first of equals.
    pub fn culprit(&self, marks: &[u32], kind: Kind) -> Blame {
        let blames = marks.iter().map(|&mark| self.blame(mark, kind));
        blames
            .reduce(|best, next| if next.surety > best.surety { next } else { best })
            .unwrap_or_default()
    }

    /// The mark among these, if any, that few runs have and outside which grave differences hardly occur.
    ///
    /// One fault can show in many ways, and only on some of the runs that reach it. Then no mark is
    /// sure to go with a difference, but one is sure to be there whenever there is a difference.
    pub fn site(&self, marks: &[u32]) -> Option<u32> {
        let split = |counts: [u32; 6]| {
            let [answers, refusals, wrong, split, hangs, minor] = counts.map(|count| count as f32);
            (wrong + split + hangs, answers + refusals + minor)
        };
        let (all_grave, all_others) = split(self.totals);
        let risks = marks.iter().filter_map(|&mark| {
            let (grave, others) = split(self.counts[mark as usize]);
            let (grave_elsewhere, elsewhere) = (all_grave - grave, all_others - others);
            let usual = (grave_elsewhere + 3.0) / (grave_elsewhere + elsewhere + 3.0);
            let risk = lower_bound(grave, grave + others) / usual;
            (others <= all_others * SITE_SHARE && risk >= SITE_RISK).then_some((risk, mark))
        });
        risks.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, mark)| mark)
    }
}

/// Wilson's bound at two standard deviations, so that a mark seen once proves little.
fn lower_bound(hits: f32, trials: f32) -> f32 {
    if hits == 0.0 {
        return 0.0;
    }
    (hits + 2.0 - 2.0 * (hits * (trials - hits) / trials + 1.0).sqrt()) / (trials + 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_culprit_is_what_many_differing_runs_share_and_agreeing_ones_lack() {
        let (common, faulty, rare) = (FIRST_EDGE, FIRST_EDGE + 1, FIRST_EDGE + 2);
        let mut evidence = Evidence::new(3);
        for _ in 0..50 {
            evidence.add(&Marks(vec![common]), Turnout::SameAnswer);
            evidence.add(&Marks(vec![common, faulty]), Turnout::WrongAnswer);
            evidence.add(&Marks(vec![common, faulty]), Turnout::SameRefusal);
        }
        evidence.add(&Marks(vec![common, faulty, rare]), Turnout::WrongAnswer);
        let culprit = evidence.culprit(&[common, faulty, rare], Kind::WrongAnswer);
        assert_eq!(culprit.mark, faulty);
        assert!(culprit.surety > 0.9);
    }

    #[test]
    fn a_site_is_rare_and_holds_nearly_all_grave_differences() {
        let (common, site, symptom) = (FIRST_EDGE, FIRST_EDGE + 1, FIRST_EDGE + 2);
        let mut evidence = Evidence::new(3);
        let add = |evidence: &mut Evidence, times, marks: &[u32], turnout| {
            (0..times).for_each(|_| evidence.add(&Marks(marks.into()), turnout));
        };
        add(&mut evidence, 5000, &[common], Turnout::SameAnswer);
        add(&mut evidence, 300, &[common, site], Turnout::SameAnswer);
        add(&mut evidence, 50, &[common, site], Turnout::Split);
        add(&mut evidence, 50, &[common, site, symptom], Turnout::WrongAnswer);
        assert_eq!(evidence.site(&[common, site, symptom]), Some(site));
        assert_eq!(evidence.site(&[common]), None);

        add(&mut evidence, 1000, &[common], Turnout::WrongAnswer);
        assert_eq!(evidence.site(&[common, site, symptom]), None, "faults are all about");
    }
}
