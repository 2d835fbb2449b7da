//! The file of a model's answers, which lets a run resume and replay.
//!
//! It has one JSON object a line and only grows, so a run that is killed loses at most one answer.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Model, Reply};
use crate::{Error, Result, Watch, cache_dir, store, text};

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
    file: File,
}

impl Answers {
    pub fn open(model: &Model, endpoint: &str, watch: &Watch) -> Result<Self> {
        let path = model.answers.clone().map_or_else(|| default_path(&model.name), Ok)?;
        let mut by_endpoint = BTreeMap::<String, HashMap<_, _>>::new();
        for record in read(&path, model.offline && model.answers.is_some(), watch)? {
            if record.model == model.name && record.max_tokens == model.max_tokens && !model.refresh
            {
                by_endpoint.entry(record.endpoint).or_default().insert(record.prompt, record.reply);
            }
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
        let file = self.open_for_appending().map_err(|it| Error::io("write", &self.path, &it))?;
        Ok(Log { answers: self, file })
    }

    fn open_for_appending(&self) -> io::Result<File> {
        fs::create_dir_all(store::folder_of(&self.path))?;
        // The prompts quote source code that may be private.
        let open =
            || File::options().read(true).append(true).create(true).mode(0o600).open(&self.path);
        let mut file = open()?;
        let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(file) };
        let (mut first_byte, mut last_byte) = ([0], [0]);
        file.read_exact_at(&mut first_byte, 0)?;
        file.read_exact_at(&mut last_byte, last)?;
        if matches!(first_byte, [0xfe | 0xff]) {
            // An editor saved it as UTF-16, to which UTF-8 cannot be added.
            text::read_text(&self.path)
                .and_then(|text| store::write_file(&self.path, format!("{text}\n").as_bytes()))
                .map_err(io::Error::other)?;
            fs::set_permissions(&self.path, file.metadata()?.permissions())?;
            return open();
        }
        if last_byte != *b"\n" {
            file.write_all(b"\n")?;
        }
        Ok(file)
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
        // One write for each line keeps the lines of several threads and runs apart.
        let line = serde_json::to_string(&record).map_err(io::Error::from);
        line.and_then(|line| (&self.file).write_all(format!("{line}\n").as_bytes()))
            .map_err(|cause| Error::io("write", path, &cause))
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
    let text =
        text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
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
