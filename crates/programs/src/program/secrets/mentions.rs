//! Guesses which of a script's neighbours it uses. A wrong guess costs time or a file, never a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::native::is_in_system;
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::{input, text};
use regex::bytes::Regex;
use walkdir::WalkDir;

use super::{entries, is_dotted};

/// How much of each file, and how many entries of each folder, are searched for further names.
const MOST_BYTES: u64 = 256 << 10;
const MOST_ENTRIES: usize = 200;

/// The neighbours that the script names in a path, a string or an import, and those that they name.
pub(super) fn neighbours_of(script: &Path) -> BTreeSet<PathBuf> {
    let mut by_stem: BTreeMap<Vec<u8>, Vec<PathBuf>> = BTreeMap::new();
    for path in entries(folder_of(script)).into_iter().filter(|path| !is_dotted(path)) {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        by_stem.entry(stem(name).to_vec()).or_default().push(path);
    }
    let words = Regex::new(r"[\w.+-]+").expect("the pattern is tested");
    let (mut mentioned, mut pending) = (BTreeSet::new(), vec![script.to_owned()]);
    while let Some(path) = pending.pop() {
        let files = WalkDir::new(&path).into_iter().take(MOST_ENTRIES).flatten();
        // Only code in the script's own language leads further. Notes and data mention anything.
        let is_code =
            |file: &Path| script.extension().is_none_or(|it| Some(it) == file.extension());
        for file in files.filter(|file| file.file_type().is_file() && is_code(file.path())) {
            let text = input::read_start(file.path(), MOST_BYTES).unwrap_or_default();
            let found =
                names_in(&text, &words).flat_map(|name| by_stem.remove(stem(name))).flatten();
            for neighbour in found {
                mentioned.insert(neighbour.clone());
                pending.push(neighbour);
            }
        }
    }
    mentioned
}

/// For a script in `bin` that names a `lib` above it, the folders of code that it is installed with.
pub(crate) fn libraries_of(script: &Path) -> Vec<PathBuf> {
    let folder = folder_of(script);
    let names_one =
        |text: String| ["../lib", "'lib'", "\"lib\""].iter().any(|name| text.contains(name));
    if !folder.ends_with("bin")
        || is_in_system(folder)
        || !text::read_text(script).is_ok_and(names_one)
    {
        return Vec::new();
    }
    let near =
        ["lib", "libexec", "node_modules", "package.json"].map(|it| folder.with_file_name(it));
    near.into_iter().filter(|path| path.exists() && !path.is_symlink()).collect()
}

fn names_in<'a>(text: &'a [u8], words: &'a Regex) -> impl Iterator<Item = &'a [u8]> {
    text.split(|byte| *byte == b'\n').flat_map(move |line| {
        let starts = ["import ", "from ", "use ", "require "];
        let imports = starts.iter().any(|it| line.trim_ascii_start().starts_with(it.as_bytes()));
        let is_name = move |word: &regex::bytes::Match<'_>| {
            let (before, after) = (line[..word.start()].last(), line.get(word.end()));
            imports || after == Some(&b'/') || matches!(before, Some(b'/' | b'"' | b'\''))
        };
        words.find_iter(line).filter(is_name).map(|word| word.as_bytes())
    })
}

/// `import tables.wide` means `tables/` or `tables.py`.
fn stem(name: &[u8]) -> &[u8] {
    name.split(|byte| *byte == b'.').next().unwrap_or(name)
}
