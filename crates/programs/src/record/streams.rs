//! Runs a program on our own standard streams, and sees what passes without changing their kind.

use std::fs::{File, Metadata};
use std::io::{self, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionread;

use super::files::MOST_BYTES;

/// How often we look whether the program has read what it was offered, or has ended.
const PAUSE: Duration = Duration::from_micros(300);
const CHUNK: usize = 4 << 10;

pub(super) struct Ran {
    pub status: ExitStatus,
    /// What it read, unless that is too much for a case.
    pub input: Option<Vec<u8>>,
    /// The digest of what it printed, where that is not mixed with its errors.
    pub printed: Option<String>,
}

fn open(stream: impl AsFd) -> io::Result<(File, Metadata)> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    file.metadata().map(|found| (file, found))
}

fn is_pipe(found: &Metadata) -> bool {
    found.file_type().is_fifo() || found.file_type().is_socket()
}

/// The rest of standard input if it is a file, which stays unread.
pub(super) fn peek_at_input() -> Vec<u8> {
    let peek = || {
        let (mut file, found) = open(io::stdin()).ok().filter(|(_, found)| found.is_file())?;
        let start = file.stream_position().ok()?;
        let mut bytes =
            vec![0; found.len().saturating_sub(start).min(MOST_BYTES as u64 + 1) as usize];
        file.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
    };
    peek().unwrap_or_default()
}

pub(super) fn run(mut command: Command) -> io::Result<Ran> {
    let ((input, input_kind), (mut output, output_kind)) =
        (open(io::stdin())?, open(io::stdout())?);
    let errors = open(io::stderr())?.1;
    let is_apart = (output_kind.dev(), output_kind.ino()) != (errors.dev(), errors.ino());
    let (mut read, ended) = (peek_at_input(), Arc::new(AtomicBool::new(false)));
    let mut feeder = None;
    if is_pipe(&input_kind) {
        let ((reader, writer), ended) = (io::pipe()?, Arc::clone(&ended));
        command.stdin(reader.try_clone()?);
        feeder = Some(thread::spawn(move || feed(&input, (reader, writer), &ended)));
    }
    if is_apart && is_pipe(&output_kind) {
        command.stdout(Stdio::piped());
    }
    let mut child = command.spawn()?;
    drop(command);
    let mut printed = child.stdout.take().and_then(|stream| pass_on(stream, &mut output).ok());
    let status = child.wait();
    ended.store(true, Ordering::Relaxed);
    if let Some(Ok(fed)) = feeder.map(thread::JoinHandle::join) {
        read = fed;
    }
    if is_apart && output_kind.is_file() {
        printed = read_back(output_kind.len()).ok();
    }
    Ok(Ran { status: status?, input: Some(read).filter(|it| it.len() <= MOST_BYTES), printed })
}

/// Copies a program's output, and closes it as soon as our own is closed.
fn pass_on(mut stream: impl Read, output: &mut File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (blake3::Hasher::new(), [0; CHUNK]);
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().to_string()),
            count => {
                output.write_all(&buffer[..count]).map(|()| hasher.update(&buffer[..count]))?
            }
        };
    }
}

/// Standard output is open only for writing, so on Linux it is opened once more.
fn read_back(start: u64) -> io::Result<String> {
    let mut file = File::open("/dev/stdout")?;
    file.seek(io::SeekFrom::Start(start))?;
    Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_string())
}

/// Passes `input` on until the program has `ended`, and returns as much as it read. What it leaves must stay
/// for the next reader, as in `… | while read line; do PROGRAM; done`.
fn feed(
    mut input: &File,
    (reader, writer): (PipeReader, PipeWriter),
    ended: &AtomicBool,
) -> Vec<u8> {
    let pause = Timespec { tv_sec: 0, tv_nsec: PAUSE.subsec_nanos().into() };
    let unread = || ioctl_fionread(&reader).unwrap_or(0) as usize;
    let (mut read, mut buffer) = (Vec::new(), [0; CHUNK]);
    while !ended.load(Ordering::Relaxed) {
        if poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&pause)) != Ok(1) {
            continue;
        }
        let (offered, is_taken) = match offer(input, &writer) {
            Some(count) => (count, false),
            None => {
                let count = input.read(&mut buffer).unwrap_or(0);
                ((&writer).write(&buffer[..count]).unwrap_or(0), true)
            }
        };
        if offered == 0 {
            break;
        }
        while unread() > 0 && !ended.load(Ordering::Relaxed) {
            thread::sleep(PAUSE / 10);
        }
        let count = offered - unread();
        if !is_taken && input.read_exact(&mut buffer[..count]).is_err() {
            break;
        }
        if read.len() <= MOST_BYTES {
            read.extend(&buffer[..count]);
        }
    }
    read
}

/// Puts a copy of what waits in one pipe into another, where the system can.
#[cfg(target_os = "linux")]
fn offer(input: &File, writer: &PipeWriter) -> Option<usize> {
    rustix::pipe::tee(input, writer, CHUNK, rustix::pipe::SpliceFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn offer(_: &File, _: &PipeWriter) -> Option<usize> {
    None
}
