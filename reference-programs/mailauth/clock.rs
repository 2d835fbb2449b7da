//! Takes the place of the system's clock. A signature covers its time, so that has to come from the case.

use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use std::time::Instant;

/// The time in seconds since 1970, which the driver sets.
pub static NOW: OnceLock<u64> = OnceLock::new();

pub(crate) struct SystemTime;

impl SystemTime {
    pub(crate) const UNIX_EPOCH: std::time::SystemTime = std::time::UNIX_EPOCH;

    pub(crate) fn now() -> std::time::SystemTime {
        Self::UNIX_EPOCH + Duration::from_secs(NOW.get().copied().unwrap_or_default())
    }
}
