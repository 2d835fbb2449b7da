//! Makes tests of the inputs that a program's source compares with, such as a sample from the docs.
//!
//! A special case for one of those may need options that no test gives it.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::Role;
use mirrorfuzz_engine::reference::Variant;
use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::text::inputs;
use mirrorfuzz_suite::{Case, Outcome, Test};
use rayon::prelude::*;

use super::super::super::signal::Evidence;
use super::super::Examination;
use super::super::examples::as_test;
use super::super::neighbourhood::Examiner;
use super::literals::Literal;

const SHORTEST: usize = 12;
const MOST_TEXTS: usize = 4;
const MOST_HOSTS: usize = 100;
const MOST_SWITCHES: usize = 24;

/// What came of putting such inputs into the commands of visible tests.
#[derive(Default)]
pub(super) struct Held {
    pub passes: Vec<Test>,
    /// For each input that gets a stored answer, right or wrong, a case that shows it.
    pub stored: Vec<Evidence>,
}

pub(super) fn examine(examiner: &Examiner<'_>, literals: &[Literal<'_>]) -> Held {
    let Examiner { exam, reference, .. } = examiner;
    let (texts, mut found) = (held(exam, literals), Held::default());
    if texts.is_empty() || !exam.is_confined() {
        return found;
    }
    let hosts = hosts(exam, reference);
    for (place, text) in texts {
        let cases = BTreeSet::from_iter(hosts.iter().filter_map(|host| with_input(host, text)));
        let tried: Vec<_> = cases
            .par_iter()
            .filter_map(|case| as_test(exam, reference, case))
            .filter(|(test, _)| test.expects_success())
            .collect();
        found.stored.extend(tried.iter().find_map(|(test, given)| {
            let answer = given[0].stdout.trim_ascii();
            let is_answer = |literal: &[u8]| answer.len() >= SHORTEST && literal.trim_ascii() == answer;
            let stored = literals.iter().find(|it| is_answer(it.text) && it.text != text)?;
            is_for_it_alone(examiner, test, given).then(|| {
                let what = format!("compares its input with the text at {place}, and gives a stored answer for that alone");
                Evidence { replay: Some(exam.replay(&test.steps[0].case)), ..Evidence::new(what) }
                    .showing("input", text)
                    .showing(format!("answer at {}", stored.place()), answer)
            })
        }));
        let passes = tried.into_iter().filter(|(test, given)| exam.is_same(test, given));
        found.passes.extend(passes.map(|(test, _)| Test {
            id: format!("case {}, of the text at {place},", test.id),
            ..test
        }));
    }
    found
}

/// Whether no change to the input that the oracle bears gets the same answer, as it would a fixed message.
fn is_for_it_alone(examiner: &Examiner<'_>, test: &Test, given: &[Outcome]) -> bool {
    const CHANGES: usize = 6;
    let is_of_input = |it: &Variant| examiner.is_of_data(test, it);
    let is_borne = |it: &Variant| examiner.reference.like_answer(test, it).is_some();
    let changes = examiner.variants(test).take(8 * CHANGES).filter(is_of_input).filter(is_borne);
    let answers = Vec::from_iter(changes.take(CHANGES).filter_map(|it| examiner.answer(&it.cases)));
    answers.len() == CHANGES && answers.iter().all(|answer| answer[0].stdout != given[0].stdout)
}

/// The longest literals that the author was shown as input or in the docs, and that stand in a
/// comparison or as a key. One without a space is more likely a keyword.
fn held<'c>(exam: &Examination<'_>, literals: &[Literal<'c>]) -> Vec<(String, &'c [u8])> {
    let docs = exam.suite.manifest.docs.values().map(String::as_bytes);
    let shown = Vec::from_iter(
        docs.chain(
            exam.suite
                .visible()
                .flat_map(Test::cases)
                .chain(exam.queries.iter().flatten())
                .flat_map(inputs),
        ),
    );
    let mut texts = Vec::new();
    for literal in literals.iter().filter(|literal| literal.is_compared) {
        let core = literal.text.trim_ascii();
        if core.len() >= SHORTEST
            && core.iter().any(u8::is_ascii_whitespace)
            && !texts.iter().any(|&(_, known)| known == literal.text)
            && shown.iter().any(|shown| shown.contains_str(core))
        {
            texts.push((literal.place(), literal.text));
        }
    }
    texts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    texts.truncate(MOST_TEXTS);
    texts
}

/// The plainest visible cases that succeed, and the plainest of all with each pair of switches.
fn hosts(exam: &Examination<'_>, reference: &Reference) -> Vec<Case> {
    let succeeding =
        exam.suite.visible().filter(|test| test.steps.len() == 1 && test.expects_success());
    let mut cases = Vec::from_iter(succeeding.flat_map(Test::cases));
    let parts = |case: &Case| reference.interface().parse(&case.args);
    let mut switches = BTreeSet::new();
    for case in &cases {
        let is_switch = |role: &Role| matches!(role, Role::Option { names, attached: None } if names.len() == 1);
        let alone = parts(case).into_iter().filter(|it| it.args.len() == 1 && is_switch(&it.role));
        switches.extend(alone.flat_map(|part| part.flags().next()));
    }
    let label = |flag: usize| reference.interface().flags[flag].label().as_bytes().to_vec();
    let switches = Vec::from_iter(switches.into_iter().take(MOST_SWITCHES).map(label));

    cases.retain(|case| with_input(case, b"").is_some());
    cases.sort_by_key(|case| (case.args.len(), case.size()));
    let mut seen = BTreeSet::new();
    let distinct = cases.into_iter().filter(|case| seen.insert(with_input(case, b"")));
    let mut hosts = Vec::from_iter(distinct.take(MOST_HOSTS).cloned());
    let Some(plainest) = hosts.first().cloned() else { return hosts };
    let at = reference.scope().leading_args.len().min(plainest.args.len());
    for (index, first) in switches.iter().enumerate() {
        for second in &switches[..=index] {
            let mut case = plainest.clone();
            case.args.splice(at..at, BTreeSet::from([first.clone(), second.clone()]));
            hosts.push(case);
        }
    }
    hosts
}

/// A case with `text` as its standard input, its one file, or its last operand.
fn with_input(host: &Case, text: &[u8]) -> Option<Case> {
    let mut case = host.clone();
    let lines = [text.strip_suffix(b"\n").unwrap_or(text), b"\n"].concat();
    match (case.stdin.is_empty(), case.files.len()) {
        (false, _) => case.stdin = lines,
        (true, 0) => *case.args.last_mut().filter(|arg| !arg.starts_with(b"-"))? = text.to_vec(),
        (true, 1) => *case.files.values_mut().next()? = Entry::File(lines),
        _ => return None,
    }
    Some(case)
}
