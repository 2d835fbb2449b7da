//! Decides whether bytes are a WASI command that the host can serve, and says why not.

use wasmparser::{FuncType, Import, Parser, Payload, TypeRef, Validator, WasmFeatures};

use super::host;
use super::parsed::{INITIALIZER, Parsed};
use crate::{Error, Result};

const MAX_MODULE_BYTES: usize = 256 << 20;
pub(super) const MAX_TABLES: usize = 7;
pub(super) const MAX_TABLE_ELEMENTS: usize = 1 << 20;

/// What compilers for C, C++, Rust, Go and Zig emit for one thread and one 32-bit memory.
const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::EXCEPTIONS);

const LEGACY_EXCEPTIONS: &str = "the module uses the legacy exception instructions; \
                                 convert it with `wasm-opt --translate-to-exnref`";

/// Checks that these bytes are a WASI command whose imports the host serves, without compiling them.
pub fn validate(wasm: &[u8]) -> Result<()> {
    check_header(wasm).map_err(Error::BadProgram)?;
    Validator::new_with_features(FEATURES).validate_all(wasm).map_err(|error| {
        Error::BadProgram(match error.message() {
            message if message.starts_with("unexpected end") => {
                format!("the module is truncated: it ends after {} bytes", wasm.len())
            }
            message if message.contains("legacy") => LEGACY_EXCEPTIONS.into(),
            _ => return error.into(),
        })
    })?;
    check_command(&Parsed::new(wasm)?).map_err(Error::BadProgram)
}

/// What a valid module asks of the host beyond WASI.
pub(super) fn dialect(wasm: &[u8]) -> host::Dialect {
    let mut dialect = host::Dialect::default();
    for payload in Parser::new(0).parse_all(wasm).flatten() {
        match payload {
            Payload::ImportSection(imports) => {
                let mut imports = imports.into_imports().flatten();
                dialect.extended = imports.any(|import| import.module == host::EXTENSION);
            }
            Payload::ExportSection(exports) => {
                dialect.warms = exports.into_iter().flatten().any(|it| it.name == INITIALIZER);
            }
            Payload::CodeSectionStart { .. } => break,
            _ => {}
        }
    }
    dialect
}

fn check_header(wasm: &[u8]) -> Result<(), String> {
    let text = wasm.trim_ascii_start();
    Err(match wasm {
        [] => "the file is empty".into(),
        _ if wasm.len() > MAX_MODULE_BYTES => {
            format!("the module is larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20)
        }
        _ if Parser::is_component(wasm) => {
            "this is a component (WASI preview 2), where a preview 1 module is needed".into()
        }
        _ if wasm.starts_with(b"\0asm") || b"\0asm".starts_with(wasm) => return Ok(()),
        _ if text.starts_with(b"(module") || text.starts_with(b";;") => {
            "this is WebAssembly text; convert it with `wat2wasm` or `wasm-tools parse`".into()
        }
        _ => "not a WebAssembly module: it does not begin with `\\0asm`".into(),
    })
}

fn check_command(module: &Parsed) -> Result<(), String> {
    let mut faults = module.imports.iter().filter_map(|import| check_import(module, import).err());
    if let Some(first) = faults.next() {
        return Err(match faults.count() {
            0 => first,
            more => format!("{first} (and {more} more cannot be served)"),
        });
    }
    let main = module.main.ok_or(
        "not a WASI command: it exports no `_start` function; build it as a program, not a library",
    )?;
    if *module.type_of(main) != FuncType::new([], []) {
        return Err("not a WASI command: its `_start` takes or returns values".into());
    }
    if let Some(ty) = module.initializer.map(|function| module.type_of(function))
        && !matches!((ty.params(), ty.results()), ([], [] | [wasmparser::ValType::I32]))
    {
        return Err(format!("its `{INITIALIZER}` must take nothing, and return nothing or an i32"));
    }
    if module.tables.len() > MAX_TABLES {
        return Err(format!("the module has more tables than the limit of {MAX_TABLES}"));
    }
    if module.tables.iter().any(|&size| size > MAX_TABLE_ELEMENTS as u64) {
        return Err(format!("a table is larger than the limit of {MAX_TABLE_ELEMENTS} elements"));
    }
    Ok(())
}

fn check_import(module: &Parsed, import: &Import) -> Result<(), String> {
    let name = format!("{}::{}", import.module.escape_debug(), import.name.escape_debug());
    let served = host::signature(import.module, import.name);
    let (Some((params, results)), TypeRef::Func(index)) = (served, import.ty) else {
        let hint = match (import.module, import.ty) {
            ("env", TypeRef::Func(_)) => "; a symbol that was missing when it was linked?",
            (host::EXTENSION, _) => "; was it built by a newer mirrorfuzz?",
            ("wasi_unstable", _) => "; rebuild it with a newer toolchain",
            _ => "",
        };
        return Err(format!("unknown import `{name}`, which is not in WASI preview 1{hint}"));
    };
    let expected = FuncType::new(params.iter().copied(), results.iter().copied());
    match &module.types[index as usize] {
        found if *found == expected => Ok(()),
        found => Err(format!("the import `{name}` has the type {found}, but must have {expected}")),
    }
}
