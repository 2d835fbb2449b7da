//! An outcome in a reply, written as a test's `expect` is, and read back by the stand-in.

use mirrorfuzz_oracle::Limit;
use mirrorfuzz_suite::{Case, End, Outcome, Step, Test, parse_row};
use serde_json::{Value, json};

pub(super) fn write_outcome(mut expected: Outcome) -> Value {
    // Fuel is no part of the program's behaviour.
    if expected.end == End::Limit(Limit::Fuel) {
        expected.end = End::Limit(Limit::Time);
    }
    let mut row = json!(Test::new(vec![Step { case: Case::default(), expected }]));
    let mut reply = row["expect"].take();
    for stream in ["stdout", "stderr"] {
        if reply[stream].is_null() {
            reply[stream] = json!("");
        }
    }
    reply
}

pub(super) fn read_outcome(reply: &Value) -> Option<Outcome> {
    // A row may leave out its streams, whereas every reply of ours has them.
    reply.get("stdout")?;
    parse_row(&json!({"expect": reply}).to_string()).ok()?.steps.pop()?.1
}
