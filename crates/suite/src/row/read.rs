//! Turns a line of JSON into a draft. Any key may be null or absent, and notes are ignored.

use mirrorfuzz_oracle::{Changes, Limit, RelPath};
use serde::Deserialize;
use serde_json::Value;

use super::{Draft, keys};
use crate::compare::Tier;
use crate::row::CANARY_PREFIX;
use crate::row::test::check_cases;
use crate::row::value::{Bytes, Node, Pairs};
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
    files: Option<Pairs<Bytes, Node>>,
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
    files: Option<Pairs<Bytes, Node>>,
    exit: Option<Whole>,
    trap: Option<String>,
    signal: Option<Whole>,
    limit: Option<Limit>,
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
            Some(_) if self.step()? != (Case::default(), None) => {
                return Err(Error::bad_input("a plan's cases and outcomes go inside `steps`"));
            }
            Some(steps) => steps.into_iter().map(|mut row| row.step()).collect::<Result<_>>()?,
        };
        Ok(Draft {
            id: self.id.map(text).transpose()?.filter(|id| !id.is_empty()),
            name: text(self.name.unwrap_or_default())?,
            steps,
            labels: self.labels.into_iter().flatten().collect(),
            hidden: self.hidden.unwrap_or_default(),
            duals: self.duals.unwrap_or_default(),
            tier: self.tier.unwrap_or_default(),
            ..Draft::default()
        })
    }

    fn step(&mut self) -> Result<(Case, Option<Outcome>)> {
        if self.steps.is_some() {
            return Err(Error::bad_input("a step cannot have steps of its own"));
        }
        let env = self.env.take().unwrap_or_default().0.into_iter();
        let files = nodes(self.files.take())?.into_iter();
        let case = Case {
            args: self.args.take().unwrap_or_default().into_iter().map(|arg| arg.0).collect(),
            env: env.filter_map(|(key, value)| Some((key.0, value?.0))).collect(),
            stdin: self.stdin.take().unwrap_or_default().0,
            files: files.filter_map(|(path, entry)| Some((path, entry?))).collect(),
            ..Case::default()
        };
        let expected = self.expect.take().map(Expect::outcome).transpose()?;
        Ok((case, expected.or_else(|| self.flat_outcome())))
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
    fn outcome(self) -> Result<Outcome> {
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
        Ok(Outcome {
            stdout: self.stdout.unwrap_or_default().0,
            stderr: self.stderr.unwrap_or_default().0,
            changes: nodes(self.files)?,
            attributes: None,
            end,
        })
    }
}

fn nodes(files: Option<Pairs<Bytes, Node>>) -> Result<Changes> {
    let mut nodes = Changes::new();
    for (Bytes(path), Node(entry)) in files.unwrap_or_default().0 {
        if nodes.insert(RelPath::new(&path)?, entry).is_some() {
            let path = path.escape_ascii();
            return Err(Error::bad_input(format!("the path `{path}` is given twice")));
        }
    }
    Ok(nodes)
}
