//! `import`, and what may stand where a suite is written.

use serde_json::json;

use crate::suites::{ids_where, mirrorcode_row, sample_suite, tally};
use crate::support::Scratch;

#[test]
fn imported_rows_score_as_the_file_does() {
    let scratch = Scratch::new();
    scratch.write_constant("a.wasm", b"a\n", 0);
    let rows = [("h", &["hidden"][..], "a"), ("v", &[], "b"), ("v", &[], "a\n")];
    scratch.write_rows(
        "t.jsonl",
        rows.map(|(name, labels, stdout)| mirrorcode_row(name, labels, stdout, 0)),
    );
    let imported = scratch.words("import t.jsonl -o s --json").exits(0).json();
    assert_eq!([&imported["visible"], &imported["hidden"]], [2, 1]);
    assert_eq!(scratch.rows("s/visible.jsonl")[1]["id"], "v~2");
    let [file, suite] =
        ["t.jsonl", "s"].map(|suite| scratch.words(&format!("score {suite} a.wasm --json")).json());
    assert_eq!((tally(&suite), &suite["suite"]["digest"]), ([2, 3], &imported["digest"]));
    // The suite has a secret, which the file cannot hold.
    let unkeyed = |mut result: serde_json::Value| {
        for pointer in ["/digest", "/suite/digest", "/tests/2/id"] {
            result.pointer_mut(pointer).unwrap().take();
        }
        result
    };
    scratch.write("file.json", file.to_string());
    assert_eq!(unkeyed(file), unkeyed(suite));
    scratch.write_constant("b.wasm", b"b\n", 0);
    let rolled = "score s b.wasm --name a --baseline file.json -o file.json --force --json";
    assert_eq!(scratch.words(rolled).json()["tests"][2]["status"], "regressed");
}

#[test]
fn an_oracle_records_what_rows_lack_and_changes_nothing_that_they_have() {
    let scratch = Scratch::new();
    let bare = json!({"test_case": {"name": "bare", "stdin": "x\n"}, "stdout": null});
    scratch.write_rows("t.jsonl", [mirrorcode_row("given", &[], "wrong\n", 0), bare]);
    scratch.words("score t.jsonl sample").refuses(&["t.jsonl: line 2", "--oracle"]);
    scratch.words("import t.jsonl -o s").refuses(&["t.jsonl", "bare", "--oracle"]);
    let ran = scratch.words("import t.jsonl -o s --oracle sample").exits(0);
    assert!(ran.stderr.contains("sample fails 1 of the rows"), "{}", ran.stderr);
    let outputs: Vec<_> =
        scratch.rows("s/visible.jsonl").iter().map(|row| row["expect"]["stdout"].clone()).collect();
    assert_eq!(outputs, ["wrong\n", "1  x\n"]);
}

#[test]
fn a_case_on_which_the_oracle_crashes_or_draws_lots_is_no_test() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", "{}\n");
    scratch.write_module("trap.wasm", b"", "unreachable");
    let dice = r#"(module
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\10\00\00\00\10")
        (func (export "_start")
          (drop (call $random (i32.const 16) (i32.const 16)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;
    scratch.write("dice.wasm", wat::parse_str(dice).unwrap());
    for (oracle, reason) in [("trap", "trap: unreachable"), ("dice", "on chance")] {
        let ran = scratch.words(&format!("import t.jsonl -o s --oracle {oracle}.wasm")).exits(3);
        assert!(ran.stderr.contains(reason) && !scratch.path("s").exists(), "{}", ran.stderr);
    }
}

#[test]
fn a_broken_row_or_a_path_that_leaves_its_folder_is_named_by_its_line() {
    let scratch = Scratch::new();
    let good = mirrorcode_row("good", &[], "", 0);
    let escape =
        r#"{"test_case": {"files": {"../x": {"format": "str", "content": ""}}}, "stdout": ""}"#;
    for (row, cause) in [(r#"{"test_case": {"#, "ends too early"), (escape, "holds `..`")] {
        scratch.write("t.jsonl", format!("{good}\n\n{row}\n{good}\n"));
        scratch.words("import t.jsonl -o s").refuses(&["t.jsonl: line 3", cause]);
        assert!(!scratch.path("s").exists());
    }
}

#[test]
fn the_same_cases_and_secret_give_the_same_bytes() {
    let scratch = sample_suite();
    for jobs in [1, 3] {
        let line = format!("import cases.jsonl --oracle sample --seed 90210 -o {jobs} -j {jobs}");
        scratch.words(&line).exits(0);
    }
    scratch.sh("diff -r 1 3").exits(0);
}

#[test]
fn force_replaces_a_suite_and_nothing_else() {
    let scratch = sample_suite();
    let import =
        |flags: &str| scratch.words(&format!("import cases.jsonl --oracle sample {flags}"));
    import("-o s").refuses(&["holds a suite", "--force"]);
    scratch.write("s/notes.txt", "mine");
    scratch.write("manual.md", "text");
    import("-o s --force --docs manual.md").exits(0);
    assert_eq!(scratch.read("s/docs/manual.md"), "text");
    import("-o s --force").exits(0);
    assert!(!scratch.path("s/docs").exists() && scratch.read("s/notes.txt") == "mine");

    scratch.write("other/suite.toml", "of = 'another tool'");
    import("-o other --force").refuses(&["other", "not a suite"]);
    import("-o manual.md --force").refuses(&["manual.md", "not a folder"]);
    scratch
        .sh("mkdir empty && cd empty && mirrorfuzz import ../s -o . && test -f suite.toml")
        .exits(0);
}

#[test]
fn a_mirrorcode_row_runs_in_the_locale_that_it_names() {
    let scratch = Scratch::new();
    scratch.write_script("p/p", "#!/bin/sh\necho \"${LC_ALL:-${LC_NUMERIC:-$LANG}}\"\n");
    let rows = [("LANG", "de_DE"), ("LC_NUMERIC", "fr_FR"), ("LC_ALL", "C"), ("K", "C.UTF-8")].map(
        |(key, locale)| json!({"test_case": {"name": key, "env": {key: locale}}, "stdout": locale}),
    );
    scratch.write_rows("t.jsonl", rows.clone());
    scratch.words("import t.jsonl -o s").exits(0);
    scratch.words("export s --format mirrorcode -o again.jsonl").exits(0);

    scratch.write_rows("ours.jsonl", [json!({"args": [], "expect": {"stdout": "C\n"}})]);
    scratch.write_rows("some.jsonl", rows.into_iter().take(3));
    scratch.words("import ours.jsonl -o ours --compare exact,final-newline").exits(0);
    scratch.words("suite add ours some.jsonl").exits(0);
    scratch.words("export ours --format mirrorcode -o mixed.jsonl").exits(0);
    for suite in ["t.jsonl", "s", "again.jsonl", "ours", "mixed.jsonl"] {
        let result = scratch.words(&format!("score {suite} p/p --name p --json")).exits(0).json();
        assert_eq!(tally(&result), [4, 4], "{suite}");
    }
}

#[test]
fn a_saved_row_is_held_to_what_it_expected_as_mirrorcode_would_decode_it() {
    let scratch = Scratch::new();
    scratch.write_constant("a.wasm", b"a\xff\n", 3);
    let saved = |name: &str, expected: &str, actual: &str| {
        let outcome = |stdout| json!({"stdout": stdout, "stderr": "", "returncode": 3});
        json!({"test_case": {"name": name}, "expected": outcome(expected), "actual": outcome(actual)})
    };
    scratch.write_rows("t.jsonl", [saved("a", "a\u{fffd}", "b"), saved("b", "b", "a\u{fffd}")]);
    let result = scratch.words("score t.jsonl a.wasm --json").exits(1).json();
    assert_eq!(ids_where(&result, "verdict", "pass"), ["a"]);
}

#[test]
fn every_command_refuses_a_row_that_it_would_misread() {
    let scratch = sample_suite();
    let lost = json!({"test_case": {"files": {"f": {"format": "error"}}}, "stdout": ""});
    let slip = json!({"args": [], "expect": {"exit_code": 1}});
    for (row, cause) in [(lost, "not captured"), (slip, "write `exit`")] {
        scratch.write_rows("t.jsonl", [mirrorcode_row("good", &[], "", 0), row]);
        for line in [
            "score t.jsonl sample",
            "import t.jsonl --oracle sample -o new",
            "suite add s t.jsonl",
            "mint sample --runs 1 --keep t.jsonl -o new",
            "mint sample --runs 1 --corpus t.jsonl -o new",
        ] {
            scratch.words(line).refuses(&["t.jsonl: line 2", cause]);
        }
    }
}

#[test]
fn a_suite_opens_with_any_note_but_a_misspelt_edit_is_not_sealed() {
    let scratch = sample_suite();
    scratch.edit("s/visible.jsonl", r#""exit":0}"#, r#""exit":0},"mode":"quick","Hidden":"no""#);
    scratch.words("score s sample").exits(0);
    scratch.edit("s/visible.jsonl", r#""exit":0},"mode":"quick","Hidden":"no""#, r#""rc":1}"#);
    scratch.words("suite seal s").refuses(&["visible.jsonl: line 1", "write `exit`"]);
}

#[test]
fn leading_arguments_are_in_every_case_of_ours_and_in_no_mirrorcode_row() {
    let scratch = Scratch::new();
    scratch.write("part.wasm", mirrorfuzz_programs::sample::module("sample").unwrap());
    scratch.write("part/scope.toml", "leading_args = ['-r']");
    let recipe = "[[source]]\npath = '.'\n[build]\nlanguage = 'other'\n\
                  [[build.step]]\nname = 'copy'\nrun = 'cp \"$HOME/part.wasm\" \"$OUT\"'";
    scratch.write("part/recipe.toml", recipe);
    scratch.write("submission.toml", "module = 'sample'\nargs = ['-r']");
    let run = |line: &str| {
        scratch.sh(&format!("HOME=$PWD MIRRORFUZZ_CACHE=$PWD/cache mirrorfuzz {line}")).exits(0)
    };
    let row = |name: &str, args: &[&str]| json!({"test_case": {"name": name, "args": args, "stdin": "a\nb\nb\n"}});
    let test = |suite: &str, id: &str| {
        let rows = scratch.rows(&format!("{suite}/visible.jsonl"));
        let row = rows.into_iter().find(|row| row["id"] == id).unwrap();
        (row["args"].clone(), row["expect"]["stdout"].clone())
    };
    let reversed = json!("1  a\n2  b\n");
    run("build ./part");

    scratch.write_rows("t.jsonl", [row("bare", &[]), row("again", &["-r"])]);
    run("import t.jsonl --oracle part -o theirs");
    run("suite rerecord theirs --oracle part");
    assert_eq!(test("theirs", "bare"), (json!([]), reversed.clone()));

    run("mint part --keep theirs --runs 200 --tests 10 -o ours");
    scratch.write_rows("more.jsonl", [row("more", &["-n", "9"])]);
    run("suite add ours more.jsonl --oracle part");
    run("suite add theirs ours --only more --oracle part");
    assert_eq!(test("ours", "bare"), (json!(["-r"]), reversed.clone()));
    assert_eq!(test("ours", "again").0, json!(["-r", "-r"]));
    assert_eq!(test("ours", "more"), (json!(["-r", "-n", "9"]), reversed.clone()));
    assert_eq!(test("theirs", "more"), (json!(["-n", "9"]), reversed.clone()));

    run("export ours --format mirrorcode --only bare -o out.jsonl");
    assert_eq!(scratch.rows("out.jsonl")[0]["test_case"]["args"], json!([]));
    for suite in ["theirs", "out.jsonl"] {
        run(&format!("score {suite} part"));
        run(&format!("score {suite} submission.toml"));
    }

    scratch.write_rows("led.jsonl", [row("led", &["-r"])]);
    run("import led.jsonl --oracle part -o led");
    run("export led --format mirrorcode -o out.jsonl --force");
    assert_eq!(test("led", "led"), (json!(["-r"]), reversed));
    assert_eq!(scratch.rows("out.jsonl")[0]["test_case"]["args"], json!([]));
}

#[test]
fn a_dear_test_raises_the_limits_that_nobody_chose() {
    let scratch = Scratch::new();
    // On one long argument it burns between 1e8 and 2e8 fuel, and otherwise next to nothing.
    let oracle = r#"(module
        (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start") (local $left i32)
          (drop (call $sizes (i32.const 0) (i32.const 4)))
          (if (i32.eq (i32.load (i32.const 0)) (i32.const 2)) (then
            (if (i32.gt_u (i32.load (i32.const 4)) (i32.const 300)) (then
              (local.set $left (i32.const 25000000))
              (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))))))))"#;
    scratch.write("o.wasm", wat::parse_str(oracle).unwrap());
    let args = ["x".repeat(300)];
    scratch.write_rows("cheap.jsonl", [json!({"args": []})]);
    scratch.write_rows("dear.jsonl", [json!({"args": args})]);
    scratch.write_rows("given.jsonl", [json!({"args": args, "expect": {}})]);
    for (line, suite, fuel, seconds) in [
        ("import cheap.jsonl --oracle o.wasm -o a", "a", 1, 10),
        ("suite add a dear.jsonl --oracle o.wasm", "a", 2, 10),
        ("import dear.jsonl --oracle o.wasm -o b", "b", 2, 10),
        ("import given.jsonl -o c", "c", 8, 10),
        ("import cheap.jsonl --oracle o.wasm -o f", "f", 1, 10),
        ("suite add f b", "f", 2, 10),
        ("import dear.jsonl --oracle o.wasm -o d --fuel 1e10 --timeout 3s", "d", 1, 3),
        ("suite rerecord d --oracle o.wasm", "d", 2, 3),
        ("mint o.wasm --keep dear.jsonl --runs 1 --tests 2 --hidden 0 -o e", "e", 2, 10),
    ] {
        scratch.words(line).exits(0);
        let limits = &scratch.words(&format!("suite show {suite} --json")).json()["limits"];
        assert_eq!(limits["fuel"], fuel * 10_000_000_000u64, "{line}");
        assert_eq!(limits["time_ms"], seconds * 1000, "{line}");
    }
}
