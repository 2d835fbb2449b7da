//! What all cases of a suite share: the program's name, environment, clock and limits.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Case;

/// The surroundings in which a case runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct World {
    /// `argv[0]`.
    pub name: String,
    /// The environment, before a case's own variables.
    pub env: BTreeMap<String, String>,
    /// Where a run is stopped.
    pub limits: Limits,
    /// What the virtual clock shows at the start, in seconds since 1970.
    pub clock: u64,
    /// The nanoseconds that pass before each reading of that clock. It is 0 for every test, and is
    /// raised only to learn whether an outcome shows how long its run took.
    pub lag: u32,
    /// Whether a native program is shown several processors. It is so for no test, and only to learn
    /// whether the order of an output is that of threads.
    pub is_parallel: bool,
    /// The seed of the random stream.
    pub random: u64,
    /// The version of the WASI host that modules and components get.
    pub host: u32,
}

impl World {
    /// 2024-01-01 at midnight UTC.
    pub(crate) const DEFAULT_CLOCK: u64 = 1_704_067_200;

    /// The version of all that a module's outcome depends on: clock, random stream, inodes, errors and prices.
    ///
    /// Version 1 has no `/tmp`, and no devices but `/dev/null` and the standard streams.
    pub const HOST_VERSION: u32 = 2;

    /// The default `HOME`.
    pub const NO_HOME: &str = "/nonexistent";

    /// The path of the working folder. It lies where a native program can be given a folder without
    /// privileges, and without hiding any of its own files.
    pub const FOLDER: &str = "/var/tmp/work";

    pub const HOST_NAME: &str = "localhost";

    /// The name of the user who runs the program and owns its files, and of that user's group.
    pub const USER: &str = "user";

    /// The number of both.
    pub const USER_ID: u32 = 1000;

    pub const UMASK: u32 = 0o022;

    /// The default world for a program of this name.
    pub fn new(name: impl Into<String>) -> Self {
        // With no locale set, wasi-libc reads UTF-8 and glibc does not.
        let env = [("HOME", Self::NO_HOME), ("LC_ALL", "C"), ("TZ", "UTC")];
        Self {
            name: name.into(),
            env: env.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            limits: Limits::default(),
            clock: Self::DEFAULT_CLOCK,
            lag: 0,
            is_parallel: false,
            random: 0,
            host: Self::HOST_VERSION,
        }
    }

    /// What the clock shows when `case` starts, in seconds since 1970.
    pub fn clock_for(&self, case: &Case) -> u64 {
        case.clock.unwrap_or(self.clock)
    }

    /// What the file at `path` holds, if it is one that names the host or the user with these numbers.
    pub(crate) fn name_file(path: &str, user: u32, group: u32) -> Option<String> {
        let (name, home) = (Self::USER, Self::NO_HOME);
        match path {
            "/etc/passwd" => Some(format!(
                "{name}:x:{user}:{group}::{home}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n\
                 nobody:x:65534:65534::{home}:/bin/false\n"
            )),
            "/etc/group" => Some(format!("{name}:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n")),
            "/etc/hostname" | "/proc/sys/kernel/hostname" => Some(format!("{}\n", Self::HOST_NAME)),
            _ => None,
        }
    }

    /// The whole environment that `case` sees, sorted by name.
    pub fn environment<'a>(&'a self, case: &'a Case) -> BTreeMap<&'a [u8], &'a [u8]> {
        let shared = self.env.iter().map(|(key, value)| (key.as_bytes(), value.as_bytes()));
        shared
            .chain(case.env.iter().map(|(key, value)| (key.as_slice(), value.as_slice())))
            .collect()
    }

    /// The same, laid over the variables that a program is given on every run.
    pub(crate) fn environment_over<'a>(
        &'a self,
        own: &'a [(Vec<u8>, Vec<u8>)],
        case: &'a Case,
    ) -> BTreeMap<&'a [u8], &'a [u8]> {
        let mut all = self.environment(case);
        for (key, value) in own.iter().rev() {
            all.entry(key).or_insert(value);
        }
        all
    }
}

/// The most that one case may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Fuel for a module: about one unit for each instruction.
    pub fuel: u64,
    /// Nested calls in a module.
    pub depth: u32,
    /// Bytes of memory.
    pub memory: u64,
    /// Bytes on standard output and standard error together.
    pub output: u64,
    /// Bytes in all files together.
    pub file_bytes: u64,
    /// Files, folders and links.
    pub files: u64,
    /// Milliseconds of processor time, where fuel does not apply. A run may also sleep for three
    /// times as long, or for a minute longer if that is less.
    pub time_ms: u64,
}

impl Limits {
    pub fn time(&self) -> Duration {
        Duration::from_millis(self.time_ms)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 10_000_000_000,
            depth: 50_000,
            memory: 1 << 30,
            output: 64 << 20,
            file_bytes: 256 << 20,
            files: 100_000,
            time_ms: 10_000,
        }
    }
}
