//! The calls that read, write, seek and resize.

use super::Host;
use super::abi::{Call, Guest, Span, errno};
use super::descriptors::Descriptor;
use super::devices::{Device, Form};
use super::fs::{NodeId, NodeKind};
use crate::Source;

/// Linux's `IOV_MAX`.
const MAX_BUFFERS: u32 = 1024;
const FUEL_PER_BUFFER: u64 = 10;
const MAX_OFFSET: u64 = i64::MAX as u64;

impl Host {
    pub fn fd_read(&mut self, guest: &mut Guest, fd: u32, vector: Span, out: u32) -> Call {
        let position = self.descriptor(fd)?.position;
        let read = self.read(guest, fd, vector, position)?;
        self.descriptor(fd)?.position += u64::from(read);
        guest.put_u32(out, read)
    }

    pub fn fd_pread(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        vector: Span,
        at: u64,
        out: u32,
    ) -> Call {
        self.seekable(fd)?;
        let read = self.read(guest, fd, vector, at)?;
        guest.put_u32(out, read)
    }

    fn read(&mut self, guest: &mut Guest, fd: u32, (vector, count): Span, at: u64) -> Call<u32> {
        let &mut Descriptor { node, read: true, .. } = self.descriptor(fd)? else {
            return Err(errno::BADF);
        };
        self.begin_transfer(count, at)?;
        let from_stdin = matches!(self.fs[node].kind, NodeKind::Device(Device::Stdin));
        let (contents, at): (&[u8], u64) = match &self.fs[node].kind {
            NodeKind::File(bytes) => (bytes, at),
            NodeKind::MountedFile(file) => (file.contents()?, at),
            NodeKind::Device(Device::Stdin) => match self.streams.stdin {
                Source::File => (&self.stdin, at),
                Source::Pipe => (&self.stdin, self.stdin_position as u64),
                // A terminal hands over one line at a time.
                Source::Terminal => {
                    let rest = &self.stdin[self.stdin_position..];
                    (rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default(), 0)
                }
            },
            &NodeKind::Device(device @ (Device::Zero | Device::Full | Device::Random)) => {
                return self.read_endless(guest, device, (vector, count));
            }
            NodeKind::Device(_) => (&[], 0),
            NodeKind::Folder(_) | NodeKind::Link(_) => return Err(errno::ISDIR),
        };
        let mut rest = &contents[at.min(contents.len() as u64) as usize..];
        let mut total = 0;
        for index in 0..count {
            let buffer = guest.bytes_mut(guest.buffer(vector, index)?)?;
            let len = rest.len().min(buffer.len()).min((u32::MAX - total) as usize);
            buffer[..len].copy_from_slice(&rest[..len]);
            rest = &rest[len..];
            total += len as u32;
        }
        if from_stdin {
            self.read_stdin = true;
            self.stdin_position = self.stdin_position.saturating_add(total as usize);
        }
        self.charge_bytes(total.into())?;
        Ok(total)
    }

    fn read_endless(&mut self, guest: &mut Guest, device: Device, vector: Span) -> Call<u32> {
        (0..vector.1).try_fold(0, |total: u32, index| {
            let buffer @ (_, len) = guest.buffer(vector.0, index)?;
            self.generate(device, guest.bytes_mut(buffer)?)?;
            total.checked_add(len).ok_or(errno::INVAL)
        })
    }

    pub fn fd_write(&mut self, guest: &mut Guest, fd: u32, vector: Span, out: u32) -> Call {
        let position = self.descriptor(fd)?.position;
        let (written, end) = self.write(guest, fd, vector, position)?;
        if written > 0 {
            self.descriptor(fd)?.position = end;
        }
        guest.put_u32(out, written)
    }

    pub fn fd_pwrite(
        &mut self,
        guest: &mut Guest,
        fd: u32,
        vector: Span,
        at: u64,
        out: u32,
    ) -> Call {
        self.seekable(fd)?;
        let (written, _) = self.write(guest, fd, vector, at)?;
        guest.put_u32(out, written)
    }

    /// Gives the number of bytes written, and the offset after the last.
    fn write(
        &mut self,
        guest: &Guest,
        fd: u32,
        (vector, count): Span,
        at: u64,
    ) -> Call<(u32, u64)> {
        let descriptor = self.descriptor(fd)?;
        let (node, appends) = (descriptor.node, descriptor.appends());
        if !descriptor.write {
            return Err(errno::BADF);
        }
        self.begin_transfer(count, at)?;
        // As on Linux, appending wins even over the offset of `pwrite`.
        let mut at = if appends { self.fs[node].size() } else { at };
        let mut total: u32 = 0;
        for index in 0..count {
            let buffer @ (_, len) = guest.buffer(vector, index)?;
            let bytes = guest.bytes(buffer)?;
            total = total.checked_add(len).ok_or(errno::INVAL)?;
            self.charge_bytes(len.into())?;
            match self.fs[node].kind {
                _ if len == 0 => {}
                NodeKind::Device(device) => self.write_device(device, bytes)?,
                _ => {
                    let end = at + u64::from(len);
                    let contents = self.resize(node, end.max(self.fs[node].size()))?;
                    contents[at as usize..end as usize].copy_from_slice(bytes);
                    at = end;
                }
            }
        }
        Ok((total, at))
    }

    fn begin_transfer(&mut self, buffers: u32, offset: u64) -> Call {
        if buffers > MAX_BUFFERS || offset > MAX_OFFSET {
            return Err(errno::INVAL);
        }
        self.charge(u64::from(buffers) * FUEL_PER_BUFFER)
    }

    /// Resizes a file, at a price for the bytes that it gains or that may have to move.
    fn resize(&mut self, node: NodeId, size: u64) -> Call<&mut [u8]> {
        if size > MAX_OFFSET {
            return Err(errno::FBIG);
        }
        let before = self.fs[node].size();
        // A size past the quota must end at that limit, and not run out of fuel first.
        if size <= self.limits.file_bytes {
            self.charge(if size < before { size / 8 } else { size - before })?;
        }
        self.fs.resize(node, size, self.now)
    }

    pub fn fd_filestat_set_size(&mut self, _: &mut Guest, fd: u32, size: u64) -> Call {
        match *self.descriptor(fd)? {
            Descriptor { node, write: true, .. } if size <= MAX_OFFSET => {
                self.resize(node, size).map(drop)
            }
            _ => Err(errno::INVAL),
        }
    }

    pub fn fd_allocate(&mut self, _: &mut Guest, fd: u32, offset: u64, len: u64) -> Call {
        let writes = self.descriptor(fd)?.write;
        if len == 0 || offset.max(len) > MAX_OFFSET {
            return Err(errno::INVAL);
        }
        if !writes {
            return Err(errno::BADF);
        }
        let node = self.seekable(fd)?;
        self.resize(node, self.fs[node].size().max(offset + len)).map(drop)
    }

    pub fn fd_seek(&mut self, guest: &mut Guest, fd: u32, by: u64, whence: u32, out: u32) -> Call {
        let node = self.seekable(fd)?;
        let base = match whence {
            _ if self.fs[node].is_folder() => return Err(errno::ISDIR),
            0 => 0,
            1 => self.descriptor(fd)?.position,
            2 => self.size(node),
            _ => return Err(errno::INVAL),
        };
        let position = match self.form(node) {
            Some(Form::Character) => Some(0),
            _ => base.checked_add_signed(by as i64).filter(|&to| to <= MAX_OFFSET),
        };
        let position = position.ok_or(errno::INVAL)?;
        self.descriptor(fd)?.position = position;
        guest.put_u64(out, position)
    }

    pub fn fd_tell(&mut self, guest: &mut Guest, fd: u32, out: u32) -> Call {
        self.fd_seek(guest, fd, 0, 1, out)
    }
}
