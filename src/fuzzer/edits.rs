//! Carries what someone did to a campaign's suite into its next save.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_suite::{Suite, Test};

use super::Finding;
use super::describe::test_of;

/// The suite to save: `new`, with the tests, labels, documents and secret that were added to
/// `on_disk` since the campaign wrote it for the findings `saved`.
pub(super) fn carry_over<'a>(
    on_disk: Suite,
    saved: impl Iterator<Item = &'a Finding>,
    mut new: Suite,
) -> Suite {
    let as_written: BTreeMap<&str, Test> =
        saved.map(|finding| (&*finding.id, test_of(finding, Default::default()))).collect();
    let duals: BTreeSet<String> =
        on_disk.tests.iter().flat_map(|test| test.duals.clone()).collect();
    let found = new.tests.len();
    for test in on_disk.tests {
        let written = as_written.get(&*test.id);
        match new.tests[..found].iter_mut().find(|own| own.id == test.id) {
            Some(own) => keep_edits(own, test, written),
            None if written
                .is_some_and(|written| editable_parts(written) == editable_parts(&test))
                && !duals.contains(&test.id) => {}
            None => new.tests.push(test),
        }
    }
    let (mut manifest, run) = (on_disk.manifest, new.manifest);
    // What another build recorded, or this one in another world, it has yet to show that it passes.
    let is_same_oracle = manifest.oracle_digest == run.oracle_digest && manifest.world == run.world;
    manifest.oracle_digest =
        run.oracle_digest.filter(|_| is_same_oracle || new.tests.len() == found);
    (manifest.world, manifest.oracle_name) = (run.world, run.oracle_name);
    (manifest.policy, manifest.scope) = (run.policy, run.scope);
    if !new.tests.iter().any(|test| test.hidden) {
        // It is derived from the tests, so that it does not depend on when the first save came.
        manifest.canary.clear();
    }
    new.tests.sort_by_key(|test| test.hidden);
    Suite { manifest, tests: new.tests }
}

/// All that `suite relabel` can change.
fn editable_parts(test: &Test) -> impl PartialEq {
    (&test.name, &test.labels, test.tier, test.hidden, &test.duals)
}

/// Gives a finding's new test the changes that lead from `written` to `edited`.
fn keep_edits(own: &mut Test, edited: Test, written: Option<&Test>) {
    let (name, labels) = written.map(|test| (&*test.name, test.labels.clone())).unwrap_or_default();
    if edited.name != name {
        own.name = edited.name;
    }
    own.labels.retain(|label| edited.labels.contains(label) || !labels.contains(label));
    own.labels.extend(edited.labels.difference(&labels).cloned());
    (own.tier, own.hidden, own.duals) = (edited.tier, edited.hidden, edited.duals);
}
