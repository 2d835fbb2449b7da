//! Rust: a standard library with the shim's edits, compiled into the cache, or else the installed
//! `wasm32-wasip1` target.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::{Error, Result};

use super::shim::Part;
use super::{
    Flags, STACK_BYTES, Target, c, isolate, jobs, library, missing, note_plain, output_of, pin,
    pinned, probes,
};
use crate::catalogue::doctor::install;
use crate::catalogue::log::Log;
use crate::catalogue::shelf::digest;
use crate::catalogue::{folders, mirrors};

const WASI: &str = "wasm32-wasip1";
const ADD_TARGET: &str = "rustup target add wasm32-wasip1";
const ADD_SOURCE: &str = "rustup component add rust-src";

/// The script through which Cargo runs rustc, below the private sysroot.
const WRAPPER: &str = "shim/rustc.sh";

pub struct Rustc {
    pub release: String,
    pub sysroot: PathBuf,
    host: String,
    identity: String,
}

impl Rustc {
    /// The compiler that Cargo would use in `folder`.
    pub fn find(folder: &Path) -> Option<Self> {
        let ask = |args: &[&str]| output_of(Command::new("rustc").args(args).current_dir(folder));
        let (about, sysroot) = (ask(&["-vV"])?, ask(&["--print", "sysroot"])?);
        let field = |key| about.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
        Some(Self {
            release: field("release: ")?,
            host: field("host: ")?,
            identity: digest([&about, &sysroot, &Part::Rust.digest()]),
            sysroot: sysroot.into(),
        })
    }

    pub fn has_target(&self) -> bool {
        self.sysroot.join("lib/rustlib").join(WASI).is_dir()
    }

    pub fn private_folder(&self) -> String {
        format!("rust-{}-{}", self.release, self.identity)
    }

    /// Whether the standard library's source is to be had, and the shim's edits fit it.
    pub fn can_make_target(&self) -> bool {
        match self.own_library() {
            Some(source) => edited(&source).is_some(),
            None => pin(&self.library_pin()).is_some(),
        }
    }

    /// The command that lets it build modules, where [`Self::can_make_target`] is false.
    pub fn remedy(rustc: Option<&Self>) -> &'static str {
        if rustc.is_some_and(|rustc| rustc.own_library().is_some()) {
            ADD_TARGET
        } else {
            ADD_SOURCE
        }
    }

    fn own_library(&self) -> Option<PathBuf> {
        Some(self.sysroot.join("lib/rustlib/src/rust"))
            .filter(|source| source.join("library").is_dir())
    }

    fn library_pin(&self) -> String {
        format!("rust-src-{}", self.release)
    }

    fn private_sysroot(&self, log: &Log) -> Result<PathBuf> {
        log.shelf.toolchain_once(&self.private_folder(), log.watch, |new| {
            let original = self
                .own_library()
                .map_or_else(|| pinned(&self.library_pin(), log), |own| Ok(Some(own)))?;
            let edits = original.as_deref().and_then(edited);
            let (original, edits) = (original.zip(edits))
                .ok_or_else(|| missing("Rust's WASI target", Self::remedy(Some(self))))?;
            let source = new.with_file_name("source");
            folders::copy_tree(&original, &source, |_| true)?;
            for (file, text) in edits {
                folders::write(&source.join("library").join(file), text)?;
            }
            folders::write_all(&new.join("shim"), &Part::Rust.files())?;
            folders::write_script(&new.join(WRAPPER), &Part::Rust.text("rustc.sh"))?;
            let libc = pinned("wasi-libc", log)?.unwrap_or_default().join("lib/wasm32-wasi");
            log.note("compiling Rust's standard library for WASI, once");
            let (built, rustc) = (new.with_file_name("target"), self.sysroot.join("bin/rustc"));
            let mut cargo = Command::new("cargo");
            isolate(&mut cargo)
                .args(["build", "--release", "--locked", "--target", WASI, "--jobs", &jobs()])
                .args(["--features", "compiler-builtins-mem", "--target-dir"])
                .arg(&built)
                .current_dir(source.join("library/sysroot"))
                .env("RUSTC", &rustc)
                .env("RUSTC_WRAPPER", new.join(WRAPPER))
                .env("RUSTC_BOOTSTRAP", "1")
                // Keeps the library's own dependencies distinct from a program's copies of them.
                .env("__CARGO_DEFAULT_LIB_METADATA", "wasi-sysroot");
            let flags = ["-Zforce-unstable-if-unmarked".into(), "-Cembed-bitcode=yes".into()];
            cargo.arg(rustflags(WASI, flags.into_iter().chain(remaps(&source, "/rust"))));
            log.run("compile Rust's standard library", &mut cargo)?;

            let library = new.join("lib/rustlib").join(WASI).join("lib");
            let is_library = |file: &Path| has_extension(file, &["rlib", "rmeta"]);
            folders::copy_tree(&built.join(WASI).join("release/deps"), &library, is_library)?;
            folders::copy_tree(&libc, &library.join("self-contained"), |_| true)?;
            // rustc looks for its linker below the sysroot.
            let host_tools = Path::new("lib/rustlib").join(&self.host);
            std::os::unix::fs::symlink(self.sysroot.join(&host_tools), new.join(&host_tools))
                .map_err(|cause| Error::io("write in", new, &cause))
        })
    }
}

fn edited(source: &Path) -> Option<BTreeMap<PathBuf, String>> {
    library::edited(&Part::Rust.text("edits.toml"), &source.join("library"))
}

/// Makes a copy of a package stand alone. Without a workspace of its own, it would join any that lies
/// above the cache.
pub fn isolate_package(source: &Path) -> Result<()> {
    let manifest = source.join("Cargo.toml");
    let text = input::read(&manifest)?;
    if text.contains_str("[workspace") {
        return Ok(());
    }
    folders::write(&manifest, [&text[..], b"\n[workspace]\n"].concat())
}

/// A command of Cargo's that runs none of a package's code, not even by way of the package's settings.
pub fn cargo_about(subcommand: &str, source: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args([subcommand, "--manifest-path"]).arg(source.join("Cargo.toml")).current_dir("/");
    cargo.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    cargo
}

/// Readies a package in `bench` for a build with no network. Its own settings go, since they can name
/// programs for Cargo and rustup to run.
pub fn vendor(source: &Path, bench: &Path, log: &Log) -> Result<()> {
    let settings = [".cargo", "rust-toolchain", "rust-toolchain.toml"];
    settings.iter().try_for_each(|name| folders::remove(&source.join(name)))?;
    let mut cargo = cargo_about("vendor", source);
    cargo.arg("--respect-source-config").arg(bench.join("vendor"));
    let settings = log.capture("fetch the dependencies", &mut cargo)?;
    folders::write(&bench.join(".cargo/config.toml"), settings)
}

/// `cargo build` in `source`, with function names kept and with no path of this machine in the result.
pub fn cargo(
    target: Target,
    flags: &Flags,
    source: &Path,
    target_dir: &Path,
    bench: &Path,
    log: &Log,
) -> Result<Command> {
    let rustc = Rustc::find(source).ok_or_else(|| missing("Rust", &install("rust")))?;
    log.lend(&rustc.sysroot);
    let triple = if target == Target::Module { WASI } else { &rustc.host };
    let mut cargo = Command::new("cargo");
    isolate(&mut cargo)
        .args(["build", "--release", "--message-format=json-render-diagnostics"])
        .args(["--target", triple, "--jobs", &jobs(), "--target-dir"])
        .arg(target_dir)
        .arg("--config=profile.release.package.\"*\".debug=false")
        .env("CARGO_PROFILE_RELEASE_DEBUG", if flags.lines { "line-tables-only" } else { "false" })
        .env("CARGO_PROFILE_RELEASE_STRIP", if flags.lines { "none" } else { "debuginfo" })
        .envs(flags.probes.then_some(("CARGO_PROFILE_RELEASE_LTO", "off")))
        .envs(flags.opt_level.as_ref().map(|level| ("CARGO_PROFILE_RELEASE_OPT_LEVEL", level)))
        .current_dir(source);
    let mut rust = Vec::new();
    if flags.coverage {
        rust.push("-Cinstrument-coverage".to_owned());
    } else {
        rust.extend(mirrors::cargo_home().iter().flat_map(|home| remaps(home, "/cargo")));
        // One prefix for all entries: a change of flags would compile every dependency again.
        rust.extend(remaps(&log.shelf.work(), "/build"));
        if !source.starts_with(log.shelf.work()) {
            rust.extend(remaps(source, "."));
        }
    }
    if flags.probes {
        rust.extend(probes::FOR_RUSTC.map(String::from));
        let runtime = probes::linker_args(bench, log)?;
        rust.extend(runtime.into_iter().map(|arg| format!("-Clink-arg={arg}")));
    }
    if target == Target::Module {
        rust.push(format!("-Clink-arg=-zstack-size={STACK_BYTES}"));
        let no_shim = rustc.has_target() && !rustc.can_make_target();
        if no_shim {
            let cause = match rustc.own_library() {
                Some(_) => format!("the shim cannot change Rust {}", rustc.release),
                None => format!("`{ADD_SOURCE}` has not been run"),
            };
            note_plain(log, &cause);
        } else {
            let sysroot = rustc.private_sysroot(log)?;
            rust.push(format!("--sysroot={}", sysroot.display()));
            cargo.env("RUSTC_WRAPPER", sysroot.join(WRAPPER));
        }
        if !no_shim || compiles_c(source) {
            let needs = c::Needs { no_shim, ..c::Needs::default() };
            let tools = c::Tools::set_up(target, needs, flags, bench, source, log)?;
            let shim_args = tools.shim.iter().flat_map(|shim| shim.linker_args(Part::Rust));
            rust.extend(shim_args.map(|arg| format!("-Clink-arg={arg}")));
            cargo.env("CC_wasm32_wasip1", tools.folder.join("target-cc"));
            cargo.env("AR_wasm32_wasip1", tools.folder.join("target-ar"));
        }
    }
    cargo.arg(rustflags(triple, rust));
    Ok(cargo)
}

/// The settings that give line tables to the libraries that are parts of `program`, as they are to
/// the package's own code. A command is often a thin front for one of those.
pub fn lines_for_parts_of(program: &str, source: &Path) -> Vec<String> {
    let lock = fs::read_to_string(source.join("Cargo.lock")).unwrap_or_default();
    let names = lock.lines().filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'));
    let parts = BTreeSet::from_iter(names.filter(|name| is_part_of(name, program)));
    let setting =
        |name| format!("--config=profile.release.package.\"{name}\".debug=\"line-tables-only\"");
    parts.into_iter().map(setting).collect()
}

/// Whether a crate is a part of a program, as `tool-core` is of `tool`, and `tool` of `tool-cli`.
pub fn is_part_of(name: &str, program: &str) -> bool {
    let (name, program) = (name.replace('-', "_"), program.replace('-', "_"));
    let rest = name.strip_prefix(program.trim_end_matches("_cli"));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// The command that runs a package's integration tests on what a `build` from [`cargo`] has made.
pub fn tests_of(build: &Command) -> Command {
    let mut cargo = Command::new(build.get_program());
    let mut args = build.get_args().skip(1);
    cargo.args(["test", "--no-fail-fast", "--test", "*"]);
    while let Some(arg) = args.next() {
        if arg == "--bin" {
            args.next();
        } else {
            cargo.arg(arg);
        }
    }
    cargo.envs(build.get_envs().filter_map(|(name, value)| Some((name, value?))));
    cargo.current_dir(build.get_current_dir().unwrap_or(Path::new(".")));
    cargo
}

/// Runs a command from [`cargo`], and returns the programs that it made.
pub fn executables(cargo: &mut Command, log: &Log) -> Result<Vec<PathBuf>> {
    let messages = log.capture("compile", cargo)?;
    let messages =
        messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    Ok(messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from)).collect())
}

/// Whether a build script of the package may call a C compiler.
fn compiles_c(source: &Path) -> bool {
    let lock = fs::read_to_string(source.join("Cargo.lock"));
    let query = ["tree", "--target", WASI, "--edges", "normal,build", "--invert", "cc"];
    lock.map_or(true, |lock| lock.contains("name = \"cc\""))
        && output_of(Command::new("cargo").args(query).current_dir(source))
            .is_some_and(|tree| !tree.is_empty())
}

/// Given as configuration, flags add to a project's own instead of replacing them.
fn rustflags(triple: &str, flags: impl IntoIterator<Item = String>) -> String {
    format!("--config=target.{triple}.rustflags={}", toml::Value::from(Vec::from_iter(flags)))
}

/// Flags that hide a folder, whether it is named through links or not.
fn remaps(folder: &Path, shown: &str) -> Vec<String> {
    let mut names = vec![folder.to_owned()];
    names.extend(folder.canonicalize().ok().filter(|real| real != folder));
    names.iter().map(|name| format!("--remap-path-prefix={}={shown}", name.display())).collect()
}
