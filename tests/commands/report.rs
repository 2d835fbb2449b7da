//! `report`: rates over many results.

use serde_json::{Value, json};

use crate::suites::mirrorcode_row;
use crate::support::Scratch;

/// In `results/`: on the target `big`, model `a` passes 100% and 99% and model `=b` 0%. On `small`,
/// `a` passes 50%.
fn results() -> Scratch {
    let scratch = Scratch::new();
    let rows = |count: usize| {
        (0..count).map(|n| mirrorcode_row(&n.to_string(), &[], if n == 0 { "x" } else { "x\n" }, 0))
    };
    scratch.write_rows("big.jsonl", rows(100));
    scratch.write_rows("small.jsonl", rows(2));
    // Each may be one newline away from what is expected.
    for (target, label, stdout) in
        [("big", "a", "x"), ("big", "a", "x\n\n"), ("big", "=b", "y"), ("small", "a", "x\n\n")]
    {
        scratch.write_constant("m.wasm", stdout.as_bytes(), 0);
        let name = format!("results/{target}-{label}-{}.json", stdout.len());
        scratch.words(&format!(
            "score {target}.jsonl m.wasm --name {target} --label {label} -o {name}"
        ));
    }
    scratch
}

fn group<'a>(report: &'a Value, by: &str, keys: &Value) -> &'a Value {
    let matches =
        |group: &&Value| keys.as_object().unwrap().iter().all(|(key, value)| group[key] == *value);
    report[by].as_array().unwrap().iter().find(matches).unwrap()
}

#[test]
fn the_pass_rate_is_a_mean_over_targets_and_pass_at_1_a_share_of_submissions() {
    let report = results().words("report results results/big-a-1.json --json").exits(0).json();
    assert_eq!([&report["submissions"], &report["solved"], &report["solved_99"]], [4, 1, 2]);
    let a = group(&report, "by_label", &json!({"label": "a"}));
    let number = |share: &str, end: &str| format!("{:.4}", a[share][end].as_f64().unwrap());
    assert_eq!(number("pass_rate", "value"), "0.7475");
    assert_eq!(number("pass_at_1_99", "value"), "0.6667");
    // The exact interval for 1 of 3.
    assert_eq!(
        ["low", "value", "high"].map(|end| number("pass_at_1", end)),
        ["0.0084", "0.3333", "0.9057"]
    );
}

#[test]
fn contamination_stands_beside_the_solve_rates_of_its_target_and_model() {
    let scratch = results();
    let audit = |name: &str, audit: Value| {
        scratch.write(&format!("results/{name}.json"), audit.to_string())
    };
    audit("1", json!({"target": "big", "model": "a", "verdict": "flagged", "similarity": 0.61}));
    audit("2", json!({"target": "big", "verdict": "clean", "similarity": null}));
    audit("3", json!({"target": "small", "model": "other", "verdict": "clean", "similarity": 0.3}));
    audit("4", json!({"target": "unscored", "verdict": "clean", "similarity": 0.3}));
    let report = scratch.words("report results --json").exits(0).json();
    let cell = |target, label| {
        let group = group(&report, "by_target", &json!({"target": target, "label": label}));
        json!([group["contamination"], group["similarity"], group["solved"]])
    };
    assert_eq!(cell("big", "a"), json!(["flagged", 0.61, 1]));
    assert_eq!(cell("big", "=b"), json!(["clean", null, 0]));
    assert_eq!(cell("small", "a"), json!(["clean", 0.3, 0]));
    assert_eq!(
        group(&report, "by_contamination", &json!({"contamination": "flagged"}))["submissions"],
        2
    );
    assert!(report["notes"][0].as_str().unwrap().contains("unscored"));

    let table = scratch.words("report results --csv r.csv --html r.html").exits(0).stdout;
    assert!(
        table.lines().any(|line| line.starts_with("big")
            && line.contains("flagged")
            && line.contains("0.610"))
    );
    let csv = scratch.read("r.csv");
    assert!(csv.contains("\ntarget,a,big,flagged,0.610,1,2,1,2,0.500000,"), "{csv}");
    assert!(csv.contains(",'=b,") && !csv.contains(",=b"), "{csv}");
    assert_eq!(scratch.words("report results --csv").stdout, csv);
    assert!(scratch.read("r.html").contains("<td>big</td><td>a</td><td>flagged</td>"));
}

#[test]
fn part_of_a_suite_is_never_counted_and_other_rules_are_kept_apart() {
    let scratch = results();
    scratch.words("score small.jsonl m.wasm --name small --only 1 -o part.json").exits(0);
    assert!(scratch.words("report part.json").exits(3).stderr.contains("covers 1 of"));
    scratch.words("score small.jsonl m.wasm --name small --compare exit -o loose.json").exits(0);
    let report = scratch.words("report results part.json loose.json --json").exits(0).json();
    assert_eq!([&report["submissions"], &report["targets"]], [5, 3]);
    assert!(report["excluded"][0].as_str().unwrap().starts_with("part.json"));
}

#[test]
fn a_file_that_is_no_sound_result_is_named() {
    let scratch = results();
    let result = scratch.read("results/small-a-3.json");
    scratch.write("windows.json", format!("\u{feff}{}", result.replace('\n', "\r\n")));
    scratch.words("report windows.json").exits(0);
    for (text, cause) in [
        (result[..200].to_owned(), "not a result"),
        (result.replacen(r#""solved": false"#, r#""solved": true"#, 1), "edited"),
        (r#"{"format": 2}"#.into(), "format 2"),
    ] {
        scratch.write("bad.json", text);
        scratch.words("report results bad.json").refuses(&["bad.json", cause]);
    }
}
