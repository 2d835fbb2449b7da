//! The flags that give one case, for every command that takes one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use mirrorfuzz_oracle::{Sink, Source, Streams};
use mirrorfuzz_suite::text::circumstances::{parse_clock, parse_sink, parse_source};
use mirrorfuzz_suite::tree::{place_in, read_attributes, read_folder};

use crate::{Case, Result};

/// A case but for its standard input.
#[derive(clap::Args)]
pub struct CaseFlags {
    /// Start with a copy of this folder as the working folder, with its hard links, and its modes unless they are only your umask's
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Set an environment variable
    #[arg(long, value_name = "KEY=VALUE", value_parser = OsStringValueParser::new().try_map(variable))]
    env: Vec<(Vec<u8>, Vec<u8>)>,
    /// Start the clock at this time, such as 2031-07-19T14:05:00Z [default: 2024-01-01, or the suite's]
    #[arg(long, value_name = "TIME", value_parser = parse_clock)]
    clock: Option<u64>,
    /// What the program's standard input is: pipe, file or terminal [default: pipe]
    #[arg(long, value_name = "KIND", value_parser = parse_source)]
    stdin_is: Option<Source>,
    /// What its standard output is: pipe, terminal, terminal:COLUMNSxROWS, closed (a pipe that nobody reads) or full (as a disk may be) [default: pipe]
    #[arg(long, value_name = "KIND", value_parser = parse_sink)]
    stdout_is: Option<Sink>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl CaseFlags {
    /// The names under which clap knows these flags.
    pub const IDS: [&str; 6] = ["dir", "env", "clock", "stdin_is", "stdout_is", "args"];

    /// `stdin` is read last, since it may wait.
    pub fn read(self, stdin: impl FnOnce() -> Result<Vec<u8>>) -> Result<Case> {
        let files = self.dir.as_deref().map(read_folder).transpose()?.unwrap_or_default();
        let folder = self.dir.unwrap_or_default();
        Ok(Case {
            args: self.args.into_iter().map(OsString::into_vec).collect(),
            env: self.env.into_iter().collect(),
            attributes: read_attributes(&files, |path| place_in(&folder, path)),
            files,
            clock: self.clock,
            streams: Streams {
                stdin: self.stdin_is.unwrap_or_default(),
                stdout: self.stdout_is.unwrap_or_default(),
            },
            stdin: stdin()?,
        })
    }
}

/// Parses `KEY=VALUE`, which need not be UTF-8.
fn variable(text: OsString) -> Result<(Vec<u8>, Vec<u8>), &'static str> {
    let text = text.into_vec();
    match memchr::memchr(b'=', &text) {
        Some(at) if at > 0 => Ok((text[..at].to_vec(), text[at + 1..].to_vec())),
        _ => Err("expected KEY=VALUE"),
    }
}
