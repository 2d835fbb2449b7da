//! Reads the blocks, functions and lines of a probed copy from its ELF file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::x86;
use crate::wasm::SourceMap;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The runtime numbers a counter with three bytes.
const MOST_COUNTERS: u64 = 1 << 24;

pub(super) struct Image {
    file: Vec<u8>,
    pub is_go: bool,
    /// For each edge, the addresses from its block's first to the next block's.
    pub blocks: Vec<Range<u64>>,
    pub functions: Vec<Function>,
    /// The addresses of the edges' counters.
    pub counters: Range<u64>,
    pub edge_of_counter: Vec<Option<u32>>,
    source_map: OnceLock<SourceMap>,
}

#[derive(Clone, Copy)]
struct Block {
    address: u64,
    counter: usize,
    /// Whether a function starts here. Its other blocks follow.
    is_entry: bool,
}

pub(super) struct Function {
    pub name: String,
    pub edges: Range<usize>,
}

impl Image {
    /// `None` unless the file has the counters of SanitizerCoverage or of Go.
    pub fn read(file: Vec<u8>) -> Option<Self> {
        let elf = Elf::parse(&file[..]).ok()?;
        let of_go = elf.section_by_name(".go.fuzzcntrs");
        let is_go = of_go.is_some();
        let counters = of_go.or_else(|| elf.section_by_name("__sancov_cntrs"))?;
        let size = Some(counters.size()).filter(|&size| size <= MOST_COUNTERS)?;
        let counters = counters.address()..counters.address().checked_add(size)?;
        let symbols = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let symbols = BTreeMap::from_iter(symbols.map(|symbol| (symbol.address(), symbol)));
        let addresses = |start: u64| {
            start..start.saturating_add(symbols.get(&start).map_or(0, ObjectSymbol::size))
        };
        let table = match is_go {
            true => blocks_in_code(&elf, symbols.keys().map(|&start| addresses(start)), &counters)?,
            false => table_of_blocks(&elf)?,
        };
        let (mut blocks, mut functions) = (Vec::new(), Vec::new());
        let mut edge_of_counter = vec![None; size as usize];
        for own in table.chunk_by(|_, next| !next.is_entry) {
            let addresses = addresses(own[0].address);
            let mut starts = Vec::from_iter(own.iter().map(|block| block.address));
            starts.sort_unstable();
            let first = blocks.len();
            for &Block { address, counter, .. } in own {
                let next = starts.get(starts.partition_point(|&other| other <= address));
                let end = next.map_or(addresses.end, |&next| next.min(addresses.end));
                *edge_of_counter.get_mut(counter)? = Some(blocks.len() as u32);
                // A block that the compiler dropped in the end has some small number for an address.
                blocks.push(if addresses.contains(&address) { address..end } else { 0..0 });
            }
            let name = symbols.get(&addresses.start).and_then(|symbol| symbol.name().ok());
            let name = format!("{:#}", rustc_demangle::demangle(name.unwrap_or_default()));
            functions.push(Function { name, edges: first..blocks.len() });
        }
        let source_map = OnceLock::new();
        Some(Self { file, is_go, blocks, functions, counters, edge_of_counter, source_map })
    }

    pub fn function_of(&self, edge: u32) -> u32 {
        self.functions.partition_point(|function| function.edges.end <= edge as usize) as u32
    }

    /// A Go program has none, since its paths do not tell whose a file is, and its names do.
    pub fn source_map(&self) -> &SourceMap {
        self.source_map.get_or_init(|| {
            let elf = Elf::parse(&self.file[..]).ok().filter(|_| !self.is_go);
            let section = |name: &str| elf.as_ref()?.section_by_name(name)?.data().ok();
            SourceMap::of_blocks(section, &self.blocks)
        })
    }

    /// The bytes at each of these stretches of addresses, if its code is for x86-64.
    pub fn x86_code<'a>(&'a self) -> Option<impl Fn(&Range<u64>) -> Option<&'a [u8]>> {
        x86_code(&Elf::parse(&self.file[..]).ok()?)
    }
}

fn x86_code<'a>(elf: &Elf<'a>) -> Option<impl Fn(&Range<u64>) -> Option<&'a [u8]> + use<'a>> {
    let text =
        elf.section_by_name(".text").filter(|_| elf.architecture() == Architecture::X86_64)?;
    let (first, code) = (text.address(), text.data().ok()?);
    let within = move |address: u64| address.wrapping_sub(first) as usize;
    Some(move |addresses: &Range<u64>| code.get(within(addresses.start)..within(addresses.end)))
}

/// SanitizerCoverage lists the block of each counter.
fn table_of_blocks(elf: &Elf<'_>) -> Option<Vec<Block>> {
    let section = elf.section_by_name("__sancov_pcs")?;
    let words = section.data().ok()?.as_chunks().0.iter();
    let mut words = Vec::from_iter(words.map(|&word| u64::from_le_bytes(word)));
    // Where a program can be loaded anywhere, it is the loader that fills them in.
    for (place, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        if let Some(word) = words.get_mut((place.wrapping_sub(section.address()) / 8) as usize) {
            *word = relocation.addend() as u64;
        }
    }
    let block = |(counter, &[address, flags]): (usize, &[u64; 2])| Block {
        address,
        counter,
        is_entry: flags & 1 == 1,
    };
    Some(words.as_chunks().0.iter().enumerate().map(block).collect())
}

/// Go has no such list, so a block starts where the code reads its counter.
fn blocks_in_code(
    elf: &Elf<'_>,
    functions: impl Iterator<Item = Range<u64>>,
    counters: &Range<u64>,
) -> Option<Vec<Block>> {
    let (code, mut blocks) = (x86_code(elf)?, Vec::new());
    for function in functions {
        let reads =
            x86::counter_reads(code(&function).unwrap_or_default(), function.start, counters);
        blocks.extend(reads.enumerate().map(|(index, (address, counter))| {
            let is_entry = index == 0;
            Block { address: if is_entry { function.start } else { address }, counter, is_entry }
        }));
    }
    Some(blocks)
}
