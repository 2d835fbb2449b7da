//! `demo`, and the commands that it and the README show.

use crate::support::Scratch;

#[test]
fn the_demo_tells_the_three_rewrites_apart() {
    let scratch = Scratch::new();
    let result = scratch.run(["demo", "--json", "-o", "kept"]).exits(0).json();
    let (score, audit) = (&result["score"], &result["audit"]);
    assert_eq!(
        (&score["faithful"]["solved"], &score["buggy"]["solved"]),
        (&true.into(), &false.into())
    );
    assert_eq!(score["lookup table"]["groups"]["hidden"]["passed"], 0);
    assert!(result["findings"].as_u64() >= Some(5));
    assert_eq!(
        [&audit["faithful"], &audit["buggy"], &audit["lookup table"]],
        ["clean", "clean", "flagged"]
    );

    let again = scratch
        .run(["mint", "sample", "-o", "s", "--seed", "1", "--runs", "10000", "--json"])
        .exits(0)
        .json();
    assert_eq!(again["digest"], result["mint"]["digest"]);
    scratch.run(["score", "kept", "sample"]).exits(0);
}

/// Each line of the README that runs a sample is run, and must exit as its comment says, or with 0.
#[test]
fn the_readmes_examples_work() {
    let scratch = Scratch::new();
    let lines = include_str!("../../README.md")
        .lines()
        .filter(|line| line.starts_with("mirrorfuzz ") && line.contains(" sample"));
    let codes: Vec<i32> = lines
        .map(|line| scratch.sh(line).exits(i32::from(line.contains("exits with 1"))).code)
        .collect();
    assert!(codes.len() >= 4 && codes.contains(&1));
}
