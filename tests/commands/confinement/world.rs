//! A machine that cannot give the whole world says so, and judges what it can.

use serde_json::Value;

use super::*;

const TESTS: &str = r#"{"args":["-c","echo a"],"expect":{"stdout":"a\n"}}
{"args":["-c","date +%Y"],"clock":"2031-07-19T14:05:00Z","expect":{"stdout":"2031\n"}}
{"args":["-c","pwd; whoami"],"expect":{"stdout":"/var/tmp/work\nuser\n"}}
{"args":["-c","cat /var/tmp/work/f"],"files":{"f":"a"},"expect":{"stdout":"a"}}
"#;

/// How many tests pass and how many are invalid on this kind of machine, and what `doctor` finds lacking.
fn on(machine: &str) -> ([Value; 2], Vec<Value>) {
    let scratch = Scratch::new();
    scratch.write("tests.jsonl", TESTS);
    let run = |line| scratch.sh(&format!("{} {machine} mirrorfuzz {line} --json", text(probe())));
    let score = run("score tests.jsonl /bin/sh --name tool").json();
    assert_eq!(score["failed"], 0, "{score}");
    let doctor = run("doctor").json();
    let lacking = doctor["world"].as_array().unwrap().iter().filter(|part| part["given"] == false);
    let counts = [score["passed"].clone(), score["invalid"].clone()];
    (counts, lacking.map(|part| part["name"].clone()).collect())
}

#[test]
fn without_ptrace_only_a_test_with_a_clock_is_invalid() {
    assert_eq!(on("without-ptrace"), ([3.into(), 1.into()], vec!["clock".into()]));
}

#[test]
fn without_namespaces_only_a_test_that_names_its_folder_is_invalid() {
    assert_eq!(on("without-namespaces"), ([3.into(), 1.into()], vec!["folder".into()]));
}
