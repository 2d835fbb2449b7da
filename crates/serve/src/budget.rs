//! How much an agent may ask, how fast, and the log of what it asked.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use hyper::StatusCode;
use mirrorfuzz_suite::journal::Journal;
use mirrorfuzz_suite::{Case, Error, Result, Watch, case_json, parse_cases, text};
use serde_json::{Value, json};

use super::refusal::{Answer, Refusal};

/// Keys that a test has and a query has not.
const TEST_KEYS: [&str; 3] = ["expect", "test_case", "canary"];

/// Counts queries or evaluations against a limit, and logs each.
///
/// All that is in the log counts, so neither a restart nor a second server gives new ones.
pub(super) struct Budget {
    /// What is counted, in the plural.
    unit: &'static str,
    limit: Option<u64>,
    account: Mutex<Account>,
}

struct Account {
    spent: u64,
    log: Option<Journal>,
    /// The bytes of the log that `spent` covers.
    counted: u64,
}

impl Budget {
    pub fn open(unit: &'static str, limit: Option<u64>, log: Option<&Path>) -> Result<Self> {
        let log = log.map(|path| check_log(path).and_then(|()| Journal::open(path))).transpose()?;
        Ok(Self { unit, limit, account: Mutex::new(Account { spent: 0, log, counted: 0 }) })
    }

    /// Spends a query on each step, and says how many are left.
    pub fn spend_on(&self, steps: &[Case], watch: &Watch) -> Answer<Option<u64>> {
        let row = match steps {
            [case] => case_json(case),
            _ => json!({"steps": steps.iter().map(case_json).collect::<Vec<_>>()}),
        };
        self.charge(steps.len() as u64, Some(row), watch)
    }

    /// Spends one, which the log holds as an empty case, and says how many are left.
    pub fn spend_one(&self, watch: &Watch) -> Answer<Option<u64>> {
        self.spend_on(&[Case::default()], watch)
    }

    /// Refuses unless so many are left.
    pub fn check(&self, price: usize, watch: &Watch) -> Answer<()> {
        self.charge(price as u64, None, watch).map(drop)
    }

    /// Without a `row` for the log, nothing is spent.
    fn charge(&self, price: u64, row: Option<Value>, watch: &Watch) -> Answer<Option<u64>> {
        let internal = |error| Refusal::internal(error, watch);
        let mut account = self.account.lock().unwrap_or_else(PoisonError::into_inner);
        let Account { spent, log, counted } = &mut *account;
        let turn = log.as_mut().map(Journal::turn).transpose().map_err(internal)?;
        if let Some(turn) = turn.as_ref().filter(|_| self.limit.is_some()) {
            let added = turn.read_from(*counted).map_err(internal)?;
            // A line that another server was killed in the middle of got no answer.
            let rows = added.lines().flat_map(|line| parse_cases(line, Path::new(""))).flatten();
            *spent += rows.map(|steps| steps.len() as u64).sum::<u64>();
            *counted = turn.end().map_err(internal)?;
        }
        let after = *spent + price;
        if let Some(limit) = self.limit.filter(|limit| price > 0 && after > *limit) {
            let left = limit.saturating_sub(*spent);
            let message = format!("the budget of {limit} {} has {left} left", self.unit);
            return Err(Refusal::new(StatusCode::FORBIDDEN, message));
        }
        if let Some(mut row) = row {
            // An answer that is not in the log would look to an audit like stolen knowledge.
            if let Some(turn) = &turn {
                let now = humantime::format_rfc3339_millis(SystemTime::now());
                row["time"] = json!(now.to_string());
                *counted =
                    turn.add(&row.to_string()).and_then(|()| turn.end()).map_err(internal)?;
            }
            *spent = after;
        }
        Ok(self.limit.map(|limit| limit.saturating_sub(after)))
    }
}

/// Refuses a file that lines of ours would spoil.
fn check_log(path: &Path) -> Result<()> {
    let rows = if path.is_file() { text::read_text(path)? } else { String::new() };
    parse_cases(&rows, path)?;
    let first = rows.lines().find_map(|line| serde_json::from_str::<Value>(line).ok());
    if first.is_some_and(|row| TEST_KEYS.iter().any(|key| row.get(key).is_some())) {
        let cause = "this file holds tests and is not a log; name another";
        return Err(Error::bad_input(cause).at(path.display()));
    }
    Ok(())
}

/// A token bucket that holds one second's worth of requests.
pub(super) struct Pace {
    rate: f64,
    bucket: Mutex<(f64, Instant)>,
}

impl Pace {
    pub fn new(rate: NonZeroU32) -> Self {
        let rate = f64::from(rate.get());
        Self { rate, bucket: Mutex::new((rate, Instant::now())) }
    }

    pub fn admit(&self, now: Instant) -> Answer<()> {
        let mut guard = self.bucket.lock().unwrap_or_else(PoisonError::into_inner);
        let (tokens, then) = &mut *guard;
        *tokens = self.rate.min(*tokens + now.duration_since(*then).as_secs_f64() * self.rate);
        *then = now.max(*then);
        if *tokens < 1.0 {
            let message = format!("the rate is at most {} a second; wait and ask again", self.rate);
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        *tokens -= 1.0;
        Ok(())
    }
}
