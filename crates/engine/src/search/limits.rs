//! Lowers a search's limits to a few times what its seeds need, so that a case that loops or floods costs little.

use mirrorfuzz_oracle::Run;
use mirrorfuzz_suite::Limits;

use super::heavy::{printed, written};
use crate::interface::has_output;

/// How one limit follows from the most that any seed used.
struct Rule {
    times: u64,
    /// Small seeds say little of what a fair case needs, so the limit is never below this.
    least: u64,
}

/// Seeds that print 20 KiB allow 40 KiB: a case that prints more is a poor test anyway.
const OUTPUT: Rule = Rule { times: 2, least: 16 << 10 };
/// Memory and files cost little until they are huge, so they get more room.
const MEMORY: Rule = Rule { times: 4, least: 128 << 20 };
const FILE_BYTES: Rule = Rule { times: 4, least: 4 << 20 };
/// Only native runs are timed, and a busy machine can stretch one several times over.
const TIME_MS: Rule = Rule { times: 5, least: 250 };

/// Fuel is mostly start-up, which every run pays. So a typical run of 10 M allows 34 M, unless
/// twice the dearest seed is more.
fn fuel_rule(typical: u64) -> Rule {
    Rule { times: 2, least: typical * 3 + 4_000_000 }
}

/// Lowers `limits` to suit these runs, and returns the fuel of a typical one that worked.
pub(super) fn tighten<'a>(limits: &mut Limits, runs: impl IntoIterator<Item = &'a Run>) -> u64 {
    // A run that was stopped shows only where the old limit lay.
    let ended: Vec<&Run> =
        runs.into_iter().filter(|run| run.outcome.end.exit_code().is_some()).collect();
    let good = ended.iter().filter(|run| run.outcome.end.is_success() || has_output(&run.outcome));
    let typical = median(good.map(|run| run.usage.fuel));
    let lower = |limit: &mut u64, rule: Rule, used: fn(&Run) -> u64| {
        let most = ended.iter().map(|run| used(run)).max().unwrap_or(0);
        *limit = (most * rule.times).max(rule.least).min(*limit);
    };
    lower(&mut limits.fuel, fuel_rule(typical), |run| run.usage.fuel);
    lower(&mut limits.memory, MEMORY, |run| run.usage.memory);
    lower(&mut limits.output, OUTPUT, printed);
    lower(&mut limits.file_bytes, FILE_BYTES, written);
    lower(&mut limits.time_ms, TIME_MS, |run| run.usage.time.as_millis() as u64);
    typical
}

pub(super) fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<u64> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_oracle::{End, Limit};

    use super::*;

    fn run(fuel: u64, printed: usize) -> Run {
        let mut run = Run::default();
        (run.usage.fuel, run.outcome.stdout) = (fuel, vec![b'a'; printed]);
        run
    }

    fn after(runs: &[Run]) -> (u64, u64) {
        let mut limits = Limits::default();
        tighten(&mut limits, runs);
        (limits.fuel, limits.output)
    }

    #[test]
    fn limits_follow_the_typical_seed_until_a_dear_one_needs_more() {
        let usual = || run(10_000_000, 100);
        assert_eq!(after(&[usual(), usual(), usual()]), (34_000_000, 16 << 10));
        assert_eq!(after(&[usual(), usual(), run(50_000_000, 20 << 10)]), (100_000_000, 40 << 10));
        assert_eq!(after(&[run(Limits::default().fuel, 0)]).0, Limits::default().fuel);
    }

    #[test]
    fn a_seed_that_was_stopped_raises_no_limit() {
        let mut endless = run(900_000_000, 1 << 20);
        endless.outcome.end = End::Limit(Limit::Fuel);
        assert_eq!(after(&[run(10_000_000, 100), endless]), (34_000_000, 16 << 10));
    }
}
