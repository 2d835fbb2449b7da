//! What makes a case a good test or a poor one, apart from the code that it reaches.

use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::{Case, Circumstance, Outcome};

use super::corpus::UNSEEN;
use super::{Observation, Search};
use crate::interface::Ending;
use crate::outcomes::touches_files;
use crate::wording::all_text;

/// A case that costs this much no longer reads at a glance.
const PLAIN_COST: u16 = 400;
/// A circumstance makes a test as much harder to read and to port as this many bytes.
const CIRCUMSTANCE_SIZE: usize = 30;

/// What is remembered of a case's run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// How poor a test it makes: its size, and more if it is not text, is undocumented, repeats
    /// itself, prints a lot, or shows nothing.
    pub cost: u16,
    /// Whether the program did its work, whatever its exit code.
    pub success: bool,
    /// Whether the program refused its command line, or only described itself.
    pub usage_error: bool,
    pub readable: bool,
    /// Whether the program accepted an option or a keyword that it does not document.
    pub undocumented: bool,
    pub repetitive: bool,
    pub reads_stdin: bool,
    pub reads_clock: bool,
    pub fuel: u64,
    pub guide_fuel: u64,
    /// Whether it is far larger or costlier than ordinary cases.
    pub heavy: bool,
    /// Whether it is, or stems from, a seed on which a native program was timed as slow.
    pub slow: bool,
}

impl Traits {
    pub fn of(case: &Case, seen: &Observation, search: &Search<'_>) -> Self {
        let (outcome, reference) = (&seen.run.outcome, search.reference());
        let usage_error = seen.ending == Ending::Usage || reference.prints_help(case, outcome);
        let readable = is_readable(&all_text(case));
        let undocumented = !usage_error && reference.uses_private(case);
        let size = case.size()
            + Circumstance::of(case).count() * CIRCUMSTANCE_SIZE
            + (outcome.stdout.len() + outcome.stderr.len()) / 64;
        let silent =
            outcome.stdout.is_empty() && outcome.stderr.is_empty() && !touches_files(case, outcome);
        let repetitive = repeats_itself(case);
        Self {
            cost: cost(
                size,
                !readable || undocumented || repetitive,
                silent || only_copies(case, outcome),
            ),
            undocumented,
            repetitive,
            success: seen.ending == Ending::Answer,
            usage_error,
            readable,
            reads_stdin: seen.trace.read_stdin,
            reads_clock: seen.run.usage.clock,
            fuel: seen.run.usage.fuel,
            guide_fuel: seen.guide_fuel(),
            heavy: search.quota.is_heavy(case, &seen.run),
            slow: false,
        }
    }

    /// Whether this is a short, readable case that works.
    pub fn is_plain(&self) -> bool {
        self.success
            && self.readable
            && !self.undocumented
            && !self.repetitive
            && self.cost < PLAIN_COST
            && !self.heavy
    }
}

/// How poor a test a case of this size makes. An odd one loses to a plain one three times as long,
/// so 10 bytes of binary cost 110. One that shows nothing loses to one twice as long: 10 bytes cost 60.
fn cost(size: usize, is_odd: bool, shows_nothing: bool) -> u16 {
    let cost =
        if is_odd { size * 3 + 80 } else { size } + if shows_nothing { size + 40 } else { 0 };
    cost.min(usize::from(UNSEEN - 1)) as u16
}

/// Whether a program did nothing with its input but pass it on.
pub fn only_copies(case: &Case, outcome: &Outcome) -> bool {
    let inputs = case.files.values().map(|entry| entry.bytes()).chain([case.stdin.as_slice()]);
    let printed = outcome.stdout.trim_ascii_end();
    outcome.stderr.is_empty()
        && !touches_files(case, outcome)
        && !outcome.stdout.is_empty()
        && inputs.into_iter().any(|input| input.trim_ascii_end() == printed)
}

/// Whether an argument has the same line twice. That raises counts of hits, and nobody writes it.
fn repeats_itself(case: &Case) -> bool {
    case.args.iter().filter(|arg| arg.contains(&b'\n')).any(|arg| {
        let mut lines: Vec<&[u8]> =
            arg.split(|&byte| byte == b'\n').filter(|line| line.len() > 1).collect();
        lines.sort_unstable();
        lines.windows(2).any(|pair| pair[0] == pair[1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_case_and_one_that_shows_nothing_cost_more_than_their_size() {
        assert_eq!(
            [cost(10, false, false), cost(10, true, false), cost(10, false, true)],
            [10, 110, 60]
        );
        assert!(cost(1 << 30, true, true) < UNSEEN);
    }

    #[test]
    fn passing_input_on_and_saying_a_line_twice_are_noticed() {
        let case = Case { stdin: b"a\n".to_vec(), ..Case::with_args(["s/x/y/\np\ns/x/y/"]) };
        let printing = |text: &str| Outcome { stdout: text.into(), ..Outcome::default() };
        assert!(only_copies(&case, &printing("a")) && !only_copies(&case, &printing("a\na\n")));
        assert!(repeats_itself(&case) && !repeats_itself(&Case::with_args(["n\nn\ns/x/y/"])));
    }
}
