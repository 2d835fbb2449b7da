//! The clock and the kinds of stream of one call.

use std::env;
use std::io::{self, IsTerminal};

use mirrorfuzz_oracle::{Sink, Source, Streams, TerminalSize};
use mirrorfuzz_suite::Result;
use mirrorfuzz_suite::text::circumstances::{parse_clock, parse_sink, parse_source};
use rustix::fs::{FileType, fstat, stat};

pub(super) fn clock() -> Result<Option<u64>> {
    variable("MIRRORFUZZ_CLOCK", parse_clock)
}

/// What this process's own streams are, unless a variable names another kind. Whether a pipe is
/// closed yet is a race, so only the variable asks for that.
pub(super) fn streams() -> Result<Streams> {
    Ok(Streams {
        stdin: variable("MIRRORFUZZ_STDIN", parse_source)?.unwrap_or_else(own_source),
        stdout: variable("MIRRORFUZZ_STDOUT", parse_sink)?.unwrap_or_else(own_sink),
    })
}

fn variable<T>(name: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
    let text = env::var_os(name).filter(|text| !text.is_empty());
    text.map(|text| parse(&text.to_string_lossy()).map_err(|error| error.at(name))).transpose()
}

fn own_source() -> Source {
    match fstat(io::stdin()).map(|found| FileType::from_raw_mode(found.st_mode)) {
        Ok(FileType::RegularFile) => Source::File,
        _ if io::stdin().is_terminal() => Source::Terminal,
        _ => Source::Pipe,
    }
}

fn own_sink() -> Sink {
    if let Ok(size) = rustix::termios::tcgetwinsize(io::stdout()) {
        let size = TerminalSize { columns: size.ws_col, rows: size.ws_row };
        return Sink::Terminal(Some(size).filter(|size| size.columns > 0).unwrap_or_default());
    }
    match (fstat(io::stdout()), stat("/dev/full")) {
        (Ok(own), Ok(full)) if (own.st_dev, own.st_ino) == (full.st_dev, full.st_ino) => Sink::Full,
        _ => Sink::Pipe,
    }
}
