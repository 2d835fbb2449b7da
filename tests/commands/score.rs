//! `score`: verdicts, policies, tiers, selections and reports.

use std::sync::atomic::{AtomicBool, Ordering};

use mirrorfuzz::{Program, Watch};
use mirrorfuzz_programs::Opening;
use mirrorfuzz_programs::score::{Options, score};
use mirrorfuzz_suite::Suite;
use serde_json::json;

use crate::suites::{SECRET, ids_where, large_suite, mirrorcode_row, sample_suite, tally};
use crate::support::Scratch;

#[test]
fn a_faithful_candidate_solves_a_suite_and_a_buggy_one_does_not() {
    let scratch = sample_suite();
    let good = scratch.words("score s sample-faithful --json").exits(0).json();
    assert_eq!(
        (tally(&good), &good["solved"], &good["invalid"]),
        ([6, 6], &json!(true), &json!(0))
    );

    let bad = scratch.words("score s sample-buggy --json").exits(1).json();
    assert_eq!((tally(&bad), &bad["solved"], &bad["failed"]), ([4, 6], &json!(false), &json!(2)));
    assert_eq!(tally(&bad["groups"]["visible"]), [4, 5]);
    assert_eq!(tally(&bad["groups"]["hidden"]), [0, 1]);
    assert_eq!(tally(&bad["groups"]["exit_nonzero"]), [1, 1]);
    assert_eq!(tally(&bad["features"]["--min"]), [0, 2]);
    assert_eq!(bad["suite"]["digest"], good["suite"]["digest"]);
    assert_ne!(bad["candidate"]["digest"], good["candidate"]["digest"]);
    assert_ne!(bad["digest"], good["digest"]);

    let text = scratch.words("score s sample-buggy").exits(1).stdout;
    assert!(text.contains("$ printf 'a\\n' | sample -m 1\n  stdout\n    - 1  a\n"), "{text}");
    assert!(text.ends_with("Not solved: 4 of 6 tests passed (66.7%), 2 failed\n"), "{text}");
}

#[test]
fn the_digest_is_of_the_listed_verdicts() {
    let result = sample_suite().words("score s sample-buggy --only visible --json").exits(1).json();
    let lines = "count pass\nmin fail\nusage pass\nfile pass\nplan pass\n";
    assert_eq!(result["digest"], blake3::hash(lines.as_bytes()).to_string());
}

#[test]
fn ten_scorings_under_load_and_on_different_threads_give_one_result() {
    let scratch = large_suite(300);
    let done = AtomicBool::new(false);
    let runs: Vec<_> = std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let jobs = [1, 2, 3, 4, 5, 8, 13, 16, 2, 1];
        let runs =
            jobs.map(|jobs| scratch.words(&format!("score s sample-buggy --json -j {jobs}")));
        done.store(true, Ordering::Relaxed);
        runs.into()
    });
    assert_eq!(tally(&runs[0].json()), [200, 300]);
    assert!(runs.iter().all(|run| run.stdout == runs[0].stdout));
}

#[test]
fn no_report_holds_a_hidden_test_unless_it_is_revealed() {
    let scratch = sample_suite();
    for (flag, shown) in [("", false), ("--reveal", true)] {
        let line =
            format!("score s sample-buggy -o r.json --junit r.xml --html r.html --force {flag}");
        let ran = scratch.words(&line).exits(1);
        let files = ["r.json", "r.xml", "r.html"].map(|name| scratch.read(name));
        for report in files.iter().chain([&ran.stdout]) {
            assert_eq!(report.contains(SECRET), shown, "{report}");
            assert!(!report.contains("canary"));
        }
    }
}

#[test]
fn a_programs_output_stays_text_in_every_report() {
    let scratch = Scratch::new();
    scratch.write_rows("t.jsonl", [mirrorcode_row("<i>\u{1b}[2J", &["<u>"], "fine\n", 0)]);
    scratch.write_constant("odd.wasm", b"<script>&]]>\x1b[2J\x00\xff\xef\xbf\xbe\n", 0);
    let ran = scratch.words("score t.jsonl odd.wasm --junit r.xml --html r.html").exits(1);
    assert!(ran.stdout.contains("<script>&]]>‹\\x1b›[2J‹\\x00\\xff\\u{fffe}›"), "{}", ran.stdout);
    let files = [scratch.read("r.xml"), scratch.read("r.html")];
    for report in &files {
        assert!(report.contains("&lt;script&gt;&amp;]]&gt;"), "{report}");
        assert!(!["<script", "<i>", "<u>"].iter().any(|tag| report.contains(tag)));
    }
    for report in files.iter().chain([&ran.stdout]) {
        assert!(!report.contains(['\x1b', '\0', '\u{fffe}']));
    }
    assert!(files[0].contains(r#"tests="1""#) && files[0].contains(r#"failures="1""#));
}

#[test]
fn mirrorcode_rows_are_scored_under_their_own_rules_and_groups() {
    let scratch = Scratch::new();
    scratch.write_constant("a.wasm", b"a\n", 255);
    let rows = [
        mirrorcode_row("exact", &[], "a\n", 255),
        mirrorcode_row("one newline less", &["hidden"], "a", -1),
        mirrorcode_row("one more", &["ablated"], "a\n\n", 511),
        mirrorcode_row("two more", &["ablated", "hidden"], "a\n\n\n", 255),
        mirrorcode_row("exit", &[], "a\n", 0),
        json!({"test_case": {"name": null, "args": null}, "stdout": "a\n", "stderr": null, "returncode": 255.0, "x": 1}),
    ];
    let text: String = rows.iter().map(|row| format!("{row}\r\n\r\n")).collect();
    scratch.write("t.jsonl", format!("\u{feff}{text}"));
    let result = scratch.words("score t.jsonl a.wasm --json").exits(1).json();
    for (group, expected) in [
        ("all", [4, 6]),
        ("visible", [2, 3]),
        ("hidden", [1, 2]),
        ("ablated", [1, 2]),
        ("withheld", [2, 3]),
        ("exit_zero", [0, 1]),
        ("exit_nonzero", [4, 5]),
    ] {
        assert_eq!(tally(&result["groups"][group]), expected, "{group}");
    }
    assert_eq!(result["suite"]["limits"]["time_ms"], 2000);
    assert_eq!(result["suite"]["name"], "a");

    let exact =
        scratch.words("score t.jsonl a.wasm --json --compare exact --name b").exits(1).json();
    assert_eq!(tally(&exact), [2, 6]);
    assert_eq!(
        (&exact["suite"]["overridden"], &exact["suite"]["name"]),
        (&json!(true), &json!("b"))
    );
}

#[test]
fn a_preference_lowers_only_the_second_score() {
    let scratch = Scratch::new();
    scratch.write_constant("quiet.wasm", b"", 2);
    let row = |id, tier, exit| json!({"id": id, "tier": tier, "expect": {"stderr": "no\n", "exit": exit}});
    scratch.write_rows("soft.jsonl", [row("a", "wording", 2), row("b", "preference", 1)]);
    let result = scratch.words("score soft.jsonl quiet.wasm --json").exits(0).json();
    assert_eq!((&result["solved"], tally(&result["preferences"])), (&json!(true), [0, 2]));

    scratch.write_rows("hard.jsonl", [row("a", "wording", 1), row("b", "hard", 2)]);
    assert_eq!(tally(&scratch.words("score hard.jsonl quiet.wasm --json").exits(1).json()), [0, 2]);
    let loose = scratch.words("score hard.jsonl quiet.wasm --json --compare stdout,success");
    assert_eq!(tally(&loose.exits(0).json()), [2, 2]);
}

#[test]
fn a_plan_passes_only_if_every_step_does() {
    let scratch = Scratch::new();
    let plan = |last: &str| {
        json!({"name": last, "steps": [
            {"args": ["-o", "t"], "stdin": "k\n", "expect": {"files": {"t": "1  k\n"}}},
            {"args": ["t"], "expect": {"stdout": last}},
        ]})
    };
    scratch.write_rows("t.jsonl", [plan("1  1  k\n"), plan("other\n")]);
    let result = scratch.words("score t.jsonl sample --json").exits(1).json();
    assert_eq!(tally(&result), [1, 2]);
    assert_eq!(result["tests"][1]["detail"]["commands"][1], "sample t");
}

#[test]
fn a_flood_is_cut_short_only_where_the_verdict_cannot_change() {
    let scratch = Scratch::new();
    let write = |fd| format!("(call $write (i32.const {fd}) (i32.const 200000))");
    scratch.write_module("endless.wasm", b"", &format!("(loop {} (br 0))", write(1)));
    scratch.write_module("chatty.wasm", b"", &write(2));
    let row = |tier| json!({"id": tier, "tier": tier, "expect": {}});
    scratch.write_rows("t.jsonl", [row("hard"), row("wording")]);

    let endless = scratch.words("score t.jsonl endless.wasm --json").exits(1).json();
    assert_eq!(
        (tally(&endless), &endless["tests"][0]["detail"]["stopped_early"]),
        ([0, 2], &json!(true))
    );
    let chatty = scratch.words("score t.jsonl chatty.wasm --json").exits(1).json();
    assert_eq!(ids_where(&chatty, "verdict", "pass"), ["wording"]);
    scratch.words("score t.jsonl chatty.wasm --compare no-stderr").exits(0);
    scratch.words("score t.jsonl chatty.wasm --compare no-stderr --max-output 100K").exits(1);
}

#[test]
fn a_test_that_cannot_be_started_is_invalid_and_leaves_the_suite_unsolved() {
    let mut suite = Suite::open(&sample_suite().path("s")).unwrap();
    suite.tests[0].steps[0].case.args.push(b"no\0argument".into());
    let candidate = Program::open("sample-faithful".as_ref(), &Opening::default()).unwrap();
    let card = score(&suite, &candidate, &Options::default(), &Watch::default()).unwrap();
    assert_eq!((card.passed, card.failed, card.invalid, card.solved), (5, 0, 1, false));
}

#[test]
fn a_trap_or_a_spin_is_a_failure_and_never_invalid() {
    let scratch = sample_suite();
    for (body, differs) in [("unreachable", "crash"), ("(loop (br 0))", "limit")] {
        scratch.write_module("m.wasm", b"", body);
        let result = scratch.words("score s m.wasm --fuel 1e5 --json").exits(1).json();
        assert_eq!((&result["failed"], &result["invalid"]), (&json!(6), &json!(0)));
        assert_eq!(result["tests"][0]["differs"], json!(["stdout", differs]));
    }
}

#[test]
fn a_result_keeps_a_bounded_number_of_diffs_but_one_for_a_late_feature() {
    let scratch = Scratch::new();
    let row =
        |n| json!({"args": [if n < 2500 { "-a" } else { "-z" }, n], "expect": {"stdout": "x"}});
    scratch.write_rows("t.jsonl", (0..2510).map(row));
    scratch.write_constant("m.wasm", b"y", 0);
    let result = scratch.words("score t.jsonl m.wasm --json").exits(1).json();
    let tests = result["tests"].as_array().unwrap();
    assert_eq!(tests.iter().filter(|test| test["detail"].is_object()).count(), 203);
    assert!(tests[2500]["detail"].is_object());
}

#[test]
fn tests_are_chosen_by_id_label_group_or_past_failure() {
    let scratch = sample_suite();
    let score = |flags: &str| scratch.words(&format!("score s sample-buggy --json {flags}"));
    score("--failed").refuses(&["has not been scored"]);
    let hidden = ids_where(&score("-o all.json").json(), "verdict", "fail").remove(1);
    assert_eq!(tally(&score("--failed").json()), [0, 2]);
    assert_eq!(tally(&score("--only --min").json()), [0, 2]);
    assert_eq!(tally(&score(&format!("--only {} --only usage", &hidden[..6])).json()), [1, 2]);
    assert_eq!(tally(&score("--failed --only visible").json()), [0, 1]);
    assert_eq!(tally(&score("--fail-fast -j 4").exits(1).json()), [1, 2]);
    scratch.words("score sample s").refuses(&["the suite comes first"]);
    score("--only nothing").refuses(&["no test has the id or label `nothing`"]);

    let part = score("--only count").exits(0).json();
    assert_eq!((tally(&part), &part["solved"]), ([1, 1], &json!(false)));
    assert_eq!(
        tally(&scratch.words("score s sample --json --failed all.json").exits(0).json()),
        [2, 2]
    );

    scratch.words("score s sample").exits(0);
    let none = scratch.words("score s sample --failed --json --junit none.xml").exits(0).json();
    assert_eq!((tally(&none), &none["solved"]), ([0, 0], &json!(false)));
    assert!(scratch.path("none.xml").exists());
}

#[test]
fn a_gap_that_comes_back_shows_as_regressed_until_it_is_fixed() {
    let scratch = sample_suite();
    scratch.words("score s sample-buggy -o 0.json").exits(1);
    let versions = [
        ("sample-buggy", "gap"),
        ("sample-faithful", "fixed"),
        ("sample-buggy", "regressed"),
        ("sample-buggy", "regressed"),
    ];
    for (old, (candidate, status)) in versions.into_iter().enumerate() {
        let line = format!("score s {candidate} --baseline {old}.json -o {}.json --json", old + 1);
        let result = scratch.words(&line).json();
        assert_eq!(
            (&result["ledger"][status], &result["ledger"]["verified"]),
            (&json!(2), &json!(4))
        );
        assert_eq!(result["ledger"]["features"]["--min"], status);
        assert_eq!(ids_where(&result, "status", status)[0], "min");
    }
    large_suite(3)
        .words(&format!("score s sample --baseline {}", scratch.path("0.json").display()))
        .refuses(&["0.json", "no test in common"]);
}

#[test]
fn an_empty_suite_gives_no_score() {
    let scratch = Scratch::new();
    scratch.write("empty.jsonl", "\n");
    let ran = scratch.words("score empty.jsonl sample --json").exits(3);
    assert!(ran.stdout.is_empty() && ran.stderr.contains("empty.jsonl: the suite has no tests"));
}

#[test]
fn only_an_earlier_rendering_is_replaced_without_force() {
    let scratch = sample_suite();
    for _ in 0..2 {
        scratch.words("score s sample --html r.html --junit r.xml").exits(0);
    }
    scratch.write("mine.html", "notes");
    scratch.words("score s sample --html mine.html").refuses(&["mine.html", "--force"]);
    scratch.words("score s sample -o r.json").exits(0);
    scratch.words("score s sample -o r.json").refuses(&["r.json", "--force"]);
    assert_eq!(scratch.read("mine.html"), "notes");
}

#[test]
fn a_broken_option_is_blamed_and_not_the_common_one_beside_it() {
    let scratch = Scratch::new();
    let row = |n: usize| {
        let args = match n {
            0..4 => json!(["-t", "--unknown", n]),
            _ => json!(["-t", "-n", n]),
        };
        json!({"args": args, "expect": {"stdout": if n == 9 { "odd" } else { "0  (total)\n" }}})
    };
    scratch.write_rows("t.jsonl", (0..20).map(row));
    let text = scratch.words("score t.jsonl sample --show 0").exits(1).stdout;
    let lines: Vec<_> =
        text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    let blamed = lines.iter().skip_while(|line| !line.starts_with("feature")).skip(1);
    let expected = [
        "--unknown 4 4 rejects good input",
        "(no one feature) 1 16 wrong output",
        "",
        "failures what the candidate says",
        "4 sample: unknown option '--unknown'",
    ];
    assert_eq!(Vec::from_iter(blamed.take(5)), expected);
}

#[test]
fn a_submission_that_does_not_build_fails_every_test_whatever_its_tier() {
    let scratch = sample_suite();
    scratch.words("suite relabel s usage --tier preference").exits(0);
    scratch.write_script("src/compile.sh", "#!/bin/sh\necho 'no compiler' >&2\nexit 1\n");
    let result = scratch.words("score s src --unconfined --json --html r.html").exits(1).json();
    assert_eq!((tally(&result), &result["invalid"]), ([0, 6], &json!(0)));
    assert!(scratch.read("r.html").contains("no compiler"));
}

#[test]
fn a_traceback_is_summed_up_by_its_exception() {
    let scratch = sample_suite();
    let said = b"Traceback (most recent call last):\n  File \"main.py\"\nKeyError: 'top'\n";
    let body = format!(
        "(call $write (i32.const 2) (i32.const {})) (call $exit (i32.const 1))",
        said.len()
    );
    scratch.write_module("raises.wasm", said, &body);
    let result = scratch.words("score s raises.wasm --only count --json").exits(1).json();
    assert_eq!(result["tests"][0]["message"], "KeyError: 'top'");
}
