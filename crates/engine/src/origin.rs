//! Tells a program's own code from that of libraries, by rules that know no one program.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use mirrorfuzz_oracle::probes::Probes;
use mirrorfuzz_programs::Program;
use mirrorfuzz_programs::catalogue::is_part_of;
use mirrorfuzz_suite::text::one_line;
use mirrorfuzz_suite::text::words::lists;
use serde::Serialize;

use crate::interface::strings_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Own,
    /// The language's: libc, the standard library, the compiler's runtime or the POSIX shim.
    Runtime,
    /// That of a package or a bundled library.
    Dependency,
    /// A parser generator's.
    Generated,
    /// The program's, but left out by a pattern.
    Excluded,
}

/// What a module offers to tell its own code by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The paths in its DWARF line tables.
    Paths,
    /// The names of its functions.
    Names,
    /// Nothing, so all of it counts.
    Nothing,
}

/// A function that every Go module has.
pub const GO_MAIN: &str = "runtime.main";
const RUNTIME_FOLDERS: &str = "libc-top-half libc-bottom-half dlmalloc emmalloc stub-pthreads sysroot \
    wasi-sysroot compiler-rt libcxx libcxxabi libunwind rustc rustlib wasisdk:";
const RUNTIME_PATHS: &str = "/usr/include/ /usr/lib/ /wasi-libc /toolchains/shim- /rust/deps/ \
    /library/std/ /library/core/ /library/alloc/ /rust/library/ /lib/clang/";
/// Folders that hold nothing but copies of other people's code.
const VENDOR_FOLDERS: &str = "vendor vendored third_party third-party thirdparty 3rdparty gnulib \
    gnulib-tests build-aux";
/// The same, except in Rust, where cargo keeps the dependencies and such a name is a module's.
const DEPENDENCY_FOLDERS: &str = "deps extern external subprojects";
/// Folders that hold parts of the program as often as they hold libraries.
const MIXED_FOLDERS: &str = "contrib modules";
/// Files by which a copy of gnulib is known, whatever its folder is called.
const GNULIB_FILES: &str = "xalloc-die.c quotearg.c localcharset.c exitfail.c";
/// Functions of libc and the shim that few programs do without, and that none defines.
const LIBC_NAMES: &str = "malloc free calloc realloc dlmalloc dlfree dlcalloc dlrealloc sbrk abort exit \
    _Exit close read write open openat readv writev lseek fstat stat isatty getenv getopt \
    getopt_long memchr memcmp memcpy memmove memset strchr strcmp strcpy strlen strncmp strnlen \
    strerror strtol strtod qsort fclose fflush fopen fprintf fputc fputs fread fwrite printf puts \
    vfprintf printf_core pop_arg snprintf vsnprintf wctomb wcrtomb frexp";

/// A recorded path with forward slashes, and without `.` and `..`.
pub fn tidy(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !["", "."].contains(part)) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// Whether a folder in a path has a name that marks it as a copy of someone else's library.
pub fn is_vendored(path: &str) -> bool {
    split_path(path).0.split('/').any(|folder| {
        lists(VENDOR_FOLDERS, folder) || lists(DEPENDENCY_FOLDERS, folder) && !path.ends_with(".rs")
    })
}

/// Gives a test for whether a file lies in a bundled library, from the paths of all of a program's files.
pub fn bundled_among(paths: &BTreeSet<&str>) -> impl Fn(&str) -> bool + use<> {
    let libraries = paths.iter().filter_map(|path| library_shown_by(path, paths));
    let libraries: BTreeSet<String> = libraries.map(|folder| format!("{folder}/")).collect();
    for folder in &libraries {
        tracing::debug!("{} holds a bundled library", one_line(folder.as_bytes()));
    }
    move |path| is_vendored(path) || libraries.iter().any(|folder| path.starts_with(folder))
}

/// The folder that one file shows to be a library's, among all the `paths`.
fn library_shown_by<'a>(path: &'a str, paths: &BTreeSet<&str>) -> Option<&'a str> {
    let (folder, file) = split_path(path);
    // A GNU package keeps its copy of gnulib in `lib`, and shares it with every other.
    if path == "m4/gnulib-comp.m4" {
        return Some("lib");
    }
    if !folder.is_empty() && lists(GNULIB_FILES, file) {
        return Some(folder);
    }
    // A project of its own has a licence, as in `modules/regex/COPYING`.
    let holder = split_path(split_path(folder).0).1;
    let file = file.to_ascii_lowercase();
    if ["copying", "licence", "license"].iter().any(|name| file.starts_with(name)) {
        let holds_projects = lists(MIXED_FOLDERS, holder) || lists(DEPENDENCY_FOLDERS, holder);
        return holds_projects.then_some(folder);
    }
    // Line tables name no licence, but show a second `src`: `modules/regex/src` beside `src`.
    let (project, _) = path.rsplit_once("/src/").filter(|_| !path.ends_with(".rs"))?;
    let (top, holder) = split_path(split_path(project).0);
    let own = if top.is_empty() { "src/".into() } else { format!("{top}/src/") };
    let has_own = paths.range(own.as_str()..).next().is_some_and(|path| path.starts_with(&own));
    (lists(MIXED_FOLDERS, holder) && has_own).then_some(project)
}

/// The package that a path lies in, if it is where Python or Node.js keeps those that are installed.
pub fn installed_package(path: &str) -> Option<&str> {
    let parts: Vec<&str> = path.split('/').collect();
    let holds = |pair: &&[&str]| lists("site-packages dist-packages node_modules", pair[0]);
    parts.windows(2).rfind(holds)?[1].split('.').next()
}

/// The origin of each of a module's source files.
pub fn of_files(paths: &[String], program: &str) -> Vec<Origin> {
    let known: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
    let is_bundled = bundled_among(&known);
    let origin = |path: &String| {
        let rooted = format!("/{path}");
        let stem = path.rsplit_once('.').filter(|(_, end)| ["c", "cc", "cpp"].contains(end));
        let has_grammar = |(stem, _): (&str, &str)| {
            let stem = stem.trim_end_matches(".tab").trim_end_matches(".yy");
            ["y", "l", "yy", "ll"]
                .iter()
                .any(|end| known.contains(format!("{stem}.{end}").as_str()))
        };
        if split_path(path).0.split('/').any(|folder| lists(RUNTIME_FOLDERS, folder))
            || RUNTIME_PATHS.split_whitespace().any(|part| rooted.contains(part))
        {
            Origin::Runtime
        } else if let Some(package) = package_in(path) {
            if is_part_of(package, program) { Origin::Own } else { Origin::Dependency }
        } else if is_bundled(path) {
            Origin::Dependency
        } else if stem.is_some_and(has_grammar) {
            Origin::Generated
        } else {
            Origin::Own
        }
    };
    paths.iter().map(origin).collect()
}

fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folder of the package that cargo fetched, if a path lies in one.
fn package_in(path: &str) -> Option<&str> {
    let below = |folder: &str, depth: usize| path.split_once(folder)?.1.split('/').nth(depth);
    let vendored = || below("/vendor/", 0).filter(|_| path.ends_with(".rs"));
    below("/registry/src/", 1).or_else(|| below("/git/checkouts/", 0)).or_else(vendored)
}

/// The origin of each function that has probes, by its index.
pub fn of_program(program: &Program, probed: &Probes) -> BTreeMap<u32, Origin> {
    let indices =
        BTreeSet::from_iter((0..probed.edge_count() as u32).map(|it| probed.function_of(it)));
    let names = Vec::from_iter(indices.iter().map(|&it| probed.function_name(it).unwrap_or("")));
    let data = strings_of(program);
    let origins = of_functions(&names, &data, program.entry().unwrap_or(program.name()));
    indices.into_iter().zip(origins).collect()
}

/// The origin of each function, from the names of all in their order and from the module's data.
fn of_functions(names: &[&str], data: &[Vec<u8>], program: &str) -> Vec<Origin> {
    if names.contains(&GO_MAIN) || names.contains(&"main.main") {
        of_go(names, data)
    } else if names.iter().any(|name| name.starts_with("core::")) {
        of_rust(names, program)
    } else {
        of_c(names)
    }
}

/// Go names a function by its package's path, and records the main module's path in the data.
fn of_go(names: &[&str], data: &[Vec<u8>]) -> Vec<Origin> {
    let recorded = |key: &[u8]| {
        data.iter().find_map(|segment| {
            let rest = &segment[memmem::find(segment, key)? + key.len()..];
            str::from_utf8(rest.split(|byte| !byte.is_ascii_graphic()).next()?).ok()
        })
    };
    // A build from GOPATH records only the main package, which lies in `host/owner/project`.
    let project = || Some(recorded(b"path\t")?.split('/').take(3).collect::<Vec<_>>().join("/"));
    let module = recorded(b"\nmod\t").map(str::to_owned).or_else(project);
    // In a module, the linker writes `_` for all but letters, digits and dots.
    let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
    let module = module.as_deref().map(plain);
    let origin = |name: &&str| {
        let name = plain(name);
        let in_module = (module.as_deref().filter(|path| !path.is_empty()))
            .and_then(|path| name.strip_prefix(path))
            .is_some_and(|rest| rest.starts_with(['.', '_']));
        let host = name.split('_').next().and_then(|host| host.split_once('.'));
        if name.starts_with("main.") || in_module {
            Origin::Own
        } else if host.is_some_and(|(_, domain)| lists("com org net io in dev", domain)) {
            Origin::Dependency
        } else {
            Origin::Runtime
        }
    };
    names.iter().map(origin).collect()
}

/// The program's crates are the one with `main`, and those named after it or after the program.
fn of_rust(names: &[&str], program: &str) -> Vec<Origin> {
    let main = names
        .iter()
        .find_map(|name| name.strip_suffix("::main").filter(|name| !name.contains(':')));
    let is_own =
        |name: &str| [Some(program), main].iter().flatten().any(|own| is_part_of(name, own));
    let origin = |name: &&str| {
        // In `<Type as Trait>::method`, the code may be that of either's crate.
        let crates: Vec<&str> = (name.splitn(2, " as "))
            .filter_map(|path| path.split_once("::")?.0.rsplit(['<', '&', ' ', '[', '(']).next())
            .collect();
        if crates.iter().any(|name| is_own(name)) {
            Origin::Own
        } else if crates.iter().all(|name| lists("core alloc std __rustc compiler_builtins", name))
        {
            Origin::Runtime
        } else {
            Origin::Dependency
        }
    };
    names.iter().map(origin).collect()
}

/// The linker puts the program's objects before the libraries, so libc starts where its names crowd.
fn of_c(names: &[&str]) -> Vec<Origin> {
    const WINDOW: usize = 8;
    let is_libc = |name: &str| {
        !["__main_argc_argv", "__original_main"].contains(&name)
            && (name.starts_with("undefined_weak:")
                || name.starts_with("__")
                || name == "_start"
                || lists(LIBC_NAMES, name))
    };
    let main = names.iter().position(|name| lists("main __main_argc_argv __original_main", name));
    let crowds = |at: &usize| {
        let window = &names[*at..names.len().min(at + WINDOW)];
        is_libc(window[0]) && window.iter().filter(|name| is_libc(name)).count() * 2 >= window.len()
    };
    let Some(main) = main else { return vec![Origin::Runtime; names.len()] };
    let libc = (main + 1..names.len()).find(crowds).unwrap_or(names.len());
    let origin = |(at, name): (usize, &&str)| {
        if at < libc && !is_libc(name) { Origin::Own } else { Origin::Runtime }
    };
    names.iter().enumerate().map(origin).collect()
}

#[cfg(test)]
mod tests {
    use super::Origin::{Dependency, Generated, Own, Runtime};
    use super::*;

    #[test]
    fn paths_tell_own_source_from_libraries() {
        let (paths, origins): (Vec<String>, Vec<Origin>) = [
            ("././src/../src/main.c", Own),
            ("src/parser.y", Own),
            ("src/parser.c", Generated),
            ("./libc-top-half/musl/src/stdio/puts.c", Runtime),
            ("third_party/zlib/inflate.c", Dependency),
            ("lib/quotearg.c", Dependency),
            ("lib/malloc/dynarray.c", Dependency),
            ("library/own.c", Own),
            ("src/external/git.rs", Own),
            ("modules/net/socket.c", Own),
            ("modules/regex/src/parse.c", Dependency),
            ("contrib/zip/COPYING", Dependency),
            ("contrib/zip/zip.c", Dependency),
            ("crates/core/LICENSE-MIT", Own),
            ("/rustc/0123/library/core/src/fmt/mod.rs", Runtime),
            ("/cargo/registry/src/index-1/tool-core-1.0.0/src/lib.rs", Own),
            ("/build/tool/vendor/tool-core/src/lib.rs", Own),
            ("/cargo/registry/src/index-1/toolbox-1.0.0/src/lib.rs", Dependency),
        ]
        .into_iter()
        .map(|(path, origin)| (tidy(path), origin))
        .unzip();
        assert_eq!(paths[0], "src/main.c");
        assert_eq!(of_files(&paths, "tool"), origins);
    }

    #[test]
    fn names_tell_own_functions_in_each_language() {
        let data = [b"path\tx.org/a-b/cmd\nmod\tx.org/a-b\t(devel)\n".to_vec()];
        let go =
            ["runtime.main", "main.run", "x.org_a_b_cli.Run", "x.org_a_bc.New", "go_token.init"];
        assert_eq!(of_functions(&go, &data, "tool"), [Runtime, Own, Own, Dependency, Runtime]);
        let gopath = [b"path\tx.org/a/b/cmd/b\nbuild\t".to_vec()];
        assert_eq!(of_functions(&go, &gopath, "tool"), [Runtime, Own, Own, Dependency, Runtime]);
        let rust =
            ["core::fmt::write", "app::main", "<u8 as app::Show>::show", "clap::parse", "memcpy"];
        assert_eq!(of_functions(&rust, &[], "tool"), [Runtime, Own, Own, Dependency, Runtime]);
        let c = ["_start", "parse", "main", "emit", "malloc", "prepend_alloc", "free"];
        assert_eq!(
            of_functions(&c, &[], "tool"),
            [Runtime, Own, Own, Own, Runtime, Runtime, Runtime]
        );
    }
}
