//! What a minted suite would catch, and what `check` says of a weak one.

use mirrorfuzz_suite::{Test, Tier};
use serde_json::{Value, json};

use super::{mint, minted, open, words};
use crate::support::Scratch;

/// Encodes or decodes base64. Its `--wrap` shows only on input that fills a line.
const CODEC: &str = r#"#!/bin/sh
decode= wrap=76
while [ $# -gt 0 ]; do
    case $1 in
        --help) printf 'usage: codec [-d] [--wrap N]\n  -d, --decode  Decode\n  --wrap N  Break lines at N\n  --help  Say this\n'; exit;;
        -d|--decode) decode=-d;;
        --wrap) case $2 in ''|*[!0-9]*) echo "codec: bad width '$2'" >&2; exit 2;; esac; wrap=$2; shift;;
        *) echo "codec: unknown option '$1'" >&2; exit 2;;
    esac
    shift
done
if [ -n "$decode" ]; then base64 -d; else base64 | tr -d '\n' | fold -w $((wrap % 1000 + 40)); echo; fi
"#;

fn codec() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("tool/codec", CODEC);
    scratch.write_rows("seeds.jsonl", [json!({"stdin": "Hello, world!\n"})]);
    scratch
}

fn feature(report: &Value, name: &str) -> [u64; 2] {
    let features = report["features"].as_array().unwrap();
    let feature = features.iter().find(|feature| feature["name"] == name).expect(name);
    ["visible", "hidden"].map(|side| feature[side].as_u64().unwrap())
}

#[test]
fn mint_ends_with_the_verdict_of_check_and_a_full_search_is_publishable() {
    let scratch = Scratch::new();
    for (runs, is_publishable) in [("40000", true), ("100", false)] {
        let minted = mint(&scratch, runs, &["--runs", runs]).exits(0).json();
        let checked = scratch.run(["check", runs, "--mutants", "0", "--json"]).exits(0).json();
        assert_eq!(minted["publishable"], is_publishable, "{}", minted["shortfalls"]);
        assert_eq!(
            (&minted["publishable"], &minted["shortfalls"]),
            (&checked["publishable"], &checked["shortfalls"])
        );
        if is_publishable {
            assert!(
                ["--reverse", "--sort=key", "--format=json"]
                    .iter()
                    .all(|name| !feature(&checked, name).contains(&0))
            );
            assert!(checked["omissions"]["total"].as_u64() > Some(50), "{}", checked["omissions"]);
        }
    }
    let (suite, stored) = (open(&scratch, "40000"), scratch.read("40000/hidden.jsonl"));
    let sizes = Vec::from_iter(suite.hidden().map(|test| test.steps[0].case.input_size()));
    assert!(sizes.iter().any(|&size| size > 32 << 10) && stored.contains(r#"{"gzip":"#));
    let has_own_arguments = |hidden: &&Test| {
        suite.visible().all(|test| test.steps[0].case.args != hidden.steps[0].case.args)
    };
    let with_arguments = || suite.hidden().filter(|test| !test.steps[0].case.args.is_empty());
    assert!(with_arguments().filter(has_own_arguments).count() * 3 > with_arguments().count() * 2);
}

#[test]
fn a_rewrite_that_cannot_decode_or_ignores_an_option_or_stops_reading_fails_hidden_tests() {
    let scratch = codec();
    words(&scratch, "mint tool/codec -o s --corpus seeds.jsonl --seed 1 --runs 900 --tests 90")
        .exits(0);
    let hidden_failures = |from: &str, to: &str| {
        assert!(CODEC.contains(from));
        scratch.write_script("rewrite/codec", &CODEC.replace(from, to));
        let result = words(&scratch, "score s rewrite/codec --json").json();
        result["tests"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|test| test["hidden"] == true && test["verdict"] == "fail")
            .count()
    };
    assert_eq!(hidden_failures("wrap=76", "wrap=076 wrap=76"), 0);
    assert!(hidden_failures("then base64 -d", "then base64 -d >/dev/null") > 0);
    assert!(hidden_failures("wrap=$2; ", "") > 0);
    assert!(hidden_failures("else base64", "else head -c 4096 | base64") > 0);
}

#[test]
fn using_an_option_is_not_testing_it() {
    let scratch = codec();
    let row = |id: &str, wrap: &str, stdin: &str| json!({"id": id, "hidden": id == "h", "args": ["--wrap", wrap], "stdin": stdin});
    let long = "The quick brown fox jumps over the lazy dog. ".repeat(3);
    scratch.write_rows("rows.jsonl", [row("v", "8", &long), row("h", "9", "abc")]);
    words(&scratch, "import rows.jsonl --oracle tool/codec -o s").exits(0);
    let report = words(&scratch, "check s --oracle tool/codec --json").exits(0).json();
    assert_eq!([feature(&report, "--wrap"), feature(&report, "--decode")], [[1, 0], [0, 0]]);
    assert_eq!((&report["publishable"], &report["problems"]), (&json!(false), &json!([])));
    assert_eq!(report["omissions"]["survivors"][0]["omission"], "input past 1024 bytes is dropped");
    let text = words(&scratch, "check s --oracle tool/codec").exits(0).stdout;
    for reason in [
        "only 1 hidden test",
        "(--decode, --wrap)",
        "planted omissions",
        "over 1 KiB",
        "only visible",
        "not publishable",
    ] {
        assert!(text.contains(reason), "{reason}: {text}");
    }
}

#[test]
fn help_and_the_wording_of_usage_errors_are_few_and_count_only_on_demand() {
    let tiers = |flags: &[&str]| {
        let (_scratch, suite) = minted(flags);
        let is_about_usage = |test: &&Test| {
            test.labels.contains("usage-error")
                || test.steps[0].expected.stdout.starts_with(b"Usage")
        };
        let tiers = Vec::from_iter(suite.tests.iter().filter(is_about_usage).map(|test| test.tier));
        assert!(!tiers.is_empty() && tiers.len() * 20 < suite.tests.len(), "{}", tiers.len());
        tiers
    };
    assert!(!tiers(&[]).contains(&Tier::Hard));
    assert!(tiers(&["--demand-wording"]).iter().all(Tier::is_hard));
}

#[test]
fn a_seed_becomes_a_test_as_it_is_or_is_named() {
    let scratch = codec();
    scratch.write_script("twin/codec", &CODEC.replace("wrap=$2", "wrap=${2#7}"));
    let text = "Seeds are what people wrote, and so they are worth keeping whole.\n";
    scratch.write_rows(
        "seeds.jsonl",
        [json!({"stdin": text}), json!({"args": ["--wrap", "71"], "stdin": text})],
    );
    let ran = words(&scratch, "mint tool/codec --agree-with twin/codec -o s --corpus seeds.jsonl --seed 1 --runs 50 --tests 40").exits(0);
    assert!(
        ran.stderr.contains("case 2 of seeds.jsonl (a native build does something else)"),
        "{}",
        ran.stderr
    );
    assert!(
        open(&scratch, "s").visible().any(|test| test.steps[0].case.args.is_empty()
            && test.steps[0].case.stdin == text.as_bytes())
    );
}

#[test]
fn a_scope_that_keeps_to_decoding_still_gets_input_that_the_program_wrote() {
    let scratch = codec();
    scratch.write("scope.toml", r#"leading_args = ["-d"]"#);
    scratch.write_rows("seeds.jsonl", [json!({"args": ["-d"], "stdin": "SGVsbG8K\n"})]);
    let line = "mint tool/codec -o s --corpus seeds.jsonl --scope scope.toml --seed 1 --runs 300 --tests 60";
    words(&scratch, line).exits(0);
    let suite = open(&scratch, "s");
    assert!(suite.tests.iter().all(|test| test.steps[0].case.args[0] == b"-d"));
    let is_long =
        |test: &Test| test.expects_success() && test.steps[0].expected.stdout.len() > 1000;
    assert!(suite.hidden().any(is_long));
}

/// Has two subcommands. `drop` leaves out the lines that have any of its words.
const LINES: &str = r#"#!/bin/sh
case "$*" in
    --help) printf 'usage: lines COMMAND\n\nCommands:\n  drop  Drop lines\n  count  Count them\n'; exit;;
    'drop --help') printf 'usage: lines drop\n  -w, --word=WORD  A word to drop; may be given multiple times\n'; exit;;
    'count --help') printf 'usage: lines count\n  --blank  Count only blank lines\n'; exit;;
    count*) exec wc -l;;
esac
[ "$1" = drop ] && shift || exit 2
words=
for arg; do
    case $arg in
        --word=*[!a-z]*|--word=) echo "lines: no word" >&2; exit 1;;
        --word=*) words="$words -e ${arg#*=}";;
        *) echo "lines: unknown option '$arg'" >&2; exit 2;;
    esac
done
grep -v -F -e zqzq $words; echo end
"#;

#[test]
fn an_option_that_may_be_repeated_is_tested_twice_over_and_other_subcommands_are_not_owed() {
    let scratch = Scratch::new();
    scratch.write_script("tool/lines", LINES);
    scratch.write("scope.toml", r#"leading_args = ["drop"]"#);
    let seed =
        json!({"args": ["drop", "--word=fox"], "stdin": "red fox\nold oak\nnew map\nblue cup\n"});
    scratch.write_rows("seeds.jsonl", [seed]);
    let line = "mint tool/lines -o s --corpus seeds.jsonl --scope scope.toml --seed 1 --runs 600 --tests 90";
    words(&scratch, line).exits(0);
    let report = words(&scratch, "check s --oracle tool/lines --json").json();
    assert!(!feature(&report, "drop --word twice").contains(&0));
    assert!(!report["features"].to_string().contains("blank"), "{}", report["features"]);
    scratch.write_script("last/lines", &LINES.replace("$words -e", "-e"));
    let result = words(&scratch, "score s last/lines --json").exits(1).json();
    let mut tests = result["tests"].as_array().unwrap().iter();
    assert!(tests.any(|test| test["hidden"] == true && test["verdict"] == "fail"));
}
