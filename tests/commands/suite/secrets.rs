//! Nothing that is published confirms or predicts a hidden test.

use mirrorfuzz_suite::{Suite, Test};
use serde_json::{Value, json};

use super::format_1;
use crate::suites::{ids_where, mirrorcode_row, sample_suite};
use crate::support::Scratch;

fn hidden_ids(result: &Value) -> Vec<&str> {
    let tests = result["tests"].as_array().unwrap().iter().filter(|test| test["hidden"] == true);
    tests.map(|test| test["id"].as_str().unwrap()).collect()
}

/// Asserts that no report of a score on `suite` holds an id that a right guess at a hidden test gives.
#[track_caller]
fn assert_no_guess_is_confirmed(scratch: &Scratch, suite: &str) {
    let line = format!(
        "score {suite} sample-buggy --name sample -o r.json --junit r.xml --html r.html --force"
    );
    let ran = scratch.words(&line);
    let published =
        ran.stdout + &["r.json", "r.xml", "r.html"].map(|file| scratch.read(file)).concat();
    let tests: Vec<Test> = Suite::open(&scratch.path(suite)).unwrap().hidden().cloned().collect();
    assert!(!tests.is_empty());
    for test in &tests {
        assert!(!published.contains(&Test::id_of(test.cases())), "{}", test.id);
    }
    let result: Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    for id in hidden_ids(&result).into_iter().take(2) {
        let shown = scratch.words(&format!("suite list {suite} {id} --json")).exits(0).json();
        assert_eq!(
            (&shown["tests"][0]["public_id"], &shown["tests"][0]["hidden"]),
            (&json!(id), &json!(true))
        );
    }
}

#[test]
fn a_right_guess_gives_no_id_of_a_minted_imported_added_relabelled_or_old_hidden_test() {
    let scratch = format_1();
    assert_no_guess_is_confirmed(&scratch, "old/suite");
    scratch.words("mint sample -o minted --runs 300 --tests 40").exits(0);
    assert_no_guess_is_confirmed(&scratch, "minted");
    let result = scratch.words("score minted sample --json").exits(0).json();
    let stored: Vec<Value> = scratch.rows("minted/hidden.jsonl");
    assert_eq!(
        hidden_ids(&result),
        Vec::from_iter(stored.iter().map(|row| row["id"].as_str().unwrap()))
    );

    scratch
        .write_rows("t.jsonl", [json!({"args": ["-t"]}), json!({"stdin": "a\n", "hidden": true})]);
    scratch.words("import t.jsonl --oracle sample -o imported").exits(0);
    scratch.words("suite add imported --oracle sample --hidden -- -r").exits(0);
    scratch.words("suite relabel imported visible --hidden").exits(0);
    assert_no_guess_is_confirmed(&scratch, "imported");
}

#[test]
fn importing_a_right_guess_gives_other_ids_and_digests_unless_the_secret_is_the_same() {
    let scratch = Scratch::new();
    scratch.write_rows(
        "t.jsonl",
        [mirrorcode_row("seen", &[], "", 0), mirrorcode_row("named", &["hidden"], "", 0)],
    );
    let marks = |suite: &str, flags: &str| {
        scratch.words(&format!("import t.jsonl --name sample -o {suite} {flags}")).exits(0);
        let result = scratch.words(&format!("score {suite} sample --json")).exits(0).json();
        let canary = Suite::open(&scratch.path(suite)).unwrap().manifest.canary;
        [hidden_ids(&result)[0].to_owned(), result["suite"]["digest"].to_string(), canary]
    };
    let (first, second) = (marks("a", ""), marks("b", ""));
    assert!(first.iter().zip(&second).all(|(first, second)| first != second), "{first:?}");
    assert_eq!(marks("a", "--force"), first);
    assert_eq!(marks("c", "--seed 90210"), marks("d", "--seed 90210"));
    scratch.words("suite diff a b").exits(0);
}

#[test]
fn a_hidden_row_of_a_file_has_an_id_that_its_name_and_case_do_not_give() {
    let scratch = Scratch::new();
    let id_beside = |other: &str| {
        let rows = ["guessed", other].map(|name| mirrorcode_row(name, &["hidden"], "", 0));
        scratch.write_rows("t.jsonl", rows);
        hidden_ids(&scratch.words("score t.jsonl sample --json").json())[0].to_owned()
    };
    assert_ne!(id_beside("one"), id_beside("another"));
    assert_eq!(id_beside("one"), id_beside("one"));
}

#[test]
fn an_added_dual_is_drawn_from_the_secret_of_a_minted_an_imported_or_an_old_suite() {
    let scratch = format_1();
    scratch.write("in", "pear\nfig\npear\nwalnut 17\nplum 4096\nquince 31\nquince 8\n");
    scratch.write_rows("t.jsonl", [json!({"args": ["-t"]})]);
    let dual_in = |make: &str| {
        scratch.sh(&format!("rm -rf s && {make}")).exits(0);
        scratch
            .words("suite add s --oracle sample --with-dual --label new --stdin in -- --top 2")
            .exits(0);
        let dual = scratch.rows("s/hidden.jsonl").pop().unwrap();
        assert!(dual["labels"].as_array().unwrap().contains(&json!("new")));
        [dual["args"].to_string(), dual["stdin"].to_string()]
    };
    let minted = |seed: u64| {
        dual_in(&format!("mirrorfuzz mint sample -o s --runs 100 --tests 6 --seed {seed}"))
    };
    assert_eq!(minted(1), minted(1));
    assert_ne!(minted(1), minted(2));
    for make in ["mirrorfuzz import t.jsonl --oracle sample -o s", "cp -R old/suite s"] {
        let first = dual_in(make);
        assert!((0..4).any(|_| dual_in(make) != first), "{make}");
    }
}

#[test]
fn the_secret_stays_out_of_a_task_and_a_result_and_is_kept_from_other_users() {
    let scratch = sample_suite();
    let manifest: toml::Table = scratch.read("s/suite.toml").parse().unwrap();
    let secret = manifest["secret"].as_str().unwrap();
    scratch
        .sh("mirrorfuzz task s -o out/task && mirrorfuzz score s sample -o out/r.json --reveal")
        .exits(0);
    scratch.sh(&format!("grep -r {secret} out")).exits(1);
    let readable = "umask 022 && mirrorfuzz mint sample -o new/minted --runs 100 && mirrorfuzz import s -o new/copy \
        && mirrorfuzz import out/task/tests -o new/open && mirrorfuzz import out/task/tests -o new/grown \
        && mirrorfuzz suite add new/grown --oracle sample --hidden -- -r && mirrorfuzz suite extract s zebra-id -o new/test";
    scratch.sh(readable).exits(0);
    let found = scratch
        .sh("cd new && find . ! -perm -004 -prune -o -type f ! -path '*/docs/*' -print | sort");
    let open = [
        "copy/visible.jsonl",
        "grown/visible.jsonl",
        "minted/visible.jsonl",
        "open/suite.toml",
        "open/visible.jsonl",
    ];
    assert_eq!(found.stdout, open.map(|file| format!("./{file}\n")).concat());
}

#[test]
fn an_old_result_is_a_baseline_and_a_list_of_failures_before_and_after_edits() {
    let scratch = format_1();
    let fixed = |baseline: &str| {
        let result = scratch
            .words(&format!("score old/suite sample --baseline {baseline} --json"))
            .exits(0)
            .json();
        let again = scratch
            .words(&format!("score old/suite sample --failed {baseline} --json"))
            .exits(0)
            .json();
        assert_eq!(ids_where(&result, "status", "fixed"), ids_where(&again, "verdict", "pass"));
        (result["ledger"]["fixed"].clone(), hidden_ids(&again).len())
    };
    assert_eq!(fixed("old/result.json"), (json!(2), 1));
    scratch.words("score old/suite sample --shard 1/1 -o shard.json").exits(0);
    let merged =
        scratch.words("merge shard.json --baseline old/result.json --json").exits(0).json();
    assert_eq!(merged["ledger"]["fixed"], 2);

    scratch.words("score old/suite sample-buggy -o between.json").exits(1);
    scratch.words("suite drop old/suite 55fe5b24").exits(0);
    scratch.words("suite add old/suite --oracle sample --hidden -- -r").exits(0);
    for baseline in ["old/result.json", "between.json"] {
        assert_eq!(fixed(baseline), (json!(2), 1), "{baseline}");
    }
    scratch.words("suite relabel old/suite named --hidden").exits(0);
    assert_eq!(fixed("old/result.json"), (json!(2), 2));
}
