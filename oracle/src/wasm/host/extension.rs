//! The calls that we add to WASI, with which a module behaves as a program for Linux does.
//!
//! Importing any of them also changes what WASI's own calls do, as `docs/host.md` lists. The callers
//! are in `crates/programs/src/catalogue/shim`.

use super::Host;
use super::abi::{Call, Fail, Guest, Span, errno, filetype};
use super::descriptors::CURRENT_FOLDER;
use super::devices::Form;
use super::fs::{NodeId, ROOT, permit};
use super::resolve::Last;
use crate::{Attributes, World};

/// What looking through a folder costs, for each name in it.
const FUEL_PER_ENTRY: u64 = 2;

impl Host {
    pub fn fd_chmod(&mut self, _: &mut Guest, fd: u32, mode: u32) -> Call {
        let node = self.descriptor(fd)?.node;
        self.chmod(node, mode)
    }

    pub fn path_chmod(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        lookup: u32,
        path: Span,
        mode: u32,
    ) -> Call {
        let (_, id) = self.existing(fd, guest.bytes(path)?, Last::from_flags(lookup))?;
        self.chmod(id, mode)
    }

    fn chmod(&mut self, id: NodeId, mode: u32) -> Call {
        if self.fs[id].mounted {
            return Err(self.fs.read_only(errno::PERM));
        }
        if self.filetype(id) == filetype::SYMBOLIC_LINK {
            return Err(errno::NOTSUP);
        }
        self.fs[id].mode = mode & Attributes::MODE_BITS;
        self.fs.touched = true;
        Ok(())
    }

    /// Sets the umask, and gives the one before.
    pub fn umask(&mut self, guest: &mut Guest, mask: u32, out: u32) -> Call {
        guest.put_u32(out, std::mem::replace(&mut self.umask, mask & 0o777))
    }

    /// Gives the next `path_open` or `path_create_directory` the mode that WASI has no room for.
    pub fn next_mode(&mut self, _: &mut Guest, mode: u32) -> Call {
        self.next_mode = Some(mode & Attributes::MODE_BITS);
        Ok(())
    }

    /// The mode for what the present call may create, which is `usual` before the umask by default.
    pub(super) fn take_mode(&mut self, usual: u32) -> u32 {
        self.next_mode.take().unwrap_or(usual) & !self.umask
    }

    /// A node's type and permissions, as Linux's `st_mode` has them.
    pub(super) fn linux_mode(&self, id: NodeId) -> u32 {
        let mode = self.fs[id].mode;
        match (self.form(id), self.filetype(id)) {
            (Some(Form::Pipe), _) => 0o010_600,
            (Some(Form::Terminal), _) => 0o020_620,
            (Some(Form::Character), _) => 0o020_666,
            (Some(Form::File), _) => 0o100_444,
            (None, filetype::DIRECTORY) => 0o040_000 | mode,
            (None, filetype::SYMBOLIC_LINK) => 0o120_000 | mode,
            (None, _) => 0o100_000 | mode,
        }
    }

    /// A node's count of links, which on Linux takes in a folder's `.` and each `..` that leads to it.
    pub(super) fn linux_links(&mut self, id: NodeId) -> Call<u64> {
        let links = self.fs[id].links;
        let Some(folder) = self.fs.folder(id).ok().filter(|_| links > 0) else { return Ok(links) };
        let below = folder.entries.values().filter(|&&child| self.fs[child].is_folder()).count();
        self.charge(folder.entries.len() as u64 * FUEL_PER_ENTRY)?;
        Ok(2 + below as u64)
    }

    /// Opens another folder as the current one.
    pub fn path_chdir(&mut self, guest: &mut Guest, fd: u32, path: Span) -> Call {
        let (_, id) = self.existing(fd, guest.bytes(path)?, Last::Follow)?;
        self.fs.folder(id)?;
        self.fs.permits(id, permit::SEARCH)?;
        let current = self.descriptor(CURRENT_FOLDER)?;
        let before = std::mem::replace(&mut current.node, id);
        current.listed = None;
        self.fs[id].opened += 1;
        self.fs.close(before);
        Ok(())
    }

    /// Gives the current folder's path, which has no links in it, and its length.
    pub fn getcwd(&mut self, guest: &mut Guest, (buffer, room): Span, out: u32) -> Call {
        let mut at = self.descriptor(CURRENT_FOLDER)?.node;
        let mut names = Vec::new();
        while at != ROOT && !self.fs.is_top(at) {
            let parent = self.fs.folder(at)?.parent;
            let neighbours = self.fs.folder(parent)?.entries.len() as u64;
            let name = self.fs.name_in(parent, at).ok_or(errno::NOENT)?.to_vec();
            self.charge(neighbours * FUEL_PER_ENTRY + name.len() as u64)?;
            names.push(name);
            at = parent;
        }
        names.extend((at == ROOT).then(|| World::FOLDER.as_bytes()[1..].to_vec()));
        names.reverse();
        let path = [b"/".as_slice(), &names.join(&b'/')].concat();
        if path.len() > room as usize {
            return Err(errno::RANGE);
        }
        guest.put(buffer, &path)?;
        guest.put_u32(out, path.len() as u32)
    }

    /// Gives a terminal's rows and then its columns, in 16 bits each.
    pub fn fd_terminal_size(&mut self, guest: &mut Guest, fd: u32, out: u32) -> Call {
        let node = self.descriptor(fd)?.node;
        if self.form(node) != Some(Form::Terminal) {
            return Err(errno::NOTTY);
        }
        let size = self.streams.terminal_size();
        guest.put_u32(out, u32::from(size.columns) << 16 | u32::from(size.rows))
    }

    /// Ends the run as the signal with this number on Linux would.
    pub fn proc_die(&mut self, _: &mut Guest, signal: u32) -> Call {
        Err(if (1..=64).contains(&signal) { Fail::Signal(signal as u8) } else { errno::INVAL })
    }

    /// Random bytes for a runtime's own use, which leave those of `random_get` where they are.
    pub fn random_seed_get(&mut self, guest: &mut Guest, buffer: Span) -> Call {
        let buffer = guest.bytes_mut(buffer)?;
        self.usage.random = true;
        self.charge(buffer.len() as u64)?;
        self.runtime_random.fill(buffer);
        Ok(())
    }
}
