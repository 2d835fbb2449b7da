//! Small defects planted in a module, to measure how many a suite would catch.

pub(super) mod omissions;
mod plumbing;

use std::fmt;
use std::sync::Arc;

use super::executable::{Executable, Switch};
use super::parsed::Parsed;
use super::probed::table_of;
use super::rewrite::Variant;
use super::rewrite::faults::{Fault, PLACE_BITS, Place, other_scale};
use super::rewrite::tables::STRIDE;
use super::{Source, blocks};
use crate::{Case, Error, Result, Run, World};

/// A place where a defect can be planted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefectSite {
    pub function: u32,
    /// The offset of its instruction in the module.
    pub offset: u32,
    /// Edges of [`Probed`](super::Probed). A run that takes none of them cannot show the defect.
    pub edges: Arc<[u32]>,
    pub defect: Defect,
}

/// A small change to one instruction, or an omission. It displays as a short description.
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
    /// A function returns at once.
    EmptyFunction,
    /// The case of a switch at this index falls to the default.
    LostArm(u32),
    /// Nothing is ever found equal to this constant.
    MissedCase(i64),
    /// A flag is not set, or a global variable is not stored.
    LostSetting,
    /// This constant becomes a scale that is much like it, as 1,024 is like 1,000.
    WrongScale(i64),
    /// This one of [`Trace::entries`](super::Trace::entries) has its lowest bit changed.
    WrongEntry(u32),
}

impl Defect {
    /// Whether something is left out, as opposed to one operator or number being a little off.
    pub fn is_omission(self) -> bool {
        !matches!(self, Self::SwappedOperator { .. } | Self::OffByOne(_) | Self::NegatedBranch)
    }
}

impl DefectSite {
    /// If this site reads a table, a site for each of `entries` that lies in it. They ascend.
    pub fn at_entries(&self, entries: &[u32]) -> Option<Vec<Self>> {
        let Defect::WrongEntry(any) = self.defect else { return None };
        let start = entries.partition_point(|&entry| table_of(entry) < table_of(any));
        let own = entries[start..].iter().take_while(|&&entry| table_of(entry) == table_of(any));
        Some(own.map(|&entry| Self { defect: Defect::WrongEntry(entry), ..self.clone() }).collect())
    }

    fn place(&self) -> Place {
        Place { offset: self.offset, is_omission: self.defect.is_omission() }
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SwappedOperator { from, to } => write!(f, "`{from}` becomes `{to}`"),
            Self::OffByOne(value) => write!(f, "{value} becomes {}", value.wrapping_add(1)),
            Self::NegatedBranch => f.write_str("a branch is negated"),
            Self::EmptyFunction => f.write_str("the function does nothing"),
            Self::LostArm(index) => write!(f, "case {index} of a switch falls to the default"),
            Self::MissedCase(value) => write!(f, "the case of {value} is missing"),
            Self::LostSetting => f.write_str("a setting is never stored"),
            Self::WrongScale(value) => {
                write!(f, "the scale {value} becomes {}", other_scale(value).unwrap_or(value))
            }
            Self::WrongEntry(_) => f.write_str("an entry of a table is wrong"),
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
    /// In order. The module knows each by its index.
    places: Vec<Place>,
    /// The module with probes, whose snapshots show what code the initializer runs. `None` if it has none.
    probed: Option<Executable>,
}

impl Planted {
    pub(super) fn new(source: &Arc<Source>, sites: &[DefectSite]) -> Result<Self> {
        let mut places: Vec<Place> = sites.iter().map(DefectSite::place).collect();
        places.sort_unstable();
        places.dedup();
        if places.len() >= (1 << PLACE_BITS) - 1 {
            return Err(Error::Harness(format!("{} defects are too many to plant", places.len())));
        }
        let executable = Executable::new(source.clone(), Variant::Planted(places.clone()));
        let warms = executable.prepare()?.warms;
        let probed = warms.then(|| Executable::new(source.clone(), Variant::Probed));
        Ok(Self { executable, places, probed })
    }

    /// Runs one case with the defect of one of the sites that were planted.
    ///
    /// A defect often makes a loop endless, so give the world little more fuel than the case needs.
    pub fn run(&self, case: &Case, world: &World, site: &DefectSite) -> Result<Run> {
        let missing = |_| Error::Harness(format!("no defect was planted at {:#x}", site.offset));
        let number = self.places.binary_search(&site.place()).map_err(missing)? as u32;
        let detail = match site.defect {
            Defect::LostArm(index) => index,
            Defect::WrongEntry(entry) => entry % STRIDE,
            _ => 0,
        };
        let is_early = self.may_be_early(case, world, site)?;
        let switch = Switch { number: detail << PLACE_BITS | number, is_early };
        let mut run = self.executable.run(case, world, Some(switch), None)?;
        // Budgets go by this. Whether a rare kind of case has an image may depend on the threads.
        if run.usage.spared_fuel > 0 && self.may_be_early(&Case::default(), world, site)? {
            run.usage.spared_fuel = 0;
        }
        Ok(run)
    }

    fn may_be_early(&self, case: &Case, world: &World, site: &DefectSite) -> Result<bool> {
        let Some(probed) = &self.probed else { return Ok(true) };
        let Some(snapshot) = probed.snapshot(case, world)? else { return Ok(true) };
        let counters = probed.prepare()?.counters().start;
        let was_taken = |&edge: &u32| snapshot.probes.has_word(counters + edge as usize * 4);
        Ok(site.edges.is_empty() || site.edges.iter().any(was_taken))
    }

    /// Runs one case with every defect off, as a control: the run is that of the plain module.
    pub fn run_clean(&self, case: &Case, world: &World) -> Result<Run> {
        self.executable.run(case, world, None, None)
    }
}
