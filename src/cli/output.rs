//! The files that commands write beside what they print.

use std::borrow::Borrow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use mirrorfuzz_suite::store::{self, Readers};
use serde::Serialize;
use serde::de::IgnoredAny;

use super::Ui;
use crate::report::{self, Document};
use crate::{Error, Result};

/// The formats in which any report can be written.
#[derive(Args)]
pub struct FormatFlags {
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Write a summary in Markdown, as for a pull request
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    markdown: Option<PathBuf>,
}

/// Where a result goes, as data and as a report.
#[derive(Args)]
pub struct ResultFlags {
    /// Store the result as JSON
    #[arg(long, short, value_name = "FILE", help_heading = "Reports")]
    output: Option<PathBuf>,
    #[command(flatten)]
    formats: FormatFlags,
    /// Replace files that mirrorfuzz did not write, or a stored result
    #[arg(long, help_heading = "Reports")]
    pub force: bool,
}

type Renderer = fn(&Document) -> String;

impl FormatFlags {
    fn asked(&self) -> impl Iterator<Item = (&PathBuf, Renderer)> {
        let formats = [
            (&self.html, report::html::render as Renderer),
            (&self.markdown, report::markdown::render),
        ];
        formats.into_iter().filter_map(|(path, render)| Some((path.as_ref()?, render)))
    }

    /// Whether the argument with this id is one of these flags.
    pub fn has(id: &str) -> bool {
        Self::augment_args(clap::Command::new("")).get_arguments().any(|arg| arg.get_id() == id)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.asked().map(|(path, _)| path)
    }

    pub fn write<D: Borrow<Document>>(
        &self,
        readers: Readers,
        document: impl Fn() -> D,
    ) -> Result<()> {
        self.asked().try_for_each(|(path, render)| {
            store::write_file_for(readers, path, render(document().borrow()).as_bytes())
        })
    }
}

impl ResultFlags {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.iter().chain(self.formats.files())
    }

    /// Fails now, before long work, on what `deliver` should not replace.
    pub fn check(&self) -> Result<()> {
        self.output.iter().try_for_each(|path| store::check_file(path, self.force))?;
        check_renderings(self.formats.files(), self.force)
    }

    /// Prints a result, stores it just as `--json` prints it, and writes its report.
    pub fn deliver(
        &self,
        result: &impl Serialize,
        document: impl FnOnce() -> Document,
        readers: Readers,
        ui: &Ui,
    ) -> Result<()> {
        // A harness that wants only JSON does not wait for a layout.
        let document = LazyCell::new(document);
        ui.result(result, || &*document)?;
        if let Some(path) = &self.output {
            store::write_file_for(readers, path, (to_json(result)? + "\n").as_bytes())?;
        }
        self.formats.write(readers, || &*document)
    }
}

/// Fails if a page or a JUnit file would replace something that cannot be made again.
pub fn check_renderings<'a>(
    mut paths: impl Iterator<Item = &'a PathBuf>,
    force: bool,
) -> Result<()> {
    paths.try_for_each(|path| store::check_file(path, force || report::is_rendering(path)))
}

/// Whether a command wrote the file at `path`: as a page, a table or a JUnit file, or, if `json`
/// counts too, as a score, an audit or a shrunk case.
pub fn is_earlier_output(path: &Path, json: bool) -> bool {
    const TABLE: &[u8] = b"by,label,target,";
    let is_table = |mut file: File| {
        let mut start = [0; TABLE.len()];
        file.read_exact(&mut start).is_ok() && start == TABLE
    };
    let is_result = |file: File| {
        let keys = serde_json::from_reader::<_, BTreeMap<String, IgnoredAny>>(BufReader::new(file));
        keys.is_ok_and(|keys| {
            ["solved", "verdict", "args"].iter().any(|key| keys.contains_key(*key))
        })
    };
    report::is_rendering(path)
        || File::open(path).is_ok_and(is_table)
        || json && File::open(path).is_ok_and(is_result)
}

/// One JSON object with the keys of `first`, and then those of `second`.
pub fn joined(first: impl Serialize, second: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Both<A, B> {
        #[serde(flatten)]
        first: A,
        #[serde(flatten)]
        second: B,
    }
    Both { first, second }
}

/// A result as indented JSON, with no newline at the end.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value)
        .map_err(|cause| Error::no_verdict(format!("cannot write JSON: {cause}")))
}
