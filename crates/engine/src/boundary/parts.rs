//! Makes the parts of a case empty, repeated, unordered or overlapping, or puts in what the docs show.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::words::letter_runs;
use regex::bytes::{Captures, Regex};

use super::knob::REACH;
use crate::generate::{library, pick};
use crate::interface::{Field, Interface, Slot, rename_word};
use crate::ordinary::other_numbers;
use crate::syntax::{Extent, Syntax, TokenKind, spliced};

/// A field that has something in it, as often an argument as the data.
fn some_field(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Field> {
    let (mut fields, wants_stream) = (Field::all(case, interface), rng.bool());
    fields.retain(|field| !field.get(case).is_empty());
    if fields.iter().any(|field| field.is_stream() == wants_stream) {
        fields.retain(|field| field.is_stream() == wants_stream);
    }
    pick(&fields, rng).cloned()
}

pub(super) fn disorder(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    if !case.args.is_empty() && rng.u8(..5) == 0 {
        return disorder_arguments(case, interface, rng);
    }
    let field = some_field(case, interface, rng)?;
    let text = field.get(case);
    let syntax = Syntax::new(&text[..text.len().min(REACH)]);
    let extent = [Extent::Term, Extent::Item, Extent::Field, Extent::Inside][rng.usize(..4)];
    let spans = syntax.spans(extent);
    let span = pick(&spans, rng)?;
    let own = syntax.bytes(span);
    let other = syntax.bytes(pick(&spans, rng)?);
    let next = syntax.tokens.get(span.end).filter(|token| token.kind == TokenKind::Mark);
    let separator = match (next, field.is_stream()) {
        (Some(mark), _) if rng.u8(..4) > 0 => &text[mark.bytes.clone()],
        (_, true) => b"\n",
        (_, false) => b",",
    };
    let part = &text[own.clone()];
    let new = match rng.u8(..7) {
        0 => spliced(text, own, b""),
        1 => spliced(text, own, &[part, separator].concat()),
        2 => spliced(text, own, &[separator, part].concat()),
        3 => spliced(text, own, &[part, separator, part].concat()),
        4 => spliced(text, own, &[part, separator, &other_numbers(part, rng)].concat()),
        5 => spliced(text, other, part),
        _ if own.end <= other.start => {
            let swapped = [&text[other.clone()], &text[own.end..other.start], part].concat();
            spliced(text, own.start..other.end, &swapped)
        }
        _ => spliced(text, own, &[&other_numbers(part, rng), separator, part].concat()),
    };
    let mut case = case.clone();
    field.set(&mut case, new);
    Some(case)
}

/// Puts a word of an argument into the data a few times. It may first be made to begin as it ends, as
/// `aba` does, so that its matches overlap.
pub(super) fn repeat_match(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let (data, mut case) = (Field::data(case, interface)?, case.clone());
    let mut fields = Field::all(&case, interface);
    fields.retain(|field| !field.is_stream());
    let words = fields.iter().flat_map(|field| letter_runs(field.get(&case)));
    let words = Vec::from_iter(words.filter(|word| word.len() == 1 || !interface.is_keyword(word)));
    let word = pick(&words, rng)?.to_vec();
    let times = rng.usize(1..=4);
    let matches = match rng.u8(..3) {
        0 => {
            let bordered = [&word[..], &word[..1]].concat();
            rename_word(&mut case, &fields, &word, &bordered);
            [&word.repeat(times + 1)[..], &word[..1]].concat()
        }
        1 => word.repeat(times),
        _ => vec![word; times].join(&b' '),
    };
    let text = data.get(&case);
    let start = &text[..text.len().min(REACH)];
    // Where the data has letters, more of them keep its format.
    let places = Vec::from_iter((0..start.len()).filter(|&at| start[at].is_ascii_alphabetic()));
    let at = pick(&places, rng).copied().unwrap_or(0);
    let new = spliced(text, at..at + usize::from(!places.is_empty()), &matches);
    data.set(&mut case, new);
    Some(case)
}

/// The case with a list in place of one value: its own, and the one that `other` has there.
pub fn listed([case, other]: [&Case; 2], interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let [own, others] = [case, other].map(|it| Field::all(it, interface));
    let pairs = own.iter().filter(|field| !field.is_stream()).filter_map(|field| {
        Some((field, others.iter().find(|it| it.slot == field.slot)?.get(other)))
    });
    let (field, second) = *pick(&Vec::from_iter(pairs), rng)?;
    let (separator, mut list) = ([",", ",", ",", ";", " ", ""][rng.usize(..6)], case.clone());
    field.set(&mut list, [field.get(case), separator.as_bytes(), second].concat());
    Some(list)
}

/// An option or an operand comes twice, perhaps with other numbers, or in another place.
fn disorder_arguments(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let (parts, mut case) = (interface.parse(&case.args), case.clone());
    let (part, place) = (pick(&parts, rng)?.args.clone(), pick(&parts, rng)?.args.end);
    let mut words = case.args[part.clone()].to_vec();
    let edit = rng.u8(..3);
    if edit == 0 {
        words.iter_mut().for_each(|word| *word = other_numbers(word, rng));
    }
    case.args.splice(place..place, words);
    if edit == 1 {
        let moved = if place <= part.start { part.len() } else { 0 };
        case.args.drain(part.start + moved..part.end + moved);
    }
    Some(case)
}

/// Puts a short piece of the docs' code in an argument, in place of all of it or beside it.
pub(super) fn document(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let mut fields = Field::all(case, interface);
    fields.retain(|field| matches!(field.slot, Slot::Operand(_) | Slot::Value { .. }));
    let field = pick(&fields, rng)?;
    let own = match field.slot {
        Slot::Value { flag, .. } => interface.flags.get(flag).map(|flag| &flag.values),
        _ => None,
    };
    let pieces = match own.filter(|values| !values.is_empty() && rng.bool()) {
        Some(values) => Vec::from_iter(values),
        None => Vec::from_iter(&interface.vocabulary.terms),
    };
    let (piece, old) = (&filled(pick(&pieces, rng)?, rng)[..], field.get(case));
    if let Some(spread) = pick(&as_operands(case, field, piece), rng).filter(|_| rng.u8(..4) > 0) {
        return Some(spread.clone());
    }
    let at = rng.usize(..=old.len());
    let new = match rng.u8(..5) {
        0 | 1 => piece.to_vec(),
        2 => [old, piece].concat(),
        3 => [piece, old].concat(),
        _ => spliced(old, at..at, piece),
    };
    let mut case = case.clone();
    field.set(&mut case, new);
    Some(case)
}

/// The blanks of a term.
static CAPITALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b[A-Z]+[0-9]?\b").expect("the pattern is valid"));

/// The case with a term of the docs in a field. If it has blanks, it is filled in with rising numbers, and twice by chance.
pub(super) fn with_term(case: &Case, field: &Field, term: &[u8], rng: &mut Rng) -> Vec<Case> {
    let mut numbers = 2..;
    let rising = |_: &Captures<'_>| numbers.next().unwrap_or(0).to_string();
    let mut pieces = vec![CAPITALS.replace_all(term, rising).into_owned()];
    pieces.extend((0..2).map(|_| filled(term, rng)));
    pieces.dedup();
    let with = |piece: Vec<u8>| match as_operands(case, field, &piece) {
        spread if !spread.is_empty() => spread,
        _ => {
            let mut case = case.clone();
            field.set(&mut case, piece);
            vec![case]
        }
    };
    pieces.into_iter().flat_map(with).collect()
}

/// A term such as `ARG1 + ARG2` may be several operands: all of them, more after the last, or in the place of one.
fn as_operands(case: &Case, field: &Field, piece: &[u8]) -> Vec<Case> {
    let words = Vec::from_iter(piece.fields().map(<[u8]>::to_vec));
    let is_spread = matches!(field.slot, Slot::Operand(_)) && words.len() > 1;
    let Some(at) = field.arg().filter(|_| is_spread) else { return Vec::new() };
    let end = case.args.len();
    let splice = |(range, words): (Range<usize>, &[Vec<u8>])| {
        let mut case = case.clone();
        case.args.splice(range, words.to_vec());
        case
    };
    [(at..end, &words[..]), (end..end, &words[1..]), (at..at + 1, &words[..])].map(splice).into()
}

/// A term with values in place of the words in capitals, as `2-5` is for `N-M`, and `f` or `f8` for `f[SIZE]`.
/// Now and then they stay.
fn filled(term: &[u8], rng: &mut Rng) -> Vec<u8> {
    static OPTIONAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\b\[([A-Z]+)\]").expect("the pattern is valid"));
    if rng.u8(..6) == 0 {
        return term.to_vec();
    }
    let term = &OPTIONAL.replace_all(term, if rng.bool() { &b"$1"[..] } else { b"" });
    let value = |name: &Captures<'_>| match rng.u8(..6) {
        // `NNN` stands for three digits.
        _ if name[0].len() > 1 && name[0].iter().all(|&it| it == name[0][0]) => {
            String::from_iter(name[0].iter().map(|_| rng.digit(8)))
        }
        0..3 => rng.u8(..10).to_string(),
        3 => library::word(rng).to_owned(),
        _ => rng.char('a'..='e').to_string(),
    };
    CAPITALS.replace_all(term, value).into_owned()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn what_an_argument_looks_for_comes_to_overlap_itself_in_the_data() {
        let (case, mut rng) =
            (Case { stdin: "x".into(), ..Case::with_args(["ab"]) }, Rng::with_seed(1));
        let mut all = (0..100).filter_map(|_| repeat_match(&case, &Interface::default(), &mut rng));
        assert!(all.any(|it| it.args == [b"aba"] && it.stdin == b"ababa"));
    }

    #[test]
    fn a_list_becomes_unordered_repeated_and_gapped() {
        let (case, mut rng) = (Case::with_args(["1,3"]), Rng::with_seed(1));
        let all = (0..500).filter_map(|_| disorder(&case, &Interface::default(), &mut rng));
        let all = BTreeSet::from_iter(all.map(|it| it.args.join(&b' ')));
        for wanted in ["3,1", "1,1,3", "1,,3", ",3", "1,3 1,3"] {
            assert!(all.contains(wanted.as_bytes()), "{wanted}");
        }
    }
}
