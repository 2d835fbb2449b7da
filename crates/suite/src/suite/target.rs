//! Carries tests between our suites and MirrorCode's, which differ in what a case holds.
//!
//! A MirrorCode target may be a part of a program, such as `ruff check`. Its rows leave those
//! leading arguments out and a submission never gets them, whereas each case of ours starts with them.

use super::{Draft, Suite, Test};
use crate::{Case, Room, Scope, World};

#[doc(hidden)]
impl Suite {
    /// Some of this suite's tests, as they would join another.
    pub fn drafts(&self, tests: impl IntoIterator<Item = Test>) -> Vec<Draft> {
        let (mirrorcode, scope) = (self.manifest.from_mirrorcode, &self.manifest.scope);
        let draft = |test: Test| {
            let leading = if scope.leads_all(test.cases()) { scope.leading_args.len() } else { 0 };
            let room = Room::within(self.manifest.world.limits);
            Draft { mirrorcode, leading, room, ..test.into() }
        };
        tests.into_iter().map(draft).collect()
    }

    /// Gives drafts the form that this suite's own cases have, and those that keep their outcomes
    /// the room that they had.
    pub fn take_in(&mut self, drafts: &mut [Draft]) {
        let limits = &mut self.manifest.world.limits;
        for draft in drafts.iter().filter(|draft| draft.is_recorded()) {
            *limits = draft.room.raise(*limits);
        }
        Draft::fit(drafts, &self.manifest.world, &self.manifest.scope);
        if self.manifest.from_mirrorcode && self.manifest.scope.leading_args.is_empty() {
            for Draft { steps, leading, .. } in drafts {
                steps.iter_mut().for_each(|(case, _)| drop(case.args.drain(..*leading)));
            }
        }
    }
}

impl Draft {
    /// The cases of those among `drafts` that are MirrorCode's rows.
    pub fn mirrorcode_cases(drafts: &[Self]) -> impl Iterator<Item = &Case> {
        drafts.iter().filter(|draft| draft.mirrorcode).flat_map(Self::cases)
    }

    /// Makes MirrorCode's rows among `drafts` mean in `world` and `scope` what they mean there.
    pub fn fit(drafts: &mut [Self], world: &World, scope: &Scope) {
        let lacks_leading = !scope.leads_all(Self::mirrorcode_cases(drafts));
        let rows = drafts.iter_mut().filter(|draft| draft.mirrorcode);
        for (case, _) in rows.flat_map(|draft| &mut draft.steps) {
            if lacks_leading {
                case.args.splice(..0, scope.leading_args.iter().map(|arg| arg.clone().into()));
            }
            let names_locale = case.env.keys().any(|key| key == b"LANG" || key.starts_with(b"LC_"));
            if names_locale && world.env.contains_key("LC_ALL") {
                // A case cannot unset a variable, but an empty locale counts as none.
                case.env.entry("LC_ALL".into()).or_default();
            }
        }
    }
}
