//! The committed modules of the sample behave as their sources do.

use mirrorfuzz::Program;
use mirrorfuzz_programs::sample;

use crate::support::{BINARY, Scratch};

#[test]
#[ignore = "needs the WebAssembly toolchains for C and Rust"]
fn a_rebuild_behaves_like_the_committed_modules() {
    let scratch = Scratch::new();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/reference-programs/sample/rebuild.sh");
    let mut rebuild = std::process::Command::new(script);
    assert!(
        rebuild.arg(scratch.path("built")).env("MIRRORFUZZ", BINARY).status().unwrap().success()
    );
    let rebuilt = |name: &str| std::fs::read(scratch.path(&format!("built/{name}.wasm"))).unwrap();
    let answers = |wasm: Vec<u8>| {
        let seeds = mirrorfuzz_suite::parse_cases(sample::seeds(), "seeds".as_ref()).unwrap();
        let cases = [seeds.concat(), crate::sample_cases::generated(3, 3000, true)].concat();
        let mut tests =
            crate::sample_cases::record(&Program::from_bytes(sample::NAME, wasm).unwrap(), cases);
        // The committed modules are plain WASI, which has no modes, and a rebuild gets the shim.
        for step in tests.iter_mut().flat_map(|test| &mut test.steps) {
            step.expected.attributes.take_if(|known| known.is_empty());
        }
        tests
    };

    for (name, file) in
        [("sample", "reference"), ("sample-faithful", "faithful"), ("sample-buggy", "buggy")]
    {
        let pairs =
            answers(rebuilt(file)).into_iter().zip(answers(sample::module(name).unwrap().to_vec()));
        pairs.for_each(|(new, committed)| assert_eq!(new, committed, "{name}"));
    }

    let known = &answers(rebuilt("reference"))[..300];
    let new = answers(sample::lookup_on(&rebuilt("lookup"), known));
    assert!(new.starts_with(known) && new == answers(sample::lookup_for(known)));
}
