//! Numbers a function's edges, and decides where the counter of each goes.
//!
//! The edges are the function's entry and each way out of a conditional branch. What follows
//! without a choice is implied by them, and gets no counter.

use std::collections::BTreeMap;

use wasmparser::Operator;

use super::flow::{Code, Exit, Flow};

pub(in crate::wasm) struct Edges {
    /// The block that each edge leads to, in the order of their numbers.
    pub targets: Vec<usize>,
    /// For each block, the edge that is counted at its start.
    pub(super) at_start: Vec<Option<u32>>,
    /// Edges into a block that has other ways in, by source and target. Each needs a detour.
    pub(super) detours: BTreeMap<(usize, usize), u32>,
}

impl Edges {
    /// Numbers the edges from `first` on.
    pub fn new(code: &Code, flow: &Flow, first: u32) -> Self {
        let blocks = &flow.blocks;
        let returned = blocks.len() - 1;
        let mut edges = Self {
            targets: Vec::new(),
            at_start: vec![None; blocks.len()],
            detours: BTreeMap::new(),
        };
        let mut add = |from: Option<usize>, to: usize| {
            let edge = first + edges.targets.len() as u32;
            match from {
                Some(from) => drop(edges.detours.insert((from, to), edge)),
                None => edges.at_start[to] = Some(edge),
            }
            edges.targets.push(to);
        };
        add(None, 0);
        for (from, block) in blocks[..returned].iter().enumerate() {
            if block.awkward {
                add(None, from);
            }
            let choices = match &block.exit {
                _ if !block.reachable => continue,
                Exit::Fork(to) => {
                    add(None, from + 1);
                    vec![*to]
                }
                Exit::Table(labels) => labels.iter().map(|&(_, to)| to).collect(),
                Exit::Goto(_) | Exit::Leave => continue,
            };
            // The missing `else` of an `if` can be added whatever values it passes on.
            let is_if = matches!(code.ops[block.end - 1], Operator::If { .. });
            for to in choices {
                match &blocks[to] {
                    target if target.awkward && !is_if => {}
                    target if target.entries == 1 && !target.awkward && to != returned => {
                        add(None, to);
                    }
                    _ => add(Some(from), to),
                }
            }
        }
        edges
    }

    /// The edge that is counted when a choice in block `from` leads to block `to`.
    pub fn between(&self, from: usize, to: usize) -> Option<u32> {
        self.detours.get(&(from, to)).copied().or(self.at_start[to])
    }
}
