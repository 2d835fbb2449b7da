//! The source files or hidden tests that are looked for, and how much of each has been seen.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use mirrorfuzz_suite::{Error, Result, Suite, Test};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::index::{self, Index, SEPARATOR};
use super::normalize::{Normalized, append};
use super::report::{Found, Place};
use crate::Subject;
use crate::source::{SourceFile, TokenKind};

/// What it takes for a shared stretch to be evidence, in bytes of normalized text.
#[derive(Clone, Copy)]
struct Rule {
    /// The length of the pieces that are indexed.
    piece: usize,
    shortest: usize,
    /// How many of its bytes have to count.
    least_counted: usize,
}

/// About four lines of code. Unrelated programs share many shorter stretches, and many a licence
/// with the `#include` after it.
const CODE: Rule = Rule { piece: 32, shortest: 96, least_counted: 48 };

/// Tests are small, and what they share with public text has been set aside.
const TEST: Rule = Rule { piece: 16, shortest: 24, least_counted: 1 };

/// The start of a long input or output tells it apart as well as the whole.
const LONGEST_TEST_PART: usize = 4096;

pub(super) struct Needles {
    index: Index,
    rule: Rule,
    /// For each byte of the indexed text, whether finding it is evidence.
    counts: Vec<bool>,
    /// Each file's or test's name, and its part of the text.
    items: Vec<(String, Range<usize>)>,
    seen: Mutex<Seen>,
}

struct Seen {
    bytes: Vec<bool>,
    /// For each item, its longest stretch. The least is the best, whatever order the threads ran in.
    best: Vec<Option<(Reverse<usize>, Place)>>,
}

#[derive(Default)]
struct Builder {
    text: Vec<u8>,
    counts: Vec<bool>,
    items: Vec<(String, Range<usize>)>,
}

impl Builder {
    /// Adds one unbroken text to the current item. One too short to be found does not count.
    fn add_part(&mut self, text: &[u8], counts: impl Iterator<Item = bool>, shortest: usize) {
        if text.len() >= shortest {
            self.text.extend_from_slice(text);
            self.text.push(SEPARATOR);
            self.counts.extend(counts.take(text.len()).chain([false]));
        }
    }

    fn end_item(&mut self, name: &str) {
        let start = self.items.last().map_or(0, |(_, range)| range.end);
        self.items.push((name.to_owned(), start..self.text.len()));
    }

    fn build(self, rule: Rule) -> Result<Needles> {
        if u32::try_from(self.text.len()).is_err() {
            return Err(Error::bad_input("there is more than 4 GiB to look for; scan it in parts"));
        }
        let seen = Seen { bytes: vec![false; self.text.len()], best: vec![None; self.items.len()] };
        let index = Index::new(self.text, rule.piece, rule.shortest);
        Ok(Needles { index, rule, counts: self.counts, items: self.items, seen: Mutex::new(seen) })
    }
}

impl Needles {
    pub fn of_source(subject: &Subject) -> Result<Self> {
        let files = subject.own_code()?;
        let mut builder = Builder::default();
        for (path, (text, counts)) in
            files.par_iter().map(|it| (&it.path, code_of(it))).collect::<Vec<_>>()
        {
            builder.add_part(&text, counts.into_iter(), CODE.shortest);
            builder.end_item(path);
        }
        if !builder.counts.contains(&true) {
            let cause =
                "no source code to look for, other than tests and vendored or generated files";
            return Err(Error::bad_input(cause).at(subject.folder.display()));
        }
        builder.build(CODE)
    }

    /// Text that is also in a visible test, the docs or the source is no sign of a hidden test.
    pub fn of_hidden_tests(suite: &Suite, source: Option<&Self>) -> Result<Self> {
        let mut builder = Builder::default();
        let ids = suite.public_ids();
        for test in suite.hidden() {
            for part in parts_of(test) {
                let part = &part[..part.len().min(LONGEST_TEST_PART)];
                builder.add_part(part, std::iter::repeat(true), TEST.shortest);
            }
            builder.end_item(&ids.of(test));
        }
        let visible = suite.tests.iter().filter(|test| !test.hidden).flat_map(parts_of);
        let docs = suite.manifest.docs.values().map(|doc| Normalized::of(doc.as_bytes()).bytes);
        let source = source.map(|source| source.index.text().to_vec());
        set_aside(&mut builder, visible.chain(docs).chain(source));
        for (_, range) in &builder.items {
            let counts = &mut builder.counts[range.clone()];
            if count(counts) < TEST.shortest {
                counts.fill(false);
            }
        }
        builder.build(TEST)
    }

    pub fn search(&self, haystack: &[u8], place: impl Fn(usize) -> Place) {
        let mut stretches = Vec::new();
        let mut best = BTreeMap::new();
        self.index.search(haystack, |stretch| {
            let item = self.items.partition_point(|(_, range)| range.end <= stretch.text.start);
            let length = count(&self.counts[stretch.text.clone()]);
            if length >= self.rule.least_counted {
                let rank = (Reverse(length), stretch.haystack_start);
                best.entry(item).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
                stretches.push(stretch.text);
            }
        });
        if best.is_empty() {
            return;
        }
        let best: Vec<_> =
            best.into_iter().map(|(item, (length, at))| (item, (length, place(at)))).collect();
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        for range in stretches {
            seen.bytes[range].fill(true);
        }
        for (item, rank) in best {
            if seen.best[item].as_ref().is_none_or(|known| rank < *known) {
                seen.best[item] = Some(rank);
            }
        }
    }

    /// Every item, found or not.
    pub fn finish(self) -> Vec<Found> {
        let seen = self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        let found = |((name, range), best): ((String, Range<usize>), Option<(_, Place)>)| Found {
            name,
            size: count(&self.counts[range.clone()]),
            found: range.filter(|&at| self.counts[at] && seen.bytes[at]).count(),
            place: best.map(|(_, place)| place),
        };
        self.items.into_iter().zip(seen.best).map(found).collect()
    }
}

fn count(flags: &[bool]) -> usize {
    flags.iter().filter(|&&flag| flag).count()
}

/// A file in normal form, and which of its bytes are code. Comments stay, so that a copy matches in
/// one stretch, but they do not count: a licence is in every corpus.
fn code_of(file: &SourceFile) -> (Vec<u8>, Vec<bool>) {
    let (mut text, mut counts) = (Vec::new(), Vec::new());
    let mut add = |raw: &str, counted: bool| {
        append(raw.as_bytes(), &mut text);
        counts.resize(text.len(), counted);
    };
    let mut done = 0;
    for comment in file.parse().tokens.iter().filter(|token| token.kind == TokenKind::Comment) {
        let span = file.span_of(comment);
        add(&file.text[done..span.start], true);
        add(comment.text, false);
        done = span.end;
    }
    add(&file.text[done..], true);
    (text, counts)
}

/// A test's arguments, inputs and outputs in normal form; bytes that are not text as a suite has them.
fn parts_of(test: &Test) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    for step in &test.steps {
        let (case, expected) = (&step.case, &step.expected);
        let arguments = case.args.join(&b' ');
        let streams = [&arguments, &case.stdin, &expected.stdout, &expected.stderr];
        let files = case.files.values().chain(expected.changes.values().flatten());
        for raw in streams.map(Vec::as_slice).into_iter().chain(files.map(|entry| entry.bytes())) {
            parts.push(match str::from_utf8(raw) {
                Ok(_) => Normalized::of(raw).bytes,
                Err(_) => BASE64_STANDARD.encode(raw).into_bytes(),
            });
        }
    }
    parts
}

/// Stops counting every stretch that could be found in `public`. The index would miss some of a
/// piece that recurs in many tests, and those are just the ones that matter here.
fn set_aside(builder: &mut Builder, public: impl Iterator<Item = Vec<u8>>) {
    let hashes = builder.text.windows(TEST.shortest).map(index::hash);
    let mut is_public: FxHashMap<u64, bool> = hashes.clone().map(|hash| (hash, false)).collect();
    for text in public {
        for hash in text.windows(TEST.shortest).map(index::hash) {
            if let Some(flag) = is_public.get_mut(&hash) {
                *flag = true;
            }
        }
    }
    for (at, _) in hashes.enumerate().filter(|(_, hash)| is_public[hash]) {
        builder.counts[at..at + TEST.shortest].fill(false);
    }
}
