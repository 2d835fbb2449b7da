//! What a run did, and what it cost.

use std::fmt;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::{Attributes, Changes, Entry};

/// All that can be seen of a run from outside. Two programs behave alike when these are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outcome {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What was created, changed or deleted in the working folder.
    pub changes: Changes,
    /// The modes and hard links of all that the working folder holds at the end. `None` if they are not
    /// known, as for a plain WASI module, which has no modes.
    pub attributes: Option<Attributes>,
    pub end: End,
}

impl Outcome {
    /// Replaces a text, such as a path of this machine, in both streams and in all that was written.
    #[doc(hidden)]
    pub fn replace(&mut self, old: &[u8], new: &[u8]) {
        let files = self.changes.values_mut().flatten().filter_map(|entry| match entry {
            Entry::File(bytes) | Entry::Link(bytes) => Some(bytes),
            Entry::Dir => None,
        });
        for text in files.chain([&mut self.stdout, &mut self.stderr]) {
            *text = text.replace(old, new);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// The program exited with this code, modulo 256 as a shell sees it.
    Exit(u8),
    /// A module trapped. The name is ours, such as `unreachable`, and holds no address.
    Trap(String),
    /// A native program died of this signal.
    Signal(i32),
    /// The program was stopped at a limit.
    Limit(Limit),
}

impl End {
    /// The exit code, if the program ended by exiting.
    pub fn exit_code(&self) -> Option<u8> {
        match self {
            Self::Exit(code) => Some(*code),
            _ => None,
        }
    }

    pub fn is_success(&self) -> bool {
        *self == Self::Exit(0)
    }
}

impl Default for End {
    fn default() -> Self {
        Self::Exit(0)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Trap(name) => write!(f, "trap: {name}"),
            Self::Signal(number) => write!(f, "signal {number}"),
            Self::Limit(limit) => write!(f, "limit: {limit}"),
        }
    }
}

/// One of the `Limits`, by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// Instructions and host calls, for a module.
    Fuel,
    /// Nested calls, for a module.
    Depth,
    Memory,
    /// Standard output and standard error together.
    Output,
    /// Bytes in files.
    FileBytes,
    /// The number of files, folders and links.
    Files,
    /// Processor time or sleep, where fuel does not apply.
    Time,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fuel => "fuel",
            Self::Depth => "call depth",
            Self::Memory => "memory",
            Self::Output => "output",
            Self::FileBytes => "file bytes",
            Self::Files => "file count",
            Self::Time => "time",
        })
    }
}

/// What a run used. Never part of a comparison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Fuel burnt; 0 where fuel does not apply.
    pub fuel: u64,
    /// The part of that fuel which an image spares a run, and which so takes no time. It is the
    /// same for a run that started cold.
    pub spared_fuel: u64,
    /// The peak size of memory in bytes, where it is known.
    pub memory: u64,
    /// Processor time and sleep together, without any wait for a core; zero for a module, whose
    /// runs are never timed.
    pub time: Duration,
    /// The program read the clock, or a time of a file.
    pub clock: bool,
    /// The program drew random bytes.
    pub random: bool,
    /// A module asked for what the sandbox lacks, such as a socket or a stub of the POSIX shim. For
    /// a native program that is not a rewrite: its outcome comes from a refusal of confinement, or
    /// from a pager or an editor that it started.
    pub unsupported: bool,
    /// A module looked in vain for a file of the system, such as one in `/proc` or `/usr/bin`, or
    /// tried to make the home folder, which only a native program is given.
    pub missed_system: bool,
    /// The run began on the sandbox's Python, which could not finish it, and was repeated natively.
    pub went_native: bool,
    /// A native program was seen to leave all of its standard input in the pipe.
    pub left_stdin: bool,
}

/// One case, run once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub outcome: Outcome,
    /// What that cost.
    pub usage: Usage,
}
