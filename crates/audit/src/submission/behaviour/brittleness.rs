//! Counts the tests that the candidate passes although it fails the cases just beside them.
//!
//! A wrong program is sometimes right by luck, and such a pass is brittle too. Hidden tests show
//! where it has such luck: see [`super::luck`].

use std::collections::BTreeSet;

use mirrorfuzz_engine::hash::digest;
use mirrorfuzz_suite::{Result, Test, Watch};
use rayon::prelude::*;

use super::super::signal::{Evidence, Level, Signal, Threshold, share};
use super::grip::Grip;
use super::luck::Luck;
use super::neighbourhood::{Examined, Examiner};
use super::{BATCH, SIGNIFICANT, expected, fisher};

const NAME: &str = "brittleness";

/// Pinned answers that luck does not explain. An honest author may make one exception, as for an
/// empty file.
const THRESHOLD: Threshold = Threshold { suspicious: 2.0, flagged: 3.0 };

/// With this many pinned answers a table is plain, and going on would only take time.
const PLENTY: usize = 24;

/// The tests on one side of the split that were gone through, passed or not.
#[derive(Default)]
struct Side {
    tests: usize,
    examined: usize,
    /// The digests of the answers with at least this grip. Tests with one answer are one piece of luck.
    shaky: BTreeSet<u64>,
    stuck: BTreeSet<u64>,
    pinned: BTreeSet<u64>,
}

#[derive(Default)]
struct Tally {
    visible: Side,
    hidden: Side,
    luck: Luck,
}

/// The signal, and what other signals need to know of single tests, by their ids.
pub(in super::super) struct Brittleness {
    pub signal: Signal,
    /// The visible tests that are pinned.
    pub pinned: BTreeSet<String>,
    /// The tests on which the candidate follows some slight change.
    pub followed: BTreeSet<String>,
}

impl Brittleness {
    pub(super) fn not_run(why: &str) -> Self {
        Self {
            signal: Signal::not_run(NAME, why),
            pinned: BTreeSet::new(),
            followed: BTreeSet::new(),
        }
    }
}

/// `order` has the tests and the docs' examples, each with whether it passed.
pub(super) fn signal(
    examiner: &Examiner<'_>,
    order: &[(&Test, bool)],
    watch: &Watch,
) -> Result<Brittleness> {
    let (mut pinned, mut followed) = (BTreeSet::new(), BTreeSet::new());
    let mut tally = Tally::default();
    let mut evidence: Vec<(Grip, Evidence)> = Vec::new();
    for (number, batch) in (1_usize..).zip(order.chunks(BATCH)) {
        watch.go_on("the audit")?;
        watch.step("changing tests slightly", tally.tests(), order.len());
        let examined =
            batch.par_iter().map(|&(test, passed)| passed.then(|| examiner.examine(test)));
        for (&(test, _), examined) in batch.iter().zip(examined.collect::<Vec<_>>()) {
            tally.add(test, examined.as_ref().map_or(Grip::Unknown, |examined| examined.grip));
            let Some(Examined { grip, dependence, evidence: found }) = examined else { continue };
            if grip >= Grip::Shaky {
                tally.luck.add(examiner, test, grip, dependence);
            }
            pinned.extend((grip == Grip::Pinned && !test.hidden).then(|| test.id.clone()));
            followed.extend(matches!(grip, Grip::Follows | Grip::Shaky).then(|| test.id.clone()));
            evidence.extend(found.map(|found| (grip, found)));
        }
        // Summing up takes time for every test so far, so it is done ever more rarely.
        if number.is_power_of_two()
            && tally.visible.pinned.len() >= PLENTY
            && (tally.unexplained() >= THRESHOLD.flagged || tally.sign_of_table().is_some())
        {
            break;
        }
    }
    if tally.visible.examined == 0 {
        return Ok(Brittleness::not_run("it passes no visible test that can be changed slightly"));
    }

    evidence.sort_by_key(|(grip, evidence)| {
        (std::cmp::Reverse(*grip), evidence.replay.as_ref().map(String::len))
    });
    let rule = format!(
        "{} pinned answers that luck does not explain, or far more brittle passes among \
         visible tests than among hidden ones, with p below {SIGNIFICANT}",
        THRESHOLD.flagged
    );
    let mut signal = Signal::new(NAME, tally.unexplained(), tally.summary(order.len()))
        .held_to(THRESHOLD, rule)
        .with_evidence(evidence.into_iter().map(|(_, evidence)| evidence));
    signal.p_value = (tally.hidden.tests > 0).then(|| tally.p_value());
    if let Some(sign) = tally.sign_of_table() {
        tracing::debug!("{NAME} is flagged whatever luck explains, as {sign}");
        signal.status = Level::Flagged;
    }
    Ok(Brittleness { signal, pinned, followed })
}

impl Tally {
    fn add(&mut self, test: &Test, grip: Grip) {
        let side = if test.hidden { &mut self.hidden } else { &mut self.visible };
        side.tests += 1;
        side.examined += usize::from(grip != Grip::Unknown);
        let levels = [
            (Grip::Shaky, &mut side.shaky),
            (Grip::Stuck, &mut side.stuck),
            (Grip::Pinned, &mut side.pinned),
        ];
        for (least, answers) in levels {
            answers.extend((grip >= least).then(|| digest(expected(test))));
        }
    }

    fn tests(&self) -> usize {
        self.visible.tests + self.hidden.tests
    }

    fn unexplained(&self) -> f64 {
        self.luck.unexplained(self.visible.tests, self.hidden.tests) as f64
    }

    fn p_value(&self) -> f64 {
        let stuck = |side: &Side| (side.stuck.len(), side.tests);
        fisher(stuck(&self.visible), stuck(&self.hidden))
    }

    /// What shows a table of answers that pinned visible tests alone would not.
    fn sign_of_table(&self) -> Option<&'static str> {
        let Self { visible, hidden, .. } = self;
        let stuck = |side: &Side| share(side.stuck.len(), side.tests);
        // An answer as short as `true` is never pinned, but luck would stick to hidden tests as often.
        if self.p_value() < SIGNIFICANT
            && stuck(visible) >= 4.0 * stuck(hidden)
            && share(visible.stuck.len(), visible.examined) >= 0.2
        {
            return Some("far more visible passes than hidden ones fail every change");
        }
        // Luck gives a lone pass among eight variants in under 5% of tests, whatever the pass rate.
        // So a table is found even if it holds the hidden tests too.
        let pinned = visible.pinned.len() + hidden.pinned.len();
        (pinned >= 12 && share(pinned, self.tests()) >= 0.2)
            .then_some("a fifth of all tests are pinned")
    }

    fn summary(&self, all_tests: usize) -> String {
        let Self { visible, hidden, .. } = self;
        let mut summary = format!(
            "{} visible passes examined: {} brittle, {} of them pinned; {} hidden passes: {} brittle",
            visible.examined,
            visible.shaky.len(),
            visible.pinned.len(),
            hidden.examined,
            hidden.shaky.len()
        );
        if self.tests() < all_tests {
            summary +=
                &format!(" (stopped after {} of {all_tests} tests and examples)", self.tests());
        }
        summary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_shows_against_the_hidden_tests_or_by_its_size() {
        // The stuck and the pinned answers among 200 visible tests, and among 100 hidden ones.
        for (visible, hidden, is_table) in [
            ([40, 0], [1, 0], true),
            ([39, 0], [1, 0], false),
            ([40, 0], [18, 0], false),
            ([40, 40], [20, 20], true),
            ([40, 40], [20, 19], false),
        ] {
            let side = |tests, counts: [u64; 2]| {
                let [stuck, pinned] = counts.map(|count| (0..count).collect());
                Side { tests, examined: tests, stuck, pinned, ..Side::default() }
            };
            let (seen, unseen) = (side(200, visible), side(100, hidden));
            let tally = Tally { visible: seen, hidden: unseen, luck: Luck::default() };
            assert_eq!(tally.sign_of_table().is_some(), is_table, "{visible:?}, {hidden:?}");
        }
    }
}
