//! The things that a run can be the first to show, each with a small number.

use std::hash::Hash;

use crate::hash::mixed_hash;

/// How much a point matters, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// An edge was taken.
    Edge,
    /// An edge was taken in a run that succeeded, which shows more of its effect than an error does.
    GoodEdge,
    /// An option or a keyword was used in a run that succeeded.
    Word,
    /// A class of outcome: an exit code with the wording of its error, or a feedback's own class.
    Class,
    /// Two options both had an effect in one run.
    Pair,
    /// An entry of a constant table was read.
    Entry,
    /// An edge was taken a new number of times, or a word met a new kind of output.
    Detail,
}

/// The room for each rank that is not about edges. Its points are hashed into it.
const HASHED: u32 = 1 << 16;
const FIRST_EDGE: u32 = 5 * HASHED;
/// One point for any hit, one for a hit in a success, and room for counts of hits.
const PER_EDGE: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point(u32);

impl Point {
    /// How many points there are, given the number of edges.
    pub fn count(edges: usize) -> usize {
        FIRST_EDGE as usize + edges * PER_EDGE as usize
    }

    /// The point of a rank that stands for `value`.
    pub fn hashed(rank: Rank, value: impl Hash) -> Self {
        let region = match rank {
            Rank::Word => 0,
            Rank::Class => 1,
            Rank::Pair => 2,
            Rank::Entry => 3,
            Rank::Detail | Rank::Edge | Rank::GoodEdge => 4,
        };
        Self(region * HASHED + (mixed_hash(value) >> 48) as u32)
    }

    /// Adds the points of a run's hits, its edges numbered from `first`.
    pub fn extend_with_hits(points: &mut Vec<Self>, hits: &[(u32, u8)], first: u32, success: bool) {
        let base = |edge: u32| FIRST_EDGE + (first + edge) * PER_EDGE;
        if success {
            points.extend(hits.iter().flat_map(|&(edge, count)| {
                [0, 1, 2 + bucket(count)].map(|kind| Self(base(edge) + kind))
            }));
        } else {
            points.extend(hits.iter().map(|&(edge, _)| Self(base(edge))));
        }
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The edge that it is about, if any.
    pub fn edge(self) -> Option<u32> {
        Some(self.0.checked_sub(FIRST_EDGE)? / PER_EDGE)
    }

    pub fn rank(self) -> Rank {
        match (self.0 / HASHED, self.0 % PER_EDGE) {
            (0, _) => Rank::Word,
            (1, _) => Rank::Class,
            (2, _) => Rank::Pair,
            (3, _) => Rank::Entry,
            (5.., 0) => Rank::Edge,
            (5.., 1) => Rank::GoodEdge,
            _ => Rank::Detail,
        }
    }

    /// What it is worth to show this point.
    pub fn worth(self) -> u32 {
        match self.rank() {
            Rank::Edge | Rank::Word => 24,
            Rank::GoodEdge => 12,
            Rank::Class => 8,
            Rank::Pair => 3,
            Rank::Entry | Rank::Detail => 1,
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
