//! Takes a case that works to the values at which a rewrite is likely to slip.
//!
//! A [`Knob`] is a quantity of a case, such as a number or the length of a line. Its limits are of three
//! kinds: those that a program compares it with (`compared`), those that follow from the case itself,
//! and the `usual` ones. [`nudge`] draws from the last two, and also disorders a case's `parts`.
//! The [`checklist`] leaves the likeliest slips to no chance.

mod checklist;
mod compared;
mod knob;
mod parts;
mod usual;
mod wide;

pub use checklist::checklist;
pub use compared::Comparisons;
use fastrand::Rng;
pub use knob::{Knob, Quantity};
use mirrorfuzz_suite::Case;
pub use parts::listed;

use crate::generate::library::Kind;
use crate::generate::{Generator, pick};
use crate::interface::{Field, Interface};

#[derive(Clone, Copy)]
enum Nudge {
    /// A number becomes one of the usual ones.
    Number,
    /// A number comes to or beside a length, a count or another number of the case, or its negative.
    Relative,
    /// A length, a count or a depth comes to or beside a usual size, or a number of the case.
    Size,
    /// A number and some lengths all come near one usual size.
    Together,
    /// A character becomes the first or last of a class or of an encoding.
    Character,
    /// A part is emptied, repeated, moved or made to overlap another.
    Part,
    /// What an argument looks for comes in the data many times, end to end or overlapping.
    Matches,
    /// The data becomes many lines, each at another limit, so that one run tries them all.
    Lines,
    /// A line of the data comes many times, with a number or a length that grows.
    Ladder,
    /// A word or a string gets every character at the end of a class, raw or escaped.
    Inlay,
    /// The data gets every byte, or every character at the end of a class.
    Alphabet,
    /// A value or an operand gets something that the docs show.
    Documented,
}

const ODDS: [(Nudge, usize); 12] = [
    (Nudge::Number, 10),
    (Nudge::Relative, 9),
    (Nudge::Size, 5),
    (Nudge::Together, 1),
    (Nudge::Character, 5),
    (Nudge::Part, 5),
    (Nudge::Matches, 3),
    (Nudge::Lines, 5),
    (Nudge::Ladder, 2),
    (Nudge::Inlay, 2),
    (Nudge::Alphabet, 1),
    (Nudge::Documented, 3),
];

/// The case with one to three of its quantities or parts at a limit. It is `None` if it has none.
pub fn nudge(generator: Generator<'_>, case: &Case, rng: &mut Rng) -> Option<Case> {
    const TRIES: usize = 12;
    let (mut nudged, mut wanted) = (case.clone(), [1, 1, 1, 1, 2, 2, 3][rng.usize(..7)]);
    let lots = || ODDS.iter().flat_map(|&(nudge, odds)| std::iter::repeat_n(nudge, odds));
    for _ in 0..TRIES {
        let nudge = lots().nth(rng.usize(..lots().count()))?;
        if let Some(next) = apply(nudge, generator, &nudged, rng).filter(|next| *next != nudged) {
            (nudged, wanted) = (next, wanted - 1);
        }
        if wanted == 0 || nudged.size() > knob::REACH * 4 {
            break;
        }
    }
    (nudged != *case).then_some(nudged)
}

fn apply(nudge: Nudge, generator: Generator<'_>, case: &Case, rng: &mut Rng) -> Option<Case> {
    let interface = generator.interface;
    let knobs = || Knob::all(case, interface);
    let beside = |value: i64, rng: &mut Rng| value.saturating_add([-1, 0, 0, 1][rng.usize(..4)]);
    match nudge {
        Nudge::Number => {
            let knob = Knob::pick(&knobs(), Quantity::is_number, rng)?.clone();
            match knob.quantity {
                Quantity::Decimal => {
                    Some(knob.replace(case, usual::number_like(knob.text(case), rng).as_bytes()))
                }
                _ => knob.set(case, usual::character(rng).into()),
            }
        }
        Nudge::Relative => {
            let knobs = knobs();
            let knob = Knob::pick(&knobs, Quantity::is_number, rng)?;
            let is_size = rng.u8(..3) > 0;
            let is_other = |it: Quantity| if is_size { it.is_size() } else { it.is_number() };
            let value = Knob::pick(&knobs, is_other, rng)?.value;
            let value = if rng.u8(..4) == 0 { value.saturating_neg() } else { value };
            knob.set(case, beside(value, rng))
        }
        Nudge::Size => {
            let knobs = knobs();
            let number = Knob::pick(&knobs, Quantity::is_number, rng).filter(|_| rng.bool());
            let size = number.map_or_else(|| usual::size(rng), |it| it.value.saturating_abs());
            Knob::pick(&knobs, Quantity::is_size, rng)?.set(case, beside(size, rng))
        }
        Nudge::Together => together(case, interface, rng),
        Nudge::Character => {
            let knobs = knobs();
            let knob = Knob::pick(&knobs, |it| it == Quantity::Character, rng)?;
            let marks = knobs.iter().filter(|it| it.quantity == Quantity::Character && it.is_arg());
            let marks = Vec::from_iter(
                marks.map(|it| it.text(case)).filter(|it| it[0].is_ascii_punctuation()),
            );
            let mut with = match (rng.u8(..4), knob.text(case)[0]) {
                // A letter may be one of a list, such as the units, whose ends nothing shows.
                (0, b'A'..=b'Z') | (1, b'0'..=b'9') => vec![rng.u8(b'A'..=b'Z')],
                (0, b'a'..=b'z') => vec![rng.u8(b'a'..=b'z')],
                // A mark that has a meaning in the case stands where it should have none.
                (1 | 2, _) if rng.bool() => pick(&marks, rng)?.to_vec(),
                _ if rng.u8(..4) == 0 => usual::escaped(rng).into(),
                _ => usual::encoded(rng),
            };
            match rng.u8(..4) {
                0 => with.extend(knob.text(case)),
                1 => drop(with.splice(..0, knob.text(case).iter().copied())),
                _ => {}
            }
            Some(knob.replace(case, &with))
        }
        Nudge::Part => parts::disorder(case, interface, rng),
        Nudge::Matches => parts::repeat_match(case, interface, rng),
        Nudge::Lines => wide::many_lines(generator, case, rng),
        Nudge::Ladder => wide::ladder(case, interface, rng),
        Nudge::Inlay => wide::inlay(case, interface, rng),
        Nudge::Alphabet => {
            let (field, mut case) = (Field::data(case, interface)?, case.clone());
            let data = if rng.bool() { Kind::Bytes.sample(1, rng) } else { usual::alphabet(rng) };
            field.set(&mut case, data);
            Some(case)
        }
        Nudge::Documented => parts::document(case, interface, rng),
    }
}

/// Where an option sets a size, the fault may be in how that meets a buffer and the lines that fill it.
fn together(case: &Case, interface: &Interface, rng: &mut Rng) -> Option<Case> {
    // Past a buffer's size, a whole range of values may be at fault.
    let size = usual::buffer(rng);
    let size = size + if rng.bool() { 0 } else { rng.i64(0..=size / 4) };
    let knobs = Knob::all(case, interface);
    let numbers = Vec::from_iter(knobs.iter().filter(|it| it.quantity.is_number() && it.is_arg()));
    let mut case = pick(&numbers, rng)?.set(case, size)?;
    let mut lines = Knob::all(&case, interface);
    lines.retain(|it| it.quantity == Quantity::Line && !it.is_arg());
    lines.truncate(4);
    // From the last, so that no change moves a line that has yet to be set.
    for line in lines.iter().rev() {
        if rng.u8(..3) > 0 {
            case = line.set(&case, size + rng.i64(-2..=1))?;
        }
    }
    Some(case)
}

/// The case on data that tries many limits at once, which is worth doing for each feature.
pub fn on_wide_data(generator: Generator<'_>, case: &Case, rng: &mut Rng) -> Vec<Case> {
    use Nudge::*;
    let nudges = [(Alphabet, 2), (Lines, 4), (Ladder, 3), (Inlay, 3), (Together, 3)].into_iter();
    let nudges = nudges.flat_map(|(nudge, times)| std::iter::repeat_n(nudge, times));
    nudges.filter_map(|nudge| apply(nudge, generator, case, rng)).collect()
}

/// The case with each number of its arguments at and beside each length and count that it has, and
/// their negatives, and at the smallest values.
pub fn own_limits(case: &Case, interface: &Interface) -> Vec<Case> {
    const MOST_SIZES: usize = 6;
    let knobs = Knob::all(case, interface);
    let mut sizes = Vec::new();
    for knob in knobs.iter().filter(|it| it.quantity.is_size() && it.value > 0) {
        if !sizes.contains(&knob.value) && sizes.len() < MOST_SIZES {
            sizes.push(knob.value);
        }
    }
    let values = sizes.iter().flat_map(|&size| [size - 1, size, size + 1, -size, -size - 1]);
    let values = std::collections::BTreeSet::from_iter(values.chain(-1..=9));
    let numbers = knobs.iter().filter(|it| it.quantity == Quantity::Decimal && it.is_arg());
    numbers.flat_map(|knob| values.iter().filter_map(|&value| knob.set(case, value))).collect()
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::generate::Memory;

    fn nudges(case: &Case) -> Vec<Case> {
        let mut interface = Interface::from_text("  -n N  Take so many\n");
        let memory = Memory::new(&mut interface, &[]);
        let (generator, mut rng) =
            (Generator { interface: &interface, memory: &memory }, Rng::with_seed(1));
        (0..4000).filter_map(|_| nudge(generator, case, &mut rng)).collect()
    }

    #[test]
    fn a_number_comes_to_the_length_of_a_line_and_to_its_negative() {
        let case =
            Case { stdin: [&[b'x'; 83][..], b"\n"].concat(), ..Case::with_args(["-n", "2"]) };
        for all in [nudges(&case), own_limits(&case, &Interface::default())] {
            let has =
                |value: &str| all.iter().any(|it| it.args.last().unwrap() == value.as_bytes());
            assert!(has("83") && has("-83"));
        }
    }

    #[test]
    fn a_size_and_a_line_pass_a_buffer_together() {
        let case = Case { stdin: b"a\nb\n".to_vec(), ..Case::with_args(["-n", "2"]) };
        assert!(nudges(&case).iter().any(|it| {
            let length = it.stdin.lines().next().map_or(0, <[u8]>::len);
            length > 8192 && it.args[1] == (length + 1).to_string().as_bytes()
        }));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_case_can_be_nudged(
            args in proptest::collection::vec("[ -~é]{0,12}", 0..4),
            stdin in proptest::collection::vec(proptest::num::u8::ANY, 0..40),
            seed: u64,
        ) {
            let (case, mut interface) = (Case { stdin, ..Case::with_args(args) }, Interface::default());
            let memory = Memory::new(&mut interface, &[]);
            let (generator, mut rng) = (Generator { interface: &interface, memory: &memory }, Rng::with_seed(seed));
            for nudged in (0..20).filter_map(|_| nudge(generator, &case, &mut rng)) {
                assert!(nudged != case && nudged.size() < 4 << 20);
            }
        }
    }
}
