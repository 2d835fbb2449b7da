//! Arguments, environment, randomness, exit, and the calls for what the sandbox lacks.

use super::Host;
use super::abi::{Call, Fail, Guest, Span, errno};

/// Strings as a C program gets them: end to end, each closed by a NUL.
#[derive(Default)]
pub(super) struct Strings {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

impl Strings {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    /// Adds the string that these parts make up.
    pub fn push(&mut self, parts: &[&[u8]]) {
        self.starts.push(self.bytes.len() as u32);
        for part in parts {
            self.bytes.extend_from_slice(part);
        }
        self.bytes.push(0);
    }

    fn put_sizes(&self, guest: &mut Guest, count: u32, size: u32) -> Call {
        guest.put_u32(count, self.starts.len() as u32)?;
        guest.put_u32(size, self.bytes.len() as u32)
    }

    fn put(&self, guest: &mut Guest, pointers: u32, buffer: u32) -> Call {
        guest.put(buffer, &self.bytes)?;
        let pointers = guest.bytes_mut((pointers, self.starts.len() as u32 * 4))?;
        for (pointer, start) in pointers.chunks_exact_mut(4).zip(&self.starts) {
            pointer.copy_from_slice(&(buffer + start).to_le_bytes());
        }
        Ok(())
    }
}

impl Host {
    pub fn args_sizes_get(&mut self, guest: &mut Guest, count: u32, size: u32) -> Call {
        self.args.put_sizes(guest, count, size)
    }

    pub fn args_get(&mut self, guest: &mut Guest, pointers: u32, buffer: u32) -> Call {
        self.charge_bytes(self.args.bytes.len() as u64)?;
        self.args.put(guest, pointers, buffer)
    }

    pub fn environ_sizes_get(&mut self, guest: &mut Guest, count: u32, size: u32) -> Call {
        self.env.put_sizes(guest, count, size)
    }

    pub fn environ_get(&mut self, guest: &mut Guest, pointers: u32, buffer: u32) -> Call {
        self.charge_bytes(self.env.bytes.len() as u64)?;
        self.env.put(guest, pointers, buffer)
    }

    pub fn random_get(&mut self, guest: &mut Guest, buffer: Span) -> Call {
        let buffer = guest.bytes_mut(buffer)?;
        self.usage.random = true;
        self.charge(buffer.len() as u64)?;
        self.random.fill(buffer);
        Ok(())
    }

    pub fn sched_yield(&mut self, _: &mut Guest) -> Call {
        Ok(())
    }

    pub fn proc_raise(&mut self, _: &mut Guest, signal: u32) -> Call {
        self.usage.unsupported = true;
        match signal {
            // No signal, and those that a process ignores: CHLD, CONT, URG and WINCH.
            0 | 16 | 17 | 22 | 27 => Ok(()),
            1..=30 => Err(Fail::Raised),
            _ => Err(errno::INVAL),
        }
    }

    /// What every socket call answers, since no descriptor is one.
    pub fn no_socket(&mut self, fd: u32) -> Call {
        self.usage.unsupported = true;
        // A native program has nothing open where a module has its working folder.
        Err(if self.descriptor(fd)?.preopened { errno::BADF } else { errno::NOTSOCK })
    }
}
