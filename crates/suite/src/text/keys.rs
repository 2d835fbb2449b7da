//! Tells a key that was meant as one of ours from a note of the writer's own.
//!
//! Readers ignore unknown keys, so that people can keep notes in their files. A misspelt key would
//! be ignored too, and the result would then be another than the file asks for.

use serde::de::{self, Deserialize, Deserializer, Visitor};
use toml::de::{DeTable, DeValue};

use crate::{Error, Result};

/// Our keys, and what other tools call them.
const OTHER_NAMES: [(&str, &[&str]); 17] = [
    ("args", &["argv", "arguments"]),
    ("stdin", &["input"]),
    ("input", &["stdin"]),
    ("env", &["environ", "environment"]),
    ("files", &["input_files", "output_files"]),
    ("expect", &["expected", "expectation"]),
    ("expected", &["expect"]),
    ("stdout", &["output"]),
    ("oracle_stdout", &["stdout"]),
    ("oracle_stderr", &["stderr"]),
    ("exit", &["exit_code", "exit_status", "returncode", "rc", "code", "status"]),
    ("returncode", &["exit", "exit_code", "exit_status", "rc"]),
    ("hidden", &["hide", "is_hidden", "withheld"]),
    ("command", &["cmd"]),
    ("allow_options", &["allowed_options", "allow_flags", "allow"]),
    ("deny_options", &["denied_options", "deny_flags", "deny"]),
    ("leading_args", &["leading_arguments", "args"]),
];

/// With one letter more or less, a shorter key is often another word, as `uid` is beside `id`.
const SHORTEST_WITH_A_LETTER_MISSED: usize = 4;
/// The same with one letter for another, as `line` is beside `link`.
const SHORTEST_WITH_A_WRONG_LETTER: usize = 5;

/// The one of `known` that `key` is, or was plainly meant as.
pub fn meant<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let find = |test: &dyn Fn(&str) -> bool| known.iter().copied().find(|ours| test(ours));
    find(&|ours| ours == key).or_else(|| {
        let typed = letters(key);
        let typed =
            typed.strip_prefix("expected").filter(|rest| !rest.is_empty()).unwrap_or(&typed);
        let is_other_name = |ours: &str| {
            let names = OTHER_NAMES.iter().filter(|(key, _)| *key == ours);
            names.flat_map(|(_, names)| *names).any(|name| letters(name) == typed)
        };
        find(&is_other_name).or_else(|| find(&|ours| is_near(typed, &letters(ours))))
    })
}

/// Refuses `key` if it stands in place of one of `known`. Beside that one, it is a note.
pub fn check(key: &str, known: &[&str], is_given: impl Fn(&str) -> bool) -> Result<()> {
    match meant(key, known).filter(|ours| *ours != key && !is_given(ours)) {
        Some(ours) => Err(refusal(key, format_args!("write `{ours}`"))),
        None => Ok(()),
    }
}

/// The error for a key that cannot be ignored.
pub fn refusal(key: &str, advice: impl std::fmt::Display) -> Error {
    let key = super::one_line(key.as_bytes());
    Error::bad_input(format!("the key `{key}` means nothing here; {advice}"))
}

/// Checks the keys of a TOML file. `tables` has those of each table by its dotted name, the top's
/// first. Text that is not TOML is left to its reader.
pub fn check_toml(text: &str, tables: &[(&str, &[&str])]) -> Result<()> {
    let Ok(top) = DeTable::parse(text) else { return Ok(()) };
    let has = |table: &DeTable<'_>, key: &str| table.keys().any(|given| given.get_ref() == key);
    // TOML gives a table every key up to the next heading. A name or a format may describe anything.
    let belongs_on_top = |key: &str| {
        tables[0].1.contains(&key) && !has(top.get_ref(), key) && !["name", "format"].contains(&key)
    };
    let mut pending = vec![(String::new(), top.get_ref())];
    while let Some((name, table)) = pending.pop() {
        let Some((_, known)) = tables.iter().find(|(listed, _)| *listed == name) else { continue };
        for (key, value) in table {
            let (start, key) = (key.span().start, &**key.get_ref());
            let checked = if !known.contains(&key) && belongs_on_top(key) {
                Err(refusal(key, "move it above the first table"))
            } else {
                check(key, known, |ours| has(table, ours))
            };
            let line = || text[..start].matches('\n').count() + 1;
            checked.map_err(|error| error.at(format_args!("line {}", line())))?;
            let values = value.get_ref().as_array().map_or(std::slice::from_ref(value), |all| all);
            for inner in values.iter().map(|value| value.get_ref()).filter_map(DeValue::as_table) {
                pending.push((format!("{name}.{key}").trim_start_matches('.').into(), inner));
            }
        }
    }
    Ok(())
}

/// The keys that the struct `T` is read from.
pub fn of<'de, T: Deserialize<'de>>() -> &'static [&'static str] {
    let mut keys: &[&str] = &[];
    // The probe always fails, once it has been told the keys.
    let _ = T::deserialize(Probe(&mut keys));
    keys
}

struct Probe<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is nothing to read"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// A key without its case and without what parts its words.
fn letters(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}

/// Whether `typed` is `ours`, its plural, or one slip of the fingers away.
fn is_near(typed: &str, ours: &str) -> bool {
    if typed == ours || typed.strip_suffix('s') == Some(ours) {
        return true;
    }
    let is_long_enough = match typed.len().abs_diff(ours.len()) {
        // Two letters in each other's place never make another word of a key of ours.
        0 if strsim::hamming(typed, ours) == Ok(2) => true,
        0 => ours.len() >= SHORTEST_WITH_A_WRONG_LETTER,
        1 => ours.len() >= SHORTEST_WITH_A_LETTER_MISSED,
        _ => false,
    };
    is_long_enough && strsim::osa_distance(typed, ours) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [&str; 7] = ["id", "env", "args", "link", "stdin", "stdout", "test_case"];

    #[test]
    fn a_slip_is_told_from_a_note() {
        for (typed, ours) in [
            ("arg", "args"),
            ("Args", "args"),
            ("argv", "args"),
            ("evn", "env"),
            ("envs", "env"),
            ("stdn", "stdin"),
            ("stdim", "stdin"),
            ("testCase", "test_case"),
            ("expected_output", "stdout"),
        ] {
            assert_eq!(meant(typed, &KNOWN), Some(ours), "{typed}");
        }
        for note in ["uid", "end", "line", "tags", "comment", "_comment", "source", "", "é"] {
            assert_eq!(meant(note, &KNOWN), None, "{note}");
        }
    }

    #[test]
    fn a_slip_in_any_table_is_named_by_its_line() {
        let tables: [(&str, &[&str]); 3] =
            [("", &["args", "build"]), ("build", &["step"]), ("build.step", &["only"])];
        let refusal = |text| check_toml(text, &tables).err().map(|error| error.to_string());
        for (text, start, end) in [
            ("\narg = []", "line 2: the key `arg`", "write `args`"),
            ("[[build.step]]\n[[build.step]]\nonyl = 1", "line 3", "write `only`"),
            ("[[build.steps]]", "line 1", "write `step`"),
            ("[build]\nargs = []", "line 2", "above the first table"),
        ] {
            let message = refusal(text).unwrap();
            assert!(message.starts_with(start) && message.ends_with(end), "{message}");
        }
        assert_eq!(refusal("args = []\nargv = 'as typed'\nnote = 1\n[mine]\narg = 1"), None);
    }
}
