//! The kinds of stream, devices, `/tmp` and modes, and what the extension adds to them.

use std::sync::LazyLock;

use mirrorfuzz_oracle::wasm::{Module, Setup, Trace};
use mirrorfuzz_oracle::{
    Attributes, Case, End, RelPath, Run, Sink, Source, Streams, TerminalSize, World,
};

use crate::host_calls::{DRIVER, changes, check_case};
use crate::support::script::{Script, extended_driver};
use crate::support::{RUNTIME, guest, module, tree, with_stdin, world};

pub static EXTENDED: LazyLock<Module> = LazyLock::new(|| module(&extended_driver()));

/// Reads attributes from words: `path:mode` and `name=first`.
fn attributes(words: &str) -> Attributes {
    let path = |text| RelPath::new(text).unwrap();
    let pairs = |sign| words.split_whitespace().filter_map(move |word| word.split_once(sign));
    let mode = |(name, mode)| (path(name), u32::from_str_radix(mode, 8).unwrap());
    Attributes {
        modes: pairs(':').map(mode).collect(),
        hard_links: pairs('=').map(|(name, first)| (path(name), path(first))).collect(),
    }
}

fn case(files: &str, unusual: &str) -> Case {
    Case { files: tree(files), attributes: attributes(unusual), ..Case::default() }
}

fn plain(case: Case, text: &str) -> Run {
    check_case(&DRIVER, &world(), case, text)
}

fn extended(case: Case, text: &str) -> Run {
    check_case(&EXTENDED, &world(), case, text)
}

fn with_streams(stdin: Source, stdout: Sink) -> Case {
    Case { streams: Streams { stdin, stdout }, ..Case::default() }
}

#[test]
fn standard_input_can_be_a_file() {
    plain(
        with_streams(Source::File, Sink::Pipe),
        "fstat 0 => file 65536 x1; tell 0 => 65536; seek 0 -2 2 => 65534; read 0 9 => '\\x00\\x00';
         open i dev/stdin r; tell i => 0; read i 1 65535 => '\\x00'; open w dev/stdin w => ACCES",
    );
}

#[test]
fn a_terminal_is_a_device_that_cannot_seek_and_has_a_size() {
    let terminal = Sink::Terminal(TerminalSize { columns: 61, rows: 17 });
    let text = "flags 0 => device 0; flags 1 => device 0; flags 2 => pipe 0; tell 1 => SPIPE";
    plain(with_streams(Source::Terminal, terminal), text);
    extended(with_streams(Source::Pipe, terminal), "size 1 => 61x17; size 0 => NOTTY");
    extended(with_streams(Source::Terminal, Sink::Pipe), "size 0 => 80x24; size 1 => NOTTY");
}

#[test]
fn a_terminal_gives_a_line_at_a_time() {
    let reader = module(&guest(r#"(func (export "_start") (call $proc_exit (call $input)))"#));
    let case = Case { stdin: b"ab\ncd\n".into(), ..with_streams(Source::Terminal, Sink::Pipe) };
    assert_eq!(reader.run(&case, &world()).unwrap().outcome.end, End::Exit(3));
}

#[test]
fn a_closed_pipe_and_a_full_device_take_no_output() {
    let writer = module(&guest(
        r#"(func (export "_start")
             (i32.store (i32.const 4) (i32.const 1))
             (call $proc_exit (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))"#,
    ));
    for (sink, errno, length) in [(Sink::Pipe, 0, 1), (Sink::Closed, 64, 0), (Sink::Full, 51, 0)] {
        let outcome = writer.run(&with_streams(Source::Pipe, sink), &world()).unwrap().outcome;
        assert_eq!((outcome.end, outcome.stdout.len()), (End::Exit(errno), length));
    }
}

#[test]
fn the_random_devices_are_one_stream_that_leaves_the_other_alone() {
    let run = plain(
        Case::default(),
        "open u dev/urandom r; open r dev/random r; read u 3 => ' ,e'; read r 6 => '\\x1bwq\\xd9\\xe4\\xc9';
         random => 16294208416658607535",
    );
    assert!(run.usage.random);
    extended(Case::default(), "random_seed_get 60000 16; random => 16294208416658607535");
    let text = "open z dev/zero rw; read z 2 => '\\x00\\x00'; write z x => 1; open f dev/full rw;
        read f 1 => '\\x00'; write f x => NOSPC; fstat f => device";
    assert!(!plain(Case::default(), text).usage.random);
}

#[test]
fn tmp_is_writable_and_no_part_of_the_outcome() {
    let text = "stat tmp => NOENT; open t tmp/x wc; write t abc => 3; mkdir tmp/d; stat tmp => folder;
        list 3 999 0 => ./ ../ f; rename f tmp/f => XDEV; link tmp/x g => XDEV; rename tmp/x tmp/d/y;
        rename tmp other => ROFS";
    assert_eq!(plain(case("f=1", ""), text).outcome.changes, changes("", ""));
    let own = plain(Case::default(), "stat tmp/x => NOENT; mkdir tmp; open t tmp/x wc");
    assert_eq!(own.outcome.changes, changes("tmp/ tmp/x=", ""));
}

#[test]
fn a_cases_own_files_cover_the_hosts() {
    let text = "open u dev/urandom r; read u 9 => 'fake'; open t tmp/b wc; stat dev/zero => device";
    let run = plain(case("dev/urandom=fake tmp/a=1", ""), text);
    assert_eq!(run.outcome.changes, changes("tmp/b=", ""));
}

#[test]
fn host_version_1_has_neither_tmp_nor_the_newer_devices() {
    let mut world = world();
    world.host = 1;
    let text = "open t tmp/x wc => NOENT; stat dev/urandom => NOENT; open d dev/. r;
        list d 999 0 => ./ ../ null stderr stdin stdout";
    check_case(&DRIVER, &world, Case::default(), text);
}

#[test]
fn modes_deny_what_linux_denies_an_owner() {
    let files = "none=1 fixed=1 locked/f=1 shut/f=1 blind/f=1 d/";
    let run = plain(
        case(files, "none:0 fixed:444 locked:555 shut:644 blind:311"),
        "open a none r => ACCES; stat none => file 1 x1; open a fixed r; open a fixed w => ACCES;
         open a fixed rt => ACCES; open a locked/new wc => ACCES; open a locked/f wc;
         mkdir locked/f => EXIST; mkdir locked/new => ACCES; unlink locked/f => ACCES;
         rename locked/f g => ACCES; rename none locked/g => ACCES; rename locked d/in => ACCES;
         stat shut/f => ACCES; open a shut r; open a blind r => ACCES; open a blind/f r; unlink none",
    );
    assert_eq!((run.outcome.changes, run.outcome.attributes), (changes("", "none"), None));
}

#[test]
fn a_cases_hard_links_are_one_file() {
    let text = "stat d/b => file 1 x2; open a a w; write a 2 => 1";
    assert_eq!(plain(case("a=1 d/b=1", "d/b=a"), text).outcome.changes, changes("a=2 d/b=2", ""));
}

#[test]
fn an_extended_module_sets_modes_and_its_outcome_has_them() {
    let given = || case("a=1 b=1 x=1 d/ l>x", "b=a x:755");
    let untouched = extended(given(), "mode x => 100755; mode d => 40755; mode l => 120777");
    assert_eq!(untouched.outcome.attributes, Some(given().attributes));
    let run = extended(
        given(),
        "chmod 4600 b; chmod 644 l; mask 27 => 18; next 444; open n new wc; write n x => 1;
         open m more wc; next 1777; mkdir e; link new d/z; unlink a; chmod 0 /dev/null => PERM",
    );
    let left = attributes("b:600 new:440 d/z:440 more:640 e:1750 new=d/z");
    assert_eq!(run.outcome.attributes, Some(left));
}

#[test]
fn an_extended_module_works_where_a_native_program_does() {
    assert_eq!(World::FOLDER, "/var/tmp/work");
    let run = extended(
        case("f=1 d/e/ l>d/e", ""),
        "pwd => '/var/tmp/work'; stat /var/tmp/work/f => file 1 x1; stat ../work/f => file 1 x1;
         stat /f => NOENT; stat dev/null => NOENT; stat /../dev/null => device; open x tmp/x wc => NOENT;
         open x /tmp/x wc; open x ../x wc; open x /x wc => ACCES; rmdir ../work => BUSY;
         symlink /var/tmp/work/f whole; stat whole => file 1 x1; cd f => NOTDIR; cd l;
         pwd => '/var/tmp/work/d/e'; mkdir ../new; rmdir ../e; pwd => NOENT; cd /tmp; pwd => '/tmp';
         cd ..; pwd => '/'; cd var/tmp; list 3 999 0 => ./ ../ work/ x",
    );
    assert_eq!(run.outcome.changes, changes("whole>/var/tmp/work/f d/new/", "d/e"));
}

#[test]
fn a_mount_below_tmp_is_still_found() {
    let real = tempfile::tempdir().unwrap();
    std::fs::write(real.path().join("a"), "12").unwrap();
    let mut setup = Setup::default();
    setup.mounts = vec![("/tmp/lib".into(), real.path().into())];
    let module = Module::new(&RUNTIME, wat::parse_str(extended_driver()).unwrap(), setup).unwrap();
    let text = "stat /tmp/lib/a => file 2 x1; mkdir /tmp/d; mkdir /tmp/lib/d => ACCES";
    check_case(&module, &world(), Case::default(), text);
}

#[test]
fn an_extended_module_can_die_of_a_signal() {
    let case = with_stdin(Script::new(["proc_die 0", "proc_die 13"]).image);
    assert_eq!(EXTENDED.run(&case, &world()).unwrap().outcome.end, End::Signal(13));
}

#[test]
fn a_trace_names_only_paths_that_a_case_could_have() {
    let script =
        Script::new(["stat /var/tmp/work/a", "stat /etc/b", "stat /var/tmp/worker", "stat c"]);
    let mut trace = Trace::default();
    EXTENDED.probed().unwrap().run(&with_stdin(script.image), &world(), &mut trace).unwrap();
    assert_eq!(trace.missing_paths, [b"a", b"c"]);
}
