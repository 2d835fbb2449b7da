//! Refusing bad modules, compiling good ones, and the cache between runs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::wasm::{Module, Runtime, Setup, validate};
use mirrorfuzz_oracle::{Case, End, Error};
use rayon::prelude::*;

use crate::support::{guest, module, module_on, printed, world};

fn refusal(bytes: &[u8]) -> String {
    match validate(bytes) {
        Err(Error::BadProgram(message)) => message,
        other => panic!("not refused: {other:?}"),
    }
}

fn printing(number: i32) -> String {
    guest(&format!(r#"(func (export "_start") (call $print (i32.const {number})))"#))
}

fn prints(cache: &Path, number: i32) -> Vec<i32> {
    let module = module_on(&Runtime::new(Some(cache.into())).unwrap(), &printing(number));
    printed(&module.run(&Case::default(), &world()).unwrap())
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_refusal_names_its_cause() {
    assert_eq!(refusal(b""), "the file is empty");
    assert!(refusal(b"<html>").contains("not a WebAssembly module"));
    assert!(refusal(b"\n(module)").contains("WebAssembly text"));
    assert!(refusal(b"\0asm\x0d\0\x01\0").contains("component"));
    for (items, cause) in [
        ("", "no `_start`"),
        (r#"(func (export "_start") (param i32))"#, "takes or returns"),
        (r#"(import "env" "popen" (func)) (import "a" "b" (func))"#, "`env::popen`"),
        (r#"(import "env" "memory" (memory 1))"#, "`env::memory`"),
        (r#"(import "wasi_snapshot_preview1" "fd_close" (func))"#, "must have (func (param i32)"),
        ("(memory 1) (memory 1)", "multiple memories"),
        (r#"(table 2000000 funcref) (func (export "_start"))"#, "limit of 1048576"),
        // The guest cannot name the globals that the rewriter adds after its own.
        (r#"(func (export "_start") (global.set 0 (i64.const 9)))"#, "unknown global"),
    ] {
        let message = refusal(&wat::parse_str(format!("(module {items})")).unwrap());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn no_truncation_of_a_module_is_accepted() {
    let wasm = wat::parse_str(r#"(module (memory 1) (func (export "_start") nop))"#).unwrap();
    for len in 1..wasm.len() {
        refusal(&wasm[..len]);
    }
    assert!(refusal(&wasm[..wasm.len() - 1]).contains("truncated"));
}

#[test]
fn a_segment_outside_its_memory_is_the_modules_fault() {
    let module =
        module(r#"(module (memory 1) (data (i32.const 65536) "x") (func (export "_start")))"#);
    assert!(matches!(module.run(&Case::default(), &world()), Err(Error::BadProgram(_))));
}

#[test]
fn a_module_needs_no_memory() {
    let module = module(r#"(module (func (export "_start")))"#);
    for _ in 0..2 {
        assert_eq!(module.run(&Case::default(), &world()).unwrap().outcome.end, End::Exit(0));
    }
}

#[test]
fn neighbouring_data_segments_are_joined_in_address_order() {
    let module = module(
        r#"(module (memory 1) (func (export "_start"))
            (data (i32.const 900) "far") (data (i32.const 4) "cd") (data (i32.const 0) "ab"))"#,
    );
    assert_eq!(module.data(), [&b"ab\0\0cd"[..], b"far"]);
}

#[test]
fn a_second_start_loads_the_entry_that_the_first_stored() {
    let cache = tempfile::tempdir().unwrap();
    let inodes = || -> Vec<u64> {
        entries(cache.path()).iter().map(|path| path.metadata().unwrap().ino()).collect()
    };
    assert_eq!(prints(cache.path(), 1), [1]);
    let first = inodes();
    assert_eq!(prints(cache.path(), 1), [1]);
    assert_eq!((first.len(), inodes()), (1, first));
}

#[test]
fn a_damaged_or_misplaced_entry_is_compiled_again() {
    let (cache, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    prints(cache.path(), 1);
    prints(other.path(), 2);
    let entry = entries(cache.path()).remove(0);
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let foreign = fs::read(&entries(other.path())[0]).unwrap();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped, foreign] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(prints(cache.path(), 1), [1]);
        assert!(fs::read(&entry).unwrap() == whole);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(prints(&file.path().join("below a file"), 3), [3]);
}

#[test]
fn runtimes_that_share_a_cache_at_once_leave_one_entry() {
    let cache = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(prints(cache.path(), 4), [4]));
        }
    });
    assert_eq!(entries(cache.path()).len(), 1);
}

#[test]
fn a_first_run_inside_rayon_does_not_wait_for_itself() {
    let wasm = wat::parse_str(printing(5)).unwrap();
    let module = Module::new(&Runtime::new(None).unwrap(), wasm, Setup::default()).unwrap();
    let run = |_| printed(&module.run(&Case::default(), &world()).unwrap())[0];
    assert_eq!((0..200).into_par_iter().map(run).sum::<i32>(), 1000);
}

#[test]
#[cfg(target_os = "linux")]
fn modules_run_where_address_space_is_capped() {
    // The cap holds for a whole process, so other tests of this program run again under it.
    let script = r#"ulimit -v 2000000 && exec "$0" --test-threads=1 a_second_start a_first_run"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script]).arg(std::env::current_exe().unwrap());
    let output = shell.env("RAYON_NUM_THREADS", "2").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 2 passed"), "{report}");
}
