//! Runs the rules for older kernels on this one.

use std::io::Read;
use std::process::Stdio;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{WaitOptions, waitpid};

use super::*;
use crate::Limits;
use crate::native::cell::Command;
use crate::native::{Policy, Scratch};

/// What a line of shell prints under the first version of Landlock, able to read `readable`.
fn on_oldest_kernel(line: &str, readable: &Path) -> String {
    let reach = Reach::new(&Policy { allow: vec![readable.into()], ..Policy::default() }).unwrap();
    let work = Scratch::new().unwrap();
    let mut spawner =
        Spawner::for_abi(Some(1), &reach, &[work.path()], Purpose::default()).unwrap();
    assert!(spawner.gaps()[0].contains("cannot be moved"));
    let (mut reader, writer) = io::pipe().unwrap();
    let streams = [(); 3].map(|()| writer.try_clone().unwrap().into());
    let mut command = Command::new(Path::new("/bin/sh"), b"sh");
    command.args.extend([b"-c".to_vec(), format!("exec 2>/dev/null; {line}").into()]);
    let limits = &Limits::default();
    let start = Start {
        command: &command,
        folder: work.path(),
        streams: &streams,
        limits,
        fixes_addresses: false,
    };
    let leader = spawner.spawn(&start).unwrap();
    while waitpid(Some(leader), WaitOptions::NOHANG).unwrap().is_none() {
        let mut asked = [PollFd::from_borrowed_fd(spawner.requests().unwrap(), PollFlags::IN)];
        if poll(&mut asked, Some(&Timespec { tv_sec: 0, tv_nsec: 5_000_000 })) == Ok(1) {
            spawner.answer(leader);
        }
    }
    drop((streams, writer));
    let mut said = String::new();
    reader.read_to_string(&mut said).unwrap();
    said
}

#[test]
fn without_scopes_a_signal_still_stays_in_its_group() {
    let mut other = std::process::Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let line = format!("kill -0 $$ && echo own; kill -0 {} || echo refused", other.id());
    // The shell's first calls race with the news that it has started.
    for _ in 0..100 {
        assert_eq!(on_oldest_kernel(&line, Path::new("/usr")), "own\nrefused\n");
    }
    other.wait().unwrap();
}

#[test]
fn without_the_truncate_right_a_readable_file_still_cannot_be_cut() {
    let folder = Scratch::new().unwrap();
    let file = folder.path().join("file");
    std::fs::write(&file, "text").unwrap();
    let source = "#include <fcntl.h>\n#include <unistd.h>\nint main(int n, char **v) { \
                  open(v[1], O_TRUNC); open(v[1], 3 | O_TRUNC); return truncate(v[1], 0) == 0; }";
    std::fs::write(folder.path().join("cut.c"), source).unwrap();
    let mut cc = std::process::Command::new("cc");
    assert!(cc.args(["cut.c", "-o", "cut"]).current_dir(folder.path()).status().unwrap().success());
    let line = format!("cd {} && ./cut file && cat file", folder.path().display());
    assert_eq!(on_oldest_kernel(&line, folder.path()), "text");
}
