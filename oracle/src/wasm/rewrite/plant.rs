//! Writes planted defects into a function, each behind the one switch.

use wasm_encoder::{BlockType, Encode, InstructionSink, ValType};
use wasmparser::Operator;

use super::body::Body;
use super::faults::{Fault, PLACE_BITS, Place, other_scale};
use super::{Variant, tables};

impl Body<'_, '_> {
    /// Lets a function return at once, with 0 if it has a result.
    pub(super) fn plant_in_entry(&mut self) {
        let Some(number) = self.number(self.code.offsets[0] - 1, true) else { return };
        let results = self.rewriter.module.type_of(self.function).results().len();
        let mut sink = self.is_on(number);
        sink.if_(BlockType::Empty);
        for _ in 0..results {
            sink.i32_const(0);
        }
        sink.return_().end();
    }

    /// Writes an instruction with its defects, and says whether it has any.
    pub(super) fn plant(&mut self, at: usize) -> bool {
        let [fault, omission] = [false, true].map(|kind| self.number(self.code.offsets[at], kind));
        if fault.or(omission).is_none() {
            return false;
        }
        omission.inspect(|&number| self.before_omission(at, number));
        match fault.zip(Fault::of(&self.code.ops[at])) {
            Some((number, fault)) => self.fault(at, &fault, number),
            None => self.copy(at),
        }
        omission.inspect(|&number| self.after_omission(at, number));
        true
    }

    fn number(&self, offset: usize, is_omission: bool) -> Option<i32> {
        let Variant::Planted(places) = self.rewriter.variant else { return None };
        places
            .binary_search(&Place { offset: offset as u32, is_omission })
            .ok()
            .map(|number| number as i32)
    }

    fn fault(&mut self, at: usize, fault: &Fault, number: i32) {
        match fault {
            Fault::Swap { operands, with, .. } => {
                let (a, b) = self.spares(*operands);
                self.sink().local_set(b).local_tee(a).local_get(b);
                with.encode(&mut self.out);
                self.sink().local_get(a).local_get(b);
                self.copy(at);
                self.is_on(number).select();
            }
            Fault::Increment(ValType::I32, _) => {
                self.copy(at);
                self.is_on(number).i32_add();
            }
            Fault::Increment(..) => {
                self.copy(at);
                self.is_on(number).i64_extend_i32_u().i64_add();
            }
            Fault::Negate => {
                self.sink().i32_eqz();
                self.is_on(number).i32_eq();
                self.copy(at);
            }
        }
    }

    fn before_omission(&mut self, at: usize, number: i32) {
        use Operator::*;
        let ((first, second), (wide, _)) = (self.spares(ValType::I32), self.spares(ValType::I64));
        match self.code.ops[at] {
            BrTable { .. } => {
                self.sink().local_tee(first).i32_const(-1).local_get(first);
                self.is_on_for_detail(number).i32_eqz().select();
            }
            LocalSet { local_index } => {
                self.sink().local_get(local_index);
                self.is_on(number).i32_eqz().select();
            }
            ref op @ (I32Store { .. } | I32Store8 { .. } | I64Store8 { .. }) => {
                let value = if matches!(op, I64Store8 { .. }) { wide } else { second };
                self.sink().local_set(value).local_set(first);
                self.is_on(number)
                    .i32_eqz()
                    .if_(BlockType::Empty)
                    .local_get(first)
                    .local_get(value);
            }
            ref op if tables::load(op).is_some() => drop(self.sink().local_tee(first)),
            _ => {}
        }
    }

    fn after_omission(&mut self, at: usize, number: i32) {
        use Operator::*;
        match self.code.ops[at] {
            I32Store { .. } | I32Store8 { .. } | I64Store8 { .. } => drop(self.sink().end()),
            I32Eq | I64Eq => drop(self.is_on(number).i32_eqz().i32_and()),
            I32Ne | I64Ne => drop(self.is_on(number).i32_or()),
            I32Const { value } if let Some(other) = other_scale(value.into()) => {
                self.sink().i32_const(other as i32);
                self.is_on(number).i32_eqz().select();
            }
            I64Const { value } if let Some(other) = other_scale(value) => {
                self.sink().i64_const(other);
                self.is_on(number).i32_eqz().select();
            }
            ref op if let Some((_, is_wide)) = tables::load(op) => {
                let (address, _) = self.spares(ValType::I32);
                self.sink().local_get(address).i32_const(tables::SLOTS as i32).i32_rem_u();
                let mut sink = self.is_on_for_detail(number);
                if is_wide {
                    sink.i64_extend_i32_u().i64_xor()
                } else {
                    sink.i32_xor()
                };
            }
            _ => {}
        }
    }

    /// Pushes 1 if defect `number` is switched on, and else 0.
    fn is_on(&mut self, number: i32) -> InstructionSink<'_> {
        let switch = self.rewriter.own.switch;
        self.sink().global_get(switch).i32_const(number).i32_eq();
        self.sink()
    }

    /// The same for the arm or the entry whose index is on the stack.
    fn is_on_for_detail(&mut self, number: i32) -> InstructionSink<'_> {
        let switch = self.rewriter.own.switch;
        self.sink().i32_const(PLACE_BITS as i32).i32_shl().i32_const(number).i32_or();
        self.sink().global_get(switch).i32_eq();
        self.sink()
    }
}
