//! Tells a file of cases from a program's own input, which may be JSON too.

use std::path::Path;
use std::sync::LazyLock;

use mirrorfuzz_suite::input::has_extension;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Draft, Error, Result, is_row_key, parse_drafts};
use regex::Regex;
use serde_json::Value;

/// Keys that mark a case, and those that other JSON often has too.
const TELLING_KEYS: [&str; 4] = ["args", "argv", "stdin", "test_case"];
const COMMON_KEYS: [&str; 3] = ["files", "env", "steps"];

/// What one JSON value seems to be.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    Case,
    /// It has a telling key, but also a key that no case has, or a value that does not fit.
    Doubtful,
    Input,
}

/// The rows in the text of the file at `path`, or `None` if it is plain input.
///
/// A `.jsonl` file is always rows. Any other is judged by what it holds.
pub(super) fn rows_or_input(text: &str, path: &Path) -> Result<Option<Vec<Draft>>> {
    static TELLING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""args"\s*:\s*\[|"(stdin|test_case)"\s*:"#));
    if has_extension(path, &["jsonl"]) {
        return rows(text, path).map(Some);
    }
    let is_json = has_extension(path, &["json", "ndjson"]);
    let (values, fault) = values_in(text);
    let looks: Vec<Look> = values.iter().map(look_of).collect();
    if looks.contains(&Look::Case) {
        return rows(text, path).map(Some);
    }
    let doubt = match fault {
        _ if !is_json => return Ok(None),
        Some(fault) if TELLING.is_match(text) => fault.to_string(),
        _ if looks.contains(&Look::Doubtful) => match rows(text, path) {
            Err(error) => error.to_string(),
            Ok(_) => "it has keys that no case has".into(),
        },
        _ => return Ok(None),
    };
    Err(Error::bad_input(format!(
        "cannot tell whether {} holds cases or is input for the program ({doubt}); \
         end its name in .jsonl for cases, or in .txt for input",
        path.display()
    )))
}

/// The rows of a text that has one on each line, or one object or array over several lines.
pub(super) fn rows(text: &str, path: &Path) -> Result<Vec<Draft>> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    if serde_json::from_str::<Value>(first).is_ok_and(|value| value.is_object()) {
        return parse_drafts(text, path);
    }
    let (values, fault) = values_in(text);
    match fault {
        Some(fault) if first == "{" || first.starts_with('[') => {
            return Err(Error::bad_input(fault.to_string()).at(path.display()));
        }
        Some(_) => return parse_drafts(text, path),
        None => {}
    }
    let parse = |(index, value): (usize, &Value)| {
        let number = index + 1;
        draft_of(value).map_err(|error| error.at(format_args!("{}: case {number}", path.display())))
    };
    values.iter().enumerate().map(parse).collect()
}

/// The JSON values in a text, each array opened, up to the first fault.
fn values_in(text: &str) -> (Vec<Value>, Option<serde_json::Error>) {
    let mut values = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        match value {
            Ok(Value::Array(items)) => values.extend(items),
            Ok(value) => values.push(value),
            Err(fault) => return (values, Some(fault)),
        }
    }
    (values, None)
}

fn draft_of(value: &Value) -> Result<Draft> {
    mirrorfuzz_suite::parse_row(&value.to_string())
}

fn look_of(value: &Value) -> Look {
    let Some(object) = value.as_object() else { return Look::Input };
    let has = |keys: &[&str]| keys.iter().any(|&key| object.contains_key(key));
    if !has(&TELLING_KEYS) && !has(&COMMON_KEYS) {
        // As in `{"cases": [...]}`.
        let mut inner = object.values().filter_map(Value::as_array).filter_map(|list| list.first());
        let wraps_cases = inner.any(|first| look_of(first) == Look::Case);
        return if wraps_cases { Look::Doubtful } else { Look::Input };
    }
    let is_foreign = object.keys().any(|key| !is_row_key(key) && !TELLING_KEYS.contains(&&**key));
    let lists_args = object.get("args").is_some_and(Value::is_array);
    match (is_foreign, draft_of(value).is_ok()) {
        (false, true) => Look::Case,
        (false, false) if has(&TELLING_KEYS) => Look::Doubtful,
        (true, _) if lists_args || has(&["stdin", "test_case"]) => Look::Doubtful,
        _ => Look::Input,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, text: &str) -> Result<Option<usize>> {
        Ok(rows_or_input(text, Path::new(name))?.map(|rows| rows.len()))
    }

    #[test]
    fn cases_are_read_in_any_layout_and_under_any_name() {
        for (name, text, count) in [
            ("a.json", "{\n \"args\": [\"-n\"]\n}", 1),
            ("a.JSON", r#"[{"stdin": "a"}, {}, {"files": {"b": "c"}}]"#, 3),
            ("a.ndjson", "{\"args\": []}\n{\"stdin\": \"a\", \"note\": 1}\n", 2),
            ("a.jsonl", "[\n{\"args\": []}\n]", 1),
            ("cases", r#"{"test_case": {"args": ["-n"]}, "returncode": 0}"#, 1),
        ] {
            assert_eq!(read(name, text).unwrap(), Some(count), "{text}");
        }
    }

    #[test]
    fn other_json_is_the_programs_input() {
        for text in [
            "{}",
            "[1, 2]",
            "{\"id\": 1, \"name\": \"a\"}\n{\"id\": 2}",
            r#"{"name": "tool", "version": "1.0", "files": ["lib"]}"#,
            r#"{"args": {"q": "1"}, "url": "/get"}"#,
            r#"{"env": {"CI": "1"}, "jobs": []}"#,
            "{\"broken\": ",
        ] {
            assert_eq!(read("a.json", text).unwrap(), None, "{text}");
        }
    }

    #[test]
    fn a_doubt_or_a_broken_row_is_an_error() {
        for (text, cause) in [
            (r#"{"command": "node", "args": ["a.js"]}"#, "cannot tell"),
            (r#"{"cases": [{"args": ["-n"]}]}"#, "cannot tell"),
            (r#"[{"args": ["-n"]},]"#, "line 1"),
            (r#"{"argv": ["-n"]}"#, "write `args`"),
            (r#"[{"args": ["-n"]}, {"args": 3}]"#, "case 2"),
            ("{\"args\": [\"-n\"]}\n{\"args\": [", "line 2"),
        ] {
            let message = read("a.json", text).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
