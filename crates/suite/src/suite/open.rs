//! Reads a suite, and refuses one that is not as it was written.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use mirrorfuzz_oracle::RelPath;
use rustc_hash::FxHashSet;

use super::digest::{self, Digests};
use super::folder::Folder;
use super::manifest::{Part, Stored};
use super::row::{earlier, parse_stored_row};
use super::{Suite, Test, lines};
use crate::layout::{DOCS, HIDDEN, MANIFEST, VISIBLE};
use crate::{Error, ErrorKind, Result, text};

impl Suite {
    /// Reads a suite's directory, or a file of MirrorCode rows.
    pub fn open(path: &Path) -> Result<Self> {
        let path = Self::location(path);
        if path.is_dir() {
            let folder = Folder::for_reading(path)?;
            let (suite, stored) = read(&folder)?;
            verify(&suite, &stored, path)?;
            return Ok(suite);
        }
        Self::of_rows(path)
    }

    /// The folder or file that holds the suite at `path`, which may name a suite by its manifest.
    #[doc(hidden)]
    pub fn location(path: &Path) -> &Path {
        if path.ends_with(MANIFEST) { crate::store::folder_of(path) } else { path }
    }

    /// Reads one of the files that [`Suite::save_with`] put beside a suite, if it is there.
    #[doc(hidden)]
    pub fn read_extra(path: &Path, name: &str) -> Result<Option<Vec<u8>>> {
        read_extra(&Folder::for_reading(path)?, name)
    }

    /// Puts visible tests first, and numbers the ids that repeat.
    #[doc(hidden)]
    pub fn tidy(&mut self) {
        self.tests.sort_by_key(|test| test.hidden);
        let mut taken = FxHashSet::default();
        let mut copies: BTreeMap<String, usize> = BTreeMap::new();
        for test in &mut self.tests {
            let id = test.id.clone();
            while !taken.insert(test.id.clone()) {
                let copy = copies.entry(id.clone()).or_insert(1);
                *copy += 1;
                test.id = format!("{id}~{copy}");
            }
        }
    }
}

pub(super) fn read_extra(folder: &Folder<'_>, name: &str) -> Result<Option<Vec<u8>>> {
    match fs::read(folder.locate(name)) {
        Ok(contents) => Ok(Some(contents)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", &folder.path.join(name), &cause)),
    }
}

/// Reads a suite's files without checking them against its digests.
pub(super) fn read(folder: &Folder<'_>) -> Result<(Suite, Stored)> {
    let (mut suite, stored) = read_without_docs(folder, None)?;
    for name in stored.docs.keys() {
        let text = read_part(&document(folder, name)?, text::read_text)?;
        suite.manifest.docs.insert(name.clone(), text);
    }
    Ok((suite, stored))
}

/// The same, with the documents that lie in `docs/` in place of those that the manifest lists.
/// `row_keys` overrules the manifest's.
pub(super) fn read_edited(folder: &Folder<'_>, row_keys: Option<u32>) -> Result<(Suite, Stored)> {
    let (mut suite, stored) = read_without_docs(folder, row_keys)?;
    let top = folder.path.join(DOCS);
    for name in stored.docs.keys() {
        let path = document(folder, name)?;
        if path.exists() {
            suite.manifest.docs.insert(name.clone(), read_part(&path, text::read_text)?);
        }
    }
    for file in walkdir::WalkDir::new(&top).into_iter().flatten() {
        let name = file.path().strip_prefix(&top).ok().and_then(Path::to_str);
        if let (Some(name), Ok(text)) = (name, text::read_text(file.path()))
            && crate::docs::may_be_added(name, &text)
        {
            suite.manifest.docs.insert(name.to_owned(), text);
        }
    }
    Ok((suite, stored))
}

fn document(folder: &Folder<'_>, name: &str) -> Result<PathBuf> {
    let manifest = folder.path.join(MANIFEST);
    RelPath::new(name).map_err(|error| Error::from(error).at(manifest.display()))?;
    Ok(folder.locate(&format!("{DOCS}/{name}")))
}

fn read_without_docs(folder: &Folder<'_>, row_keys: Option<u32>) -> Result<(Suite, Stored)> {
    let manifest = folder.locate(MANIFEST);
    if manifest.try_exists().is_ok_and(|exists| !exists) {
        return Err(Error::bad_input(format!(
            "{} is not a suite: it has no {MANIFEST}; `mirrorfuzz mint` or `import` makes one",
            folder.path.display()
        )));
    }
    let stored = Stored::read(&manifest)?;
    let row_keys = row_keys.or(stored.row_keys);
    let mut tests = read_part(&folder.locate(VISIBLE), |path| read_tests(path, false, row_keys))?;
    if stored.hidden.is_some() {
        tests.extend(read_part(&folder.locate(HIDDEN), |path| read_tests(path, true, row_keys))?);
    }
    Ok((Suite { manifest: stored.manifest(), tests }, stored))
}

fn read_tests(path: &Path, hidden: bool, row_keys: Option<u32>) -> Result<Vec<Test>> {
    lines::read(path, |line| {
        let test = parse_stored_row(&earlier::updated(line, row_keys))?.into_test();
        Ok(Test { hidden, ..test.ok_or_else(|| Error::bad_input("the row has no `expect`"))? })
    })
}

pub(super) fn verify(suite: &Suite, stored: &Stored, path: &Path) -> Result<()> {
    verify_tests(suite, stored, path)?;
    for ((name, text), digest) in suite.manifest.docs.iter().zip(stored.docs.values()) {
        if digest::of_text(text) != *digest {
            return Err(edited(path, &format!("{DOCS}/{name}"), &"it does not match its digest"));
        }
    }
    Ok(())
}

fn edited(path: &Path, name: &str, cause: &dyn Display) -> Error {
    Error::bad_input(format!(
        "{}: {cause}; restore the file, or accept an edit with `mirrorfuzz suite seal {}`",
        path.join(name).display(),
        path.display()
    ))
}

/// Checks all that decides a verdict.
pub(super) fn verify_tests(suite: &Suite, stored: &Stored, path: &Path) -> Result<()> {
    let changed = |name: &str, cause: &dyn Display| Err(edited(path, name, cause));
    let digests = Digests::of(suite);
    let parts = [
        (VISIBLE, Some(&stored.visible), suite.visible().count(), digests.visible),
        (HIDDEN, stored.hidden.as_ref(), suite.hidden().count(), digests.hidden),
    ];
    for (name, part, found, digest) in parts {
        match part {
            Some(Part { tests, .. }) if *tests != found => {
                return changed(
                    name,
                    &format_args!(
                        "it holds {found} tests where {MANIFEST} lists {tests}, so it was cut short or edited"
                    ),
                );
            }
            Some(part) if part.digest != digest => {
                return changed(
                    name,
                    &"its tests do not match their digest, so it was edited or damaged",
                );
            }
            _ => {}
        }
    }
    if stored.digest != digests.whole {
        return changed(
            MANIFEST,
            &"its settings do not match the suite's digest, so it was edited or damaged",
        );
    }
    Ok(())
}

/// Reads one of a suite's files. One that is missing or broken is damage, but one that this user
/// may not read is not.
pub(super) fn read_part<T>(path: &Path, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    read(path).map_err(|error| match fs::File::open(path).map_err(|cause| cause.kind()) {
        Ok(_) | Err(io::ErrorKind::NotFound) => with_remedy(error),
        Err(io::ErrorKind::PermissionDenied) => Error::bad_input(format!(
            "{error}; run this as the suite's owner, or have them let you read the file"
        )),
        Err(_) => error,
    })
}

/// Adds the next step to an error about damage.
pub(super) fn with_remedy(error: Error) -> Error {
    match error.kind() {
        ErrorKind::BadInput => Error::bad_input(format!(
            "{error}; the suite is damaged, so restore it from a copy or make it again"
        )),
        _ => error,
    }
}
