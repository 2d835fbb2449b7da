//! The table of open files, and the calls that ask about or alter one without moving data.

use super::Host;
use super::abi::{Call, Guest, Span, errno, rights};
use super::devices::{Device, Form};
use super::fs::{NodeId, NodeKind, ROOT};

/// Linux's usual soft limit.
const MAX_DESCRIPTORS: usize = 1024;

/// The only preopened folder. With a second, Go would send `/devices.txt` to `/dev`.
const PREOPEN_NAME: &[u8] = b"/";

/// Its number. An extended module can put another folder there.
pub(super) const CURRENT_FOLDER: u32 = 3;

/// Above the inodes of the working folder, and below those of mounts.
const STEADY_INODES: u64 = 1 << 47;

const APPEND: u16 = 1;
const NONBLOCK: u16 = 4;
const ALL_FLAGS: u16 = 31;

pub(super) struct Descriptor {
    pub node: NodeId,
    pub read: bool,
    pub write: bool,
    pub position: u64,
    /// The cookie and name at which a listing stopped, so that it survives changes to the folder.
    pub listed: Option<(u64, Vec<u8>)>,
    pub flags: u16,
    pub preopened: bool,
}

impl Descriptor {
    pub fn new(node: NodeId, read: bool, write: bool, flags: u16) -> Self {
        let flags = flags & ALL_FLAGS;
        Self { node, read, write, position: 0, listed: None, flags, preopened: false }
    }

    pub fn appends(&self) -> bool {
        self.flags & APPEND != 0
    }
}

/// Times of access and of modification as a guest gives them, with flags that say which to set.
pub(crate) type NewTimes = (u64, u64, u32);

/// New times of access and of modification, where they are to change.
type Times = [Option<u64>; 2];

impl Host {
    /// Opens the three standard streams and the working folder.
    pub(super) fn open_standard(&mut self) {
        self.descriptors.clear();
        for (fd, device) in (0..).zip([Device::Stdin, Device::Stdout, Device::Stderr]) {
            let node = self.fs.add(NodeKind::Device(device), self.now);
            self.fs[node].links = 1;
            if self.fs.is_steady {
                self.fs[node].inode = STEADY_INODES + u64::from(fd);
            }
            self.install(fd, Descriptor::new(node, fd == 0, fd != 0, 0));
        }
        let folder = Descriptor { preopened: true, ..Descriptor::new(ROOT, true, false, 0) };
        self.install(CURRENT_FOLDER, folder);
    }

    pub(super) fn descriptor(&mut self, fd: u32) -> Call<&mut Descriptor> {
        self.descriptors.get_mut(fd as usize).and_then(Option::as_mut).ok_or(errno::BADF)
    }

    /// The lowest number that is free, as POSIX has it.
    pub(super) fn vacant_descriptor(&self) -> Call<u32> {
        let free = self.descriptors.iter().position(Option::is_none);
        let number = free.unwrap_or(self.descriptors.len());
        if number < MAX_DESCRIPTORS { Ok(number as u32) } else { Err(errno::MFILE) }
    }

    pub(super) fn install(&mut self, fd: u32, descriptor: Descriptor) {
        self.fs[descriptor.node].opened += 1;
        match self.descriptors.get_mut(fd as usize) {
            Some(slot) => *slot = Some(descriptor),
            None => self.descriptors.push(Some(descriptor)),
        }
    }

    pub fn fd_close(&mut self, _: &mut Guest, fd: u32) -> Call {
        let node = self.descriptor(fd)?.node;
        self.descriptors[fd as usize] = None;
        self.fs.close(node);
        Ok(())
    }

    pub fn fd_renumber(&mut self, guest: &mut Guest, from: u32, to: u32) -> Call {
        self.descriptor(from)?;
        if from != to {
            self.fd_close(guest, to)?;
            self.descriptors.swap(from as usize, to as usize);
        }
        Ok(())
    }

    pub fn fd_prestat_get(&mut self, guest: &mut Guest, fd: u32, out: u32) -> Call {
        if !self.descriptor(fd)?.preopened {
            return Err(errno::BADF);
        }
        guest.put_u64(out, (PREOPEN_NAME.len() as u64) << 32)
    }

    pub fn fd_prestat_dir_name(&mut self, guest: &mut Guest, fd: u32, (out, room): Span) -> Call {
        if !self.descriptor(fd)?.preopened {
            return Err(errno::BADF);
        }
        if (room as usize) < PREOPEN_NAME.len() {
            return Err(errno::NAMETOOLONG);
        }
        guest.put(out, PREOPEN_NAME)
    }

    pub fn fd_fdstat_get(&mut self, guest: &mut Guest, fd: u32, out: u32) -> Call {
        let &mut Descriptor { node, read, write, flags, .. } = self.descriptor(fd)?;
        let denied = if read { 0 } else { rights::READ } | if write { 0 } else { rights::WRITE };
        let (base, inherited) = match self.form(node) {
            _ if self.fs[node].is_folder() => (rights::FOLDER, rights::FOLDER | rights::FILE),
            Some(Form::Pipe | Form::Terminal) => {
                (rights::FILE & !(denied | rights::SEEK | rights::TELL), 0)
            }
            // `/dev/null` can seek, or libc would take it for a terminal.
            _ => (rights::FILE & !denied, 0),
        };
        guest.put_words(
            out,
            &[u64::from(self.filetype(node)) | u64::from(flags) << 16, base, inherited],
        )
    }

    pub fn fd_fdstat_set_flags(&mut self, _: &mut Guest, fd: u32, flags: u32) -> Call {
        // Like `fcntl`, this ignores the flags that cannot change.
        let descriptor = self.descriptor(fd)?;
        let changeable = APPEND | NONBLOCK;
        descriptor.flags = descriptor.flags & !changeable | flags as u16 & changeable;
        Ok(())
    }

    /// WASI has withdrawn rights, and wasmtime answers the same.
    pub fn fd_fdstat_set_rights(&mut self, _: &mut Guest, fd: u32, _: u64, _: u64) -> Call {
        self.descriptor(fd)?;
        Err(errno::NOTSUP)
    }

    pub fn fd_filestat_get(&mut self, guest: &mut Guest, fd: u32, out: u32) -> Call {
        let node = self.descriptor(fd)?.node;
        self.put_filestat(guest, node, out)
    }

    pub(super) fn put_filestat(&mut self, guest: &mut Guest, id: NodeId, out: u32) -> Call {
        let links = if self.fs.is_extended() { self.linux_links(id)? } else { self.fs[id].links };
        let node = &self.fs[id];
        // A file's times come from the clock, so whoever sees them has read it. A device has none.
        let timed = matches!(self.form(id), None | Some(Form::File));
        self.usage.clock |= timed;
        let [accessed, modified] = if timed { [node.accessed, node.modified] } else { [0; 2] };
        let device = 1 + u64::from(node.mounted) + 2 * u64::from(node.temporary);
        // An extended module finds the mode in the padding after the type.
        let mode = if self.fs.is_extended() { self.linux_mode(id) } else { 0 };
        let kind = u64::from(self.filetype(id)) | u64::from(mode) << 32;
        let fields = [device, node.inode, kind, links, self.size(id), accessed, modified, modified];
        guest.put_words(out, &fields)
    }

    pub fn fd_filestat_set_times(&mut self, _: &mut Guest, fd: u32, new: NewTimes) -> Call {
        let times = self.chosen_times(new)?;
        let node = self.descriptor(fd)?.node;
        self.set_times(node, times)
    }

    pub(super) fn chosen_times(&self, (accessed, modified, which): NewTimes) -> Call<Times> {
        let choose = |given, bits| match bits & 3 {
            0 => Ok(None),
            1 => Ok(Some(given)),
            2 => Ok(Some(self.now)),
            _ => Err(errno::INVAL),
        };
        Ok([choose(accessed, which)?, choose(modified, which >> 2)?])
    }

    pub(super) fn set_times(&mut self, id: NodeId, [accessed, modified]: Times) -> Call {
        if self.fs[id].mounted {
            return Err(self.fs.read_only(errno::PERM));
        }
        let node = &mut self.fs[id];
        node.accessed = accessed.unwrap_or(node.accessed);
        node.modified = modified.unwrap_or(node.modified);
        Ok(())
    }

    pub fn fd_advise(&mut self, _: &mut Guest, fd: u32, _: u64, _: u64, advice: u32) -> Call {
        self.seekable(fd)?;
        if advice <= 5 { Ok(()) } else { Err(errno::INVAL) }
    }

    pub fn fd_sync(&mut self, _: &mut Guest, fd: u32) -> Call {
        let node = self.descriptor(fd)?.node;
        if matches!(self.form(node), None | Some(Form::File)) { Ok(()) } else { Err(errno::INVAL) }
    }

    pub fn fd_datasync(&mut self, guest: &mut Guest, fd: u32) -> Call {
        self.fd_sync(guest, fd)
    }

    /// The node behind a descriptor that is neither a pipe nor a terminal.
    pub(super) fn seekable(&mut self, fd: u32) -> Call<NodeId> {
        let node = self.descriptor(fd)?.node;
        match self.form(node) {
            Some(Form::Pipe | Form::Terminal) => Err(errno::SPIPE),
            _ => Ok(node),
        }
    }
}
