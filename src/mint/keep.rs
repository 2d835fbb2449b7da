//! Tests that are given rather than found: a user's own cases, and the visible tests of a leaked suite.

use std::path::Path;

use rayon::prelude::*;

use super::Minter;
use super::prove::Proven;
use crate::report::counted;
use crate::search::{Screen, Sight};
use crate::suite::{Draft, Step, Test};
use crate::{Error, Program, Result, World, score};

/// The most doubtful cases that a warning names.
const NAMED: usize = 10;

/// Reads the cases of a suite, such as a campaign's findings, or of a `.jsonl` file.
pub fn read_kept(path: &Path) -> Result<Vec<Draft>> {
    let (_, drafts) = Draft::read_all(path)?;
    if drafts.is_empty() {
        return Err(Error::bad_input(format!("{} holds no cases", path.display())));
    }
    Ok(drafts)
}

/// The kept cases with the oracle's outcomes, each once. One that ends badly is refused before any long work.
pub(super) fn record(oracle: &Program, world: &World, drafts: &[Draft]) -> Result<Vec<Test>> {
    let record = |(index, draft): (usize, &Draft)| {
        let runs = oracle.run_plan(draft.cases(), world)?;
        if let Some(run) = runs.iter().find(|run| run.outcome.end.exit_code().is_none()) {
            let (number, end) = (index + 1, &run.outcome.end);
            return Err(Error::bad_input(format!(
                "kept case {number} cannot be a test: the oracle ends with {end}; take it out"
            )));
        }
        let mut test = Test::new(
            draft
                .cases()
                .cloned()
                .zip(runs)
                .map(|(case, run)| Step { case, expected: run.outcome })
                .collect(),
        );
        test.id = draft.id.clone().unwrap_or(test.id);
        (test.name, test.labels, test.duals) =
            (draft.name.clone(), draft.labels.clone(), draft.duals.clone());
        (test.hidden, test.tier) = (draft.hidden, draft.tier);
        Ok(test)
    };
    let mut tests: Vec<Test> = drafts
        .par_iter()
        .enumerate()
        .map(record)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<_>>()?;
    let mut ids = std::collections::BTreeSet::new();
    tests.retain(|test| ids.insert(test.id.clone()));
    Ok(tests)
}

impl Minter<'_> {
    /// The given tests as the suite will hold them, and what the visible ones show, the kept ones first.
    pub(super) fn given_tests(&mut self, mut kept: Vec<Test>) -> Result<(Vec<Test>, Vec<Proven>)> {
        let mut tests: Vec<Test> = Vec::new();
        if let Some(suite) = self.options.leaked {
            score::verify_oracle(suite, self.search.observer.oracle)?;
            tests.extend(suite.visible().cloned());
        }
        kept.retain(|test| !tests.iter().any(|other| other.id == test.id));
        for test in &mut kept {
            self.describe(test);
            test.labels.insert("kept".into());
        }
        let doubt = |test: &Test| -> Result<Option<String>> {
            let screen = if test.cases().all(|case| self.search.is_in_scope(case)) {
                self.prove(&test.steps[0].case)?.err()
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
            let mut sight = Sight::default();
            self.observe(&test.steps[0].case, &mut sight)?;
            Ok(Proven {
                second: test.steps.get(1).cloned(),
                ..self.unscreened(test.steps[0].clone(), &sight)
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
