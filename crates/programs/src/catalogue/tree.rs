//! Builds a Rust, C or Go tree that has no recipe.

use std::path::{Path, PathBuf};

use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::{Error, Result, Watch, store};

use super::c_tree::{CTree, MODULE_PREFIX};
use super::choice::{self, program_name};
use super::log::Log;
use super::shelf::{Shelf, digest};
use super::system::{is_c, is_cpp};
use super::toolchain::{self, Flags, Target, go, rust};
use super::{Product, folders};
use crate::archive::{head, is_linked};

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
        let own_name =
            if self.root.is_file() { self.root.file_stem() } else { self.root.file_name() };
        let own_name = own_name.unwrap_or_default().to_string_lossy();
        let tree = CTree {
            target: self.target,
            flags: &self.options.flags,
            source: &copy,
            name: self.options.bin.as_deref().unwrap_or(&own_name),
            prefix: Path::new(MODULE_PREFIX),
            lenient: false,
            log: self.log,
        };
        let compiled = tree.compile()?;
        let chosen = self.choose(compiled.programs()?);
        match compiled.failure {
            Some(error) if chosen.is_err() || self.options.bin.is_none() => Err(error),
            _ => chosen,
        }
    }

    fn choose(&self, mut programs: Vec<PathBuf>) -> Result<PathBuf> {
        let names = choice::names(&programs);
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

pub(super) fn is_top_go_file(file: &Path) -> bool {
    has_extension(file, &["go"]) && file.iter().count() == 1
}
