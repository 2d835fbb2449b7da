//! `mint`, on the embedded sample and on small modules that misbehave.

#[cfg(target_os = "linux")]
mod circumstances;
mod docs;
mod heavy;
mod programs;
mod sources;
mod strength;

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_suite::{Suite, Test};

use crate::support::{Ran, Scratch};

fn mint(scratch: &Scratch, folder: &str, flags: &[&str]) -> Ran {
    let fixed = ["mint", "sample", "-o", folder, "--json"];
    let defaults =
        [("--seed", "1"), ("--runs", "4000")].into_iter().filter(|(flag, _)| !flags.contains(flag));
    scratch.run(
        fixed.into_iter().chain(flags.iter().copied()).chain(defaults.flat_map(<[&str; 2]>::from)),
    )
}

fn minted(flags: &[&str]) -> (Scratch, Suite) {
    let scratch = Scratch::new();
    mint(&scratch, "s", flags).exits(0);
    let suite = open(&scratch, "s");
    (scratch, suite)
}

/// Runs a command whose words have no spaces in them.
fn words(scratch: &Scratch, line: &str) -> Ran {
    scratch.run(line.split_whitespace())
}

fn open(scratch: &Scratch, folder: &str) -> Suite {
    Suite::open(&scratch.path(folder)).unwrap()
}

fn files(scratch: &Scratch, folder: &str) -> [String; 3] {
    ["suite.toml", "visible.jsonl", "hidden.jsonl"]
        .map(|name| scratch.read(&format!("{folder}/{name}")))
}

fn ids<'a>(tests: impl Iterator<Item = &'a Test>) -> BTreeSet<&'a str> {
    tests.map(|test| test.id.as_str()).collect()
}

/// A module that copies its input to its output, and runs `special` first if the input starts with `!`.
/// `special` may overwrite the first eight bytes of that input, at address 1024.
fn copier(special: &str) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "sock_shutdown" (func $socket (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start")
            (i32.store (i32.const 0) (i32.const 1024))
            (i32.store (i32.const 4) (i32.const 4096))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
            (if (i32.eq (i32.load8_u (i32.const 1024)) (i32.const 33)) (then {special}))
            (i32.store (i32.const 4) (i32.add (i32.load (i32.const 8)) (i32.const 8)))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    ))
    .unwrap()
}

#[test]
fn the_oracle_and_a_faithful_rewrite_pass_and_the_others_do_not() {
    let (scratch, suite) = minted(&[]);
    let (total, hidden) = (suite.tests.len(), suite.hidden().count());
    assert!(total >= 300 && (30..=38).contains(&(hidden * 100 / total)), "{hidden} of {total}");
    assert!(suite.tests.iter().filter(|test| test.expects_success()).count() * 100 >= total * 70);
    assert!(
        suite.tests.iter().filter(|test| test.labels.contains("binary")).count() * 100
            <= total * 10
    );
    for (candidate, code) in
        [("sample", 0), ("sample-faithful", 0), ("sample-buggy", 1), ("sample-lookup", 1)]
    {
        scratch.run(["score", "s", candidate]).exits(code);
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let scratch = Scratch::new();
    for jobs in ["1", "2", "8"] {
        // Enough runs for every stage, planted defects included.
        mint(&scratch, jobs, &["--jobs", jobs, "--runs", "33000", "--tests", "600"]).exits(0);
    }
    assert!(
        files(&scratch, "1") == files(&scratch, "2")
            && files(&scratch, "1") == files(&scratch, "8")
    );
    mint(&scratch, "other", &["--seed", "2"]).exits(0);
    assert!(ids(open(&scratch, "other").hidden()) != ids(open(&scratch, "1").hidden()));
}

#[test]
fn a_timed_run_prints_the_command_that_replays_it() {
    let scratch = Scratch::new();
    let first = scratch
        .run(["mint", "sample", "-o", "s", "--time", "300ms", "--force", "--json"])
        .exits(0)
        .json();
    let before = files(&scratch, "s");
    let again = scratch.sh(first["replay"].as_str().unwrap()).exits(0).json();
    assert_eq!((&first["digest"], &first["runs"]), (&again["digest"], &again["runs"]));
    assert!(files(&scratch, "s") == before);
}

#[test]
fn each_hidden_test_has_a_dual_with_another_answer_and_only_options_that_are_shown() {
    let (_scratch, suite) = minted(&[]);
    let visible: BTreeMap<&str, &Test> =
        suite.visible().map(|test| (test.id.as_str(), test)).collect();
    let options = |test: &Test| {
        BTreeSet::from_iter(test.labels.iter().filter(|label| label.starts_with('-')).cloned())
    };
    let shown = BTreeSet::from_iter(suite.visible().flat_map(options));
    assert!(suite.hidden().count() * 3 > visible.len(), "too few are hidden to tell");
    let mut sharing = 0;
    for test in suite.hidden() {
        let dual = visible[test.duals[0].as_str()];
        assert!(options(test).is_subset(&shown));
        assert!(
            test.steps
                .iter()
                .map(|step| &step.expected)
                .ne(dual.steps.iter().map(|step| &step.expected))
        );
        sharing +=
            usize::from(options(test).is_empty() || !options(test).is_disjoint(&options(dual)));
    }
    assert!(sharing * 10 >= suite.hidden().count() * 9, "{sharing}");
}

#[test]
fn options_are_learned_from_the_help_alone() {
    let (_scratch, suite) = minted(&["--bare"]);
    let working: BTreeSet<&String> = suite
        .visible()
        .filter(|test| test.expects_success())
        .flat_map(|test| &test.labels)
        .collect();
    for label in ["--sum", "--format", "word:json", "--bar", "--output", "writes-files", "plan"] {
        assert!(working.contains(&label.to_owned()), "no test has {label}");
    }
    assert!(!working.contains(&"--version".to_owned()));
}

#[test]
fn the_size_and_the_hidden_share_can_be_chosen() {
    let (_scratch, suite) = minted(&["--tests", "50", "--hidden", "20%"]);
    assert_eq!((suite.visible().count(), suite.hidden().count()), (40, 10));
}

#[test]
fn a_scope_keeps_options_words_and_outputs_out() {
    let scratch = Scratch::new();
    scratch.write("scope.toml", "\u{feff}deny_options = ['-t', '--ouput']\r\ndeny_words = ['json']\r\ndeny_outputs = ['%']\r\ndeny_option = []\r\n");
    let warnings = mint(&scratch, "s", &["--scope", "scope.toml"]).exits(0).stderr;
    assert!(warnings.contains("`deny_option` is ignored") && warnings.contains("denies --ouput"));
    scratch.write("few.toml", "allow_options = ['-i', '--revrse']");
    let warnings = mint(&scratch, "few", &["--scope", "few.toml"]).exits(0).stderr;
    assert!(warnings.contains("allows --revrse") && !warnings.contains("allows -i"));
    let narrowed = mint(&scratch, "t", &["--scope-from", "s", "--seed", "5"]).exits(0);
    assert!(!narrowed.stderr.contains("allows"));
    for test in open(&scratch, "s").tests.iter().chain(&open(&scratch, "t").tests) {
        assert!(
            !test.labels.contains("--total") && !test.labels.contains("word:json"),
            "{}",
            test.name
        );
        assert!(!test.steps[0].expected.stdout.contains(&b'%'));
    }
}

#[test]
fn each_screen_sets_its_cases_aside_and_counts_them() {
    let scratch = Scratch::new();
    scratch.write("seeds.jsonl", "{\"stdin\": \"plain 12\"}\n{\"stdin\": \"!special\"}\n");
    for (screen, special) in [
        ("clock", "(drop (call $clock (i32.const 0) (i64.const 1) (i32.const 1024)))"),
        ("random", "(drop (call $random (i32.const 1024) (i32.const 8)))"),
        ("trap", "unreachable"),
        ("limit", "(loop (br 0))"),
        ("unsupported", "(drop (call $socket (i32.const 99) (i32.const 0)))"),
    ] {
        scratch.write("m.wasm", copier(special));
        let ran = scratch
            .run([
                "mint",
                "m.wasm",
                "-o",
                screen,
                "--corpus",
                "seeds.jsonl",
                "--runs",
                "300",
                "--json",
            ])
            .exits(0);
        assert!(ran.json()["screens"][screen].as_u64() > Some(0), "{screen}: {}", ran.stdout);
        assert!(ran.stderr.contains("not checked against a native build"));
        assert!(
            open(&scratch, screen)
                .tests
                .iter()
                .all(|test| !test.steps[0].case.stdin.starts_with(b"!")),
            "{screen}"
        );
    }
}

#[test]
fn a_case_on_which_the_other_build_differs_is_no_test() {
    let (scratch, suite) = minted(&["--agree-with", "sample-buggy"]);
    let minting = suite.manifest.minting.unwrap();
    assert!(minting.screens["native"] > 0 && minting.agreed_with.is_some());
    scratch.run(["score", "s", "sample-buggy"]).exits(0);
}

#[test]
fn a_native_oracle_mints_without_coverage() {
    let scratch = Scratch::new();
    let script = "#!/bin/sh\ncase $1 in\n--help) printf ' -u  shout\\n -n N  repeat\\n -q  hush\\n';;\n-u) echo \"$2!\";;\n-*) echo bad >&2; exit 2;;\n*) echo \"<$1>\";;\nesac\n";
    scratch.write_script("tool/say", script);
    scratch
        .run(["mint", "tool/say", "-o", "s", "--runs", "400", "--seed", "1", "--unconfined"])
        .exits(0);
    let suite = open(&scratch, "s");
    assert!(
        suite.tests.iter().any(|test| test.labels.contains("-u") && test.expects_success())
            && suite.hidden().count() > 0
    );
    scratch.run(["score", "s", "tool/say", "--unconfined"]).exits(0);
}

#[test]
fn kept_cases_come_through_unchanged_and_get_a_dual() {
    let scratch = Scratch::new();
    scratch.write("mine.jsonl", r#"{"name": "mine", "args": ["-t", "-t"], "stdin": "never  shrunk 41\nnever  shrunk 41\n"}"#);
    mint(&scratch, "t", &["--tests", "60", "--keep", "mine.jsonl"]).exits(0);
    let after = open(&scratch, "t");
    let mine = after.tests.iter().find(|test| test.name == "mine").unwrap();
    assert_eq!(mine.steps[0].case.stdin, b"never  shrunk 41\nnever  shrunk 41\n");
    assert!(after.hidden().any(|test| test.duals == [mine.id.clone()]));
    assert_eq!(after.tests.len(), 60);
}

#[test]
fn a_fresh_hidden_set_shares_no_test_with_the_one_that_leaked() {
    let (scratch, old) = minted(&["--tests", "150"]);
    mint(&scratch, "t", &["--fresh-hidden", "s"]).exits(0);
    let new = open(&scratch, "t");
    assert!(new.visible().eq(old.visible()) && new.hidden().count() == old.hidden().count());
    assert!(ids(new.hidden()).is_disjoint(&ids(old.hidden())));
    scratch.run(["score", "t", "sample-faithful"]).exits(0);
}

#[test]
fn without_the_seed_the_visible_tests_do_not_decide_the_hidden_ones() {
    let (scratch, _) = minted(&["--runs", "500"]);
    let fresh = |folder: &str| {
        let line = format!("mint sample -o {folder} --fresh-hidden s --runs 100 --json");
        let seed: u128 =
            words(&scratch, &line).exits(0).json()["seed"].as_str().unwrap().parse().unwrap();
        assert!(seed >> 64 > 0);
        let suite = open(&scratch, folder);
        suite.hidden().flat_map(Test::cases).cloned().collect::<BTreeSet<_>>()
    };
    let (first, second) = (fresh("a"), fresh("b"));
    assert!(first.intersection(&second).count() * 4 < first.len());
}

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let (scratch, _) = minted(&["--runs", "100"]);
    let before = files(&scratch, "s");
    mint(&scratch, "s", &[]).refuses(&["--force"]);
    scratch.write("seeds.jsonl", "{}\n{\"args\": 3}\n");
    mint(&scratch, "s", &["--force", "--corpus", "seeds.jsonl"]).refuses(&["seeds.jsonl", "2"]);
    mint(&scratch, "t", &["--docs", "manual.md"]).refuses(&["manual.md"]);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, &vec![b'a'; 17 << 20]).unwrap();
    scratch.write("huge.1.gz", packer.finish().unwrap());
    mint(&scratch, "t", &["--docs", "huge.1.gz"]).refuses(&["huge.1.gz", "too large"]);
    scratch.write("scope.toml", "\ndeny_outputs = ['(']\n");
    mint(&scratch, "t", &["--scope", "scope.toml"]).refuses(&["scope.toml", "line 2"]);
    scratch.write("cut.wasm", &copier("")[..60]);
    scratch.run(["mint", "cut.wasm", "-o", "t"]).refuses(&["cut.wasm"]);
    assert!(files(&scratch, "s") == before && !scratch.path("t").exists());
}

#[test]
fn an_oracle_that_always_traps_gives_no_suite() {
    let scratch = Scratch::new();
    scratch.write(
        "m.wasm",
        wat::parse_str(
            r#"(module (memory (export "memory") 1) (func (export "_start") unreachable))"#,
        )
        .unwrap(),
    );
    assert!(
        scratch
            .run(["mint", "m.wasm", "-o", "s", "--runs", "100"])
            .exits(3)
            .stderr
            .contains("trap")
    );
    assert!(!scratch.path("s").exists());
}

#[test]
fn a_utf8_locale_is_tried_only_where_the_docs_speak_of_locales() {
    let scratch = Scratch::new();
    scratch.write_script("tool", "#!/bin/sh\ncat\n[ \"$LC_ALL\" = C ] || echo wide letters >&2\n");
    let locales = |docs: &str| {
        scratch.write("docs.txt", docs);
        let line = "mint ./tool -o s --docs docs.txt --seed 1 --runs 800 --tests 30 --force";
        scratch.run(line.split(' ')).exits(0);
        let suite = open(&scratch, "s");
        let cases = suite.tests.iter().flat_map(Test::cases);
        cases
            .filter_map(|case| case.env.get(b"LC_ALL".as_slice()).cloned())
            .collect::<BTreeSet<_>>()
    };
    assert!(locales("It copies its input.").is_empty());
    assert_eq!(locales("What a letter is depends on the locale."), [b"C.UTF-8".to_vec()].into());
}

#[test]
fn a_kept_case_outside_the_scope_is_named_in_a_warning() {
    let scratch = Scratch::new();
    scratch.write("scope.toml", "deny_options = [\"-F\"]\n");
    scratch.write("mine.jsonl", "{\"id\": \"mine\", \"args\": [\"-F\", \"json\"]}\n");
    let flags = ["--scope", "scope.toml", "--keep", "mine.jsonl", "--runs", "100"];
    assert!(mint(&scratch, "s", &flags).exits(0).stderr.contains("mine (scope)"));
}
