//! What a difference looks like from outside, with the values of its case left out.

use std::fmt;

use bstr::ByteSlice;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::wording::wording;
use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::Circumstance;
use mirrorfuzz_suite::compare::{Mismatch, common_prefix};

use super::Kind;
use super::diff_shape::DiffShape;
use super::features::{circumstances, refused};
use super::panic::Panic;
use crate::{Case, End, Outcome};

/// Differences with one cause tend to have one signature, as crashes with one cause have one stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub kind: Kind,
    pub shape: Option<DiffShape>,
    /// How the oracle and the candidate ended, where that tells causes apart.
    ends: Option<[End; 2]>,
    /// The fixed words of the message that says what went wrong.
    pub words: Vec<String>,
    /// The option or keyword of the case that the message objects to.
    pub named: Option<String>,
    /// Those of its case, which has lost any that the difference does not need.
    pub circumstances: Vec<Circumstance>,
    /// Where in its source the candidate panicked.
    site: Option<String>,
    /// Whether the candidate destroys a file of the case that the oracle keeps.
    pub loses_data: bool,
}

impl Signature {
    pub fn of(
        case: &Case,
        reference: &Reference,
        outcomes: [&Outcome; 2],
        mismatch: Mismatch,
    ) -> Self {
        let [expected, actual] = outcomes;
        let mut signature = Self::bare(Kind::of(expected, actual, mismatch));
        signature.circumstances = circumstances(case, reference);
        signature.loses_data = mismatch.files && loses_data(case, outcomes);
        let ends = || Some([expected.end.clone(), actual.end.clone()]);
        let went_well = |outcome: &Outcome| {
            outcome.end.is_success() && reference.interface().conventions.answers(case, outcome)
        };
        // Both report an error and only one says so by its code, whatever the error is. Or one
        // dies of a closed pipe, and has no message.
        let has_died = outcomes.iter().any(|outcome| matches!(outcome.end, End::Signal(_)));
        if matches!(signature.kind, Kind::Accepted | Kind::Rejected)
            && (has_died || !outcomes.into_iter().any(went_well))
        {
            return Self { ends: ends(), ..signature };
        }
        let message = signature.message(outcomes);
        match signature.kind {
            Kind::WrongAnswer => signature.shape = DiffShape::of(expected, actual, mismatch),
            Kind::Failure if mismatch.end => signature.ends = ends(),
            Kind::Failure => signature.shape = DiffShape::of(expected, actual, mismatch),
            Kind::Crash => signature.ends = Some([End::default(), actual.end.clone()]),
            Kind::Rejected => signature.named = refused(case, reference, first_line(message)),
            Kind::Hang | Kind::Slow | Kind::Flaky | Kind::Accepted | Kind::Wording => {}
        }
        let panic = Panic::of(actual).filter(|_| signature.kind == Kind::Crash);
        // A panic's own words may stand in quotes, or on its second line.
        let unquoted = panic.as_ref().map(|_| message.replace("'", " ").replace("\n", " "));
        signature.site = panic.map(|panic| panic.site);
        let words = wording(case, unquoted.as_deref().unwrap_or(message)).into_iter();
        signature.words = words.map(|word| word.to_str_lossy().into_owned()).collect();
        // Where a message differs in a value right after the program's name, that name says nothing.
        if let (Kind::Wording, [only]) = (signature.kind, &signature.words[..])
            && !message.trim_ascii_end().ends_with(only.as_bytes())
        {
            signature.words.clear();
        }
        signature
    }

    pub fn bare(kind: Kind) -> Self {
        Self {
            kind,
            shape: None,
            ends: None,
            words: Vec::new(),
            named: None,
            circumstances: Vec::new(),
            site: None,
            loses_data: false,
        }
    }

    /// Whether two differences cannot have one cause: they need other circumstances, they panic in other
    /// places, or only one of them loses data, or is in modes, or in links.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.circumstances != other.circumstances
            || self.attributes() != other.attributes()
            || self.loses_data != other.loses_data
            || self.site.as_ref().zip(other.site.as_ref()).is_some_and(|(own, its)| own != its)
    }

    fn attributes(&self) -> Option<DiffShape> {
        self.shape.filter(|shape| shape.is_of_attributes())
    }

    /// The part of an outcome that says what went wrong.
    pub fn message<'a>(&self, [expected, actual]: [&'a Outcome; 2]) -> &'a [u8] {
        match self.kind {
            Kind::Crash => Panic::of(actual).map_or(&actual.stderr, |panic| panic.message),
            Kind::Rejected => &actual.stderr,
            Kind::Accepted => &expected.stderr,
            Kind::Wording if actual.stderr.starts_with(&expected.stderr) => {
                &actual.stderr[expected.stderr.len()..]
            }
            // Whatever follows the first wrong word comes to light once that is put right.
            Kind::Wording => {
                let same = common_prefix(&expected.stderr, &actual.stderr);
                let start = expected.stderr[..same].rfind_byte(b'\n').map_or(0, |end| end + 1);
                let rest = expected.stderr[same..].iter();
                &expected.stderr[start..same + rest.take_while(|c| c.is_ascii_alphabetic()).count()]
            }
            Kind::WrongAnswer | Kind::Hang | Kind::Slow | Kind::Flaky | Kind::Failure => &[],
        }
    }

    /// Whether the outcomes of a smaller case still show this signature's message.
    ///
    /// The words are not compared as a list: those that the larger case held were left out of it.
    pub fn survives_in(&self, smaller: &Self, outcomes: [&Outcome; 2]) -> bool {
        let message = smaller.message(outcomes);
        // A keyword without which the message stays was not what it objected to.
        let may_go = |named: &String| !named.starts_with('-') && smaller.named.is_none();
        self.kind == smaller.kind
            && (&self.ends, &self.site, self.loses_data)
                == (&smaller.ends, &smaller.site, smaller.loses_data)
            && self.attributes() == smaller.attributes()
            && (self.named == smaller.named || self.named.as_ref().is_none_or(may_go))
            && self.words.iter().all(|word| message.contains_str(word))
    }

    /// Whether two messages are one sentence with other words filled in, such as the names of types.
    pub fn is_worded_like(&self, other: &Self) -> bool {
        let shared = self.words.iter().filter(|word| other.words.contains(word)).count();
        self.named == other.named
            && shared >= 3
            && shared * 3 >= self.words.len().max(other.words.len()) * 2
    }

    /// Whether all differences that look like this are taken to have one cause.
    pub fn is_decisive(&self) -> bool {
        match self.kind {
            Kind::WrongAnswer => self.shape == Some(DiffShape::Rounding),
            Kind::Crash | Kind::Wording => !self.words.is_empty(),
            // One message, such as `invalid mode`, may be given for many reasons.
            Kind::Accepted | Kind::Rejected => self.ends.is_some(),
            Kind::Hang | Kind::Slow => false,
            Kind::Flaky | Kind::Failure => true,
        }
    }

    /// Whether two differences are panics in one place, whatever they say.
    pub fn shares_site(&self, other: &Self) -> bool {
        self.site.is_some() && self.site == other.site
    }
}

/// Whether the candidate removes or empties a file whose contents the oracle keeps, moves or edits in place.
fn loses_data(case: &Case, [expected, actual]: [&Outcome; 2]) -> bool {
    let is_empty = |now: &Option<Entry>| now.as_ref().is_none_or(|it| it.bytes().is_empty());
    case.files.iter().filter(|(_, it)| matches!(it, Entry::File(it) if !it.is_empty())).any(
        |(path, entry)| {
            let is_moved =
                |outcome: &Outcome| outcome.changes.values().flatten().any(|it| it == entry);
            let is_all_input = entry.bytes().len() == case.input_size();
            let is_kept =
                expected.changes.get(path).is_none_or(|now| is_all_input && !is_empty(now));
            actual.changes.get(path).is_some_and(is_empty)
                && !is_moved(actual)
                && (is_kept || is_moved(expected))
        },
    )
}

pub(super) fn first_line(message: &[u8]) -> &[u8] {
    message.trim_ascii_start().lines().next().unwrap_or_default()
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.shape, &self.ends) {
            _ if self.loses_data => f.write_str("a file's contents are lost"),
            (_, Some(shape), _) => shape.fmt(f),
            (Kind::Crash, ..) if let Some(site) = &self.site => write!(f, "a panic at {site}"),
            (Kind::Slow, ..) => f.write_str("the candidate takes over a hundred times as long"),
            (Kind::Crash, _, Some([_, end])) => end.fmt(f),
            (_, _, Some([expected, actual])) => write!(f, "{actual} in place of {expected}"),
            (Kind::Hang, ..) => f.write_str("the candidate does not finish"),
            (Kind::Flaky, ..) => f.write_str("the candidate's outcome changes from run to run"),
            (Kind::Accepted, ..) => f.write_str("only the oracle fails"),
            (Kind::Rejected, ..) => f.write_str("only the candidate fails"),
            _ => f.write_str("standard error differs"),
        }?;
        let phrases = Vec::from_iter(self.circumstances.iter().map(|it| it.phrase()));
        if phrases.is_empty() { Ok(()) } else { write!(f, ", with {}", phrases.join(" and ")) }
    }
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_suite::compare::Policy;

    use super::*;
    use crate::fuzzer::features::tests::reference;

    fn signature(arg: &str, expected: (u8, &str), actual: (u8, &str)) -> Signature {
        let [expected, actual] = [expected, actual].map(|(code, stderr)| Outcome {
            stderr: stderr.into(),
            end: End::Exit(code),
            ..Outcome::default()
        });
        let mismatch = Policy::EXACT.compare(&expected, &actual).unwrap();
        Signature::of(&Case::with_args([arg]), &reference(), [&expected, &actual], mismatch)
    }

    #[test]
    fn a_refusal_is_known_by_its_words_and_by_the_option_that_it_names() {
        let refusing = |arg: &str| signature(arg, (0, ""), (2, &format!("cannot use {arg}\n")));
        assert_eq!(refusing("walnut"), refusing("pecan"));
        assert_ne!(refusing("walnut"), refusing("--wide"));
    }

    #[test]
    fn a_message_is_like_another_that_differs_in_a_word_or_two() {
        let accepting = |error| signature("x", (1, error), (0, ""));
        let first = accepting("array and object cannot be added together");
        assert!(first.is_worded_like(&accepting("string and number cannot be added together")));
        assert!(!first.is_worded_like(&accepting("array cannot have keys and values")));
    }

    #[test]
    fn an_error_that_only_one_code_shows_is_one_signature_whatever_the_error() {
        let going_on = |error| signature("x", (0, error), (5, error));
        assert_eq!(going_on("error: bad key"), going_on("error: too long"));
        assert_ne!(going_on("error: bad key"), signature("x", (0, ""), (5, "error: bad key")));
    }

    #[test]
    fn one_wrong_prefix_is_one_signature_whatever_follows_it() {
        let worded = |expected, actual| signature("x", (1, expected), (1, actual));
        assert_eq!(
            worded("error: bad key", "oops: bad key"),
            worded("error: too long", "oops: long")
        );
        assert_ne!(
            worded("error: bad key", "error: key"),
            worded("error: too long", "error: long")
        );
    }
}
