//! A tree of files, folders and links, and the changes that a run makes to one.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Error, Result};

/// The contents of a working folder. The folders above an entry exist whether listed or not.
pub type Tree = BTreeMap<RelPath, Entry>;

/// Every path that a run created or changed, with its new entry, or deleted, with `None`.
pub type Changes = BTreeMap<RelPath, Option<Entry>>;

/// What stands at one path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Entry {
    /// A regular file and its contents.
    File(Vec<u8>),
    Dir,
    /// A symbolic link and its target.
    Link(Vec<u8>),
}

impl Entry {
    /// A file's contents or a link's target; nothing for a folder.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File(bytes) | Self::Link(bytes) => bytes,
            Self::Dir => &[],
        }
    }

    /// The mode that it gets under the world's umask.
    pub fn usual_mode(&self) -> u32 {
        match self {
            Self::File(_) => 0o644,
            Self::Dir => 0o755,
            Self::Link(_) => 0o777,
        }
    }
}

/// A path that cannot leave the working folder: relative, with no `.` or `..` part.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(Vec<u8>);

impl RelPath {
    /// The longest name of one file or folder, as on Linux and macOS.
    pub(crate) const MAX_NAME: usize = 255;

    /// Checks a path, dropping `.` parts and doubled slashes.
    pub fn new(path: impl AsRef<[u8]>) -> Result<Self> {
        let path = path.as_ref();
        let parts: Vec<&[u8]> =
            path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b".")).collect();
        let fault = if path.starts_with(b"/") {
            "is absolute"
        } else if parts.contains(&b"..".as_slice()) {
            "holds `..`"
        } else if path.contains(&0) {
            "holds a NUL byte"
        } else if parts.is_empty() {
            "names no file"
        } else if parts.iter().any(|part| part.len() > Self::MAX_NAME) {
            "has a name longer than 255 bytes"
        } else {
            return Ok(Self(parts.join(&b'/')));
        };
        Err(Error::BadCase(format!(
            "the path `{}` {fault}; a case's files lie inside its working folder",
            path.escape_ascii()
        )))
    }

    /// The path, its parts joined by `/`.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The folders above this path, outermost first.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        memchr::memchr_iter(b'/', &self.0).map(|end| Self(self.0[..end].to_vec()))
    }

    pub fn is_inside(&self, folder: &Self) -> bool {
        self.0.strip_prefix(folder.as_bytes()).is_some_and(|rest| rest.starts_with(b"/"))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// Turns the tree that a run was given into the tree that it left.
pub fn apply_changes(tree: &mut Tree, changes: &Changes) {
    // A folder that was only implied must outlive the last file in it.
    let implied: Vec<RelPath> = tree.keys().flat_map(RelPath::parents).collect();
    tree.extend(implied.into_iter().map(|folder| (folder, Entry::Dir)));
    for (path, change) in changes {
        let before = match change {
            Some(entry) => tree.insert(path.clone(), entry.clone()),
            None => tree.remove(path),
        };
        if before == Some(Entry::Dir) && *change != Some(Entry::Dir) {
            tree.retain(|other, _| !other.is_inside(path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn a_path_cannot_leave_its_folder() {
        for bad in ["/etc/passwd", "../x", "a/../../x", "", ".", "a\0b"] {
            assert!(RelPath::new(bad).is_err(), "{bad:?}");
        }
        assert_eq!(path("./a//b/").as_bytes(), b"a/b");
    }

    #[test]
    fn deleting_the_last_file_leaves_its_folder() {
        let mut tree = Tree::from([(path("a/b"), Entry::File(Vec::new()))]);
        apply_changes(&mut tree, &Changes::from([(path("a/b"), None)]));
        assert_eq!(tree, Tree::from([(path("a"), Entry::Dir)]));
    }
}
