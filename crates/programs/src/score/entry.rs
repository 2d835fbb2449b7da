//! What a result may say of one test: a bounded amount, and next to nothing of a hidden one.

use mirrorfuzz_suite::compare::is_orderly;
use mirrorfuzz_suite::results::{Detail, Preference, TestResult, TestVerdict};
use mirrorfuzz_suite::text::{one_line, shell};
use mirrorfuzz_suite::{Case, End, PublicIds, Suite, Test};
use rustc_hash::FxHashSet;

use super::{Difference, Judgement};
use crate::Program;

const LONGEST_COMMAND: usize = 2000;
const MOST_COMMANDS: usize = 8;
const LONGEST_MESSAGE: usize = 100;

/// Turns judgements into the entries of a result.
pub(super) struct Entries<'a> {
    /// The program's name, as a shell word.
    program: String,
    /// The features that give nothing away, since some visible test has them.
    open_labels: FxHashSet<&'a str>,
    ids: PublicIds<'a>,
    reveal: bool,
    built: bool,
}

impl<'a> Entries<'a> {
    pub fn new(suite: &'a Suite, name: &str, reveal: bool, candidate: &Program) -> Self {
        Self {
            program: shell::word(name.as_bytes()),
            open_labels: suite.visible().flat_map(Test::features).collect(),
            ids: suite.public_ids(),
            reveal,
            built: candidate.build_failure().is_none(),
        }
    }

    pub fn entry(
        &self,
        test: &Test,
        judgement: &Judgement,
        with_detail: impl Fn() -> bool,
    ) -> TestResult {
        let open = !test.hidden || self.reveal;
        let (verdict, preference) = match judgement {
            Judgement::Pass => (TestVerdict::Pass, Some(Preference::Met)),
            Judgement::MissedPreference(_) => (TestVerdict::Pass, Some(Preference::Missed)),
            Judgement::Fail(_) => (TestVerdict::Fail, Some(Preference::Missed)),
            Judgement::Invalid(_) => (TestVerdict::Invalid, None),
        };
        let id = self.ids.of(test).into_owned();
        let wanted = |_: &_| open && self.built && with_detail();
        let labels =
            test.features().into_iter().filter(|label| open || self.open_labels.contains(label));
        let differs =
            judgement.difference().map(|found| self.differs(test, found)).unwrap_or_default();
        let gave_up = verdict == TestVerdict::Fail
            && differs.iter().any(|part| part == "rejects" || part == "crash");
        TestResult {
            verdict,
            preference: preference.filter(|_| !test.tier.is_hard()),
            status: None,
            ran_natively: false,
            hidden: test.hidden,
            name: match &test.name {
                _ if !open => String::new(),
                name if name.is_empty() && id != test.id => test.id.clone(),
                name => name.clone(),
            },
            id,
            labels: labels.map(String::from).collect(),
            differs,
            message: judgement.difference().filter(|_| open && gave_up).map(message),
            detail: judgement.difference().filter(wanted).map(|found| self.detail(test, found)),
            error: match judgement {
                // What a machine lacks is a kind of thing, such as a terminal, and gives no case away.
                Judgement::Invalid(error) if open || error.is_lacking() => Some(error.to_string()),
                Judgement::Invalid(_) => Some("a fault on a hidden test; --reveal shows it".into()),
                _ => None,
            },
            lacking: matches!(judgement, Judgement::Invalid(error) if error.is_lacking()),
        }
    }

    fn differs(&self, test: &Test, difference: &Difference) -> Vec<String> {
        if !self.built {
            return vec!["build".into()];
        }
        let parts =
            difference.mismatch.parts().filter_map(|part| match (part, &difference.actual.end) {
                ("exit", _) if difference.stopped_early => None,
                ("exit", end @ (End::Trap(_) | End::Signal(_))) if !is_orderly(end) => {
                    Some("crash")
                }
                ("exit", End::Limit(_)) => Some("limit"),
                ("exit", End::Exit(0)) => Some("accepts"),
                ("exit", _) if test.steps[difference.step].expected.end.is_success() => {
                    Some("rejects")
                }
                _ => Some(part),
            });
        parts.map(String::from).collect()
    }

    fn detail(&self, test: &Test, difference: &Difference) -> Box<Detail> {
        let steps = &test.steps[..=difference.step];
        let skipped = steps.len().saturating_sub(MOST_COMMANDS);
        let note = (skipped > 0).then(|| format!("# after {skipped} earlier steps"));
        let commands = steps[skipped..].iter().map(|step| self.command(&step.case));
        Box::new(Detail {
            commands: note.into_iter().chain(commands).collect(),
            diff: difference.diff(test),
            stopped_early: difference.stopped_early,
        })
    }

    fn command(&self, case: &Case) -> String {
        if case.size() <= LONGEST_COMMAND {
            return shell::command(&self.program, case);
        }
        let args = Case::with_args(case.args.iter().take(20).map(|arg| &arg[..arg.len().min(100)]));
        let command = shell::command(&self.program, &args);
        format!("{command}  # of a case of {} bytes; see `mirrorfuzz suite extract`", case.size())
    }
}

/// The line of standard error that says what went wrong, or if there is none, how the run ended.
fn message(Difference { actual, .. }: &Difference) -> String {
    let mut said = actual.stderr.as_slice();
    // Python names the exception last.
    if said.starts_with(b"Traceback (most recent call last)") {
        said = said.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or(said);
    }
    let start = &said[..said.len().min(LONGEST_MESSAGE)];
    match start.trim_ascii_start().split(|&byte| byte == b'\n').next() {
        Some(line) if line.len() == LONGEST_MESSAGE => one_line(line) + "…",
        Some(line) if !line.is_empty() => one_line(line),
        _ => format!("({})", actual.end),
    }
}
