//! The rules by which two differences are taken to have one cause.

use super::known::Reading;
use super::localize::{Element, Localizer, Spectrum, Suspect};
use super::pair::Difference;
use super::reproduce::Reproducer;
use super::signature::first_line;
use super::{Kind, sanitizer};
use crate::Case;

/// The scores from which a suspect is a hint, a likely cause, and a proven one.
const HINT: f32 = 0.25;
const LIKELY: f32 = 0.5;
const PROVEN: f32 = 0.85;

/// What the difference of a reproducer is blamed on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cause {
    pub top: Suspect,
    /// The most suspicious of its features.
    feature: Suspect,
    site: Option<Element>,
}

/// A differing case, shrunk or not, and all that was seen of it.
#[derive(Clone, Copy)]
pub(super) struct Symptoms<'a> {
    pub case: &'a Case,
    pub reading: &'a Reading,
    pub difference: &'a Difference,
    pub spectrum: &'a Spectrum,
}

/// Why a case joins a finding. [`Rule::reason`] says when each holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    /// A panic's message, or a change in a number's last digit, seldom has two causes.
    DecisiveSignature,
    /// One overflow gives a wrong answer here, and an error there.
    SameObjection,
    /// One fault in quoting gives missing output here, and other text there.
    StrongSuspect,
    /// Many faults make a number differ, but few of them pass through the same code.
    SignatureAndSuspect,
    /// One needs a comma after `-d`, and the other has one. This needs no coverage.
    Conditions,
    /// One has no input, and the other an empty file, without which it still differs in the same way.
    ShrinksTo,
    /// `-g` and `--sort=general` both put `0x10` in the wrong place.
    SameOutputs,
    /// `--sort g` and `--round n` are both refused as no valid value.
    SameSketch,
    /// A read past a buffer crashes on one input, and prints junk on another.
    FaultSite,
    /// A misread `--width` gives a wrong answer for one value, and an error for another.
    RareSuspect,
    /// Shrinking could take `--csv` from neither case, so both differences need it.
    NeededSuspect,
    /// `array and object cannot be added`, and `string and number cannot be added`.
    SimilarMessage,
    /// `unknown escape`, whichever option led to it.
    SameMessage,
}

impl Rule {
    pub fn reason(self) -> &'static str {
        match self {
            Self::DecisiveSignature => "both differ in a way that seldom has two causes",
            Self::SameObjection => "the sanitizer objects to both at one place in the source",
            Self::StrongSuspect => "both reach code or a feature with which most runs differ",
            Self::SignatureAndSuspect => "they differ alike, and reach the same suspect code",
            Self::Conditions => "one has all that the other was found to need",
            Self::ShrinksTo => "one shrinks to the other",
            Self::SameOutputs => "they differ in the very same output, which is no plain one",
            Self::SameSketch => {
                "they differ alike, on values that differ only in their words and numbers"
            }
            Self::FaultSite => "both reach rare code, outside which the programs hardly differ",
            Self::RareSuspect => "both need a suspect feature, or code, that few cases have",
            Self::NeededSuspect => "shrinking left the same suspect code or feature in both",
            Self::SimilarMessage => "they use the same features, and get nearly the same message",
            Self::SameMessage => "they get the same message",
        }
    }
}

impl Cause {
    pub fn of(reproducer: &Reproducer, localizer: &Localizer) -> Self {
        let (spectrum, kind) = (&reproducer.spectrum, reproducer.difference.kind());
        Self {
            top: localizer.top_suspect(&spectrum.0, kind),
            feature: localizer.top_suspect(spectrum.features(), kind),
            site: localizer.fault_site(&spectrum.0),
        }
    }

    pub fn is_hinted_by(&self, spectrum: &Spectrum) -> bool {
        self.score_in(spectrum) >= HINT
    }

    fn score_in(&self, spectrum: &Spectrum) -> f32 {
        if spectrum.has(self.top.element) { self.top.score } else { 0.0 }
    }
}

impl Reproducer {
    pub fn symptoms(&self) -> Symptoms<'_> {
        let Self { case, reading, difference, spectrum, .. } = self;
        Symptoms { case, reading, difference, spectrum }
    }

    /// The rule by which its cause accounts for a difference of the same kind, shrunk or not.
    pub fn explains(&self, seen: Symptoms<'_>) -> Option<Rule> {
        let (own, its) = (&self.difference.signature, &seen.difference.signature);
        if own.is_apart_from(its) {
            return None;
        }
        if own.shares_site(its) || own == its && own.is_decisive() {
            return Some(Rule::DecisiveSignature);
        }
        if !own.is_decisive() && self.conditions.fits(seen) {
            return Some(Rule::Conditions);
        }
        // Without code, a feature is the only suspect, and one option may have many faults.
        let score =
            if self.spectrum.has_edges() { self.cause.score_in(seen.spectrum) } else { 0.0 };
        match own == its {
            true => (score >= HINT).then_some(Rule::SignatureAndSuspect),
            false if own.words.is_empty() => (score >= LIKELY).then_some(Rule::StrongSuspect),
            false => (score >= PROVEN).then_some(Rule::StrongSuspect),
        }
    }

    /// The rule by which another reproducer has its cause. All that is left in a shrunk case is
    /// needed, so less proof will do. What fewer than the share `rare` of runs have is not shared by chance.
    pub fn shares_cause(&self, other: &Self, rare: f32) -> Option<Rule> {
        let (own, its) = (&self.difference.signature, &other.difference.signature);
        let Cause { top, feature, site } = self.cause;
        let same_features = other.spectrum.has_features_of(&self.spectrum);
        let is_needed = |suspect: Suspect| {
            same_features && suspect.score > 0.0 && other.spectrum.has(suspect.element)
        };
        let places = [self, other].map(|it| it.undefined.as_deref().and_then(sanitizer::place));
        if let [Some(own), Some(its)] = places {
            return (own == its).then_some(Rule::SameObjection);
        }
        // A crash is never listed under a finding in which the candidate ends in order.
        if its.kind.is_breakdown() && !own.kind.is_breakdown()
            || own.is_apart_from(its)
            || self.undefined.is_some() != other.undefined.is_some()
        {
            return None;
        }
        if own == its && self.has_outputs_of(other) {
            return Some(Rule::SameOutputs);
        }
        let has_code = self.spectrum.has_edges();
        if self.has_sketch_of(other) && !(has_code && own.words.is_empty()) {
            return Some(Rule::SameSketch);
        }
        let explained = || self.explains_shrunk(other).or_else(|| other.explains_shrunk(self));
        let same_message =
            !own.words.is_empty() && own.words == its.words && self.message() == other.message();
        if !has_code {
            let rule = || explained().or(same_message.then_some(Rule::SameMessage));
            return (own.kind == its.kind).then(rule).flatten();
        }
        if site.is_some() && site == other.cause.site {
            return Some(Rule::FaultSite);
        }
        if own.kind != its.kind {
            // A minor difference is too common to explain one of another kind.
            if !matches!(own.kind, Kind::WrongAnswer | Kind::Accepted | Kind::Rejected) {
                return None;
            }
            if self.cause.score_in(&other.spectrum) >= PROVEN {
                return Some(Rule::StrongSuspect);
            }
            let is_rare = |suspect: Suspect| is_needed(suspect) && suspect.share < rare;
            return (is_rare(feature) || is_rare(top)).then_some(Rule::RareSuspect);
        }
        if let Some(rule) = explained() {
            return Some(rule);
        }
        let counts = |it: Suspect| is_needed(it) && (it.score >= HINT || it.share < rare);
        if !own.is_decisive() && own.words.is_empty() && (counts(feature) || counts(top)) {
            return Some(Rule::NeededSuspect);
        }
        if own.is_worded_like(its) && is_needed(feature) {
            return Some(Rule::SimilarMessage);
        }
        same_message.then_some(Rule::SameMessage)
    }

    /// A difference that needs a further option is another, unless a message shows them to be one.
    fn explains_shrunk(&self, other: &Self) -> Option<Rule> {
        let needs_more = other.difference.signature.words.is_empty()
            && !other.conditions.has_its_options_in(&self.reading);
        self.explains(other.symptoms()).filter(|&rule| rule != Rule::Conditions || !needs_more)
    }

    /// A message says what is wrong with a value, whichever option has it. Where any value will do,
    /// the option is the cause.
    fn has_sketch_of(&self, other: &Self) -> bool {
        let (own, its) = (&self.difference.signature, &other.difference.signature);
        let is_of_value = |it: &Self| it.conditions.is_about_text() || it.sketch.has_stray_option;
        match own.words.is_empty() {
            true => own == its && self.sketch == other.sketch && is_of_value(self),
            false => {
                (own.kind, &own.words, self.sketch.values)
                    == (its.kind, &its.words, other.sketch.values)
                    && [self, other].into_iter().all(is_of_value)
            }
        }
    }

    /// Shrinking leaves `a` and `1` in most cases, so outputs of nothing else are alike by chance.
    fn has_outputs_of(&self, other: &Self) -> bool {
        let Difference { outcomes, mismatch, .. } = &self.difference;
        let is_telling = |byte: &&u8| !b"ab12\n".contains(byte);
        mismatch.stdout
            && *outcomes == other.difference.outcomes
            && self.case.input_size() > 0
            && outcomes[0].stdout.iter().filter(is_telling).count() > 1
    }

    fn message(&self) -> &[u8] {
        first_line(self.difference.signature.message(self.difference.outcomes.each_ref()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;

    use super::Kind::*;
    use super::Rule::*;
    use super::*;
    use crate::fuzzer::known::Entry;
    use crate::fuzzer::localize::FIRST_EDGE as EDGE;
    use crate::fuzzer::sketch::Sketch;

    #[test]
    fn each_rule_joins_its_own_pair_and_weaker_signs_join_none() {
        let (message, similar) = ("list cannot be added", "text cannot be added");
        // The kinds and messages of the two, what both touch, and the first one's score and share.
        for (kinds, messages, element, score, share, rule) in [
            ([Crash; 2], [message; 2], EDGE, 0.0, 1.0, Some(DecisiveSignature)),
            ([Crash; 2], [message, "x"], EDGE, 0.9, 1.0, Some(StrongSuspect)),
            ([Crash; 2], [message, "x"], EDGE, 0.6, 1.0, None),
            ([WrongAnswer; 2], [""; 2], EDGE, 0.3, 1.0, Some(SignatureAndSuspect)),
            ([WrongAnswer; 2], [""; 2], EDGE, 0.1, 0.1, Some(NeededSuspect)),
            ([WrongAnswer; 2], [""; 2], EDGE, 0.0, 1.0, None),
            ([WrongAnswer; 2], [""; 2], 1, 0.9, 0.1, None),
            ([WrongAnswer; 2], ["", "x"], EDGE, 0.3, 1.0, Some(NeededSuspect)),
            ([WrongAnswer, Rejected], [""; 2], EDGE, 0.1, 0.1, Some(RareSuspect)),
            ([WrongAnswer, Rejected], [""; 2], EDGE, 0.1, 0.5, None),
            ([Wording, Rejected], [""; 2], EDGE, 0.9, 0.1, None),
            ([Rejected; 2], [message, similar], EDGE, 0.1, 1.0, Some(SimilarMessage)),
        ] {
            let [mut first, second] = [0, 1].map(|at| reproducer(kinds[at], messages[at], element));
            let suspect = Suspect { element, score, share };
            first.cause = Cause { top: suspect, feature: suspect, site: None };
            assert_eq!(first.shares_cause(&second, 0.2), rule, "{kinds:?} {messages:?} {score}");
        }
    }

    #[test]
    fn a_difference_that_needs_a_circumstance_has_a_cause_of_its_own() {
        let [first, mut second] = [1, 1].map(|option| reproducer(Crash, "bad value", option));
        second.difference.signature.circumstances = vec![mirrorfuzz_suite::Circumstance::Modes];
        assert_eq!(first.shares_cause(&second, 0.2), None);
        assert_eq!(first.explains(second.symptoms()), None);
    }

    #[test]
    fn without_coverage_a_case_joins_only_if_it_has_what_the_other_needs() {
        let [first, mut second] = [1, 1].map(|option| reproducer(WrongAnswer, "", option));
        assert_eq!(first.shares_cause(&second, 0.2), None);
        second.case = Case::with_args(["needed"]);
        assert_eq!(first.shares_cause(&second, 0.2), Some(Conditions));
        second.conditions = toml::from_str("options = ['--wide']").unwrap();
        assert_eq!(first.shares_cause(&second, 0.2), None);
    }

    #[test]
    fn one_message_joins_two_refusals_that_name_different_options() {
        let [first, mut second] = [1, 2].map(|option| reproducer(Rejected, "bad value", option));
        second.difference.signature.named = Some("--wide".into());
        assert_eq!(first.shares_cause(&second, 0.2), Some(SameMessage));
    }

    #[test]
    fn like_values_join_two_refusals_unless_any_value_would_do() {
        let [first, mut second] = [1, 2].map(|option| reproducer(Rejected, "bad value", option));
        second.difference.outcomes[1].stderr = "bad value for --wide".into();
        second.sketch = first.sketch;
        assert_eq!(first.shares_cause(&second, 0.2), Some(SameSketch));
        second.conditions = toml::from_str("options = ['--wide']").unwrap();
        assert_eq!(first.shares_cause(&second, 0.2), None);
    }

    #[test]
    fn a_fault_site_joins_a_wrong_answer_to_a_crash_but_not_the_reverse() {
        let [mut crash, mut wrong] = [Crash, WrongAnswer].map(|kind| reproducer(kind, "", EDGE));
        (crash.cause.site, wrong.cause.site) = (Some(EDGE), Some(EDGE));
        assert_eq!(crash.shares_cause(&wrong, 0.2), Some(FaultSite));
        assert_eq!(wrong.shares_cause(&crash, 0.2), None);
    }

    #[test]
    fn undefined_cases_are_joined_by_the_place_that_the_sanitizer_names() {
        let [mut first, mut second] = [WrongAnswer, Rejected].map(|kind| reproducer(kind, "", 1));
        first.undefined = Some("a.c:1:2: runtime error: 9 + 1 overflows".into());
        second.undefined = Some("a.c:1:2: runtime error: 8 + 2 overflows".into());
        assert_eq!(first.shares_cause(&second, 0.2), Some(SameObjection));
        second.undefined = Some("a.c:7:2: runtime error: 9 + 1 overflows".into());
        assert_eq!(first.shares_cause(&second, 0.2), None);
    }

    fn reproducer(kind: Kind, message: &str, element: Element) -> Reproducer {
        static SKETCHES: AtomicU64 = AtomicU64::new(0);
        let (mut difference, sketches) = (Difference::bare(kind), &SKETCHES);
        difference.signature.words = message.split_whitespace().map(String::from).collect();
        let conditions = toml::from_str::<Entry>("args = 'needed'").unwrap();
        let (case, expected, reading, cause) = Default::default();
        let (spectrum, status) = (Spectrum(vec![element]), crate::fuzzer::Status::New);
        Reproducer {
            case,
            reading,
            sketch: Sketch { values: sketches.fetch_add(1, Relaxed), ..Sketch::default() },
            expected,
            difference,
            spectrum,
            conditions,
            undefined: None,
            shrinks_to: None,
            count: 0,
            status,
            cause,
        }
    }
}
