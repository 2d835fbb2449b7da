//! Cases that a program cannot be given, or that it has no way to notice.

use mirrorfuzz_oracle::Run;
use mirrorfuzz_suite::{Case, Circumstance, End, Error, Outcome, Result};

/// Starts the name of a trap that no module can cause.
const MARK: &str = "not run: ";

/// A run, or where this machine cannot give the case what it asks for, one that stands for that and
/// that [`Screen::Unsupported`](super::Screen::Unsupported) sets aside. No machine can give what an
/// edit sometimes asks for, such as a file inside a file, and that must not end a search either.
pub fn or_lacking(case: &Case, run: Result<Run, impl Into<Error>>) -> Result<Run> {
    match run.map_err(Into::into) {
        Err(error) if error.is_lacking() || case.validate().is_err() => Ok(not_run(error)),
        other => other,
    }
}

/// What stands for a run that could not take place.
fn not_run(why: impl std::fmt::Display) -> Run {
    let end = End::Trap(format!("{MARK}{why}"));
    Run { outcome: Outcome { end, ..Outcome::default() }, ..Run::default() }
}

/// What the machine lacks, if this is the outcome of a run that never took place.
pub fn what_is_lacking(outcome: &Outcome) -> Option<&str> {
    if let End::Trap(name) = &outcome.end { name.strip_prefix(MARK) } else { None }
}

/// Whether this outcome is of a plain WASI program, on a case with what WASI cannot express: modes,
/// a terminal's size or `SIGPIPE`. A native build of the same program may well do something else.
pub fn is_beyond_wasi(case: &Case, outcome: &Outcome) -> bool {
    use Circumstance::{Modes, StdoutClosed, StdoutTerminal};
    outcome.attributes.is_none()
        && [Modes, StdoutTerminal, StdoutClosed].iter().any(|it| it.is_in(case))
}
