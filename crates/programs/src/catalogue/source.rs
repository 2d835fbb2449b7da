//! One pinned archive, or a local folder, and where its files go.

use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::store::{create_folder, folder_of, lone_folder};
use mirrorfuzz_suite::{Error, Result};
use serde::{Deserialize, Serialize};

use super::log::Log;
use super::{download, folders};
use crate::archive;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// `NAME/VERSION` on crates.io.
    #[serde(rename = "crate")]
    pub krate: Option<String>,
    /// A path below `pool/main` on a Debian mirror.
    pub debian: Option<String>,
    /// `SUBDIR/FILE` on conda-forge.
    pub conda: Option<String>,
    /// A path below `packages` on PyPI's file host.
    pub pypi: Option<String>,
    /// The upstream address.
    pub url: Option<String>,
    /// An archive or a folder, relative to the recipe.
    pub path: Option<PathBuf>,
    pub sha256: Option<String>,
    /// The part of the archive to take. By default that is all, less a single top folder.
    pub folder: Option<PathBuf>,
    /// Where it goes in the source tree.
    pub into: PathBuf,
}

impl Source {
    /// Says what is wrong with a source as a recipe gives it.
    pub fn check(&self) -> Result<(), String> {
        let is_hash =
            |hash: &String| hash.len() == 64 && hash.bytes().all(|c| c.is_ascii_hexdigit());
        let Some(name) = self.file_name() else {
            return Err("a source needs `crate = \"NAME/VERSION\"`, `debian`, `conda`, `pypi`, \
                        `url` or `path`"
                .to_owned());
        };
        if self.local_folder().is_none() && !self.sha256.as_ref().is_some_and(is_hash) {
            return Err(match &self.path {
                Some(path) if !path.exists() => format!("there is no {}", path.display()),
                _ => format!("{name} needs a `sha256` of 64 hexadecimal digits"),
            });
        }
        if !self.folder.iter().chain([&self.into]).all(|path| folders::stays_inside(path)) {
            return Err(format!("`into` and `folder` of {name} must stay inside the source tree"));
        }
        Ok(())
    }

    pub fn local_folder(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| path.is_dir())
    }

    pub fn crate_and_version(&self) -> Option<(&str, &str)> {
        self.krate.as_ref()?.split_once('/').filter(|(_, version)| !version.contains('/'))
    }

    pub fn file_name(&self) -> Option<String> {
        if let Some((name, version)) = self.crate_and_version() {
            return Some(format!("{name}-{version}.crate"));
        }
        let remote =
            [&self.debian, &self.conda, &self.pypi, &self.url].into_iter().flatten().next();
        let path = remote.map(|address| Path::new(address.split(['?', '#']).next().unwrap_or("")));
        let name = path.or(self.path.as_deref())?.file_name();
        Some(name.map_or("source".into(), |name| name.to_string_lossy().into_owned()))
    }

    /// A digest of what this source adds to the tree, wherever it is fetched from.
    pub fn identity(&self) -> Result<String> {
        let mut parts =
            vec![format!("{:?}", (&self.sha256, &self.folder, &self.into)).into_bytes()];
        if let Some(folder) = self.local_folder() {
            for file in folders::files(folder)? {
                // A link that leads nowhere adds only its name.
                let contents = fs::read(folder.join(&file)).unwrap_or_default();
                parts.push(file.into_os_string().into_encoded_bytes());
                parts.push(blake3::hash(&contents).as_bytes().to_vec());
            }
        }
        Ok(super::shelf::digest(parts))
    }

    /// Adds this source's files to the tree at `root`.
    pub fn unpack(&self, root: &Path, log: &Log) -> Result<()> {
        let place = root.join(&self.into).components().collect::<PathBuf>();
        if let Some(folder) = self.local_folder() {
            let keep = |file: &Path| !super::tree::is_compiled(file);
            return log.step("copy the source", || folders::copy_tree(folder, &place, keep));
        }
        let name = self.file_name().unwrap_or_default();
        let file = log.step(&format!("fetch {name}"), || download::fetch(self, log))?;
        log.step(&format!("unpack {name}"), || {
            let near = folder_of(root);
            create_folder(folder_of(&place))?;
            let scratch =
                tempfile::tempdir_in(near).map_err(|cause| Error::io("write in", near, &cause))?;
            let all = scratch.path().join("all");
            archive::unpack(&file, &all)?;
            let wanted =
                self.folder.as_ref().map_or_else(|| lone_folder(&all), |part| all.join(part));
            if !wanted.is_dir() {
                let part = wanted.strip_prefix(&all).unwrap_or(&wanted);
                return Err(Error::bad_input(format!("it has no folder {}", part.display())));
            }
            // Moving works where the place is free; otherwise the two trees are merged.
            fs::rename(&wanted, &place).or_else(|_| folders::copy_tree(&wanted, &place, |_| true))
        })
    }
}
