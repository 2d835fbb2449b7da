//! WASI preview 1 modules, run under wasmtime on an in-memory host.
//!
//! ```
//! use mirrorfuzz_oracle::wasm::{Module, Runtime, Setup};
//! use mirrorfuzz_oracle::{Case, End, Limit, World};
//!
//! let wasm = wat::parse_str(r#"(module (func (export "_start") (loop (br 0))))"#)?;
//! let module = Module::new(&Runtime::new(None)?, wasm, Setup::default())?;
//! let mut world = World::new("spin");
//! world.limits.fuel = 1_000_000;
//! assert_eq!(module.run(&Case::default(), &world)?.outcome.end, End::Limit(Limit::Fuel));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
pub(crate) mod cache;
mod check;
mod defects;
mod executable;
mod host;
mod instance;
mod lines;
mod parsed;
mod probed;
mod reuse;
mod rewrite;
mod runtime;
mod stock;
mod strings;
mod warm;

use std::path::PathBuf;
use std::sync::Arc;

pub use check::validate;
pub use defects::{Defect, DefectSite, Planted};
pub use lines::{Line, SourceMap};
pub use probed::{Gap, Operands, Probed, Trace, table_of};
pub(crate) use rewrite::faults::other_scale;
pub(crate) use runtime::deterministic_config;
pub use runtime::{Backend, Instances, Options, Runtime, Start};
pub(crate) use strings::StringLog;

use self::executable::Executable;
use self::parsed::Parsed;
use self::rewrite::Variant;
use crate::{Case, Result, Run, World};

/// What a module is given on every run, beside the case.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Setup {
    /// Arguments that go before the case's.
    pub leading_args: Vec<Vec<u8>>,
    /// Variables that go under the world's and the case's.
    pub env: Vec<(Vec<u8>, Vec<u8>)>,
    /// Real folders or files, each seen read-only at an absolute path in the guest.
    pub mounts: Vec<(String, PathBuf)>,
}

/// What all variants of a module share.
struct Source {
    runtime: Runtime,
    wasm: Vec<u8>,
    digest: blake3::Hash,
    fixtures: host::Fixtures,
}

/// A module, ready to run cases from any number of threads.
pub struct Module {
    plain: Executable,
}

impl Module {
    /// Validates a module. It is compiled, or loaded from the cache, no later than its first run.
    pub fn new(runtime: &Runtime, wasm: Vec<u8>, setup: Setup) -> Result<Self> {
        let digest = blake3::hash(&wasm);
        if !runtime.0.knows(&digest) {
            validate(&wasm)?;
        }
        let fixtures = host::Fixtures::new(setup, check::dialect(&wasm))?;
        let source = Source { runtime: runtime.clone(), wasm, digest, fixtures };
        Ok(Self { plain: Executable::new(Arc::new(source), Variant::Plain) })
    }

    /// The same module, which has yet to load its code.
    pub(crate) fn share(&self) -> Self {
        Self { plain: Executable::new(self.plain.source.clone(), Variant::Plain) }
    }

    /// Compiles now what the first run would.
    pub fn prepare(&self) -> Result<()> {
        self.plain.prepare().map(drop)
    }

    /// Runs one case, exactly as a fresh instance would.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        self.plain.run(case, world, None, None)
    }

    /// The fuel that went into the image from which this case can start, or 0 if there is none.
    pub fn image_fuel(&self, case: &Case, world: &World) -> Result<u64> {
        Ok(self.plain.snapshot(case, world)?.map_or(0, |snapshot| snapshot.progress.spent()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.plain.source.wasm
    }

    /// The contents of the data segments, in address order, with neighbours joined.
    pub fn data(&self) -> Vec<Vec<u8>> {
        Parsed::new(self.bytes()).unwrap_or_default().joined_data()
    }

    /// The same program with coverage probes, which this compiles or loads from the cache.
    pub fn probed(&self) -> Result<Probed> {
        Probed::new(&self.plain.source)
    }

    /// The source lines of each edge and instruction, as far as the module's DWARF gives them.
    pub fn source_map(&self) -> Result<SourceMap> {
        SourceMap::new(&Parsed::new(self.bytes())?)
    }

    /// Every place where a defect can be planted, in the order of their offsets.
    ///
    /// Those in libraries are among them. Those that only move the stack or form an address are not.
    pub fn defect_sites(&self) -> Result<Vec<DefectSite>> {
        defects::sites(&Parsed::new(self.bytes())?)
    }

    /// Every place where an omission can be planted. A table has one, which stands for
    /// [each of its entries](DefectSite::at_entries).
    pub fn omission_sites(&self) -> Result<Vec<DefectSite>> {
        defects::omissions::sites(&Parsed::new(self.bytes())?)
    }

    /// The function that reads each table, by [the table's number](table_of).
    pub fn table_readers(&self) -> Result<Vec<u32>> {
        let reads = rewrite::tables::reads(&Parsed::new(self.bytes())?)?;
        Ok(reads.into_iter().map(|(_, function)| function).collect())
    }

    /// The same program with a defect at each of these sites, all behind one switch.
    pub fn planted(&self, sites: &[DefectSite]) -> Result<Planted> {
        Planted::new(&self.plain.source, sites)
    }
}
