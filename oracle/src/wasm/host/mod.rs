//! A WASI preview 1 host that lives in memory, and so behaves alike on every machine.

mod abi;
mod calls;
mod changes;
mod descriptors;
mod fs;
mod io;
mod listing;
mod mounts;
mod paths;
mod process;
mod resolve;
mod time;

use std::mem::take;
use std::sync::Arc;

pub(super) use abi::{Call, Fail, Guest};
pub(super) use calls::{MODULE, link, signature};

use super::Setup;
use crate::random::Random;
use crate::{Case, End, Limit, Limits, Outcome, Result, Run, Usage, World};

/// What any host call costs, before its work.
pub(super) const FUEL_PER_CALL: u64 = 200;

/// A module's [`Setup`], with its mounts opened.
pub(super) struct Fixtures {
    setup: Setup,
    mounted: Arc<mounts::Mounted>,
}

impl Fixtures {
    pub fn new(setup: Setup) -> Result<Self> {
        Ok(Self { mounted: mounts::Mounted::root(&setup.mounts)?, setup })
    }
}

/// All that a guest can see or change outside its own memory. One serves many runs in turn.
#[derive(Default)]
pub(super) struct Host {
    args: process::Strings,
    env: process::Strings,
    stdin: Vec<u8>,
    stdin_position: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    fs: fs::Fs,
    descriptors: Vec<Option<descriptors::Descriptor>>,
    /// Nanoseconds since 1970, at the start and at present.
    began: u64,
    now: u64,
    slept: u64,
    random: Random,
    usage: Usage,
    pub limits: Limits,
    /// The fuel that host calls have cost.
    pub charged: u64,
    pub read_stdin: bool,
    pub missing_paths: Vec<Vec<u8>>,
}

impl Host {
    /// Forgets the last run and sets up the next. Fails if the case's own files pass a limit.
    pub fn begin(&mut self, fixtures: &Fixtures, case: &Case, world: &World) -> Call {
        let Fixtures { setup, mounted } = fixtures;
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
        (self.stdin_position, self.read_stdin) = (0, false);
        self.missing_paths.clear();
        self.began = world.clock_for(case).saturating_mul(1_000_000_000);
        (self.now, self.slept, self.random) = (self.began, 0, Random::of_calls(world.random));
        (self.limits, self.charged) = (world.limits, 0);
        self.fs.load(&case.files, mounted, world.limits, self.now)?;
        self.open_standard();
        Ok(())
    }

    /// Hands over what the run did. Its fuel and memory are for the caller to fill in.
    pub fn finish(&mut self, case: &Case, end: End) -> Run {
        let (changes, end) = match changes::changes(&self.fs, &case.files) {
            Some(changes) => (changes, end),
            None => (Default::default(), End::Limit(Limit::FileBytes)),
        };
        self.fs.clear();
        let (stdout, stderr) = (take(&mut self.stdout), take(&mut self.stderr));
        Run {
            outcome: Outcome { stdout, stderr, changes, attributes: None, end },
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
