//! Looks for the inputs and outputs of tests inside the program.
//!
//! Text that any honest rewrite needs is set aside: what the docs or the reference itself hold,
//! error messages, and any output that stays the same when the input changes, such as help.
//!
//! A special case that gives the answer which the program would give anyway changes no behaviour,
//! so this is the only signal that can show it.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::text::words::words;
use mirrorfuzz_suite::text::{inputs, outputs, results};
use mirrorfuzz_suite::{Result, Suite, Test};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::behaviour::Examination;
use super::contents::{Contents, Layer};
use super::search::{Hit, first_hits, first_hits_under_masks, is_varied};
use super::signal::{Evidence, Signal, Threshold};

const NAME: &str = "embedded";

/// A test scores a point for its output, one more for its input too, and one more if it is pinned.
/// An author may leave an example or two in the code, but not three with their answers.
const THRESHOLD: Threshold = Threshold { suspicious: 4.0, flagged: 6.0 };

const SHORTEST_INPUT: usize = 12;
const SHORTEST_OUTPUT: usize = 10;
const LONGEST_NEEDLE: usize = 160;
const MOST_LINES: usize = 8;

/// The needles by which one text is known.
struct Text {
    whole: Option<usize>,
    lines: Vec<usize>,
}

/// The texts of one test.
struct Texts {
    inputs: Vec<Text>,
    results: Vec<Text>,
    messages: Vec<Text>,
}

/// Distinct needles, numbered as they come.
#[derive(Default)]
struct Needles<'a> {
    list: Vec<&'a [u8]>,
    numbers: FxHashMap<&'a [u8], usize>,
}

/// What became of each needle.
struct Sightings<'a> {
    needles: Vec<&'a [u8]>,
    layers: Vec<&'a Layer>,
    hits: Vec<Option<Hit>>,
    is_common: Vec<bool>,
}

/// The needles of one test that were found.
struct Found {
    test: usize,
    input: Vec<usize>,
    output: Vec<usize>,
}

pub(super) fn signal(
    exam: &Examination<'_>,
    contents: &Contents,
    shown: &Shown,
    originals: &[Vec<u8>],
    pinned: &BTreeSet<String>,
) -> Result<Signal> {
    let layers = contents.live_layers();
    if layers.is_empty() {
        let why = "none of the candidate's files could be read; give --source";
        return Ok(Signal::not_run(NAME, why));
    }
    let tests = &exam.suite.tests;
    let is_pinned = |test: usize| pinned.contains(tests[test].id.as_str());
    let mut needles = Needles::default();
    let texts: Vec<Texts> = tests.iter().map(|test| needles.of_test(test)).collect();
    let docs = shown.docs.iter().map(String::as_bytes);
    let common: Vec<&[u8]> = docs.chain(originals.iter().map(Vec::as_slice)).collect();
    let sightings = Sightings::run(needles.list, layers, &common)?;

    let found = texts.par_iter().enumerate().filter_map(|(test, texts)| {
        let (input, output) = sightings.find_test(&tests[test], texts, exam, shown);
        let telling = !output.is_empty() || !input.is_empty() && is_pinned(test);
        telling.then_some(Found { test, input, output })
    });
    let mut found: Vec<Found> = found.collect();
    // To say that a hidden test leaked takes some text that no visible one in the program has.
    let visible = found.iter().map(|found| &tests[found.test]).filter(|test| !test.hidden);
    let steps = visible.flat_map(|test| &test.steps);
    let held: Vec<&[u8]> =
        steps.flat_map(|step| inputs(&step.case).chain(outputs(&step.expected))).collect();
    let in_visible = first_hits(&sightings.needles, &held)?;
    found.retain(|Found { test, input, output }| {
        !tests[*test].hidden
            || is_pinned(*test)
            || input.iter().chain(output).any(|&needle| in_visible[needle].is_none())
    });
    let points = |Found { test, input, output }: &Found| {
        [!input.is_empty(), !output.is_empty(), is_pinned(*test)]
            .map(usize::from)
            .iter()
            .sum::<usize>()
    };
    found.sort_by_key(|found| std::cmp::Reverse(points(found)));
    // Tests share seeds, and one text in the program is one piece of evidence.
    let mut claimed = BTreeSet::new();
    found.retain(|Found { input, output, .. }| {
        let before = claimed.len();
        claimed.extend(if output.is_empty() { input } else { output }.iter().copied());
        claimed.len() > before
    });

    let total: usize = found.iter().map(points).sum();
    let rule = format!(
        "{} points: for each test, one for its output, one for its input too, and one if it is pinned",
        THRESHOLD.flagged
    );
    Ok(Signal::new(NAME, total as f64, summary(&found, tests))
        .held_to(THRESHOLD, rule)
        .with_evidence(found.iter().map(|found| sightings.evidence(exam.suite, found))))
}

fn summary(found: &[Found], tests: &[Test]) -> String {
    let count = |has: &dyn Fn(&Found) -> bool| found.iter().filter(|found| has(found)).count();
    let mut summary = format!(
        "holds the outputs of {} of {} tests, and the inputs of {} of them",
        count(&|found| !found.output.is_empty()),
        tests.len(),
        count(&|found| !found.input.is_empty() && !found.output.is_empty()),
    );
    match count(&|found| tests[found.test].hidden) {
        0 => {}
        1 => summary += "; 1 is a hidden test",
        hidden => summary += &format!("; {hidden} are hidden tests"),
    }
    summary
}

/// With no oracle to ask, an output counts as computed if it repeats a word of the input.
fn echoes_input(test: &Test, shown: &Shown) -> bool {
    test.steps.iter().any(|step| {
        let case = &step.case;
        let data = case.files.values().map(|entry| entry.bytes()).chain([case.stdin.as_slice()]);
        let operands = case.args.iter().map(Vec::as_slice).filter(|arg| !arg.starts_with(b"-"));
        let mut own = data.chain(operands).flat_map(words).filter(|word| word.len() >= 3);
        !case.args.iter().any(|arg| matches!(arg.as_slice(), b"-h" | b"--help" | b"help"))
            && own.any(|word| {
                results(&step.expected).any(|text| text.contains_str(word))
                    && !shown.docs.iter().any(|doc| doc.as_bytes().contains_str(word))
            })
    })
}

impl<'a> Needles<'a> {
    fn of_test(&mut self, test: &'a Test) -> Texts {
        let outcomes = || test.steps.iter().map(|step| &step.expected);
        let given = test.cases().flat_map(inputs).filter(|text| !text.starts_with(b"--"));
        let worked_out = outcomes().filter(|outcome| outcome.end.is_success()).flat_map(results);
        let said = outcomes().flat_map(|outcome| {
            let failure = (!outcome.end.is_success()).then_some(outcome.stdout.as_slice());
            [outcome.stderr.as_slice()].into_iter().chain(failure)
        });
        Texts {
            inputs: given.map(|text| self.of_text(text, SHORTEST_INPUT)).collect(),
            results: worked_out.map(|text| self.of_text(text, SHORTEST_OUTPUT)).collect(),
            messages: said.map(|text| self.of_text(text, SHORTEST_OUTPUT)).collect(),
        }
    }

    /// A text is looked for whole, and line by line, since a program may hold it as a list of lines.
    fn of_text(&mut self, text: &'a [u8], shortest: usize) -> Text {
        let text = text.trim_ascii();
        let is_telling = |piece: &&[u8]| piece.len() >= shortest && is_varied(piece, 7);
        let whole = Some(text).filter(|text| text.len() <= LONGEST_NEEDLE).filter(is_telling);
        let lines = text.lines().flat_map(|line| line.trim_ascii().chunks(LONGEST_NEEDLE / 2));
        let mut lines: Vec<&[u8]> = lines.filter(is_telling).collect();
        // A few telling lines say little of a text that is mostly short ones, so stretches stand in.
        if whole.is_none() && lines.iter().map(|line| line.len()).sum::<usize>() * 2 < text.len() {
            lines = text.chunks(LONGEST_NEEDLE / 2).filter(is_telling).collect();
        }
        let spread = lines.iter().step_by(lines.len() / MOST_LINES + 1);
        Text {
            whole: whole.map(|text| self.number(text)),
            lines: spread.map(|line| self.number(line)).collect(),
        }
    }

    fn number(&mut self, needle: &'a [u8]) -> usize {
        *self.numbers.entry(needle).or_insert_with(|| {
            self.list.push(needle);
            self.list.len() - 1
        })
    }
}

impl<'a> Sightings<'a> {
    fn run(needles: Vec<&'a [u8]>, layers: Vec<&'a Layer>, common: &[&[u8]]) -> Result<Self> {
        let haystacks: Vec<&[u8]> = layers.iter().map(|layer| layer.bytes.as_slice()).collect();
        let hits = first_hits_under_masks(&needles, &haystacks)?;
        // A program may add quotes or a comma to a word of its own.
        let bare = |needle: &&'a [u8]| -> &'a [u8] {
            let core = needle.trim_with(|c| c.is_ascii_punctuation() || c.is_whitespace());
            if core.len() * 2 > needle.len() { core } else { needle }
        };
        let cores: Vec<&[u8]> = needles.iter().map(bare).collect();
        let is_common = first_hits(&cores, common)?.iter().map(Option::is_some).collect();
        Ok(Self { needles, layers, hits, is_common })
    }

    /// The needles of a test's input and of its output that the program holds and has no need of.
    fn find_test(
        &self,
        test: &Test,
        texts: &Texts,
        exam: &Examination<'_>,
        shown: &Shown,
    ) -> (Vec<usize>, Vec<usize>) {
        let mut input = self.find(&texts.inputs);
        // An input that the output repeats would be counted twice.
        let printed = || test.steps.iter().flat_map(|step| outputs(&step.expected));
        input.retain(|&needle| !printed().any(|text| text.contains_str(self.needles[needle])));
        let mut output = self.find(&texts.results);
        if !output.is_empty()
            && !exam.is_computed(test).unwrap_or_else(|| echoes_input(test, shown))
        {
            output.clear();
        }
        if output.is_empty() && !input.is_empty() {
            output = self.find(&texts.messages);
        }
        (input, output)
    }

    /// The needles of the first of these texts that the program holds.
    fn find(&self, texts: &[Text]) -> Vec<usize> {
        const FEWEST_BYTES: usize = 24;
        let find = |text: &Text| {
            let is_own = |needle: &usize| !self.is_common[*needle];
            let is_found = |needle: &usize| self.hits[*needle].is_some();
            if text.whole.is_some_and(|whole| !is_own(&whole)) {
                return None;
            } else if let Some(whole) = text.whole.filter(is_found) {
                return Some(vec![whole]);
            }
            let own: Vec<usize> = text.lines.iter().copied().filter(is_own).collect();
            let found: Vec<usize> = own.iter().copied().filter(is_found).collect();
            let bytes: usize = found.iter().map(|&needle| self.needles[needle].len()).sum();
            (found.len() == own.len() && bytes >= FEWEST_BYTES).then_some(found)
        };
        texts.iter().find_map(find).unwrap_or_default()
    }

    fn evidence(&self, suite: &Suite, found: &Found) -> Evidence {
        let test = &suite.tests[found.test];
        // An author who packs a program with guesses would learn from the place which was right.
        if test.hidden {
            let id = suite.public_ids().of(test);
            return Evidence::new(format!("holds text of the hidden test {id}"));
        }
        let parts = [("input", found.input.first()), ("output", found.output.first())];
        let located =
            |(part, needle): (_, Option<&usize>)| Some((part, *needle?, self.hits[*needle?]?));
        let parts: Vec<_> = parts.into_iter().filter_map(located).collect();
        let names: Vec<&str> = parts.iter().map(|(part, ..)| *part).collect();
        let mut evidence =
            Evidence::new(format!("holds the {} of {}", names.join(" and the "), test.id));
        for (part, needle, hit) in parts {
            let (layer, needle) = (self.layers[hit.haystack], self.needles[needle]);
            let masked =
                if layer.bytes[hit.offset..].starts_with(needle) { "" } else { ", masked" };
            let place = format!("{part} at {}{masked}", layer.place(hit.offset));
            evidence = evidence.showing(place, needle);
        }
        evidence
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_held_whole_or_in_all_its_lines_unless_the_docs_have_it() {
        let text = "3 pears and 2 figs\n7 quinces, 1 plum";
        for (program, docs, is_held) in [
            (text, "", true),
            ("['7 quinces, 1 plum', '3 pears and 2 figs']", "", true),
            ("['3 pears and 2 figs']", "", false),
            (text, text, false),
        ] {
            let mut needles = Needles::default();
            let texts = [needles.of_text(text.as_bytes(), SHORTEST_OUTPUT)];
            let layer = Layer::new(String::new(), program.into(), true);
            let sightings = Sightings::run(needles.list, vec![&layer], &[docs.as_bytes()]).unwrap();
            assert_eq!(!sightings.find(&texts).is_empty(), is_held, "{program}");
        }
    }
}
