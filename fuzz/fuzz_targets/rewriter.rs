//! Rewrites any valid module. Every variant must compile, and end as the plain one does, on equal fuel.
#![no_main]

use std::sync::LazyLock;

use arbitrary::Unstructured;
use libfuzzer_sys::{Corpus, fuzz_target};
use mirrorfuzz_oracle::wasm::{Module, Runtime, Setup, Trace};
use mirrorfuzz_oracle::{Case, Error, World};
use wasm_smith::Config;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(None).unwrap());

/// Commands with all the features that the host takes.
static SHAPE: LazyLock<Config> = LazyLock::new(|| Config {
    available_imports: wat::parse_str(
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func (param i32))))"#,
    )
    .ok(),
    exports: wat::parse_str(r#"(module (func (export "_start")))"#).ok(),
    min_types: 1,
    max_funcs: 6,
    max_instructions: 300,
    max_tables: 3,
    max_table_elements: 1000,
    max_memory32_bytes: 1 << 20,
    gc_enabled: false,
    threads_enabled: false,
    memory64_enabled: false,
    wide_arithmetic_enabled: false,
    ..Config::default()
});

fuzz_target!(|input: &[u8]| -> Corpus {
    let Ok(drawn) = wasm_smith::Module::new(SHAPE.clone(), &mut Unstructured::new(input)) else {
        return Corpus::Reject;
    };
    let Ok(module) = Module::new(&RUNTIME, drawn.to_bytes(), Setup::default()) else {
        return Corpus::Reject;
    };
    module.prepare().unwrap();
    let (case, mut world) = (Case::default(), World::new("guest"));
    (world.limits.fuel, world.limits.depth, world.limits.memory) = (200_000, 200, 4 << 20);
    let run = match module.run(&case, &world) {
        // A segment outside its memory or table.
        Err(Error::BadProgram(_)) => return Corpus::Reject,
        run => run.unwrap(),
    };
    assert_eq!(module.run(&case, &world).unwrap(), run, "a kept instance");
    let (probed, [mut counted, mut logged]) = (module.probed().unwrap(), <[Trace; 2]>::default());
    assert_eq!(probed.run(&case, &world, &mut counted).unwrap(), run, "with counters");
    assert_eq!(probed.run_with_operands(&case, &world, &mut logged).unwrap(), run, "with operands");
    assert_eq!(counted.hits, logged.hits);
    let sites = [module.defect_sites().unwrap(), module.omission_sites().unwrap()].concat();
    let planted = module.planted(&sites).unwrap();
    assert_eq!(planted.run_clean(&case, &world).unwrap(), run, "with every defect off");
    Corpus::Keep
});
