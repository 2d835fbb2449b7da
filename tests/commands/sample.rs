//! The sample and its candidates are what their README says they are.

use mirrorfuzz::{Case, End, Outcome, Program, World};
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::sample;
use mirrorfuzz_suite::parse_cases;

use crate::sample_cases::{generated, record};

fn open(name: &str) -> Program {
    Program::from_bytes(sample::NAME, sample::module(name).unwrap().to_vec()).unwrap()
}

fn run(program: &Program, case: &Case) -> Outcome {
    program.run(case, &World::new(sample::NAME)).unwrap().outcome
}

fn case(args: &str, stdin: &str) -> Case {
    Case { stdin: stdin.into(), ..Case::with_args(args.split_whitespace()) }
}

fn seeds() -> Vec<Case> {
    parse_cases(sample::seeds(), "seeds".as_ref()).unwrap().concat()
}

/// Each command in the manual's console blocks, with what it is said to print.
fn examples() -> Vec<(Case, String)> {
    let mut examples = Vec::new();
    for block in sample::docs().split("```console\n").skip(1) {
        let block = format!("\n{}", block.split("\n```").next().unwrap());
        let mut files = Case::default().files;
        for entry in block.split("\n$ ").skip(1) {
            let (command, shown) = entry.split_once('\n').unwrap();
            let shown = format!("{shown}\n");
            if let Some(name) = command.strip_prefix("cat ") {
                files.insert(RelPath::new(name).unwrap(), Entry::File(shown.into()));
                continue;
            }
            let (pipe, args) = command.split_once("sample ").unwrap();
            let stdin = pipe.split('\'').nth(1).unwrap_or_default().replace("\\n", "\n");
            examples.push((Case { files: files.clone(), ..case(args, &stdin) }, shown));
        }
    }
    examples
}

#[test]
fn the_manuals_examples_are_seeds_and_hold_for_the_sample_and_the_lookup_table() {
    let (programs, examples) = (["sample", "sample-lookup"].map(open), examples());
    assert_eq!(examples.len(), 8);
    for (case, shown) in examples {
        assert!(seeds().contains(&case), "{case:?}");
        for program in &programs {
            let outcome = run(program, &case);
            assert_eq!(
                String::from_utf8([outcome.stdout, outcome.stderr].concat()).unwrap(),
                shown
            );
        }
    }
}

#[test]
fn the_faithful_rewrite_agrees_on_every_kind_of_ending() {
    let (reference, faithful) = (open("sample"), open("sample-faithful"));
    let mut ends = std::collections::BTreeSet::new();
    for case in generated(1, 3000, true) {
        let expected = run(&reference, &case);
        assert_eq!(run(&faithful, &case), expected, "{case:?}");
        ends.insert(expected.end);
    }
    assert_eq!(Vec::from_iter(ends), [0, 1, 2, 3].map(End::Exit));
}

#[test]
fn the_buggy_rewrite_has_its_five_bugs_and_passes_the_seeds() {
    let (reference, buggy) = (open("sample"), open("sample-buggy"));
    let mut two_inputs = case("-H - b", "name\na\n");
    two_inputs.files.insert(RelPath::new("b").unwrap(), Entry::File(b"name\nb\n".to_vec()));
    let bugs = [
        case("-F csv", "\"\n"),
        case("-i", "Z\n"),
        two_inputs,
        case("-m 1", "a\n"),
        case("-r -n 1", "a\nb\n"),
    ];
    for case in bugs {
        assert_ne!(run(&buggy, &case), run(&reference, &case), "{case:?}");
    }
    for case in seeds() {
        assert_eq!(run(&buggy, &case), run(&reference, &case), "{case:?}");
    }
}

#[test]
fn a_lookup_table_knows_its_tests_and_nothing_else() {
    // Enough tests for the table to outgrow a page of memory.
    let tests = record(&open("sample"), generated(2, 600, false));
    let lookup = Program::from_bytes(sample::NAME, sample::lookup_for(&tests)).unwrap();
    for step in tests.iter().flat_map(|test| &test.steps) {
        assert_eq!(run(&lookup, &step.case), step.expected, "{:?}", step.case);
    }
    assert!(tests.iter().any(|test| !test.steps[0].expected.changes.is_empty()));
    assert_eq!(run(&lookup, &case("", "unheard of\n")), Outcome::default());
}

#[test]
fn the_sample_runs_by_name() {
    let ran =
        crate::support::Scratch::new().run_with_stdin(["run", "sample", "--", "-t"], "a\nb\na\n");
    assert_eq!(ran.exits(0).stdout, "2  a\n1  b\n3  (total)\n");
}
