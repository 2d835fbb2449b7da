//! A case's files, between a real folder and memory, and from one step of a plan to the next.

mod modes;
mod plan;

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use mirrorfuzz_oracle::{Entry, RelPath, Tree};
pub use modes::{read_attributes, write_attributes};
pub use plan::{WorkingFolder, entry_at};
pub(crate) use plan::{first_names, still_linked};
use walkdir::WalkDir;

use crate::{Error, Result, input};

/// Where a case's file lies if `folder` is its working folder.
pub fn place_in(folder: &Path, path: &RelPath) -> PathBuf {
    folder.join(OsStr::from_bytes(path.as_bytes()))
}

/// Reads the files, folders and links below `folder`. Links are not followed.
pub fn read_folder(folder: &Path) -> Result<Tree> {
    fs::read_dir(folder).map_err(|cause| Error::io("read the folder", folder, &cause))?;
    let mut tree = Tree::new();
    for found in WalkDir::new(folder).min_depth(1) {
        let found = found.map_err(|cause| input::walk_error(folder, cause))?;
        let (path, kind) = (found.path(), found.file_type());
        let entry = if kind.is_dir() {
            Ok(Entry::Dir)
        } else if kind.is_symlink() {
            fs::read_link(path).map(|target| Entry::Link(target.into_os_string().into_vec()))
        } else if kind.is_file() {
            fs::read(path).map(Entry::File)
        } else {
            Err(io::Error::other("a case holds only files, folders and links"))
        };
        let inside = path.strip_prefix(folder).unwrap_or(path);
        let entry = entry.map_err(|cause| Error::io("read", path, &cause))?;
        tree.insert(RelPath::new(inside.as_os_str().as_bytes())?, entry);
    }
    Ok(tree)
}

/// Writes `tree` into `folder`, which is created if need be. Nothing is written outside it.
pub fn write_folder(folder: &Path, tree: &Tree) -> Result<()> {
    let root = fs::create_dir_all(folder)
        .and_then(|()| Dir::open_ambient_dir(folder, ambient_authority()))
        .map_err(|cause| Error::io("create", folder, &cause))?;
    for (path, entry) in tree {
        let path = Path::new(OsStr::from_bytes(path.as_bytes()));
        let write = || {
            root.create_dir_all(path.parent().unwrap_or(path))?;
            match entry {
                Entry::File(contents) => root.write(path, contents),
                Entry::Dir => root.create_dir_all(path),
                Entry::Link(target) => root.symlink_contents(OsStr::from_bytes(target), path),
            }
        };
        write().map_err(|cause| Error::io("write", &folder.join(path), &cause))?;
    }
    Ok(())
}
