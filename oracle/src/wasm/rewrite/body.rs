//! Rewrites one function: its own instructions are copied, and ours go between them.

use std::collections::BTreeMap;

use wasm_encoder::{BlockType, Encode, InstructionSink, MemArg, ValType};
use wasmparser::{FunctionBody, Operator};

use super::edges::Edges;
use super::flow::{Code, Exit, Flow, closers};
use super::operands::{self, Hook};
use super::tables::{SLOTS, STRIDE};
use super::{OWN_MEMORY, Rewriter, Variant, prices};
use crate::Result;

/// The locals added to every function: the depth that is left, and two spares of each type.
const OWN_LOCALS: [(u32, ValType); 3] = [(3, ValType::I64), (2, ValType::I32), (2, ValType::F64)];

pub(super) struct Body<'r, 'a> {
    pub(super) rewriter: &'r mut Rewriter<'a>,
    pub(super) function: u32,
    pub(super) code: &'r Code<'a>,
    flow: Flow,
    edges: Option<Edges>,
    /// The edges to count in an `else` that is yet to be added, by the `end` of their `if`.
    missing_else: BTreeMap<usize, u32>,
    /// Whether the global holds this function's depth, so that a call need not store it.
    depth_stored: bool,
    pub(super) out: Vec<u8>,
}

impl<'r, 'a> Body<'r, 'a> {
    pub fn rewrite(
        rewriter: &'r mut Rewriter<'a>,
        function: u32,
        body: &FunctionBody,
        code: &'r Code<'a>,
    ) -> Result<Vec<u8>> {
        let flow = Flow::new(rewriter.module, function, &code.ops)?;
        let mut edges = None;
        if rewriter.variant.is_probed() {
            let layout = &mut rewriter.layout;
            layout.first_edges.push(layout.edges);
            layout.first_sites.push(layout.sites);
            layout.edges +=
                edges.insert(Edges::new(code, &flow, layout.edges)).targets.len() as u32;
        }
        let mut out = Vec::with_capacity(body.range().len() * 2);
        let groups = body.get_locals_reader()?;
        (groups.get_count() + OWN_LOCALS.len() as u32).encode(&mut out);
        out.extend(&rewriter.module.wasm[groups.original_position()..code.offsets[0]]);
        for (count, ty) in OWN_LOCALS {
            count.encode(&mut out);
            ty.encode(&mut out);
        }
        let missing_else = BTreeMap::new();
        Self { rewriter, function, code, flow, edges, missing_else, depth_stored: false, out }.run()
    }

    fn run(mut self) -> Result<Vec<u8>> {
        let charges = prices::charges(self.code, &self.flow);
        let closers = closers(&self.code.ops);
        for (index, &charge) in charges[..charges.len() - 1].iter().enumerate() {
            let block = &self.flow.blocks[index];
            let (ops, reachable) = (block.start..block.end, block.reachable);
            self.depth_stored &= block.entries == 1 && !block.awkward && self.follows(index);
            if let Some(edge) = self.edges.as_ref().and_then(|edges| edges.at_start[index]) {
                self.count(edge);
            }
            match index {
                0 => self.enter(charge),
                _ if charge == 0 => {}
                _ => self.pay(charge, self.flow.blocks[index].heads_loop),
            }
            for at in ops {
                if let Some(edge) = self.missing_else.remove(&at) {
                    self.sink().else_();
                    self.count(edge);
                }
                if reachable { self.instruction(index, at, &closers)? } else { self.copy(at) }
            }
        }
        Ok(self.out)
    }

    /// Whether the block before this one leads to it.
    fn follows(&self, index: usize) -> bool {
        index.checked_sub(1).is_some_and(|before| match self.flow.blocks[before].exit {
            _ if !self.flow.blocks[before].reachable => false,
            Exit::Fork(_) => true,
            Exit::Goto(to) => to == index,
            _ => false,
        })
    }

    pub(super) fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.out)
    }

    fn depth_local(&self) -> u32 {
        self.code.locals
    }

    pub(super) fn spares(&self, ty: ValType) -> (u32, u32) {
        let first = match ty {
            ValType::I64 => self.code.locals + 1,
            ValType::I32 => self.code.locals + 3,
            _ => self.code.locals + 5,
        };
        (first, first + 1)
    }

    pub(super) fn copy(&mut self, at: usize) {
        match self.code.ops[at] {
            // Threading may have changed its label.
            Operator::Br { relative_depth } => drop(self.sink().br(relative_depth)),
            _ => {
                let bytes = self.code.offsets[at]..self.code.offsets[at + 1];
                self.out.extend_from_slice(&self.rewriter.module.wasm[bytes]);
            }
        }
    }

    fn count(&mut self, edge: u32) {
        let offset = self.rewriter.layout.counters().start as u64 + u64::from(edge) * 4;
        let counter = MemArg { offset, align: 2, memory_index: OWN_MEMORY };
        let mut sink = self.sink();
        sink.i32_const(0).i32_const(0).i32_load(counter).i32_const(1).i32_add().i32_store(counter);
    }

    fn pay(&mut self, charge: i64, check: bool) {
        let fuel = self.rewriter.own.fuel;
        self.sink().global_get(fuel).i64_const(charge).i64_sub().global_set(fuel);
        if check {
            self.sink().global_get(fuel);
            self.trap_if_negative();
        }
    }

    /// The host tells this trap from the guest's own by the sign of the fuel or the depth.
    fn trap_if_negative(&mut self) {
        self.sink().i64_const(0).i64_lt_s().if_(BlockType::Empty).unreachable().end();
    }

    /// The depth lives in a local and is stored before calls, so that neither a return nor an
    /// exception has anything to undo.
    fn enter(&mut self, charge: i64) {
        let own = self.rewriter.own;
        self.pay(charge, false);
        if !self.rewriter.is_leaf(self.function) {
            let (local, weight) = (self.depth_local(), prices::depth_weight(self.code));
            let mut sink = self.sink();
            sink.global_get(own.depth).i64_const(weight).i64_sub().local_tee(local);
            sink.global_set(own.depth).local_get(local).global_get(own.fuel).i64_or();
            self.trap_if_negative();
            self.depth_stored = true;
        }
        if matches!(self.rewriter.variant, Variant::Operands) {
            self.hook();
        }
        self.plant_in_entry();
    }

    fn hook(&mut self) {
        let (module, own) = (self.rewriter.module, self.rewriter.own);
        let ty = module.type_of(self.function);
        let name = module.names.get(&self.function).copied();
        let Some(hook) = Hook::of(name, ty, self.code) else { return };
        let mut sink = self.sink();
        sink.i32_const(hook as i32);
        for index in 0..4 {
            match ty.params().get(index as usize) {
                Some(wasmparser::ValType::I32) => sink.local_get(index),
                Some(_) => sink.local_get(index).i32_wrap_i64(),
                None => sink.i32_const(0),
            };
        }
        sink.i32_const(0).call_indirect(own.hook_table, own.hook_type);
    }

    fn instruction(&mut self, block: usize, at: usize, closers: &[usize]) -> Result<()> {
        let op = &self.code.ops[at];
        self.pass_depth(op);
        if let Some(shift) = prices::length_shift(op) {
            let (fuel, (length, _)) = (self.rewriter.own.fuel, self.spares(ValType::I32));
            let mut sink = self.sink();
            sink.local_tee(length).global_get(fuel).local_get(length).i64_extend_i32_u();
            sink.i64_const(shift).i64_shr_u().i64_sub().global_set(fuel).global_get(fuel);
            self.trap_if_negative();
        }
        if matches!(self.rewriter.variant, Variant::Operands) {
            self.log_operands(at);
        }
        self.mark_entry(at);
        if self.plant(at) {
            return Ok(());
        }
        match (op, &self.flow.blocks[block].exit) {
            (Operator::BrIf { relative_depth }, &Exit::Fork(to))
                if let Some(edge) = self.detour(block, to) =>
            {
                self.sink().if_(BlockType::Empty);
                self.count(edge);
                self.sink().br(relative_depth + 1).end();
            }
            (Operator::If { .. }, &Exit::Fork(to)) if let Some(edge) = self.detour(block, to) => {
                self.missing_else.insert(closers[at], edge);
                self.copy(at);
            }
            (Operator::BrTable { targets }, Exit::Table(labels)) if self.edges.is_some() => {
                let detours: Vec<(u32, u32)> = labels
                    .iter()
                    .filter_map(|&(depth, to)| Some((depth, self.detour(block, to)?)))
                    .collect();
                self.branch_table(targets, &detours)?;
            }
            _ => self.copy(at),
        }
        Ok(())
    }

    fn detour(&self, from: usize, to: usize) -> Option<u32> {
        self.edges.as_ref()?.detours.get(&(from, to)).copied()
    }

    /// Writes a `br_table` that reaches some labels, given by depth in order, through a counter.
    fn branch_table(&mut self, table: &wasmparser::BrTable, detours: &[(u32, u32)]) -> Result<()> {
        let added = detours.len() as u32;
        let moved = |depth: u32| {
            let detour = detours.binary_search_by_key(&depth, |&(depth, _)| depth);
            detour.map_or(depth + added, |position| position as u32)
        };
        let labels =
            table.targets().map(|depth| depth.map(moved)).collect::<Result<Vec<_>, _>>()?;
        let (selector, _) = self.spares(ValType::I32);
        self.sink().local_set(selector);
        for _ in detours {
            self.sink().block(BlockType::Empty);
        }
        self.sink().local_get(selector).br_table(labels, moved(table.default()));
        for (&(depth, edge), still_open) in detours.iter().zip((0..added).rev()) {
            self.sink().end();
            self.count(edge);
            self.sink().br(depth + still_open);
        }
        Ok(())
    }

    fn pass_depth(&mut self, op: &Operator) {
        let (local, global) = (self.depth_local(), self.rewriter.own.depth);
        match *op {
            Operator::Call { function_index } if self.rewriter.is_leaf(function_index) => {}
            Operator::Call { .. } | Operator::CallIndirect { .. } => {
                if !self.depth_stored {
                    self.sink().local_get(local).global_set(global);
                }
                self.depth_stored = false;
            }
            // A tail call gives up this function's frame.
            Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => {
                let weight = prices::depth_weight(self.code);
                self.sink().local_get(local).i64_const(weight).i64_add().global_set(global);
            }
            _ => {}
        }
    }

    fn log_operands(&mut self, at: usize) {
        let Some(comparison) = operands::comparison(&self.code.ops[..=at]) else { return };
        let (a, b) = self.spares(if comparison.wide { ValType::I64 } else { ValType::I32 });
        let (site, logger) = (self.rewriter.layout.sites, self.rewriter.own.logger);
        self.rewriter.layout.sites += 1;
        let mut sink = self.sink();
        if comparison.mark == operands::MARK_FLOATS {
            sink.i64_reinterpret_f64().local_set(b).i64_reinterpret_f64().local_tee(a);
            sink.f64_reinterpret_i64().local_get(b).f64_reinterpret_i64();
        } else {
            sink.local_set(b).local_tee(a).local_get(b);
        }
        for operand in if comparison.swapped { [b, a] } else { [a, b] } {
            sink.local_get(operand);
            if !comparison.wide {
                sink.i64_extend_i32_s();
            }
        }
        sink.i32_const(site as i32).i32_const(comparison.mark.into()).call(logger);
    }

    /// Marks the entry whose address is on the stack, if this instruction reads a table.
    fn mark_entry(&mut self, at: usize) {
        let Ok(table) = self.rewriter.tables.binary_search(&(self.code.offsets[at] as u32)) else {
            return;
        };
        let offset = table as u64 * u64::from(STRIDE / 8);
        let bits = MemArg { offset, align: 0, memory_index: OWN_MEMORY };
        let (slot, byte) = self.spares(ValType::I32);
        let mut sink = self.sink();
        sink.local_tee(slot).local_get(slot).i32_const(SLOTS as i32).i32_rem_u().local_tee(slot);
        sink.i32_const(3).i32_shr_u().local_tee(byte).local_get(byte).i32_load8_u(bits);
        sink.i32_const(1)
            .local_get(slot)
            .i32_const(7)
            .i32_and()
            .i32_shl()
            .i32_or()
            .i32_store8(bits);
    }
}
