//! The whole `score` command on a large suite of cal, beside `xargs -P2` on the native twin.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Instant;

use mirrorfuzz::Case;

use crate::cases;
use crate::subject::{Subject, median};

const TESTS: usize = 24_000;
const REPEATS: usize = 5;

pub fn compare() {
    let (subject, folder) = (Subject::open("cal"), tempfile::tempdir().unwrap());
    let mut seen = BTreeSet::new();
    let mut cases = cases::draw("cal", TESTS * 20);
    cases.retain(|case| seen.insert(case.args.clone()));
    let score = |count: usize| {
        let suite = folder.path().join(count.to_string());
        subject.record(cases[..count].to_vec()).save(&suite, false).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mirrorfuzz"));
        command.arg("score").arg(suite).args(["cal", "--jobs", "2", "--quiet"]);
        median((0..REPEATS).map(|_| seconds(&mut command)))
    };
    let (ours, tenfold) = (score(TESTS), score(TESTS * 10));

    let list = folder.path().join("arguments");
    let line = |case: &Case| [case.args.join(&b' '), b"\n".into()].concat();
    fs::write(&list, cases[..TESTS].iter().flat_map(line).collect::<Vec<u8>>()).unwrap();
    let mut xargs = Command::new("xargs");
    xargs.args(["-P2", "-L1"]).arg(subject.twin()).envs(&subject.world.env);
    let native = seconds(xargs.stdin(File::open(list).unwrap()));

    println!("`score` on {TESTS} tests of cal: {ours:.3} s, the median of {REPEATS}");
    println!("`xargs -P2`, comparing nothing: {native:.2} s, which is {:.1} times", native / ours);
    println!("Ten times the tests: {tenfold:.2} s, which is {:.1} times\n", tenfold / ours);
}

pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    let code = command.stdout(Stdio::null()).status().unwrap().code();
    assert!(matches!(code, Some(0 | 1)), "{command:?}");
    started.elapsed().as_secs_f64()
}
