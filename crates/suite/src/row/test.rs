//! One test: its steps, its identity, and the limits on its size.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::fields::Fields;
use super::files::{self, Nodes};
use crate::compare::Tier;
use crate::tree::WorkingFolder;
use crate::{Case, Error, Outcome, Result};

const MAX_STEPS: usize = 1_000;
const MAX_CASE_BYTES: usize = 128 << 20;
const MAX_NESTING: usize = 256;

/// One case and the oracle's outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// What the program is given.
    pub case: Case,
    /// What the oracle did.
    pub expected: Outcome,
}

/// One test: a single step, or a plan of several over one file tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Stable: a digest of the cases alone, which for a hidden test is keyed by the suite's secret;
    /// or the name under which it was imported.
    pub id: String,
    /// A few words for people.
    pub name: String,
    /// At least one.
    pub steps: Vec<Step>,
    /// The features that it uses, such as `--tab` or `error`.
    pub labels: BTreeSet<String>,
    /// Whether it is withheld from whoever writes the rewrite.
    pub hidden: bool,
    /// For a hidden test, the ids of the visible tests that show the same behaviour.
    pub duals: Vec<String>,
    /// Which of it decides the solve.
    pub tier: Tier,
}

impl Test {
    /// A visible, hard test with no labels, its id derived from the cases.
    pub fn new(steps: Vec<Step>) -> Self {
        Self {
            id: Self::id_of(steps.iter().map(|step| &step.case)),
            name: String::new(),
            steps,
            labels: BTreeSet::new(),
            hidden: false,
            duals: Vec::new(),
            tier: Tier::Hard,
        }
    }

    /// The id that a visible test of these cases gets.
    pub fn id_of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> String {
        let mut fields = Fields::default();
        cases.into_iter().for_each(|case| fields.case(case));
        fields.id()
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.steps.iter().map(|step| &step.case)
    }

    /// Each step's case as it is run, with what the earlier steps are expected to leave.
    pub fn starts(&self) -> impl Iterator<Item = Cow<'_, Case>> {
        let mut folder = WorkingFolder::default();
        self.steps.iter().enumerate().map(move |(index, step)| {
            let start = folder.start(&step.case);
            if index + 1 < self.steps.len() {
                folder.keep(start.clone(), &step.expected);
            }
            start
        })
    }

    /// For each step that compares modes and hard links, all that it changes.
    pub(crate) fn changes_with_attributes(&self) -> Vec<Option<Nodes<'_>>> {
        if self.steps.iter().all(|step| step.expected.attributes.is_none()) {
            return vec![None; self.steps.len()];
        }
        let steps = self.starts().zip(&self.steps);
        steps.map(|(start, step)| files::of_outcome(&start, &step.expected)).collect()
    }

    /// Whether the oracle exited with 0 in every step.
    pub fn expects_success(&self) -> bool {
        self.steps.iter().all(|step| step.expected.end.is_success())
    }
}

/// Checks that a program could be given these steps, and that they are within the format's limits.
pub(crate) fn check_cases<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Result<()> {
    let mut count = 0;
    for case in cases {
        count += 1;
        let depth = |path: &[u8]| memchr::memchr_iter(b'/', path).count() + 1;
        let fault = if count > MAX_STEPS {
            format!("a plan has at most {MAX_STEPS} steps")
        } else if case.size() > MAX_CASE_BYTES {
            format!("a case holds at most {} MiB", MAX_CASE_BYTES >> 20)
        } else if case.files.keys().any(|path| depth(path.as_bytes()) > MAX_NESTING) {
            format!("a case's folders nest at most {MAX_NESTING} deep")
        } else {
            case.validate()?;
            continue;
        };
        return Err(Error::bad_input(fault));
    }
    if count == 0 { Err(Error::bad_input("a plan needs at least one step")) } else { Ok(()) }
}
