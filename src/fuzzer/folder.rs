//! A campaign on disk: a suite of the findings, with their histories and the search's corpus beside it.

use std::collections::BTreeSet;
use std::path::Path;

use mirrorfuzz_engine::search::{Corpus, Point, Rank};
use mirrorfuzz_suite::{Claim, Extras, Held, Suite, text};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::known::Entry;
use super::{Finding, edits};
use crate::{Case, Error, Result, Watch};

const FORMAT: u32 = 1;
const FINDINGS: &str = "findings.json";
const CORPUS: &str = "corpus.jsonl";
/// The key that marks a line of the corpus as the search's own, which it may drop again.
const SEARCHED: &str = "from_search";
/// A seed raises the size of the cases that are tried, so large ones would grow from run to run.
const MAX_SAVED_CASE: usize = 1024;

/// `findings.json`.
#[derive(Serialize, Deserialize)]
pub(super) struct FindingsFile {
    format: u32,
    /// The name under which the programs run.
    pub name: String,
    pub findings: Vec<Record>,
    /// Keys that someone added.
    #[serde(flatten)]
    notes: Map<String, Value>,
}

/// A finding, and the entries that would make it a known difference.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(flatten)]
    pub finding: Finding,
    pub entries: Vec<Entry>,
    /// What its case was found to need, which a later run need not find out again.
    #[serde(default)]
    pub conditions: Option<Entry>,
    /// Keys that someone added.
    #[serde(flatten)]
    pub notes: Map<String, Value>,
}

/// The folder of a campaign that is under way. No other campaign runs there until this is dropped.
pub(super) struct Folder {
    claim: Claim,
    /// Whether what the folder holds is this campaign's, and not something to replace.
    is_ours: bool,
}

/// The findings and the corpus that an earlier run left to go on from.
type Resumed = (Vec<Record>, Vec<Case>);

impl FindingsFile {
    /// The file in a folder, if that holds a campaign.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let bytes = if Suite::is_at(folder) { Suite::read_extra(folder, FINDINGS)? } else { None };
        bytes.map(|bytes| Self::parse(&bytes, &folder.join(FINDINGS))).transpose()
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let json = decode(bytes, path)?;
        let damaged = |cause| {
            Error::bad_input(format!("{cause}; pass --force to start the campaign afresh"))
                .at(path.display())
        };
        let Version { format } = serde_json::from_str(&json).map_err(damaged)?;
        if format != FORMAT {
            return Err(Error::bad_input(format!(
                "{} has format {format}, and this mirrorfuzz reads format {FORMAT}; install a newer one",
                path.display()
            )));
        }
        let mut file: Self = serde_json::from_str(&json).map_err(damaged)?;
        // A flattened finding leaves its own keys among the unknown ones.
        for Record { finding, notes, .. } in &mut file.findings {
            let own = serde_json::json!(finding);
            notes.retain(|key, _| own.get(key).is_none());
        }
        Ok(file)
    }

    /// Takes over the keys that were added to an earlier version.
    fn keep_notes(&mut self, old: &Self) {
        self.notes.clone_from(&old.notes);
        for record in &mut self.findings {
            let same = old.findings.iter().find(|old| old.finding.id == record.finding.id);
            record.notes = same.map(|old| old.notes.clone()).unwrap_or_default();
        }
    }
}

impl Folder {
    /// Waits for its turn at `path`. A campaign on `name` that is there is resumed. With `force` its
    /// findings and its search start afresh, but what someone added to it stays, unless it is damaged.
    pub fn open(
        path: &Path,
        name: &str,
        force: bool,
        watch: &Watch,
    ) -> Result<(Self, Option<Resumed>)> {
        let claim = Claim::wait(path, watch)?;
        let earlier =
            Self::read(path, name).or_else(|error| if force { Ok(None) } else { Err(error) })?;
        claim.check_replaceable(force || earlier.is_some())?;
        Ok((Self { claim, is_ours: earlier.is_some() }, earlier.filter(|_| !force)))
    }

    fn read(path: &Path, name: &str) -> Result<Option<Resumed>> {
        let Some(file) = FindingsFile::read(path)? else { return Ok(None) };
        if file.name != name {
            return Err(Error::bad_input(format!(
                "{} holds a campaign on `{}`, and this one is on `{name}`; \
                 choose another folder, resume with --name, or replace it with --force",
                path.display(),
                file.name
            )));
        }
        // Its tests are carried over, so damage must not pass for an edit.
        Suite::open(path)?;
        let rows = Suite::read_extra(path, CORPUS)?.unwrap_or_default();
        let place = path.join(CORPUS);
        let corpus = mirrorfuzz_suite::parse_cases(&decode(&rows, &place)?, &place)?.concat();
        Ok(Some((file.findings, corpus)))
    }

    /// Saves the campaign in one step, along with all that was added to it or edited meanwhile.
    pub fn save(
        &mut self,
        findings: Vec<Record>,
        mut suite: Suite,
        corpus: &[&Case],
    ) -> Result<()> {
        let name = suite.manifest.world.name.clone();
        let mut file = FindingsFile { format: FORMAT, name, findings, notes: Map::new() };
        self.claim.save(|held| {
            let mut rows = String::new();
            if self.is_ours {
                let path = self.claim.path().join(FINDINGS);
                let old = held
                    .extra(FINDINGS)?
                    .map(|old| FindingsFile::parse(&old, &path))
                    .transpose()?;
                old.iter().for_each(|old| file.keep_notes(old));
                let saved = old.iter().flat_map(|old| &old.findings).map(|record| &record.finding);
                suite = edits::carry_over(held.suite()?, saved, suite);
                rows = self.added_rows(held)?;
            }
            let added = mirrorfuzz_suite::parse_cases(&rows, Path::new(CORPUS)).unwrap_or_default();
            let added: BTreeSet<&Case> = added.iter().flatten().collect();
            for case in corpus.iter().filter(|case| !added.contains(*case)) {
                let mut row = mirrorfuzz_suite::case_json(case);
                row[SEARCHED] = true.into();
                rows += &format!("{row}\n");
            }
            let mut json = serde_json::to_vec_pretty(&file).expect("every key is a string");
            json.push(b'\n');
            Ok((suite, Extras::from([(FINDINGS.into(), json), (CORPUS.into(), rows.into_bytes())])))
        })?;
        self.is_ours = true;
        Ok(())
    }

    /// The lines of the corpus that the search did not write.
    fn added_rows(&self, held: &Held<'_>) -> Result<String> {
        let rows =
            decode(&held.extra(CORPUS)?.unwrap_or_default(), &self.claim.path().join(CORPUS))?;
        let is_added = |row: &&str| {
            !serde_json::from_str::<Value>(row).is_ok_and(|row| row.get(SEARCHED).is_some())
        };
        Ok(rows.lines().filter(is_added).flat_map(|row| [row, "\n"]).collect())
    }
}

fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    text::decode(bytes).map_err(|error| error.at(path.display()))
}

/// Enough of a corpus to reach all its behaviour again. Later entries are simpler, so they are preferred.
pub(super) fn worth_saving(corpus: &Corpus) -> Vec<&Case> {
    let mut covered = FxHashSet::<Point>::default();
    let small = corpus.entries.iter().rev().filter(|entry| entry.case.size() <= MAX_SAVED_CASE);
    let needed = small.filter(|entry| {
        let before = covered.len();
        covered.extend(entry.points.iter().filter(|point| point.rank() <= Rank::Class));
        covered.len() > before
    });
    needed.map(|entry| &entry.case).collect()
}
