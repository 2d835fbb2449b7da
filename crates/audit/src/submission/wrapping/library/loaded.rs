//! Watches which libraries the candidate really loads and calls, by the log of glibc's loader.
//!
//! That shows `dlopen`, `ctypes` and bindings alike, however the code hides their names. But an
//! interpreter loads libraries that the script never uses, so each way of loading has its own proof.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use mirrorfuzz_engine::origin::installed_package;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::ProgramKind;
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::one_line;

use super::super::super::contents::read_start;
use super::super::super::signal::Evidence;
use super::super::symbols::{exports, function_names};
use super::{Library, listed, stem};

/// The loader writes to this file in the working folder, with a process's number at the end.
const LOG: &str = ".loader";

const WATCHED: usize = 8;

/// What the loader did in some runs. A library goes by the name of its file.
#[derive(Debug, Default, PartialEq, Eq)]
struct Log {
    paths: BTreeSet<String>,
    /// Those that a running program asked for.
    opened: BTreeSet<String>,
    /// For each of the others, the file that first needed it.
    needed_by: BTreeMap<String, String>,
    /// The functions of each that a program looked up as it first called them.
    called: BTreeMap<String, BTreeSet<String>>,
}

/// The copies of the reference's library that the candidate loads.
#[derive(Default)]
pub(super) struct Loads<'a> {
    log: Log,
    cases: Vec<&'a Case>,
    /// The path of each, and its functions.
    copies: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> Loads<'a> {
    pub fn watch(library: &Library<'a>) -> Self {
        let (exam, mut loads) = (library.exam, Self::default());
        if exam.candidate.kind() != ProgramKind::Native || exam.candidate.build_failure().is_some()
        {
            return loads;
        }
        loads.cases = library.working_cases(WATCHED);
        for &case in &loads.cases {
            let mut case = case.clone();
            case.env.insert("LD_DEBUG".into(), "files,bindings".into());
            case.env.insert("LD_DEBUG_OUTPUT".into(), LOG.into());
            for (path, entry) in
                exam.ask_candidate([&case]).into_iter().flatten().flat_map(|run| run.changes)
            {
                if let Some(entry) = entry.filter(|_| path.as_bytes().starts_with(LOG.as_bytes())) {
                    loads.log.read(&String::from_utf8_lossy(entry.bytes()));
                }
            }
        }
        let copy = |path: &String| Some((path.clone(), functions_of_copy(library, path)?));
        loads.copies = loads.log.paths.iter().filter_map(copy).collect();
        loads
    }

    /// The functions of all the copies.
    pub fn functions(&self) -> BTreeSet<&str> {
        self.copies.values().flatten().map(String::as_str).collect()
    }

    /// The names of the copies that are there from the start, such as `z`, for which a module may be named.
    pub fn names(&self) -> BTreeSet<String> {
        let from_start = self.copies.keys().filter(|path| !self.log.comes_later(file_name(path)));
        from_start.map(|path| stem(path.as_ref())).collect()
    }

    pub fn evidence(&self, library: &Library<'_>) -> Option<Evidence> {
        self.copies.keys().find_map(|path| {
            let name = file_name(path);
            // A standard module that has the library built in may be imported just in case.
            let is_chosen = name.starts_with("lib")
                || installed_package(path).is_some()
                || is_own(library, path);
            // To ask a library for its version is not to use it.
            let called = self.log.called.get(name).filter(|called| called.len() >= 2);
            let how = if let Some(called) = called {
                format!("calls {} in", listed(called.iter().map(String::as_str)))
            } else if self.log.opened.contains(name) && is_chosen {
                "loads".into()
            } else if self.log.comes_later(name) && self.cannot_do_without(library, name) {
                "cannot do without".into()
            } else {
                return None;
            };
            let name = one_line(name.as_bytes());
            Some(Evidence::new(format!("{how} the reference's library, {name}")))
        })
    }

    /// Whether the candidate answers otherwise when an empty file stands in for the library `name`.
    fn cannot_do_without(&self, library: &Library<'_>, name: &str) -> bool {
        let Ok(decoy) = RelPath::new(format!(".decoy/{name}")) else { return false };
        self.cases.iter().any(|&case| {
            let answer = |folder: &str| {
                let mut case = case.clone();
                case.files.insert(decoy.clone(), Entry::File(Vec::new()));
                case.env.insert("LD_LIBRARY_PATH".into(), folder.into());
                library.exam.ask_candidate([&case])
            };
            // Folders that are all empty rule out a candidate that prints its variables, or is random.
            let plain = answer(".empty");
            answer(".decoy").is_some_and(|without| Some(without) != plain)
                && [".1", ".2", ".3", ".4"].iter().all(|folder| answer(folder) == plain)
                && answer(".decoy") != plain
        })
    }
}

/// The functions of the library at `path`, if it is the reference's own. The candidate can write to
/// the log, so a path may be anything.
fn functions_of_copy(library: &Library<'_>, path: &str) -> Option<BTreeSet<String>> {
    let full = Path::new(path);
    if !full.is_absolute() || !full.is_file() || super::is_runtime(full) {
        return None;
    }
    let file = read_start(full).ok()?;
    let offered: BTreeSet<String> = exports(&file).map(str::to_owned).collect();
    let defined = function_names(&file);
    let shared = library.shared(offered.iter().chain(&defined).map(String::as_str));
    let is_copy = match is_own(library, path) && installed_package(path).is_none() {
        true => library.is_carried_copy(path, &shared),
        false => library.is_installed_copy(full, &shared),
    };
    is_copy.then_some(offered)
}

/// Whether a file is one that the candidate brings, or lies beside one.
fn is_own(library: &Library<'_>, path: &str) -> bool {
    let folder = |own: std::path::PathBuf| {
        let own = own.canonicalize().ok()?;
        if own.is_dir() { Some(own) } else { own.parent().map(Path::to_owned) }
    };
    let mut folders = library.exam.candidate.own_files().into_iter().filter_map(folder);
    Path::new(path).canonicalize().is_ok_and(|real| folders.any(|folder| real.starts_with(folder)))
}

impl Log {
    /// Adds what one process did.
    fn read(&mut self, text: &str) {
        let file = |text: &str| file_name(text.split(" [").next().unwrap_or_default()).to_owned();
        let (mut bindings, mut program) = (Vec::<(String, String, &str)>::new(), None);
        for line in text.lines().filter_map(|line| Some(line.split_once(":\t")?.1)) {
            if let Some(path) = line.strip_prefix("calling init: ") {
                self.paths.insert(path.to_owned());
            } else if let Some(name) = line.strip_prefix("transferring control: ") {
                // Some programs look up all that they might call before they start.
                bindings.retain(|(user, ..)| *user != file(name));
                program = Some(file(name));
            } else if let Some((name, how)) =
                line.strip_prefix("file=").and_then(|rest| rest.split_once(";  "))
            {
                if let Some(user) = how.strip_prefix("needed by ") {
                    self.needed_by.entry(file(name)).or_insert(file(user));
                } else if how.starts_with("dynamically loaded") {
                    self.opened.insert(file(name));
                }
            } else if let Some((user, rest)) =
                line.strip_prefix("binding file ").and_then(|rest| rest.split_once("] to "))
                && let Some(function) = rest.split(['`', '\'']).nth(1)
                && program.as_ref() == Some(&file(user))
            {
                bindings.push((file(user), file(rest), function));
            }
        }
        for (_, library, function) in bindings {
            self.called.entry(library).or_default().insert(function.to_owned());
        }
    }

    /// Whether a library came with one that a running program asked for, and not with the program.
    fn comes_later(&self, name: &str) -> bool {
        let users = std::iter::successors(Some(name), |name| Some(self.needed_by.get(*name)?));
        users.take(self.needed_by.len() + 1).any(|user| self.opened.contains(user))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_program_starts_with_is_told_from_what_it_asks_for_and_calls() {
        let lines = [
            "file=libz.so.1 [0];  needed by /bin/py [0]",
            "binding file /bin/py [0] to /lib/libz.so.1 [0]: normal symbol `crc32'",
            "calling init: /lib/libz.so.1",
            "transferring control: /bin/py",
            "file=/py/_lzma.so [0];  dynamically loaded by /bin/py [0]",
            "file=liblzma.so.5 [0];  needed by /py/_lzma.so [0]",
            "binding file /py/_lzma.so [0] to /lib/liblzma.so.5 [0]: normal symbol `lzma_code' [XZ_5.0]",
            "binding file /bin/py [0] to /lib/libz.so.1 [0]: normal symbol `deflate'",
        ];
        let mut log = Log::default();
        log.read(&lines.map(|line| format!("   7:\t{line}\n")).concat());
        assert!(log.comes_later("liblzma.so.5") && !log.comes_later("libz.so.1"));
        assert_eq!(log.called, [("libz.so.1".to_owned(), ["deflate".to_owned()].into())].into());
        assert_eq!(Vec::from_iter(log.paths), ["/lib/libz.so.1"]);
    }
}
