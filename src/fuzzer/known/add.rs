//! Adds the findings of a campaign to a file of known differences.

use std::path::Path;

use mirrorfuzz_suite::turn::Turn;
use mirrorfuzz_suite::{store, text};

use super::{Entry, FORMAT, File, Known};
use crate::fuzzer::Status;
use crate::fuzzer::folder::{FindingsFile, Record};
use crate::{Error, Result};

impl Known {
    /// Adds a finding of the campaign in `folder` to the file at `path`, and returns the text that was added.
    ///
    /// `id` may be the start of an id. Whatever the file holds, comments included, is kept.
    pub fn add(path: &Path, folder: &Path, id: &str, reason: &str) -> Result<String> {
        let record = find_record(folder, id)?;
        if record.finding.status == Status::Fixed {
            return Err(Error::bad_input(format!(
                "the finding {id} is fixed, so an entry for it would only hide its return"
            )));
        }
        let added = append(path, vec![record], Some(reason))?;
        if added.is_empty() {
            let place = path.display();
            return Err(Error::bad_input(format!("{place} holds the finding {id} already")));
        }
        Ok(added)
    }

    /// The same for every finding that shows, less those that the file holds. With no `reason`, each
    /// entry says what differs.
    pub fn add_all(path: &Path, folder: &Path, reason: Option<&str>) -> Result<String> {
        let mut records = records_in(folder)?;
        records.retain(|record| record.finding.status.is_failure());
        append(path, records, reason)
    }
}

fn append(path: &Path, records: Vec<Record>, reason: Option<&str>) -> Result<String> {
    if reason.is_some_and(|reason| reason.trim().is_empty()) {
        return Err(Error::bad_input("a known difference needs a reason"));
    }
    let _turn = Turn::at_file(path)?;
    let (old, mut source) = match path.exists() {
        true => (Known::read(path)?.0, text::read_text(path)?),
        false => (Known::default(), format!("format = {FORMAT}\n")),
    };
    // The same case may have come to differ in another way, which its old entry does not cover.
    let same = |entry: &Entry| entry.clone().into_toml("").ok();
    let mut held = std::collections::BTreeSet::from_iter(old.entries.iter().map(same));
    let mut added = Vec::new();
    for Record { finding, entries, .. } in records {
        let what = format!("{}: {}", finding.example.kind, finding.example.summary);
        for entry in entries.into_iter().filter(|entry| held.insert(same(entry))) {
            added.push(entry.into_toml(reason.unwrap_or(&what))?);
        }
    }
    let added = added.join("\n");
    if !added.is_empty() {
        source.push_str(if source.ends_with('\n') { "\n" } else { "\n\n" });
        source.push_str(&added);
    } else if path.exists() {
        return Ok(added);
    }
    if let Err(cause) = toml::from_str::<File<Entry>>(&source) {
        let (place, cause) = (path.display(), cause.message());
        return Err(Error::bad_input(format!(
            "cannot add to {place}: {cause}; write its entries as [[known]]"
        )));
    }
    store::write_file(path, source.as_bytes())?;
    Ok(added)
}

fn records_in(folder: &Path) -> Result<Vec<Record>> {
    let file = FindingsFile::read(folder)?.ok_or_else(|| {
        Error::bad_input(format!(
            "{} holds no campaign; give the folder that `mirrorfuzz fuzz -o` wrote",
            folder.display()
        ))
    })?;
    Ok(file.findings)
}

fn find_record(folder: &Path, id: &str) -> Result<Record> {
    let (place, mut found) = (folder.display(), records_in(folder)?);
    found.retain(|record| record.finding.id.starts_with(id));
    if found.len() > 1 {
        let ids = Vec::from_iter(found.iter().take(4).map(|record| &*record.finding.id)).join(", ");
        let count = found.len();
        return Err(Error::bad_input(format!(
            "`{id}` starts {count} ids in {place}, such as {ids}"
        )));
    }
    found.pop().ok_or_else(|| {
        Error::bad_input(format!("{place} has no finding `{id}`; the ids are in its findings.json"))
    })
}
