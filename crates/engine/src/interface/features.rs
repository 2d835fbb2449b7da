//! The features that a case uses: options, a subcommand, variables and keywords.

use std::borrow::Cow;

use mirrorfuzz_suite::Case;

use super::{Field, Interface, Name, Role, Slot};
use crate::syntax::Syntax;

/// How much of each text is searched for words where that is done on every run.
pub const MAX_SCAN: usize = 512;

/// One thing of a program's that a case uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feature<'a> {
    /// An option under its label, so that `-n` and `--null` are one. It is unknown if neither the
    /// help, the docs nor a run has shown it.
    Option {
        label: Cow<'a, str>,
        is_known: bool,
    },
    Command(&'a str),
    Variable(&'a [u8]),
    /// A word of the program's language, and where it stands.
    Word(&'a [u8], Slot),
}

impl Interface {
    /// The options and the subcommand in their order, then the variables, then each word that
    /// `counts` in the first `reach` bytes of each text.
    pub fn features<'a>(
        &'a self,
        case: &'a Case,
        reach: usize,
        counts: impl Fn(&[u8]) -> bool,
    ) -> Vec<Feature<'a>> {
        let mut features = Vec::new();
        for part in self.parse(&case.args) {
            match part.role {
                Role::Command(index) => features.push(Feature::Command(&self.commands[index])),
                Role::Option { names, .. } => {
                    features.extend(names.into_iter().map(|name| match name {
                        Name::Known(flag) => Feature::Option {
                            label: self.flags[flag].label().into(),
                            is_known: true,
                        },
                        Name::Unknown(label) => {
                            Feature::Option { label: label.into(), is_known: false }
                        }
                    }))
                }
                Role::Operand | Role::Separator => {}
            }
        }
        features.extend(case.env.keys().map(|name| Feature::Variable(name)));
        for field in if reach > 0 { Field::all(case, self) } else { Vec::new() } {
            let text = field.get(case);
            let syntax = Syntax::new(&text[..text.len().min(reach)]);
            let words = syntax.words().filter(|word| counts(word));
            features.extend(words.map(|word| Feature::Word(word, field.slot)));
        }
        features
    }

    /// The labels of the options and the subcommand that a case uses, sorted.
    pub fn options_used(&self, case: &Case) -> Vec<String> {
        let label = |feature| match feature {
            Feature::Option { label, .. } => Some(label.into_owned()),
            Feature::Command(name) => Some(name.to_owned()),
            Feature::Variable(_) | Feature::Word(..) => None,
        };
        let features = self.features(case, 0, |_| false).into_iter();
        std::collections::BTreeSet::from_iter(features.filter_map(label)).into_iter().collect()
    }
}
