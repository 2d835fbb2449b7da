//! Turns rows into tests, asking an oracle for the outcomes that they lack.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mirrorfuzz_engine::{Reference, Screen};
use mirrorfuzz_oracle::Run;
use mirrorfuzz_suite::compare::is_orderly;
use mirrorfuzz_suite::{Draft, Test};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Case, Error, Result, Watch};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

/// Tests with their outcomes, and the rows that could not become tests.
#[derive(Default)]
pub(super) struct Recorded {
    /// The tests, in the order of their rows.
    pub tests: Vec<Test>,
    /// Rows whose outcome no candidate could be held to.
    pub left_out: Vec<LeftOut>,
}

/// Gives each draft the outcomes that it lacks.
pub(super) fn record(
    drafts: Vec<Draft>,
    reference: Option<&Reference>,
    watch: &Watch,
) -> Result<Recorded> {
    let (done, total) = (AtomicUsize::new(0), drafts.len());
    let each = drafts.into_par_iter().map(|mut draft| {
        let id = draft.id.take().unwrap_or_else(|| Test::id_of(draft.cases()));
        if !draft.is_recorded() {
            let reference = reference.ok_or_else(|| {
                Error::bad_input(format!(
                    "the case {id} has no expected output; give --oracle to record it"
                ))
            })?;
            watch.step("recording", done.fetch_add(1, Relaxed), total);
            match steady_runs(&draft, reference) {
                Ok(Ok(runs)) => {
                    for ((_, expected), run) in draft.steps.iter_mut().zip(runs) {
                        expected.get_or_insert(run.outcome);
                    }
                }
                Ok(Err(reason)) => return Ok(Err(LeftOut { id, reason })),
                Err(error) if error.is_lacking() => {
                    return Ok(Err(LeftOut { id, reason: error.to_string() }));
                }
                Err(error) => return Err(error),
            }
        }
        draft.id = Some(id);
        Ok(Ok(draft))
    });
    let mut recorded = Recorded::default();
    for made in each.collect::<Vec<Result<_>>>() {
        match made? {
            Ok(draft) => recorded.tests.extend(draft.into_test()),
            Err(left_out) => recorded.left_out.push(left_out),
        }
    }
    Ok(recorded)
}

/// The oracle's runs, or why no candidate could be held to them. Someone chose these cases, so they
/// may lie outside the scope.
fn steady_runs(draft: &Draft, reference: &Reference) -> Result<Result<Vec<Run>, String>> {
    let cases: Vec<&Case> = draft.cases().collect();
    let runs = reference.run_plan(cases.iter().copied())?;
    let bad_end = runs.iter().map(|run| &run.outcome.end).find(|end| !is_orderly(end));
    Ok(match (reference.vet(&cases, &runs)?, bad_end) {
        (None | Some(Screen::Scope), _) => Ok(runs),
        (_, Some(end)) => Err(format!("the oracle ends with {end}")),
        (Some(screen @ Screen::Clock), _) if cases.iter().any(|case| case.clock.is_none()) => {
            Err(format!("{}; give the case a `clock`", screen.reason()))
        }
        (Some(Screen::Random), _) => {
            Err("the oracle's outcome depends on chance, such as random bytes or inode numbers"
                .into())
        }
        (Some(screen), _) => Err(screen.reason().into()),
    })
}
