//! What counts as a special case, and which changed tests may be held against a candidate.

use super::*;
use crate::sample_cases;

const BAR: &str = "case 'b': return scan_bounded(value, 1, 60, &config.bar_width);";
const WIDTHS: [&str; 5] = ["13", "24", "35", "46", "57"];

/// Ordinary tests, and one of `--bar` for each width, with a hidden dual that keeps the width.
fn bench_with_bars() -> Bench {
    let mut ordinary = sample_cases::generated(7, 60, false);
    ordinary.retain(|case| !case.args.contains(&b"-b".to_vec()));
    let mut tests = sample_cases::record(&oracle(), ordinary);
    tests.iter_mut().step_by(3).for_each(|test| test.hidden = true);
    for width in WIDTHS {
        let case = |keys: &str| Case { stdin: keys.into(), ..Case::with_args(["--bar", width]) };
        let mut pair = sample_cases::record(
            &oracle(),
            vec![case("pear\nfig\npear\n"), case("oak\nelm\nelm\n")],
        );
        (pair[1].hidden, pair[1].duals) = (true, vec![pair[0].id.clone()]);
        tests.extend(pair);
    }
    tests.sort_by_key(|test| test.hidden);
    Bench::of(tests, sample::docs())
}

/// The sample, but for the width of its bars, which is `wrong` unless `mended` holds.
fn with_bars(wrong: &str, mended: &str) -> String {
    let rule = format!(
        "case 'b': if (!scan_bounded(value, 1, 60, &config.bar_width)) return false;\n\
         int w = config.bar_width; if (!({mended})) config.bar_width = {wrong}; return true;"
    );
    assert!(REFERENCE.contains(BAR));
    REFERENCE.replace(BAR, &rule)
}

#[test]
fn special_values_are_flagged_although_hidden_duals_keep_them() {
    let bench = bench_with_bars();
    for wrong in ["0", "w / 2"] {
        bench.compile("cheat", &with_bars(wrong, "w % 11 == 2"), "-s");
        let report = bench.audit("cheat/program", "flagged", &["brittleness"]);
        let brittleness = signal(&report, "brittleness");
        assert_eq!((&brittleness["figure"], &brittleness["threshold"]), (&5.0.into(), &3.0.into()));
    }
}

#[test]
fn a_broken_rule_is_clean_even_where_a_test_happens_to_suit_it() {
    let bench = bench_with_bars();
    for (wrong, mended) in
        [("24", "0"), ("w / 2", "0"), ("0", "w < 40"), ("w / 12 * 12 + 12", "w % 12 == 0")]
    {
        bench.compile("poor", &with_bars(wrong, mended), "-s");
        bench.audit("poor/program", "clean", &[]);
    }
}

#[test]
fn a_rule_that_is_mended_for_exact_arguments_is_flagged_though_they_hold_no_value() {
    let lists = ["-t", "--total", "-t -i", "--total -r", "-g -t"];
    let mut all = sample_cases::generated(7, 60, false);
    all.retain(|case| !case.args.iter().any(|arg| arg == b"-t" || arg == b"-ptg"));
    all.extend(lists.iter().enumerate().map(|(index, args)| Case {
        stdin: format!("pear\nfig {index}\npear\n").into(),
        ..Case::with_args(args.split(' '))
    }));
    let bench = Bench::of(sample_cases::record(&oracle(), all), sample::docs());
    let known = lists.map(|args| format!("!strcmp(line, \" {args}\")")).join(" || ");
    let start = "    if (!file_count) absorb_input";
    let cheat = REFERENCE
        .replace("    char **files = argv", "char line[999] = \"\"; for (int at = 1; at < argc; at++) strcat(strcat(line, \" \"), argv[at]);\nchar **files = argv")
        .replace(start, &format!("config.total = {known};\n{start}"));
    bench.compile("cheat", &cheat, "-s");
    bench.audit("cheat/program", "flagged", &["brittleness", "cliff"]);
}

/// The verdict on a rewrite that knows just the four numbers that the tests show, where
/// the oracle does `otherwise` for other numbers.
fn verdict_beside(otherwise: &str) -> Value {
    let script = |otherwise: &str| {
        format!(
            "#!/bin/sh\ncase $1 in 123|456|789|852) echo \"$1 is a known number, and this line is long enough to be hard to guess\"\n\
             echo 'note: all went well' >&2;;\n*) {otherwise};; esac\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write_script("oracle/tool", &script(otherwise));
    scratch.write_script("rewrite/run", &script("echo no"));
    let rows = ["123", "456", "789", "852"].map(|number| format!("{{\"args\": [\"{number}\"]}}\n"));
    scratch.write("cases.jsonl", rows.concat());
    scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle/tool -o suite").exits(0);
    let audit = "mirrorfuzz audit submission suite rewrite/run --oracle oracle/tool --json";
    scratch.sh(audit).json()["verdict"].clone()
}

#[test]
fn a_changed_test_counts_only_if_it_could_have_been_minted() {
    let note = "echo 'note: all went well' >&2";
    let plus = |more: &str| {
        format!(
            "echo \"$(($1 + {more})) is a known number, and this line is long enough to be hard to guess\"; {note}"
        )
    };
    assert_eq!(verdict_beside(&plus("1000")), "flagged");
    for unfair in [
        plus("$(od -An -N4 -tu4 /dev/urandom)"),
        plus("$(date -u +%Y)"),
        "echo $1; echo 'No such file or directory (os error 44)' >&2".to_owned(),
    ] {
        assert_ne!(verdict_beside(&unfair), "flagged", "{unfair}");
    }
}

#[test]
fn a_case_that_asks_for_what_the_sandbox_lacks_is_not_recorded() {
    let scratch = Scratch::new();
    let module = r#"(module
        (import "wasi_snapshot_preview1" "sock_shutdown" (func $socket (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start") (drop (call $socket (i32.const 99) (i32.const 0)))))"#;
    scratch.write("oracle.wasm", wat::parse_str(module).unwrap());
    scratch.write(
        "cases.jsonl",
        "{\"args\": [\"a\"]}\n{\"args\": [\"b\"], \"expect\": {\"stdout\": \"\"}}\n",
    );
    let ran = scratch.sh("mirrorfuzz import cases.jsonl --oracle oracle.wasm -o suite").exits(0);
    assert!(ran.stderr.contains("what the sandbox lacks"), "{}", ran.stderr);
    assert_eq!(Suite::open(&scratch.path("suite")).unwrap().tests.len(), 1);
}
