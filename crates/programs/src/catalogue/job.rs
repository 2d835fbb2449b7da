//! Compiles one form of a recipe's program: its edits, its steps, and then Cargo or Go.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use mirrorfuzz_suite::{Error, Result, input, store};

use super::format::{Edit, Language};
use super::log::Log;
use super::recipe::Recipe;
use super::shelf::digest;
use super::toolchain::{self, Flags, Target, c, go, rust};
use super::{entry, folders};

pub struct Job<'a> {
    pub recipe: &'a Recipe,
    pub target: Target,
    pub flags: &'a Flags,
    /// A folder for whatever the job needs beside the source.
    pub bench: &'a Path,
    pub source: &'a Path,
    pub log: &'a Log<'a>,
}

impl Job<'_> {
    /// Leaves the program and its `program.toml` in the new folder `prefix`.
    pub fn run(&self, prefix: &Path) -> Result<()> {
        let Self { recipe, target, log, .. } = *self;
        let build = &recipe.spec.build;
        let out = prefix.join(target.file_name(recipe.command()));
        let flags = Flags {
            opt_level: self.flags.opt_level.clone().or_else(|| build.opt_level.clone()),
            lines: target == Target::Module,
            coverage: self.flags.coverage,
        };
        store::create_folder(prefix)?;
        for edit in build.edits.iter().filter(|edit| self.takes(edit.only)) {
            log.step(&format!("edit {}", edit.file.display()), || apply(edit, self.source))?;
        }
        self.run_steps(&flags, prefix, &out)?;
        match build.language {
            Language::Rust => self.cargo(&flags, &out)?,
            Language::Go => self.go(&flags, &out)?,
            Language::C | Language::Cpp | Language::Other => {}
        }
        log.step("check the result", || {
            if !out.is_file() {
                return Err(Error::bad_input("no step wrote $OUT"));
            }
            toolchain::finish(&out, target)
        })?;
        folders::write(&prefix.join(entry::MANIFEST), entry::manifest(recipe, target))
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

    fn cargo(&self, flags: &Flags, out: &Path) -> Result<()> {
        // Without a workspace of its own, the package would join any that lies above the cache.
        let manifest = self.source.join("Cargo.toml");
        let text = input::read(&manifest)?;
        if !text.contains_str("[workspace") {
            folders::write(&manifest, [&text[..], b"\n[workspace]\n"].concat())?;
        }
        let shared = self.log.shelf.work().join("cargo");
        let mut cargo =
            rust::cargo(self.target, flags, self.source, &shared, self.bench, self.log)?;
        // Link-time optimization takes minutes on a large program, and changes no behaviour.
        cargo
            .env("CARGO_PROFILE_RELEASE_LTO", "false")
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
        cargo.args(&self.recipe.spec.build.args);
        // Entries share compiled dependencies. Cargo tells two versions of one package apart only
        // by their times, and a package is built under one name at a time.
        let _lock = self.log.shelf.lock("cargo", self.log.watch)?;
        folders::touch_all(self.source)?;
        let made = rust::executables(&mut cargo, self.log)?;
        let is_it =
            |file: &&std::path::PathBuf| file.file_stem() == Some(self.recipe.command().as_ref());
        match (made.iter().find(is_it), &made[..]) {
            (Some(file), _) | (None, [file]) => folders::copy_file(file, out),
            _ => Err(Error::bad_input(format!(
                "{}: Cargo made {} programs; choose one with `args = [\"--bin\", \"NAME\"]`",
                self.recipe.name(),
                made.len()
            ))),
        }
    }

    fn go(&self, flags: &Flags, out: &Path) -> Result<()> {
        let mut go = go::Go::set_up(self.log)?.build(
            self.target,
            flags,
            self.source,
            out,
            self.bench,
            self.log,
        )?;
        if !self.source.join("go.mod").exists() {
            go.env("GO111MODULE", "off").env("GOPATH", self.source);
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
