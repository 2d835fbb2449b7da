//! A suite's secret, and the ids under which it lets hidden tests be published.
//!
//! A visible test's id is a digest of its cases. If a hidden test's were too, anyone could confirm
//! a guess at the case against a published result, so its id is keyed by the secret.

use std::borrow::Cow;
use std::fmt;

use fastrand::Rng;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Manifest, Suite, Test, digest};
use crate::row::fields::ID_DIGITS;
use crate::{Error, Result};

/// What nobody who sees only the visible tests and the results can know. It does not give away
/// the seed that it came from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Secret([u8; 32]);

/// The secrets of one suite. An agent's copy has neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Secrets {
    /// The one that the suite was given. The suite's digest depends on it.
    pub given: Option<Secret>,
    /// For a suite that was made without one: what stood in for it, derived from its seed or from
    /// its hidden tests as they were then.
    pub derived: Option<Secret>,
}

/// Gives the tests of one suite the ids under which results list them.
pub struct PublicIds<'a> {
    suite: &'a Suite,
    secret: Secret,
}

/// 128 bits from the system.
pub fn random_seed() -> Result<u128> {
    let mut seed = [0; 16];
    getrandom::fill(&mut seed)
        .map_err(|cause| Error::no_verdict(format!("cannot draw a random number: {cause}")))?;
    Ok(u128::from_le_bytes(seed))
}

impl Secret {
    pub fn of_seed(seed: u128) -> Self {
        Self(blake3::derive_key("mirrorfuzz secret of a seed 1", &seed.to_le_bytes()))
    }

    /// Whoever wants this one must guess every hidden test at once.
    pub(super) fn of_hidden_digest(digest: &str) -> Self {
        Self(blake3::derive_key("mirrorfuzz secret of hidden tests 1", digest.as_bytes()))
    }

    /// A hash that only the secret's owner can compute, and that differs for each `purpose`.
    pub(super) fn hash(&self, purpose: &str, bytes: &[u8]) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        hasher.update(purpose.as_bytes()).update(&[0]).update(bytes).finalize()
    }

    /// A random stream of its own for each purpose and index.
    pub fn rng(&self, purpose: &str, index: u64) -> Rng {
        let hash = self.hash(purpose, &index.to_le_bytes());
        Rng::with_seed(u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at])))
    }

    fn key(&self, id: &str) -> String {
        self.hash("id", id.as_bytes()).to_hex()[..ID_DIGITS].to_owned()
    }

    /// The id under which a test is published. One that is keyed already stands as it is.
    fn public_id<'t>(&self, test: &'t Test) -> Cow<'t, str> {
        if !test.hidden || test.id == self.key(&Test::id_of(test.cases())) {
            test.id.as_str().into()
        } else {
            self.key(&test.id).into()
        }
    }

    /// Gives a new hidden test the id under which it will be published, unless it has a name for one.
    pub fn key_id(&self, test: &mut Test) {
        if test.hidden && test.id == Test::id_of(test.cases()) {
            test.id = self.key(&test.id);
        }
    }
}

#[doc(hidden)]
impl Manifest {
    /// Derives the secret of a suite that is to be imported from `seed`, and not from chance.
    pub fn set_secret(&mut self, seed: u128) {
        self.secrets.given = Some(Secret::of_seed(seed));
    }

    /// Takes the secret of the suite that this one replaces, so that the tests which both have keep
    /// their ids. A secret that came with a seed stays with the tests that were minted from it.
    pub fn inherit_secret(&mut self, replaced: &Self) {
        if self.secrets == Secrets::default() && replaced.minting.is_none() {
            self.secrets = replaced.secrets;
        }
    }
}

#[doc(hidden)]
impl Suite {
    /// The ids under which results list this suite's tests.
    pub fn public_ids(&self) -> PublicIds<'_> {
        let Secrets { given, derived } = self.manifest.secrets;
        let secret = given.or(derived).unwrap_or_else(|| self.secret_of_hidden_tests());
        PublicIds { suite: self, secret }
    }

    /// Keys the ids of a new suite's hidden tests, with a random secret if its manifest brings none.
    pub fn keep_secret(&mut self) -> Result<()> {
        let secret = self.secret_for_new_tests()?;
        self.manifest.secrets.given = Some(secret);
        self.tests.iter_mut().for_each(|test| secret.key_id(test));
        Ok(())
    }

    /// Adds a test whose id, if it is hidden, `secret` has keyed.
    pub fn push(&mut self, test: Test, secret: Secret) {
        if test.hidden {
            self.manifest.secrets.given = Some(secret);
        }
        self.tests.push(test);
    }

    /// The secret for hidden tests that are still to come. One that was derived from a few hidden
    /// tests could be guessed along with them, so it gives way to a random one.
    pub fn secret_for_new_tests(&self) -> Result<Secret> {
        let seed = self.manifest.minting.as_ref().and_then(|minting| minting.seed.parse().ok());
        match self.manifest.secrets.given.or(seed.map(Secret::of_seed)) {
            Some(secret) => Ok(secret),
            None => random_seed().map(Secret::of_seed),
        }
    }

    pub(super) fn secret_of_hidden_tests(&self) -> Secret {
        Secret::of_hidden_digest(&digest::of_tests(self.hidden(), None))
    }
}

impl<'a> PublicIds<'a> {
    /// A visible test's own id; for a hidden one, 16 hex digits that say nothing of it.
    pub fn of<'t>(&self, test: &'t Test) -> Cow<'t, str> {
        self.secret.public_id(test)
    }

    /// The id that a test would have in a suite with no secret.
    pub(super) fn unkeyed(&self, test: &Test) -> String {
        let plain = Test::id_of(test.cases());
        if test.id == self.secret.key(&plain) { plain } else { test.id.clone() }
    }

    /// Maps each id that an earlier result may have used for a test to the id that it has now: from
    /// before the test was hidden or shown, the suite was given its secret, or ids were keyed at all.
    pub fn earlier(&self) -> FxHashMap<String, String> {
        let suite = self.suite;
        let stand_ins = [suite.manifest.secrets.derived, Some(suite.secret_of_hidden_tests())];
        let secrets: Vec<Secret> = stand_ins.into_iter().flatten().chain([self.secret]).collect();
        let mut now = FxHashMap::default();
        for test in &suite.tests {
            let own = self.unkeyed(test);
            let keyed = secrets.iter().map(|secret| secret.key(&own));
            let earlier = keyed.chain([digest::id_of_name(&own), own.clone(), test.id.clone()]);
            let id = self.of(test);
            now.extend(earlier.map(|earlier| (earlier, id.to_string())));
        }
        // One case may be both a visible test and a hidden one.
        now.extend(suite.tests.iter().map(|test| (self.of(test).into(), self.of(test).into())));
        now
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let hash = blake3::Hash::from_hex(text).map_err(|_| "a secret is 64 hex digits")?;
        Ok(Self(hash.into()))
    }
}

impl From<Secret> for String {
    fn from(secret: Secret) -> Self {
        blake3::Hash::from(secret.0).to_string()
    }
}
