//! The small faults that can be planted in an instruction.

use wasm_encoder::{Instruction, ValType};
use wasmparser::Operator;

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
