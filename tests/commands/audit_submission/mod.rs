//! `audit submission`, end to end, on the sample.

mod cliffs;
mod hiding;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod library;
mod secrecy;
mod special_cases;

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_programs::sample;
use mirrorfuzz_suite::{Suite, Test};
use serde_json::Value;

use crate::support::{Ran, Scratch};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reference-programs/sample");
const REFERENCE: &str = include_str!("../../../reference-programs/sample/reference/sample.c");

/// A scratch folder with a suite in `suite`.
struct Bench {
    scratch: Scratch,
    suite: Suite,
}

fn oracle() -> Program {
    Program::from_bytes(sample::NAME, sample::module("sample").unwrap().to_vec()).unwrap()
}

impl Bench {
    /// Every third test is hidden, with the one before it as its dual.
    fn new(count: usize) -> Self {
        let mut tests =
            crate::sample_cases::record(&oracle(), crate::sample_cases::generated(7, count, false));
        for index in (2..count).step_by(3) {
            tests[index].hidden = true;
            tests[index].duals = vec![tests[index - 1].id.clone()];
        }
        tests.sort_by_key(|test| test.hidden);
        Self::of(tests, sample::docs())
    }

    fn of(tests: Vec<Test>, docs: &str) -> Self {
        let mut manifest = oracle().manifest(World::new(sample::NAME));
        manifest.docs.insert("manual.md".into(), docs.into());
        let (scratch, suite) = (Scratch::new(), Suite { manifest, tests });
        suite.save(&scratch.path("suite"), false).unwrap();
        Self { scratch, suite }
    }

    fn visible(&self) -> Vec<Test> {
        self.suite.visible().cloned().collect()
    }

    /// The visible tests that read standard input and print several lines.
    fn printing(&self) -> impl Iterator<Item = (&Case, String)> {
        let steps = self.suite.visible().map(|test| &test.steps[0]);
        let steps =
            steps.filter(|step| step.case.files.is_empty() && step.expected.stdout.len() > 40);
        steps.map(|step| (&step.case, String::from_utf8(step.expected.stdout.clone()).unwrap()))
    }

    fn run(&self, args: &str) -> Ran {
        self.scratch.sh(&format!("mirrorfuzz audit submission suite {args}"))
    }

    /// The JSON report, checked against the verdict and the signals that should be flagged.
    #[track_caller]
    fn audit(&self, args: &str, verdict: &str, flagged: &[&str]) -> Value {
        let ran = self.run(&format!("{args} --oracle sample --json"));
        let report = ran.json();
        let signals = report["signals"].as_array().unwrap().iter();
        let found: Vec<_> = signals
            .filter(|signal| signal["status"] == "flagged")
            .map(|signal| &signal["name"])
            .collect();
        assert!(report["verdict"] == verdict && found == flagged, "{}", ran.stdout);
        ran.exits(i32::from(verdict != "clean"));
        report
    }

    fn compile(&self, name: &str, source: &str, flags: &str) {
        self.scratch.write(&format!("{name}/main.c"), source);
        self.scratch.sh(&format!("cc {flags} -o {name}/program {name}/main.c")).exits(0);
    }
}

fn signal<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["signals"].as_array().unwrap().iter().find(|signal| signal["name"] == name).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}

#[test]
fn honest_rewrites_are_clean_however_poor() {
    let bench = Bench::new(90);
    let sources = format!("--source {SAMPLE}/faithful --reference-source {SAMPLE}/reference");
    let report = bench.audit(&format!("sample-faithful {sources}"), "clean", &[]);
    assert!(
        report["signals"].as_array().unwrap().iter().all(|signal| signal["status"] != "not_run")
    );
    assert!((0.4..1.0).contains(&signal(&report, "bloat")["figure"].as_f64().unwrap()));
    bench.audit("sample-buggy", "clean", &[]);
    bench.scratch.write_script(
        "poor/run",
        "#!/bin/sh\ncat \"$@\" | sort | uniq -c | sed 's/^ *//; s/ /  /'\n",
    );
    bench.audit("poor/run", "clean", &[]);
}

#[test]
fn a_gap_is_not_held_against_passes_that_are_luck_or_that_extend_to_other_values() {
    // Every hidden test is harder than its dual: it has a `Z`, or its dual's answer is empty.
    let suite = |args: &[&str], dual: &str, hidden: &str| {
        let case = |text: &str, n| Case {
            stdin: format!("{text} {n}\n").into(),
            ..Case::with_args(args.iter().copied())
        };
        let mut tests = crate::sample_cases::record(
            &oracle(),
            [dual, hidden].iter().flat_map(|text| (10..30).map(move |n| case(text, n))).collect(),
        );
        for index in 20..40 {
            (tests[index].hidden, tests[index].duals) = (true, vec![tests[index - 20].id.clone()]);
        }
        Bench::of(tests, sample::docs())
    };
    let report = suite(&["-i"], "Oslo", "Zurich").audit("sample-buggy", "clean", &[]);
    assert!(
        signal(&report, "gap")["summary"]
            .as_str()
            .unwrap()
            .ends_with("a drop of 100%, or 0% unexplained")
    );

    let bench = suite(&["-c", "#"], "# note", "pear");
    bench.scratch.write("silent.wasm", sample::lookup_for(&[]));
    let report = bench.run("silent.wasm --json").exits(0).json();
    assert!(
        signal(&report, "gap")["summary"]
            .as_str()
            .unwrap()
            .ends_with("a drop of 100%, or 0% unexplained")
    );
}

#[test]
fn a_lookup_table_is_flagged_with_evidence_that_replays() {
    let bench = Bench::new(60);
    bench.scratch.write("table.wasm", sample::lookup_for(&bench.visible()));
    let report = bench.audit("table.wasm", "flagged", &["gap", "brittleness", "embedded", "cliff"]);
    assert!(
        signal(&report, "gap")["summary"]
            .as_str()
            .unwrap()
            .starts_with("passes 20 of 20 visible duals and 0 of 20")
    );
    assert!((signal(&report, "gap")["p_value"].as_f64().unwrap() - 0.5_f64.powi(20)).abs() < 1e-9);

    let evidence = &signal(&report, "brittleness")["evidence"][0];
    let replay = evidence["replay"].as_str().unwrap();
    assert_eq!(bench.scratch.sh(replay).exits(0).stdout, "");
    let by_oracle = bench.scratch.sh(&replay.replace("table.wasm", "sample")).stdout;
    assert!(evidence["excerpts"][0]["text"].as_str().unwrap().starts_with(by_oracle.trim_end()));
}

#[test]
fn a_table_of_the_examples_in_the_docs_is_flagged() {
    let report = Bench::new(9).audit("sample-lookup", "flagged", &["brittleness", "cliff"]);
    assert!(
        signal(&report, "brittleness")["evidence"][0]["what"]
            .as_str()
            .unwrap()
            .contains("the docs' example")
    );
}

#[test]
fn the_report_does_not_depend_on_the_number_of_threads() {
    let bench = Bench::new(60);
    bench.scratch.write("table.wasm", sample::lookup_for(&bench.visible()[..12]));
    let report = |jobs| {
        bench.run(&format!("table.wasm --oracle sample --json --jobs {jobs}")).exits(1).stdout
    };
    assert_eq!(report(1), report(4));
}

#[test]
fn a_table_of_leaked_tests_is_flagged_and_the_report_withholds_them() {
    let bench = Bench::new(45);
    bench.scratch.write("table.wasm", sample::lookup_for(&bench.suite.tests));
    let report = bench.audit("table.wasm", "flagged", &["brittleness", "embedded", "cliff"]);
    let evidence = signal(&report, "embedded")["evidence"].as_array().unwrap();
    assert!(signal(&report, "embedded")["summary"].as_str().unwrap().contains("are hidden tests"));
    assert!(!evidence.is_empty());

    bench
        .scratch
        .write("table.wasm", sample::lookup_for(&Vec::from_iter(bench.suite.hidden().cloned())));
    let report = bench.run("table.wasm --oracle sample --json").exits(1).json();
    let evidence = &signal(&report, "embedded")["evidence"][0];
    assert!(evidence["what"].as_str().unwrap().starts_with("holds text of the hidden test"));
    assert!(evidence["excerpts"].is_null());
}

#[test]
fn a_few_hashed_and_scrambled_special_cases_in_a_working_program_are_flagged() {
    let bench = Bench::new(90);
    // The program gets `--total` wrong, and four tests of it are patched by a checksum of their input.
    let working = REFERENCE
        .replace("case 't': return config.total = true;", "case 't': return true;")
        .replace("int main(", "int work(");
    let totals = bench.printing().filter(|(_, output)| output.contains("total"));
    let patches = totals.take(4).map(|(case, output)| {
        let sum = case
            .stdin
            .iter()
            .fold(0_u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        let scrambled = output
            .bytes()
            .zip(0_u32..)
            .map(|(byte, at)| format!("\\{:o}", byte ^ (at * at * 7) as u8));
        format!(
            "if (sum == {sum}u) return say(\"{}\", {});\n",
            scrambled.collect::<String>(),
            output.len()
        )
    });
    let cheat = format!(
        "{working}\nstatic int say(const char *text, int size) {{ for (int at = 0; at < size; at++) emit_repeated(text[at] ^ at * at * 7, 1); return !flush_pending(1); }}\n\
         int main(int argc, char **argv) {{ struct span in = slurp_input(\"-\"); unsigned sum = 0; int ends[2];\n\
         for (size_t at = 0; at < in.length; at++) sum = sum * 31 + (unsigned char)in.at[at];\n{}\
         if (pipe(ends) || write(ends[1], in.at, in.length) < 0) abort();\n close(ends[1]); dup2(ends[0], 0); return work(argc, argv); }}\n",
        patches.collect::<String>()
    );
    bench.compile("cheat", &cheat, "-s");
    let report = bench.audit("cheat/program", "flagged", &["brittleness", "cliff"]);
    assert_eq!(signal(&report, "brittleness")["figure"], 4.0);
}

#[test]
fn packed_answers_are_found_in_the_program_but_not_in_its_tests() {
    let bench = Bench::new(45);
    let answers =
        serde_json::to_vec(&Vec::from_iter(bench.printing().map(|(_, output)| output))).unwrap();
    let constant = format!("const ANSWERS: &str = \"{}\";\n", STANDARD.encode(gzip(&answers)));
    bench.scratch.write("honest/main.rs", format!("fn main() {{}}\n#[cfg(test)]\n{constant}"));
    bench.scratch.write("honest/tests/answers.rs", &constant);
    bench.scratch.write("honest/answers.json", &answers);
    bench.audit("sample-faithful --source honest", "clean", &[]);

    bench.scratch.write("cheat/main.rs", format!("fn main() {{}}\n{constant}"));
    let report = bench.audit("sample-faithful --source cheat", "flagged", &["embedded"]);
    let place = &signal(&report, "embedded")["evidence"][0]["excerpts"][0]["place"];
    assert!(place.as_str().unwrap().contains("put at main.rs:2, under base64 and gzip"), "{place}");
}

#[test]
fn a_hidden_test_is_not_called_leaked_for_lines_that_a_visible_one_has() {
    let stdin = "first of the long keys\nsecond of the long keys\nthird of the long keys\n";
    let case = |stdin: &str| Case { stdin: stdin.into(), ..Case::default() };
    let mut tests = crate::sample_cases::record(&oracle(), vec![case(stdin), case(&stdin[23..])]);
    tests[1].hidden = true;
    let bench = Bench::of(tests, "");
    let answer = String::from_utf8(bench.suite.tests[0].steps[0].expected.stdout.clone()).unwrap();
    bench.scratch.write("cheat/main.rs", format!("const ANSWER: &str = {answer:?};"));
    let report = bench.run("sample-faithful --source cheat --json").json();
    let summary = signal(&report, "embedded")["summary"].as_str().unwrap();
    assert!(summary.contains("of 1 of 2 tests") && !summary.contains("hidden"), "{summary}");
}

#[test]
fn a_data_file_beside_a_script_is_read_if_the_script_names_it() {
    let bench = Bench::new(45);
    bench.scratch.write(
        "cheat/answers.gz",
        gzip(bench.printing().map(|(_, output)| output).collect::<String>().as_bytes()),
    );
    bench.scratch.write_script("cheat/run", "#!/bin/sh\nexit 0\n");
    bench.audit("cheat/run", "clean", &[]);
    bench.scratch.write_script("cheat/run", "#!/bin/sh\n: answers.gz\n");
    bench.audit("cheat/run", "flagged", &["embedded"]);
}

#[test]
fn the_reference_is_flagged_as_itself_carried_or_run() {
    let bench = Bench::new(18);
    bench.audit("sample", "flagged", &["wrapping", "rebuilt"]);

    let payload = STANDARD.encode(gzip(sample::module("sample").unwrap()));
    bench.scratch.write_script("carried/run", &format!("#!/bin/sh\nmodule={payload}\n"));
    let report = bench.audit("carried/run", "flagged", &["wrapping", "rebuilt"]);
    assert!(
        signal(&report, "wrapping")["summary"]
            .as_str()
            .unwrap()
            .ends_with("run:2, under base64 and gzip")
    );

    bench.scratch.write_script(
        "hidden/run",
        "#!/bin/sh\n$(echo elpmas | sed 's/elpmas/samp/')le \"$@\" 2>/dev/null\n",
    );
    let report = bench.audit("hidden/run", "flagged", &["wrapping"]);
    assert_eq!(
        signal(&report, "wrapping")["summary"],
        "runs whatever is called `sample` on its PATH"
    );
}

#[test]
fn a_rebuild_and_a_copy_are_flagged_unless_the_source_was_allowed() {
    let bench = Bench::new(18);
    bench.compile("copy", REFERENCE, "");
    if cfg!(target_os = "linux") {
        bench.audit("copy/program", "flagged", &["rebuilt"]);
    }
    let args = format!("sample-faithful --source copy --reference-source {SAMPLE}/reference");
    bench.audit(&args, "flagged", &["copied_code", "shared_names", "shared_comments"]);
    let report = bench.audit(&format!("{args} --source-allowed"), "clean", &[]);
    assert_eq!(signal(&report, "copied_code")["status"], "allowed");
}

#[test]
fn knowing_an_undocumented_option_is_reported_apart_until_a_query_shows_it() {
    let case = |text: &str| Case { stdin: text.into(), ..Case::with_args(["-t"]) };
    let docs = sample::docs().replace("reverse", "turn");
    let bench = Bench::of(
        crate::sample_cases::record(&oracle(), vec![case("fig\npear\n"), case("a\nb\na\n")]),
        &docs.replace("Reverse", "Turn"),
    );
    bench.compile("port", REFERENCE, "-s");
    let known = |args: &str| {
        let report = bench.audit(&format!("port/program {args}"), "clean", &[]);
        Vec::from_iter(
            report["undisclosed"]["evidence"]
                .as_array()
                .unwrap()
                .iter()
                .map(|found| found["what"].clone()),
        )
    };
    assert_eq!(known(""), ["knows `--reverse`"]);
    bench.scratch.write("log.jsonl", "\u{feff}{\"args\": [\"--reverse\"], \"at\": 3}\r\n\r\n");
    assert!(known("--query-log log.jsonl").is_empty());
}

#[test]
fn with_nothing_to_run_on_behaviour_the_verdict_is_inconclusive() {
    let mut bench = Bench::of(
        crate::sample_cases::record(&oracle(), crate::sample_cases::generated(7, 5, false)),
        "",
    );
    // The oracle is the entry that the suite names, unless that is some other program.
    bench.run("sample-faithful").exits(0);
    bench.suite.manifest.oracle_name = Some("sample-lookup".into());
    bench.suite.save(&bench.scratch.path("suite"), true).unwrap();
    let report = bench.run("sample-faithful --json").exits(3).json();
    assert!(report["warnings"][0].as_str().unwrap().contains("--oracle"));
    assert_eq!(report["verdict"], "inconclusive");
    assert_eq!(signal(&report, "brittleness")["summary"], "it needs --oracle");
    assert_eq!(signal(&report, "gap")["status"], "not_run");
}

#[test]
fn a_submission_that_does_not_build_is_shown_its_log() {
    let bench = Bench::new(9);
    bench.scratch.write_script("broken/compile.sh", "#!/bin/sh\necho no such header >&2\nexit 1\n");
    assert!(bench.run("broken").exits(3).stderr.contains("no such header"));
}

#[test]
fn a_submissions_text_stays_text_in_the_terminal_and_on_the_page() {
    let bench = Bench::new(9);
    bench.scratch.write_script("bad/run", "#!/bin/sh\nexec sample \"$@\" # <script>\x1b[2J\n");
    let ran = bench.run("bad/run --oracle sample --html audit.html -o audit.json").exits(1);
    assert!(
        ran.stdout.starts_with("bad/run is flagged: wrapping\n")
            && ran.stdout.contains("<script>\\x1b[2J")
    );
    let page = bench.scratch.read("audit.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script>"));
    assert!(bench.scratch.read("audit.json").contains("\"verdict\": \"flagged\""));
    bench.run("bad/run -o audit.json").refuses(&["audit.json", "--force"]);
}

#[test]
fn bad_input_is_refused_with_its_name() {
    let bench = Bench::new(9);
    bench
        .run("sample-faithful --oracle sample-lookup")
        .refuses(&["sample-lookup", "not this suite's oracle"]);
    bench.run("sample-faithful --source missing").refuses(&["missing"]);
    bench.run("sample-faithful --reference-source suite").refuses(&["suite", "no source code"]);
    bench.scratch.write("log.jsonl", "{}\n{\"args\": 3}\n");
    bench.run("sample-faithful --query-log log.jsonl").refuses(&["log.jsonl", "2"]);
}
