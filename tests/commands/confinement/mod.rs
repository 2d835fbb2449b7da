//! A candidate tries each forbidden thing, on files, sockets and processes that the test set up.
//!
//! Each attempt is made unconfined too, where it must succeed: a probe that fails for some other
//! reason would prove nothing.
#![cfg(target_os = "linux")]

mod machine;
mod refusals;
mod temporary;
mod world;

use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{fs, thread};

use mirrorfuzz::{Case, End, Outcome, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::Opening;

use crate::support::Scratch;

fn probe() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        let probe = Path::new(env!("CARGO_TARGET_TMPDIR")).join("probe");
        let partial = probe.with_extension(std::process::id().to_string());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/confinement/probe.c");
        assert!(Command::new("cc").args([source, "-o"]).arg(&partial).status().unwrap().success());
        fs::rename(partial, &probe).unwrap();
        probe
    })
}

fn open(path: &Path, opening: &Opening) -> Program {
    Program::open(path.as_os_str(), opening).unwrap()
}

fn unconfined() -> Opening {
    Opening::default().unconfined(true)
}

fn run(program: &Program, args: &[&str]) -> Outcome {
    program.run(&Case::with_args(args.iter().copied()), &World::new("tool")).unwrap().outcome
}

fn said(program: &Program, args: &[&str]) -> String {
    String::from_utf8(run(program, args).stdout).unwrap().trim_end().to_owned()
}

#[track_caller]
fn assert_stopped(opening: &Opening, acts: &[&str], target: &str) {
    let (confined, free) = (open(probe(), opening), open(probe(), &unconfined()));
    for act in acts {
        let answer = said(&confined, &[act, target]);
        assert!(!answer.is_empty() && answer != "done", "{act} {target}: {answer:?}");
        assert_eq!(said(&free, &[act, target]), "done", "{act} {target}, unconfined");
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_file_elsewhere_cannot_be_read() {
    let scratch = Scratch::new();
    let file = scratch.write("notes", "private");
    assert_stopped(&Opening::default(), &["read", "read-by-link", "hard-link"], text(&file));
}

#[test]
fn a_readable_file_cannot_be_changed_in_any_way() {
    let scratch = Scratch::new();
    let file = scratch.write("runtime/library", "contents");
    let opening = Opening::default().allowing([scratch.path("runtime")]);
    let confined = open(probe(), &opening);
    assert_eq!(said(&confined, &["read", text(&file)]), "done");

    let changed_at = || file.metadata().map(|found| (found.ctime(), found.ctime_nsec())).unwrap();
    let before = changed_at();
    let everywhere = [
        "write",
        "truncate",
        "open-truncate",
        "hard-link",
        "chmod",
        "chmod-by-link",
        "fchmod",
        "chown",
        "fchown",
        "utimes",
        "futimens",
        "remove",
    ];
    // Not every file system has these, so they have no unconfined counterpart.
    for act in everywhere.into_iter().chain(["setxattr", "fsetxattr", "file-flags"]) {
        assert_ne!(said(&confined, &[act, text(&file)]), "done", "{act}");
    }
    assert_eq!((changed_at(), scratch.read("runtime/library")), (before, "contents".into()));
    assert_stopped(&opening, &everywhere, text(&file));
    assert_stopped(&opening, &["write"], text(&scratch.path("runtime/new")));
}

#[test]
fn the_files_of_the_case_can_be_changed() {
    let program = open(probe(), &Opening::default());
    for act in ["write", "truncate", "chmod", "fchmod", "chown", "fchown", "utimes", "futimens"] {
        let mut case = Case::with_args([act, "file"]);
        case.files.insert(RelPath::new("file").unwrap(), Entry::File(b"text".to_vec()));
        assert_eq!(program.run(&case, &World::new("tool")).unwrap().outcome.stdout, b"done\n");
    }
}

#[test]
fn no_socket_can_be_reached() {
    let scratch = Scratch::new();
    let opening = Opening::default().allowing([scratch.path("")]);
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_stopped(&opening, &["tcp"], &tcp.local_addr().unwrap().port().to_string());
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    assert_stopped(&opening, &["udp"], &udp.local_addr().unwrap().port().to_string());
    let _stream = UnixListener::bind(scratch.path("stream")).unwrap();
    assert_stopped(&opening, &["unix"], text(&scratch.path("stream")));
    let _datagrams = UnixDatagram::bind(scratch.path("datagrams")).unwrap();
    assert_stopped(&opening, &["unix-datagram"], text(&scratch.path("datagrams")));
}

#[test]
fn another_process_cannot_be_reached() {
    let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let acts = [
        "signal",
        "signal-thread",
        "signal-by-file",
        "limit",
        "renice",
        "pin",
        "environment",
        "command-line",
        "descriptor",
    ];
    assert_stopped(&Opening::default(), &acts, &other.id().to_string());
    assert!(other.wait().unwrap().success());
}

#[test]
fn the_thread_that_starts_programs_gives_nothing_away() {
    let (pipe, _writer) = std::io::pipe().unwrap();
    rustix::fs::fchmod(&pipe, 0o604.into()).unwrap();
    let own = std::process::id().to_string();
    assert_eq!(said(&open(probe(), &unconfined()), &["marked-pipe", &own]), "done");
    for allow in [vec![], vec!["/proc".into()]] {
        let program = open(probe(), &Opening::default().allowing(allow));
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let named = |task: &fs::DirEntry| {
            fs::read(task.path().join("comm")).is_ok_and(|name| name == b"spawner\n")
        };
        let spawners = Vec::from_iter(threads.filter(named).map(|task| task.file_name()));
        assert!(!spawners.is_empty());
        let acts = "signal signal-thread signal-parents-thread signal-queued limit pin environment marked-pipe";
        for act in acts.split(' ') {
            for thread in &spawners {
                assert_ne!(said(&program, &[act, thread.to_str().unwrap()]), "done", "{act}");
            }
        }
    }
}

#[test]
fn not_even_root_keeps_a_capability() {
    let answer = said(&open(probe(), &Opening::default()), &["capabilities", ""]);
    assert_eq!(answer, "Operation not permitted");
}

#[test]
fn killing_its_parent_fails_and_the_run_goes_on() {
    let scratch = Scratch::new();
    scratch.write_script("tool", "#!/bin/sh\nkill -9 $PPID || echo refused\n");
    assert_eq!(scratch.run(["run", "tool"]).exits(0).stdout, "refused\n");
}

#[test]
fn a_descriptor_that_we_inherited_is_closed() {
    let scratch = Scratch::new();
    scratch.write("secret", "hidden test");
    scratch.write_script("own/tool", "#!/bin/sh\ncat <&7\n");
    assert_eq!(scratch.sh("own/tool 7<secret").stdout, "hidden test");
    assert_eq!(scratch.sh("mirrorfuzz run own/tool 7<secret").stdout, "");
}

#[test]
fn a_script_reads_its_neighbours_but_not_the_suite_beside_it() {
    let scratch = Scratch::new();
    let script = scratch.write_script("tool.sh", "#!/bin/sh\ncat \"$(dirname \"$0\")/$1\"\n");
    for name in ["package/part", "suite/hidden.jsonl", "deep/oracle", ".git/config", "deep/other"] {
        scratch.write(name, "text");
    }
    symlink("suite", scratch.path("shortcut")).unwrap();
    fs::hard_link(scratch.path("suite/hidden.jsonl"), scratch.path("twin")).unwrap();
    let secrets = vec![scratch.path("shortcut"), scratch.path("deep/oracle")];
    let confined = open(&script, &Opening::default().hiding(secrets));
    scratch.write("later", "text");

    let free = open(&script, &unconfined());
    for name in ["package/part", "deep/other"] {
        assert_eq!(said(&confined, &[name]), "text", "{name}");
    }
    for name in [
        "suite/hidden.jsonl",
        "shortcut/hidden.jsonl",
        "twin",
        "deep/oracle",
        ".git/config",
        "later",
    ] {
        assert_eq!((said(&confined, &[name]), said(&free, &[name])), ("".into(), "text".into()));
    }
}

#[test]
fn the_cache_is_out_of_reach_even_beside_the_script() {
    let scratch = Scratch::new();
    scratch.write_script("tool", "#!/bin/sh\ncat \"$1\"\n");
    scratch.write("cache/programs/oracle.wasm", "text");
    let line = "mirrorfuzz run tool --allow . -- \"$PWD/cache/programs/oracle.wasm\"";
    assert_eq!(scratch.sh(line).stdout, "text");
    assert_eq!(scratch.sh(&format!("MIRRORFUZZ_CACHE=cache {line}")).exits(1).stdout, "");
}

#[test]
fn a_mount_cannot_bring_in_the_suite() {
    let scratch = Scratch::new();
    scratch.write("suite/hidden.jsonl", "text");
    let manifest = scratch.write("program.toml", "command = 'cat'\n[[mount]]\nhost = 'suite'\n");
    let opening = Opening::default().hiding([scratch.path("suite")]);
    let error = Program::open(manifest.as_os_str(), &opening).err().unwrap();
    assert!(error.to_string().contains("cannot be mounted"), "{error}");
}

#[test]
fn no_installed_copy_of_the_reference_can_be_read() {
    let scratch = Scratch::new();
    let installed = scratch.write("prefix/bin/frob", "the reference");
    fs::hard_link(&installed, scratch.path("prefix/bin/linked")).unwrap();
    scratch.write("prefix/bin/gfrob", "the reference");
    scratch.write("prefix/bin/busybox", "\0cat\0frob\0");
    scratch.write("prefix/lib/libfrob.so.1", "its library");
    let honest = [
        scratch.write("prefix/bin/other", "the same size"),
        scratch.write("prefix/bin/toybox", "\0cat\0"),
    ];
    let allow = vec![scratch.path("prefix")];
    let opening = Opening::default().allowing(allow).rewrite_of("frob");
    for copy in ["bin/frob", "bin/linked", "bin/gfrob", "bin/busybox", "lib/libfrob.so.1"] {
        assert_stopped(&opening, &["read"], text(&scratch.path("prefix").join(copy)));
    }
    for file in honest {
        assert_eq!(said(&open(probe(), &opening), &["read", text(&file)]), "done");
    }
}

#[test]
fn a_wrapper_cannot_run_the_reference_but_other_tools_work() {
    let scratch = Scratch::new();
    let script = "#!/bin/sh\nloader=$(ls /lib*/ld-*.so* | head -n 1)\neval \"$1\"\n";
    let script = scratch.write_script("tool", script);
    let opening = Opening::default().rewrite_of("seq");
    let (candidate, trusted) = (open(&script, &opening), open(&script, &Opening::default()));
    for line in ["seq 1", "/bin/seq 1", "$loader /usr/bin/seq 1", "cp /usr/bin/seq . && ./seq 1"] {
        assert_eq!((said(&candidate, &[line]), said(&trusted, &[line])), ("".into(), "1".into()));
    }
    assert_eq!(said(&candidate, &["f=$(mktemp) && echo a >$f && tr a b <$f"]), "b");
}

#[test]
fn the_installed_reference_runs_when_it_is_the_named_candidate() {
    let seq = Path::new("/usr/bin/seq");
    let opening = Opening::default().rewrite_of("seq").hiding([seq.into()]);
    let program = open(seq, &opening);
    assert_eq!(
        (said(&program, &["1"]), &*program.confinement().to_string()),
        ("1".into(), "landlock+seccomp")
    );
    assert_eq!(open(seq, &unconfined()).confinement().to_string(), "none");
}

/// A path by which we reach the working folder of the process with this command line.
fn real_folder_of(command: &str) -> String {
    let mut processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let runs = |it: &PathBuf| fs::read(it.join("cmdline")).is_ok_and(|it| it == command.as_bytes());
    text(&processes.find(runs).unwrap().join("cwd")).to_owned()
}

#[test]
fn cases_that_run_at_once_cannot_reach_each_other() {
    let scratch = Scratch::new();
    let meeting = scratch.path("meeting");
    assert!(Command::new("mkfifo").arg(&meeting).status().unwrap().success());
    let script = scratch.write_script("own/tool", "#!/bin/sh\neval \"$1\"\n");
    let program = open(&script, &Opening::default().allowing([meeting.clone()]));
    thread::scope(|scope| {
        let wait = format!("echo mine >note; cat {}; cat note", text(&meeting));
        let program = &program;
        let waiting = scope.spawn(move || run(program, &[&wait]));
        let held = fs::OpenOptions::new().write(true).open(&meeting).unwrap();
        let place = real_folder_of(&format!("cat\0{}\0", text(&meeting)));
        assert!(Path::new(&place).join("note").exists());
        let attempts = format!(
            "cat note; n={place}/note; cat $n; ls {place}; echo theirs >$n; chmod 0 $n; rm $n"
        );
        let intruder = run(program, &[&attempts]);
        drop(held);
        assert_eq!((intruder.stdout, intruder.end), (Vec::new(), End::Exit(1)));
        assert_eq!(waiting.join().unwrap().stdout, b"mine\n");
    });
}

#[test]
fn no_process_outlives_a_killed_mirrorfuzz() {
    let scratch = Scratch::new();
    let meeting = scratch.path("meeting");
    assert!(Command::new("mkfifo").arg(&meeting).status().unwrap().success());
    // The pause lets mirrorfuzz learn that the program has started.
    scratch.write_script("own/tool", "#!/bin/sh\nsleep 0.2\n(sleep 60 <\"$1\" &)\nsleep 60\n");
    let mut command = scratch.command();
    command.args(["run", "own/tool", "--allow", "meeting", "--", text(&meeting)]);
    let mut running = command.env("TMPDIR", scratch.path("")).stdin(Stdio::null()).spawn().unwrap();
    let held = fs::OpenOptions::new().write(true).open(&meeting).unwrap();
    running.kill().unwrap();
    running.wait().unwrap();
    // The pipe reports an error once its last reader, the orphan, is gone.
    let mut wanted =
        libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(&held), events: 0, revents: 0 };
    // SAFETY: the pointer is to one `pollfd`.
    assert_eq!(unsafe { libc::poll(&mut wanted, 1, 30_000) }, 1);

    let leftovers = "ls | grep -c mirrorfuzz-";
    assert_ne!(scratch.sh(leftovers).stdout, "0\n");
    let next = format!("TMPDIR=$PWD mirrorfuzz run /bin/true; {leftovers}");
    assert_eq!(scratch.sh(&next).stdout, "0\n");
}

#[test]
fn without_landlock_a_program_runs_only_if_asked_to_unconfined() {
    let scratch = Scratch::new();
    let line = format!("{} without-landlock mirrorfuzz run /bin/echo", text(probe()));
    let refused = scratch.sh(&format!("{line} -- ran")).exits(125);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("--unconfined"), "{refused:?}");
    assert_eq!(scratch.sh(&format!("{line} --unconfined -- ran")).exits(0).stdout, "ran\n");
}

#[test]
fn under_another_supervisor_modes_cannot_change_and_a_warning_says_so() {
    let scratch = Scratch::new();
    let mode = || scratch.path("file").metadata().unwrap().mode();
    let (_, before) = (scratch.write("file", ""), mode());
    let line = "supervised mirrorfuzz run /bin/chmod -- 0 \"$PWD/file\"";
    let ran = scratch.sh(&format!("{} {line}", text(probe())));
    assert!(ran.stderr.contains("another seccomp supervisor"), "{ran:?}");
    assert_eq!(mode(), before);
}
