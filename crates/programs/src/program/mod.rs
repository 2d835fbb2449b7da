//! Turns what a user names as a PROGRAM into something that runs cases.

mod digest;
mod launch;
mod load;
mod manifest;
mod probes;
mod python;
mod secrets;
mod submission;
mod suites;
mod tracer;
mod twin;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use launch::{Code, Found, Launch};
use mirrorfuzz_oracle::component::Component;
use mirrorfuzz_oracle::native::{Executable, Policy, Scratch, is_in_system};
use mirrorfuzz_oracle::{Confinement, Run, native, wasm};
use mirrorfuzz_suite::results::ProgramKind;
use mirrorfuzz_suite::tree::WorkingFolder;
use mirrorfuzz_suite::{Case, End, Error, Outcome, Result, Step, World, input};
use secrets::Finder;
use submission::Submission;
pub use tracer::{Reach, Tracer};

use crate::cache_dir;
use crate::catalogue::probed_path;

/// An interpreter in the sandbox, on which a candidate can run in place of the system's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runtime {
    /// The catalogue's `python`. A case that needs what it lacks is run again natively.
    Python,
}

/// How a program is opened.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Opening {
    /// Run a native program with no confinement.
    pub unconfined: bool,
    /// More paths that a native program may read, such as a language runtime. Of a submission,
    /// only the build may read an installed copy of the reference that is named here.
    pub allow: Vec<PathBuf>,
    /// Paths that a native program must not read, wherever they lie: the suite, the oracle.
    /// Other suites, results and reports are recognized by their contents.
    pub secrets: Vec<PathBuf>,
    /// The name of the reference, whose installed copies a candidate must not read.
    pub reference: Option<String>,
    /// Take a folder with nothing to run for a submission, which then fails every case.
    pub allow_empty: bool,
    /// Run a script or a submission on this interpreter of the sandbox's.
    pub runtime: Option<Runtime>,
}

impl Opening {
    /// Sets [`unconfined`](#structfield.unconfined).
    pub fn unconfined(self, unconfined: bool) -> Self {
        Self { unconfined, ..self }
    }

    /// Adds to [`allow`](#structfield.allow).
    pub fn allowing(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.allow.extend(paths);
        self
    }

    /// Adds to [`secrets`](#structfield.secrets).
    pub fn hiding(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.secrets.extend(paths);
        self
    }

    /// Sets [`reference`](#structfield.reference).
    pub fn rewrite_of(self, reference: &str) -> Self {
        Self { reference: Some(reference.to_owned()), ..self }
    }

    fn all_secrets(&self) -> Vec<PathBuf> {
        self.secrets.iter().cloned().chain(cache_dir()).collect()
    }

    /// The same, with the secrets that lie in what every native program could read.
    fn with_exposed_secrets(&self) -> Self {
        if self.unconfined {
            return self.clone();
        }
        let finder = Finder::new(&self.all_secrets());
        let allowed = self.allow.iter().flat_map(|path| finder.within(path));
        self.clone().hiding(allowed.chain(finder.near_the_named()))
    }

    /// What is allowed, as a result that is published may say it.
    fn allowed_in_public(&self, for_the_build: &[PathBuf]) -> Vec<String> {
        let describe = |path: PathBuf| {
            let shown = match path.file_name().filter(|_| !is_in_system(&path)) {
                Some(name) if path.components().count() > 2 => format!("…/{}", name.display()),
                _ => path.display().to_string(),
            };
            if for_the_build.contains(&path) { format!("{shown} (build only)") } else { shown }
        };
        let confining = self.allow.iter().filter(|_| !self.unconfined);
        confining.flat_map(|path| path.canonicalize()).map(describe).collect()
    }

    fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        policy.unconfined = self.unconfined;
        policy.allow = self.allow.clone();
        policy.secrets = self.all_secrets();
        policy.reference = self.reference.clone();
        policy
    }
}

/// Something that runs cases, from any number of threads. A clone shares all that is open.
#[derive(Clone)]
pub struct Program {
    name: String,
    spec: String,
    unconfined: bool,
    allowed: Vec<String>,
    digest: Arc<OnceLock<String>>,
    runner: Arc<Runner>,
    /// Missing if a submission did not build.
    launch: Option<Arc<Launch>>,
    submission: Option<Arc<Submission>>,
}

enum Runner {
    Module(wasm::Module),
    /// With the copies that stand in for those of its mounts that hold secrets.
    Component {
        component: Component,
        _copies: Vec<Scratch>,
    },
    Native(Box<Executable>),
    Python(Box<python::Sandboxed>),
    /// A submission that did not build, with its log.
    Failed(String),
}

impl Runner {
    /// What runs a case natively, if any case can be.
    fn executable(&self) -> Option<&Executable> {
        match self {
            Self::Native(executable) => Some(executable),
            Self::Python(python) => Some(&python.native),
            _ => None,
        }
    }
}

/// The one WebAssembly engine of this process, which keeps compiled modules in the cache.
fn engine() -> Result<&'static wasm::Runtime> {
    static RUNTIME: OnceLock<Result<wasm::Runtime>> = OnceLock::new();
    RUNTIME.get_or_init(|| Ok(wasm::Runtime::new(compiled_cache())?)).as_ref().map_err(Error::clone)
}

fn compiled_cache() -> Option<PathBuf> {
    cache_dir().map(|cache| cache.join("compiled"))
}

impl Program {
    /// Opens a module, component, executable, script, `program.toml`, submission, catalogue entry or sample.
    pub fn open(spec: &OsStr, opening: &Opening) -> Result<Self> {
        Self::start(spec.to_string_lossy().into_owned(), launch::find(spec, opening)?, opening)
    }

    /// Opens a module or a component that is already in memory.
    pub fn from_bytes(name: &str, wasm: Vec<u8>) -> Result<Self> {
        let found = Found::Launch(Launch::new(name, Code::Embedded(wasm)));
        Self::start(name.to_owned(), found, &Opening::default()).map_err(|error| error.at(name))
    }

    fn start(spec: String, found: Found, opening: &Opening) -> Result<Self> {
        opening.runtime.map(|Runtime::Python| python::check_built()).transpose()?;
        let mut for_the_build = Vec::new();
        let (runner, launch, submission) = match found {
            Found::Launch(launch) => (load::load(&launch, opening)?, Some(launch), None),
            Found::Submission(origin) => {
                if let Some(path) = opening.allow.iter().find(|path| !path.exists()) {
                    let cause = format!("cannot allow {}: no such path", path.display());
                    return Err(Error::bad_input(cause));
                }
                let submission = Submission::freeze(&origin, opening)?;
                for_the_build = opening.policy().allowed_copies()?;
                let (launch, runner) = submission.build(opening, &for_the_build)?;
                (runner, launch, Some(submission))
            }
        };
        let name = launch.as_ref().map(|launch| launch.name.clone());
        let name = name.or_else(|| submission.as_ref().map(Submission::name)).unwrap_or_default();
        let (unconfined, digest) = (opening.unconfined, Arc::default());
        let is_native = submission.is_some() || runner.executable().is_some();
        let allowed =
            if is_native { opening.allowed_in_public(&for_the_build) } else { Vec::new() };
        let (runner, launch, submission) =
            (runner.into(), launch.map(Arc::new), submission.map(Arc::new));
        Ok(Self { name, spec, unconfined, allowed, digest, runner, launch, submission })
    }

    /// The default `argv[0]`: the program's own name, else the file's stem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the user named, for messages and replay commands.
    pub fn spec(&self) -> &str {
        &self.spec
    }

    /// The blake3 digest, in hex, of all that makes up the program.
    pub fn digest(&self) -> &str {
        match &self.submission {
            Some(submission) => &submission.digest,
            None => self
                .digest
                .get_or_init(|| self.launch.as_deref().map(digest::of_launch).unwrap_or_default()),
        }
    }

    /// A program on a [`Runtime`] is native, since any of its cases may run so.
    pub fn kind(&self) -> ProgramKind {
        match *self.runner {
            Runner::Module(_) => ProgramKind::Module,
            Runner::Component { .. } => ProgramKind::Component,
            Runner::Native(_) | Runner::Python(_) | Runner::Failed(_) => ProgramKind::Native,
        }
    }

    pub fn confinement(&self) -> Confinement {
        match &*self.runner {
            Runner::Module(_) | Runner::Component { .. } => Confinement::Wasm,
            Runner::Native(executable) => executable.confinement(),
            Runner::Python(python) => python.native.confinement(),
            Runner::Failed(_) if self.unconfined => Confinement::None,
            Runner::Failed(_) => native::confinement().unwrap_or(Confinement::None),
        }
    }

    pub fn is_confined(&self) -> bool {
        self.confinement() != Confinement::None
    }

    /// Where that confinement falls short of the usual on this machine, a sentence each.
    pub fn confinement_gaps(&self) -> &[String] {
        self.runner.executable().map_or(&[], Executable::gaps)
    }

    pub fn path(&self) -> Option<&Path> {
        self.launch.as_ref()?.path()
    }

    /// The log of a submission's failed build. Such a program fails every case.
    pub fn build_failure(&self) -> Option<&str> {
        match &*self.runner {
            Runner::Failed(log) => Some(log),
            _ => None,
        }
    }

    /// Runs one case. An error is never the program's doing.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        Ok(match &*self.runner {
            Runner::Module(module) => module.run(case, world)?,
            Runner::Component { component, .. } => component.run(case, world)?,
            Runner::Native(executable) => executable.run(case, world)?,
            Runner::Python(python) => python.run(case, world)?,
            Runner::Failed(_) => {
                // No test expects a trap, whereas some expect any given exit code.
                let end = End::Trap("the build failed".into());
                Run { outcome: Outcome { end, ..Outcome::default() }, ..Run::default() }
            }
        })
    }

    /// Runs the steps of a plan over one file tree; each step's own files are laid over it first.
    pub fn run_plan<'a>(
        &self,
        steps: impl IntoIterator<Item = &'a Case>,
        world: &World,
    ) -> Result<Vec<Run>> {
        self.run_in_turn(steps.into_iter().map(|case| (case, true)), world)
    }

    /// Runs the steps of a test. Where a step expects no modes, as those recorded from a plain WASI
    /// module do, the next one does not see those that the program set either.
    pub fn run_steps(&self, steps: &[Step], world: &World) -> Result<Vec<Run>> {
        let steps = steps.iter().map(|step| (&step.case, step.expected.attributes.is_some()));
        self.run_in_turn(steps, world)
    }

    fn run_in_turn<'a>(
        &self,
        steps: impl Iterator<Item = (&'a Case, bool)>,
        world: &World,
    ) -> Result<Vec<Run>> {
        let (mut steps, mut runs) = (steps.peekable(), Vec::new());
        let mut folder = WorkingFolder::default();
        while let Some((step, carries_modes)) = steps.next() {
            if !runs.is_empty() {
                step.validate()?;
            }
            let start = folder.start(step);
            let mut run = self.run(&start, world)?;
            run.outcome.attributes.take_if(|_| !carries_modes);
            if steps.peek().is_some() {
                folder.keep(start, &run.outcome);
            }
            runs.push(run);
        }
        Ok(runs)
    }
}

#[doc(hidden)]
impl Program {
    /// What [`Opening::allow`] added to its confinement. A path outside the system's folders is cut
    /// to its last part.
    pub fn allowed(&self) -> &[String] {
        &self.allowed
    }

    /// The files and folders that the program's author supplied, without any interpreter.
    ///
    /// For a submission that is its frozen, built copy, which lasts as long as the program is open.
    pub fn own_files(&self) -> Vec<PathBuf> {
        match (&self.submission, &self.launch) {
            (Some(submission), _) => vec![submission.root.clone()],
            (None, Some(launch)) => {
                let mut files = Vec::from_iter(launch.scripts().map(Path::to_owned));
                if files.is_empty() {
                    files.extend(launch.path().map(Path::to_owned));
                }
                files.extend(launch.mounts.iter().map(|mount| mount.host.clone()));
                files
            }
            (None, None) => Vec::new(),
        }
    }

    /// The paths at which it finds its own script and data, which a rewrite would not have.
    pub fn mount_paths(&self) -> Vec<&str> {
        let mounts =
            self.launch.iter().flat_map(|launch| launch.library.iter().chain(&launch.mounts));
        mounts.map(|mount| mount.guest.as_str()).chain([load::SCRIPT_FOLDER]).collect()
    }

    /// The data files that it is given.
    pub fn data_files(&self) -> impl Iterator<Item = PathBuf> {
        let mounts = self.launch.iter().flat_map(|launch| &launch.mounts);
        mounts.flat_map(|mount| input::files_below(&mount.host))
    }

    /// What a candidate must be kept from when this program is its oracle: see [`Opening::secrets`].
    pub fn secrets(&self) -> Vec<PathBuf> {
        match &self.submission {
            Some(submission) => vec![submission.origin.clone(), submission.root.clone()],
            None => {
                let files = self.own_files().into_iter().chain(self.path().map(probed_path));
                files.filter(|path| path.is_file()).collect()
            }
        }
    }

    /// The catalogue entry or sample that this is, if it is one.
    pub fn entry(&self) -> Option<&str> {
        self.launch.as_ref()?.entry.as_deref()
    }

    pub fn module(&self) -> Option<&wasm::Module> {
        match &*self.runner {
            Runner::Module(module) => Some(module),
            _ => None,
        }
    }

    /// Whether its cases are limited by fuel: it is a module, or runs on a [`Runtime`].
    pub fn is_fuelled(&self) -> bool {
        matches!(*self.runner, Runner::Module(_) | Runner::Python(_))
    }

    /// Runs a case as its users would, which for a program on a [`Runtime`] is natively.
    pub fn run_as_installed(&self, case: &Case, world: &World) -> Result<Run> {
        let Runner::Python(python) = &*self.runner else { return self.run(case, world) };
        let mut run = python.native.run(case, world)?;
        run.usage.went_native = true;
        Ok(run)
    }

    /// Fails if this is a submission that did not build, for work that needs it to run.
    pub fn check_built(&self) -> Result<()> {
        let refusal = |log| Error::bad_input(format!("{}: the build failed:\n{log}", self.spec));
        self.build_failure().map(refusal).map_or(Ok(()), Err)
    }
}
