//! Finds the places at which a program can be made to leave something out, as a hasty rewrite does.

use std::sync::Arc;

use wasmparser::{BrTable, Operator, ValType};

use super::{Defect, DefectSite, plumbing};
use crate::Result;
use crate::wasm::blocks::{self, Reached};
use crate::wasm::parsed::Parsed;
use crate::wasm::rewrite::faults::{PLACE_BITS, other_scale};
use crate::wasm::rewrite::tables;

/// A label that more values lead to is a class of characters or a gap, and not a case of a switch.
const MAX_VALUES_OF_ARM: usize = 4;

pub(in crate::wasm) fn sites(module: &Parsed) -> Result<Vec<DefectSite>> {
    let (filter, reads, mut sites) =
        (plumbing::Filter::new(module), tables::reads(module)?, Vec::new());
    blocks::walk(module, |function, code, blocks| {
        let is_plumbing = filter.apply(&code.ops);
        let mut add = |offset: usize, edges: &[u32], defect| {
            sites.push(DefectSite {
                function,
                offset: offset as u32,
                edges: Arc::from(edges),
                defect,
            });
        };
        // Go's functions keep their own stack, and its branch tables resume them.
        if !module.is_go() && matches!(module.type_of(function).results(), [] | [ValType::I32]) {
            add(code.offsets[0] - 1, &blocks[0].edges, Defect::EmptyFunction);
        }
        for block in &blocks {
            for at in block.ops.clone() {
                let offset = code.offsets[at];
                if let Ok(table) = reads.binary_search(&(offset as u32, function)) {
                    add(offset, &block.edges, Defect::WrongEntry(table as u32 * tables::STRIDE));
                } else if let Operator::BrTable { targets } = &code.ops[at] {
                    for (index, edge) in arms(targets, block).filter(|_| !module.is_go()) {
                        add(offset, &[edge], Defect::LostArm(index));
                    }
                } else if let Some(defect) = omission(&code.ops[..=at], &is_plumbing, &filter) {
                    add(offset, &block.edges, defect);
                }
            }
        }
    })?;
    Ok(sites)
}

/// Each value for which a switch has a case, and the edge that it takes.
fn arms<'a>(table: &BrTable<'a>, block: &'a Reached) -> impl Iterator<Item = (u32, u32)> + use<'a> {
    let (labels, default) = (Vec::from_iter(table.targets().flatten()), table.default());
    (0..labels.len().min(1 << (31 - PLACE_BITS))).filter_map(move |index| {
        let label = labels[index];
        let sharers = labels.iter().filter(|&&other| other == label).count();
        let &(_, edge) = block.arms.iter().find(|arm| arm.0 == label)?;
        (label != default && sharers <= MAX_VALUES_OF_ARM).then_some((index as u32, edge))
    })
}

/// The omission that suits the last of `ops`.
fn omission(ops: &[Operator], is_plumbing: &[bool], filter: &plumbing::Filter) -> Option<Defect> {
    use Operator::*;
    let constant = |at: usize| match ops[at] {
        _ if is_plumbing[at] => None,
        I32Const { value } => Some(i64::from(value)),
        I64Const { value } => Some(value),
        _ => None,
    };
    let at = ops.len() - 1;
    let before = at.checked_sub(1).and_then(constant).filter(|&value| value != 0);
    match ops[at] {
        I32Eq | I32Ne | I64Eq | I64Ne => before.map(Defect::MissedCase),
        I32Store { memarg } | I32Store8 { memarg } if filter.is_static(memarg.offset) => {
            Some(Defect::LostSetting)
        }
        I32Store8 { .. } | I64Store8 { .. } | LocalSet { .. } => {
            (before == Some(1)).then_some(Defect::LostSetting)
        }
        _ => constant(at).filter(|&value| other_scale(value).is_some()).map(Defect::WrongScale),
    }
}
