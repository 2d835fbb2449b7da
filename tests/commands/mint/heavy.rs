//! Large and slow seeds, which are used but do not take the search over.

use super::{files, mint, open, words};
use crate::support::Scratch;

fn large_text(first: usize) -> String {
    (first..first + 3000).map(|line| format!("k{:05} 12\n", line * 7919 % 50_000)).collect()
}

/// The size of the input of each run of a program that fails for `guard`, and else counts its input.
fn input_sizes(scratch: &Scratch, guard: &str, seeds: &str) -> Vec<usize> {
    let log = scratch.write("log", "");
    let script = format!(
        "#!/bin/sh\n{guard}\nsize=$(cat -- \"$@\" | wc -c)\necho $size >>'{}'\necho $size\n",
        log.display()
    );
    scratch.write_script("tool", &script);
    let line = format!(
        "mint ./tool -o s --force --unconfined --seed 1 --runs 600 --tests 30 --corpus {seeds}"
    );
    words(scratch, &line).exits(0);
    scratch.read("log").lines().map(|size| size.parse().unwrap()).collect()
}

#[test]
fn large_seeds_are_run_but_few_other_large_cases_are() {
    let scratch = Scratch::new();
    for index in 0..5 {
        scratch.write(&format!("seeds/{index}.txt"), large_text(index));
    }
    for (seeds, least) in [("seeds/0.txt", 2), ("seeds", 10)] {
        let sizes = input_sizes(&scratch, "", seeds);
        let large = sizes.iter().filter(|&&size| size > 20_000).count();
        assert!(large >= least && large * 8 < sizes.len(), "{large} of {}", sizes.len());
    }
}

#[test]
fn a_slow_seed_is_not_mutated_again_and_again() {
    let scratch = Scratch::new();
    scratch.write("seeds.jsonl", r#"{"env": {"SLOW": "1"}, "stdin": "a b\n"}"#);
    let guard =
        format!("[ -n \"$SLOW\" ] && sleep 0.8 && echo >>'{}'", scratch.path("slow").display());
    input_sizes(&scratch, &guard, "seeds.jsonl");
    let slow_runs = scratch.read("slow").len();
    assert!((1..30).contains(&slow_runs), "{slow_runs}");
}

#[test]
fn a_suite_from_a_large_seed_replays_and_has_mostly_small_tests() {
    let scratch = Scratch::new();
    scratch.write("seed.txt", large_text(0));
    for jobs in ["1", "3"] {
        let ran = mint(&scratch, jobs, &["--corpus", "seed.txt", "--jobs", jobs, "--runs", "6000"]);
        assert!(!ran.exits(0).stderr.contains("no use was made"));
    }
    assert!(files(&scratch, "1") == files(&scratch, "3"));
    let suite = open(&scratch, "1");
    let large = suite.tests.iter().filter(|test| test.steps[0].case.size() > 4096).count();
    assert!(large * 25 < suite.tests.len(), "{large}");
}

#[test]
fn a_difference_that_only_a_large_seed_shows_is_found() {
    let scratch = Scratch::new();
    scratch.write("seed.txt", large_text(0));
    scratch.write_script("a/tool", "#!/bin/sh\nwc -c\n");
    scratch.write_script("b/tool", "#!/bin/sh\nhead -c 25000 | wc -c\n");
    words(&scratch, "fuzz a/tool b/tool -o found --corpus seed.txt --runs 100 --seed 1").exits(1);
}
