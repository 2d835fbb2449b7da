//! The kind of image that an executable can run in.

use std::path::Path;

use mirrorfuzz_suite::{Error, Result, input};

/// ELF's numbers for the processors on which submissions can be confined, with Docker's names.
const MACHINES: [(u16, &str); 3] =
    [(62, "linux/amd64"), (183, "linux/arm64"), (243, "linux/riscv64")];

/// Docker's name for the platform of a Linux executable, or `None` for a script, which suits any.
pub(super) fn of(executable: &Path) -> Result<Option<&'static str>> {
    let machine = match input::read_start(executable, 20)?[..] {
        [b'#', b'!', ..] => return Ok(None),
        // 64 bits, little-endian, and for System V or Linux.
        [0x7f, b'E', b'L', b'F', 2, 1, _, 0 | 3, .., low, high] => {
            MACHINES.iter().find(|(number, _)| *number == u16::from_le_bytes([low, high]))
        }
        _ => None,
    };
    machine.map(|(_, platform)| Some(*platform)).ok_or_else(|| {
        let cause = "this is not a Linux executable for amd64, arm64 or riscv64, so no image could \
                     run it; name a Linux build with --mirrorfuzz";
        Error::bad_input(cause).at(executable.display())
    })
}
