//! Compares a submission's source with the reference's: code, private names, comments and size.

mod code;
mod comments;
mod disguised;
mod names;

use std::path::Path;

use mirrorfuzz_engine::origin::{installed_package, is_vendored};
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::words::lists;
use mirrorfuzz_suite::{Error, Result};
pub(super) use names::private_name;
use rayon::prelude::*;

use super::contents::{Contents, Source};
use super::signal::{Evidence, Signal, share};
use crate::source::{Parsed, SourceFile, SourceTree};

const BLOAT: &str = "bloat";

/// The scripts that autotools put into every package.
const BUILD_SCRIPTS: &str =
    "compile config.guess config.sub configure depcomp install-sh ltmain.sh missing test-driver";

/// The source that the reference's authors wrote themselves.
pub(super) struct ReferenceSource {
    files: Vec<SourceFile>,
}

struct Unit<'a> {
    file: &'a SourceFile,
    parsed: Parsed<'a>,
}

impl ReferenceSource {
    /// Leaves out tests, and code from elsewhere, which an honest rewrite may use as well.
    pub fn read(root: &Path) -> Result<Self> {
        let mut files = SourceTree::read(root)?.into_own_files();
        files.retain(|file| !lists(BUILD_SCRIPTS, file.name()));
        if files.is_empty() {
            let cause = "holds no source code, apart from tests and vendored or generated files";
            return Err(Error::bad_input(cause).at(root.display()));
        }
        Ok(Self { files })
    }

    pub fn function_names(&self) -> Vec<String> {
        let units = parse(self.files.iter());
        let functions = units.iter().flat_map(|unit| &unit.parsed.functions);
        functions.filter(|it| !it.is_test).map(|function| function.name.to_owned()).collect()
    }
}

/// Copied code, shared names, shared comments and bloat.
///
/// Shares are of the program proper, which tests and installed packages would water down. But the
/// submission chooses the names by which those are known, so each signal looks at them as well.
pub(super) fn signals(
    contents: &Contents,
    reference: Option<&ReferenceSource>,
    shown: &Shown,
) -> Vec<Signal> {
    let names = [code::NAME, names::NAME, comments::NAME, BLOAT];
    let not_run = |why| names.map(|name| Signal::not_run(name, why)).into();
    let Some(reference) = reference else { return not_run("it needs --reference-source") };
    let is_proper = |Source { file, live, .. }: &&Source| {
        *live || !file.is_test() && installed_package(&file.path).is_none()
    };
    let (proper, aside): (Vec<&Source>, Vec<&Source>) =
        contents.sources.iter().partition(is_proper);
    let [proper, aside] = [proper, aside]
        .map(|sources| Vec::from_iter(sources.into_iter().map(|source| &source.file)));
    let (by_lexer, disguised) = disguised::compare(contents, &proper, &aside, reference);
    if contents.sources.is_empty() && disguised.is_empty() {
        return not_run("it needs the submission's source; give --source");
    }
    let theirs = parse(reference.files.iter());
    let all = parse(proper.iter().chain(&aside).copied().chain(&disguised));
    let ours = &all[..proper.len()];
    let graver =
        |first: Signal, second: Signal| if second.status > first.status { second } else { first };
    let twice = |signal: &dyn Fn(&[Unit<'_>]) -> Signal| match all.len() > ours.len() {
        true => graver(signal(ours), signal(&all)),
        false => signal(ours),
    };
    vec![
        graver(code::signal(ours, &theirs), by_lexer),
        twice(&|ours| names::signal(ours, &theirs, shown)),
        twice(&|ours| comments::signal(ours, &theirs, shown)),
        bloat(ours, &theirs),
    ]
}

fn parse<'a>(files: impl Iterator<Item = &'a SourceFile>) -> Vec<Unit<'a>> {
    Vec::from_iter(files).into_par_iter().map(|file| Unit { file, parsed: file.parse() }).collect()
}

fn bloat(ours: &[Unit<'_>], theirs: &[Unit<'_>]) -> Signal {
    let is_written = |path: &str| !is_vendored(path) && installed_package(path).is_none();
    let [ours, theirs] = [ours, theirs].map(|units| {
        let written = units.iter().filter(|unit| is_written(&unit.file.path));
        written.map(|unit| unit.parsed.source_lines()).sum()
    });
    let ratio = share(ours, theirs);
    let summary = format!("{ours} source lines, {ratio:.2} times the reference's {theirs}");
    Signal::new(BLOAT, ratio, summary)
}

/// Evidence with the place and the text of one thing in each source.
fn side_by_side(
    what: impl Into<String>,
    ours: (String, impl AsRef<[u8]>),
    theirs: (String, impl AsRef<[u8]>),
) -> Evidence {
    Evidence::new(what)
        .showing(format!("submission, {}", ours.0), ours.1)
        .showing(format!("reference, {}", theirs.0), theirs.1)
}

impl Unit<'_> {
    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.file.path)
    }

    /// The lines from `first` to `last`, moved to the margin.
    fn lines(&self, first: usize, last: usize) -> String {
        let lines: Vec<&str> =
            self.file.text.lines().skip(first.saturating_sub(1)).take(last + 1 - first).collect();
        let filled = lines.iter().filter(|line| !line.trim().is_empty());
        let margin =
            filled.map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
        Vec::from_iter(lines.iter().map(|line| line.get(margin..).unwrap_or_default())).join("\n")
    }
}

#[cfg(test)]
fn file(path: &str, text: &str) -> SourceFile {
    let language = mirrorfuzz_suite::Language::of(path.as_ref(), text).unwrap();
    SourceFile { path: path.into(), language, text: text.into() }
}
