//! This process in another program's place: its input, its output and its exit code.

use std::io::{self, IsTerminal, Read, Write};

use mirrorfuzz_suite::text::printable;
use mirrorfuzz_suite::{End, Error, Outcome, Result};

const LIMIT: u8 = 124;
pub(super) const OWN_FAILURE: u8 = 125;
const TRAP: u8 = 134;

/// A case's input is whole before it starts, so reading a terminal would only seem to hang.
pub(super) fn read_stdin() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::bad_input(format!("cannot read standard input: {cause}")))?;
    }
    Ok(bytes)
}

pub(super) fn pass_on(outcome: &Outcome) -> Result<()> {
    write(&outcome.stdout, io::stdout().lock())?;
    write(&outcome.stderr, io::stderr().lock())
}

/// Says something of our own on standard error.
pub(super) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_bytes()));
}

fn write(bytes: &[u8], mut stream: impl Write) -> Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::no_verdict(format!("cannot pass on the program's output: {cause}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn exit_code(end: &End) -> u8 {
    match end {
        End::Exit(code) => *code,
        End::Trap(_) => TRAP,
        End::Signal(number) => 128 | *number as u8,
        End::Limit(_) => LIMIT,
    }
}
