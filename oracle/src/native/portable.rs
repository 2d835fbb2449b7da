//! Processes on systems other than Linux, confined by `sandbox-exec` on macOS.
//!
//! Tests build this on Linux too, but the profile has never been run.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsStr;
use std::fmt::Write;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, setrlimit, setsid};

use super::cell::{NotStarted, Purpose, Start};
use super::clock::Activity;
use super::policy::{Reach, is_below};
use super::refusals::Notes;
use super::scene::{Lack, Part, Scene, Used};
use super::scratch::Kept;
use super::watch::Census;
use super::{Probing, Readings};
use crate::Confinement;

pub(super) const CONFINEMENT: Confinement = Confinement::SandboxExec;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// `sandbox-exec` cannot set `argv[0]`, but bash can.
const RENAME: &str = r#"unset PWD OLDPWD SHLVL _; exec -a "$0" "$@""#;

/// Another process's arguments and environment can be had through `process-info` and through a
/// sysctl that has no name to deny it by. So both are denied, but for the facts that runtimes ask for.
const PREAMBLE: &str = r#"(version 1)
(deny default)
(deny process-info* sysctl-read)
(allow process-fork file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.argmax") (sysctl-name "kern.hostname")
  (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "sysctl.proc_cputype"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd") (literal "/dev/null") (literal "/dev/zero"))
"#;

/// Seatbelt lets a program execute a file that it cannot read, so these always go together.
const USE: &str = "file-read* file-map-executable process-exec";

/// Why programs cannot be confined, if they cannot.
pub(super) fn available() -> Result<(), String> {
    if Path::new(SANDBOX_EXEC).is_file() {
        Ok(())
    } else {
        Err("this system has neither Landlock nor sandbox-exec".into())
    }
}

/// Starts processes that may write only to the folders that it was made for.
pub(super) struct Spawner {
    profile: Option<String>,
    work: PathBuf,
}

impl Spawner {
    pub fn new(reach: &Reach, writable: &[&Path], _: Purpose<'_>) -> io::Result<Self> {
        let profile = reach.confined.then(|| profile(reach, writable)).transpose()?;
        Ok(Self { profile, work: writable.first().map(PathBuf::from).unwrap_or_default() })
    }

    pub fn spawn(&mut self, start: &Start<'_>) -> Result<Pid, NotStarted> {
        let path = &start.command.path;
        let mut args = start.command.args.iter().map(|arg| OsStr::from_bytes(arg));
        let name = args.next().unwrap_or_default();
        let mut command =
            Command::new(self.profile.as_ref().map_or(&**path, |_| SANDBOX_EXEC.as_ref()));
        match &self.profile {
            Some(profile) => {
                command.args(["-p", profile, "/bin/bash", "-c", RENAME]).arg(name).arg(path)
            }
            None => command.arg0(name),
        };
        let env = start.command.env.iter();
        let env = env.map(|(key, value)| (OsStr::from_bytes(key), OsStr::from_bytes(value)));
        let stream = |index: usize| start.streams[index].try_clone().map_err(NotStarted::Failed);
        command.args(args).env_clear().envs(env).current_dir(start.folder);
        command.stdin(stream(0)?).stdout(stream(1)?).stderr(stream(2)?);
        let limits = start.resource_limits();
        // SAFETY: the closure makes only system calls, which are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                for (resource, limit) in limits {
                    // macOS refuses some values that it reports as allowed.
                    let _ = setrlimit(resource, limit);
                }
                Ok(setsid().map(drop)?)
            });
        }
        command.spawn().map(|child| Pid::from_child(&child)).map_err(NotStarted::Refused)
    }

    pub fn start_server(&mut self, _: &super::cell::Command) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn fork(&mut self, _: &Start<'_>, _: Probing) -> io::Result<Pid> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn readings(&self) -> io::Result<Readings> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    pub fn work(&self) -> &Path {
        &self.work
    }

    pub fn begin(&mut self, _: &Scene) {}

    pub fn used(&self) -> Used {
        Used::default()
    }

    pub fn release(&mut self) -> Option<Duration> {
        None
    }

    pub fn look(&mut self, _spent: Duration) {}

    pub fn lacks(&self) -> Vec<Lack> {
        Lack::of(&[Part::Clock, Part::Listings, Part::Folder], "that takes Linux")
    }

    pub fn answer(&mut self, _group: Pid) {}

    pub fn take_notes(&mut self) -> Option<Notes> {
        None
    }

    pub fn mount_points(&self) -> Option<Vec<Kept>> {
        None
    }

    pub fn gaps(&self) -> Vec<String> {
        let gap = "confinement by sandbox-exec is untested, and a process that starts a session of \
                   its own outlives its case";
        self.profile.iter().map(|_| gap.to_owned()).collect()
    }
}

pub(super) mod terminal {
    use std::fs::File;
    use std::io;
    use std::os::fd::OwnedFd;

    pub fn open(_: crate::TerminalSize) -> io::Result<(File, OwnedFd)> {
        Err(io::Error::other("that takes Linux"))
    }

    pub fn keys_for(input: &[u8]) -> Vec<u8> {
        input.to_vec()
    }
}

pub(super) fn census(leader: Pid) -> Census {
    let columns = ["pgid=", "pid=", "rss=", "state=", "time="].map(|column| ["-o", column]);
    let listing = Command::new("ps").arg("-A").args(columns.as_flattened()).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let mut census = Census::default();
    for line in String::from_utf8_lossy(&listing).lines() {
        if let [group, pid, memory, state, time] = Vec::from_iter(line.split_whitespace())[..]
            && group.parse() == Ok(leader.as_raw_nonzero().get())
        {
            census.processes += 1;
            census.memory += memory.parse::<u64>().unwrap_or(0) << 10;
            census.activity = census.activity.max(Activity::of(state));
            // Such as 1:02.50, for a minute and two and a half seconds.
            let parts = time.split(':').filter_map(|part| part.parse::<f64>().ok());
            let time = Duration::try_from_secs_f64(parts.fold(0.0, |sum, part| sum * 60.0 + part));
            census.times.own.push((pid.parse().unwrap_or(0), time.unwrap_or_default()));
        }
    }
    census
}

/// In this language the last rule that matches wins, so outer folders come before inner ones.
fn profile(reach: &Reach, writable: &[&Path]) -> io::Result<String> {
    let mut profile = PREAMBLE.to_owned();
    let mut rule = |action: &str, path: &Path| -> io::Result<()> {
        let text = path.to_str().ok_or_else(|| io::Error::other("a path is not UTF-8"))?;
        let text = text.replace('\\', r"\\").replace('"', "\\\"");
        writeln!(profile, "({action} (subpath \"{text}\"))").map_err(io::Error::other)
    };
    let mut roots: Vec<&PathBuf> = reach.shared.iter().chain(&reach.own).collect();
    roots.sort();
    roots.dedup();
    for root in roots {
        rule(&format!("allow {USE}"), root)?;
        for secret in reach.hidden.iter().filter(|secret| is_below(secret, root)) {
            rule(&format!("deny {USE}"), secret)?;
        }
    }
    for folder in writable {
        rule(&format!("allow {USE} file-write*"), folder)?;
    }
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;
    use crate::Limits;
    use crate::native::cell;

    #[test]
    fn the_profile_denies_a_secret_after_allowing_its_folder() {
        let reach = Reach {
            shared: vec!["/a \"b\"".into()],
            hidden: vec!["/a \"b\"/suite".into()],
            ..Reach::default()
        };
        let profile = profile(&reach, &[Path::new("/case")]).unwrap();
        let rules: Vec<&str> = profile[PREAMBLE.len()..].lines().collect();
        assert!(rules[0].starts_with("(allow") && rules[0].ends_with(r#""/a \"b\""))"#));
        assert!(rules[1].starts_with("(deny") && rules[1].ends_with(r#"/suite"))"#));
        assert!(rules[2].contains("file-write*") && rules.len() == 3);
    }

    #[test]
    fn the_profile_lets_a_program_execute_only_what_it_can_read() {
        let (shared, hidden) = (vec!["/usr".into()], vec!["/usr/bin/sed".into()]);
        let profile = profile(&Reach { shared, hidden, ..Reach::default() }, &[]).unwrap();
        assert_eq!(
            Vec::from_iter(profile.lines().filter(|rule| rule.contains("process-exec"))),
            [
                r#"(allow file-read* file-map-executable process-exec (subpath "/usr"))"#,
                r#"(deny file-read* file-map-executable process-exec (subpath "/usr/bin/sed"))"#,
            ]
        );
    }

    #[test]
    fn the_profile_allows_no_sysctl_that_tells_of_other_processes() {
        let profile = profile(&Reach::default(), &[]).unwrap();
        let grants =
            profile.split("\n(").filter(|it| it.starts_with("allow") && it.contains("sysctl"));
        let [grant] = Vec::from_iter(grants)[..] else { panic!("{profile}") };
        assert!(grant.starts_with("allow sysctl-read (sysctl-name"), "{grant}");
        let mut names = grant.split('"').skip(1).step_by(2);
        assert!(
            names.all(|name| !"kern.procargs2".starts_with(name) && !name.contains("kern.proc"))
        );
    }

    #[test]
    fn a_process_starts_under_the_given_name() {
        let (mut reader, writer) = io::pipe().unwrap();
        let streams = [(); 3].map(|()| writer.try_clone().unwrap().into());
        let mut command = cell::Command::new(Path::new("/bin/sh"), b"sh");
        command.args.extend([b"-c".to_vec(), b"echo $0".to_vec()]);
        let (folder, limits) = (Path::new("/"), &Limits::default());
        let start =
            Start { command: &command, folder, streams: &streams, limits, fixes_addresses: false };
        let child = Spawner::new(&Reach::default(), &[], Purpose::default())
            .unwrap()
            .spawn(&start)
            .unwrap();
        let mut said = [0; 3];
        reader.read_exact(&mut said).unwrap();
        rustix::process::waitpid(Some(child), rustix::process::WaitOptions::empty()).unwrap();
        assert_eq!(&said, b"sh\n");
    }
}
