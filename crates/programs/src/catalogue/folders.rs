//! Copies, lists and replaces folders, with errors that name the path.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use mirrorfuzz_suite::store::{self, create_folder, folder_of, set_time};
use mirrorfuzz_suite::{Error, Result, input};
use rustix::fs::{CWD, RenameFlags};
use walkdir::WalkDir;

pub fn remove(folder: &Path) -> Result<()> {
    store::remove(folder).map_err(|cause| Error::io("remove", folder, &cause))
}

/// Writes a file that nobody else can be reading yet.
pub fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    create_folder(folder_of(file))?;
    fs::write(file, contents).map_err(|cause| Error::io("write", file, &cause))
}

/// Fills a folder with files, by their paths within it.
pub fn write_all(folder: &Path, files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
    create_folder(folder)?;
    files.iter().try_for_each(|(path, bytes)| write(&folder.join(path), bytes))
}

pub fn write_script(file: &Path, body: &str) -> Result<()> {
    write(file, format!("#!/bin/sh\n{body}\n"))?;
    store::set_mode(file, 0o755)
}

/// Whether a relative path stays below the folder that it is joined to.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The files and links below a folder, sorted and relative to it, less those of version control
/// and of folders tagged as caches, such as Cargo's `target`.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let wanted = |entry: &walkdir::DirEntry| {
        let cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        entry.depth() == 0 || !(entry.file_name() == ".git" || cache())
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(wanted) {
        let entry = entry.map_err(|cause| input::walk_error(folder, cause))?;
        if (entry.file_type().is_file() || entry.file_type().is_symlink())
            && let Ok(relative) = entry.path().strip_prefix(folder)
            && entry.depth() > 0
        {
            found.push(relative.to_owned());
        }
    }
    Ok(found)
}

/// Copies the [`files`] that `keep` accepts, with their times: make would otherwise try to
/// regenerate `configure`.
pub fn copy_tree(from: &Path, to: &Path, keep: impl Fn(&Path) -> bool) -> Result<()> {
    let files = files(from)?;
    create_folder(to)?;
    for file in files.into_iter().filter(|file| keep(&from.join(file))) {
        let (from, to) = (from.join(&file), to.join(&file));
        create_folder(folder_of(&to))?;
        let copied = || {
            // Writing through a link that is there already could land outside `to`.
            let _ = fs::remove_file(&to);
            if from.is_symlink() {
                return symlink(fs::read_link(&from)?, &to);
            }
            fs::copy(&from, &to)?;
            let original = from.metadata()?;
            fs::set_permissions(&to, Permissions::from_mode(original.mode() | 0o600))?;
            set_time(&to, original.modified()?)
        };
        copied().map_err(|cause| Error::io("copy", &from, &cause))?;
    }
    Ok(())
}

pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    create_folder(folder_of(to))?;
    fs::copy(from, to).map(drop).map_err(|cause| Error::io("copy", from, &cause))
}

/// Whether `file` was last changed before `other`. Copying two files, or checking them out, may write either first.
pub fn is_older(file: &Path, other: &Path) -> bool {
    const COPYING: Duration = Duration::from_secs(1);
    let time = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    time(file).map(|time| time + COPYING) < time(other)
}

/// Marks every file below a folder as changed just now.
pub fn touch_all(folder: &Path) -> Result<()> {
    let now = SystemTime::now();
    let files = files(folder)?.into_iter().map(|file| folder.join(file));
    for file in files.filter(|file| !file.is_symlink()) {
        set_time(&file, now).map_err(|cause| Error::io("write", &file, &cause))?;
    }
    Ok(())
}

/// Puts the folder `new` at `place`. A reader finds the old folder or the new one, never a part.
pub fn publish(new: &Path, place: &Path) -> Result<()> {
    create_folder(folder_of(place))?;
    if rustix::fs::renameat_with(CWD, new, CWD, place, RenameFlags::EXCHANGE).is_ok() {
        return remove(new);
    }
    // Nothing is there yet, or the file system cannot exchange.
    remove(place)?;
    fs::rename(new, place).map_err(|cause| Error::io("write", place, &cause))
}
