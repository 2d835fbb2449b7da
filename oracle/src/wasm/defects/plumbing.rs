//! Tells the instructions that only move the stack or form addresses from a program's own logic.
//!
//! A defect in those is no mistake that a programmer could make, and nearly any test catches it.

use std::collections::BTreeSet;
use std::ops::Range;

use wasmparser::{BlockType, Operator};

use crate::wasm::parsed::Parsed;
use crate::wasm::rewrite::flow::block_type;

pub(super) struct Filter<'a> {
    module: &'a Parsed<'a>,
    /// The addresses of static data.
    statics: Range<i64>,
    /// Go computes in 64 bits, and keeps 32 for its own calling convention.
    is_go: bool,
}

/// A value on the operand stack.
#[derive(Default)]
struct Value {
    /// The instructions whose only purpose is to compute it.
    makers: Vec<usize>,
    /// It is the stack pointer, or lies at an offset from it.
    on_stack: bool,
}

impl<'a> Filter<'a> {
    pub fn new(module: &'a Parsed<'a>) -> Self {
        // Smaller numbers are more often numbers.
        let start = module.data_start().unwrap_or(usize::MAX >> 1).max(1024) as i64;
        let statics = start..module.memory.unwrap_or(0) as i64;
        Self { module, statics, is_go: module.is_go() }
    }

    pub fn is_static(&self, address: u64) -> bool {
        self.statics.contains(&(address as i64))
    }

    /// For each instruction, whether it is plumbing.
    pub fn apply(&self, ops: &[Operator]) -> Vec<bool> {
        use Operator::*;
        let mut plumbing: Vec<bool> = (0..ops.len()).map(|at| self.by_look(ops, at)).collect();
        let mut stack: Vec<Value> = Vec::new();
        let mut frame_locals = BTreeSet::new();
        for (at, op) in ops.iter().enumerate() {
            let Some((takes, gives)) = self.arity(op) else {
                stack.clear();
                continue;
            };
            let mut inputs: Vec<Value> =
                (0..takes).map(|_| stack.pop().unwrap_or_default()).collect();
            inputs.reverse();
            let on_stack = inputs.iter().any(|input| input.on_stack);
            let mut condemn =
                |value: &Value| value.makers.iter().for_each(|&at| plumbing[at] = true);
            let mut result = Value::default();
            match *op {
                // By the convention of every toolchain, the first global is the stack pointer.
                GlobalGet { global_index } => result.on_stack = global_index == 0,
                GlobalSet { global_index: 0 } | Drop => condemn(&inputs[0]),
                LocalGet { local_index } => result.on_stack = frame_locals.contains(&local_index),
                LocalSet { local_index } | LocalTee { local_index } => {
                    if on_stack {
                        frame_locals.insert(local_index);
                    } else {
                        frame_locals.remove(&local_index);
                    }
                    result.on_stack = on_stack;
                }
                Call { .. } | Select => {}
                BrIf { .. } | If { .. } => plumbing[at] |= on_stack && self.is_go,
                _ if accesses_memory(op) => condemn(&inputs[0]),
                _ => {
                    let makers = inputs.into_iter().map(|input| input.makers);
                    result.makers = makers.reduce(join).unwrap_or_default();
                    result.makers.push(at);
                    if on_stack {
                        condemn(&result);
                        result = Value { on_stack, makers: Vec::new() };
                    }
                }
            }
            if gives == 1 {
                stack.push(result)
            } else {
                stack.extend((0..gives).map(|_| Value::default()))
            }
        }
        plumbing
    }

    /// What shows from an instruction and its neighbours alone.
    fn by_look(&self, ops: &[Operator], at: usize) -> bool {
        use Operator::*;
        match (ops[..at].last(), &ops[at..]) {
            // The same defect as negating the branch.
            (_, [I32Eq | I32Ne | I64Eq | I64Ne, BrIf { .. } | If { .. }, ..]) => true,
            (_, [I32Const { value }, ..]) => self.is_go || self.statics.contains(&(*value).into()),
            _ if !self.is_go => false,
            // Return addresses and static data; a check for unwinding after each call.
            (_, [I64Const { value }, ..]) => *value >= 1 << 16,
            (Some(Call { .. } | CallIndirect { .. }), [BrIf { .. } | If { .. }, ..]) => true,
            (_, [I32Add | I32Sub | I32ShrU | I32And, ..]) => true,
            _ => false,
        }
    }

    /// How many values an instruction takes and gives; `None` where the stack is best forgotten.
    fn arity(&self, op: &Operator) -> Option<(u32, u32)> {
        match *op {
            Operator::Call { function_index } => {
                let ty = self.module.type_of(function_index);
                Some((ty.params().len() as u32, ty.results().len() as u32))
            }
            Operator::BrIf { .. } | Operator::If { .. } => Some((1, 0)),
            _ if matches!(block_type(op), Some(BlockType::Empty | BlockType::Type(_))) => {
                Some((0, 0))
            }
            _ => fixed_arity(op),
        }
    }
}

/// Appends the shorter to the longer, so that a long chain of operators stays cheap.
fn join(a: Vec<usize>, b: Vec<usize>) -> Vec<usize> {
    let (mut longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
    longer.extend(shorter);
    longer
}

/// Whether an instruction loads or stores, and so takes an address first.
fn accesses_memory(op: &Operator) -> bool {
    macro_rules! has_memarg {
        (memarg $($rest:ident)*) => {
            true
        };
        ($($other:ident)*) => {
            false
        };
    }
    macro_rules! classify {
        ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
            match op {
                $(Operator::$op { .. } => has_memarg!($($($field)*)?),)*
                _ => false,
            }
        };
    }
    wasmparser::for_each_operator!(classify)
}

/// The arity of an instruction, if it does not depend on a type or a label.
fn fixed_arity(op: &Operator) -> Option<(u32, u32)> {
    macro_rules! classify {
        ($(@$proposal:ident $op:ident $({ $($field:tt)* })? => $visit:ident (arity $($takes:literal -> $gives:literal)? $(custom)?))*) => {
            match op {
                $($(Operator::$op { .. } => Some(($takes, $gives)),)?)*
                _ => None,
            }
        };
    }
    wasmparser::for_each_operator!(classify)
}
