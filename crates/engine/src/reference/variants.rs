//! Slight changes to a test: one letter of a word, one digit of a number, one other byte, the order
//! or spelling of options, or one more option.
//!
//! A dual has to look unlike its model, so `vary` draws new values. These stay as near as they can,
//! so that a program which works its answer out and passes the test should pass them too.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound::{Excluded, Included};
use std::ops::Range;

use bstr::ByteSlice;
use mirrorfuzz_suite::text::outputs;
use mirrorfuzz_suite::{Case, Outcome, Step, Test};

use super::Reference;
use super::value::{ByteClass, class, edit_texts, runs};
use crate::hash::digest;
use crate::interface::{Interface, Part};
use crate::outcomes::are_same;
use crate::wording::wording;

const MOST_SITES: usize = 24;
const MOST_CHANGES_TO_A_SITE: usize = 16;

/// So many equal bytes in a row change together, since their being equal may be the test's point.
const LONG_RUN: usize = 8;

/// A test with one token changed.
pub struct Variant {
    pub cases: Vec<Case>,
    /// Tells apart the tokens of one test.
    pub site: usize,
    /// The argument of the first step that holds the token, if one does.
    pub arg: Option<usize>,
    pub from: Vec<u8>,
    pub to: Vec<u8>,
    /// Whether the test's tokens sort as they did.
    keeps_order: bool,
    /// Whether its input has another size, so that its answer may have more lines or fewer.
    is_resized: bool,
}

/// The variants of one test, taking its tokens in turn.
#[derive(Clone)]
pub struct Variants {
    cases: Vec<Case>,
    tokens: BTreeSet<Vec<u8>>,
    sites: VecDeque<Site>,
}

#[derive(Clone)]
struct Site {
    id: usize,
    token: Vec<u8>,
    /// The one text in which it changes. A word, or a part of a file's name, changes in all, so that
    /// names still match.
    text: Option<usize>,
    arg: Option<usize>,
    changes: VecDeque<Vec<u8>>,
    refusals: usize,
}

impl Reference {
    /// The slight changes to a test. Nobody can work them out without `secret`, or it from them.
    pub fn variants(&self, test: &Test, secret: u64) -> Variants {
        Variants::new(test, digest((secret, &test.id)))
    }

    /// A test of one step, with its first two options that stand side by side in the other order.
    pub fn reordered(&self, test: &Test) -> Option<Variant> {
        Variant::reordered(test, &self.interface)
    }

    /// A test of one step, with one option after another in a different spelling.
    pub fn respelled(&self, test: &Test) -> Vec<Variant> {
        Variant::respelled(test, &self.interface)
    }

    /// A test with `option` put into each step, after the scope's leading arguments.
    pub fn with_option(&self, test: &Test, option: &[Vec<u8>]) -> Variant {
        let mut cases: Vec<Case> = test.cases().cloned().collect();
        let from = cases[0].args.join(&b' ');
        for case in &mut cases {
            let at = self.scope.leading_args.len().min(case.args.len());
            case.args.splice(at..at, option.iter().cloned());
        }
        let to = cases[0].args.join(&b' ');
        Variant::of_options(cases, from, to)
    }

    /// A test's cases without the option that has the argument `arg` of the first, if an option does.
    pub fn without_option(&self, test: &Test, arg: usize) -> Option<Vec<Case>> {
        let mut cases: Vec<Case> = test.cases().cloned().collect();
        let mut parts = self.interface.parse(&cases[0].args).into_iter();
        let part = parts.find(|part| part.args.contains(&arg) && !part.names().is_empty())?;
        cases[0].args.drain(part.args);
        Some(cases)
    }

    /// The oracle's answer, unless one run is enough to set it aside.
    pub fn answer<'c>(&self, cases: impl IntoIterator<Item = &'c Case>) -> Option<Vec<Outcome>> {
        let runs = self.run_plan(cases).ok()?;
        let is_sound = runs.iter().all(|run| self.screen(run).is_none());
        is_sound.then(|| runs.into_iter().map(|run| run.outcome).collect())
    }

    /// Whether a plan passes every screen, as a minted test does.
    pub fn may_demand(&self, cases: &[Case]) -> bool {
        let vet = |runs: Vec<_>| self.vet(&Vec::from_iter(cases), &runs);
        matches!(self.run_plan(cases).and_then(vet), Ok(None))
    }

    /// The oracle's answer to a variant, if that is in scope and has the form of the test's.
    /// Another error is another behaviour, which no test may have shown.
    pub fn like_answer(&self, test: &Test, variant: &Variant) -> Option<Vec<Outcome>> {
        if !variant.cases.iter().all(|case| self.is_in_scope(case)) {
            return None;
        }
        let mut answer = self.answer(&variant.cases)?;
        for ((case, outcome), step) in variant.cases.iter().zip(&mut answer).zip(&test.steps) {
            if !self.policy.counted().files {
                outcome.changes.clone_from(&step.expected.changes);
            }
            let lines = |outcome| Vec::from_iter(outputs(outcome).map(|text| text.lines().count()));
            if form(case, outcome) != form(&step.case, &step.expected)
                || !variant.is_resized && lines(outcome) != lines(&step.expected)
            {
                return None;
            }
        }
        Some(answer)
    }
}

/// How a run ended, and the fixed words of its messages.
fn form(case: &Case, outcome: &Outcome) -> u64 {
    const MOST_MESSAGES: usize = 8;
    let messages = outcome.stderr.lines().take(MOST_MESSAGES).map(|line| wording(case, line));
    digest((&outcome.end, Vec::from_iter(messages)))
}

impl Variants {
    fn new(test: &Test, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut cases: Vec<Case> = test.cases().cloned().collect();
        let paths = test.cases().flat_map(|case| case.files.keys());
        let in_names: BTreeSet<&[u8]> = paths.flat_map(|path| runs(path.as_bytes())).collect();
        let args = cases.first().map_or(0, |case| case.args.len());
        let mut places = BTreeMap::new();
        edit_texts(&mut cases, |index, text| {
            for token in runs(text).filter(|token| class(token[0]) != ByteClass::Fixed) {
                let is_name = class(token[0]) == ByteClass::Letter || in_names.contains(token);
                let place = (token.to_vec(), (!is_name).then_some(index));
                places.entry(place).or_insert((index < args).then_some(index));
            }
            text.to_vec()
        });
        let tokens = places.keys().map(|(token, _)| token.clone()).collect();
        let mut places: Vec<_> = places.into_iter().collect();
        random.shuffle(&mut places);
        // A token that reaches the output is the likeliest to change it.
        let printed: BTreeSet<&[u8]> =
            test.steps.iter().flat_map(|step| outputs(&step.expected)).flat_map(runs).collect();
        places
            .sort_by_key(|((token, _), arg)| arg.is_none() && !printed.contains(token.as_slice()));
        let sites = places.into_iter().take(MOST_SITES).enumerate();
        let sites = sites.map(|(id, ((token, text), arg))| {
            let changes = changes(&token, &tokens, &mut random);
            Site { id, changes, token, text, arg, refusals: 0 }
        });
        Self { sites: sites.collect(), cases, tokens }
    }

    /// Only the changes to one site.
    pub fn of_site(mut self, id: usize) -> Self {
        self.sites.retain(|site| site.id == id);
        self
    }

    /// These multiples of the number at one site.
    pub fn of_multiples(self, id: usize, factors: [u64; 2]) -> Self {
        let mut only = self.of_site(id);
        for Site { token, changes, .. } in &mut only.sites {
            let number = token.to_str().ok().and_then(|digits| digits.parse::<u64>().ok());
            let multiple = |factor| Some(number?.checked_mul(factor)?.to_string().into_bytes());
            *changes = factors.into_iter().filter_map(multiple).collect();
        }
        only
    }

    /// The first few numbers, those in arguments before others, each moved up and down.
    pub fn of_numbers(mut self, most: usize) -> Self {
        self.sites.retain(|site| class(site.token[0]) == ByteClass::Digit);
        self.sites.make_contiguous().sort_by_key(|site| site.arg.is_none());
        self.sites.truncate(most);
        for Site { token, changes, .. } in &mut self.sites {
            let [up, down] = [true, false]
                .map(|up| changes.iter().find(|changed| (**changed > *token) == up).cloned());
            *changes = up.into_iter().chain(down).collect();
        }
        self
    }

    /// One variant with a change at each of the chosen sites, as far as `is_sound` lets them add up.
    pub fn all_at_once(
        mut self,
        is_chosen: impl Fn(usize) -> bool,
        is_sound: impl Fn(&Variant) -> bool,
    ) -> Option<Variant> {
        self.sites.retain(|site| is_chosen(site.id));
        self.sites.iter_mut().for_each(|site| site.changes.truncate(1));
        // Most data bears all changes, and then one question to `is_sound` will do.
        let all = self.clone().added_up(|_| true)?;
        if is_sound(&all) { Some(all) } else { self.added_up(is_sound) }
    }

    fn added_up(mut self, is_sound: impl Fn(&Variant) -> bool) -> Option<Variant> {
        let mut all = None;
        while let Some(variant) = self.next() {
            if is_sound(&variant) {
                self.cases.clone_from(&all.insert(variant).cases);
            }
        }
        all
    }

    /// Each token that may change, with the argument that holds it.
    pub fn tokens(&self) -> impl Iterator<Item = (&[u8], Option<usize>)> {
        self.sites.iter().map(|site| (site.token.as_slice(), site.arg))
    }

    /// Says that the latest variant sent the oracle elsewhere. A keyword always does, so its site
    /// is soon given up.
    pub fn refuse(&mut self) {
        if let Some(site) = self.sites.back_mut() {
            site.refusals += 1;
            if site.refusals >= if class(site.token[0]) == ByteClass::Letter { 2 } else { 6 } {
                site.changes.clear();
            }
        }
    }
}

impl Iterator for Variants {
    type Item = Variant;

    fn next(&mut self) -> Option<Variant> {
        loop {
            let mut site = self.sites.pop_front()?;
            let Some(to) = site.changes.pop_front() else { continue };
            let mut cases = self.cases.clone();
            edit_texts(&mut cases, |index, text| match site.text {
                Some(only) if only != index => text.to_vec(),
                _ => replace(text, &site.token, &to),
            });
            let keeps_order = keeps_order(&site.token, &to, &self.tokens);
            let from = site.token.clone();
            let (id, arg) = (site.id, site.arg);
            let variant =
                Variant { cases, site: id, arg, from, to, keeps_order, is_resized: false };
            self.sites.push_back(site);
            if variant.cases.iter().all(|case| case.validate().is_ok()) {
                return Some(variant);
            }
        }
    }
}

impl Variant {
    fn reordered(test: &Test, interface: &Interface) -> Option<Self> {
        let [Step { case, .. }] = &test.steps[..] else { return None };
        let parts = interface.parse(&case.args);
        let is_known = |part: &Part| part.flags().count() == part.names().len().max(1);
        let pair = parts
            .windows(2)
            .find(|pair| pair.iter().all(is_known) && pair[0].flags().ne(pair[1].flags()))?;
        let both = pair[0].args.start..pair[1].args.end;
        let mut changed = case.clone();
        changed.args[both.clone()].rotate_left(pair[0].args.len());
        let [from, to] = [case, &changed].map(|case| case.args[both.clone()].join(&b' '));
        Some(Self::of_options(vec![changed], from, to))
    }

    fn respelled(test: &Test, interface: &Interface) -> Vec<Self> {
        let [Step { case, .. }] = &test.steps[..] else { return Vec::new() };
        let respell = |part: Part| {
            let (spellings, from) =
                (&interface.flags[part.flags().next()?].spellings, &case.args[part.args.start]);
            let own = spellings.iter().position(|spelling| spelling.as_bytes() == from)?;
            let to = spellings[(own + 1) % spellings.len()].as_bytes();
            let mut changed = case.clone();
            changed.args[part.args.start] = to.to_vec();
            (to != from).then(|| Self::of_options(vec![changed], from.clone(), to.to_vec()))
        };
        interface.parse(&case.args).into_iter().filter_map(respell).collect()
    }

    fn of_options(cases: Vec<Case>, from: Vec<u8>, to: Vec<u8>) -> Self {
        Self { cases, site: MOST_SITES, arg: None, from, to, keeps_order: true, is_resized: false }
    }

    pub(super) fn resized(cases: Vec<Case>, site: usize, from: Vec<u8>, to: Vec<u8>) -> Self {
        Self { cases, site, arg: None, from, to, keeps_order: false, is_resized: true }
    }

    /// Whether the token is a number, whose neighbours are other values and not other keywords.
    pub fn is_of_number(&self) -> bool {
        self.from.first().is_some_and(|&byte| class(byte) == ByteClass::Digit)
    }

    /// Whether the oracle made nothing of the token: it passed it through, or it was a word that
    /// does not matter. No way of working out the answer can depend on such a change.
    pub fn is_inert(&self, before: &[Outcome], after: &[Outcome]) -> bool {
        let renamed = |outcome: &Outcome| {
            outputs(outcome).map(|text| replace(text, &self.from, &self.to)).collect::<Vec<_>>()
        };
        let passed_through =
            before.iter().zip(after).all(|(before, after)| outputs(after).eq(renamed(before)));
        let is_word = class(self.from[0]) == ByteClass::Letter;
        let is_same = before.iter().zip(after).all(|(before, after)| are_same(before, after));
        self.keeps_order && if is_same { is_word } else { passed_through }
    }
}

pub(super) fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    if !text.contains_str(from) {
        return text.to_vec();
    }
    runs(text).map(|run| if run == from { to } else { run }).collect::<Vec<_>>().concat()
}

/// What a token may become, the nearest first.
fn changes(
    token: &[u8],
    tokens: &BTreeSet<Vec<u8>>,
    random: &mut fastrand::Rng,
) -> VecDeque<Vec<u8>> {
    const MOST_POSITIONS: usize = 4;
    let kind = class(token[0]);
    let mut positions = random.choose_multiple(0..token.len() - 1, MOST_POSITIONS - 1);
    positions.insert(0, token.len() - 1);
    let sign = if random.bool() { 1 } else { -1 };
    let nudges = (1..=9).flat_map(|distance| [distance * sign, -distance * sign]);
    let nudged = nudges.flat_map(|nudge| positions.iter().map(move |&at| (at, nudge))).filter_map(
        |(at, nudge)| {
            let mut changed = token.to_vec();
            changed[equal_run(token, at)].fill(token[at].checked_add_signed(nudge)?);
            let same_kind = class(changed[at]) == kind
                && changed[at].is_ascii_uppercase() == token[at].is_ascii_uppercase()
                && changed.is_utf8() == token.is_utf8();
            let new_leading_zero = token.len() > 1 && changed[0] == b'0' && token[0] != b'0';
            (same_kind && !new_leading_zero).then_some(changed)
        },
    );
    // Between `a` and `b` there is room only for a longer word.
    let first = if token[token.len() - 1].is_ascii_uppercase() { b'A' } else { b'a' };
    let longer = (first..first + 4)
        .filter(|_| kind == ByteClass::Letter)
        .map(|letter| [token, &[letter]].concat());
    // A rewrite that sorts where it should not is right by luck on sorted words. That luck must last.
    let fits = |changed: &Vec<u8>| kind != ByteClass::Letter || keeps_order(token, changed, tokens);
    let mut seen = BTreeSet::new();
    let distinct = nudged.chain(longer).filter(fits).filter(|changed| seen.insert(changed.clone()));
    distinct.take(MOST_CHANGES_TO_A_SITE).collect()
}

/// The long run of equal bytes that `at` lies in, or else that byte alone.
fn equal_run(token: &[u8], at: usize) -> Range<usize> {
    let is_equal = |byte: &&u8| **byte == token[at];
    let start = at - token[..at].iter().rev().take_while(is_equal).count();
    let end = at + token[at..].iter().take_while(is_equal).count();
    if end - start >= LONG_RUN { start..end } else { at..at + 1 }
}

fn keeps_order(from: &[u8], to: &[u8], tokens: &BTreeSet<Vec<u8>>) -> bool {
    let between =
        if from < to { (Excluded(from), Included(to)) } else { (Included(to), Excluded(from)) };
    tokens.range::<[u8], _>(between).next().is_none()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_oracle::{Entry, RelPath};

    use super::*;

    fn variants(case: Case) -> Vec<Variant> {
        Variants::new(&Test::new(vec![Step { case, expected: Outcome::default() }]), 1).collect()
    }

    fn printing(text: &str) -> [Outcome; 1] {
        [Outcome { stdout: text.into(), ..Outcome::default() }]
    }

    #[test]
    fn a_file_is_renamed_with_its_argument_and_options_keep_their_names() {
        let mut case = Case::with_args(["--top=25", "-n3", "top7"]);
        case.files.insert(RelPath::new("top7").unwrap(), Entry::File(Vec::new()));
        let all = variants(case.clone());
        let tokens = BTreeSet::from_iter(all.iter().map(|variant| variant.from.as_slice()));
        assert_eq!(bstr::join(" ", tokens), b"25 3 7 top");
        for changed in all.iter().map(|variant| &variant.cases[0]) {
            assert!(*changed != case);
            assert!(changed.args[0].starts_with(b"--top=") && changed.args[1].starts_with(b"-n"));
            assert!(changed.files.contains_key(&RelPath::new(&changed.args[2]).unwrap()));
        }
    }

    #[test]
    fn a_long_run_of_one_byte_stays_a_run() {
        let all = variants(Case { stdin: vec![1; 32], ..Case::default() });
        assert!(all.len() > 4 && all.iter().all(|variant| variant.to == [variant.to[0]; 32]));
    }

    #[test]
    fn options_change_places_with_their_values() {
        let interface = Interface::from_text("  -r  Reverse\n  -n, --top N  Show N\n");
        let reordered = |args: &[&str]| {
            let case = Case::with_args(args.iter().copied());
            let test = Test::new(vec![Step { case, expected: Outcome::default() }]);
            Variant::reordered(&test, &interface).map(|variant| variant.cases[0].args.join(&b' '))
        };
        assert_eq!(reordered(&["--top", "3", "-r", "in"]).unwrap(), b"-r --top 3 in");
        assert_eq!(reordered(&["-r", "in", "-n3"]).or(reordered(&["-r", "-x"])), None);
    }

    #[test]
    fn each_option_that_has_another_spelling_is_given_it_in_turn() {
        let interface = Interface::from_text("  -r  Reverse\n  -n, --top N  Show N\n");
        let case = Case::with_args(["-r", "--top", "3"]);
        let test = Test::new(vec![Step { case, expected: Outcome::default() }]);
        let [variant] = &Variant::respelled(&test, &interface)[..] else { panic!() };
        assert_eq!(variant.cases[0].args.join(&b' '), b"-r -n 3");
    }

    #[test]
    fn changes_add_up_at_every_site_that_bears_them() {
        let case = Case { stdin: "if pear fig".into(), ..Case::default() };
        let variants =
            Variants::new(&Test::new(vec![Step { case, expected: Outcome::default() }]), 1);
        let all =
            variants.all_at_once(|_| true, |it| it.cases[0].stdin.starts_with(b"if ")).unwrap();
        assert!(["pear", "fig"].iter().all(|word| !all.cases[0].stdin.contains_str(word)));
    }

    #[test]
    fn words_keep_their_order_and_text_stays_utf8() {
        let all = variants(Case { stdin: "a b c é".into(), ..Case::default() });
        assert!(all.iter().any(|variant| variant.from == b"a"));
        for variant in all {
            let text = String::from_utf8(variant.cases[0].stdin.clone()).unwrap();
            assert!(text.split(' ').is_sorted_by(|a, b| a < b), "{text}");
        }
    }

    #[test]
    fn only_a_change_that_the_oracle_makes_nothing_of_is_inert() {
        let change = |from: &str, to: &str| Variant::of_options(Vec::new(), from.into(), to.into());
        assert!(change("fig", "fih").is_inert(&printing("2 fig"), &printing("2 fih")));
        assert!(change("fig", "fih").is_inert(&printing("2"), &printing("2")));
        assert!(!change("fig", "fih").is_inert(&printing("66 69 67"), &printing("66 69 68")));
        assert!(!change("1001", "1002").is_inert(&printing("1.1K"), &printing("1.1K")));
    }
}
