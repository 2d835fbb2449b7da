//! What the commands that search share: their flags, default programs and the command that replays them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirrorfuzz_engine::Reference;
use mirrorfuzz_programs::Opening;
use mirrorfuzz_suite::Suite;
use mirrorfuzz_suite::text::shell;

use super::Ui;
use super::flags::{self, LimitFlags};
use crate::{Error, Program, Result, Scope, Start};

/// What a search starts from, and when it stops.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Search")]
pub struct SearchFlags {
    /// Cases to start from: a suite's visible tests, a JSON file of cases, an input file, or a folder of those
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// Docs to learn options and examples from: a manual, or a folder of which only the documents are taken
    #[arg(long, value_name = "PATH")]
    docs: Vec<PathBuf>,
    /// Leave out the corpus, docs and scope that a catalogue entry brings
    #[arg(long)]
    bare: bool,
    /// How long the command may take, not counting a module's first compiling [default: 60s, unless --runs is given]
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    time: Option<Duration>,
    /// How many cases to try; with --seed, this gives the same result every time
    #[arg(long, value_name = "N", value_parser = flags::positive)]
    runs: Option<u64>,
    /// The random seed, which gives away a minted suite's hidden tests [default: 128 random bits]
    #[arg(long, value_name = "N")]
    seed: Option<u128>,
    /// The program's name (argv[0]) [default: its file's stem]
    #[arg(long)]
    name: Option<String>,
    /// A variable for every case
    #[arg(long, value_name = "K=V", value_parser = variable)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
}

/// The part of the program to stay in.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ScopeFlags {
    /// A TOML file of allowed and denied options, words and outputs
    #[arg(long, value_name = "FILE")]
    scope: Option<PathBuf>,
    /// Stay within the options and subcommands that this suite's visible tests use
    #[arg(long, value_name = "SUITE", conflicts_with = "scope")]
    scope_from: Option<PathBuf>,
}

impl ScopeFlags {
    /// The scope that was asked for, if any.
    pub fn read(&self, oracle: &Program, ui: &Ui) -> Result<Option<Scope>> {
        if let Some(path) = &self.scope {
            let (scope, warnings) = Scope::read(path)?;
            ui.warn_each(&warnings);
            return Ok(Some(scope));
        }
        let Some(path) = &self.scope_from else { return Ok(None) };
        let suite = Suite::open(path)?;
        Ok(Some(Reference::of_suite(oracle, &suite)?.scope_of(&suite)))
    }
}

impl SearchFlags {
    /// The start of a search on `oracle`. A suite that is built on supplies the world, scope and docs.
    pub fn start(&self, oracle: &Program, base: Option<&Suite>, ui: &Ui) -> Result<Start> {
        let mut start = Start::new(oracle)?;
        start.seed = self.seed.unwrap_or(start.seed);
        if let Some(mut manifest) = base.map(|suite| suite.manifest.clone()) {
            start.docs_left_out = manifest.withhold_docs();
            start.world = manifest.world_for(oracle.name());
            (start.scope, start.docs) = (manifest.scope, manifest.docs);
        } else if !self.bare {
            start.add_own(oracle)?;
        }
        self.corpus.iter().try_for_each(|path| start.add_corpus(path))?;
        self.docs.iter().try_for_each(|path| start.add_docs(path))?;
        if !self.corpus.is_empty() {
            ui.watch.note(&format!("Seeds: {}.", start.seeds_read));
        }
        start.scope = self.scope.read(oracle, ui)?.unwrap_or(start.scope);
        if let Some(path) = &self.scope.scope_from {
            start.withhold_hidden(&Suite::open(path)?.tests);
        }
        start.world.name = self.name.clone().unwrap_or(start.world.name);
        start.world.env.extend(self.env.iter().cloned());
        self.limits.apply(&mut start.world.limits);
        (start.runs, start.time) = (self.runs, self.time);
        // A scope that is taken from a suite rightly allows the made-up options of its usage tests.
        if self.scope.scope.is_some() {
            warn_of_unknown_allowed(oracle, &start, ui)?;
        }
        Ok(start)
    }
}

/// A misspelled entry would silently keep the option that was meant out of every case.
fn warn_of_unknown_allowed(oracle: &Program, start: &Start, ui: &Ui) -> Result<()> {
    let Some(allowed) = &start.scope.allow_options else { return Ok(()) };
    let mut reference = Reference::new(oracle, start.world.clone())?;
    reference.learn(&start.docs)?;
    for option in allowed.iter().filter(|option| reference.interface().lacks(option)) {
        ui.warn(format_args!(
            "the scope allows {option}, which neither the help nor the docs list"
        ));
    }
    Ok(())
}

/// The oracle that `--oracle` names, or else the suite's own.
pub fn needed_oracle(named: Option<&OsStr>, suite: &Suite, opening: &Opening) -> Result<Program> {
    match named {
        Some(spec) => Program::open_for(suite, spec, opening),
        None => recorded_oracle(suite, opening).ok_or_else(|| {
            Error::bad_input("this needs the suite's oracle; name it with --oracle PROGRAM")
        }),
    }
}

/// The catalogue entry that a suite was recorded from, if that is built.
///
/// A suite may come from anyone, so it can name an entry but never a file to run.
pub fn recorded_oracle(suite: &Suite, opening: &Opening) -> Option<Program> {
    let name = suite.manifest.oracle_name.as_ref()?;
    if name.contains('/') || Path::new(name).exists() {
        return None;
    }
    Program::open_for(suite, name.as_ref(), opening).ok().filter(|oracle| oracle.entry().is_some())
}

/// This process's command line, with the seed and the number of runs in place of its budget, and then `extra`.
pub fn replay_command(seed: u128, runs: u64, extra: &[&str]) -> String {
    let mut words = vec!["mirrorfuzz".to_owned()];
    let mut args = std::env::args_os().skip(1).map(|arg| arg.into_encoded_bytes());
    while let Some(arg) = args.next() {
        let flag = arg.split(|&byte| byte == b'=').next().unwrap_or_default();
        if ![b"--time".as_slice(), b"--runs", b"--seed"].contains(&flag) {
            words.push(shell::word(&arg));
        } else if flag == arg {
            args.next();
        }
    }
    words.push(format!("--seed {seed} --runs {runs}"));
    words.extend(extra.iter().map(|word| shell::word(word.as_bytes())));
    words.join(" ")
}

fn variable(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.into(), value.into())).ok_or_else(|| "expected NAME=VALUE".into())
}
