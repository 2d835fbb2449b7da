//! The calls that take a path.

use super::Host;
use super::abi::{Call, Guest, Span, errno, rights};
use super::descriptors::{Descriptor, NewTimes};
use super::devices::{Device, Form};
use super::fs::{NodeId, NodeKind, ROOT, permit};
use super::resolve::{Last, Place};

const CREATE: u32 = 1;
const DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

impl Host {
    #[allow(clippy::too_many_arguments, reason = "the signature is WASI's")]
    pub fn path_open(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: Span,
        how: u32,
        wanted: u64,
        _inherited: u64,
        flags: u32,
        out: u32,
    ) -> Call {
        let (path, mode) = (guest.bytes(path)?, self.take_mode(0o666));
        let number = self.vacant_descriptor()?;
        let (node, is_new) = match how & (CREATE | DIRECTORY) {
            0 | DIRECTORY => (self.existing(fd, path, Last::from_flags(lookup))?.1, false),
            CREATE => self.open_or_create(fd, path, lookup, how & EXCLUSIVE != 0)?,
            _ => return Err(errno::INVAL),
        };
        let write = wanted & rights::WRITE != 0;
        let read = wanted & rights::READ != 0 || !write;
        let changes = write || how & TRUNCATE != 0;
        match self.fs[node].kind {
            NodeKind::Folder(_) if changes => return Err(errno::ISDIR),
            NodeKind::Folder(_) => {}
            _ if how & DIRECTORY != 0 => return Err(errno::NOTDIR),
            NodeKind::Link(_) => return Err(errno::LOOP),
            NodeKind::MountedFile(_) if changes => return Err(self.fs.read_only(errno::ACCES)),
            _ if changes && self.form(node) == Some(Form::File) => return Err(errno::ACCES),
            _ => {}
        }
        // A folder that is opened only to start paths from needs no permission.
        let looks =
            read && (wanted & (rights::READ | rights::LIST) != 0 || !self.fs[node].is_folder());
        let needed = if looks { permit::READ } else { 0 } | if changes { permit::WRITE } else { 0 };
        self.fs.permits(node, needed)?;
        if is_new {
            self.fs[node].mode = mode;
        }
        if how & TRUNCATE != 0 && matches!(self.fs[node].kind, NodeKind::File(_)) {
            self.fs.resize(node, 0, self.now)?;
        }
        // Each standard stream is one end of a pipe, whatever was asked for.
        let (read, write) = match self.fs[node].kind {
            NodeKind::Device(Device::Stdout | Device::Stderr) => (false, write),
            _ => (read, write),
        };
        self.install(number, Descriptor::new(node, read, write, flags as u16));
        guest.put_u32(out, number)
    }

    /// Gives the file, and whether it is new.
    fn open_or_create(
        &mut self,
        fd: u32,
        path: &[u8],
        lookup: u32,
        only: bool,
    ) -> Call<(NodeId, bool)> {
        let last = if only || lookup & 1 == 0 { Last::Name } else { Last::Create };
        let place = self.place(fd, path, last)?;
        match self.occupant(&place) {
            _ if place.slash && !place.is_dots() => Err(errno::ISDIR),
            Some(_) if only => Err(errno::EXIST),
            Some(id) if self.fs[id].is_folder() => Err(errno::ISDIR),
            Some(id) => Ok((id, false)),
            None => {
                let file = NodeKind::File(Vec::new());
                Ok((self.fs.create(place.parent, &place.name, file, self.now)?, true))
            }
        }
    }

    pub fn path_create_directory(&mut self, guest: &mut Guest, fd: u32, path: Span) -> Call {
        let mode = self.take_mode(0o777);
        let path = guest.bytes(path)?;
        self.usage.missed_system |=
            path.strip_suffix(b"/").unwrap_or(path) == crate::World::NO_HOME.as_bytes();
        let place = self.vacant(fd, path)?;
        let id = self.fs.create(place.parent, &place.name, NodeKind::empty_folder(), self.now)?;
        self.fs[id].mode = mode;
        Ok(())
    }

    /// Checks that the name of the node `id` can be taken out of its folder.
    fn removable(&self, place: &Place, id: NodeId) -> Call {
        if id == ROOT {
            return Err(errno::BUSY);
        }
        // `/tmp` is writable, but its name is not.
        if self.fs.folder(place.parent)?.entries.get(&place.name) != Some(&id) {
            return Err(self.fs.read_only(errno::ACCES));
        }
        self.fs.writable(place.parent)
    }

    pub fn path_remove_directory(&mut self, guest: &mut Guest, fd: u32, path: Span) -> Call {
        let (place, id) = self.existing(fd, guest.bytes(path)?, Last::Name)?;
        match place.name.as_slice() {
            b"." => Err(errno::INVAL),
            b".." => Err(errno::NOTEMPTY),
            name => {
                self.removable(&place, id)?;
                if !self.fs.folder(id)?.entries.is_empty() {
                    return Err(errno::NOTEMPTY);
                }
                self.fs.unlink(place.parent, name, self.now);
                Ok(())
            }
        }
    }

    pub fn path_unlink_file(&mut self, guest: &mut Guest, fd: u32, path: Span) -> Call {
        let (place, id) = self.existing(fd, guest.bytes(path)?, Last::Name)?;
        if !place.is_dots() {
            self.fs.permits(place.parent, permit::WRITE)?;
        }
        if self.fs[id].is_folder() {
            return Err(errno::ISDIR);
        }
        self.removable(&place, id)?;
        self.fs.unlink(place.parent, &place.name, self.now);
        Ok(())
    }

    pub fn path_rename(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        from: Span,
        to_fd: u32,
        to: Span,
    ) -> Call {
        let from = self.place(fd, guest.bytes(from)?, Last::Name)?;
        let to = self.place(to_fd, guest.bytes(to)?, Last::Name)?;
        if from.is_dots() || to.is_dots() {
            return Err(errno::BUSY);
        }
        let id = from.node.ok_or(errno::NOENT)?;
        let replaced = self.occupant(&to);
        self.removable(&from, id)?;
        replaced.map_or_else(|| self.fs.writable(to.parent), |other| self.removable(&to, other))?;
        if self.fs[from.parent].temporary != self.fs[to.parent].temporary {
            return Err(errno::XDEV);
        }
        let is_folder = self.fs[id].is_folder();
        // Moving a folder changes its `..`.
        if is_folder && from.parent != to.parent {
            self.fs.permits(id, permit::WRITE)?;
        }
        if !is_folder && (from.slash || to.slash) {
            return Err(errno::NOTDIR);
        }
        if is_folder && self.lies_within(to.parent, id)? {
            return Err(errno::INVAL);
        }
        match replaced {
            None => {}
            Some(other) if other == id => return Ok(()),
            Some(other) if self.lies_within(from.parent, other)? => return Err(errno::NOTEMPTY),
            Some(other) if !is_folder && self.fs[other].is_folder() => return Err(errno::ISDIR),
            Some(other) if is_folder && !self.fs.folder(other)?.entries.is_empty() => {
                return Err(errno::NOTEMPTY);
            }
            Some(_) => self.fs.unlink(to.parent, &to.name, self.now),
        }
        self.fs.rename((from.parent, &from.name), (to.parent, &to.name), self.now);
        Ok(())
    }

    /// Whether the folder `inner`, which has a name, is `outer` or lies below it.
    fn lies_within(&mut self, mut inner: NodeId, outer: NodeId) -> Call<bool> {
        while inner != outer && inner != ROOT && !self.fs.is_top(inner) {
            self.charge(10)?;
            inner = self.fs.folder(inner)?.parent;
        }
        Ok(inner == outer)
    }

    pub fn path_link(
        &mut self,
        guest: &mut Guest,
        from_fd: u32,
        lookup: u32,
        from: Span,
        to_fd: u32,
        to: Span,
    ) -> Call {
        // The conformance suite demands this refusal, although Linux would follow the link.
        if lookup & 1 != 0 && !self.fs.is_extended() {
            return Err(errno::INVAL);
        }
        let (_, id) = self.existing(from_fd, guest.bytes(from)?, Last::from_flags(lookup))?;
        let to = self.vacant(to_fd, guest.bytes(to)?)?;
        match &self.fs[id] {
            _ if to.slash => Err(errno::NOENT),
            node if node.mounted || node.temporary != self.fs[to.parent].temporary => {
                Err(errno::XDEV)
            }
            node if node.is_folder() => Err(errno::PERM),
            _ => self.fs.link(to.parent, &to.name, id, self.now),
        }
    }

    pub fn path_symlink(&mut self, guest: &mut Guest, target: Span, fd: u32, path: Span) -> Call {
        let target = guest.bytes(target)?;
        self.check_path(target)?;
        let place = self.vacant(fd, guest.bytes(path)?)?;
        if place.slash {
            return Err(errno::NOENT);
        }
        self.fs
            .create(place.parent, &place.name, NodeKind::Link(target.to_vec()), self.now)
            .map(drop)
    }

    pub fn path_readlink(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        path: Span,
        (buffer, room): Span,
        out: u32,
    ) -> Call {
        let (_, id) = self.existing(fd, guest.bytes(path)?, Last::Examine)?;
        let NodeKind::Link(target) = &self.fs[id].kind else { return Err(errno::INVAL) };
        let shown = &target[..target.len().min(room as usize)];
        guest.put(buffer, shown)?;
        guest.put_u32(out, shown.len() as u32)
    }

    pub fn path_filestat_get(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: Span,
        out: u32,
    ) -> Call {
        let (_, id) = self.existing(fd, guest.bytes(path)?, Last::from_flags(lookup))?;
        self.put_filestat(guest, id, out)
    }

    pub fn path_filestat_set_times(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: Span,
        new: NewTimes,
    ) -> Call {
        let times = self.chosen_times(new)?;
        let (_, id) = self.existing(fd, guest.bytes(path)?, Last::from_flags(lookup))?;
        self.set_times(id, times)
    }
}
