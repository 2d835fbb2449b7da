//! Follows a path through the tree, with the errors that Linux would choose.

use super::Host;
use super::abi::{Call, errno};
use super::fs::{NodeId, NodeKind, ROOT, permit};
use crate::{RelPath, World};

const MAX_PATH: usize = 4095;
const MAX_LINKS: u32 = 40;
const MAX_MISSING_PATHS: usize = 32;
const FUEL_PER_NAME: u64 = 100;

/// Where a path leads.
pub(super) struct Place {
    /// The folder that holds, or would hold, the last name.
    pub parent: NodeId,
    pub name: Vec<u8>,
    pub node: Option<NodeId>,
    /// The path ended in a slash, and so must be a folder.
    pub slash: bool,
}

impl Place {
    /// Whether the last name is `.` or `..`, which can be neither made nor removed.
    pub fn is_dots(&self) -> bool {
        matches!(self.name.as_slice(), b"." | b"..")
    }
}

/// What to do with a link at the end of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Follow,
    /// Follow it only if a slash comes after it, as `lstat` does.
    Examine,
    /// Follow it unless a slash comes after it, as `open` does when it may create a file.
    Create,
    /// Never follow it: the call is about the name.
    Name,
}

impl Last {
    pub fn from_flags(lookup: u32) -> Self {
        if lookup & 1 == 0 { Self::Examine } else { Self::Follow }
    }
}

/// Whether a native program would look for this among the system's files. Programs try `/etc` and
/// `/usr/local` on the off chance, and seldom find anything.
fn is_of_system(path: &[u8]) -> bool {
    let folders = ["/bin/", "/dev/", "/proc/", "/sbin/", "/sys/", "/usr/"];
    folders.iter().any(|folder| path.starts_with(folder.as_bytes()))
        && !path.starts_with(b"/usr/local/")
}

impl Host {
    /// Refuses what can be neither a path nor the target of a new link.
    pub(super) fn check_path(&self, path: &[u8]) -> Call {
        match path {
            [] => Err(errno::NOENT),
            _ if path.len() > MAX_PATH => Err(errno::NAMETOOLONG),
            _ if path.contains(&0) => Err(errno::INVAL),
            // A plain module's libc has made an absolute path relative to the preopened root by now.
            [b'/', ..] if !self.fs.is_extended() => Err(errno::PERM),
            _ => Ok(()),
        }
    }

    /// Resolves `path` from the folder open as `fd`. Only its last name may be missing.
    pub(super) fn place(&mut self, fd: u32, path: &[u8], last: Last) -> Call<Place> {
        let is_plain = !self.fs.is_extended();
        let is_absolute = !is_plain && path.starts_with(b"/");
        let base = if is_absolute { self.fs.top() } else { self.descriptor(fd)?.node };
        let mut at = base;
        if self.watch.is_on {
            self.watch_node(base);
        }
        self.fs.folder(at)?;
        self.check_path(path)?;
        let mut rest = path.to_vec();
        let (mut start, mut links) = (0, 0);
        loop {
            self.charge(FUEL_PER_NAME)?;
            let end = memchr::memchr(b'/', &rest[start..]).map_or(rest.len(), |len| start + len);
            let next = end + rest[end..].iter().take_while(|&&byte| byte == b'/').count();
            let (name, is_last, slash) = (&rest[start..end], next == rest.len(), next > end);
            self.fs.folder(at)?;
            self.fs.permits(at, permit::SEARCH)?;
            let node = match name {
                b"" | b"." => Some(at),
                // In WASI no path leads above the folder from which it starts.
                b".." if is_plain && (at == base || at == ROOT) => return Err(errno::PERM),
                b".." => Some(self.fs.parent(at)?),
                _ if name.len() > RelPath::MAX_NAME => return Err(errno::NAMETOOLONG),
                // `dev` and `/dev` reach us alike, and a native program has no `dev` beside it.
                b"dev" if is_last && at == ROOT => self.fs.folder(at)?.entries.get(name).copied(),
                b"tmp" if is_last && at == ROOT => {
                    self.fs.child(at, name)?.filter(|&id| !self.is_unused_temporary(id))
                }
                _ => self.fs.child(at, name)?,
            };
            if let Some(id) = node.filter(|_| self.watch.is_on) {
                self.watch_node(id);
            }
            let follow = match last {
                _ if !is_last => true,
                Last::Follow => true,
                Last::Examine => slash,
                Last::Create => !slash,
                Last::Name => false,
            };
            match node.map(|id| (id, &self.fs[id].kind)) {
                Some((_, NodeKind::Link(target))) if follow => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(errno::LOOP);
                    }
                    (rest, start) = ([target, &rest[end..]].concat(), 0);
                    if rest.starts_with(b"/") {
                        at = self.fs.top();
                    }
                    self.charge(rest.len() as u64)?;
                }
                _ if is_last => {
                    let name = if name.is_empty() { b"." } else { name }.to_vec();
                    return Ok(Place { parent: at, name, node, slash });
                }
                Some((id, _)) => (at, start) = (id, next),
                None => return Err(errno::NOENT),
            }
        }
    }

    /// Whether a node is `/tmp` and empty. A plain module then takes it that no `tmp` lies beside it.
    fn is_unused_temporary(&self, id: NodeId) -> bool {
        self.fs[id].temporary && self.fs.folder(id).is_ok_and(|folder| folder.entries.is_empty())
    }

    /// Resolves a path that must exist, and notes it if it does not.
    pub(super) fn existing(&mut self, fd: u32, path: &[u8], last: Last) -> Call<(Place, NodeId)> {
        let found = self.place(fd, path, last).and_then(|place| match place.node {
            None => Err(errno::NOENT),
            Some(id) if place.slash && !self.fs[id].is_folder() => Err(errno::NOTDIR),
            Some(id) => Ok((place, id)),
        });
        self.usage.missed_system |= matches!(found, Err(errno::NOENT)) && is_of_system(path);
        if matches!(found, Err(errno::NOENT))
            && self.missing_paths.len() < MAX_MISSING_PATHS
            && let Some(path) = self.within_working_folder(fd, path)
            && !self.missing_paths.iter().any(|known| known == path.as_bytes())
        {
            self.missing_paths.push(path.as_bytes().to_vec());
        }
        found
    }

    fn within_working_folder(&mut self, fd: u32, path: &[u8]) -> Option<RelPath> {
        let inside = match path.strip_prefix(World::FOLDER.as_bytes()) {
            Some(rest) => rest.strip_prefix(b"/")?,
            None => (self.descriptor(fd).ok()?.node == ROOT).then_some(path)?,
        };
        RelPath::new(inside).ok()
    }

    /// Resolves a path at which something is about to be made.
    pub(super) fn vacant(&mut self, fd: u32, path: &[u8]) -> Call<Place> {
        let place = self.place(fd, path, Last::Name)?;
        if self.occupant(&place).is_some() {
            return Err(errno::EXIST);
        }
        self.fs.writable(place.parent)?;
        Ok(place)
    }

    /// What stands in the way at a place. The working folder may cover a mounted folder.
    pub(super) fn occupant(&self, place: &Place) -> Option<NodeId> {
        let covered = |id: NodeId| {
            self.fs[id].mounted && self.fs[id].is_folder() && !self.fs[place.parent].mounted
        };
        place.node.filter(|&id| !covered(id))
    }
}
