//! Small defects planted in a module, to measure how many a suite would catch.

mod plumbing;

use std::fmt;
use std::sync::Arc;

use super::executable::Executable;
use super::parsed::Parsed;
use super::rewrite::Variant;
use super::rewrite::faults::Fault;
use super::{Source, blocks};
use crate::{Case, Error, Result, Run, World};

/// A place where a defect can be planted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefectSite {
    pub function: u32,
    /// The offset of its instruction in the module, which identifies it.
    pub offset: u32,
    /// Edges of [`Probed`](super::Probed). A run that takes none of them cannot show the defect.
    pub edges: Arc<[u32]>,
    pub defect: Defect,
}

/// A small change to one instruction. It displays as a short description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Defect {
    /// One operator takes the place of another, such as `<=` of `<`.
    SwappedOperator {
        /// The operator that was there.
        from: &'static str,
        /// The one that replaces it.
        to: &'static str,
    },
    /// This constant becomes greater by one.
    OffByOne(i64),
    /// A branch goes the other way.
    NegatedBranch,
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SwappedOperator { from, to } => write!(f, "`{from}` becomes `{to}`"),
            Self::OffByOne(value) => write!(f, "{value} becomes {}", value.wrapping_add(1)),
            Self::NegatedBranch => f.write_str("a branch is negated"),
        }
    }
}

pub(super) fn sites(module: &Parsed) -> Result<Vec<DefectSite>> {
    let mut sites = Vec::new();
    let filter = plumbing::Filter::new(module);
    blocks::walk(module, |function, code, blocks| {
        let is_plumbing = filter.apply(&code.ops);
        for block in blocks {
            let edges: Arc<[u32]> = block.edges.into();
            for at in block.ops.filter(|&at| !is_plumbing[at]) {
                let defect = match Fault::of(&code.ops[at]) {
                    Some(Fault::Swap { from, to, .. }) => Defect::SwappedOperator { from, to },
                    Some(Fault::Increment(_, value)) => Defect::OffByOne(value),
                    Some(Fault::Negate) => Defect::NegatedBranch,
                    None => continue,
                };
                let offset = code.offsets[at] as u32;
                sites.push(DefectSite { function, offset, edges: edges.clone(), defect });
            }
        }
    })?;
    Ok(sites)
}

/// A module that holds many defects, of which each run switches on one.
pub struct Planted {
    executable: Executable,
    /// The number that the module gives to each site, in the caller's order.
    numbers: Vec<u32>,
}

impl Planted {
    pub(super) fn new(source: &Arc<Source>, sites: &[DefectSite]) -> Result<Self> {
        let mut offsets: Vec<u32> = sites.iter().map(|site| site.offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        let number = |site: &DefectSite| offsets.partition_point(|&at| at < site.offset) as u32;
        let numbers = sites.iter().map(number).collect();
        let executable = Executable::new(source.clone(), Variant::Planted(offsets));
        executable.prepare()?;
        Ok(Self { executable, numbers })
    }

    /// Runs one case with the defect at index `which` of the sites that were planted.
    ///
    /// A defect often makes a loop endless, so give the world little more fuel than the case needs.
    pub fn run(&self, case: &Case, world: &World, which: usize) -> Result<Run> {
        let missing = || Error::Harness(format!("no defect {which} was planted"));
        let number = *self.numbers.get(which).ok_or_else(missing)?;
        self.executable.run(case, world, Some(number), None)
    }

    /// Runs one case with every defect off, as a control: the run is that of the plain module.
    pub fn run_clean(&self, case: &Case, world: &World) -> Result<Run> {
        self.executable.run(case, world, None, None)
    }
}
