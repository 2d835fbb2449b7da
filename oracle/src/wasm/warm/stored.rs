//! Keeps the snapshots of long start-ups in the cache, beside compiled code and as safe as that is.

use serde::{Deserialize, Serialize};

use super::{Circumstances, Snapshot};
use crate::wasm::Source;
use crate::wasm::host::{Examined, Reads};
use crate::wasm::rewrite::Variant;

/// A start-up that costs less is run again sooner than it is read.
const LEAST_FUEL: u64 = 100_000_000;

/// The text that decides what a snapshot holds. Its hash is in the key, as the rewriter's is.
const SOURCES: [&[u8]; 4] = [
    include_bytes!("mod.rs"),
    include_bytes!("snapshot.rs"),
    include_bytes!("stored.rs"),
    include_bytes!("../host/start_up.rs"),
];

#[derive(Serialize, Deserialize)]
struct Notes<S> {
    snapshot: S,
    reads: Reads,
    /// All that it may have read of the mounts.
    examined: Examined,
}

/// The place in the cache of one module's snapshot under some circumstances.
pub(super) struct Place<'a> {
    source: &'a Source,
    key: blake3::Hash,
    host: u32,
}

impl<'a> Place<'a> {
    pub fn new(source: &'a Source, variant: &Variant, circumstances: &Circumstances) -> Self {
        let mut key = blake3::Hasher::new();
        key.update(source.runtime.0.key(&source.digest, variant).as_bytes());
        key.update(&SOURCES.concat()).update(format!("{circumstances:?}").as_bytes());
        key.update(source.fixtures.outline().as_bytes());
        Self { source, key: key.finalize(), host: circumstances.host }
    }

    /// The snapshot and what its rehearsal read, if the mounts are still as they were then.
    pub fn load(&self) -> Option<(Snapshot, Reads)> {
        let entry = self.source.runtime.0.cache.as_ref()?.load(&self.key)?;
        let Notes::<Snapshot> { mut snapshot, reads, examined } =
            serde_json::from_slice(&entry.notes).ok()?;
        self.source.fixtures.mounted(self.host).is_still(&examined).then_some(())?;
        snapshot.memory.bytes = entry.artifact()?;
        snapshot.probes.bytes = snapshot.memory.bytes.split_off(snapshot.memory.extent());
        Some((snapshot, reads))
    }

    pub fn store(&self, snapshot: &Snapshot, reads: Reads) -> Option<()> {
        let cache = self.source.runtime.0.cache.as_ref();
        let cache = cache.filter(|_| snapshot.progress.spent() >= LEAST_FUEL)?;
        let examined = self.source.fixtures.mounted(self.host).examined();
        let notes = serde_json::to_vec(&Notes { snapshot, reads, examined }).ok()?;
        let bytes = [&snapshot.memory.bytes[..], &snapshot.probes.bytes].concat();
        cache.store(&self.key, &bytes, &notes).ok()
    }
}
