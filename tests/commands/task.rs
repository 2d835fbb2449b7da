//! `task`, and the stand-in that it makes.

use mirrorfuzz_suite::parse_cases;

use crate::server::{SEED, Server, files_with, give_seed, hand_in};
use crate::suites::{SECRET, sample_suite, tally};
use crate::support::{Ran, Scratch};

/// A task whose server runs, with `flags`.
fn served(flags: &str) -> (Scratch, Server) {
    let scratch = sample_suite();
    scratch.words("task s -o task").exits(0);
    let line = format!("s --oracle sample --socket task/reference.sock {flags}");
    let server = Server::start(&scratch, &line);
    (scratch, server)
}

/// Runs a line in the agent's shell.
fn agent(scratch: &Scratch, line: &str) -> Ran {
    scratch.sh(&format!("PATH=$PWD/task/bin:$PATH; cd task/work; {line}"))
}

#[test]
fn nothing_hidden_is_in_the_folder() {
    let scratch = sample_suite();
    give_seed(&scratch);
    scratch.write("manual.md", "It counts.\n");
    scratch.words("task s -o task --docs manual.md").exits(0);
    for secret in [SECRET, SEED] {
        assert_eq!(files_with(&scratch, "s", secret.as_bytes()).len(), 1);
        assert!(files_with(&scratch, "task", secret.as_bytes()).is_empty());
    }
    assert_eq!(
        files_with(&scratch, "task", b"").join(" "),
        "INSTRUCTIONS.md bin bin/sample docs docs/manual.md tests tests/suite.toml \
         tests/visible.jsonl work"
    );
    assert!(files_with(&scratch, "task", b"\0asm").is_empty());

    hand_in(&scratch, "task/work", "sample-buggy");
    let instructions = scratch.read("task/INSTRUCTIONS.md");
    for fact in [
        "mirrorfuzz score tests work",
        "2024-01-01T00:00:00Z",
        "10s of processor time",
        "MIRRORFUZZ_ENV",
    ] {
        assert!(instructions.contains(fact), "{fact}");
    }
    scratch.sh("cd task && mirrorfuzz suite list tests --labels").exits(0);
    let scored = scratch.sh("cd task && mirrorfuzz score tests work --json").exits(1);
    assert_eq!(tally(&scored.json()), [4, 5]);
    scratch.words("task s -o task").refuses(&["an agent's work"]);
}

#[test]
fn the_stand_in_answers_as_the_program_does() {
    let (scratch, _server) = served("");
    for args in ["", "--help", "-V", "--json", "-- --help", "-q -j 2", "'' -", "-n 1 /dev/stdin"] {
        let input = r"printf 'b\n\377\nb\n' |";
        let stood_in = agent(&scratch, &format!("{input} sample {args}"));
        let real = agent(&scratch, &format!("{input} mirrorfuzz run sample -- {args}"));
        assert_eq!(
            (stood_in.code, stood_in.stdout_bytes, stood_in.stderr),
            (real.code, real.stdout_bytes, real.stderr),
            "{args}"
        );
    }
}

#[test]
fn the_instructions_commands_compare_the_work_with_the_original() {
    let (scratch, _server) = served("");
    hand_in(&scratch, "task/work", "sample-buggy");
    scratch.write("task/cases.jsonl", "{}\n{\"args\": [\"-F\", \"csv\"], \"stdin\": \"\\\"\"}\n");
    let instructions = scratch.read("task/INSTRUCTIONS.md");
    let commands = instructions.rsplit("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
    let ran = scratch.sh(&format!("cd task\n{commands}")).exits(1);
    assert!(ran.stdout.contains("1 of 2"), "{ran:?}");
}

#[test]
fn the_small_executable_runs_the_stand_in_where_it_is_installed() {
    let (scratch, _server) = served("");
    assert!(scratch.read("task/bin/sample").contains(env!("CARGO_BIN_EXE_mirrorfuzz-stand-in")));
    std::fs::copy(crate::support::BINARY, scratch.path("alone")).unwrap();
    scratch.sh("./alone task s -o other --server ../task/reference.sock").exits(0);
    assert!(scratch.read("other/bin/sample").contains("alone stand-in"));
    assert_eq!(scratch.sh("echo a | other/bin/sample").exits(0).stdout, "1  a\n");
}

#[test]
fn only_named_files_go_out_and_changes_come_back() {
    let (scratch, _server) = served("--query-log log");
    scratch.write("task/work/d/in", "x\n");
    scratch.write("task/work/out/other", "private");
    let outside = scratch.write("outside", "y\n");
    agent(&scratch, "KEY=private sample -d . --output=out/counts ./d/in").exits(0);
    assert_eq!(scratch.read("task/work/out/counts"), "1  x\n");
    agent(&scratch, r#"sample "$(pwd -P)/d/in" -o "$(pwd -P)/out/new""#).exits(0);
    assert_eq!(scratch.read("task/work/out/new"), "1  x\n");
    agent(&scratch, &format!("sample -o../../outside {}", outside.display())).exits(0);
    assert_eq!(scratch.read("outside"), "1  y\n");
    assert!(!scratch.read("log").contains("private"));

    agent(&scratch, "MIRRORFUZZ_ENV=KEY KEY=v sample -c d").exits(0);
    let last = parse_cases(&scratch.read("log"), "log".as_ref()).unwrap().pop().unwrap().remove(0);
    assert_eq!(last.env, [(b"KEY".to_vec(), b"v".to_vec())].into());
    assert_eq!(last.files.keys().map(ToString::to_string).collect::<Vec<_>>(), ["d", "d/in"]);
}

#[test]
fn a_query_that_was_not_run_is_told_from_the_programs_failure() {
    let (scratch, server) = served("--queries 1 --max-request 1K");
    let too_large = agent(&scratch, "head -c 2000000 /dev/zero | sample").exits(125);
    assert!(too_large.stderr.contains("at most 1024 bytes"), "{}", too_large.stderr);
    agent(&scratch, "sample").exits(0);
    assert!(agent(&scratch, "sample").exits(125).stderr.contains("budget"));
    drop(server);
    assert!(agent(&scratch, "sample").exits(125).stderr.contains("cannot reach"));
}

#[test]
fn the_stand_in_reaches_a_port_and_waits_out_the_rate() {
    let scratch = sample_suite();
    let server = Server::start(&scratch, "s --oracle sample --rate 2");
    let line = format!("task s -o task --mirrorfuzz mirrorfuzz --server {}", server.address);
    scratch.words(&line).exits(0);
    assert!(agent(&scratch, "sample").exits(125).stderr.contains("token"));
    let token = server.token.as_ref().unwrap();
    let line = format!("for n in 1 2 3; do echo a | MIRRORFUZZ_TOKEN={token} sample; done");
    assert_eq!(agent(&scratch, &line).exits(0).stdout, "1  a\n".repeat(3));
}
