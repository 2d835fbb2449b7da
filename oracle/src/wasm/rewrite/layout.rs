//! What the host must know about a rewritten module, kept beside its compiled code.

use std::ops::Range;

use super::operands::{PAIR_BYTES, PAIRS_PER_SITE};
use super::tables::STRIDE;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::wasm) struct Layout {
    /// Whether a run can change a table or a segment, which no reset undoes.
    pub single_use: bool,
    /// Whether it has an initializer, and nothing that a snapshot could not hold.
    pub warms: bool,
    pub edges: u32,
    /// The number of comparisons that log their operands.
    pub sites: u32,
    /// The number of instructions that read a table.
    pub tables: u32,
    /// The index of the first function that is not imported.
    pub first_function: u32,
    /// The first edge of each function from that one on.
    pub first_edges: Vec<u32>,
    /// The first comparison of each.
    pub first_sites: Vec<u32>,
}

impl Layout {
    /// Counters are scanned in groups of this many bytes.
    pub const GROUP: usize = 64;

    /// Where our own memory holds a bit for each entry of each table.
    pub fn entries(&self) -> Range<usize> {
        0..(self.tables * STRIDE / 8) as usize
    }

    /// Where it holds a 32-bit counter for each edge.
    pub fn counters(&self) -> Range<usize> {
        let start = self.entries().end;
        start..start + (self.edges as usize * 4).next_multiple_of(Self::GROUP)
    }

    /// Where it holds a byte for each comparison, set once that has logged a pair.
    pub fn marks(&self) -> Range<usize> {
        let start = self.counters().end;
        start..start + (self.sites as usize).next_multiple_of(Self::GROUP)
    }

    /// Where it holds the pairs of each comparison.
    pub fn pairs(&self) -> Range<usize> {
        let start = self.marks().end;
        start..start + self.sites as usize * PAIRS_PER_SITE * PAIR_BYTES
    }

    /// The function that holds an edge or a comparison, given the first of each function.
    pub fn function_of(&self, firsts: &[u32], index: u32) -> u32 {
        let begun = firsts.partition_point(|&first| first <= index);
        self.first_function + begun.saturating_sub(1) as u32
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { single_use, warms, edges, sites, tables, first_function, .. } = *self;
        let head = [single_use.into(), warms.into(), edges, sites, tables, first_function];
        let words = head.iter().chain(&self.first_edges).chain(&self.first_sites);
        words.flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        Some(Self {
            single_use: words.next()? != 0,
            warms: words.next()? != 0,
            edges: words.next()?,
            sites: words.next()?,
            tables: words.next()?,
            first_function: words.next()?,
            first_edges: {
                let functions = words.len() / 2;
                words.by_ref().take(functions).collect()
            },
            first_sites: words.collect(),
        })
    }
}
