//! Suites of programs that heed the clock, their streams or the modes of files, and of one that does not.

use std::collections::BTreeSet;

use mirrorfuzz_suite::{Circumstance, Suite, Test};

use super::{open, words};
use crate::support::Scratch;

const MINT: &str = "mint right/tool -o s --seed 1 --runs 400 --tests 90";

fn minted(script: &str, flags: &str) -> (Scratch, Suite) {
    let scratch = Scratch::new();
    scratch.write_script("right/tool", &format!("#!/bin/sh\n{script}\n"));
    scratch.write("scope.toml", "deny_circumstances = ['stdout-terminal', 'modes']");
    words(&scratch, &format!("{MINT} {flags}")).exits(0);
    let suite = open(&scratch, "s");
    (scratch, suite)
}

fn circumstances<'a>(tests: impl Iterator<Item = &'a Test>) -> BTreeSet<&'static str> {
    tests.flat_map(Test::cases).flat_map(Circumstance::of).map(Circumstance::name).collect()
}

/// Whether a hidden test fails this rewrite.
fn is_caught(scratch: &Scratch, script: &str) -> bool {
    scratch.write_script("wrong/tool", &format!("#!/bin/sh\n{script}\n"));
    let result = words(scratch, "score s wrong/tool --json").json();
    let is_hidden_failure =
        |test: &serde_json::Value| test["hidden"] == true && test["verdict"] == "fail";
    result["tests"].as_array().unwrap().iter().any(is_hidden_failure)
}

#[test]
fn a_program_that_shows_the_date_is_tested_on_many_days_and_on_others_in_secret() {
    let (scratch, suite) = minted("printf '%s: ' \"$1\"; exec date +%F", "");
    let clocks = |is_hidden: bool| {
        let tests = suite.tests.iter().filter(|test| test.hidden == is_hidden);
        BTreeSet::from_iter(tests.flat_map(Test::cases).filter_map(|case| case.clock))
    };
    let (visible, hidden) = (clocks(false), clocks(true));
    assert!(visible.len() >= 8 && hidden.difference(&visible).count() >= 8, "{hidden:?}");
    assert!(visible.last() > Some(&(1 << 31)));
    assert!(is_caught(&scratch, "printf '%s: ' \"$1\"; exec date +%Y-01-%d"));
    words(&scratch, "score s right/tool").exits(0);
}

const HEEDFUL: &str =
    "[ -t 1 ] && echo terminal\n[ -x \"$1\" ] && echo program\nexec sort -- \"$@\"";

#[test]
fn a_circumstance_is_in_the_suite_only_if_it_has_an_effect() {
    let (scratch, suite) = minted(HEEDFUL, "");
    let (visible, hidden) = (circumstances(suite.visible()), circumstances(suite.hidden()));
    assert!(
        visible.is_superset(&["modes", "stdout-full", "stdout-terminal"].into()),
        "{visible:?}"
    );
    assert!(visible.is_disjoint(&["clock", "hard-links", "stdin-file"].into()), "{visible:?}");
    assert!(hidden.is_subset(&visible));
    assert!(is_caught(&scratch, &HEEDFUL.replace("-t 1", "-t 9")));
    assert!(is_caught(&scratch, &format!("[ $# = 1 ] && [ ! -e \"$1\" ] && exit\n{HEEDFUL}")));
    words(&scratch, "score s right/tool").exits(0);
}

#[test]
fn a_scope_rules_circumstances_out() {
    let found = circumstances(minted(HEEDFUL, "--scope scope.toml").1.tests.iter());
    assert!(found.contains("stdout-full"), "{found:?}");
    assert!(found.is_disjoint(&["modes", "stdout-terminal"].into()), "{found:?}");
}
