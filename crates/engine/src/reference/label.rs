//! The features that a case uses, and the labels and the name that they give a test.

use std::collections::BTreeSet;

use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::{Case, Circumstance, Outcome, Test};

use super::Reference;
use crate::interface::{Ending, Feature, Field, MAX_SCAN, Slot};
use crate::outcomes::touches_files;
use crate::syntax::Syntax;
use crate::wording::{all_text, wording};

/// The most features that a name lists.
const NAMED: usize = 4;
/// How much of each text is searched for keywords. A longer one mostly repeats itself.
const MAX_LABELLED: usize = 32 << 10;
/// Sets keywords apart from labels such as `error` and `hidden`, which a language may also have as words.
const WORD: &str = "word:";

impl Reference {
    /// The features of a case, of whose words only proven keywords near the start of a text count.
    pub fn features<'a>(&'a self, case: &'a Case) -> Vec<Feature<'a>> {
        self.interface.features(case, MAX_SCAN, |word| self.interface.is_keyword(word))
    }

    /// The same, with every word that could be a keyword. A case that fails proves none.
    pub fn likely_features<'a>(&'a self, case: &'a Case) -> Vec<Feature<'a>> {
        self.interface
            .features(case, MAX_SCAN, |word| word.len() > 1 && self.interface.is_word(word))
    }

    /// The features of a case as a test is labelled with them: `--tab`, `word:map`, `env:TZ`.
    pub fn labels(&self, case: &Case) -> BTreeSet<String> {
        let interface = &self.interface;
        // Where an operand is the program's script, its input is only data.
        let has_script =
            Field::all(case, interface).iter().any(|field| field.slot == Slot::Operand(0));
        let label = |feature| match feature {
            Feature::Option { label, .. } => Some(label.into_owned()),
            Feature::Command(name) => Some(name.to_owned()),
            Feature::Variable(name) => Some(format!("env:{}", String::from_utf8_lossy(name))),
            Feature::Word(_, Slot::Variable) => None,
            Feature::Word(_, Slot::Data) if has_script => None,
            Feature::Word(word, _) => Some(format!("{WORD}{}", String::from_utf8_lossy(word))),
        };
        let features = interface.features(case, MAX_LABELLED, |word| interface.is_keyword(word));
        features.into_iter().filter_map(label).collect()
    }

    /// Takes as proven the keywords that these tests are labelled with.
    pub fn learn_keywords(&mut self, tests: &[Test]) {
        let labels = tests.iter().flat_map(|test| &test.labels);
        self.interface
            .keywords
            .extend(labels.filter_map(|label| label.strip_prefix(WORD)).map(Vec::from));
    }

    /// Whether a case uses what the program's makers did not publish: an option that no text
    /// mentions, or a keyword that is in no document and starts with an underscore, which is how C,
    /// Python and Lua all mark what is private.
    pub fn uses_private(&self, case: &Case) -> bool {
        let is_private = |word: &[u8]| {
            word.starts_with(b"_")
                && self.interface.is_keyword(word)
                && !self.interface.vocabulary.code_words.contains(word)
        };
        let texts = case.args.iter().filter(|arg| arg.contains(&b'_'));
        self.interface.uses_undocumented(case)
            || texts.into_iter().any(|text| Syntax::new(text).words().any(is_private))
    }

    /// Whether the program described itself, other than by passing on a help text that it was given.
    pub fn prints_help(&self, case: &Case, outcome: &Outcome) -> bool {
        [&outcome.stdout, &outcome.stderr].iter().any(|text| self.interface.describes_itself(text))
            && !self.interface.describes_itself(&all_text(case))
    }

    /// Whether a step is about what a rewrite owes: no usage error, no help, and nothing private.
    pub fn could_be_hidden(&self, case: &Case, outcome: &Outcome) -> bool {
        self.interface.conventions.ending(case, outcome) != Ending::Usage
            && !self.prints_help(case, outcome)
            && !self.uses_private(case)
    }

    /// Adds a test's labels, and gives it a name if it has none.
    pub fn describe(&self, test: &mut Test) {
        let last = &test.steps[test.steps.len() - 1];
        let usage_error =
            self.interface.conventions.ending(&last.case, &last.expected) == Ending::Usage;
        let mut features: BTreeSet<String> =
            test.cases().flat_map(|case| self.labels(case)).collect();
        // An option that the program refuses is not one of its features.
        features.retain(|feature| {
            !feature.starts_with('-')
                || (!usage_error && is_readable(feature.as_bytes()))
                || self.interface.flag(feature.as_bytes(), None).is_some()
        });
        features.extend(test.cases().flat_map(Circumstance::of).map(|it| it.name().to_owned()));
        let given: Vec<u8> = test.cases().flat_map(all_text).collect();
        let kinds = [
            ("plan", test.steps.len() > 1),
            ("stdin", test.cases().any(|case| !case.stdin.is_empty())),
            ("files", test.cases().any(|case| !case.files.is_empty())),
            ("writes-files", writes_files(test)),
            ("binary", !is_readable(&given)),
            ("unicode", is_readable(&given) && !given.is_ascii()),
            ("usage-error", usage_error),
            ("error", !test.expects_success()),
        ];
        if test.name.is_empty() {
            test.name = self.name_of(test, &features);
        }
        test.labels.extend(features);
        test.labels.extend(
            kinds.into_iter().filter(|(_, applies)| *applies).map(|(kind, _)| kind.to_owned()),
        );
    }

    /// A test's first features, and then that it is a plan, or why it fails.
    fn name_of(&self, test: &Test, features: &BTreeSet<String>) -> String {
        let listed: Vec<&str> =
            features.iter().take(NAMED).map(|feature| feature.trim_start_matches(WORD)).collect();
        let name = if listed.is_empty() { "defaults".into() } else { listed.join(", ") };
        if test.steps.len() > 1 {
            return format!("{name}, in two steps");
        }
        if test.expects_success() {
            return name;
        }
        let step = &test.steps[0];
        let mut words = wording(&step.case, &step.expected.stderr);
        words.retain(|word| *word != self.world.name.as_bytes());
        words.truncate(6);
        if words.is_empty() {
            format!("{name} ({})", step.expected.end)
        } else {
            format!("{name} ({})", String::from_utf8_lossy(&words.join(&b' ')))
        }
    }
}

/// A later step starts with the modes that earlier ones left, so only the first is asked about those.
fn writes_files(test: &Test) -> bool {
    touches_files(&test.steps[0].case, &test.steps[0].expected)
        || test.steps.iter().any(|step| !step.expected.changes.is_empty())
}
