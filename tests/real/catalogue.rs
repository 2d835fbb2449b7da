//! `build` with real compilers. The toolchains come from the user's own cache.

use std::ffi::OsStr;
use std::fs;

use bstr::ByteSlice;
use mirrorfuzz::{Case, End, Program, World};
use mirrorfuzz_programs::{Opening, cache_dir, catalogue};

use crate::support::{Ran, Scratch};

pub fn mirrorfuzz(scratch: &Scratch, args: &str) -> Ran {
    let mut command = scratch.command();
    command
        .env("MIRRORFUZZ_CACHE", cache_dir().unwrap())
        .args(args.split(' '))
        .output()
        .unwrap()
        .into()
}

pub fn open(spec: impl AsRef<OsStr>) -> Program {
    Program::open(spec.as_ref(), &Opening::default()).unwrap()
}

#[test]
#[ignore = "needs `mirrorfuzz build hexyl jq gron gojq`"]
fn modules_and_twins_agree_on_the_seeds() {
    for (name, seeds_of) in [("hexyl", "hexyl"), ("jq", "jq"), ("gron", "gron"), ("gojq", "jq")] {
        let corpus = catalogue::find(seeds_of).unwrap().unwrap().corpus.unwrap();
        let file = corpus.join("seeds.jsonl");
        let seeds = mirrorfuzz_suite::parse_cases(&fs::read_to_string(&file).unwrap(), &file)
            .unwrap()
            .concat();
        let (module, twin, world) = (open(name), open(format!("{name}:native")), World::new(name));
        assert!(seeds.len() >= 5);
        for case in &seeds {
            let outcome = module.run(case, &world).unwrap().outcome;
            assert!(
                outcome.end == End::Exit(0) && !outcome.stdout.is_empty(),
                "{name}: {outcome:?}"
            );
            assert_eq!(outcome, twin.run(case, &world).unwrap().outcome, "{name}: {case:?}");
        }
    }
}

#[test]
#[ignore = "needs clang and glibc"]
fn the_shim_behaves_as_glibc_does() {
    let scratch = Scratch::new();
    scratch.write("probe.c", include_str!("probe.c"));
    mirrorfuzz(&scratch, "build --source probe.c").exits(0);
    let (module, twin) = (open(scratch.path("probe.wasm")), open(scratch.path("probe.native")));
    let compare = |case: &Case| {
        let [ours, glibcs] =
            [&module, &twin].map(|it| it.run(case, &World::new("probe")).unwrap().outcome);
        assert_eq!(ours, glibcs, "{case:?}");
        ours.end
    };
    assert_eq!(compare(&Case::default()), End::Exit(3));

    let words = "x y - -- -a -ab -abz -b -c -cz -q -aq -: --all --al --all=1 --b --by --by=1 --byt --col \
                 --color --color=1 --colu --none --none=1 --=1 -all -by -col -co=1";
    let words: Vec<_> = words.split_whitespace().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let args = (0..random.usize(..7)).map(|_| words[random.usize(..words.len())]);
        let mut case = Case::with_args(args);
        let letters = format!("{}ab:c::", ["", "", "+", "-", ":"][random.usize(..5)]);
        case.env.insert("LETTERS".into(), letters.into());
        case.env.extend((random.u8(..4) == 0).then(|| ("ONLY".into(), "1".into())));
        assert_eq!(compare(&case), End::Exit(0));
    }
}

#[test]
#[ignore = "needs c++, and zig from the cache or the network"]
fn cpp_catches_exceptions_and_terminates_on_the_rest() {
    let scratch = Scratch::new();
    scratch.write("probe.cpp", include_str!("probe.cpp"));
    mirrorfuzz(&scratch, "build --source probe.cpp").exits(0);
    let (module, twin) = (open(scratch.path("probe.wasm")), open(scratch.path("probe.native")));
    let run = |program: &Program, args: &[&str]| {
        program.run(&Case::with_args(args.iter().copied()), &World::new("probe")).unwrap().outcome
    };
    let outcome = run(&module, &[]);
    assert!(outcome.stdout.contains_str("~stoi\ncaught stoi\n"), "{outcome:?}");
    assert_eq!(outcome, run(&twin, &[]));
    let uncaught = run(&module, &["lost"]);
    assert_eq!(uncaught.end, End::Trap("unreachable".into()));
    assert!(uncaught.stderr.contains_str("std::runtime_error: lost"), "{uncaught:?}");
    assert_eq!(run(&module, &["lost", "with a handler"]).end, End::Exit(9));
}

#[test]
#[ignore = "needs Rust's source, and the network"]
fn rust_maps_files_and_a_writable_shared_map_marks_the_run() {
    let scratch = Scratch::new();
    let crates = "[dependencies]\nmemmap = \"0.7\"\nmemmap2 = \"0.9\"";
    scratch.write(
        "tree/Cargo.toml",
        format!("[package]\nname = \"maps\"\nedition = \"2021\"\n{crates}"),
    );
    let main = r#"fn main() { unsafe {
        std::fs::write("f", "abc").unwrap();
        let file = std::fs::File::options().read(true).write(true).open("f").unwrap();
        let mut copy = memmap2::MmapOptions::new().offset(1).map_copy(&file).unwrap();
        copy[0] = b'!';
        assert_eq!([&copy[..], &memmap::Mmap::map(&file).unwrap()[..]].concat(), b"!cabc");
        assert!(std::env::args().len() == 1 || memmap2::MmapMut::map_mut(&file).is_err());
    } }"#;
    scratch.write("tree/src/main.rs", main);
    mirrorfuzz(&scratch, "build --source tree --no-twin").exits(0);
    let module = open(scratch.path("maps.wasm"));
    for (case, marked) in [(Case::default(), false), (Case::with_args(["shared"]), true)] {
        let run = module.run(&case, &World::new("maps")).unwrap();
        assert_eq!((run.outcome.end, run.usage.unsupported), (End::Exit(0), marked));
    }
}

#[test]
#[ignore = "needs clang and make"]
fn a_makefile_builds_and_a_subprocess_marks_the_run() {
    let scratch = Scratch::new();
    scratch.write("tree/Makefile", "CC = gcc\nall: one two\n");
    scratch.write(
        "tree/one.c",
        "#include <stdlib.h>\nint main(int n, char **a) { return n > 1 ? -system(a[1]) : 4; }",
    );
    scratch.write("tree/two.c", "int main(void) { return 2; }");
    mirrorfuzz(&scratch, "build --source tree").refuses(&["one, two", "--bin"]);
    mirrorfuzz(&scratch, "build --source tree --bin one").exits(0);
    let (module, mut case) = (open(scratch.path("one.wasm")), Case::default());
    let run = module.run(&case, &World::new("one")).unwrap();
    assert_eq!((run.outcome.end, run.usage.unsupported), (End::Exit(4), false));
    case.args.push("true".into());
    let run = module.run(&case, &World::new("one")).unwrap();
    assert_eq!((run.outcome.end, run.usage.unsupported), (End::Exit(1), true));
}

#[test]
#[ignore = "needs Rust's WASI target, or the network"]
fn a_rust_tree_keeps_its_names_and_unknown_imports_are_refused() {
    let scratch = Scratch::new();
    scratch.write(
        "tree/Cargo.toml",
        "[package]\nname = \"hi\"\nedition = \"2024\"\n[profile.release]\nstrip = true\n",
    );
    let greet = "#[inline(never)] fn greet_the_world() { println!(\"hi\") }";
    scratch.write("tree/src/main.rs", format!("{greet} fn main() {{ greet_the_world() }}"));
    mirrorfuzz(&scratch, "build --source tree").exits(0);
    assert_eq!(mirrorfuzz(&scratch, "run hi.wasm").exits(0).stdout, "hi\n");
    assert!(fs::read(scratch.path("hi.wasm")).unwrap().contains_str("greet_the_world"));

    scratch.write(
        "tree/src/main.rs",
        "unsafe extern \"C\" { safe fn no_such_call(); } fn main() { no_such_call() }",
    );
    mirrorfuzz(&scratch, "build --source tree -o other.wasm").refuses(&["no_such_call"]);
    assert!(!scratch.path("other.wasm").exists());
}

#[test]
#[ignore = "needs gcov"]
fn a_twin_with_coverage_keeps_its_source_and_counts_lines() {
    let scratch = Scratch::new();
    scratch.write(
        "src/a.c",
        "int main(int count, char **args) {\n if (count > 1)\n  return 1;\n return 0;\n}\n",
    );
    let step = "[[build.step]]\nname = \"compile\"\nrun = '$CC -c a.c && $CC a.o -o \"$OUT\"'";
    scratch
        .write("a.toml", format!("[[source]]\npath = \"src\"\n[build]\nlanguage = \"c\"\n{step}"));
    mirrorfuzz(&scratch, "build a.toml --native --coverage -o out").exits(0);
    let report = scratch.sh("out/a && cd out/source && gcov -n a.c").exits(0).stdout;
    assert!(report.contains("75.00% of 4"), "{report}");
}
