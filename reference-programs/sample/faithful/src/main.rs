//! A rewrite of the sample in Rust, made from its manual.

mod args;
mod number;
mod render;
mod tally;

use std::ffi::OsStr;
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
#[cfg(target_os = "wasi")]
use std::os::wasi::ffi::OsStrExt;
use std::{env, fs, process};

use args::Request;
use tally::Tally;

/// An exit code, and the message that goes with it.
struct Failure(i32, Vec<u8>);

fn load(name: &[u8]) -> io::Result<Vec<u8>> {
    if name != b"-" {
        return fs::read(OsStr::from_bytes(name));
    }
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text)?;
    Ok(text)
}

fn save(name: &[u8], text: &[u8]) -> Result<(), Failure> {
    let written = match name {
        b"-" => io::stdout().write_all(text).and_then(|()| io::stdout().flush()),
        _ => fs::write(OsStr::from_bytes(name), text),
    };
    written.map_err(|_| Failure(3, [b"cannot write '", name, b"'"].concat()))
}

fn run() -> Result<(), Failure> {
    let words = env::args_os().skip(1).map(|word| word.as_bytes().to_vec());
    let settings = match args::parse(words)? {
        // The reference does not mind if nobody can read its help.
        Request::Print(text) => return save(b"-", text.as_bytes()).or(Ok(())),
        Request::Run(settings) => settings,
    };
    let mut tally = Tally::default();
    for name in &settings.inputs {
        let text =
            load(name).map_err(|_| Failure(3, [b"cannot read '", &name[..], b"'"].concat()))?;
        tally.feed(name, &text, &settings)?;
    }
    let text = render::render(&tally.summary(&settings), &settings);
    save(settings.output.as_deref().unwrap_or(b"-"), &text)
}

fn main() {
    if let Err(Failure(code, message)) = run() {
        let hint: &[u8] = if code == 2 { b"Try 'sample --help'.\n" } else { b"" };
        // With standard error gone, the exit code is all that is left to say it.
        let _ = io::stderr().write_all(&[b"sample: ", &message[..], b"\n", hint].concat());
        process::exit(code);
    }
}
