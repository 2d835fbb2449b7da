//! The oracle as every command sees it.
//!
//! A [`Reference`] alone answers four questions, so that minting, fuzzing, checking, curating and
//! auditing cannot disagree: what a case did (here), whether it may be a test (`screen`, `scope`, `accident`,
//! `today`, `lacking`), which features it uses (`label`), and what its variations are (`vary`, `dual`, `variants`, `resize`).

mod accident;
mod dual;
mod label;
mod lacking;
mod resize;
mod scope;
mod screen;
mod today;
mod value;
mod variants;
mod vary;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use accident::Accident;
pub use dual::{Duals, suits_a_dummy};
pub use lacking::{is_beyond_wasi, or_lacking, what_is_lacking};
use mirrorfuzz_oracle::Run;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Error, Limits, Result, Scope, Suite, World};
pub use resize::{Measure, Resizing};
pub use screen::{Screen, Screened};
pub use value::edit_texts;
pub use variants::{Variant, Variants};

use crate::interface::Interface;

/// An oracle with its world, interface, scope and twin.
pub struct Reference {
    oracle: Program,
    /// A native build of the oracle, which must agree with it.
    twin: Option<Program>,
    world: World,
    scope: Scope,
    policy: Policy,
    /// A search adds to it what its runs show.
    pub interface: Interface,
    probed: OnceLock<Result<Option<Probes>>>,
}

impl Reference {
    /// A reference that knows nothing of the program's interface yet, and has all of it in scope.
    pub fn new(oracle: &Program, world: World) -> Result<Self> {
        oracle.check_built()?;
        let (scope, policy, interface, probed) = Default::default();
        Ok(Self { oracle: oracle.clone(), twin: None, world, scope, policy, interface, probed })
    }

    /// The reference of a suite: in its world, scope and policy, and knowing its docs.
    pub fn of_suite(oracle: &Program, suite: &Suite) -> Result<Self> {
        let manifest = &suite.manifest;
        let reference = Self::new(oracle, manifest.world_for(oracle.name()))?;
        let mut reference = reference.within(&manifest.scope, &manifest.policy);
        reference.learn(&manifest.docs)?;
        Ok(reference)
    }

    /// The same, held to a scope, and comparing outcomes by a policy.
    #[must_use]
    pub fn within(self, scope: &Scope, policy: &Policy) -> Self {
        Self { scope: scope.clone(), policy: policy.clone(), ..self }
    }

    /// The same, refusing the cases on which a native build does something else.
    #[must_use]
    pub fn with_twin(self, twin: Option<&Program>) -> Self {
        Self { twin: twin.cloned(), ..self }
    }

    /// The same, taking the program to have this interface.
    #[must_use]
    pub fn with_interface(self, interface: Interface) -> Self {
        Self { interface, ..self }
    }

    /// Learns the interface from the program's help and strings, and from `docs`.
    pub fn learn(&mut self, docs: &BTreeMap<String, String>) -> Result<()> {
        let docs: Vec<&str> = docs.values().map(String::as_str).collect();
        self.interface = Interface::learn(&self.oracle, &self.strict_world(), &docs)?;
        Ok(())
    }

    pub fn oracle(&self) -> &Program {
        &self.oracle
    }

    /// The world of its tests, with their full limits.
    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The world with the [strict limits](Self::strict_limits).
    pub(crate) fn strict_world(&self) -> World {
        let mut world = self.world.clone();
        world.limits = self.strict_limits();
        world
    }

    /// Limits that leave an honest rewrite plenty of room above whatever meets them.
    pub(crate) fn strict_limits(&self) -> Limits {
        let mut limits = self.world.limits;
        let Limits { fuel, depth, memory, output, file_bytes, files, time_ms, .. } = &mut limits;
        (*fuel, *time_ms, *memory) = (*fuel / 4, *time_ms / 4, *memory / 2);
        (*depth, *output, *file_bytes, *files) =
            (*depth / 8, *output / 8, *file_bytes / 8, *files / 8);
        limits
    }

    /// What the untouched oracle does with a case, [if it can be given that](or_lacking).
    pub fn run(&self, case: &Case) -> Result<Run> {
        or_lacking(case, self.oracle.run(case, &self.world))
    }

    /// What it does in each step of a plan.
    pub fn run_plan<'c>(&self, cases: impl IntoIterator<Item = &'c Case>) -> Result<Vec<Run>> {
        self.oracle.run_plan(cases, &self.world)
    }

    /// The oracle with coverage probes, if it can have any. A module is compiled when it is first asked for.
    pub fn probed(&self) -> Result<Option<&Probes>> {
        let compile = || self.oracle.probes();
        self.probed.get_or_init(compile).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// Whether its probes are in another build, whose outcomes only the untouched oracle can bear out.
    pub fn has_probed_copy(&self) -> bool {
        self.oracle.module().is_none() && matches!(self.probed(), Ok(Some(_)))
    }

    /// What it does with a case under the limits of `world`. Its probes leave their edges in `trace`.
    pub fn trace(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        match self.probed()? {
            Some(probed) => or_lacking(case, probed.run(case, world, trace)),
            None => {
                let run = or_lacking(case, self.oracle.run(case, world))?;
                trace.read_stdin = !run.usage.left_stdin;
                Ok(run)
            }
        }
    }

    /// The edges that a case takes, in order. There are none without probes.
    pub fn edges(&self, case: &Case) -> Result<Vec<u32>> {
        let mut trace = Trace::default();
        self.probed()?.map(|probed| probed.run(case, &self.world, &mut trace)).transpose()?;
        Ok(trace.edges())
    }
}
