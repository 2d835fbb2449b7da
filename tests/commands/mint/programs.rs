//! Programs that report their work in ways that look like failure.

use super::{open, words};
use crate::support::Scratch;

/// Asserts that a shell script gets a suite with a fair number of hidden tests.
fn gets_hidden_tests(script: &str) {
    let scratch = Scratch::new();
    scratch.write_script("tool/error-count", &format!("#!/bin/sh\n{script}\n"));
    words(&scratch, "mint tool/error-count -o s --seed 1 --runs 600 --tests 60").exits(0);
    let suite = open(&scratch, "s");
    assert!(suite.hidden().count() >= 18, "{} of {}", suite.hidden().count(), suite.tests.len());
}

#[test]
fn a_summary_or_a_hint_on_every_run_is_no_failure() {
    gets_hidden_tests("sort \"$@\" || exit\necho '0 errors' >&2");
    gets_hidden_tests("echo 'usage: error-count FILE; see --help' >&2\nsort");
}

#[test]
fn input_that_is_echoed_on_standard_error_is_no_failure() {
    gets_hidden_tests("read -r line\necho \"error-count: $line\" >&2\necho \"<$line>\"");
}

#[test]
fn a_version_line_above_every_answer_is_no_banner() {
    gets_hidden_tests("echo 'error-count 1.2'\n[ \"$1\" = --version ] || sort");
}

#[test]
fn a_linter_answers_with_exit_code_1_on_either_stream() {
    gets_hidden_tests("sed 's/^/error: /'\necho 'see --help' >&2\nexit 1");
    gets_hidden_tests("read -r line\necho \"error: cannot read '$line'\" >&2\nexit 1");
}
