//! The numbers and layouts of WASI preview 1, and checked access to a guest's memory.

use crate::{End, Limit};

/// Why a host call did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fail {
    /// The guest is told, and goes on.
    Errno(u16),
    /// The guest asked to exit.
    Exit(u8),
    /// The guest raised a signal that ends a process.
    Raised,
    /// The guest asked to die of the signal with this number on Linux.
    Signal(u8),
    /// The guest passed a pointer that lies outside its memory.
    WildPointer,
    /// The call would pass a limit.
    Limit(Limit),
}

impl Fail {
    /// The error number to return, or else how the run ends.
    pub fn errno(self) -> Result<u16, End> {
        match self {
            Self::Errno(number) => Ok(number),
            Self::Exit(code) => Err(End::Exit(code)),
            Self::Raised => Err(End::Trap("raised a signal".into())),
            Self::Signal(number) => Err(End::Signal(number.into())),
            Self::WildPointer => Err(End::Trap("wild pointer in a host call".into())),
            Self::Limit(limit) => Err(End::Limit(limit)),
        }
    }
}

pub(crate) type Call<T = ()> = Result<T, Fail>;

/// An address in a guest's memory, and the number of bytes or records there.
pub(crate) type Span = (u32, u32);

pub(super) mod errno {
    use super::Fail::{self, Errno};

    pub const ACCES: Fail = Errno(2);
    pub const BADF: Fail = Errno(8);
    pub const BUSY: Fail = Errno(10);
    pub const EXIST: Fail = Errno(20);
    pub const FBIG: Fail = Errno(22);
    pub const INVAL: Fail = Errno(28);
    pub const IO: Fail = Errno(29);
    pub const ISDIR: Fail = Errno(31);
    pub const LOOP: Fail = Errno(32);
    pub const MFILE: Fail = Errno(33);
    pub const NAMETOOLONG: Fail = Errno(37);
    pub const NOENT: Fail = Errno(44);
    pub const NOSPC: Fail = Errno(51);
    pub const NOTDIR: Fail = Errno(54);
    pub const NOTEMPTY: Fail = Errno(55);
    pub const NOTSOCK: Fail = Errno(57);
    pub const NOTSUP: Fail = Errno(58);
    pub const NOTTY: Fail = Errno(59);
    pub const PERM: Fail = Errno(63);
    pub const PIPE: Fail = Errno(64);
    pub const RANGE: Fail = Errno(68);
    pub const ROFS: Fail = Errno(69);
    pub const SPIPE: Fail = Errno(70);
    pub const XDEV: Fail = Errno(75);
}

pub(super) mod filetype {
    /// Preview 1 has no type for a pipe.
    pub const UNKNOWN: u8 = 0;
    pub const CHARACTER_DEVICE: u8 = 2;
    pub const DIRECTORY: u8 = 3;
    pub const REGULAR_FILE: u8 = 4;
    pub const SYMBOLIC_LINK: u8 = 7;
}

pub(super) mod rights {
    pub const READ: u64 = 1 << 1;
    pub const SEEK: u64 = 1 << 2;
    pub const TELL: u64 = 1 << 5;
    pub const WRITE: u64 = 1 << 6;
    pub const LIST: u64 = 1 << 14;
    /// All that applies to a regular file.
    pub const FILE: u64 = 0x08e0_01ff;
    /// All that applies to a folder, but for resizing by path, for which there is no call.
    pub const FOLDER: u64 = 0x07b7_fe00;
}

pub(crate) struct Guest<'a>(pub &'a mut [u8]);

impl Guest<'_> {
    pub fn bytes(&self, (at, len): Span) -> Call<&[u8]> {
        let rest = self.0.get(at as usize..);
        rest.and_then(|rest| rest.get(..len as usize)).ok_or(Fail::WildPointer)
    }

    pub fn bytes_mut(&mut self, (at, len): Span) -> Call<&mut [u8]> {
        let rest = self.0.get_mut(at as usize..);
        rest.and_then(|rest| rest.get_mut(..len as usize)).ok_or(Fail::WildPointer)
    }

    /// An array of `count` records of `size` bytes.
    pub fn records(&self, at: u32, count: u32, size: u32) -> Call<&[u8]> {
        self.bytes((at, count.checked_mul(size).ok_or(Fail::WildPointer)?))
    }

    pub fn put(&mut self, at: u32, bytes: &[u8]) -> Call {
        self.bytes_mut((at, bytes.len() as u32))?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn put_u32(&mut self, at: u32, value: u32) -> Call {
        self.put(at, &value.to_le_bytes())
    }

    pub fn put_u64(&mut self, at: u32, value: u64) -> Call {
        self.put(at, &value.to_le_bytes())
    }

    /// Writes a record whose fields all take eight bytes, padding included.
    pub fn put_words(&mut self, at: u32, words: &[u64]) -> Call {
        let record = self.bytes_mut((at, words.len() as u32 * 8))?;
        for (field, word) in record.chunks_exact_mut(8).zip(words) {
            field.copy_from_slice(&word.to_le_bytes());
        }
        Ok(())
    }

    /// Buffer `index` in the vector at `vector`.
    pub fn buffer(&self, vector: u32, index: u32) -> Call<Span> {
        let both = word(self.records(vector, index + 1, 8)?, index as usize);
        Ok((both as u32, (both >> 32) as u32))
    }
}

/// The eight-byte field `index` of a record.
pub(super) fn word(record: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(record.as_chunks().0[index])
}
