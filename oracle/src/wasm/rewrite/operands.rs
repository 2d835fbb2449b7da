//! Finds the comparisons whose operands are worth logging, and writes the function that logs them.

use wasm_encoder::{BlockType, Function, MemArg};
use wasmparser::{FuncType, Operator, ValType};

use super::flow::Code;
use super::{Layout, OWN_MEMORY};

/// Each comparison keeps this many pairs, so that a busy one cannot crowd out the others.
pub(in crate::wasm) const PAIRS_PER_SITE: usize = 8;
pub(in crate::wasm) const PAIR_BYTES: usize = 16;

/// What a site's mark holds once it has logged a pair.
pub(in crate::wasm) const MARK_VARIABLES: u8 = 1;
pub(in crate::wasm) const MARK_CONSTANT: u8 = 2;
const MARK_SIGN: u8 = 3;
/// The pair holds the bits of two `f64`s.
pub(in crate::wasm) const MARK_FLOATS: u8 = 4;

pub(super) struct Comparison {
    pub wide: bool,
    /// The constant is the first operand, and must be logged second.
    pub swapped: bool,
    pub mark: u8,
}

/// The comparison at the end of `ops`, unless it only asks whether an integer is zero.
pub(super) fn comparison(ops: &[Operator]) -> Option<Comparison> {
    use Operator::*;
    let wide = match ops.last()? {
        I32Eq | I32Ne | I32LtS | I32LtU | I32LeS | I32LeU => false,
        I32GtS | I32GtU | I32GeS | I32GeU => false,
        I64Eq | I64Ne | I64LtS | I64LtU | I64LeS | I64LeU => true,
        I64GtS | I64GtU | I64GeS | I64GeU => true,
        F64Eq | F64Ne | F64Lt | F64Le | F64Gt | F64Ge => {
            return Some(Comparison { wide: true, swapped: false, mark: MARK_FLOATS });
        }
        _ => return None,
    };
    let (swapped, mark) = match ops {
        [.., I32Const { value: 0 }, I32LtS | I32LeS | I32GtS | I32GeS] => (false, MARK_SIGN),
        [.., I64Const { value: 0 }, I64LtS | I64LeS | I64GtS | I64GeS] => (false, MARK_SIGN),
        [.., I32Const { value: 0 } | I64Const { value: 0 }, _] => return None,
        [.., I32Const { .. } | I64Const { .. }, _] => (false, MARK_CONSTANT),
        [.., I32Const { .. } | I64Const { .. }, LocalGet { .. }, _] => (true, MARK_CONSTANT),
        _ => (false, MARK_VARIABLES),
    };
    Some(Comparison { wide, swapped, mark })
}

/// `fn(a: i64, b: i64, site: i32, mark: i32)`, which stores an unequal pair in a slot chosen by hash.
pub(super) fn logger(layout: &Layout) -> Function {
    let (a, b, site, mark, slot) = (0, 1, 2, 3, 4);
    let at = |offset: usize| MemArg { offset: offset as u64, align: 0, memory_index: OWN_MEMORY };
    let mut function = Function::new([(1, wasm_encoder::ValType::I32)]);
    let mut code = function.instructions();
    code.local_get(a).local_get(b).i64_eq().if_(BlockType::Empty).return_().end();
    code.local_get(site).local_get(mark).i32_store8(at(layout.marks().start));
    code.local_get(a).local_get(b).i64_const(31).i64_mul().i64_add();
    code.i64_const(0x9e37_79b9_7f4a_7c15_u64 as i64).i64_mul();
    code.i64_const(64 - i64::from(PAIRS_PER_SITE.ilog2())).i64_shr_u().i32_wrap_i64();
    code.local_get(site).i32_const(PAIRS_PER_SITE as i32).i32_mul().i32_add();
    code.i32_const(PAIR_BYTES as i32).i32_mul().local_tee(slot);
    code.local_get(a).i64_store(at(layout.pairs().start));
    code.local_get(slot).local_get(b).i64_store(at(layout.pairs().start + 8)).end();
    function
}

/// How the parameters of a function that compares strings are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wasm) enum Hook {
    /// Two C strings.
    Strings,
    /// Two C strings, and the most bytes to compare.
    Prefixes,
    /// Two addresses and one length.
    Buffers,
    /// An address and a length, twice.
    Slices,
    /// The name of an environment variable.
    Variable,
}

impl Hook {
    pub const ALL: [Self; 5] =
        [Self::Strings, Self::Prefixes, Self::Buffers, Self::Slices, Self::Variable];

    fn arity(self) -> usize {
        match self {
            Self::Variable => 1,
            Self::Strings => 2,
            Self::Prefixes | Self::Buffers => 3,
            Self::Slices => 4,
        }
    }

    /// Recognizes such a function by its name or, in a module without names, by its shape.
    pub(super) fn of(name: Option<&str>, ty: &FuncType, code: &Code) -> Option<Self> {
        let hook = match name {
            Some("strcmp" | "strcasecmp" | "strcoll" | "strverscmp" | "c_strcasecmp") => {
                Self::Strings
            }
            Some("strstr" | "strcasestr") => Self::Strings,
            Some("strncmp" | "strncasecmp" | "c_strncasecmp") => Self::Prefixes,
            Some("memcmp" | "bcmp" | "memeqbody") => Self::Buffers,
            Some("memmem" | "cmpbody") => Self::Slices,
            Some("getenv") => Self::Variable,
            Some(_) => return None,
            None => Self::by_shape(ty, code)?,
        };
        let integers = ty.params().iter().all(|ty| matches!(ty, ValType::I32 | ValType::I64));
        (integers && ty.params().len() == hook.arity()).then_some(hook)
    }

    /// A short loop that loads bytes from two places, writes nothing, and returns a number.
    fn by_shape(ty: &FuncType, code: &Code) -> Option<Self> {
        use Operator::*;
        let count = |wanted: fn(&Operator) -> bool| code.ops.iter().filter(|op| wanted(op)).count();
        let compares = code.ops.len() < 200
            && ty.results().len() == 1
            && count(|op| matches!(op, Loop { .. })) > 0
            && count(|op| matches!(op, I32Load8U { .. } | I64Load8U { .. })) >= 2
            && count(|op| matches!(op, I32Store { .. } | I32Store8 { .. })) == 0
            && count(|op| matches!(op, I64Store { .. } | I64Store8 { .. })) == 0;
        match ty.params().len() {
            2 if compares => Some(Self::Strings),
            3 if compares => Some(Self::Buffers),
            _ => None,
        }
    }
}
