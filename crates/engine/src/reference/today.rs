//! Tells a program that shows the time from one that seeds a generator with it.
//!
//! A few seconds later, the first does the same, or prints numbers that have moved by those seconds.

use mirrorfuzz_suite::text::{is_readable, outputs};
use mirrorfuzz_suite::{Case, Outcome};

/// How many other seconds one rerun tries. A seeded coin falls the same way in all one time in 32.
pub(super) const PROBES: u64 = 5;

/// How far the probe with this number moves a clock.
pub(super) fn seconds_of(probe: u64) -> u64 {
    1 + probe % 29
}

/// The case with its own clock, if it has one, moved by under half a minute and within its minute.
pub(super) fn moved(case: &Case, seconds: u64) -> Case {
    let near = |clock: u64| if clock % 60 < 30 { clock + seconds } else { clock - seconds };
    Case { clock: case.clock.map(near), ..case.clone() }
}

/// Whether two outcomes differ only in numbers that lie `seconds` apart, in any decimal unit.
pub(super) fn shows_seconds(first: &Outcome, again: &Outcome, seconds: u64) -> bool {
    let has_moved = |before: &[u8], after: &[u8]| {
        let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u128>().ok();
        number(before).zip(number(after)).is_some_and(|(before, after)| {
            (0..=9).any(|power| before.abs_diff(after) == u128::from(seconds) * 10u128.pow(power))
        })
    };
    let in_text = |texts: [&[u8]; 2]| {
        let [before, after] = texts.map(tokens);
        before.len() == after.len()
            && before.iter().zip(after).all(|(&it, other)| it == other || has_moved(it, other))
    };
    let mut pairs = outputs(first).zip(outputs(again)).map(<[_; 2]>::from);
    first.end == again.end
        && outputs(first).count() == outputs(again).count()
        && pairs.all(|pair| in_text(pair) || in_binary(pair, seconds))
}

/// Whether two binary texts differ only in an integer that has moved by `seconds`, as in gzip's header.
fn in_binary([before, after]: [&[u8]; 2], seconds: u64) -> bool {
    let mut changed = (0..).zip(before.iter().zip(after)).filter(|(_, (a, b))| a != b);
    let Some((first, _)) = changed.next() else { return false };
    let place = first..=changed.last().map_or(first, |(last, _)| last);
    let distance = |is_little_endian: bool| {
        let [a, b] = [before, after].map(|text| {
            let mut digits = text[place.clone()].to_vec();
            if is_little_endian {
                digits.reverse();
            }
            digits.into_iter().fold(0, |sum: u64, digit| sum << 8 | u64::from(digit))
        });
        a.abs_diff(b)
    };
    before.len() == after.len()
        && !is_readable(before)
        && place.clone().count() <= 4
        && [true, false].map(distance).contains(&seconds)
}

/// The numbers in a text, and the words between them. Padding is left out.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    text.split(u8::is_ascii_whitespace)
        .flat_map(|word| word.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_moves_with_the_clock_and_a_drawn_number_does_not() {
        let shows = |texts: [&str; 2]| {
            let [first, again] =
                texts.map(|text| Outcome { stdout: text.into(), ..Outcome::default() });
            shows_seconds(&first, &again, 3)
        };
        assert!(shows(["Sat 14:05:08 UTC", "Sat 14:05:11 UTC"]));
        assert!(shows(["1942236308000 ms,  9 s", "1942236311000 ms, 12 s"]));
        assert!(shows(["\0a\x7c\0", "\0a\x7f\0"]) && !shows(["\0a\0", "\0x\0"]));
        assert!(
            !shows(["a", "d"])
                && !shows(["rolled 2", "rolled 6"])
                && !shows(["pear fig", "fig pear"])
        );
    }

    #[test]
    fn a_probe_stays_in_the_minute() {
        for (clock, probe) in (600..660).flat_map(|clock| (0..40).map(move |it| (clock, it))) {
            let case = moved(&Case { clock: Some(clock), ..Case::default() }, seconds_of(probe));
            assert!(case.clock.is_some_and(|it| it != clock && it / 60 == 10));
        }
    }
}
