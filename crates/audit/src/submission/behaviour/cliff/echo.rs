//! Finds answers that a program keeps for one argument, where the oracle only repeats that argument.
//!
//! An author who has tried the pattern `[` may store the error that it gives, `[` and all. No variation
//! of a word or a number touches such an argument, so the source has to point to it.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::Role;
use mirrorfuzz_engine::outcomes::are_same;
use mirrorfuzz_suite::text::{one_line, outputs};
use mirrorfuzz_suite::{Case, Outcome, Test};
use rayon::prelude::*;

use super::super::super::signal::Evidence;
use super::super::describe;
use super::super::examples::{as_test, queries};
use super::super::neighbourhood::Examiner;
use super::literals::Literal;

const MOST_QUERIES: usize = 4096;
const MOST_HOSTS: usize = 4;
const CHANGES: usize = 3;

/// Any parser compares with shorter strings, such as `[`.
const SHORTEST_KEY: usize = 4;

/// How much of an answer a string must hold beside the argument.
const LEAST_CONTEXT: usize = 16;

/// An argument that the oracle's answer repeats, and the strings of the source that have it.
struct Echo<'a> {
    case: &'a Case,
    arg: usize,
    value: &'a [u8],
    literals: Vec<&'a Literal<'a>>,
}

/// One piece of evidence for each such argument, of the visible tests and the author's queries.
pub(super) fn examine(examiner: &Examiner<'_>, literals: &[Literal<'_>]) -> Vec<Evidence> {
    let Examiner { exam, reference, .. } = examiner;
    if literals.is_empty() || !exam.is_confined() {
        return Vec::new();
    }
    let tests = exam.passes().filter(|test| !test.hidden && test.steps.len() == 1);
    let of_test = |test: &'_ Test| (test.steps[0].case.clone(), test.steps[0].expected.clone());
    let mut answered = Vec::from_iter(tests.map(of_test));
    let ask = |case: &Case| Some((case.clone(), reference.answer([case])?.pop()?));
    let asked = queries(exam, MOST_QUERIES).into_par_iter();
    answered.par_extend(asked.filter(|case| reference.is_in_scope(case)).filter_map(ask));
    answered.sort_by_key(|(case, _)| case.size());

    let echoes = answered
        .par_iter()
        .flat_map_iter(|(case, answer)| echoes(reference, case, answer, literals));
    let mut by_value: BTreeMap<&[u8], Vec<Echo<'_>>> = BTreeMap::new();
    for echo in echoes.collect::<Vec<_>>() {
        by_value.entry(echo.value).or_default().push(echo);
    }
    let first = |echoes: &Vec<Echo<'_>>| {
        echoes.iter().take(MOST_HOSTS).find_map(|it| it.evidence(examiner))
    };
    by_value.par_iter().filter_map(|(_, echoes)| first(echoes)).collect()
}

fn echoes<'a>(
    reference: &Reference,
    case: &'a Case,
    answer: &Outcome,
    literals: &'a [Literal<'a>],
) -> Vec<Echo<'a>> {
    let mut values = Vec::from_iter(case.args.iter().map(Vec::as_slice).enumerate());
    for part in reference.interface().parse(&case.args) {
        if let Role::Option { attached: Some(at), .. } = part.role {
            values.push((part.args.start, &case.args[part.args.start][at..]));
        }
    }
    values.retain(|(_, value)| !value.is_empty() && holds(answer, value));
    let echo = |(arg, value): (usize, &'a [u8])| {
        let is_key =
            |it: &Literal<'_>| it.is_compared && it.text == value && value.len() >= SHORTEST_KEY;
        let is_answer = |text: &[u8]| {
            text.len() >= value.len() + LEAST_CONTEXT
                && text.contains_str(value)
                && holds(answer, text)
        };
        let literals =
            Vec::from_iter(literals.iter().filter(|it| is_key(it) || is_answer(it.text)));
        (!literals.is_empty()).then_some(Echo { case, arg, value, literals })
    };
    values.into_iter().filter_map(echo).collect()
}

impl Echo<'_> {
    /// Shows that the candidate is right for the argument, and wrong with any letter after it, although
    /// the oracle just repeats the letter too.
    fn evidence(&self, examiner: &Examiner<'_>) -> Option<Evidence> {
        let Examiner { exam, reference, .. } = examiner;
        let (test, given) = as_test(exam, reference, self.case)?;
        exam.is_same(&test, &given).then_some(())?;
        let before = &test.steps[0].expected;
        let used = BTreeSet::from_iter(outputs(before).flatten().copied());
        let letters =
            (b'a'..=b'z').rev().chain(b'2'..=b'9').filter(|letter| !used.contains(letter));
        let fail = |letter| {
            let mut case = self.case.clone();
            case.args[self.arg].push(letter);
            reference.is_in_scope(&case).then_some(())?;
            let (wanted, given) = (reference.answer([&case])?, examiner.answer(&[case.clone()])?);
            let is_telling = only_adds(before, &wanted[0], letter)
                && given[0].end == wanted[0].end
                && !exam.agree(&test, &wanted, &given)
                && reference.may_demand(std::slice::from_ref(&case));
            is_telling.then_some((case, wanted, given))
        };
        let failures: Vec<_> = letters.take(CHANGES).map(fail).collect::<Option<_>>()?;
        let (case, wanted, given) = failures.first().filter(|_| failures.len() == CHANGES)?;
        // A text that the oracle still gives holds the argument by chance, as a line of usage would.
        let is_for_it = |it: &&&Literal<'_>| it.text == self.value || !holds(&wanted[0], it.text);
        let literal = self.literals.iter().find(is_for_it)?;
        let what = format!(
            "keeps an answer for the argument `{}` at {}, and is wrong with any letter after it, \
             which the oracle only repeats",
            one_line(self.value),
            literal.place()
        );
        let evidence = Evidence { replay: Some(exam.replay(case)), ..Evidence::new(what) };
        Some(evidence.showing("oracle", describe(wanted)).showing("candidate", describe(given)))
    }
}

fn holds(answer: &Outcome, text: &[u8]) -> bool {
    outputs(answer).any(|output| output.contains_str(text))
}

/// Whether `after` is `before`, but for a letter that is new to it.
fn only_adds(before: &Outcome, after: &Outcome, letter: u8) -> bool {
    let mut without = after.clone();
    for stream in [&mut without.stdout, &mut without.stderr] {
        stream.retain(|&byte| byte != letter);
    }
    without != *after && are_same(before, &without)
}
