//! Sorts reproducers into groups, one for each cause. Each group is reported as a finding.

use mirrorfuzz_engine::Reference;
use mirrorfuzz_suite::text::shell;

use super::Status;
use super::cause::{Cause, Rule, Symptoms};
use super::localize::Localizer;
use super::reproduce::Reproducer;
use crate::Case;

/// However few causes are known, there are taken to be this many.
const FEW_CAUSES: usize = 5;
/// With fewer groups, forming them afresh costs little.
const FEW_GROUPS: usize = 40;
/// The most cases that a group keeps beside its smallest, and the most groups. These bound memory.
const MAX_OTHERS: usize = 16;
const MAX_GROUPS: usize = 1000;

/// The reproducers of one cause.
pub(super) struct Group {
    pub leader: Reproducer,
    /// The rest, each with the rule by which it joined.
    pub others: Vec<(Reproducer, Rule)>,
}

#[derive(Default)]
pub(super) struct Groups {
    pub all: Vec<Group>,
    /// The reproducers that join a group at the next [`Self::regroup`].
    pub added: Vec<Reproducer>,
    /// The number of counted runs at which all groups are next formed afresh.
    next_review: u64,
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = &Reproducer> {
        [&self.leader].into_iter().chain(self.others.iter().map(|(other, _)| other))
    }

    /// Tells `-v` why a reproducer is in this group.
    pub fn log_join(&self, other: &Reproducer, rule: Rule, reference: &Reference) {
        let brief = |member: &Reproducer| shell::brief(&reference.world().name, &member.case);
        let (reason, leader, other) = (rule.reason(), brief(&self.leader), brief(other));
        tracing::debug!("joined ({rule:?}), as {reason}:\n    {leader}\n    {other}");
    }
}

impl Groups {
    pub fn leaders(&self) -> impl Iterator<Item = &Reproducer> {
        self.all.iter().map(|group| &group.leader)
    }

    /// The group that seems to explain a case which has not been shrunk; at best, one of its signature.
    pub fn explain(&self, seen: Symptoms<'_>) -> Option<usize> {
        let signature = &seen.difference.signature;
        let fits = self.leaders().enumerate().filter(|(index, leader)| {
            let mut others = self.all[*index].members().skip(1);
            let fits = |other: &Reproducer| {
                !other.difference.signature.is_apart_from(signature) && other.conditions.fits(seen)
            };
            leader.difference.kind() == signature.kind
                && (leader.explains(seen).is_some() || others.any(fits))
        });
        let best = fits.min_by_key(|(_, leader)| leader.difference.signature != *signature);
        best.map(|(index, _)| index)
    }

    /// Has each added reproducer join the first group whose cause it shares. Now and then, and if it
    /// `is_last`, all groups are formed afresh, from the gravest and smallest reproducer on. A finding of
    /// an earlier run stays a finding.
    pub fn regroup(&mut self, localizer: &Localizer, reference: &Reference, is_last: bool) {
        // With this many causes about, what is rarer than one in so many is not shared by chance.
        let rare = 1.0 / self.all.len().max(FEW_CAUSES) as f32;
        for reproducer in self.take_reproducers(localizer, is_last) {
            let (is_new, is_full) =
                (reproducer.status == Status::New, self.all.len() >= MAX_GROUPS);
            let home = self.all.iter_mut().filter(|_| is_new).find_map(|group| {
                let is_kin = |small: &Case| group.members().any(|member| member.case == *small);
                let rule =
                    reproducer.shrinks_to.as_ref().is_some_and(is_kin).then_some(Rule::ShrinksTo);
                let rule = rule.or_else(|| group.leader.shares_cause(&reproducer, rare));
                rule.map(|rule| (group, rule))
            });
            match home {
                Some((group, rule)) if group.others.len() < MAX_OTHERS => {
                    group.others.push((reproducer, rule));
                }
                Some((group, rule)) => {
                    group.log_join(&reproducer, rule, reference);
                    group.leader.count += reproducer.count;
                }
                None if is_new && is_full => {}
                None => self.all.push(Group { leader: reproducer, others: Vec::new() }),
            }
        }
    }

    /// The reproducers that are to be placed, each case once, with its cause and in the order for grouping.
    fn take_reproducers(&mut self, localizer: &Localizer, is_last: bool) -> Vec<Reproducer> {
        let mut all: Vec<Reproducer> = Vec::new();
        // Holding each reproducer against each group every time would slow a campaign as its list grows.
        let growth = if self.all.len() < FEW_GROUPS { 64 } else { 4 };
        if is_last || localizer.runs >= self.next_review {
            self.next_review = localizer.runs + localizer.runs / growth;
            for Group { leader, others } in self.all.drain(..) {
                all.push(leader);
                all.extend(others.into_iter().map(|(other, _)| other));
            }
        }
        for added in self.added.drain(..) {
            let placed = self.all.iter_mut().flat_map(|Group { leader, others }| {
                [leader].into_iter().chain(others.iter_mut().map(|(other, _)| other))
            });
            let held = placed.chain(&mut all).find(|held| held.case == added.case);
            match held {
                Some(held) => held.count += added.count,
                None => all.push(added),
            }
        }
        all.iter_mut().for_each(|stale| stale.cause = Cause::of(stale, localizer));
        all.sort_by_cached_key(|Reproducer { case, difference, status, .. }| {
            (*status == Status::New, difference.kind(), case.size(), case.clone())
        });
        all
    }
}
