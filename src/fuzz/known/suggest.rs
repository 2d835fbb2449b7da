//! Words a finding as entries of a file of known differences, each as narrow as its case allows.

use super::entry::{Example, Part};
use super::json::Equality;
use super::{Entry, Known};
use crate::Pattern;
use crate::compare::Policy;
use crate::fuzz::Kind;
use crate::fuzz::groups::Specimen;
use crate::fuzz::terms::terms;
use crate::generate::Generator;

impl Entry {
    /// An entry for each of these specimens that no earlier entry covers.
    pub(in crate::fuzz) fn covering<'a>(
        specimens: impl Iterator<Item = &'a Specimen>,
        generator: &Generator,
        policy: &Policy,
    ) -> Vec<Self> {
        let mut known = Known::default();
        let covers = |known: &Known, Specimen { case, difference, .. }: &Specimen| {
            known
                .sift(case, &generator.interface, policy, difference.outcomes.each_ref())
                .rest
                .is_none()
        };
        for specimen in specimens {
            if !covers(&known, specimen) {
                let works =
                    |entry: &Self| covers(&Known { entries: vec![entry.clone()] }, specimen);
                let entry = transforms(specimen)
                    .find(works)
                    .unwrap_or_else(|| matcher(specimen, generator));
                known.entries.push(Self { example: Some(Example(specimen.case.clone())), ..entry });
            }
        }
        known.entries
    }
}

/// Transforms that might take a difference out, and leave the rest to be compared.
fn transforms(specimen: &Specimen) -> impl Iterator<Item = Entry> {
    let key_order = Entry { json: Some(Equality::KeyOrder), ..Entry::default() };
    let codes = specimen.difference.outcomes.each_ref().map(|outcome| outcome.end.exit_code());
    let mapped = match codes {
        [Some(expected @ 1..), Some(actual @ 1..)] if expected != actual => {
            let entry =
                Entry { exit_codes: [(expected.to_string(), actual)].into(), ..Entry::default() };
            vec![
                entry.clone(),
                Entry { kind: Some(Kind::Failure), ignore: vec![Part::Stderr], ..entry },
            ]
        }
        _ => Vec::new(),
    };
    [key_order].into_iter().chain(mapped)
}

/// An entry that matches cases like the specimen's.
fn matcher(Specimen { case, difference, .. }: &Specimen, generator: &Generator) -> Entry {
    let symptom = &difference.symptom;
    // One run cannot show flakiness, so no run would match that kind.
    let mut entry =
        Entry { kind: Some(symptom.kind).filter(|&kind| kind != Kind::Flaky), ..Entry::default() };
    let message = pattern(symptom.words.iter().map(|word| regex::escape(word)), ".*");
    let is_the_oracles = matches!(symptom.kind, Kind::Accepted | Kind::Wording)
        && !difference.outcomes[0].stderr.is_empty();
    let has_message = message.is_some();
    *if is_the_oracles { &mut entry.oracle_stderr } else { &mut entry.candidate_stderr } = message;
    let options = generator.interface.options_used(case);
    let is_named_by_message =
        has_message && symptom.kind != Kind::Accepted || symptom.kind == Kind::Wording;
    let terms = if is_named_by_message {
        Vec::from_iter(symptom.named.clone())
    } else {
        terms(case, generator)
    };
    let is_bare = terms.is_empty() && !is_named_by_message;
    (entry.options, entry.words) = terms.into_iter().partition(|term| options.contains(term));
    if is_bare {
        entry.shape = symptom.shape;
        if !symptom.shape.is_some_and(|shape| shape.is_telling()) {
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
