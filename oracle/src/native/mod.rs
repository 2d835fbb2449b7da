//! Native programs, run as confined processes.
//!
//! A case runs in a cell: a private folder and a spawner whose confinement names that folder. Cells
//! are costly to make and cheap to reuse, so a program keeps one for each case that runs at once.

mod carving;
mod cell;
pub(crate) mod clock;
pub(crate) mod folder;
#[cfg(target_os = "linux")]
mod linux;
pub(crate) mod machine;
mod policy;
#[cfg(any(not(target_os = "linux"), test))]
mod portable;
mod probing;
mod reference;
mod refusals;
mod runtime;
mod scene;
mod scratch;
mod script;
mod streams;
mod watch;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

#[doc(hidden)]
pub use carving::{SameFiles, paths_around};
pub(crate) use cell::allow_many_open_files;
use cell::{Cell, Command, Oversight, Purpose};
#[cfg(target_os = "linux")]
use linux as system;
use machine::{Attempt, Owed};
pub use policy::Policy;
use policy::Reach;
#[doc(hidden)]
pub use policy::{is_in_system, private_in};
#[cfg(not(target_os = "linux"))]
use portable as system;
pub(crate) use probing::{Patch, Probing, Readings};
use refusals::{Notes, ShruggedOff};
#[doc(hidden)]
pub use runtime::{begins_as_machine_code, behind_shim};
use scene::{DEVICE_BYTES, Scene, Used};
pub use scene::{Lack, Part};
#[doc(hidden)]
pub use scratch::Scratch;
use script::Script;
#[doc(hidden)]
pub use script::is_script;

use crate::{
    Case, Confinement, End, Error, Limit, Limits, Result, Run, TerminalSize, World, harness,
};

/// The advice that ends each error about confinement.
const TRUST_IT: &str = "; pass --unconfined to run one that you trust";

/// What a native program is given on every run, beside the case.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Setup {
    /// Arguments that go before the case's.
    pub leading_args: Vec<Vec<u8>>,
    /// Variables that go under the world's and the case's.
    pub env: Vec<(Vec<u8>, Vec<u8>)>,
    pub policy: Policy,
}

/// An executable or script, ready to run cases from any number of threads.
pub struct Executable {
    path: PathBuf,
    setup: Setup,
    reach: Reach,
    script: Option<Script>,
    gaps: Vec<String>,
    lacks: Vec<Lack>,
    /// The paths by which it and its files are named, before their links are resolved.
    spelt: Vec<PathBuf>,
    idle: Mutex<Vec<Cell>>,
    shrugged_off: ShruggedOff,
}

/// How one run of a case is made.
#[derive(Clone, Copy)]
struct Way {
    oversight: Oversight,
    /// `HOME` is the temporary folder.
    with_home: bool,
    /// What confinement refuses seems to succeed.
    pretending: bool,
    /// How many runs before it have drained `/dev/urandom`.
    drained: usize,
    /// What is asked of a probed copy.
    probing: Option<Probing>,
}

/// The confinement that this machine offers, or why it offers none.
pub fn confinement() -> Result<Confinement> {
    system::available().map(|()| system::CONFINEMENT).map_err(|reason| {
        Error::Harness(format!("native programs cannot be confined here: {reason}{TRUST_IT}"))
    })
}

/// What of the world this machine cannot give a confined program.
pub fn lacks() -> Result<Vec<Lack>> {
    let policy = Policy { unconfined: confinement().is_err(), ..Policy::default() };
    let purpose = Purpose { oversight: usual_oversight(&policy), is_case: true, spelt: &[] };
    let mut lacks = Cell::new(&Reach::new(&policy)?, None, purpose)?.lacks()?;
    let streams = [
        (Part::Terminal, system::terminal::open(TerminalSize::default()).err()),
        (Part::FullDevice, streams::open_full().err()),
    ];
    let lack = |(part, cause): (_, Option<std::io::Error>)| {
        Some(Lack { part, reason: cause?.to_string() })
    };
    lacks.extend(streams.into_iter().filter_map(lack));
    Ok(lacks)
}

impl Executable {
    /// Works out what the program at `path` may read, and proves that it can be confined to that.
    ///
    /// The file is readable only if the policy says so. One that cannot be started is no error:
    /// each of its runs ends as it would in a shell, with exit 126 or 127.
    pub fn new(path: &Path, setup: Setup) -> Result<Self> {
        let path = std::path::absolute(path).map_err(harness("find the current folder"))?;
        let mut reach = Reach::for_program(&setup.policy, &path)?;
        let script = Script::read(&path, &reach)?;
        reach.own.extend(script.iter().map(|script| script.links_folder().to_owned()));
        let runner = script.as_ref().map(|script| script.command("")).transpose()?;
        let runner = runner.map_or_else(|| path.clone(), |command| command.path);
        let spelt = spelt_in(&setup.policy, &reach, &path, &runner);
        let oversight = usual_oversight(&setup.policy);
        let mut cell =
            Cell::new(&reach, None, Purpose { oversight, is_case: true, spelt: &spelt })?;
        let lacks = cell.lacks()?;
        // Whoever asks for no confinement has been told what goes with it.
        let unasked = lacks.iter().filter(|_| reach.confined).map(Lack::to_string);
        let gaps = reach.gaps.iter().cloned().chain(cell.gaps()).chain(unasked).collect();
        let (idle, shrugged_off) = (Mutex::new(vec![cell]), ShruggedOff::default());
        Ok(Self { path, setup, reach, script, gaps, lacks, spelt, idle, shrugged_off })
    }

    pub fn confinement(&self) -> Confinement {
        if self.reach.confined { system::CONFINEMENT } else { Confinement::None }
    }

    /// Where that confinement or the world falls short of the usual on this machine, a sentence each.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    /// Adds a sentence to its [`gaps`](Self::gaps).
    #[doc(hidden)]
    pub fn add_gap(&mut self, gap: String) {
        self.gaps.push(gap);
    }

    /// Runs one case in an empty folder of its own, with empty temporary folders.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        Ok(self.settle(case, world, None)?.0)
    }

    /// Another executable, which is given all that this one is.
    #[doc(hidden)]
    pub fn with_file(&self, path: &Path) -> Result<Self> {
        let mut setup = self.setup.clone();
        setup.policy.own.push(path.canonicalize().map_err(harness("find a program"))?);
        Self::new(path, setup)
    }

    /// Runs one case on a probed copy, by way of its fork server.
    pub(crate) fn run_probed(
        &self,
        case: &Case,
        world: &World,
        probing: Probing,
    ) -> Result<(Run, Readings)> {
        self.settle(case, world, Some(probing))
    }

    fn settle(
        &self,
        case: &Case,
        world: &World,
        probing: Option<Probing>,
    ) -> Result<(Run, Readings)> {
        case.validate()?;
        self.lacks.iter().try_for_each(|lack| lack.check(case))?;
        let Attempt { run, readings, .. } =
            machine::settle(Owed::case(case), || self.attempt(case, world, probing))?;
        Ok((run, readings))
    }

    /// Runs the case, and again if it asked for something that only a new run can be given.
    fn attempt(&self, case: &Case, world: &World, probing: Option<Probing>) -> Result<Attempt> {
        let oversight = usual_oversight(&self.setup.policy);
        let mut way = Way { oversight, with_home: false, pretending: false, drained: 0, probing };
        let mut was_interrupted = false;
        let (mut attempt, notes) = loop {
            let (attempt, notes, used) = self.run_once(case, world, way)?;
            let watching = match way.oversight {
                Oversight::Watching { lookups, handlers } => Some((lookups, handlers)),
                Oversight::Light | Oversight::Redirecting => None,
            };
            if notes.wants_temporary && watching.is_some() {
                way.oversight = Oversight::Redirecting;
            } else if notes.wants_home && !way.with_home {
                way.with_home = true;
            } else if matches!(attempt.run.outcome.end, End::Limit(_)) {
                break (attempt, notes);
            } else if used.drained_device {
                way.drained += 1;
            } else if !notes.interrupted {
                break (attempt, notes);
            } else if let Some((lookups, false)) = watching {
                way.oversight = Oversight::Watching { lookups, handlers: true };
            } else if watching.is_some() && notes.fails_when_interrupted {
                // A program that takes this many signals is better off with few calls waiting for us.
                let unwatched = Way { oversight: Oversight::Light, ..way };
                break (self.run_once(case, world, unwatched)?.0, notes);
            } else if watching.is_some() || std::mem::replace(&mut was_interrupted, true) {
                break (attempt, notes);
            }
        };
        if may_be_oracle(&self.setup.policy) {
            let rerun = |pretending| {
                Ok(self.run_once(case, world, Way { pretending, ..way })?.0.run.outcome)
            };
            let run = &mut attempt.run;
            run.usage.unsupported = run.usage.unsupported
                || notes.wants_person
                || self.lacks(Part::Clock) && scene::shows_today(case, &run.outcome)
                || self.shrugged_off.decided(&notes, &run.outcome, rerun)?;
        }
        Ok(attempt)
    }

    fn lacks(&self, part: Part) -> bool {
        self.lacks.iter().any(|lack| lack.part == part)
    }

    fn run_once(&self, case: &Case, world: &World, way: Way) -> Result<(Attempt, Notes, Used)> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = {
            let mut idle = idle();
            let fitting = idle.iter().rposition(|cell| cell.oversight == way.oversight);
            fitting.map(|index| idle.remove(index))
        };
        let purpose = Purpose { oversight: way.oversight, is_case: true, spelt: &self.spelt };
        let mut cell = spare.map_or_else(|| Cell::new(&self.reach, None, purpose), Ok)?;
        let command = self.command(case, world, &cell, way)?;
        let limits = &world.limits;
        cell.work().fill(case, world)?;
        let (pretending, device_bytes) = (way.pretending, DEVICE_BYTES[way.drained]);
        let scene = Scene { pretending, device_bytes, ..Scene::new(case, world) };
        let (mut attempt, notes, used) = cell.run(command, case, limits, &scene)?;
        (attempt.run.usage.clock, attempt.run.usage.random) = (used.clock, used.random);
        let temporary = cell.temporary_size(limits);
        cell.work().record(&case.files, temporary, limits, &mut attempt.run.outcome)?;
        let outcome = &mut attempt.run.outcome;
        cell.rename_work_in(outcome);
        if self.lacks(Part::Modes) {
            outcome.attributes = None;
        }
        self.script.iter().for_each(|script| script.drop_folder(&world.name, outcome));
        let links = self.script.as_ref().map(Script::links_folder);
        let random = [Some(cell.path()), Some(&self.path), links];
        attempt.run.usage.unsupported = may_be_oracle(&self.setup.policy)
            && random.into_iter().flatten().any(|path| scratch::is_named_in(outcome, path));
        // A folder that has held many files keeps its size, which a low disk cannot spare.
        if !attempt.low_disk && cell.clear() {
            idle().push(cell);
        }
        Ok((attempt, notes, used))
    }

    fn command(&self, case: &Case, world: &World, cell: &Cell, way: Way) -> Result<Command> {
        let mut command = match &self.script {
            Some(script) => script.command(&world.name)?,
            // Under any name but its own, `busybox sed` would take `sed` for an argument.
            None if !self.setup.leading_args.is_empty() && reference::is_multi_call(&self.path) => {
                Command::new(&self.path, policy::name_of(&self.path))
            }
            None if runtime::needs_its_path_as_name(&self.path) => {
                Command::new(&self.path, self.path.as_os_str().as_encoded_bytes())
            }
            None => Command::new(&self.path, world.name.as_bytes()),
        };
        // A shell adds variables of its own anyway. Any other program sees what a module would.
        let temporary = || cell.temporary().as_os_str().as_bytes().to_vec();
        if self.script.as_ref().is_some_and(Script::is_shell) {
            command.env.extend(tool_environment(&self.reach, cell.temporary()));
        } else if self.reach.confined && !cell.serves_tmp_unasked() {
            command.env.insert(b"TMPDIR".to_vec(), temporary());
        }
        let shared = world.environment_over(&self.setup.env, case).into_iter();
        command.env.extend(shared.map(|(key, value)| (key.to_vec(), value.to_vec())));
        let home = command.env.get_mut(&b"HOME"[..]);
        if let Some(home) = home.filter(|home| way.with_home && *home == World::NO_HOME.as_bytes())
        {
            *home = temporary();
        }
        command.args.extend(self.setup.leading_args.iter().chain(&case.args).cloned());
        command.probing = way.probing;
        Ok(command)
    }
}

/// Runs the build script `script` in `folder`, which is all that it may write to but for a
/// temporary home. Its outcome lists no changes.
pub fn build(folder: &Path, script: &Path, policy: &Policy, limits: &Limits) -> Result<Run> {
    // rustup installs below the home folder, where nothing else is readable.
    let home_of = |variable: &str, default: &str| {
        env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(default)))
    };
    let rustup = home_of("RUSTUP_HOME", ".rustup").filter(|folder| folder.is_dir());
    let proxies = home_of("CARGO_HOME", ".cargo").map(|cargo| cargo.join("bin"));
    let mut policy = policy.clone();
    policy.own.push(folder.to_owned());
    policy.allow.extend(rustup.iter().cloned().chain(proxies).filter(|folder| folder.is_dir()));

    let reach = Reach::for_program(&policy, script)?;
    let command = script::build_command(folder, script, &reach);
    let spelt = spelt_in(&policy, &reach, script, &command.path);
    let mut filled_disk = false;
    let mut run = machine::settle(Owed::BUILD, || {
        let purpose = Purpose { oversight: Oversight::Light, is_case: false, spelt: &spelt };
        let mut cell = Cell::new(&reach, Some(folder), purpose)?;
        let mut command = command.clone();
        command.env.extend(build_environment(&reach, cell.temporary(), rustup.as_deref()));
        let (mut attempt, ..) = cell.run(command, &Case::default(), limits, &Scene::default())?;
        // A second run would start from what this one made, so a success stands.
        attempt.is_final = attempt.run.outcome.end.is_success();
        cell.work().measure(&mut attempt.left, limits);
        drop(cell);
        filled_disk =
            attempt.is_final && attempt.low_disk && machine::build_filled_disk(&attempt.left);
        Ok(attempt)
    })?
    .run;
    if filled_disk {
        run.outcome.end = End::Limit(Limit::FileBytes);
    }
    Ok(run)
}

fn build_environment(
    reach: &Reach,
    temporary: &Path,
    rustup: Option<&Path>,
) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let variables = [
        ("HOME", Some(temporary.into())),
        ("LC_ALL", Some("C.UTF-8".into())),
        ("TZ", Some("UTC".into())),
        ("RUSTUP_HOME", rustup.map(OsString::from)),
        ("RUSTUP_TOOLCHAIN", env::var_os("RUSTUP_TOOLCHAIN")),
        ("CARGO_NET_OFFLINE", Some("true".into())),
        ("GOTOOLCHAIN", Some("local".into())),
    ];
    let set =
        variables.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into_vec())));
    tool_environment(reach, temporary).into_iter().chain(set).collect()
}

/// A rewrite is judged by what it does, whatever the reason, so nobody asks what it was refused.
fn may_be_oracle(policy: &Policy) -> bool {
    policy.reference.is_none()
}

fn usual_oversight(policy: &Policy) -> Oversight {
    Oversight::Watching { lookups: may_be_oracle(policy), handlers: false }
}

/// The paths by which a program, the executable that runs it, and what they need are named, before
/// their links are resolved.
fn spelt_in(policy: &Policy, reach: &Reach, program: &Path, runner: &Path) -> Vec<PathBuf> {
    let needed = script::Needs::of(program).commands;
    let lists = [&policy.own, &policy.beside, &policy.allow, &reach.search, &needed];
    let paths = lists.into_iter().flatten().map(PathBuf::as_path).chain([program, runner]);
    paths.filter_map(|path| std::path::absolute(path).ok()).collect()
}

/// What a shell needs to find its tools and to make temporary files.
fn tool_environment(reach: &Reach, temporary: &Path) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let search = env::join_paths(&reach.search).unwrap_or_default();
    [("PATH", search), ("TMPDIR", temporary.into())]
        .map(|(key, value)| (key.into(), value.into_vec()))
        .into()
}
