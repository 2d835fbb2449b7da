//! Tells which of a program's own lines a case reaches, by its probes or under Python's tracing.

use std::collections::BTreeSet;

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_oracle::native::{Executable, Scratch};
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_oracle::wasm::Trace;
use mirrorfuzz_suite::{Case, Outcome, Result, World, store};

use super::{Program, python};

const SCRIPT: &str = include_str!("python/tracer.py");
/// The variable that tells that script what to start, and the file that it leaves.
const VARIABLE: &str = "MIRRORFUZZ_TRACE";
const REPORT: &str = ".mirrorfuzz-trace";

/// The places in a program that a run has passed. They are finer than lines, so that a condition
/// within a line shows too.
pub type Reach = BTreeSet<Spot>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    Edge(u32),
    /// A file, a line, and an instruction.
    Instruction(String, u32, String),
}

pub enum Tracer {
    Probes(Box<Probes>),
    Python { script: Box<Executable>, start: String, _folder: Scratch },
}

#[doc(hidden)]
impl Program {
    /// `None` unless it has [probes](Self::probes) or is a Python program.
    pub fn tracer(&self) -> Result<Option<Tracer>> {
        if let Some(probes) = self.probes()? {
            return Ok(Some(Tracer::Probes(probes.into())));
        }
        let start = self.launch.as_deref().and_then(python::start_for_tracing);
        let Some((start, native)) = start.zip(self.runner.executable()) else { return Ok(None) };
        let folder = Scratch::new()?;
        let file = folder.path().join("tracer.py");
        store::write_file(&file, SCRIPT.as_bytes())?;
        Ok(Some(Tracer::Python { script: native.with_file(&file)?.into(), start, _folder: folder }))
    }
}

impl Tracer {
    /// `None` if the run left no trace.
    pub fn run(&self, case: &Case, world: &World) -> Result<Option<(Outcome, Reach)>> {
        match self {
            Self::Probes(probes) => {
                let mut trace = Trace::default();
                let run = probes.run(case, world, &mut trace)?;
                Ok(Some((run.outcome, trace.edges().into_iter().map(Spot::Edge).collect())))
            }
            Self::Python { script, start, .. } => {
                let mut case = case.clone();
                case.env.insert(VARIABLE.into(), start.clone().into());
                let mut outcome = script.run(&case, world)?.outcome;
                let report = outcome.changes.remove(&RelPath::new(REPORT)?).flatten();
                let spots: Option<Vec<_>> =
                    report.and_then(|it| serde_json::from_slice(it.bytes()).ok());
                let spot = |(file, line, instruction)| Spot::Instruction(file, line, instruction);
                Ok(spots.map(|spots| (outcome, spots.into_iter().map(spot).collect())))
            }
        }
    }

    /// The file and line of each place, where they are known.
    pub fn lines(&self, reach: &Reach) -> Vec<(String, u32)> {
        let map = match self {
            Self::Probes(probes) => probes.source_map().unwrap_or_default(),
            Self::Python { .. } => Default::default(),
        };
        let lines = |spot: &Spot| match spot {
            Spot::Edge(edge) => {
                let lines = map.lines_of(*edge).iter();
                lines.map(|line| (map.files()[line.file as usize].clone(), line.number)).collect()
            }
            Spot::Instruction(file, line, _) => vec![(file.clone(), *line)],
        };
        reach.iter().flat_map(lines).collect()
    }
}
