//! Runs a Python program on the sandbox's Python, and natively the cases that it cannot finish.
//!
//! The guest's side is in `reference-programs/python`.

mod start;
mod wrapper;

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use mirrorfuzz_oracle::native::{Executable, Scratch};
use mirrorfuzz_oracle::{Limit, Run, wasm};
use mirrorfuzz_suite::text::one_line;
use mirrorfuzz_suite::{Case, End, Error, Result, World, input, store};

use self::start::{FOLDER, Start};
use super::launch::Launch;
use super::{Opening, Runner, engine, load};
use crate::catalogue::{self, Recipe, State, Target};

const ENTRY: &str = "python";
const LAUNCH_FILE: &str = "/mirrorfuzz/launch";

/// The least fuel for each millisecond of the time limit, as in the default limits. A case that needs
/// more gets its time natively, so more fuel would only make each endless loop dearer.
const FUEL_PER_MS: u64 = 1_000_000;

/// Fuel on top of that, for the interpreter's start and for compiling some 10,000 lines.
const FUEL_TO_START: u64 = 4_000_000_000;

pub(super) struct Sandboxed {
    pub native: Box<Executable>,
    start: Start,
    /// The catalogue's entry.
    python: Launch,
    /// All but the launch file, and the link by which a script is started.
    setup: wasm::Setup,
    /// One for each name that the program has gone by.
    guests: Mutex<BTreeMap<String, Arc<Guest>>>,
}

struct Guest {
    module: wasm::Module,
    /// The paths that a native script would print as something shorter, each with that.
    renames: Vec<(String, String)>,
    _launch_file: Scratch,
}

/// Fails unless the sandbox's Python is built, by this version's recipe, since the two share the
/// launch file. That is the user's to mend, and no candidate's fault.
pub(super) fn check_built() -> Result<()> {
    catalogue::find(ENTRY)?;
    match catalogue::state(&Recipe::open(ENTRY.as_ref())?, Target::Module)? {
        State::Built => Ok(()),
        _ => Err(Error::bad_input("python is out of date; run `mirrorfuzz build python`")),
    }
}

/// A submission that does more than start a Python stays native, since a score is owed to it.
pub(super) fn load(
    mut native: Box<Executable>,
    launch: &Launch,
    opening: &Opening,
) -> Result<Runner> {
    match Start::of(launch) {
        Ok(start) => Ok(Runner::Python(Box::new(Sandboxed::new(start, native, launch, opening)?))),
        Err(reason) if launch.frozen.is_some() => {
            native.add_gap(format!("it runs natively, and not on the sandbox's Python: {reason}"));
            Ok(Runner::Native(native))
        }
        Err(reason) => Err(Error::bad_input(format!(
            "{} cannot run on the sandbox's Python: {reason}",
            launch.name
        ))),
    }
}

/// What `tracer.py` needs in order to start a program, if that is a Python script.
pub(super) fn start_for_tracing(launch: &Launch) -> Option<String> {
    Start::of(launch).ok()?.for_tracing(launch.args.len())
}

impl Sandboxed {
    fn new(
        start: Start,
        native: Box<Executable>,
        launch: &Launch,
        opening: &Opening,
    ) -> Result<Self> {
        let python = Launch::from_name(ENTRY, opening)?.ok_or_else(no_python)?;
        let mut setup = wasm::Setup::default();
        setup.env = load::environment(launch);
        setup.mounts.extend(python.library.iter().map(|it| (it.guest.clone(), it.host.clone())));
        let mut own = load::Mounts::default();
        own.add_script(FOLDER, &start.file, launch, &opening.all_secrets())?;
        if start.is_mentioned() {
            let real = start.folder.to_string_lossy();
            let again =
                own.list.iter().map(|(at, host)| (at.replacen(FOLDER, &real, 1), host.clone()));
            setup.mounts.extend(again);
        }
        setup.mounts.extend(own.list);
        Ok(Self { native, start, python, setup, guests: Mutex::default() })
    }

    fn guest(&self, name: &str) -> Result<Arc<Guest>> {
        let mut guests = self.guests.lock().unwrap_or_else(PoisonError::into_inner);
        if !guests.contains_key(name) {
            guests.insert(name.to_owned(), self.new_guest(name)?.into());
        }
        Ok(guests[name].clone())
    }

    /// As natively, a script is started through a link of the program's name, unless a file has that.
    fn new_guest(&self, name: &str) -> Result<Guest> {
        let (mut setup, mut renames, mut link) = (self.setup.clone(), Vec::new(), None);
        let name = Path::new(name).file_name().and_then(|name| name.to_str());
        if let Some((script, name)) = self.start.named().zip(name) {
            let home = script.rsplit_once('/').unwrap_or_default().0;
            if self.start.file.with_file_name(name).symlink_metadata().is_ok() {
                renames.push((script.to_owned(), name.to_owned()));
            } else {
                open_up(&mut setup.mounts, home);
                setup
                    .mounts
                    .push((link.insert(format!("{home}/{name}")).clone(), self.start.file.clone()));
                renames.push((format!("{home}/"), String::new()));
            }
        }
        renames.push((format!("{FOLDER}/"), String::new()));

        let scratch = Scratch::new()?;
        let file = scratch.path().join("launch");
        store::write_file(&file, &self.start.launch_file(&self.python.env, link.as_deref()))?;
        setup.mounts.push((LAUNCH_FILE.into(), file));
        let wasm = input::read(self.python.path().ok_or_else(no_python)?)?;
        Ok(Guest {
            module: wasm::Module::new(engine()?, wasm, setup)?,
            renames,
            _launch_file: scratch,
        })
    }

    /// Runs a case in the sandbox, and again natively if it wanted more than the sandbox has.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        let mut roomy = world.clone();
        let fuel = world.limits.fuel.max(world.limits.time_ms.saturating_mul(FUEL_PER_MS));
        roomy.limits.fuel = fuel.saturating_add(FUEL_TO_START);
        let guest = self.guest(&world.name)?;
        let mut run = guest.module.run(case, &roomy)?;
        // With its longer pointers, a native Python would run out of memory too.
        let is_cut_short =
            matches!(run.outcome.end, End::Trap(_) | End::Limit(Limit::Fuel | Limit::Depth));
        if !(is_cut_short || run.usage.unsupported || run.usage.missed_system) {
            for (old, new) in &guest.renames {
                run.outcome.replace(old.as_bytes(), new.as_bytes());
            }
            return Ok(run);
        }
        let said = one_line(run.outcome.stderr.rsplit(|&byte| byte == b'\n').next().unwrap_or(&[]));
        let sought = if run.usage.missed_system { ", after seeking a system file" } else { "" };
        tracing::debug!("a case is run again natively{sought}; {}: {said}", run.outcome.end);
        // The candidate chose to leave the sandbox, so that must not spare it a verdict.
        let mut run = self.native.run(case, world).unwrap_or_else(|error| {
            tracing::debug!("a case could not be run again natively: {error}");
            run.outcome.end =
                End::Trap("needs a native run, which this machine cannot give".into());
            run
        });
        run.usage.went_native = true;
        Ok(run)
    }
}

fn no_python() -> Error {
    Error::no_verdict("this build has no recipe for Python")
}

/// Mounts the entries of each folder on the way to `home` one by one, so that another fits beside them.
/// As in a whole mount, a link that leads out of it is left out.
fn open_up(mounts: &mut Vec<(String, PathBuf)>, home: &str) {
    while let Some(at) = mounts.iter().position(|(guest, _)| Path::new(home).starts_with(guest)) {
        let (guest, host) = mounts.swap_remove(at);
        let mount = |entry: DirEntry| {
            let real = entry.path().canonicalize().ok()?;
            let is_inside = real.starts_with(&host) && (real.is_dir() || real.is_file());
            is_inside.then_some((format!("{guest}/{}", entry.file_name().to_str()?), real))
        };
        mounts.extend(host.read_dir().into_iter().flatten().flatten().filter_map(mount));
    }
    mounts.sort();
}
