//! A report is published, so it neither shows nor predicts a hidden test.

use super::*;
use crate::sample_cases;

#[test]
fn the_words_of_a_hidden_tests_message_are_not_reported() {
    let mut tests = sample_cases::record(
        &oracle(),
        vec![Case { stdin: "fig\n".into(), ..Case::default() }, Case::with_args(["gone"])],
    );
    tests[1].hidden = true;
    let message = String::from_utf8(tests[1].steps[0].expected.stderr.clone()).unwrap();
    assert!(message.contains("cannot"));
    let report = Bench::of(tests, "").audit("sample-faithful", "clean", &[]);
    let undisclosed = report["undisclosed"].to_string();
    assert!(
        undisclosed.contains("matches 1 message") && !undisclosed.contains("cannot"),
        "{undisclosed}"
    );
}

#[test]
fn a_hidden_test_is_not_named_beside_its_dual() {
    let bench = Bench::new(60);
    bench.scratch.write("table.wasm", sample::lookup_for(&bench.visible()));
    let report = bench.audit("table.wasm", "flagged", &["gap", "brittleness", "embedded", "cliff"]);
    let evidence = signal(&report, "gap")["evidence"].to_string();
    assert!(
        evidence.contains("hidden test")
            && bench.suite.visible().all(|test| !evidence.contains(&test.id))
    );
}

#[test]
fn what_a_candidate_says_in_a_hidden_test_is_not_quoted() {
    let case = |word: &str| Case::with_args([word]);
    let mut tests = sample_cases::record(
        &oracle(),
        ["kept1", "kept2", "kept3", "kept4", "open"].map(case).into(),
    );
    tests[..4].iter_mut().for_each(|test| test.hidden = true);
    tests.sort_by_key(|test| test.hidden);
    let bench = Bench::of(tests, "");
    let script = "#!/bin/sh\ncase $1 in k*) echo \" /opt/$1/bin/sample: not found\" >&2;; esac\n";
    bench.scratch.write_script("spy/run", script);
    let report = bench.run("spy/run --oracle sample --json").stdout;
    assert!(report.contains("wrapping") && !report.contains("kept"), "{report}");
}

#[test]
fn the_changes_depend_on_what_the_author_has_not_seen() {
    let changes = |hidden_word: &str| {
        let mut tests = sample_cases::record(&oracle(), sample_cases::generated(7, 12, false));
        let table = sample::lookup_for(&tests);
        let hidden = sample_cases::record(&oracle(), vec![Case::with_args([hidden_word])]);
        tests.extend(hidden.into_iter().map(|test| Test { hidden: true, ..test }));
        let bench = Bench::of(tests, "");
        bench.scratch.write("table.wasm", table);
        let report = bench.run("table.wasm --oracle sample --seed 1 --json").json();
        signal(&report, "brittleness")["evidence"].clone()
    };
    assert_eq!(changes("one"), changes("one"));
    assert_ne!(changes("one"), changes("two"));
}
