//! When the next request may go: rate limits, back-off, and the cap.

use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use mirrorfuzz_suite::Watch;
use ureq::http::HeaderMap;

/// One gate for all threads, since a server's limits are on the key and not on the connection.
pub(super) struct Pace<'a> {
    interval: Duration,
    cap: Option<usize>,
    state: Mutex<State>,
    watch: &'a Watch,
}

struct State {
    opens: Instant,
    sent: usize,
    closed: bool,
}

impl<'a> Pace<'a> {
    pub fn new(per_minute: Option<NonZeroU32>, cap: Option<usize>, watch: &'a Watch) -> Self {
        let interval = per_minute.map_or(Duration::ZERO, |it| Duration::from_secs(60) / it.get());
        let state = Mutex::new(State { opens: Instant::now(), sent: 0, closed: false });
        Self { interval, cap, state, watch }
    }

    /// Waits until a request may go, and counts it. The error is why none will.
    pub fn admit(&self) -> Result<(), String> {
        loop {
            let mut state = self.state();
            if state.closed || self.watch.stopped() {
                return Err("interrupted".to_owned());
            }
            if let Some(cap) = self.cap.filter(|&cap| state.sent >= cap) {
                return Err(format!("stopped at the cap of {cap} requests"));
            }
            let now = Instant::now();
            if state.opens <= now {
                state.opens = now + self.interval;
                state.sent += 1;
                return Ok(());
            }
            let wait = state.opens - now;
            drop(state);
            thread::sleep(wait.min(Duration::from_millis(100)));
        }
    }

    /// Holds every request back for this long.
    pub fn pause(&self, time: Duration) {
        let mut state = self.state();
        state.opens = state.opens.max(Instant::now() + time);
    }

    pub fn close(&self) {
        self.state().closed = true;
    }

    pub fn sent(&self) -> usize {
        self.state().sent
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Doubles from half a second to half a minute, less up to a quarter so that clients drift apart.
pub(super) fn back_off(failures: u32) -> Duration {
    let full = Duration::from_millis(500 << failures.min(6));
    full.mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// How long a server asks its client to wait.
pub(super) fn asked_wait(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    number("retry-after-ms", 0.001)
        .or_else(|| number("retry-after", 1.0))
        .or_else(|| http_date(header("retry-after")?)?.duration_since(now).ok())
}

/// Reads `Sun, 06 Nov 1994 08:49:37 GMT`.
fn http_date(text: &str) -> Option<SystemTime> {
    let [_, day, month, year, time, "GMT"] = text.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
    let month = months.split(' ').position(|name| name == month)? + 1;
    humantime::parse_rfc3339(&format!("{year}-{month:02}-{day}T{time}Z")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_seconds_milliseconds_or_a_date() {
        let now = humantime::parse_rfc3339("2026-11-06T08:49:00Z").unwrap();
        let wait = |name: &'static str, value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            asked_wait(&headers, now).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "1.5"), Some(1500));
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        assert_eq!(wait("retry-after", "Fri, 06 Nov 2026 08:49:37 GMT"), Some(37_000));
        for nonsense in ["-1", "NaN", "1e400", "soon"] {
            assert_eq!(wait("retry-after", nonsense), None);
        }
    }

    #[test]
    fn the_back_off_doubles_up_to_a_limit() {
        assert!((375..=500).contains(&back_off(0).as_millis()));
        assert!((1500..=2000).contains(&back_off(2).as_millis()));
        assert!((24..=32).contains(&back_off(u32::MAX).as_secs()));
    }
}
