//! Reads the structure of a module that is known to be valid.

use std::collections::BTreeMap;
use std::ops::Range;

use wasmparser::{
    Data, DataKind, ExternalKind, FuncType, FunctionBody, Global, Import, KnownCustom, Name,
    Operator, Parser, Payload, TypeRef,
};

use crate::{Error, Result};

/// The export that runs before `_start`, and again for as long as it returns other than 0.
pub(super) const INITIALIZER: &str = "mirrorfuzz_warm";

/// The parts of a module that checking, rewriting and describing it need.
#[derive(Default)]
pub(super) struct Parsed<'a> {
    pub wasm: &'a [u8],
    /// The contents of each section that is not a custom one, by id.
    pub sections: BTreeMap<u8, &'a [u8]>,
    pub custom: BTreeMap<&'a str, &'a [u8]>,
    pub types: Vec<FuncType>,
    pub imports: Vec<Import<'a>>,
    /// The type index of each function, imported ones first.
    pub functions: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    /// Where the code section's contents begin; DWARF counts from there.
    pub code_offset: usize,
    pub globals: Vec<Global<'a>>,
    pub tables: Vec<u64>,
    /// The initial size of the memory, in bytes.
    pub memory: Option<u64>,
    pub data: Vec<Data<'a>>,
    pub start: Option<u32>,
    /// The function exported as `_start`.
    pub main: Option<u32>,
    pub initializer: Option<u32>,
    pub names: BTreeMap<u32, &'a str>,
}

impl From<wasmparser::BinaryReaderError> for Error {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        let (message, offset) = (error.message(), error.offset());
        Self::BadProgram(format!("not a valid module: {message} (at byte {offset})"))
    }
}

impl<'a> Parsed<'a> {
    pub fn new(wasm: &'a [u8]) -> Result<Self> {
        let mut parsed = Self { wasm, ..Self::default() };
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload?;
            if let Some((id @ 1.., range)) = payload.as_section() {
                parsed.sections.insert(id, wasm.get(range).unwrap_or_default());
            }
            parsed.read(payload)?;
        }
        Ok(parsed)
    }

    fn read(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                self.imports = imports.into_imports().collect::<Result<_, _>>()?;
                self.functions.extend(self.imports.iter().filter_map(|import| match import.ty {
                    TypeRef::Func(index) => Some(index),
                    _ => None,
                }));
            }
            Payload::FunctionSection(functions) => {
                for index in functions {
                    self.functions.push(index?);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.tables.push(table?.ty.initial);
                }
            }
            Payload::MemorySection(memories) => {
                self.memory = memories.into_iter().next().transpose()?.map(|ty| ty.initial << 16);
            }
            Payload::GlobalSection(globals) => {
                self.globals = globals.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    match (export.name, export.kind) {
                        ("_start", ExternalKind::Func) => self.main = Some(export.index),
                        (INITIALIZER, ExternalKind::Func) => self.initializer = Some(export.index),
                        _ => {}
                    }
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::DataSection(data) => self.data = data.into_iter().collect::<Result<_, _>>()?,
            Payload::CodeSectionStart { range, .. } => self.code_offset = range.start,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::CustomSection(section) => {
                self.custom.insert(section.name(), section.data());
                // A damaged custom section does not make a module invalid.
                if let KnownCustom::Name(subsections) = section.as_known() {
                    for subsection in subsections.into_iter().map_while(Result::ok) {
                        if let Name::Function(names) = subsection {
                            let names = names.into_iter().map_while(Result::ok);
                            self.names.extend(names.map(|naming| (naming.index, naming.name)));
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize]
    }

    /// Each function that has a body, with its index.
    pub fn defined(&self) -> impl Iterator<Item = (u32, &FunctionBody<'a>)> {
        (self.imports.len() as u32..).zip(&self.bodies)
    }

    pub fn data_start(&self) -> Option<usize> {
        self.data.iter().filter_map(address).min()
    }

    /// The addresses of the data that the module starts with. Below 1,024 an address cannot be told from a number.
    pub fn constants(&self) -> Range<i64> {
        let ends = self.data.iter().filter_map(|data| Some(address(data)? + data.data.len()));
        self.data_start().unwrap_or(0).max(1024) as i64..ends.max().unwrap_or(0) as i64
    }

    pub fn is_go(&self) -> bool {
        self.custom.contains_key("go:buildid")
    }

    /// The contents of the data segments, in address order, with neighbours joined.
    pub fn joined_data(&self) -> Vec<Vec<u8>> {
        /// Linkers leave runs of zeros out; a gap up to this long is filled again.
        const MAX_GAP: usize = 64;

        let mut segments: Vec<_> =
            self.data.iter().map(|data| (address(data), data.data)).collect();
        segments.sort_by_key(|&(address, _)| (address.is_none(), address));
        let mut joined: Vec<Vec<u8>> = Vec::new();
        let mut end = None;
        for (address, bytes) in segments {
            let gap = address.zip(end).and_then(|(address, end)| usize::checked_sub(address, end));
            match (gap, joined.last_mut()) {
                (Some(gap @ ..=MAX_GAP), Some(last)) => {
                    last.resize(last.len() + gap, 0);
                    last.extend_from_slice(bytes);
                }
                _ => joined.push(bytes.to_vec()),
            }
            end = address.map(|address| address + bytes.len());
        }
        joined
    }
}

fn address(segment: &Data) -> Option<usize> {
    let DataKind::Active { offset_expr, .. } = &segment.kind else { return None };
    match offset_expr.get_operators_reader().read() {
        Ok(Operator::I32Const { value }) => Some(value as u32 as usize),
        _ => None,
    }
}
