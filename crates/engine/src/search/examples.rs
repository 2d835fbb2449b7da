//! The cases that read like a person's.

use bstr::ByteSlice;
use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::{Case, Outcome};
use strum::VariantArray;

use super::Search;
use super::job::Seed;
use crate::generate::library::Kind;
use crate::interface::Field;

/// How many plain cases are tried with each kind of ordinary data, and how much of it.
const DATA_BASES: usize = 2;
const DATA_SIZE: usize = 300;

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

/// Where the seeds are nothing but files, the docs' examples with those in place of the files that they
/// name. So `tool convert in.csv.gz` is given `table.csv`, which by itself may be refused.
pub(super) fn on_samples(examples: &[Case], seeds: &[Case]) -> Vec<Case> {
    const MOST: usize = 40;
    let is_sample = |seed: &Case| seed.args.iter().eq(seed.files.keys().map(RelPath::as_bytes));
    if !seeds.iter().all(is_sample) {
        return Vec::new();
    }
    let samples = Vec::from_iter(seeds.iter().flat_map(|seed| &seed.files));
    let with_samples = |(turn, example): (usize, &Case)| {
        let mut case = example.clone();
        for arg in case.args.iter_mut().filter(|arg| !arg.starts_with(b"-")) {
            let suits = |(path, _): &&(&RelPath, _)| {
                let ending = path.as_bytes().rsplit_once_str(".").map(|(_, ending)| ending);
                arg.split_str(".").skip(1).any(|part| Some(part) == ending)
            };
            let suited = Vec::from_iter(samples.iter().filter(suits));
            if let Some(&&(path, entry)) = suited.get(turn % suited.len().max(1)) {
                *arg = path.as_bytes().to_vec();
                case.files.insert(path.clone(), entry.clone());
            }
        }
        (case != *example).then_some(case)
    };
    let without_data = examples.iter().filter(|example| example.input_size() == 0);
    without_data.enumerate().filter_map(with_samples).take(MOST).collect()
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

    /// The short, readable cases of the corpus that work, the shortest first.
    pub fn plain_finds(&self) -> Vec<&Case> {
        let mut found = Vec::from_iter(
            self.corpus.entries.iter().filter(|it| it.traits.is_plain() && !it.traits.usage_error),
        );
        found.sort_by_key(|entry| entry.traits.cost);
        found.into_iter().map(|entry| &entry.case).collect()
    }

    /// The plain cases that have data, each with its field.
    pub(super) fn bases_with_data(&self) -> impl Iterator<Item = (&Case, Field)> {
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

    pub(super) fn add_seeds(&mut self, mut cases: Vec<Case>) {
        cases.retain(|case| case.size() <= self.quota.largest_light);
        let seed =
            |case| Seed { case, origin: None, author: None, is_heavy: false, is_slow: false };
        self.seeds.extend(cases.into_iter().map(seed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::cases_for_file;

    #[test]
    fn an_example_gets_a_sample_with_the_ending_that_it_names() {
        let seeds = [cases_for_file("a.txt", b"words"), cases_for_file("b.csv", b"1,2")].concat();
        let examples = [["convert", "in.csv.gz"], ["convert", "in.png"]].map(Case::with_args);
        let [case] = &on_samples(&examples, &seeds)[..] else { panic!("one example suits") };
        assert_eq!((&case.args[1][..], case.input_size()), (b"b.csv".as_slice(), 3));
        assert_eq!(on_samples(&examples, &[seeds, vec![Case::with_args(["-n"])]].concat()), []);
    }
}
