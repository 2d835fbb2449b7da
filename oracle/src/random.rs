//! The random bytes that programs draw, which follow from the world's seed.

/// SplitMix64, with a fresh word for each eight bytes or part of them.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Random(u64);

impl Random {
    /// The stream behind `random_get` and `getrandom`.
    pub fn of_calls(seed: u64) -> Self {
        Self(seed)
    }

    /// The stream behind `/dev/urandom` and `/dev/random`. Each read goes on where the last ended, so
    /// it may begin inside a word.
    pub fn of_device(seed: u64) -> Self {
        Self(!seed)
    }

    /// What a native runtime seeds itself from. Modules' runtimes draw other amounts, and that must not
    /// shift the bytes that a program asks for.
    pub fn of_runtime(seed: u64) -> Self {
        Self(seed ^ 1 << 63)
    }

    pub fn fill(&mut self, buffer: &mut [u8]) {
        for chunk in buffer.chunks_mut(8) {
            self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mut word = self.0;
            word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            chunk.copy_from_slice(&(word ^ word >> 31).to_le_bytes()[..chunk.len()]);
        }
    }
}
