//! `export --format harbor`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::server::{SEED, Server, files_with, give_seed, hand_in};
use crate::suites::{SECRET, sample_suite};
use crate::support::{BINARY, Scratch};

/// A script stands for the executable, which is large and holds the sample.
const EXPORT: &str = "export s --format harbor --oracle sample --mirrorfuzz small -o h";

fn exported() -> Scratch {
    let scratch = sample_suite();
    give_seed(&scratch);
    scratch.write_script("small", &format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"));
    scratch.words(EXPORT).exits(0);
    scratch
}

fn mode(scratch: &Scratch, name: &str) -> u32 {
    scratch.path(name).metadata().unwrap().permissions().mode() & 0o777
}

/// The reward that the verifier gives to what is in `app`, if any.
fn reward(scratch: &Scratch, settings: &str) -> Option<Value> {
    let line = format!("{settings} MIRRORFUZZ_WORK=app/work MIRRORFUZZ_LOGS=logs h/tests/test.sh");
    let succeeded = scratch.sh(&line).code == 0;
    assert_eq!(scratch.path("logs/reward.txt").exists(), succeeded);
    succeeded
        .then(|| serde_json::from_str::<Value>(&scratch.read("logs/reward.json")).unwrap())
        .map(|rewards| rewards["reward"].clone())
}

#[test]
fn each_container_gets_only_what_it_needs() {
    let scratch = exported();
    assert_eq!(files_with(&scratch, "h", SECRET.as_bytes()), ["tests/suite/hidden.jsonl"]);
    assert_eq!(files_with(&scratch, "h", b"\0asm"), ["environment/reference/oracle.wasm"]);
    assert!(files_with(&scratch, "h", SEED.as_bytes()).is_empty());
    let manifest: toml::Table = scratch.read("h/task.toml").parse().unwrap();
    assert_eq!(manifest["verifier"]["environment_mode"].as_str(), Some("separate"));

    let reference = "h/environment/reference";
    let line = format!("{reference}/suite --oracle {reference}/oracle.wasm --socket socket");
    let _server = Server::start(&scratch, &line);
    let ask = "echo a | MIRRORFUZZ_SERVER=socket mirrorfuzz stand-in h/environment/task/bin/sample";
    assert_eq!(scratch.sh(ask).exits(0).stdout, "1  a\n");
}

#[test]
fn the_verifier_rewards_only_a_solve_and_is_silent_without_a_verdict() {
    let scratch = exported();
    let verify = || scratch.sh("MIRRORFUZZ_WORK=work MIRRORFUZZ_LOGS=logs h/tests/test.sh");
    let rewards = || {
        verify().exits(0);
        let rewards: Value = serde_json::from_str(&scratch.read("logs/reward.json")).unwrap();
        assert_eq!(scratch.read("logs/reward.txt"), format!("{}\n", rewards["reward"]));
        rewards
    };
    scratch.write("work/notes", "");
    assert_eq!(rewards(), json!({"reward": 0, "pass_rate": 0}));
    hand_in(&scratch, "work", "sample-buggy");
    assert_eq!(rewards(), json!({"reward": 0, "pass_rate": 0.666667}));
    hand_in(&scratch, "work", "sample-faithful");
    assert_eq!(rewards(), json!({"reward": 1, "pass_rate": 1.0}));

    scratch.write("h/tests/suite/hidden.jsonl", "");
    verify().exits(2);
    assert!(!scratch.path("logs/reward.txt").exists());
}

#[test]
fn only_force_replaces_and_only_an_export() {
    let scratch = exported();
    scratch.words(EXPORT).refuses(&["--force"]);
    scratch.words("export s --format harbor --mirrorfuzz small -o h --force").exits(0);
    assert!(!scratch.path("h/environment/reference").exists());
    scratch.words("export s --format harbor -o s --force").refuses(&["not an export"]);
    scratch.words("export s --format harbor --oracle sample-buggy -o new").refuses(&["oracle"]);
}

#[test]
fn no_phase_has_a_network_and_no_installer_meets_the_stand_in() {
    let scratch = exported();
    let manifest: toml::Table = scratch.read("h/task.toml").parse().unwrap();
    let verifier = &manifest["verifier"];
    for table in [&manifest["environment"], &manifest["agent"], verifier, &verifier["environment"]]
    {
        assert_eq!(table["network_mode"].as_str(), Some("no-network"));
    }
    assert!(!scratch.read("h/environment/Dockerfile").contains("PATH="));
}

#[test]
fn other_users_cannot_read_the_hidden_tests_or_the_oracle() {
    let scratch = exported();
    for secret in
        ["tests/suite/hidden.jsonl", "tests/suite/suite.toml", "environment/reference/oracle.wasm"]
    {
        assert_eq!(mode(&scratch, &format!("h/{secret}")), 0o600, "{secret}");
    }
}

#[test]
fn images_are_for_the_platform_of_the_executable() {
    let scratch = sample_suite();
    let elf = |system: u8, machine: u8| {
        [&b"\x7fELF\x02\x01\x01"[..], &[system], &[0; 10], &[machine, 0]].concat()
    };
    let (mach_o, freebsd, mips) = (b"\xcf\xfa\xed\xfe".repeat(9), elf(9, 62), elf(0, 8));
    for foreign in [mach_o, freebsd, mips, b"MZ".to_vec()] {
        scratch.write("small", foreign);
        scratch.words(EXPORT).refuses(&["not a Linux executable", "--mirrorfuzz"]);
        assert!(!scratch.path("h").exists());
    }
    scratch.write("small", elf(0, 183));
    scratch.words(EXPORT).exits(0);
    assert_eq!(files_with(&scratch, "h", b"FROM --platform=linux/arm64 ").len(), 4);
}

#[test]
fn work_that_the_harness_lost_gets_no_reward() {
    let scratch = exported();
    assert_eq!(reward(&scratch, ""), None);
    hand_in(&scratch, "app/work", "sample-faithful");
    scratch
        .sh("MIRRORFUZZ_WORK=app/work sh h/environment/collector/pack.sh && rm -r app/work")
        .exits(0);
    assert_eq!(reward(&scratch, ""), Some(json!(1)));
    let archive = std::fs::read(scratch.path("app/work.tar.gz")).unwrap();
    scratch.write("app/work.tar.gz", &archive[..archive.len() / 2]);
    assert_eq!(reward(&scratch, ""), None);
}

#[test]
fn an_agent_cannot_turn_its_failure_into_no_reward() {
    let scratch = exported();
    let leavings =
        ["mkdir work", "true", "ln -s ../h/tests/suite work", "mkdir work; mkfifo work/executable"];
    for leaving in leavings {
        scratch.sh(&format!("rm -rf app; mkdir app; cd app; {leaving}")).exits(0);
        scratch.sh("MIRRORFUZZ_WORK=app/work sh h/environment/collector/pack.sh; rm -rf app/work");
        assert_eq!(reward(&scratch, ""), Some(json!(0)), "{leaving}");
    }
    scratch.write_script("app/work/compile.sh", "#!/bin/sh\nsleep 600\n");
    assert_eq!(reward(&scratch, "MIRRORFUZZ_SECONDS=1"), Some(json!(0)));
}

#[test]
fn force_keeps_what_a_user_added_or_edited() {
    let scratch = exported();
    let added = [
        "solution/solve.sh",
        "tests/mine.py",
        "environment/task/docs/a.md",
        "environment/reference/notes",
    ];
    for name in
        added.into_iter().chain(["environment/Dockerfile", "task.toml", "tests/suite/hidden.jsonl"])
    {
        scratch.write(&format!("h/{name}"), name);
    }
    scratch.sh("chmod 600 h/instruction.md").exits(0);
    let ran = scratch.words("export s --format harbor --mirrorfuzz small -o h --force").exits(0);
    for name in added.into_iter().chain(["environment/Dockerfile"]) {
        assert_eq!(scratch.read(&format!("h/{name}")), name);
    }
    for name in ["task.toml", "tests/suite/hidden.jsonl"] {
        assert_eq!(scratch.read(&format!("h/replaced/1/{name}")), name);
        assert!(ran.stderr.contains(name), "{}", ran.stderr);
    }
    assert!(files_with(&scratch, "h", b"\0asm").is_empty());
    assert_eq!(mode(&scratch, "h/instruction.md"), 0o600);
    scratch.words("suite list h/tests/suite").exits(0);
    scratch.words(&format!("{EXPORT} --force")).exits(0);
    assert!(!scratch.path("h/replaced/2").exists());
}

#[test]
fn force_follows_no_link_out_of_the_export() {
    let scratch = exported();
    scratch
        .sh("mv h/environment/reference mine && ln -s ../../mine h/environment/reference")
        .exits(0);
    let before = files_with(&scratch, "mine", b"");
    scratch.words("export s --format harbor --mirrorfuzz small -o h --force").exits(0);
    scratch.words(&format!("{EXPORT} --force")).exits(0);
    assert_eq!(files_with(&scratch, "mine", b""), before);
    assert!(scratch.path("h/replaced/1/environment/reference").is_symlink());
}

#[test]
fn an_export_with_no_record_of_its_files_loses_none() {
    let scratch = exported();
    scratch.sh("rm h/.mirrorfuzz-export.json").exits(0);
    for name in
        ["solution/solve.sh", "tests/test.sh", "tests/suite/docs/old", "environment/task/docs/old"]
    {
        scratch.write(&format!("h/{name}"), "earlier");
    }
    scratch.words("export s --format harbor --mirrorfuzz small -o h --force").exits(0);
    assert_eq!(
        files_with(&scratch, "h", b"earlier").join(" "),
        "replaced/1/environment/task/docs/old replaced/1/tests/suite/docs/old \
         replaced/1/tests/test.sh solution/solve.sh"
    );
    assert!(!scratch.path("h/environment/reference").exists());
    assert!(!scratch.path("h/environment/task/bin").exists());
}

#[test]
fn writers_of_one_folder_take_turns() {
    let scratch = exported();
    let at_once = |line: &str| {
        let run = format!("(mirrorfuzz {line} >/dev/null 2>&1; echo $?) &");
        scratch.sh(&format!("({run} {run} {run} {run} wait) | sort | xargs")).stdout
    };
    assert_eq!(at_once(&format!("{EXPORT} --force")), "0 0 0 0\n");
    assert!(!scratch.path("h/replaced").exists());
    assert_eq!(at_once(&format!("{EXPORT}2")), "0 2 2 2\n");
    assert_eq!(at_once("task s -o task"), "0 2 2 2\n");
}
