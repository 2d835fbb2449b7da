//! The pipes, file, terminal or device behind a native program's standard streams.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::folder::set_date;
use super::scene::{Lack, Part};
use super::system::terminal;
use crate::{Case, Error, Result, Sink, Source, harness};

/// Our ends of the streams.
pub(super) struct Ends<'a> {
    /// Where input is to be written, and what.
    pub feed: Option<(File, Cow<'a, [u8]>)>,
    /// Where standard output and standard error can be read.
    pub outputs: [Option<File>; 2],
    /// A terminal hangs up, and loses its input, unless this stays open.
    pub terminal: Option<File>,
}

/// Connects the streams of `case`, and also gives the program's three ends. A file for its input is
/// written to `spare`, and dated `clock`.
pub(super) fn connect<'a>(
    case: &'a Case,
    spare: &Path,
    clock: u64,
) -> Result<(Ends<'a>, [OwnedFd; 3])> {
    let pipe = || {
        let (reader, writer) = io::pipe().map_err(harness("create a pipe"))?;
        Ok::<[OwnedFd; 2], Error>([reader.into(), writer.into()])
    };
    let mut shared: Option<(File, OwnedFd)> = None;
    let mut terminal = || {
        let opened = match shared.take() {
            Some(opened) => opened,
            None => {
                terminal::open(case.streams.terminal_size()).map_err(lacking(Part::Terminal))?
            }
        };
        let (ours, theirs) = shared.insert(opened);
        let both = ours.try_clone().and_then(|ours| Ok((ours, theirs.try_clone()?)));
        both.map_err(harness("share a terminal"))
    };
    let (feed, input) = match case.streams.stdin {
        Source::Pipe => {
            pipe().map(|[theirs, ours]| (Some((ours.into(), Cow::from(&case.stdin))), theirs))?
        }
        Source::Terminal => terminal()
            .map(|(ours, theirs)| (Some((ours, terminal::keys_for(&case.stdin).into())), theirs))?,
        Source::File => {
            let file = fs::write(spare, &case.stdin).and_then(|()| File::open(spare));
            let file = file.and_then(|file| set_date(&file, clock).map(|()| file));
            (None, file.map_err(harness("write a case's input"))?.into())
        }
    };
    let (stdout, output) = match case.streams.stdout {
        Sink::Pipe => pipe().map(|[ours, theirs]| (Some(ours.into()), theirs))?,
        Sink::Terminal(_) => terminal().map(|(ours, theirs)| (Some(ours), theirs))?,
        Sink::Closed => pipe().map(|[_, theirs]| (None, theirs))?,
        Sink::Full => (None, open_full().map_err(lacking(Part::FullDevice))?.into()),
    };
    let [stderr, errors] = pipe()?;
    let (outputs, terminal) = ([stdout, Some(stderr.into())], shared.map(|(ours, _)| ours));
    Ok((Ends { feed, outputs, terminal }, [input, output, errors]))
}

/// Whether the program's end of a pipe still holds all the input of `case`. Of more than a pipe holds,
/// or of none, nothing is known.
pub(super) fn is_unread(case: &Case, input: &OwnedFd) -> bool {
    let waiting = || rustix::io::ioctl_fionread(input) == Ok(case.stdin.len() as u64);
    case.streams.stdin == Source::Pipe && !case.stdin.is_empty() && waiting()
}

pub(super) fn open_full() -> io::Result<File> {
    File::options().write(true).open("/dev/full")
}

fn lacking(part: Part) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Lacking(Lack { part, reason: cause.to_string() }.to_string())
}
