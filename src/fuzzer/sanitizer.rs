//! Asks a sanitizer build of the oracle whether the oracle's behaviour on a case is undefined.

use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_engine::reference::or_lacking;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_suite::text::{one_line, shell};
use regex::bytes::Regex;

use crate::{Case, Error, Outcome, Program, Result};

/// A sanitizer's own memory is several times the program's.
const MEMORY_TIMES: u64 = 4;

fn run(build: &Program, search: &Search<'_>, case: &Case) -> Result<Outcome> {
    let mut world = search.reference().world().clone();
    world.limits.memory = world.limits.memory.saturating_mul(MEMORY_TIMES);
    // A leak is not undefined, and looking for one needs rights that a confined program lacks.
    world.env.insert("ASAN_OPTIONS".into(), "detect_leaks=0:symbolize=0".into());
    Ok(or_lacking(case, build.run(case, &world))?.outcome)
}

fn complaint(outcome: &Outcome) -> Option<String> {
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^\S+:\d+:\d+: runtime error: .*|(Address|Memory|UndefinedBehavior)Sanitizer: [a-zA-Z-]+")
            .expect("the pattern is valid")
    });
    REPORT.find(&outcome.stderr).map(|found| one_line(found.as_bytes()))
}

/// The file, line and column of an objection, if it has them.
pub(super) fn place(objection: &str) -> Option<&str> {
    Some(objection.split_once(": runtime error: ")?.0)
}

/// What the sanitizer says of a case, if it objects.
pub(super) fn objection(
    build: &Program,
    search: &Search<'_>,
    case: &Case,
) -> Result<Option<String>> {
    Ok(complaint(&run(build, search, case)?))
}

/// Fails unless the build does a plain case as the oracle does. Else it would object to all, or to none.
pub(super) fn check(build: &Program, search: &Search<'_>) -> Result<()> {
    let (case, reference) = (search.plain_case(), search.reference());
    let (expected, actual) = (reference.run(case)?.outcome, run(build, search, case)?);
    if (&expected.end, &expected.stdout) == (&actual.end, &actual.stdout)
        && complaint(&actual).is_none()
    {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "the sanitizer build {} does not do as the oracle does on `{}`: it ends with {}, and says `{}`",
        build.spec(),
        shell::brief(&reference.world().name, case),
        actual.end,
        complaint(&actual)
            .unwrap_or_else(|| one_line(actual.stderr.lines().next().unwrap_or_default())),
    )))
}
