//! `fuzz` as a porting team uses it: limits, causes, accepted findings, and what it hands on.

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// The scripts `a/tool` and `b/tool`, and these seeds.
fn pair(scripts: [&str; 2], seeds: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    for (name, script) in ["a/tool", "b/tool"].into_iter().zip(scripts) {
        scratch.write_script(name, &format!("#!/bin/sh\n{script}\n"));
    }
    scratch.write("seeds.jsonl", String::from_iter(seeds.iter().map(|seed| format!("{seed}\n"))));
    scratch
}

fn fuzz(scratch: &Scratch, flags: &str) -> Ran {
    scratch.words(&format!("fuzz a/tool b/tool --corpus seeds.jsonl --seed 1 --json {flags}"))
}

fn each<'a>(findings: &'a Value, key: &str) -> Vec<&'a Value> {
    findings.as_array().unwrap().iter().map(|finding| &finding[key]).collect()
}

/// A module that reads a number, and prints one thing if 7 times that, plus 3, `is` over 61,729.
fn thresholds(scratch: &Scratch, name: &str, is: &str) {
    let wat = format!(
        r#"(module
          (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "\40\00\00\00\08\00\00\00\20\00\00\00\01\00\00\00")
          (func (export "_start") (local $at i32) (local $digit i32) (local $number i32)
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
            (block (loop
              (local.set $digit (i32.sub (i32.load8_u offset=64 (local.get $at)) (i32.const 48)))
              (br_if 1 (i32.gt_u (local.get $digit) (i32.const 9)))
              (local.set $number (i32.add (i32.mul (local.get $number) (i32.const 10)) (local.get $digit)))
              (local.set $at (i32.add (local.get $at) (i32.const 1)))
              (br 0)))
            (i32.store8 (i32.const 32) (i32.add (i32.const 65)
              ({is} (i32.add (i32.mul (local.get $number) (i32.const 7)) (i32.const 3)) (i32.const 61729))))
            (drop (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)))))"#
    );
    scratch.write(name, wat::parse_str(wat).unwrap());
}

#[test]
fn a_limit_on_a_value_that_the_program_works_out_is_met_exactly() {
    let scratch = Scratch::new();
    thresholds(&scratch, "a.wasm", "i32.gt_u");
    thresholds(&scratch, "b.wasm", "i32.ge_u");
    scratch.write("seed.jsonl", r#"{"stdin": "20\n"}"#);
    let line = "fuzz a.wasm b.wasm --corpus seed.jsonl --seed 1 --runs 2000 --json";
    let report = scratch.words(&format!("{line} -o d")).exits(1).json();
    assert_eq!(report["findings"][0]["case"]["stdin"].as_str().unwrap().trim(), "8818");
    scratch.words(&format!("{line} -o blind --blind")).exits(0);
}

#[test]
fn a_case_that_turns_into_another_difference_as_it_shrinks_gives_both() {
    let long = json!({"stdin": "a".repeat(900) + "\n"});
    let cuts = r#"awk '{print substr($0, 1, 500)} END {if (!NR) print "nothing"}'"#;
    let shrunk =
        pair(["cat", cuts], &[long]).words("shrink a/tool b/tool --case seeds.jsonl --json");
    let shrunk = shrunk.exits(1).json();
    assert_eq!(shrunk["finding"]["case"]["stdin"].as_str().unwrap().len(), 502);
    assert!(each(&shrunk["more"], "command").contains(&&json!("tool")), "{shrunk:#}");
}

#[test]
fn accepted_findings_cover_their_cause_in_any_spelling_and_no_other() {
    let cut = r#"exec cut "$@""#;
    let under = |mark: &str| {
        format!("case \"$*\" in *-d{mark}*|*'-d {mark}'*|*={mark}*) echo extra;; esac\n{cut}")
    };
    let seeds =
        [",", ":"].map(|it| json!({"args": ["-d", it, "-f", "1"], "stdin": format!("a{it}b\n")}));
    let scratch = pair([cut, &under(",")], &seeds);
    fuzz(&scratch, "-o d --runs 24 --fail-on new").exits(1);
    fuzz(&scratch, "-o d --runs 24 --fail-on new").exits(1);
    scratch.words("known add d --all").exits(0);
    let accepted = scratch.read("known.toml");
    scratch.words("known add d --all").exits(0);
    assert_eq!(scratch.read("known.toml"), accepted);
    fuzz(&scratch, "-o d --runs 24 --fail-on new").exits(0);
    scratch.write(
        "other.jsonl",
        json!({"args": ["--delimiter=,", "-f2"], "stdin": "x,y\n"}).to_string(),
    );
    scratch.words("shrink a/tool b/tool --case other.jsonl").exits(1);
    scratch.words("shrink a/tool b/tool --case other.jsonl --known known.toml").exits(0);

    scratch.write_script(
        "b/tool",
        &format!("#!/bin/sh\n{}\n", under("[,:]").replace("'-d [,:]'", "'-d '[,:]")),
    );
    let report = fuzz(&scratch, "-o d --runs 24 --fail-on new --markdown f.md --junit f.xml")
        .exits(1)
        .json();
    let command = report["findings"][0]["command"].as_str().unwrap();
    assert!(command.contains(':') && scratch.read("f.md").contains(command), "{report:#}");
    assert!(scratch.read("f.xml").contains("name=\"there is extra output: "));
}

#[test]
fn only_what_the_base_does_otherwise_is_a_finding() {
    let old = r#"[ "$1" = old ] && echo odd; true"#;
    let scratch = pair(["true", old], &["old", "new"].map(|it| json!({"args": [it]})));
    scratch.write_script("base/tool", &scratch.read("b/tool"));
    fuzz(&scratch, "-o plain --runs 24").exits(1);
    let report = fuzz(&scratch, "-o d --runs 24 --base base/tool").exits(0).json();
    assert!(report["inherited"].as_u64() > Some(0), "{report:#}");

    scratch.write_script("b/tool", &format!("#!/bin/sh\n[ \"$1\" = new ] && echo odd; {old}\n"));
    let report = fuzz(&scratch, "-o d --runs 24 --base base/tool").exits(1).json();
    assert_eq!(each(&report["findings"], "command"), ["tool new"]);
}

#[test]
fn crashes_and_lost_data_come_before_other_findings() {
    let faults = r#"case $1 in
        boom) echo "thread 'main' panicked at 'far', src/a.rs:3:9" >&2; exit 101;;
        drop) rm -f "$2"; exit 1;;
        odd) echo odd;;
    esac"#;
    let seeds = [
        json!({"args": ["odd"]}),
        json!({"args": ["drop", "f"], "files": {"f": "mine\n"}}),
        json!({"args": ["boom"]}),
    ];
    let report = fuzz(&pair(["", faults], &seeds), "-o d --runs 200").exits(1).json();
    let summaries = each(&report["findings"], "summary");
    assert_eq!(
        summaries[..2],
        ["a panic at src/a.rs:3", "a file's contents are lost"],
        "{summaries:?}"
    );
    assert!(summaries[2..].contains(&&json!("there is extra output")));
}

#[test]
fn a_module_that_is_right_but_a_hundred_times_slower_on_some_input_is_a_finding() {
    let scratch = Scratch::new();
    let module = |rounds: u32| {
        let wat = format!(
            r#"(module
              (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
              (memory (export "memory") 1)
              (func (export "_start") (local $left i32)
                (drop (call $sizes (i32.const 0) (i32.const 4)))
                (br_if 0 (i32.lt_u (i32.load (i32.const 0)) (i32.const 5)))
                (local.set $left (i32.const {rounds}))
                (loop (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))))"#
        );
        wat::parse_str(wat).unwrap()
    };
    scratch.write("a.wasm", module(1));
    scratch.write("b.wasm", module(100_000_000));
    scratch.write("seeds.jsonl", "{}\n{\"args\": [\"a\", \"b\", \"c\", \"d\"]}\n");
    let line =
        "fuzz a.wasm b.wasm -o d --corpus seeds.jsonl --seed 1 --runs 24 --fail-on new --json";
    assert_eq!(each(&scratch.words(line).exits(1).json()["findings"], "kind"), ["slow"]);
    scratch.words("known add d --all").exits(0);
    scratch.words(line).exits(0);
}

#[test]
fn a_path_outside_the_case_is_no_finding_but_a_slash_as_text_is() {
    let takes = |script: &str| {
        let scratch = pair(
            [script, &format!("case $1 in /*|..|../*) echo out;; esac; {script}")],
            &[json!({"args": ["d/f"], "files": {"d/f": "x"}})],
        );
        scratch.write("tool.md", "```\n$ tool /\n$ tool ../up\n```\n");
        let report = fuzz(&scratch, "-o d --runs 40 --docs tool.md").json();
        (report["findings"].as_array().unwrap().len(), report["differing"].as_u64().unwrap())
    };
    let (findings, differing) = takes(r#"test -e "$1" && echo there"#);
    assert!(findings == 0 && differing > 0, "{findings} {differing}");
    assert_ne!(takes(r#"printf '%s\n' "$1""#).0, 0);
}

#[test]
fn what_a_sanitizer_objects_to_is_set_apart() {
    let echo = r#"printf '%s\n' "$1""#;
    let scratch = pair(
        [echo, &format!("case $1 in *zap*) echo other;; esac\n{echo}")],
        &[json!({"args": ["a"]}), json!({"args": ["zap"]})],
    );
    let objects =
        "case $1 in *zap*) echo 'a.c:1:2: runtime error: signed integer overflow' >&2;; esac";
    scratch.write_script("checked", &format!("#!/bin/sh\n{objects}\n{echo}\n"));
    let report = fuzz(&scratch, "-o d --runs 24 --sanitized ./checked").exits(0).json();
    assert_eq!(
        each(&report["dormant"], "undefined"),
        ["a.c:1:2: runtime error: signed integer overflow"]
    );
    fuzz(&scratch, "-o d --runs 24").exits(1);
    fuzz(&scratch, "-o d --runs 24 --sanitized /bin/false").refuses(&["sanitizer build", "exit 1"]);
}

#[test]
fn findings_leave_as_tractor_vectors_and_come_back() {
    let scratch = Scratch::new();
    scratch.words("fuzz sample sample-buggy -o d --seed 1 --runs 3000").exits(1);
    let exported =
        scratch.words("export d --format tractor -o t --json").exits(0).json()["exported"].clone();
    scratch.write("t/skipped.json", r#"{"argv": ["-x"], "has_ub": "overflow"}"#);
    scratch.words("import t --name sample -o back").exits(0);
    assert_eq!(scratch.words("score back sample --json").exits(0).json()["passed"], exported);
    assert_eq!(scratch.words("score back sample-buggy --json").exits(1).json()["failed"], exported);
    scratch.words("export d --format tractor -o t").refuses(&["exists", "--force"]);

    scratch.write(
        "t/loose.json",
        r#"{"stdin": "a\n", "stdout": {"pattern": "1.*", "is_regex": true}}"#,
    );
    scratch.words("import t --oracle sample -o recorded").exits(0);
    assert!(scratch.read("recorded/visible.jsonl").contains("loose"));
    scratch.write("t/library.json", r#"{"lib_state_in": {}}"#);
    scratch.words("import t --oracle sample -o none").refuses(&["library.json", "lib_state_in"]);
}
