//! Builds a C or C++ tree by its own build system, whichever that is.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use bstr::ByteSlice;
use mirrorfuzz_oracle::native::begins_as_machine_code;
use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::store::{self, folder_of};
use mirrorfuzz_suite::text::words::lists;
use mirrorfuzz_suite::{Error, Result};

use super::doctor::install;
use super::log::Log;
use super::system::{System, is_c, is_cpp};
use super::toolchain::{self, Flags, Target, c, which};
use super::{choice, folders};
use crate::archive::head;

/// Where a module takes itself to be installed.
pub const MODULE_PREFIX: &str = "/usr/local";
/// The folder of a program's data files, below its prefix.
pub const DATA: &str = "share";
/// What is installed there for others than the program.
const NOT_DATA: &str = "man info doc locale bash-completion zsh fish pkgconfig cmake aclocal \
                        applications icons pixmaps metainfo emacs vim licenses";
/// The names by which a Makefile may call a tool, whatever `CC` says.
const ALIASES: [(&str, &str); 7] = [
    ("cc", "cc"),
    ("gcc", "cc"),
    ("clang", "cc"),
    ("c++", "c++"),
    ("g++", "c++"),
    ("ar", "ar"),
    ("ranlib", "ranlib"),
];

#[derive(Clone, Copy)]
pub struct CTree<'a> {
    pub target: Target,
    pub flags: &'a Flags,
    /// A copy of the source, which the build writes in and beside.
    pub source: &'a Path,
    /// The program that is wanted, or the package's name if that is not known.
    pub name: &'a str,
    /// Where the program will be installed.
    pub prefix: &'a Path,
    /// Whether to go to all lengths, since the result will be compared with a twin: see `cope.sh`.
    pub lenient: bool,
    pub log: &'a Log<'a>,
}

/// What a build came to.
pub struct Compiled<'a> {
    tree: CTree<'a>,
    system: System,
    env: Vec<(&'static str, OsString)>,
    /// Why a part of it failed. That may not have been needed.
    pub failure: Option<Error>,
}

impl<'a> CTree<'a> {
    pub fn compile(self) -> Result<Compiled<'a>> {
        let pristine = folder_of(self.source).join("for-helpers/source");
        if self.target == Target::Module {
            folders::copy_tree(self.source, &pristine, |_| true)?;
        }
        let mut compiled = self.configure()?;
        compiled.make();
        if self.target == Target::Native {
            return Ok(compiled);
        }
        // A build that links some other program and then fails has most likely tried to run that.
        if compiled.has_failed()? && !compiled.programs()?.is_empty() {
            // What it wrote with it is wrong, and make would take it for done.
            self.places().iter().try_for_each(|place| folders::remove(place))?;
            folders::copy_tree(&pristine, self.source, |_| true)?;
            let helpers = pristine.with_file_name("helpers");
            let native = CTree { target: Target::Native, source: &pristine, ..self };
            if native.make_helpers(&helpers).is_err() {
                return Ok(compiled);
            }
            compiled = self.configure()?;
            compiled.env.push(("MF_HELPERS", helpers.into()));
            compiled.make();
        }
        // A bundled library such as gnulib has files that need a real kernel, and that few programs use.
        if self.lenient && compiled.has_failed()? {
            let first = compiled.failure.take();
            compiled.env.push(("MF_SKIP", "1".into()));
            compiled.make();
            compiled.failure = first;
        }
        Ok(compiled)
    }

    /// The folders in which a build leaves what it makes.
    fn places(&self) -> [PathBuf; 2] {
        [self.source.to_owned(), self.source.with_file_name("out")]
    }

    /// Fills `folder` with every program that a native build links, but for the one that is wanted.
    fn make_helpers(self, folder: &Path) -> Result<()> {
        self.log.note("the build runs programs that it has made, so those are built natively");
        store::create_folder(folder)?;
        let mut compiled = self.configure()?;
        compiled.env.push(("MF_HELPERS", folder.into()));
        compiled.make();
        let helpers = folders::files(folder)?;
        let wanted = choice::likeliest(&choice::names(&helpers), self.name);
        let wanted = wanted.ok_or_else(|| Error::bad_input("it does not build natively either"))?;
        folders::remove(&folder.join(&helpers[wanted]))
    }

    fn configure(self) -> Result<Compiled<'a>> {
        let files = folders::files(self.source)?;
        let own =
            Vec::from_iter(files.iter().map(PathBuf::as_path).filter(|it| !choice::is_aside(it)));
        let system = self.system(&own)?;
        let uses_setjmp = |file: &&Path| {
            (is_c(file) || is_cpp(file) || has_extension(file, &["h"]))
                && input::read(&self.source.join(file))
                    .is_ok_and(|it| it.contains_str("<setjmp.h>"))
        };
        let needs = c::Needs {
            cpp: own.iter().any(|file| is_cpp(file)),
            setjmp: own.iter().any(uses_setjmp),
            no_shim: false,
        };
        let bench = folder_of(self.source);
        let tools = c::Tools::set_up(self.target, needs, self.flags, bench, self.source, self.log)?;
        let front = bench.join("front");
        write_front(&front, &tools.folder, matches!(system, System::Make(_)))?;
        let mut env = tools.env();
        let path = env::var_os("PATH").unwrap_or_default();
        env.extend([
            ("PATH", [front.as_os_str(), tools.folder.as_os_str(), &path].join(OsStr::new(":"))),
            ("MF_TARGET", self.target.word().into()),
            ("INSTALL_PREFIX", self.prefix.into()),
        ]);
        if self.target == Target::Module {
            // The machine's libraries are of no use to a module.
            env.push(("PKG_CONFIG_LIBDIR", front.into()));
        }
        let compiled = Compiled { tree: self, system, env, failure: None };
        if let Some(script) = compiled.system.configure(self.target) {
            self.log.run("configure", &mut compiled.shell(&script))?;
        }
        Ok(compiled)
    }

    /// The first of the tree's systems whose tool is installed.
    fn system(&self, files: &[&Path]) -> Result<System> {
        let mut places = vec![Path::new("")];
        if self.lenient {
            places.extend(files.iter().filter_map(|file| file.parent()));
            places.sort_by_key(|place| place.iter().count());
            places.dedup();
        }
        let mut found = places.iter().map(|place| System::all_in(self.source, place));
        let systems = found.find(|systems| !systems.is_empty()).unwrap_or_default();
        let usable = systems.iter().find(|system| which(system.tool().0).is_some());
        match (usable, systems.first().map(System::tool)) {
            (Some(system), _) => Ok(system.clone()),
            (None, Some((tool, package))) => Err(toolchain::missing(tool, &install(package))),
            (None, None) => Ok(System::loose(files, self.name)),
        }
    }
}

/// Writes the scripts that put `cope.sh` before the compilers in `tools`.
fn write_front(front: &Path, tools: &Path, with_aliases: bool) -> Result<()> {
    folders::write(&front.join("cope.sh"), include_str!("cope.sh"))?;
    folders::write(&front.join("cope.h"), include_str!("cope.h"))?;
    folders::write(&front.join("include/libintl.h"), include_str!("libintl.h"))?;
    for tool in ["target-cc", "target-c++"] {
        let [script, real] = [front.join("cope.sh"), tools.join(tool)].map(c::quote);
        folders::write_script(&front.join(tool), &format!("exec sh {script} {real} \"$@\""))?;
    }
    for (alias, tool) in ALIASES.into_iter().filter(|_| with_aliases) {
        folders::write_script(&front.join(alias), &format!("exec target-{tool} \"$@\""))?;
    }
    folders::write_script(&front.join("strip"), ":")
}

impl Compiled<'_> {
    fn shell(&self, script: &str) -> Command {
        let mut shell = toolchain::shell(script, self.tree.source);
        shell.envs(self.env.clone());
        shell
    }

    fn make(&mut self) {
        self.env.extend(self.tree.lenient.then(|| ("MF_LENIENT", "1".into())));
        self.failure = self.tree.log.run("compile", &mut self.shell(&self.system.compile())).err();
    }

    /// Whether a step failed, and the program that is wanted is not there. Any other is then likely a helper.
    pub fn has_failed(&self) -> Result<bool> {
        Ok(self.failure.is_some()
            && choice::likeliest(&choice::names(&self.programs()?), self.tree.name).is_none())
    }

    /// The programs that it has made, the shallowest first.
    pub fn programs(&self) -> Result<Vec<PathBuf>> {
        let is_program = |file: &PathBuf| {
            let right = match self.tree.target {
                Target::Module => head(file).starts_with(b"\0asm"),
                Target::Native => begins_as_machine_code(&head(file)),
            };
            let probe = file.iter().any(|part| part == "CMakeFiles" || part == "meson-private");
            let library =
                file.file_name().is_some_and(|it| it.as_encoded_bytes().contains_str(".so"));
            store::is_executable(file) && !file.is_symlink() && !probe && !library && right
        };
        let mut made = Vec::new();
        for folder in self.tree.places() {
            if folder.is_dir() {
                made.extend(folders::files(&folder)?.into_iter().map(|file| folder.join(file)));
            }
        }
        made.retain(is_program);
        made.sort_by_key(|file| file.iter().count());
        Ok(made)
    }

    /// Puts the data files that it would install, if there are any, in `folder`'s [`DATA`].
    pub fn install_data(&self, folder: &Path) -> Result<()> {
        let Some(script) = self.system.install() else { return Ok(()) };
        let stage = self.tree.source.with_file_name("stage");
        // Many a package has nothing to install, or no rule for it.
        let _ = self.tree.log.run("install", self.shell(&script).env("DESTDIR", &stage));
        let prefix = self.tree.prefix;
        let data = stage.join(prefix.strip_prefix("/").unwrap_or(prefix)).join(DATA);
        for part in fs::read_dir(&data).into_iter().flatten().flatten() {
            let name = part.file_name();
            if part.path().is_dir() && !lists(NOT_DATA, &name.to_string_lossy()) {
                folders::copy_tree(&part.path(), &folder.join(DATA).join(name), |_| true)?;
            }
        }
        Ok(())
    }

    /// The command that runs the package's own tests.
    pub fn tests(&self) -> Option<Command> {
        Some(self.shell(&self.system.test()?))
    }
}
