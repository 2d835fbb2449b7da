//! Decodes a function, and finds its basic blocks and the ways between them.

use wasmparser::{BlockType, Catch, FunctionBody, Operator};

use crate::Result;
use crate::wasm::parsed::Parsed;

pub(in crate::wasm) struct Code<'a> {
    pub ops: Vec<Operator<'a>>,
    /// Where each instruction begins in the module, and at last where the function ends.
    pub offsets: Vec<usize>,
    /// The number of parameters and locals.
    pub locals: u32,
}

impl<'a> Code<'a> {
    pub fn new(module: &Parsed, function: u32, body: &FunctionBody<'a>) -> Result<Self> {
        let mut locals = module.type_of(function).params().len() as u32;
        for group in body.get_locals_reader()? {
            locals += group?.0;
        }
        let (mut ops, mut offsets) = (Vec::new(), Vec::new());
        let mut reader = body.get_operators_reader()?;
        while !reader.eof() {
            offsets.push(reader.original_position());
            ops.push(reader.read()?);
        }
        offsets.push(body.range().end);
        super::thread::thread_jumps(&mut ops)?;
        Ok(Self { ops, offsets, locals })
    }
}

/// Instructions that run one after another, calls included.
#[derive(Default)]
pub(in crate::wasm) struct Block {
    pub start: usize,
    pub end: usize,
    pub exit: Exit,
    pub reachable: bool,
    /// How many ways lead here from code that can run.
    pub entries: u32,
    /// An earlier block that always runs before this one, in the same turn of any loop.
    pub dominator: usize,
    pub heads_loop: bool,
    /// An exception, or a branch that carries values, may land here.
    pub awkward: bool,
}

/// Where control goes after a block, as block indices.
#[derive(Default)]
pub(in crate::wasm) enum Exit {
    /// Out of the function.
    #[default]
    Leave,
    Goto(usize),
    /// A `br_if` or an `if`: to the next block, or else to this one.
    Fork(usize),
    /// A `br_table`: each distinct label, as its depth and its block.
    Table(Vec<(u32, usize)>),
}

/// A function's blocks in order. The last is empty, and stands for its return.
pub(in crate::wasm) struct Flow {
    pub blocks: Vec<Block>,
}

/// A `block`, `loop`, `if` or `try_table`, or the function itself.
#[derive(Clone, Copy)]
struct Label {
    /// The instruction at which a branch to it lands.
    landing: usize,
    carries_values: bool,
    /// The block in which it opens.
    opener: usize,
}

impl Flow {
    pub fn new(module: &Parsed, function: u32, ops: &[Operator]) -> Result<Self> {
        let closers = closers(ops);
        let leaders = leaders(ops, &closers)?;
        let starts: Vec<usize> = (0..=ops.len()).filter(|&at| leaders[at]).collect();
        let block_at = |op: usize| starts.partition_point(|&start| start < op);
        let mut blocks: Vec<Block> = (0..starts.len())
            .map(|index| Block {
                start: starts[index],
                end: starts.get(index + 1).copied().unwrap_or(ops.len()),
                dominator: index.saturating_sub(1),
                ..Block::default()
            })
            .collect();
        blocks[0].reachable = true;
        let returns = !module.type_of(function).results().is_empty();
        let mut labels = vec![Label { landing: ops.len(), carries_values: returns, opener: 0 }];
        for index in 0..blocks.len() - 1 {
            let mut exit = Exit::Goto(index + 1);
            let reachable = blocks[index].reachable;
            for at in blocks[index].start..blocks[index].end {
                let mut target = |depth: u32, caught: bool| {
                    let label = labels[labels.len() - 1 - depth as usize];
                    let to = block_at(label.landing);
                    blocks[to].awkward |= reachable && (caught || label.carries_values);
                    blocks[to].reachable |= reachable;
                    to
                };
                match &ops[at] {
                    Operator::Br { relative_depth } => {
                        exit = Exit::Goto(target(*relative_depth, false));
                    }
                    Operator::BrIf { relative_depth } => {
                        exit = Exit::Fork(target(*relative_depth, false));
                    }
                    op @ Operator::BrTable { .. } => {
                        let depths = depths(op)?.into_iter();
                        exit = Exit::Table(depths.map(|to| (to, target(to, false))).collect());
                    }
                    op @ Operator::TryTable { .. } => {
                        for depth in depths(op)? {
                            target(depth, true);
                        }
                    }
                    Operator::If { .. } => exit = Exit::Fork(block_at(closers[at] + 1)),
                    Operator::Loop { .. } => blocks[index + 1].heads_loop = true,
                    Operator::Else => {
                        exit = Exit::Goto(block_at(closers[at] + 1));
                        blocks[index + 1].dominator = labels[labels.len() - 1].opener;
                    }
                    Operator::End => {
                        if let Some(label) = labels.pop().filter(|_| leaders[at + 1]) {
                            blocks[index + 1].dominator = label.opener;
                        }
                    }
                    op if leaves(op) => exit = Exit::Leave,
                    _ => {}
                }
                if let Some(ty) = block_type(&ops[at]) {
                    let carries_values = carries_values(module, &ops[at], ty);
                    let landing = landing(ops, &closers, at);
                    labels.push(Label { landing, carries_values, opener: index });
                }
            }
            if reachable {
                for to in exit.successors(index) {
                    blocks[to].reachable = true;
                    blocks[to].entries += 1;
                }
            }
            blocks[index].exit = exit;
        }
        Ok(Self { blocks })
    }
}

impl Exit {
    fn successors(&self, from: usize) -> Vec<usize> {
        match self {
            Self::Leave => Vec::new(),
            Self::Goto(to) => vec![*to],
            Self::Fork(to) => vec![from + 1, *to],
            Self::Table(labels) => labels.iter().map(|&(_, to)| to).collect(),
        }
    }
}

/// For each instruction that opens a label, and each `else`, its `else` or `end`.
pub(super) fn closers(ops: &[Operator]) -> Vec<usize> {
    let mut closers = vec![0; ops.len()];
    let mut open = Vec::new();
    for (at, op) in ops.iter().enumerate() {
        if matches!(op, Operator::Else | Operator::End)
            && let Some(opener) = open.pop()
        {
            closers[opener] = at;
        }
        if matches!(op, Operator::Else) || block_type(op).is_some() {
            open.push(at);
        }
    }
    closers
}

/// Where a branch to the label that opens at `opener` lands.
fn landing(ops: &[Operator], closers: &[usize], opener: usize) -> usize {
    match (&ops[opener], &ops[closers[opener]]) {
        (Operator::Loop { .. }, _) => opener + 1,
        (_, Operator::Else) => closers[closers[opener]] + 1,
        _ => closers[opener] + 1,
    }
}

/// Which instructions begin a block.
fn leaders(ops: &[Operator], closers: &[usize]) -> Result<Vec<bool>> {
    let mut leaders = vec![false; ops.len() + 1];
    (leaders[0], leaders[ops.len()]) = (true, true);
    let mut landings = vec![ops.len()];
    for (at, op) in ops.iter().enumerate() {
        for depth in depths(op)? {
            leaders[landings[landings.len() - 1 - depth as usize]] = true;
        }
        match op {
            Operator::If { .. } | Operator::Else | Operator::Loop { .. } => {
                (leaders[at + 1], leaders[closers[at] + 1]) = (true, true);
            }
            Operator::Br { .. } | Operator::BrIf { .. } | Operator::BrTable { .. } => {
                leaders[at + 1] = true;
            }
            Operator::End => drop(landings.pop()),
            _ => leaders[at + 1] |= leaves(op),
        }
        if block_type(op).is_some() {
            landings.push(landing(ops, closers, at));
        }
    }
    Ok(leaders)
}

/// The distinct labels to which an instruction may send control.
fn depths(op: &Operator) -> Result<Vec<u32>> {
    let mut depths = match op {
        Operator::Br { relative_depth } | Operator::BrIf { relative_depth } => {
            vec![*relative_depth]
        }
        Operator::BrTable { targets } => {
            targets.targets().chain([Ok(targets.default())]).collect::<Result<_, _>>()?
        }
        Operator::TryTable { try_table } => {
            let label = |catch: &Catch| match *catch {
                Catch::One { label, .. } | Catch::OneRef { label, .. } => label,
                Catch::All { label } | Catch::AllRef { label } => label,
            };
            try_table.catches.iter().map(label).collect()
        }
        _ => return Ok(Vec::new()),
    };
    depths.sort_unstable();
    depths.dedup();
    Ok(depths)
}

pub(in crate::wasm) fn block_type(op: &Operator) -> Option<BlockType> {
    match op {
        Operator::Block { blockty } | Operator::Loop { blockty } | Operator::If { blockty } => {
            Some(*blockty)
        }
        Operator::TryTable { try_table } => Some(try_table.ty),
        _ => None,
    }
}

fn carries_values(module: &Parsed, opener: &Operator, ty: BlockType) -> bool {
    let is_loop = matches!(opener, Operator::Loop { .. });
    match ty {
        BlockType::Empty => false,
        BlockType::Type(_) => !is_loop,
        BlockType::FuncType(index) => {
            let ty = &module.types[index as usize];
            !if is_loop { ty.params() } else { ty.results() }.is_empty()
        }
    }
}

/// Whether control never goes on from this instruction to another of the function's, but by a catch.
fn leaves(op: &Operator) -> bool {
    matches!(
        op,
        Operator::Unreachable
            | Operator::Return
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::Throw { .. }
            | Operator::ThrowRef
    )
}
