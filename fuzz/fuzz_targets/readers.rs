//! Gives any bytes to the reader of each file that we take. It must read them or refuse them.
//!
//! An input's first line names the file, and the rest is its contents.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use libfuzzer_sys::{Corpus, fuzz_target};
use mirrorfuzz::fuzz::Known;
use mirrorfuzz::report::summary::Summary;
use mirrorfuzz_oracle::wasm::validate;
use mirrorfuzz_programs::catalogue::Recipe;
use mirrorfuzz_suite::results::Scorecard;
use mirrorfuzz_suite::{Case, Scope, Suite, case_json, parse_cases, text};

/// A copy of a sound suite, in which one file at a time is replaced.
static FOLDER: LazyLock<Box<Path>> = LazyLock::new(|| {
    let folder = env::temp_dir().join(format!("mirrorfuzz-readers-{}", process::id()));
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/format-1/suite");
    Suite::open(&suite).unwrap().save(&folder, true).unwrap();
    folder.into()
});

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return Corpus::Reject };
    let (name, contents) = (String::from_utf8_lossy(&input[..end]), &input[end + 1..]);
    let read: fn(&Path) = match &*name {
        "suite.toml" | "visible.jsonl" => |_| drop(Suite::open(&FOLDER)),
        "rows.jsonl" => read_rows,
        "scope.toml" => |path| drop(Scope::read(path)),
        "known.toml" => |path| drop(Known::read(path)),
        "recipe.toml" => |path| drop(Recipe::open(path)),
        "result.json" => |path| drop((Scorecard::read(path), Summary::read(&[path.into()]))),
        "module.wasm" => |path| drop(validate(&fs::read(path).unwrap())),
        _ => return Corpus::Reject,
    };
    let path = FOLDER.join(&*name);
    let sound = fs::read(&path);
    fs::write(&path, contents).unwrap();
    read(&path);
    sound.map_or_else(|_| fs::remove_file(&path), |sound| fs::write(&path, sound)).unwrap();
    Corpus::Keep
});

/// Whatever case is read must come back the same from the row that we write for it.
fn read_rows(path: &Path) {
    drop(Suite::open(path));
    let rows = text::read_text(path).and_then(|rows| parse_cases(&rows, path));
    for case in rows.into_iter().flatten().flatten() {
        let again: Vec<Case> = parse_cases(&case_json(&case).to_string(), path).unwrap().concat();
        assert_eq!(again, [case]);
    }
}
