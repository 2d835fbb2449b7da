//! `score --probe`.

use crate::support::Scratch;

/// A suite of one test, which the buggy sample passes.
fn weak_suite() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("cases.jsonl", "{\"args\":[\"-t\"],\"stdin\":\"a\\nb\\na\\n\"}\n");
    scratch.run("import cases.jsonl -o suite --oracle sample".split(' ')).exits(0);
    scratch
}

#[test]
fn a_probe_finds_what_the_suite_missed_and_leaves_the_score_alone() {
    let scratch = weak_suite();
    let plain = scratch.run("score suite sample-buggy --json".split(' ')).exits(0).json();
    let words = "score suite sample-buggy --probe 1m --runs 2000 --seed 1234567 --json \
                 -o result.json --html page.html --probe-output found";
    let mut probed = scratch.run(words.split_whitespace()).exits(0).json();
    let probe = probed.as_object_mut().unwrap().remove("probe").unwrap();
    assert_eq!(probed, plain);
    let id = probe["findings"][0]["id"].as_str().unwrap();
    for stored in ["result.json", "page.html"].map(|name| scratch.read(name)) {
        assert!(stored.contains(id) && !stored.contains("1234567"));
    }
    scratch.run(["score", "found", "sample-buggy"]).exits(1);
    scratch.run(["report", "result.json"]).exits(0);
}

#[test]
fn a_probe_of_a_faithful_rewrite_finds_nothing() {
    let ran =
        weak_suite().run("score suite sample-faithful --probe 1m --runs 500".split(' ')).exits(0);
    assert!(ran.stdout.contains("No differences in"), "{}", ran.stdout);
}

#[test]
fn a_probe_refuses_an_oracle_that_fails_the_suite() {
    let ran = weak_suite().run("score suite sample --probe 1s --oracle sample-lookup".split(' '));
    ran.refuses(&["not this suite's oracle"]);
}
