//! An edit of a suite keeps all that it was not asked to change.

use serde_json::json;

use crate::suites::sample_suite;
use crate::support::Scratch;

const EDITS: [&str; 6] = [
    "suite relabel s plan zebra-id --label x",
    "suite add s --oracle sample --hidden -- -r",
    "suite drop s usage",
    "suite rerecord s --oracle sample-buggy",
    "suite seal s",
    "import s -o s --force",
];

fn with_manual() -> Scratch {
    let scratch = sample_suite();
    scratch.write("manual.md", "# sample\n\nIt counts the keys in lines of text.\n");
    scratch.words("import s -o s --force --docs manual.md").exits(0);
    scratch
}

#[test]
fn every_edit_keeps_the_modes_of_the_files() {
    let scratch = with_manual();
    let modes = "chmod 640 s/hidden.jsonl && chmod 400 s/suite.toml && chmod 660 s/visible.jsonl \
                 && chmod 600 s/docs/manual.md && chmod 700 s/docs";
    scratch.sh(modes).exits(0);
    let modes = || scratch.sh("ls -lR s | cut -c 1-10 | grep -v total").stdout;
    let before = modes();
    for edit in EDITS {
        scratch.sh(&format!("umask 022 && mirrorfuzz {edit}")).exits(0);
        assert_eq!(modes(), before, "{edit}");
    }
}

#[test]
fn every_edit_keeps_comments_and_keys_of_ones_own() {
    let scratch = sample_suite();
    let typed =
        ["# Ours.\nowner = 'lab' # ask first\nformat", "[limits] # tight\nwhy = 'slow laptops'"];
    scratch.edit("s/suite.toml", "format", typed[0]);
    scratch.edit("s/suite.toml", "[limits]", typed[1]);
    scratch.edit("s/hidden.jsonl", "{", r#"{"ticket": {"no": 7.50}, "#);
    scratch.edit("s/visible.jsonl", r#""steps":[{"#, r#""steps":[{"why": "sets up", "#);
    scratch.edit("s/visible.jsonl", r#""expect":{"#, r#""expect":{"seen_by": "me", "#);
    for edit in EDITS.into_iter().chain(["suite relabel s zebra-id --visible"]) {
        scratch.words(edit).exits(0);
        let manifest = scratch.read("s/suite.toml");
        assert!(typed.iter().all(|typed| manifest.contains(typed)), "{edit}:\n{manifest}");
        let rows = [scratch.rows("s/visible.jsonl"), scratch.rows("s/hidden.jsonl")].concat();
        let row = |id: &str| rows.iter().find(|row| row["id"] == id).unwrap();
        assert_eq!(row("zebra-id")["ticket"], json!({"no": 7.5}), "{edit}");
        assert_eq!(row("plan")["steps"][0]["why"], "sets up", "{edit}");
        assert_eq!(row("count")["expect"]["seen_by"], "me", "{edit}");
    }
    scratch.words("score s sample-buggy").exits(0);
}

#[test]
fn every_edit_keeps_added_files_and_sealing_takes_in_the_documents() {
    let scratch = with_manual();
    let added: [(&str, &[u8]); 6] = [
        ("s/docs/main.c", b"int main(void) {}\n"),
        ("s/docs/notes.md~", b"Notes.\n"),
        ("s/docs/notes.md", b"Notes on the sample.\r\n"),
        ("s/docs/more/faq.txt", b"What is a key? The first word of a line.\n"),
        ("s/docs/logo.png", b"\x89PNG\r\n\x1a\n\0\xff"),
        ("s/corpus.jsonl", b"{}\n"),
    ];
    added.iter().for_each(|(name, bytes)| _ = scratch.write(name, bytes));
    for edit in EDITS {
        scratch.words(edit).exits(0);
        for (name, bytes) in added {
            assert_eq!(std::fs::read(scratch.path(name)).unwrap(), bytes, "{edit}");
        }
    }
    scratch.sh("rm s/docs/manual.md && mirrorfuzz suite seal s").exits(0);
    assert_eq!(
        scratch.words("suite show s --json").json()["docs"],
        json!(["more/faq.txt", "notes.md"])
    );
}

#[test]
fn replacing_a_suite_removes_only_what_it_wrote() {
    let scratch = with_manual();
    scratch
        .sh("cp -R s edited && cp -R s linked && mv linked/docs mine && ln -s ../mine linked/docs")
        .exits(0);
    scratch.write("s/docs/notes.md", "Mine.\n");
    scratch.write("edited/docs/manual.md", "Mine.\n");
    for suite in ["s", "edited", "linked"] {
        scratch.words(&format!("import cases.jsonl --oracle sample -o {suite} --force")).exits(0);
    }
    let left = scratch.sh("find s/docs edited/docs mine -type f").stdout;
    assert_eq!(left, "s/docs/notes.md\nedited/docs/manual.md\nmine/manual.md\n");

    scratch.write("notes.md", "Notes on the sample.\n");
    scratch.words("import s -o s --force --docs notes.md").refuses(&["s/docs/notes.md", "move it"]);
    scratch.write("s/corpus.jsonl", "{}\n");
    scratch
        .words("fuzz sample sample -o s --force --runs 16")
        .refuses(&["s/corpus.jsonl", "move it"]);
    assert_eq!(
        [scratch.read("s/docs/notes.md"), scratch.read("s/corpus.jsonl")],
        ["Mine.\n", "{}\n"]
    );
}

#[test]
fn extracting_again_removes_only_the_test_that_was_there() {
    let scratch = sample_suite();
    scratch.words("suite extract s plan -o t").exits(0);
    let added = ["t/bin/my-build", "t/step-1/fix.patch"];
    added.iter().for_each(|name| _ = scratch.write(name, "mine"));
    scratch.words("suite extract s file -o t --force").exits(0);
    scratch.sh("t/run.sh sample").exits(0);
    assert!(!scratch.path("t/step-2").exists() && !scratch.path("t/step-1/stdin").exists());
    scratch.write("t/files/d/more", "mine");
    scratch.words("suite extract s count -o t --force").refuses(&["t/files/d/more", "move it"]);
    assert_eq!([added[0], added[1], "t/files/d/more"].map(|name| scratch.read(name)), ["mine"; 3]);
}

#[test]
fn a_sealed_document_outlasts_the_suite() {
    let scratch = Scratch::new();
    let mint = "mirrorfuzz mint sample -o s --force --runs 100";
    scratch.sh(&format!("{mint} && echo mine >s/docs/mine.md && mirrorfuzz suite seal s")).exits(0);
    scratch.sh(&format!("mirrorfuzz suite relabel s visible --label x && {mint}")).exits(0);
    assert_eq!(scratch.read("s/docs/mine.md"), "mine\n");
    scratch.sh("echo edited >s/docs/manual.md && mirrorfuzz suite seal s").exits(0);
    scratch.sh(mint).exits(2);
    assert_eq!(scratch.read("s/docs/manual.md"), "edited\n");
}

#[test]
fn an_oracle_that_only_complains_records_nothing() {
    let scratch = Scratch::new();
    scratch.sh("mirrorfuzz mint sample -o s --seed 1 --runs 100").exits(0);
    let before = scratch.read("s/visible.jsonl");
    for body in ["echo no java; exit 1", "[ \"$*\" = --help ] && exit; echo no module >&2; exit 1"]
    {
        scratch.write_script("o.sh", &format!("#!/bin/sh\n{body}\n"));
        scratch.sh("mirrorfuzz suite rerecord s --oracle ./o.sh").exits(3);
        assert_eq!(scratch.read("s/visible.jsonl"), before);
    }
}
