//! Finds the instructions that read an entry of a table in constant data.
//!
//! A table of code pages, keywords or parser states is logic that no branch shows. Its extent is
//! not known, so an entry is known by the instruction that reads it and the remainder of its address.

use std::ops::Range;

use wasmparser::Operator;

use crate::Result;
use crate::wasm::parsed::Parsed;

/// A prime, so that up to this many entries get different slots, whatever their size.
pub(in crate::wasm) const SLOTS: u32 = 509;
/// The room that one table's slots take in the numbering of entries.
pub(in crate::wasm) const STRIDE: u32 = 512;

/// The offset of each instruction that reads a table, in order, with its function.
pub(in crate::wasm) fn reads(module: &Parsed) -> Result<Vec<(u32, u32)>> {
    let (constants, mut reads) = (module.constants(), Vec::new());
    for (function, body) in module.defined() {
        let mut ops = Vec::new();
        for op in body.get_operators_reader()?.into_iter_with_offsets() {
            let (op, offset) = op?;
            ops.push(op);
            if ends_in_read(&ops, &constants) {
                reads.push((offset as u32, function));
            }
        }
    }
    Ok(reads)
}

/// The constant part of an integer load's address, and whether it gives 64 bits.
pub(super) fn load(op: &Operator) -> Option<(u64, bool)> {
    use Operator::*;
    match op {
        I32Load { memarg } | I32Load8U { memarg } | I32Load8S { memarg } => {
            Some((memarg.offset, false))
        }
        I32Load16U { memarg } | I32Load16S { memarg } => Some((memarg.offset, false)),
        I64Load { memarg } | I64Load8U { memarg } | I64Load16U { memarg } => {
            Some((memarg.offset, true))
        }
        I64Load32U { memarg } | I64Load32S { memarg } => Some((memarg.offset, true)),
        _ => None,
    }
}

/// Whether the last instruction loads from constant data, at a place that is worked out.
fn ends_in_read(ops: &[Operator], constants: &Range<i64>) -> bool {
    use Operator::*;
    let Some(((offset, _), before)) =
        ops.split_last().and_then(|(op, before)| Some((load(op)?, before)))
    else {
        return false;
    };
    let base = match before {
        [.., I32Const { .. }] | [.., I64Const { .. }, I32WrapI64] => return false,
        [.., I32Const { value }, I32Add] | [.., I32Const { value }, I32Add, LocalTee { .. }] => {
            i64::from(*value)
        }
        // Go works addresses out in 64 bits.
        [.., I64Const { value }, I64Add, I32WrapI64]
        | [.., I64Const { value }, LocalGet { .. }, I64Add, I32WrapI64] => *value,
        _ => 0,
    };
    constants.contains(&base) || constants.contains(&(offset as i64))
}
