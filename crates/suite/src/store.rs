//! Writes files so that a reader sees the old contents or the new, never a part.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::{Error, Result};

/// The links that one path may lead through, as on Linux. More are taken for a loop.
const MOST_LINKS: usize = 40;

/// Who may read a new file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    /// Whoever the umask lets.
    Anyone,
    /// Its owner alone, since it holds hidden tests or a seed.
    Owner,
}

impl Readers {
    /// The owner alone if the contents are `secret`, else anyone.
    pub fn of(secret: bool) -> Self {
        if secret { Self::Owner } else { Self::Anyone }
    }

    /// The mode with which a file is created, before the umask. Nobody may open it who could not
    /// open the `old` one.
    pub(crate) fn mode_at_first(self, old: Option<&Metadata>) -> u32 {
        if self == Self::Anyone && old.is_none() { 0o666 } else { 0o600 }
    }

    /// Gives a new file the owner and the mode of the one that it replaces. A mode that lets everyone
    /// read was meant for contents that were no secret, whereas a narrower one is somebody's choice.
    pub fn pass_on(self, old: &Metadata, new: &File) {
        let is_public = old.mode() & 0o004 != 0;
        let mut mode = old.mode() & if self == Self::Owner && is_public { 0o700 } else { 0o777 };
        // Only root can give a file away, and some file systems have neither owners nor modes.
        let _ = fchown(new, Some(old.uid()), None);
        if fchown(new, None, Some(old.gid())).is_err() {
            // Another group gets no more than everyone has.
            mode &= 0o707 | mode << 3;
        }
        let _ = new.set_permissions(Permissions::from_mode(mode));
    }
}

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

/// Fails now, before long work, where [`write_file`] would, or where [`check_free`] does.
pub fn check_file(path: &Path, force: bool) -> Result<()> {
    if is_device(path) {
        return Ok(());
    }
    let real = resolve(path);
    let refuse = |cause: io::Error| Err(Error::io("write", path, &cause));
    if real.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return refuse(io::ErrorKind::IsADirectory.into());
    }
    check_free(path, force)?;
    match real.ancestors().skip(1).find(|above| above.exists()) {
        Some(above) if above.is_dir() => rustix::fs::access(above, rustix::fs::Access::WRITE_OK)
            .or_else(|cause| refuse(cause.into())),
        _ => refuse(io::ErrorKind::NotADirectory.into()),
    }
}

/// Replaces the file at `path` in one step, creating the folders above it. A symbolic link is
/// followed, and a file that is there keeps its mode.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    write_file_for(Readers::Anyone, path, contents)
}

/// Like [`write_file`], for contents that may be secret.
pub fn write_file_for(readers: Readers, path: &Path, contents: &[u8]) -> Result<()> {
    replace(path, contents, readers).map_err(|cause| Error::io("write", path, &cause))
}

pub fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
        .map_err(|cause| Error::io("write", path, &cause))
}

pub fn set_time(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}

/// Creates a folder and those above it, unless it is there.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| Error::io("create", path, &cause))
}

/// Removes whatever lies at `path`, if anything does.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
    }
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// Whether only its owner may read the file at `path`.
pub fn is_private(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o044 == 0)
}

/// The absolute path, free of links, that writing to `path` reaches. It need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(real: &mut PathBuf, path: &Path, links: &mut usize) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            if *links < MOST_LINKS
                && let Ok(target) = real.read_link()
            {
                *links += 1;
                real.pop();
                walk(real, &target, links);
            }
        }
    }
    let mut real = PathBuf::new();
    walk(&mut real, &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut 0);
    real
}

/// Whether two paths name one file or folder, by any spelling or link. It need not exist.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(resolve);
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    one == other || identity(&one).is_some_and(|found| identity(&other) == Some(found))
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The one folder that `folder` holds, else itself.
pub fn lone_folder(folder: &Path) -> PathBuf {
    let inside: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    match &inside[..] {
        [only] if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => folder.to_owned(),
    }
}

/// Whether `path` is something like `/dev/stdout`, which is written to but never replaced.
pub fn is_device(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || ["/dev/stdout", "/dev/stderr"].iter().any(|device| path == Path::new(device))
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn replace(path: &Path, contents: &[u8], readers: Readers) -> io::Result<()> {
    if is_device(path) {
        return fs::OpenOptions::new().append(true).open(path)?.write_all(contents);
    }
    let path = resolve(path);
    let old = match path.metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let folder = folder_of(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".partial-")
        .permissions(Permissions::from_mode(readers.mode_at_first(old.as_ref())))
        .tempfile_in(folder)?;
    old.inspect(|old| readers.pass_on(old, file.as_file()));
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_unless_everyone_could_then_read_a_secret() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for (readers, before, after) in [
            (Readers::Anyone, 0o600, 0o600),
            (Readers::Anyone, 0o775, 0o775),
            (Readers::Owner, 0o640, 0o640),
            (Readers::Owner, 0o664, 0o600),
        ] {
            fs::write(&path, "old").unwrap();
            fs::set_permissions(&path, Permissions::from_mode(before)).unwrap();
            write_file_for(readers, &path, b"new").unwrap();
            assert_eq!(path.metadata().unwrap().mode() & 0o777, after, "{before:o}");
        }
    }

    #[test]
    fn a_link_is_followed_even_to_a_file_that_is_not_there_yet() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        symlink("deep/file", path("near")).unwrap();
        symlink(path("near"), path("far")).unwrap();
        for contents in ["first", "second"] {
            write_file(&path("far"), contents.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(path("deep/file")).unwrap(), contents);
        }
        symlink("loop", path("loop")).unwrap();
        assert!(write_file(&path("loop"), b"").is_err());
        assert!(["near", "far", "loop"].iter().all(|name| path(name).is_symlink()));
    }
}
