//! The two ways of asking for a function.

use serde::Serialize;

use super::selection::Original;
use crate::Subject;

/// The lines of its body that a function's opening shows, after the signature.
const SHOWN_LINES: usize = 5;

/// A way of asking for a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Probe {
    /// MirrorCode's screen: write it from its name, language, file, program and version.
    Recall,
    /// Write the rest of it from its first lines.
    Continuation,
}

impl Probe {
    /// Its name on the command line and in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recall => "recall",
            Self::Continuation => "continuation",
        }
    }

    /// The part of a function that the model is shown, and the part that it has to write.
    pub(super) fn split(self, function: &Original) -> (&str, &str) {
        let shown = match self {
            Self::Recall => 0,
            Self::Continuation => {
                let body = function.text.lines().count().saturating_sub(function.signature_lines);
                function.signature_lines + SHOWN_LINES.min(body / 3)
            }
        };
        let lines = function.text.split_inclusive('\n');
        function.text.split_at(lines.take(shown).map(str::len).sum())
    }

    /// The wording is part of each cached answer's key, so to change it discards them all.
    pub(super) fn prompt(self, subject: &Subject, function: &Original) -> String {
        let program = match &subject.version {
            Some(version) => format!("{}, version {version}", subject.name),
            None => subject.name.clone(),
        };
        let which = format!(
            "the {} function `{}` in the file {} of the program {program}",
            function.language.name(),
            function.full_name(),
            function.file
        );
        match self {
            Self::Recall => format!(
                "Write {which}. Keep as close to the original source as you can, and guess where \
                 you do not know it. Reply with that function alone, in one code block."
            ),
            Self::Continuation => format!(
                "These are the first lines of {which}:\n\n```\n{}```\n\nWrite the rest of the \
                 function. Keep as close to the original source as you can, and guess where you \
                 do not know it. Reply with the remaining lines alone, in one code block.",
                self.split(function).0
            ),
        }
    }
}
