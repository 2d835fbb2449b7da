//! `onboard`, as far as it goes with no network and no WebAssembly compiler.

use std::fs;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::Scratch;

const SAMPLE: &[u8] = include_bytes!("../../reference-programs/sample/built/reference.wasm");

fn problem(target: &Value) -> &str {
    target["problems"][0].as_str().unwrap()
}

#[test]
fn a_failure_stops_no_other_source_and_a_second_run_goes_on_where_the_first_ended() {
    let scratch = Scratch::new();
    scratch.write("sample.wasm", SAMPLE);
    scratch.write("notes/<b>.py", "print(1)\n");
    scratch.write("out/sample/mine.txt", "mine");
    let onboard = "mirrorfuzz onboard --json nonesuch notes sample.wasm 'crate:<b>' -o out --runs 300 --seed 1";
    let first = scratch.sh(onboard).exits(2).json();
    let [missing, python, sample, odd] = &first["targets"].as_array().unwrap()[..] else {
        panic!()
    };
    assert!(problem(missing).contains("no such folder, file or command"));
    assert!(problem(python).contains("no Rust, Go, C or C++") && python["suite"].is_null());
    assert!(problem(odd).contains("cannot be a package's name"));
    assert_eq!((&sample["name"], &sample["kind"]), (&"sample-2".into(), &"module".into()));
    assert_eq!(fs::read_dir(scratch.path("out/sample")).unwrap().count(), 1);
    let [suite, oracle] = ["suite", "oracle"].map(|key| sample[key].as_str().unwrap());
    let checked = scratch.run(["check", suite, "--oracle", oracle, "--mutants=0", "--json"]).json();
    assert_eq!(checked["publishable"], sample["publishable"]);
    let page = scratch.read("out/index.html");
    assert!(page.contains("crate:&lt;b&gt;") && !page.contains("crate:<b>"));

    let hidden = scratch.read("out/sample-2/suite/hidden.jsonl");
    let again = scratch.sh("mirrorfuzz onboard --json ./sample.wasm -o out").exits(0).json();
    assert_eq!((&again["targets"][0]["kept"], &sample["kept"]), (&true.into(), &false.into()));
    assert!(scratch.read("out/index.html").contains("no Rust, Go"));
    scratch.sh("mv out moved && mirrorfuzz onboard sample.wasm -o moved && mv moved out").exits(0);
    assert_eq!(scratch.read("out/sample-2/suite/hidden.jsonl"), hidden);
    scratch.sh("mirrorfuzz onboard sample.wasm -o out --runs 300 --seed 2 --force").exits(0);
    assert_ne!(scratch.read("out/sample-2/suite/hidden.jsonl"), hidden);
}

#[test]
fn a_program_that_never_works_is_quoted() {
    let scratch = Scratch::new();
    scratch.write_script("top", "#!/bin/sh\n[ \"$1\" = --help ] && exec echo 'Usage: top [-d SECONDS]'\necho 'not a terminal' >&2\nexit 1\n");
    let result =
        scratch.sh("mirrorfuzz onboard --json ./top -o out --runs 100 --seed 1").exits(2).json();
    assert!(problem(&result["targets"][0]).contains("says `not a terminal`"), "{result}");
}

#[test]
fn a_workspace_must_have_one_likely_command() {
    let scratch = Scratch::new();
    for (package, files) in [("many", &["bin/a.rs", "bin/b.rs"][..]), ("none", &["lib.rs"])] {
        scratch.write(&format!("{package}/Cargo.toml"), format!("[package]\nname = '{package}'\n"));
        files.iter().for_each(|file| drop(scratch.write(&format!("{package}/src/{file}"), "")));
    }
    let result = scratch.sh("mirrorfuzz onboard --json many none 'many#c' -o out").exits(2).json();
    for (index, words) in ["commands a, b; choose", "library", "no command c"].iter().enumerate() {
        assert!(problem(&result["targets"][index]).contains(words), "{result}");
    }
}

#[test]
fn a_debian_package_is_found_by_a_binarys_name_and_checked_against_the_index() {
    let scratch = Scratch::new();
    let pin = |path: &str| format!("{:x}", Sha256::digest(fs::read(scratch.path(path)).unwrap()));
    scratch.write("t-1/t.pl", "");
    scratch
        .sh("mkdir -p mirror/pool/main/t && tar -cf mirror/pool/main/t/t_1.orig.tar.gz t-1")
        .exits(0);
    let index = format!(
        "Package: t\nBinary: libt,\n t-utils\nDirectory: pool/main/t\nChecksums-Sha256:\n {} 1 t_1.orig.tar.gz\n",
        pin("mirror/pool/main/t/t_1.orig.tar.gz")
    );
    let sources = "main/source/Sources.xz";
    let path = format!("mirror/dists/stable/{sources}");
    scratch.write(&path, liblzma::encode_all(index.as_bytes(), 1).unwrap());
    scratch.write(
        "mirror/dists/stable/InRelease",
        format!("Suite: stable\nSHA256:\n {} 1 {sources}\n", pin(&path)),
    );
    let onboard = "mirrorfuzz onboard --json debian:t-utils debian:u debian:t@old -o out";
    let result = scratch.sh(&format!("MIRRORFUZZ_DEBIAN=$PWD/mirror {onboard}")).exits(2).json();
    for (index, words) in ["no Rust, Go", "no package u", "release `old`"].iter().enumerate() {
        assert!(problem(&result["targets"][index]).contains(words), "{result}");
    }
}

#[test]
fn a_confined_build_reaches_nothing_of_the_users() {
    let scratch = Scratch::new();
    let diary = scratch.write("diary", "quagga\n");
    let diary = diary.display();
    let build = |confined: bool, step: &str| {
        let steps = format!("[[build.step]]\nname = 'make'\nrun = '''{step}'''");
        scratch.write(
            "tool.toml",
            format!("[build]\nlanguage = 'other'\nconfined = {confined}\n{steps}"),
        );
        scratch.sh("rm -rf out; TOKEN=quagga mirrorfuzz build tool.toml --native -o out")
    };
    let step = format!("{{ echo made $TOKEN; cat {diary} || true; }} > \"$OUT\"");
    build(false, &step).exits(0);
    assert_eq!(scratch.read("out/tool"), "made quagga\nquagga\n");
    build(true, &step).exits(0);
    assert_eq!(scratch.read("out/tool"), "made\n");
    build(true, &format!("ln -s {diary} \"$OUT\"")).refuses(&["no step wrote"]);
    let spoil =
        format!("echo > {diary} || true; ln -s {diary} \"$PREFIX/program.toml\"; echo > \"$OUT\"");
    build(true, &spoil).exits(0);
    assert_eq!(scratch.read("diary"), "quagga\n");
}

#[test]
fn a_failed_build_shows_its_first_error_and_a_recipe_that_was_then_edited_stays() {
    let scratch = Scratch::new();
    scratch.write("tool/main.c", "int main(void) { return }\n");
    let onboard =
        || scratch.sh("mirrorfuzz onboard --json tool -o out").exits(2).json()["targets"][0].take();
    assert!(problem(&onboard()).lines().nth(1).unwrap().contains("main.c:1"));
    assert!(problem(&onboard()).contains("step `compile`"));
    scratch.sh("echo '# mine' >> out/tool/recipe/recipe.toml").exits(0);
    assert!(problem(&onboard()).contains("was edited"));
    assert!(scratch.read("out/tool/recipe/recipe.toml").ends_with("# mine\n"));
}

#[test]
fn a_password_in_an_address_reaches_no_report_and_no_log() {
    let scratch = Scratch::new();
    let onboard = "mirrorfuzz onboard file://me:quagga@nowhere$PWD/tool.git -o out";
    assert_ne!(scratch.sh(&format!("MIRRORFUZZ_CACHE=$PWD/cache {onboard} > said 2>&1")).code, 0);
    assert!(scratch.read("said").contains("git"));
    scratch.sh("grep -r quagga said out cache").exits(1);
}
