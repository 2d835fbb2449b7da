//! Adds tests to a suite, and makes a dual for each if asked.

use std::collections::BTreeSet;

use mirrorfuzz_engine::reference::{Duals, Reference};
use mirrorfuzz_programs::headroom;
use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::{Case, Draft, Secret, Step, Suite, Test};
use rayon::prelude::*;

use super::record::{Recorded, record};
use super::{Curated, LeftOut, Relabel, duals_named, mend_duals};
use crate::{Program, Result, Watch};

/// Someone asked for this very test, so its dual is the best of many draws, each of several variations.
const DRAWS: u64 = 48;
const TRIES: usize = 6;

/// Adds tests, changed as `change` says. `oracle` records the outcomes that they lack, and lets
/// those that join a minted suite be labelled as its own are.
///
/// With `with_duals` it also adds, for each, a test of the same behaviour on other values:
/// visible if the test is hidden, and hidden if it is visible.
pub fn add(
    suite: &mut Suite,
    mut drafts: Vec<Draft>,
    change: &Relabel,
    oracle: Option<&Program>,
    with_duals: bool,
    watch: &Watch,
) -> Result<Curated> {
    suite.take_in(&mut drafts);
    let mut reference = oracle.map(|oracle| Reference::of_suite(oracle, suite)).transpose()?;
    reference.iter_mut().for_each(|reference| reference.learn_keywords(&suite.tests));
    let reference = reference.as_ref();
    let Recorded { tests, left_out } = record(drafts, reference, watch)?;
    let (before, named) = (suite.tests.len(), duals_named(suite, change)?);
    let secret = suite.secret_for_new_tests()?;
    let mut duals = reference.filter(|_| with_duals).map(|it| shown_by(it, suite)).transpose()?;
    let mut strays = Vec::new();
    let mut curated = Curated { left_out, ..Curated::default() };
    // Each test is known by its id and by its cases, which differ if it was imported.
    let keys = |test: &Test| [test.id.clone(), Test::id_of(test.cases())];
    let mut taken: BTreeSet<String> = suite.tests.iter().flat_map(keys).collect();
    for mut test in tests {
        let mut leave_out = |id: &str, reason: &str| {
            curated.left_out.push(LeftOut { id: id.into(), reason: reason.into() });
        };
        if keys(&test).iter().any(|key| taken.contains(key)) {
            leave_out(&test.id, "the suite has this id or these cases already");
            continue;
        }
        taken.extend(keys(&test));
        if let Some(reference) = reference {
            if suite.manifest.minting.is_some() {
                reference.describe(&mut test);
            }
            let is_in_scope = |step: &Step| {
                reference.is_in_scope(&step.case)
                    && reference.scope().allows_outcome(&step.expected)
            };
            strays.extend((!test.steps.iter().all(is_in_scope)).then(|| test.id.clone()));
        }
        change.apply(&mut test, &named);
        secret.key_id(&mut test);
        let mut dual = None;
        if let Some((reference, duals)) = reference.zip(duals.as_mut()) {
            dual = pair(&mut test, reference, duals, secret)?;
            match &dual {
                Some(dual) => taken.extend(keys(dual)),
                None => leave_out(
                    &format!("a dual of {}", test.id),
                    "no other values show the same behaviour",
                ),
            }
        }
        for test in std::iter::once(test).chain(dual) {
            curated.tests.push(test.id.clone());
            suite.push(test, secret);
        }
    }
    if let Some(reference) = reference {
        let (added, world) = (&suite.tests[before..], reference.world());
        suite.manifest.world.limits =
            headroom::limits_for(added, reference.oracle(), world, watch)?;
    }
    if let Some(first) = strays.first() {
        let tests = counted(strays.len(), "test");
        watch.note(&format!("warning: the suite's scope leaves out {tests} here, such as {first}"));
    }
    let added: BTreeSet<_> = curated.tests.iter().cloned().collect();
    curated.without_dual = mend_duals(suite, |test| added.contains(&test.id));
    Ok(curated)
}

fn shown_by(reference: &Reference, suite: &Suite) -> Result<Duals> {
    let visible = suite.tests.par_iter().filter(|test| !test.hidden);
    let edges: Vec<_> =
        visible.map(|test| reference.edges(&test.steps[0].case)).collect::<Result<_>>()?;
    let mut duals = Duals::default();
    edges.iter().for_each(|edges| duals.show(edges));
    suite.tests.iter().for_each(|test| duals.exclude(test));
    Ok(duals)
}

/// A test on the other side of the split from `test`, with which it is paired. Its values are drawn
/// from the suite's secret, so that neither of the two predicts the other.
fn pair(
    test: &mut Test,
    reference: &Reference,
    duals: &mut Duals,
    secret: Secret,
) -> Result<Option<Test>> {
    let edges = reference.edges(&test.steps[0].case)?;
    duals.show(&edges);
    duals.exclude(test);
    for first in nearest_first(test, &edges, reference, duals, secret)? {
        let cases = Vec::from_iter([&first].into_iter().chain(test.cases().skip(1)));
        let runs = reference.run_plan(cases.iter().copied())?;
        let ends_alike =
            test.steps.iter().zip(&runs).all(|(step, run)| step.expected.end == run.outcome.end);
        if !ends_alike
            || reference.vet(&cases, &runs)?.is_some()
            || !duals.claim(cases.iter().copied())
        {
            continue;
        }
        let steps = cases.into_iter().zip(runs);
        let mut dual = Test::new(
            steps.map(|(case, run)| Step { case: case.clone(), expected: run.outcome }).collect(),
        );
        (dual.name, dual.labels) = (test.name.clone(), test.labels.clone());
        (dual.tier, dual.hidden) = (test.tier, !test.hidden);
        secret.key_id(&mut dual);
        if test.hidden {
            test.duals.push(dual.id.clone());
        } else {
            dual.tier = Reference::tier_of_hidden(&dual, test);
            dual.duals.push(test.id.clone());
        }
        return Ok(Some(dual));
    }
    Ok(None)
}

/// Fair variations of a test's first case, by how far their paths lie from its `edges`. A finding is
/// often about a boundary, such as a count that equals `--min`, and the nearest is likeliest to keep that.
fn nearest_first(
    test: &Test,
    edges: &[u32],
    reference: &Reference,
    duals: &Duals,
    secret: Secret,
) -> Result<Vec<Case>> {
    let own = BTreeSet::from_iter(edges);
    let draws = (0..DRAWS).into_par_iter().map(|draw| {
        let rng = &mut secret.rng(&format!("dual of {}", test.id), draw);
        let (model, limits) = ((&test.steps[0], edges), (reference.world(), TRIES));
        let Some(case) = reference.dual_of(model, duals, limits, |_| false, rng)? else {
            return Ok(None);
        };
        let other = reference.edges(&case)?;
        Ok(Some((own.symmetric_difference(&other.iter().collect()).count(), case)))
    });
    let mut drawn: Vec<_> = draws.filter_map(Result::transpose).collect::<Result<_>>()?;
    drawn.sort_by_key(|&(distance, _)| distance);
    Ok(drawn.into_iter().map(|(_, case)| case).collect())
}
