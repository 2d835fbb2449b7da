//! A program whose source may have reached a model, and the name by which it would be known.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use mirrorfuzz_suite::{Error, Result, text};
use regex::Regex;

use super::{SourceFile, SourceTree};

/// A target or a baseline program.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The name by which a model would know it.
    pub name: String,
    pub version: Option<String>,
    /// Its source tree, as an absolute path without links.
    pub folder: PathBuf,
    /// Files and folders below that which are not its own code.
    pub exclude: Vec<PathBuf>,
}

impl Subject {
    /// The program in `folder`, named by its package manifest, or else by the folder.
    pub fn at(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().map_err(|cause| Error::io("read", folder, &cause))?;
        let root =
            if folder.ends_with("src") { folder.parent().unwrap_or(&folder) } else { &folder };
        let (name, version) = named_by_folder(root);
        let (name, version) = match named_by_manifest(root) {
            Some((name, declared)) => (name, declared.or(version)),
            None => (name, version),
        };
        Ok(Self { name, version, folder, exclude: Vec::new() })
    }

    pub(crate) fn own_code(&self) -> Result<Vec<SourceFile>> {
        Ok(SourceTree::read(&self.folder)?.into_own_code(&self.exclude))
    }
}

/// Reads `jq-1.7.1` and `gron@v0.7.1`, as archives and package caches name their folders.
fn named_by_folder(root: &Path) -> (String, Option<String>) {
    static VERSIONED: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"^(.+?)[-_@]v?(\d+\.\d.*)$"));
    let name = if root.is_file() { root.file_stem() } else { root.file_name() };
    let name = name.unwrap_or(root.as_os_str()).to_string_lossy();
    match VERSIONED.captures(&name) {
        Some(parts) => {
            // GitHub puts the repository's name before a tag such as `jq-1.7.1`.
            let doubled = parts[1].split_once('-').filter(|(first, second)| first == second);
            (doubled.map_or(&parts[1], |(name, _)| name).to_owned(), Some(parts[2].to_owned()))
        }
        None => (name.into_owned(), None),
    }
}

/// A manifest that cannot be read is the program's own affair: the folder still gives a name.
fn named_by_manifest(root: &Path) -> Option<(String, Option<String>)> {
    [("Cargo.toml", "package"), ("pyproject.toml", "project")].iter().find_map(|(file, section)| {
        let manifest: toml::Table = text::read_toml(&root.join(file)).ok()?;
        let field = |key| Some(manifest.get(*section)?.get(key)?.as_str()?.to_owned());
        Some((field("name")?, field("version")))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_program_is_named_by_its_manifest_or_its_folder() {
        let root = tempfile::tempdir().unwrap();
        let named = |folder: &str| {
            fs::create_dir_all(root.path().join(folder)).unwrap();
            let subject = Subject::at(&root.path().join(folder)).unwrap();
            format!("{} {}", subject.name, subject.version.unwrap_or_default())
        };
        assert_eq!(named("uu-sed-0.1.1/src"), "uu-sed 0.1.1");
        assert_eq!(named("jq-jq-1.7.1"), "jq 1.7.1");
        assert_eq!(named("gron@v0.7.1"), "gron 0.7.1");
        assert_eq!(named("base-64"), "base-64 ");
        let manifest = "\u{feff}[package]\r\nname = \"hexyl\"\r\nversion = \"0.16.0\"\r\n";
        fs::write(root.path().join("base-64/Cargo.toml"), manifest).unwrap();
        assert_eq!(named("base-64"), "hexyl 0.16.0");
    }
}
