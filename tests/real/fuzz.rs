//! `fuzz` on real programs from the catalogue.

use serde_json::Value;

use crate::support::{Ran, Scratch};

/// Runs a line of shell with the user's own cache, which holds the catalogue.
fn sh(scratch: &Scratch, line: &str) -> Ran {
    let cache = mirrorfuzz_programs::cache_dir().unwrap();
    scratch.tool("sh").env("MIRRORFUZZ_CACHE", cache).args(["-c", line]).output().unwrap().into()
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

#[test]
#[ignore = "needs jq and gojq from the catalogue, with their twins"]
fn every_finding_of_jq_against_gojq_replays_on_the_modules_and_natively() {
    let scratch = Scratch::new();
    let report =
        sh(&scratch, "mirrorfuzz fuzz jq gojq -o d --seed 1 --runs 3000 --json").exits(1).json();
    let count = findings(&report).len();
    assert!(
        count >= 10 && findings(&report).iter().any(|it| it["kind"] == "wrong-answer"),
        "{count} findings"
    );
    sh(&scratch, "mirrorfuzz score d jq").exits(0);
    let steady =
        findings(&report).iter().filter(|it| it["kind"] != "flaky" && it["kind"] != "slow").count();
    for candidate in ["gojq", "gojq:native"] {
        let card =
            sh(&scratch, &format!("mirrorfuzz score d {candidate} --timeout 2s --fuel 2e9 --json"));
        assert!(card.exits(1).json()["failed"].as_u64().unwrap() >= steady as u64, "{candidate}");
    }
}

#[test]
#[ignore = "needs jq and gojq from the catalogue"]
fn the_known_key_order_of_gojq_does_not_hide_a_difference_behind_it() {
    let scratch = Scratch::new();
    scratch.write("known.toml", "[[known]]\nreason = \"gojq sorts keys\"\njson = \"key-order\"\n");
    let shrink = |input: &str| {
        sh(
            &scratch,
            &format!("echo '{input}' | mirrorfuzz shrink jq gojq --known known.toml --json -- ."),
        )
    };
    shrink(r#"{"b": 1, "a": [{"d": 2, "c": 3}]}"#).exits(0);
    let shrunk = shrink(r#"{"b": 1, "a": [{"d": 2.50, "c": 3}]}"#).exits(1).json();
    assert_eq!(shrunk["finding"]["summary"], "a number is written differently");
}

#[test]
#[ignore = "needs jq and hexyl from the catalogue, with their twins"]
fn a_program_does_not_differ_from_itself_or_from_its_native_build() {
    for pair in ["jq jq", "hexyl hexyl:native"] {
        let words = format!("mirrorfuzz fuzz {pair} -o d --seed 1 --runs 1500 --json");
        let report = sh(&Scratch::new(), &words).exits(0).json();
        assert!(report["compared"].as_u64().unwrap() > 500, "{pair}");
    }
}
