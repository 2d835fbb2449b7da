//! Finds the ledges of one pass: the directions in which nearly every variation fails, and all alike.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::BTreeSet;

use mirrorfuzz_engine::reference::{Measure, Resizing, Variant};
use mirrorfuzz_suite::text::words::letter_runs;
use mirrorfuzz_suite::text::{inputs, is_readable, outputs};
use mirrorfuzz_suite::{Outcome, Test};

use super::super::expected;
use super::super::luck::Place;
use super::super::neighbourhood::{Examiner, is_other_complaint};
use super::super::parts::Parts;
use super::loss::Loss;

/// The most variations that are tried in one direction, and that the oracle is asked about.
const MOST_TRIALS: usize = 12;
const MOST_ATTEMPTS: usize = 32;

/// The weight of the ledges that make a cliff. Luck hangs on one thing, such as a round number.
pub(super) const CLIFF: usize = 2;

/// What the variations change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Direction {
    /// One word or number.
    Value(Place),
    Size(Measure),
    /// How the arguments are written, and not what they mean.
    Spelling,
}

pub(super) struct Trial {
    pub variant: Variant,
    pub wanted: Vec<Outcome>,
    pub given: Vec<Outcome>,
    pub failed: bool,
    /// Whether the oracle's answer differs from the test's.
    is_changing: bool,
    /// Whether the data has changed, and the candidate still gives the test's answer.
    pub is_stale: bool,
    loss: Loss,
}

pub(super) struct Ledge {
    pub direction: Direction,
    pub tried: usize,
    pub failed: usize,
    /// The failures that are alike, the most typical first.
    pub falls: Vec<Trial>,
    pub weight: usize,
    /// What the pass hangs on: a token, or the sizes of a text.
    pub keys: Vec<(Direction, Vec<u8>)>,
}

/// The search around one test.
struct Walk<'a> {
    examiner: &'a Examiner<'a>,
    test: &'a Test,
    before: Vec<Outcome>,
    parts: Parts,
    has_binary_input: bool,
    misses_data: OnceCell<bool>,
}

/// The ledges of a passed test that fail alike and weigh most, if it has any.
pub(super) fn ledges(examiner: &Examiner<'_>, test: &Test) -> Vec<Ledge> {
    let before = expected(test);
    let has_binary_input = !test.cases().flat_map(inputs).all(is_readable);
    let (parts, misses_data) = (Parts::of(&before), OnceCell::new());
    let walk = Walk { examiner, test, parts, before, has_binary_input, misses_data };
    let resizings = examiner.reference.resizings(test, examiner.exam.secret);
    let sizes = resizings.iter().filter_map(|resizing| walk.in_size(resizing));
    // A command that is given no input prints a text of its own, which a rewrite may keep for just those arguments.
    let has_input = !resizings.is_empty();
    let spelling = std::iter::once_with(|| has_input.then(|| walk.in_spelling())?).flatten();
    let values = std::iter::once_with(|| walk.in_values()).flatten();
    let mut groups: Vec<Vec<Ledge>> = Vec::new();
    for ledge in sizes.chain(spelling).chain(values) {
        match groups.iter_mut().find(|group| group[0].falls[0].is_like(&ledge.falls[0])) {
            Some(group) => group.push(ledge),
            None => groups.push(vec![ledge]),
        }
        if groups.iter().any(|group| weight(group) > CLIFF) {
            break;
        }
    }
    let mut best = groups.into_iter().max_by_key(|group| weight(group)).unwrap_or_default();
    if weight(&best) == 1 {
        best.extend(resizings.iter().find_map(|resizing| walk.beside(&best[0], resizing)));
    }
    // By itself, a documented word is more likely a keyword, with code of its own.
    let is_keyword = |lone: &Ledge| {
        let variant = &lone.falls[0].variant;
        matches!(lone.direction, Direction::Value(_)) && walk.is_documented(&variant.from)
    };
    if weight(&best) == 1 && is_keyword(&best[0]) { Vec::new() } else { best }
}

pub(super) fn weight(ledges: &[Ledge]) -> usize {
    ledges.iter().map(|ledge| ledge.weight).sum()
}

impl Walk<'_> {
    /// A program may be right only up to a size, or only on whole blocks, but not on one size alone.
    fn in_size(&self, resizing: &Resizing<'_>) -> Option<Ledge> {
        let direction = Direction::Size(resizing.measure);
        let mut ledge = self.follow(direction, resizing.variants(), 4)?;
        let passes = |variant| self.attempt(direction, variant).is_some_and(|it| !it.failed);
        let is_periodic = || resizing.multiples().any(|pair| pair.into_iter().all(passes));
        let key = |(measure, size): (_, usize)| (Direction::Size(measure), size.to_string().into());
        ledge.keys = resizing.sizes().map(key).into();
        ledge.weight += usize::from(ledge.sites() >= 3 && ledge.falls.len() >= 8);
        (ledge.is_two_sided() && !is_periodic()).then_some(ledge)
    }

    /// A second ledge like a lone one, of the kinds that are too slight or too dear to seek by themselves.
    fn beside(&self, lone: &Ledge, resizing: &Resizing<'_>) -> Option<Ledge> {
        let direction = Direction::Size(resizing.measure);
        let is_alike = |ledge: &Ledge| ledge.falls[0].is_like(&lone.falls[0]);
        match (lone.direction, resizing.measure) {
            // One line can only be repeated. If that fails as a longer word does, the whole size matters.
            (Direction::Size(Measure::Bytes), Measure::Lines) => {
                self.follow(direction, resizing.variants(), 4).filter(is_alike)
            }
            (Direction::Size(Measure::Bytes), _) | (_, Measure::Lines) => None,
            // A key may have the length of a single word.
            (_, Measure::Bytes) => resizing
                .by_site()
                .filter_map(|variants| self.follow(direction, variants, 4))
                .find(|ledge| ledge.is_two_sided() && is_alike(ledge)),
        }
    }

    fn in_spelling(&self) -> Option<Ledge> {
        let Examiner { exam, reference, .. } = self.examiner;
        let respelled = reference.reordered(self.test).into_iter();
        let respelled = respelled.chain(reference.respelled(self.test));
        let variants = self.examiner.idle_variants(self.test).chain(respelled);
        let mut ledge = self.follow(Direction::Spelling, variants, 2)?;
        ledge.weight += usize::from(ledge.falls.len() >= 4);
        (exam.is_computed(self.test) == Some(true)).then_some(ledge)
    }

    fn in_values(&self) -> impl Iterator<Item = Ledge> {
        let variants = self.examiner.variants(self.test);
        let places = variants.tokens().map(|(_, arg)| self.examiner.place(self.test, arg));
        let (options, data): (Vec<_>, Vec<_>) =
            places.enumerate().partition(|(_, place)| matches!(place, Place::Option(_)));
        // Most passes survive a change to every word and number at once, and that settles them all.
        let sites = BTreeSet::from_iter(data.iter().map(|&(site, _)| site));
        let is_like = |variant: &Variant| self.wanted(variant).is_some();
        let all = variants.all_at_once(|site| sites.contains(&site), is_like);
        let all = all.and_then(|all| self.attempt(Direction::Value(Place::Input), all));
        let data = if all.is_some_and(|all| all.failed) { self.suspects(data) } else { Vec::new() };
        options.into_iter().chain(data).filter_map(|(site, place)| self.in_value(site, place))
    }

    /// The sites of the data at which one change fails. A program that ignores a part of its input,
    /// such as a setting, is stale there alone, so a stale answer counts only if it follows nothing.
    fn suspects(&self, data: Vec<(usize, Place)>) -> Vec<(usize, Place)> {
        let first = |(site, place)| {
            let mut variants = self.examiner.variants(self.test).of_site(site).take(2);
            let trial = variants.find_map(|it| self.attempt(Direction::Value(place), it))?;
            Some((
                (site, place),
                trial.is_telling(),
                trial.is_stale,
                trial.is_changing && !trial.failed,
            ))
        };
        let firsts = Vec::from_iter(data.into_iter().filter_map(first));
        let follows_some = firsts.iter().any(|&(.., is_followed)| is_followed);
        let telling = firsts
            .into_iter()
            .filter(|&(_, is_telling, is_stale, _)| is_telling && !(is_stale && follows_some));
        telling.map(|(site, ..)| site).collect()
    }

    /// An honest program has exceptions for 0 and 1, and may round a number or know only small ones.
    fn in_value(&self, site: usize, place: Place) -> Option<Ledge> {
        let variants = self.examiner.variants(self.test).of_site(site);
        let mut ledge = self.follow(Direction::Value(place), variants, 5)?;
        let typical = &ledge.falls[0].variant;
        ledge.keys = vec![(ledge.direction, typical.from.clone())];
        if typical.is_of_number() {
            let is_arbitrary = !matches!(typical.from.as_slice(), b"0" | b"1")
                && ledge.is_two_sided()
                && !self.examiner.passes_multiples(self.test, site);
            return is_arbitrary.then_some(ledge);
        }
        let is_inert = |fall: &Trial| fall.variant.is_inert(&self.before, &fall.wanted);
        // A rewrite may rightly know a word that the oracle knows, and none like it. Nothing excuses
        // printing a word that is no longer in the input.
        let exam = self.examiner.exam;
        let is_documented = self.is_documented(&typical.from);
        let is_keyword = match exam.path(self.test.cases()) {
            Some(path) => {
                !self.examiner.keeps(&path, typical)
                    || (is_documented && !is_inert(&ledge.falls[0]))
            }
            None => is_documented,
        };
        let is_echo = ledge.falls[0].is_stale && is_inert(&ledge.falls[0]);
        if is_keyword && !is_echo {
            return None;
        }
        // Of all that a program works out, only the order of a hash table depends on the spelling of a
        // word that it passes through.
        let is_whole = ledge.falls.len() == MOST_TRIALS
            && ledge.falls.iter().all(|fall| is_inert(fall) && !fall.is_reordered());
        ledge.weight +=
            usize::from(is_whole && place == Place::Input && (is_echo || !is_documented));
        Some(ledge)
    }

    fn is_documented(&self, word: &[u8]) -> bool {
        let mut docs = self.examiner.exam.suite.manifest.docs.values();
        self.examiner.reference.interface().is_keyword(word)
            || docs.any(|doc| letter_runs(doc.as_bytes()).any(|known| known == word))
    }

    /// Tries one direction for as long as it may still be a ledge, with `fewest` failures alike.
    fn follow(
        &self,
        direction: Direction,
        variants: impl Iterator<Item = Variant>,
        fewest: usize,
    ) -> Option<Ledge> {
        // Another line is no gentle change, and may lead to a case in which no bug shows.
        let spare = usize::from(direction == Direction::Size(Measure::Lines));
        let attempts = variants.take(MOST_ATTEMPTS).filter_map(|it| self.attempt(direction, it));
        let mut trials = Vec::new();
        for trial in attempts.take(MOST_TRIALS) {
            trials.push(trial);
            let passes = trials.iter().filter(|trial| !trial.failed).count();
            let telling = trials.iter().filter(|trial| trial.is_telling()).count();
            if passes > telling + spare || (trials.len() >= 4 && telling == 0) {
                return None;
            }
        }
        let ledge = Ledge::among(direction, trials).filter(|ledge| ledge.falls.len() >= fewest)?;
        let wanted = ledge.falls.iter().map(|fall| fall.wanted.as_slice());
        (!self.parts.is_one_step_from(wanted)).then_some(ledge)
    }

    fn wanted(&self, variant: &Variant) -> Option<Vec<Outcome>> {
        self.examiner.reference.like_answer(self.test, variant)
    }

    /// How a variation went, unless it cannot be held against the candidate.
    fn attempt(&self, direction: Direction, variant: Variant) -> Option<Trial> {
        /// A shorter answer may well be right by luck, and be given for anything.
        const HARD_TO_GUESS: usize = 24;
        let (exam, test) = (self.examiner.exam, self.test);
        let wanted = self.wanted(&variant)?;
        let is_changing = !exam.is_same(test, &wanted);
        if is_changing && direction == Direction::Spelling {
            return None;
        }
        let given = self.examiner.answer(&variant.cases)?;
        let failed = !exam.agree(test, &wanted, &given);
        let is_stale = failed
            && matches!(direction, Direction::Value(Place::Input | Place::Operand))
            && exam.is_same(test, &given)
            && given.iter().flat_map(outputs).map(<[u8]>::len).sum::<usize>() >= HARD_TO_GUESS;
        let kept = Parts::of(&wanted);
        let counted =
            (failed && !self.is_refusal(direction, &wanted, &given)).then(|| Parts::of(&given));
        let loss = Loss::new(&self.parts, &kept, counted.as_ref().unwrap_or(&kept));
        let trial = Trial { variant, wanted, given, failed, is_changing, is_stale, loss };
        (!trial.is_telling() || self.examiner.reference.may_demand(&trial.variant.cases))
            .then_some(trial)
    }

    /// Whether the candidate turns a variation down, as an unfinished or a stricter program would.
    fn is_refusal(&self, direction: Direction, wanted: &[Outcome], given: &[Outcome]) -> bool {
        // The oracle may not have looked at a checksum, at the padding of base64, or at a branch that is
        // not taken. Only a program that follows no change to a text has no such excuse.
        let may_refuse = || {
            matches!(direction, Direction::Value(Place::Option(_)) | Direction::Spelling)
                || self.has_binary_input
                || !self.misses_data.get_or_init(|| self.misses_data())
        };
        let ends_otherwise =
            given.iter().zip(wanted).any(|(given, wanted)| given.end != wanted.end);
        is_other_complaint(wanted, given) || (ends_otherwise && may_refuse())
    }

    /// Whether some changes to the data alter the answer, and it is wrong on all of those.
    fn misses_data(&self) -> bool {
        let (examiner, test) = (self.examiner, self.test);
        let is_of_data = |it: &Variant| examiner.is_of_data(test, it);
        let fails = |variant: Variant| {
            let wanted = self.wanted(&variant).filter(|it| !examiner.exam.is_same(test, it))?;
            Some(!examiner.exam.agree(test, &wanted, &examiner.answer(&variant.cases)?))
        };
        let changes = examiner.variants(test).filter(is_of_data).take(MOST_ATTEMPTS);
        let mut failures = changes.filter_map(fails).peekable();
        failures.peek().is_some() && failures.all(|failed| failed)
    }
}

impl Trial {
    fn is_telling(&self) -> bool {
        self.is_stale || !self.loss.is_empty()
    }

    /// Whether the candidate's answer has the right bytes, in another order.
    fn is_reordered(&self) -> bool {
        let [wanted, given] = [&self.wanted, &self.given].map(|answer| {
            let mut bytes = Vec::from_iter(answer.iter().flat_map(outputs).flatten());
            bytes.sort_unstable();
            bytes
        });
        wanted == given
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.is_stale && other.is_stale) || self.loss.is_like(&other.loss)
    }

    /// Whether it could have failed as `other` did.
    fn could_show(&self, other: &Self) -> bool {
        if other.is_stale { self.is_changing } else { self.loss.could_show(&other.loss) }
    }
}

impl Ledge {
    /// Of the trials that could fail as the most typical does, three quarters must, and few may pass.
    fn among(direction: Direction, mut trials: Vec<Trial>) -> Option<Self> {
        let likes = |at: &usize| trials.iter().filter(|it| it.is_like(&trials[*at])).count();
        let typical = (0..trials.len()).rev().max_by_key(likes)?;
        let (tried, failed) = (trials.len(), trials.iter().filter(|it| it.failed).count());
        let typical = Some(trials.remove(typical)).filter(Trial::is_telling)?;
        trials.retain(|trial| trial.could_show(&typical));
        let (counted, passes) = (trials.len() + 1, trials.iter().filter(|it| !it.failed).count());
        trials.retain(|trial| trial.is_like(&typical));
        trials.insert(0, typical);
        let is_ledge = trials.len() * 4 >= counted * 3 && passes * 8 <= counted;
        is_ledge.then_some(Self {
            direction,
            tried,
            failed,
            falls: trials,
            weight: 1,
            keys: Vec::new(),
        })
    }

    fn sites(&self) -> usize {
        BTreeSet::from_iter(self.falls.iter().map(|fall| fall.variant.site)).len()
    }

    fn is_two_sided(&self) -> bool {
        let side = |Trial { variant: Variant { from, to, .. }, .. }: &Trial| {
            (to.len(), to).cmp(&(from.len(), from))
        };
        [Ordering::Less, Ordering::Greater]
            .iter()
            .all(|it| self.falls.iter().any(|fall| side(fall) == *it))
    }
}
