//! Coverage, operands and planted defects, alike for a module and for a native program's probed copy.

mod image;
mod native;
mod x86;

use std::borrow::Cow;
use std::path::Path;

use self::native::{Native, Patched};
use crate::native::Executable;
use crate::wasm::{self, DefectSite, Module, SourceMap, Trace};
use crate::{Case, Result, Run, World};

/// A program that tells which of its edges a case takes. See [`wasm::Probed`] for the terms.
pub struct Probes(Form);

enum Form {
    Module(Box<(Module, wasm::Probed)>),
    Native(Box<Native>),
}

/// A program in which any one of many defects can be switched on.
pub struct Planted(Defects);

enum Defects {
    Module(Box<wasm::Planted>),
    Native(Patched),
}

impl Probes {
    /// Compiles the module with probes, or loads that from the cache.
    pub fn of_module(module: &Module) -> Result<Self> {
        Ok(Self(Form::Module(Box::new((module.share(), module.probed()?)))))
    }

    /// Runs `copy`, which was compiled with counters and our runtime, as `plain` is run.
    /// Its edges are the compiler's blocks. Its outcomes are only as good as those of another build.
    pub fn of_native(plain: &Executable, copy: &Path) -> Result<Self> {
        Ok(Self(Form::Native(Native::new(plain, copy)?.into())))
    }

    pub fn edge_count(&self) -> usize {
        match &self.0 {
            Form::Module(both) => both.1.edge_count(),
            Form::Native(native) => native.image.blocks.len(),
        }
    }

    /// Compiles now what the first run with operands would.
    pub fn prepare_operands(&self) -> Result<()> {
        match &self.0 {
            Form::Module(both) => both.1.prepare_operands(),
            Form::Native(_) => Ok(()),
        }
    }

    /// Runs one case, and fills `trace`, less its operands.
    pub fn run(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        match &self.0 {
            Form::Module(both) => both.1.run(case, world, trace),
            Form::Native(native) => native.run(case, world, false, trace),
        }
    }

    /// Runs one case more slowly, and fills all of `trace`.
    pub fn run_with_operands(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        match &self.0 {
            Form::Module(both) => both.1.run_with_operands(case, world, trace),
            Form::Native(native) => native.run(case, world, true, trace),
        }
    }

    /// The index of the function in which an edge lies. A function's edges follow each other.
    pub fn function_of(&self, edge: u32) -> u32 {
        match &self.0 {
            Form::Module(both) => both.1.function_of(edge),
            Form::Native(native) => native.image.function_of(edge),
        }
    }

    pub fn function_name(&self, function: u32) -> Option<&str> {
        match &self.0 {
            Form::Module(both) => both.1.function_name(function),
            Form::Native(native) => Some(&native.image.functions.get(function as usize)?.name),
        }
    }

    pub fn source_map(&self) -> Result<Cow<'_, SourceMap>> {
        match &self.0 {
            Form::Module(both) => both.0.source_map().map(Cow::Owned),
            Form::Native(native) => Ok(Cow::Borrowed(native.image.source_map())),
        }
    }

    /// Where a slip of one operator or number can be planted. In native code, that takes x86-64.
    pub fn defect_sites(&self) -> Result<Vec<DefectSite>> {
        match &self.0 {
            Form::Module(both) => both.0.defect_sites(),
            Form::Native(native) => Ok(native.sites(false)),
        }
    }

    /// The same for omissions.
    pub fn omission_sites(&self) -> Result<Vec<DefectSite>> {
        match &self.0 {
            Form::Module(both) => both.0.omission_sites(),
            Form::Native(native) => Ok(native.sites(true)),
        }
    }

    pub fn planted(&self, sites: &[DefectSite]) -> Result<Planted> {
        Ok(Planted(match &self.0 {
            Form::Module(both) => Defects::Module(Box::new(both.0.planted(sites)?)),
            Form::Native(native) => Defects::Native(native.patched()),
        }))
    }
}

impl Planted {
    /// Runs one case with the defect of one of the sites that were planted.
    ///
    /// A defect often makes a loop endless, so give the world little more than the case needs.
    pub fn run(&self, case: &Case, world: &World, site: &DefectSite) -> Result<Run> {
        match &self.0 {
            Defects::Module(planted) => planted.run(case, world, site),
            Defects::Native(patched) => patched.run(case, world, site),
        }
    }
}
