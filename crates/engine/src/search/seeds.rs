//! Reads the cases that a search starts from, and keeps hidden tests out of them.

use std::fmt;
use std::path::Path;

use mirrorfuzz_suite::input::has_extension;
use mirrorfuzz_suite::text::counted;
use mirrorfuzz_suite::{Case, Draft, Error, Result, Suite, docs, input, store, text};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use walkdir::WalkDir;

use super::Start;
use super::rows::{rows, rows_or_input};
use crate::generate::cases_for_file;
use crate::hash::hash;

/// The largest plain file that is taken as a seed, and the largest file of cases.
const MAX_INPUT: u64 = 1 << 20;
const MAX_ROWS: u64 = 1 << 30;

/// What the user's seeds came to.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SeedsRead {
    /// Cases from rows and suites.
    pub cases: usize,
    /// Plain files, each of which is tried as standard input and as an argument.
    pub input_files: usize,
    /// Hidden tests, which are never seeds.
    pub hidden_left_out: usize,
    /// Dot files, and files that hold a suite's seed or results.
    pub files_left_out: usize,
}

/// Where the user's seeds came from, and the cases that must not be shown.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// By a case's hash, its file and its place there.
    pub origins: FxHashMap<u64, String>,
    /// The hashes of the cases that only hidden tests have.
    pub withheld: FxHashSet<u64>,
}

impl Start {
    /// Adds the visible tests of a suite, a file of cases, a plain file, or a folder of those.
    pub fn add_corpus(&mut self, root: &Path) -> Result<()> {
        let (seeds, hidden) = (self.corpus.len(), self.seeds_read.hidden_left_out);
        let top = Some(Suite::location(root)).filter(|top| Suite::is_at(top)).unwrap_or(root);
        let mut walk = WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        while let Some(found) = walk.next() {
            let found = found.map_err(|cause| input::walk_error(root, cause))?;
            let (path, is_folder) = (found.path(), found.file_type().is_dir());
            if found.depth() > 0 && found.file_name().as_encoded_bytes().starts_with(b".") {
                self.seeds_read.files_left_out += 1;
            } else if !is_folder {
                self.add_file(path)?;
            } else if Suite::is_at(path) {
                self.add_drafts(Draft::read_all(path)?.1, path);
            } else if let Some(row) = Suite::extracted_row(path) {
                // The other files of an extracted test are its input and output over again.
                self.add_file(&row)?;
            } else {
                continue;
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        if self.corpus.len() == seeds {
            let read = &self.seeds_read;
            let but = if read.hidden_left_out > hidden {
                " but hidden tests, which would become visible as seeds; `mint --keep` carries them over"
            } else {
                " that may be shown"
            };
            let but = if read.hidden_left_out + read.files_left_out > 0 { but } else { "" };
            return Err(Error::bad_input(format!("{} holds no cases{but}", root.display())));
        }
        Ok(())
    }

    /// Keeps the search from making any case that only a hidden one among `tests` has.
    pub fn withhold_hidden(&mut self, tests: &[mirrorfuzz_suite::Test]) {
        self.sources.withhold(tests.iter().map(|test| (test.hidden, test.cases())));
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let bytes = input::read_at_most(path, MAX_ROWS, "seeds")?;
        let (name, contents) = match unpacked(path, &bytes) {
            Ok(unpacked) => unpacked,
            Err(error) if is_packed_json(path) => return Err(error),
            // A damaged archive is a fine input for a program that unpacks.
            Err(_) => (path, bytes.clone()),
        };
        let drafts = match text::decode(&contents) {
            Ok(text) => rows_or_input(&text, name)?,
            Err(error) if has_extension(name, &["jsonl"]) => return Err(error.at(path.display())),
            Err(_) => None,
        };
        if let Some(drafts) = drafts {
            self.add_drafts(marked(drafts, path), path);
        } else if docs::holds_secret(&String::from_utf8_lossy(&contents), &[]) {
            tracing::debug!("{} is no seed case: it holds a suite's secrets", path.display());
            self.seeds_read.files_left_out += 1;
        } else {
            let bytes = input::at_most(bytes, path, MAX_INPUT, "a seed")?;
            self.seeds_read.input_files += 1;
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            for (case, role) in cases_for_file(name, &bytes).into_iter().zip(["input", "argument"])
            {
                self.add_seed(case, format!("{} as {role}", path.display()));
            }
        }
        Ok(())
    }

    fn add_drafts(&mut self, drafts: Vec<Draft>, path: &Path) {
        self.sources.withhold(drafts.iter().map(|draft| (draft.hidden, draft.cases())));
        for (index, draft) in drafts.into_iter().enumerate() {
            if draft.hidden {
                self.seeds_read.hidden_left_out += 1;
                continue;
            }
            self.seeds_read.cases += 1;
            for (case, _) in draft.steps {
                self.add_seed(case, format!("case {} of {}", index + 1, path.display()));
            }
        }
    }

    fn add_seed(&mut self, case: Case, origin: String) {
        self.sources.origins.entry(hash(&case)).or_insert(origin);
        self.corpus.push(case);
    }
}

/// The tests of a suite, or the rows of a file of any name, gzipped or not.
pub fn read_rows(path: &Path) -> Result<Vec<Draft>> {
    if Suite::location(path).is_dir() {
        return Ok(Draft::read_all(path)?.1);
    }
    let (_, contents) = unpacked(path, &input::read_at_most(path, MAX_ROWS, "cases")?)?;
    let text = text::decode(&contents).map_err(|error| error.at(path.display()))?;
    Ok(marked(rows(&text, path)?, path))
}

/// The name and the contents of a file, less any gzip around them.
fn unpacked<'a>(path: &'a Path, bytes: &[u8]) -> Result<(&'a Path, Vec<u8>)> {
    if !has_extension(path, &["gz"]) {
        return Ok((path, bytes.to_vec()));
    }
    let most = if is_packed_json(path) { MAX_ROWS } else { 64 * MAX_INPUT };
    let name = Path::new(path.file_stem().unwrap_or_default());
    Ok((name, input::gunzip_at_most(bytes, path, most, "cases")?))
}

fn is_packed_json(path: &Path) -> bool {
    has_extension(path.file_stem().unwrap_or_default().as_ref(), &["json", "jsonl", "ndjson"])
}

/// A row that was typed into a suite's file of hidden tests is hidden without saying so.
fn marked(mut drafts: Vec<Draft>, path: &Path) -> Vec<Draft> {
    let real = path.canonicalize().unwrap_or_default();
    if real.ends_with("hidden.jsonl") && Suite::is_at(store::folder_of(&real)) {
        drafts.iter_mut().for_each(|draft| draft.hidden = true);
    }
    drafts
}

impl Sources {
    /// Withholds the cases of the hidden ones among some tests, but for those that a visible one has too.
    pub fn withhold<'a>(
        &mut self,
        tests: impl Iterator<Item = (bool, impl Iterator<Item = &'a Case>)>,
    ) {
        let [mut visible, mut hidden] = [(); 2].map(|()| FxHashSet::default());
        for (is_hidden, cases) in tests {
            (if is_hidden { &mut hidden } else { &mut visible }).extend(cases.map(hash));
        }
        self.withheld.extend(hidden.difference(&visible));
    }

    pub fn withholds(&self, case: &Case) -> bool {
        !self.withheld.is_empty() && self.withheld.contains(&hash(case))
    }
}

impl fmt::Display for SeedsRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cases, files) = (counted(self.cases, "case"), counted(self.input_files, "plain file"));
        write!(f, "{cases} and {files}")?;
        if self.hidden_left_out > 0 {
            write!(f, "; left out {}", counted(self.hidden_left_out, "hidden test"))?;
        }
        if self.files_left_out > 0 {
            let files = counted(self.files_left_out, "file");
            write!(f, "; left out {files} with a leading dot or a suite's secrets")?;
        }
        Ok(())
    }
}
