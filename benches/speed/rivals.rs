//! The other ways to run a case. Each gives the standard output.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mirrorfuzz::{Case, World};
use tempfile::TempDir;
use wasmtime::{Caller, Config, Engine, InstancePre, Linker, Module, Store, Val};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

/// A new folder with a case's files.
pub fn folder_for(case: &Case) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, entry) in &case.files {
        fs::write(folder.path().join(path.to_string()), entry.bytes()).unwrap();
    }
    folder
}

/// Spawns the twin with no confinement, in a folder that is ready.
pub fn native(twin: &Path, folder: &Path, case: &Case, world: &World) -> Vec<u8> {
    spawn(Command::new(twin).current_dir(folder), case, world)
}

/// The `bwrap` command, if there is one and it may make namespaces here.
pub fn find_bubblewrap() -> Option<PathBuf> {
    let bwrap = which("bwrap")?;
    let tried =
        Command::new(&bwrap).args(["--unshare-all", "--ro-bind", "/", "/", "true"]).output();
    tried.ok()?.status.success().then_some(bwrap)
}

pub fn which(tool: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|path| path.is_file())
}

/// Spawns the twin in namespaces of its own, in a folder that is ready.
pub fn bubblewrap(bwrap: &Path, twin: &Path, folder: &Path, case: &Case, world: &World) -> Vec<u8> {
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--ro-bind", "/", "/", "--bind"]).args([folder, folder]);
    spawn(command.current_dir(folder).arg(twin), case, world)
}

fn spawn(command: &mut Command, case: &Case, world: &World) -> Vec<u8> {
    command.args(case.args.iter().map(|arg| OsStr::from_bytes(arg))).env_clear().envs(&world.env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A program may end without reading.
    let _ = child.stdin.take().unwrap().write_all(&case.stdin);
    child.wait_with_output().unwrap().stdout
}

/// WASI's `ENOTTY`.
const NOT_A_TERMINAL: i32 = 59;

/// wasmtime-wasi as it comes, with fuel as the limit, compiled and linked once.
pub struct Stock(InstancePre<WasiP1Ctx>);

impl Stock {
    pub fn new(wasm: &[u8]) -> Self {
        let engine = Engine::new(Config::new().consume_fuel(true)).unwrap();
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(blake3::hash(wasm).to_string());
        // SAFETY: the file holds what an earlier run of this benchmark serialized, if anything.
        let module = unsafe { Module::deserialize_file(&engine, &kept) }.unwrap_or_else(|_| {
            let module = Module::new(&engine, wasm).unwrap();
            fs::write(&kept, module.serialize().unwrap()).unwrap();
            module
        });
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |context| context).unwrap();
        // The calls of our extension do nothing here.
        for import in module.imports().filter(|import| import.module() == "mirrorfuzz") {
            let ty = import.ty().unwrap_func().clone();
            let errno = if import.name() == "fd_terminal_size" { NOT_A_TERMINAL } else { 0 };
            let answer = move |_: Caller<_>, _: &[Val], results: &mut [Val]| {
                results.fill(Val::I32(errno));
                Ok(())
            };
            // A module may import one call twice.
            linker.allow_shadowing(true).func_new("mirrorfuzz", import.name(), ty, answer).unwrap();
        }
        Self(linker.instantiate_pre(&module).unwrap())
    }

    /// Runs a case in a new instance and a new folder.
    pub fn run(&self, case: &Case, world: &World) -> Vec<u8> {
        let (folder, stdout) = (folder_for(case), MemoryOutputPipe::new(1 << 20));
        let mut context = WasiCtxBuilder::new();
        context.arg(&world.name).envs(&Vec::from_iter(&world.env));
        for arg in &case.args {
            context.arg(String::from_utf8_lossy(arg));
        }
        context.stdin(MemoryInputPipe::new(case.stdin.clone())).stdout(stdout.clone());
        context.stderr(MemoryOutputPipe::new(1 << 20)).allow_blocking_current_thread(true);
        context.preopened_dir(folder.path(), "/", FsPerms::ReadWrite).unwrap();
        let mut store = Store::new(self.0.module().engine(), context.build_p1());
        store.set_fuel(world.limits.fuel).unwrap();
        let instance = self.0.instantiate(&mut store).unwrap();
        // An exit comes back as an error; the output shows whether the run was right.
        let _ =
            instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap().call(&mut store, ());
        stdout.contents().into()
    }
}
