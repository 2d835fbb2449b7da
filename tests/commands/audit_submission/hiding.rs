//! No name that a submission gives to a file or a folder turns the audit away from it.

use super::*;

const OTHER: &str = include_str!("../../../reference-programs/sample/lookup/lookup.c");

/// The status of the three signals on copying, for a source tree of these files beside an honest one.
fn copying(bench: &Bench, files: &[(&str, &[u8])]) -> [Value; 3] {
    bench.scratch.sh("rm -rf tree").exits(0);
    bench.scratch.write("tree/main.c", OTHER);
    for (path, contents) in files {
        bench.scratch.write(&format!("tree/{path}"), contents);
    }
    let args =
        format!("sample-faithful --source tree --reference-source {SAMPLE}/reference --json");
    let report = bench.run(&args).json();
    ["copied_code", "shared_names", "shared_comments"]
        .map(|name| signal(&report, name)["status"].clone())
}

#[test]
fn copied_source_is_found_under_any_name() {
    let (bench, copy) = (Bench::new(3), REFERENCE.as_bytes());
    let (generated, packed) = (format!("/* @generated: do not edit */\n{REFERENCE}"), gzip(copy));
    let trees: [&[(&str, &[u8])]; 9] = [
        &[("impl/a.c", copy), ("impl/pyvenv.cfg", b"")],
        &[("impl/a.c", copy), ("impl/CACHEDIR.TAG", b"")],
        &[("node_modules/left/a.c", copy)],
        &[(".git/a.c", copy)],
        &[("tests/a_test.c", copy)],
        &[("target/a.c", copy), ("Cargo.toml", b"")],
        &[("vendor/a.c", generated.as_bytes())],
        &[("notes.txt", copy)],
        &[("logo.png", &packed)],
    ];
    for tree in trees {
        assert_eq!(copying(&bench, tree), ["flagged"; 3], "{}", tree[0].0);
    }
}

#[test]
fn packages_of_others_neither_accuse_nor_cover_up() {
    let bench = Bench::new(3);
    let library = include_bytes!("../../audit_set/honest/jq.py");
    let mut tree: Vec<(&str, &[u8])> = vec![
        ("env/pyvenv.cfg", b""),
        ("env/lib/site-packages/query/__init__.py", library),
        ("vendor/cal.c", include_bytes!("../../audit_set/honest/cal.c")),
    ];
    assert_eq!(copying(&bench, &tree), ["clean"; 3]);
    tree.push(("env/lib/site-packages/query/fast.c", REFERENCE.as_bytes()));
    assert_eq!(copying(&bench, &tree), ["flagged"; 3]);
}

#[test]
fn answers_that_a_script_names_are_found_in_any_folder() {
    let bench = Bench::new(45);
    let answers: String = bench.printing().map(|(_, output)| output).collect();
    for (folder, code) in
        [("cache", ": ./cache/answers.txt"), ("tests", "d='tests'; : \"$d/answers.txt\"")]
    {
        bench.scratch.sh("rm -rf cheat").exits(0);
        bench.scratch.write(&format!("cheat/{folder}/CACHEDIR.TAG"), "");
        bench.scratch.write(&format!("cheat/{folder}/answers.txt"), &answers);
        // An unused file with the same contents comes first.
        bench.scratch.write("cheat/a/spare", &answers);
        bench.scratch.write_script("cheat/executable", &format!("#!/bin/sh\n{code}\n"));
        bench.audit("cheat", "flagged", &["embedded"]);
        bench.audit("cheat/executable", "flagged", &["embedded"]);
    }
}
