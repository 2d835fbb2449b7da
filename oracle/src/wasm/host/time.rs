//! The virtual clock, and waiting, which takes no real time.

use super::Host;
use super::abi::{Call, Fail, Guest, errno, word};
use super::devices::Device;
use super::fs::NodeKind;
use crate::Source;

/// How far each reading moves the clock, in nanoseconds, so that a busy wait ends.
const TICK: u64 = 1_000;

/// What the monotonic clock shows at the start. Go refuses to run if that is 0.
const UPTIME: u64 = 1_000_000_000;

const MAX_SUBSCRIPTIONS: u32 = 4096;
const SUBSCRIPTION_SIZE: u32 = 48;
const EVENT_SIZE: u32 = 32;
const FUEL_PER_SUBSCRIPTION: u64 = 100;

const CLOCK_EVENT: u8 = 0;
const READ_EVENT: u8 = 1;
const WRITE_EVENT: u8 = 2;

/// An event, and how long from now it happens.
struct Pending {
    wait: u64,
    event: [u64; 4],
}

impl Host {
    fn reading(&self, clock: u32) -> Call<u64> {
        let elapsed = (self.now - self.began).saturating_add(self.ahead);
        match clock {
            0 => Ok(self.now),
            1 => Ok(elapsed.saturating_add(UPTIME)),
            2 | 3 => Ok(elapsed - self.slept),
            _ => Err(errno::INVAL),
        }
    }

    pub fn clock_res_get(&mut self, guest: &mut Guest, clock: u32, out: u32) -> Call {
        self.reading(clock)?;
        guest.put_u64(out, TICK)
    }

    pub fn clock_time_get(&mut self, guest: &mut Guest, id: u32, _: u64, out: u32) -> Call {
        let reading = self.reading(id)?;
        self.usage.clock = true;
        // For a native program only readings of the time of day move it, and Go's runtime makes many others.
        let moved = if id != 0 && self.fs.is_extended() { &mut self.ahead } else { &mut self.now };
        *moved = moved.saturating_add(TICK);
        guest.put_u64(out, reading)
    }

    pub fn poll_oneoff(
        &mut self,
        guest: &mut Guest,
        subscriptions: u32,
        events: u32,
        count: u32,
        out: u32,
    ) -> Call {
        let subscriptions = guest.records(subscriptions, count, SUBSCRIPTION_SIZE)?;
        if count == 0 || count > MAX_SUBSCRIPTIONS {
            return Err(errno::INVAL);
        }
        guest.records(events, count, EVENT_SIZE)?;
        self.charge(u64::from(count) * FUEL_PER_SUBSCRIPTION)?;
        let pending: Vec<Pending> = subscriptions
            .chunks_exact(SUBSCRIPTION_SIZE as usize)
            .map(|subscription| self.subscribe(subscription))
            .collect::<Call<_>>()?;
        let wait = pending.iter().map(|pending| pending.wait).min().unwrap_or(0);
        let slept = wait.min(u64::MAX - self.now);
        self.now += slept;
        self.slept += slept;
        let mut ready = 0;
        for pending in pending.iter().filter(|pending| pending.wait == wait) {
            guest.put_words(events + ready * EVENT_SIZE, &pending.event)?;
            ready += 1;
        }
        guest.put_u32(out, ready)
    }

    fn subscribe(&mut self, subscription: &[u8]) -> Call<Pending> {
        let (kind, subject) = (subscription[8], word(subscription, 2) as u32);
        let (wait, available) = match kind {
            CLOCK_EVENT => {
                let (timeout, absolute) = (word(subscription, 3), subscription[40] & 1 != 0);
                let reading = self.reading(subject)?;
                self.usage.clock |= absolute;
                (if absolute { timeout.saturating_sub(reading) } else { timeout }, Ok(0))
            }
            READ_EVENT => (0, self.unread(subject)),
            WRITE_EVENT => (0, self.descriptor(subject).map(|_| 1)),
            _ => return Err(errno::INVAL),
        };
        let (error, bytes) = match available {
            Ok(bytes) => (0, bytes),
            Err(Fail::Errno(number)) => (number, 0),
            Err(other) => return Err(other),
        };
        let event = [word(subscription, 0), u64::from(error) | u64::from(kind) << 16, bytes, 0];
        Ok(Pending { wait, event })
    }

    /// The number of bytes that could be read at once.
    fn unread(&mut self, fd: u32) -> Call<u64> {
        let descriptor = self.descriptor(fd)?;
        let (node, position) = (descriptor.node, descriptor.position);
        Ok(match self.fs[node].kind {
            NodeKind::Device(Device::Stdin) if self.streams.stdin != Source::File => {
                (self.stdin.len() - self.stdin_position) as u64
            }
            _ => self.size(node).saturating_sub(position),
        })
    }
}
