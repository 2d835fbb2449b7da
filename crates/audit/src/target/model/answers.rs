//! The file of a model's answers, which lets a run resume and replay.
//!
//! It has one JSON object a line and only grows, so a run that is killed loses at most one answer.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use mirrorfuzz_programs::cache_dir;
use mirrorfuzz_suite::journal::Journal;
use mirrorfuzz_suite::{Error, Result, Watch, text};
use serde::{Deserialize, Serialize};

use super::{Model, Reply, Stop};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// Local servers answer to any name, so the name alone does not tell two models apart.
    endpoint: String,
    model: String,
    max_tokens: u32,
    prompt: String,
    #[serde(flatten)]
    reply: Reply,
}

impl Record {
    /// The limit on tokens bears only on a reply that met it, which is worth asking again with more.
    fn serves(&self, model: &Model) -> bool {
        let could_be_longer = self.reply.stop == Stop::CutOff && self.max_tokens < model.max_tokens;
        self.model == model.name && !model.refresh && (model.offline || !could_be_longer)
    }
}

/// The answers of one model at one endpoint, by prompt.
pub(super) struct Answers {
    path: PathBuf,
    endpoint: String,
    model: String,
    max_tokens: u32,
    replies: HashMap<String, Reply>,
}

/// The same file, open for more.
pub(super) struct Log<'a> {
    answers: &'a Answers,
    journal: Mutex<Journal>,
}

impl Answers {
    pub fn open(model: &Model, endpoint: &str, watch: &Watch) -> Result<Self> {
        let path = model.answers.clone().map_or_else(|| default_path(&model.name), Ok)?;
        let mut by_endpoint = BTreeMap::<String, HashMap<_, _>>::new();
        let mut records = read(&path, model.offline && model.answers.is_some(), watch)?;
        records.retain(|record| record.serves(model));
        // The last one for a prompt wins: that with the same limit, so that a run repeats its
        // figures, or else the most complete.
        records.sort_by_key(|record| {
            let room = if record.reply.stop == Stop::CutOff { record.max_tokens } else { u32::MAX };
            (record.max_tokens == model.max_tokens, room)
        });
        for record in records {
            by_endpoint.entry(record.endpoint).or_default().insert(record.prompt, record.reply);
        }
        // Whoever replays someone else's file need not know where their server stood.
        let any_endpoint = model.offline && model.base_url.is_none();
        let (endpoint, replies) = match by_endpoint.remove_entry(endpoint) {
            Some(found) => found,
            None if any_endpoint && by_endpoint.len() > 1 => {
                let endpoints: Vec<_> = by_endpoint.into_keys().collect();
                return Err(Error::bad_input(format!(
                    "{} has answers from {}; choose one with --base-url",
                    path.display(),
                    endpoints.join(" and ")
                )));
            }
            None => (by_endpoint.pop_first().filter(|_| any_endpoint))
                .unwrap_or_else(|| (endpoint.to_owned(), HashMap::new())),
        };
        Ok(Self {
            path,
            endpoint,
            model: model.name.clone(),
            max_tokens: model.max_tokens,
            replies,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    pub fn get(&self, prompt: &str) -> Option<&Reply> {
        self.replies.get(prompt)
    }

    /// Opens the file before anything is sent, so that no answer is paid for and then lost.
    pub fn log(&self) -> Result<Log<'_>> {
        Ok(Log { answers: self, journal: Mutex::new(Journal::open(&self.path)?) })
    }
}

impl Log<'_> {
    pub fn add(&self, prompt: &str, reply: &Reply) -> Result<()> {
        let Answers { path, endpoint, model, max_tokens, .. } = self.answers;
        let record = Record {
            format: FORMAT,
            endpoint: endpoint.clone(),
            model: model.clone(),
            max_tokens: *max_tokens,
            prompt: prompt.to_owned(),
            reply: reply.clone(),
        };
        let line =
            serde_json::to_string(&record).map_err(|it| Error::io("write", path, &it.into()))?;
        self.journal.lock().unwrap_or_else(PoisonError::into_inner).turn()?.add(&line)
    }
}

fn default_path(model: &str) -> Result<PathBuf> {
    let folder = cache_dir().ok_or_else(|| {
        Error::bad_input("there is no cache folder for the answers; pass --answers FILE")
    })?;
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let name: String = model.chars().map(plain).take(100).collect();
    Ok(folder.join("answers").join(format!("{name}.jsonl")))
}

fn read(path: &Path, must_exist: bool, watch: &Watch) -> Result<Vec<Record>> {
    let bytes = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !must_exist => Vec::new(),
        read => read.map_err(|cause| Error::io("read", path, &cause))?,
    };
    // A line that was torn in the middle of a character should cost that line alone.
    let text = text::decode_leniently(&bytes);
    let (mut records, mut damaged) = (Vec::new(), Vec::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        match serde_json::from_str::<Record>(line) {
            Ok(record) if record.format > FORMAT => {
                return Err(Error::bad_input(format!(
                    "{}: line {number} is in format {}, which needs a newer mirrorfuzz",
                    path.display(),
                    record.format
                )));
            }
            Ok(record) => records.push(record),
            Err(_) => damaged.push(number),
        }
    }
    if let Some(first) = damaged.first() {
        let place = format!("{}: line {first}", path.display());
        if records.is_empty() && !text.starts_with(r#"{"format":1,"endpoint""#) {
            return Err(Error::bad_input("this is not a file of answers; name another").at(place));
        }
        watch.note(&format!(
            "warning: {place} is damaged; {} in all are passed over",
            damaged.len()
        ));
    }
    Ok(records)
}
