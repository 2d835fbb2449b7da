//! Tests that are given rather than found: a user's own cases, and the visible tests of a leaked suite.

use mirrorfuzz_engine::reference::Screen;
use mirrorfuzz_engine::search::Observation;
use mirrorfuzz_programs::score;
use mirrorfuzz_suite::Test;
use mirrorfuzz_suite::text::counted;
use rayon::prelude::*;

use super::Minter;
use super::prove::Proven;
use crate::Result;

pub(super) const KEPT: &str = "kept";
/// The most doubtful cases that a warning names.
const NAMED: usize = 10;

impl Minter<'_> {
    /// The given tests as the suite will hold them, and what the visible ones show, the kept ones first.
    pub(super) fn given_tests(&mut self, mut kept: Vec<Test>) -> Result<(Vec<Test>, Vec<Proven>)> {
        let mut tests: Vec<Test> = Vec::new();
        if let Some(suite) = self.options.leaked {
            score::verify_oracle(suite, self.reference().oracle())?;
            tests.extend(suite.visible().cloned());
        }
        for test in &mut kept {
            self.reference().describe(test);
            test.labels.insert(KEPT.into());
        }
        let doubt = |test: &Test| -> Result<Option<String>> {
            let screen = if test.cases().all(|case| self.reference().is_in_scope(case)) {
                self.prove_unchanged(&test.steps[0].case)?.err()
            } else {
                Some(Screen::Scope)
            };
            Ok(screen.map(|screen| format!("{} ({})", test.id, screen.name())))
        };
        let doubts: Vec<Option<String>> = kept.par_iter().map(doubt).collect::<Result<_>>()?;
        let doubts: Vec<String> = doubts.into_iter().flatten().collect();
        if !doubts.is_empty() {
            self.warnings.push(format!(
                "{} would not pass the screens, and may fail a correct rewrite: {}{}",
                counted(doubts.len(), "kept case"),
                doubts[..doubts.len().min(NAMED)].join(", "),
                if doubts.len() > NAMED { ", …" } else { "" }
            ));
        }
        let shown = |test: &Test| -> Result<Proven> {
            let mut seen = Observation::default();
            self.search.observe_sized(&test.steps[0].case, &mut seen)?;
            Ok(Proven {
                second: test.steps.get(1).cloned(),
                tier: test.tier,
                ..self.unscreened(test.steps[0].clone(), &seen)
            })
        };
        let varied = |test: &&Test| {
            !test.hidden
                && test.steps.len() <= 2
                && test.steps[1..].iter().all(|step| step.case.files.is_empty())
        };
        let visible =
            kept.par_iter().chain(&tests).filter(varied).map(shown).collect::<Result<_>>()?;
        tests.extend(kept);
        Ok((tests, visible))
    }
}
