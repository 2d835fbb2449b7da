//! Maps edges and instructions to source lines, through a module's DWARF.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use wasmparser::Operator;

use super::blocks;
use super::parsed::Parsed;
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    /// An index into [`SourceMap::files`].
    pub file: u32,
    /// The line's number, from 1.
    pub number: u32,
}

/// Where a module's code came from. Empty for a module without DWARF, or with damaged DWARF.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<String>,
    /// Stretches of the module's bytes, in order.
    rows: Vec<(Range<usize>, Line)>,
    by_edge: Vec<Vec<Line>>,
}

impl SourceMap {
    pub(super) fn new(module: &Parsed) -> Result<Self> {
        let section = |name: &str| module.custom.get(name).copied();
        let mut map =
            Self::read(section, module.wasm.len() as u64, module.code_offset).unwrap_or_default();
        if map.rows.is_empty() {
            return Ok(map);
        }
        let mut by_edge: Vec<Vec<Line>> = Vec::new();
        blocks::walk(module, |_, code, blocks| {
            for block in blocks {
                // These emit no code, and merely inherit the line of what stands before them.
                let is_structure = |&at: &usize| {
                    use Operator::*;
                    matches!(code.ops[at], Block { .. } | Loop { .. } | Else | End)
                };
                let ops = block.ops.filter(|at| !is_structure(at));
                let mut lines: Vec<Line> =
                    ops.filter_map(|at| map.line_at(code.offsets[at] as u32)).collect();
                lines.dedup();
                for edge in block.edges.into_iter().map(|edge| edge as usize) {
                    by_edge.resize(by_edge.len().max(edge + 1), Vec::new());
                    by_edge[edge].extend(&lines);
                }
            }
        })?;
        for lines in &mut by_edge {
            lines.sort_unstable();
            lines.dedup();
        }
        map.by_edge = by_edge;
        Ok(map)
    }

    /// The map of a native program, each of whose edges is one stretch of addresses.
    pub(crate) fn of_blocks<'a>(
        section: impl Fn(&str) -> Option<&'a [u8]>,
        blocks: &[Range<u64>],
    ) -> Self {
        let end = blocks.iter().map(|block| block.end).max().unwrap_or(0);
        let mut map = Self::read(section, end, 0).unwrap_or_default();
        let lines = |block: &Range<u64>| {
            let first = map.rows.partition_point(|(bytes, _)| bytes.end <= block.start as usize);
            let rows = map.rows[first..].iter().take_while(|row| row.0.start < block.end as usize);
            Vec::from_iter(BTreeSet::from_iter(rows.map(|&(_, line)| line)))
        };
        map.by_edge = blocks.iter().map(lines).collect();
        map
    }

    /// Reads the lines of the code up to the address `end`, which lies `offset` bytes into its file.
    fn read<'a>(
        section: impl Fn(&str) -> Option<&'a [u8]>,
        end: u64,
        offset: usize,
    ) -> gimli::Result<Self> {
        let dwarf = Dwarf::load(|id| {
            let bytes = section(id.name()).unwrap_or_default();
            gimli::Result::Ok(EndianSlice::new(bytes, LittleEndian))
        })?;
        let context = addr2line::Context::from_dwarf(dwarf)?;
        let mut map = Self::default();
        let mut numbers = BTreeMap::new();
        // Code that the linker dropped lies at address 0, or far beyond the module.
        for (address, len, location) in context.find_location_range(1, end)? {
            let (Some(path), Some(number)) = (location.file, location.line) else { continue };
            let file = *numbers.entry(path).or_insert_with(|| {
                map.files.push(path.to_owned());
                map.files.len() as u32 - 1
            });
            let start = offset + address as usize;
            map.rows.push((start..start.saturating_add(len as usize), Line { file, number }));
        }
        map.rows.sort_by_key(|(bytes, _)| bytes.start);
        Ok(map)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The source files, by the paths that the compiler recorded.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// The lines, in order, that run after an edge of [`Probed`](super::Probed) and before the
    /// next choice. The lines of all edges together are those that have code.
    pub fn lines_of(&self, edge: u32) -> &[Line] {
        self.by_edge.get(edge as usize).map_or(&[], Vec::as_slice)
    }

    /// The line of the instruction at this offset in the module.
    pub fn line_at(&self, offset: u32) -> Option<Line> {
        let begun = self.rows.partition_point(|(bytes, _)| bytes.start <= offset as usize);
        let (bytes, line) = self.rows[..begun].last()?;
        bytes.contains(&(offset as usize)).then_some(*line)
    }
}
