//! Runs a Python program on the sandbox's Python, and natively the cases that it cannot finish.
//!
//! The guest's side is in `reference-programs/python`.

mod start;
mod wrapper;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
    pub module: wasm::Module,
    pub native: Box<Executable>,
    /// The paths that a native script would print as something shorter, in order.
    shortened: Vec<String>,
    /// The path of a script that goes by the program's name.
    named: Option<String>,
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
pub(super) fn load(native: Box<Executable>, launch: &Launch, opening: &Opening) -> Result<Runner> {
    match Start::of(launch) {
        Ok(start) => Ok(Runner::Python(Box::new(Sandboxed::new(&start, native, launch, opening)?))),
        Err(reason) if launch.frozen.is_some() => {
            let mut native = native;
            native.add_gap(format!("it runs natively, and not on the sandbox's Python: {reason}"));
            Ok(Runner::Native(native))
        }
        Err(reason) => Err(Error::bad_input(format!(
            "{} cannot run on the sandbox's Python: {reason}",
            launch.name
        ))),
    }
}

impl Sandboxed {
    fn new(
        start: &Start,
        native: Box<Executable>,
        launch: &Launch,
        opening: &Opening,
    ) -> Result<Self> {
        let missing = || Error::no_verdict("this build has no recipe for Python");
        let python = Launch::from_name(ENTRY, opening)?.ok_or_else(missing)?;

        let mut setup = wasm::Setup::default();
        setup.env = load::environment(launch);
        setup.mounts.extend(python.library.iter().map(|it| (it.guest.clone(), it.host.clone())));
        let mut own = load::Mounts::default();
        own.add_script(FOLDER, &start.file, launch, &opening.all_secrets())?;
        let own = own.list;
        if start.is_mentioned() {
            let real = start.folder.to_string_lossy();
            let again = own.iter().map(|(guest, host)| (guest.replacen(FOLDER, &real, 1), host));
            setup.mounts.extend(again.map(|(guest, host)| (guest, host.clone())));
        }
        setup.mounts.extend(own);

        let scratch = Scratch::new()?;
        let file = scratch.path().join("launch");
        store::write_file(&file, &start.launch_file(&python.env))?;
        setup.mounts.push((LAUNCH_FILE.into(), file));

        let wasm = input::read(python.path().ok_or_else(missing)?)?;
        let named = start.named();
        let home = named.as_deref().and_then(|script| Path::new(script).parent());
        let folders = home.into_iter().chain([Path::new(FOLDER)]);
        Ok(Self {
            module: wasm::Module::new(engine()?, wasm, setup)?,
            native,
            shortened: folders.map(|folder| format!("{}/", folder.display())).collect(),
            named,
            _launch_file: scratch,
        })
    }

    /// Runs a case in the sandbox, and again natively if it wanted more than the sandbox has.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        let mut roomy = world.clone();
        let fuel = world.limits.fuel.max(world.limits.time_ms.saturating_mul(FUEL_PER_MS));
        roomy.limits.fuel = fuel.saturating_add(FUEL_TO_START);
        let mut run = self.module.run(case, &roomy)?;
        // With its longer pointers, a native Python would run out of memory too.
        let is_cut_short =
            matches!(run.outcome.end, End::Trap(_) | End::Limit(Limit::Fuel | Limit::Depth));
        if !(is_cut_short || run.usage.unsupported || run.usage.missed_system) {
            if let Some(script) = &self.named {
                let name = Path::new(&world.name).file_name().unwrap_or_default();
                run.outcome.replace(script.as_bytes(), name.as_bytes());
            }
            self.shortened.iter().for_each(|folder| run.outcome.replace(folder.as_bytes(), b""));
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
