//! An instance and its host, as some steps of the initializer have left them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Limits;
use crate::wasm::host::Carried;

/// How finely a guest's memory, and that of the probes, are compared with how they began.
const PAGE: usize = 4096;
const LINE: usize = 64;

#[derive(Serialize, Deserialize)]
pub(in crate::wasm) struct Snapshot {
    pub progress: Progress,
    /// The size of the guest's memory.
    pub size: usize,
    pub memory: Patch,
    pub probes: Patch,
}

/// All of a snapshot but the memories.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::wasm) struct Progress {
    pub steps: u64,
    /// Whether the initializer has asked to be called again.
    pub more: bool,
    /// What the guest's own instructions have cost.
    pub fuel: u64,
    /// The bits of each global that can change.
    pub globals: Vec<u128>,
    pub host: Carried,
    /// The names that were given to `getenv`, where those are logged.
    pub variables: Vec<Vec<u8>>,
}

/// Where a memory differs from how it began.
#[derive(Serialize, Deserialize)]
pub(in crate::wasm) struct Patch {
    spans: Vec<Range<usize>>,
    /// The contents of all spans, end to end.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Snapshot {
    /// `fresh` is the guest's memory as instantiation leaves it.
    pub fn new(progress: Progress, [memory, fresh, probes]: [&[u8]; 3]) -> Self {
        let (size, probes) = (memory.len(), Patch::between(&[], probes, LINE));
        Self { progress, size, memory: Patch::between(fresh, memory, PAGE), probes }
    }

    /// Whether a run under these limits would have come this far.
    pub fn fits(&self, limits: &Limits) -> bool {
        self.progress.spent() <= limits.fuel && self.size as u64 <= limits.memory
    }
}

impl Progress {
    /// The fuel of guest and host together.
    pub fn spent(&self) -> u64 {
        self.fuel + self.host.charged
    }
}

impl Patch {
    /// Beyond its end, `before` counts as zeros.
    fn between(before: &[u8], after: &[u8], grain: usize) -> Self {
        let (mut spans, mut bytes) = (Vec::<Range<usize>>::new(), Vec::new());
        for (chunk, start) in after.chunks(grain).zip((0..).step_by(grain)) {
            let end = start + chunk.len();
            if chunk == before.get(start..end).unwrap_or(&[0; PAGE][..chunk.len()]) {
                continue;
            }
            bytes.extend_from_slice(chunk);
            match spans.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => spans.push(start..end),
            }
        }
        Self { spans, bytes }
    }

    /// The number of bytes that it holds.
    pub fn extent(&self) -> usize {
        self.spans.iter().map(Range::len).sum()
    }

    /// Whether it puts other than zeros in the four bytes at this aligned offset.
    pub fn has_word(&self, offset: usize) -> bool {
        let (earlier, rest) =
            self.spans.split_at(self.spans.partition_point(|it| it.end <= offset));
        rest.first().filter(|span| span.start <= offset).is_some_and(|span| {
            let at = earlier.iter().map(Range::len).sum::<usize>() + offset - span.start;
            self.bytes[at..at + 4] != [0; 4]
        })
    }

    pub fn apply(&self, memory: &mut [u8]) {
        let mut rest = self.bytes.as_slice();
        for span in &self.spans {
            let (bytes, later) = rest.split_at(span.len());
            memory[span.clone()].copy_from_slice(bytes);
            rest = later;
        }
    }
}
