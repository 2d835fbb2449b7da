//! A WASI preview 1 host that lives in memory, and so behaves alike on every machine.

mod abi;
mod calls;
mod changes;
mod descriptors;
mod devices;
mod extension;
mod fs;
mod io;
mod listing;
mod mounts;
mod paths;
mod process;
mod resolve;
mod start_up;
mod time;

use std::mem::take;
use std::sync::Arc;

pub(super) use abi::{Call, Fail, Guest};
pub(super) use calls::{EXTENSION, link, signature};
pub(super) use mounts::Examined;
pub(super) use start_up::{Carried, Reads};

use self::mounts::{Mounted, View};
use super::Setup;
use crate::random::Random;
use crate::{Case, End, Limit, Limits, Outcome, Result, Run, Streams, Usage, World};

/// What any host call costs, before its work.
pub(super) const FUEL_PER_CALL: u64 = 200;

/// What a module asks of the host beyond WASI.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    /// It imports our extension.
    pub extended: bool,
    /// It exports an initializer.
    pub warms: bool,
}

/// A module's [`Setup`], with its mounts opened.
pub(super) struct Fixtures {
    setup: Setup,
    pub dialect: Dialect,
    mounted: Arc<Mounted>,
    /// What it sees instead in a world of host version 1.
    mounted_in_version_1: Arc<Mounted>,
}

impl Fixtures {
    pub fn new(setup: Setup, dialect: Dialect) -> Result<Self> {
        let extended = dialect.extended;
        let root = |view| Mounted::root(&setup.mounts, view);
        let mounted = root(if extended { View::Linux } else { View::Wasi })?;
        let mounted_in_version_1 = if extended { mounted.clone() } else { root(View::Version1)? };
        Ok(Self { setup, dialect, mounted, mounted_in_version_1 })
    }

    /// The read-only tree in a world of this host version.
    pub fn mounted(&self, host: u32) -> &Arc<Mounted> {
        if host < 2 { &self.mounted_in_version_1 } else { &self.mounted }
    }

    /// A digest of its variables and of the top of its mounts, which tells most setups apart.
    pub fn outline(&self) -> blake3::Hash {
        let tops = self.setup.mounts.iter().map(|(guest, _)| {
            (guest, self.mounted.at(guest.as_bytes()).map(|top| top.outline().finalize()))
        });
        blake3::hash(format!("{:?}", (&self.setup.env, Vec::from_iter(tops))).as_bytes())
    }
}

/// All that a guest can see or change outside its own memory. One serves many runs in turn.
#[derive(Default)]
pub(super) struct Host {
    args: process::Strings,
    env: process::Strings,
    streams: Streams,
    stdin: Vec<u8>,
    stdin_position: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    fs: fs::Fs,
    descriptors: Vec<Option<descriptors::Descriptor>>,
    /// Nanoseconds since 1970, at the start and at present.
    began: u64,
    /// See [`World::lag`].
    lag: u64,
    now: u64,
    slept: u64,
    /// How far readings of the other clocks have moved them beyond the time of day.
    ahead: u64,
    random: Random,
    runtime_random: Random,
    random_bytes: devices::RandomBytes,
    umask: u32,
    next_mode: Option<u32>,
    pub usage: Usage,
    pub limits: Limits,
    /// The fuel that host calls have cost.
    pub charged: u64,
    pub watch: start_up::Watch,
    pub read_stdin: bool,
    pub missing_paths: Vec<Vec<u8>>,
}

impl Host {
    /// Forgets the last run and sets up the next. Fails if the case's own files pass a limit.
    pub fn begin(&mut self, fixtures: &Fixtures, case: &Case, world: &World) -> Call {
        let setup = &fixtures.setup;
        self.args.clear();
        self.args.push(&[world.name.as_bytes()]);
        for arg in setup.leading_args.iter().chain(&case.args) {
            self.args.push(&[arg]);
        }
        self.env.clear();
        for (key, value) in world.environment_over(&setup.env, case) {
            self.env.push(&[key, b"=", value]);
        }
        self.stdin.clone_from(&case.stdin);
        (self.streams, self.stdin_position, self.read_stdin) = (case.streams, 0, false);
        self.missing_paths.clear();
        self.began = world.clock_for(case).saturating_mul(1_000_000_000);
        self.lag = world.lag.into();
        (self.now, self.slept, self.ahead) = (self.began, 0, 0);
        self.random = Random::of_calls(world.random);
        self.runtime_random = Random::of_runtime(world.random);
        self.random_bytes = devices::RandomBytes::new(world.random);
        (self.umask, self.next_mode) = (World::UMASK, None);
        (self.limits, self.charged) = (world.limits, 0);
        self.watch = Default::default();
        self.watch.own = (!case.env.is_empty(), case.clock.is_some());
        self.fs.begin(fixtures.mounted(world.host), fixtures.dialect, world.limits, self.now);
        self.fs.load(case)?;
        self.open_standard();
        Ok(())
    }

    /// Hands over what the run did. Its fuel and memory are for the caller to fill in.
    pub fn finish(&mut self, case: &Case, end: End) -> Run {
        let ((changes, attributes), end) = match changes::changes(&self.fs, case) {
            Some(left) => (left, end),
            None => (Default::default(), End::Limit(Limit::FileBytes)),
        };
        let attributes = self.fs.is_extended().then_some(attributes);
        self.fs.clear();
        let (stdout, stderr) = (take(&mut self.stdout), take(&mut self.stderr));
        Run {
            outcome: Outcome { stdout, stderr, changes, attributes, end },
            usage: take(&mut self.usage),
        }
    }

    pub fn charge(&mut self, fuel: u64) -> Call {
        self.charged = self.charged.saturating_add(fuel);
        if self.charged > self.limits.fuel { Err(Fail::Limit(Limit::Fuel)) } else { Ok(()) }
    }

    fn charge_bytes(&mut self, count: u64) -> Call {
        self.charge(count / 2)
    }
}
