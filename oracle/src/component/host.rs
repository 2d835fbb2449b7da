//! What one instance of a component sees: streams in memory, a fixed clock, and no network.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem};

use bytes::Bytes;
use mirrorfuzz_wasi::Host;
use rustix::io::Errno;
use tokio::io::{AsyncRead, AsyncWrite};
use wasmtime::ResourceLimiter;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{
    Deterministic, FsPerms, HostMonotonicClock, HostWallClock, ResourceTable, WasiCtx, async_trait,
};

use crate::wasm::Setup;
use crate::{Case, End, Error, Limit, Limits, Outcome, Result, Run, Sink, Source, Usage, World};

/// How far the clock moves each time that it is read, in nanoseconds.
fn clock_step(world: &World) -> u64 {
    if world.host < 2 { 1_000_000 } else { 1_000 }
}

/// The length after which the random stream repeats.
const RANDOM_BYTES: usize = 64 << 10;

/// Each handle may hold one of our own descriptors.
const MOST_HANDLES: usize = 1024;

/// The error that stops a guest at a limit.
#[derive(Debug, thiserror::Error)]
#[error("the limit on {0} was reached")]
pub(super) struct Reached(pub Limit);

/// What one run has written and taken so far, within its limits.
#[derive(Clone)]
pub(super) struct Ledger {
    used: Arc<Mutex<Used>>,
    limits: Limits,
}

#[derive(Default)]
struct Used {
    streams: [Vec<u8>; 2],
    memory: u64,
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        Self { used: Arc::default(), limits }
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A host for one case, which keeps its accounts here.
    pub fn host(&self, case: &Case, world: &World, setup: &Setup, folder: &Path) -> Result<Host> {
        // Preview 2 has only Unicode strings. Refusing the case would let a candidate void a test.
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let env = world.environment_over(&setup.env, case);
        let input = Input {
            bytes: MemoryInputPipe::new(case.stdin.clone()),
            is_terminal: case.streams.stdin == Source::Terminal,
        };
        let output = |index, sink| Output { ledger: self.clone(), index, sink };
        let start = Duration::from_secs(world.clock_for(case));
        let clock = Clock { start, step: clock_step(world), elapsed: Arc::default() };
        let mut random = vec![0; RANDOM_BYTES];
        blake3::Hasher::new().update(&world.random.to_le_bytes()).finalize_xof().fill(&mut random);

        let mut wasi = WasiCtx::builder();
        wasi.arg(&world.name)
            .args(&Vec::from_iter(setup.leading_args.iter().chain(&case.args).map(|arg| text(arg))))
            .envs(&Vec::from_iter(env.into_iter().map(|(key, value)| (text(key), text(value)))))
            .stdin(input)
            .stdout(output(0, case.streams.stdout))
            .stderr(output(1, Sink::Pipe))
            .wall_clock(clock.clone())
            .monotonic_clock(clock)
            .secure_random(Deterministic::new(random.clone()))
            .insecure_random(Deterministic::new(random))
            .insecure_random_seed(world.random.into())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .allow_blocking_current_thread(true)
            .initial_cwd("/");
        let mounts =
            setup.mounts.iter().map(|(guest, host)| (&**host, &**guest, FsPerms::ReadOnly));
        for (host, guest, access) in [(folder, "/", FsPerms::ReadWrite)].into_iter().chain(mounts) {
            wasi.preopened_dir(host, guest, access).map_err(|cause| {
                Error::Harness(format!("cannot open {}: {cause:#}", host.display()))
            })?;
        }
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MOST_HANDLES);
        Ok(Host { wasi: wasi.build(), handles, limiter: Box::new(self.clone()) })
    }

    pub fn into_run(self, end: End) -> Run {
        let Used { streams: [stdout, stderr], memory } = mem::take(&mut *self.used());
        Run {
            outcome: Outcome { stdout, stderr, end, ..Outcome::default() },
            usage: Usage { memory, ..Usage::default() },
        }
    }

    /// A component may have many memories and tables, which share the one limit.
    fn grow(&self, from: usize, to: usize, most: Option<usize>, unit: u64) -> Granted {
        if most.is_some_and(|most| to > most) {
            return Ok(false);
        }
        let mut used = self.used();
        let total = used.memory.saturating_add(((to - from) as u64).saturating_mul(unit));
        if total > self.limits.memory {
            return Err(Reached(Limit::Memory).into());
        }
        used.memory = total;
        Ok(true)
    }
}

/// Whether a guest gets the room that it asks for. An error ends its run.
type Granted = wasmtime::Result<bool>;

impl ResourceLimiter for Ledger {
    fn memory_growing(&mut self, from: usize, to: usize, most: Option<usize>) -> Granted {
        self.grow(from, to, most, 1)
    }

    fn table_growing(&mut self, from: usize, to: usize, most: Option<usize>) -> Granted {
        self.grow(from, to, most, 8)
    }
}

#[derive(Clone)]
struct Clock {
    start: Duration,
    step: u64,
    elapsed: Arc<AtomicU64>,
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        self.step
    }

    fn now(&self) -> u64 {
        self.elapsed.fetch_add(self.step, Ordering::Relaxed)
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(self.step)
    }

    fn now(&self) -> Duration {
        self.start.saturating_add(Duration::from_nanos(HostMonotonicClock::now(self)))
    }
}

struct Input {
    bytes: MemoryInputPipe,
    is_terminal: bool,
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        self.is_terminal
    }
}

impl StdinStream for Input {
    fn p2_stream(&self) -> Box<dyn InputStream> {
        self.bytes.p2_stream()
    }

    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        self.bytes.async_stream()
    }
}

/// One of two streams that share a limit.
#[derive(Clone)]
struct Output {
    ledger: Ledger,
    index: usize,
    sink: Sink,
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        matches!(self.sink, Sink::Terminal(_))
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only preview 3, which is not linked, writes to this.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

#[async_trait]
impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let refusal = match self.sink {
            Sink::Closed => Some(Errno::PIPE),
            Sink::Full => Some(Errno::NOSPC),
            Sink::Pipe | Sink::Terminal(_) => None,
        };
        if let Some(errno) = refusal.filter(|_| !bytes.is_empty()) {
            return Err(StreamError::LastOperationFailed(io::Error::from(errno).into()));
        }
        let streams = &mut self.ledger.used().streams;
        let room = self.ledger.limits.output - (streams[0].len() + streams[1].len()) as u64;
        let fitting = room.min(bytes.len() as u64) as usize;
        streams[self.index].extend_from_slice(&bytes[..fitting]);
        if fitting < bytes.len() {
            return Err(StreamError::Trap(Reached(Limit::Output).into()));
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}
