//! Gives a case data that tries many limits in one run, which matters most where runs are slow.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_suite::Case;

use super::knob::Quantity;
use super::{Knob, Nudge, apply, usual};
use crate::generate::{Generator, pick};
use crate::interface::{Field, Interface};

/// No longer line is repeated.
const LONGEST: usize = 200;

fn alone(line: &[u8]) -> Case {
    Case { stdin: line.to_vec(), ..Case::default() }
}

fn with_lines(case: &Case, field: &Field, lines: &[Vec<u8>]) -> Case {
    let mut case = case.clone();
    field.set(&mut case, [lines.join(&b'\n'), b"\n".to_vec()].concat());
    case
}

/// The data's first lines, and copies of them that are each at another limit.
pub(super) fn many_lines(generator: Generator<'_>, case: &Case, rng: &mut Rng) -> Option<Case> {
    let field = Field::data(case, generator.interface)?;
    let mut lines = Vec::from_iter(field.get(case).lines().take(8).map(<[u8]>::to_vec));
    let nudges = [Nudge::Number, Nudge::Number, Nudge::Number, Nudge::Character, Nudge::Part];
    let (own, nudge, in_forms) = (lines.len(), *pick(&nudges, rng)?, rng.u8(..4) == 0);
    for _ in 0..[2, 4, 8, 16, 40][rng.usize(..5)] {
        let line = alone(&lines[rng.usize(..own)]);
        let nudged = match in_forms {
            true => with_form(&line, generator.interface, rng),
            false => apply(nudge, generator, &line, rng)
                .map_or_else(|| usual::number(rng).into(), |it| it.stdin),
        };
        lines.extend((nudged.len() <= LONGEST).then_some(nudged));
    }
    // The first line may be a heading.
    rng.shuffle(&mut lines[1..]);
    Some(with_lines(case, &field, &lines))
}

/// The one line of a case with a number in an unusual form, or that number alone.
fn with_form(line: &Case, interface: &Interface, rng: &mut Rng) -> Vec<u8> {
    let (knobs, form) = (Knob::all(line, interface), usual::form(rng));
    match Knob::pick(&knobs, |it| it == Quantity::Decimal, rng) {
        Some(knob) => knob.replace(line, form.as_bytes()).stdin,
        None => form.into(),
    }
}

/// One line of the data many times, with one of its knobs a step further in each. A program that stops
/// at its first error thus gets as far as its limit.
pub(super) fn ladder(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let field = Field::data(case, interface)?;
    let mut lines = Vec::from_iter(field.get(case).lines().take(4).map(<[u8]>::to_vec));
    let line = alone(pick(&lines, rng).filter(|line| line.len() <= LONGEST)?);
    let (knobs, wants_number) = (Knob::all(&line, interface), rng.bool());
    let counts = |it| if wants_number { Quantity::is_number(it) } else { Quantity::is_size(it) };
    let knob = Knob::pick(&knobs, counts, rng)?;
    let rungs = if rng.u8(..4) == 0 { 132 } else { 34 };
    let set = |value: i64| knob.set(&line, value);
    let write = |number: String| knob.replace(&line, number.as_bytes());
    let steps: Vec<Case> = match rng.u8(..if wants_number { 7 } else { 1 }) {
        0 => (1..rungs).filter_map(set).collect(),
        1 => (0..rungs).map(|it| -it).filter_map(set).collect(),
        2 => (1..rungs).map(|it| knob.value.saturating_add(it)).filter_map(set).collect(),
        3 => (1..66)
            .flat_map(|it| [(1_i128 << it) - 1, 1 << it])
            .map(|it| write(it.to_string()))
            .collect(),
        4 => usual::powers_of_ten().map(|it| write(format!("-{it}"))).collect(),
        _ => usual::powers_of_ten().map(write).collect(),
    };
    lines.extend(steps.into_iter().map(|step| step.stdin));
    Some(with_lines(case, &field, &lines))
}

/// Many characters at once in the place of a letter, where they keep the format of what is around them.
pub(super) fn inlay(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    let mut knobs = Knob::all(case, interface);
    knobs.retain(|it| it.quantity == Quantity::Character && it.text(case)[0].is_ascii_alphabetic());
    if knobs.iter().any(|it| !it.is_arg()) && rng.u8(..4) > 0 {
        knobs.retain(|it| !it.is_arg());
    }
    Some(pick(&knobs, rng)?.replace(case, usual::inlay(rng).as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(stdin: &str, widen: fn(&Case, &Interface, &mut Rng) -> Option<Case>) -> Vec<Vec<u8>> {
        let (case, mut rng) = (alone(stdin.as_bytes()), Rng::with_seed(1));
        (0..200)
            .filter_map(|_| Some(widen(&case, &Interface::default(), &mut rng)?.stdin))
            .collect()
    }

    #[test]
    fn a_string_comes_at_every_length_in_one_case() {
        let has = |data: &[u8], length| data.contains_str(format!("[\"{}\"]", "a".repeat(length)));
        assert!(all("[\"a\"]\n", ladder).iter().any(|it| (1..34).all(|length| has(it, length))));
    }

    #[test]
    fn the_ends_of_the_encodings_come_inside_a_string_both_raw_and_escaped() {
        let strings = all("\"a\"", inlay);
        let has = |part: &str| {
            let mut valid =
                strings.iter().filter(|it| serde_json::from_slice::<String>(it).is_ok());
            valid.any(|it| it.contains_str(part))
        };
        assert!(has("\u{7ff}\u{800}") && has(r"\u07ff\u0800") && has(r"\udbff\udfff"));
    }
}
