//! The whole `score` command on a Python rewrite, on the sandbox's Python and on the system's.
//!
//! It needs `mirrorfuzz build python gron`. `SUBMISSION` names a folder to take in place of our own small
//! rewrite of gron, and `SUITE` a suite to take in place of 1,000 ordinary cases of gron.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::cases;
use crate::command::seconds;
use crate::subject::{Subject, median};

const TESTS: usize = 1000;
const REPEATS: usize = 5;

pub fn compare() {
    let folder = tempfile::tempdir().unwrap();
    let suite = env::var_os("SUITE").map(PathBuf::from).unwrap_or_else(|| {
        let suite = folder.path().join("suite");
        Subject::open("gron").record(cases::draw("gron", TESTS)).save(&suite, false).unwrap();
        suite
    });
    let copy = folder.path().join("submission");
    if let Some(given) = env::var_os("SUBMISSION") {
        assert!(Command::new("cp").arg("-R").arg(given).arg(&copy).status().unwrap().success());
    } else {
        fs::create_dir(&copy).unwrap();
        fs::write(copy.join("main.py"), include_str!("../../tests/audit_set/honest/gron.py"))
            .unwrap();
    }
    let score = |more: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mirrorfuzz"));
        seconds(command.arg("score").args([&suite, &copy]).args(["-j2", "--quiet"]).args(more))
    };
    let round = |_| {
        // A file of a new name makes it a new submission, for which no image is stored.
        let _new = tempfile::NamedTempFile::new_in(&copy).unwrap();
        [score(&[]), score(&["--runtime", "python"]), score(&["--runtime", "python"])]
    };
    let rounds = Vec::from_iter((0..REPEATS).map(round));
    let of = |figure: &dyn Fn(&[f64; 3]) -> f64| median(rounds.iter().map(figure));
    println!("`score` of a Python rewrite on two threads: medians of {REPEATS}");
    println!("On the system's Python: {:.2} s", of(&|round| round[0]));
    for (at, when) in [(1, "the first time"), (2, "from its stored image")] {
        let (time, ratio) = (of(&|round| round[at]), of(&|round| round[0] / round[at]));
        println!("In the sandbox, {when}: {time:.2} s, which is {ratio:.1} times as fast");
    }
    println!();
}
