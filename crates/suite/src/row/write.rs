//! Writes a test or a case as one line of JSON, leaving out whatever is empty.

use std::collections::BTreeSet;

use mirrorfuzz_oracle::Entry;
use serde::Serialize;

use crate::compare::Tier;
use crate::row::value::{Bytes, Node, Packable, Pairs};
use crate::row::{Step, Test};
use crate::{Case, End};

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(flatten)]
    only_step: Option<StepRow<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<StepRow<'a>>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    labels: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "Tier::is_hard")]
    tier: Tier,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    duals: &'a Vec<String>,
    #[serde(skip_serializing_if = "str::is_empty")]
    canary: &'a str,
}

#[derive(Serialize)]
struct StepRow<'a> {
    args: Vec<Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Packable::is_empty")]
    stdin: Packable<Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    files: Pairs<&'a [u8], Packable<Node<&'a Entry>>>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    env: Pairs<&'a [u8], Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expect: Option<Expect<'a>>,
}

#[derive(Serialize)]
struct Expect<'a> {
    #[serde(skip_serializing_if = "Packable::is_empty")]
    stdout: Packable<Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Packable::is_empty")]
    stderr: Packable<Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    files: Pairs<&'a [u8], Packable<Node<&'a Entry>>>,
    #[serde(flatten)]
    end: &'a End,
}

impl<'a> StepRow<'a> {
    fn of_case(case: &'a Case, packs: bool) -> Self {
        let files = case
            .files
            .iter()
            .map(|(path, entry)| (path.as_bytes(), Packable { plain: Node(Some(entry)), packs }));
        Self {
            args: case.args.iter().map(|arg| Bytes(&arg[..])).collect(),
            stdin: Packable { plain: Bytes(&case.stdin[..]), packs },
            files: Pairs(files.collect()),
            env: Pairs(case.env.iter().map(|(key, value)| (&key[..], Bytes(&value[..]))).collect()),
            expect: None,
        }
    }

    fn of_step(Step { case, expected }: &'a Step, packs: bool) -> Self {
        let changes = expected.changes.iter();
        let expect = Expect {
            stdout: Packable { plain: Bytes(&expected.stdout[..]), packs },
            stderr: Packable { plain: Bytes(&expected.stderr[..]), packs },
            files: Pairs(
                changes
                    .map(|(path, to)| {
                        (path.as_bytes(), Packable { plain: Node(to.as_ref()), packs })
                    })
                    .collect(),
            ),
            end: &expected.end,
        };
        Self { expect: Some(expect), ..Self::of_case(case, packs) }
    }
}

impl<'a> Row<'a> {
    fn new(test: &'a Test, canary: &'a str, packs: bool) -> Self {
        let Test { id, name, steps, labels, hidden, duals, tier } = test;
        let mut steps: Vec<_> = steps.iter().map(|step| StepRow::of_step(step, packs)).collect();
        let only_step = if steps.len() == 1 { steps.pop() } else { None };
        Self { id, name, only_step, steps, labels, tier: *tier, hidden: *hidden, duals, canary }
    }
}

/// A test is written as its row in a suite, less the canary and with nothing gzipped.
impl Serialize for Test {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Row::new(self, "", false).serialize(to)
    }
}

pub(crate) fn write_row(test: &Test, canary: &str) -> Vec<u8> {
    let mut row = serde_json::to_vec(&Row::new(test, canary, true)).expect("every key is a string");
    row.push(b'\n');
    row
}

/// A case as a seed line has it, which [`parse_cases`](super::parse_cases) reads back.
pub fn case_json(case: &Case) -> serde_json::Value {
    serde_json::json!(StepRow::of_case(case, false))
}
