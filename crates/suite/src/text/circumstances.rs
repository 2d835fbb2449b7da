//! How a case's clock, modes and kinds of stream are spelt, in rows and on the command line alike.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use mirrorfuzz_oracle::{Attributes, Sink, Source, TerminalSize};

use super::one_line;
use crate::{Case, Error, Result};

/// Seconds since 1970, as in `2031-07-19T14:05:00Z`.
pub fn clock(seconds: u64) -> String {
    let time = seconds.try_into().ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
    time.map_or_else(|| format!("@{seconds}"), |time| time.to_string())
}

/// Reads a time in ISO 8601, which is in UTC unless it has an offset, or `@` and seconds since 1970.
pub fn parse_clock(text: &str) -> Result<u64> {
    let typed = text.trim();
    let time = match typed.strip_prefix('@') {
        Some(seconds) => seconds.parse().ok().map(|seconds: i64| (seconds, 0)),
        None => timestamp(typed).map(|time| (time.as_second(), time.subsec_nanosecond())),
    };
    let fault = match time.map(|(seconds, fraction)| (u64::try_from(seconds), fraction)) {
        Some((Ok(seconds @ ..=Case::LAST_CLOCK), 0)) => return Ok(seconds),
        Some((_, 0)) => "is not in the years 1970 to 2261",
        Some(_) => "has a fraction, and a clock starts at a whole second",
        None => "is no time; write one such as 2031-07-19T14:05:00Z",
    };
    Err(refusal("the clock", text, fault))
}

fn timestamp(text: &str) -> Option<Timestamp> {
    // Bare digits could be a date or seconds, and a zone's name would be ignored.
    if !text.contains('-') || text.contains('[') {
        return None;
    }
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?)).ok()
}

/// A mode as `chmod` takes it, such as `755`.
pub fn mode(mode: u32) -> String {
    format!("{mode:03o}")
}

pub fn parse_mode(text: &str) -> Result<u32> {
    let digits = text.trim().trim_start_matches("0o");
    let is_plain = digits.len() >= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    let fault = match u32::from_str_radix(digits, 8).ok().filter(|_| is_plain) {
        Some(mode) if mode & !Attributes::MODE_BITS == 0 => return Ok(mode),
        Some(..=0o7777) => "sets the user or group id bit, which no file of a case can have",
        _ => "is not three or four octal digits, such as 755",
    };
    Err(refusal("the mode", text, fault))
}

pub fn source(source: Source) -> &'static str {
    match source {
        Source::Pipe => "pipe",
        Source::File => "file",
        Source::Terminal => "terminal",
    }
}

pub fn parse_source(text: &str) -> Result<Source> {
    let mut kinds = [Source::Pipe, Source::File, Source::Terminal].into_iter();
    (kinds.find(|&kind| source(kind).eq_ignore_ascii_case(text.trim())))
        .ok_or_else(|| refusal("the kind of input", text, "is not `pipe`, `file` or `terminal`"))
}

/// A terminal of another size than the usual is `terminal:COLUMNSxROWS`.
pub fn sink(sink: Sink) -> String {
    match sink {
        Sink::Pipe => "pipe".into(),
        Sink::Terminal(size) if size == TerminalSize::default() => "terminal".into(),
        Sink::Terminal(TerminalSize { columns, rows }) => format!("terminal:{columns}x{rows}"),
        Sink::Closed => "closed".into(),
        Sink::Full => "full".into(),
    }
}

pub fn parse_sink(text: &str) -> Result<Sink> {
    let typed = text.trim().to_ascii_lowercase();
    let sized = || {
        let (columns, rows) = typed.strip_prefix("terminal:")?.trim().split_once('x')?;
        let size = TerminalSize { columns: columns.parse().ok()?, rows: rows.parse().ok()? };
        Some(Sink::Terminal(size))
    };
    let kinds = [Sink::Pipe, Sink::Terminal(TerminalSize::default()), Sink::Closed, Sink::Full];
    kinds.into_iter().find(|&kind| sink(kind) == typed).or_else(sized).ok_or_else(|| {
        let fault = "is not `pipe`, `terminal`, `terminal:COLUMNSxROWS`, `closed` or `full`";
        refusal("the kind of output", text, fault)
    })
}

fn refusal(what: &str, text: &str, fault: &str) -> Error {
    Error::bad_input(format!("{what} `{}` {fault}", one_line(text.as_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_and_tools_write_it() {
        for text in [
            "2031-07-19T14:05:00Z",
            "2031-07-19T14:05:00.000Z",
            "2031-07-19T16:05:00+02:00",
            "2031-07-19 14:05",
            " 2031-07-19 14:05:00 UTC",
            "@1942236300",
        ] {
            assert_eq!(clock(parse_clock(text).unwrap()), "2031-07-19T14:05:00Z", "{text}");
        }
        assert_eq!(parse_clock("1970-01-02").unwrap(), 24 * 3600);
    }

    #[test]
    fn a_time_that_is_ambiguous_or_cannot_be_given_is_refused() {
        for (text, cause) in [
            ("01/02/2024", "is no time"),
            ("20310719", "is no time"),
            ("2031-02-30", "is no time"),
            ("2031-07-19T14:05[Europe/Paris]", "is no time"),
            ("1969-12-31T23:59:59Z", "1970 to 2261"),
            ("2262-01-01", "1970 to 2261"),
            ("@1942236300000", "1970 to 2261"),
            ("2031-07-19T14:05:00.5Z", "fraction"),
        ] {
            assert!(parse_clock(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
