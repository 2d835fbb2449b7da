//! The small faults that can be planted in an instruction.

use wasm_encoder::{Instruction, ValType};
use wasmparser::Operator;

/// Where a defect is planted. One instruction may hold both a fault and an omission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::wasm) struct Place {
    /// The offset of an instruction, or of the byte before a function's first.
    pub offset: u32,
    pub is_omission: bool,
}

/// The switch holds the number of a place in this many bits. Above them it says which arm of a
/// branch table, or which entry of a table, is meant.
pub(in crate::wasm) const PLACE_BITS: u32 = 20;

/// The scale for which one is most often mistaken, if this constant looks like a scale.
pub(crate) fn other_scale(value: i64) -> Option<i64> {
    let kilos = (1..=6).map(|power| (1000_i64.pow(power), 1024_i64.pow(power)));
    let mut pairs = kilos.flat_map(|(si, binary)| [(si, binary), (binary, si)]);
    let others = [(60, 100), (100, 10), (512, 1024), (3600, 360), (86_400, 8640)];
    pairs
        .find(|pair| pair.0 == value)
        .or(others.into_iter().find(|pair| pair.0 == value))
        .map(|pair| pair.1)
}

pub(in crate::wasm) enum Fault {
    /// Another operator, on two operands of this type.
    Swap { operands: ValType, with: Instruction<'static>, from: &'static str, to: &'static str },
    /// A constant that is greater by one.
    Increment(ValType, i64),
    /// A branch that goes the other way.
    Negate,
}

macro_rules! swaps {
    ($op:expr; $($ty:ident: $($from:ident $a:literal => $to:ident $b:literal),*;)*) => {
        match $op {
            $($(Operator::$from => Some(Fault::Swap {
                operands: ValType::$ty,
                with: Instruction::$to,
                from: $a,
                to: $b,
            }),)*)*
            _ => None,
        }
    };
}

impl Fault {
    /// The fault that suits an instruction. Neither operator of a swap can trap.
    pub fn of(op: &Operator) -> Option<Self> {
        match *op {
            Operator::I32Const { value } => Some(Self::Increment(ValType::I32, value.into())),
            Operator::I64Const { value } => Some(Self::Increment(ValType::I64, value)),
            Operator::If { .. } | Operator::BrIf { .. } => Some(Self::Negate),
            _ => swaps! { op;
                I32: I32Add "+" => I32Sub "-", I32Sub "-" => I32Add "+", I32Mul "*" => I32Add "+",
                    I32And "&" => I32Or "|", I32Or "|" => I32And "&", I32Xor "^" => I32Or "|",
                    I32Shl "<<" => I32ShrU ">>", I32ShrU ">>" => I32Shl "<<",
                    I32Eq "==" => I32Ne "!=", I32Ne "!=" => I32Eq "==",
                    I32LtS "<" => I32LeS "<=", I32LtU "<" => I32LeU "<=",
                    I32LeS "<=" => I32LtS "<", I32LeU "<=" => I32LtU "<",
                    I32GtS ">" => I32GeS ">=", I32GtU ">" => I32GeU ">=",
                    I32GeS ">=" => I32GtS ">", I32GeU ">=" => I32GtU ">";
                I64: I64Add "+" => I64Sub "-", I64Sub "-" => I64Add "+", I64Mul "*" => I64Add "+",
                    I64And "&" => I64Or "|", I64Or "|" => I64And "&", I64Xor "^" => I64Or "|",
                    I64Shl "<<" => I64ShrU ">>", I64ShrU ">>" => I64Shl "<<",
                    I64Eq "==" => I64Ne "!=", I64Ne "!=" => I64Eq "==",
                    I64LtS "<" => I64LeS "<=", I64LtU "<" => I64LeU "<=",
                    I64LeS "<=" => I64LtS "<", I64LeU "<=" => I64LtU "<",
                    I64GtS ">" => I64GeS ">=", I64GtU ">" => I64GeU ">=",
                    I64GeS ">=" => I64GtS ">", I64GeU ">=" => I64GtU ">";
                F64: F64Add "+" => F64Sub "-", F64Sub "-" => F64Add "+",
                    F64Mul "*" => F64Div "/", F64Div "/" => F64Mul "*",
                    F64Eq "==" => F64Ne "!=", F64Ne "!=" => F64Eq "==",
                    F64Lt "<" => F64Le "<=", F64Le "<=" => F64Lt "<",
                    F64Gt ">" => F64Ge ">=", F64Ge ">=" => F64Gt ">";
            },
        }
    }
}
