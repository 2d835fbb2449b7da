//! The flags and the runtime with which a native program is compiled to report its coverage.

use std::path::Path;
use std::process::Command;

use mirrorfuzz_suite::{Error, Result};

use super::c::{quote, quote_all, system_compiler};
use super::clang::{self, Clang};
use super::output_of;
use crate::catalogue::folders;
use crate::catalogue::log::Log;

/// The functions that compare strings, whose calls `probes.c` logs.
const COMPARING: [&str; 6] = ["strcmp", "strcasecmp", "strncmp", "strncasecmp", "memcmp", "bcmp"];

/// Every block gets a counter, so that each line has one. A switch is compiled to comparisons, of
/// which any one can be planted to fail.
const FOR_CLANG: &str = "-fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp,no-prune \
    -fno-sanitize-link-runtime -fno-jump-tables -fno-lto -gline-tables-only";
pub const FOR_RUSTC: [&str; 9] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
    "-Cllvm-args=-sanitizer-coverage-prune-blocks=0",
    "-Cllvm-args=-min-jump-table-entries=1000000",
    "-Cllvm-args=-max-loads-per-memcmp=0",
    "-Cllvm-args=-max-loads-per-memcmp-opt-size=0",
];

/// Go's own library is left without counters, and ours refers to a name inside it.
pub const FOR_GO: [&str; 3] =
    ["-gcflags=all=-d=libfuzzer", "-gcflags=std=", "-ldflags=-checklinkname=0"];

pub fn go_runtime() -> Result<&'static str> {
    match cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        true => Ok(include_str!("probes.go")),
        false => Err(Error::bad_input("a Go program can have probes only on Linux x86-64")),
    }
}

/// Compiles the runtime in `bench`, and returns the arguments that link it into a program.
pub fn linker_args(bench: &Path, log: &Log) -> Result<Vec<String>> {
    if !cfg!(target_os = "linux") {
        return Err(Error::bad_input("a native program can have probes only on Linux"));
    }
    let (source, object) = (bench.join("probes.c"), bench.join("probes.o"));
    folders::write(&source, include_str!("probes.c"))?;
    let mut compile = Command::new(system_compiler()?);
    compile.args(["-O2", "-fPIC", "-c", "-o"]).args([&object, &source]).current_dir(bench);
    log.run("compile the probes' runtime", &mut compile)?;
    let wrapped = ["main", "_exit", "getenv"].iter().chain(&COMPARING);
    let wraps: String = wrapped.map(|name| format!(",--wrap={name}")).collect();
    // The server binds every symbol once, for all cases.
    Ok(vec![object.display().to_string(), format!("-Wl,-z,now{wraps}")])
}

/// The scripts that stand for `cc` and `c++`. `links` sets the variable of that name.
pub fn compilers(bench: &Path, links: &str, last: &str, log: &Log) -> Result<[String; 2]> {
    let runtime = quote_all(&linker_args(bench, log)?);
    let clang = Clang::set_up(clang::OLDEST, log)?;
    clang.installations().iter().for_each(|folder| log.lend(folder));
    let compiler = quote_all(&clang.compiler);
    // zig's would otherwise compile for musl.
    let machine = output_of(Command::new(system_compiler()?).arg("-dumpmachine"));
    let target = quote(format!("--target={}", machine.unwrap_or_default()));
    let calls = COMPARING.map(|name| format!("-fno-builtin-{name}")).join(" ");
    Ok(["gcc", "g++"].map(|mode| {
        format!(
            "{links}\n\
             for arg; do shift; case $arg in\n\
             -shared) links=no;; -s|-Wl,-s|-Wl,--strip-all) continue;;\n\
             esac; set -- \"$@\" \"$arg\"; done\n\
             [ $links = no ] || set -- \"$@\" -x none {runtime}\n\
             exec {compiler} {target} --driver-mode={mode} -Qunused-arguments \"$@\" {FOR_CLANG} {calls} {last}"
        )
    }))
}
