//! A run's random bytes, from `getrandom` and from the devices.

use std::fs::File;
use std::io::Seek;
use std::os::fd::OwnedFd;

use libc::{GRND_INSECURE, GRND_NONBLOCK, c_uint};
use rustix::io::Result;

use super::sealed;
use crate::native::linux::caller::Caller;
use crate::native::linux::requests::Answer;
use crate::random::Random;

pub(super) const DEVICES: [&str; 2] = ["/dev/urandom", "/dev/random"];

/// What the file that stands in for the devices is called, and where `/proc` says that it lies.
const STAND_IN: &str = "urandom";
pub(super) const STAND_IN_PLACE: &str = "/memfd:urandom (deleted)";

/// The most that one call gives, as on Linux before 5.18.
const LARGEST_DRAW: u64 = 32 << 20;

pub(in crate::native::linux) struct Draws {
    seed: u64,
    calls: Random,
    runtime: Random,
    device_bytes: u64,
    /// The start of the devices' stream. All who open one share this file, and so its position.
    device: Option<File>,
    pub(super) were_made: bool,
}

impl Draws {
    pub fn new(seed: u64, device_bytes: u64) -> Self {
        let (calls, runtime) = (Random::of_calls(seed), Random::of_runtime(seed));
        Self { seed, calls, runtime, device_bytes, device: None, were_made: false }
    }

    /// The bytes that the kernel hands each new program, from which Go seeds its hash tables.
    pub fn for_new_program(&mut self) -> [u8; 16] {
        let mut bytes = [0; 16];
        self.runtime.fill(&mut bytes);
        bytes
    }

    pub fn get_random(
        &mut self,
        caller: &Caller<'_>,
        into: u64,
        length: u64,
        flags: c_uint,
    ) -> Result<Answer> {
        // A runtime that seeds itself must not wait for entropy, and says so.
        let is_seeding = flags & (GRND_NONBLOCK | GRND_INSECURE) != 0;
        self.were_made |= !is_seeding;
        let mut bytes = vec![0; length.min(LARGEST_DRAW) as usize];
        if is_seeding { &mut self.runtime } else { &mut self.calls }.fill(&mut bytes);
        caller.write(into, bytes.as_slice()).map(|()| Answer::Value(bytes.len() as i64))
    }

    /// `None` if the real device has to serve.
    pub fn open_device(&mut self) -> Option<OwnedFd> {
        self.were_made = true;
        if self.device.is_none() && self.device_bytes > 0 {
            let mut bytes = vec![0; self.device_bytes as usize];
            Random::of_device(self.seed).fill(&mut bytes);
            self.device = sealed(STAND_IN, &bytes).ok();
        }
        Some(self.device.as_ref()?.try_clone().ok()?.into())
    }

    /// Whether the program may have met the end of a stream that should have none.
    pub fn is_drained(&self) -> bool {
        let position = self.device.as_ref().and_then(|mut file| file.stream_position().ok());
        position >= Some(self.device_bytes)
    }
}
