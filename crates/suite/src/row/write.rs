//! Writes a test or a case as one line of JSON, leaving out whatever is empty.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_oracle::{RelPath, Sink, Source};
use serde::Serialize;

use crate::compare::Tier;
use crate::row::Test;
use crate::row::files::{self, Nodes};
use crate::row::value::{Bytes, Node, Packable, Pairs};
use crate::text::circumstances;
use crate::{Case, End, Outcome};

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
    files: Files<'a>,
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    env: Pairs<&'a [u8], Bytes<&'a [u8]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    streams: BTreeMap<&'static str, String>,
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
    files: Files<'a>,
    /// That modes and hard links are known, where no entry of `files` shows it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    modes: bool,
    #[serde(flatten)]
    end: &'a End,
}

type Files<'a> = Pairs<RelPath, Packable<Node<'a>>>;

fn packable(nodes: Nodes<'_>, packs: bool) -> Files<'_> {
    Pairs(nodes.into_iter().map(|(path, plain)| (path, Packable { plain, packs })).collect())
}

impl<'a> StepRow<'a> {
    fn of_case(case: &'a Case, packs: bool) -> Self {
        let (stdin, stdout) = (case.streams.stdin, case.streams.stdout);
        let streams = [
            (stdin != Source::Pipe).then(|| ("stdin", circumstances::source(stdin).into())),
            (stdout != Sink::Pipe).then(|| ("stdout", circumstances::sink(stdout))),
        ];
        Self {
            args: case.args.iter().map(|arg| Bytes(&arg[..])).collect(),
            stdin: Packable { plain: Bytes(&case.stdin[..]), packs },
            files: packable(files::of_case(case), packs),
            env: Pairs(case.env.iter().map(|(key, value)| (&key[..], Bytes(&value[..]))).collect()),
            clock: case.clock.map(circumstances::clock),
            streams: streams.into_iter().flatten().collect(),
            expect: None,
        }
    }
}

impl<'a> Expect<'a> {
    fn new(outcome: &'a Outcome, with_attributes: Option<Nodes<'a>>, packs: bool) -> Self {
        let shows_any = |nodes: &Nodes<'_>| nodes.values().any(Node::has_attributes);
        let modes = with_attributes.as_ref().is_some_and(|nodes| !shows_any(nodes));
        let nodes = with_attributes.unwrap_or_else(|| files::of_changes(&outcome.changes));
        Self {
            stdout: Packable { plain: Bytes(&outcome.stdout[..]), packs },
            stderr: Packable { plain: Bytes(&outcome.stderr[..]), packs },
            files: packable(nodes, packs),
            modes,
            end: &outcome.end,
        }
    }
}

impl<'a> Row<'a> {
    fn new(test: &'a Test, canary: &'a str, packs: bool) -> Self {
        let Test { id, name, steps, labels, hidden, duals, tier } = test;
        let mut steps: Vec<_> = (steps.iter().zip(test.changes_with_attributes()))
            .map(|(step, nodes)| StepRow {
                expect: Some(Expect::new(&step.expected, nodes, packs)),
                ..StepRow::of_case(&step.case, packs)
            })
            .collect();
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

/// The outcome of a run of `start`, as a row's `expect` has it.
pub fn outcome_json(start: &Case, outcome: &Outcome) -> serde_json::Value {
    serde_json::json!(Expect::new(outcome, files::of_outcome(start, outcome), false))
}
