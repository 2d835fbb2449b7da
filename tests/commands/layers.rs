//! The compiler keeps crates from depending on each other. This does the same for a crate's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// For each folder or file directly in `src`, the others that it names outside its unit tests.
fn uses(src: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let (word, path) = (Regex::new(r"\w+").unwrap(), Regex::new(r"crate::(\{[^;]*|\w+)").unwrap());
    let lib = fs::read_to_string(src.join("lib.rs")).unwrap();
    let mut exporter = BTreeMap::new();
    for found in Regex::new(r"(?m)^(?:pub )?use (\w+)::([^;]*)").unwrap().captures_iter(&lib) {
        let (_, [module, names]) = found.extract();
        exporter.extend(word.find_iter(names).map(|name| (name.as_str(), module)));
    }
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for file in WalkDir::new(src).into_iter().map(|file| file.unwrap().into_path()) {
        if file.extension().is_none_or(|it| it != "rs") || file.ends_with("tests.rs") {
            continue;
        }
        let top = file.strip_prefix(src).unwrap().iter().next().unwrap().to_str().unwrap();
        let top = top.trim_end_matches(".rs");
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("\nmod tests {").next().unwrap();
        let names = path.find_iter(code).flat_map(|path| word.find_iter(path.as_str()));
        let modules = names.map(|name| *exporter.get(name.as_str()).unwrap_or(&name.as_str()));
        uses.entry(top.into()).or_default().extend(modules.filter(|it| *it != top).map(Into::into));
    }
    uses
}

#[test]
fn no_folders_of_a_crate_form_a_cycle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = fs::read_dir(root.join("crates")).unwrap().map(|it| it.unwrap().path());
    for folder in crates.chain([root.into(), root.join("oracle")]) {
        let mut left = uses(&folder.join("src"));
        assert!(
            left.values().any(|used| used.iter().any(|it| left.contains_key(it))),
            "{folder:?}"
        );
        while let Some(leaf) =
            left.iter().find(|(_, used)| !used.iter().any(|it| left.contains_key(it)))
        {
            left.remove(&leaf.0.clone());
        }
        assert!(left.is_empty(), "in {folder:?}, these form a cycle or use one: {:?}", left.keys());
    }
}
