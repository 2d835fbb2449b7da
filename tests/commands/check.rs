//! `check`, on suites whose strength and faults are known.

use std::sync::atomic::Ordering;

use mirrorfuzz::{Program, Watch};
use mirrorfuzz_suite::Suite;
use serde_json::{Value, json};

use crate::support::Scratch;

/// Exits with 1 if its one argument is below 5, by a function of its own; `spare` is never called.
const BELOW_FIVE: &str = r#"(module
    (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
    (memory (export "memory") 1)
    (func $is_small (param i32) (result i32) (i32.lt_u (local.get 0) (i32.const 53)))
    (func $spare (export "spare") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))
    (func $start (export "_start")
        (drop (call $args_get (i32.const 0) (i32.const 64)))
        (call $proc_exit (call $is_small (i32.load8_u (i32.load (i32.const 4)))))))"#;

/// Records `rows` from `oracle` as the suite `name`.
fn import(dir: &Scratch, name: &str, oracle: &str, rows: &[Value], more: &[&str]) {
    dir.write("rows.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    dir.run([&["import", "rows.jsonl", "--oracle", oracle, "-o", name], more].concat()).exits(0);
}

fn check(dir: &Scratch, suite: &str, oracle: &str, more: &[&str]) -> Value {
    let ran = dir.run([&["check", suite, "--oracle", oracle, "--json"], more].concat());
    let report = ran.json();
    ran.exits(i32::from(report["problems"] != json!([])));
    report
}

fn pick<'a>(list: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().filter(|item| item[key] == value).collect()
}

/// Each unfair test as `id reason subject`.
fn unfair(report: &Value) -> Vec<String> {
    let line = |row: &Value| {
        let words = ["id", "reason", "subject"].map(|key| row[key].as_str().unwrap());
        words.join(" ").trim_end().to_owned()
    };
    let mut lines: Vec<String> = report["unfair"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn hidden(id: &str, dual: &str, args: &[&str], stdin: &str) -> Value {
    json!({"id": id, "hidden": true, "duals": [dual], "args": args, "stdin": stdin})
}

fn below_five(suites: &[(&str, &[&str])]) -> Scratch {
    let dir = Scratch::new();
    dir.write("small.wasm", wat::parse_str(BELOW_FIVE).unwrap());
    for (name, digits) in suites {
        let rows: Vec<Value> = digits.iter().map(|digit| json!({"args": [digit]})).collect();
        import(&dir, name, "small.wasm", &rows, &[]);
    }
    dir
}

#[test]
fn a_minted_suite_is_fair_and_stronger_than_one_test_on_the_same_defects() {
    let dir = Scratch::new();
    dir.run(["mint", "sample", "-o", "minted", "--runs", "1000", "--tests", "90", "--seed", "1"])
        .exits(0);
    import(&dir, "weak", "sample", &[json!({"stdin": "a\n"})], &[]);
    let [minted, weak] =
        ["minted", "weak"].map(|suite| check(&dir, suite, "sample", &["--mutants", "40"]));
    assert_eq!(minted["problems"], json!([]));
    assert_eq!((&minted["mutants"]["total"], &weak["mutants"]["total"]), (&json!(40), &json!(40)));
    assert!(minted["mutants"]["caught"].as_u64() > weak["mutants"]["caught"].as_u64());
    let offsets = |report: &Value| -> Vec<Value> {
        let survivors = report["mutants"]["survivors"].as_array().unwrap();
        survivors.iter().map(|survivor| survivor["offset"].clone()).collect()
    };
    let shared = offsets(&minted).into_iter().filter(|offset| offsets(&weak).contains(offset));
    assert!(shared.count() * 2 > offsets(&minted).len());

    let coverage = &minted["coverage"];
    assert_eq!(coverage["basis"], "names");
    assert_eq!(pick(&coverage["by_function"], "name", "main").len(), 1);
    assert!(pick(&coverage["by_function"], "name", "dlmalloc").is_empty());
    assert!(coverage["edges"]["count"].as_u64() > weak["coverage"]["edges"]["count"].as_u64());
    assert_eq!(minted, check(&dir, "minted", "sample", &["--mutants", "40", "--jobs", "1"]));
    assert_ne!(
        offsets(&weak),
        offsets(&check(&dir, "weak", "sample", &["--mutants", "40", "--seed", "2"]))
    );
}

#[test]
fn only_a_test_on_the_boundary_catches_an_off_by_one() {
    let dir = below_five(&[("far", &["1", "9"]), ("near", &["4", "5"])]);
    let [far, near] =
        ["far", "near"].map(|suite| check(&dir, suite, "small.wasm", &["--exclude", "start"]));
    let missed = pick(&far["mutants"]["survivors"], "survival", "unnoticed");
    let defects: Vec<&Value> = missed.iter().map(|survivor| &survivor["defect"]).collect();
    assert_eq!(defects, ["53 becomes 54", "`<` becomes `<=`"]);
    assert_eq!((&far["mutants"]["caught"], &near["mutants"]["caught"]), (&json!(0), &json!(2)));
    assert_eq!(
        pick(&near["mutants"]["survivors"], "function", "spare")[0]["survival"],
        "unreached"
    );
    assert_eq!(near["coverage"]["functions"], json!({"count": 1, "total": 2}));

    let text = dir.run(["check", "far", "--oracle", "small.wasm", "--include", "is_*"]).stdout;
    assert!(
        text.contains("is_small") && text.contains("not noticed") && !text.contains("spare"),
        "{text}"
    );
}

#[test]
fn patterns_that_match_nothing_are_pointed_out() {
    let dir = below_five(&[("suite", &["1"])]);
    let run = |flag| {
        dir.run(["check", "suite", "--oracle", "small.wasm", "--mutants", "0", flag, "nowhere"])
    };
    assert!(run("--exclude").stderr.contains("`nowhere` matches no file"));
    run("--include").refuses(&["leave none of the oracle's code"]);
    dir.run(["check", "absent", "--oracle", "small.wasm"]).refuses(&["absent"]);
}

#[test]
fn each_kind_of_unfair_test_is_named_unless_the_docs_show_it() {
    let dir = Scratch::new();
    let rows = [
        json!({"id": "plain", "stdin": "a\n"}),
        json!({"id": "sorted", "args": ["--sort", "key"], "stdin": "b\na\n"}),
        hidden("fair", "sorted", &["--sort", "key"], "table\nwalnut\n"),
        json!({"id": "alone", "hidden": true, "stdin": "c\n"}),
        hidden("copy", "plain", &[], "a\n\n"),
        hidden("option", "plain", &["-t"], "d\n"),
        hidden("keyword", "sorted", &["--sort", "input"], "f\ne\n"),
        hidden("missing", "plain", &["absent"], ""),
    ];
    import(&dir, "bare", "sample", &rows, &[]);
    let expected = [
        "alone no_dual",
        "copy same_as_dual plain",
        "keyword keyword input",
        "missing exit_code 3",
        "missing message sample: cannot read 'absent'",
        "option option -t",
    ];
    assert_eq!(unfair(&check(&dir, "bare", "sample", &["--mutants", "0"])), expected);

    dir.write("page.1", ".TP\n\\fB\\-t\\fR\nA total. Sort by input.\n.SH EXIT STATUS\n3 after sample: cannot read FILE\n");
    import(&dir, "documented", "sample", &rows, &["--docs", "page.1"]);
    assert_eq!(unfair(&check(&dir, "documented", "sample", &["--mutants", "0"])), expected[..2]);
}

#[test]
fn a_native_oracle_is_graded_on_all_but_coverage_and_defects() {
    let dir = Scratch::new();
    dir.write_script(
        "tool",
        "#!/bin/sh\n[ \"$1\" = no ] && exit 4\n[ -n \"$LOUD\" ] && echo LOUD\ncat\n",
    );
    let rows = [
        json!({"id": "copies", "stdin": "a\n"}),
        json!({"id": "refuses", "args": ["no"]}),
        hidden("echo", "copies", &[], "b\n"),
        hidden("silence", "copies", &[], ""),
        hidden("failure", "copies", &["no", "more"], ""),
        json!({"id": "loud", "hidden": true, "duals": ["copies"], "env": {"LOUD": "1"}, "stdin": "\u{1}"}),
    ];
    import(&dir, "suite", "./tool", &rows, &[]);
    let report = check(&dir, "suite", "./tool", &[]);
    let passes = |name| {
        let dummy = pick(&report["dummies"], "name", name)[0];
        ["hidden", "all"].map(|part| dummy[part]["count"].as_u64().unwrap())
    };
    assert_eq!(
        ["silent", "echoing", "failing", "lookup"].map(passes),
        [[1, 1], [2, 3], [1, 2], [1, 3]]
    );
    assert_eq!(unfair(&report), ["loud variable LOUD"]);
    assert_eq!(
        (&report["exit_zero"]["count"], &report["readable"]["count"]),
        (&json!(4), &json!(5))
    );
    assert_eq!((&report["coverage"], &report["mutants"]["total"]), (&Value::Null, &json!(0)));
    assert!(report["problems"].to_string().contains("echoing dummy passes 50.0%"));
    assert!(report["warnings"][0].as_str().unwrap().contains("need a WASI"));
}

#[test]
fn a_test_that_the_oracle_fails_is_named_and_a_plan_keeps_its_files() {
    let dir = Scratch::new();
    let rows = [
        json!({"id": "wrong", "stdin": "a\n", "expect": {"stdout": "2  a\n", "exit": 0}}),
        json!({"id": "plan", "steps": [{"args": ["-o", "out"], "stdin": "a\n"}, {"args": ["out"]}]}),
    ];
    import(&dir, "suite", "sample", &rows, &[]);
    let report = check(&dir, "suite", "sample", &["--mutants", "0"]);
    assert_eq!(report["oracle_failures"], json!([{"id": "wrong", "differs": ["stdout"]}]));
    let problems = report["problems"].to_string();
    assert!(problems.contains("oracle fails 1 test") && problems.contains("lookup table solves"));
}

#[test]
fn in_mirrorcode_rows_a_visible_test_with_the_same_options_serves_as_a_dual() {
    let dir = Scratch::new();
    let rows = [
        json!({"args": ["-t"], "stdin": "a\n"}),
        json!({"args": ["-r"], "stdin": "a\nb\n"}),
        json!({"args": ["-t"], "stdin": "b\n", "hidden": true}),
        json!({"args": ["-t", "-r"], "stdin": "c\n", "hidden": true}),
    ];
    import(&dir, "suite", "sample", &rows, &[]);
    dir.run(["export", "suite", "--format", "mirrorcode", "-o", "rows-out.jsonl"]).exits(0);
    let report = check(&dir, "rows-out.jsonl", "sample", &["--mutants", "0"]);
    assert_eq!(report["hidden"], 2);
    assert_eq!(report["unfair"].as_array().unwrap().len(), 1);
    assert_eq!(report["unfair"][0]["reason"], "no_dual");
}

#[test]
fn a_check_that_is_asked_to_stop_gives_no_report() {
    let dir = below_five(&[("s", &["4"])]);
    let suite = Suite::open(&dir.path("s")).unwrap();
    let oracle = Program::open(dir.path("small.wasm").as_os_str(), &Default::default()).unwrap();
    let watch = Watch::default();
    let run = || mirrorfuzz::check::check(&suite, &oracle, &Default::default(), &watch);
    assert!(run().is_ok());
    watch.stop_flag().store(true, Ordering::Relaxed);
    assert!(run().unwrap_err().to_string().contains("interrupted"));
}

#[test]
fn what_another_suite_catches_counts_against_this_one_and_its_hidden_tests_stay_hidden() {
    let dir = Scratch::new();
    dir.run(["mint", "sample", "-o", "minted", "--runs", "1000", "--seed", "1"]).exits(0);
    import(&dir, "weak", "sample", &[json!({"stdin": "a\n"})], &[]);
    let brief = ["--mutants", "0", "--runs", "1"];
    let [alone, against] = [&[][..], &["--against", "minted"]]
        .map(|more| check(&dir, "weak", "sample", &[&brief, more].concat())["omissions"].clone());
    assert!(against["total"].as_u64() > alone["total"].as_u64().map(|total| total + 10));
    let minted = Suite::open(&dir.path("minted")).unwrap();
    let is_example = |test: &mirrorfuzz_suite::Test| {
        let row = mirrorfuzz_suite::case_json(&test.steps[0].case);
        against["survivors"].as_array().unwrap().iter().any(|it| it["example"] == row)
    };
    assert!(minted.visible().any(is_example) && !minted.hidden().any(is_example));
    dir.run(["check", "weak", "--against", "nowhere"]).refuses(&["nowhere"]);
}
