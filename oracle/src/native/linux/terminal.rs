//! A pseudo-terminal that passes bytes through unchanged, in both directions.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::{io, mem};

use libc::*;

use super::child::check;
use crate::TerminalSize;

/// The only keys with a meaning: the one that ends the input, and the one that quotes the next.
const END: u8 = 0x04;
const QUOTE: u8 = 0x16;

/// A terminal drops what a line has beyond 4,095 bytes.
const LONGEST_LINE: usize = 4000;

/// A terminal's input ends anew for each read, and a program may try several.
const ENDINGS: usize = 256;

/// Our side of a new terminal, and the program's.
pub(in crate::native) fn open(size: TerminalSize) -> io::Result<(File, OwnedFd)> {
    let ours = File::options().read(true).write(true).custom_flags(O_NOCTTY).open("/dev/ptmx")?;
    let size = winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the calls take our descriptor, and locals of the types that they name. `TIOCGPTPEER`
    // returns a new descriptor.
    unsafe {
        check(unlockpt(ours.as_raw_fd()).into())?;
        let theirs = ioctl(ours.as_raw_fd(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
        let theirs = check(theirs.into()).map(|()| OwnedFd::from_raw_fd(theirs))?;
        let mut settings: termios = mem::zeroed();
        check(tcgetattr(theirs.as_raw_fd(), &mut settings).into())?;
        (settings.c_iflag, settings.c_oflag, settings.c_lflag) = (0, 0, ICANON | IEXTEN);
        settings.c_cc.fill(_POSIX_VDISABLE);
        (settings.c_cc[VEOF], settings.c_cc[VLNEXT], settings.c_cc[VMIN]) = (END, QUOTE, 1);
        check(tcsetattr(theirs.as_raw_fd(), TCSANOW, &settings).into())?;
        check(ioctl(ours.as_raw_fd(), TIOCSWINSZ, &size).into())?;
        Ok((ours, theirs))
    }
}

/// The keys after which a program has read `input`, and then its end.
pub(in crate::native) fn keys_for(input: &[u8]) -> Vec<u8> {
    let mut keys = Vec::with_capacity(input.len() + ENDINGS);
    let lines = input.split_inclusive(|&byte| byte == b'\n');
    for piece in lines.flat_map(|line| line.chunks(LONGEST_LINE)) {
        for &byte in piece {
            keys.extend(matches!(byte, END | QUOTE).then_some(QUOTE).into_iter().chain([byte]));
        }
        // Within a line, this key only sends what has been typed.
        keys.extend((!piece.ends_with(b"\n")).then_some(END));
    }
    keys.extend([END; ENDINGS]);
    keys
}
