//! Reads many results, keeping only what a summary needs of each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::results::Scorecard;
use mirrorfuzz_suite::text::{self, counted};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Audit, Submission};
use crate::report::{path_word, stats};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Inputs {
    pub results: Vec<Submission>,
    pub audits: Vec<Audit>,
    pub excluded: Vec<String>,
}

enum Input {
    Result(Box<Submission>),
    Audit(Audit),
    Excluded(String),
}

pub(super) fn all(paths: &[PathBuf]) -> Result<Inputs> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path)?);
    }
    // A file that is named twice, as by a folder and a pattern, is one result.
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or(file.clone())));
    let mut inputs = Inputs::default();
    for input in files.par_iter().map(|file| one(file)).collect::<Vec<_>>() {
        match input? {
            Input::Result(result) => inputs.results.push(*result),
            Input::Audit(audit) => inputs.audits.push(audit),
            Input::Excluded(reason) => inputs.excluded.push(reason),
        }
    }
    Ok(inputs)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let file = entry.map_err(|cause| Error::bad_input(cause.to_string()))?.into_path();
        let is_json = file.extension().is_some_and(|extension| extension == "json");
        files.extend((is_json && file.is_file()).then_some(file));
    }
    if files.is_empty() {
        return Err(Error::bad_input(format!("{} holds no .json file", path.display())));
    }
    Ok(files)
}

fn one(path: &Path) -> Result<Input> {
    let json = text::read_text(path)?;
    let file = path.display().to_string();
    let card = match Scorecard::parse(&json) {
        Ok(card) => card,
        Err(error) => {
            let audit = serde_json::from_str(&json).map(Input::Audit);
            return audit.map_err(|_| other_cluster_output(path).unwrap_or(error).at(&file));
        }
    };
    let fault = if card.invalid > 0 {
        format!("the harness could not judge {}", counted(card.invalid, "test"))
    } else if let Some(shard) = card.shard.filter(|_| !card.is_whole()) {
        format!("it is shard {shard}; join the shards with `mirrorfuzz merge`")
    } else if !card.is_whole() || card.total == 0 {
        format!("it covers {} of the suite's {}", card.total, counted(card.suite.tests, "test"))
    } else {
        return Ok(Input::Result(Box::new(Submission {
            file,
            label: card.label.unwrap_or_default(),
            target: card.suite.name.clone(),
            candidate: card.candidate.name,
            total: card.total,
            passed: card.passed,
            pass_rate: stats::estimate(card.passed, card.total),
            digest: card.digest,
            suite: card.suite,
            candidate_digest: card.candidate.digest,
        })));
    };
    Ok(Input::Excluded(format!("{file}: {fault}")))
}

/// The error for a file among the audits or findings that the cluster's driver keeps beside its scores.
fn other_cluster_output(file: &Path) -> Option<Error> {
    let part = file.ancestors().find(|part| {
        (part.ends_with("audits") || part.ends_with("findings"))
            && part.with_file_name("receipts").is_dir()
    })?;
    let scores = part.with_file_name("scores");
    let remedy = if scores.is_dir() {
        format!("run `mirrorfuzz report {}`", path_word(&scores))
    } else {
        "there are none yet, so run a plan that scores".to_owned()
    };
    Some(Error::bad_input(format!(
        "`mirrorfuzz-cluster` wrote this, and of its outputs `report` reads only the scores; {remedy}"
    )))
}
