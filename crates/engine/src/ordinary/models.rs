//! Chooses the cases from which ordinary commands are made.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::pattern;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::interface::{Field, Interface, Slot};
use crate::search::{Author, Example, Search};
use crate::syntax::{Syntax, TokenKind};

/// How many derived models may owe their place to one keyword or mark.
const MODELS_PER_WORD: usize = 2;

/// The seeds and the docs' examples that work, by author. Without any, our own guesses must do.
pub(super) fn written(search: &Search<'_>) -> [Vec<Case>; 3] {
    let (mut models, is_chatty): ([Vec<Case>; 3], bool) = (Default::default(), is_chatty(search));
    for example in search.examples().iter().filter(|it| {
        it.author != Author::Derived && (it.is_quiet || is_chatty || it.author == Author::Seeds)
    }) {
        models[example.author as usize].push(example.case.clone());
    }
    if models.iter().all(Vec::is_empty) {
        models[Author::Seeds as usize] = search.bases().to_vec();
    }
    models[Author::Docs as usize]
        .extend(search.round_trips().iter().map(|trip| trip.reader.clone()));
    models
}

/// Whether a seed that works prints on standard error. If none does, what does is taken for a complaint.
pub(super) fn is_chatty(search: &Search<'_>) -> bool {
    let seeds = || search.examples().iter().filter(|it| it.author == Author::Seeds);
    seeds().filter(|it| !it.is_quiet).count() * 4 > seeds().count()
}

/// The cases with something from the docs put in that have a keyword or an operator which few other
/// models have. Most of the rest work by accident, as a word of prose does as a pattern.
pub(super) fn derived(search: &Search<'_>, written: &[Vec<Case>], data_is_code: bool) -> Vec<Case> {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b([a-z]{2,}) +([a-z]{2,})\b"));
    let interface = search.reference().interface();
    let known = written.iter().flatten().flat_map(|case| code(interface, case, data_is_code));
    let mut seen =
        FxHashSet::from_iter(known.flat_map(|text| signs(interface, text)).map(|sign| (sign, 0)));
    let arguments = FxHashSet::from_iter(written.iter().flatten().map(|case| &case.args));
    let (mut models, is_chatty) = (Vec::new(), is_chatty(search));
    for Example { case, outcome, is_quiet, is_news, .. } in
        search.examples().iter().filter(|it| it.author == Author::Derived)
    {
        let code = code(interface, case, data_is_code);
        let is_prose = code.iter().any(|text| {
            let is_plain = |word: &str| {
                !interface.is_keyword(word.as_bytes()) && !outcome.stdout.contains_str(word)
            };
            PROSE
                .captures_iter(&text.to_str_lossy())
                .any(|words| !data_is_code && is_plain(&words[1]) && is_plain(&words[2]))
        });
        if is_prose || !is_chatty && !is_quiet || !data_is_code && arguments.contains(&case.args) {
            continue;
        }
        // What comes back as it went in was taken for text, and not for code.
        let mut understood = Vec::from_iter(code.iter().flat_map(|text| signs(interface, text)));
        let all = understood.len();
        understood.retain(|sign| *sign != b"\n" && !outcome.stdout.contains_str(sign));
        if understood.len() * 2 < all && !data_is_code {
            continue;
        }
        let is_rare = understood
            .iter()
            .filter(|&&sign| (0..MODELS_PER_WORD).any(|copy| seen.insert((sign, copy))))
            .count()
            > 0;
        if is_rare || *is_news && !understood.is_empty() {
            models.push(case.clone());
        }
    }
    models
}

/// The texts of a case that are in the program's own language.
fn code<'a>(interface: &Interface, case: &'a Case, data_is_code: bool) -> Vec<&'a [u8]> {
    let is_code =
        |field: &&Field| field.slot == Slot::Operand(0) || data_is_code && field.slot == Slot::Data;
    Field::all(case, interface).iter().filter(is_code).map(|field| field.get(case)).collect()
}

/// The marks and keywords of some code. A keyword with a mark glued on, as in `round:2`, is a sign of its own.
fn signs<'a>(interface: &Interface, code: &'a [u8]) -> BTreeSet<&'a [u8]> {
    let syntax = Syntax::new(code);
    let is_mark = |index: usize| {
        syntax
            .tokens
            .get(index)
            .is_some_and(|it| matches!(it.kind, TokenKind::Mark | TokenKind::Open))
    };
    let sign = |index: usize| match is_mark(index) {
        true => Some(syntax.token(index)),
        false => interface
            .is_keyword(syntax.token(index))
            .then(|| &code[syntax.bytes(&(index..index + 1 + usize::from(is_mark(index + 1))))]),
    };
    (0..syntax.tokens.len()).filter_map(sign).collect()
}
