//! Digests of what a suite means, whatever the spelling of its files.
//!
//! Every encoding here is part of the stored format, and cannot change within a format version.

use rayon::prelude::*;

use super::secret::Secret;
use super::{Suite, Test};
use crate::row::fields::Fields;

/// The digest of a whole suite, and of each of its two files of tests.
pub(super) struct Digests {
    pub whole: String,
    pub visible: String,
    pub hidden: String,
}

impl Digests {
    pub fn of(suite: &Suite) -> Self {
        let visible = of_tests(suite.visible(), None);
        let hidden = of_tests(suite.hidden(), suite.manifest.secrets.given);
        let (manifest, world) = (&suite.manifest, &suite.manifest.world);
        let mut fields = Fields::default();
        fields.bytes(&world.name);
        fields.list(&world.env, |fields, (key, value)| fields.pair(key, value));
        let limits = world.limits;
        for number in [
            world.host.into(),
            world.clock,
            world.random,
            limits.fuel,
            limits.depth.into(),
            limits.memory,
            limits.output,
            limits.file_bytes,
            limits.files,
            limits.time_ms,
        ] {
            fields.number(number);
        }
        fields.bytes(manifest.policy.to_string());
        fields.pair(&visible, &hidden);
        Self { whole: fields.hex(), visible, hidden }
    }
}

/// The digest of one file of tests. With a `secret`, a guess at all of them cannot be checked against it.
pub(super) fn of_tests<'a>(
    tests: impl Iterator<Item = &'a Test>,
    secret: Option<Secret>,
) -> String {
    let tests: Vec<&Test> = tests.collect();
    let each: Vec<[u8; 32]> = tests
        .par_iter()
        .map_init(Fields::default, |fields, test| fields.test(test).into())
        .collect();
    match secret.filter(|_| !tests.is_empty()) {
        Some(secret) => secret.hash("digest", each.as_flattened()).to_string(),
        None => blake3::hash(each.as_flattened()).to_string(),
    }
}

/// The id that results of the first release give a hidden test that was imported under a name.
pub(super) fn id_of_name(name: &str) -> String {
    let mut fields = Fields::default();
    fields.pair("name", name);
    fields.id()
}

/// The digest of a document, blind to the line ends and blank lines that an editor changes.
pub(super) fn of_text(text: &str) -> String {
    let mut fields = Fields::default();
    let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim_end);
    lines.filter(|line| !line.is_empty()).for_each(|line| fields.bytes(line));
    fields.hex()
}
