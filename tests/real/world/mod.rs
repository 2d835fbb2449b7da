//! A program in each language sees one world: as a module and natively, and whoever runs it.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use bstr::ByteSlice;
use mirrorfuzz::{Case, End, Outcome, World};
use mirrorfuzz_oracle::{Entry, RelPath, Sink, Source, Streams, TerminalSize};
use mirrorfuzz_suite::{case_json, outcome_json};

use crate::catalogue::{mirrorfuzz, open};
use crate::support::{BINARY, Ran, Scratch};

const RUNS: usize = 100;
const NOBODY: u32 = 65534;

fn path(name: &str) -> RelPath {
    RelPath::new(name).unwrap()
}

fn furnished_case() -> Case {
    let mut case = Case { stdin: b"one\ntwo\n".into(), clock: Some(1 << 31), ..Case::default() };
    let file = || Entry::File(b"text".into());
    case.files.extend(["file", "script", "secret", "twice"].map(|name| (path(name), file())));
    case.files.extend([(path("folder"), Entry::Dir), (path("locked"), Entry::Dir)]);
    case.files.insert(path("link"), Entry::Link(b"folder".into()));
    let modes = [("locked", 0o555), ("script", 0o755), ("secret", 0o200)];
    case.attributes.modes.extend(modes.map(|(name, mode)| (path(name), mode)));
    case.attributes.hard_links.insert(path("twice"), path("file"));
    case
}

/// Checks that the forms of a program cannot be told apart, and gives their outcome on the plain streams.
fn all_agree(forms: &[PathBuf], closed_pipe: End) -> Outcome {
    let forms = Vec::from_iter(forms.iter().map(open));
    let compare = |case: &Case| {
        let mut outcomes =
            forms.iter().map(|it| it.run(case, &World::new("world")).unwrap().outcome);
        let first = outcomes.next().unwrap();
        for other in outcomes {
            let [ours, theirs] = [&first, &other].map(|outcome| outcome.stderr.to_str_lossy());
            assert!(ours == theirs, "{:?}\nfirst:\n{ours}\nother:\n{theirs}", case.streams);
            assert_eq!(first, other, "{:?}", case.streams);
        }
        first
    };
    let mut case = furnished_case();
    let outcome = compare(&case);
    assert!(outcome.stderr.starts_with(b"time 2147483648\n") && outcome.stdout == b"hello\n");
    assert!(outcome.attributes.as_ref().unwrap().modes.contains_key(&path("twice")));

    let terminal = Sink::Terminal(TerminalSize { columns: 61, rows: 17 });
    for (stdin, stdout) in [(Source::File, Sink::Full), (Source::Terminal, terminal)] {
        case.streams = Streams { stdin, stdout };
        compare(&case);
    }
    case.streams = Streams { stdin: Source::Pipe, stdout: Sink::Closed };
    assert_eq!(compare(&case).end, closed_pipe);
    case.args.push("ignore SIGPIPE".into());
    assert_eq!(compare(&case).end, End::Exit(0));
    outcome
}

/// Checks that a program in `scratch` gives this outcome on every run of a busy machine, under two
/// umasks and two `TMPDIR`s. If we are root, it does so for an ordinary user too.
fn repeats(scratch: &Scratch, program: &str, outcome: &Outcome) {
    let case = furnished_case();
    let mut row = case_json(&case);
    row["expect"] = outcome_json(&case, outcome);
    scratch.write("tests.jsonl", format!("{row}\n").repeat(RUNS));
    // A file that we wrote ourselves could still be open in another test's child, and so not start.
    assert!(scratch.tool("cp").args([BINARY, "."]).status().unwrap().success());
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    let other_user = rustix::process::geteuid().is_root().then_some(NOBODY);
    for (umask, user) in [("000", None), ("077", other_user)] {
        let temporary = tempfile::Builder::new().prefix("with a space").tempdir().unwrap();
        std::os::unix::fs::chown(&temporary, user, user).unwrap();
        let mut score = Command::new("sh");
        score.arg("-c").arg(format!(
            "umask {umask} && ./mirrorfuzz score tests.jsonl {program} --name world --json"
        ));
        score.current_dir(scratch.path("")).env("TMPDIR", temporary.path());
        if let Some(user) = user {
            score.uid(user).gid(user).env("MIRRORFUZZ_CACHE", temporary.path().join("cache"));
        }
        let ran: Ran = while_busy(|| score.output()).unwrap().into();
        assert_eq!(ran.exits(0).json()["passed"], RUNS);
    }
}

fn while_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let result = work();
        is_done.store(true, Relaxed);
        result
    })
}

/// A folder with `world.wasm` and `world.native`.
fn built(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(&format!("tree/{name}"), text);
    }
    mirrorfuzz(&scratch, "build --source tree -o world.wasm").exits(0);
    scratch
}

fn see_one_world(scratch: &Scratch, forms: &[&str], closed_pipe: End) {
    let outcome = all_agree(&Vec::from_iter(forms.iter().map(|it| scratch.path(it))), closed_pipe);
    for form in forms {
        repeats(scratch, form, &outcome);
    }
}

#[test]
#[ignore = "needs clang and Linux"]
fn c() {
    let scratch = built(&[("main.c", include_str!("main.c"))]);
    scratch.sh("cc -static tree/main.c -o world.static").exits(0);
    see_one_world(&scratch, &["world.wasm", "world.native", "world.static"], End::Signal(13));
}

#[test]
#[ignore = "needs Linux, and the source of Rust's library or the network"]
fn rust() {
    let manifest = "[package]\nname = \"world\"\nedition = \"2024\"\n";
    let scratch = built(&[("Cargo.toml", manifest), ("src/main.rs", include_str!("main.rs"))]);
    see_one_world(&scratch, &["world.wasm", "world.native"], End::Exit(0));
}

#[test]
#[ignore = "needs Linux, and Go or the network"]
fn go() {
    let manifest = "module example.test/tree\ngo 1.21\n";
    let scratch = built(&[("go.mod", manifest), ("cmd/world/main.go", include_str!("main.go"))]);
    see_one_world(&scratch, &["world.wasm", "world.native"], End::Signal(13));
}

/// The script under the system's Python, which any user can read.
fn python_script() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("world.py", concat!("#!/usr/bin/python3\n", include_str!("main.py")));
    scratch
}

#[test]
#[ignore = "needs Linux and /usr/bin/python3"]
fn python() {
    see_one_world(&python_script(), &["world.py"], End::Exit(0));
}

#[test]
#[ignore = "needs Linux, /usr/bin/python3 and `mirrorfuzz build python`"]
fn the_sandboxs_python() {
    let scratch = python_script();
    let script = scratch.path("world.py");
    all_agree(&[format!("python:{}", script.display()).into(), script], End::Exit(0));
}
