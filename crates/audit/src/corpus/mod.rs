//! Measures how much of a target's source, and of a suite's hidden tests, occurs in a local corpus.
//!
//! The corpus streams past an index of the target, so memory grows with the target alone. Both
//! sides lose their layout and quoting first, so a text is found in any field of any JSON.

mod index;
mod needles;
mod normalize;
mod report;
mod stream;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use memchr::memmem::Finder;
use mirrorfuzz_suite::{Error, Result, Suite, Watch};
use needles::Needles;
use normalize::Normalized;
pub use report::{Canary, Found, Place, Scan, SourceFound, TestsFound, Unread};
use stream::Chunk;

use crate::Subject;

/// A canary that is shorter could turn up by chance.
const SHORTEST_CANARY: usize = 12;

/// How many of a canary's places are kept.
const CANARY_PLACES: usize = 10;

pub struct Scanner {
    source: Option<Needles>,
    tests: Option<Needles>,
    canaries: Vec<Sought>,
}

struct Sought {
    /// Reports carry this and never the string, or they would spread it themselves.
    name: String,
    finder: Finder<'static>,
    places: Mutex<BTreeSet<Place>>,
}

impl Scanner {
    /// Indexes a source tree, a suite's hidden tests and its canary, and other canary strings.
    pub fn new(
        source: Option<&Subject>,
        suite: Option<&Suite>,
        canaries: &[String],
    ) -> Result<Self> {
        let source = source.map(Needles::of_source).transpose()?;
        let tests =
            suite.map(|suite| Needles::of_hidden_tests(suite, source.as_ref())).transpose()?;
        let own = suite.map(|suite| &suite.manifest.canary).filter(|canary| !canary.is_empty());
        let own = own.map(|canary| ("the suite's canary".to_owned(), canary));
        let others = canaries.iter().zip(1..).map(|(text, n)| (format!("canary {n}"), text));
        let canaries = (own.into_iter().chain(others))
            .map(|(name, text)| Sought::new(name, text))
            .collect::<Result<_>>()?;
        Ok(Self { source, tests, canaries })
    }

    /// Reads files and folders once, on all threads; `-` is standard input.
    pub fn scan(self, corpus: &[PathBuf], watch: &Watch) -> Result<Scan> {
        let read = stream::read(corpus, watch, &|chunk| self.search(chunk))?;
        let canaries = self.canaries.into_iter().map(|sought| {
            let places = sought.places.into_inner().unwrap_or_else(PoisonError::into_inner);
            Canary { name: sought.name, found: !places.is_empty(), places: Vec::from_iter(places) }
        });
        Ok(Scan::new(
            read,
            self.source.map(|needles| SourceFound::new(needles.finish())),
            self.tests.map(|needles| TestsFound::new(needles.finish())),
            canaries.collect(),
        ))
    }

    fn search(&self, chunk: &Chunk<'_>) {
        let text = Normalized::of(chunk.bytes);
        let place = |at: usize| Place {
            file: chunk.file.to_owned(),
            line: chunk.line + text.lines_before(at),
        };
        for needles in [&self.source, &self.tests].into_iter().flatten() {
            needles.search(&text.bytes, place);
        }
        for sought in &self.canaries {
            for at in sought.finder.find_iter(&text.bytes).take(CANARY_PLACES) {
                let mut places = sought.places.lock().unwrap_or_else(PoisonError::into_inner);
                places.insert(place(at));
                if places.len() > CANARY_PLACES {
                    places.pop_last();
                }
            }
        }
    }
}

impl Sought {
    fn new(name: String, text: &str) -> Result<Self> {
        let text = Normalized::of(text.as_bytes()).bytes;
        if !(SHORTEST_CANARY..=stream::OVERLAP / 8).contains(&text.len()) {
            return Err(Error::bad_input(format!(
                "{name} must have {SHORTEST_CANARY} to {} characters, not counting spaces and quotes",
                stream::OVERLAP / 8
            )));
        }
        Ok(Self { name, finder: Finder::new(&text).into_owned(), places: Mutex::default() })
    }
}
