//! The clock, chance, names, files and streams that a native program finds.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use mirrorfuzz_oracle::native::{Executable, Setup};
use mirrorfuzz_oracle::{
    Case, End, Error, Outcome, RelPath, Sink, Source, Streams, TerminalSize, World,
};

use crate::support::tree;

/// 2031-07-19 at 14:05 UTC.
const LATER: u64 = 1_942_236_300;

const CLOCKS: &str = "1704067200.000000\n1704067200.000001\n1704067200\n";

static SHELL: LazyLock<Executable> = LazyLock::new(|| open(Path::new("/bin/sh")));
static DYNAMIC: LazyLock<Executable> = LazyLock::new(|| compile("dynamic", &[]));

fn open(path: &Path) -> Executable {
    let mut setup = Setup::default();
    setup.policy.own.push(path.into());
    Executable::new(path, setup).unwrap()
}

fn compile(name: &str, flags: &[&str]) -> Executable {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let partial = program.with_extension(std::process::id().to_string());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runs/world.c");
    let mut cc = Command::new("cc");
    assert!(
        cc.args([source, "-pthread", "-o"]).arg(&partial).args(flags).status().unwrap().success()
    );
    std::fs::rename(partial, &program).unwrap();
    open(&program)
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn run(program: &Executable, case: &Case) -> Outcome {
    program.run(case, &World::new("tool")).unwrap().outcome
}

#[track_caller]
fn said(program: &Executable, case: &Case) -> String {
    let outcome = run(program, case);
    assert_eq!((outcome.end, outcome.stderr.escape_ascii().to_string()), (End::Exit(0), "".into()));
    String::from_utf8(outcome.stdout).unwrap()
}

fn act(name: &str) -> Case {
    Case::with_args([name])
}

fn shell(line: &str, files: &str) -> Case {
    Case { files: tree(files), ..Case::with_args(["-c", line]) }
}

fn on(stdin: Source, stdout: Sink, line: &str) -> Case {
    Case { streams: Streams { stdin, stdout }, stdin: b"ab\ncd".into(), ..shell(line, "") }
}

#[test]
fn dynamic_and_static_programs_read_the_worlds_clock() {
    for program in [&*DYNAMIC, &compile("static", &["-static"])] {
        assert_eq!(said(program, &act("clocks")), CLOCKS);
        assert_eq!(said(program, &act("execute_in_thread")), CLOCKS);
    }
}

#[test]
fn a_cases_clock_reaches_its_children_and_files_and_moves_with_sleep() {
    let line = "date +%FT%T; sleep 60 & : >a; sleep 0.05; : >b; date +%N | cut -c -2; \
                stat -c '%X %Y %Z %W' . old; test b -nt a && touch -d @7 a && stat -c %Y a";
    let files = format!("{LATER} {LATER} {LATER} {LATER}\n").repeat(2);
    assert_eq!(
        said(&SHELL, &Case { clock: Some(LATER), ..shell(line, "old=") }),
        format!("2031-07-19T14:05:00\n05\n{files}7\n")
    );
}

#[test]
fn a_wait_until_a_date_ends_at_that_date_in_the_past_or_future() {
    for clock in [7, LATER] {
        let case = Case { clock: Some(clock), ..act("deadline") };
        assert_eq!(said(&DYNAMIC, &case), format!("{clock}.030000\n{clock}.060000\n"));
    }
}

#[test]
fn a_program_that_watches_the_clock_does_not_wait_for_ever() {
    assert_eq!(run(&DYNAMIC, &act("watch_clock")).end, End::Exit(0));
}

#[test]
fn chance_and_addresses_follow_the_seed() {
    let first = said(&DYNAMIC, &act("chance"));
    // The first word of SplitMix64 from the seed 0, which a module draws too.
    assert!(first.starts_with("e220a8397b1dcdaf\n"), "{first}");
    assert_eq!(said(&DYNAMIC, &act("chance")), first);

    let mut world = World::new("tool");
    world.random = 1;
    let other = DYNAMIC.run(&act("chance"), &world).unwrap();
    let other_words = String::from_utf8(other.outcome.stdout).unwrap();
    assert!(other_words.split_whitespace().zip(first.split_whitespace()).all(|(a, b)| a != b));
    assert!(other.usage.random && !other.usage.clock);
}

#[test]
fn the_random_device_is_one_stream_with_no_end() {
    let whole = said(&SHELL, &shell("dd if=/dev/urandom bs=6 count=1 status=none | od -tx1", ""));
    let line = "for d in random urandom; do dd bs=3 count=1 status=none </dev/$d; done | od -tx1";
    assert_eq!(said(&SHELL, &shell(line, "")), whole);
    assert_eq!(said(&SHELL, &shell("stat -c %F - </dev/urandom", "")), "character special file\n");

    let long = shell("head -c 3000000 /dev/urandom | cksum", "");
    let sum = said(&SHELL, &long);
    assert!(sum.ends_with(" 3000000\n"), "{sum}");
    assert_eq!(said(&SHELL, &long), sum);
}

#[test]
fn the_folder_the_user_and_the_host_have_the_worlds_names() {
    let line = "pwd -P; realpath f; cat /var/tmp/work/f; id; uname -n; umask; stat -c %U:%G f";
    assert_eq!(
        said(&SHELL, &shell(line, "f=x")),
        "/var/tmp/work\n/var/tmp/work/f\nxuid=1000(user) gid=1000(user) groups=1000(user)\n\
         localhost\n0022\nuser:user\n"
    );
}

#[test]
fn the_processors_the_temporary_folder_and_gits_settings_are_not_the_machines() {
    let line = "nproc; getconf _NPROCESSORS_ONLN; stat -c %a /tmp /var/tmp; cat /etc/gitconfig";
    assert_eq!(said(&SHELL, &shell(line, "")), "1\n1\n1777\n1777\n");
}

#[test]
fn listings_are_in_byte_order_and_survive_removals() {
    let line = ": >b; : >+; ls -f; find d; stat -c %s d";
    assert_eq!(
        said(&SHELL, &shell(line, "z= a= d/2= d/10= d/1=")).replace('\n', " "),
        ". .. + a b d z d d/1 d/10 d/2 4096 "
    );
    let case = Case { files: tree("c= a= d= b="), ..act("remove_listed") };
    assert_eq!(said(&DYNAMIC, &case), "a b c d ");
}

#[test]
fn a_large_folder_is_listed_whole() {
    let names = Vec::from_iter((0..3000).map(|number| format!("{number:030}")));
    let listed = said(&SHELL, &shell("ls -U", &(names.join("= ") + "=")));
    assert!(listed.lines().eq(&names));
}

#[test]
fn modes_and_hard_links_go_in_and_come_out() {
    let line = "stat -c '%a %h' a b d d/f; chmod 0 b; mkdir -m 1777 e; ln d/f g; chmod 644 x";
    let mut case = shell(line, "a=1 b=1 d/f= x=");
    case.attributes.modes = [(path("d"), 0o555), (path("x"), 0o700)].into();
    case.attributes.hard_links = [(path("b"), path("a"))].into();
    let outcome = run(&SHELL, &case);
    assert_eq!(outcome.stdout, b"644 2\n644 2\n555 2\n644 1\n");
    let left = outcome.attributes.unwrap();
    let modes = [("a", 0), ("b", 0), ("d", 0o555), ("e", 0o1777)];
    assert_eq!(left.modes, modes.map(|(name, mode)| (path(name), mode)).into());
    assert_eq!(left.hard_links, [(path("b"), path("a")), (path("g"), path("d/f"))].into());
}

#[test]
fn modes_bind_the_program_whoever_runs_it() {
    let line =
        "for try in 'cat f' 'stat d/f' 'chmod 600 d/f' 'ls d'; do $try 2>&1; done | grep -c denied";
    let mut case = shell(line, "f= d/f=");
    case.attributes.modes = [(path("f"), 0o200), (path("d"), 0)].into();
    assert_eq!(said(&SHELL, &case), "4\n");
}

#[test]
fn input_can_be_a_file() {
    let line = "stat -c '%F %s %Y' -; cat /dev/stdin";
    let case = on(Source::File, Sink::Pipe, line);
    assert_eq!(said(&SHELL, &case), "regular file 5 1704067200\nab\ncd");
    assert_eq!(said(&SHELL, &on(Source::File, Sink::Pipe, "head -c1; cat /dev/stdin")), "aab\ncd");
}

#[test]
fn copying_a_mode_is_no_refusal_and_giving_a_file_away_fails_for_everyone() {
    let line = "chmod 640 a; cp -p a b; sed -i s/x/y/ b; stat -c %a b";
    let run = SHELL.run(&shell(line, "a=x"), &World::new("sh")).unwrap();
    assert_eq!((&run.outcome.stdout[..], run.usage.unsupported), (&b"640\n"[..], false));
    let line = "chown 1000:1000 a && ! chown 0 a 2>&- && ! chown 65534 a 2>&- && echo kept";
    assert_eq!(said(&SHELL, &shell(line, "a=x")), "kept\n");
}

#[test]
fn a_signal_to_a_new_group_reaches_its_processes_and_no_others() {
    let line = "timeout 0.5 sh -c 'sleep 60; echo late' | cat; timeout 0.5 sleep 60; echo $?";
    assert_eq!(said(&SHELL, &shell(line, "")), "124\n");
}

#[test]
fn a_terminal_has_its_size_and_passes_every_byte() {
    let terminal = Sink::Terminal(TerminalSize { columns: 50, rows: 9 });
    let line = "test -t 1 && ! test -t 0 && stty size <&1 >/dev/stdout";
    assert_eq!(said(&SHELL, &on(Source::Pipe, terminal, line)), "9 50\n");

    let late = on(Source::Terminal, Sink::Pipe, "sleep 0.05; test -t 0 && cat");
    assert_eq!(said(&SHELL, &late), "ab\ncd");

    let mut case = on(Source::Terminal, terminal, "test -t 0 && cat && cat");
    case.stdin = (0..=255).cycle().take(100_000).chain([4; 9000]).collect();
    assert!(run(&SHELL, &case).stdout == case.stdin);
}

#[test]
fn output_can_be_closed_or_full() {
    let closed = run(&SHELL, &on(Source::Pipe, Sink::Closed, "exec cat"));
    assert_eq!(closed.end, End::Signal(libc::SIGPIPE));
    let full = run(&SHELL, &on(Source::Pipe, Sink::Full, "exec cat"));
    assert_eq!(full.stderr, b"cat: write error: No space left on device\n");
}

#[test]
fn signals_that_restart_calls_leave_the_world_whole() {
    assert_eq!(said(&DYNAMIC, &act("amid_signals")), "1704067200\n");
}

#[test]
fn a_program_that_harasses_the_tracer_gets_its_own_end_and_spoils_no_later_case() {
    for _ in 0..3 {
        assert_eq!(run(&DYNAMIC, &act("harass_tracer")).end, End::Signal(libc::SIGKILL));
        assert_eq!(said(&DYNAMIC, &act("clocks")), CLOCKS);
    }
}

#[test]
fn a_program_cannot_take_the_tracers_place() {
    assert_eq!(said(&DYNAMIC, &act("displace_tracer")), format!("-1 {CLOCKS}-1\n"));
}

#[test]
fn an_unconfined_program_is_refused_only_the_cases_that_need_the_world() {
    let mut setup = Setup::default();
    setup.policy.unconfined = true;
    let sh = Executable::new(Path::new("/bin/sh"), setup).unwrap();
    for case in [Case { clock: Some(LATER), ..shell("", "") }, shell("ls /var/tmp/work", "")] {
        let refused = sh.run(&case, &World::new("sh"));
        assert!(matches!(refused, Err(Error::Lacking(why)) if why.contains("unconfined")));
    }
    assert_eq!(said(&sh, &shell("pwd", "")), "/var/tmp/work\n");
    assert!(sh.run(&shell("date", ""), &World::new("sh")).unwrap().usage.unsupported);
}
