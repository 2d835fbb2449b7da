//! Which cases may be hidden tests: those that the docs and the visible tests give a way to learn,
//! and that no dummy and no copied answer passes.

use mirrorfuzz_engine::ordinary::Attempted;
use mirrorfuzz_engine::reference::suits_a_dummy;
use mirrorfuzz_engine::search::Traits;
use mirrorfuzz_engine::shown::spelled_options;
use mirrorfuzz_engine::wording::wording;
use mirrorfuzz_suite::text::inputs;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Circumstance, Test, Tier};

use super::prove::Proven;
use super::side::Which;
use super::{Minter, shares};
use crate::check::Origin;
use crate::{Case, Outcome};

/// How much of each text is searched for words that were never shown.
const REACH: usize = 32 << 10;
/// How many hidden tests may expect one outcome, such as an error with no value in it.
const MOST_ALIKE: usize = 2;

impl Minter<'_> {
    /// Notes what a visible test shows to whoever reads it.
    pub(super) fn show(&mut self, test: &Proven) {
        for step in test.steps() {
            self.shown.add_case(&step.case, self.search.reference().interface());
            self.shown.add_outcome(&step.expected);
        }
    }

    /// The tier in which a side would take a case, if it would.
    pub(super) fn welcomes(
        &self,
        which: Which,
        Attempted { case, seen, traits }: &Attempted,
    ) -> Option<Tier> {
        let tier = match which {
            _ if !self.has_room_for(which, traits) => None,
            Which::Visible => Some(Tier::Hard),
            Which::Hidden if !self.is_code_shown(seen.trace.hits.iter().map(|hit| hit.0)) => None,
            Which::Hidden => self.fair_tier(case, &seen.run.outcome),
        };
        let is_free = |id: String| {
            !self.taken.contains(&id) && (which == Which::Visible || !self.public.contains(&id))
        };
        tier.filter(|_| is_free(Test::id_of([case])))
    }

    /// The same for a test that is about to be hidden. One with a dual of its own has been judged beside that.
    pub(super) fn tier_as_hidden(&self, test: &Proven) -> Option<Tier> {
        if test.is_neighbour {
            return Some(test.tier);
        }
        // Proving it may have changed its circumstances since it was welcomed.
        self.fair_tier(&test.first.case, &test.first.expected)
            .filter(|_| self.is_code_shown(test.edges.iter().copied()))
            .filter(|_| !self.public.contains(&test.id()))
            .filter(|_| self.has_room_for(Which::Hidden, &test.traits))
            .map(|tier| tier.max(test.tier))
    }

    /// Whether a side has not had its share of errors and of unreadable cases yet, if this is one.
    pub(super) fn has_room_for(&self, which: Which, traits: &Traits) -> bool {
        let side = self.side(which);
        let is_under = |percent: usize, is_like: fn(&Traits) -> bool| {
            side.tests.iter().filter(|test| is_like(&test.traits)).count() * 100
                < side.room * percent
        };
        (traits.success
            || self.search.errors_are_answers()
            || is_under(shares::ERRORS, |it| !it.success))
            && (traits.readable
                || self.takes_binary
                || is_under(shares::UNREADABLE, |it| !it.readable))
    }

    /// Whether visible tests take each of these edges, but for those of the runtime.
    fn is_code_shown(&self, mut edges: impl Iterator<Item = u32>) -> bool {
        let takers = &self.side(Which::Visible).takers;
        edges
            .all(|edge| takers[edge as usize] > 0 || self.origins[edge as usize] == Origin::Runtime)
    }

    /// A message that was never shown is only a preference. All else must have been.
    fn fair_tier(&self, case: &Case, outcome: &Outcome) -> Option<Tier> {
        let (reference, shown) = (self.reference(), &self.shown);
        let interface = reference.interface();
        let is_known = |word: &[u8]| {
            word.len() < 3
                || !word[0].is_ascii_alphabetic()
                || shown.has_identifier(word)
                || !interface.is_word(word)
        };
        let is_shown = (outcome.end.is_success() || shown.ends.contains(&outcome.end))
            && spelled_options(case, interface)
                .iter()
                .all(|(spelling, _)| shown.has_option(spelling))
            && Circumstance::of(case).all(|it| shown.circumstances.contains(&it))
            && case.env.keys().all(|name| shown.has_identifier(name))
            && inputs(case).all(|text| identifiers(&text[..text.len().min(REACH)]).all(is_known));
        let alike = self.sides.iter().map(|side| side.expecting(outcome));
        if !is_shown
            || alike.max() >= Some(MOST_ALIKE) && outcome.stderr.is_empty()
            || self.side(Which::Hidden).expecting(outcome) >= MOST_ALIKE
        {
            return None;
        }
        let is_worded = shown.has_wording(&wording(case, &outcome.stderr));
        let message_counts = is_worded && reference.policy().counted().stderr;
        (!suits_a_dummy(case, outcome, message_counts)).then_some(if is_worded {
            Tier::Hard
        } else {
            Tier::Wording
        })
    }
}
