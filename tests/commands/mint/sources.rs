//! What `--keep` and `--corpus` make of suites and files of cases.

use std::collections::BTreeSet;

use mirrorfuzz_suite::{Case, Suite, Test, Tier};
use serde_json::json;

use super::docs::gzipped;
use super::{mint, minted, open, words};
use crate::support::Scratch;

fn named<'a>(suite: &'a Suite, name: &str) -> &'a Test {
    let mut tests = suite.tests.iter().filter(|test| test.name == name);
    let test = tests.next().unwrap();
    assert!(tests.next().is_none(), "{name} is there twice");
    test
}

#[test]
fn a_kept_suite_comes_through_whole_however_often_and_wherever_it_is_kept() {
    let (scratch, old) = minted(&["--runs", "2000"]);
    assert!(old.hidden().count() > 50 && old.tests.iter().any(|test| test.steps.len() > 1));
    for (folder, seed) in [("t", "1"), ("s", "2")] {
        let flags =
            ["--keep", "s", "--keep", "s/suite.toml", "--seed", seed, "--runs", "1500", "--force"];
        mint(&scratch, folder, &flags).exits(0);
        let new = open(&scratch, folder);
        for test in &old.tests {
            let same: Vec<&Test> = new.tests.iter().filter(|it| it.steps == test.steps).collect();
            let [kept] = same[..] else { panic!("{} tests for {}", same.len(), test.id) };
            assert_eq!(
                (kept.hidden, &kept.duals, &kept.name, kept.tier),
                (test.hidden, &test.duals, &test.name, test.tier)
            );
        }
        assert!(new.hidden().all(|test| !test.labels.contains("usage-error")));
    }
}

#[test]
fn kept_tests_that_share_an_id_or_a_case_all_survive() {
    let scratch = Scratch::new();
    let rows = |word: &str| {
        [
            json!({"id": "a", "name": word, "stdin": word, "labels": ["mine"], "tier": "preference"}),
            json!({"id": "b", "name": format!("{word} again"), "stdin": word}),
            json!({"id": "c", "name": format!("{word} hidden"), "stdin": format!("{word}s"), "hidden": true, "duals": ["a"]}),
            json!({"stdin": format!("{word}s")}),
        ]
    };
    scratch.write("fig.json", json!(rows("fig")).to_string());
    scratch.write("pear.jsonl", rows("pear").map(|row| format!("{row}\n")).concat());
    words(&scratch, "fuzz sample sample-buggy -o found --runs 300 --seed 1").exits(1);
    let keep = "--keep fig.json --keep pear.jsonl --keep fig.json --keep found";
    words(&scratch, &format!("mint sample -o s --runs 100 --seed 1 {keep}")).exits(0);
    let suite = open(&scratch, "s");
    for word in ["fig", "pear"] {
        let (first, hidden) = (named(&suite, word), named(&suite, &format!("{word} hidden")));
        assert!(first.labels.contains("mine") && first.tier == Tier::Preference);
        assert_eq!(named(&suite, &format!("{word} again")).steps, first.steps);
        assert!(hidden.hidden && hidden.duals == [first.id.clone()]);
        assert!(suite.visible().all(|test| test.steps != hidden.steps));
    }
    let ids: BTreeSet<&String> = suite.visible().map(|test| &test.id).collect();
    assert!(open(&scratch, "found").tests.iter().all(|test| ids.contains(&test.id)));
}

#[test]
fn a_kept_test_may_have_the_id_of_a_case_that_is_found() {
    let scratch = Scratch::new();
    let seed = Case { stdin: b"pear\nfig\n".to_vec(), ..Case::default() };
    let id = Test::id_of([&seed]);
    scratch.write("seed.jsonl", json!({"stdin": "pear\nfig\n"}).to_string());
    scratch.write("kept.jsonl", json!({"id": id, "name": "mine", "stdin": "plum\n"}).to_string());
    let flags = "--corpus seed.jsonl --keep kept.jsonl --runs 100 --seed 1";
    words(&scratch, &format!("mint sample --bare -o s {flags}")).exits(0);
    assert_eq!(named(&open(&scratch, "s"), "mine").id, id);
}

#[test]
fn nothing_of_a_hidden_test_becomes_visible() {
    let scratch = Scratch::new();
    let rows = [
        json!({"stdin": "pear\nfig\n"}),
        json!({"args": ["-t", "-F", "csv"], "stdin": "quagga,\"\nquagga\n", "hidden": true}),
        json!({"args": ["--quagga"], "hidden": true}),
    ];
    scratch.write("rows.jsonl", rows.map(|row| format!("{row}\n")).concat());
    words(&scratch, "import rows.jsonl --oracle sample -o all/old").exits(0);
    words(&scratch, "export all/old --format mirrorcode -o all/rows.txt").exits(0);
    words(&scratch, "score all/old sample-lookup --reveal -o all/result.json").exits(1);
    scratch.write("all/backup.gz", gzipped(&scratch.read("all/old/hidden.jsonl")));
    scratch.sh("grep -q quagga all/result.json").exits(0);
    for flags in [
        "--corpus all",
        "--corpus all/old/suite.toml",
        "--corpus rows.jsonl",
        "--keep all/old",
        "--keep all/rows.txt",
        "--scope-from all/old",
        "--fresh-hidden all/old --keep all/old",
    ] {
        words(&scratch, &format!("mint sample --bare -o s --force --runs 400 --seed 9 {flags}"))
            .exits(0);
        scratch.sh("grep quagga s/visible.jsonl s/suite.toml").exits(1);
        let is_kept = scratch.read("s/hidden.jsonl").contains("quagga");
        assert_eq!(is_kept, flags.starts_with("--keep"), "{flags}");
    }
    words(&scratch, "fuzz sample sample-lookup --bare --corpus all -o found --runs 300").exits(1);
    scratch.sh("grep -r quagga found").exits(1);
    mint(&scratch, "t", &["--corpus", "all/old/hidden.jsonl"]).refuses(&["hidden tests", "--keep"]);
}

#[test]
fn seeds_are_counted_by_kind_and_one_that_is_of_no_use_is_named() {
    let scratch = Scratch::new();
    scratch.write("seeds/a.json", r#"[{"args": ["-t"], "stdin": "a\n"}, {"args": ["--version"]}]"#);
    scratch.write(
        "seeds/b.NDJSON.gz",
        gzipped("{\"stdin\": \"b\"}\n{\"stdin\": \"c\", \"hidden\": true}\n"),
    );
    scratch.write("seeds/package.json", r#"{"name": "tool", "files": ["lib"]}"#);
    scratch.write("seeds/.keep", "");
    let ran = mint(&scratch, "s", &["--corpus", "seeds", "--runs", "100"]).exits(0);
    assert_eq!(
        ran.json()["seeds"],
        json!({"cases": 3, "input_files": 1, "hidden_left_out": 1, "files_left_out": 1})
    );
    assert!(ran.stderr.contains("3 cases and 1 plain file"), "{}", ran.stderr);
    assert!(ran.stderr.contains("1 seed: case 2 of seeds/a.json (scope)"), "{}", ran.stderr);
    let ran = words(&scratch, "fuzz sample sample -o f --corpus seeds --runs 2").exits(0);
    assert!(ran.stderr.contains("package.json as input (the search ended"), "{}", ran.stderr);
}

#[test]
fn an_extracted_or_shown_hidden_test_is_no_seed() {
    let scratch = Scratch::new();
    let row =
        json!({"id": "h", "stdin": "zebra\n", "expect": {"stdout": "1  zebra\n"}, "hidden": true});
    scratch.write("rows.jsonl", row.to_string());
    scratch.write("seeds/plain.txt", "a\nb\n");
    scratch.sh("mirrorfuzz import rows.jsonl --name sample -o s").exits(0);
    scratch.sh("mirrorfuzz suite extract s h -o seeds/bug").exits(0);
    scratch.sh("mirrorfuzz suite show s h >seeds/shown.txt").exits(0);
    let minted =
        scratch.sh("mirrorfuzz mint sample --corpus seeds -o new --runs 200 --json").exits(0);
    assert_eq!(minted.json()["seeds"]["input_files"], 1);
    assert!(!scratch.read("new/visible.jsonl").contains("zebra"));
}
