//! Words a finding as entries of a file of known differences, each as narrow as its case allows.

use mirrorfuzz_engine::Reference;
use mirrorfuzz_suite::Pattern;
use mirrorfuzz_suite::compare::Policy;

use super::entry::{Example, Part};
use super::json::Equality;
use super::{Entry, Known};
use crate::fuzzer::Kind;
use crate::fuzzer::features::features;
use crate::fuzzer::reproduce::Reproducer;

impl Entry {
    /// An entry for each of these reproducers that no earlier entry covers.
    pub(in crate::fuzzer) fn covering<'a>(
        reproducers: impl Iterator<Item = &'a Reproducer>,
        reference: &Reference,
        policy: &Policy,
    ) -> Vec<Self> {
        let mut known = Known::default();
        let covers = |known: &Known, Reproducer { case, difference, .. }: &Reproducer| {
            let outcomes = difference.outcomes.each_ref();
            known.subtract(case, reference.interface(), policy, outcomes).rest.is_none()
        };
        for reproducer in reproducers {
            if !covers(&known, reproducer) {
                let works =
                    |entry: &Self| covers(&Known { entries: vec![entry.clone()] }, reproducer);
                let entry = transforms(reproducer)
                    .find(works)
                    .unwrap_or_else(|| matcher(reproducer, reference));
                let example = Some(Example(reproducer.case.clone()));
                known.entries.push(Self { example, ..entry });
            }
        }
        known.entries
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

/// An entry that matches cases like the reproducer's.
fn matcher(Reproducer { case, difference, .. }: &Reproducer, reference: &Reference) -> Entry {
    let signature = &difference.signature;
    // One run cannot show flakiness, so no run would match that kind.
    let mut entry = Entry {
        kind: Some(signature.kind).filter(|&kind| kind != Kind::Flaky),
        circumstances: signature.circumstances.clone(),
        shape: signature.shape.filter(|shape| shape.is_of_attributes()),
        ..Entry::default()
    };
    let message = pattern(signature.words.iter().map(|word| regex::escape(word)), ".*");
    let is_the_oracles = matches!(signature.kind, Kind::Accepted | Kind::Wording)
        && !difference.outcomes[0].stderr.is_empty();
    let has_message = message.is_some();
    *if is_the_oracles { &mut entry.oracle_stderr } else { &mut entry.candidate_stderr } = message;
    let options = reference.interface().options_used(case);
    let is_named_by_message =
        has_message && signature.kind != Kind::Accepted || signature.kind == Kind::Wording;
    let features = if is_named_by_message {
        Vec::from_iter(signature.named.clone())
    } else {
        features(case, reference)
    };
    let is_bare = features.is_empty() && !is_named_by_message;
    (entry.options, entry.words) =
        features.into_iter().partition(|feature| options.contains(feature));
    // How a program meets a failed write seldom depends on what it was writing.
    let loses_output = case.streams.stdout.refuses_writes();
    if loses_output {
        (entry.options, entry.words) = Default::default();
    } else if is_bare {
        entry.shape = signature.shape;
        if !signature.shape.is_some_and(|shape| shape.is_distinctive()) {
            entry.args =
                outline(case.args.iter().max_by_key(|arg| arg.len()).map_or(&[], Vec::as_slice));
            entry.input = outline(&case.stdin);
        }
    }
    if entry.kind.is_none() && is_bare && entry.args.is_none() && entry.input.is_none() {
        entry.args = pattern(["^".to_owned()].into_iter(), "");
    }
    entry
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
    pattern(pieces, "")
}

fn pattern(pieces: impl Iterator<Item = String>, between: &str) -> Option<Pattern> {
    let source = pieces.collect::<Vec<_>>().join(between);
    (!source.is_empty()).then(|| source.try_into().ok())?
}
