//! The check's own search, which tells what the suite could have tested.

use fastrand::Rng;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::search::{Feedback, Review, Search, Tried};
use mirrorfuzz_suite::text::inputs;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Step, Suite, Test, Tier};
use rustc_hash::FxHashSet;

use super::Options;
use super::planting::Trial;
use crate::{Case, Result, Start, Watch};

/// A visible test with more bytes than this is no seed, since it would take the search's time.
const LARGEST_SEED: usize = 4096;
/// For each test of the suite, the search tries a case, and goes on until it has burnt this much fuel.
const WORK_PER_TEST: u64 = 3_000_000;
/// A larger suite earns no longer a search, and gives no more seeds.
const MOST_TESTS: usize = 2000;
const FIRST_SEEDS: usize = 100;

/// A case that the search kept, and that a test could fairly demand.
pub(super) struct Witness {
    step: Step,
    fuel: u64,
    edges: Vec<u32>,
    entries: Vec<u32>,
}

/// Reports the cases that bring something new.
struct Witnesses;

impl Feedback for Witnesses {
    type Report = Witness;

    fn examine(
        &self,
        Tried { search, case, seen, gain, screened, .. }: &Tried<'_>,
        _: &mut Rng,
    ) -> Result<Review<Witness>> {
        let is_fair = || search.reference().could_be_hidden(case, &seen.run.outcome);
        let is_wanted =
            gain.is_some() && screened.is_none() && search.probed().is_some() && is_fair();
        let report = is_wanted.then(|| Witness {
            step: Step { case: (*case).clone(), expected: seen.run.outcome.clone() },
            fuel: seen.run.usage.fuel,
            edges: seen.trace.edges(),
            entries: seen.trace.entries.clone(),
        });
        Ok(Review { classes: Vec::new(), is_dead_end: false, report })
    }
}

impl Witness {
    pub fn trial(&self) -> Trial<'_> {
        let Self { step: Step { case, expected }, fuel, edges, entries } = self;
        Trial { case, expected, tier: Tier::Hard, fuel: *fuel, edges, entries }
    }
}

/// What the search starts from: the suite's docs and visible tests, and never its hidden ones.
pub(super) fn start<'a>(
    suite: &'a Suite,
    reference: &Reference,
    options: &Options,
) -> Result<Start> {
    let mut start = Start::new(reference.oracle())?;
    let small = || suite.visible().flat_map(Test::cases).filter(|case| case.size() <= LARGEST_SEED);
    let has_probes = reference.probed()?.is_some();
    // Without probes the search serves only to prove keywords, so it needs only the tests that bring a word.
    let (mut words, mut seeds) = (FxHashSet::default(), 0);
    let is_wanted = |case: &&'a Case| {
        let new = inputs(case)
            .flat_map(identifiers)
            .filter(|word| word[0].is_ascii_alphabetic() && words.insert(*word))
            .count();
        seeds += 1;
        has_probes || new > 0 || seeds < FIRST_SEEDS
    };
    start.corpus =
        small().step_by(small().count() / MOST_TESTS + 1).filter(is_wanted).cloned().collect();
    (start.world, start.scope, start.docs) =
        (reference.world().clone(), suite.manifest.scope.clone(), suite.manifest.docs.clone());
    // The reference keeps to the scope. The search would only repeat the warnings that minting gave of it.
    start.scope.deny_options.clear();
    (start.seed, start.runs) = (options.seed, Some(options.runs.unwrap_or(u64::MAX)));
    Ok(start)
}

/// Runs the search for as long as the options or the size of the suite say.
pub(super) fn run(
    search: &mut Search<'_>,
    start: &Start,
    tests: usize,
    options: &Options,
    watch: &Watch,
) -> Result<Vec<Witness>> {
    let (tests, mut witnesses) = (tests.min(MOST_TESTS) as u64, Vec::new());
    let is_done = |search: &Search<'_>| {
        let has_worked = search.probed().is_none() || search.work() >= tests * WORK_PER_TEST;
        options.runs.is_none()
            && search.runs() > start.corpus.len() as u64 + tests / 4
            && has_worked
    };
    while !is_done(search)
        && let Some(found) = search.round(&Witnesses, Default::default())?
    {
        witnesses.extend(found);
        watch.status(&format!("checking, with a search of its own: {}", search.status()));
    }
    watch.go_on("the check")?;
    Ok(witnesses)
}
