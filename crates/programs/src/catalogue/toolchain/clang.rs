//! Finds a clang that makes WebAssembly: wasi-sdk's, the system's, or the one inside zig.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use mirrorfuzz_suite::{Result, store};

use super::{for_this_machine, missing, output_of, pinned, pinned_folder, private_only, which};
use crate::catalogue::doctor::install;
use crate::catalogue::log::Log;
use crate::catalogue::shelf::Shelf;

/// The version that the pinned libraries were compiled with.
pub const OLDEST: u32 = 19;
/// The first to compile `setjmp` to the standard exception instructions, the only ones wasmtime runs.
pub const OLDEST_FOR_SETJMP: u32 = 20;

/// Each tool is a program and its first arguments.
pub struct Clang {
    pub compiler: Vec<OsString>,
    pub linker: Vec<OsString>,
    pub archiver: Vec<OsString>,
    pub major: u32,
}

impl Clang {
    /// The first that is installed, or set up privately, and no older than `oldest`.
    pub fn find(oldest: u32, shelf: Option<&Shelf>) -> Option<Self> {
        let sdks = env::var_os("WASI_SDK_PATH").map(PathBuf::from).into_iter();
        let sdks = sdks.chain(["/opt/wasi-sdk".into()]).map(|sdk| sdk.join("bin/clang"));
        let names =
            ["clang".to_owned()].into_iter().chain((oldest..=30).map(|n| format!("clang-{n}")));
        let homebrew =
            ["/opt/homebrew", "/usr/local"].map(|root| Path::new(root).join("opt/llvm/bin/clang"));
        let installed = (sdks.chain(names.filter_map(which)).chain(homebrew))
            .filter_map(|path| Self::at(&path))
            .chain(which("zig").into_iter().filter_map(|zig| Self::inside_zig(&zig)))
            .take_while(|_| !private_only());
        let private = shelf.zip(Self::private_folder()).map(|(shelf, name)| shelf.toolchain(&name));
        let private =
            private.into_iter().filter_map(|folder| Self::inside_zig(&folder.join("zig")));
        installed.chain(private).find(|clang| clang.major >= oldest)
    }

    /// The name of the private zig's folder, if one is pinned for this machine.
    pub fn private_folder() -> Option<String> {
        pinned_folder(&for_this_machine("zig"))
    }

    pub fn set_up(oldest: u32, log: &Log) -> Result<Self> {
        if let Some(found) = Self::find(oldest, Some(log.shelf)) {
            return Ok(found);
        }
        let zig = pinned(&for_this_machine("zig"), log)?.map(|folder| folder.join("zig"));
        zig.iter().try_for_each(|zig| store::set_mode(zig, 0o755))?;
        zig.and_then(|zig| Self::inside_zig(&zig))
            .ok_or_else(|| missing(&format!("clang {oldest} or later"), &install("clang")))
    }

    /// The folders that hold its tools and their libraries.
    pub fn installations(&self) -> Vec<PathBuf> {
        let tools = [&self.compiler, &self.linker, &self.archiver];
        let tools = tools.into_iter().flat_map(|words| Path::new(&words[0]).canonicalize());
        let parts = ["../lib", "lib"];
        let beside =
            |tool: PathBuf| parts.map(|it| tool.with_file_name(it)).into_iter().chain([tool]);
        tools.flat_map(beside).collect()
    }

    fn at(clang: &Path) -> Option<Self> {
        let major = version(&[clang.into()])?;
        let real = clang.canonicalize().ok()?;
        let tool = |name: &str| {
            let beside = Some(real.with_file_name(name)).filter(|file| store::is_executable(file));
            beside.or_else(|| which(format!("{name}-{major}"))).or_else(|| which(name))
        };
        Some(Self {
            compiler: vec![clang.into()],
            linker: vec![tool("wasm-ld")?.into()],
            // wasm-ld needs no index in an archive, so the system's ar will do.
            archiver: vec![tool("llvm-ar").or_else(|| which("ar"))?.into()],
            major,
        })
    }

    /// zig's own `cc` would bring its own libc, so its clang is called directly.
    fn inside_zig(zig: &Path) -> Option<Self> {
        let tool = |name: &str| vec![OsString::from(zig), name.into()];
        let major = version(&tool("clang"))?;
        let settings = output_of(Command::new(zig).arg("env"))?;
        let library = settings.lines().find(|line| line.contains("lib_dir"))?.rsplit('"').nth(1)?;
        let headers = std::path::absolute(Path::new(library).join("include")).ok()?;
        let compiler = [tool("clang"), vec!["-idirafter".into(), headers.into()]].concat();
        Some(Self { compiler, linker: tool("wasm-ld"), archiver: tool("ar"), major })
    }
}

/// The major version of a clang, if it makes WebAssembly; Apple's does not.
fn version(compiler: &[OsString]) -> Option<u32> {
    let ask = |flag| output_of(Command::new(&compiler[0]).args(&compiler[1..]).arg(flag));
    ask("--print-targets").filter(|targets| targets.contains("wasm32"))?;
    ask("-dumpversion")?.split('.').next()?.parse().ok()
}
