//! Finds out whether an outcome comes from something that confinement refused.
//!
//! Most refusals change nothing: a runtime looks for a settings file or a name server, and goes on
//! without. So the case is run again, with each refused call seeming to succeed while it does
//! nothing, and the refusal is to blame only if that changes the outcome.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use crate::{End, Outcome, Result};

/// After this many runs that were refused the same things, ended alike, and owed nothing to the
/// refusals, more such runs are not checked. Some runtimes are refused something at every start.
const PROOFS: u32 = 8;

/// What was seen of one run's calls.
#[derive(Debug, Default)]
pub(super) struct Notes {
    /// A hash of each call that was refused, and of its path.
    pub refused: BTreeSet<u64>,
    /// It tried to create or change a file.
    pub wrote: bool,
    /// It opened one of its own files or folders.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub opened_own: bool,
    /// It tried to create a file in a temporary folder that is not its own.
    pub wants_temporary: bool,
    /// It tried to create the default `HOME`.
    pub wants_home: bool,
    /// It tried to start a pager or an editor.
    pub wants_person: bool,
    /// A signal cut short a call that was waiting for us, which may then have failed.
    pub interrupted: bool,
    /// It has a handler after which such a call is not made again. Only noted when asked for.
    pub fails_when_interrupted: bool,
}

/// For each kind of run, how often its refusals made no difference; `None` if they ever made one.
#[derive(Default)]
pub(super) struct ShruggedOff(Mutex<HashMap<u64, Option<u32>>>);

impl ShruggedOff {
    /// Whether a refusal decided `outcome`. `rerun` runs the case again, pretending if told to.
    pub fn decided(
        &self,
        notes: &Notes,
        outcome: &Outcome,
        rerun: impl Fn(bool) -> Result<Outcome>,
    ) -> Result<bool> {
        if notes.refused.is_empty() || matches!(outcome.end, End::Limit(_)) {
            return Ok(false);
        }
        let proofs = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kind = proofs().hasher().hash_one((&notes.refused, &outcome.end, &outcome.stderr));
        if proofs().get(&kind).is_some_and(|count| *count >= Some(PROOFS)) {
            return Ok(false);
        }
        // An outcome that changes by itself proves nothing, and other screens set it aside.
        let decided = rerun(true)? != *outcome && rerun(false)? == *outcome;
        let mut proofs = proofs();
        let count = proofs.entry(kind).or_insert(Some(0));
        *count = count.filter(|_| !decided).map(|count| count + 1);
        Ok(decided)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_refusal_at_every_start_soon_costs_no_further_run() {
        let notes = Notes { refused: [1].into(), ..Notes::default() };
        let (shrugged_off, reruns) = (ShruggedOff::default(), Cell::new(0));
        let rerun = |_| {
            reruns.set(reruns.get() + 1);
            Ok(Outcome::default())
        };
        for _ in 0..100 {
            assert!(!shrugged_off.decided(&notes, &Outcome::default(), rerun).unwrap());
        }
        assert_eq!(reruns.get(), PROOFS);

        let failure = Outcome { end: End::Exit(1), ..Outcome::default() };
        let rerun = |pretending| Ok(if pretending { Outcome::default() } else { failure.clone() });
        assert!(shrugged_off.decided(&notes, &failure, rerun).unwrap());
    }
}
