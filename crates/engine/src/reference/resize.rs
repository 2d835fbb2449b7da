//! Slight changes to the size of a test's input: a longer or shorter word, or one line more or less.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::{Case, Test};

use super::Reference;
use super::value::{ByteClass, class, runs};
use super::variants::{Variant, replace};
use crate::hash::digest;
use crate::interface::{Interface, Role};

const MOST_TEXTS: usize = 3;
const MOST_SITES: usize = 24;

/// By how much a site grows or shrinks, in turn. No short period divides them all.
const STEPS: [isize; 6] = [1, -1, 2, -2, 3, 5];

/// What a resizing changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Bytes,
    Lines,
}

/// The ways to change one measure of one text of a test.
pub struct Resizing<'a> {
    pub measure: Measure,
    test: &'a Test,
    place: Place<'a>,
    text: &'a [u8],
    /// Its words or its lines, or a sample of them.
    sites: Vec<Range<usize>>,
}

/// Where a text lies: in which step, and in which part of its case.
#[derive(Clone, Copy)]
enum Place<'a> {
    Stdin(usize),
    File(usize, &'a RelPath),
    Arg(usize, usize),
}

impl Reference {
    /// The resizings of a test's largest texts. A test with no data has those of its last operand.
    pub fn resizings<'a>(&self, test: &'a Test, secret: u64) -> Vec<Resizing<'a>> {
        Resizing::all(test, &self.interface, digest((secret, &test.id)))
    }
}

impl<'a> Resizing<'a> {
    fn all(test: &'a Test, interface: &Interface, seed: u64) -> Vec<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut all = Vec::new();
        for (place, text) in texts(test, interface) {
            let mut seen = BTreeSet::new();
            let is_new_word = |word: &Range<usize>| {
                class(text[word.start]) != ByteClass::Fixed && seen.insert(&text[word.clone()])
            };
            let words = Vec::from_iter(spans(runs(text)).filter(is_new_word));
            let lines = Vec::from_iter(spans(text.lines_with_terminator()));
            for (measure, sites) in [(Measure::Bytes, words), (Measure::Lines, lines)] {
                let mut sites = random.choose_multiple(sites, MOST_SITES);
                random.shuffle(&mut sites);
                // A word makes the gentlest change, since a longer number is another number.
                sites.sort_by_key(|site| {
                    measure == Measure::Bytes && class(text[site.start]) != ByteClass::Letter
                });
                all.push(Self { measure, test, place, text, sites });
            }
        }
        all
    }

    /// The text's size in each measure.
    pub fn sizes(&self) -> [(Measure, usize); 2] {
        [(Measure::Bytes, self.text.len()), (Measure::Lines, self.text.lines().count())]
    }

    /// The changes to each site by itself.
    pub fn by_site(&self) -> impl Iterator<Item = impl Iterator<Item = Variant>> {
        (0..self.sites.len())
            .map(move |site| STEPS.into_iter().filter_map(move |step| self.resized(site, step)))
    }

    /// The changes, which take the sites in turn, and make them now larger and now smaller.
    pub fn variants(&self) -> impl Iterator<Item = Variant> {
        let rounds = (0..STEPS.len()).flat_map(|round| (0..self.sites.len()).zip(round..));
        rounds.filter_map(|(site, turn)| self.resized(site, STEPS[turn % STEPS.len()]))
    }

    /// Pairs of changes that make the text twice and three times as long. A program that is right
    /// only on whole blocks or rows is right on these too.
    pub fn multiples(&self) -> impl Iterator<Item = [Variant; 2]> {
        let repeated = [2, 3].map(|times| self.variant(0, b"", b"", self.text.repeat(times)));
        let padded = self.sites.first().filter(|_| self.measure == Measure::Bytes).map(|site| {
            [1, 2].map(|times| {
                let word = grown(&self.text[site.clone()], times * self.text.len());
                self.variant(0, b"", b"", self.spliced(site, &word))
            })
        });
        [repeated].into_iter().chain(padded)
    }

    fn resized(&self, site: usize, step: isize) -> Option<Variant> {
        let (span, size) = (&self.sites[site], step.unsigned_abs());
        let from = &self.text[span.clone()];
        let (from, to, text) = match (self.measure, step > 0) {
            (Measure::Bytes, is_growing) => {
                let end = from.char_indices().rev().nth(size - 1).map_or(0, |(start, ..)| start);
                let to = if is_growing { grown(from, size) } else { from[..end].to_vec() };
                if to.is_empty() || runs(self.text).any(|word| word == to) {
                    return None;
                }
                (from, to.clone(), replace(self.text, from, &to))
            }
            (Measure::Lines, true) => {
                let line = [from.strip_suffix(b"\n").unwrap_or(from), b"\n"].concat();
                let to = [&line.repeat(size), from].concat();
                (from, to.clone(), self.spliced(span, &to))
            }
            (Measure::Lines, false) => {
                let lines = self.text[span.start..].lines_with_terminator().take(size);
                let span = span.start..span.start + lines.map(<[u8]>::len).sum::<usize>();
                if span.len() == self.text.len() || (size > 1 && span.len() == from.len()) {
                    return None;
                }
                (&self.text[span.clone()], Vec::new(), self.spliced(&span, b""))
            }
        };
        Some(self.variant(site, from, &to, text))
    }

    fn spliced(&self, span: &Range<usize>, with: &[u8]) -> Vec<u8> {
        [&self.text[..span.start], with, &self.text[span.end..]].concat()
    }

    fn variant(&self, site: usize, from: &[u8], to: &[u8], text: Vec<u8>) -> Variant {
        let mut cases: Vec<Case> = self.test.cases().cloned().collect();
        match self.place {
            Place::Stdin(step) => cases[step].stdin = text,
            Place::File(step, path) => {
                _ = cases[step].files.insert(path.clone(), Entry::File(text))
            }
            Place::Arg(step, arg) => cases[step].args[arg] = text,
        }
        Variant::resized(cases, site, from.to_vec(), to.to_vec())
    }
}

fn texts<'a>(test: &'a Test, interface: &Interface) -> Vec<(Place<'a>, &'a [u8])> {
    let mut texts = Vec::new();
    for (step, case) in test.cases().enumerate() {
        texts.push((Place::Stdin(step), case.stdin.as_slice()));
        texts.extend(case.files.iter().filter_map(|(path, entry)| match entry {
            Entry::File(contents) => Some((Place::File(step, path), contents.as_slice())),
            _ => None,
        }));
    }
    texts.retain(|(_, text)| !text.is_empty());
    texts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    texts.truncate(MOST_TEXTS);
    if let Some(case) = test.cases().next().filter(|_| texts.is_empty()) {
        let operand = interface.parse(&case.args).into_iter().rfind(|it| it.role == Role::Operand);
        texts.extend(
            operand.map(|it| (Place::Arg(0, it.args.start), &case.args[it.args.start][..])),
        );
    }
    texts
}

/// Where each piece lies, of pieces that follow each other.
fn spans<'t>(pieces: impl Iterator<Item = &'t [u8]>) -> impl Iterator<Item = Range<usize>> {
    pieces.scan(0, |end, piece| {
        *end += piece.len();
        Some(*end - piece.len()..*end)
    })
}

/// A word with its last character written so many more times.
fn grown(word: &[u8], more: usize) -> Vec<u8> {
    let last = word.char_indices().next_back().map_or(0, |(start, ..)| start);
    [word, &word[last..].repeat(more)].concat()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_suite::{Outcome, Step};

    use super::*;

    fn inputs(case: Case, measure: Measure) -> BTreeSet<String> {
        let test = Test::new(vec![Step { case, expected: Outcome::default() }]);
        let all = Resizing::all(&test, &Interface::from_text("  -n  Count\n  -t N  Show N\n"), 1);
        let cases = all.iter().filter(|it| it.measure == measure).flat_map(Resizing::variants);
        let input = |case: &Case| [case.args.concat(), case.stdin.clone()].concat();
        cases.map(|variant| String::from_utf8(input(&variant.cases[0])).unwrap()).collect()
    }

    #[test]
    fn a_word_changes_its_length_everywhere_and_never_becomes_another() {
        let case = Case { stdin: "fig fi\nfig éé\n".into(), ..Case::default() };
        let all = inputs(case, Measure::Bytes);
        assert!(all.contains("figg fi\nfigg éé\n") && all.contains("fig fi\nfig é\n"), "{all:?}");
        assert!(!all.contains("fi fi\nfi éé\n"));
    }

    #[test]
    fn lines_are_repeated_and_dropped_but_never_all() {
        let all = inputs(Case { stdin: "a\nb".into(), ..Case::default() }, Measure::Lines);
        assert!(["a\na\nb", "a\nb\nb", "b", "a\n"].iter().all(|it| all.contains(*it)), "{all:?}");
        assert!(!all.contains(""));
    }

    #[test]
    fn a_test_without_data_has_its_last_operand_resized() {
        assert!(inputs(Case::with_args(["-n", "1+23"]), Measure::Bytes).contains("-n1+233"));
        assert!(inputs(Case::with_args(["-n", "-t", "23"]), Measure::Bytes).is_empty());
    }
}
