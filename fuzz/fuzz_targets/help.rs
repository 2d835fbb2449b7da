//! Reads any text as a program's help or manual, and any arguments by what it seemed to say.
//!
//! An input is the text, and then each argument after a NUL.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mirrorfuzz_engine::interface::Interface;
use mirrorfuzz_suite::Case;

fuzz_target!(|input: &[u8]| {
    let mut parts = input.split(|&byte| byte == 0);
    let interface = Interface::from_text(&String::from_utf8_lossy(parts.next().unwrap_or(b"")));
    let used = interface.options_used(&Case::with_args(parts));
    assert!(used.windows(2).all(|pair| pair[0] < pair[1]), "{used:?}");
});
