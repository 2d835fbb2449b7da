//! How much of the world a machine can give native programs, and what one run is given.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use bstr::ByteSlice;

use crate::{Case, Entry, Error, Outcome, Result, Streams, World};

/// How many bytes `/dev/urandom` holds in each try of a run that reads them all. In the last try, the
/// real device serves.
pub(super) const DEVICE_BYTES: [u64; 3] = [1 << 20, 64 << 20, 0];

/// A part of the world that needs something of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    Clock,
    Modes,
    Listings,
    Folder,
    Terminal,
    FullDevice,
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Clock, Self::Modes, Self::Listings, Self::Folder, Self::Terminal, Self::FullDevice];

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clock => "clock",
            Self::Modes => "modes",
            Self::Listings => "listings",
            Self::Folder => "folder",
            Self::Terminal => "terminal",
            Self::FullDevice => "full",
        }
    }

    /// Whether a case can only be judged with it. Streams are asked for when they are opened.
    fn is_needed_by(self, case: &Case) -> bool {
        match self {
            Self::Clock => case.clock.is_some(),
            Self::Folder => mentions(case, World::FOLDER),
            Self::Modes | Self::Listings | Self::Terminal | Self::FullDevice => false,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Clock => "a clock and random bytes of its own",
            Self::Modes => "changes of mode",
            Self::Listings => "listings in byte order",
            Self::Folder => "the working folder's path and the user's number",
            Self::Terminal => "a terminal",
            Self::FullDevice => "a full device",
        })
    }
}

/// A part that a program does not get here, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    pub part: Part,
    pub reason: String,
}

impl Lack {
    pub(super) fn of(parts: &[Part], reason: &str) -> Vec<Self> {
        parts.iter().map(|&part| Self { part, reason: reason.into() }).collect()
    }

    /// Refuses a case that needs this part.
    pub(super) fn check(&self, case: &Case) -> Result<()> {
        if self.part.is_needed_by(case) { Err(Error::Lacking(self.to_string())) } else { Ok(()) }
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a native program cannot be given {} here: {}", self.part, self.reason)
    }
}

/// What one run's calls are answered from.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Scene {
    pub clock: u64,
    pub lag: u32,
    pub is_parallel: bool,
    pub random: u64,
    /// One of [`DEVICE_BYTES`].
    pub device_bytes: u64,
    /// A standard stream is no pipe.
    pub has_odd_streams: bool,
    /// What confinement refuses seems to succeed.
    pub pretending: bool,
}

impl Scene {
    pub fn new(case: &Case, world: &World) -> Self {
        let has_odd_streams = case.streams != Streams::default();
        Self {
            clock: world.clock_for(case),
            lag: world.lag,
            is_parallel: world.is_parallel,
            random: world.random,
            has_odd_streams,
            ..Self::default()
        }
    }

    /// Addresses cannot be drawn from a seed. They are fixed under the usual one, and else left to
    /// chance, so that running a case under another seed shows whether they matter.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn fixes_addresses(&self) -> bool {
        self.random == 0
    }
}

/// What a run has made of its world.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Used {
    pub clock: bool,
    pub random: bool,
    /// It read all that `/dev/urandom` was given.
    pub drained_device: bool,
}

/// Whether a program that sees the real clock printed this year, or the seconds since 1970, without being
/// given them. Two runs a moment apart would agree, so nothing else shows it.
pub(super) fn shows_today(case: &Case, outcome: &Outcome) -> bool {
    let now = SystemTime::now();
    let seconds = now.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let year = humantime::format_rfc3339_seconds(now).to_string()[..4].to_owned();
    [year, (seconds / 100_000).to_string()].iter().any(|sign| {
        [&outcome.stdout, &outcome.stderr].iter().any(|text| text.contains_str(sign))
            && !mentions(case, sign)
    })
}

fn mentions(case: &Case, word: &str) -> bool {
    let texts = case.args.iter().chain(case.env.values()).chain([&case.stdin]).map(Vec::as_slice);
    texts.chain(case.files.values().map(Entry::bytes)).any(|text| text.contains_str(word))
}
