//! A run's wall clock. As a module's does, it moves a microsecond with each reading, and with sleep.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use libc::{TIMER_ABSTIME, c_int, clockid_t};
use rustix::io::{Errno, Result};
use rustix::time::{ClockId, clock_gettime};

use super::WALL_CLOCKS;
use crate::native::linux::caller::Caller;
use crate::native::linux::requests::{Answer, MOST_NOTED};

/// All times are in nanoseconds.
type Time = i128;

const MICROSECOND: Time = 1_000;
const MILLISECOND: Time = 1_000_000;
pub(super) const SECOND: Time = 1_000_000_000;

/// A sleep until a monotonic deadline, as Python's is, has begun a moment before we see it. Its length
/// is rounded up to this, so that the moment does not show.
const SLEEP_GRAIN: Time = 10 * MILLISECOND;

/// The kernel stamps files from a clock that lags by up to this much.
const STAMP_LAG: Time = 10 * MILLISECOND;

/// A thread that we hold back cannot be woken by another, so it looks again after this long.
const SLICE: Time = 2 * MILLISECOND;

/// A program that has read the clock between this many of our looks at it is waiting for time to pass,
/// by some means that we do not see, such as `select` or work. Its clock then follows the time that it
/// has spent beyond the grace, or it would wait for ever.
const WATCHFUL_LOOKS: u32 = 10;
const GRACE: Time = SECOND;

pub(in crate::native::linux) struct Clock {
    start: Time,
    now: Time,
    /// The real time before which none of the cell's files was made.
    since: Time,
    /// Sleeps under way: when each ends on the monotonic clock, and what ours shows then.
    sleeps: BTreeSet<(Time, Time)>,
    /// From which real time on a new file gets which of our times, in order.
    stamps: Vec<(Time, Time)>,
    /// For each thread that waits for a deadline, that deadline and its monotonic time.
    waits: HashMap<u32, (Time, Time)>,
    was_read: bool,
    read_since_look: bool,
    looks: u32,
}

impl Clock {
    pub fn new(seconds: u64, since: Time) -> Self {
        let start = Time::from(seconds) * SECOND;
        let (sleeps, stamps, waits, was_read, read_since_look, looks) = Default::default();
        Self { start, now: start, since, sleeps, stamps, waits, was_read, read_since_look, looks }
    }

    pub fn was_read(&self) -> bool {
        self.was_read
    }

    /// Learns, at one of our regular looks, what the run has spent in all.
    pub fn look(&mut self, spent: Duration) {
        self.looks += u32::from(std::mem::take(&mut self.read_since_look));
        if self.looks >= WATCHFUL_LOOKS {
            self.now = self.now.max(self.start + spent.as_nanos() as Time - GRACE);
        }
    }

    pub fn get_time(&mut self, caller: &Caller<'_>, into: u64) -> Result<Answer> {
        let now = self.read();
        caller.write(into, &[(now / SECOND) as i64, (now % SECOND) as i64])?;
        Ok(Answer::Value(0))
    }

    pub fn get_time_of_day(&mut self, caller: &Caller<'_>, into: u64, zone: u64) -> Result<Answer> {
        if into != 0 {
            let now = self.read();
            caller.write(into, &[(now / SECOND) as i64, (now % SECOND / MICROSECOND) as i64])?;
        }
        if zone != 0 {
            caller.write(zone, &[0 as c_int; 2])?;
        }
        Ok(Answer::Value(0))
    }

    #[cfg(target_arch = "x86_64")]
    pub fn get_seconds(&mut self, caller: &Caller<'_>, into: u64) -> Result<Answer> {
        let seconds = (self.read() / SECOND) as i64;
        if into != 0 {
            caller.write(into, &seconds)?;
        }
        Ok(Answer::Value(seconds))
    }

    /// The sleep is real, since threads may rely on it, and moves our clock once it is over.
    pub fn sleep(
        &mut self,
        caller: &Caller<'_>,
        clock: clockid_t,
        flags: c_int,
        time: u64,
    ) -> Result<Answer> {
        let (time, monotonic) = (read_time(caller, time)?, real(ClockId::Monotonic));
        let now = self.catch_up();
        let (length, ends, answer) = if flags & TIMER_ABSTIME == 0 {
            (time, monotonic + time, Answer::Proceed)
        } else if WALL_CLOCKS.contains(&clock) {
            (time - now, monotonic + time - now, Answer::Later(duration(time - now), Ok(())))
        } else if clock == libc::CLOCK_MONOTONIC {
            let grains = (time - monotonic).max(0) / SLEEP_GRAIN + 1;
            (grains * SLEEP_GRAIN, time, Answer::Proceed)
        } else {
            return Ok(Answer::Proceed);
        };
        if self.sleeps.len() < MOST_NOTED {
            self.sleeps.insert((ends, now + length));
        }
        Ok(answer)
    }

    /// Waits on a futex until a time of day, which the kernel would look for on the real clock. Callers
    /// must expect to be woken for no reason, and so the wait is served in slices.
    pub fn wait(
        &mut self,
        caller: &Caller<'_>,
        word: u64,
        value: u32,
        time: u64,
    ) -> Result<Answer> {
        let (deadline, monotonic) = (read_time(caller, time)?, real(ClockId::Monotonic));
        let mut held = [0; 4];
        caller.read(word, &mut held)?;
        if u32::from_ne_bytes(held) != value {
            return Err(Errno::AGAIN);
        }
        let fresh = (deadline, monotonic + deadline - self.catch_up());
        let known = self.waits.entry(caller.thread).or_insert(fresh);
        if known.0 != deadline {
            *known = fresh;
        }
        let left = known.1 - monotonic;
        if left > 0 {
            return Ok(Answer::Later(duration(left.min(SLICE)), Ok(())));
        }
        self.now = self.now.max(deadline);
        Err(Errno::TIMEDOUT)
    }

    /// What a file's time shows as. One that a program or a case has set stays as it is.
    pub fn of_file(&mut self, stamp: Time) -> Time {
        self.was_read = true;
        if !(self.since..=real(ClockId::Realtime) + SECOND).contains(&stamp) {
            return stamp;
        }
        self.catch_up();
        let passed = self.stamps.partition_point(|&(from, _)| from <= stamp);
        self.stamps[..passed].last().map_or(self.start, |&(_, time)| time)
    }

    fn read(&mut self) -> Time {
        (self.was_read, self.read_since_look) = (true, true);
        let now = self.catch_up();
        self.now += MICROSECOND;
        now
    }

    /// Counts the sleeps that have ended, and gives the time.
    fn catch_up(&mut self) -> Time {
        while let Some(&(ends, time)) = self.sleeps.first()
            && let ago @ 0.. = real(ClockId::Monotonic) - ends
        {
            self.sleeps.pop_first();
            if time > self.now {
                let lag = STAMP_LAG.min((time - self.now) / 2);
                self.now = time;
                if self.stamps.len() < MOST_NOTED {
                    self.stamps.push((real(ClockId::Realtime) - ago - lag, time));
                }
            }
        }
        self.now
    }
}

pub(super) fn real(clock: ClockId) -> Time {
    let now = clock_gettime(clock);
    Time::from(now.tv_sec) * SECOND + Time::from(now.tv_nsec)
}

fn read_time(caller: &Caller<'_>, address: u64) -> Result<Time> {
    match caller.read_words(address)?.map(|word| Time::from(word as i64)) {
        [seconds @ (0..), nanoseconds @ 0..SECOND] => Ok(seconds * SECOND + nanoseconds),
        _ => Err(Errno::INVAL),
    }
}

fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.clamp(0, i64::MAX.into()) as u64)
}
