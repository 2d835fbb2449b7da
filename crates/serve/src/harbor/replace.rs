//! Puts a new export in the place of an old one, and deletes only what an export wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::{Error, Result, Suite, input, store, text};
use serde::{Deserialize, Serialize};

use super::{AGENT, MANIFEST, REFERENCE_SUITE, SUITE};
use crate::staging::Staging;

const RECORD: &str = ".mirrorfuzz-export.json";
/// Holds a numbered folder for each export that had to move someone's files out of its way.
const ASIDE: &str = "replaced";
/// The files of a suite vouch for each other, so one that was edited cannot stay among new ones.
const SUITES: [&str; 3] = [SUITE, REFERENCE_SUITE, "environment/task/tests"];

/// What an export wrote.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The digest of each file, by its path.
    files: BTreeMap<PathBuf, String>,
}

/// Files that an export did not write as they were, and that were in its way.
#[derive(Clone, Debug)]
pub struct SetAside {
    /// Where they are kept.
    pub folder: PathBuf,
    /// Their paths, both in the export and in that folder.
    pub files: Vec<PathBuf>,
}

pub(super) fn is_export(folder: &Path) -> bool {
    folder.join(RECORD).is_file()
        || folder.join(MANIFEST).is_file() && Suite::is_at(&folder.join(SUITE))
}

/// Moves the staged files into the folder.
///
/// An added file stays. So does an edited one, if ours is as it was. Any other that is in the way is set aside.
pub(super) fn commit(staging: &Staging<'_>) -> Result<Option<SetAside>> {
    let Staging { folder, staged, .. } = staging;
    let failed = |cause| Error::io("write", folder, &cause);
    let (old, new) = (Record::read(folder), Record::of(staged).map_err(failed)?);
    let mut paths = Vec::from_iter(BTreeSet::from_iter(old.files.keys().chain(new.files.keys())));
    // Harbor takes no task without its manifest, so that goes first and comes back last.
    paths.sort_by_key(|path| *path != Path::new(MANIFEST));
    let mut places = (1..u32::MAX).map(|number| folder.join(ASIDE).join(number.to_string()));
    let free = places.find(|path| path.symlink_metadata().is_err());
    let mut aside = SetAside { folder: free.unwrap_or_default(), files: Vec::new() };

    // The record marks the folder as an export, should this one be killed midway.
    old.write(folder)?;
    for path in &paths {
        clear(staging, path, [old.files.get(*path), new.files.get(*path)], &mut aside)
            .map_err(|cause| Error::io("replace", &folder.join(path), &cause))?;
    }
    new.write(folder)?;
    for path in paths.iter().rev().filter(|path| staged.join(path).exists()) {
        move_file(&staged.join(path), &folder.join(path)).map_err(failed)?;
    }
    Ok(Some(aside).filter(|aside| !aside.files.is_empty()))
}

/// Makes room at `path`, where the last export wrote the digest `old` and this one has `new`.
fn clear(
    staging: &Staging<'_>,
    path: &Path,
    [old, new]: [Option<&String>; 2],
    aside: &mut SetAside,
) -> io::Result<()> {
    let Staging { folder, staged, .. } = staging;
    let kind = |path: &Path| folder.join(path).symlink_metadata();
    // A link in the place of a folder leads to files that are not the export's.
    let parents = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    if let Some(link) = parents.filter(|it| kind(it).is_ok_and(|found| !found.is_dir())).last() {
        return if new.is_some() { aside.take(folder, link) } else { Ok(()) };
    }
    let Ok(found) = kind(path) else { return Ok(()) };
    let digest = found.is_file().then(|| digest_of(&folder.join(path))).transpose()?;
    if new.is_some() && found.is_file() {
        // Whoever closed a file to others wants its successor closed too.
        let mode = staged.join(path).metadata()?.permissions().mode();
        let mode = mode & (found.permissions().mode() | 0o700);
        fs::set_permissions(staged.join(path), Permissions::from_mode(mode))?;
    }
    if digest.is_some() && [old, new].contains(&digest.as_ref()) {
        fs::remove_file(folder.join(path))?;
    } else if old == new && !SUITES.iter().any(|suite| path.starts_with(suite)) {
        fs::remove_file(staged.join(path))?;
    } else {
        aside.take(folder, path)?;
    }
    for parent in path.ancestors().skip(1).filter(|it| !staged.join(it).exists()) {
        // It goes only if it is empty.
        let _ = fs::remove_dir(folder.join(parent));
    }
    Ok(())
}

impl SetAside {
    fn take(&mut self, export: &Path, path: &Path) -> io::Result<()> {
        // Old hidden tests may be among them.
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.files.push(path.to_owned());
        move_file(&export.join(path), &self.folder.join(path))
    }
}

impl Record {
    fn of(folder: &Path) -> io::Result<Self> {
        let files =
            files_in(folder).map(|path| digest_of(&folder.join(&path)).map(|it| (path, it)));
        Ok(Self { files: files.collect::<io::Result<_>>()? })
    }

    fn read(folder: &Path) -> Self {
        let text = text::read_text(&folder.join(RECORD)).unwrap_or_default();
        let mut record = serde_json::from_str(&text).unwrap_or_else(|_| Self::presumed(folder));
        record.files.retain(|path, _| RelPath::new(path.as_os_str().as_encoded_bytes()).is_ok());
        record
    }

    /// For an export with no record: the files that only some exports have, with no digest to
    /// vouch for them. They must not stay, since an old document or oracle would reach the agent.
    fn presumed(folder: &Path) -> Self {
        let below = |name: &'static str| {
            files_in(&folder.join(name)).map(|it| Path::new(name).join(it)).collect::<Vec<_>>()
        };
        let docs = files_in(&folder.join(SUITE).join("docs")).collect::<Vec<_>>();
        let copies = docs
            .iter()
            .flat_map(|name| [SUITE, AGENT].map(|place| Path::new(place).join("docs").join(name)));
        let reference = ["Dockerfile", "mirrorfuzz", "oracle.wasm"]
            .map(|name| Path::new(REFERENCE_SUITE).with_file_name(name));
        let bin = below("environment/task/bin").into_iter().filter(|path| {
            let text = text::read_text(&folder.join(path));
            text.is_ok_and(|text| text.contains(super::SOCKET))
        });
        let paths = copies.chain(reference).chain(below(REFERENCE_SUITE)).chain(bin);
        Self { files: paths.map(|path| (path, String::new())).collect() }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(RECORD);
        let text = serde_json::to_vec_pretty(self);
        store::write_file(&path, &text.map_err(|it| Error::io("write", &path, &it.into()))?)
    }
}

/// The paths of the files below `folder`, from there.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    input::files_below(folder).filter_map(move |file| Some(file.strip_prefix(folder).ok()?.into()))
}

fn digest_of(file: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(file)?)?.finalize().to_string())
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(store::folder_of(to))?;
    fs::rename(from, to)
}
