//! What a suite says about itself, in memory and as `suite.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Suite;
use super::digest::{self, Digests};
use super::open::{read_part, with_remedy};
use super::secret::{Secret, Secrets};
use crate::compare::Policy;
use crate::row::CANARY_PREFIX;
use crate::row::earlier::ROW_KEYS;
use crate::{Error, Limits, Result, Scope, World, docs, text};

const FORMAT: u32 = 1;

/// How a suite was minted. It holds the seed, so it never reaches an agent or a score report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Minting {
    /// The seed, in decimal.
    pub seed: String,
    /// The `--runs` that replays it.
    pub runs: u64,
    /// The native program that every test was checked against, if any.
    pub agreed_with: Option<String>,
    /// How many cases each screen set aside.
    pub screens: BTreeMap<String, u64>,
}

/// What a suite says about itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Manifest {
    /// The program's name, environment and limits. MirrorCode rows name no program, and leave
    /// the name empty: see [`Manifest::world_for`].
    pub world: World,
    /// The name of the oracle that recorded it, if that is known. Never a path.
    pub oracle_name: Option<String>,
    /// The digest of the oracle that recorded it, if that is known.
    pub oracle_digest: Option<String>,
    pub policy: Policy,
    pub scope: Scope,
    pub minting: Option<Minting>,
    /// A string that occurs nowhere else, in the manifest and in every row. If it is empty, saving
    /// derives one from the tests.
    pub canary: String,
    /// Copies of the docs that the tests were judged fair against, by file name.
    pub docs: BTreeMap<String, String>,
    /// Whether this is a copy from which the hidden tests were left out on purpose.
    pub visible_only: bool,
    pub(super) secrets: Secrets,
    /// Whether it was made of MirrorCode's rows, whose cases lack a target's leading arguments.
    pub from_mirrorcode: bool,
}

impl Manifest {
    /// A manifest for tests in `world`, compared exactly, that names no oracle yet.
    pub fn new(world: World) -> Self {
        Self {
            world,
            oracle_name: None,
            oracle_digest: None,
            policy: Policy::default(),
            scope: Scope::default(),
            minting: None,
            canary: String::new(),
            docs: BTreeMap::new(),
            visible_only: false,
            secrets: Secrets::default(),
            from_mirrorcode: false,
        }
    }

    /// A canary that depends on `secret`, such as the seed, and does not give it away.
    #[doc(hidden)]
    pub fn canary_from(secret: &[u8]) -> String {
        let hash = blake3::Hash::from(blake3::derive_key("mirrorfuzz canary 1", secret));
        format!("{CANARY_PREFIX}{}", &hash.to_hex()[..32])
    }

    /// The world in which the program of this name runs: the suite's, under that name if it has none.
    pub fn world_for(&self, program: &str) -> World {
        let mut world = self.world.clone();
        if world.name.is_empty() {
            world.name = program.to_owned();
        }
        world
    }

    /// Adds each of `paths` to the documents, less those that an agent must not see.
    #[doc(hidden)]
    pub fn add_docs(&mut self, paths: &[impl AsRef<Path>]) -> Result<docs::Summary> {
        let mut left_out = self.withhold_docs();
        let seed = self.minting.as_ref().map(|minting| minting.seed.as_str());
        for path in paths {
            docs::add(&mut self.docs, path.as_ref(), seed, &mut left_out)?;
        }
        Ok(docs::Summary::new(&self.docs, left_out))
    }

    /// Takes out the documents that an agent must not see.
    #[doc(hidden)]
    pub fn withhold_docs(&mut self) -> docs::LeftOut {
        docs::withhold(&mut self.docs, self.minting.as_ref().map(|minting| minting.seed.as_str()))
    }
}

/// `suite.toml`.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    format: u32,
    /// Absent in a suite from before rows had `clock` and `streams`.
    pub row_keys: Option<u32>,
    name: String,
    pub digest: String,
    pub canary: String,
    secret: Option<Secret>,
    derived_secret: Option<Secret>,
    host: u32,
    compare: Policy,
    clock: u64,
    random: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    visible_only: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    from_mirrorcode: bool,
    /// Files that were saved with the suite, and go when it is replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<String>,
    /// Documents that `suite seal` took in. They are their author's, so no later suite replaces them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sealed_docs: Vec<String>,
    oracle: Option<Oracle>,
    pub visible: Part,
    pub hidden: Option<Part>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    limits: Limits,
    #[serde(default)]
    scope: Scope,
    minting: Option<Minting>,
    /// The digest of each file in `docs/`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub docs: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Oracle {
    name: Option<String>,
    digest: Option<String>,
}

/// One file of tests.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub tests: usize,
    pub digest: String,
}

impl Stored {
    pub fn describe(suite: &Suite) -> Self {
        let manifest = suite.manifest.clone();
        let Digests { whole, visible, hidden } = Digests::of(suite);
        let hidden_tests = suite.hidden().count();
        let visible_only = manifest.visible_only && hidden_tests == 0;
        let known = manifest.oracle_name.is_some() || manifest.oracle_digest.is_some();
        let secrets = if hidden_tests > 0 { manifest.secrets } else { Secrets::default() };
        Self {
            format: FORMAT,
            row_keys: Some(ROW_KEYS),
            name: manifest.world.name,
            digest: whole,
            canary: match manifest.canary {
                canary if canary.is_empty() => {
                    Manifest::canary_from(format!("{visible}{hidden}").as_bytes())
                }
                canary => canary,
            },
            secret: secrets.given,
            derived_secret: secrets.derived,
            host: manifest.world.host,
            compare: manifest.policy,
            clock: manifest.world.clock,
            random: manifest.world.random,
            visible_only,
            from_mirrorcode: manifest.from_mirrorcode,
            extras: Vec::new(),
            sealed_docs: Vec::new(),
            oracle: known
                .then_some(Oracle { name: manifest.oracle_name, digest: manifest.oracle_digest }),
            visible: Part { tests: suite.tests.len() - hidden_tests, digest: visible },
            hidden: (!visible_only).then_some(Part { tests: hidden_tests, digest: hidden }),
            env: manifest.world.env,
            limits: manifest.world.limits,
            scope: manifest.scope,
            minting: manifest.minting,
            docs: (manifest.docs.into_iter())
                .map(|(name, text)| (name, digest::of_text(&text)))
                .collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        // A later format may have changed any other key.
        let Version { format } = read_part(path, text::read_toml)?;
        if format != FORMAT {
            return Err(Error::bad_input(format!(
                "{}: the suite has format {format}, and this mirrorfuzz reads format {FORMAT}; \
                 install a newer one",
                path.display()
            )));
        }
        let stored: Self = read_part(path, text::read_toml)?;
        if stored.hidden.is_none() && !stored.visible_only {
            let error = Error::bad_input("the table `hidden` is missing").at(path.display());
            return Err(with_remedy(error));
        }
        Ok(stored)
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self)
            .map_err(|cause| Error::bad_input(format!("cannot write the manifest: {cause}")))
    }

    /// All but the documents, which lie in files of their own.
    pub fn manifest(&self) -> Manifest {
        let mut world = World::new(&self.name);
        world.env = self.env.clone();
        world.limits = self.limits;
        world.clock = self.clock;
        world.random = self.random;
        world.host = self.host;
        Manifest {
            world,
            oracle_name: self.oracle.as_ref().and_then(|oracle| oracle.name.clone()),
            oracle_digest: self.oracle.as_ref().and_then(|oracle| oracle.digest.clone()),
            policy: self.compare.clone(),
            scope: self.scope.clone(),
            minting: self.minting.clone(),
            canary: self.canary.clone(),
            docs: BTreeMap::new(),
            visible_only: self.visible_only,
            secrets: Secrets { given: self.secret, derived: self.stand_in_secret() },
            from_mirrorcode: self.from_mirrorcode,
        }
    }

    /// What keys the hidden ids of a suite that was given no secret. It is stored with the next
    /// edit, so that the ids outlast the seed and the tests that it came from.
    fn stand_in_secret(&self) -> Option<Secret> {
        if self.secret.is_some() || self.derived_secret.is_some() {
            return self.derived_secret;
        }
        let hidden = self.hidden.as_ref().filter(|hidden| hidden.tests > 0)?;
        Some(match self.minting.as_ref().and_then(|minting| minting.seed.parse().ok()) {
            Some(seed) => Secret::of_seed(seed),
            None => Secret::of_hidden_digest(&hidden.digest),
        })
    }

    /// Whether the suite holds anything that an agent must not read.
    pub fn has_secrets(&self) -> bool {
        self.minting.is_some() || self.hidden.as_ref().is_some_and(|hidden| hidden.tests > 0)
    }

    /// Whether a file was saved with the suite, by itself or in a folder that was.
    pub fn lists_extra(&self, name: &str) -> bool {
        self.extras.iter().any(|extra| Path::new(name).starts_with(extra))
    }
}
