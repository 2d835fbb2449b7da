//! Rows from before a case had a clock and kinds of stream. Keys of those names were notes then.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

/// A JSON object with its keys in order, and its values as they were spelled.
pub(crate) type Object = IndexMap<String, Box<RawValue>>;

/// A manifest's `row_keys` since then.
pub(crate) const ROW_KEYS: u32 = 2;

const NEWER_KEYS: [&str; 2] = ["clock", "streams"];

/// A stored row in today's keys. If it is from before, its `clock` becomes `clock_note`.
pub(crate) fn updated(row: &str, row_keys: Option<u32>) -> Cow<'_, str> {
    if row_keys.is_some() || !NEWER_KEYS.iter().any(|key| row.contains(key)) {
        return row.into();
    }
    let Ok(mut top) = serde_json::from_str(row).map(renamed) else { return row.into() };
    if let Some(json) = top.get_mut("steps")
        && let Ok(steps) = serde_json::from_str::<Vec<Object>>(json.get())
    {
        *json = raw(&Vec::from_iter(steps.into_iter().map(renamed)));
    }
    raw(&top).get().to_owned().into()
}

fn renamed(object: Object) -> Object {
    let name = |key: String| if NEWER_KEYS.contains(&&*key) { key + "_note" } else { key };
    object.into_iter().map(|(key, value)| (name(key), value)).collect()
}

pub(crate) fn raw(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("every key is a string")
}
