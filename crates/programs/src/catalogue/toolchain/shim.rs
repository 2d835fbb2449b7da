//! The POSIX shim: C of our own that fills wasi-libc's gaps, and behaves as glibc does.

use std::path::Path;

use include_dir::{Dir, include_dir};
use mirrorfuzz_suite::Result;

use super::c::quote;
use super::shell;
use crate::catalogue::log::Log;
use crate::catalogue::{folders, recipe, shelf};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/catalogue/shim");

/// The parts of POSIX that wasi-libc imitates in libraries of their own.
const EMULATED: [&str; 5] = ["signal", "mman", "process-clocks", "getpid", "pthread"];
/// The functions of wasi-libc that the shim stands in front of.
const WRAPPED: &str = "stat fstat lstat fstatat chmod fchmod fchmodat fcntl ioctl strerror qsort \
                       rand srand random srandom open __wasilibc_open_nomode access opendir";

/// The flags that bring the shim in, as shell text.
#[derive(Default)]
pub struct Shim {
    pub compile: String,
    pub link: String,
}

impl Shim {
    /// Compiles the shim into the cache, once for each compiler.
    pub fn set_up(compiler: &str, version: u32, archiver: &Path, log: &Log) -> Result<Self> {
        let name = format!("shim-{}", shelf::digest([&digest(), compiler, &version.to_string()]));
        let defines = EMULATED
            .map(|part| format!("-D_WASI_EMULATED_{}", part.to_uppercase().replace('-', "_")));
        let defines = defines.join(" ");
        let folder = log.shelf.toolchain_once(&name, log.watch, |new| {
            folders::write_all(new, &recipe::embedded_files(&FILES, ""))?;
            let script = format!(
                "{compiler} -Iinclude {defines} -O2 -c *.c\n{} rc libshim.a *.o\nrm *.o",
                quote(archiver)
            );
            log.run("compile the shim", &mut shell(&script, new))
        })?;
        let mut link =
            format!("{} -lc-printscan-long-double -ldl", quote(folder.join("libshim.a")));
        link.extend(EMULATED.map(|part| format!(" -lwasi-emulated-{part}")));
        link.extend(WRAPPED.split_whitespace().map(|name| format!(" -Wl,--wrap={name}")));
        Ok(Self { compile: format!("-isystem {} {defines}", quote(folder.join("include"))), link })
    }
}

pub fn digest() -> String {
    recipe::digest_files(&recipe::embedded_files(&FILES, ""))
}

/// glibc's words for the error of this name, such as `ENOENT`.
pub fn wording(error: &str) -> Option<&'static str> {
    let start = format!("WORDING({error}, \"");
    let table = FILES.get_file("errors.inc")?.contents_utf8()?;
    table.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix("\")"))
}
