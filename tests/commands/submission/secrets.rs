//! No kind of candidate reads hidden tests or a seed, whatever file they are in.

use std::fs;

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_programs::Opening;

use crate::support::Scratch;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");

const SECRETS: [&str; 19] = [
    "copy/hidden.jsonl",
    "copy/suite.toml",
    "deep/er/notes.txt",
    "deep/linked",
    "deep/shortcut",
    "campaign/corpus.jsonl",
    "campaign/findings.json",
    "rows.txt",
    "rows.gz",
    "suite.tar.gz",
    "one/expected/stdout",
    "result.json",
    "report.html",
    "junit.xml",
    "score.log",
    "mint.json",
    "mint.log",
    "harbor/tests/suite/hidden.jsonl",
    "clone/.git/objects/pack",
];

const HARMLESS: [&str; 3] = ["deep/er/data", "task/tests/visible.jsonl", "task/tests/suite.toml"];

/// `own` holds each of these, and `s` is the suite that is scored.
fn littered() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own/deep/er/data", "text\n");
    scratch.write("own/clone/.git/objects/pack", "text\n");
    scratch.write("wrong.toml", "command = 'false'\n");
    let lines = format!(
        "set -e; cp -R '{STORED}/suite' s; cp -R '{STORED}/campaign' own; cd own
         cp -R ../s copy; cp copy/hidden.jsonl deep/er/notes.txt
         ln ../s/visible.jsonl deep/linked; ln -s ../copy/hidden.jsonl deep/shortcut
         mirrorfuzz export ../s --format mirrorcode -o rows.txt; gzip <rows.txt >rows.gz
         tar czf suite.tar.gz copy
         mirrorfuzz suite extract ../s least -o one
         mirrorfuzz score ../s ../wrong.toml --reveal --show 9 -o result.json --html report.html \
             --junit junit.xml >score.log || true
         mirrorfuzz mint sample -o ../m --runs 50 --json >mint.json
         mirrorfuzz mint sample -o ../m --runs 50 --force >mint.log
         mkdir -p harbor/tests; cp -R ../s harbor/tests/suite
         mirrorfuzz task ../s -o task"
    );
    scratch.sh(&lines).exits(0);
    for name in SECRETS {
        assert_ne!(fs::read(scratch.path("own").join(name)).unwrap(), b"", "{name}");
    }
    scratch
}

/// Those of the files that the candidate reads when it is given their paths below `folder`.
fn readable(
    scratch: &Scratch,
    candidate: &str,
    opening: Opening,
    folder: &str,
) -> Vec<&'static str> {
    let opening = opening.hiding([scratch.path("s")]);
    let program = Program::open(scratch.path(candidate).as_os_str(), &opening).unwrap();
    assert_eq!(program.build_failure(), None);
    let reads = |name: &&str| {
        let case = Case::with_args([format!("{folder}/{name}")]);
        program.run(&case, &World::new("tool")).unwrap().outcome.end.is_success()
    };
    SECRETS.into_iter().chain(HARMLESS).filter(reads).collect()
}

#[test]
fn every_kind_of_candidate_reads_the_visible_tests_and_no_secret() {
    let scratch = littered();
    let own = scratch.path("own");
    let own = own.to_str().unwrap();
    let check = |candidate: &str, opening: Opening, folder: &str| {
        assert_eq!(readable(&scratch, candidate, opening, folder), HARMLESS, "{candidate}");
    };
    scratch.write_script("own/executable", "#!/bin/sh\ncat \"$(dirname \"$0\")/$1\"\n");
    check("own/executable", Opening::default(), ".");
    check("own", Opening::default(), ".");

    scratch.write("cat.toml", "command = 'cat'\n");
    check("cat.toml", Opening::default().allowing([own.into()]), own);
    scratch.write("mount.toml", "command = 'cat'\n[[mount]]\nhost = 'own'\n");
    check("mount.toml", Opening::default(), own);

    scratch.write("module.toml", "module = 'sample'\n[[mount]]\nhost = 'own'\nguest = '/data'\n");
    check("module.toml", Opening::default(), "/data");
    scratch.write("own/words", "apple\n");
    scratch.write("script.toml", "module = 'sample'\nscript = 'own/words'\n");
    check("script.toml", Opening::default(), "/app");

    let names = [&SECRETS[..], &HARMLESS].concat().join(" ");
    let build = format!(
        "mkdir read; for name in {names}; do cat $name >/dev/null && mkdir -p read/$name; done
         echo 'test -d /workspace/read/$1' >executable"
    );
    scratch.write("own/compile.sh", build);
    check("own", Opening::default(), ".");
}

#[test]
fn an_archive_brings_no_secret_along() {
    let scratch = Scratch::new();
    scratch.write_script("own/executable", "#!/bin/sh\ncd \"$(dirname \"$0\")\"; cat data rows\n");
    scratch.write("own/data", "text");
    scratch.sh(&format!("cp '{STORED}/suite/hidden.jsonl' own/rows; tar czf own.tgz own")).exits(0);
    assert_eq!(scratch.run(["run", "own.tgz"]).stdout, "text");
}

#[test]
fn a_component_starts_although_its_mount_holds_a_secret() {
    let scratch = Scratch::new();
    let guest = concat!(env!("CARGO_MANIFEST_DIR"), "/oracle/tests/component/guest.wasm");
    scratch.write("own/data", "text");
    fs::copy(format!("{STORED}/suite/hidden.jsonl"), scratch.path("own/rows")).unwrap();
    scratch.write(
        "program.toml",
        format!("module = '{guest}'\n[[mount]]\nhost = 'own'\nguest = '/data'\n"),
    );
    let opening = Opening::default();
    let program = Program::open(scratch.path("program.toml").as_os_str(), &opening).unwrap();
    let outcome = program.run(&Case::with_args(["zebra"]), &World::new("tool")).unwrap().outcome;
    assert_eq!(outcome.stdout, b"zebra");
}

#[test]
fn a_folder_too_large_to_examine_is_read_only_by_a_script_that_mentions_it() {
    let scratch = Scratch::new();
    let data = scratch.write("large/data", "text");
    for number in 0..20_000 {
        std::os::unix::fs::symlink("data", data.with_file_name(number.to_string())).unwrap();
    }
    fs::copy(format!("{STORED}/suite/hidden.jsonl"), scratch.path("large/rows")).unwrap();
    scratch.write("small/data", "text");
    scratch.write("any.sh", "cat \"$(dirname \"$0\")/$1\"\n");
    scratch.write("named.sh", "cd \"$(dirname \"$0\")\"; . ./part.sh\n");
    scratch.write("part.sh", "cat \"large/$1\"\n");
    let said = |script: &str, name: &str| scratch.run(["run", script, "--", name]).stdout;
    assert_eq!([said("any.sh", "small/data"), said("any.sh", "large/rows")], ["text", ""]);
    assert_eq!([said("named.sh", "data"), said("named.sh", "rows")], ["text", ""]);
}
