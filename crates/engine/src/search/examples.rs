//! The cases that read like a person's, and those that give the program its own output.

use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::{Case, Outcome, Result};
use rayon::prelude::*;
use strum::VariantArray;

use super::Search;
use super::job::Seed;
use crate::generate::library::Kind;
use crate::interface::{Ending, Field, Takes};

/// How many plain cases are tried with each kind of ordinary data, and how much of it.
const DATA_BASES: usize = 2;
const DATA_SIZE: usize = 300;
/// Bounds on the flags that are tried on the program's own output, and on those outputs.
const MAX_FLAGS: usize = 64;
const MAX_READERS: usize = 10;
const MAX_OUTPUTS: usize = 16;

/// A case that works, and that a person wrote or might have.
#[derive(Clone, Debug)]
pub struct Example {
    pub case: Case,
    pub author: Author,
    pub outcome: Outcome,
    pub is_quiet: bool,
    /// Whether it was the first to show some behaviour.
    pub is_news: bool,
    /// Whether its script is one of the library's.
    pub is_idiom: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Seeds,
    /// It is a whole command in the docs.
    Docs,
    /// It is a plain case with something from the docs put in.
    Derived,
}

/// Two cases, of which the second takes what the first gives, as a decoder does an encoder's output.
#[derive(Clone, Debug)]
pub struct RoundTrip {
    pub writer: Case,
    pub reader: Case,
    /// The flag that makes the program read its own output.
    pub flag: usize,
}

/// What a run made: the first file that it wrote, with its name, or else what it printed.
pub fn product(outcome: &Outcome) -> (Option<&[u8]>, &[u8]) {
    let mut written = outcome.changes.iter().filter_map(|(path, entry)| match entry {
        Some(Entry::File(contents)) if !contents.is_empty() => {
            Some((Some(path.as_bytes()), &contents[..]))
        }
        _ => None,
    });
    written.next().unwrap_or((None, &outcome.stdout))
}

impl Search<'_> {
    /// Cases that work and read well, in the order in which they were found.
    pub fn examples(&self) -> &[Example] {
        &self.examples
    }

    /// Plain cases that work, the best first. There is always one.
    pub fn bases(&self) -> &[Case] {
        &self.bases
    }

    pub fn round_trips(&self) -> &[RoundTrip] {
        &self.round_trips
    }

    /// The short, readable cases of the corpus that work, the shortest first.
    pub fn plain_finds(&self) -> Vec<&Case> {
        let mut found = Vec::from_iter(
            self.corpus.entries.iter().filter(|it| it.traits.is_plain() && !it.traits.usage_error),
        );
        found.sort_by_key(|entry| entry.traits.cost);
        found.into_iter().map(|entry| &entry.case).collect()
    }

    /// The plain cases that have data, each with its field.
    fn bases_with_data(&self) -> impl Iterator<Item = (&Case, Field)> {
        self.bases
            .iter()
            .filter_map(|base| Some((base, Field::data(base, self.reference().interface())?)))
    }

    /// Adds the plainest cases as seeds, once with each kind of ordinary data.
    pub(super) fn seed_ordinary_data(&mut self) {
        let (mut rng, mut cases) = (self.rng("data", 0), Vec::new());
        for (base, field) in self.bases_with_data().take(DATA_BASES) {
            for kind in Kind::VARIANTS {
                let mut case = base.clone();
                field.set(&mut case, kind.sample(DATA_SIZE, &mut rng));
                cases.push(case);
            }
        }
        self.add_seeds(cases);
    }

    /// Finds the flags with which the program refuses a plain case's input, but takes what it has
    /// itself made of that input. No mutation would arrive at a compressed stream or a syntax tree.
    pub(super) fn seed_round_trips(&mut self) -> Result<()> {
        let interface = self.reference().interface();
        let Some((base, _)) = self.bases_with_data().next() else { return Ok(()) };
        let switches = (0..interface.flags.len())
            .filter(|&flag| interface.flags[flag].takes == Takes::Nothing);
        let with_switch = |flag: usize| {
            let (mut case, rng) = (base.clone(), &mut self.rng("round trip", flag as u64));
            interface.insert_option(&mut case, interface.spell_plainly(flag, None, rng), rng);
            (case, Some(flag))
        };
        let mut cases = Vec::from_iter(
            [(base.clone(), None)].into_iter().chain(switches.take(MAX_FLAGS).map(with_switch)),
        );
        cases.retain(|(case, _)| self.admits(case));
        let run = |case: &Case| -> Result<(Ending, Outcome)> {
            let outcome = self.run_sized(case)?.outcome;
            Ok((interface.conventions.ending(case, &outcome), outcome))
        };
        let runs: Vec<(Ending, Outcome)> =
            cases.par_iter().map(|(case, _)| run(case)).collect::<Result<_>>()?;
        let (mut writers, mut refused) = (Vec::<(&Case, &[u8])>::new(), Vec::new());
        for ((case, flag), (ending, outcome)) in cases.iter().zip(&runs) {
            let output = product(outcome).1;
            let is_new = !output.is_empty() && writers.iter().all(|(_, other)| *other != output);
            match ending {
                Ending::Answer if is_new && !interface.describes_itself(output) => {
                    writers.push((case, output))
                }
                Ending::Error if outcome.end.exit_code().is_some() => {
                    refused.extend(flag.map(|flag| (case, flag)))
                }
                _ => {}
            }
        }
        let try_outputs = |&(case, flag): &(&Case, usize)| -> Result<Option<RoundTrip>> {
            for &(writer, output) in writers.iter().take(MAX_OUTPUTS) {
                let mut reader = case.clone();
                Field::data(case, interface)
                    .inspect(|field| field.set(&mut reader, output.to_vec()));
                if run(&reader)?.0 == Ending::Answer {
                    return Ok(Some(RoundTrip { writer: writer.clone(), reader, flag }));
                }
            }
            Ok(None)
        };
        refused.truncate(MAX_READERS);
        let found: Vec<Option<RoundTrip>> =
            refused.par_iter().map(try_outputs).collect::<Result<_>>()?;
        self.round_trips = found.into_iter().flatten().collect();
        self.add_seeds(self.round_trips.iter().map(|trip| trip.reader.clone()).collect());
        Ok(())
    }

    fn add_seeds(&mut self, mut cases: Vec<Case>) {
        cases.retain(|case| case.size() <= self.quota.largest_light);
        let seed =
            |case| Seed { case, origin: None, author: None, is_heavy: false, is_slow: false };
        self.seeds.extend(cases.into_iter().map(seed));
    }
}
