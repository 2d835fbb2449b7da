//! What a confined case costs beside a bare spawn of the same program.
//!
//! `cargo bench --bench confinement [-- PROGRAM ARGS…]`. The default program is `cat`, which does
//! next to nothing, so that the overhead shows in full.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mirrorfuzz::{Case, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::Opening;
use rayon::prelude::*;

const ROUNDS: usize = 9;
const CASES: u32 = 200;
const INPUT: &[u8] = b"{\"a\": [1, 2, 3]}\n";

type Way<'a> = (&'a str, &'a (dyn Fn() -> Vec<u8> + Sync));

fn main() {
    let mut words = env::args().skip(1).filter(|word| word != "--bench");
    let path = words.next().unwrap_or_else(|| "/bin/cat".into());
    let args: Vec<String> = words.collect();
    let world = World::new(Path::new(&path).file_stem().unwrap().to_string_lossy());
    let case = Case { stdin: INPUT.into(), ..Case::with_args(args.clone()) };
    let mut with_file = case.clone();
    with_file.files.insert(RelPath::new("input.json").unwrap(), Entry::File(INPUT.into()));

    // A scoring has run modules before, so the engine's large mappings are in place.
    let sample = Program::open("sample".as_ref(), &Opening::default()).unwrap();
    sample.run(&Case::default(), &world).unwrap();

    let open = |opening| Program::open(path.as_ref(), &opening).unwrap();
    let unconfined = open(Opening::default().unconfined(true));
    let confined = open(Opening::default());
    // Hiding one installed command takes a rule for each of its neighbours.
    let guarded = open(Opening::default().rewrite_of("sed"));
    let run = |program: &Program, case| program.run(case, &world).unwrap().outcome.stdout;
    let bare = || {
        let mut command = Command::new(&path);
        command.args(&args).env_clear().envs(&world.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(INPUT);
        child.wait_with_output().unwrap().stdout
    };
    let ways: [Way<'_>; 5] = [
        ("bare spawn", &bare),
        ("unconfined", &|| run(&unconfined, &case)),
        ("confined", &|| run(&confined, &case)),
        ("confined, sed hidden", &|| run(&guarded, &case)),
        ("the same, with a file", &|| run(&guarded, &with_file)),
    ];
    for threads in [1, rayon::current_num_threads()] {
        println!("{path} on {threads} thread(s), the median of {ROUNDS} rounds of {CASES} cases");
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compare(&ways));
    }
}

/// The ways take turns within each round, so that a busy moment falls on all alike.
fn compare(ways: &[Way<'_>]) {
    let expected = ways[0].1();
    let time = |(_, way): &Way<'_>| {
        let started = Instant::now();
        (0..CASES).into_par_iter().for_each(|_| assert_eq!(way(), expected));
        started.elapsed() / CASES
    };
    let rounds: Vec<Vec<Duration>> = (0..ROUNDS).map(|_| ways.iter().map(time).collect()).collect();
    let median = |of: &dyn Fn(&[Duration]) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(|round| of(round)).collect();
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    for (index, (name, _)) in ways.iter().enumerate() {
        let micros = median(&|round| round[index].as_secs_f64() * 1e6);
        let ratio = median(&|round| round[index].div_duration_f64(round[0]));
        println!("  {name:<24}{micros:>7.0} µs a case{ratio:>7.2} times");
    }
}
