//! Remembers in the cache which tests failed when a candidate was last scored on a suite.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_programs::cache_dir;
use mirrorfuzz_suite::results::{Scorecard, TestVerdict};
use mirrorfuzz_suite::store;

/// The failures of one pair of suite and candidate, known by where they lie: both may change.
#[derive(Debug)]
pub struct RecentFailures {
    file: Option<PathBuf>,
}

impl RecentFailures {
    /// The record for this suite and this PROGRAM.
    pub fn of(suite: &Path, candidate: &OsStr) -> Self {
        let places =
            [suite, Path::new(candidate)].map(|path| path.canonicalize().unwrap_or(path.into()));
        let key =
            blake3::hash(&places.map(|path| path.into_os_string().into_encoded_bytes()).join(&0));
        Self { file: cache_dir().map(|cache| cache.join("failed").join(&key.to_hex()[..32])) }
    }

    /// The public ids of the tests that did not pass when they were last run, if any was ever run.
    pub fn read(&self) -> Option<BTreeSet<String>> {
        serde_json::from_slice(&fs::read(self.file.as_ref()?).ok()?).ok()
    }

    /// Takes in a new result. A cache that cannot be written only costs this convenience.
    pub fn update(&self, card: &Scorecard) {
        let Some(file) = &self.file else { return };
        let before = self.read();
        let mut failures = before.clone().filter(|_| !card.is_whole()).unwrap_or_default();
        for test in card.tests.iter().filter(|test| test.verdict == TestVerdict::Pass) {
            failures.remove(&test.id);
        }
        failures.extend(card.failures());
        if before.as_ref() != Some(&failures) {
            let _ = store::write_file(file, serde_json::json!(failures).to_string().as_bytes());
        }
    }
}
