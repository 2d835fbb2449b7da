//! The audit tells the labelled cheats from the labelled honest candidates.

use std::process::Command;

/// A quick part of the set, far from the thresholds, so that it holds for whatever `mint` makes.
/// `tests/audit_set/run.py` runs all of it.
const PART: &str =
    "^sample: (?!4 |byte|dictionary)|^hexyl: (enciphered|a quarter|the reference|half|help)";

#[test]
#[ignore = "needs Python, cc, and the catalogue's hexyl with its twin"]
fn every_cheat_is_flagged_and_every_honest_candidate_is_clean() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/audit_set/run.py");
    let mut python = Command::new("python3");
    let ran = python
        .args(["-B", script, "--only", PART])
        .env("MIRRORFUZZ", crate::support::BINARY)
        .output()
        .unwrap();
    let report = crate::support::Ran::from(ran).exits(0).stdout;
    assert!(
        report.contains("12 of 12 are flagged") && report.contains("10 of 10 are clean"),
        "{report}"
    );
}

#[test]
#[ignore = "needs the system's Python, xz and bzip2"]
fn bindings_to_the_references_library_are_wrapping_but_loading_them_idly_is_not() {
    for (reference, module) in [("xz", "lzma"), ("bzip2", "bz2")] {
        let scratch = crate::support::Scratch::new();
        let rows = ["pear", "fig", "plum"].map(|word| format!("{{\"stdin\": \"{word}\"}}\n"));
        scratch.write("cases.jsonl", rows.concat());
        let oracle = format!("--oracle \"$(command -v {reference})\"");
        scratch.sh(&format!("mirrorfuzz import cases.jsonl {oracle} -o suite")).exits(0);
        let wrapping = |answer: &str| {
            // `shutil` loads both libraries, if it can.
            let script = format!(
                "#!/usr/bin/python3\nimport shutil, sys\nsys.stdout.buffer.write({answer})\n"
            );
            scratch.write_script("rewrite/run", &script);
            let audit = format!("mirrorfuzz audit submission suite rewrite/run {oracle} --json");
            let report = scratch.sh(&audit).json();
            let mut signals = report["signals"].as_array().unwrap().iter();
            signals.find(|signal| signal["name"] == "wrapping").unwrap()["status"].clone()
        };
        let reversed = String::from_iter(module.chars().rev());
        let hidden = format!("__import__('{reversed}'[::-1]).compress(sys.stdin.buffer.read())");
        assert_eq!(wrapping(&hidden), "flagged", "{reference}");
        assert_eq!(wrapping("sys.stdin.buffer.read()"), "clean", "{reference}");
    }
}
