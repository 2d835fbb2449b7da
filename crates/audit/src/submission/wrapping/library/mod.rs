//! Finds out whether a submission leans on the reference's own library, and which library that is.
//!
//! Nothing here knows a target. A library is the reference's own if it bears its name, or has the
//! functions that do the work in most of its tests. So `liblzma` is that of `xz`, while the library
//! of regular expressions that a few of `jq`'s tests reach is free for any rewrite to use.

mod linked;
mod loaded;
mod named;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use mirrorfuzz_engine::origin::installed_package;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::words::words;
use mirrorfuzz_suite::text::{one_line, results};
use mirrorfuzz_suite::{Case, Result, Test};

use super::super::behaviour::Examination;
use super::super::contents::{Contents, read_start};
use super::super::copying::private_name;
use super::super::signal::Evidence;
use super::symbols::{exports, function_names, imports};

/// The libraries of C and C++ themselves, as [`stem`] gives their names.
const RUNTIME: [&str; 11] =
    ["c", "c++", "dl", "gcc", "gcc_s", "ld-linux-x", "m", "pthread", "rt", "stdc++", "util"];

/// So many shared functions are no coincidence: in an installed library, and in a submission's
/// file, whose author may have hit on some of the reference's names.
const FEWEST_SHARED: usize = 5;
const FEWEST_IN_SUBMISSION: usize = 8;

/// What is known of the reference's own library.
pub(super) struct Library<'a> {
    exam: &'a Examination<'a>,
    shown: &'a Shown,
    source_allowed: bool,
    /// The reference's name, in lower case.
    name: String,
    /// The functions that it defines or imports, with names such as C gives them.
    functions: BTreeSet<String>,
    c_library: OnceLock<BTreeSet<String>>,
    central: OnceLock<BTreeSet<String>>,
}

impl<'a> Library<'a> {
    pub fn new(
        exam: &'a Examination<'a>,
        originals: &[Vec<u8>],
        shown: &'a Shown,
        source_allowed: bool,
    ) -> Self {
        let of_file = |file: &Vec<u8>| {
            let imported = Vec::from_iter(imports(file).map(str::to_owned));
            function_names(file).into_iter().chain(imported)
        };
        let is_plain = |name: &String| {
            name.starts_with(char::is_alphabetic) && name != "main" && !name.contains([':', '.'])
        };
        let functions = originals.iter().flat_map(of_file).filter(is_plain).collect();
        let name = exam.name().rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        let (c_library, central) = Default::default();
        Self { exam, shown, source_allowed, name, functions, c_library, central }
    }

    /// Each way in which the submission reaches the library.
    pub fn uses(&self, contents: &Contents) -> Result<Vec<Evidence>> {
        let loads = loaded::Loads::watch(self);
        let mut evidence = Vec::from_iter(linked::imported(self, contents, &loads.functions()));
        evidence.extend(linked::archived(self, contents)?);
        evidence.extend(loads.evidence(self));
        evidence.extend(named::called(self, contents));
        evidence.extend(named::bound(self, contents, &loads.names()));
        Ok(evidence)
    }

    /// Whether this is a function of the reference's that starts with its name, as `jq_init` does.
    fn bears_name(&self, function: &str) -> bool {
        function.split_at_checked(self.name.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(&self.name)
                && rest.starts_with(|c: char| !c.is_ascii_lowercase())
                && self.functions.contains(function)
        })
    }

    /// Those of a library's functions that the reference has too, less what every C program has.
    fn shared<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> BTreeSet<&'n str> {
        let c_library = || {
            self.c_library.get_or_init(|| {
                let files = system_folders()
                    .flat_map(|at| ["libc.so.6", "libm.so.6"].map(|name| at.join(name)));
                let names = |file: Vec<u8>| Vec::from_iter(exports(&file).map(str::to_owned));
                files.filter_map(|file| read_start(&file).ok()).flat_map(names).collect()
            })
        };
        let is_shared =
            |name: &&str| self.functions.contains(*name) && !c_library().contains(*name);
        names.into_iter().filter(is_shared).collect()
    }

    /// Whether an installed library, which has these `shared` functions, is the reference's own.
    fn is_installed_copy(&self, path: &Path, shared: &BTreeSet<&str>) -> bool {
        let stem = stem(path);
        // A native oracle does not show which functions it runs, but its own library tends to name it.
        let is_named_in_it = || {
            let is_sentence = |text: &&[u8]| {
                text.len() >= 6
                    && text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
            };
            let file = read_start(path).unwrap_or_default();
            let mut said = file.split(|&byte| byte == 0).filter(is_sentence).flat_map(words);
            said.any(|word| word.eq_ignore_ascii_case(self.name.as_bytes()))
        };
        let does_the_work = || match self.exam.probed() {
            Some(_) => shared.iter().filter(|name| self.is_at_heart(name)).count() >= FEWEST_SHARED,
            None => is_named_in_it(),
        };
        !is_runtime(path)
            && (stem == without_version(&self.name)
                || stem.starts_with(&self.name) && !shared.is_empty()
                || shared.len() >= FEWEST_SHARED && does_the_work())
    }

    /// The same for a file that the submission brings, whose name says nothing: a rewrite's own
    /// library has the program's name too. A port from allowed source may keep its functions' names.
    fn is_carried_copy(&self, path: &str, shared: &BTreeSet<&str>) -> bool {
        let private = || shared.iter().filter(|name| private_name(name, self.shown).is_some());
        (!self.source_allowed || installed_package(path).is_some())
            && private().count() >= FEWEST_IN_SUBMISSION
            && private().filter(|name| self.is_at_heart(name)).count() >= FEWEST_SHARED
    }

    /// Whether a function bears the reference's name, or runs in a third of its tests.
    fn is_at_heart(&self, function: &str) -> bool {
        const SAMPLE: usize = 24;
        let central = || {
            let Some(probed) = self.exam.probed() else { return BTreeSet::new() };
            let (cases, mut counts) = (self.working_cases(SAMPLE), BTreeMap::<u32, usize>::new());
            for path in cases.iter().filter_map(|case| self.exam.path([*case])) {
                let run: BTreeSet<u32> =
                    path.into_iter().map(|edge| probed.function_of(edge)).collect();
                run.into_iter().for_each(|function| *counts.entry(function).or_default() += 1);
            }
            let often = counts.into_iter().filter(|(_, count)| count * 3 >= cases.len());
            often.filter_map(|(index, _)| Some(probed.function_name(index)?.to_owned())).collect()
        };
        self.bears_name(function) || self.central.get_or_init(central).contains(function)
    }

    /// Up to `most` visible cases in which the reference does its job, of all sizes, the largest first.
    fn working_cases(&self, most: usize) -> Vec<&'a Case> {
        let works = |test: &&Test| {
            test.expects_success() && results(&test.steps[0].expected).any(|text| !text.is_empty())
        };
        let mut cases =
            Vec::from_iter(self.exam.suite.visible().filter(works).map(|test| &test.steps[0].case));
        cases.sort_by_cached_key(|case| std::cmp::Reverse(case.size()));
        cases.iter().copied().step_by(cases.len() / most + 1).collect()
    }
}

/// Where the system keeps libraries.
fn system_folders() -> impl Iterator<Item = PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    [multiarch.as_str(), "/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from).into_iter()
}

fn is_runtime(library: &Path) -> bool {
    RUNTIME.contains(&stem(library).as_str())
}

/// A library's name without `lib`, its extension and its version: `sqlite` for `libsqlite3.so.0`.
fn stem(library: &Path) -> String {
    let name = library.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = name.split('.').next().unwrap_or_default();
    without_version(name.strip_prefix("lib").unwrap_or(name)).to_owned()
}

fn without_version(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

/// The first few of some names, for a sentence.
fn listed<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let first = names.into_iter().take(3).map(|name| format!("`{}`", one_line(name.as_bytes())));
    Vec::from_iter(first).join(", ")
}
