//! Hashes for sets and maps that must come out the same in every run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rustc_hash::FxBuildHasher;

/// A quick hash that is the same in every run.
pub fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// A [`hash`] whose high bits depend on all of the value.
pub fn mixed_hash(value: impl Hash) -> u64 {
    hash(value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A slower hash, for values that a cheat may choose and for those that are secret. It is easy to
/// make two values with one [`hash`], or to work back from it.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
