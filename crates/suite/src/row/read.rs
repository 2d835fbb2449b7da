//! Turns a line of JSON into a draft. Any key may be null or absent, and notes are ignored.

use std::collections::BTreeMap;

use mirrorfuzz_oracle::{Attributes, Changes, Limit, RelPath, Streams};
use serde::Deserialize;
use serde_json::Value;

use super::files::{self, Nodes};
use super::{Draft, keys};
use crate::compare::Tier;
use crate::row::CANARY_PREFIX;
use crate::row::test::check_cases;
use crate::row::value::{Bytes, Contents, Node, Pairs};
use crate::text::{self, circumstances};
use crate::tree::WorkingFolder;
use crate::{Case, End, Error, Outcome, Result};

/// The keys of every kind of row together, since `serde(flatten)` would buffer each value.
#[derive(Deserialize)]
struct Row {
    id: Option<Bytes>,
    name: Option<Bytes>,
    labels: Option<Vec<String>>,
    hidden: Option<bool>,
    #[serde(alias = "visible_duals")]
    duals: Option<Vec<String>>,
    tier: Option<Tier>,
    args: Option<Vec<Bytes>>,
    env: Option<Pairs<Bytes, Option<Bytes>>>,
    stdin: Option<Bytes>,
    files: Option<Pairs<Bytes, Node<'static>>>,
    clock: Option<Value>,
    streams: Option<Value>,
    expect: Option<Expect>,
    steps: Option<Vec<Row>>,
    test_case: Option<Box<Row>>,
    stdout: Option<Bytes>,
    stderr: Option<Bytes>,
    returncode: Option<Whole>,
}

/// An exit code or a signal. A table library may have saved 1 as `1.0` or `"1"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
struct Whole(i64);

impl TryFrom<Value> for Whole {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let whole = number.filter(|number| number.fract() == 0.0);
        whole.map(|number| Self(number as i64)).ok_or("an exit code or a signal is a whole number")
    }
}

impl Whole {
    fn byte(self, key: &str) -> Result<u8> {
        self.0.try_into().map_err(|_| Error::bad_input(format!("`{key}` is from 0 to 255")))
    }
}

#[derive(Deserialize)]
struct Expect {
    stdout: Option<Bytes>,
    stderr: Option<Bytes>,
    files: Option<Pairs<Bytes, Node<'static>>>,
    modes: Option<bool>,
    exit: Option<Whole>,
    trap: Option<String>,
    signal: Option<Whole>,
    limit: Option<Limit>,
}

/// One step of a row. Changes that speak of modes are kept apart, since they can only be understood
/// with the files that the step starts with.
struct ReadStep {
    case: Case,
    expected: Option<Outcome>,
    with_attributes: Option<Nodes<'static>>,
}

/// Reads a row that a person or another tool wrote.
pub fn parse_row(line: &str) -> Result<Draft> {
    // The second reading names what is wrong with a line that is not sound JSON.
    let tree: Value = serde_json::from_str(line).unwrap_or_default();
    tree.as_object().map(keys::check_row).transpose()?;
    parse(line, tree.get("expected").filter(|saved| saved.is_object()))
}

/// Reads a row in a suite's folder. The digest vouches for its meaning, so any other key is a note.
pub(crate) fn parse_stored_row(line: &str) -> Result<Draft> {
    parse(line, None)
}

/// `saved` is the outcome in a row that MirrorCode saved after a run.
fn parse(line: &str, saved: Option<&Value>) -> Result<Draft> {
    // Serde would take a list for a struct, field by field.
    if !line.trim_start().starts_with('{') {
        return Err(Error::bad_input(r#"expected one JSON object a line, as in {"args": ["-n"]}"#));
    }
    let mut row: Row = serde_json::from_str(line).map_err(|cause| malformed(line, &cause))?;
    let draft = match row.test_case.take() {
        Some(test_case) => {
            let saved = saved.map(Row::deserialize).transpose();
            let saved = saved.map_err(|cause| Error::bad_input(format!("`expected`: {cause}")))?;
            mirrorcode(saved.unwrap_or(row).flat_outcome(), *test_case)?
        }
        None => row.draft()?,
    };
    check_cases(draft.cases())?;
    Ok(draft)
}

fn malformed(line: &str, cause: &serde_json::Error) -> Error {
    if cause.is_eof() {
        return Error::bad_input("the row ends too early; each row is one whole line of JSON");
    }
    let rest = line.get(cause.column().saturating_sub(1)..).unwrap_or_default();
    // Python writes these, and pandas has NaN for whatever is missing.
    if let Some(word) = ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word)) {
        let column = cause.column();
        return Error::bad_input(format!("column {column}: `{word}` is not JSON; write `null`"));
    }
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    Error::bad_input(format!("column {}: {message}", cause.column()))
}

fn mirrorcode(outcome: Option<Outcome>, mut test_case: Row) -> Result<Draft> {
    test_case.id = test_case.name.take();
    let mut draft = test_case.draft()?;
    if let [(_, expected)] = &mut draft.steps[..] {
        *expected = outcome.or(expected.take());
    }
    // Taken as it stands, such a label would publish a test that was meant to be withheld.
    for ours in ["hidden", "ablated"].into_iter().filter(|ours| !draft.labels.contains(*ours)) {
        if let Some(label) = draft.labels.iter().find(|it| it.trim().eq_ignore_ascii_case(ours)) {
            return Err(Error::bad_input(format!(
                "the label {label:?} withholds nothing; write `{ours}`"
            )));
        }
    }
    draft.mirrorcode = true;
    draft.canary = draft.labels.iter().find(|label| label.starts_with(CANARY_PREFIX)).cloned();
    draft.labels.retain(|label| !label.starts_with(CANARY_PREFIX));
    // An ablated test is withheld too, and keeps `hidden` as a label if it is in both groups.
    draft.hidden |= draft.labels.contains("ablated") || draft.labels.remove("hidden");
    Ok(draft)
}

impl Row {
    fn draft(mut self) -> Result<Draft> {
        let text = |bytes: Bytes| {
            String::from_utf8(bytes.0).map_err(|_| Error::bad_input("an id or a name is text"))
        };
        let steps = match self.steps.take() {
            None => vec![self.step()?],
            Some(_) if !self.step()?.is_empty() => {
                return Err(Error::bad_input(
                    "a plan's cases and outcomes, with any `clock` and `streams`, go inside `steps`",
                ));
            }
            Some(steps) => steps.into_iter().map(|mut row| row.step()).collect::<Result<_>>()?,
        };
        Ok(Draft {
            id: self.id.map(text).transpose()?.filter(|id| !id.is_empty()),
            name: text(self.name.unwrap_or_default())?,
            steps: with_attributes(steps)?,
            labels: self.labels.into_iter().flatten().collect(),
            hidden: self.hidden.unwrap_or_default(),
            duals: self.duals.unwrap_or_default(),
            tier: self.tier.unwrap_or_default(),
            ..Draft::default()
        })
    }

    fn step(&mut self) -> Result<ReadStep> {
        if self.steps.is_some() {
            return Err(Error::bad_input("a step cannot have steps of its own"));
        }
        let env = self.env.take().unwrap_or_default().0.into_iter();
        let mut files = nodes(self.files.take())?;
        files.retain(|_, node| !matches!(node.contents, Contents::Gone));
        let (files, attributes) = if files.values().any(Node::has_attributes) {
            files::resolve(&Case::default(), files)?
        } else {
            (files::changes_in(files), Attributes::default())
        };
        let case = Case {
            args: self.args.take().unwrap_or_default().into_iter().map(|arg| arg.0).collect(),
            env: env.filter_map(|(key, value)| Some((key.0, value?.0))).collect(),
            stdin: self.stdin.take().unwrap_or_default().0,
            files: files.into_iter().filter_map(|(path, entry)| Some((path, entry?))).collect(),
            attributes,
            clock: self.clock.as_ref().map(clock).transpose()?,
            streams: self.streams.as_ref().map(streams).transpose()?.unwrap_or_default(),
        };
        match self.expect.take() {
            Some(expect) => expect.step(case),
            None => Ok(ReadStep { case, expected: self.flat_outcome(), with_attributes: None }),
        }
    }

    /// The outcome under MirrorCode's keys, if any of them is there.
    fn flat_outcome(&mut self) -> Option<Outcome> {
        let recorded = self.stdout.is_some() || self.stderr.is_some() || self.returncode.is_some();
        recorded.then(|| Outcome {
            stdout: self.stdout.take().unwrap_or_default().0,
            stderr: self.stderr.take().unwrap_or_default().0,
            changes: Changes::new(),
            attributes: None,
            end: End::Exit(self.returncode.map_or(0, |code| code.0.rem_euclid(256) as u8)),
        })
    }
}

impl Expect {
    fn step(self, case: Case) -> Result<ReadStep> {
        let end = match (self.exit, self.trap, self.signal, self.limit) {
            (code, None, None, None) => End::Exit(code.map_or(Ok(0), |code| code.byte("exit"))?),
            (None, Some(name), None, None) => End::Trap(name),
            (None, None, Some(number), None) => End::Signal(number.byte("signal")?.into()),
            (None, None, None, Some(limit)) => End::Limit(limit),
            _ => {
                return Err(Error::bad_input(
                    "`expect` has more than one of `exit`, `trap`, `signal` and `limit`",
                ));
            }
        };
        let mut nodes = nodes(self.files)?;
        let has_attributes = self.modes == Some(true) || nodes.values().any(Node::has_attributes);
        let with_attributes = has_attributes.then(|| std::mem::take(&mut nodes));
        let expected = Outcome {
            stdout: self.stdout.unwrap_or_default().0,
            stderr: self.stderr.unwrap_or_default().0,
            changes: files::changes_in(nodes),
            attributes: None,
            end,
        };
        Ok(ReadStep { case, expected: Some(expected), with_attributes })
    }
}

impl ReadStep {
    fn is_empty(&self) -> bool {
        self.case == Case::default() && self.expected.is_none()
    }
}

/// Completes each outcome that speaks of modes, by following the working folder from step to step.
fn with_attributes(mut steps: Vec<ReadStep>) -> Result<Vec<(Case, Option<Outcome>)>> {
    let needed =
        steps.iter().rposition(|step| step.with_attributes.is_some()).map_or(0, |at| at + 1);
    if needed > 0 {
        check_cases(steps.iter().map(|step| &step.case))?;
    }
    let mut folder = WorkingFolder::default();
    for (index, step) in steps[..needed].iter_mut().enumerate() {
        let Some(expected) = &mut step.expected else {
            return Err(Error::bad_input(format!(
                "step {} needs an `expect`, since a later one says which modes change",
                index + 1
            )));
        };
        let start = folder.start(&step.case);
        match step.with_attributes.take() {
            Some(nodes) if nodes.is_empty() => {
                expected.attributes = Some(start.attributes.of(&start.files));
            }
            Some(nodes) => {
                let (changes, attributes) =
                    files::resolve(&start, nodes).map_err(|error| error.at("`expect`"))?;
                (expected.changes, expected.attributes) = (changes, Some(attributes));
            }
            None => {}
        }
        if index + 1 < needed {
            folder.keep(start, expected);
        }
    }
    Ok(steps.into_iter().map(|step| (step.case, step.expected)).collect())
}

/// A number is seconds since 1970, as in a manifest.
pub(super) fn clock(value: &Value) -> Result<u64> {
    match value {
        Value::String(text) => circumstances::parse_clock(text),
        Value::Number(_) => match Whole::try_from(value.clone()) {
            Ok(Whole(seconds)) => circumstances::parse_clock(&format!("@{seconds}")),
            Err(_) => Err(Error::bad_input("a `clock` starts at a whole second")),
        },
        _ => Err(Error::bad_input(r#"`clock` is a time, such as "2031-07-19T14:05:00Z""#)),
    }
}

pub(super) fn streams(value: &Value) -> Result<Streams> {
    let example = r#"`streams` is as in {"stdin": "file", "stdout": "terminal"}"#;
    let kinds = BTreeMap::<String, Option<String>>::deserialize(value);
    let mut streams = Streams::default();
    for (key, kind) in kinds.map_err(|_| Error::bad_input(example))? {
        match (key.as_str(), kind) {
            ("stdin", Some(kind)) => streams.stdin = circumstances::parse_source(&kind)?,
            ("stdout", Some(kind)) => streams.stdout = circumstances::parse_sink(&kind)?,
            ("stderr", Some(kind)) if kind != "pipe" => {
                return Err(Error::bad_input("standard error is always a pipe"));
            }
            ("stderr", _) | (_, None) => {}
            (key, _) => return Err(text::keys::refusal(key, example)),
        }
    }
    Ok(streams)
}

fn nodes(files: Option<Pairs<Bytes, Node<'static>>>) -> Result<Nodes<'static>> {
    let mut nodes = Nodes::new();
    for (Bytes(path), node) in files.unwrap_or_default().0 {
        if nodes.insert(RelPath::new(&path)?, node).is_some() {
            let path = path.escape_ascii();
            return Err(Error::bad_input(format!("the path `{path}` is given twice")));
        }
    }
    Ok(nodes)
}
