//! Suites: visible and hidden tests with a manifest, stored as a plain directory.

mod diff;
mod digest;
mod export;
mod extract;
mod find;
mod folder;
mod import;
mod manifest;
mod notes;
mod open;
mod own;
mod save;
mod secret;
mod target;
#[cfg(test)]
mod tests;
mod write;

pub use diff::{ChangedTest, SuiteDiff};
pub use export::{Exported, Harness};
pub use find::GROUPS;
pub use manifest::{Manifest, Minting};
pub use save::{Claim, Extras, Held};
pub use secret::{PublicIds, Secret, random_seed};

use crate::row::{self, Draft, Step, Test, lines, read_drafts, test};

/// A whole suite, in memory.
#[derive(Clone, Debug)]
pub struct Suite {
    pub manifest: Manifest,
    /// Visible tests first.
    pub tests: Vec<Test>,
}

impl Suite {
    /// The blake3 digest, in hex, of the tests and of all that decides their verdicts.
    ///
    /// It can be published: it gives away neither the seed nor a hidden test.
    pub fn digest(&self) -> String {
        digest::Digests::of(self).whole
    }

    /// The tests that whoever writes the rewrite may see.
    pub fn visible(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| !test.hidden)
    }

    pub fn hidden(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|test| test.hidden)
    }

    /// The copy for an agent: no hidden tests, nothing about how it was minted, and of its docs
    /// none that is source code or holds a secret.
    #[must_use]
    pub fn visible_only(&self) -> Self {
        let mut manifest = self.manifest.clone();
        manifest.withhold_docs();
        (manifest.minting, manifest.visible_only) = (None, true);
        manifest.secrets = secret::Secrets::default();
        let tests = self.visible().map(|test| Test { duals: Vec::new(), ..test.clone() });
        Self { manifest, tests: tests.collect() }
    }
}
