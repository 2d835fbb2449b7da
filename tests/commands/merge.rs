//! `score --shard` and `merge`.

use crate::suites::{large_suite, sample_suite};

#[test]
fn merged_shards_are_the_result_of_one_whole_run() {
    // With eight shards of six tests, two are empty.
    for (scratch, count) in [(large_suite(50), 3), (sample_suite(), 8)] {
        let whole = scratch.words("score s sample-buggy --json").exits(1).json();
        let mut merge = "merge --json".to_owned();
        for index in (1..=count).rev() {
            scratch.words(&format!("score s sample-buggy --shard {index}/{count} -o {index}.json"));
            merge += &format!(" {index}.json");
        }
        assert_eq!(scratch.words(&merge).exits(1).json(), whole);
        assert_eq!(scratch.words(&format!("{merge} 1.json")).json(), whole);
    }
}

#[test]
fn only_the_whole_is_solved() {
    let scratch = sample_suite();
    for index in 1..=2 {
        let line = format!("score s sample --json --shard {index}/2 -o {index}.json");
        assert_eq!(scratch.words(&line).exits(0).json()["solved"], false);
    }
    assert_eq!(scratch.words("merge 1.json 2.json --json").exits(0).json()["solved"], true);
}

#[test]
fn shards_that_are_missing_edited_or_of_another_run_are_refused() {
    let scratch = sample_suite();
    scratch.words("score s sample-buggy --shard 1/2 -o 1.json");
    scratch.words("merge 1.json").refuses(&["shard 2/2 is missing"]);
    for (flags, cause) in [
        ("sample --shard 2/2", "its candidate"),
        ("sample-buggy --shard 2/3", "number of shards"),
        ("sample-buggy --shard 2/2 --compare stdout", "its policy"),
        ("sample-buggy --shard 2/2 --only visible", "choice of tests"),
        ("sample-buggy", "not a shard"),
    ] {
        scratch.words(&format!("score s {flags} -o 2.json --force"));
        scratch.words("merge 1.json 2.json").refuses(&["2.json", cause]);
    }
    scratch.words("score s sample-buggy --shard 2/2 -o 2.json --force");
    scratch.edit("2.json", r#""verdict": "fail""#, r#""verdict": "pass""#);
    scratch.words("merge 1.json 2.json").refuses(&["2.json", "edited or damaged"]);
    scratch.words("score s sample --shard 0/2").refuses(&["K from 1 to N"]);
}
