//! What a confined case, in the world, costs beside a bare spawn of the same program.
//!
//! `cargo bench --bench confinement [-- PROGRAM ARGS…]`. The default programs are `cat`, which does
//! next to nothing, so that the overhead shows in full; `date`, which reads the clock; and a Python
//! script, whose start makes hundreds of calls on files.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::Opening;
use rayon::prelude::*;

const ROUNDS: usize = 9;
/// About how long the bare spawns of one round take.
const ROUND: Duration = Duration::from_millis(200);
const LEAST_CASES: u32 = 40;
const INPUT: &[u8] = b"{\"a\": [1, 2, 3]}\n";
const SCRIPT: &str = "#!/usr/bin/python3
import json, os, sys, time
print(json.load(sys.stdin), int(time.time()), os.getcwd())
";

/// A way to run the program, which gives its output.
struct Way<'a> {
    name: &'a str,
    /// Whether that output must be the same each time.
    repeats: bool,
    run: &'a (dyn Fn() -> Vec<u8> + Sync),
}

fn main() {
    // A scoring has run modules before, so the engine's large mappings are in place.
    let sample = Program::open("sample".as_ref(), &Opening::default()).unwrap();
    sample.run(&Case::default(), &World::new("sample")).unwrap();

    let words: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let Some((path, args)) = words.split_first() {
        return measure(path.as_ref(), args);
    }
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script.py");
    fs::write(&script, SCRIPT).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    for path in [Path::new("/bin/cat"), Path::new("/bin/date"), &script] {
        measure(path, &[]);
    }
}

fn measure(path: &Path, args: &[String]) {
    let world = World::new(path.file_stem().unwrap().to_string_lossy());
    let case = Case { stdin: INPUT.into(), ..Case::with_args(args.to_vec()) };
    let mut with_file = case.clone();
    with_file.files.insert(RelPath::new("input.json").unwrap(), Entry::File(INPUT.into()));

    let open = |opening| Program::open(path.as_ref(), &opening).unwrap();
    let unconfined = open(Opening::default().unconfined(true));
    let confined = open(Opening::default());
    // Hiding one installed command takes a rule for each of its neighbours.
    let guarded = open(Opening::default().rewrite_of("sed"));
    let run = |program: &Program, case| program.run(case, &world).unwrap().outcome.stdout;
    let bare = || {
        let mut command = Command::new(path);
        command.args(args).env_clear().envs(&world.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(INPUT);
        child.wait_with_output().unwrap().stdout
    };
    let ways = [
        Way { name: "bare spawn", repeats: false, run: &bare },
        Way { name: "unconfined", repeats: false, run: &|| run(&unconfined, &case) },
        Way { name: "confined", repeats: true, run: &|| run(&confined, &case) },
        Way { name: "confined, sed hidden", repeats: true, run: &|| run(&guarded, &case) },
        Way { name: "the same, with a file", repeats: true, run: &|| run(&guarded, &with_file) },
    ];
    let cases = (ROUND.div_duration_f64(time(&ways[0], LEAST_CASES)) as u32).max(LEAST_CASES);
    for threads in [1, rayon::current_num_threads()] {
        println!("{} on {threads} thread(s), the median of {ROUNDS} rounds of {cases}", world.name);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compare(&ways, cases));
    }
}

/// What one case takes.
fn time(way: &Way<'_>, cases: u32) -> Duration {
    let first = (way.run)();
    let started = Instant::now();
    (0..cases).into_par_iter().for_each(|_| {
        let output = (way.run)();
        assert!(!output.is_empty(), "{}: the program printed nothing", way.name);
        assert!(output == first || !way.repeats, "{}: the output varies", way.name);
    });
    started.elapsed() / cases
}

/// The ways take turns within each round, so that a busy moment falls on all alike.
fn compare(ways: &[Way<'_>], cases: u32) {
    let round = |_| ways.iter().map(|way| time(way, cases)).collect();
    let rounds: Vec<Vec<Duration>> = (0..ROUNDS).map(round).collect();
    let median = |of: &dyn Fn(&[Duration]) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(|round| of(round)).collect();
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    for (index, Way { name, .. }) in ways.iter().enumerate() {
        let micros = median(&|round| round[index].as_secs_f64() * 1e6);
        let ratio = median(&|round| round[index].div_duration_f64(round[0]));
        println!("  {name:<24}{micros:>7.0} µs a case{ratio:>7.2} times");
    }
}
