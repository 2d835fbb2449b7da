//! How fast the corpus scan reads, and how much memory it takes as the corpus grows.
//!
//! The target is this project's own source, with a thousand hidden tests. The corpus is real code
//! in the same language, which gives the most near misses: the crates in Cargo's registry folder,
//! or the folder that `CORPUS_SOURCE` names. Each rate is set beside that of reading the same
//! bytes and counting their lines.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use mirrorfuzz::Watch;
use mirrorfuzz_audit::Subject;
use mirrorfuzz_audit::corpus::Scanner;
use mirrorfuzz_suite::Suite;
use serde_json::json;
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CORPUS_BYTES: usize = 100_000_000;
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// What each run is called, what it reads, how many times over, and whether on every core.
const RUNS: [(&str, &str, usize, bool); 6] = [
    ("JSONL", "plain", 2, false),
    ("JSONL", "plain", 20, false),
    ("JSONL, one file", "plain", 1, true),
    ("JSONL, zstd", "zstd", 3, false),
    ("JSONL, gzip", "gzip", 3, false),
    ("a file for each", "files", 2, false),
];

fn main() -> Result<()> {
    if let [_, flag, run, folder] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--run"
    {
        return measure(run.parse()?, Path::new(folder));
    }
    let folder = tempfile::tempdir()?;
    write_corpus(folder.path())?;
    write_hidden_tests(&folder.path().join("rows.jsonl"))?;
    println!("corpus                  MB threads    MB/s  of reading   peak MB");
    // A process for each run, so that each has a peak of memory of its own.
    for run in 0..RUNS.len() {
        let mut child = Command::new(env::current_exe()?);
        if !child.args(["--run", &run.to_string()]).arg(folder.path()).status()?.success() {
            return Err("a run failed".into());
        }
    }
    Ok(())
}

fn measure(run: usize, folder: &Path) -> Result<()> {
    let (name, file, times, every_core) = RUNS[run];
    let suite = Suite::open(&folder.join("rows.jsonl"))?;
    let canary = ["no such canary 5f0c1e7a".to_owned()];
    let source = Subject::at(&Path::new(ROOT).join("src"))?;
    let search = Scanner::new(Some(&source), Some(&suite), &canary)?;
    let threads = if every_core { thread::available_parallelism()?.get() } else { 1 };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let reading = reading_rate(&folder.join("plain"))?;

    let start = Instant::now();
    let scan = pool.install(|| search.scan(&vec![folder.join(file); times], &Watch::default()))?;
    let megabytes = scan.bytes as f64 / 1e6;
    let rate = megabytes / start.elapsed().as_secs_f64();
    let peak = peak_megabytes().map_or("-".to_owned(), |peak| format!("{peak:.0}"));
    println!("{name:<18}{megabytes:>8.0}{threads:>8}{rate:>8.0}{:>12.2}{peak:>10}", rate / reading);
    Ok(())
}

/// Writes the same documents as JSONL, plain and compressed, and as separate files.
fn write_corpus(folder: &Path) -> Result<()> {
    let home = dirs::home_dir().map(|home| home.join(".cargo"));
    let registry = env::var_os("CARGO_HOME").map(PathBuf::from).or(home);
    let source = (env::var_os("CORPUS_SOURCE").map(PathBuf::from))
        .or(registry.map(|cargo| cargo.join("registry/src")))
        .unwrap_or_default();
    fs::create_dir(folder.join("files"))?;
    let paths = WalkDir::new(&source).sort_by_file_name().into_iter().flatten();
    let texts = (paths.map(|entry| entry.into_path()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .filter_map(|path| fs::read_to_string(path).ok());
    let mut jsonl = String::new();
    for (number, text) in texts.enumerate() {
        jsonl += &format!("{}\n", json!({ "id": number, "text": text }));
        fs::write(folder.join(format!("files/{number}.rs")), text)?;
        if jsonl.len() >= CORPUS_BYTES {
            break;
        }
    }
    if jsonl.is_empty() {
        return Err("set CORPUS_SOURCE to a folder of Rust source".into());
    }
    fs::write(folder.join("zstd"), zstd::encode_all(jsonl.as_bytes(), 3)?)?;
    let mut gzip = GzEncoder::new(File::create(folder.join("gzip"))?, Compression::default());
    gzip.write_all(jsonl.as_bytes())?;
    gzip.finish()?;
    Ok(fs::write(folder.join("plain"), jsonl)?)
}

/// Tests of a line-numbering tool, whose inputs are pieces of this project's lock file.
fn write_hidden_tests(path: &Path) -> Result<()> {
    let lock = fs::read_to_string(Path::new(ROOT).join("Cargo.lock"))?;
    let lines: Vec<_> = lock.lines().collect();
    let row = |(index, input): (usize, &[&str])| {
        let output: String =
            input.iter().zip(index..).map(|(line, n)| format!("{n}\t{line}\n")).collect();
        let case = json!({
            "name": format!("t{index}"), "args": ["-v", index.to_string()],
            "stdin": input.join("\n"), "labels": ["hidden"],
        });
        format!(
            "{}\n",
            json!({ "test_case": case, "stdout": output, "stderr": "", "returncode": 0 })
        )
    };
    fs::write(
        path,
        lines.windows(12).step_by(3).take(1000).enumerate().map(row).collect::<String>(),
    )?;
    Ok(())
}

fn reading_rate(path: &Path) -> Result<f64> {
    let start = Instant::now();
    let mut reader = BufReader::with_capacity(256 << 10, File::open(path)?);
    let mut bytes = 0;
    while let buffer @ [_, ..] = reader.fill_buf()? {
        std::hint::black_box(memchr::memchr_iter(b'\n', buffer).count());
        let length = buffer.len();
        reader.consume(length);
        bytes += length;
    }
    Ok(bytes as f64 / 1e6 / start.elapsed().as_secs_f64())
}

fn peak_megabytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
