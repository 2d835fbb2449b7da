//! What the tests of modules share.

pub mod script;

use std::sync::LazyLock;

use mirrorfuzz_oracle::wasm::{Backend, Instances, Module, Options, Runtime, Setup};
use mirrorfuzz_oracle::{Case, Entry, RelPath, Run, Tree, World};
use proptest::test_runner::{Config, RngSeed};

/// The runtime that users get, without a cache.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(None).unwrap());

/// A runtime for each way of running a module. The first makes a fresh instance for each run.
pub static EVERY_RUNTIME: LazyLock<Vec<Runtime>> = LazyLock::new(|| {
    let ways = [
        (Backend::Cranelift, Instances::Fresh),
        (Backend::Cranelift, Instances::Pooled),
        (Backend::Cranelift, Instances::Reused),
        (Backend::Pulley, Instances::Fresh),
        (Backend::Pulley, Instances::Reused),
    ];
    let start =
        |(backend, instances)| Runtime::with_options(None, Options::new(backend, instances));
    ways.into_iter().map(|way| start(way).unwrap()).collect()
});

/// The same cases every time, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for others.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

pub fn module_on(runtime: &Runtime, text: &str) -> Module {
    Module::new(runtime, wat::parse_str(text).unwrap(), Setup::default()).unwrap()
}

pub fn module(text: &str) -> Module {
    module_on(&RUNTIME, text)
}

/// A module around these items, with a page of memory, all the calls as `$name`, and helpers:
/// `$input` reads standard input to address 1024 and gives its length, and `$print` writes a word.
pub fn guest(items: &str) -> String {
    format!(
        r#"(module {} (memory (export "memory") 1)
          (func $input (result i32)
            (i64.store (i32.const 0) (i64.const 0x0000_4000_0000_0400))
            (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
            (i32.load (i32.const 8)))
          (func $print (param i32)
            (i32.store (i32.const 12) (local.get 0))
            (i64.store (i32.const 0) (i64.const 0x0000_0004_0000_000c))
            (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
          {items})"#,
        script::imports()
    )
}

/// The words that a guest gave to `$print`.
pub fn printed(run: &Run) -> Vec<i32> {
    run.outcome.stdout.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
}

pub fn world() -> World {
    World::new("guest")
}

pub fn with_stdin(stdin: impl Into<Vec<u8>>) -> Case {
    Case { stdin: stdin.into(), ..Case::default() }
}

/// Reads a tree from words: `file=contents`, `folder/` and `link>target`.
pub fn tree(words: &str) -> Tree {
    let entry = |word: &str| {
        let (path, entry) = match (word.split_once('='), word.split_once('>')) {
            (Some((path, contents)), _) => (path, Entry::File(contents.into())),
            (_, Some((path, target))) => (path, Entry::Link(target.into())),
            _ => (word, Entry::Dir),
        };
        (RelPath::new(path).unwrap(), entry)
    };
    words.split_whitespace().map(entry).collect()
}
