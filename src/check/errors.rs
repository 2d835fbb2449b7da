//! Tells a program's errors apart, so that each can be planted as one that exits with 0. `mint` does so too.

use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::Ending;
use mirrorfuzz_engine::wording::wording;
use mirrorfuzz_suite::{Circumstance, End};

use crate::{Case, Outcome};

/// What one error has in common with the same error on other values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ErrorClass<'a> {
    end: &'a End,
    /// A closed or full output, which is then the error, whatever else the program says.
    output: Option<Circumstance>,
    /// The words of the message that are the program's own, and not the case's.
    words: Vec<&'a [u8]>,
}

impl<'a> ErrorClass<'a> {
    /// The kind of a step's error, unless it succeeds or only its command line is refused.
    pub fn of(reference: &Reference, case: &Case, outcome: &'a Outcome) -> Option<Self> {
        let interface = reference.interface();
        if outcome.end.is_success() || interface.conventions.ending(case, outcome) != Ending::Error
        {
            return None;
        }
        let output = failing_output(case);
        let mut words = wording(case, interface.conventions.complaint(case, outcome));
        words.retain(|word| output.is_none() && interface.vocabulary.program_words.contains(*word));
        Some(Self { end: &outcome.end, output, words })
    }

    /// Whether a step ends in this error. Its message has the words even if its case does too.
    pub fn is_in(&self, case: &Case, outcome: &Outcome) -> bool {
        let mut words = outcome.stderr.split(|byte| !byte.is_ascii_alphabetic());
        *self.end == outcome.end
            && self.output == failing_output(case)
            && self.words.iter().all(|word| words.any(|other| other == *word))
    }

    pub fn describe(&self) -> String {
        match self.output {
            Some(output) => format!("the error on {}", output.name()),
            None => format!("the error \"{}\"", String::from_utf8_lossy(&self.words.join(&b' '))),
        }
    }
}

fn failing_output(case: &Case) -> Option<Circumstance> {
    [Circumstance::StdoutClosed, Circumstance::StdoutFull].into_iter().find(|it| it.is_in(case))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_the_same_on_other_values_but_not_with_other_words_or_another_exit_code() {
        let failing = |code, message: &str| Outcome {
            end: End::Exit(code),
            stderr: message.into(),
            ..Outcome::default()
        };
        let end = End::Exit(1);
        let kind = ErrorClass { end: &end, output: None, words: vec![b"unknown", b"month"] };
        let has = |code, message| kind.is_in(&Case::default(), &failing(code, message));
        assert!(has(1, "cal: unknown month: yes") && has(1, "cal: unknown 'x' month"));
        assert!(!has(1, "cal: unknown year") && !has(2, "cal: unknown month"));
    }
}
