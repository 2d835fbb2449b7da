//! The shim's edits to a language's standard library, whose own files are never changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::text::pattern;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    file: PathBuf,
    /// A regular expression, of which every match is replaced.
    find: String,
    replace: String,
    /// Whether the other edits are sound without it, in a version that has no such text.
    #[serde(default)]
    optional: bool,
}

fn parse(edits: &str) -> Vec<Edit> {
    let mut tables: BTreeMap<String, Vec<Edit>> =
        toml::from_str(edits).expect("our own edits are valid");
    tables.remove("edit").unwrap_or_default()
}

/// The new text of each file that `edits` change, by its path below `root`. `None` if they do not fit
/// this version of the library.
pub fn edited(edits: &str, root: &Path) -> Option<BTreeMap<PathBuf, String>> {
    let mut files = BTreeMap::<PathBuf, String>::new();
    for Edit { file, find, replace, optional } in parse(edits) {
        let text = files.get(&file).cloned().or_else(|| fs::read_to_string(root.join(&file)).ok());
        let find = pattern(&find);
        match text.filter(|text| find.is_match(text)) {
            Some(text) => drop(files.insert(file, find.replace_all(&text, replace).into_owned())),
            None => {
                tracing::debug!("{} does not hold `{find}`", root.join(file).display());
                if !optional {
                    return None;
                }
            }
        }
    }
    Some(files)
}

#[cfg(test)]
mod tests {
    use super::super::shim::Part;
    use super::*;

    #[test]
    fn our_own_edits_are_valid() {
        for part in [Part::Go, Part::Rust] {
            let edits = parse(&part.text("edits.toml"));
            assert!(edits.iter().all(|edit| !pattern(&edit.find).is_match("")) && edits.len() > 5);
        }
    }

    #[test]
    fn only_an_optional_edit_may_find_nothing() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("a"), "one two one").unwrap();
        let edit = |find: &str, optional: bool| {
            format!(
                "[[edit]]\nfile = 'a'\nfind = '{find}'\nreplace = '<$0>'\noptional = {optional}\n"
            )
        };
        let fitting = edit("one", false) + &edit("three", true) + &edit("> two", false);
        assert_eq!(edited(&fitting, root.path()).unwrap()[Path::new("a")], "<one<> two> <one>");
        assert_eq!(edited(&(fitting + &edit("three", false)), root.path()), None);
    }
}
