//! The test vectors of DARPA's TRACTOR, one JSON file each, both ways.

use std::path::Path;

use mirrorfuzz_oracle::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Files, Unfit, text};
use crate::input::{self, has_extension};
use crate::text::read_text;
use crate::{Case, Draft, End, Error, Outcome, Result, Step, Suite, Test};

/// Every key may be absent, and an absent stream is empty.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Vector {
    argv: Vec<String>,
    stdin: Option<String>,
    rc: Option<u8>,
    stdout: Option<Stream>,
    stderr: Option<Stream>,
    /// Says why the original's behaviour is undefined, in which case the vector is skipped.
    #[serde(skip_serializing)]
    has_ub: Option<Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stream {
    pattern: String,
    is_regex: bool,
}

pub(super) fn files(suite: &Suite, _: &Test, step: &Step, code: u8) -> Result<Files, Unfit> {
    let (Step { case, expected }, counted) = (step, suite.manifest.policy.counted());
    if !case.files.is_empty() || !case.env.is_empty() || !expected.changes.is_empty() {
        return Err(Unfit::FilesOrVariables);
    }
    let stream = |printed, counts: bool| {
        let pattern = if counts { text(printed)? } else { r"[\s\S]*" };
        Ok(Some(Stream { pattern: pattern.into(), is_regex: !counts }))
    };
    let vector = Vector {
        argv: case.args.iter().map(|arg| text(arg).map(String::from)).collect::<Result<_, _>>()?,
        stdin: Some(text(&case.stdin)?.into()),
        rc: Some(code),
        stdout: stream(&expected.stdout, counted.stdout)?,
        stderr: stream(&expected.stderr, counted.stderr)?,
        has_ub: None,
    };
    let json = serde_json::to_string_pretty(&vector).expect("every key is a string") + "\n";
    Ok(vec![(b".json".to_vec(), Entry::File(json.into_bytes()))])
}

/// The vectors in a file, or in the `.json` files of a folder that is no suite, if there are such.
///
/// One with a regular expression gets no outcome, so that an oracle records it.
pub fn read(path: &Path) -> Result<Option<Vec<Draft>>> {
    let mut files =
        Vec::from_iter(input::files_below(path).filter(|it| has_extension(it, &["json"])));
    files.sort();
    let is_vector = |file: &Path| {
        let json = read_text(file).ok().and_then(|it| serde_json::from_str::<Value>(&it).ok());
        let keys = ["/argv", "/rc", "/stdout/pattern", "/stderr/pattern", "/has_ub"];
        json.is_some_and(|json| keys.iter().any(|key| json.pointer(key).is_some()))
    };
    if !files.iter().any(|file| is_vector(file)) {
        return Ok(None);
    }
    let mut drafts = Vec::new();
    for file in files {
        let Vector { argv, stdin, rc, stdout, stderr, has_ub } =
            serde_json::from_str(&read_text(&file)?).map_err(|cause| {
                Error::bad_input(format!("it is no vector for a program: {cause}"))
                    .at(file.display())
            })?;
        if has_ub.is_some_and(|reason| reason != false) {
            continue;
        }
        let case = Case { stdin: stdin.unwrap_or_default().into(), ..Case::with_args(argv) };
        case.validate().map_err(|error| Error::from(error).at(file.display()))?;
        let exact = |it: Option<Stream>| Some(it.unwrap_or_default()).filter(|it| !it.is_regex);
        let expected = exact(stdout).zip(exact(stderr)).map(|(stdout, stderr)| Outcome {
            stdout: stdout.pattern.into(),
            stderr: stderr.pattern.into(),
            end: End::Exit(rc.unwrap_or(0)),
            ..Outcome::default()
        });
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        drafts.push(Draft { name, steps: vec![(case, expected)], ..Draft::default() });
    }
    Ok(Some(drafts))
}
