//! The read-only tree outside the working folder: `/dev`, a program's mounts, and the way to `/tmp`.
//!
//! Real files are read on first use and kept, so that all runs of a module see the same bytes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::abi::{Call, errno};
use super::devices::Device;
use crate::{Error, RelPath, Result, World};

/// How the tree is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// As `Wasi`, but with what host version 1 had.
    Version1,
    /// The working folder is `/`, and the tree lies under it, unlisted.
    Wasi,
    /// The tree is `/`, and holds the working folder.
    Linux,
}

type Children = BTreeMap<Vec<u8>, Arc<Mounted>>;

/// The paths of some entries, each with its [digest](Mounted::digest).
pub(crate) type Examined = Vec<(Vec<u8>, [u8; 32])>;

/// One entry of the read-only tree.
pub(crate) struct Mounted {
    pub(super) inode: u64,
    pub(super) kind: MountedKind,
}

pub(super) enum MountedKind {
    Device(Device),
    File {
        source: Source,
        size: u64,
        contents: OnceLock<Option<Vec<u8>>>,
    },
    Folder {
        source: Source,
        children: OnceLock<Children>,
    },
    /// A folder of ours on the way to a device or a mount.
    Passage(Children),
    /// A file of ours, such as `/etc/passwd`.
    Text(String),
    /// A folder such as `/tmp`, of which each run gets a writable one, with what is mounted in it.
    Temporary(Children),
    /// The place of the working folder.
    Work,
}

/// A real path, which cannot leave the folder that was mounted.
pub(super) struct Source {
    root: Arc<Dir>,
    path: PathBuf,
}

impl Mounted {
    /// The root of the tree that holds the devices and these mounts.
    pub(super) fn root(mounts: &[(String, PathBuf)], view: View) -> Result<Arc<Self>> {
        let mut root = Self { inode: 0, kind: MountedKind::Passage(Children::new()) };
        for (path, device) in [
            ("dev/null", Device::Null),
            ("dev/stdin", Device::Stdin),
            ("dev/stdout", Device::Stdout),
            ("dev/stderr", Device::Stderr),
        ] {
            root.attach(path.as_bytes(), MountedKind::Device(device));
        }
        if view == View::Linux {
            root.attach(&World::FOLDER.as_bytes()[1..], MountedKind::Work);
        }
        let mut folders = BTreeMap::new();
        for (guest, real) in mounts {
            let refuse = |why: &dyn std::fmt::Display| {
                Error::BadProgram(format!("cannot mount {} at {guest}: {why}", real.display()))
            };
            let path = guest.strip_prefix('/').and_then(|path| RelPath::new(path).ok());
            let path = path.ok_or_else(|| refuse(&"that is not an absolute path below /"))?;
            let kind = open(real, &mut folders).map_err(|error| refuse(&error))?;
            root.attach(path.as_bytes(), kind).ok_or_else(|| refuse(&"mounts may not overlap"))?;
        }
        if view != View::Version1 {
            root.add_where_free(view);
        }
        Ok(Arc::new(root))
    }

    /// Adds `/tmp` and what else a program expects, unless its own mounts have taken their places.
    fn add_where_free(&mut self, view: View) {
        for (path, device) in [
            ("dev/full", Device::Full),
            ("dev/random", Device::Random),
            ("dev/urandom", Device::Random),
            ("dev/zero", Device::Zero),
        ] {
            self.attach(path.as_bytes(), MountedKind::Device(device));
        }
        let mut temporary = vec!["tmp"];
        if view == View::Linux {
            temporary.push("var/tmp");
            for path in ["/etc/group", "/etc/hostname", "/etc/passwd"] {
                let text = World::name_file(path, World::USER_ID, World::USER_ID);
                self.attach(&path.as_bytes()[1..], MountedKind::Text(text.unwrap_or_default()));
            }
        }
        for path in temporary {
            if let Some(folder) = self.reach(path.as_bytes())
                && let MountedKind::Passage(mounts) = &mut folder.kind
            {
                folder.kind = MountedKind::Temporary(std::mem::take(mounts));
            }
        }
    }

    fn attach(&mut self, path: &[u8], kind: MountedKind) -> Option<()> {
        let at = self.reach(path)?;
        let vacant = matches!(&at.kind, MountedKind::Passage(children) if children.is_empty());
        vacant.then(|| at.kind = kind)
    }

    /// The entry at a path, with passages made for what is missing.
    fn reach(&mut self, path: &[u8]) -> Option<&mut Self> {
        let mut at = self;
        for name in path.split(|&byte| byte == b'/') {
            let inode = inode_below(at.inode, name);
            let MountedKind::Passage(children) = &mut at.kind else { return None };
            let passage = || Arc::new(Self { inode, kind: MountedKind::Passage(Children::new()) });
            at = Arc::get_mut(children.entry(name.to_vec()).or_insert_with(passage))?;
        }
        Some(at)
    }

    pub(super) fn children(&self) -> Option<&Children> {
        match &self.kind {
            MountedKind::Passage(children) | MountedKind::Temporary(children) => Some(children),
            MountedKind::Folder { source, children } => {
                Some(children.get_or_init(|| source.list(self.inode)))
            }
            _ => None,
        }
    }

    pub(super) fn contents(&self) -> Call<&[u8]> {
        match &self.kind {
            MountedKind::File { source, contents, .. } => {
                let read = || source.root.read(&source.path).ok();
                contents.get_or_init(read).as_deref().ok_or(errno::IO)
            }
            MountedKind::Text(text) => Ok(text.as_bytes()),
            _ => Err(errno::ISDIR),
        }
    }

    pub(super) fn at(&self, path: &[u8]) -> Option<&Self> {
        let mut names = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
        names.try_fold(self, |at, name| at.children()?.get(name).map(Arc::as_ref))
    }

    /// A digest of a file's size, or of the names, kinds and sizes in a folder.
    pub(super) fn outline(&self) -> blake3::Hasher {
        let size = |entry: &Self| match entry.kind {
            MountedKind::File { size, .. } => size.to_le_bytes(),
            _ => u64::MAX.to_le_bytes(),
        };
        let mut digest = blake3::Hasher::new();
        digest.update(&size(self));
        for (name, child) in self.children().into_iter().flatten() {
            digest.update(name).update(b"\0").update(&size(child));
        }
        digest
    }

    /// The same, and of a file's contents.
    fn digest(&self) -> [u8; 32] {
        self.outline().update(self.contents().unwrap_or_default()).finalize().into()
    }

    /// Every entry that any run has read or listed so far.
    pub(crate) fn examined(&self) -> Examined {
        let (mut found, mut pending) = (Examined::new(), vec![(Vec::new(), self)]);
        while let Some((path, entry)) = pending.pop() {
            let is_unseen = match &entry.kind {
                MountedKind::File { contents, .. } => contents.get().is_none(),
                MountedKind::Folder { children, .. } => children.get().is_none(),
                _ => false,
            };
            if !is_unseen {
                let children = entry.children().into_iter().flatten();
                pending
                    .extend(children.map(|(name, it)| ([&path, &b"/"[..], name].concat(), &**it)));
                found.push((path, entry.digest()));
            }
        }
        found
    }

    /// Whether all of these entries are here, and the same.
    pub(crate) fn is_still(&self, examined: &Examined) -> bool {
        examined.iter().all(|(path, digest)| self.at(path).is_some_and(|it| it.digest() == *digest))
    }
}

/// Files of one folder share its descriptor, which is kept in `folders`, since there may be thousands.
fn open(real: &Path, folders: &mut BTreeMap<PathBuf, Arc<Dir>>) -> io::Result<MountedKind> {
    let real = real.canonicalize()?;
    let (folder, path) = match (real.parent(), real.file_name()) {
        (Some(parent), Some(name)) if !real.is_dir() => (parent, PathBuf::from(name)),
        _ => (real.as_path(), PathBuf::from(".")),
    };
    if !folders.contains_key(folder) {
        folders.insert(folder.into(), Dir::open_ambient_dir(folder, ambient_authority())?.into());
    }
    Source { root: folders[folder].clone(), path }.examine()
}

impl Source {
    fn examine(self) -> io::Result<MountedKind> {
        let metadata = self.root.metadata(&self.path)?;
        if metadata.is_dir() {
            Ok(MountedKind::Folder { source: self, children: OnceLock::new() })
        } else if metadata.is_file() {
            Ok(MountedKind::File { source: self, size: metadata.len(), contents: OnceLock::new() })
        } else {
            Err(io::Error::other("it is neither a file nor a folder"))
        }
    }

    /// Links are followed. Those that leave the mount, and special files, are left out.
    fn list(&self, inode: u64) -> Children {
        let entries = self.root.read_dir(&self.path).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| {
                let name = entry.file_name();
                let source = Self { root: self.root.clone(), path: self.path.join(&name) };
                let name = name.into_encoded_bytes();
                let child =
                    Mounted { inode: inode_below(inode, &name), kind: source.examine().ok()? };
                Some((name, Arc::new(child)))
            })
            .collect()
    }
}

/// An inode that depends on the path alone, above all those of the working folder.
fn inode_below(parent: u64, name: &[u8]) -> u64 {
    let hash = blake3::Hasher::new().update(&parent.to_le_bytes()).update(name).finalize();
    super::abi::word(hash.as_bytes(), 0) >> 16 | 1 << 48
}
