//! Groups of flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mirrorfuzz_programs::{Opening, Runtime};

use crate::Limits;

/// What one case may use.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Limits for one case")]
pub struct LimitFlags {
    /// Fuel for a module, about one unit for each instruction [default: 1e10]
    #[arg(long, value_name = "N", value_parser = count)]
    fuel: Option<u64>,
    /// Nested calls in a module [default: 50000]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Memory [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// Standard output and standard error together [default: 64MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_output: Option<u64>,
    /// Bytes in all files together [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_file_bytes: Option<u64>,
    /// Files, folders and links [default: 100000]
    #[arg(long, value_name = "N", value_parser = count)]
    max_files: Option<u64>,
    /// Processor time, where fuel does not apply [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

impl LimitFlags {
    /// Replaces each limit for which a flag was given.
    pub fn apply(&self, limits: &mut Limits) {
        limits.fuel = self.fuel.unwrap_or(limits.fuel);
        limits.depth = self.max_depth.unwrap_or(limits.depth);
        limits.memory = self.max_memory.unwrap_or(limits.memory);
        limits.output = self.max_output.unwrap_or(limits.output);
        limits.file_bytes = self.max_file_bytes.unwrap_or(limits.file_bytes);
        limits.files = self.max_files.unwrap_or(limits.files);
        if let Some(timeout) = self.timeout {
            limits.time_ms = timeout.as_millis().try_into().unwrap_or(u64::MAX);
        }
    }
}

/// What a native program may reach.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Native programs")]
pub struct ConfinementFlags {
    /// Let native programs read this path too, less any hidden tests in it; an installed copy of
    /// the reference serves only a submission's build
    #[arg(long, value_name = "PATH")]
    allow: Vec<PathBuf>,
    /// Run native programs with no confinement
    #[arg(long)]
    unconfined: bool,
}

impl ConfinementFlags {
    /// How to open a program that has nothing to be kept from, such as the oracle.
    pub fn opening(&self) -> Opening {
        Opening::default().unconfined(self.unconfined).allowing(self.allow.clone())
    }

    /// How to open a candidate, which must read neither `secrets` nor an installed copy of `reference`.
    pub fn for_candidate(
        &self,
        reference: &str,
        secrets: impl IntoIterator<Item = PathBuf>,
    ) -> Opening {
        let mut opening = self.opening().rewrite_of(reference).hiding(secrets);
        opening.reference.take_if(|name| name.is_empty());
        opening
    }
}

/// What a candidate runs on.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct RuntimeFlag {
    /// Run a Python script or submission on the sandbox's Python, after `mirrorfuzz build python`
    #[arg(long, value_parser = PossibleValuesParser::new(["python"]).map(|_| Runtime::Python))]
    runtime: Option<Runtime>,
}

impl RuntimeFlag {
    pub fn apply(self, mut opening: Opening) -> Opening {
        opening.runtime = self.runtime;
        opening
    }
}

/// Parses `60s`, `1.5m` or `1h 30m`; a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    parsed
        .filter(|time| !time.is_zero() && *time <= LONGEST)
        .ok_or_else(|| "expected a time above zero, such as 500ms, 60s or 2m".into())
}

/// Parses `20000`, `20_000` or `2e4`.
pub fn count(text: &str) -> Result<u64, String> {
    let text = text.trim().replace('_', "");
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let value =
        || digits.parse::<u64>().ok()?.checked_mul(10u64.checked_pow(exponent.parse().ok()?)?);
    value().ok_or_else(|| "expected a whole number, such as 20000 or 2e4".into())
}

/// Parses a [`count`] that is not 0.
pub fn positive(text: &str) -> Result<u64, String> {
    count(text)
        .and_then(|count| if count > 0 { Ok(count) } else { Err("expected at least 1".into()) })
}

/// Parses `4096`, `64K`, `64MiB` or `1GB`; the units are powers of 1,024.
pub fn size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match &text[digits.len()..] {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let value = || count(digits).ok()?.checked_mul(1 << shift?);
    value().ok_or_else(|| "expected a size, such as 4096, 64MiB or 1GiB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_as_people_type_them() {
        assert_eq!(duration("90"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("1m 30s"), Ok(Duration::from_secs(90)));
        assert_eq!(count("1e10"), Ok(10_000_000_000));
        assert_eq!(size("64 MiB"), Ok(64 << 20));
    }

    #[test]
    fn impossible_amounts_are_refused() {
        assert!(duration("0s").is_err() && duration("-1").is_err());
        assert!(count("1e30").is_err() && size("12 parsecs").is_err());
    }
}
