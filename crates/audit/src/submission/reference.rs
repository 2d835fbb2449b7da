//! Sets up the reference that an audit asks, and gathers what it showed to the author.

use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::Interface;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_programs::score::verify_oracle;
use mirrorfuzz_programs::{Opening, Program};
use mirrorfuzz_suite::{Case, Result, Suite};
use rayon::prelude::*;

use super::Options;

/// A catalogue oracle's other build, native or a module. It is confined unless the candidate is not.
pub(super) fn other_build(oracle: &Program, candidate: &Program) -> Option<Program> {
    let entry = oracle.entry()?;
    let spec = if oracle.module().is_some() { format!("{entry}:native") } else { entry.to_owned() };
    let opening = Opening::default().unconfined(!candidate.is_confined());
    Program::open(spec.as_ref(), &opening).ok()
}

/// The suite's reference, in the audit's scope and policy, and with less time for each case.
pub(super) fn open(
    suite: &Suite,
    oracle: &Program,
    other_build: Option<&Program>,
    options: &Options,
) -> Result<Reference> {
    // Against the wrong oracle every honest candidate would look brittle.
    verify_oracle(suite, oracle)?;
    let manifest = &suite.manifest;
    let mut world = manifest.world_for(oracle.name());
    // One changed digit can turn a quick case into an endless one.
    world.limits.fuel = world.limits.fuel.min(1_000_000_000);
    world.limits.time_ms = world.limits.time_ms.min(2_000);
    let scope = options.scope.as_ref().unwrap_or(&manifest.scope);
    let policy = options.policy.as_ref().unwrap_or(&manifest.policy);
    let twin = other_build.filter(|build| build.module().is_none());
    let mut reference = Reference::new(oracle, world)?.with_twin(twin).within(scope, policy);
    reference.learn(&manifest.docs)?;
    Ok(reference)
}

/// All that an honest author was shown: the docs, the visible tests, and the answers to queries.
pub(super) fn shown(suite: &Suite, reference: Option<&Reference>, options: &Options) -> Shown {
    let unknown = Interface::default();
    let interface = reference.map_or(&unknown, Reference::interface);
    let mut shown = Shown::of_suite(suite, interface);
    options.docs.iter().for_each(|doc| shown.add_doc(doc));
    options.queries.iter().flatten().for_each(|case| shown.add_case(case, interface));
    let ask = |query: &Vec<Case>| reference?.run_plan(query).ok();
    let runs: Vec<_> = options.queries.par_iter().filter_map(ask).flatten().collect();
    runs.iter().for_each(|run| shown.add_outcome(&run.outcome));
    shown
}
