//! A suite for plain pytest, laid out as ProgramBench's evaluator unpacks one over a built submission.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Attributes, Entry, RelPath, Sink, Source, Tree};
use serde_json::{Value, json};

use super::{Exported, Unfit, unique_name};
use crate::row::value::Bytes;
use crate::text::circumstances;
use crate::{Case, End, Result, Step, Suite, Test, Tier, World};

/// The files that are the same for every suite.
const RUNNER: [(&str, &str); 4] = [
    ("eval/run.sh", include_str!("run.sh")),
    ("eval/pytest.ini", "[pytest]\n"),
    ("eval/tests/test_suite.py", include_str!("test_suite.py")),
    ("eval/tests/running.py", include_str!("running.py")),
];

/// What ProgramBench calls a set of tests is a branch.
const BRANCH: &str = "mirrorfuzz";

pub(super) fn folder(suite: &Suite) -> Result<Exported<Tree>> {
    let (mut result, mut names) = (Exported::<Tree>::default(), BTreeSet::new());
    let (world, mut rows, mut listed) = (&suite.manifest.world, String::new(), Vec::new());
    for test in &suite.tests {
        if let Some(reason) = unfit(test) {
            *result.left_out.entry(reason).or_default() += 1;
            continue;
        }
        let name = unique_name(test, &mut names);
        let steps = Vec::from_iter(test.steps.iter().map(|step| step_row(step, world)));
        rows += &format!("{}\n", json!({"name": name, "tier": test.tier, "steps": steps}));
        listed.push(format!("tests.test_suite.test_case[{name}]"));
    }
    result.exported = listed.len();
    let settings = json!({
        "name": world.name,
        "compare": suite.manifest.policy.words(),
        "seconds": world.limits.time().as_secs_f64(),
        "output": world.limits.output,
        "folder": World::FOLDER,
    });
    let branch =
        json!({"ignored": false, "ignore_reason": "", "ignored_tests": [], "tests": listed});
    let data = [
        ("eval/tests/cases.jsonl", rows),
        ("eval/tests/suite.json", format!("{settings:#}\n")),
        ("tests.json", format!("{:#}\n", json!({"branches": {BRANCH: branch}}))),
    ];
    for (path, text) in data.into_iter().chain(RUNNER.map(|(path, text)| (path, text.into()))) {
        result.contents.insert(RelPath::new(path)?, Entry::File(text.into()));
    }
    Ok(result)
}

/// Why a test needs more than a plain process can be given, if it does.
fn unfit(test: &Test) -> Option<Unfit> {
    let of_step = |Step { case, expected }: &Step| {
        // Root, as which containers run, is not bound by these.
        let shuts_out = |(path, mode): (&RelPath, &u32)| {
            let needed =
                if case.files.get(path).is_some_and(|it| *it != Entry::Dir) { 6 } else { 7 };
            mode >> 6 & needed != needed
        };
        let files = case.files.values().map(Entry::bytes);
        let texts = case.args.iter().chain(case.env.values()).chain([&case.stdin]);
        let mut texts = texts.map(Vec::as_slice).chain(files);
        if case.clock.is_some() {
            Some(Unfit::Clock)
        } else if case.streams.stdin == Source::Terminal
            || matches!(case.streams.stdout, Sink::Terminal(_))
        {
            Some(Unfit::Terminal)
        } else if case.attributes.modes.iter().any(shuts_out) {
            Some(Unfit::Permissions)
        } else if texts.any(|text| text.contains_str(World::FOLDER)) {
            Some(Unfit::WorkingFolder)
        } else {
            (!matches!(expected.end, End::Exit(_) | End::Signal(_))).then_some(Unfit::NoExitCode)
        }
    };
    let is_preference = test.tier == Tier::Preference;
    is_preference.then_some(Unfit::Preference).or_else(|| test.steps.iter().find_map(of_step))
}

fn step_row(Step { case, expected }: &Step, world: &World) -> Value {
    let Case { args, stdin, files, streams, .. } = case;
    let env = world.environment(case).into_iter().map(|(name, value)| [Bytes(name), Bytes(value)]);
    let changes = expected.changes.iter().map(|(path, entry)| entry_row(path, entry.as_ref()));
    json!({
        "args": Vec::from_iter(args.iter().map(|arg| Bytes(&arg[..]))),
        "env": Vec::from_iter(env),
        "stdin": Bytes(&stdin[..]),
        "streams": [circumstances::source(streams.stdin), circumstances::sink(streams.stdout)],
        "files": Vec::from_iter(files.iter().map(|(path, entry)| entry_row(path, Some(entry)))),
        "attributes": attributes_row(&case.attributes.of(files)),
        "expect": {
            "stdout": Bytes(&expected.stdout[..]),
            "stderr": Bytes(&expected.stderr[..]),
            // As Python gives it, a signal is negative.
            "code": match expected.end {
                End::Signal(number) => -number,
                ref end => end.exit_code().unwrap_or_default().into(),
            },
            "changes": Vec::from_iter(changes),
            "attributes": expected.attributes.as_ref().map(attributes_row),
        },
    })
}

fn entry_row(path: &RelPath, entry: Option<&Entry>) -> Value {
    let kind = match entry {
        Some(Entry::File(_)) => "file",
        Some(Entry::Link(_)) => "link",
        Some(Entry::Dir) => "folder",
        None => "deleted",
    };
    json!([Bytes(path.as_bytes()), kind, Bytes(entry.map_or(&[][..], Entry::bytes))])
}

fn attributes_row(Attributes { modes, hard_links }: &Attributes) -> Value {
    let modes = modes.iter().map(|(path, mode)| (Bytes(path.as_bytes()), mode));
    let links = hard_links.iter().map(|(name, first)| [name, first].map(|it| Bytes(it.as_bytes())));
    json!({"modes": Vec::from_iter(modes), "hard_links": Vec::from_iter(links)})
}
