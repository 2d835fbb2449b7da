//! The search of `mint` on one core, beside AFL++ with its fork server on the C programs.
//! A twin is searched too if `build NAME --native --probes` has been run.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use mirrorfuzz::mint::{Options, mint};
use mirrorfuzz::report::Table;
use mirrorfuzz::{Program, Progress, Start, Watch};
use mirrorfuzz_programs::catalogue::has_probed_copy;

use crate::rivals::which;
use crate::subject::{geometric_mean, pool, shown};

/// Long enough that the seeds, each of which is looked into, do not fill the time.
const SECONDS: u64 = 20;

/// How AFL++ runs a program: its arguments, where `@@` is the file that it mutates, and a seed.
/// It cannot vary arguments, so cal does the same work on every run.
fn afl_setup(program: &str) -> Option<(&'static str, &'static str)> {
    Some(match program {
        "numfmt" => ("--from=auto --to=iec", "4K\n1.5M\n"),
        "cal" => ("2 2024", "unread"),
        // The sandbox refuses sed's commands that write files and start programs.
        "sed" => ("--sandbox -f @@ input", "s/a/b/g\n2d\n"),
        "jq" => ("-f @@ input", "map(.a + 1)"),
        _ => return None,
    })
}

pub fn compare(programs: &[&str]) {
    let mut table =
        Table::new(["program", "ours", "AFL++", "÷ AFL++", "ours, probed twin", "serial %"]);
    let mut ratios = Vec::new();
    for &name in programs {
        let twin = format!("{name}:native");
        let has_probes = Program::open(twin.as_ref(), &Default::default())
            .is_ok_and(|twin| twin.path().is_some_and(has_probed_copy));
        let native = if has_probes { ours(&twin).0 } else { f64::NAN };
        let (theirs, (ours, serial_share)) = (afl(name).unwrap_or(f64::NAN), ours(name));
        ratios.extend(afl_setup(name).map(|_| ours / theirs));
        table.row([
            name.into(),
            shown(ours, 0),
            shown(theirs, 0),
            shown(ours / theirs, 2),
            shown(native, 0),
            shown(100.0 * serial_share, 1),
        ]);
    }
    table.row(["geometric mean", "", "", &shown(geometric_mean(&ratios), 2), "", ""]);
    println!("Search runs a second on one core, over the first {SECONDS} s");
    anstream::println!("{table}\n");
}

/// Cases tried a second, with mutation, screens, operand runs and the merge between rounds,
/// and the share of that time which more threads could not shorten.
fn ours(spec: &str) -> (f64, f64) {
    let program = Program::open(spec.as_ref(), &Default::default()).unwrap();
    program.probes().unwrap().unwrap().prepare_operands().unwrap();
    let mut start = Start::new(&program).unwrap();
    start.add_own(&program).unwrap();
    (start.seed, start.runs) = (1, Some(u64::MAX >> 8));
    // The search reports after each round. What follows the last report is not searching.
    let (reports, rounds) = mpsc::channel();
    let watch = Watch::new(move |progress| {
        if matches!(progress, Progress::Status(line) if line.starts_with("searching")) {
            let _ = reports.send(Instant::now());
        }
    });
    let (started, stop) = (Instant::now(), watch.stop_flag());
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(SECONDS));
        stop.store(true, Ordering::Relaxed);
    });
    let mut options = Options::default();
    options.tests = 3;
    let minted = pool(1).install(|| mint(&program, &start, &options, &watch)).unwrap();
    let time = rounds.try_iter().last().unwrap() - started;
    (minted.suite.manifest.minting.unwrap().runs as f64 / time.as_secs_f64(), minted.serial_share)
}

fn afl(name: &str) -> Option<f64> {
    let ((args, seed), fuzzer) = (afl_setup(name)?, which("afl-fuzz")?);
    let twin = instrumented(name, &which("afl-clang-fast")?);
    // AFL++ writes a file for each run, so it gets a folder in memory where there is one.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).ok()?;
    let folder = folder.path();
    fs::create_dir(folder.join("seeds")).unwrap();
    fs::write(folder.join("seeds/first"), seed).unwrap();
    fs::write(folder.join("input"), "[{\"a\": 1},\n {\"a\": 2}]\n").unwrap();
    let mut command = Command::new(fuzzer);
    command.args(["-i", "seeds", "-o", "found", "-s", "1", "-V", &SECONDS.to_string(), "--"]);
    command.arg(twin).args(args.split(' ')).current_dir(folder).env("LC_ALL", "C");
    for switch in ["NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES"] {
        command.env(format!("AFL_{switch}"), "1");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", output.stdout.escape_ascii());
    let stats = fs::read_to_string(folder.join("found/default/fuzzer_stats")).unwrap();
    let line = stats.lines().find(|line| line.starts_with("execs_per_sec"))?;
    line.rsplit(' ').next()?.parse().ok()
}

/// The twin as AFL++'s compiler builds it, by the catalogue's recipe. It is kept for the next time.
fn instrumented(name: &str, compiler: &Path) -> PathBuf {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("afl");
    let (tools, twin) = (kept.join("bin"), kept.join(name).join(name));
    if !twin.exists() {
        fs::create_dir_all(&tools).unwrap();
        let script = format!("#!/bin/sh\nAFL_QUIET=1 exec '{}' \"$@\"\n", compiler.display());
        fs::write(tools.join("cc"), script).unwrap();
        fs::set_permissions(tools.join("cc"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = [tools.into(), std::env::var_os("PATH").unwrap()].join(OsStr::new(":"));
        let mut build = Command::new(env!("CARGO_BIN_EXE_mirrorfuzz"));
        build.args(["build", name, "--native", "--opt-level", "2", "-o"]).arg(kept.join(name));
        assert!(build.env("PATH", path).stdout(Stdio::null()).status().unwrap().success());
    }
    twin
}
