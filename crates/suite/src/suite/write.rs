//! Turns a suite into its files, in place of those of the last one and of nobody else's.

use std::fs;
use std::io::{self, Write};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::{Folder, Staging};
use super::lines::MAX_ROW_BYTES;
use super::manifest::Stored;
use super::notes::{RowNotes, edit_toml};
use super::row::write_row;
use super::test::check_cases;
use super::{Extras, Suite, Test, digest};
use crate::layout::{DOCS, HIDDEN, MANIFEST, VISIBLE};
use crate::store::Readers;
use crate::{Error, Result, text};

impl Suite {
    /// Writes the suite to a folder that holds none, or one that may be replaced. Without new
    /// `extras`, those that were saved beside the last suite stay.
    pub(super) fn write(&self, folder: &Folder<'_>, extras: Option<&Extras>) -> Result<()> {
        self.check_tests()?;
        let staging = folder.stage()?;
        // A suite that is replaced may be damaged.
        let old = Stored::read(&folder.locate(MANIFEST)).ok();
        let mut stored = Stored::describe(self);
        stored.extras = match extras {
            Some(extras) => extras.keys().cloned().collect(),
            None => old.as_ref().map(|old| old.extras.clone()).unwrap_or_default(),
        };
        if let Some(old) = &old {
            let is_sealed = |(name, digest): &(&String, &String)| {
                let is_new = old.docs.get(*name) != Some(digest);
                old.sealed_docs.contains(name) || is_new && holds(folder, name, digest)
            };
            let sealed = stored.docs.iter().filter(is_sealed).map(|(name, _)| name.clone());
            stored.sealed_docs = sealed.collect();
        }
        let writer = Writer { folder, staging, old: old.as_ref(), stored: &stored };
        writer.tests(self)?;
        for (name, text) in &self.manifest.docs {
            writer.document(name, text)?;
        }
        for (name, contents) in extras.into_iter().flatten() {
            writer.check_ours(name, |old| old.lists_extra(name))?;
            writer.staging.write(name, Readers::Anyone, |file| file.write_all(contents))?;
        }
        writer.manifest()?;
        let removals = writer.removals();
        writer.staging.commit(&removals)
    }

    /// Refuses to write what could not be read back.
    fn check_tests(&self) -> Result<()> {
        let mut ids = FxHashSet::default();
        for test in &self.tests {
            check_cases(test.cases())
                .map_err(|error| error.at(format_args!("test {}", test.id)))?;
            if test.id.is_empty() || !ids.insert(&test.id) {
                let id = &test.id;
                return Err(Error::bad_input(format!(
                    "each test needs an id of its own, unlike `{id}`"
                )));
            }
        }
        Ok(())
    }
}

struct Writer<'a> {
    folder: &'a Folder<'a>,
    staging: Staging<'a>,
    /// The manifest that is there, and the one that takes its place.
    old: Option<&'a Stored>,
    stored: &'a Stored,
}

impl Writer<'_> {
    fn tests(&self, suite: &Suite) -> Result<()> {
        // A test may have moved from one file to the other.
        let row_keys = self.old.unwrap_or(self.stored).row_keys;
        let files =
            [VISIBLE, HIDDEN].map(|name| RowNotes::read(&self.folder.locate(name), row_keys));
        let notes: FxHashMap<String, RowNotes> = files.into_iter().flatten().flatten().collect();
        let canary = &self.stored.canary;
        self.staging.write(VISIBLE, Readers::Anyone, |file| {
            write_rows(file, suite.visible(), canary, &notes)
        })?;
        if self.stored.hidden.is_some() {
            self.check_ours(HIDDEN, |old| old.hidden.is_some())?;
            self.staging.write(HIDDEN, self.readers_of(HIDDEN), |file| {
                write_rows(file, suite.hidden(), canary, &notes)
            })?;
        }
        Ok(())
    }

    /// A document that is there already stays as it was saved, in whatever encoding.
    fn document(&self, name: &str, text: &str) -> Result<()> {
        let path = format!("{DOCS}/{name}");
        if holds(self.folder, name, &digest::of_text(text)) {
            return Ok(());
        }
        self.check_ours(&path, |old| self.wrote(old, name))?;
        self.staging.write(&path, Readers::Anyone, |file| file.write_all(text.as_bytes()))
    }

    /// Whether a document is as the last suite wrote it.
    fn wrote(&self, old: &Stored, document: &str) -> bool {
        !old.sealed_docs.iter().any(|name| name == document)
            && old.docs.get(document).is_some_and(|was| holds(self.folder, document, was))
    }

    fn manifest(&self) -> Result<()> {
        let new = self.stored.to_toml()?;
        let edited = self.old.and_then(|old| {
            let on_disk = text::read_text(&self.folder.locate(MANIFEST)).ok()?;
            edit_toml(&on_disk, &old.to_toml().ok()?, &new)
        });
        let text = edited.unwrap_or(new);
        let readers = self.readers_of(MANIFEST);
        self.staging.write(MANIFEST, readers, |file| file.write_all(text.as_bytes()))
    }

    /// A mode that was given to a file when it held secrets already is its owner's choice.
    fn readers_of(&self, name: &str) -> Readers {
        let held_secrets =
            self.old.is_some_and(Stored::has_secrets) && self.folder.locate(name).exists();
        Readers::of(self.stored.has_secrets() && !held_secrets)
    }

    /// Refuses to write over a file that the last suite does not answer for.
    fn check_ours(&self, name: &str, is_ours: impl Fn(&Stored) -> bool) -> Result<()> {
        let path = self.folder.path.join(name);
        if self.old.is_none_or(is_ours) || fs::symlink_metadata(&path).is_err() {
            return Ok(());
        }
        let path = path.display();
        Err(Error::bad_input(format!(
            "{path} was added or edited by hand, and is in the way; move it"
        )))
    }

    /// The files of the last suite that this one lacks. A document that was edited is no longer ours.
    fn removals(&self) -> Vec<String> {
        let Some(old) = self.old else { return Vec::new() };
        let docs = (old.docs.keys())
            .filter(|name| !self.stored.docs.contains_key(*name) && self.wrote(old, name))
            .map(|name| format!("{DOCS}/{name}"));
        let extras = old.extras.iter().filter(|name| !self.stored.extras.contains(name)).cloned();
        docs.chain(extras).chain(old.hidden.as_ref().map(|_| HIDDEN.to_owned())).collect()
    }
}

fn holds(folder: &Folder<'_>, document: &str, digest: &str) -> bool {
    let found = text::read_text(&folder.path.join(DOCS).join(document));
    found.is_ok_and(|text| digest::of_text(&text) == digest)
}

fn write_rows<'a>(
    file: &mut impl Write,
    tests: impl Iterator<Item = &'a Test>,
    canary: &str,
    notes: &FxHashMap<String, RowNotes>,
) -> io::Result<()> {
    let row_of = |test: &&Test| {
        let row = write_row(test, canary);
        match notes.get(&test.id) {
            Some(notes) => format!("{}\n", notes.added_to(&String::from_utf8_lossy(&row))).into(),
            None => row,
        }
    };
    for batch in tests.collect::<Vec<_>>().chunks(1024) {
        let rows: Vec<Vec<u8>> = batch.par_iter().map(row_of).collect();
        for (test, row) in batch.iter().zip(rows) {
            if row.len() > MAX_ROW_BYTES {
                let (id, most) = (&test.id, MAX_ROW_BYTES >> 20);
                return Err(io::Error::other(format!("test {id} needs a row of over {most} MiB")));
            }
            file.write_all(&row)?;
        }
    }
    Ok(())
}
