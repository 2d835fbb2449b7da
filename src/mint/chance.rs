//! Finds the features whose answers depend on chance, which one more run of a case may not show.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fastrand::Rng;
use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::{Feedback, Review, Tried};
use mirrorfuzz_oracle::Run;
use mirrorfuzz_suite::text::words::identifiers;
use rayon::prelude::*;
use tracing::debug;

use super::Minter;
use super::prove::Proven;
use super::side::Which;
use crate::{Case, Outcome, Result};

/// How often a case is run again. Chance may reorder two items only one time in eight.
const RERUNS: u64 = 2;
const RERUNS_FOR_SUSPECTS: u64 = 48;
/// A case that draws random numbers earns a rerun with so many runs of search, up to a limit.
const RUNS_PER_RERUN: u64 = 12_000;
const MOST_EARNED: u64 = 10;
/// How many tests that vary on a last look cast suspicion, each on a feature of at most so many tests.
const MOST_BLAMED: usize = 4;
const MOST_SUSPECTED: usize = 300;

#[derive(Default)]
pub(super) struct Chance {
    /// The cases that varied when they were proven, in no order.
    unstable: Mutex<Vec<Case>>,
    /// The labels that are to blame.
    suspects: BTreeSet<String>,
}

impl Chance {
    fn unstable(&self) -> MutexGuard<'_, Vec<Case>> {
        self.unstable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reports the cases of a search that depend on chance.
pub(super) struct Stability;

impl Feedback for Stability {
    type Report = Case;

    fn examine(&self, tried: &Tried<'_>, _: &mut Rng) -> Result<Review<Case>> {
        let report =
            casts_doubt(tried.screened, &tried.seen.run.outcome).then(|| tried.case.clone());
        Ok(Review { classes: Vec::new(), is_dead_end: false, report })
    }
}

/// Whether an answer varied. A message that does, as one with a process id, casts no doubt on the answers.
pub(super) fn casts_doubt(screen: Option<Screen>, outcome: &Outcome) -> bool {
    screen == Some(Screen::Random) && (outcome.end.is_success() || !outcome.stdout.is_empty())
}

impl Minter<'_> {
    /// Remembers a case that varied, unless a suspect explains that.
    pub(super) fn note_unstable(&self, case: &Case) {
        if !self.has_label(case, &self.chance.suspects) {
            self.chance.unstable().push(case.clone());
        }
    }

    /// How often a case must be run again before it is believed.
    pub(super) fn reruns(&self, case: &Case, run: &Run) -> u64 {
        if self.has_label(case, &self.chance.suspects) {
            RERUNS_FOR_SUSPECTS
        } else if run.usage.random {
            (self.search.runs() / RUNS_PER_RERUN).clamp(RERUNS, MOST_EARNED)
        } else if self.reference().oracle().module().is_some() {
            RERUNS
        } else {
            // A native run costs more, and one in another world shows its addresses and the time.
            1
        }
    }

    /// Names the suspects of a search in which these cases varied.
    pub(super) fn suspect_after_search(&mut self, unstable: &[Case]) {
        let corpus = self.search.corpus().entries.iter().map(|entry| &entry.case);
        self.chance.suspects = self.suspects_among(unstable, corpus);
    }

    /// The labels that a fair share of the cases which depend on chance have, among all cases that have them.
    fn suspects_among<'c>(
        &self,
        unstable: &[Case],
        stable: impl Iterator<Item = &'c Case>,
    ) -> BTreeSet<String> {
        let mut counts: BTreeMap<String, [usize; 2]> = BTreeMap::new();
        for label in unstable.iter().flat_map(|case| self.chance_labels(case)) {
            counts.entry(label).or_default()[0] += 1;
        }
        for label in
            stable.filter(|_| !unstable.is_empty()).flat_map(|case| self.chance_labels(case))
        {
            counts.entry(label).and_modify(|count| count[1] += 1);
        }
        suspects(counts)
    }

    /// Proves again the tests of features that fell under suspicion only while the sides were filled,
    /// and drops those that vary. The first `given` visible tests are not the minter's to drop.
    pub(super) fn drop_unstable(&mut self, given: usize) -> Result<()> {
        let varying = self.vary_on_a_last_look()?;
        varying.iter().for_each(|case| self.note_unstable(case));
        let unstable = std::mem::take(&mut *self.chance.unstable());
        let tests = self.sides.iter().flat_map(|side| &side.tests).map(|test| &test.first.case);
        let mut new = self.suspects_among(&unstable, tests.clone());
        // Where one test has slipped through, so have others of its rarest feature.
        let users = |label: &String| {
            tests.clone().filter(|it| self.chance_labels(it).contains(label)).count()
        };
        let rarest = |case| self.chance_labels(case).into_iter().min_by_key(users);
        let blamed = varying.iter().take(MOST_BLAMED).filter_map(rarest);
        new.extend(blamed.filter(|label| users(label) <= MOST_SUSPECTED));
        self.chance.suspects.extend(new.iter().cloned());
        for (which, first) in [(Which::Hidden, 0), (Which::Visible, given)] {
            let varies = |Proven { first: step, .. }: &Proven| -> Result<bool> {
                Ok(varying.contains(&step.case)
                    || self.has_label(&step.case, &new)
                        && !self
                            .prove_unchanged(&step.case)?
                            .is_ok_and(|again| again.first == *step))
            };
            let verdicts: Vec<bool> =
                self.side(which).tests[first..].par_iter().map(varies).collect::<Result<_>>()?;
            for index in (0..verdicts.len()).rev().filter(|&index| verdicts[index]) {
                self.screened.count(Screen::Random);
                self.remove(which, first + index);
            }
        }
        Ok(())
    }

    /// The tests of a native oracle that do not repeat. One that goes by threads or a stopwatch may do
    /// so most of the time, and is more often caught after a while, beside other work.
    fn vary_on_a_last_look(&self) -> Result<Vec<Case>> {
        let is_native = self.reference().oracle().module().is_none();
        let tests = self.sides.iter().flat_map(|side| &side.tests).filter(|_| is_native);
        let varying = |Proven { first: step, .. }: &Proven| {
            let outcome = self.reference().run(&step.case)?.outcome;
            let varies = self.reference().policy().compare(&step.expected, &outcome).is_some();
            Ok(varies.then(|| step.case.clone()))
        };
        Vec::from_iter(tests).into_par_iter().map(varying).filter_map(Result::transpose).collect()
    }

    fn remove(&mut self, which: Which, index: usize) {
        self.sides[which as usize].tests.remove(index);
        if which == Which::Visible {
            for test in &mut self.sides[Which::Hidden as usize].tests {
                test.dual = test
                    .dual
                    .filter(|&dual| dual != index)
                    .map(|dual| dual - usize::from(dual > index));
            }
        }
    }

    fn has_label(&self, case: &Case, labels: &BTreeSet<String>) -> bool {
        !labels.is_empty() && self.chance_labels(case).iter().any(|label| labels.contains(label))
    }

    /// A case's features, and the empty label that every case has.
    fn chance_labels(&self, case: &Case) -> Vec<String> {
        // A keyword whose answers vary is never proven to be one.
        let interface = self.reference().interface();
        let words = case
            .args
            .iter()
            .flat_map(|arg| identifiers(arg))
            .filter(|word| interface.is_word(word) && !interface.is_keyword(word));
        let words = words.map(|word| format!("word:{}", String::from_utf8_lossy(word)));
        Vec::from_iter(BTreeSet::from_iter(
            self.reference().labels(case).into_iter().chain(words).chain([String::new()]),
        ))
    }
}

/// The labels to blame for chance, of those counted in `[unstable, stable]` cases. With one feature
/// to blame, those that merely came along are let off: beside `--shuffle`, of whose cases 90% vary,
/// a `--count` with 30% is no suspect. Nor is any label with under 2%.
fn suspects(counts: BTreeMap<String, [usize; 2]>) -> BTreeSet<String> {
    let percent = |[unstable, stable]: [usize; 2]| unstable * 100 / (unstable + stable);
    let bar = (counts.values().copied().map(percent).max().unwrap_or(0) / 2).max(2);
    let suspects = counts.into_iter().filter(|(_, count)| percent(*count) >= bar);
    let told = |(label, count): (String, _)| {
        debug!(
            "{}% of the cases with {label:?} vary by chance, so each is run {RERUNS_FOR_SUSPECTS} times",
            percent(count)
        );
        label
    };
    suspects.map(told).collect()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_engine::search::Search;

    use super::*;
    use crate::mint::Options;
    use crate::{Program, Start, Watch};

    /// Prints the first byte of its input. If that is `!`, it prints nothing on one random stream in 16.
    const SELDOM_SILENT: &str = r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\40\00\00\00\01\00\00\00")
        (func (export "_start")
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
            (drop (call $random (i32.const 16) (i32.const 1)))
            (br_if 0 (i32.and (i32.eq (i32.load8_u (i32.const 64)) (i32.const 33))
                (i32.lt_u (i32.load8_u (i32.const 16)) (i32.const 16))))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

    #[test]
    fn a_test_that_passed_by_luck_is_dropped_and_the_others_keep_their_duals() -> Result<()> {
        let oracle = Program::from_bytes("tool", wat::parse_str(SELDOM_SILENT).unwrap())?;
        let (start, options, watch) = (Start::new(&oracle)?, Options::default(), Watch::default());
        let mut reference = start.reference(&oracle, None, &options.policy)?;
        let search = Search::new(&mut reference, None, &start, &watch)?;
        let mut minter = Minter::new(search, &start, &options, &watch)?;
        let input = |text: &str| Case { stdin: text.into(), ..Case::default() };
        for (which, text, dual) in [
            (Which::Visible, "!given", None),
            (Which::Visible, "!", None),
            (Which::Visible, "a", None),
            (Which::Hidden, "!hidden", Some(2)),
            (Which::Hidden, "b", Some(1)),
            (Which::Hidden, "c", Some(2)),
        ] {
            let test = minter.prove(&input(text))?.expect("two reruns miss the chance");
            minter.sides[which as usize].push(Proven { dual, ..test });
        }
        minter.note_unstable(&input("!seen"));
        minter.drop_unstable(1)?;
        let left = minter.sides.iter().flat_map(|side| &side.tests);
        assert_eq!(
            Vec::from_iter(left.map(|test| (test.first.case.stdin[0], test.dual))),
            [(b'!', None), (b'a', None), (b'b', None), (b'c', Some(1))]
        );
        assert_eq!(minter.screened.by_name()["random"], 2);
        Ok(())
    }

    #[test]
    fn a_label_that_only_comes_along_with_chance_is_no_suspect() {
        let among = |counts: &[(&str, [usize; 2])]| {
            Vec::from_iter(suspects(
                counts.iter().map(|&(label, count)| (label.into(), count)).collect(),
            ))
        };
        assert_eq!(
            among(&[("--count", [3, 7]), ("--pick", [5, 5]), ("--shuffle", [9, 1])]),
            ["--pick", "--shuffle"]
        );
        assert!(among(&[("--count", [1, 99])]).is_empty());
    }
}
