//! The `suite` commands, and suites that are damaged, interrupted or fought over.

mod keeping;
mod secrets;

use std::process::Stdio;
use std::time::Instant;

use mirrorfuzz_suite::results::{Scorecard, TestResult};
use mirrorfuzz_suite::{Extras, Minting, Suite, Test};
use serde_json::json;

use crate::suites::{SECRET, large_suite, sample_suite, tally};

#[test]
fn tests_are_listed_and_shown() {
    let scratch = sample_suite();
    let listed = scratch.words("suite list s --json -- --min").exits(0).json();
    assert_eq!([&listed["tests"][0]["id"], &listed["tests"][1]["id"]], ["min", "zebra-id"]);
    let labels = scratch.words("suite list s --labels --json").json();
    assert_eq!(labels["labels"]["--min"], json!({"visible": 1, "hidden": 1}));
    let shown = scratch.words("suite show s file").exits(0).stdout;
    assert!(shown.ends_with("sample -o out d/in\n  file out\n    1  x\n  exit 0\n"), "{shown}");
    let settings = scratch.words("suite show s --json").json();
    assert_eq!([&settings["compare"], &settings["oracle"]["name"]], ["exact", "sample"]);
    assert!(settings["limits"]["fuel"].is_u64() && settings["env"]["TZ"] == "UTC");
}

#[test]
fn an_extracted_test_runs_as_it_was_recorded() {
    let scratch = sample_suite();
    let source =
        concat!(env!("CARGO_MANIFEST_DIR"), "/reference-programs/sample/reference/sample.c");
    assert!(scratch.tool("cc").args([source, "-o", "twin"]).status().unwrap().success());
    for id in ["count", "usage", "plan", "file"] {
        scratch.words(&format!("suite extract s {id} -o t --force")).exits(0);
        let expected = if id == "plan" { "t/step-2/expected" } else { "t/expected" };
        let expected =
            ["stdout", "stderr", "exit"].map(|name| scratch.read(&format!("{expected}/{name}")));
        for program in ["./twin", "sample"] {
            let ran = scratch.sh(&format!("t/run.sh {program}"));
            assert_eq!(
                [ran.stdout, ran.stderr, format!("{}\n", ran.code)],
                expected,
                "{id} on {program}"
            );
        }
    }
    assert_eq!(scratch.read("t/work/out"), scratch.read("t/expected/files/out"));
    assert!(!scratch.path("t/step-1").exists());
    scratch.words("suite extract s count -o t").refuses(&["--force"]);
    scratch.words("suite extract s count -o s --force").refuses(&["new or empty folder"]);
    scratch.words("suite extract s visible").refuses(&["names 5 tests"]);
}

#[test]
fn an_extracted_plan_never_writes_through_a_link() {
    let scratch = crate::support::Scratch::new();
    let outside = scratch.write("outside", "kept");
    let steps = [json!({"link": outside}), json!("lost")]
        .map(|file| json!({"files": {"f": file}, "expect": {}}));
    scratch.write_rows("t.jsonl", [json!({"id": "plan", "steps": steps})]);
    scratch.write_script("nothing", "#!/bin/sh\n");
    scratch.sh("mirrorfuzz suite extract t.jsonl plan && test-plan/run.sh ./nothing").exits(0);
    assert_eq!([scratch.read("outside"), scratch.read("test-plan/work/f")], ["kept", "lost"]);
}

#[test]
fn dropping_a_test_keeps_the_suite_sound_and_warns_of_lost_duals() {
    let scratch = sample_suite();
    scratch.sh("cp -R s old && echo mine > s/notes").exits(0);
    scratch.words("suite drop s min --dry-run").exits(0);
    scratch.words("suite diff old s").exits(0);
    assert!(scratch.words("suite drop s min").exits(0).stderr.contains("zebra-id"));
    assert_eq!(tally(&scratch.words("score s sample --json").exits(0).json()), [5, 5]);
    let diff = scratch.words("suite diff old s --json").exits(1).json();
    assert_eq!(
        (&diff["removed"], &diff["changed"][0]["changed"]),
        (&json!(["min"]), &json!(["duals"]))
    );
    assert_eq!(scratch.read("s/notes"), "mine\n");
    scratch.words("suite drop s min").refuses(&["no test has the id"]);
}

#[test]
fn relabelling_changes_what_decides_the_solve() {
    let scratch = sample_suite();
    scratch
        .words("suite relabel s min hidden --tier preference --label soft --remove plain")
        .exits(0);
    let result = scratch.words("score s sample-buggy --json").exits(0).json();
    assert_eq!(
        (tally(&result["preferences"]), &result["tests"][1]["labels"]),
        ([0, 2], &json!(["--min", "soft"]))
    );
    scratch.words("suite relabel s count --hidden --dual min").exits(0);
    assert_eq!(scratch.rows("s/hidden.jsonl")[0]["duals"], json!(["min"]));
    scratch.words("suite relabel s usage --hidden --dual count").refuses(&["count is hidden"]);
    scratch.words("suite relabel s usage").refuses(&["say what to change"]);
}

#[test]
fn a_finding_is_promoted_to_a_hidden_test_with_a_visible_dual() {
    let scratch = sample_suite();
    scratch.write_rows("found.jsonl", [json!({"args": ["-m", "2"], "stdin": "to\nbe\nto\n"})]);
    scratch.words("import found.jsonl --oracle sample -o findings").exits(0);
    let add = "suite add s findings --hidden --with-dual --label new --json --oracle";
    scratch.words(&format!("{add} sample-buggy")).refuses(&["not this suite's oracle", "min"]);
    // Another build is as good an oracle, since it passes the suite.
    let added = scratch.words(&format!("{add} sample-faithful")).exits(0).json();

    let pair = scratch.words("suite show s new --json").json();
    let [visible, hidden] = [&pair["tests"][0], &pair["tests"][1]];
    assert_eq!((&hidden["id"], &hidden["duals"]), (&added["tests"][0], &json!([visible["id"]])));
    assert_ne!(visible["expect"], hidden["expect"]);
    assert_eq!(tally(&scratch.words("score s sample-buggy --only new --json").json()), [0, 2]);

    let again = scratch.words(&format!("{add} sample")).exits(0).json();
    assert_eq!((&again["tests"], &again["digest"]), (&json!([]), &added["digest"]));
    assert_eq!(scratch.words("suite add s --oracle sample --json -- -t").json()["visible"], 7);
}

#[test]
fn a_test_joins_a_minted_suite_under_its_labels_and_its_scope_in_any_spelling() {
    let scratch = crate::support::Scratch::new();
    scratch.write("scope.toml", "allow_options = ['--reverse']");
    scratch.write("in", "pear\nplum\nplum\n");
    scratch.words("mint sample -o s --scope scope.toml --seed 1 --runs 300").exits(0);
    let add = "suite add s --oracle sample --stdin in";
    let added = scratch.words(&format!("{add} --hidden --with-dual -- -r")).exits(0);
    assert!(added.stdout.contains("Added 2 tests") && !added.stderr.contains("warning"));
    assert!(added.stdout.contains("(hidden, hard, --reverse, stdin, dual "), "{}", added.stdout);
    assert!(scratch.words(&format!("{add} -- -t")).exits(0).stderr.contains("scope"));
}

#[test]
fn rerecording_makes_another_program_the_oracle() {
    let scratch = sample_suite();
    scratch.write_module("trap.wasm", b"", "unreachable");
    assert!(
        scratch.words("suite rerecord s --oracle trap.wasm").exits(3).stderr.contains("count min")
    );
    scratch.words("score s sample").exits(0);
    let changes = scratch.words("suite rerecord s --oracle sample-buggy").exits(0).stdout;
    assert!(changes.contains("changed min: outcome\n  stdout\n    - 1  a\n"), "{changes}");
    scratch.words("score s sample-buggy").exits(0);
    scratch.words("score s sample").exits(1);
}

#[test]
fn damage_is_named_by_its_file_and_cause() {
    let scratch = sample_suite();
    for (damage, words) in [
        ("head -n 2 s/visible.jsonl > d/visible.jsonl", ["d/visible.jsonl", "holds 2 tests"]),
        ("head -c 300 s/visible.jsonl > d/visible.jsonl", ["d/visible.jsonl: line 2", "restore"]),
        ("sed s/zebra/horse/ s/hidden.jsonl > d/hidden.jsonl", ["d/hidden.jsonl", "suite seal d"]),
        ("rm d/hidden.jsonl", ["d/hidden.jsonl", "restore"]),
        ("sed s/exact/stdout/ s/suite.toml > d/suite.toml", ["d/suite.toml", "edited"]),
        ("sed 's/format = 1/format = 2/' s/suite.toml > d/suite.toml", ["d/suite.toml", "newer"]),
        ("head -c 60 s/suite.toml > d/suite.toml", ["d/suite.toml: line 4", "restore"]),
        ("rm d/suite.toml", ["d is not a suite", "suite.toml"]),
    ] {
        scratch.sh(&format!("rm -rf d && cp -R s d && {damage}")).exits(0);
        scratch.words("score d sample").refuses(&words);
    }
    scratch.edit("s/visible.jsonl", "2  b", "3  b");
    scratch.words("suite seal s").exits(0);
    assert_eq!(tally(&scratch.words("score s sample --json").json()), [5, 6]);
    scratch.words("suite add s --oracle sample -- -t").refuses(&["not this suite's oracle"]);
}

#[test]
fn what_git_or_an_editor_does_to_a_suite_is_no_damage() {
    let scratch = sample_suite();
    scratch.write("manual.md", "one\ntwo\n");
    let digest =
        scratch.words("import s -o d --docs manual.md --json").exits(0).json()["digest"].clone();
    scratch.edit("d/visible.jsonl", "{", r#"{ "comment" : [1], "#);
    scratch.edit("d/suite.toml", "format", "# mine\nowner = 'me'\nformat");
    for name in ["d/suite.toml", "d/visible.jsonl", "d/hidden.jsonl", "d/docs/manual.md"] {
        scratch.write(name, format!("\u{feff}{}", scratch.read(name).replace('\n', "\r\n\r\n")));
    }
    assert_eq!(scratch.words("suite list d --json").exits(0).json()["digest"], digest);
    scratch.edit("d/docs/manual.md", "two", "three");
    scratch.words("suite list d").refuses(&["d/docs/manual.md"]);
}

#[test]
fn an_agents_copy_has_no_hidden_test_and_no_seed() {
    let scratch = sample_suite();
    let mut suite = Suite::open(&scratch.path("s")).unwrap();
    let digest = suite.digest();
    suite.manifest.minting.insert(Minting::default()).seed = "8675309".into();
    assert_eq!(suite.digest(), digest);
    suite.visible_only().save(&scratch.path("s"), true).unwrap();
    scratch.sh(&format!("grep -r -e {SECRET} -e 8675309 s")).exits(1);
    assert_eq!(tally(&scratch.words("score s sample --json").exits(0).json()), [5, 5]);
}

#[test]
fn extra_files_outlive_curation_and_go_with_the_suite_that_brought_them() {
    let scratch = sample_suite();
    let path = scratch.path("s");
    let suite = Suite::open(&path).unwrap();
    let extras = |names: &[&str]| {
        names.iter().map(|name| (name.to_string(), b"x".to_vec())).collect::<Extras>()
    };
    suite.save_with(&path, true, &extras(&["state.json", "cases/a", "cases/b"])).unwrap();
    scratch.words("suite drop s count").exits(0);
    assert_eq!(Suite::read_extra(&path, "cases/b").unwrap().unwrap(), b"x");
    suite.save_with(&path, true, &extras(&["cases/a"])).unwrap();
    let left = scratch.sh("find s -type f | sort").stdout;
    assert_eq!(left, "s/cases/a\ns/hidden.jsonl\ns/suite.toml\ns/visible.jsonl\n");
}

#[test]
fn a_commit_that_was_cut_short_is_read_whole_and_finished_by_the_next_writer() {
    let scratch = sample_suite();
    let new = scratch.sh("cp -R s new && mirrorfuzz suite drop new min --json").exits(0).json();
    let half_moved = "mv new s/.next && mv s/.next/visible.jsonl s && mkdir s/.partial && echo x > s/.partial/suite.toml";
    scratch.sh(half_moved).exits(0);
    assert_eq!(scratch.words("suite list s --json").exits(0).json()["digest"], new["digest"]);
    assert_eq!(scratch.words("suite drop s count --json").exits(0).json()["visible"], 3);
    assert_eq!(scratch.sh("ls -A s").stdout, "hidden.jsonl\nsuite.toml\nvisible.jsonl\n");
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_suite_or_the_new() {
    const KILLS: u32 = 40;
    let scratch = large_suite(100);
    let started = Instant::now();
    scratch.words("suite relabel s all --name first").exits(0);
    let (whole_run, mut old) = (started.elapsed(), "first".to_owned());
    for kill in 0..KILLS {
        let new = format!("name{kill}");
        let args = ["suite", "relabel", "s", "all", "--name", &new];
        let mut child = scratch.command().args(args).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run * kill / KILLS);
        child.kill().unwrap();
        child.wait().unwrap();
        let tests = Suite::open(&scratch.path("s")).unwrap().tests;
        assert_eq!(tests.len(), 100);
        assert!([&old, &new].iter().any(|name| tests.iter().all(|test| test.name == **name)));
        old.clone_from(&tests[0].name);
    }
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_suite_and_no_litter() {
    let scratch = large_suite(200);
    scratch.sh("cp -R s old").exits(0);
    for command in ["suite drop s hidden", "import old -o new"] {
        let ran = scratch.sh(&format!("trap '' XFSZ; ulimit -f 8; mirrorfuzz {command}"));
        assert!(ran.code >= 2 && ran.stderr.contains("cannot write"), "{ran:?}");
    }
    scratch.sh("diff -r old s && test ! -e new").exits(0);
}

#[test]
fn runs_on_one_folder_lose_nothing_of_each_other() {
    let scratch = sample_suite();
    let at_once = |line: &(dyn Fn(usize) -> String + Sync)| -> Vec<i32> {
        let scratch = &scratch;
        std::thread::scope(|scope| {
            let runs: Vec<_> =
                (0..8).map(|n| scope.spawn(move || scratch.words(&line(n)).code)).collect();
            runs.into_iter().map(|run| run.join().unwrap()).collect()
        })
    };
    let edit_or_read = |n| match n {
        0 | 4 => "suite list s".into(),
        _ => format!("suite relabel s usage --label run{n}"),
    };
    assert_eq!(at_once(&edit_or_read), [0; 8]);
    assert_eq!(scratch.rows("s/visible.jsonl")[2]["labels"].as_array().unwrap().len(), 1 + 6);

    let codes = at_once(&|n| format!("import s -o new --name run{n}"));
    let winners: Vec<_> = (0..8).filter(|&n| codes[n] == 0).map(|n| format!("run{n}")).collect();
    assert_eq!(winners, [Suite::open(&scratch.path("new")).unwrap().manifest.world.name]);
}

#[test]
fn a_suite_and_a_result_in_format_1_open_for_ever() {
    let scratch = format_1();
    let suite = Suite::open(&scratch.path("old/suite")).unwrap();
    assert_eq!(suite.digest(), "b57d1f5dbfb49288ae65afe9834a9ebdf9f8b6ea6e05b63fb8a039909b6fca37");
    assert_eq!(Test::id_of(suite.tests[2].cases()), "f036034564ce1202");
    let then = Scorecard::read(&scratch.path("old/result.json")).unwrap();
    scratch.words("score old/suite sample-buggy -o now.json").exits(1);
    let now = Scorecard::read(&scratch.path("now.json")).unwrap();
    let verdicts = |card: &Scorecard| -> Vec<_> {
        let shown = |test: &TestResult| (!test.hidden).then(|| test.id.clone());
        card.tests.iter().map(|test| (shown(test), test.verdict, test.preference)).collect()
    };
    assert_eq!((now.passed, verdicts(&now)), (4, verdicts(&then)));
}

/// A copy of the stored samples of format 1, as `old`.
fn format_1() -> crate::support::Scratch {
    let scratch = crate::support::Scratch::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");
    assert!(scratch.tool("cp").args(["-R", stored, "old"]).status().unwrap().success());
    scratch
}

#[test]
fn an_unreadable_file_is_not_called_damaged() {
    use std::os::unix::process::CommandExt;
    let scratch = format_1();
    assert!(scratch.tool("cp").args([crate::support::BINARY, "."]).status().unwrap().success());
    for name in ["hidden.jsonl", "suite.toml", "docs/manual.md", "docs"] {
        scratch.sh(&format!("chmod -R u+rwX,a+rX . && chmod 0 old/suite/{name}")).exits(0);
        let mut command = scratch.tool(scratch.path("mirrorfuzz").to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        let ran = crate::support::Ran::from(
            command.args(["suite", "list", "old/suite"]).output().unwrap(),
        );
        assert!(!ran.stderr.contains("damaged"), "{}", ran.stderr);
        ran.refuses(&[name, "Permission denied", "owner"]);
    }
    scratch.sh("chmod -R u+rwX .").exits(0);
}
