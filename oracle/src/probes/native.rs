//! Runs a native program's probed copy, and turns what it reports into a trace.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::image::Image;
use super::x86;
use crate::native::{Executable, Patch, Probing, Readings};
use crate::wasm::{Defect, DefectSite, Gap, Operands, StringLog, Trace};
use crate::{Case, End, Error, Limit, Result, Run, World, harness};

/// The kinds of record in a log.
const INTEGERS: u8 = 0;
const STRINGS: u8 = 1;

/// About what a module burns from one comparison to the next.
const FUEL_PER_COMPARISON: u64 = 16;

/// Each defect by its address, with its site and the bytes that plant it.
type Sites = BTreeMap<(u32, Defect), (DefectSite, Patch)>;

pub(super) struct Native {
    runner: Arc<Runner>,
    pub image: Image,
    sites: OnceLock<Arc<Sites>>,
}

pub(super) struct Patched {
    runner: Arc<Runner>,
    sites: Arc<Sites>,
}

struct Runner {
    executable: Executable,
    /// Go's runtime has threads from the start, which a copy of its process would lack.
    forks: bool,
}

impl Native {
    pub fn new(plain: &Executable, copy: &Path) -> Result<Self> {
        let file = std::fs::read(copy).map_err(harness("read a probed copy"))?;
        let image = Image::read(file).ok_or_else(|| {
            Error::Harness(format!(
                "{} has no probes; remove it, or build it again",
                copy.display()
            ))
        })?;
        let runner = Runner { executable: plain.with_file(copy)?, forks: !image.is_go }.into();
        Ok(Self { runner, image, sites: OnceLock::new() })
    }

    pub fn run(&self, case: &Case, world: &World, logs: bool, trace: &mut Trace) -> Result<Run> {
        let (run, Readings { hits, log, .. }) =
            self.runner.run(case, world, logs, Patch::default())?;
        *trace = Trace { read_stdin: !run.usage.left_stdin, ..Trace::default() };
        for &[count, low, middle, high] in hits.as_chunks().0 {
            let counter = u32::from_le_bytes([low, middle, high, 0]) as usize;
            let edge = self.image.edge_of_counter.get(counter).copied().flatten();
            trace.hits.extend(edge.filter(|_| count > 0).map(|edge| (edge, count)));
        }
        trace.hits.sort_unstable();
        trace.hits.dedup_by_key(|&mut (edge, _)| edge);
        if logs {
            read_log(&log, case, trace);
        }
        Ok(run)
    }

    pub fn sites(&self, omissions: bool) -> Vec<DefectSite> {
        let sites = self.all_sites().values().map(|(site, _)| site);
        sites.filter(|site| site.defect.is_omission() == omissions).cloned().collect()
    }

    pub fn patched(&self) -> Patched {
        Patched { runner: self.runner.clone(), sites: self.all_sites().clone() }
    }

    fn all_sites(&self) -> &Arc<Sites> {
        self.sites.get_or_init(|| {
            let sites = x86::sites(&self.image).into_iter();
            Arc::new(
                sites.map(|(site, patch)| ((site.offset, site.defect), (site, patch))).collect(),
            )
        })
    }
}

impl Patched {
    pub fn run(&self, case: &Case, world: &World, site: &DefectSite) -> Result<Run> {
        let missing = || Error::Harness(format!("no defect was planted at {:#x}", site.offset));
        let &(_, patch) = self.sites.get(&(site.offset, site.defect)).ok_or_else(missing)?;
        Ok(self.runner.run(case, world, false, patch)?.0)
    }
}

impl Runner {
    /// A probed copy burns fuel as it compares, so a search can tell and stop a dear case without a clock.
    fn run(&self, case: &Case, world: &World, logs: bool, patch: Patch) -> Result<(Run, Readings)> {
        let most_comparisons = world.limits.fuel / FUEL_PER_COMPARISON;
        let probing = Probing { forks: self.forks, logs, most_comparisons, patch };
        let (mut run, readings) = self.executable.run_probed(case, world, probing)?;
        run.usage.fuel = readings.comparisons.min(most_comparisons) * FUEL_PER_COMPARISON;
        if readings.comparisons > most_comparisons {
            run.outcome.end = End::Limit(Limit::Fuel);
        }
        Ok((run, readings))
    }
}

fn read_log(mut log: &[u8], case: &Case, trace: &mut Trace) {
    let mut strings = StringLog::default();
    strings.begin(case);
    while let [kind, first, second, ref rest @ ..] = *log
        && let Some((a, rest)) = rest.split_at_checked(first.into())
        && let Some((b, rest)) = rest.split_at_checked(second.into())
    {
        match (kind, a.try_into(), b.try_into()) {
            (INTEGERS, Ok(a), Ok(b)) => {
                let [a, b] = [a, b].map(i64::from_le_bytes);
                trace.operands.push(Operands::Ints(a, b));
                // The log names no site, so the second operand, which is mostly a constant, stands for it.
                let width = (i128::from(a) - i128::from(b)) as f64;
                trace.gaps.extend((a != b).then_some(Gap {
                    site: b as u32,
                    function: None,
                    width,
                }));
            }
            (INTEGERS, ..) => break,
            (STRINGS, ..) => strings.note_pair((a, b)),
            _ => strings.note_variable(a),
        }
        log = rest;
    }
    trace.gaps.sort_by_key(|gap| gap.site);
    trace.operands.sort_unstable();
    trace.operands.dedup();
    strings.drain(&mut trace.operands, &mut trace.variables);
}
