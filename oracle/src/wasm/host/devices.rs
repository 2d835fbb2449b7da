//! The files that are not stored: the standard streams, and those in `/dev`.

use super::Host;
use super::abi::{Call, Fail, errno, filetype};
use super::fs::{NodeId, NodeKind};
use crate::random::Random;
use crate::{Limit, Sink, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Device {
    Null,
    Stdin,
    Stdout,
    Stderr,
    Zero,
    Full,
    Random,
}

/// What a device is to a guest. For a standard stream, the case decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Pipe,
    Terminal,
    File,
    /// A character device, in which seeking succeeds and does nothing.
    Character,
}

impl Form {
    pub fn filetype(self) -> u8 {
        match self {
            Self::Pipe => filetype::UNKNOWN,
            Self::Terminal | Self::Character => filetype::CHARACTER_DEVICE,
            Self::File => filetype::REGULAR_FILE,
        }
    }
}

/// The bytes of `/dev/urandom`, which do not depend on the sizes of the reads.
#[derive(Default)]
pub(super) struct RandomBytes {
    words: Random,
    word: [u8; 8],
    /// How many bytes at the end of `word` are still to be read.
    unread: usize,
}

impl RandomBytes {
    pub fn new(seed: u64) -> Self {
        Self { words: Random::of_device(seed), ..Self::default() }
    }

    fn fill(&mut self, buffer: &mut [u8]) {
        for byte in buffer {
            if self.unread == 0 {
                self.words.fill(&mut self.word);
                self.unread = self.word.len();
            }
            *byte = self.word[self.word.len() - self.unread];
            self.unread -= 1;
        }
    }
}

impl Host {
    /// The form of a node, if it is a device.
    pub(super) fn form(&self, id: NodeId) -> Option<Form> {
        let NodeKind::Device(device) = self.fs[id].kind else { return None };
        Some(match (device, self.streams.stdin, self.streams.stdout) {
            (Device::Stdin, Source::File, _) => Form::File,
            (Device::Stdin, Source::Terminal, _) | (Device::Stdout, _, Sink::Terminal(_)) => {
                Form::Terminal
            }
            (Device::Stdout, _, Sink::Full) => Form::Character,
            (Device::Stdin | Device::Stdout | Device::Stderr, ..) => Form::Pipe,
            _ => Form::Character,
        })
    }

    pub(super) fn filetype(&self, id: NodeId) -> u8 {
        self.form(id).map_or_else(|| self.fs[id].kind.filetype(), Form::filetype)
    }

    pub(super) fn size(&self, id: NodeId) -> u64 {
        if self.form(id) == Some(Form::File) { self.stdin.len() as u64 } else { self.fs[id].size() }
    }

    /// Reads from a device that never ends.
    pub(super) fn generate(&mut self, device: Device, buffer: &mut [u8]) -> Call {
        self.charge(buffer.len() as u64)?;
        if device == Device::Random {
            self.usage.random = true;
            self.random_bytes.fill(buffer);
        } else {
            buffer.fill(0);
        }
        Ok(())
    }

    pub(super) fn write_device(&mut self, device: Device, bytes: &[u8]) -> Call {
        match (device, self.streams.stdout) {
            (Device::Null | Device::Zero | Device::Random, _) => Ok(()),
            (Device::Stdin, _) | (Device::Stdout, Sink::Closed) => Err(errno::PIPE),
            (Device::Full, _) | (Device::Stdout, Sink::Full) => Err(errno::NOSPC),
            (Device::Stdout | Device::Stderr, _) => self.print(device, bytes),
        }
    }

    fn print(&mut self, stream: Device, bytes: &[u8]) -> Call {
        let room = self.limits.output - (self.stdout.len() + self.stderr.len()) as u64;
        let kept = &bytes[..room.min(bytes.len() as u64) as usize];
        let stream = if stream == Device::Stdout { &mut self.stdout } else { &mut self.stderr };
        stream.extend_from_slice(kept);
        if kept.len() < bytes.len() { Err(Fail::Limit(Limit::Output)) } else { Ok(()) }
    }
}
