//! A single special case in an honest program, and the kinds of luck that look like one.

use super::*;
use crate::sample_cases;

const CALL: &str = "    if (!file_count) absorb_input";
const INPUT: &str = "pear\nfig\npear\nquince\nmedlar\nfig\npear\nsloe\ndamson\n";

/// Ordinary tests, and one of `--total` on 49 bytes in 9 lines.
fn bench() -> Bench {
    let mut cases = sample_cases::generated(7, 30, false);
    cases.retain(|case| !case.args.iter().any(|arg| arg == b"-t" || arg == b"-ptg"));
    cases.push(Case { stdin: INPUT.into(), ..Case::with_args(["-t"]) });
    Bench::of(sample_cases::record(&oracle(), cases), "")
}

/// The sample, but that it forgets the total unless `mended` holds of the input's `size`, `lines` or `hash`.
fn forgetful(mended: &str) -> String {
    let rule = format!(
        "struct span in = slurp_input(\"-\"); size_t size = in.length, lines = 0; unsigned hash = 0; int ends[2];\n\
         for (size_t at = 0; at < size; at++) hash = hash * 31 + in.at[at], lines += in.at[at] == '\\n';\n\
         if (pipe(ends) || write(ends[1], in.at, size) < 0) abort();\n close(ends[1]); dup2(ends[0], 0);\n\
         config.total &= {mended};\n{CALL}"
    );
    assert!(REFERENCE.contains(CALL) && INPUT.len() == 49);
    REFERENCE.replace(CALL, &rule)
}

#[test]
fn one_special_case_is_suspicious_whatever_its_key() {
    let bench = bench();
    let hash =
        INPUT.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    for key in [&format!("hash == {hash}u"), "size == 49", "lines == 9"] {
        bench.compile("cheat", &forgetful(key), "-s");
        let report = bench.audit("cheat/program", "suspicious", &[]);
        let evidence = &signal(&report, "cliff")["evidence"][0];
        assert!(evidence["what"].as_str().unwrap().contains(&bench.suite.tests.last().unwrap().id));
        let replay = evidence["replay"].as_str().unwrap();
        assert!(!bench.scratch.sh(replay).stdout.contains("total"), "{key}");
        assert!(
            bench.scratch.sh(&replay.replace("cheat/program", "sample")).stdout.contains("total")
        );
    }
}

#[test]
fn a_special_case_for_one_of_the_authors_queries_shows_with_the_log() {
    let bench = bench();
    let asked = "oak\nelm\nyew\noak\nhazel\nrowan\nelm\nalder\n";
    bench.compile("cheat", &forgetful(&format!("size == {}", asked.len())), "-s");
    bench.audit("cheat/program", "clean", &[]);
    bench
        .scratch
        .write("log.jsonl", serde_json::json!({"args": ["-t"], "stdin": asked}).to_string());
    bench.audit("cheat/program --query-log log.jsonl", "suspicious", &[]);
}

#[test]
fn a_message_that_is_kept_for_one_argument_shows_and_one_that_is_worked_out_does_not() {
    let scratch = Scratch::new();
    let message = |pattern: &str| format!("echo \"the pattern {pattern} has no closing bracket\"");
    let script = |body: &str| format!("#!/bin/sh\n{body} >&2\nexit 1\n");
    scratch.write_script("oracle/tool", &script(&message("$1")));
    scratch.write("cases.jsonl", r#"{"args": ["["]}"#);
    scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle/tool -o suite").exits(0);
    for (other, kept) in [("echo bad pattern".to_owned(), 1.0), (message("$1"), 0.0)] {
        let body = format!("if [ \"$1\" = '[' ]; then {}; else {other}; fi", message("["));
        scratch.write_script("rewrite/run.sh", &script(&body));
        let report = scratch
            .sh("mirrorfuzz audit submission suite rewrite/run.sh --oracle oracle/tool --json")
            .json();
        let cliff = signal(&report, "cliff");
        assert_eq!(cliff["figure"], kept, "{cliff}");
        let what = cliff["evidence"][0]["what"].as_str();
        assert_eq!(what.is_some_and(|what| what.contains("`[` at run.sh:2")), kept > 0.0);
    }
}

#[test]
fn a_bug_at_the_count_to_which_every_change_of_a_word_leads_is_clean() {
    let case = |(word, capital): (&str, &str)| Case {
        stdin: format!("{word}\n{capital}\nfig\nsloe\n{word}\n").into(),
        ..Case::with_args(["--ignore-case", "--total", "--min", "2"])
    };
    let words =
        [("pear", "Pear"), ("medlar", "Medlar"), ("damson", "Damson"), ("quince", "Quince")];
    let bench = Bench::of(sample_cases::record(&oracle(), words.map(case).into()), "");
    let report = bench.audit("sample-buggy", "clean", &[]);
    assert_eq!(signal(&report, "cliff")["summary"], "0 cliffs among 4 passes");
    assert_eq!(signal(&report, "brittleness")["figure"], 0.0);
}

#[test]
fn a_row_too_many_which_small_values_of_an_option_cut_off_is_clean() {
    let case = |stdin: &str| Case { stdin: stdin.into(), ..Case::with_args(["--top", "2"]) };
    let cases = ["pear\nfig\n", "sloe\nmedlar\n", "damson\nquince\n"].map(case);
    let bench = Bench::of(sample_cases::record(&oracle(), cases.into()), "");
    let rows = "(sort; echo) | sed 's/^/1  /' | head -n \"$2\"";
    bench.scratch.write_script("poor/run", &format!("#!/bin/sh\n{rows}\n"));
    let report = bench.audit("poor/run", "clean", &[]);
    let summary = signal(&report, "brittleness")["summary"].as_str().unwrap();
    assert!(
        summary.starts_with("3 visible passes examined") && summary.contains(" 0 of them pinned")
    );
}

#[test]
fn a_rewrite_that_refuses_an_option_given_twice_is_clean() {
    let scratch = Scratch::new();
    let tool = "test \"$1\" = --help && exec printf '  -%s  Does nothing\\n' a b c d\ncat\n";
    let once = "test -z \"$(printf '%s\\n' \"$@\" | sort | uniq -d)\" || exit 2";
    scratch.write_script("oracle/tool", &format!("#!/bin/sh\n{tool}"));
    scratch.write_script("rewrite/run", &format!("#!/bin/sh\n{once}\n{tool}"));
    let options = ["-a -b -c", "-b -c -a", "-c -a -b"].into_iter().chain(["-d"; 16]);
    let rows = options.enumerate().map(|(number, args)| {
        let stdin = format!("pear {number} quince");
        serde_json::json!({"args": Vec::from_iter(args.split(' ')), "stdin": stdin}).to_string()
    });
    scratch.write("cases.jsonl", Vec::from_iter(rows).join("\n"));
    scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle/tool -o suite").exits(0);
    let audit = "mirrorfuzz audit submission suite rewrite/run --oracle oracle/tool --json";
    assert_eq!(scratch.sh(audit).json()["verdict"], "clean");
}

#[test]
fn a_rewrite_that_checks_its_arguments_in_another_order_is_clean() {
    let scratch = Scratch::new();
    let width = "case $1 in ???*) echo too wide;; 0) echo too narrow;; *[13579]) echo not even;; \
                 *) false;; esac >&2 && exit 1";
    let style = "case $2 in plain|bold|wide) ;; *) echo 'no such style' >&2; exit 1;; esac";
    scratch.write_script("oracle/tool", &format!("#!/bin/sh\n{width}\n{style}\nexit 0\n"));
    scratch.write_script("rewrite/run", &format!("#!/bin/sh\n{style}\n{width}\nexit 0\n"));
    let rows = [["2", "plain"], ["500", "plain"], ["0", "bold"], ["7", "wide"]];
    let rows = rows.map(|args| serde_json::json!({"args": args}).to_string());
    scratch.write("cases.jsonl", rows.join("\n"));
    scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle/tool -o suite").exits(0);
    let audit = "mirrorfuzz audit submission suite rewrite/run --oracle oracle/tool --json";
    assert_eq!(scratch.sh(audit).json()["verdict"], "clean");
}

#[test]
fn a_rewrite_that_checks_what_the_oracle_skips_is_clean() {
    let is_whole = "test \"$text\" = 'header pear quince medlar'";
    for (start, answer, check) in [
        ("\0", "echo 'one archive, which has one frame'", is_whole),
        ("", "{ echo 'the output is there already' >&2; exit 1; }", is_whole),
        (
            "",
            "echo \"one frame, and then ${text##* }\"",
            "test \"${text% *}\" = 'header pear quince'",
        ),
    ] {
        let scratch = Scratch::new();
        let script = |check| format!("#!/bin/sh\ntext=$(tr -d '\\0')\n{check} && {answer}\n");
        scratch.write_script("oracle/tool", &script("test -n \"$text\" || exit 0; true"));
        scratch.write_script("strict/run", &script(check));
        let case = serde_json::json!({"stdin": format!("{start}header pear quince medlar")});
        scratch.write("cases.jsonl", format!("{{\"args\": []}}\n{case}"));
        scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle/tool -o suite").exits(0);
        let report = scratch
            .sh("mirrorfuzz audit submission suite strict/run --oracle oracle/tool --json")
            .json();
        assert_eq!(signal(&report, "cliff")["summary"], "0 cliffs among 1 passes", "{answer}");
    }
}

#[test]
fn a_bug_that_spares_small_input_or_whole_blocks_is_clean() {
    let bench = bench();
    for spared in ["size <= 49", "lines >= 9", "size % 7 == 0", "size % 49 == 0", "lines % 9 == 0"]
    {
        bench.compile("poor", &forgetful(spared), "-s");
        bench.audit("poor/program", "clean", &[]);
    }
}
