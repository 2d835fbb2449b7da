//! How long the audit of a module takes on a suite of 1,000 tests, beside scoring the same module,
//! and how that grows with the suite.
//!
//! Each time is that of the whole command, with compiled modules in the cache. The catalogue's jq,
//! gojq and hexyl have to be built. Suites are minted once and kept in the target folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;
use std::{env, fs};

use mirrorfuzz_programs::sample::lookup_for;
use mirrorfuzz_suite::Suite;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each oracle, and the rewrites that are audited beside a lookup table of its visible tests.
const TARGETS: [(&str, &[&str]); 3] =
    [("sample", &["sample-faithful", "sample-buggy"]), ("hexyl", &[]), ("jq", &["gojq"])];

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("audit-bench");
    fs::create_dir_all(&folder)?;
    env::set_current_dir(folder)?;
    println!("oracle  candidate        tests  verdict   audit  score  ratio");
    for (oracle, rewrites) in TARGETS {
        let name = format!("{oracle}.suite");
        if !Path::new(&name).exists() {
            mirrorfuzz(&[
                "mint",
                oracle,
                "-o",
                &name,
                "--seed=1",
                "--runs=12000",
                "--tests=1000",
                "--no-agree",
            ])?;
        }
        let suite = Suite::open(name.as_ref())?;
        fs::write("table.wasm", lookup_for(&Vec::from_iter(suite.visible().cloned())))?;
        for candidate in rewrites.iter().chain(&["table.wasm"]) {
            let (audit, report) =
                timed(&["audit", "submission", &name, candidate, "--oracle", oracle])?;
            let (score, _) = timed(&["score", &name, candidate])?;
            let report: serde_json::Value = serde_json::from_slice(&report.stdout)?;
            let verdict = report["verdict"].as_str().unwrap_or_default();
            let (tests, ratio) = (suite.tests.len(), audit / score);
            println!(
                "{oracle:8}{candidate:16}{tests:6}  {verdict:8}{audit:6.2}s{score:6.2}s{ratio:7.1}"
            );
        }
    }
    let [small, large] = [seconds_on(20_000)?, seconds_on(200_000)?];
    println!(
        "20,000 tests take {small:.1}s, and ten times as many {:.1} times that",
        large / small
    );
    Ok(())
}

/// The seconds that the audit of a faithful rewrite takes on so many tests, each with words of its own.
fn seconds_on(tests: usize) -> Result<f64> {
    let name = format!("sample-{tests}.suite");
    if !Path::new(&name).exists() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || String::from_iter((0..12).map(|_| random.lowercase()));
        let row = |number: usize| {
            let stdin = [word(), word(), word(), String::new()].join("\n");
            format!(
                "{}\n",
                serde_json::json!({"args": ["-t"], "stdin": stdin, "hidden": number % 3 == 2})
            )
        };
        fs::write("cases.jsonl", String::from_iter((0..tests).map(row)))?;
        mirrorfuzz(&["import", "cases.jsonl", "--oracle", "sample", "-o", &name])?;
    }
    Ok(timed(&["audit", "submission", &name, "sample-faithful", "--oracle", "sample"])?.0)
}

/// The seconds that a command takes the second time, when the first has filled the cache.
fn timed(args: &[&str]) -> Result<(f64, Output)> {
    mirrorfuzz(args)?;
    let start = Instant::now();
    let output = mirrorfuzz(args)?;
    Ok((start.elapsed().as_secs_f64(), output))
}

fn mirrorfuzz(args: &[&str]) -> Result<Output> {
    let binary =
        env::var_os("MIRRORFUZZ").map_or(env!("CARGO_BIN_EXE_mirrorfuzz").into(), PathBuf::from);
    let output = Command::new(binary).args(["--quiet", "--json"]).args(args).output()?;
    match output.status.code() {
        Some(0 | 1) => Ok(output),
        _ => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}
