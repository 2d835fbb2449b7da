//! What a `Reference` answers, on a module that misbehaves when it is asked to.

mod accidents;
mod duals;
mod screens;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::{Case, World};

/// A module that reads up to 16 bytes to address 64, runs `work`, and writes the 16 bytes that are
/// then there to the descriptor in `$out`.
fn module(work: &str) -> Program {
    let text = format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "sock_shutdown" (func $socket (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\40\00\00\00\10\00\00\00")
        (func (export "_start") (local $out i32) (local $first i32)
            (local.set $out (i32.const 1))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
            (local.set $first (i32.load8_u (i32.const 64)))
            {work}
            (drop (call $write (local.get $out) (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    );
    Program::from_bytes("tool", wat::parse_str(text).unwrap()).unwrap()
}

fn reference(oracle: &Program) -> Reference {
    let mut world = World::new("tool");
    world.limits.fuel = 1_000_000;
    Reference::new(oracle, world).unwrap()
}

fn input(stdin: &str) -> Case {
    Case { stdin: stdin.into(), ..Case::default() }
}
