//! C++'s library for modules, with exceptions. It is compiled once, from the source that zig carries.
//!
//! Debian's builds have exceptions only from LLVM 23 on, and have WASI's error numbers compiled in.

use std::path::{Path, PathBuf};

use mirrorfuzz_suite::{Error, Result};

use super::c::quote;
use super::{for_this_machine, pinned, shell};
use crate::catalogue::log::Log;
use crate::catalogue::{folders, shelf};

/// The standard instructions, the only ones that wasmtime runs.
const EXCEPTIONS: &str = "-fwasm-exceptions -mllvm -wasm-use-legacy-eh=false";

/// What `__config_site` would say, which zig leaves out. With threads, a program that only takes locks
/// compiles.
const SETTINGS: &str = "ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_MUSL_LIBC HAS_THREADS \
    HAS_THREAD_API_PTHREAD HAS_MONOTONIC_CLOCK HAS_TERMINAL HAS_FILESYSTEM HAS_RANDOM_DEVICE \
    HAS_LOCALIZATION HAS_UNICODE HAS_WIDE_CHARACTERS PSTL_BACKEND_SERIAL \
    HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE";

/// An exception that nothing catches would leave the module, and pass over the program's handler.
const AROUND_MAIN: &str = r#"#include <exception>
extern "C" int __real___main_void();
extern "C" int __wrap___main_void() try {
    return __real___main_void();
} catch (...) {
    std::terminate();
}
"#;

pub struct Library {
    folder: PathBuf,
    /// The compiler's flags, as shell text. They go before those that name libc's headers.
    pub compile_flags: String,
}

impl Library {
    /// Compiles libc++, libc++abi and libunwind into the cache, once for each compiler and shim.
    pub fn set_up(
        compiler: &str,
        version: u32,
        c_flags: &str,
        archiver: &Path,
        log: &Log,
    ) -> Result<Self> {
        let zig = pinned(&for_this_machine("zig"), log)?.ok_or_else(|| {
            Error::no_verdict("no C++ library is pinned for this kind of machine")
        })?;
        let source = quote(zig.join("lib"));
        let settings: String =
            SETTINGS.split_whitespace().map(|it| format!(" -D_LIBCPP_{it}")).collect();
        let compile_flags = format!(
            "{EXCEPTIONS} -D_WASI_EMULATED_PTHREAD{settings} \
             -isystem {source}/libcxx/include -isystem {source}/libcxxabi/include"
        );
        let common = format!("-O2 -w -DNDEBUG -I{source}/libunwind/include -c");
        // The three that are passed over define again what another file does. Makefiles that were
        // written for GCC ask for `-lstdc++`.
        let script = format!(
            "for file in main.cpp {source}/libcxx/src/*.cpp {source}/libcxx/src/filesystem/*.cpp \
                 {source}/libcxx/src/ryu/*.cpp {source}/libcxxabi/src/*.cpp; do
                 case ${{file##*/}} in new.cpp | cxa_noexception.cpp | int128_builtins.cpp) ;;
                 *) printf '%s\\0' \"$file\" ;; esac
             done | xargs -0 -n 1 -P \"$JOBS\" {compiler} {compile_flags} {c_flags} {common} \
                 -std=c++23 -D_LIBCPP_BUILDING_LIBRARY -D_LIBCXXABI_BUILDING_LIBRARY \
                 -DLIBCXX_BUILDING_LIBCXXABI -DLIBC_NAMESPACE=__llvm_libc \
                 -I{source}/libcxx/src -I{source}/libcxx/libc
             {compiler} {EXCEPTIONS} {c_flags} {common} -D_LIBUNWIND_HIDE_SYMBOLS \
                 {source}/libunwind/src/Unwind-wasm.c
             ln -s libc++.a libstdc++.a"
        );
        let name = format!("c++-{}", shelf::digest([&script, AROUND_MAIN, &version.to_string()]));
        let folder = log.shelf.toolchain_once(&name, log.watch, |new| {
            log.note("compiling C++'s library for WASI, once");
            folders::write(&new.join("main.cpp"), AROUND_MAIN)?;
            let script = format!("{script}\n{} rc libc++.a *.o\nrm *.o", quote(archiver));
            log.run("compile C++'s library", &mut shell(&script, new))
        })?;
        Ok(Self { folder, compile_flags })
    }

    /// The compiler's flags for linking, as shell text.
    pub fn link_flags(&self) -> String {
        format!("-L{} -lc++ -lwasi-emulated-pthread -Wl,--wrap=__main_void", quote(&self.folder))
    }
}
