//! `export`.

use serde_json::json;

use crate::suites::{SECRET, sample_suite, tally};
use crate::support::Scratch;

#[test]
fn exported_rows_score_as_their_tests_do() {
    let scratch = sample_suite();
    let summary = scratch.words("export s --format mirrorcode -o t.jsonl --json").exits(0).json();
    assert_eq!(
        summary,
        json!({"exported": 4, "left_out": 2, "reasons": {"only_files": 1, "plan": 1}})
    );
    scratch.words("score t.jsonl sample-faithful").exits(0);
    let buggy = scratch.words("score t.jsonl sample-buggy --json").exits(1).json();
    assert_eq!((tally(&buggy), tally(&buggy["groups"]["hidden"])), ([2, 4], [0, 1]));

    let hidden = &scratch.rows("t.jsonl")[3]["test_case"];
    assert_eq!(
        (&hidden["visible_duals"], &hidden["env"]["LC_ALL"]),
        (&json!(["min"]), &json!("C"))
    );
    assert_eq!(hidden["labels"][3], scratch.rows("s/hidden.jsonl")[0]["canary"]);

    scratch.words("export s --format mirrorcode -o t.jsonl").refuses(&["t.jsonl", "--force"]);
    scratch.words("export s --format mirrorcode -o t.jsonl --force --only visible").exits(0);
    assert!(!scratch.read("t.jsonl").contains(SECRET));
}

#[test]
fn mirrorcode_rows_come_back_as_they_were_imported() {
    let scratch = Scratch::new();
    let row = |name: &str, labels: &[&str], duals: &[&str]| {
        let files = json!({
            "d/a.txt": {"format": "str", "content": "é\n"},
            "b.bin": {"format": "bytes_base64", "content": "/wA="},
        });
        json!({
            "test_case": {
                "name": name, "args": ["-n", ""], "env": {"K": "V"}, "stdin": "in\r\n", "files": files,
                "labels": labels, "visible_duals": duals,
            },
            "stdout": "out", "stderr": "err\n", "returncode": 3,
        })
    };
    let rows = [row("a", &[], &[]), row("b", &["hidden"], &["a"]), row("c", &["ablated"], &[])];
    scratch.write_rows("in.jsonl", rows.clone());
    scratch.words("import in.jsonl -o s").exits(0);
    scratch.words("export s --format mirrorcode -o out.jsonl").exits(0);
    assert_eq!(scratch.rows("out.jsonl"), rows);
}

#[test]
fn what_the_format_cannot_hold_is_counted_and_never_bent() {
    let scratch = Scratch::new();
    let rows = [
        json!({"expect": {"stdout": {"base64": "/w=="}}}),
        json!({"files": {"l": {"link": "x"}}, "expect": {}}),
        json!({"args": ["a"], "expect": {"signal": 9}}),
        json!({"args": ["b"], "tier": "wording", "expect": {"stderr": "x"}}),
    ];
    scratch.write_rows("t.jsonl", rows);
    let ran = scratch.words("export t.jsonl --format mirrorcode -o out.jsonl").exits(3);
    for reason in ["left out 4", "not UTF-8", "a link", "no exit code", "a preference"] {
        assert!(ran.stderr.contains(reason), "{}", ran.stderr);
    }
    assert!(!scratch.path("out.jsonl").exists());
}

#[test]
fn rows_leave_out_the_leading_arguments_of_the_suites_scope() {
    let scratch = Scratch::new();
    let row = |args: &[&str]| json!({"args": args, "expect": {"stdout": "a"}});
    scratch.write_rows("t.jsonl", [row(&["select", "select"]), row(&["count"])]);
    scratch.words("import t.jsonl -o s").exits(0);
    scratch.edit("s/suite.toml", "[scope]", "[scope]\nleading_args = ['select']");
    let summary = scratch.words("export s --format mirrorcode -o out.jsonl --json").exits(0).json();
    assert_eq!(summary["reasons"], json!({"not_led": 1}));
    assert_eq!(scratch.rows("out.jsonl")[0]["test_case"]["args"], json!(["select"]));
}
