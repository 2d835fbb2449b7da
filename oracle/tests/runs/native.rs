//! Native programs: what they see, what is recorded of them, and where they are stopped.

use std::path::Path;

use mirrorfuzz_oracle::native::{Executable, Setup};
use mirrorfuzz_oracle::{Case, Changes, End, Entry, Limit, Limits, Outcome, RelPath, World};

fn program(path: &str) -> Executable {
    Executable::new(Path::new(path), Setup::default()).unwrap()
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn file(text: &str) -> Entry {
    Entry::File(text.into())
}

fn shell(line: &str) -> Case {
    Case::with_args(["-c", line])
}

fn run(case: &Case) -> Outcome {
    program("/bin/sh").run(case, &World::new("sh")).unwrap().outcome
}

fn nothing() -> Outcome {
    Outcome { attributes: Some(Default::default()), ..Outcome::default() }
}

/// Runs `line` under changed limits, and checks that the next case starts afresh.
fn limited(line: &str, change: impl FnOnce(&mut Limits)) -> Outcome {
    let (sh, mut world) = (program("/bin/sh"), World::new("sh"));
    world.limits.time_ms = 60_000;
    change(&mut world.limits);
    let outcome = sh.run(&shell(line), &world).unwrap().outcome;
    let next = sh.run(&shell("ls -A && : >new && rm new"), &World::new("sh")).unwrap();
    assert_eq!(next.outcome, nothing());
    outcome
}

#[test]
fn the_environment_is_the_worlds_and_the_cases_alone() {
    let mut case = Case::default();
    case.env.insert(b"TZ".to_vec(), b"\xff".to_vec());
    let outcome = program("/usr/bin/env").run(&case, &World::new("env")).unwrap().outcome;
    assert_eq!(outcome.stdout, b"HOME=/nonexistent\nLC_ALL=C\nTZ=\xff\n");
}

#[test]
fn the_streams_are_pipes_that_have_their_usual_names() {
    let mut case =
        shell("test -p /dev/stdin && cat /dev/stdin >/dev/stdout; echo $0 >/dev/stderr; exit 200");
    case.stdin = (0..=255).cycle().take(1 << 20).collect();
    let outcome = run(&case);
    assert!(outcome.stdout == case.stdin);
    assert_eq!((outcome.stderr, outcome.end), (b"sh\n".to_vec(), End::Exit(200)));
}

#[test]
fn unread_input_does_no_harm() {
    assert_eq!(run(&Case { stdin: vec![0; 1 << 20], ..shell("exec <&-") }), nothing());
}

#[test]
fn changes_hold_exactly_what_differs() {
    let mut case =
        shell("echo a >same; echo b >edited; rm -r gone kept/x; mkdir new; ln -s /etc out");
    for name in ["same", "edited", "gone/inner/x", "kept/x"] {
        case.files.insert(path(name), file("a\n"));
    }
    let expected = [
        ("edited", Some(file("b\n"))),
        ("gone", None),
        ("gone/inner", None),
        ("gone/inner/x", None),
        ("kept/x", None),
        ("new", Some(Entry::Dir)),
        ("out", Some(Entry::Link(b"/etc".to_vec()))),
    ];
    assert_eq!(run(&case).changes, Changes::from(expected.map(|(name, to)| (path(name), to))));
}

#[test]
fn locked_files_and_fifos_are_recorded_and_cleared() {
    let outcome = limited("mkdir d; echo a >d/f; mkfifo p; chmod 0 d/f d p .", |_| {});
    assert_eq!(outcome.end, End::Exit(0), "{}", outcome.stderr.escape_ascii());
    assert_eq!(outcome.changes[&path("d/f")], Some(file("a\n")));
    assert_eq!(outcome.changes.len(), 3);
}

#[test]
fn a_signal_is_an_outcome() {
    assert_eq!(run(&shell("kill -ABRT $$")).end, End::Signal(6));
    assert_eq!(run(&shell("kill -9 0")).end, End::Signal(9));
}

#[test]
fn a_program_that_waits_or_stops_meets_the_time_limit() {
    for line in ["sleep 60", "kill -STOP $$", "exec >&- 2>&-; while :; do :; done"] {
        assert_eq!(limited(line, |limits| limits.time_ms = 50).end, End::Limit(Limit::Time));
    }
}

#[test]
fn the_processor_time_of_children_and_orphans_counts() {
    let spin = "while :; do :; done";
    let lines = [
        format!("({spin}); :"),
        format!("(({spin}) &); sleep 60"),
        "while :; do /bin/true; done".to_owned(),
    ];
    for line in lines {
        assert_eq!(limited(&line, |limits| limits.time_ms = 50).end, End::Limit(Limit::Time));
    }
}

#[test]
fn a_sleeper_may_take_longer_than_the_limit() {
    assert_eq!(limited("sleep 0.3", |limits| limits.time_ms = 200).end, End::Exit(0));
}

#[test]
#[cfg(target_os = "linux")]
fn temporary_files_count_toward_the_limits_and_are_not_in_the_outcome() {
    let line = "for f in f /tmp/f /dev/shm/f; do yes | head -c 40000 >$f; done; rm f";
    assert_eq!(limited(line, |limits| limits.file_bytes = 200_000), nothing());
    assert_eq!(
        limited(line, |limits| limits.file_bytes = 60_000).end,
        End::Limit(Limit::FileBytes)
    );
    let line = "for i in 1 2 3 4 5; do : >/var/tmp/$i; done";
    assert_eq!(limited(line, |limits| limits.files = 4).end, End::Limit(Limit::Files));
}

#[test]
fn a_flood_is_cut_at_the_output_limit() {
    let outcome = limited("yes", |limits| limits.output = 5);
    assert_eq!((outcome.stdout, outcome.end), (b"y\ny\ny".to_vec(), End::Limit(Limit::Output)));
    assert_eq!(limited("echo 1234", |limits| limits.output = 5).end, End::Exit(0));
}

#[test]
fn memory_in_use_is_limited_in_any_process() {
    let outcome = limited("yes | tr -d '\\n' | sort; :", |limits| limits.memory = 32 << 20);
    assert_eq!(outcome.end, End::Limit(Limit::Memory));
}

#[test]
fn too_many_processes_are_stopped() {
    let outcome = limited("for i in $(seq 600); do sleep 60 & done; wait", |_| {});
    assert_eq!(outcome.end, End::Limit(Limit::Memory));
}

#[test]
fn file_bytes_are_limited_however_they_are_kept() {
    let lines = [
        "exec yes >big",
        "trap '' XFSZ; yes >big",
        "for f in a b; do dd of=$f bs=1 count=0 seek=60000 2>&-; done",
        "exec 3>a 4>b; rm a b; yes | head -c 60000 >&3; yes | head -c 60000 >&4; sleep 60",
    ];
    for line in lines {
        let outcome = limited(line, |limits| limits.file_bytes = 100_000);
        assert_eq!(outcome.end, End::Limit(Limit::FileBytes), "{line}");
    }
}

#[test]
fn too_many_files_and_too_deep_a_tree_meet_the_limit_on_files() {
    let many = "i=0; while :; do : >$((i += 1)); done";
    assert_eq!(limited(many, |limits| limits.files = 20).end, End::Limit(Limit::Files));
    let deep = "p=$(printf 'd/%.0s' $(seq 400)); for i in 1 2 3 4 5 6; do \
                mkdir -p new/$p; mv old new/$p 2>&-; mv new old; done";
    assert_eq!(limited(deep, |_| {}).end, End::Limit(Limit::Files));
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_is_left_behind() {
    let outcome = run(&shell("(sleep 60 & echo $!); setsid sleep 60 & echo $!; sleep 0.1"));
    let pids = String::from_utf8(outcome.stdout).unwrap();
    assert_eq!(pids.lines().count(), 2);
    for pid in pids.lines() {
        assert!(!Path::new("/proc").join(pid).exists());
    }
}

#[test]
fn a_program_that_removes_its_folder_spoils_no_later_case() {
    for unconfined in [false, true] {
        let mut setup = Setup::default();
        setup.policy.unconfined = unconfined;
        let sh = Executable::new(Path::new("/bin/sh"), setup).unwrap();
        let mut case = shell("rm f; rmdir \"$PWD\"");
        case.files.insert(path("f"), file(""));
        for _ in 0..2 {
            let outcome = sh.run(&case, &World::new("sh")).unwrap().outcome;
            assert_eq!(outcome.changes, Changes::from([(path("f"), None)]));
            assert_eq!(outcome.end.is_success(), unconfined);
        }
    }
}

#[test]
fn a_file_that_cannot_be_executed_ends_as_in_a_shell() {
    let outcome = program("/usr/bin/no such file").run(&Case::default(), &World::new("x"));
    assert_eq!(outcome.unwrap().outcome.end, End::Exit(127));
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_may_ask_for_a_session_and_be_stopped_by_its_group() {
    let script =
        "setsid echo started; setsid sleep 60 & sleep 0.1; kill -s TERM -- -$!; wait $!; echo $?";
    assert_eq!(String::from_utf8(run(&shell(script)).stdout).unwrap(), "started\n143\n");
}
