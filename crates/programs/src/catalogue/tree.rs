//! Builds a Rust, C or Go tree that has no recipe.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use mirrorfuzz_oracle::native::begins_as_machine_code;
use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::{Error, Result, Watch, store};

use super::log::Log;
use super::shelf::{Shelf, digest};
use super::toolchain::{self, Flags, Target, c, go, rust};
use super::{Product, folders};
use crate::archive::{head, is_linked};

/// Folders whose loose C files are not part of the program.
const ASIDE: [&str; 9] =
    ["test", "tests", "example", "examples", "bench", "benches", "fuzz", "doc", "docs"];

#[derive(Clone, Debug, Default)]
pub struct TreeOptions {
    /// Where the program goes. By default it goes in the current folder, under its own name.
    pub output: Option<PathBuf>,
    /// Which program to take, where the tree has several.
    pub bin: Option<String>,
    pub flags: Flags,
    /// Replace the output even if it is not a compiled program.
    pub force: bool,
}

/// Builds the program in a folder, or in one C file. The tree gains no file but a `Cargo.lock`.
pub fn build_tree(
    source: &Path,
    target: Target,
    options: &TreeOptions,
    watch: &Watch,
) -> Result<Product> {
    options.flags.check(target)?;
    let check_free = |file: &Path| {
        store::check_free(file, options.force || (file.is_file() && is_compiled(file)))
    };
    options.output.as_deref().map_or(Ok(()), check_free)?;
    let root = input::real_path(source)?;
    let shelf = Shelf::open()?;
    let job = format!("tree-{}.{}", digest([root.as_os_str().as_encoded_bytes()]), target.word());
    let bench = shelf.bench(&job, watch)?;
    let log = Log::start(&shelf, watch, &job, &source.display().to_string())?;
    let tree = Tree { root: &root, target, options, bench: &bench.path, log: &log };
    let files = folders::files(&root)?;
    let made = if root.join("Cargo.toml").is_file() {
        tree.rust(&shelf.work().join(format!("{job}.cargo")))
    } else if root.join("go.mod").is_file() || files.iter().any(|file| is_top_go_file(file)) {
        tree.go()
    } else if files.iter().chain([&root]).any(|file| is_c(file) || is_cpp(file)) {
        tree.c()
    } else {
        let what = "holds no Cargo.toml, no go.mod and no C or Go source";
        Err(Error::bad_input(format!("{} {what}", source.display())))
    }?;
    let name = program_name(&made);
    log.step("check the result", || toolchain::finish(&made, target))?;
    let path = options.output.clone().unwrap_or_else(|| match target {
        Target::Module => format!("{name}.wasm").into(),
        Target::Native => format!("./{name}.native").into(),
    });
    check_free(&path)?;
    store::write_file(&path, &input::read(&made)?)?;
    if target == Target::Native && path.is_file() {
        store::set_mode(&path, 0o755)?;
    }
    Ok(Product { name, target, path, cached: false })
}

struct Tree<'a> {
    root: &'a Path,
    target: Target,
    options: &'a TreeOptions,
    bench: &'a Path,
    log: &'a Log<'a>,
}

impl Tree<'_> {
    fn rust(&self, target_dir: &Path) -> Result<PathBuf> {
        let flags = &self.options.flags;
        let mut cargo =
            rust::cargo(self.target, flags, self.root, target_dir, self.bench, self.log)?;
        cargo.args(self.options.bin.iter().flat_map(|bin| ["--bin", bin]));
        self.choose(rust::executables(&mut cargo, self.log)?)
    }

    fn go(&self) -> Result<PathBuf> {
        let go = go::Go::set_up(self.log)?;
        let mut list = go.command();
        list.args(["list", "-e", "-f", "{{if eq .Name \"main\"}}{{.Dir}}{{end}}", "./..."]);
        let mains = self
            .log
            .capture("find the program", list.env("GO111MODULE", "auto").current_dir(self.root))?;
        let package = self
            .choose(mains.lines().filter(|line| !line.is_empty()).map(PathBuf::from).collect())?;
        let out = self.bench.join("out").join(program_name(&package));
        let mut build =
            go.build(self.target, &self.options.flags, &package, &out, self.bench, self.log)?;
        self.log.run("compile", build.env("GO111MODULE", "auto").arg("."))?;
        Ok(out)
    }

    /// Works on a copy, since configure and make write beside the source.
    fn c(&self) -> Result<PathBuf> {
        let copy = self.bench.join("source");
        if let (true, Some(name)) = (self.root.is_file(), self.root.file_name()) {
            folders::copy_file(self.root, &copy.join(name))?;
        } else {
            let stale = |file: &Path| is_compiled(file) || file.ends_with("config.cache");
            folders::copy_tree(self.root, &copy, |file| !stale(file))?;
        }
        let files = folders::files(&copy)?;
        let is_aside =
            |file: &Path| file.iter().any(|part| ASIDE.iter().any(|aside| part == *aside));
        let own: Vec<&Path> =
            files.iter().map(PathBuf::as_path).filter(|file| !is_aside(file)).collect();
        let uses_setjmp = |file: &&Path| {
            (is_c(file) || is_cpp(file) || has_extension(file, &["h"]))
                && input::read(&copy.join(file)).is_ok_and(|text| text.contains_str("<setjmp.h>"))
        };
        let needs = c::Needs {
            cpp: own.iter().any(|file| is_cpp(file)),
            setjmp: own.iter().any(uses_setjmp),
            no_shim: false,
        };
        let tools =
            c::Tools::set_up(self.target, needs, &self.options.flags, self.bench, &copy, self.log)?;
        let shell = |step: &str, script: &str| {
            self.log.run(step, toolchain::shell(script, &copy).envs(tools.env()))
        };

        let has = |name: &str| copy.join(name).is_file();
        // With -k, a test or a helper that cannot be compiled does not hold back the program.
        let compiled = if has("configure") {
            shell("configure", "sh ./configure $CONFIGURE_FLAGS --disable-shared --disable-nls")?;
            shell("compile", "make -k")
        } else if ["Makefile", "makefile", "GNUmakefile"].into_iter().any(has) {
            shell("compile", "make -k CC=$CC CXX=$CXX AR=$AR RANLIB=$RANLIB STRIP=true")
        } else if has("CMakeLists.txt") {
            let system = if self.target == Target::Module {
                "-DCMAKE_SYSTEM_NAME=Generic -DUNIX=1"
            } else {
                ""
            };
            let tools = "-DCMAKE_AR=\"$(command -v $AR)\" -DCMAKE_RANLIB=\"$(command -v $RANLIB)\"";
            let options = format!("-G 'Unix Makefiles' -DBUILD_SHARED_LIBS=OFF {system} {tools}");
            shell("configure", &format!("cmake -S . -B ../cmake {options}"))?;
            shell("compile", "make -k -C ../cmake")
        } else {
            shell("compile", &self.compile_loose(&own, needs))
        };

        let is_program = |file: &PathBuf| {
            let right = match self.target {
                Target::Module => head(file).starts_with(b"\0asm"),
                Target::Native => begins_as_machine_code(&head(file)),
            };
            let helper = file.iter().any(|part| part == "CMakeFiles")
                || file.to_string_lossy().contains(".so");
            right && store::is_executable(file) && !file.is_symlink() && !helper
        };
        let made = folders::files(self.bench)?.into_iter().map(|file| self.bench.join(file));
        let chosen = self.choose(made.filter(is_program).collect());
        match compiled {
            Err(error) if chosen.is_err() || self.options.bin.is_none() => Err(error),
            _ => chosen,
        }
    }

    /// A script that compiles and links every source file.
    fn compile_loose(&self, files: &[&Path], needs: c::Needs) -> String {
        let headers = files.iter().filter(|file| has_extension(file, &["h", "hh", "hpp"]));
        let folders: BTreeSet<_> = headers.map(|file| store::folder_of(file)).collect();
        // -iquote keeps a header called string.h from hiding libc's.
        let includes: String =
            folders.iter().map(|folder| format!(" -iquote {}", c::quote(folder))).collect();
        let mut script = "mkdir ../objects ../out\n".to_owned();
        for (index, file) in files.iter().filter(|file| is_c(file) || is_cpp(file)).enumerate() {
            let (compiler, file) =
                (if is_c(file) { "$CC" } else { "$CXX" }, c::quote(Path::new(".").join(file)));
            script +=
                &format!("{compiler} -Iinclude{includes} -c {file} -o ../objects/{index}.o\n");
        }
        let own_name =
            if self.root.is_file() { self.root.file_stem() } else { self.root.file_name() };
        let name = self.options.bin.as_deref().map(OsStr::new).or(own_name).unwrap_or_default();
        let linker = if needs.cpp { "$CXX" } else { "$CC" };
        script + &format!("{linker} ../objects/*.o -lm -o ../out/{}", c::quote(name))
    }

    fn choose(&self, mut programs: Vec<PathBuf>) -> Result<PathBuf> {
        let names: Vec<_> = programs.iter().map(|program| program_name(program)).collect();
        let root = self.root.display();
        let problem = match (&self.options.bin, names.len()) {
            (_, 0) => format!("{root} builds no program"),
            (None, 1) => return Ok(programs.remove(0)),
            (None, _) => format!("{root} builds {}; choose one with --bin", names.join(", ")),
            (Some(bin), _) => match names.iter().position(|name| name == bin) {
                Some(index) => return Ok(programs.remove(index)),
                None => format!("{root} builds no {bin}, only {}", names.join(", ")),
            },
        };
        Err(Error::bad_input(problem))
    }
}

/// Whether a file is an object, a library or a program, left by an earlier build.
pub(super) fn is_compiled(file: &Path) -> bool {
    has_extension(file, &["lo", "la"]) || is_linked(&head(file))
}

fn program_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".wasm").unwrap_or(&name).to_owned()
}

/// A compiler takes `.C` for C++.
fn is_c(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "c")
}

fn is_cpp(file: &Path) -> bool {
    has_extension(file, &["cc", "cpp", "cxx"])
}

fn is_top_go_file(file: &Path) -> bool {
    has_extension(file, &["go"]) && file.iter().count() == 1
}
