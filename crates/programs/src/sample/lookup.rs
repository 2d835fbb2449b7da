//! Builds a lookup-table candidate, by adding a table of answers to a small generic module.
//!
//! In the table a blob is its length, as four little-endian bytes, and then its bytes; a list is a
//! blob of blobs. The table lists answers, and each answer lists the arguments, standard input, the
//! files given, standard output, standard error, the files written and the exit code. Files are
//! listed as a path that ends in NUL, then the contents.

use std::cmp::Reverse;

use mirrorfuzz_oracle::{Entry, RelPath, Tree, apply_changes};
use mirrorfuzz_suite::Test;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    ConstExpr, DataCountSection, DataSection, MemorySection, MemoryType, Module, RawSection,
};
use wasmparser::{Parser, Payload};

const PAGE: u64 = 1 << 16;

/// A module that has the answers to these tests by heart, and prints nothing for any other case.
pub fn lookup_for(tests: &[Test]) -> Vec<u8> {
    lookup_on(super::file("built/lookup.wasm"), tests)
}

/// The same on another build of the generic module, to test that build. It panics on any other file.
pub fn lookup_on(player: &[u8], tests: &[Test]) -> Vec<u8> {
    with_table(player, &table(tests))
}

pub(super) fn table(tests: &[Test]) -> Vec<u8> {
    let mut answers = Vec::new();
    for test in tests {
        let mut tree = Tree::new();
        for step in &test.steps {
            let (case, expected) = (&step.case, &step.expected);
            tree.extend(case.files.clone());
            let written =
                expected.changes.iter().filter_map(|(path, new)| Some((path, new.as_ref()?)));
            let answer = blobs([
                &blobs(&case.args),
                &case.stdin,
                &files(&tree),
                &expected.stdout,
                &expected.stderr,
                &files(written),
                &vec![expected.end.exit_code().unwrap_or(1)],
            ]);
            answers.push((tree.len(), answer));
            apply_changes(&mut tree, &expected.changes);
        }
    }
    // The module sees only whether an answer's files are there, so the most demanding goes first.
    answers.sort_by_key(|(files, _)| Reverse(*files));
    blobs([blobs(answers.iter().map(|(_, answer)| answer))])
}

fn blobs(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut list = Vec::new();
    for item in items {
        list.extend((item.as_ref().len() as u32).to_le_bytes());
        list.extend(item.as_ref());
    }
    list
}

fn files<'a>(entries: impl IntoIterator<Item = (&'a RelPath, &'a Entry)>) -> Vec<u8> {
    let regular = entries.into_iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
    blobs(
        regular
            .flat_map(|(path, entry)| [[path.as_bytes(), b"\0"].concat(), entry.bytes().to_vec()]),
    )
}

/// The generic module, with its memory grown to hold `table` as one more data segment.
pub(super) fn with_table(player: &[u8], table: &[u8]) -> Vec<u8> {
    try_with_table(player, table).expect("the generic module is sound")
}

fn try_with_table(player: &[u8], table: &[u8]) -> Result<Vec<u8>, reencode::Error> {
    let (mut module, mut address) = (Module::new(), 0);
    for payload in Parser::new(0).parse_all(player) {
        match payload? {
            Payload::MemorySection(old) => {
                let mut memories = MemorySection::new();
                for memory in old {
                    let memory = MemoryType::from(memory?);
                    address = memory.minimum * PAGE;
                    let minimum = memory.minimum + (table.len() as u64).div_ceil(PAGE);
                    memories.memory(MemoryType { minimum, maximum: None, ..memory });
                }
                module.section(&memories)
            }
            Payload::DataCountSection { count, .. } => {
                module.section(&DataCountSection { count: count + 1 })
            }
            Payload::DataSection(old) => {
                let mut data = DataSection::new();
                RoundtripReencoder.parse_data_section(&mut data, old)?;
                module.section(data.active(
                    0,
                    &ConstExpr::i32_const(address as i32),
                    table.to_vec(),
                ))
            }
            other => match other.as_section() {
                Some((id, range)) => module.section(&RawSection { id, data: &player[range] }),
                None => continue,
            },
        };
    }
    Ok(module.finish())
}
