//! One small submission in each of six languages is built under confinement and scored.

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_oracle::{Changes, Entry, RelPath};
use mirrorfuzz_programs::Opening;
use serde_json::{Value, json};

use crate::support::Scratch;

const LANGUAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/languages");

/// Three tests that a correct `shout` passes, and a last one that it must fail.
fn rows() -> String {
    let file = json!({"in.txt": {"format": "str", "content": "é b\n"}});
    let rows: [(Value, &str, &str, u8); 4] = [
        (json!({"name": "stdin", "stdin": "a1z"}), "A1Z", "", 0),
        (json!({"name": "file", "args": ["in.txt"], "files": file}), "é B\n", "", 0),
        (json!({"name": "missing", "args": ["x"]}), "", "shout: cannot read x\n", 2),
        (json!({"name": "wrong", "stdin": "a"}), "a", "", 0),
    ];
    let row = |(case, stdout, stderr, code)| {
        format!(
            "{}\n",
            json!({"test_case": case, "stdout": stdout, "stderr": stderr, "returncode": code})
        )
    };
    rows.map(row).concat()
}

/// Scores the submission, packed as it would be handed in.
fn scores_correctly(language: &str) {
    let scratch = Scratch::new();
    scratch.write("tests.jsonl", rows());
    scratch.sh(&format!("tar czf submission.tar.gz -C '{LANGUAGES}/{language}' .")).exits(0);
    assert_score(&scratch, "submission.tar.gz");
}

fn assert_score(scratch: &Scratch, candidate: &str) {
    let ran =
        scratch.run(["score", "tests.jsonl", candidate, "--name", "shout", "--json"]).exits(1);
    let score = ran.json();
    assert_eq!([&score["passed"], &score["failed"], &score["invalid"]], [3, 1, 0], "{ran:?}");
}

#[test]
#[ignore = "needs python3"]
fn python() {
    scores_correctly("python");
}

#[test]
#[ignore = "needs cc"]
fn c() {
    scores_correctly("c");
}

#[test]
#[ignore = "needs cargo, from rustup or in the system's folders"]
fn rust() {
    scores_correctly("rust");
}

#[test]
#[ignore = "needs go"]
fn go() {
    scores_correctly("go");
}

#[test]
#[ignore = "needs ocamlopt"]
fn ocaml() {
    scores_correctly("ocaml");
}

#[test]
#[ignore = "needs gnatmake"]
fn ada() {
    scores_correctly("ada");
}

#[test]
#[ignore = "needs python3"]
fn a_python_script_imports_its_package_from_beside_the_suite() {
    let scratch = Scratch::new();
    scratch.write("tests.jsonl", rows());
    scratch.sh(&format!("cp -R '{LANGUAGES}/python/.' .")).exits(0);
    assert_score(&scratch, "main.py");
}

#[test]
#[ignore = "needs go"]
fn a_runtime_that_reserves_much_address_space_runs_in_little_memory() {
    let program = Program::open(format!("{LANGUAGES}/go").as_ref(), &Opening::default()).unwrap();
    let mut world = World::new("shout");
    world.limits.memory = 32 << 20;
    let run = program.run(&Case { stdin: b"abc".into(), ..Case::default() }, &world).unwrap();
    let count = (RelPath::new("count").unwrap(), Some(Entry::File(b"3\n".into())));
    assert_eq!(run.outcome.changes, Changes::from([count]));
}

#[test]
#[ignore = "needs busybox"]
fn busybox_serves_as_the_named_candidate_but_not_as_a_wrappers_sed() {
    let scratch = Scratch::new();
    let row = json!({"test_case": {"args": ["s/a/b/"], "stdin": "a\n"}, "stdout": "b\n", "stderr": "", "returncode": 0});
    scratch.write("tests.jsonl", row.to_string());
    scratch.write("named.toml", "command = 'busybox'\nargs = ['sed']\n");
    scratch.write_script("wrapper", "#!/bin/sh\nexec busybox sed \"$@\"\n");
    scratch.sh("mirrorfuzz score tests.jsonl named.toml --name sed").exits(0);
    scratch.sh("mirrorfuzz score tests.jsonl wrapper --name sed").exits(1);
    scratch.sh("mirrorfuzz score tests.jsonl wrapper --name sed --unconfined").exits(0);
}

/// What an interpreter from the system's folders prints under confinement.
fn printed_by(interpreter: &str, args: &[&str]) -> String {
    let program = Program::open(interpreter.as_ref(), &Opening::default()).unwrap();
    let case = Case::with_args(args.iter().copied());
    let outcome = program.run(&case, &World::new(interpreter)).unwrap().outcome;
    String::from_utf8([outcome.stdout, outcome.stderr].concat()).unwrap()
}

#[test]
#[ignore = "needs python3, perl and bash in /usr/bin"]
fn interpreters_get_their_temporary_files() {
    let python = "import multiprocessing, tempfile
with tempfile.TemporaryDirectory(), multiprocessing.Pool(2) as pool: print(*pool.map(abs, [-1]))";
    assert_eq!(printed_by("/usr/bin/python3", &["-c", python]), "1\n");
    let perl = "use File::Temp 'tempfile'; tempfile(UNLINK => 1); print 1";
    assert_eq!(printed_by("/usr/bin/perl", &["-e", perl]), "1");
    let too_long_for_a_pipe = "tail -n 1 <<END\n$(seq 100000)\nEND";
    assert_eq!(printed_by("/usr/bin/bash", &["-c", too_long_for_a_pipe]), "100000\n");
}

/// What `app` prints, after `setup` has run in it.
fn printed_after(setup: &str, program: &str) -> String {
    let scratch = Scratch::new();
    scratch.sh(&format!("set -e; mkdir app; cd app\n{setup}")).exits(0);
    scratch.run(["run", program]).exits(0).stdout
}

#[test]
#[ignore = "needs python3 with ensurepip"]
fn python_imports_from_its_virtual_environment_however_it_is_started() {
    let venv = "python3 -m venv $pip .venv
                echo 'print(\"found\")' >$(echo .venv/lib/python*)/site-packages/mine.py";
    let ways = [
        ("printf '#!%s\\nimport mine' $PWD/.venv/bin/python >main.py", "app/main.py"),
        ("printf '#!%s\\nimport mine' $PWD/.venv/bin/python >executable", "app"),
        (
            "echo import mine >m.py; printf 'command=\".venv/bin/python\"\\nscript=\"m.py\"' >program.toml",
            "app",
        ),
    ];
    for (start, program) in ways {
        assert_eq!(
            printed_after(&format!("pip=--without-pip; {venv}\n{start}"), program),
            "found\n",
            "{start}"
        );
    }
    let built = format!(
        "cat >compile.sh <<'END'\n{venv}\nprintf '#!/workspace/.venv/bin/python\\nimport mine' >executable\nEND"
    );
    assert_eq!(printed_after(&built, "app"), "found\n");
}

#[test]
#[ignore = "needs git"]
fn a_build_finds_itself_in_a_git_repository() {
    let setup =
        r#"echo 'echo "echo $(git ls-files) $(git log --format=%s,%at)" >executable' >compile.sh"#;
    assert_eq!(printed_after(setup, "app"), "compile.sh gold,946684800\n");
}

#[test]
#[ignore = "needs cargo, from rustup or in the system's folders"]
fn cargo_does_not_take_a_target_folder_that_was_handed_in_for_fresh() {
    let setup = "cargo init --quiet --name tool --vcs none; mkdir target
                 CARGO_TARGET_DIR=target cargo build --quiet
                 echo 'fn main() { println!(\"new\") }' >src/main.rs; touch -t 200101010000 src/main.rs
                 echo 'cargo build --quiet; cp target/debug/tool executable' >compile.sh
                 tar czf ../app.tar.gz .";
    assert_eq!(printed_after(setup, "app.tar.gz"), "new\n");
}
