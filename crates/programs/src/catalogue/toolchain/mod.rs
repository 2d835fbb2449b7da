//! Finds a compiler for each language, or sets up a private one in the cache.

pub(super) mod c;
pub(super) mod clang;
mod cpp;
pub(super) mod go;
mod library;
mod probes;
pub(crate) mod rust;
pub(super) mod shim;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mirrorfuzz_oracle::wasm;
use mirrorfuzz_suite::{Error, Result, input, store};
use serde::{Deserialize, Serialize};

use super::log::Log;
use super::source::Source;

/// What Linux gives a program's main thread. A linker's default for WebAssembly is far less.
const STACK_BYTES: u32 = 8 << 20;

/// The two forms in which a program is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// A WASI module.
    Module,
    /// An executable for this machine: the module's twin.
    Native,
}

impl Target {
    pub(crate) fn word(self) -> &'static str {
        if self == Self::Module { "module" } else { "native" }
    }

    pub(super) fn file_name(self, command: &str) -> String {
        if self == Self::Module { format!("{command}.wasm") } else { command.to_owned() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// One of `0`, `1`, `2`, `3`, `s` and `z`.
    pub opt_level: Option<String>,
    /// Keep DWARF line tables. A module built from a recipe always has them.
    pub lines: bool,
    /// Instrument a native build for gcov, llvm-cov or `go tool covdata`.
    pub coverage: bool,
    /// Make a native program's probed copy, in its place.
    pub probes: bool,
}

impl Flags {
    pub(super) fn check(&self, target: Target) -> Result<()> {
        if self.coverage && target == Target::Module {
            return Err(Error::bad_input(
                "--coverage needs --native; any module can be measured as it is",
            ));
        }
        self.opt_level.as_deref().map_or(Ok(()), check_opt_level).map_err(Error::bad_input)
    }
}

pub(super) fn check_opt_level(level: &str) -> Result<(), String> {
    if matches!(level, "0" | "1" | "2" | "3" | "s" | "z") {
        return Ok(());
    }
    Err(format!("`{level}` is no optimization level; use 0, 1, 2, 3, s or z"))
}

/// Checks a module's imports, or makes a twin executable.
pub(super) fn finish(file: &Path, target: Target) -> Result<()> {
    match target {
        Target::Module => Ok(wasm::validate(&input::read(file)?)?),
        Target::Native => store::set_mode(file, 0o755),
    }
}

/// Keeps out of a build the flags that the user's shell has for other work.
pub(super) fn isolate(command: &mut Command) -> &mut Command {
    const FLAGS: &str = "CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBS CPP CPATH C_INCLUDE_PATH \
                         CPLUS_INCLUDE_PATH LIBRARY_PATH CONFIG_SITE MFLAGS GOFLAGS RUSTFLAGS \
                         CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET CARGO_MAKEFLAGS";
    for name in FLAGS.split_whitespace() {
        command.env_remove(name);
    }
    // gnulib's configure stops at one probe when root runs it, as is usual in a container.
    command.env("FORCE_UNSAFE_CONFIGURE", "1");
    command.env("MAKEFLAGS", format!("-j{}", jobs())).env("JOBS", jobs())
}

/// A script that runs in `folder`, and stops at its first failure.
pub(super) fn shell(script: &str, folder: &Path) -> Command {
    let mut shell = Command::new("sh");
    isolate(&mut shell).args(["-ec", script]).current_dir(folder);
    shell
}

fn jobs() -> String {
    rayon::current_num_threads().to_string()
}

/// The first executable of this name on the `PATH`.
pub fn which(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&path).map(|folder| folder.join(name.as_ref()));
    std::path::absolute(candidates.find(|file| store::is_executable(file))?).ok()
}

/// What a command prints, if it succeeds.
pub(crate) fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Whether the user has asked for the pinned compilers even where others are installed.
fn private_only() -> bool {
    env::var_os("MIRRORFUZZ_PRIVATE_TOOLCHAINS")
        .is_some_and(|value| !value.is_empty() && value != "0")
}

/// The name under which a package is pinned for this kind of machine.
fn for_this_machine(package: &str) -> String {
    format!("{package}-{}-{}", env::consts::OS, env::consts::ARCH)
}

fn pin(name: &str) -> Option<Source> {
    toml::from_str::<BTreeMap<String, Source>>(include_str!("pins.toml")).ok()?.remove(name)
}

/// The cache folder of a pinned package, which is named by its hash so that a new pin takes effect.
fn pinned_folder(name: &str) -> Option<String> {
    Some(format!("{name}-{}", pin(name)?.sha256?.get(..8)?))
}

/// Unpacks a pinned package into the cache, the first time. `None` if there is no such pin.
fn pinned(name: &str, log: &Log) -> Result<Option<PathBuf>> {
    let (Some(source), Some(folder)) = (pin(name), pinned_folder(name)) else { return Ok(None) };
    let fill = |new: &Path| {
        let place = log.shelf.toolchain(&folder);
        log.note(&format!("setting up a private {name} in {}", place.display()));
        source.unpack(new, log)
    };
    log.shelf.toolchain_once(&folder, log.watch, fill).map(Some)
}

/// Tells the user that a module is built without the shim, and what follows from that.
fn note_plain(log: &Log, cause: &str) {
    log.note(&format!(
        "{cause}, so this is a plain WASI module: it has WASI's error numbers, no modes, and / for \
         its working folder"
    ));
}

pub(crate) fn missing(what: &str, remedy: &str) -> Error {
    Error::no_verdict(format!("{what} is missing; run `{remedy}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pin_is_a_sound_source() {
        let pins: BTreeMap<String, Source> = toml::from_str(include_str!("pins.toml")).unwrap();
        assert!(pins.contains_key("wasi-libc"));
        pins.values().for_each(|source| source.check().unwrap());
    }
}
