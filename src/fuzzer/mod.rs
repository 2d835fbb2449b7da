//! Finds the differences between an oracle and a candidate, and boils them down to one for each cause.
//!
//! A case becomes a finding in five steps:
//!
//! 1. The engine's search makes it, or `deep` and its `sweep` do. `feedback` compares the two programs on it (`pair`), less
//!    the differences that are `known`. What the run touched, its *spectrum*, is counted in `localize`.
//! 2. A difference gets a *signature*, which leaves out the case's values. Cases of one signature
//!    and one suspect share a *bucket*, which waits in the `queue`.
//! 3. Between rounds, *triage* takes as many buckets as its `budget` allows. `reproduce` screens,
//!    shrinks and confirms the smallest case of each, which gives a *reproducer*. Trials show which
//!    *conditions* it needs.
//! 4. Reproducers that share a `cause`, by one of its named rules, are joined in `groups`.
//! 5. `describe` writes each group up as a [`Finding`], and the `campaign` saves it in its `folder`.

mod blind;
mod budget;
mod campaign;
mod cause;
mod confirm;
mod deep;
mod describe;
mod diff_shape;
mod edits;
mod features;
mod feedback;
mod finding;
mod folder;
mod groups;
mod kind;
mod known;
mod limits;
mod localize;
mod outside;
mod pair;
mod panic;
mod queue;
mod reproduce;
mod sanitizer;
mod signature;
mod sketch;
mod slip;
mod sweep;
mod triage;

use std::path::PathBuf;
use std::time::Instant;

pub use finding::{Example, Finding, KnownUse, Report, Sides, Status};
pub use kind::Kind;
pub use known::Known;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::Search;
use mirrorfuzz_programs::Life;
use mirrorfuzz_suite::compare::Policy;

use self::budget::{Deadline, ShrinkBudget};
use self::campaign::Campaign;
use self::folder::Folder;
use self::groups::Group;
use self::pair::Pair;
use self::reproduce::{TriageTask, Triaged};
use self::triage::Triage;
use crate::{Case, Error, Program, Result, Start, Watch};

const DEFAULT_SHRINK_RUNS: u64 = 20_000;

/// How two programs are compared, and where the campaign is kept.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Which parts of an outcome count.
    pub policy: Policy,
    /// Differences that are meant, and are no findings.
    pub known: Known,
    /// A native build of the oracle. A case on which it differs from the oracle gives no finding.
    pub agree_with: Option<&'a Program>,
    /// A native build of the candidate. A difference that it does not show gives no finding.
    pub candidate_native: Option<&'a Program>,
    /// A sanitizer build of the oracle. A finding to which it objects is set apart.
    pub sanitized: Option<&'a Program>,
    /// An earlier build of the candidate. A case on which the two do the same gives no finding.
    pub base: Option<&'a Program>,
    /// The folder that holds the campaign. If one is there, it is resumed, once it has stopped running.
    pub folder: Option<PathBuf>,
    /// Start afresh, in place of whatever campaign or suite the folder holds. What someone added to a
    /// campaign on the same program is kept.
    pub force: bool,
    /// Only mutate the seeds, and learn nothing from any run: a baseline to measure the search against.
    pub blind: bool,
}

/// Runs a campaign. On modules, one seed and number of runs give one report on any number of threads.
pub fn fuzz(
    oracle: &Program,
    candidate: &Program,
    start: &Start,
    options: &Options<'_>,
    watch: &Watch,
) -> Result<Report> {
    let mut start = start.clone();
    start.time = start.time_budget();
    let open = |path: &PathBuf| Folder::open(path, &start.world.name, options.force, watch);
    let (folder, earlier) = options.folder.as_ref().map(open).transpose()?.unzip();
    let (findings, inherited) = earlier.flatten().unzip();
    let inherited = inherited.unwrap_or_default();
    start.corpus.extend(inherited.iter().cloned());
    let tight = limits::with_few_files(&start);
    let mut reference = tight.reference(oracle, options.agree_with, &options.policy)?;
    let (search, triage) =
        set_up(&mut reference, candidate, &tight, options, !options.blind, watch)?;
    let closed = Vec::new();
    let campaign = Campaign { search, triage, start: &start, watch, folder, inherited, closed };
    let report = campaign.run(findings)?;
    if report.compared == 0 && report.findings.is_empty() && !report.interrupted {
        return Err(Error::no_verdict(format!(
            "nothing was compared: {} ended badly or out of scope on all {} cases; \
             try a case with `mirrorfuzz run`, and give one that works with --corpus",
            oracle.spec(),
            report.runs
        )));
    }
    Ok(report)
}

/// Shrinks one case while it keeps its fault. That finding comes first, and then one for each other fault
/// that shrinking passed. There is none if the programs agree on the case.
///
/// `start.runs` and `start.time` bound the work.
pub fn shrink(
    oracle: &Program,
    candidate: &Program,
    case: &Case,
    start: &Start,
    options: &Options<'_>,
    watch: &Watch,
) -> Result<Vec<Finding>> {
    case.validate()?;
    // As the only seed, the case sets the limits under which its smaller forms are tried.
    let mut start = start.clone();
    start.corpus = vec![case.clone()];
    let mut reference = start.reference(oracle, options.agree_with, &options.policy)?;
    let (search, mut triage) = set_up(&mut reference, candidate, &start, options, false, watch)?;
    let mut task = TriageTask::new(&search, &triage.pair, &triage.deadline);
    watch.status("shrinking");
    Life::check_outcomes(oracle, &start.world, [&search.reference().run(case)?.outcome])?;
    let mut leader = match task.confirm(case, None)? {
        Triaged::Differs(reproducer) => *reproducer,
        Triaged::Agrees { .. } => return Ok(Vec::new()),
        Triaged::SetAside(screen) => return Err(Error::no_verdict(why_set_aside(screen))),
    };
    let total = start.runs.unwrap_or(DEFAULT_SHRINK_RUNS);
    let budget = ShrinkBudget { without_gain: total, total };
    if let Triaged::Differs(small) = task.reproduce(case, &leader.difference, budget)? {
        leader = *small;
    }
    let mut leaders = vec![leader];
    for (case, seen) in std::mem::take(&mut task.strays) {
        let triaged =
            seen.difference.map(|seen| task.reproduce(&case, &seen, budget)).transpose()?;
        if let Some(Triaged::Differs(other)) = triaged
            && leaders
                .iter()
                .all(|known| known.case != other.case && known.shares_cause(&other, 0.0).is_none())
        {
            leaders.push(*other);
        }
    }
    task.spectra.iter().for_each(|(it, agreement)| triage.localizer.add(it, *agreement));
    let finding = |leader| triage.finding(&search, &Group { leader, others: Vec::new() });
    Ok(leaders.into_iter().map(finding).collect())
}

/// `searches` says whether comparison operands will be wanted.
fn set_up<'a>(
    reference: &'a mut Reference,
    candidate: &'a Program,
    start: &'a Start,
    options: &'a Options<'a>,
    searches: bool,
    watch: &Watch,
) -> Result<(Search<'a>, Triage<'a>)> {
    [candidate].into_iter().chain(options.base).try_for_each(Program::check_built)?;
    watch.status("preparing the programs");
    let called = Instant::now();
    for module in [reference.oracle(), candidate].into_iter().filter_map(Program::module) {
        module.prepare()?;
        if searches {
            module.probed()?.prepare_operands()?;
        }
    }
    // With a cold cache, compiling may take longer than the whole budget, and is not held against it.
    let time = start.time.map(|time| time - called.elapsed().min(time / 8));
    let called = Instant::now();
    let mut timed = start.clone();
    timed.time = time;
    let search = Search::new(reference, Some(candidate), &timed, watch)?;
    let pair = Pair::new(&search, candidate, start, options)?;
    // The last shrinking may overdraw the time by a sixteenth.
    let end = time.map(|time| Instant::now() + time + time / 16 - called.elapsed().min(time / 3));
    let triage = Triage::new(&search, pair, Deadline::new(end, watch));
    Ok((search, triage))
}

fn why_set_aside(screen: Screen) -> String {
    let cause = match screen {
        Screen::Native => "the native builds do not show the difference; see --no-agree",
        other => other.reason(),
    };
    format!("this case cannot be judged: {cause}")
}
