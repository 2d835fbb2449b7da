//! What code costs in fuel and in call depth. A change here is a new `HOST_VERSION`.
//!
//! The module counts its own fuel, and wasmtime's counter is not used. So probes and planted defects
//! cost nothing, and a search stops at the same instruction as a plain run. Depth is counted in the
//! same way, because wasmtime limits the stack in bytes, and frames differ between machines.

use wasmparser::Operator;

use super::flow::{Code, Flow};

/// The most fuel that a block pays in advance for later blocks, which may then not run.
const MAX_ADVANCE: i64 = 32;

/// The native stack, in bytes, that one unit of depth stands for.
const BYTES_PER_DEPTH: usize = 4096;

fn price(op: &Operator) -> i64 {
    use Operator::*;
    match op {
        Nop | Drop | Block { .. } | Loop { .. } | Else | End | Unreachable | Return => 0,
        MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } => 10,
        // These call into the engine.
        MemoryGrow { .. } | DataDrop { .. } | ElemDrop { .. } | RefFunc { .. } => 100,
        TableGrow { .. } | TableFill { .. } | TableCopy { .. } | TableInit { .. } => 100,
        Throw { .. } | ThrowRef => 2000,
        _ => 1,
    }
}

/// For an instruction whose last operand is a length: the shift that turns it into fuel.
pub(super) fn length_shift(op: &Operator) -> Option<i64> {
    use Operator::*;
    match op {
        MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } => Some(2),
        TableFill { .. } | TableCopy { .. } | TableInit { .. } => Some(0),
        _ => None,
    }
}

/// The fuel that each block pays on entry.
///
/// A small block is paid for by one that dominates it, which spares most of the subtractions. No
/// instruction ever runs unpaid.
pub(super) fn charges(code: &Code, flow: &Flow) -> Vec<i64> {
    let count = flow.blocks.len();
    let (mut charges, mut advances) = (vec![0; count], vec![0; count]);
    let mut payers: Vec<usize> = (0..count).collect();
    for (index, block) in flow.blocks.iter().enumerate().filter(|(_, block)| block.reachable) {
        let own: i64 = code.ops[block.start..block.end].iter().map(price).sum();
        let payer = payers[block.dominator];
        if index == 0 || block.heads_loop {
            charges[index] = own + 1;
        } else if advances[payer] + own <= MAX_ADVANCE {
            payers[index] = payer;
            advances[payer] += own;
            charges[payer] += own;
        } else {
            charges[index] = own;
        }
    }
    charges
}

/// How many calls one call of this function counts as: 1, unless its native frame may be large.
///
/// The estimate comes from the module alone, so that every machine stops at the same call.
pub(super) fn depth_weight(code: &Code) -> i64 {
    let frame = 16 * code.locals as usize + code.ops.len() / 2;
    frame.div_ceil(BYTES_PER_DEPTH).max(1) as i64
}
