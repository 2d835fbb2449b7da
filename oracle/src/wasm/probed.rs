//! Runs a module with coverage probes, and reads them out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Source;
use super::executable::Executable;
use super::instance::Instance;
use super::parsed::Parsed;
use super::rewrite::operands::{
    MARK_CONSTANT, MARK_FLOATS, MARK_VARIABLES, PAIR_BYTES, PAIRS_PER_SITE,
};
use super::rewrite::tables::STRIDE;
use super::rewrite::{Layout, Variant};
use crate::{Case, Result, Run, World};

const PER_GROUP: usize = Layout::GROUP / 4;

/// A module with a counter on every edge, a mark on every entry of a table, and a log of comparison operands.
///
/// The edges are each function's entry and each way out of a conditional branch. Outcomes and fuel
/// are those of the plain module.
pub struct Probed {
    counting: Executable,
    logging: Executable,
    layout: Layout,
    names: OnceLock<BTreeMap<u32, String>>,
}

/// What one run of a [`Probed`] module touched. Reusing one saves its allocations.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// Each edge that was taken, in ascending order, with how often, up to 255; never 0.
    pub hits: Vec<(u32, u8)>,
    /// The entries of constant tables that were read, in ascending order. In a table of more than
    /// about 500, several share a number.
    pub entries: Vec<u32>,
    /// Pairs of values that the program compared and found unequal, each pair once.
    pub operands: Vec<Operands>,
    /// The same integers, and tests of sign and of floating-point numbers, in the order of their sites.
    pub gaps: Vec<Gap>,
    /// The names that the program gave to `getenv`. Filled along with the operands.
    pub variables: Vec<Vec<u8>>,
    /// Whether the program read standard input.
    pub read_stdin: bool,
    /// Paths that the program looked for and did not find, relative to the working folder.
    pub missing_paths: Vec<Vec<u8>>,
}

/// Two values that a program compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operands {
    /// Integers, from a comparison instruction; the constant, if there is one, comes second.
    Ints(i64, i64),
    /// Strings, from a call such as `strcmp` or `memcmp`.
    Bytes(Vec<u8>, Vec<u8>),
}

/// How far apart the two sides of a comparison were.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    /// The comparison's number, which is the same in every run.
    pub site: u32,
    /// The function that has it, where that is known.
    pub function: Option<u32>,
    /// One side less the other; never 0.
    pub width: f64,
}

impl Probed {
    pub(super) fn new(source: &Arc<Source>) -> Result<Self> {
        let counting = Executable::new(source.clone(), Variant::Probed);
        let logging = Executable::new(source.clone(), Variant::Operands);
        let layout = counting.prepare()?.clone();
        Ok(Self { counting, logging, layout, names: OnceLock::new() })
    }

    /// The number of edges; each has an index below it.
    pub fn edge_count(&self) -> usize {
        self.layout.edges as usize
    }

    /// Compiles now what the first [`run_with_operands`](Self::run_with_operands) would.
    pub fn prepare_operands(&self) -> Result<()> {
        self.logging.prepare().map(drop)
    }

    /// Runs one case, and fills `trace`, less its operands.
    pub fn run(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        self.counting.run(case, world, None, Some(trace))
    }

    /// Runs one case more slowly, and fills all of `trace`.
    pub fn run_with_operands(&self, case: &Case, world: &World, trace: &mut Trace) -> Result<Run> {
        self.logging.run(case, world, None, Some(trace))
    }

    /// The index of the function in which an edge lies.
    pub fn function_of(&self, edge: u32) -> u32 {
        self.layout.function_of(&self.layout.first_edges, edge)
    }

    /// A function's demangled name, where the module has one.
    pub fn function_name(&self, function: u32) -> Option<&str> {
        let names = self.names.get_or_init(|| {
            let names = Parsed::new(&self.counting.source.wasm).unwrap_or_default().names;
            let demangled = |name| format!("{:#}", rustc_demangle::demangle(name));
            names.into_iter().map(|(function, name)| (function, demangled(name))).collect()
        });
        names.get(&function).map(String::as_str)
    }
}

/// The number of the table in which one of [`Trace::entries`] lies.
pub fn table_of(entry: u32) -> usize {
    (entry / STRIDE) as usize
}

impl Trace {
    /// Each edge that was taken, in ascending order.
    pub fn edges(&self) -> Vec<u32> {
        self.hits.iter().map(|&(edge, _)| edge).collect()
    }

    pub fn took(&self, edge: u32) -> bool {
        self.hits.binary_search_by_key(&edge, |&(edge, _)| edge).is_ok()
    }

    /// Takes what the probes hold, and leaves them zeroed for the next run.
    pub(super) fn read(&mut self, instance: &mut Instance, layout: &Layout) {
        let guest_size = instance.memory.data_size(&instance.store) as i64;
        let (probes, state) = instance.probes();
        self.read_counters(&mut probes[layout.counters()], layout);
        self.read_entries(&mut probes[layout.entries()]);
        self.operands.clear();
        self.gaps.clear();
        self.variables.clear();
        self.read_pairs(probes, layout, guest_size);
        state.strings.drain(&mut self.operands, &mut self.variables);
        self.read_stdin = state.host.read_stdin;
        self.missing_paths.clone_from(&state.host.missing_paths);
    }

    fn read_counters(&mut self, counters: &mut [u8], layout: &Layout) {
        self.hits.clear();
        let entered = entered_groups(counters, layout);
        let groups = counters.as_chunks_mut::<{ Layout::GROUP }>().0;
        for index in entered.into_iter().flatten() {
            let group = &mut groups[index];
            if *group == [0; Layout::GROUP] {
                continue;
            }
            // Written without a branch on each counter, which would be mispredicted.
            let (mut found, mut len) = ([(0, 0); PER_GROUP], 0);
            for (&counter, edge) in group.as_chunks().0.iter().zip((index * PER_GROUP) as u32..) {
                let count = u32::from_le_bytes(counter);
                found[len % PER_GROUP] = (edge, count.min(255) as u8);
                len += usize::from(count != 0);
            }
            let before = self.hits.len();
            self.hits.extend_from_slice(&found);
            self.hits.truncate(before + len);
            *group = [0; Layout::GROUP];
        }
    }

    fn read_entries(&mut self, bits: &mut [u8]) {
        const BYTES: usize = STRIDE as usize / 8;
        self.entries.clear();
        let tables = bits.as_chunks_mut::<BYTES>().0.iter_mut().zip(0..);
        for (table, number) in tables.filter(|(table, _)| **table != [0; BYTES]) {
            for (&word, first) in table.as_chunks().0.iter().zip((number * STRIDE..).step_by(64)) {
                let mut word = u64::from_le_bytes(word);
                while word != 0 {
                    self.entries.push(first + word.trailing_zeros());
                    word &= word - 1;
                }
            }
            *table = [0; BYTES];
        }
    }

    fn read_pairs(&mut self, probes: &mut [u8], layout: &Layout, guest_size: i64) {
        let (marks, pairs) = probes[layout.marks().start..].split_at_mut(layout.marks().len());
        let is_address = |value: i64| (1 << 16..=guest_size).contains(&value);
        let mut found = Vec::new();
        let sites = marks.iter_mut().zip(pairs.chunks_mut(PAIRS_PER_SITE * PAIR_BYTES)).zip(0..);
        for ((mark, slots), site) in sites.filter(|((mark, _), _)| **mark != 0) {
            let function = Some(layout.function_of(&layout.first_sites, site));
            for &[a, b] in slots.as_chunks::<8>().0.as_chunks::<2>().0 {
                let (a, b) = (i64::from_le_bytes(a), i64::from_le_bytes(b));
                if a == b || *mark == MARK_VARIABLES && is_address(a) && is_address(b) {
                    continue;
                }
                found.extend(matches!(*mark, MARK_VARIABLES | MARK_CONSTANT).then_some((a, b)));
                let width = match *mark {
                    MARK_FLOATS => f64::from_bits(a as u64) - f64::from_bits(b as u64),
                    _ => (i128::from(a) - i128::from(b)) as f64,
                };
                self.gaps.extend(width.is_normal().then_some(Gap { site, function, width }));
            }
            *mark = 0;
            slots.fill(0);
        }
        found.sort_unstable();
        found.dedup();
        self.operands.extend(found.into_iter().map(|(a, b)| Operands::Ints(a, b)));
    }
}

/// The groups of counters that hold those of a function which was entered. Most never are.
fn entered_groups(counters: &[u8], layout: &Layout) -> Vec<Range<usize>> {
    let counters = counters.as_chunks::<4>().0;
    let mut groups: Vec<Range<usize>> = Vec::with_capacity(64);
    for (function, &entry) in layout.first_edges.iter().enumerate() {
        if counters[entry as usize] == [0; 4] {
            continue;
        }
        let next = layout.first_edges.get(function + 1).unwrap_or(&layout.edges);
        let (start, end) = (entry as usize / PER_GROUP, (*next as usize).div_ceil(PER_GROUP));
        match groups.last_mut() {
            Some(last) if last.end >= start => last.end = end,
            _ => groups.push(start..end),
        }
    }
    groups
}
