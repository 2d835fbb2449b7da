//! Writes files so that a reader sees the old contents or the new, never a part.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Fails if `path` exists and `force` is not given.
pub fn check_free(path: &Path, force: bool) -> Result<()> {
    if !force && path.symlink_metadata().is_ok() && !is_device(path) {
        return Err(Error::bad_input(format!(
            "{} exists; pass --force to replace it",
            path.display()
        )));
    }
    Ok(())
}

/// Replaces the file at `path` in one step, creating the folders above it.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents).map_err(|cause| Error::io("write", path, &cause))
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The one folder that `folder` holds, else itself.
pub(crate) fn lone_folder(folder: &Path) -> PathBuf {
    let inside: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    match &inside[..] {
        [only] if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => folder.to_owned(),
    }
}

/// Whether `path` is something like `/dev/stdout`, which is written to but never replaced.
fn is_device(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || ["/dev/stdout", "/dev/stderr"].iter().any(|device| path == Path::new(device))
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if is_device(path) {
        return fs::OpenOptions::new().append(true).open(path)?.write_all(contents);
    }
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".partial-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
