//! Reads the blocks, functions and lines of a probed copy from its ELF file.

use std::ops::Range;
use std::sync::OnceLock;

use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use crate::wasm::SourceMap;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The runtime numbers an edge with three bytes.
const MOST_EDGES: usize = 1 << 24;

pub(super) struct Image {
    file: Vec<u8>,
    /// For each edge, the addresses from its block's first to the next block's.
    pub blocks: Vec<Range<u64>>,
    pub functions: Vec<Function>,
    /// The addresses of the edges' counters.
    pub counters: Range<u64>,
    source_map: OnceLock<SourceMap>,
}

pub(super) struct Function {
    pub name: String,
    pub edges: Range<usize>,
}

impl Image {
    /// `None` unless the file has SanitizerCoverage's counters and their table.
    pub fn read(file: Vec<u8>) -> Option<Self> {
        let elf = Elf::parse(&file[..]).ok()?;
        let counters = elf.section_by_name("__sancov_cntrs")?;
        let counters = counters.address()..counters.address().checked_add(counters.size())?;
        let table = table_of_blocks(&elf)?;
        if table.len() as u64 != counters.end - counters.start || table.len() > MOST_EDGES {
            return None;
        }
        let symbols = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let symbols = FxHashMap::from_iter(symbols.map(|symbol| (symbol.address(), symbol)));
        let (mut blocks, mut functions) = (Vec::new(), Vec::new());
        for own in table.chunk_by(|_, &(_, is_entry)| !is_entry) {
            let (start, symbol) = (own[0].0, symbols.get(&own[0].0));
            let addresses = start..start.saturating_add(symbol.map_or(0, ObjectSymbol::size));
            let mut starts = Vec::from_iter(own.iter().map(|&(address, _)| address));
            starts.sort_unstable();
            // A block that the compiler dropped in the end has some small number for an address.
            let block = |&(address, _): &(u64, bool)| {
                let next = starts.get(starts.partition_point(|&other| other <= address));
                let end = next.map_or(addresses.end, |&next| next.min(addresses.end));
                if addresses.contains(&address) { address..end } else { 0..0 }
            };
            let edges = blocks.len()..blocks.len() + own.len();
            blocks.extend(own.iter().map(block));
            let name = symbol.and_then(|symbol| symbol.name().ok()).unwrap_or_default();
            let name = format!("{:#}", rustc_demangle::demangle(name));
            functions.push(Function { name, edges });
        }
        Some(Self { file, blocks, functions, counters, source_map: OnceLock::new() })
    }

    pub fn function_of(&self, edge: u32) -> u32 {
        self.functions.partition_point(|function| function.edges.end <= edge as usize) as u32
    }

    pub fn source_map(&self) -> &SourceMap {
        self.source_map.get_or_init(|| {
            let elf = Elf::parse(&self.file[..]).ok();
            let section = |name: &str| elf.as_ref()?.section_by_name(name)?.data().ok();
            SourceMap::of_blocks(section, &self.blocks)
        })
    }

    /// The address and the bytes of its code, if that is for x86-64.
    pub fn x86_code(&self) -> Option<(u64, &[u8])> {
        let elf = Elf::parse(&self.file[..]).ok()?;
        let text = elf.section_by_name(".text")?;
        (elf.architecture() == Architecture::X86_64).then_some((text.address(), text.data().ok()?))
    }
}

/// For each counter, the address of its block, and whether a function starts there.
fn table_of_blocks(elf: &Elf<'_>) -> Option<Vec<(u64, bool)>> {
    let section = elf.section_by_name("__sancov_pcs")?;
    let words = section.data().ok()?.as_chunks().0.iter();
    let mut words = Vec::from_iter(words.map(|&word| u64::from_le_bytes(word)));
    // Where a program can be loaded anywhere, it is the loader that fills them in.
    for (place, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        if let Some(word) = words.get_mut((place.wrapping_sub(section.address()) / 8) as usize) {
            *word = relocation.addend() as u64;
        }
    }
    Some(words.as_chunks().0.iter().map(|&[address, flags]| (address, flags & 1 == 1)).collect())
}
