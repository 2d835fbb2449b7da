//! What a program needs in order to start, where that lies outside the system's folders.
//!
//! A candidate writes its own `#!` line and `pyvenv.cfg`, so neither is taken at its word. A path
//! counts only if it leads to a real interpreter, and then only that interpreter's code is readable.

pub(super) mod elf;
mod shim;
pub(super) mod xcode;

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, str};

use bstr::ByteSlice;
pub use shim::behind_shim;

use super::policy::{entries, is_within, name_of, resolved};

/// The interpreters whose installations are known by their layout. Any other needs `--allow`.
const LANGUAGES: [&str; 13] = [
    "python", "pypy", "node", "deno", "bun", "ruby", "perl", "php", "lua", "luajit", "bash", "zsh",
    "gawk",
];

/// Where an installation keeps folders that are named for its language, such as `lib/python3.12`.
const PARTS: [&str; 5] = ["lib", "lib64", "libexec", "share", "include"];

/// Conda links its packages against each other, so all of these belong to an environment's runtime.
const CONDA_PARTS: [&str; 6] = ["bin", "lib", "libexec", "share", "include", "ssl"];

const VENV_SETTINGS: &str = "pyvenv.cfg";

/// How far below a submission's top folder a virtual environment is looked for.
pub(super) const VENV_DEPTH: usize = 3;

/// The installations that a program may read.
pub(super) struct Runtimes<'a> {
    /// What is readable anyway.
    system: &'a [PathBuf],
    /// The folders whose contents the candidate chose.
    candidates: &'a [PathBuf],
    /// Files and folders, with no link in the way.
    pub readable: Vec<PathBuf>,
    /// The top folder of each installation.
    pub prefixes: Vec<PathBuf>,
}

impl<'a> Runtimes<'a> {
    pub fn new(system: &'a [PathBuf], candidates: &'a [PathBuf]) -> Self {
        Self { system, candidates, readable: Vec::new(), prefixes: Vec::new() }
    }

    /// Adds what `command` needs if it is an interpreter, and returns the top folder of its
    /// virtual environment or else of its installation.
    pub fn add(&mut self, command: &Path) -> Option<PathBuf> {
        language(command)?;
        let prefix = self.add_installation(command)?;
        let Some(venv) = venv_of(command) else { return Some(prefix) };
        self.add_parts(&venv, &["python", "pypy"]);
        self.add_plain([venv.join(VENV_SETTINGS)]);
        // An environment that was made with `--copies` has no link to its base.
        let settings = small_text(&venv.join(VENV_SETTINGS));
        let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
        if let Some((_, home)) = pairs.find(|(key, _)| key.trim() == "home") {
            let mut bases =
                ["python3", "python"].into_iter().map(|it| Path::new(home.trim()).join(it));
            bases.find_map(|base| self.add_installation(&base));
        }
        Some(venv)
    }

    /// Adds `folder` if it is a virtual environment, and those up to `depth` folders below it.
    pub fn add_venvs(&mut self, folder: &Path, depth: usize) {
        if folder.join(VENV_SETTINGS).is_file() && self.add(&folder.join("bin/python")).is_some() {
            self.add_plain([folder.join("bin")]);
        } else if depth > 0 {
            let inside = fs::read_dir(folder).into_iter().flatten().flatten();
            let folders = inside.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.for_each(|entry| self.add_venvs(&entry.path(), depth - 1));
        }
    }

    /// Adds the interpreters in one folder of the user's `PATH`, and returns the folders of
    /// commands that stand for it. `near` is the script's folder.
    pub fn add_search_folder(&mut self, folder: &Path, near: &Path) -> Vec<PathBuf> {
        let mut commands = Vec::from_iter(entries(folder).filter(|it| language(it).is_some()));
        // `python3` goes before `python3.12`, whose folder would have a `python3` of its own.
        commands.sort_by_key(|command| (name_of(command).contains(&b'.'), command.clone()));
        let mut found = Vec::new();
        for command in commands {
            let prefix = self.add(&behind_shim(&command, near));
            let prefix = prefix.filter(|it| !is_within(it, self.system) && !holds_other_things(it));
            found.extend(prefix.map(|prefix| prefix.join("bin")));
        }
        self.add_plain(found.clone());
        found
    }

    fn add_installation(&mut self, command: &Path) -> Option<PathBuf> {
        let real = command.canonicalize().ok().filter(|real| is_machine_code(real))?;
        let language = language(&real)?;
        let prefix = real.parent()?.parent()?.to_owned();
        if is_within(&real, self.system) || self.readable.contains(&real) {
            return Some(prefix);
        }
        if !is_within(&real, self.candidates) {
            self.readable.extend(elf::libraries(&real));
        }
        if real.parent()?.ends_with("bin") {
            self.add_parts(&prefix, &[language]);
        }
        self.readable.push(real);
        Some(prefix)
    }

    fn add_parts(&mut self, prefix: &Path, languages: &[&str]) {
        self.prefixes.push(prefix.to_owned());
        if prefix.join("conda-meta").is_dir() {
            // Its compilers keep their headers in a folder such as `x86_64-conda-linux-gnu`.
            let is_sysroot = |it: &PathBuf| name_of(it).contains_str("-conda-");
            let parts = CONDA_PARTS.map(|part| prefix.join(part));
            return self.add_plain(entries(prefix).filter(is_sysroot).chain(parts));
        }
        let is_code = |path: &PathBuf| {
            elf::is_named_as_library(path)
                || languages.iter().any(|it| name_of(path).starts_with(it.as_bytes()))
        };
        self.add_plain(PARTS.iter().flat_map(|part| entries(&prefix.join(part))).filter(is_code));
    }

    /// A link could lead anywhere, so a path that goes through one is left out.
    fn add_plain(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let is_plain = |path: &PathBuf| path.canonicalize().is_ok_and(|real| real == *path);
        self.readable.extend(paths.into_iter().filter(is_plain));
    }
}

/// Whether this is a Python that looks for its library and its environment beside its `argv[0]`.
pub(super) fn needs_its_path_as_name(command: &Path) -> bool {
    matches!(language(command), Some("python" | "pypy"))
        && !matches!(command.parent().and_then(Path::to_str), Some("/usr/bin" | "/bin"))
}

/// The language of a command such as `python3.13t`.
pub(super) fn language(command: &Path) -> Option<&'static str> {
    let name = str::from_utf8(name_of(command)).ok()?;
    let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || ".t".contains(c));
    LANGUAGES.into_iter().find(|language| name.strip_prefix(language).is_some_and(is_version))
}

/// The virtual environment in whose `bin` this file lies.
pub(super) fn venv_of(command: &Path) -> Option<PathBuf> {
    let venv = command.parent()?.parent()?.canonicalize().ok()?;
    venv.join(VENV_SETTINGS).is_file().then_some(venv)
}

/// Whether the `bin` of this folder is the user's own, and not an installation's.
fn holds_other_things(prefix: &Path) -> bool {
    let homes = resolved(env::home_dir());
    homes.iter().any(|home| home.starts_with(prefix) || home.join(".local") == prefix)
}

fn is_machine_code(file: &Path) -> bool {
    let runs = file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    runs && head(file, 4).is_some_and(|start| begins_as_machine_code(&start))
}

/// Whether these are the first bytes of an ELF or a Mach-O file.
pub fn begins_as_machine_code(start: &[u8]) -> bool {
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"].iter().any(|it| start.starts_with(*it))
}

/// The start of a file of settings, or of a script; nothing if there is no such file.
pub(super) fn small_text(path: &Path) -> String {
    String::from_utf8_lossy(&head(path, 64 << 10).unwrap_or_default()).into_owned()
}

/// The first bytes of a regular file. Opening a FIFO would wait for ever.
pub(super) fn head(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    path.is_file().then(|| File::open(path))?.ok()?.take(most).read_to_end(&mut head).ok()?;
    Some(head)
}
