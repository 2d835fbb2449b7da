//! Reads the machine code and the function names of a module or an ELF executable.
//!
//! The bytes are a submission's, so a fault just ends the reading.

use std::sync::LazyLock;

use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use regex::bytes::Regex;
use wasmparser::{KnownCustom, Name, Parser, Payload};

/// The instructions of a program, which survive stripping, or else the whole file.
pub(super) fn machine_code(file: &[u8]) -> &[u8] {
    let wasm = wasm_payloads(file).find_map(|payload| match payload {
        Payload::CodeSectionStart { range, .. } => file.get(range),
        _ => None,
    });
    wasm.or_else(|| elf_code(file)).unwrap_or(file)
}

/// Every function's name, demangled as far as `path::name`, in the order in which they were linked.
pub(super) fn function_names(file: &[u8]) -> Vec<String> {
    // Go keeps its names in its data, stripped or not.
    static GO: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\x00(main\.[\w.(*)]+)").unwrap());
    let go =
        GO.captures_iter(file).filter_map(|found| str::from_utf8(found.get(1)?.as_bytes()).ok());
    let names = Some(Vec::from_iter(go))
        .filter(|go| go.len() >= 5)
        .or_else(|| wasm_names(file))
        .or_else(|| Some(elf_names(elf(file)?.symbols().filter(is_function))));
    names.into_iter().flatten().map(demangle).collect()
}

/// The names that an ELF file takes from shared libraries. Like its exports, they survive stripping.
pub(super) fn imports(file: &[u8]) -> impl Iterator<Item = &str> {
    let names =
        elf(file).map(|elf| elf_names(elf.dynamic_symbols().filter(|it| it.is_undefined())));
    names.into_iter().flatten()
}

/// The functions that an ELF file offers to others.
pub(super) fn exports(file: &[u8]) -> impl Iterator<Item = &str> {
    elf(file).map(|elf| elf_names(elf.dynamic_symbols().filter(is_function))).into_iter().flatten()
}

/// The machine code of each object in a static library.
pub(super) fn archived_code(archive: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memmem::find_iter(archive, b"\x7fELF").filter_map(|start| elf_code(&archive[start..]))
}

/// Spells `_ZN4tool5parse17h0123456789abcdefE` as `tool::parse`.
fn demangle(name: &str) -> String {
    if name.starts_with("_R")
        && let Ok(path) = rustc_demangle::try_demangle(name)
    {
        // Rust's newer scheme spells out generic arguments, and puts a method's type in brackets.
        let path = format!("{path:#}");
        let path = path.split_once("::<").map_or(&*path, |(generic, _)| generic);
        return path.replace(['<', '>'], "");
    }
    let Some(mut rest) = name.strip_prefix("_ZN").or_else(|| name.strip_prefix("_Z")) else {
        let bare = name.split(['(', '<']).next().filter(|_| !name.starts_with("main."));
        return bare.unwrap_or(name).to_owned();
    };
    rest = rest.trim_start_matches(['K', 'L']);
    let mut parts = Vec::new();
    loop {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let split =
            rest[..digits].parse().ok().and_then(|length| rest[digits..].split_at_checked(length));
        let Some((part, after)) = split else { break };
        if part.len() != 17 || !part.starts_with('h') {
            parts.push(part);
        }
        rest = after;
    }
    parts.join("::")
}

/// The parts of a module, and none of any other file.
fn wasm_payloads(file: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    let module = if Parser::is_core_wasm(file) { file } else { &[] };
    Parser::new(0).parse_all(module).map_while(Result::ok)
}

fn wasm_names(file: &[u8]) -> Option<Vec<&str>> {
    wasm_payloads(file).find_map(|payload| {
        let Payload::CustomSection(section) = payload else { return None };
        let KnownCustom::Name(parts) = section.as_known() else { return None };
        parts.map_while(Result::ok).find_map(|part| {
            let Name::Function(names) = part else { return None };
            Some(names.into_iter().map_while(Result::ok).map(|naming| naming.name).collect())
        })
    })
}

fn elf(file: &[u8]) -> Option<ElfFile64<'_, Endianness>> {
    ElfFile64::parse(file).ok()
}

fn elf_code(file: &[u8]) -> Option<&[u8]> {
    let elf = elf(file)?;
    let code = elf.sections().filter(|section| section.kind() == SectionKind::Text);
    code.filter_map(|section| section.data().ok()).max_by_key(|body| body.len())
}

fn is_function(symbol: &ElfSymbol64<'_, '_>) -> bool {
    symbol.kind() == SymbolKind::Text && !symbol.is_undefined()
}

/// The names of symbols, in the order of their addresses.
fn elf_names<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> Vec<&'a str> {
    let mut symbols = Vec::from_iter(symbols);
    symbols.sort_by_key(ObjectSymbol::address);
    let names = symbols.iter().filter_map(|symbol| symbol.name().ok());
    // A compiler's copies of a function are called `name.part.0` and the like.
    let plain =
        |name: &'a str| if name.starts_with("_Z") { Some(name) } else { name.split('.').next() };
    names.filter_map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn built(name: &str) -> Vec<u8> {
        std::fs::read(format!("../../reference-programs/sample/built/{name}.wasm")).unwrap()
    }

    #[test]
    fn names_are_read_from_a_module_and_demangled() {
        let names = |name| function_names(&built(name));
        assert!(names("reference").contains(&"flush_pending".to_owned()));
        assert!(names("faithful").contains(&"sample::render::csv_cell".to_owned()));
    }

    #[test]
    fn both_of_rusts_schemes_give_one_name() {
        assert_eq!(demangle("_ZN4tool9split_row17h0123456789abcdefE"), "tool::split_row");
        assert_eq!(demangle("_RNvCs1234_4tool9split_row"), "tool::split_row");
        assert_eq!(demangle("_RINvCs1234_4tool9split_rowhE"), "tool::split_row");
        assert_eq!(demangle("_RNvMCs1234_4toolNtB2_5Table9split_row"), "tool::Table::split_row");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn names_and_code_are_read_from_an_executable() {
        let file = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        assert!(function_names(&file).contains(&"main".to_owned()));
        assert!(imports(&file).any(|name| name == "malloc"));
        assert!(exports(&file).all(|name| name != "malloc"));
        assert!((1000..file.len()).contains(&machine_code(&file).len()));
    }

    #[test]
    fn a_file_cut_anywhere_is_read_without_a_fault() {
        let file = &built("reference");
        let all = function_names(file).len();
        for length in (0..file.len()).step_by(997) {
            assert!(function_names(&file[..length]).len() <= all);
            assert!(machine_code(&file[..length]).len() <= length);
        }
    }
}
