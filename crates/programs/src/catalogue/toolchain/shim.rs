//! The POSIX shim: code of our own that fills WASI's gaps, so that a module behaves as on Linux.
//!
//! Its C is linked into C and Rust modules. Its folders `go` and `rust` change those languages' libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Result, World};

use super::c::quote;
use super::shell;
use crate::catalogue::format::Language;
use crate::catalogue::log::Log;
use crate::catalogue::{folders, recipe, shelf};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/catalogue/shim");

/// The parts of POSIX that wasi-libc imitates in libraries of their own.
const EMULATED: [&str; 5] = ["signal", "mman", "process-clocks", "getpid", "pthread"];

/// Rust buffers its output itself, and ignores `SIGPIPE`.
const NOT_FOR_RUST: &str = "stdout.c";

/// One of WASI's errors, as Linux has it.
pub struct LinuxError {
    pub name: &'static str,
    pub number: u8,
    pub words: &'static str,
}

/// All of them, in the order of WASI's numbers.
pub static ERRORS: LazyLock<Vec<LinuxError>> = LazyLock::new(|| {
    let table = FILES.get_file("errors.inc").and_then(|file| file.contents_utf8());
    let row = |line: &'static str| {
        let (name, rest) = line.strip_prefix("ERROR(")?.split_once(", ")?;
        let (number, words) = rest.strip_suffix("\")")?.split_once(", \"")?;
        Some(LinuxError { name, number: number.parse().ok()?, words })
    };
    table.unwrap_or_default().lines().filter_map(row).collect()
});

/// The part of the shim that is written in, or for, one language.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    C,
    Go,
    Rust,
}

impl Part {
    /// Its files, with each `@NAME@` filled in.
    pub fn files(self) -> BTreeMap<PathBuf, Vec<u8>> {
        let folder = match self {
            Self::C => "",
            Self::Go => "go",
            Self::Rust => "rust",
        };
        let mut files = recipe::embedded_files(&FILES, folder);
        files.retain(|path, _| !path.starts_with("go") && !path.starts_with("rust"));
        for (name, value) in blanks() {
            for text in files.values_mut() {
                *text = bstr::ByteSlice::replace(text.as_slice(), name, &value);
            }
        }
        files
    }

    /// One of its files, as text.
    pub fn text(self, name: &str) -> String {
        String::from_utf8_lossy(&self.files().remove(Path::new(name)).unwrap_or_default()).into()
    }

    pub fn digest(self) -> String {
        recipe::digest_files(&self.files())
    }
}

fn blanks() -> [(&'static str, String); 7] {
    let each = |row: fn(&LinuxError) -> String, between: &str| {
        Vec::from_iter(ERRORS.iter().map(row)).join(between)
    };
    let substitution = |error: &LinuxError| {
        format!(r"s/^\(pub const {}: .* = \)[0-9]*;/\1{};/", error.name, error.number)
    };
    [
        ("@USER@", World::USER.into()),
        ("@USER_ID@", World::USER_ID.to_string()),
        ("@HOME@", World::NO_HOME.into()),
        ("@HOST_NAME@", World::HOST_NAME.into()),
        ("@ERROR_NUMBERS@", each(|error| error.number.to_string(), ", ")),
        ("@ERROR_DEFINES@", each(|error| format!("#define {} {}", error.name, error.number), "\n")),
        ("@ERROR_SUBSTITUTIONS@", each(substitution, "\n")),
    ]
}

/// A digest of all of the shim that goes into a module in this language.
pub fn digest(language: Language) -> String {
    match language {
        Language::C | Language::Cpp => Part::C.digest(),
        Language::Rust => Part::C.digest() + &Part::Rust.digest(),
        Language::Go => Part::Go.digest() + &shelf::digest(ERRORS.iter().map(|error| error.words)),
        Language::Other => String::new(),
    }
}

/// The shim's C, compiled.
pub struct Shim {
    folder: PathBuf,
}

impl Shim {
    /// Compiles the shim into the cache, once for each compiler.
    pub fn set_up(compiler: &str, version: u32, archiver: &Path, log: &Log) -> Result<Self> {
        let identity = shelf::digest([&Part::C.digest(), compiler, &version.to_string()]);
        let folder = log.shelf.toolchain_once(&format!("shim-{identity}"), log.watch, |new| {
            folders::write_all(new, &Part::C.files())?;
            let script = format!(
                "{compiler} -Iinclude {} -O2 -c *.c\n{} rc libshim.a *.o\nrm *.o",
                defines(),
                quote(archiver)
            );
            log.run("compile the shim", &mut shell(&script, new))
        })?;
        Ok(Self { folder })
    }

    /// The compiler's flags, as shell text.
    pub fn compile_flags(&self) -> String {
        format!("-isystem {} {}", quote(self.folder.join("include")), defines())
    }

    /// The linker's arguments for a module in C or in Rust.
    pub fn linker_args(&self, language: Part) -> Vec<String> {
        let mut args = vec![self.folder.join("libshim.a").display().to_string()];
        args.extend(
            ["--undefined=__shim_mark", "-lc-printscan-long-double", "-ldl"].map(Into::into),
        );
        args.extend(EMULATED.map(|part| format!("-lwasi-emulated-{part}")));
        args.extend(wrapped(language).iter().map(|name| format!("--wrap={name}")));
        args
    }
}

fn defines() -> String {
    let define = |part: &str| format!("-D_WASI_EMULATED_{}", part.to_uppercase().replace('-', "_"));
    EMULATED.map(define).join(" ")
}

/// The functions of wasi-libc that the shim stands in front of.
fn wrapped(language: Part) -> BTreeSet<String> {
    let wrapper = pattern(r"\b__wrap_(\w+)");
    let mut names = BTreeSet::new();
    for (path, text) in Part::C.files() {
        if language == Part::C || path != Path::new(NOT_FOR_RUST) {
            let text = String::from_utf8_lossy(&text);
            names.extend(wrapper.captures_iter(&text).map(|found| found[1].to_owned()));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_stand_at_wasis_numbers_and_have_linuxs() {
        let at = |wasi: usize| (ERRORS[wasi - 1].name, ERRORS[wasi - 1].number);
        assert_eq!([at(1), at(44), at(75)], [("E2BIG", 7), ("ENOENT", 2), ("EXDEV", 18)]);
        for error in ERRORS.iter().filter(|_| cfg!(all(target_os = "linux", target_env = "gnu"))) {
            let ours = format!("{} (os error {})", error.words, error.number);
            assert_eq!(std::io::Error::from_raw_os_error(error.number.into()).to_string(), ours);
        }
    }

    #[test]
    fn every_blank_is_filled_in() {
        for (path, text) in [Part::C, Part::Go, Part::Rust].into_iter().flat_map(Part::files) {
            assert!(!pattern("@[A-Z_]+@").is_match(&String::from_utf8_lossy(&text)), "{path:?}");
        }
    }
}
