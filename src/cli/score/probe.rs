//! `score --probe`: fresh cases that are aimed at one submission, after the fixed suite.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use mirrorfuzz_programs::{Opening, score};
use mirrorfuzz_suite::results::Scorecard;
use mirrorfuzz_suite::{Suite, Test};

use crate::cli::search::needed_oracle;
use crate::cli::{Ui, flags};
use crate::fuzzer::Report;
use crate::{Program, Result, Start, fuzzer as fuzz};

#[derive(clap::Args)]
#[command(next_help_heading = "Probing")]
pub struct ProbeFlags {
    /// After the suite, search this long for differences in this candidate; they do not change the score
    #[arg(long, value_name = "TIME", value_parser = flags::duration, conflicts_with = "shard")]
    probe: Option<Duration>,
    /// The PROGRAM that the probe compares with [default: the suite's, if that is a catalogue entry]
    #[arg(long, value_name = "PROGRAM", requires = "probe")]
    oracle: Option<OsString>,
    /// Keep the probe's findings in this folder, as `fuzz -o` does
    #[arg(long, value_name = "DIR", requires = "probe")]
    probe_output: Option<PathBuf>,
    /// The probe's random seed [default: 128 random bits]
    #[arg(long, value_name = "N", requires = "probe")]
    seed: Option<u128>,
    /// Stop the probe after this many cases
    #[arg(long, value_name = "N", value_parser = flags::count, requires = "probe")]
    runs: Option<u64>,
}

/// A probe whose oracle has been opened and checked.
pub struct Probe {
    oracle: Program,
    twin: Option<Program>,
    start: Start,
    folder: Option<PathBuf>,
}

impl ProbeFlags {
    /// The probe that was asked for, if any.
    pub fn open(&self, suite: &Suite, opening: &Opening, ui: &Ui) -> Result<Option<Probe>> {
        let Some(time) = self.probe else { return Ok(None) };
        let oracle = needed_oracle(self.oracle.as_deref(), suite, opening)?;
        score::verify_oracle(suite, &oracle)?;
        let mut start = Start::new(&oracle)?;
        let manifest = &suite.manifest;
        (start.world, start.scope) = (manifest.world_for(oracle.name()), manifest.scope.clone());
        start.docs = manifest.docs.clone();
        // A finding may be a seed unchanged, so no hidden test is one.
        start.corpus = suite.visible().flat_map(Test::cases).cloned().collect();
        (start.time, start.runs, start.seed) =
            (Some(time), self.runs, self.seed.unwrap_or(start.seed));
        let twin = oracle
            .twin(&ui.watch)?
            .map(|twin| Program::open_for(suite, &twin, opening))
            .transpose()?;
        Ok(Some(Probe { oracle, twin, start, folder: self.probe_output.clone() }))
    }
}

impl Probe {
    /// What the candidate must not read.
    pub fn secrets(&self) -> Vec<PathBuf> {
        let programs = [&self.oracle].into_iter().chain(&self.twin);
        programs.flat_map(Program::secrets).chain(self.folder.clone()).collect()
    }

    /// Searches under the rules by which `card` was scored. A candidate that did not build is left alone.
    pub fn run(mut self, candidate: &Program, card: &Scorecard, ui: &Ui) -> Result<Option<Report>> {
        if candidate.build_failure().is_some() {
            return Ok(None);
        }
        (self.start.world.name, self.start.world.limits) =
            (card.suite.name.clone(), card.suite.limits);
        let mut options = fuzz::Options::default();
        (options.policy, options.agree_with) = (card.suite.compare.clone(), self.twin.as_ref());
        options.folder = self.folder.take();
        ui.wind_up_on_interrupt();
        let mut report = fuzz::fuzz(&self.oracle, candidate, &self.start, &options, &ui.watch)?;
        // A score report holds no seed.
        report.seed.clear();
        Ok(Some(report))
    }
}
