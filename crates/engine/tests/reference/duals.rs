use fastrand::Rng;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::reference::Duals;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Outcome, Step, Test, Tier};

use crate::{input, module, reference};

/// Runs `then` if the first byte of the input is a digit from 5 up.
fn from_five(then: &str) -> String {
    format!("(if (i32.ge_u (local.get $first) (i32.const 53)) (then {then}))")
}

fn step(reference: &Reference, case: Case) -> Step {
    Step { expected: reference.run(&case).unwrap().outcome, case }
}

/// The inputs of the duals that many draws give for `model`, in a suite whose visible tests have `others` too.
fn duals(reference: &Reference, model: &str, others: &[&str]) -> String {
    duals_where(reference, model, others, |_| false)
}

fn duals_where(
    reference: &Reference,
    model: &str,
    others: &[&str],
    is_withheld: fn(&Case) -> bool,
) -> String {
    let mut shown = Duals::default();
    for case in others.iter().chain([&model]).map(|stdin| input(stdin)) {
        shown.show(&reference.edges(&case).unwrap());
        shown.exclude(&Test::new(vec![step(reference, case)]));
    }
    let (edges, model) = (reference.edges(&input(model)).unwrap(), step(reference, input(model)));
    let draw = |seed| {
        let limits = (reference.world(), 5);
        reference
            .dual_of((&model, &edges), &shown, limits, is_withheld, &mut Rng::with_seed(seed))
            .unwrap()
    };
    let found =
        std::collections::BTreeSet::from_iter((0..100).filter_map(draw).map(|case| case.stdin));
    String::from_utf8(Vec::from_iter(found).concat()).unwrap()
}

#[test]
fn a_dual_has_other_values_than_any_test_and_none_that_is_withheld() {
    let plain = reference(&module(""));
    assert_eq!(duals(&plain, "2", &["7"]), "1345689");
    assert_eq!(duals_where(&plain, "2", &[], |case| case.stdin == b"9"), "1345678");
    let scope = toml::from_str("deny_words = ['3']").unwrap();
    assert_eq!(duals(&plain.within(&scope, &Policy::EXACT), "2", &[]), "1456789");
}

#[test]
fn a_dual_takes_no_edge_that_is_not_shown_and_stays_on_the_rare_edge_of_its_model() {
    let forks = reference(&module(&from_five("(i32.store8 (i32.const 70) (i32.const 33))")));
    assert_eq!(duals(&forks, "2", &[]), "134");
    // The other branch is shown here, but 2 is the only test of its own.
    assert_eq!(duals(&forks, "2", &["7", "8"]), "134");
    assert_eq!(duals(&forks, "7", &["2"]), "5689");
}

#[test]
fn a_case_is_claimed_once_and_is_then_no_dual() {
    let plain = reference(&module(""));
    let (edges, model) = (plain.edges(&input("2")).unwrap(), step(&plain, input("2")));
    let mut shown = Duals::default();
    shown.show(&edges);
    let draw = |shown: &Duals| {
        let (limits, rng) = ((plain.world(), 20), &mut Rng::with_seed(1));
        plain.dual_of((&model, &edges), shown, limits, |_| false, rng).unwrap().unwrap()
    };
    let first = draw(&shown);
    assert_eq!([shown.claim([&first]), shown.claim([&first])], [true, false]);
    assert_ne!(draw(&shown), first);
}

#[test]
fn a_dual_ends_as_its_model_does() {
    let exits = "(drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $exit (i32.ge_u (local.get $first) (i32.const 53)))";
    assert_eq!(duals(&reference(&module(exits)), "2", &["7"]), "134");
}

#[test]
fn no_copied_answer_passes_a_dual() {
    let halves =
        reference(&module("(i32.store8 (i32.const 64) (i32.or (local.get $first) (i32.const 1)))"));
    // 3 prints what 2 does, and 6 what 7 does.
    assert_eq!(duals(&halves, "2", &["7"]), "14589");
    assert_eq!(duals(&halves.within(&Default::default(), &"exit".parse().unwrap()), "2", &[]), "");
}

#[test]
fn no_program_that_only_echoes_passes_a_dual() {
    let echoes = reference(&module("(i32.store (i32.const 4) (i32.load (i32.const 8)))"));
    assert_eq!(echoes.run(&input("2")).unwrap().outcome.stdout, b"2");
    assert_eq!(duals(&echoes, "2", &[]), "");
}

#[test]
fn a_message_alone_makes_a_dual_only_in_the_words_of_its_model() {
    // From 5 up it says "nod" where it otherwise says "not", with no branch.
    let complains = r#"(local.set $out (i32.const 2))
        (i32.store (i32.const 65) (select (i32.const 0x646f6e20) (i32.const 0x746f6e20)
            (i32.ge_u (local.get $first) (i32.const 53))))"#;
    assert_eq!(duals(&reference(&module(complains)), "2", &[]), "134");
}

#[test]
fn a_message_that_the_visible_dual_does_not_show_is_only_a_preference() {
    let test = |stdin: &str, stderr: &str, tier| {
        let changes = [(RelPath::new("out").unwrap(), Some(Entry::Dir))].into();
        let expected = Outcome { stderr: stderr.into(), changes, ..Outcome::default() };
        Test { tier, ..Test::new(vec![Step { case: input(stdin), expected }]) }
    };
    let tier = |stderr, of_dual| {
        Reference::tier_of_hidden(
            &test("fig", stderr, Tier::Hard),
            &test("pear", "skipped pear", of_dual),
        )
    };
    assert_eq!([tier("skipped fig", Tier::Hard), tier("", Tier::Hard)], [Tier::Hard; 2]);
    assert_eq!(tier("lost fig", Tier::Hard), Tier::Wording);
    assert_eq!(tier("lost fig", Tier::Preference), Tier::Preference);
}
