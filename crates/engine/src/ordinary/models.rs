//! Chooses the cases from which ordinary commands are made.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::identifiers;
use mirrorfuzz_suite::{Case, Result};
use rayon::prelude::*;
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
    // Few programs are given an operand of several lines, and their docs then show one.
    let has_lines =
        written.iter().flatten().flat_map(|case| &case.args).any(|it| it.contains(&b'\n'));
    let arguments = FxHashSet::from_iter(written.iter().flatten().map(|case| &case.args));
    let (mut models, is_chatty) = (Vec::new(), is_chatty(search));
    let mut examples =
        Vec::from_iter(search.examples().iter().filter(|it| it.author == Author::Derived));
    if data_is_code {
        // Idioms read best, and after them the scripts that have little but what they are there for.
        examples.sort_by_key(|it| (!it.is_idiom, if it.is_idiom { 0 } else { it.case.size() }));
    }
    let spoken = written.iter().flatten().flat_map(|case| code(interface, case, data_is_code));
    let spoken = FxHashSet::from_iter(spoken.flat_map(identifiers).filter(|word| word.len() > 1));
    for Example { case, outcome, is_quiet, is_news, is_idiom, .. } in examples {
        let code = code(interface, case, data_is_code);
        let is_known = |word: &[u8]| interface.is_keyword(word) || spoken.contains(word);
        let variables = &interface.vocabulary.forms.variables;
        let is_idle = |text: &&[u8]| match is_idiom {
            true => identifiers(text).any(|word| variables.contains(word) && !is_known(word)),
            false => has_stray_name(text, &is_known),
        };
        if data_is_code && code.iter().any(is_idle) {
            continue;
        }
        let is_prose = code.iter().any(|text| {
            let is_plain = |word: &str| {
                !interface.is_keyword(word.as_bytes()) && !outcome.stdout.contains_str(word)
            };
            PROSE
                .captures_iter(&text.to_str_lossy())
                .any(|words| !data_is_code && is_plain(&words[1]) && is_plain(&words[2]))
        });
        let breaks_line = !data_is_code && !has_lines && code.iter().any(|it| it.contains(&b'\n'));
        // A program that takes any name for a file has not understood the script that it was given as one.
        let names_a_file = outcome.changes.keys().any(|path| code.contains(&path.as_bytes()));
        if breaks_line
            || names_a_file
            || is_prose
            || !is_chatty && !is_quiet
            || !data_is_code && arguments.contains(&case.args)
        {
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
        // Without edges, it is news that a script has two marks in another order.
        let is_news = *is_news && (search.edges() > 0 || !data_is_code);
        if is_rare || *is_idiom && data_is_code || (is_news || *is_idiom) && !understood.is_empty()
        {
            models.push(case.clone());
        }
    }
    models
}

/// Whether a script has a name only once, so that nothing gives it a value. It was a word of the
/// docs or of the program's strings, and works because the language takes any name.
fn has_stray_name(script: &[u8], is_known: &dyn Fn(&[u8]) -> bool) -> bool {
    let syntax = Syntax::new(script);
    syntax.of_kind(TokenKind::Word).any(|index| {
        let (word, end) = (syntax.token(index), syntax.tokens[index].bytes.end);
        let is_call = word.len() == 1 && script[end..].starts_with(b"(");
        !is_call && !is_known(word) && syntax.words().filter(|other| *other == word).count() == 1
    })
}

/// One model of each shape: those that people wrote and the idioms, and then the rest.
pub(super) fn shapes(
    search: &Search<'_>,
    models: &[Vec<Case>; 3],
    data_is_code: bool,
) -> [Vec<Case>; 2] {
    let derived =
        search.examples().iter().filter(|it| it.author == Author::Derived && !it.is_idiom);
    let lesser = FxHashSet::from_iter(derived.map(|example| &example.case));
    let all = distinct(search.reference().interface(), models.iter().flatten(), data_is_code);
    let (lesser, best) = all.into_iter().partition(|case| lesser.contains(case));
    [best, lesser]
}

/// The first of each shape, where the shape is all but a script's numbers, names and strings.
fn distinct<'a>(
    interface: &Interface,
    models: impl Iterator<Item = &'a Case>,
    data_is_code: bool,
) -> Vec<Case> {
    let mut shapes = FxHashSet::default();
    let shape = |case: &Case| {
        let data = code(interface, case, data_is_code).into_iter().filter(|_| data_is_code);
        let args = case.args.iter().map(Vec::as_slice).filter(|_| !data_is_code);
        let mut shape = Vec::from_iter(case.files.keys().filter(|_| !data_is_code).map(|_| b'f'));
        for syntax in args.chain(data).map(Syntax::new) {
            for (index, token) in syntax.tokens.iter().enumerate() {
                let text = syntax.token(index);
                match token.kind {
                    TokenKind::Number => shape.push(b'0'),
                    TokenKind::Quoted => {
                        shape.extend(text.windows(2).filter(|it| it[0] == b'\\').flatten())
                    }
                    TokenKind::Word
                        if text.len() > 1 && !interface.is_keyword(text) && data_is_code => {}
                    _ => shape.extend(text),
                }
            }
        }
        shape
    };
    models.filter(|case| shapes.insert(shape(case))).cloned().collect()
}

/// Whether a model's script can be moved. One in a file may wait for the input that is beside it.
pub(super) fn stands_alone(model: &Case) -> bool {
    model.stdin.is_empty() || model.files.is_empty()
}

/// The scripts that can stand anywhere in a longer one: twice over and with no option, they leave
/// the plainest script to end as it does alone.
pub(super) fn pieces(search: &Search<'_>, models: &[Case]) -> Result<Vec<Vec<u8>>> {
    const MOST_TRIED: usize = 150;
    let (interface, plain) = (search.reference().interface(), search.plain_case());
    let Some(field) = Field::data(plain, interface) else { return Ok(Vec::new()) };
    let alone = search.run_sized(plain)?.outcome;
    let try_piece = |model: &Case| -> Result<Option<Vec<u8>>> {
        let Some(own) = Field::data(model, interface) else { return Ok(None) };
        let (mut case, piece) = (plain.clone(), [own.get(model).trim_ascii_end(), b"\n"].concat());
        field.set(&mut case, [&piece, &piece, field.get(plain)].concat());
        let outcome = search.run_sized(&case)?.outcome;
        let is_harmless = outcome.stdout.ends_with(&alone.stdout) && outcome.stderr == alone.stderr;
        Ok(is_harmless.then_some(piece))
    };
    let tried = Vec::from_iter(models.iter().filter(|model| stands_alone(model)).take(MOST_TRIED));
    let pieces: Vec<_> = tried.into_par_iter().map(try_piece).collect::<Result<_>>()?;
    Ok(pieces.into_iter().flatten().collect())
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
    let is_short_call = |index: usize| {
        let token = &syntax.tokens[index];
        token.kind == TokenKind::Word
            && token.bytes.len() == 1
            && code.get(token.bytes.end) == Some(&b'(')
    };
    let sign = |index: usize| match is_mark(index) {
        true => Some(syntax.token(index)),
        false => (interface.is_keyword(syntax.token(index)) || is_short_call(index))
            .then(|| &code[syntax.bytes(&(index..index + 1 + usize::from(is_mark(index + 1))))]),
    };
    (0..syntax.tokens.len()).filter_map(sign).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_nothing_sets_is_stray() {
        let is_stray = |script: &str| has_stray_name(script.as_bytes(), &|word| word == b"sqrt");
        assert!(is_stray("sqrt(malloc)") && is_stray("s(x)"));
        assert!(!is_stray("x = 2\nsqrt(x)") && !is_stray("s(1) \"any words\""));
    }

    #[test]
    fn scripts_that_differ_only_in_values_have_one_shape() {
        let scripts = ["1 + 2", "30 + 4", "1 * 2", r#""oak\t""#, r#""elm\t""#, r#""elm\n""#];
        let models = scripts.map(|script| Case { stdin: script.into(), ..Case::default() });
        let kept = distinct(&Interface::default(), models.iter(), true);
        assert_eq!(kept, [0, 2, 3, 5].map(|index| models[index].clone()));
    }
}
