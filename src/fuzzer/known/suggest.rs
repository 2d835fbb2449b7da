//! Words a finding as entries of a file of known differences, which cover its cause and no more.

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::wording::wording;
use mirrorfuzz_suite::Pattern;
use mirrorfuzz_suite::compare::Policy;

use super::entry::{Example, Part};
use super::json::Equality;
use super::{Entry, Known, Narrower, Reading, Trial};
use crate::fuzzer::Kind;
use crate::fuzzer::features::features;
use crate::fuzzer::pair::Difference;
use crate::fuzzer::reproduce::Reproducer;
use crate::{Case, Result};

impl Entry {
    /// An entry for each of these reproducers that no earlier entry covers.
    pub(in crate::fuzzer) fn covering<'a>(
        reproducers: impl Iterator<Item = &'a Reproducer>,
        reference: &Reference,
        policy: &Policy,
    ) -> Vec<Self> {
        let mut known = Known::default();
        let covers =
            |known: &Known, reproducer @ Reproducer { case, difference, .. }: &Reproducer| {
                let outcomes = difference.outcomes.each_ref();
                match difference.kind() {
                    Kind::Slow => !known.about_slowness(reproducer.symptoms()).is_empty(),
                    _ => {
                        known.subtract(case, reference.interface(), policy, outcomes).rest.is_none()
                    }
                }
            };
        for reproducer in reproducers {
            if !covers(&known, reproducer) {
                let works =
                    |entry: &Self| covers(&Known { entries: vec![entry.clone()] }, reproducer);
                let entry = transforms(reproducer)
                    .find(works)
                    .unwrap_or_else(|| reproducer.conditions.clone());
                let example = Some(Example(reproducer.case.clone()));
                known.entries.push(Self { example, ..entry });
            }
        }
        known.entries
    }

    /// The conditions for a shrunk case's difference, as far as they can be told without a trial.
    pub(in crate::fuzzer) fn describing(
        case: &Case,
        difference: &Difference,
        reference: &Reference,
    ) -> Self {
        let mut entry = Self::by_signature(case, difference, reference);
        if !difference.signature.is_decisive() && difference.signature.words.is_empty() {
            let features = features(case, reference).into_iter();
            entry.words = features.filter(|feature| !entry.options.contains(feature)).collect();
            if entry.is_about_any_case() {
                // A file's name is seldom what matters, and is a part of many other words.
                let others = case.args.iter().filter(|arg| case.file_named(arg).is_none());
                let longest = others.max_by_key(|arg| arg.len());
                (entry.args, entry.input) =
                    (longest.and_then(|it| outline(it)), outline(&case.stdin));
            }
        }
        entry.bounded(difference)
    }

    /// The same, with what trials show that the difference needs of its case.
    pub(in crate::fuzzer) fn narrowed(
        difference: &Difference,
        reference: &Reference,
        narrower: &mut Narrower<'_>,
    ) -> Result<Self> {
        let signature = &difference.signature;
        let mut entry = Self::by_signature(narrower.case, difference, reference);
        if !signature.is_decisive() && !narrower.case.streams.stdout.refuses_writes() {
            narrower.options(&mut entry)?;
            narrower.layout(&mut entry)?;
            // What the oracle objects to, its message says.
            if signature.kind != Kind::Accepted || signature.words.is_empty() {
                narrower.texts(&mut entry)?;
            }
            // Each part may go while another stands in for it, and yet a plain case does not differ.
            if entry.is_about_any_case()
                && signature.words.is_empty()
                && let Some(plain) = narrower.plain.first()
                && entry.fits_layout(&Reading::of(plain, narrower.interface))
                && (narrower.trial)(plain)? != Trial::Shows
            {
                return Ok(Self::describing(narrower.case, difference, reference));
            }
        }
        Ok(entry.bounded(difference))
    }

    /// The kind, the circumstances and the message, and the options unless those are enough.
    fn by_signature(case: &Case, difference: &Difference, reference: &Reference) -> Self {
        let (signature, [expected, actual]) = (&difference.signature, &difference.outcomes);
        // One run cannot show flakiness, so no run would match that kind.
        let mut entry = Self {
            kind: Some(signature.kind).filter(|&kind| kind != Kind::Flaky),
            circumstances: signature.circumstances.clone(),
            shape: signature.shape.filter(|it| it.is_of_attributes() || signature.is_decisive()),
            ..Self::default()
        };
        let is_the_oracles = signature.kind == Kind::Accepted
            || signature.kind == Kind::Wording && !actual.stderr.starts_with(&expected.stderr);
        let mut words = Vec::from_iter(signature.words.iter().map(|word| regex::escape(word)));
        // Messages that differ only in a value are known by the rest, or this would cover all wording.
        if signature.kind == Kind::Wording && words.is_empty() {
            let fixed = wording(case, &if is_the_oracles { expected } else { actual }.stderr);
            words.extend(fixed.iter().map(|word| regex::escape(&word.to_str_lossy())));
        }
        let flags = if signature.kind == Kind::Crash { "(?s-u)" } else { "(?-u)" };
        let message = (!words.is_empty()).then(|| format!("{flags}{}", words.join(".*")));
        let message = pattern(message.into_iter());
        *if is_the_oracles { &mut entry.oracle_stderr } else { &mut entry.candidate_stderr } =
            message;
        if signature.is_decisive() && matches!(signature.kind, Kind::Accepted | Kind::Rejected) {
            // Both complain, and only one says so by its code.
            let any = |stderr: &[u8]| pattern((!stderr.is_empty()).then(|| ".".into()).into_iter());
            (entry.oracle_stderr, entry.candidate_stderr) =
                (any(&expected.stderr), any(&actual.stderr));
        }
        // How a program meets a failed write seldom depends on what it was writing.
        let goes_by_case = !signature.is_decisive() || signature.kind == Kind::Flaky;
        if goes_by_case && !case.streams.stdout.refuses_writes() {
            entry.options = reference.interface().options_used(case);
            entry.variables =
                case.env.keys().map(|name| name.to_str_lossy().into_owned()).collect();
        }
        if signature.kind == Kind::Flaky {
            entry.args = case.args.iter().max_by_key(|arg| arg.len()).and_then(|it| outline(it));
        }
        entry
    }

    /// An entry that asks nothing of the case is held to the shape, so that it does not hide every wrong answer.
    fn bounded(mut self, difference: &Difference) -> Self {
        if self.is_about_any_case() {
            self.shape = difference.signature.shape;
            self.args = pattern(self.kind.is_none().then(|| "^".to_owned()).into_iter());
        }
        self
    }
}

/// Transforms that might take a difference out, and leave the rest to be compared.
fn transforms(reproducer: &Reproducer) -> impl Iterator<Item = Entry> {
    let key_order = Entry { json: Some(Equality::KeyOrder), ..Entry::default() };
    let codes = reproducer.difference.outcomes.each_ref().map(|outcome| outcome.end.exit_code());
    let circumstances = reproducer.difference.signature.circumstances.clone();
    let mapped = match codes {
        [Some(expected @ 1..), Some(actual @ 1..)] if expected != actual => {
            let entry = Entry {
                exit_codes: [(expected.to_string(), actual)].into(),
                circumstances,
                ..Entry::default()
            };
            vec![
                entry.clone(),
                Entry { kind: Some(Kind::Failure), ignore: vec![Part::Stderr], ..entry },
            ]
        }
        _ => Vec::new(),
    };
    [key_order].into_iter().chain(mapped)
}

/// A pattern for a text on any numbers.
fn outline(text: &[u8]) -> Option<Pattern> {
    let runs =
        text.trim_ascii().chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
    let pieces = runs.take(80).map(|run| match run[0] {
        b'0'..=b'9' => "[0-9]+".to_owned(),
        byte @ b' '..=b'~' => regex::escape(char::from(byte).encode_utf8(&mut [0; 4])),
        byte => format!("(?-u:\\x{byte:02x})"),
    });
    pattern(pieces)
}

fn pattern(pieces: impl Iterator<Item = String>) -> Option<Pattern> {
    let source = String::from_iter(pieces);
    (!source.is_empty()).then(|| source.try_into().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzer::features::tests::reference;

    #[test]
    fn messages_that_differ_only_in_a_value_do_not_cover_all_wording() {
        let mut difference = Difference::bare(Kind::Wording);
        difference.outcomes[0].stderr = "'': no such file\n".into();
        difference.outcomes[1].stderr = "no such file\n".into();
        let entry = Entry::describing(&Case::with_args([""]), &difference, &reference());
        assert_eq!(entry.oracle_stderr.map(String::from).unwrap(), "(?-u)such.*file");
    }
}
