//! C and C++: wrappers that carry every flag, so that any build system can use them as `cc`.
//!
//! Whichever clang is found, the libc is the pinned one, so a module behaves the same wherever it
//! was built.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use mirrorfuzz_suite::Result;
use mirrorfuzz_suite::text::shell;

use super::clang::{self, Clang};
use super::shim::{Part, Shim};
use super::{Flags, STACK_BYTES, Target, missing, output_of, pinned, probes, which};
use crate::catalogue::doctor::install;
use crate::catalogue::folders;
use crate::catalogue::log::Log;
use crate::catalogue::shelf::digest;

/// Shell that tells from a compiler's arguments whether it is asked to link.
const LINKS: &str = "links=yes\n\
    for arg; do case $arg in -c|-S|-E|-M|-MM|-fsyntax-only|--version) links=no;; esac; done\n\
    [ \"$*\" != -v ] || links=no";

#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub cpp: bool,
    pub setjmp: bool,
    pub no_shim: bool,
}

/// A folder that holds `target-cc`, `target-c++`, `target-ar` and `target-ranlib`.
pub struct Tools {
    pub folder: PathBuf,
    target: Target,
    /// A digest of all that decides what `configure` finds.
    pub identity: String,
    /// The shim that they link, if any.
    pub shim: Option<Shim>,
}

impl Tools {
    pub fn set_up(
        target: Target,
        needs: Needs,
        flags: &Flags,
        bench: &Path,
        source: &Path,
        log: &Log,
    ) -> Result<Self> {
        let folder = bench.join("bin");
        // These come last, and so win over a Makefile's own.
        let level = flags.opt_level.as_deref().unwrap_or(if flags.coverage { "0" } else { "2" });
        let mut last = format!("-O{level} -Wno-error");
        last += &if flags.coverage {
            " --coverage".to_owned()
        } else {
            format!(" -ffile-prefix-map={}=.", quote(source))
        };
        let (identity, shim) = match target {
            Target::Module => write_module_tools(&folder, needs, flags.lines, &last, log)?,
            Target::Native => (write_native_tools(&folder, flags, &last, log)?, None),
        };
        Ok(Self { folder, target, identity, shim })
    }

    /// The tools go by fixed names, which a kept `config.cache` depends on.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [self.folder.as_os_str(), &path].join(OsStr::new(":"));
        let cross = "--host=wasm32-wasi --enable-cross-guesses=risky";
        let configure = if self.target == Target::Module { cross } else { "" };
        let tools = [("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RANLIB", "ranlib")];
        let tools = tools.map(|(name, tool)| (name, format!("target-{tool}").into()));
        tools.into_iter().chain([("PATH", path), ("CONFIGURE_FLAGS", configure.into())]).collect()
    }
}

pub fn native_compiler() -> Option<PathBuf> {
    ["cc", "gcc", "clang"].into_iter().find_map(which)
}

pub(super) fn system_compiler() -> Result<PathBuf> {
    native_compiler().ok_or_else(|| missing("a C compiler", &install("cc")))
}

fn write_native_tools(folder: &Path, flags: &Flags, last: &str, log: &Log) -> Result<String> {
    let cc = system_compiler()?;
    let debug = if flags.lines { "-g1" } else { "-g0" };
    let found = |name: &str| quote(which(name).unwrap_or_else(|| name.into()));
    let [c, cpp] = match flags.probes {
        true => probes::compilers(folder, LINKS, last, log)?,
        false => {
            [quote(&cc), found("c++")].map(|tool| format!("exec {tool} \"$@\" {debug} {last}"))
        }
    };
    write_tool(folder, "cc", &c)?;
    write_tool(folder, "c++", &cpp)?;
    write_tool(folder, "ar", &format!("exec {} \"$@\"", found("ar")))?;
    write_tool(folder, "ranlib", &format!("exec {} \"$@\"", found("ranlib")))?;
    let version = output_of(Command::new(&cc).arg("--version")).unwrap_or_default();
    Ok(digest([version].into_iter().chain(flags.probes.then_some(c))))
}

fn write_module_tools(
    folder: &Path,
    needs: Needs,
    lines: bool,
    last: &str,
    log: &Log,
) -> Result<(String, Option<Shim>)> {
    // C++ uses the same instructions for its exceptions, so setjmp asks nothing more of it.
    let setjmp = needs.setjmp || needs.cpp;
    let oldest = if setjmp { clang::OLDEST_FOR_SETJMP } else { clang::OLDEST };
    let clang = Clang::set_up(oldest, log)?;
    clang.installations().iter().for_each(|folder| log.lend(folder));
    let package = |name: &str| pinned(name, log).map(Option::unwrap_or_default);
    let (libc, runtime) = (package("wasi-libc")?, package("compiler-rt")?);
    let (linker, archiver) = (folder.join("target-ld"), folder.join("target-ar"));
    folders::write_script(&linker, &format!("exec {} \"$@\"", quote_all(&clang.linker)))?;
    folders::write_script(&archiver, &format!("exec {} \"$@\"", quote_all(&clang.archiver)))?;
    write_tool(folder, "ranlib", ":")?;
    // clang runs any wasm-opt that it finds, which would drop the names of functions. Nor do we run it
    // ourselves: `-O3` made scoring 14% faster on jq and 4% on hexyl, which does not pay for one more
    // tool in every build.
    folders::write_script(&folder.join("clang-tools/wasm-opt"), ":")?;

    let compiler = format!(
        "{} --target=wasm32-wasip1 -Qunused-arguments -nostdlibinc",
        quote_all(&clang.compiler)
    );
    let headers = format!("-isystem {}", quote(libc.join("include/wasm32-wasi")));
    let shim = (!needs.no_shim)
        .then(|| Shim::set_up(&format!("{compiler} {headers}"), clang.major, &archiver, log))
        .transpose()?;
    let shim_args = shim.iter().flat_map(|shim| shim.linker_args(Part::C));
    let shim_args: String = shim_args.map(|arg| format!(" -Xlinker {}", quote(arg))).collect();
    let libraries = libc.join("lib/wasm32-wasi");
    let (start, builtins) =
        (libraries.join("crt1-command.o"), runtime.join("libclang_rt.builtins-wasm32.a"));
    let link = [
        format!("-nostdlib -fuse-ld={} -B{}", quote(&linker), quote(folder.join("clang-tools"))),
        format!("{} -L{}{shim_args}", quote(start), quote(&libraries)),
        format!("-lsetjmp -lc {}", quote(builtins)),
        // With the stack first, an overflow traps instead of running into the data.
        format!("-Wl,-z,stack-size={STACK_BYTES},--stack-first,--keep-section=name"),
        if lines { "" } else { "-Wl,--strip-debug" }.to_owned(),
    ]
    .join(" ");
    let debug = if lines { "-gline-tables-only" } else { "-g0" };
    let setjmp =
        if setjmp { "-mllvm -wasm-enable-sjlj -mllvm -wasm-use-legacy-eh=false" } else { "" };
    let shim_flags = shim.as_ref().map(Shim::compile_flags).unwrap_or_default();
    let compile = format!("{shim_flags} {headers} {setjmp}");
    let wrapper = |first: &str, libraries: &str| {
        format!(
            "{LINKS}\n[ $links = no ] || set -- \"$@\" -x none {libraries} {link}\n\
             exec {compiler} {first} {compile} \"$@\" {debug} {last}"
        )
    };
    write_tool(folder, "cc", &wrapper("", ""))?;
    let mut cpp =
        "echo 'error: C++ needs `language = \"c++\"` in the recipe' >&2; exit 1".to_owned();
    if needs.cpp {
        let c_flags = format!("{shim_flags} {headers}");
        let library =
            super::cpp::Library::set_up(&compiler, clang.major, &c_flags, &archiver, log)?;
        cpp = wrapper(&library.compile_flags, &library.link_flags());
    }
    write_tool(folder, "c++", &cpp)?;
    Ok((digest([compiler, compile, format!("{} {}", clang.major, needs.cpp)]), shim))
}

fn write_tool(folder: &Path, tool: &str, script: &str) -> Result<()> {
    folders::write_script(&folder.join(format!("target-{tool}")), script)
}

pub fn quote(word: impl AsRef<OsStr>) -> String {
    shell::word(word.as_ref().as_encoded_bytes())
}

pub(super) fn quote_all(words: &[impl AsRef<OsStr>]) -> String {
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
