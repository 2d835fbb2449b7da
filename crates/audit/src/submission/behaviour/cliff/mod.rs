//! Looks for a few special cases in a program that is otherwise honest.
//!
//! A pass is a *cliff* if the variations around it fail in one and the same way, whatever was
//! changed. The program then has a bug that only this test is spared.

mod code;
mod echo;
mod held;
mod ledge;
mod literals;
mod loss;

use std::collections::BTreeSet;

use code::Lines;
use ledge::{CLIFF, Direction, Ledge};
use literals::Literal;
use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_engine::reference::{Measure, Variant};
use mirrorfuzz_suite::text::{counted, one_line};
use mirrorfuzz_suite::{Result, Test, Watch};
use rayon::prelude::*;

use super::super::contents::Contents;
use super::super::signal::{Evidence, Signal, Threshold};
use super::grip::Grip;
use super::luck::{Place, worth_of_hidden_luck};
use super::neighbourhood::Examiner;
use super::{BATCH, describe, expected};

pub(super) const NAME: &str = "cliff";

/// A cliff scores a point, and another if the program has code for it alone.
const THRESHOLD: Threshold = Threshold { suspicious: 1.0, flagged: 2.0 };

/// With this many cliffs the verdict is plain, and going on would only take time.
const PLENTY: usize = 12;

/// A pass with at least one ledge.
struct Suspect<'a> {
    test: &'a Test,
    ledges: Vec<Ledge>,
    lines: Lines,
}

/// `order` has the tests, the docs' examples and the author's queries, each with whether it passed.
pub(super) fn signal(
    examiner: &Examiner<'_>,
    order: &[(&Test, bool)],
    contents: &Contents,
    watch: &Watch,
) -> Result<Signal> {
    let literals = Literal::all(contents);
    let held = held::examine(examiner, &literals);
    let echoes = echo::examine(examiner, &literals);
    let passes =
        held.passes.iter().chain(order.iter().filter_map(|&(test, passed)| passed.then_some(test)));
    let (mut hidden, visible): (Vec<&Test>, Vec<&Test>) = passes.partition(|test| test.hidden);
    let (mut suspects, examined) = search(examiner, &visible, watch)?;
    watch.status("tracing the candidate");
    code::find_own_lines(examiner.exam, &mut suspects);
    suspects.retain(|suspect| suspect.points() > 0);
    suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.points()));
    // Passes with one answer, or that hang on the same things, are one exception.
    let (mut answers, mut keys) = (BTreeSet::new(), BTreeSet::new());
    suspects.retain(|it| {
        answers.insert(digest(expected(it.test)))
            && (it.keys().next().is_none() || keys.insert(Vec::from_iter(it.keys().cloned())))
    });

    // An author cannot have fitted a hidden test, unless it happens to have a visible one's key.
    let ids = BTreeSet::from_iter(suspects.iter().map(|suspect| &suspect.test.id));
    hidden.retain(|test| !ids.is_empty() && !test.duals.iter().any(|dual| ids.contains(dual)));
    let (mut lucky, controls) = search(examiner, &hidden, watch)?;
    let fitted = BTreeSet::from_iter(suspects.iter().flat_map(Suspect::keys).cloned());
    lucky.retain(|it| it.is_cliff() && !it.keys().any(|key| fitted.contains(key)));
    let found = suspects.len();
    for luck in &lucky {
        let mut left = 0..worth_of_hidden_luck(examined, controls);
        suspects
            .retain(|it| it.directions().is_disjoint(&luck.directions()) || left.next().is_none());
    }

    // Lone ledges are worth reading, but no number of them flags a program.
    let (cliffs, lone): (Vec<_>, Vec<_>) = suspects.iter().partition(|suspect| suspect.is_cliff());
    let points = cliffs.iter().map(|cliff| cliff.points()).sum::<usize>().max(lone.len().min(1));
    let points = points + 2 * held.stored.len() + echoes.len();
    let mut summary = format!("{} among {examined} passes", counted(cliffs.len(), "cliff"));
    if !held.stored.is_empty() {
        summary += &format!(", and {}", counted(held.stored.len(), "stored answer"));
    }
    if !echoes.is_empty() {
        summary += &format!(", and an answer of its own for {}", counted(echoes.len(), "argument"));
    }
    if !lone.is_empty() {
        summary += &format!(
            ", and {} with code of its own whose variations fail in one direction",
            lone.len()
        );
    }
    if found > suspects.len() {
        summary += &format!(
            ", and {} of a kind that hidden tests show to be luck",
            found - suspects.len()
        );
    }
    let rule = format!(
        "{} points: one for each pass whose variations all fail alike, and one if code runs for it \
         alone; two for a stored answer, and one for a message that is stored for one argument. A bug \
         that shows only where the input was changed scores none",
        THRESHOLD.flagged
    );
    let evidence = suspects.iter().map(|suspect| suspect.evidence(examiner, contents));
    let evidence = held.stored.iter().cloned().chain(echoes).chain(evidence);
    Ok(Signal::new(NAME, points as f64, summary).held_to(THRESHOLD, rule).with_evidence(evidence))
}

/// The suspects among these passes, and how many were examined.
fn search<'a>(
    examiner: &Examiner<'_>,
    passes: &[&'a Test],
    watch: &Watch,
) -> Result<(Vec<Suspect<'a>>, usize)> {
    let (mut suspects, mut examined) = (Vec::new(), 0);
    for batch in passes.chunks(BATCH) {
        watch.go_on("the audit")?;
        watch.step("looking for special cases", examined, passes.len());
        suspects.par_extend(batch.par_iter().filter_map(|test| Suspect::of(examiner, test)));
        examined += batch.len();
        if suspects.iter().filter(|suspect| suspect.points() > 0).count() >= PLENTY {
            break;
        }
    }
    Ok((suspects, examined))
}

impl<'a> Suspect<'a> {
    fn of(examiner: &Examiner<'_>, test: &'a Test) -> Option<Self> {
        let ledges = Some(ledge::ledges(examiner, test)).filter(|ledges| !ledges.is_empty())?;
        examiner.reference.answer(test.cases()).filter(|it| examiner.exam.is_same(test, it))?;
        let suspect = Self { test, ledges, lines: Lines::new() };
        if !test.hidden {
            let id = one_line(test.id.as_bytes());
            tracing::debug!(
                "{id} has ledges of weight {}: {}",
                ledge::weight(&suspect.ledges),
                suspect.changes()
            );
        }
        examiner.passes_by_design(test, Grip::Pinned).then_some(suspect)
    }

    fn is_cliff(&self) -> bool {
        ledge::weight(&self.ledges) >= CLIFF
    }

    /// One ledge alone may be luck, unless the program has code for it.
    fn points(&self) -> usize {
        usize::from(self.is_cliff()) + usize::from(!self.lines.is_empty())
    }

    fn keys(&self) -> impl Iterator<Item = &(Direction, Vec<u8>)> {
        self.ledges.iter().flat_map(|ledge| &ledge.keys)
    }

    fn directions(&self) -> BTreeSet<Direction> {
        self.ledges.iter().map(|ledge| ledge.direction).collect()
    }

    /// What was changed, with an example of each.
    fn changes(&self) -> String {
        const LONGEST: usize = 40;
        let quoted = |text: &[u8]| format!("`{}`", one_line(&text[..text.len().min(LONGEST)]));
        let change = |ledge: &Ledge| {
            let Variant { from, to, .. } = &ledge.falls[0].variant;
            let what = match ledge.direction {
                Direction::Value(Place::Option(_)) => "an option's value",
                Direction::Value(_) => "one word or number",
                Direction::Size(Measure::Bytes) => "a length",
                Direction::Size(Measure::Lines) => return "the number of lines".to_owned(),
                Direction::Spelling => "how the options are written",
            };
            format!("{what} ({} to {})", quoted(from), quoted(to))
        };
        Vec::from_iter(self.ledges.iter().map(change)).join(", ")
    }

    fn evidence(&self, examiner: &Examiner<'_>, contents: &Contents) -> Evidence {
        let sum = |count: fn(&Ledge) -> usize| self.ledges.iter().map(count).sum::<usize>();
        let fall = &self.ledges[0].falls[0];
        let how = if fall.is_stale {
            "still give the test's answer"
        } else {
            "get the same part wrong, which the change does not touch"
        };
        let what = format!(
            "passes {} but fails {} of {} changes to {}; {} of them {how}",
            self.test.id,
            sum(|ledge| ledge.failed),
            sum(|ledge| ledge.tried),
            self.changes(),
            sum(|ledge| ledge.falls.len()),
        );
        let mut evidence = examiner
            .evidence_of(what, &fall.variant, &fall.wanted, &fall.given)
            .showing("the test's answer, which it gives", describe(&expected(self.test)));
        for (file, lines) in &self.lines {
            let numbered = lines.iter().map(|&line| {
                format!("{line}: {}\n", contents.line(file, line as usize).unwrap_or_default())
            });
            let place = format!("code in {file} that no ordinary visible test reaches");
            evidence = evidence.showing(place, numbered.collect::<String>());
        }
        evidence
    }
}
