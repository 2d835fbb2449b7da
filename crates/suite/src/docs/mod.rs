//! Reads documentation, and keeps all else from an agent.
//!
//! A folder gives only the files that are recognized as documents. A file that is named outright is
//! the user's choice, unless it is source code or holds a suite's secret.

mod code;
mod document;
mod secret_files;
mod secrets;
mod walk;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Serialize;

pub use self::code::has_source_name;
pub use self::secret_files::{SECRET_HEAD, is_secret_file};
pub use self::secrets::{REPORT_SIGNATURE, holds_secret};
use self::walk::Listing;
use crate::text::words::{letter_runs, lists_in_any_case as lists};
use crate::text::{counted, one_line};
use crate::{Error, Result, input, text};

const MAX_DOCUMENT: u64 = 16 << 20;

/// Why something is kept from an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    Source,
    Secret,
    Suite,
    Folder,
    DotFile,
    Link,
    Other,
}

/// How many files and folders were left out, by reason.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LeftOut(BTreeMap<Reason, usize>);

/// What an agent gets and what it does not, as a command reports it.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub documents: Vec<String>,
    pub docs_left_out: LeftOut,
}

/// Adds a document to `docs`, or each one in a folder. None may hold `seed`, which is the suite's.
pub fn add(
    docs: &mut BTreeMap<String, String>,
    path: &Path,
    seed: Option<&str>,
    left_out: &mut LeftOut,
) -> Result<()> {
    let seeds: Vec<String> = seed.map(String::from).into_iter().collect();
    if path.is_dir() {
        return add_folder(docs, path, seeds, left_out);
    }
    let text = read(path)?;
    // A link's own name says nothing of what it leads to.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let cause = match refusal(&name_of(&real), &text, &seeds) {
        Some(Reason::Source) => "is source code or a build file, which an agent must not see",
        Some(Reason::Secret) => {
            "holds a suite's seed, hidden tests or results, which an agent must not see"
        }
        Some(_) => "is not text; give the docs as plain text, Markdown, HTML or a man page",
        None => {
            insert(docs, path, text);
            return Ok(());
        }
    };
    Err(Error::bad_input(format!("{} {cause}", path.display())))
}

/// Takes out of a suite's documents those that an agent must not see.
///
/// Source code or a secret among them shows that a whole folder was copied in. Then none of them
/// counts as the user's choice, and only what is recognized as a document stays.
pub fn withhold(docs: &mut BTreeMap<String, String>, seed: Option<&str>) -> LeftOut {
    let mut seeds: Vec<String> = docs.values().filter_map(|text| secrets::seed_in(text)).collect();
    seeds.extend(seed.map(String::from));
    let mut left_out = LeftOut::default();
    if docs.iter().any(|(name, text)| refusal(name, text, &seeds).is_some()) {
        docs.retain(|name, text| {
            left_out.passes(name.as_ref(), reason_against(name.as_ref(), text, &seeds))
        });
    }
    left_out
}

/// Whether a file that someone put among a suite's documents becomes one. Putting it there is a
/// choice, as naming it is; what an editor or a tool leaves beside it is none.
pub(crate) fn may_be_added(name: &str, text: &str) -> bool {
    let is_litter = name.split('/').any(|part| part.starts_with(['.', '#']) || part.ends_with('~'));
    !is_litter && refusal(&name_of(Path::new(name)), text, &[]).is_none()
}

fn add_folder(
    docs: &mut BTreeMap<String, String>,
    folder: &Path,
    mut seeds: Vec<String>,
    left_out: &mut LeftOut,
) -> Result<()> {
    let listing = Listing::of(folder, left_out)?;
    seeds.extend(listing.seeds);
    let mut taken = 0;
    for (path, place) in listing.files {
        let name = name_of(&path);
        let place = place.join(&name);
        let fits = || path.metadata().is_ok_and(|found| found.len() <= MAX_DOCUMENT);
        if code::has_source_name(&name) {
            left_out.count(&path, Reason::Source);
        } else if !document::may_be_one(&name) || !fits() {
            left_out.count(&path, Reason::Other);
        } else {
            let text = read(&path)?;
            if left_out.passes(&path, reason_against(&place, &text, &seeds)) {
                insert(docs, &path, text);
                taken += 1;
            }
        }
    }
    if taken == 0 {
        let found = if left_out.is_empty() { String::new() } else { format!(", only {left_out}") };
        return Err(Error::bad_input(format!(
            "{} holds no documentation{found}; name a file to give it all the same",
            folder.display()
        )));
    }
    Ok(())
}

/// Why a file cannot be given to an agent even if the user names it.
fn refusal(name: &str, text: &str, seeds: &[String]) -> Option<Reason> {
    if text.contains('\0') || text.starts_with("%PDF") {
        Some(Reason::Other)
    } else if holds_secret(text, seeds) {
        Some(Reason::Secret)
    } else {
        code::is_source(name, text).then_some(Reason::Source)
    }
}

/// Why a file that nobody named, at `place` in its folder, is not given to an agent.
fn reason_against(place: &Path, text: &str, seeds: &[String]) -> Option<Reason> {
    refusal(&name_of(place), text, seeds)
        .or_else(|| (!document::is_one(place, text)).then_some(Reason::Other))
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = input::read_at_most(path, MAX_DOCUMENT, "a document")?;
    if input::has_extension(path, &["gz"]) {
        bytes = input::gunzip_at_most(&bytes, path, MAX_DOCUMENT, "a document")?;
    }
    Ok(text::decode_leniently(&bytes))
}

/// A file's name once it is unpacked.
fn name_of(path: &Path) -> String {
    let is_packed = input::has_extension(path, &["gz"]);
    let name = if is_packed { path.file_stem() } else { path.file_name() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Files a text under its own name, or if another text has that, with its folder's name in front.
fn insert(docs: &mut BTreeMap<String, String>, path: &Path, text: String) {
    let (own, folder) = (name_of(path), name_of(crate::store::folder_of(path)));
    let folder = if folder.is_empty() { "other".into() } else { folder };
    let mut name = own.clone();
    for number in 1.. {
        // Some file systems take `readme` for `README`.
        match docs.iter().find(|(taken, _)| taken.eq_ignore_ascii_case(&name)) {
            None => break,
            Some((_, other)) if *other == text => return,
            Some(_) if number == 1 => name = format!("{folder}-{own}"),
            Some(_) => name = format!("{folder}-{number}-{own}"),
        }
    }
    docs.insert(name, text);
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn count(&mut self, path: &Path, reason: Reason) {
        let path = path.as_os_str().as_encoded_bytes();
        tracing::debug!(
            "{} is no document: counted as {}",
            one_line(path),
            Self([(reason, 1)].into())
        );
        *self.0.entry(reason).or_default() += 1;
    }

    /// Counts a reason if there is one, and says whether there was none.
    fn passes(&mut self, path: &Path, reason: Option<Reason>) -> bool {
        reason.inspect(|&reason| self.count(path, reason)).is_none()
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_words = |(reason, &count): (&Reason, &usize)| match reason {
            Reason::Source => counted(count, "source or build file"),
            Reason::Secret => counted(count, "file") + " with a suite's secrets",
            Reason::Suite => counted(count, "suite or task folder"),
            Reason::Folder => counted(count, "folder") + " of tests or dependencies",
            Reason::DotFile => counted(count, "dot file"),
            Reason::Link => counted(count, "link"),
            Reason::Other => counted(count, "other file"),
        };
        f.write_str(&self.0.iter().map(in_words).collect::<Vec<_>>().join(", "))
    }
}

impl Summary {
    pub fn new(docs: &BTreeMap<String, String>, docs_left_out: LeftOut) -> Self {
        Self { documents: docs.keys().cloned().collect(), docs_left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.docs_left_out.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = one_line(self.documents.join(", ").as_bytes());
        f.write_str(if names.is_empty() { "none" } else { &names })?;
        if !self.docs_left_out.is_empty() {
            write!(f, "; left out {}", self.docs_left_out)?;
        }
        Ok(())
    }
}

/// Whether any word of a name such as `test_data` or `user-guide.txt` is in `list`.
fn has_word(name: &str, list: &str) -> bool {
    letter_runs(name.as_bytes()).any(|word| lists(list, &String::from_utf8_lossy(word)))
}
