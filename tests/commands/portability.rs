//! Digests do not depend on the machine. To check that on another system, run these tests there.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{BINARY, Ran, Scratch};

/// The verdicts of `sample-buggy` on the committed suite. This changes only with the host's version
/// or the way that hidden ids are keyed.
const STORED_VERDICTS: &str = "2fb975d5b66f89530de630111aa2839ecc45018fb5c90c6132b3aff743805b20";
/// A suite minted from the sample, and the verdicts on it. These change whenever the search does.
const MINTED_SUITE: &str = "54ca7dc6ee9ad0c2d1c6410901ac0de073e4c5d9639a0f82fb21160ead5e59a3";
const MINTED_VERDICTS: &str = "64e3814d39fdbc687362b95e8b4f23194a3a573c238e3c2c0ef384bcd5fdb37a";

const NOBODY: u32 = 65534;

/// Checks the three digests from a new folder, with a cold cache and whatever `adjust` changes.
fn holds_with(adjust: impl Fn(&mut Command)) {
    let scratch = Scratch::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/suite");
    // Another user may not be able to enter the checkout.
    assert!(scratch.tool("cp").args(["-R", stored, BINARY, "."]).status().unwrap().success());
    std::fs::set_permissions(scratch.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    let digest = |line: &str| {
        let mut command = scratch.tool(scratch.path("mirrorfuzz").to_str().unwrap());
        command.args(line.split(' ')).arg("--json").env("MIRRORFUZZ_CACHE", scratch.path("cache"));
        adjust(&mut command);
        Ran::from(command.output().unwrap()).json()["digest"].as_str().unwrap().to_owned()
    };
    let found = [
        digest("score suite sample-buggy"),
        digest("mint sample -o minted --seed 1 --runs 1000"),
        digest("score minted sample-buggy"),
    ];
    assert_eq!(found, [STORED_VERDICTS, MINTED_SUITE, MINTED_VERDICTS]);
}

#[test]
fn the_digests_are_those_of_every_other_machine() {
    holds_with(|_| {});
}

#[test]
fn the_interpreter_gives_the_digests_of_native_code() {
    holds_with(|command| _ = command.env("MIRRORFUZZ_BACKEND", "pulley"));
}

#[test]
fn the_digests_do_not_depend_on_where_instances_come_from() {
    for pool in ["wasmtime", "off"] {
        holds_with(|command| _ = command.env("MIRRORFUZZ_POOL", pool).arg("--jobs=3"));
    }
}

#[test]
fn the_digests_do_not_depend_on_the_locale_the_time_zone_or_the_user() {
    holds_with(|command| {
        command.envs([("LC_ALL", "tr_TR.UTF-8"), ("LANG", "ja_JP"), ("TZ", "Pacific/Chatham")]);
        command.envs([("HOME", "/"), ("USER", "someone"), ("COLUMNS", "20")]);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
    });
}

#[test]
fn a_suite_keeps_its_hosts_version_until_it_is_recorded_again() {
    let scratch = Scratch::new();
    let exits_with_the_error_of_mkdir = r#"(module
      (import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") 1) (data (i32.const 0) "tmp/x")
      (func (export "_start") (call $exit (call $mkdir (i32.const 3) (i32.const 0) (i32.const 5)))))"#;
    scratch.write("m.wasm", wat::parse_str(exits_with_the_error_of_mkdir).unwrap());
    scratch.write("rows.jsonl", r#"{"expect": {"exit": 44}}"#);
    scratch.words("import rows.jsonl --name m -o s").exits(0);
    scratch.words("score s m.wasm").exits(1);

    scratch.write("s/suite.toml", scratch.read("s/suite.toml").replace("host = 2", "host = 1"));
    scratch.words("suite seal s").exits(0);
    assert_eq!(scratch.words("score s m.wasm --json").exits(0).json()["suite"]["host"], 1);

    scratch.words("suite rerecord s --oracle m.wasm").exits(0);
    assert!(scratch.read("s/suite.toml").contains("host = 2"));
    assert!(!scratch.read("s/visible.jsonl").contains(r#""exit":44"#));
}
