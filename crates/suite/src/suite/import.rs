//! Reads rows that came without a manifest.

use std::path::Path;

use super::row::{Room, parse_row};
use super::{Draft, Manifest, Suite, lines};
use crate::compare::Policy;
use crate::{Case, Error, Result, World};

const MIRRORCODE_TIME_MS: u64 = 2_000;

impl Draft {
    /// Reads the tests of a suite's folder, an extracted test, TRACTOR's vectors, or a file of cases, tests or
    /// MirrorCode rows, and the manifest that goes with them.
    pub fn read_all(path: &Path) -> Result<(Manifest, Vec<Self>)> {
        let path = &Suite::extracted_row(path).unwrap_or_else(|| path.to_owned());
        let vectors = if Suite::is_at(path) { None } else { super::export::read_tractor(path)? };
        if vectors.is_none() && Suite::location(path).is_dir() {
            let mut suite = Suite::open(path)?;
            let tests = std::mem::take(&mut suite.tests);
            let drafts = suite.drafts(tests);
            return Ok((suite.manifest, drafts));
        }
        let mut drafts = vectors.map_or_else(|| super::read_drafts(path), Ok)?;
        drafts.iter_mut().for_each(|draft| draft.room = Room::UNKNOWN);
        Ok((manifest_for(&drafts), drafts))
    }

    /// A visible, hard test of one case, whose outcome is still to be recorded.
    pub fn of_case(case: Case) -> Self {
        Self { steps: vec![(case, None)], ..Self::default() }
    }

    /// Drops the expected outcomes, so that they are recorded afresh.
    pub fn forget_outcomes(&mut self) {
        self.steps.iter_mut().for_each(|(_, expected)| *expected = None);
    }
}

impl Suite {
    /// Reads a file of rows that have their outcomes.
    pub(super) fn of_rows(path: &Path) -> Result<Self> {
        let drafts = lines::read(path, |line| {
            let draft = parse_row(line)?;
            if draft.is_recorded() { Ok(draft) } else { Err(unrecorded()) }
        })?;
        let manifest = manifest_for(&drafts);
        let mut suite =
            Self { manifest, tests: drafts.into_iter().filter_map(Draft::into_test).collect() };
        suite.tidy();
        // A file has no place for a secret, and its ids must be the same on every machine.
        suite.manifest.secrets.derived = Some(suite.secret_of_hidden_tests());
        Ok(suite)
    }
}

fn unrecorded() -> Error {
    Error::bad_input(
        "the row has no expected output; record it with `mirrorfuzz import FILE --oracle ORACLE`",
    )
}

/// The rules that go with rows that came without a manifest.
fn manifest_for(drafts: &[Draft]) -> Manifest {
    let mut manifest = Manifest::new(World::new(""));
    if drafts.iter().any(Draft::is_recorded) {
        manifest.world.limits = Room::UNKNOWN.raise(manifest.world.limits);
    }
    if drafts.iter().any(|draft| draft.mirrorcode) {
        manifest.policy = Policy::MIRRORCODE;
        manifest.world.limits.time_ms = MIRRORCODE_TIME_MS;
        manifest.from_mirrorcode = true;
        // MirrorCode's scorer is in Python, which gives its children UTF-8 where no locale is set,
        // as wasi-libc does. Unlike LC_ALL, LANG yields to whatever locale a row names.
        manifest.world.env.remove("LC_ALL");
        manifest.world.env.insert("LANG".into(), "C.UTF-8".into());
    }
    manifest.canary = drafts.iter().find_map(|draft| draft.canary.clone()).unwrap_or_default();
    manifest
}
