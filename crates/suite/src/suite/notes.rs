//! Carries what people wrote into a suite's files, comments and keys of their own, through a rewrite.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;
use toml_edit::{DocumentMut, Item, TableLike};

use super::row::earlier::{self, Object, raw};
use super::row::keys::{EXPECT, is_row_key};
use super::row::parse_stored_row;
use super::{Test, lines};
use crate::Result;

/// The keys of people's own in one row or step, and in what it holds.
#[derive(Default)]
pub(super) struct RowNotes {
    own: Object,
    expect: Object,
    steps: Vec<Self>,
}

impl RowNotes {
    /// The notes of each row in a file that has any, by the id of its test.
    pub fn read(path: &Path, row_keys: Option<u32>) -> Result<FxHashMap<String, Self>> {
        let rows = lines::read(path, |line| {
            let line = &earlier::updated(line, row_keys);
            let notes = Self::of(line);
            if notes.is_empty() {
                return Ok(None);
            }
            let draft = parse_stored_row(line)?;
            Ok(Some((draft.id.clone().unwrap_or_else(|| Test::id_of(draft.cases())), notes)))
        })?;
        Ok(rows.into_iter().flatten().collect())
    }

    fn of(row: &str) -> Self {
        let mut own = object(row);
        let mut expect = own.get("expect").map(|json| object(json.get())).unwrap_or_default();
        let steps = steps(&own).iter().map(|step| Self::of(step.get())).collect();
        own.retain(|key, _| !is_row_key(key));
        expect.retain(|key, _| !EXPECT.contains(&key.as_str()));
        Self { own, expect, steps }
    }

    fn is_empty(&self) -> bool {
        self.own.is_empty() && self.expect.is_empty() && self.steps.iter().all(Self::is_empty)
    }

    /// A row that we wrote, with these notes put back.
    pub fn added_to(&self, row: &str) -> Box<RawValue> {
        let mut row = object(row);
        // A plan of one step is written as that step.
        if let ([only], false) = (&self.steps[..], row.contains_key("steps")) {
            row = object(only.added_to(raw(&row).get()).get());
        }
        let mut steps = steps(&row);
        for (step, notes) in steps.iter_mut().zip(&self.steps) {
            *step = notes.added_to(step.get());
        }
        if let Some(json) = row.get_mut("steps") {
            *json = raw(&steps);
        }
        if let Some(json) = row.get_mut("expect") {
            *json =
                raw(&object(json.get()).into_iter().chain(self.expect.clone()).collect::<Object>());
        }
        row.extend(self.own.clone());
        raw(&row)
    }
}

fn object(json: &str) -> Object {
    serde_json::from_str(json).unwrap_or_default()
}

fn steps(row: &Object) -> Vec<Box<RawValue>> {
    row.get("steps").and_then(|steps| serde_json::from_str(steps.get()).ok()).unwrap_or_default()
}

/// Makes in `edited` the changes that lead from `before` to `after`, and no others. Those two are
/// as we write a manifest, and `edited` is `before` as it lies on disk.
pub(super) fn edit_toml(edited: &str, before: &str, after: &str) -> Option<String> {
    if edited == before {
        return Some(after.to_owned());
    }
    let parse = |text: &str| text.parse::<DocumentMut>().ok();
    let mut edited = parse(edited)?;
    edit_table(edited.as_table_mut(), parse(before)?.as_table(), parse(after)?.as_table());
    Some(edited.to_string())
}

fn edit_table(edited: &mut dyn TableLike, before: &dyn TableLike, after: &dyn TableLike) {
    for (key, _) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        edited.remove(key);
    }
    for (key, new) in after.iter() {
        let old = before.get(key);
        match (edited.get_mut(key), old.and_then(Item::as_table_like), new.as_table_like()) {
            (Some(held), Some(old), Some(new)) if held.is_table_like() => {
                edit_table(held.as_table_like_mut().expect("it is a table"), old, new);
            }
            (_, None, None) if old.is_some_and(|old| old.to_string() == new.to_string()) => {}
            (Some(held), ..) => {
                // A comment at the end of the line belongs to the value.
                let comment = held.as_value().map(|value| value.decor().clone());
                *held = new.clone();
                if let Some((value, comment)) = held.as_value_mut().zip(comment) {
                    *value.decor_mut() = comment;
                }
            }
            (None, ..) => _ = edited.insert(key, new.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_return_to_their_row_step_and_outcome_as_they_were_spelled() {
        let old = r#"{"z": 1.50, "labels": [], "steps": [{}, {"why": [1, 2], "expect": {"by": 123456789012345678901234567890, "exit": 1}}], "a": null}"#;
        let new = r#"{"id":"x","steps":[{"expect":{}},{"expect":{"exit":0}}]}"#;
        assert_eq!(
            RowNotes::of(old).added_to(new).get(),
            r#"{"id":"x","steps":[{"expect":{}},{"expect":{"exit":0,"by":123456789012345678901234567890},"why":[1, 2]}],"z":1.50,"a":null}"#
        );
        let lone_step = RowNotes::of(r#"{"steps": [{"why": 1}]}"#);
        assert_eq!(lone_step.added_to(r#"{"id":"x"}"#).get(), r#"{"id":"x","why":1}"#);
    }

    #[test]
    fn an_edit_of_a_manifest_changes_only_the_keys_that_changed() {
        let before = "a = 1\nb = \"x\"\ngone = 1\n\n[t]\nc = 2\n";
        let after = "a = 5\nb = \"x\"\nnew = 1\n\n[t]\nc = 3\n\n[u]\nd = 4\n";
        let edited = "# top\na = 1 # why\nb = 'x'\ngone = 1\nmine = 0\n\n[t] # t\nc = 2\nown = 1\n";
        assert_eq!(
            edit_toml(edited, before, after).unwrap(),
            "# top\na = 5 # why\nb = 'x'\nmine = 0\nnew = 1\n\n[t] # t\nc = 3\nown = 1\n\n[u]\nd = 4\n"
        );
    }
}
