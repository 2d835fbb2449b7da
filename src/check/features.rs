//! Counts, for each documented feature, the tests that would fail a rewrite which lacks it.

use std::sync::atomic::{AtomicUsize, Ordering};

use mirrorfuzz_engine::inventory::{Inventory, Item};
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_suite::Tier;
use rayon::prelude::*;
use serde::Serialize;

use super::replay::{Passed, Replayed};
use crate::{Result, Watch};

/// One documented feature, and how many tests show its effect.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Feature {
    /// Such as `--sort`, `--sort=key`, `unit:KiB`, `env:NO_COLOR`, `word:length` or a subcommand.
    pub name: String,
    pub visible: usize,
    pub hidden: usize,
}

/// Every feature of the inventory. Counting stops at `enough` tests on each side.
pub(super) fn count(
    search: &Search<'_>,
    inventory: &Inventory,
    passed: &[Passed<'_>],
    enough: usize,
    watch: &Watch,
) -> Result<Vec<Feature>> {
    let interface = search.reference().interface();
    let steps = passed.iter().flat_map(|it| it.steps.iter().map(|step| (it.test.hidden, step)));
    let mut steps = Vec::from_iter(steps.filter(|(_, step)| step.tier != Tier::Preference));
    steps.sort_by_key(|(_, step)| step.case.size().max(1024));
    let used: Vec<Vec<usize>> =
        steps.par_iter().map(|(_, step)| inventory.used(interface, &step.case)).collect();
    let mut users = vec![[Vec::new(), Vec::new()]; inventory.items.len()];
    for (&(is_hidden, step), used) in steps.iter().zip(used) {
        used.into_iter().for_each(|item| users[item][usize::from(is_hidden)].push(step));
    }
    let showing = |item: &Item, steps: &[&Replayed<'_>]| -> Result<usize> {
        let works =
            steps.iter().any(|step| item.could_show(interface, (&step.case, step.expected), false));
        let mut count = 0;
        for step in steps.iter().map(|step| (&*step.case, step.expected)) {
            if count < enough && item.could_show(interface, step, works) {
                count += inventory.effect(search, item, step, false)?.failed;
            }
        }
        Ok(count)
    };
    let done = AtomicUsize::new(0);
    let feature = |(item, [visible, hidden]): (&Item, &[Vec<&Replayed<'_>>; 2])| {
        watch.go_on("the check")?;
        watch.step("testing effects", done.fetch_add(1, Ordering::Relaxed), users.len());
        let feature = Feature {
            name: item.name(interface),
            visible: showing(item, visible)?,
            hidden: showing(item, hidden)?,
        };
        Ok((inventory.is_certain(item) || feature.visible + feature.hidden > 0).then_some(feature))
    };
    let features: Vec<Option<Feature>> = inventory
        .items
        .par_iter()
        .zip(&users)
        .with_max_len(1)
        .map(feature)
        .collect::<Result<_>>()?;
    Ok(features.into_iter().flatten().collect())
}
