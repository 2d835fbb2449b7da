//! One call of a stand-in, for `mirrorfuzz stand-in` and `mirrorfuzz-stand-in` alike.

use std::ffi::OsString;
use std::path::Path;

use mirrorfuzz_serve::stand_in::StandIn;
use mirrorfuzz_suite::{Error, Progress, Result, Watch};

use super::streams::{OWN_FAILURE, exit_code, note, pass_on, read_stdin};

/// Takes the stand-in's file and then the reference's arguments, and gives the code to exit with.
pub(super) fn forward(words: Vec<OsString>) -> u8 {
    // Our usual codes are ones that the reference may give too.
    call(words).unwrap_or_else(|error| {
        note(&format!("error: mirrorfuzz: {error}"));
        OWN_FAILURE
    })
}

fn call(mut words: Vec<OsString>) -> Result<u8> {
    if words.first().is_none_or(|file| file.as_encoded_bytes().starts_with(b"--")) {
        return Err(Error::bad_input(
            "expected a stand-in that `mirrorfuzz task` made, and then the reference's arguments",
        ));
    }
    let stand_in = StandIn::open(Path::new(&words.remove(0)))?;
    let watch = Watch::new(|progress| {
        if let Progress::Note(text) = progress {
            note(text);
        }
    });
    let outcome = stand_in.run(words, read_stdin()?, &watch)?;
    pass_on(&outcome)?;
    if outcome.end.exit_code().is_none() {
        note(&format!("warning: the reference ended with {}", outcome.end));
    }
    Ok(exit_code(&outcome.end))
}
