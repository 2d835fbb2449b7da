//! The one pipeline that adds fuel, depth, coverage probes and planted defects to a module.
//!
//! Whatever it adds goes after the guest's own globals, memory, tables and functions. No index
//! moves, and since the guest was validated without them, none of its instructions can name them.

mod body;
pub(super) mod edges;
pub(super) mod faults;
pub(super) mod flow;
mod layout;
pub(super) mod operands;
mod plant;
mod prices;
pub(super) mod tables;
mod thread;

use std::collections::BTreeMap;

pub(super) use layout::Layout;
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, Encode, ExportKind, ExportSection, Function,
    FunctionSection, GlobalSection, GlobalType, MemorySection, MemoryType, RawSection, RefType,
    Section, SectionId, TableSection, TableType, TypeSection, ValType,
};
use wasmparser::{BinaryReader, Global, Operator};

use super::parsed::Parsed;
use crate::Result;

/// The text of the rewriter. Its hash keys the cache, so that no change can load stale code.
pub(super) const SOURCES: [&[u8]; 12] = [
    include_bytes!("../parsed.rs"),
    include_bytes!("mod.rs"),
    include_bytes!("body.rs"),
    include_bytes!("edges.rs"),
    include_bytes!("faults.rs"),
    include_bytes!("flow.rs"),
    include_bytes!("layout.rs"),
    include_bytes!("operands.rs"),
    include_bytes!("plant.rs"),
    include_bytes!("prices.rs"),
    include_bytes!("tables.rs"),
    include_bytes!("thread.rs"),
];

/// The names under which the host finds what was added.
pub(super) mod exports {
    /// `fn(fuel: i64, depth: i64, defect: i32, parts: i32) -> i32`, which runs these
    /// [parts](super::parts) of the guest, and gives what its initializer returned.
    pub const RUN: &str = "mirrorfuzz:run";
    pub const FUEL: &str = "mirrorfuzz:fuel";
    pub const DEPTH: &str = "mirrorfuzz:depth";
    pub const MEMORY: &str = "mirrorfuzz:memory";
    pub const PROBES: &str = "mirrorfuzz:probes";
    /// A table of one function, `fn(hook: i32, a: i32, b: i32, c: i32, d: i32)`, for the host to set.
    pub const HOOK: &str = "mirrorfuzz:hook";

    /// One of the globals that a snapshot must hold, which are numbered from 0.
    pub fn global(number: usize) -> String {
        format!("mirrorfuzz:global:{number}")
    }
}

/// The parts of a run, as bits, in the order in which they happen.
pub(super) mod parts {
    /// Sets every global afresh, and runs the start section.
    pub const BEGIN: i32 = 1;
    /// Calls the initializer once.
    pub const STEP: i32 = 2;
    /// Calls `_start`.
    pub const MAIN: i32 = 4;
}

/// The memory that holds the probes. A guest has at most one, and is given one if it has none.
const OWN_MEMORY: u32 = 1;

/// What is added beside fuel and depth, which cost the same in every variant.
#[derive(Clone, Debug)]
pub(super) enum Variant {
    Plain,
    /// Edge counters, and marks on the entries of tables.
    Probed,
    /// The same, and a log of what is compared.
    Operands,
    /// A defect at each of these places, which ascend.
    Planted(Vec<faults::Place>),
}

impl Variant {
    fn is_probed(&self) -> bool {
        matches!(self, Self::Probed | Self::Operands)
    }
}

/// The indices of what is added.
#[derive(Clone, Copy)]
struct Own {
    fuel: u32,
    depth: u32,
    switch: u32,
    run: u32,
    logger: u32,
    run_type: u32,
    logger_type: u32,
    hook_type: u32,
    hook_table: u32,
}

struct Rewriter<'a> {
    module: &'a Parsed<'a>,
    variant: &'a Variant,
    own: Own,
    /// For each function, whether it calls none but imports. Such a one cannot recurse.
    leaves: Vec<bool>,
    /// The offset of each instruction whose reads of a table are marked.
    tables: Vec<u32>,
    layout: Layout,
}

pub(super) fn rewrite(module: &Parsed, variant: &Variant) -> Result<(Vec<u8>, Layout)> {
    let mut rewriter = Rewriter::new(module, variant)?;
    let mut code = CodeSection::new();
    for (function, body) in module.defined() {
        let decoded = flow::Code::new(module, function, body)?;
        code.raw(&body::Body::rewrite(&mut rewriter, function, body, &decoded)?);
    }
    code.function(&rewriter.run_function());
    if matches!(variant, Variant::Operands) {
        code.function(&operands::logger(&rewriter.layout));
    }
    Ok((rewriter.assemble(&code)?, rewriter.layout))
}

impl<'a> Rewriter<'a> {
    fn new(module: &'a Parsed<'a>, variant: &'a Variant) -> Result<Self> {
        let [global, function, ty, table, imports] = [
            module.globals.len(),
            module.functions.len(),
            module.types.len(),
            module.tables.len(),
            module.imports.len(),
        ]
        .map(|count| count as u32);
        let own = Own {
            fuel: global,
            depth: global + 1,
            switch: global + 2,
            run: function,
            logger: function + 1,
            run_type: ty,
            logger_type: ty + 1,
            hook_type: ty + 2,
            hook_table: table,
        };
        let reads = if variant.is_probed() { tables::reads(module)? } else { Vec::new() };
        let tables = Vec::from_iter(reads.into_iter().map(|(offset, _)| offset));
        let mut layout =
            Layout { first_function: imports, tables: tables.len() as u32, ..Layout::default() };
        let mut leaves = vec![true; function as usize];
        for (function, body) in module.defined() {
            for op in body.get_operators_reader()? {
                use Operator::*;
                match op? {
                    Call { function_index } if function_index < imports => {}
                    Call { .. } | CallIndirect { .. } => leaves[function as usize] = false,
                    ReturnCall { .. } | ReturnCallIndirect { .. } => {
                        leaves[function as usize] = false
                    }
                    TableSet { .. }
                    | TableGrow { .. }
                    | TableFill { .. }
                    | TableCopy { .. }
                    | TableInit { .. }
                    | ElemDrop { .. }
                    | DataDrop { .. } => layout.single_use = true,
                    _ => {}
                }
            }
        }
        layout.warms = module.initializer.is_some()
            && !layout.single_use
            && !variables(module).any(|(_, global)| global.ty.content_type.is_reference_type());
        Ok(Self { module, variant, own, leaves, tables, layout })
    }

    fn is_leaf(&self, function: u32) -> bool {
        self.leaves[function as usize]
    }

    fn run_function(&self) -> Function {
        const ANSWER: u32 = 4;
        let Own { fuel, depth, switch, .. } = self.own;
        let mut run = Function::new([(1, ValType::I32)]);
        run.instructions().local_get(0).global_set(fuel).local_get(2).global_set(switch);
        let Parsed { start, initializer, main, .. } = *self.module;
        // The start section runs here, under the limits, and not at instantiation.
        for (part, function) in
            [(parts::BEGIN, start), (parts::STEP, initializer), (parts::MAIN, main)]
        {
            run.instructions().local_get(3).i32_const(part).i32_and().if_(BlockType::Empty);
            for (index, global) in variables(self.module).filter(|_| part == parts::BEGIN) {
                let with_end = global.init_expr.get_binary_reader().range();
                run.raw(self.module.wasm[with_end.start..with_end.end - 1].iter().copied());
                run.instructions().global_set(index);
            }
            if let Some(function) = function {
                run.instructions().local_get(1).global_set(depth).call(function);
                if !self.module.type_of(function).results().is_empty() {
                    run.instructions().local_set(ANSWER);
                }
            }
            run.instructions().end();
        }
        run.instructions().local_get(ANSWER).end();
        run
    }

    /// The entries to add to each section, encoded as a section of their own.
    fn additions(&self) -> BTreeMap<u8, Vec<u8>> {
        use ValType::{I32, I64};
        let own = self.own;
        let mut types = TypeSection::new();
        types.ty().function([I64, I64, I32, I32], [I32]);
        types.ty().function([I64, I64, I32, I32], []);
        types.ty().function([I32; 5], []);
        let mut functions = FunctionSection::new();
        functions.function(own.run_type);
        let mut globals = GlobalSection::new();
        let variable = |val_type| GlobalType { val_type, mutable: true, shared: false };
        globals.global(variable(I64), &ConstExpr::i64_const(0));
        globals.global(variable(I64), &ConstExpr::i64_const(0));
        globals.global(variable(I32), &ConstExpr::i32_const(0));
        let mut names = ExportSection::new();
        names.export(exports::RUN, ExportKind::Func, own.run);
        names.export(exports::FUEL, ExportKind::Global, own.fuel);
        names.export(exports::DEPTH, ExportKind::Global, own.depth);
        names.export(exports::MEMORY, ExportKind::Memory, 0);
        for (number, (index, _)) in variables(self.module).enumerate().filter(|_| self.layout.warms)
        {
            names.export(&exports::global(number), ExportKind::Global, index);
        }
        let (mut memories, mut tables) = (MemorySection::new(), TableSection::new());
        if self.module.memory.is_none() {
            memories.memory(fixed_memory(0));
        }
        if self.variant.is_probed() {
            memories.memory(fixed_memory(self.layout.pairs().end));
            names.export(exports::PROBES, ExportKind::Memory, OWN_MEMORY);
        }
        if matches!(self.variant, Variant::Operands) {
            functions.function(own.logger_type);
            let (element_type, maximum) = (RefType::FUNCREF, Some(1));
            tables.table(TableType {
                element_type,
                minimum: 1,
                maximum,
                table64: false,
                shared: false,
            });
            names.export(exports::HOOK, ExportKind::Table, own.hook_table);
        }
        let sections: [&dyn Section; 6] =
            [&types, &functions, &tables, &memories, &globals, &names];
        let encoded = |section: &dyn Section| {
            let mut bytes = Vec::new();
            section.encode(&mut bytes);
            (section.id(), bytes)
        };
        sections.into_iter().map(encoded).collect()
    }

    /// Puts the module together. Custom sections are of no use to the compiler, and are left out.
    fn assemble(&self, code: &CodeSection) -> Result<Vec<u8>> {
        use SectionId::*;
        let additions = self.additions();
        let mut module = wasm_encoder::Module::new();
        let order = [
            Type, Import, Function, Table, Memory, Tag, Global, Export, Element, DataCount, Code,
            Data,
        ];
        for id in order.map(|id| id as u8) {
            match (self.module.sections.get(&id), additions.get(&id)) {
                _ if id == Code as u8 => module.section(code),
                (original, Some(added)) => {
                    let data = joined(original.copied().unwrap_or(&[0]), added)?;
                    module.section(&RawSection { id, data: &data })
                }
                (Some(data), None) => module.section(&RawSection { id, data }),
                (None, None) => continue,
            };
        }
        Ok(module.finish())
    }
}

/// The guest's globals that can change, with their indices.
fn variables<'m, 'a>(module: &'m Parsed<'a>) -> impl Iterator<Item = (u32, &'m Global<'a>)> {
    (0..).zip(&module.globals).filter(|(_, global)| global.ty.mutable)
}

fn fixed_memory(bytes: usize) -> MemoryType {
    let pages = bytes.div_ceil(1 << 16) as u64;
    MemoryType {
        minimum: pages,
        maximum: Some(pages),
        memory64: false,
        shared: false,
        page_size_log2: None,
    }
}

/// A section's contents followed by the entries of another, which still has its size in front.
fn joined(original: &[u8], added: &[u8]) -> Result<Vec<u8>> {
    let (mut first, mut second) = (BinaryReader::new(original, 0), BinaryReader::new(added, 0));
    second.read_var_u32()?;
    let mut contents = Vec::new();
    (first.read_var_u32()? + second.read_var_u32()?).encode(&mut contents);
    contents.extend(&original[first.current_position()..]);
    contents.extend(&added[second.current_position()..]);
    Ok(contents)
}
