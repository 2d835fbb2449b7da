//! The in-memory file tree: its nodes, their links, and the quotas on them.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::Dialect;
use super::abi::{Call, Fail, errno, filetype};
use super::devices::Device;
use super::mounts::{Mounted, MountedKind};
use crate::{Case, Entry, Limit, Limits, RelPath, World};

pub(super) type NodeId = usize;

/// The working folder, which a plain WASI module also knows as `/`.
pub(super) const ROOT: NodeId = 0;

/// The bits of a mode that let a file's owner, who is always the guest, use it.
pub(super) mod permit {
    pub const READ: u32 = 0o400;
    pub const WRITE: u32 = 0o200;
    pub const SEARCH: u32 = 0o100;
}

pub(super) struct Node {
    pub kind: NodeKind,
    pub inode: u64,
    /// The names that lead here.
    pub links: u64,
    /// The descriptors that are open on it.
    pub opened: u32,
    pub accessed: u64,
    pub modified: u64,
    /// Whether it belongs to the read-only tree.
    pub mounted: bool,
    /// Whether it is a folder such as `/tmp`, or was made there. That is another file system.
    pub temporary: bool,
    pub mode: u32,
}

pub(super) enum NodeKind {
    File(Vec<u8>),
    Link(Vec<u8>),
    Folder(Folder),
    Device(Device),
    MountedFile(Arc<Mounted>),
}

#[derive(Default)]
pub(super) struct Folder {
    pub parent: NodeId,
    pub entries: BTreeMap<Vec<u8>, NodeId>,
    /// The read-only folder at the same path, where a name that is not in `entries` is looked for.
    pub under: Option<Arc<Mounted>>,
}

impl NodeKind {
    pub fn empty_folder() -> Self {
        Self::Folder(Folder::default())
    }

    pub fn filetype(&self) -> u8 {
        match self {
            Self::File(_) | Self::MountedFile(_) => filetype::REGULAR_FILE,
            Self::Link(_) => filetype::SYMBOLIC_LINK,
            Self::Folder(_) => filetype::DIRECTORY,
            Self::Device(Device::Stdin | Device::Stdout | Device::Stderr) => filetype::UNKNOWN,
            Self::Device(_) => filetype::CHARACTER_DEVICE,
        }
    }

    pub fn usual_mode(&self) -> u32 {
        match self {
            Self::File(_) | Self::MountedFile(_) => 0o644,
            Self::Link(_) => 0o777,
            Self::Folder(_) => 0o755,
            Self::Device(_) => 0o666,
        }
    }

    pub fn of_mounted(mounted: &Arc<Mounted>, parent: NodeId) -> Self {
        match mounted.kind {
            MountedKind::Device(device) => Self::Device(device),
            MountedKind::File { .. } | MountedKind::Text(_) => Self::MountedFile(mounted.clone()),
            _ => Self::Folder(Folder { parent, under: Some(mounted.clone()), ..Folder::default() }),
        }
    }
}

impl Node {
    pub fn size(&self) -> u64 {
        match &self.kind {
            NodeKind::File(bytes) | NodeKind::Link(bytes) => bytes.len() as u64,
            NodeKind::Folder(_) => 4096,
            NodeKind::MountedFile(file) => match &file.kind {
                MountedKind::File { size, .. } => *size,
                MountedKind::Text(text) => text.len() as u64,
                _ => 0,
            },
            NodeKind::Device(_) => 0,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, NodeKind::Folder(_))
    }

    /// Its share of the quota. Each hard link counts, since each is a copy in the outcome.
    fn stored(&self) -> u64 {
        match &self.kind {
            NodeKind::File(bytes) | NodeKind::Link(bytes) => bytes.len() as u64 * self.links.max(1),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Fs {
    nodes: Vec<Node>,
    free: Vec<NodeId>,
    /// The nodes that stand for mounted entries, by inode.
    borrowed: BTreeMap<u64, NodeId>,
    /// The tree that an extended module has for `/`.
    top: Option<Arc<Mounted>>,
    last_inode: u64,
    bytes: u64,
    names: u64,
    limits: Limits,
    /// When the run began, in nanoseconds: the time of every file that it was given.
    began: u64,
    /// Whether mounted entries have a fixed time and use up no inode, and the streams have fixed inodes.
    /// Looking at those then shows nothing of the case and leaves no trace, as an initializer needs.
    pub is_steady: bool,
    /// Whether anything may differ from the case's tree.
    pub touched: bool,
}

impl Fs {
    /// Starts again with an empty working folder.
    pub fn begin(&mut self, mounted: &Arc<Mounted>, dialect: Dialect, limits: Limits, now: u64) {
        let extended = dialect.extended;
        self.clear();
        self.is_steady = dialect.warms;
        (self.last_inode, self.bytes, self.names) = (0, 0, 0);
        (self.limits, self.began, self.touched) = (limits, now, false);
        self.top = extended.then(|| mounted.clone());
        let under = (!extended).then(|| mounted.clone());
        let root = self.add(NodeKind::Folder(Folder { under, ..Folder::default() }), now);
        self[root].links = 1;
    }

    /// Fills the working folder with a case's files.
    pub fn load(&mut self, case: &Case) -> Call {
        let (attributes, now) = (case.attributes.of(&case.files), self.began);
        let loaded = case.files.iter().try_for_each(|(path, entry)| {
            let mut names = path.as_bytes().split(|&byte| byte == b'/');
            let last = names.next_back().unwrap_or_default();
            let mut at = ROOT;
            for name in names {
                at = match self.folder(at)?.entries.get(name) {
                    Some(&folder) => folder,
                    None => self.create(at, name, NodeKind::empty_folder(), now)?,
                };
            }
            if let Some(first) = attributes.hard_links.get(path) {
                return self.link(at, last, self.loaded(first)?, now);
            }
            let kind = match entry {
                Entry::File(bytes) => NodeKind::File(bytes.clone()),
                Entry::Link(target) => NodeKind::Link(target.clone()),
                Entry::Dir => NodeKind::empty_folder(),
            };
            self.create(at, last, kind, now).map(drop)
        });
        self.touched = false;
        loaded?;
        for (path, &mode) in &attributes.modes {
            let id = self.loaded(path)?;
            self[id].mode = mode;
        }
        Ok(())
    }

    fn loaded(&self, path: &RelPath) -> Call<NodeId> {
        path.as_bytes().split(|&byte| byte == b'/').try_fold(ROOT, |at, name| {
            self.folder(at)?.entries.get(name).copied().ok_or(errno::NOENT)
        })
    }

    /// Whether the module imports our extension, and so has the files laid out as on Linux.
    pub fn is_extended(&self) -> bool {
        self.top.is_some()
    }

    /// The folder `/`.
    pub fn top(&mut self) -> NodeId {
        let Some(top) = self.top.clone() else { return ROOT };
        let id = self.borrow(&top, ROOT);
        // The tree's own number for it is 0, which a listing takes for a deleted entry.
        self[id].inode = 1;
        self.set_parent(id, id);
        id
    }

    pub fn is_top(&self, id: NodeId) -> bool {
        self.top.as_ref().is_some_and(|top| self.borrowed.get(&top.inode) == Some(&id))
    }

    /// Where `..` leads from a folder.
    pub fn parent(&mut self, id: NodeId) -> Call<NodeId> {
        if id == ROOT && self.is_extended() {
            // Few runs look up there, so the way to the working folder is made only now.
            let mut at = self.top();
            for name in World::FOLDER.split('/').skip(1) {
                at = self.child(at, name.as_bytes())?.ok_or(errno::NOENT)?;
            }
        }
        Ok(self.folder(id)?.parent)
    }

    fn set_parent(&mut self, id: NodeId, parent: NodeId) {
        if let NodeKind::Folder(folder) = &mut self[id].kind {
            folder.parent = parent;
        }
    }

    /// The name that a folder has in its parent.
    pub fn name_in(&self, parent: NodeId, id: NodeId) -> Option<&[u8]> {
        let folder = self.folder(parent).ok()?;
        let own = folder.entries.iter().find(|(_, child)| **child == id).map(|(name, _)| name);
        let mounted = || {
            let mut children = folder.under.as_ref()?.children()?.iter();
            children.find(|(_, child)| child.inode == self[id].inode).map(|(name, _)| name)
        };
        own.or_else(mounted).map(Vec::as_slice)
    }

    /// Checks that a node's mode has all of these bits.
    pub fn permits(&self, id: NodeId, bits: u32) -> Call {
        if self[id].mode & bits == bits { Ok(()) } else { Err(errno::ACCES) }
    }

    /// Lets go of every node.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.free.clear();
        self.borrowed.clear();
    }

    /// Makes a node that has no name yet.
    pub fn add(&mut self, kind: NodeKind, now: u64) -> NodeId {
        self.last_inode += 1;
        let node = Node {
            mode: kind.usual_mode(),
            kind,
            inode: self.last_inode,
            links: 0,
            opened: 0,
            accessed: now,
            modified: now,
            mounted: false,
            temporary: false,
        };
        self.bytes += node.stored();
        if let Some(id) = self.free.pop() {
            self.nodes[id] = node;
            return id;
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn folder(&self, id: NodeId) -> Call<&Folder> {
        match &self[id].kind {
            NodeKind::Folder(folder) => Ok(folder),
            _ => Err(errno::NOTDIR),
        }
    }

    /// What a folder holds under `name`, or else what is mounted there.
    pub fn child(&mut self, parent: NodeId, name: &[u8]) -> Call<Option<NodeId>> {
        if let Some(&id) = self.folder(parent)?.entries.get(name) {
            return Ok(Some(id));
        }
        let Some(mounted) = self.mounted_child(parent, name) else { return Ok(None) };
        Ok(Some(self.borrow(&mounted, parent)))
    }

    /// The node that stands for an entry of the read-only tree.
    fn borrow(&mut self, mounted: &Arc<Mounted>, parent: NodeId) -> NodeId {
        if let Some(&id) = self.borrowed.get(&mounted.inode) {
            return id;
        }
        let is_timeless = self.is_steady && !matches!(mounted.kind, MountedKind::Temporary(_));
        let time = if is_timeless { World::DEFAULT_CLOCK * 1_000_000_000 } else { self.began };
        let id = self.add(NodeKind::of_mounted(mounted, parent), time);
        self.last_inode -= u64::from(self.is_steady);
        (self[id].inode, self[id].links, self[id].mounted) = (mounted.inode, 1, true);
        if let MountedKind::Temporary(children) = &mounted.kind {
            (self[id].mounted, self[id].temporary, self[id].mode) = (false, true, 0o1777);
            let work = children.iter().find(|(_, child)| matches!(child.kind, MountedKind::Work));
            if let (Some((name, _)), NodeKind::Folder(folder)) = (work, &mut self[id].kind) {
                folder.entries.insert(name.clone(), ROOT);
                self.set_parent(ROOT, id);
            }
        }
        // The new node's `..` must stay valid even if the guest removes that folder.
        self[parent].opened += 1;
        self.borrowed.insert(mounted.inode, id);
        id
    }

    fn mounted_child(&self, parent: NodeId, name: &[u8]) -> Option<Arc<Mounted>> {
        self.folder(parent).ok()?.under.as_ref()?.children()?.get(name).cloned()
    }

    /// The error for a change to the read-only tree. On Linux such files are someone else's.
    pub fn read_only(&self, on_linux: Fail) -> Fail {
        if self.is_extended() { on_linux } else { errno::ROFS }
    }

    /// Checks that a folder's names can be changed.
    pub fn writable(&self, folder: NodeId) -> Call {
        match &self[folder] {
            Node { mounted: true, .. } => Err(self.read_only(errno::ACCES)),
            Node { links: 0, .. } => Err(errno::NOENT),
            _ => self.permits(folder, permit::WRITE),
        }
    }

    pub fn create(
        &mut self,
        parent: NodeId,
        name: &[u8],
        kind: NodeKind,
        now: u64,
    ) -> Call<NodeId> {
        self.writable(parent)?;
        let id = self.add(kind, now);
        self[id].temporary = self[parent].temporary;
        self.link(parent, name, id, now)?;
        Ok(id)
    }

    /// Gives a node one more name, which must be vacant.
    pub fn link(&mut self, parent: NodeId, name: &[u8], id: NodeId, now: u64) -> Call {
        if self.names >= self.limits.files {
            return Err(Fail::Limit(Limit::Files));
        }
        let more = if self[id].links == 0 { 0 } else { self[id].size() };
        self.reserve(more)?;
        self.names += 1;
        self[id].links += 1;
        self.enter(parent, name, id, now);
        Ok(())
    }

    /// Removes a name, and the node with it unless it has another or is open.
    pub fn unlink(&mut self, parent: NodeId, name: &[u8], now: u64) {
        let Some(id) = self.leave(parent, name, now) else { return };
        self.names -= 1;
        self.bytes -= self[id].stored();
        self[id].links -= 1;
        self.bytes += self[id].stored();
        if let NodeKind::Folder(folder) = &mut self[id].kind {
            (folder.parent, folder.under) = (id, None);
        }
        self.collect(id);
    }

    /// Moves a name to one that is vacant.
    pub fn rename(&mut self, from: (NodeId, &[u8]), to: (NodeId, &[u8]), now: u64) {
        if let Some(id) = self.leave(from.0, from.1, now) {
            self.enter(to.0, to.1, id, now);
        }
    }

    fn enter(&mut self, parent: NodeId, name: &[u8], id: NodeId, now: u64) {
        let under = self.mounted_child(parent, name);
        if let NodeKind::Folder(folder) = &mut self[id].kind {
            (folder.parent, folder.under) = (parent, under);
        }
        if let Some(entries) = self.entries_mut(parent, now) {
            entries.insert(name.to_vec(), id);
        }
    }

    fn leave(&mut self, parent: NodeId, name: &[u8], now: u64) -> Option<NodeId> {
        self.entries_mut(parent, now)?.remove(name)
    }

    fn entries_mut(&mut self, id: NodeId, now: u64) -> Option<&mut BTreeMap<Vec<u8>, NodeId>> {
        self.touched = true;
        self[id].modified = now;
        match &mut self[id].kind {
            NodeKind::Folder(folder) => Some(&mut folder.entries),
            _ => None,
        }
    }

    pub fn close(&mut self, id: NodeId) {
        self[id].opened -= 1;
        self.collect(id);
    }

    fn collect(&mut self, id: NodeId) {
        if self[id].links == 0 && self[id].opened == 0 {
            self.bytes -= self[id].stored();
            self[id].kind = NodeKind::Device(Device::Null);
            self.free.push(id);
        }
    }

    fn reserve(&mut self, more: u64) -> Call {
        let total = self.bytes.checked_add(more).filter(|&total| total <= self.limits.file_bytes);
        self.bytes = total.ok_or(Fail::Limit(Limit::FileBytes))?;
        Ok(())
    }

    /// Sets the size of a regular file, and gives its contents for writing.
    pub fn resize(&mut self, id: NodeId, size: u64, now: u64) -> Call<&mut [u8]> {
        let (before, copies) = (self[id].size(), self[id].links.max(1));
        if !matches!(self[id].kind, NodeKind::File(_)) {
            return Err(errno::INVAL);
        }
        self.reserve(size.saturating_sub(before).saturating_mul(copies))?;
        self.bytes -= before.saturating_sub(size) * copies;
        self.touched = true;
        self[id].modified = now;
        let NodeKind::File(bytes) = &mut self[id].kind else { return Err(errno::INVAL) };
        let room = bytes.try_reserve(size.saturating_sub(before) as usize);
        room.map_err(|_| Fail::Limit(Limit::FileBytes))?;
        bytes.resize(size as usize, 0);
        if size < before {
            // Or a guest could hold any amount of memory in files that it has emptied.
            bytes.shrink_to_fit();
        }
        Ok(bytes)
    }
}

impl Index<NodeId> for Fs {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<NodeId> for Fs {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id]
    }
}
