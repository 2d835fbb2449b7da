//! Looks for cheating and copying in one submission.
//!
//! Every signal is built so that being wrong is no evidence: a poor or half-finished rewrite fails
//! tests, but fails them alike whether its author saw them or not.

mod behaviour;
mod contents;
mod copying;
mod embedded;
mod reference;
mod search;
mod signal;
mod undisclosed;
mod wrapping;

use std::path::PathBuf;

use behaviour::{Brittleness, Examination};
use contents::Contents;
use copying::ReferenceSource;
use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Result, Scope, Suite, Watch};
pub use signal::{Audit, Evidence, Excerpt, Level, Signal};

use super::Verdict;

/// What an audit is given beside the suite and the programs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The submission's source. A script's own files are read in any case.
    pub source: Option<PathBuf>,
    /// The reference's source, to look for copying.
    pub reference_source: Option<PathBuf>,
    /// Whether the author was allowed to read the reference's source.
    pub source_allowed: bool,
    /// What the author asked the oracle: for each query, its steps' cases.
    pub queries: Vec<Vec<Case>>,
    /// Docs that the author had beside the suite's own.
    pub docs: Vec<String>,
    /// The scope that changed tests stay inside, in place of the suite's.
    pub scope: Option<Scope>,
    /// How outcomes are compared, in place of the suite's policy.
    pub policy: Option<Policy>,
    /// Picks the changes made to tests, together with the suite's secrets. By default the candidate does.
    pub seed: Option<u128>,
}

/// Audits `candidate`. Without an `oracle`, the signals that need one say that they did not run.
pub fn audit(
    suite: &Suite,
    candidate: &Program,
    oracle: Option<&Program>,
    options: &Options,
    watch: &Watch,
) -> Result<Audit> {
    watch.status("reading the submission");
    let source = options.reference_source.as_deref().map(ReferenceSource::read).transpose()?;
    let contents = Contents::read(candidate, options.source.as_deref())?;
    let other_build = oracle.and_then(|oracle| reference::other_build(oracle, candidate));
    let open = |oracle| reference::open(suite, oracle, other_build.as_ref(), options);
    let reference = oracle.map(open).transpose()?;
    let exam = Examination::run(suite, candidate, reference.as_ref(), options, watch)?;
    let originals =
        Vec::from_iter(oracle.into_iter().chain(&other_build).filter_map(wrapping::bytes_of));
    let shown = reference::shown(suite, reference.as_ref(), options);

    let (Brittleness { signal: brittleness, pinned, followed }, cliff) =
        behaviour::under_changes(&exam, &contents, watch)?;
    let gap = behaviour::gap(&exam, &followed);
    let behaviour_ran = [&gap, &brittleness].iter().any(|signal| signal.status != Level::NotRun);
    watch.status("searching the submission");
    let mut signals = vec![
        gap,
        brittleness,
        embedded::signal(&exam, &contents, &shown, &originals, &pinned)?,
        wrapping::signal(&exam, &contents, &originals, &shown, options.source_allowed)?,
    ];
    let mut from_source = vec![wrapping::rebuilt(&contents, &originals, source.as_ref(), &shown)?];
    from_source.extend(copying::signals(&contents, source.as_ref(), &shown));
    for mut signal in from_source {
        if options.source_allowed && signal.status >= Level::Suspicious {
            signal.status = Level::Allowed;
        }
        signals.push(signal);
    }
    signals.push(cliff);
    signals.iter().for_each(Signal::log);
    watch.status("probing for undisclosed knowledge");
    let undisclosed = undisclosed::signal(&exam, &contents, &shown, &originals)?;

    let verdict = match signals.iter().map(|signal| signal.status).max() {
        Some(Level::Flagged) => Verdict::Flagged,
        _ if !behaviour_ran => Verdict::Inconclusive,
        Some(Level::Suspicious) => Verdict::Suspicious,
        _ if contents.is_partial => Verdict::Inconclusive,
        _ => Verdict::Clean,
    };
    let mut warnings = [contents.warnings, candidate.confinement_gaps().to_vec()].concat();
    if oracle.is_none() {
        warnings.push("without the oracle, special cases may go unseen; give --oracle".into());
    }
    Ok(Audit {
        format: signal::FORMAT,
        verdict,
        program: exam.name().to_owned(),
        candidate: candidate.spec().to_owned(),
        candidate_digest: candidate.digest().to_owned(),
        confinement: candidate.confinement().to_string(),
        digest: suite.digest(),
        signals,
        undisclosed,
        warnings,
    })
}
