//! The sample program and its candidates, embedded in the binary.

mod lookup;

use std::sync::LazyLock;

pub use lookup::{lookup_for, lookup_on};

use crate::embedded::embedded;

/// The name that all four go by: their `argv[0]`.
pub const NAME: &str = "sample";

/// The sample's manual, in Markdown.
pub fn docs() -> &'static str {
    str::from_utf8(file("manual.md")).unwrap_or_default()
}

/// The sample's seed cases, as JSON lines. The manual's examples are among them.
pub fn seeds() -> &'static str {
    let file = embedded().corpora.get_file("sample/seeds.jsonl");
    file.and_then(|file| file.contents_utf8()).unwrap_or_default()
}

/// The module that `sample`, `sample-faithful`, `sample-buggy` or `sample-lookup` names.
pub fn module(name: &str) -> Option<&'static [u8]> {
    static LOOKUP: LazyLock<Vec<u8>> =
        LazyLock::new(|| lookup::with_table(file("built/lookup.wasm"), file("built/seeds.table")));
    Some(match name {
        "sample" => file("built/reference.wasm"),
        "sample-faithful" => file("built/faithful.wasm"),
        "sample-buggy" => file("built/buggy.wasm"),
        "sample-lookup" => &LOOKUP,
        _ => return None,
    })
}

/// A file of `reference-programs/sample`.
fn file(path: &str) -> &'static [u8] {
    embedded().programs.get_file(format!("{NAME}/{path}")).map_or(&[], |file| file.contents())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use mirrorfuzz_suite::{Step, Test, World, parse_cases};

    use super::*;
    use crate::Program;

    #[test]
    fn the_committed_table_holds_the_samples_answers_to_the_seeds() {
        let sample = Program::from_bytes(NAME, module(NAME).unwrap().to_vec()).unwrap();
        let seeds = parse_cases(seeds(), Path::new("seeds.jsonl")).unwrap();
        let tests = seeds.into_iter().flatten().map(|case| {
            let expected = sample.run(&case, &World::new(NAME)).unwrap().outcome;
            Test::new(vec![Step { case, expected }])
        });
        let table = lookup::table(&tests.collect::<Vec<_>>());
        if std::env::var_os("RECORD_SEED_TABLE").is_some() {
            std::fs::write("../../reference-programs/sample/built/seeds.table", table).unwrap();
        } else {
            assert!(
                table == file("built/seeds.table"),
                "record it again; see reference-programs/sample"
            );
        }
    }
}
