//! How the whole `score` command's time and memory grow with the suite, and with what a candidate writes.
//!
//! Every figure is of the real binary in a process of its own. This process stays small, since a
//! child's peak memory starts at its parent's.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use mirrorfuzz::report::Table;
use serde_json::json;

const SIZES: [usize; 3] = [10_000, 24_000, 100_000];
const REPEATS: usize = 3;
const REPORTS: &str = "-o result.json --junit result.xml --html result.html --force";

struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for size in SIZES {
        write_cases(&folder.join("cases.jsonl"), size);
        run(folder, &format!("import cases.jsonl --oracle sample -o {size}"), 0);
    }
    write_noisy(&folder.join("wrong.wasm"), "");
    write_noisy(&folder.join("endless.wasm"), "(br 0)");

    let mut table = Table::new(["candidate", "tests", "seconds", "CPU µs a test", "peak MB"]);
    let mut measure = |candidate: &str, size: usize, flags: &str, code| {
        let mut costs: Vec<Cost> = (0..if code == 0 { REPEATS } else { 1 })
            .map(|_| run(folder, &format!("score {size} {flags}"), code))
            .collect();
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let Cost { seconds, cpu_seconds, megabytes } = costs[costs.len() / 2];
        let each = 1e6 * cpu_seconds / size as f64;
        let figures = [
            size.to_string(),
            format!("{seconds:.2}"),
            format!("{each:.1}"),
            format!("{megabytes:.0}"),
        ];
        table.row([candidate.to_owned()].into_iter().chain(figures));
        seconds
    };
    let [small, _, large] = SIZES.map(|size| measure("the sample, passing", size, "sample", 0));
    measure("the same, one test of the suite", SIZES[2], "sample --shard 1/100000", 0);
    measure("60 kB of wrong output, all reports", SIZES[2], &format!("wrong.wasm {REPORTS}"), 1);
    measure("endless output, all reports", SIZES[2], &format!("endless.wasm {REPORTS}"), 1);
    anstream::println!("{table}\n\nTen times the tests take {:.1} times the time.", large / small);
}

/// Cases with options, standard input and a file, labelled and split as a minted suite's are.
fn write_cases(path: &Path, count: usize) {
    let options = ["--total", "--percent", "--reverse", "--ignore-case", "--group"];
    let mut file = BufWriter::new(File::create(path).unwrap());
    for n in 0..count {
        let (first, second) = (options[n % 5], options[n / 5 % 5]);
        let row = json!({
            "name": format!("{first} with {second}"),
            "args": [first, second, "-", "more.txt"],
            "stdin": format!("pear\napple {n}\npear\nfig\n"),
            "files": {"more.txt": format!("fig\nplum {}\n", n % 97)},
            "labels": [first, second],
            "hidden": n % 3 == 0,
        });
        writeln!(file, "{row}").unwrap();
    }
    file.flush().unwrap();
}

/// A module that writes 60 kB of lines, and then does `next`.
fn write_noisy(path: &Path, next: &str) {
    let lines: String = (0..6000).map(|n| format!("line {n:04}\\n")).collect();
    let text = format!(
        r#"(module
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "\10\00\00\00\60\ea")
          (data (i32.const 16) "{lines}")
          (func (export "_start")
            (loop (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) {next})))"#
    );
    fs::write(path, wat::parse_str(text).unwrap()).unwrap();
}

#[expect(clippy::zombie_processes, reason = "wait4 reaps the child, and gives its peak memory too")]
fn run(folder: &Path, line: &str, code: i32) -> Cost {
    let started = Instant::now();
    let child = Command::new(env!("CARGO_BIN_EXE_mirrorfuzz"))
        .args(line.split(' '))
        .arg("--quiet")
        .current_dir(folder)
        .env("MIRRORFUZZ_CACHE", folder.join("cache"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        assert!(libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) > 0);
        usage
    };
    assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == code, "{line}");
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let in_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime),
        megabytes: usage.ru_maxrss as f64 * unit / 1e6,
    }
}
