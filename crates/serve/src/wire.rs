//! An outcome in a reply, written as a test's `expect` is, and read back by the stand-in.

use mirrorfuzz_oracle::{Limit, Run};
use mirrorfuzz_suite::tree::WorkingFolder;
use mirrorfuzz_suite::{Case, End, Outcome, outcome_json, parse_row};
use serde_json::{Value, json};

/// What an agent is told of a run. Fuel is no part of the program's behaviour.
pub(super) fn told(Run { mut outcome, .. }: Run) -> Outcome {
    if outcome.end == End::Limit(Limit::Fuel) {
        outcome.end = End::Limit(Limit::Time);
    }
    outcome
}

/// The outcome of each step.
pub(super) fn write_outcomes(steps: &[Case], runs: Vec<Run>) -> Vec<Value> {
    let mut folder = WorkingFolder::default();
    let reply_to = |(step, run): (&Case, Run)| {
        let (start, outcome) = (folder.start(step), told(run));
        let mut reply = outcome_json(&start, &outcome);
        for stream in ["stdout", "stderr"] {
            if reply[stream].is_null() {
                reply[stream] = json!("");
            }
        }
        if steps.len() > 1 {
            folder.keep(start, &outcome);
        }
        reply
    };
    steps.iter().zip(runs).map(reply_to).collect()
}

/// A reply tells modes as changes to those of the `files` of its request.
pub(super) fn read_outcome(files: &Value, reply: &Value) -> Option<Outcome> {
    // A row may leave out its streams, whereas every reply of ours has them.
    reply.get("stdout")?;
    parse_row(&json!({"files": files, "expect": reply}).to_string()).ok()?.steps.pop()?.1
}
