//! Sorts shrunk cases into groups, one for each cause.

use super::evidence::{Blame, Evidence, Marks};
use super::pair::Difference;
use super::symptom::{Symptom, first_line};
use super::{Kind, Status};
use crate::{Case, Outcome};

/// Runs with a mark differ at least this surely if the mark is a lead, a likely cause, or a proof.
const LEAD: f32 = 0.25;
const LIKELY: f32 = 0.5;
const PROOF: f32 = 0.85;
/// However few causes are known, there are taken to be this many.
const FEW_CAUSES: usize = 5;
/// The most cases that a group keeps beside its smallest, and the most groups. These bound memory.
const MAX_OTHERS: usize = 8;
const MAX_GROUPS: usize = 1000;

/// A shrunk case whose difference was confirmed.
#[derive(Clone, Debug)]
pub(super) struct Specimen {
    pub case: Case,
    /// What the oracle did, before any known difference was taken out.
    pub expected: Outcome,
    pub difference: Difference,
    pub marks: Marks,
    /// How many differing cases were put down to it.
    pub count: u64,
    /// Unless this is `New`, it was a finding of an earlier run, and so stays one.
    pub status: Status,
    /// What it was last put down to.
    pub cause: Option<Cause>,
}

/// The specimens of one cause.
pub(super) struct Group {
    pub leader: usize,
    pub others: Vec<usize>,
    cause: Cause,
}

/// What the difference of a specimen is put down to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cause {
    culprit: Blame,
    /// The likeliest of its options and keywords.
    term: Blame,
    site: Option<u32>,
}

#[derive(Default)]
pub(super) struct Groups {
    pub specimens: Vec<Specimen>,
    pub groups: Vec<Group>,
    /// The number of runs in the evidence at which all causes are next worked out afresh.
    next_review: u64,
}

impl Groups {
    /// Adds a specimen, which joins a group at the next [`Self::regroup`].
    pub fn add(&mut self, specimen: Specimen) {
        match self.specimens.iter_mut().find(|held| held.case == specimen.case) {
            Some(held) => held.count += specimen.count,
            None => self.specimens.push(specimen),
        }
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.leaders().any(|(leader, _)| leader.difference.kind() == kind)
    }

    /// The leading specimen that seems to explain a case which has not been shrunk.
    pub fn explain(&self, symptom: &Symptom, marks: &Marks) -> Option<usize> {
        let fits = self.leaders().filter(|(leader, group)| {
            leader.difference.kind() == symptom.kind && group.cause.explains(leader, symptom, marks)
        });
        let best = fits.min_by_key(|(leader, _)| leader.difference.symptom != *symptom);
        best.map(|(_, group)| group.leader)
    }

    /// Whether the candidate will probably hang on a case, going by what the oracle touched.
    pub fn foresees_hang(&self, marks: &Marks) -> bool {
        self.leaders().any(|(leader, Group { cause, .. })| {
            leader.difference.kind() == Kind::Hang
                && cause.culprit.surety >= LEAD
                && marks.has(cause.culprit.mark)
        })
    }

    /// Forms the groups afresh: each specimen, from the gravest and smallest, joins the first that explains it.
    pub fn regroup(&mut self, evidence: &Evidence) {
        let mut specimens = std::mem::take(&mut self.specimens);
        specimens.sort_by_cached_key(|specimen| {
            let Specimen { case, difference, status, .. } = specimen;
            (*status == Status::New, difference.kind(), case.size(), case.clone())
        });
        // With this many causes about, a mark that is rarer than one in so many is not shared by chance.
        let rare = 1.0 / self.groups.len().max(FEW_CAUSES) as f32;
        self.groups.clear();
        // Weighing every mark of every specimen each time would slow a campaign as its list grows.
        if evidence.runs >= self.next_review {
            self.next_review = evidence.runs + evidence.runs / 64;
            specimens.iter_mut().for_each(|specimen| specimen.cause = None);
        }
        for mut specimen in specimens {
            let kind = specimen.difference.kind();
            let cause = *specimen.cause.get_or_insert_with(|| Cause {
                culprit: evidence.culprit(specimen.marks.all(), kind),
                term: evidence.culprit(specimen.marks.terms(), kind),
                site: evidence.site(specimen.marks.all()),
            });
            let home = self.leaders().position(|(leader, group)| {
                specimen.status == Status::New && group.cause.shares(leader, cause, &specimen, rare)
            });
            let (index, is_full) = (self.specimens.len(), self.groups.len() >= MAX_GROUPS);
            match home.map(|home| &mut self.groups[home]) {
                Some(group) if group.others.len() < MAX_OTHERS => group.others.push(index),
                Some(group) => {
                    self.specimens[group.leader].count += specimen.count;
                    continue;
                }
                None if is_full && specimen.status == Status::New => continue,
                None => self.groups.push(Group { leader: index, others: Vec::new(), cause }),
            }
            self.specimens.push(specimen);
        }
    }

    fn leaders(&self) -> impl Iterator<Item = (&Specimen, &Group)> {
        self.groups.iter().map(|group| (&self.specimens[group.leader], group))
    }
}

impl Cause {
    /// Whether this cause, which is `leader`'s, accounts for another difference of the same kind.
    fn explains(&self, leader: &Specimen, symptom: &Symptom, marks: &Marks) -> bool {
        let own = &leader.difference.symptom;
        let surety = if marks.has(self.culprit.mark) { self.culprit.surety } else { 0.0 };
        if own != symptom {
            return surety >= if own.names_its_cause() { PROOF } else { LIKELY };
        }
        let is_telling = own.shape.is_some_and(|shape| shape.is_telling());
        own.names_its_cause()
            || surety >= LEAD
            || (is_telling || surety > 0.0) && has_terms(marks, leader)
    }

    /// Whether a shrunk case has this cause too. All that is left in such a case is needed, so less proof will do.
    fn shares(&self, leader: &Specimen, its: Self, other: &Specimen, rare: f32) -> bool {
        let (own, symptom) = (&leader.difference.symptom, &other.difference.symptom);
        if self.site.is_some()
            && self.site == its.site
            && (is_breakdown(own.kind) || !is_breakdown(symptom.kind))
        {
            return true;
        }
        let same_terms = has_terms(&other.marks, leader);
        let is_needed =
            |blame: Blame| same_terms && blame.surety > 0.0 && other.marks.has(blame.mark);
        if own.kind != symptom.kind {
            // A minor difference is too common to explain a graver one.
            return matches!(own.kind, Kind::WrongAnswer | Kind::Accepted | Kind::Rejected)
                && !is_breakdown(symptom.kind)
                && (self.culprit.surety >= PROOF && other.marks.has(self.culprit.mark)
                    || is_needed(self.term) && self.term.share < rare);
        }
        let is_telling =
            |blame: Blame| is_needed(blame) && (blame.surety >= LEAD || blame.share < rare);
        let has_no_edges = leader.marks.all().len() == leader.marks.terms().len();
        self.explains(leader, symptom, &other.marks)
            || its.explains(other, own, &leader.marks)
            || !own.names_its_cause() && (is_telling(self.term) || is_telling(self.culprit))
            || own.is_worded_like(symptom) && is_needed(self.term)
            || !own.words.is_empty() && own.words == symptom.words && is_same_refusal(leader, other)
            || own == symptom && same_terms && has_no_edges
    }
}

/// A breakdown is never listed under a finding in which the candidate ends in order.
fn is_breakdown(kind: Kind) -> bool {
    matches!(kind, Kind::Crash | Kind::Hang | Kind::Flaky)
}

/// Whether two cases with one kind of message get the very same one, or use the same options and keywords.
fn is_same_refusal(left: &Specimen, right: &Specimen) -> bool {
    let [said, also_said] = [left, right].map(|Specimen { difference, .. }| {
        first_line(difference.symptom.message(difference.outcomes.each_ref()))
    });
    said == also_said || left.marks.terms() == right.marks.terms()
}

/// Whether a case uses every option and keyword that a specimen does.
fn has_terms(marks: &Marks, specimen: &Specimen) -> bool {
    specimen.marks.terms().iter().all(|&term| marks.has(term))
}
