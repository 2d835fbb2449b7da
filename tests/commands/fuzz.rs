//! `fuzz`, on the sample and its candidates, and on scripts with one fault each.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Scratch;

fn fuzz(scratch: &Scratch, words: &str) -> crate::support::Ran {
    scratch.run(format!("fuzz {words} --json").split(' '))
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

fn texts<'a>(report: &'a Value, key: &str) -> Vec<&'a str> {
    findings(report).iter().map(|finding| finding[key].as_str().unwrap()).collect()
}

/// A script that echoes its first argument, and a rewrite that first runs `fault` if that holds `zap`.
fn echoes(fault: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("echo", "#!/bin/sh\nprintf '%s\\n' \"$1\"\n");
    rewrite(&scratch, fault);
    scratch
        .write("seeds.jsonl", "{\"args\":[\"one two\"]}\n{\"args\":[\"one zap two\",\"three\"]}\n");
    scratch
}

fn rewrite(scratch: &Scratch, fault: &str) {
    let script = format!("#!/bin/sh\ncase $1 in *zap*) {fault};; esac\nprintf '%s\\n' \"$1\"\n");
    scratch.write_script("rewrite", &script);
}

const ECHOES: &str = "./echo ./rewrite -o d --corpus seeds.jsonl --seed 1 --runs 24";

#[test]
fn each_of_five_bugs_is_one_small_finding_that_replays() {
    let scratch = Scratch::new();
    let words = "sample sample-buggy -o d --seed 1 --runs 16000 --junit f.xml --html f.html";
    let report = fuzz(&scratch, words).exits(1).json();
    let using = |option: &str| {
        let uses =
            |finding: &&Value| finding["features"].as_array().unwrap().contains(&option.into());
        findings(&report).iter().filter(uses).count()
    };
    let bugs = ["--format", "--ignore-case", "--header", "--min", "--reverse"];
    assert_eq!(
        (bugs.map(using), findings(&report).len()),
        ([1; 5], 5),
        "{:#?}",
        texts(&report, "command")
    );
    for finding in findings(&report) {
        let [oracle, candidate] = ["oracle", "candidate"]
            .map(|side| scratch.sh(finding["replay"][side].as_str().unwrap()));
        assert_ne!(oracle.stdout, candidate.stdout, "{finding:#}");
        assert!(finding["size"].as_u64().unwrap() < 40, "{finding:#}");
        assert!(scratch.read("f.html").contains(finding["id"].as_str().unwrap()));
    }
    assert_eq!(scratch.read("f.xml").matches("<failure").count(), 5);
    assert_eq!(scratch.run(["score", "d", "sample", "--json"]).exits(0).json()["passed"], 5);
    assert_eq!(scratch.run(["score", "d", "sample-buggy", "--json"]).exits(1).json()["failed"], 5);
}

#[test]
fn a_faithful_rewrite_gives_no_finding_and_an_empty_campaign_resumes() {
    let scratch = Scratch::new();
    let report = fuzz(&scratch, "sample sample-faithful -o d --runs 3000").exits(0).json();
    assert!(findings(&report).is_empty() && report["compared"].as_u64().unwrap() > 2000);
    assert_eq!(report["runs"], 3000);
    assert_eq!(fuzz(&scratch, "sample sample -o d --runs 100").exits(0).json()["resumed"], true);
}

#[test]
fn a_seed_and_a_number_of_runs_give_one_result_on_any_number_of_threads() {
    let scratch = Scratch::new();
    let timed = fuzz(&scratch, "sample sample-buggy -o timed --seed 7 --time 5m --runs 1200")
        .exits(1)
        .json();
    let stored = ["1", "2", "8"].map(|jobs| {
        let words =
            format!("sample sample-buggy -o {jobs} -j {jobs} --seed 7 --runs {}", timed["runs"]);
        let report = fuzz(&scratch, &words).exits(1).json();
        assert!(timed["cut_short"] == true || report["findings"] == timed["findings"]);
        ["suite.toml", "findings.json", "corpus.jsonl"]
            .map(|file| scratch.read(&format!("{jobs}/{file}")))
    });
    assert!(stored[0] == stored[1] && stored[0] == stored[2]);
}

#[test]
fn each_fault_is_reported_as_its_kind_on_the_smallest_case() {
    for (fault, kind) in [
        ("echo oops", "wrong-answer"),
        ("kill -SEGV $$", "crash"),
        ("echo \"thread 'main' panicked at 'zip', src/a.rs:3:9\" >&2; exit 101", "crash"),
        ("while :; do :; done", "hang"),
        ("od -An -N8 -x /dev/urandom", "flaky"),
        ("echo no such thing >&2; exit 2", "rejected"),
        ("echo mind you >&2", "wording"),
    ] {
        let report = fuzz(&echoes(fault), &format!("{ECHOES} --timeout 300ms")).exits(1).json();
        assert_eq!(texts(&report, "kind"), [kind], "{report:#}");
        assert!(kind == "hang" || texts(&report, "command") == ["echo zap"], "{report:#}");
    }
}

#[test]
fn a_module_that_needs_over_a_quarter_of_the_memory_limit_counts_as_a_crash() {
    let scratch = Scratch::new();
    scratch.write_module("frugal.wasm", b"", "");
    scratch.write_module("greedy.wasm", b"", "(drop (memory.grow (i32.const 9000)))");
    let words = "frugal.wasm greedy.wasm --seed 1 --runs 24";
    assert_eq!(texts(&fuzz(&scratch, &format!("{words} -o a")).exits(1).json(), "kind"), ["crash"]);
    fuzz(&scratch, &format!("{words} -o b --max-memory 2GiB")).exits(0);
}

#[test]
fn an_oracle_that_crashes_hangs_or_wavers_gives_no_finding() {
    for fault in ["kill -SEGV $$", "while :; do :; done", "od -An -N8 -x /dev/urandom"] {
        let words = ECHOES.replace("./echo ./rewrite", "./rewrite ./echo") + " --timeout 300ms";
        let report = fuzz(&echoes(fault), &words).exits(0).json();
        assert!(report["screens"].as_object().unwrap().values().any(|count| count != 0), "{fault}");
    }
}

#[test]
fn what_a_native_build_does_not_bear_out_is_set_aside() {
    let scratch = echoes("echo oops");
    std::fs::copy(scratch.path("rewrite"), scratch.path("twin")).unwrap();
    let report = fuzz(&scratch, &format!("{ECHOES} --agree-with ./twin")).exits(0).json();
    assert_ne!(report["screens"]["native"], 0);
    std::fs::copy(scratch.path("echo"), scratch.path("twin")).unwrap();
    fuzz(&scratch, &format!("{ECHOES} --candidate-native ./twin")).exits(0);
    fuzz(&scratch, &format!("{ECHOES} --agree-with ./twin")).exits(1);
}

#[test]
fn a_resumed_campaign_says_what_is_open_what_is_fixed_and_what_came_back() {
    let scratch = echoes("echo oops");
    let first = fuzz(&scratch, ECHOES).exits(1).json();
    assert_eq!(texts(&first, "status"), ["new"]);
    assert_eq!(texts(&fuzz(&scratch, ECHOES).exits(1).json(), "status"), ["open"]);
    rewrite(&scratch, ":");
    assert_eq!(
        fuzz(&scratch, ECHOES).exits(0).json()["fixed"][0]["id"],
        first["findings"][0]["id"]
    );
    assert_eq!(scratch.run(["score", "d", "./rewrite", "--json"]).exits(0).json()["passed"], 1);
    rewrite(&scratch, "echo again");
    let last = fuzz(&scratch, ECHOES).exits(1).json();
    assert_eq!(
        (texts(&last, "status"), texts(&last, "id")),
        (vec!["regressed"], texts(&first, "id"))
    );
    assert_eq!(
        texts(&fuzz(&scratch, &format!("{ECHOES} --force")).exits(1).json(), "status"),
        ["new"]
    );
}

#[test]
fn findings_outlive_an_interrupt_and_a_kill() {
    for (signal, code) in [("-INT", Some(1)), ("-KILL", None)] {
        let scratch = Scratch::new();
        let words = "fuzz sample sample-buggy -o d --time 1h -j 1".split(' ');
        let mut child = scratch.command().args(words).stdout(Stdio::null()).spawn().unwrap();
        let ledger =
            || std::fs::read_to_string(scratch.path("d/findings.json")).unwrap_or_default();
        while !ledger().contains("\"id\"") {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(50));
        }
        scratch.sh(&format!("kill {signal} {}", child.id())).exits(0);
        assert_eq!(child.wait().unwrap().code(), code);
        let resumed = fuzz(&scratch, "sample sample-buggy -o d --runs 16").exits(1).json();
        assert!(texts(&resumed, "status").contains(&"open"));
    }
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    let scratch = echoes("echo oops");
    scratch.write("notes/todo.txt", "mine");
    fuzz(&scratch, "./echo ./rewrite -o notes --force").refuses(&["notes", "not a suite"]);
    fuzz(&scratch, ECHOES).exits(1);
    fuzz(&scratch, "./rewrite ./echo -o d").refuses(&["campaign on `echo`", "--force"]);
    fuzz(&scratch, &format!("{ECHOES} --html notes/todo.txt")).refuses(&["todo.txt", "--force"]);
    scratch.write("d/findings.json", "{\"format\": 1,\n\"name\"");
    fuzz(&scratch, ECHOES).refuses(&["findings.json", "line 2", "--force"]);
    assert_eq!(scratch.read("notes/todo.txt"), "mine");
}

#[test]
fn a_campaign_in_format_1_resumes_for_ever() {
    let scratch = Scratch::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/campaign");
    assert!(scratch.tool("cp").args(["-R", stored, "old"]).status().unwrap().success());
    let then: Value = serde_json::from_str(&scratch.read("old/findings.json")).unwrap();
    let line = "fuzz sample sample-faithful -o old --runs 50 --json";
    let now = scratch.run(line.split(' ')).exits(0).json();
    let fixed = now["fixed"].as_array().unwrap().iter().map(|finding| &finding["id"]);
    assert_eq!(fixed.map(|id| id.as_str().unwrap()).collect::<Vec<_>>(), texts(&then, "id"));
    assert!(!findings(&then).is_empty());
}

#[test]
fn resuming_keeps_all_that_was_added_to_a_campaign() {
    let scratch = echoes("echo oops");
    let id = texts(&fuzz(&scratch, ECHOES).exits(1).json(), "id")[0].to_owned();
    scratch.words("suite add d --oracle ./echo --name mine -- own").exits(0);
    scratch.words("suite add d --oracle ./echo --hidden -- secret").exits(0);
    scratch
        .words(&format!("suite relabel d {id} --label triaged --name ours --tier wording"))
        .exits(0);
    scratch.write("d/docs/notes.md", "What we know of echo.\n");
    scratch.words("suite seal d").exits(0);
    scratch.edit("d/suite.toml", "format", "# nightly\nformat");
    scratch.edit("d/findings.json", "\"status\"", "\"ticket\": 12, \"status\"");
    scratch.edit("d/findings.json", "\"format\"", "\"team\": \"ports\", \"format\"");
    let seed = format!("{{\"args\": [\"{}\"]}}\n", "long ".repeat(300));
    scratch.write("d/corpus.jsonl", scratch.read("d/corpus.jsonl") + &seed);
    let hidden = scratch.read("d/hidden.jsonl");

    rewrite(&scratch, ":");
    for _ in 0..2 {
        fuzz(&scratch, ECHOES).exits(0);
        let tests = scratch.rows("d/visible.jsonl");
        assert_eq!(Vec::from_iter(tests.iter().map(|test| &test["name"])), ["ours", "mine"]);
        assert_eq!(tests[0]["labels"], json!(["fixed", "triaged", "wrong-answer"]));
        assert_eq!(
            (&tests[0]["tier"], scratch.read("d/hidden.jsonl")),
            (&json!("wording"), hidden.clone())
        );
        let ledger: Value = serde_json::from_str(&scratch.read("d/findings.json")).unwrap();
        assert_eq!(
            (&ledger["team"], &ledger["findings"][0]["ticket"]),
            (&json!("ports"), &json!(12))
        );
        assert_eq!(scratch.read("d/findings.json").matches("\"status\"").count(), 1);
        assert_eq!(scratch.read("d/corpus.jsonl").matches(&seed).count(), 1);
        assert!(scratch.read("d/suite.toml").starts_with("# nightly\n"));
        assert_eq!(
            scratch.words("suite show d --json").exits(0).json()["docs"],
            json!(["notes.md"])
        );
    }
}

#[test]
fn starting_afresh_keeps_the_tests_and_seeds_that_were_added() {
    let scratch = echoes("echo oops");
    fuzz(&scratch, ECHOES).exits(1);
    scratch.words("suite add d --oracle ./echo --name mine -- own").exits(0);
    let seed = "{\"args\": [\"mine\"]}\n";
    scratch.write("d/corpus.jsonl", scratch.read("d/corpus.jsonl") + seed);

    rewrite(&scratch, ":");
    assert_eq!(fuzz(&scratch, &format!("{ECHOES} --force")).exits(0).json()["fixed"], json!([]));
    let tests = scratch.rows("d/visible.jsonl");
    assert_eq!(Vec::from_iter(tests.iter().map(|test| &test["name"])), ["mine"]);
    assert!(scratch.read("d/corpus.jsonl").contains(seed));
}

#[test]
fn writers_of_a_running_campaign_take_turns() {
    let scratch = Scratch::new();
    let start = |line: &str| {
        let mut command = scratch.command();
        command.args(line.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut first = start("fuzz sample sample-faithful -o d --time 1h -j 1");
    while !scratch.path("d/findings.json").exists() {
        assert!(first.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(50));
    }
    let mut second = start("fuzz sample sample-buggy -o d --seed 1 --runs 1200 --json");
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("waiting for the campaign")));
    scratch.words("suite add d --oracle sample --name mine -- -t").exits(0);
    scratch.words("mint sample -o d --force --runs 16").refuses(&["campaign is running"]);
    scratch.sh(&format!("kill -INT {}", first.id())).exits(0);
    first.wait_with_output().unwrap();

    said.for_each(drop);
    let report = crate::support::Ran::from(second.wait_with_output().unwrap()).exits(1).json();
    let tests = scratch.rows("d/visible.jsonl");
    assert_eq!(
        (tests.len(), &tests[tests.len() - 1]["name"]),
        (findings(&report).len() + 1, &json!("mine"))
    );
    assert!(!scratch.path("d/.running").exists());
}

#[test]
fn known_differences_that_are_added_at_once_all_arrive() {
    let scratch = Scratch::new();
    let report = fuzz(&scratch, "sample sample-buggy -o d --seed 1 --runs 2000").exits(1).json();
    let ids = texts(&report, "id");
    assert!(ids.len() > 2);
    let all: String =
        ids.iter().map(|id| format!("mirrorfuzz known add d {id} -r {id} & ")).collect();
    scratch.sh(&format!("{all} wait")).exits(0);
    assert!(ids.iter().all(|id| scratch.read("known.toml").contains(id)));
}

#[test]
fn an_oracle_that_cannot_start_gives_no_verdict_and_changes_nothing() {
    let scratch = echoes("echo oops");
    fuzz(&scratch, ECHOES).exits(1);
    let stored = || scratch.sh("cat d/*").stdout;
    let before = stored();
    let library = "echo 'int f(void){return 0;}' | cc -shared -xc - -o libgone.so \
        && echo 'int f(void);int main(void){return f();}' | cc -xc - -o echo -L. -lgone && rm libgone.so";
    for make in [
        library,
        "printf '#!/no/such/interpreter\\n' > echo",
        "printf '#!/bin/sh\\n. ./helpers.sh\\n' > echo",
        "printf '#!/bin/sh\\necho Traceback >&2; echo No module named yaml >&2; exit 1\\n' > echo",
    ] {
        scratch.sh(&format!("{make} && mkdir -p b && cp echo b/echo")).exits(0);
        for line in [
            "fuzz ./echo b/echo -o new --runs 24",
            "fuzz ./echo b/echo -o d --runs 24",
            "fuzz ./echo ./rewrite -o d --runs 24",
            "shrink ./echo b/echo -- a",
            "suite rerecord d --oracle ./echo",
            "import seeds.jsonl --oracle ./echo -o new",
            "mint ./echo -o new --runs 24",
        ] {
            let ran = scratch.words(line);
            assert!(ran.code >= 2, "{make}: {line}: {ran:?}");
            assert!(stored() == before && !scratch.path("new").exists(), "{make}: {line}");
        }
    }
}

#[test]
fn a_suites_own_oracle_is_refused_once_it_has_lost_a_library() {
    let scratch = echoes(":");
    let build = "echo 'int f(void){return 0;}' | cc -shared -xc - -o libgone.so && \
        echo 'int f(void);int main(void){return f();}' | cc -xc - -o p -L. -lgone -Wl,-rpath,$PWD";
    scratch.sh(build).exits(0);
    scratch.words("import seeds.jsonl --oracle ./p --allow libgone.so -o s").exits(0);
    scratch.sh("rm libgone.so").exits(0);
    let ran = scratch.words("suite add s --oracle ./p -- new").exits(3);
    assert!(ran.stderr.contains("does not seem to start") && ran.stderr.contains("libgone"));
}

/// Fuzzes two scripts from one seed, and returns the report.
#[cfg(target_os = "linux")]
fn on_scripts(scratch: &Scratch, scripts: [&str; 2], seed: Value, flags: &str) -> Value {
    for (name, script) in ["a/tool", "b/tool"].into_iter().zip(scripts) {
        scratch.write_script(name, &format!("#!/bin/sh\n{script}\n"));
    }
    scratch.write("seed.jsonl", seed.to_string());
    let words = format!("a/tool b/tool -o d --corpus seed.jsonl --seed 1 --runs 520 {flags}");
    fuzz(scratch, words.trim_end()).json()
}

#[test]
#[cfg(target_os = "linux")]
fn a_lost_mode_and_a_fault_on_a_terminal_are_findings_of_their_own_that_can_be_known() {
    let scratch = Scratch::new();
    let scripts = [
        "[ -f \"$1\" ] && [ -r \"$1\" ] && cp -- \"$1\" out",
        "[ -t 1 ] && echo hello\n[ -f \"$1\" ] && [ -r \"$1\" ] && cp --no-preserve=mode -- \"$1\" out",
    ];
    let seed = json!({"args": ["f"], "files": {"f": "x"}});
    let report = on_scripts(&scratch, scripts, seed.clone(), "");
    let summaries = texts(&report, "summary");
    for wanted in [
        "a file's mode differs, with an unusual mode",
        "there is extra output, with output to a terminal",
    ] {
        assert!(summaries.contains(&wanted), "{summaries:?}");
    }
    for id in texts(&report, "id") {
        scratch.run(["known", "add", "d", id, "--reason", "meant"]).exits(0);
    }
    assert!(scratch.read("known.toml").contains(r#"circumstances = ["stdout-terminal"]"#));
    let again = on_scripts(&scratch, scripts, seed, "--known known.toml");
    assert_eq!(again["dormant"].as_array().unwrap().len(), summaries.len());
}

#[test]
#[cfg(target_os = "linux")]
fn a_fault_that_shows_only_on_some_days_is_found_with_its_clock() {
    let report = on_scripts(&Scratch::new(), ["exec date +%Y", "exec date +%G"], json!({}), "");
    assert_eq!(texts(&report, "summary"), ["a number differs, with the clock at a certain time"]);
    assert!(findings(&report)[0]["case"]["clock"].is_string());
}
