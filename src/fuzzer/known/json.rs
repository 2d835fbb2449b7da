//! The ways in which two outputs that are JSON may count as equal.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Objects that nest more deeply than this keep their order.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Equality {
    /// The members of an object may come in any order. Every other byte still counts.
    KeyOrder,
    /// Only the values count: not the order of members, the layout, escapes, or how a number is written.
    Equal,
}

impl Equality {
    /// Rewrites both outputs so that only what counts is left to differ.
    pub fn level(self, expected: &mut Vec<u8>, actual: &mut Vec<u8>) {
        let levelled = match self {
            _ if expected == actual => None,
            Self::KeyOrder => Some((with_sorted_members(expected), with_sorted_members(actual))),
            Self::Equal => canonical(expected).zip(canonical(actual)),
        };
        if let Some(levelled) = levelled {
            (*expected, *actual) = levelled;
        }
    }
}

/// Each value of a stream on a line of its own, unless the text is not JSON.
fn canonical(text: &[u8]) -> Option<Vec<u8>> {
    let mut lines = Vec::new();
    for value in serde_json::Deserializer::from_slice(text).into_iter() {
        let mut value: Value = value.ok()?;
        value.sort_all_objects();
        drop_needless_fractions(&mut value);
        lines.extend(format!("{value}\n").bytes());
    }
    Some(lines)
}

fn drop_needless_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_needless_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_needless_fractions),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e18);
            *value = whole.map_or(value.take(), |float| Value::from(float as i64));
        }
        _ => {}
    }
}

/// The text with the members of each object sorted, and all white space left where it stood.
///
/// It is scanned, since a parser would drop the very layout and spellings that are still to be compared.
fn with_sorted_members(text: &[u8]) -> Vec<u8> {
    let mut sorted = text.to_vec();
    // For each open bracket, where it and its commas stand.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let (mut in_string, mut escaped) = (false, false);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'\n' => (in_string, escaped) = (false, false),
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' | b']' => {
                let is_object = |marks: &Vec<usize>| text[marks[0]] == b'{' && byte == b'}';
                if let Some(mut marks) =
                    open.pop().filter(is_object).filter(|_| open.len() < MAX_DEPTH)
                {
                    marks.push(at);
                    sort_between(&mut sorted, &marks);
                }
            }
            _ => {}
        }
    }
    sorted
}

/// Sorts the members that lie between these marks.
fn sort_between(text: &mut [u8], marks: &[usize]) {
    let slots: Vec<&[u8]> = marks.windows(2).map(|pair| &text[pair[0] + 1..=pair[1]]).collect();
    let member = |slot: &[u8]| slot[..slot.len() - 1].trim_ascii().to_vec();
    let mut members: Vec<Vec<u8>> = slots.iter().map(|slot| member(slot)).collect();
    members.sort_unstable();
    let mut object = Vec::new();
    for (slot, sorted) in slots.iter().zip(members) {
        let start = slot.len() - slot.trim_ascii_start().len();
        object.extend([&slot[..start], &sorted, &slot[start + member(slot).len()..]].concat());
    }
    text[marks[0] + 1..][..object.len()].copy_from_slice(&object);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(equality: Equality, expected: &str, actual: &str) -> bool {
        let (mut expected, mut actual) = (expected.into(), actual.into());
        equality.level(&mut expected, &mut actual);
        expected == actual
    }

    #[test]
    fn key_order_forgives_nothing_but_the_order_of_members() {
        let original = "{\n  \"b\": {\"y\":1,\"x\":\"},\\\"\"},\n  \"a\": [2, 1.0]\n}\n";
        let sorted = "{\n  \"a\": [2, 1.0],\n  \"b\": {\"x\":\"},\\\"\",\"y\":1}\n}\n";
        assert!(agree(Equality::KeyOrder, original, sorted));
        for (from, to) in
            [("2, 1.0", "1.0, 2"), ("1.0", "1"), ("  \"b", " \"b"), ("\"y\"", "\"z\"")]
        {
            assert!(!agree(Equality::KeyOrder, original, &sorted.replace(from, to)), "{to}");
        }
        assert!(!agree(Equality::KeyOrder, "{ , ]} {,} {", "{"));
    }

    #[test]
    fn equal_values_agree_however_they_are_written() {
        assert!(agree(
            Equality::Equal,
            r#"{"b": 1.0, "a": "\u00e9"} 1e2"#,
            "{\"a\":\"é\",\"b\":1}\n100\n"
        ));
        assert!(!agree(Equality::Equal, "[1,2]", "[2,1]"));
        assert!(!agree(Equality::Equal, "9007199254740993", "9007199254740992"));
        assert!(!agree(Equality::Equal, "not  json", "not json"));
    }
}
