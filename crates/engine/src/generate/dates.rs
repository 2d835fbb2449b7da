//! Times to set a case's clock to.

use fastrand::Rng;
use jiff::civil::date;

const DAY: u64 = 86_400;

/// Any time in the years that people now meet.
pub fn any_time(rng: &mut Rng) -> u64 {
    on(rng.u32(1995..2038), (1, 1), rng) + rng.u64(..365) * DAY
}

/// A time in the same hour of the same day, 28 years away, when the calendar repeats. It stays on its
/// side of 2038.
pub fn like_time(time: u64, rng: &mut Rng) -> u64 {
    const CYCLE: u64 = (28 * 365 + 7) * DAY;
    let first = if time < 1 << 31 { 0 } else { 1 << 31 };
    let moved = if time >= first + CYCLE { time - CYCLE } else { time + CYCLE };
    moved - moved % 3600 + rng.u64(..3600)
}

/// Mostly a 29 February, and else the day before or after it.
pub(super) fn leap_day(rng: &mut Rng) -> u64 {
    on(1996 + 4 * rng.u32(..11), (2, 28), rng) + [1, 1, 1, 1, 0, 2][rng.usize(..6)] * DAY
}

/// Mostly a 31 December, and else another day of the week that two years share.
pub(super) fn year_end(rng: &mut Rng) -> u64 {
    let day = if rng.bool() { 2 } else { rng.u64(..6) };
    on(rng.u32(1995..2037), (12, 29), rng) + day * DAY
}

/// A time whose seconds overflow 32 signed bits.
pub(super) fn past_2038(rng: &mut Rng) -> u64 {
    on(rng.u32(2039..2120), (1, 1), rng) + rng.u64(..365) * DAY
}

/// A time on this day. The first and last minutes of a day and the hour after noon, where a clock of
/// twelve hours goes wrong, get more than their share.
fn on(year: u32, (month, day): (i8, i8), rng: &mut Rng) -> u64 {
    let midnight = date(year as i16, month, day).duration_since(date(1970, 1, 1));
    let time = match rng.u8(..8) {
        0 => rng.u64(..600),
        1 => DAY / 2 + rng.u64(..3600),
        2 => DAY - 1 - rng.u64(..60),
        _ => rng.u64(..DAY),
    };
    midnight.as_secs() as u64 + time
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use jiff::Timestamp;

    use super::*;

    /// The different texts that stand at `place` in a few hundred drawn times.
    fn drawn(draw: fn(&mut Rng) -> u64, place: std::ops::Range<usize>) -> Vec<String> {
        let mut rng = Rng::with_seed(1);
        let times = (0..400).map(|_| Timestamp::from_second(draw(&mut rng) as i64).unwrap());
        let texts = times.map(|it| it.to_string()[place.clone()].into());
        Vec::from_iter(BTreeSet::from_iter(texts))
    }

    #[test]
    fn each_kind_of_time_falls_where_it_should() {
        assert_eq!((drawn(any_time, 5..7).len(), drawn(any_time, 11..13).len()), (12, 24));
        assert_eq!(drawn(leap_day, 5..10), ["02-28", "02-29", "03-01"]);
        assert_eq!(drawn(year_end, 5..10), ["01-01", "01-02", "01-03", "12-29", "12-30", "12-31"]);
        assert_eq!(drawn(|rng| like_time(leap_day(rng), rng), 5..10), ["02-28", "02-29", "03-01"]);
        assert!(*drawn(|rng| like_time(past_2038(rng), rng), 0..4)[0] >= *"2038");
        assert!(*drawn(past_2038, 0..4)[0] > *"2038");
    }
}
