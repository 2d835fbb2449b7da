//! Walks a module's basic blocks, each with the edges of the probed module that lead to it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::parsed::Parsed;
use super::rewrite::edges::Edges;
use super::rewrite::flow::{Code, Exit, Flow};
use crate::Result;

/// A block that can run: its instructions, and the edges after any one of which it does.
pub(super) struct Reached {
    pub ops: Range<usize>,
    pub edges: Vec<u32>,
    /// If it ends in a branch table, the edge that each label has, by the label's depth.
    pub arms: Vec<(u32, u32)>,
}

/// Calls `visit` with each function's index, code and blocks.
pub(super) fn walk(module: &Parsed, mut visit: impl FnMut(u32, &Code, Vec<Reached>)) -> Result<()> {
    let mut next = 0;
    for (function, body) in module.defined() {
        let code = Code::new(module, function, body)?;
        let flow = Flow::new(module, function, &code.ops)?;
        let edges = Edges::new(&code, &flow, next);
        let unreached = |ops| Reached { ops, edges: Vec::new(), arms: Vec::new() };
        let mut blocks: Vec<_> =
            flow.blocks.iter().map(|block| unreached(block.start..block.end)).collect();
        for (from, block) in flow.blocks.iter().enumerate() {
            if let Exit::Table(labels) = &block.exit {
                let arm = |&(depth, to): &(u32, usize)| Some((depth, edges.between(from, to)?));
                blocks[from].arms.extend(labels.iter().filter_map(arm));
            }
        }
        for &target in &edges.targets {
            for block in implied(&flow, target) {
                blocks[block].edges.push(next);
            }
            next += 1;
        }
        blocks.retain(|block| !block.edges.is_empty() && !block.ops.is_empty());
        visit(function, &code, blocks);
    }
    Ok(())
}

/// The blocks that run once `target` is entered, up to the next choice.
fn implied(flow: &Flow, target: usize) -> BTreeSet<usize> {
    let (mut run, mut at) = (BTreeSet::new(), target);
    while run.insert(at)
        && let Exit::Goto(next) = flow.blocks[at].exit
    {
        at = next;
    }
    run
}
