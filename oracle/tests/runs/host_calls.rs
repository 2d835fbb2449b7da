//! What each WASI call does, told as scripts of calls with their answers.

use std::sync::LazyLock;

use mirrorfuzz_oracle::wasm::{Module, Setup, Trace};
use mirrorfuzz_oracle::{Case, Changes, End, Limit, RelPath, Run, World};

use crate::support::script::{Script, driver, signatures};
use crate::support::{RUNTIME, guest, module, tree, with_stdin, world};

pub static DRIVER: LazyLock<Module> = LazyLock::new(|| module(&driver()));

fn check_in(module: &Module, world: &World, files: &str, text: &str) -> Run {
    check_case(module, world, Case { files: tree(files), ..Case::default() }, text)
}

/// Runs calls written as `call => answer; …`, and checks each answer, which is `ok` if not given.
pub fn check_case(module: &Module, world: &World, case: Case, text: &str) -> Run {
    let lines: Vec<_> =
        text.split(';').map(|line| line.split_once("=>").unwrap_or((line, "ok"))).collect();
    let script = Script::new(lines.iter().map(|line| line.0));
    let case = Case { stdin: script.image.clone(), ..case };
    let run = module.run(&case, world).unwrap();
    assert_eq!(run.outcome.end, End::Exit(0));
    for ((call, expected), answer) in lines.iter().zip(script.answers(&run.outcome.stdout)) {
        assert_eq!(answer, expected.trim(), "{}", call.trim());
    }
    run
}

fn check(files: &str, text: &str) -> Run {
    check_in(&DRIVER, &world(), files, text)
}

fn end_in(world: &World, files: &str, text: &str) -> Run {
    let case = Case { files: tree(files), ..with_stdin(Script::new(text.split(';')).image) };
    DRIVER.run(&case, world).unwrap()
}

pub fn changes(made: &str, deleted: &str) -> Changes {
    let made = tree(made).into_iter().map(|(path, entry)| (path, Some(entry)));
    made.chain(deleted.split_whitespace().map(|path| (RelPath::new(path).unwrap(), None))).collect()
}

#[test]
fn all_46_calls_are_served() {
    assert_eq!(signatures().count(), 46);
    check("", "sched_yield");
}

#[test]
fn a_file_is_read_written_and_sought() {
    let run = check(
        "f=hello",
        "open a f rw; read a 2 => 'he'; write a LL => 2; tell a => 4; read a 9 0 => 'heLLo';
         seek a 2 2 => 7; write a ! => 1; write a H 0 => 1; tell a => 8; read a 1 => '';
         seek a -9 1 => INVAL; seek a 0 3 => INVAL; fstat a => file 8 x1; fd_sync a; fd_datasync a;
         fd_advise a 0 0 1; fd_advise a 0 0 9 => INVAL; fd_close a; fd_close a => BADF",
    );
    assert_eq!(run.outcome.changes, changes("f=HeLLo\0\0!", ""));
}

#[test]
fn a_descriptor_does_only_what_it_was_opened_for() {
    check(
        "f=abc d/",
        "open r f r; write r x => BADF; fd_filestat_set_size r 0 => INVAL; open w f w;
         read w 1 => BADF; open d d r; read d 1 => ISDIR; open e d w => ISDIR; open e f rd => NOTDIR;
         open e f wcx => EXIST; open e f/ r => NOTDIR; open e g/ wc => ISDIR; open e \"\" r => NOENT;
         open e r:x r => NOTDIR; list r 99 0 => NOTDIR; fd_fdstat_set_rights r 0 0 => NOTSUP",
    );
}

#[test]
fn appending_truncating_and_allocating_set_the_size() {
    check(
        "f=abc",
        "open a f rwa; flags a => file 1; write a d => 1; write a e 0 => 1; read a 9 0 => 'abcde';
         fd_fdstat_set_flags a 0; seek a 0 0 => 0; write a X => 1; fd_filestat_set_size a 2;
         fd_allocate a 1 2; fd_allocate a 0 1; read a 9 0 => 'Xb\\x00'; open b f wt;
         fstat a => file 0 x1",
    );
}

#[test]
fn the_standard_streams_are_pipes_and_have_names() {
    let run = check(
        "",
        "flags 0 => pipe 0; flags 1 => pipe 0; seek 0 0 1 => SPIPE; read 0 1 0 => SPIPE;
         write 0 x => BADF; read 1 1 => BADF; open n dev/null rwct; write n gone => 4; read n 4 => '';
         fstat n => device; open i dev/stdin r; read i 1 => ''; open e dev/stderr wct;
         write e one => 3; write 2 two => 3; unlink dev/null => ROFS; open x dev/x wc => ROFS",
    );
    assert_eq!((run.outcome.stderr.as_slice(), run.outcome.changes.len()), (&b"onetwo"[..], 0));
}

#[test]
fn the_working_folder_has_no_dev_until_it_makes_one() {
    let run = check(
        "a=1",
        "list 3 999 0 => ./ ../ a; stat dev => NOENT; mkdir dev; open x dev/x wc;
         stat dev/null => device; open d dev r; list d 999 0 => ./ ../ x",
    );
    assert_eq!(run.outcome.changes, changes("dev/ dev/x=", ""));
}

#[test]
fn a_listing_is_sorted_and_survives_deletion() {
    check(
        "c=1 a/x=1 b=1 d=1",
        "list 3 999 0 => ./ ../ a/ b c d; list 3 999 4 => c d; list 3 110 0 => ./ ../ a/ b;
         unlink b; list 3 999 4 => c d; list 3 999 99 => ",
    );
}

#[test]
fn renaming_follows_posix() {
    let run = check(
        "f=1 g=2 d/x=3 e/ full/y=4",
        "rename f d => ISDIR; rename d f => NOTDIR; rename d full => NOTEMPTY; rename d d/in => INVAL;
         rename d/x d => NOTEMPTY; rename none z => NOENT; rename f z/ => NOTDIR; rename . z => BUSY;
         rename f f; rename f g; open d d r; rename d e; stat d:x => file 1 x1; stat d:../g => PERM",
    );
    assert_eq!(run.outcome.changes, changes("g=1 e/x=3", "f d d/x"));
}

#[test]
fn removing_follows_posix() {
    check(
        "f=abc d/x=1 l>d",
        "rmdir d => NOTEMPTY; rmdir f => NOTDIR; rmdir l => NOTDIR; rmdir d/. => INVAL;
         unlink d => ISDIR; unlink f/ => NOTDIR; open f f r; unlink f; fstat f => file 3 x0;
         read f 9 => 'abc'; open d d r; unlink l/x; rmdir d/; mkdir d:new => NOENT; mkdir l => EXIST",
    );
}

#[test]
fn links_are_followed_but_never_out_of_the_working_folder() {
    check(
        "d/f=abc loop>loop up>../x null>/dev/null",
        "symlink d/f l; readlink l => 'd/f'; stat l => file 3 x1; lstat l => link; open a l rn => LOOP;
         stat loop => LOOP; stat up => PERM; stat .. => PERM; stat /d => PERM; stat d/../d/f => file 3 x1;
         stat null => device; symlink /etc x => PERM; readlink d => INVAL; symlink new dangling;
         open a dangling wcx => EXIST; open a dangling wc; stat new => file 0 x1; link d/f hard;
         stat d/f => file 3 x2; symlink s/ s; open a s wc => ISDIR; link d again => PERM; link d/f hard => EXIST",
    );
}

#[test]
fn renumbering_closes_its_target() {
    check(
        "f=1 g=2",
        "open a f r; open b g r; fd_renumber a b; read b 1 => '1'; read a 1 => BADF;
         fd_renumber b 99 => BADF; fd_renumber b b; fd_prestat_get b 0 => BADF; fd_prestat_get 3 0;
         fd_prestat_dir_name 3 0 0 => NAMETOOLONG",
    );
}

#[test]
fn rewriting_the_same_bytes_is_no_change() {
    let run = check("d/f=abc", "open a d/f wt; write a abc => 3; mkdir t; rmdir t; touch d 5");
    assert_eq!(run.outcome.changes, Changes::new());
}

#[test]
fn the_clock_is_virtual_and_the_world_sets_it() {
    let mut world = world();
    world.clock = 100;
    let text = "mtime f => 100000000000; clock 0 => 100000000000; clock 1 => 1000001000;
        sleep 3600000000000 => 1; clock 0 => 3700000002000; clock 2 => 3000; clock 9 => INVAL;
        open a f wt; mtime f => 3700000004000; touch f 7; mtime f => 7; inode f => 2";
    let usage = check_in(&DRIVER, &world, "f=1", text).usage;
    assert!(usage.clock && !usage.random && !usage.unsupported);
    assert!(!check("", "sleep 1 => 1; fstat 1 => pipe").usage.clock);
}

#[test]
fn the_random_stream_is_splitmix64_from_the_worlds_seed() {
    assert!(
        check("", "random => 16294208416658607535; random => 7960286522194355700").usage.random
    );
    let mut world = world();
    world.random = 1_234_567;
    check_in(&DRIVER, &world, "", "random => 6457827717110365317");
}

#[test]
fn sockets_and_signals_are_noted_as_unsupported() {
    for text in [
        "sock_shutdown 2147483647 0 => BADF",
        "sock_accept 1 0 0 => NOTSOCK",
        "sock_shutdown 3 0 => BADF",
        "proc_raise 0",
    ] {
        assert!(check("", text).usage.unsupported, "{text}");
    }
    assert_eq!(
        end_in(&world(), "", "proc_raise 6").outcome.end,
        End::Trap("raised a signal".into())
    );
}

#[test]
fn an_exit_code_is_taken_modulo_256() {
    for (code, seen) in [(200, 200), (256, 0), (-1, 255)] {
        assert_eq!(end_in(&world(), "", &format!("proc_exit {code}")).outcome.end, End::Exit(seen));
    }
}

#[test]
fn quotas_count_what_exists_now_and_each_hard_link() {
    let mut world = world();
    (world.limits.file_bytes, world.limits.files) = (10, 3);
    let text =
        "unlink f; open a g wc; write a 0123456789 => 10; mkdir a; mkdir b; rmdir a; mkdir c";
    check_in(&DRIVER, &world, "f=123456", text);
    for (files, text, limit) in [
        ("f=123456", "link f g", Limit::FileBytes),
        ("f=123456", "open a f r; unlink f; open b g wc; write b 12345", Limit::FileBytes),
        ("f=12345678901", "sched_yield", Limit::FileBytes),
        ("a/b/c=1", "mkdir d", Limit::Files),
        ("a/b/c/d=1", "sched_yield", Limit::Files),
    ] {
        assert_eq!(end_in(&world, files, text).outcome.end, End::Limit(limit), "{text}");
    }
}

#[test]
fn a_mount_is_read_only_and_leads_nowhere_else() {
    let outside = tempfile::tempdir().unwrap();
    let real = outside.path().join("library");
    std::fs::create_dir_all(real.join("sub")).unwrap();
    std::fs::write(real.join("sub/a"), "mounted").unwrap();
    std::fs::write(outside.path().join("secret"), "secret").unwrap();
    std::os::unix::fs::symlink("../secret", real.join("out")).unwrap();
    std::os::unix::fs::symlink("sub/a", real.join("in")).unwrap();
    let mounts = vec![("/usr/lib".into(), real.clone()), ("/main.py".into(), real.join("sub/a"))];
    let mut setup = Setup::default();
    setup.mounts = mounts;
    let module = Module::new(&RUNTIME, wat::parse_str(driver()).unwrap(), setup).unwrap();
    let text = "open a usr/lib/sub/a r; read a 99 => 'mounted'; stat main.py => file 7 x1;
        open d usr/lib r; list d 999 0 => ./ ../ in sub/; stat d:out => NOENT; stat usr/lib/../secret => NOENT;
        open b d:in w => ROFS; mkdir d:new => ROFS; unlink d:in => ROFS; rename d:in x => ROFS;
        link d:in x => XDEV; touch d:in 1 => ROFS; stat usr/own => file 1 x1; list 3 999 0 => ./ ../ usr/";
    assert_eq!(check_in(&module, &world(), "usr/own=1", text).outcome.changes, Changes::new());
}

#[test]
fn a_missing_mount_is_named() {
    let mounts = vec![("/lib".into(), "/no/such/folder".into())];
    let wasm = wat::parse_str(driver()).unwrap();
    let mut setup = Setup::default();
    setup.mounts = mounts;
    let error = Module::new(&RUNTIME, wasm, setup).err().unwrap();
    assert!(error.to_string().starts_with("cannot mount /no/such/folder at /lib"), "{error}");
}

#[test]
fn arguments_and_environment_are_bytes_in_a_fixed_order() {
    let text = guest(
        r#"(func $show
             (i32.store (i32.const 0) (i32.const 1024))
             (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
           (func (export "_start")
             (drop (call $args_sizes_get (i32.const 16) (i32.const 4)))
             (drop (call $args_get (i32.const 64) (i32.const 1024)))
             (call $show)
             (drop (call $environ_sizes_get (i32.const 16) (i32.const 4)))
             (drop (call $environ_get (i32.const 64) (i32.const 1024)))
             (call $show))"#,
    );
    let env = vec![(b"TZ".into(), b"under".into()), (b"A".into(), b"setup".into())];
    let mut setup = Setup::default();
    (setup.leading_args, setup.env) = (vec![b"-x".into()], env);
    let module = Module::new(&RUNTIME, wat::parse_str(text).unwrap(), setup).unwrap();
    let mut case = Case::with_args([&b"\xff"[..], b""]);
    case.env.insert(b"HOME".into(), b"\xfe".into());
    let shown = module.run(&case, &world()).unwrap().outcome.stdout;
    assert_eq!(shown, b"guest\0-x\0\xff\0\0A=setup\0HOME=\xfe\0LC_ALL=C\0TZ=UTC\0");
}

#[test]
fn a_trace_names_the_paths_that_were_missed() {
    let script = Script::new(["open a ./in.txt r", "stat d/x", "stat in.txt", "open b out wc"]);
    let mut trace = Trace::default();
    DRIVER.probed().unwrap().run(&with_stdin(script.image), &world(), &mut trace).unwrap();
    assert_eq!(trace.missing_paths, [&b"in.txt"[..], b"d/x"]);
    assert!(trace.read_stdin);
}
