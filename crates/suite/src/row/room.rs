//! The limits under which a candidate that is honestly slower than the oracle has room.

use crate::Limits;

/// A candidate may do this many times the oracle's work. A rewrite in an interpreted language
/// is often some tens of times slower than C.
const HEADROOM: u64 = 100;

/// The fuel for what a native program does in a millisecond, on a slow machine. For jq it is three
/// times this on a server.
const FUEL_PER_MS: u64 = 10_000_000;

/// How many times the default fuel a test gets that no module has run. The default is a third of
/// a second of native jq, and this is a little over the two seconds that MirrorCode allows.
const UNMEASURED: u64 = 8;

/// How many times the default fuel and the default time some tests need. Each is a power of two,
/// so that the noise of timing seldom reaches a suite's digest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    fuel: u64,
    time: u64,
}

impl Room {
    /// For tests that came with their outcomes, and with nothing that tells their cost.
    pub const UNKNOWN: Self = Self { fuel: UNMEASURED, time: 1 };

    /// What the tests of a suite with these limits have there.
    pub fn within(limits: Limits) -> Self {
        let default = Limits::default();
        Self {
            fuel: times(limits.fuel, default.fuel),
            time: times(limits.time_ms, default.time_ms),
        }
    }

    /// Enough for both.
    pub fn max(self, other: Self) -> Self {
        Self { fuel: self.fuel.max(other.fuel), time: self.time.max(other.time) }
    }

    /// A limit that doubling the default does not give was chosen by someone, and stays.
    pub fn raise(self, mut limits: Limits) -> Limits {
        let raise = |limit: &mut u64, default: u64, times: u64| {
            if limit.is_multiple_of(default) && (*limit / default).is_power_of_two() {
                *limit = default.saturating_mul(times).max(*limit);
            }
        };
        raise(&mut limits.fuel, Limits::default().fuel, self.fuel);
        raise(&mut limits.time_ms, Limits::default().time_ms, self.time);
        limits
    }

    /// The candidate may be native although the oracle is a module, so this asks for time too.
    pub fn for_fuel(fuel: u64) -> Self {
        let time = Self::for_time(fuel / FUEL_PER_MS).time;
        Self { fuel: times(fuel.saturating_mul(HEADROOM), Limits::default().fuel), time }
    }

    /// A short time is mostly that of starting a process, and cannot be turned into fuel.
    pub fn for_time(time_ms: u64) -> Self {
        let time = times(time_ms.saturating_mul(HEADROOM), Limits::default().time_ms);
        Self { fuel: time * UNMEASURED, time }
    }
}

fn times(wanted: u64, default: u64) -> u64 {
    wanted.div_ceil(default).next_power_of_two()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_takes_over_a_hundredth_of_a_limit_doubles_it_until_it_does_not() {
        for (room, fuel, time) in [
            (Room::for_fuel(100_000_000), 1, 1),
            (Room::for_fuel(100_000_001), 2, 1),
            (Room::for_fuel(8_300_000_000), 128, 16),
            (Room::for_time(100), 8, 1),
            (Room::for_time(350), 32, 4),
        ] {
            assert_eq!(room, Room { fuel, time });
        }
    }

    #[test]
    fn a_limit_never_falls_and_one_that_was_chosen_stays() {
        let after = |fuel, time_ms| {
            let mut limits = Limits::default();
            (limits.fuel, limits.time_ms) = (fuel, time_ms);
            let limits = Room { fuel: 4, time: 4 }.raise(limits);
            (limits.fuel, limits.time_ms)
        };
        assert_eq!(after(10_000_000_000, 10_000), (40_000_000_000, 40_000));
        assert_eq!(after(80_000_000_000, 20_000), (80_000_000_000, 40_000));
        assert_eq!(after(30_000_000_000, 2_000), (30_000_000_000, 2_000));
    }
}
