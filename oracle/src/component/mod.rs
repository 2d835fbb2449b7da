//! WASI preview 2 components, run through wasmtime-wasi.
//!
//! A component gets a fixed clock and random stream, but a real folder and a limit in time, not in
//! fuel. Its verdicts are therefore less portable than a module's.

mod engine;
mod host;
mod police;

use std::path::Path;
use std::sync::Arc;

use host::{Ledger, Reached};
use mirrorfuzz_wasi::Command;
use police::Police;
use wasmtime::Trap;
use wasmtime_wasi::I32Exit;

use crate::native::folder::{Folder, Size};
use crate::native::machine::{self, Attempt, Owed};
use crate::native::{Scratch, allow_many_open_files};
use crate::wasm::Setup;
use crate::{Case, End, Entry, Error, Limit, Result, Run, Source, World, harness};

/// Whether these bytes begin as a component does, and not as a module.
pub fn is_component(wasm: &[u8]) -> bool {
    wasmparser::Parser::is_component(wasm)
}

/// A `wasi:cli/command` component, ready to run cases from any number of threads.
pub struct Component {
    command: Command,
    setup: Setup,
}

impl Component {
    /// Compiles a component, or loads it from the folder `cache`. Its mounts must be folders.
    pub fn new(wasm: &[u8], setup: Setup, cache: Option<&Path>) -> Result<Self> {
        if let Some((_, file)) = setup.mounts.iter().find(|(_, host)| !host.is_dir()) {
            return Err(Error::BadProgram(format!(
                "a component can mount only whole folders, and {} is not one",
                file.display()
            )));
        }
        allow_many_open_files();
        let command = Command::new(&engine::compile(wasm, cache)?).map_err(|cause| {
            Error::BadProgram(format!("this component is not a WASI 0.2 command: {cause:#}"))
        })?;
        Ok(Self { command, setup })
    }

    /// Runs one case in a fresh instance and a folder of its own.
    pub fn run(&self, case: &Case, world: &World) -> Result<Run> {
        case.validate()?;
        check_needs(case)?;
        Ok(machine::settle(Owed::case(case), || self.attempt(case, world))?.run)
    }

    fn attempt(&self, case: &Case, world: &World) -> Result<Attempt> {
        let scratch = Scratch::new()?;
        let folder = Arc::new(Folder::new(scratch.path().join("work"))?);
        folder.fill(case, world)?;
        let ledger = Ledger::new(world.limits);
        let host = ledger.host(case, world, &self.setup, folder.path())?;

        let mut police = Police::new(world.limits);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        let ended = runtime.map_err(harness("start a timer"))?.block_on(async {
            let _ticking = engine::Ticking::start();
            police.follow(self.command.run(host, police.check(Arc::clone(&folder)))).await
        });
        let end = ended.map_or_else(|error| end_of(&error), |success| End::Exit((!success).into()));

        let mut run = ledger.into_run(end);
        run.usage.time = police.time();
        let low_disk = police.saw_low_disk() || folder.is_low_on_disk();
        folder.record(&case.files, Size::default(), &world.limits, &mut run.outcome)?;
        // WASI has no modes.
        run.outcome.attributes = None;
        Ok(Attempt { run, low_disk, ..Attempt::default() })
    }
}

/// Refuses a case that asks for what no component can be given here.
fn check_needs(case: &Case) -> Result<()> {
    let lacking = |why: &str| Err(Error::Lacking(why.into()));
    if case.streams.stdin == Source::File {
        return lacking("a component's standard input cannot be a file");
    }
    // The files are real, and we open them for the guest.
    let denies_owner = |(path, mode): (_, &u32)| {
        let needed =
            if matches!(case.files.get(path), Some(Entry::File(_))) { 0o600 } else { 0o700 };
        mode & needed != needed
    };
    if case.attributes.of(&case.files).modes.iter().any(denies_owner)
        && rustix::process::geteuid().is_root()
    {
        return lacking(
            "a component that root runs cannot be denied a file; score it as another user",
        );
    }
    Ok(())
}

/// Any error from inside a call is the guest's doing: wasmtime-wasi traps on a misused interface.
fn end_of(error: &wasmtime::Error) -> End {
    if let Some(I32Exit(code)) = error.downcast_ref() {
        return End::Exit(*code as u8);
    }
    if let Some(Reached(limit)) = error.downcast_ref() {
        return End::Limit(*limit);
    }
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => End::Limit(Limit::Depth),
        Some(Trap::UnreachableCodeReached) => End::Trap("unreachable".into()),
        Some(trap) => End::Trap(trap.to_string().trim_start_matches("wasm trap: ").into()),
        None => End::Trap("misuse of the host".into()),
    }
}
