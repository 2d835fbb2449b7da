//! Makes a suite of given rows, and changes one, so that its ids and its duals stay sound.

mod add;
mod record;

use std::collections::{BTreeMap, BTreeSet};

pub use add::add;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_programs::{Life, headroom};
use mirrorfuzz_suite::{Draft, Manifest, Suite, Test, Tier};
pub use record::LeftOut;
use record::{Recorded, record};
use serde::Serialize;

use crate::{Error, Program, Result, Watch};

/// What a change to a suite did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Curated {
    /// The ids of the tests that were added, dropped or changed.
    pub tests: Vec<String>,
    /// What could not be done, and why.
    pub left_out: Vec<LeftOut>,
    /// Hidden tests that this change leaves with no visible dual.
    pub without_dual: Vec<String>,
}

/// What to change about some tests, other than their cases and outcomes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relabel {
    pub add: Vec<String>,
    pub remove: Vec<String>,
    pub name: Option<String>,
    pub tier: Option<Tier>,
    pub hidden: Option<bool>,
    /// Visible tests, as [`Suite::find`] names them, to add as duals.
    pub duals: Vec<String>,
}

/// Makes a suite of rows. Outcomes that they have are kept, and `oracle` records the rest.
/// The limits are raised as far as its runs call for.
pub fn import(
    mut manifest: Manifest,
    drafts: Vec<Draft>,
    oracle: Option<&Program>,
    watch: &Watch,
) -> Result<(Suite, Vec<LeftOut>)> {
    if let Some(oracle) = oracle {
        manifest.world = manifest.world_for(oracle.name());
        if !drafts.iter().any(Draft::is_recorded) {
            oracle.sign(&mut manifest);
        }
    }
    let reference =
        oracle.map(|oracle| Reference::new(oracle, manifest.world.clone())).transpose()?;
    let Recorded { tests, left_out } = record(drafts, reference.as_ref(), watch)?;
    if let Some(oracle) = oracle {
        Life::check_tests(oracle, &manifest.world, &tests)?;
        manifest.world.limits = headroom::limits_for(&tests, oracle, &manifest.world, watch)?;
        // An export leaves these out again.
        let own = oracle.own_scope()?;
        if !own.leading_args.is_empty() && own.leads_all(tests.iter().flat_map(Test::cases)) {
            manifest.scope.leading_args = own.leading_args;
        }
    }
    let mut suite = Suite { manifest, tests };
    suite.keep_secret()?;
    suite.tidy();
    Ok((suite, left_out))
}

/// Removes the tests that `words` names, as [`Suite::find`] reads them.
pub fn drop_tests(suite: &mut Suite, words: &[String]) -> Result<Curated> {
    let chosen = suite.choose(words)?;
    let mut chosen = chosen.into_iter();
    let dropped = suite.tests.extract_if(.., |_| chosen.next() == Some(true));
    let tests = dropped.map(|test| test.id).collect();
    Ok(Curated { tests, without_dual: mend_duals(suite, |_| false), ..Curated::default() })
}

/// Changes the tests that `words` names. Their ids stay.
pub fn relabel(suite: &mut Suite, words: &[String], change: &Relabel) -> Result<Curated> {
    let (chosen, duals) = (suite.choose(words)?, duals_named(suite, change)?);
    let (mut tests, mut newly_hidden) = (Vec::new(), BTreeSet::new());
    for (test, _) in suite.tests.iter_mut().zip(chosen).filter(|(_, chosen)| *chosen) {
        let before = test.clone();
        change.apply(test, &duals);
        tests.extend((*test != before).then(|| test.id.clone()));
        newly_hidden.extend((test.hidden && !before.hidden).then_some(before.id));
    }
    let without_dual = mend_duals(suite, |test| newly_hidden.contains(&test.id));
    Ok(Curated { tests, without_dual, ..Curated::default() })
}

/// Records every outcome afresh, and makes `oracle` the suite's. If some case can no longer
/// be a test, nothing is changed.
pub fn rerecord(suite: &mut Suite, oracle: &Program, watch: &Watch) -> Result<()> {
    let mut drafts: Vec<Draft> = suite.tests.iter().cloned().map(Draft::from).collect();
    drafts.iter_mut().for_each(Draft::forget_outcomes);
    let mut world = suite.manifest.world_for(oracle.name());
    world.host = crate::World::HOST_VERSION;
    let reference = Reference::new(oracle, world.clone())?;
    let Recorded { tests, left_out } = record(drafts, Some(&reference), watch)?;
    Life::check_tests(oracle, &world, &tests)?;
    Life::check_change(oracle, &suite.tests, &tests)?;
    if !left_out.is_empty() {
        let mut by_reason: BTreeMap<&str, String> = BTreeMap::new();
        for LeftOut { id, reason } in &left_out {
            by_reason.entry(reason).or_default().extend([" ", id]);
        }
        let lines: String =
            by_reason.iter().map(|(reason, ids)| format!("\n  {reason}:{ids}")).collect();
        return Err(Error::no_verdict(format!(
            "nothing was recorded, since these cases can no longer be tests; \
                 remove them with `mirrorfuzz suite drop`{lines}"
        )));
    }
    let has_changed = tests.iter().zip(&suite.tests).any(|(new, old)| !new.is_stored_as(old));
    // What was checked against a native build was the old outcomes.
    if let Some(minting) = suite.manifest.minting.as_mut().filter(|_| has_changed) {
        minting.agreed_with = None;
    }
    world.limits = headroom::limits_for(&tests, oracle, &world, watch)?;
    suite.tests = tests;
    suite.manifest.world = world;
    oracle.sign(&mut suite.manifest);
    Ok(())
}

fn duals_named(suite: &Suite, change: &Relabel) -> Result<Vec<String>> {
    if change.duals.is_empty() {
        return Ok(Vec::new());
    }
    let visible = |test: &Test| match test.hidden {
        true => Err(Error::bad_input(format!("{} is hidden, and a dual is visible", test.id))),
        false => Ok(test.id.clone()),
    };
    suite.find(&change.duals)?.into_iter().map(visible).collect()
}

/// Puts visible tests first, and keeps only the duals that are among them. Returns the hidden
/// tests that lose their last one, or that are `new` and have none.
fn mend_duals(suite: &mut Suite, new: impl Fn(&Test) -> bool) -> Vec<String> {
    suite.tests.sort_by_key(|test| test.hidden);
    let visible: BTreeSet<String> = suite.visible().map(|test| test.id.clone()).collect();
    let mut bereft = Vec::new();
    for test in &mut suite.tests {
        let had_one = !test.duals.is_empty();
        test.duals.retain(|dual| test.hidden && visible.contains(dual));
        if test.hidden && test.duals.is_empty() && (had_one || new(test)) {
            bereft.push(test.id.clone());
        }
    }
    bereft
}

impl Relabel {
    fn apply(&self, test: &mut Test, duals: &[String]) {
        test.labels.retain(|label| !self.remove.contains(label));
        test.labels.extend(self.add.iter().cloned());
        if let Some(name) = &self.name {
            test.name.clone_from(name);
        }
        test.tier = self.tier.unwrap_or(test.tier);
        test.hidden = self.hidden.unwrap_or(test.hidden);
        for dual in duals {
            if test.hidden && !test.duals.contains(dual) {
                test.duals.push(dual.clone());
            }
        }
    }
}
