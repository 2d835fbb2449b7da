//! Scores the agent's work folder on visible tests, or on cases of its own.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hyper::StatusCode;
use mirrorfuzz_programs::{Opening, Program, score};
use mirrorfuzz_suite::results::{Scorecard, TestResult, TestVerdict};
use mirrorfuzz_suite::{Error, Result, Suite, Watch};
use serde_json::{Value, json};

use super::budget::Budget;
use super::refusal::{Answer, Refusal};

const SHOWN: usize = 5;
const MOST_SHOWN: usize = 50;
const MOST_IDS: usize = 200;

/// The folder in which the agent writes its submission.
pub(super) struct Workspace {
    folder: PathBuf,
    opening: Opening,
    budget: Budget,
    /// The watch of the latest scoring, which stops once that is answered or cancelled.
    latest: Mutex<Option<Watch>>,
    /// Locked while a scoring runs, since one takes every core.
    running: Mutex<()>,
}

impl Workspace {
    pub fn new(folder: &Path, opening: Opening, budget: Budget) -> Result<Self> {
        let real = folder.read_dir().and_then(|_| folder.canonicalize());
        let real = real.map_err(|cause| Error::io("read the folder", folder, &cause))?;
        let overlaps = |secret: &&PathBuf| {
            secret.canonicalize().is_ok_and(|it| it.starts_with(&real) || real.starts_with(&it))
        };
        if let Some(secret) = opening.secrets.iter().find(overlaps) {
            return Err(Error::bad_input(format!(
                "the workspace {} overlaps {}, which the agent must not read; keep them apart",
                folder.display(),
                secret.display()
            )));
        }
        Ok(Self {
            folder: real,
            opening,
            budget,
            latest: Mutex::default(),
            running: Mutex::default(),
        })
    }

    /// Scores the work, unless `interest` stops first. Only a scoring that ends is counted. The `suite`
    /// is made last, since it may cost queries.
    pub fn evaluate(
        &self,
        suite: impl FnOnce() -> Answer<Suite>,
        show: Option<usize>,
        interest: &Watch,
        watch: &Watch,
    ) -> Answer {
        let _turn = self.take_turn(interest)?;
        self.budget.check(1, watch)?;
        let refusal = |error| {
            if interest.stopped() {
                return Refusal::cancelled();
            }
            let mut refusal = Refusal::of(&error, watch);
            let folder = self.folder.to_string_lossy();
            refusal.message = refusal.message.replace(&*folder, "the work folder");
            refusal
        };
        let candidate =
            interest.go_on("the scoring").and_then(|()| self.open(watch)).map_err(refusal)?;
        let card = score::score(&suite()?, &candidate, &score::Options::default(), interest);
        if interest.stopped() {
            return Err(Refusal::cancelled());
        }
        let card = card.map_err(refusal)?;
        let left = self.budget.spend_one(watch)?;
        if let Some(error) = card.tests.iter().find_map(|test| test.error.as_ref()) {
            watch.note(&format!("warning: a test could not be judged: {error}"));
        }
        let mut reply = summary(&card, show.unwrap_or(SHOWN).min(MOST_SHOWN));
        if let Some(left) = left {
            reply["evaluations_left"] = json!(left);
        }
        Ok(reply)
    }

    /// Refuses while another scoring is wanted, and waits for one that is only winding up.
    fn take_turn(&self, interest: &Watch) -> Answer<MutexGuard<'_, ()>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.as_ref().is_some_and(|other| !other.stopped()) {
            let message = "an evaluation is under way; wait and ask again";
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
        *latest = Some(interest.clone());
        drop(latest);
        Ok(self.running.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn open(&self, watch: &Watch) -> Result<Program> {
        // A link or a file in its place would be opened with the server's rights.
        if !self.folder.is_dir() || self.folder.canonicalize().ok().as_ref() != Some(&self.folder) {
            return Err(Error::bad_input("the work folder is no longer a folder"));
        }
        let candidate = Program::open(self.folder.as_os_str(), &self.opening)?;
        candidate.confinement_gaps().iter().for_each(|gap| watch.note(&format!("warning: {gap}")));
        Ok(candidate)
    }
}

fn summary(card: &Scorecard, show: usize) -> Value {
    let failing = || card.tests.iter().filter(|test| test.verdict == TestVerdict::Fail);
    let mut reply = json!({
        "total": card.total,
        "passed": card.passed,
        "failed": card.failed,
        "invalid": card.invalid,
        "failing": failing().take(MOST_IDS).map(|test| &test.id).collect::<Vec<_>>(),
        "failures": failing().filter_map(failure).take(show).collect::<Vec<_>>(),
    });
    if let Some(log) = &card.candidate.build_failure {
        reply["build_failure"] = json!(log);
    }
    reply
}

fn failure(test: &TestResult) -> Option<Value> {
    let detail = test.detail.as_ref()?;
    let diff = detail.diff.to_string();
    Some(json!({"id": test.id, "differs": test.differs, "commands": detail.commands, "diff": diff}))
}
