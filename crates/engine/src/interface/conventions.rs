//! How a program says that it has answered, met an error, or refused its command line.
//!
//! No word has a meaning of its own here. "0 errors" is no error if most runs that work print it,
//! and a pointer to `--help` marks a refused command line only if bad input does not draw it too.

use std::collections::BTreeMap;

use mirrorfuzz_suite::{Case, End, Outcome};
use rustc_hash::FxHashSet;

use crate::hash::hash;
use crate::wording::{all_text, wording_among};

/// How many lines at the start of a message are read, beside its last.
const LINES_READ: usize = 6;

/// What a run came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The program did its work, whatever its exit code.
    Answer,
    #[default]
    Error,
    /// The program refused its command line, as opposed to its input.
    Usage,
}

/// A case and what the program did with it.
pub type Sample<'a> = (&'a Case, &'a Outcome);

/// What a program's runs have shown of its habits. A line is known by the hash of its fixed words.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    name: Vec<u8>,
    /// Runs with a command line that no program accepts.
    misuses: Vec<(Case, Outcome)>,
    /// Lines that most runs which work print on standard error.
    routine: FxHashSet<u64>,
    /// Lines with which it refuses a command line, each with the exit code.
    usage: FxHashSet<(End, u64)>,
    /// The first words of its error messages.
    openings: FxHashSet<Vec<u8>>,
    /// Exit codes with which it fails without a word on standard error.
    mute_failures: FxHashSet<End>,
    /// The exit code with which it does its work on nearly any input, and warns of that input's flaws.
    warned: Option<End>,
}

impl Conventions {
    /// What `misuses` show, and a run on a file that is not there.
    pub fn new(name: &str, misuses: Vec<(Case, Outcome)>, missing_file: Sample<'_>) -> Self {
        let mut conventions = Self { name: name.into(), ..Self::default() };
        for (case, outcome) in misuses.iter().filter(|(_, outcome)| !outcome.end.is_success()) {
            let lines = lines(case, message(outcome));
            conventions.usage.extend(lines.map(|(_, line)| (outcome.end.clone(), line)));
        }
        let wordless = hash(wording_among(b"", b""));
        conventions.usage.retain(|(_, line)| *line != wordless);
        // A program without options takes an unknown one for a file, and says the same of both.
        let (case, outcome) = missing_file;
        for (text, line) in lines(case, message(outcome)) {
            if case.args.iter().any(|name| memchr::memmem::find(text, name).is_some()) {
                conventions.usage.remove(&(outcome.end.clone(), line));
            }
        }
        Self { misuses, ..conventions }
    }

    /// Learns from runs on seeds, none of which asks for help.
    pub fn learn(&mut self, samples: &[Sample<'_>]) {
        self.routine = routine_lines(samples);
        self.warned = usual_failure_with_output(samples);
        self.usage.retain(|(_, line)| !self.routine.contains(line));
        // Where other data gives another outcome, the command line was accepted.
        let depends_on_data = |(case, outcome): &Sample<'_>| {
            samples.iter().any(|(other, theirs)| other.args == case.args && theirs != outcome)
        };
        for (case, outcome) in samples.iter().filter(|sample| depends_on_data(sample)) {
            for (_, line) in lines(case, message(outcome)) {
                self.usage.remove(&(outcome.end.clone(), line));
            }
        }
        // Some programs report an error and still exit with 0.
        let has_failed =
            |(_, outcome): &&Sample<'_>| !outcome.end.is_success() || !has_output(outcome);
        for (case, outcome) in samples.iter().filter(has_failed) {
            self.openings.extend(self.opening(case, self.complaint(case, outcome)));
        }
        // A program that takes no notice of a wrong option has not failed on it.
        let is_ordinary = |misuse: &Outcome| {
            let mut ordinary = samples.iter().filter(|sample| depends_on_data(sample));
            ordinary.any(|(_, outcome)| *outcome == misuse)
        };
        let mute = self.misuses.iter().filter(|(case, outcome)| {
            self.complaint(case, outcome).is_empty() && !is_ordinary(outcome)
        });
        self.mute_failures = mute.map(|(_, outcome)| outcome.end.clone()).collect();
    }

    pub fn ending(&self, case: &Case, outcome: &Outcome) -> Ending {
        let complaint = self.complaint(case, outcome);
        let is_answer = match outcome.end.exit_code() {
            None => false,
            Some(0) if complaint.is_empty() => true,
            // A program that goes on after a bad input may report it and still exit with 0.
            Some(0) => {
                has_output(outcome)
                    && !self.opening(case, complaint).is_some_and(|it| self.openings.contains(&it))
            }
            Some(_) if self.refuses(case, outcome) => return Ending::Usage,
            Some(_) if self.warned.as_ref() == Some(&outcome.end) => has_output(outcome),
            // `diff`, `grep` and linters answer by their exit code.
            Some(_) => complaint.is_empty() && !self.mute_failures.contains(&outcome.end),
        };
        if is_answer { Ending::Answer } else { Ending::Error }
    }

    pub fn answers(&self, case: &Case, outcome: &Outcome) -> bool {
        self.ending(case, outcome) == Ending::Answer
    }

    /// Whether a run has nothing to say on standard error but what is routine.
    pub fn is_quiet(&self, case: &Case, outcome: &Outcome) -> bool {
        self.complaint(case, outcome).is_empty()
    }

    /// Standard error, from its first line that is not routine.
    pub fn complaint<'a>(&self, case: &Case, outcome: &'a Outcome) -> &'a [u8] {
        let stderr = outcome.stderr.as_slice();
        if self.routine.is_empty() || stderr.is_empty() {
            return stderr;
        }
        let first = lines(case, stderr).find(|(_, line)| !self.routine.contains(line));
        first
            .and_then(|(text, _)| memchr::memmem::find(stderr, text))
            .map_or(&[], |at| &stderr[at..])
    }

    fn refuses(&self, case: &Case, outcome: &Outcome) -> bool {
        !self.usage.is_empty()
            && lines(case, message(outcome))
                .any(|(_, line)| self.usage.contains(&(outcome.end.clone(), line)))
    }

    /// The first fixed word of a message, after the program's name.
    fn opening(&self, case: &Case, message: &[u8]) -> Option<Vec<u8>> {
        let given = [all_text(case), self.name.clone()].join(&b'\n');
        wording_among(&given, message).first().map(|word| word.to_vec())
    }
}

/// Whether a run printed or wrote something, other than on standard error.
pub fn has_output(outcome: &Outcome) -> bool {
    let has_modes = outcome.attributes.as_ref().is_some_and(|it| !it.is_empty());
    !outcome.stdout.is_empty() || !outcome.changes.is_empty() || has_modes
}

/// The exit code other than 0, if any, with which three in four runs on some input print something of their own.
fn usual_failure_with_output(samples: &[Sample<'_>]) -> Option<End> {
    let fed = samples
        .iter()
        .filter(|(case, _)| case.input_size() > 0 && case.args.len() <= case.files.len());
    let fed = Vec::from_iter(fed.map(|&(_, outcome)| outcome));
    let is_usual = |end: &&End| {
        let printed = fed.iter().filter(|it| it.end == **end && !it.stdout.is_empty());
        let different = FxHashSet::from_iter(printed.map(|it| &it.stdout)).len();
        !end.is_success() && different > 2 && different * 4 >= fed.len() * 3
    };
    fed.iter().map(|outcome| &outcome.end).find(is_usual).cloned()
}

/// Where a program says what is wrong.
fn message(outcome: &Outcome) -> &[u8] {
    if outcome.stderr.is_empty() { &outcome.stdout } else { &outcome.stderr }
}

/// The first few lines of a message and its last, each with the hash of its fixed words.
fn lines<'a>(case: &Case, message: &'a [u8]) -> impl Iterator<Item = (&'a [u8], u64)> + use<'a> {
    let given = all_text(case);
    let mut lines =
        message.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let last = lines.next_back();
    lines.take(LINES_READ).chain(last).map(move |line| (line, hash(wording_among(&given, line))))
}

/// The lines on standard error of more than half of the runs that seem likeliest to have worked.
fn routine_lines(samples: &[Sample<'_>]) -> FxHashSet<u64> {
    let signs_of_work: [fn(&Outcome) -> bool; 3] = [
        |outcome| outcome.end.is_success() && has_output(outcome),
        has_output,
        |outcome| outcome.end.is_success(),
    ];
    let working = signs_of_work
        .map(|sign| samples.iter().filter(|(_, outcome)| sign(outcome)).collect::<Vec<_>>())
        .into_iter()
        .find(|working| !working.is_empty())
        .unwrap_or_default();
    let mut counts: BTreeMap<u64, usize> = BTreeMap::new();
    for (case, outcome) in &working {
        for line in lines(case, &outcome.stderr).map(|(_, line)| line).collect::<FxHashSet<_>>() {
            *counts.entry(line).or_default() += 1;
        }
    }
    counts
        .into_iter()
        .filter(|(_, count)| count * 2 > working.len())
        .map(|(line, _)| line)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(code: u8, stdout: &str, stderr: &str) -> Outcome {
        let (stdout, stderr) = (stdout.into(), stderr.into());
        Outcome { stdout, stderr, end: End::Exit(code), ..Outcome::default() }
    }

    /// The endings of `runs` for a program that says `misuse` to a wrong option, and gave `seen` on other data.
    fn endings(misuse: Outcome, seen: &[Outcome], runs: &[Outcome]) -> Vec<Ending> {
        let (case, wrong) = (Case::default(), Case::with_args(["--zq"]));
        let mut conventions = Conventions::new("tool", vec![(wrong, misuse)], (&case, &seen[0]));
        conventions.learn(&seen.iter().map(|outcome| (&case, outcome)).collect::<Vec<_>>());
        runs.iter().map(|run| conventions.ending(&case, run)).collect()
    }

    #[test]
    fn what_most_runs_say_is_no_error_and_what_failures_say_is_one() {
        for summary in ["0 errors\n", "no errors found\n", "errors: 0\nusage: tool --help\n"] {
            let failure = outcome(5, "", "tool: trouble in line 1\n");
            let seen = [outcome(0, "a", summary), outcome(0, "b", summary), failure];
            let runs = [
                outcome(0, "", summary),
                outcome(0, "c", &format!("{summary}tool: trouble in line 2\n")),
                outcome(0, "c", "read the error log\n"),
            ];
            assert_eq!(
                endings(outcome(2, "", "what?"), &seen, &runs),
                [Ending::Answer, Ending::Error, Ending::Answer]
            );
        }
    }

    #[test]
    fn an_exit_code_is_an_answer_unless_the_program_fails_that_way() {
        let seen = [outcome(0, "a", ""), outcome(1, "", "")];
        let runs = [outcome(1, "1c1", ""), outcome(1, "", ""), outcome(1, "", "cannot read")];
        assert_eq!(
            endings(outcome(2, "", "what?"), &seen, &runs),
            [Ending::Answer, Ending::Answer, Ending::Error]
        );
        assert_eq!(endings(outcome(1, "what?", ""), &seen, &runs), [Ending::Error; 3]);
    }

    #[test]
    fn work_that_nearly_always_ends_in_a_warning_is_an_answer() {
        let warned = |stdout: &str, line: usize| outcome(1, stdout, &"flaw ".repeat(line));
        let case = Case { stdin: b"text".to_vec(), ..Case::default() };
        let ending = |seen: [Outcome; 4]| {
            let mut conventions = Conventions::default();
            conventions.learn(&seen.each_ref().map(|outcome| (&case, outcome)));
            conventions.ending(&case, &outcome(1, "e", "a new kind"))
        };
        let [a, b, c] = [warned("a", 1), warned("b", 2), warned("c", 3)];
        assert_eq!(ending([a.clone(), b.clone(), c, outcome(0, "d", "")]), Ending::Answer);
        assert_eq!(ending([a, b, outcome(0, "c", ""), outcome(0, "d", "")]), Ending::Error);
    }

    #[test]
    fn a_hint_that_bad_input_draws_too_marks_no_usage_error() {
        let misuse = || outcome(1, "", "unbekannt: --zq\nsee --help\n");
        let runs = [outcome(1, "", "bad number\nsee --help\n"), outcome(1, "", "unbekannt: -y\n")];
        let (good, bad) = (outcome(0, "a", ""), runs[0].clone());
        assert_eq!(endings(misuse(), &[good.clone(), bad], &runs), [Ending::Error, Ending::Usage]);
        assert_eq!(endings(misuse(), &[good], &runs), [Ending::Usage; 2]);
    }
}
