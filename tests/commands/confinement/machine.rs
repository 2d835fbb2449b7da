//! The machine's trouble is never a candidate's failure, and a candidate cannot bring it about.

use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::*;
use crate::support::Ran;

/// A candidate that runs its argument as a line of shell, and rows that expect `ok` of each line.
fn with_rows(lines: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let row = |(index, line)| {
        let case = json!({"name": format!("t{index}"), "args": [line]});
        format!("{}\n", json!({"test_case": case, "stdout": "ok\n", "stderr": "", "returncode": 0}))
    };
    scratch.write("rows.jsonl", lines.iter().enumerate().map(row).collect::<String>());
    scratch.write_script("sub/executable", "#!/bin/sh\neval \"$1\"\n");
    scratch
}

const SCORE: &str = "mirrorfuzz score rows.jsonl sub --name tool --json -j 4";

fn counts(result: &Value) -> [u64; 3] {
    ["passed", "failed", "invalid"].map(|key| result[key].as_u64().unwrap())
}

/// Runs `line` with `TMPDIR` on a small disk. `None` where this user cannot mount one.
fn on_disk(scratch: &Scratch, options: &str, line: &str) -> Option<Ran> {
    let start = format!("mkdir -p disk; TMPDIR=$PWD/disk {} with-disk", text(probe()));
    Some(scratch.sh(&format!("{start} {options} disk {line}"))).filter(|ran| ran.code != 77)
}

#[test]
fn waiting_for_a_core_does_not_count() {
    let (program, mut world) = (open(probe(), &Opening::default()), World::new("tool"));
    world.limits.time_ms = 150;
    let end = |work| program.run(&Case::with_args(["work", work]), &world).unwrap().outcome.end;
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| assert_eq!(end("40"), End::Exit(0)));
        }
    });
    assert!(matches!(end("200"), End::Limit(_)));
}

#[test]
fn a_case_whose_files_cannot_be_written_is_invalid_and_its_neighbour_is_judged() {
    let scratch = with_rows(&["echo ok"]);
    let files = json!({"big": {"format": "str", "content": "x".repeat(100_000)}});
    let case = json!({"name": "big", "args": ["echo ok"], "files": files});
    let row = json!({"test_case": case, "stdout": "ok\n", "stderr": "", "returncode": 0});
    scratch.write("rows.jsonl", format!("{}{row}\n", scratch.read("rows.jsonl")));
    let ran = scratch.sh(&format!("trap '' XFSZ; ulimit -f 64; {SCORE}")).exits(3);
    assert_eq!(counts(&ran.json()), [1, 0, 1]);
}

#[test]
fn a_disk_without_bytes_or_inodes_makes_invalid_only_the_cases_that_write() {
    let write = "for i in $(seq 40); do head -c 20000 /dev/zero >/tmp/$i || exit; done; echo ok";
    let scratch = with_rows(&[write, "echo ok", "echo wrong"]);
    for options in ["size=100k", "nr_inodes=42"] {
        let Some(ran) = on_disk(&scratch, options, &SCORE.replace("-j 4", "-j 1")) else { return };
        assert_eq!(counts(&ran.exits(3).json()), [1, 1, 1], "{options}");
    }
}

#[test]
fn a_full_disk_gives_no_verdict_on_a_build_and_no_recorded_test() {
    let scratch = with_rows(&["echo ok"]);
    let write = "head -c 200000 /dev/zero >big";
    scratch.write_script("sub/compile.sh", &format!("#!/bin/sh\n{write}\n"));
    scratch.write("cases.jsonl", json!({"args": ["-c", write]}).to_string());
    for line in [SCORE, "mirrorfuzz import cases.jsonl --oracle /bin/sh -o suite"] {
        let Some(ran) = on_disk(&scratch, "size=100k", line) else { return };
        assert!(ran.exits(3).stderr.contains("too little room"), "{line}");
    }
}

#[test]
fn a_case_that_fills_the_disk_fails_and_spoils_no_neighbour() {
    let honest = "sleep 0.05; head -c 100000 /dev/zero >/tmp/f && echo ok";
    let fillers = [
        "yes >/tmp/f; sleep 0.2; rm /tmp/f; exit 1",
        "yes >f",
        "i=0; while true >$((i += 1)); do :; done; exit 1",
    ];
    let scratch = with_rows(&[fillers[0], honest, fillers[1], honest, fillers[2], honest]);
    let Some(ran) = on_disk(&scratch, "size=4m,nr_inodes=500", SCORE) else { return };
    assert_eq!(counts(&ran.exits(1).json()), [3, 3, 0]);
}

#[test]
fn a_build_that_fills_the_disk_fails_however_it_ends() {
    for build in ["yes >big", "yes >big; rm big; exit 1", "yes >big; exit 0"] {
        let scratch = with_rows(&["echo ok >/tmp/f; cat /tmp/f"]);
        let script = format!("#!/bin/sh\ncp tool executable\n{build}\n");
        fs::rename(scratch.path("sub/executable"), scratch.path("sub/tool")).unwrap();
        scratch.write_script("sub/compile.sh", &script);
        let Some(ran) = on_disk(&scratch, "size=8m", SCORE) else { return };
        assert_eq!(counts(&ran.exits(1).json()), [0, 1, 0], "{build}");
    }
}

#[test]
fn a_candidate_that_feigns_the_machines_trouble_fails() {
    let scratch = with_rows(&[
        "echo No space left on device >&2; exit 1",
        "echo fork: Resource temporarily unavailable >&2; exit 1",
        "echo Cannot allocate memory >&2; exit 1",
        "kill -KILL $$",
        "exit 137",
    ]);
    assert_eq!(counts(&scratch.sh(SCORE).exits(1).json()), [0, 5, 0]);
}

#[test]
fn a_run_that_is_killed_or_stopped_from_outside_is_made_again() {
    for signal in [Signal::KILL, Signal::TERM, Signal::STOP] {
        let scratch = Scratch::new();
        // The first run makes itself known and waits. The second finds that it need not.
        let (pid, wait) = (scratch.path("pid"), scratch.write("wait", ""));
        assert!(Command::new("mkfifo").arg(&pid).status().unwrap().success());
        let line = "if [ -e wait ]; then echo $$ >pid; exec sleep 60; fi; echo ok";
        let line = format!("cd {}; {line}", text(&scratch.path("")));
        let mut command = scratch.command();
        command.args(["run", "/bin/sh", "--unconfined", "--timeout", "1s", "--", "-c", &line]);
        let running = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let pid = BufReader::new(fs::File::open(pid).unwrap()).lines().next().unwrap().unwrap();
        fs::remove_file(wait).unwrap();
        kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), signal).unwrap();
        assert_eq!(Ran::from(running.wait_with_output().unwrap()).exits(0).stdout, "ok\n");
    }
}
