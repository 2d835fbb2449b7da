//! The keys of a row at each of its levels, and the mistakes in them that cannot be ignored.

use serde_json::{Map, Value};

use super::read;
use crate::text::keys::{check, meant, refusal};
use crate::{Error, Result};

type Object = Map<String, Value>;

const CASE: &[&str] = &["args", "stdin", "files", "env"];
/// The rest of a case. Many notes have names like these, such as `block` and `stream`.
const CIRCUMSTANCES: &[&str] = &["clock", "streams"];
/// What is said of a whole test, and decides how it counts.
const MARKS: &[&str] = &["hidden", "tier", "labels", "duals", "visible_duals"];
/// An outcome as MirrorCode writes it.
const FLAT: &[&str] = &["stdout", "stderr", "returncode"];
pub(crate) const EXPECT: &[&str] =
    &["stdout", "stderr", "files", "modes", "exit", "trap", "signal", "limit"];
const VALUE: &[&str] = &["text", "base64", "dir", "link", "hard_link", "mode", "format", "content"];
const ROW: [&[&str]; 5] =
    [CASE, CIRCUMSTANCES, MARKS, FLAT, &["id", "name", "canary", "expect", "steps", "test_case"]];

const MODE_ADVICE: &str = r#"give a file its mode in `files`, as {"text": "…", "mode": "755"}"#;

/// Whether a row of ours has this key at its top. Any other is a note.
pub fn is_row_key(key: &str) -> bool {
    ROW.iter().any(|keys| keys.contains(&key))
}

/// Refuses a row in which a key is misspelt or misplaced, or that is of some other format.
pub(crate) fn check_row(row: &Object) -> Result<()> {
    if let Some(test_case) = object(row, "test_case") {
        return check_mirrorcode(row, test_case);
    }
    check_step(row)?;
    for key in given(row).filter(|key| !is_row_key(key)) {
        check_spelling(row, key, MARKS)?;
        check_spelling(row, key, &["steps", "test_case"])?;
    }
    let steps = row.get("steps").and_then(Value::as_array).into_iter().flatten();
    for step in steps.filter_map(Value::as_object) {
        check_step(step)?;
        check_placed(step, row, &["hidden", "tier"], "beside `steps`")?;
    }
    // It would otherwise read as the empty case.
    let needed = [CASE, &["steps", "test_case"]].concat();
    let mut keys = needed.iter().chain(CIRCUMSTANCES).chain(FLAT).chain(&["expect"]);
    if !row.is_empty() && !keys.any(|key| row.contains_key(*key)) {
        let keys = needed.join("`, `");
        return Err(Error::bad_input(format!("the row has none of the keys `{keys}`")));
    }
    Ok(())
}

fn check_step(step: &Object) -> Result<()> {
    check_case(step)?;
    let expect = object(step, "expect");
    for key in given(step) {
        check_spelling(step, key, &["expect"])?;
        let Some(flat) = meant(key, FLAT) else { continue };
        let inner = if flat == "returncode" { "exit" } else { flat };
        // With no `expect`, a step may give its outcome as MirrorCode does.
        if !expect.map_or(step.contains_key(flat), |expect| expect.contains_key(inner)) {
            return Err(refusal(key, format_args!("write `{inner}` inside `expect`")));
        }
    }
    expect.map_or(Ok(()), |expect| check_level(expect, EXPECT))
}

fn check_mirrorcode(row: &Object, test_case: &Object) -> Result<()> {
    check_case(test_case)?;
    given(test_case).try_for_each(|key| check_spelling(test_case, key, MARKS))?;
    check_placed(row, test_case, CASE, "inside `test_case`")?;
    check_placed(row, test_case, CIRCUMSTANCES, "inside `test_case`")?;
    check_placed(row, test_case, &["labels", "hidden"], "inside `test_case`")?;
    if let Some(expected) = object(row, "expected") {
        return check_level(expected, FLAT);
    }
    given(row).try_for_each(|key| check_spelling(row, key, FLAT))?;
    if FLAT.iter().all(|key| !row.contains_key(*key)) {
        given(row).try_for_each(|key| check_spelling(row, key, &["expected"]))?;
    }
    check_placed(test_case, row, FLAT, "beside `test_case`")
}

fn check_case(case: &Object) -> Result<()> {
    if let Some(key) = given(case).find(|key| ["cmd", "command"].contains(key))
        && !case.contains_key("args")
    {
        return Err(refusal(key, "write `args`, as a list without the program's name"));
    }
    if let Some(key) = given(case).find(|key| ["stdin_is", "stdout_is"].contains(key)) {
        return Err(refusal(key, r#"write `streams`, as {"stdin": "file", "stdout": "terminal"}"#));
    }
    for (key, value) in case {
        if read::clock(value).is_ok() && value.is_string() {
            check_spelling(case, key, &["clock"])?;
        } else if read::streams(value).is_ok_and(|streams| streams != Default::default()) {
            check_spelling(case, key, &["streams"])?;
        }
    }
    check_level(case, CASE)
}

/// Checks an object whose keys are `known`, and the files in it.
fn check_level(level: &Object, known: &[&str]) -> Result<()> {
    let stray = |key: &&str| ["mode", "modes"].contains(key) && !known.contains(key);
    given(level).find(stray).map_or(Ok(()), |key| Err(refusal(key, MODE_ADVICE)))?;
    given(level).try_for_each(|key| check_spelling(level, key, known))?;
    let files: Vec<&Value> = match level.get("files") {
        Some(Value::Object(files)) => files.values().collect(),
        Some(Value::Array(pairs)) => pairs.iter().filter_map(|pair| pair.get(1)).collect(),
        _ => Vec::new(),
    };
    let values = files.into_iter().chain(level.get("stdin")).filter_map(Value::as_object);
    for value in values {
        given(value).try_for_each(|key| match key {
            "permissions" | "perms" | "executable" if !value.contains_key("mode") => {
                Err(refusal(key, MODE_ADVICE))
            }
            "mtime" => Err(refusal(key, "a case's files have the time of its `clock`")),
            _ => check_spelling(value, key, VALUE),
        })?;
    }
    Ok(())
}

fn check_spelling(level: &Object, key: &str, known: &[&str]) -> Result<()> {
    check(key, known, |ours| given(level).any(|key| key == ours))
}

/// Refuses one of `keys` that stands in `wrong` and not in `right`.
fn check_placed(wrong: &Object, right: &Object, keys: &[&str], place: &str) -> Result<()> {
    let stray = given(wrong).find(|key| keys.contains(key) && !right.contains_key(*key));
    stray.map_or(Ok(()), |key| Err(refusal(key, format_args!("move it {place}"))))
}

/// The keys that have a value. Null is as good as absent.
fn given(level: &Object) -> impl Iterator<Item = &str> {
    level.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| key.as_str())
}

fn object<'a>(level: &'a Object, key: &str) -> Option<&'a Object> {
    level.get(key)?.as_object()
}
