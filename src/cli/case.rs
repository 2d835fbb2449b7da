//! The flags that give one case, for every command that takes one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use bstr::ByteSlice;
use clap::builder::{OsStringValueParser, TypedValueParser};
use mirrorfuzz_oracle::{Entry, RelPath, Sink, Source, Streams};
use mirrorfuzz_suite::text::circumstances::{parse_clock, parse_mode, parse_sink, parse_source};
use mirrorfuzz_suite::tree::{place_in, read_attributes, read_folder};

use crate::{Case, Error, Result};

/// A case but for its standard input.
#[derive(clap::Args)]
pub struct CaseFlags {
    /// Start with a copy of this folder as the working folder, with its hard links, and its modes unless they are only your umask's
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Give a file of that copy a mode, such as one that would keep you from reading the original
    #[arg(long, value_name = "PATH=MODE", requires = "dir", value_parser = OsStringValueParser::new().try_map(mode))]
    mode: Vec<(RelPath, u32)>,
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
    pub const IDS: [&str; 7] = ["dir", "mode", "env", "clock", "stdin_is", "stdout_is", "args"];

    /// `stdin` is read last, since it may wait.
    pub fn read(self, stdin: impl FnOnce() -> Result<Vec<u8>>) -> Result<Case> {
        let files = self.dir.as_deref().map(read_folder).transpose()?.unwrap_or_default();
        let folder = self.dir.unwrap_or_default();
        let mut attributes = read_attributes(&files, |path| place_in(&folder, path));
        let links = attributes.hard_links.clone();
        let first_name = |path| links.get(path).unwrap_or(path);
        for (path, mode) in &self.mode {
            if !matches!(files.get(path), Some(Entry::File(_) | Entry::Dir)) {
                return Err(Error::bad_input(format!(
                    "--mode: --dir has no file or folder `{path}`"
                )));
            }
            for (name, entry) in files.iter().filter(|(it, _)| first_name(it) == first_name(path)) {
                attributes.set_mode(name, entry, *mode);
            }
        }
        Ok(Case {
            args: self.args.into_iter().map(OsString::into_vec).collect(),
            env: self.env.into_iter().collect(),
            attributes,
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

fn mode(text: OsString) -> Result<(RelPath, u32)> {
    let text = text.into_vec();
    let (path, mode) =
        text.rsplit_once_str("=").ok_or_else(|| Error::bad_input("expected PATH=MODE"))?;
    Ok((RelPath::new(path)?, parse_mode(&mode.to_str_lossy())?))
}

/// Parses `KEY=VALUE`, which need not be UTF-8.
fn variable(text: OsString) -> Result<(Vec<u8>, Vec<u8>), &'static str> {
    let text = text.into_vec();
    match memchr::memchr(b'=', &text) {
        Some(at) if at > 0 => Ok((text[..at].to_vec(), text[at + 1..].to_vec())),
        _ => Err("expected KEY=VALUE"),
    }
}
