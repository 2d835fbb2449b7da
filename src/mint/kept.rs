//! Reads the cases that a user wants kept, and makes one list of tests of all their sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::search::read_rows;
use mirrorfuzz_suite::compare::is_orderly;
use mirrorfuzz_suite::{Draft, Step, Suite, Test, Tier};
use rayon::prelude::*;

use super::Options;
use crate::{Error, Result, Start, Watch};

/// Reads the tests of a suite, such as a campaign's findings, or a file of cases.
fn read_kept(path: &Path) -> Result<Vec<Draft>> {
    let drafts = read_rows(path)?;
    if drafts.is_empty() {
        return Err(Error::bad_input(format!("{} holds no cases", path.display())));
    }
    Ok(drafts)
}

impl Options<'_> {
    /// Keeps the tests of a suite or a file of cases. Where that has hidden tests of its own, its visible ones get
    /// further duals only as found tests do.
    pub fn add_kept(&mut self, path: &Path, start: &Start) -> Result<()> {
        let mut drafts = read_kept(path)?;
        Draft::fit(&mut drafts, &start.world, &start.scope);
        if drafts.iter().any(|draft| draft.hidden) {
            self.settled.extend(drafts.iter().map(|draft| Test::id_of(draft.cases())));
        }
        self.keep.extend(drafts);
        Ok(())
    }
}

/// The kept cases with the oracle's outcomes, each once and under an id of its own. One that ends
/// badly is refused before any long work, and one that this machine cannot run is left out.
pub(super) fn record(
    reference: &Reference,
    options: &Options<'_>,
    watch: &Watch,
) -> Result<Vec<Test>> {
    let record = |Kept { mut draft, number }: Kept| {
        let runs = match reference.run_plan(draft.cases()) {
            Err(error) if error.is_lacking() => {
                watch.note(&format!("warning: kept case {number} is left out: {error}"));
                return Ok(None);
            }
            runs => runs?,
        };
        if let Some(run) = runs.iter().find(|run| !is_orderly(&run.outcome.end)) {
            return Err(Error::bad_input(format!(
                "kept case {number} cannot be a test: the oracle ends with {}; take it out",
                run.outcome.end
            )));
        }
        let steps = draft.steps.drain(..).zip(runs);
        let mut test =
            Test::new(steps.map(|((case, _), run)| Step { case, expected: run.outcome }).collect());
        test.id = draft.id.unwrap_or(test.id);
        (test.name, test.labels, test.duals) = (draft.name, draft.labels, draft.duals);
        (test.hidden, test.tier) = (draft.hidden, draft.tier);
        Ok(Some(test))
    };
    let tests: Vec<Result<Option<Test>>> =
        merged(&options.keep, options.leaked).into_par_iter().map(record).collect();
    let mut tests: Vec<Test> =
        tests.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    let old = options.leaked.iter().flat_map(|suite| &suite.tests);
    let ids = BTreeSet::from_iter(tests.iter().chain(old).map(|test| test.id.clone()));
    tests.iter_mut().for_each(|test| test.duals.retain(|dual| ids.contains(dual)));
    Ok(tests)
}

/// One test, and the place in the user's list at which it first stands.
struct Kept {
    draft: Draft,
    number: usize,
}

/// Each test once, with an id of its own and with the ids of its duals. A test that `leaked` has is
/// left to that suite, or if it was hidden there, is no secret any more and goes.
fn merged(drafts: &[Draft], leaked: Option<&Suite>) -> Vec<Kept> {
    let (mut kept, places) = distinct(drafts);
    let old = || leaked.iter().flat_map(|suite| &suite.tests);
    let old_ids: BTreeMap<String, &Test> =
        old().rev().map(|test| (Test::id_of(test.cases()), test)).collect();
    let mut taken: BTreeSet<String> = old().map(|test| test.id.clone()).collect();
    // The id under which each test is visible, if it is.
    let mut visible_as: Vec<Option<String>> = Vec::new();
    for Kept { draft, .. } in &mut kept {
        let derived = Test::id_of(draft.cases());
        if let Some(test) = old_ids.get(&derived) {
            draft.steps.clear();
            visible_as.push((!test.hidden).then(|| test.id.clone()));
            continue;
        }
        let wanted = draft.id.take().unwrap_or(derived);
        let numbered = (2..).map(|copy| format!("{wanted}~{copy}"));
        draft.id = [wanted.clone()].into_iter().chain(numbered).find(|id| taken.insert(id.clone()));
        visible_as.push(draft.id.clone().filter(|_| !draft.hidden));
    }
    // Two sources may use one id. A suite lists its visible tests first, so the last one before is meant.
    let id_of = |draft: &Draft| draft.id.clone().unwrap_or_else(|| Test::id_of(draft.cases()));
    let mut meant: BTreeMap<String, usize> =
        drafts.iter().map(id_of).zip(places.iter().copied()).rev().collect();
    for (draft, &place) in drafts.iter().zip(&places) {
        meant.insert(id_of(draft), place);
        let duals = &mut kept[place].draft.duals;
        for dual in draft.duals.iter().filter_map(|dual| visible_as[*meant.get(dual)?].as_ref()) {
            if draft.hidden && !duals.contains(dual) {
                duals.push(dual.clone());
            }
        }
    }
    kept.retain(|kept| !kept.draft.steps.is_empty());
    kept
}

/// The different tests among `drafts`, without duals, and for each draft the index of its test.
/// Rows with the same cases are one test, unless they were given different ids or names.
fn distinct(drafts: &[Draft]) -> (Vec<Kept>, Vec<usize>) {
    let (mut kept, mut places) = (Vec::<Kept>::new(), Vec::new());
    let mut by_cases: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, draft) in drafts.iter().enumerate() {
        let is_same = |other: &Draft| match (&draft.id, &other.id) {
            (Some(id), Some(other)) => id == other,
            _ => draft.name == other.name || draft.name.is_empty() || other.name.is_empty(),
        };
        let alike = by_cases.entry(Test::id_of(draft.cases())).or_default();
        let place = alike.iter().copied().find(|&place| is_same(&kept[place].draft));
        places.push(place.unwrap_or(kept.len()));
        let Some(first) = place.map(|place| &mut kept[place].draft) else {
            alike.push(kept.len());
            let mut draft = draft.clone();
            draft.duals.clear();
            kept.push(Kept { draft, number: index + 1 });
            continue;
        };
        first.id = first.id.take().or_else(|| draft.id.clone());
        if first.name.is_empty() {
            first.name.clone_from(&draft.name);
        }
        if first.tier == Tier::Hard {
            first.tier = draft.tier;
        }
        first.labels.extend(draft.labels.iter().cloned());
        first.hidden |= draft.hidden;
    }
    (kept, places)
}
