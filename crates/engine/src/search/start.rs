//! What a search starts from: seeds, docs, a scope, a random seed and a budget.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use mirrorfuzz_programs::{Program, catalogue, sample};
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Result, Scope, World, docs, parse_cases, random_seed};

use super::seeds::{SeedsRead, Sources};
use crate::reference::Reference;

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// The settings that `mint` and `fuzz` share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Start {
    /// The program's name, environment and limits.
    pub world: World,
    /// With `runs`, this decides every byte of the result.
    pub seed: u128,
    /// Stop after this many cases.
    pub runs: Option<u64>,
    /// Stop in time to finish everything within this. With no budget at all, it is a minute.
    pub time: Option<Duration>,
    /// A search that has tried fewer cases than this when its time is up may take three times as long.
    #[doc(hidden)]
    pub least_runs: u64,
    /// Cases to start from.
    pub corpus: Vec<Case>,
    /// Documents to learn from, by file name.
    pub docs: BTreeMap<String, String>,
    /// The part of the program to stay in.
    pub scope: Scope,
    /// What [`Start::add_corpus`] has read.
    pub seeds_read: SeedsRead,
    /// What [`Start::add_docs`] has left out.
    #[doc(hidden)]
    pub docs_left_out: docs::LeftOut,
    pub sources: Sources,
}

impl Start {
    /// A start from nothing, with a random seed.
    pub fn new(oracle: &Program) -> Result<Self> {
        Ok(Self {
            world: World::new(oracle.name()),
            seed: random_seed()?,
            runs: None,
            time: None,
            least_runs: 0,
            corpus: Vec::new(),
            docs: BTreeMap::new(),
            scope: Scope::default(),
            seeds_read: SeedsRead::default(),
            docs_left_out: docs::LeftOut::default(),
            sources: Sources::default(),
        })
    }

    /// The reference that a search from here asks. Its interface is learned as the search starts.
    #[doc(hidden)]
    pub fn reference(
        &self,
        oracle: &Program,
        twin: Option<&Program>,
        policy: &Policy,
    ) -> Result<Reference> {
        Ok(Reference::new(oracle, self.world.clone())?.within(&self.scope, policy).with_twin(twin))
    }

    /// The time that applies: the one given, else the default unless a number of runs is.
    pub fn time_budget(&self) -> Option<Duration> {
        self.time.or(self.runs.is_none().then_some(DEFAULT_TIME))
    }

    /// Adds the corpus, docs and scope that a catalogue entry or the sample brings.
    pub fn add_own(&mut self, oracle: &Program) -> Result<()> {
        let Some(entry) = oracle.entry() else { return Ok(()) };
        if sample::module(entry).is_some() {
            self.docs.insert("manual.md".into(), sample::docs().into());
            self.corpus.extend(parse_cases(sample::seeds(), Path::new(entry))?.concat());
            return Ok(());
        }
        let Some(built) = catalogue::find_any(entry)? else { return Ok(()) };
        if let Some(scope) = &built.scope {
            self.scope = Scope::read(scope)?.0;
        }
        built.docs.iter().try_for_each(|path| self.add_docs(path))?;
        // These seeds are not the user's, so none is counted or named in a warning.
        let mut own = Self::new(oracle)?;
        built.corpus.iter().try_for_each(|path| own.add_corpus(path))?;
        self.corpus.append(&mut own.corpus);
        Ok(())
    }

    /// Adds a document, gzipped or not, or the documents in a folder. Source code and a suite's
    /// secrets are refused, and in a folder all else is left out too.
    pub fn add_docs(&mut self, path: &Path) -> Result<()> {
        docs::add(&mut self.docs, path, Some(&self.seed.to_string()), &mut self.docs_left_out)
    }
}
