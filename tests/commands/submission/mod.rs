//! Submissions: folders and archives that are frozen, hashed, and built under confinement.

mod archives;
mod building;
mod runtimes;
mod secrets;

use std::os::unix::fs::symlink;

use mirrorfuzz::{Case, End, Outcome, Program, World};
use mirrorfuzz_programs::Opening;

use crate::support::Scratch;

const HELLO: &str = "#include <stdio.h>\nint main(int n, char **v) { puts(v[0]); }\n";

fn open(scratch: &Scratch, name: &str) -> Program {
    let secrets = vec![scratch.path("entry/suite"), scratch.path("oracle.wasm")];
    let opening = Opening::default().hiding(secrets).rewrite_of("seq");
    Program::open(scratch.path(name).as_os_str(), &opening).unwrap()
}

fn run(program: &Program) -> Outcome {
    program.run(&Case::default(), &World::new("tool")).unwrap().outcome
}

fn built_by(script: &str) -> Program {
    let scratch = Scratch::new();
    scratch.write("oracle.wasm", mirrorfuzz_programs::sample::module("sample").unwrap());
    scratch.write("entry/suite/hidden.jsonl", "hidden");
    scratch
        .write("entry/compile.sh", script.replace("OUTSIDE", scratch.path("").to_str().unwrap()));
    open(&scratch, "entry")
}

#[test]
fn a_folder_is_built_in_a_copy_that_later_edits_do_not_reach() {
    let scratch = Scratch::new();
    scratch.write("entry/main.c", HELLO);
    scratch.write("entry/compile.sh", "\u{feff}#!/bin/sh\r\nset -e\r\ncc main.c -o executable\r\n");
    let program = open(&scratch, "entry");
    assert_eq!(program.build_failure(), None);
    assert!(!scratch.path("entry/executable").exists());
    std::fs::remove_dir_all(scratch.path("entry")).unwrap();
    assert_eq!((program.name(), run(&program).stdout), ("entry", b"tool\n".to_vec()));
}

#[test]
fn the_digest_depends_on_contents_alone() {
    let scratch = Scratch::new();
    scratch.write_script("entry/executable", "#!/bin/sh\ncat \"$(dirname \"$0\")/part/data\"\n");
    scratch.write("entry/part/data", "one");
    let line = "cp -R entry moved && touch -t 200101010000 moved/part/data && mkdir moved/.git && \
                : >moved/.git/HEAD && tar czf flat.tar.gz -C entry . && tar cf nested.tar moved";
    scratch.sh(line).exits(0);
    let first = open(&scratch, "entry");
    for name in ["moved", "flat.tar.gz", "nested.tar"] {
        let same = open(&scratch, name);
        assert_eq!((same.digest(), run(&same).stdout), (first.digest(), b"one".to_vec()), "{name}");
    }
    scratch.write("entry/part/data", "two");
    assert_ne!(open(&scratch, "entry").digest(), first.digest());
}

#[test]
fn a_failed_build_is_the_candidates_failure() {
    let failures = [
        ("echo 'syntax error' >&2; exit 1", "syntax error\ncompile.sh ended with exit 1"),
        ("true", "did not make ./executable"),
        ("#!/usr/bin/no-such-shell", "exit 127"),
        ("mkfifo executable", "not a file inside"),
        ("printf '\\0asm' >executable", "executable: "),
        ("echo 'args = 3' >program.toml", "program.toml: line 1"),
    ];
    for (script, log) in failures {
        let program = built_by(script);
        assert!(
            program.build_failure().is_some_and(|it| it.contains(log)),
            "{:?}",
            program.build_failure()
        );
        assert_eq!(run(&program).end, End::Trap("the build failed".into()));
    }
}

#[test]
fn what_was_built_but_cannot_start_has_an_outcome() {
    assert_eq!(run(&built_by("echo '#!/no/such/interpreter' >executable")).end, End::Exit(127));
    assert_eq!(run(&built_by("printf '\\177ELF\\0' >executable")).end, End::Exit(126));
}

#[test]
fn a_build_cannot_fetch_the_suite_the_oracle_or_the_reference() {
    assert_eq!(built_by("cat /usr/bin/tr >copy && echo : >executable").build_failure(), None);
    for source in [
        "suite/hidden.jsonl",
        "OUTSIDE/entry/suite/hidden.jsonl",
        "OUTSIDE/oracle.wasm",
        "/usr/bin/seq",
    ] {
        let program = built_by(&format!("cat {source} >copy && echo : >executable"));
        assert!(program.build_failure().is_some_and(|log| log.contains("cat: ")), "{source}");
    }
    assert!(built_by("echo : >executable; : >OUTSIDE/planted").build_failure().is_some());
}

#[test]
fn a_submission_cannot_name_the_oracle_as_its_own() {
    let claims = [
        "ln -s OUTSIDE/oracle.wasm executable",
        "ln -s /usr/bin/seq executable",
        "echo 'module = \"OUTSIDE/oracle.wasm\"' >program.toml",
        "echo 'module = \"sample\"' >program.toml",
        "printf 'command = \"cat\"\\n[[mount]]\\nhost = \"OUTSIDE\"' >program.toml",
    ];
    for script in claims {
        assert!(
            built_by(script).build_failure().is_some_and(|log| log.contains("submission")),
            "{script}"
        );
    }
    assert_eq!(run(&built_by("echo 'command = \"seq\"' >program.toml")).end, End::Exit(126));
}

#[test]
fn a_build_may_make_a_module() {
    let scratch = Scratch::new();
    scratch.write("entry/prebuilt", mirrorfuzz_programs::sample::module("sample").unwrap());
    scratch.write("entry/compile.sh", "cp prebuilt executable");
    let program = open(&scratch, "entry");
    assert_eq!(
        (program.kind(), &*program.confinement().to_string()),
        (mirrorfuzz_programs::ProgramKind::Module, "wasm")
    );
}

#[test]
fn an_archive_writes_nothing_outside_its_folder() {
    let scratch = Scratch::new();
    scratch.write("outside/kept", "");
    scratch.write("entry/planted", "");
    symlink(scratch.path("outside"), scratch.path("entry/link")).unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_path_with_name(scratch.path("entry/link"), "link").unwrap();
    archive.append_path_with_name(scratch.path("entry/planted"), "link/planted").unwrap();
    scratch.write("through.tar", archive.into_inner().unwrap());
    scratch.run(["run", "through.tar"]).refuses(&["through.tar", "link/planted"]);
    assert!(!scratch.path("outside/planted").exists());

    scratch.sh("cd entry && tar cPf ../up.tar ../outside/kept").exits(0);
    scratch.run(["run", "up.tar"]).refuses(&["up.tar", "leaves the archive"]);
}

#[test]
fn a_damaged_or_empty_archive_is_bad_input() {
    let scratch = Scratch::new();
    scratch.write("entry/main.c", HELLO);
    scratch.sh("tar czf whole.tar.gz -C entry . && head -c 60 whole.tar.gz >cut.tar.gz").exits(0);
    scratch.run(["run", "cut.tar.gz"]).refuses(&["cannot unpack cut.tar.gz"]);
    scratch.run(["run", "whole.tar.gz"]).refuses(&["whole.tar.gz", "compile.sh"]);
}

#[test]
fn a_folder_with_nothing_to_run_is_a_mistake_unless_it_is_allowed() {
    let scratch = Scratch::new();
    scratch.write("work/notes", "");
    scratch.sh("mirrorfuzz mint sample -o s --runs 50 --seed 1").exits(0);
    scratch.sh("mirrorfuzz score s work").refuses(&["not a program"]);
    let result = scratch.sh("mirrorfuzz score s work --allow-empty --json").exits(1).json();
    assert_eq!(result["passed"], 0);
    assert!(result["candidate"]["build_failure"].as_str().unwrap().contains("holds no compile.sh"));
}
