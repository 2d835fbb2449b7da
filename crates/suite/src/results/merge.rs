//! Joins the results of shards into the result of one whole run.

use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;

use super::{Ledger, Scorecard};
use crate::{Error, Result};

/// Reads one result for each shard, in any order, and gives the verdicts and digest of one run.
pub fn merge(paths: &[PathBuf]) -> Result<Scorecard> {
    let mut shards: BTreeMap<usize, (&PathBuf, Scorecard)> = BTreeMap::new();
    let mut count = 0;
    for path in paths {
        let card = Scorecard::read(path)?;
        let refuse = |cause: String| Err(Error::bad_input(cause).at(path.display()));
        let Some(shard) = card.shard else {
            return refuse("not a shard; `score --shard K/N` makes one".into());
        };
        if let Some((other, first)) = shards.values().next()
            && let Some(what) = disagreement(first, &card)
        {
            return refuse(format!("{what} differs from that of {}", other.display()));
        }
        count = shard.count();
        // A shard that was retried may be there twice, which is harmless if both runs agree.
        let digest = card.digest.clone();
        if let Some((other, earlier)) = shards.insert(shard.index(), (path, card))
            && earlier.digest != digest
        {
            return refuse(format!(
                "{} is shard {shard} too, with other verdicts",
                other.display()
            ));
        }
    }
    if let Some(missing) = (1..=count).find(|index| !shards.contains_key(index)) {
        return Err(Error::bad_input(format!(
            "shard {missing}/{count} is missing; give the results of all {count} shards"
        )));
    }
    let mut cards: Vec<Scorecard> = shards.into_values().map(|(_, card)| card).collect();
    let mut hands: Vec<_> =
        cards.iter_mut().map(|card| mem::take(&mut card.tests).into_iter()).collect();
    let mut cards = cards.into_iter();
    let mut whole = cards.next().ok_or_else(|| Error::bad_input("there is nothing to merge"))?;
    for (group, tally) in cards.flat_map(|card| card.groups) {
        *whole.groups.entry(group).or_default() += tally;
    }
    // Tests were dealt out in turn, so taking one from each in turn restores the suite's order.
    while !hands.is_empty() {
        hands.retain_mut(|hand| hand.next().map(|test| whole.tests.push(test)).is_some());
    }
    (whole.shard, whole.selection) = (None, None);
    whole.ledger = whole.ledger.map(|ledger| Ledger::of(&whole.tests, ledger.baseline));
    whole.sum_up();
    Ok(whole)
}

fn disagreement(a: &Scorecard, b: &Scorecard) -> Option<&'static str> {
    let count = |card: &Scorecard| card.shard.map(|shard| shard.count());
    let baseline = |card: &Scorecard| card.ledger.as_ref().map(|ledger| ledger.baseline.clone());
    [
        (a.suite.digest != b.suite.digest, "its suite"),
        (a.candidate.digest != b.candidate.digest, "its candidate"),
        (a.suite != b.suite, "its policy, limits, program name or host version"),
        (a.candidate.confinement != b.candidate.confinement, "its confinement"),
        (a.candidate.allowed != b.candidate.allowed, "what it was allowed to read"),
        (count(a) != count(b), "its number of shards"),
        (a.selection != b.selection, "its choice of tests"),
        (baseline(a) != baseline(b), "its baseline"),
        (a.label != b.label, "its label"),
    ]
    .into_iter()
    .find_map(|(differs, what)| differs.then_some(what))
}
