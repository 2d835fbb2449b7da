//! The things that a run can be the first to show, each with a small number.

use std::hash::Hash;

use crate::generate::mixed_hash;

/// How much a feature matters, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// An edge was taken.
    Edge,
    /// An edge was taken in a run that succeeded, which shows more of its effect than an error does.
    GoodEdge,
    /// An option or a keyword was used in a run that succeeded.
    Word,
    /// A class of outcome: an exit code with the wording of its error, or a judge's own class.
    Class,
    /// Two options both had an effect in one run.
    Pair,
    /// An edge was taken a new number of times, or a word met a new kind of output.
    Detail,
}

/// The room for each tier that is not about edges. Its features are hashed into it.
const HASHED: u32 = 1 << 16;
const FIRST_EDGE: u32 = 4 * HASHED;
/// One feature for any hit, one for a hit in a success, and room for counts of hits.
const PER_EDGE: u32 = 8;

/// One feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Feature(u32);

impl Feature {
    /// How many features there are, given the number of edges.
    pub fn count(edges: usize) -> usize {
        FIRST_EDGE as usize + edges * PER_EDGE as usize
    }

    /// The feature of a tier that stands for `value`.
    pub fn hashed(tier: Tier, value: impl Hash) -> Self {
        let region = match tier {
            Tier::Word => 0,
            Tier::Class => 1,
            Tier::Pair => 2,
            Tier::Detail | Tier::Edge | Tier::GoodEdge => 3,
        };
        Self(region * HASHED + (mixed_hash(value) >> 48) as u32)
    }

    /// Adds the features of a run's hits, its edges numbered from `first`.
    pub fn extend_with_hits(
        features: &mut Vec<Self>,
        hits: &[(u32, u8)],
        first: u32,
        success: bool,
    ) {
        let base = |edge: u32| FIRST_EDGE + (first + edge) * PER_EDGE;
        if success {
            features.extend(hits.iter().flat_map(|&(edge, count)| {
                [0, 1, 2 + bucket(count)].map(|kind| Self(base(edge) + kind))
            }));
        } else {
            features.extend(hits.iter().map(|&(edge, _)| Self(base(edge))));
        }
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn tier(self) -> Tier {
        match (self.0 / HASHED, self.0 % PER_EDGE) {
            (0, _) => Tier::Word,
            (1, _) => Tier::Class,
            (2, _) => Tier::Pair,
            (4.., 0) => Tier::Edge,
            (4.., 1) => Tier::GoodEdge,
            _ => Tier::Detail,
        }
    }

    /// What it is worth to show this feature.
    pub fn worth(self) -> u32 {
        match self.tier() {
            Tier::Edge | Tier::Word => 24,
            Tier::GoodEdge => 12,
            Tier::Class => 8,
            Tier::Pair => 3,
            Tier::Detail => 1,
        }
    }
}

fn bucket(count: u8) -> u32 {
    match count {
        0 | 1 => 0,
        2 => 1,
        3 => 2,
        4..8 => 3,
        // Telling larger counts apart only rewards cases that repeat themselves.
        _ => 4,
    }
}
