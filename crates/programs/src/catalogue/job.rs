//! Compiles one form of a recipe's program: its edits, its steps, and then Cargo or Go.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use mirrorfuzz_suite::{Error, Result, input, store};

use super::c_tree::{CTree, MODULE_PREFIX};
use super::format::{Edit, Language};
use super::log::Log;
use super::recipe::Recipe;
use super::shelf::digest;
use super::toolchain::{self, Flags, Target, c, go, rust};
use super::{choice, confine, entry, folders};

pub struct Job<'a> {
    pub recipe: &'a Recipe,
    pub target: Target,
    pub flags: &'a Flags,
    /// A folder for whatever the job needs beside the source.
    pub bench: &'a Path,
    pub source: &'a Path,
    /// The absolute path that the result will have in the end.
    pub home: &'a Path,
    pub log: &'a Log<'a>,
}

/// A program as it lies in the tree that made it.
pub struct Made {
    pub program: PathBuf,
    /// What went wrong on the way, and was passed over.
    pub failure: Option<Error>,
    /// What builds the package's tests, and what runs them.
    pub test_build: Option<Command>,
    pub tests: Option<Command>,
}

impl Job<'_> {
    /// Leaves the program and its `program.toml` in the new folder `prefix`. Where the recipe's own steps
    /// make the program, nothing more is known of it.
    pub fn run(&self, prefix: &Path) -> Result<Option<Made>> {
        let Self { recipe, target, log, .. } = *self;
        let build = &recipe.spec.build;
        let out = prefix.join(target.file_name(recipe.command()));
        let flags = Flags {
            opt_level: self.flags.opt_level.clone().or_else(|| build.opt_level.clone()),
            lines: target == Target::Module || self.flags.probes,
            ..*self.flags
        };
        if flags.probes && build.language == Language::Other {
            return Err(Error::bad_input("only a program in C, C++, Rust or Go can have probes"));
        }
        store::create_folder(prefix)?;
        if build.confined {
            confine::drop_outward_links(self.bench)?;
        }
        for edit in build.edits.iter().filter(|edit| self.takes(edit.only)) {
            log.step(&format!("edit {}", edit.file.display()), || apply(edit, self.source))?;
        }
        if !build.steps.is_empty() {
            self.run_steps(&flags, prefix, &out)?;
        }
        let made = match build.language {
            Language::Rust => Some(self.cargo(&flags, &out)?),
            Language::Go => self.go(&flags, &out).map(|()| None)?,
            _ if build.steps.is_empty() => Some(self.c(&flags, prefix, &out)?),
            Language::C | Language::Cpp | Language::Other => None,
        };
        log.step("check the result", || {
            if !out.is_file() {
                return Err(Error::bad_input("no step wrote $OUT"));
            }
            if target == Target::Native && input::read_start(&out, 4)? == b"\0asm" {
                return Err(Error::bad_input("the steps wrote a module, and no native program"));
            }
            toolchain::finish(&out, target)
        })?;
        folders::write(&prefix.join(entry::MANIFEST), entry::manifest(recipe, target))?;
        Ok(made)
    }

    fn takes(&self, only: Option<Target>) -> bool {
        only.is_none_or(|only| only == self.target)
    }

    fn run_steps(&self, flags: &Flags, prefix: &Path, out: &Path) -> Result<()> {
        let Self { recipe, target, log, .. } = *self;
        let build = &recipe.spec.build;
        let own_files = self.bench.join("recipe");
        folders::write_all(&own_files, &recipe.files)?;
        let answers = self.bench.join("config.cache");
        let mut env: Vec<(&str, OsString)> = vec![
            ("OUT", out.into()),
            ("PREFIX", prefix.into()),
            ("RECIPE", own_files.into()),
            ("TARGET", target.word().into()),
            ("CONFIG_CACHE", answers.clone().into()),
        ];
        if build.needs_twin && target == Target::Module {
            let twin = entry::build(recipe, Target::Native, false, log.watch)?.path;
            env.push(("TWIN", twin.with_file_name(recipe.command()).into()));
        }
        let mut kept_answers = None;
        if matches!(build.language, Language::C | Language::Cpp) {
            let needs = c::Needs {
                cpp: build.language == Language::Cpp,
                setjmp: build.setjmp,
                no_shim: build.shim == Some(false),
            };
            let tools = c::Tools::set_up(target, needs, flags, self.bench, self.source, log)?;
            env.extend(tools.env());
            // What configure learns is the same for each program and variant made from one source.
            let key = digest([recipe.sources_digest()?, tools.identity]);
            let kept = log.shelf.work().join("configure").join(key);
            let _ = fs::copy(&kept, &answers);
            kept_answers = Some(kept);
        }
        for step in build.steps.iter().filter(|step| self.takes(step.only)) {
            log.run(&step.name, toolchain::shell(&step.run, self.source).envs(env.clone()))?;
        }
        match (kept_answers, fs::read(&answers)) {
            (Some(kept), Ok(learnt)) => store::write_file(&kept, &learnt),
            _ => Ok(()),
        }
    }

    /// A twin looks for its data where it will lie. Few builds could take a path that needs quoting.
    fn c(&self, flags: &Flags, prefix: &Path, out: &Path) -> Result<Made> {
        let Self { recipe, target, source, log, home, .. } = *self;
        let is_plain = OsStr::new(&c::quote(home)) == home;
        let installed =
            if target == Target::Native && is_plain { home } else { MODULE_PREFIX.as_ref() };
        let name = recipe.command();
        let compiled = CTree { target, flags, source, name, prefix: installed, lenient: true, log }
            .compile()?;
        let failure = compiled.failure.clone();
        if let (Some(failure), true) = (&failure, compiled.has_failed()?) {
            return Err(failure.clone());
        }
        let programs = compiled.programs()?;
        let names = choice::names(&programs);
        let chosen = choice::choose(&names, name, recipe.spec.command.is_some());
        let program = programs[chosen.map_err(Error::bad_input)?].clone();
        folders::copy_file(&program, out)?;
        compiled.install_data(prefix)?;
        Ok(Made { program, failure, test_build: None, tests: compiled.tests() })
    }

    fn cargo(&self, flags: &Flags, out: &Path) -> Result<Made> {
        rust::isolate_package(self.source)?;
        // What a confined build has compiled is not to be trusted by another.
        let confined = self.recipe.spec.build.confined;
        let compiled =
            if confined { self.bench.into() } else { self.log.shelf.work() }.join("cargo");
        if confined {
            rust::vendor(self.source, self.bench, self.log)?;
        }
        let mut cargo =
            rust::cargo(self.target, flags, self.source, &compiled, self.bench, self.log)?;
        // Link-time optimization takes minutes on a large program, and changes no behaviour. Even
        // within one crate, it would put probes on probes.
        cargo
            .envs((!flags.probes).then_some(("CARGO_PROFILE_RELEASE_LTO", "false")))
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
        if flags.lines {
            cargo.args(rust::lines_for_parts_of(self.recipe.command(), self.source));
        }
        cargo.args(&self.recipe.spec.build.args);
        // Entries share compiled dependencies. Cargo tells two versions of one package apart only
        // by their times, and a package is built under one name at a time.
        let _lock =
            (!confined).then(|| self.log.shelf.lock("cargo", self.log.watch)).transpose()?;
        folders::touch_all(self.source)?;
        let made = rust::executables(&mut cargo, self.log)?;
        let is_it = |file: &&PathBuf| file.file_stem() == Some(self.recipe.command().as_ref());
        match (made.iter().find(is_it), &made[..]) {
            (Some(file), _) | (None, [file])
                if store::resolve(file).starts_with(store::resolve(&compiled)) =>
            {
                folders::copy_file(file, out)?;
                let [mut test_build, tests] = [(); 2].map(|()| rust::tests_of(&cargo));
                test_build.arg("--no-run");
                Ok(Made {
                    program: file.clone(),
                    failure: None,
                    test_build: Some(test_build),
                    tests: Some(tests),
                })
            }
            _ => Err(Error::bad_input(format!(
                "{}: Cargo made {} programs; choose one with `args = [\"--bin\", \"NAME\"]`",
                self.recipe.name(),
                made.len()
            ))),
        }
    }

    fn go(&self, flags: &Flags, out: &Path) -> Result<()> {
        let toolchain = go::Go::set_up(self.log)?;
        let mut go = toolchain.build(self.target, flags, self.source, out, self.bench, self.log)?;
        let is_module = self.source.join("go.mod").exists();
        if !is_module {
            go.env("GO111MODULE", "off").env("GOPATH", self.source);
        }
        if self.recipe.spec.build.confined {
            go.env("GOCACHE", self.bench.join("go"));
            if is_module && !self.source.join("vendor").is_dir() {
                toolchain.vendor(self.source, self.log)?;
            }
        }
        self.log.run("compile", go.args(&self.recipe.spec.build.args))
    }
}

fn apply(edit: &Edit, source: &Path) -> Result<()> {
    let file = source.join(&edit.file);
    let text = input::read(&file)?;
    if !text.contains_str(&edit.find) {
        return Err(Error::bad_input(format!("the file does not hold `{}`", edit.find)));
    }
    // With its old time, make sees no reason to regenerate anything.
    let before = file.metadata().and_then(|found| found.modified());
    folders::write(&file, text.replace(&edit.find, &edit.replace))?;
    before
        .and_then(|time| store::set_time(&file, time))
        .map_err(|cause| Error::io("write", &file, &cause))
}
