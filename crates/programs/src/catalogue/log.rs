//! Runs the steps of a build, and keeps what they print in one log.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use mirrorfuzz_suite::store::{create_folder, folder_of};
use mirrorfuzz_suite::{Error, Result, Watch};

use super::confine::{self, BUILD_TIME};
use super::shelf::Shelf;
use crate::web::without_password;

const TICK: Duration = Duration::from_millis(200);

pub struct Log<'a> {
    pub shelf: &'a Shelf,
    pub watch: &'a Watch,
    subject: String,
    path: PathBuf,
    file: File,
    /// A command that starts in this folder is the package's own, and is confined to it.
    bench: Option<PathBuf>,
    /// What such a command may read, beside the system.
    tools: Mutex<Vec<PathBuf>>,
}

impl<'a> Log<'a> {
    /// Starts the log called `name` afresh. Progress lines speak of `subject`.
    pub fn start(shelf: &'a Shelf, watch: &'a Watch, name: &str, subject: &str) -> Result<Self> {
        let path = shelf.log(name);
        create_folder(folder_of(&path))?;
        let file = File::create(&path).map_err(|cause| Error::io("write", &path, &cause))?;
        let tools = Mutex::new(vec![shelf.toolchain("")]);
        Ok(Self { shelf, watch, subject: subject.to_owned(), path, file, bench: None, tools })
    }

    /// From here on, every command that starts in `bench` is confined to it.
    pub fn confine_to(&mut self, bench: &Path) {
        self.bench = Some(bench.to_owned());
    }

    /// Lets confined commands read a toolchain.
    pub fn lend(&self, tool: &Path) {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner).push(tool.to_owned());
    }

    pub fn write(&self, line: impl Display) {
        // A log that cannot be written is no reason to fail a build.
        let _ = writeln!(&self.file, "{line}");
    }

    /// Tells the user, and the log.
    pub fn note(&self, line: &str) {
        self.write(line);
        self.watch.note(line);
    }

    /// Does a step that runs no command.
    pub fn step<T>(&self, step: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.write(format_args!("== {step}"));
        self.watch.status(&format!("{}: {step}", self.subject));
        work().map_err(|error| {
            self.write(&error);
            error.at(self.failure(step))
        })
    }

    pub fn run(&self, step: &str, command: &mut Command) -> Result<()> {
        self.run_within(step, command, BUILD_TIME)
    }

    /// A confined command is stopped once it has had this much of the processors' time.
    pub fn run_within(&self, step: &str, command: &mut Command, time: Duration) -> Result<()> {
        self.run_into(step, command, None, time)
    }

    /// Runs a command, and returns its standard output.
    pub fn capture(&self, step: &str, command: &mut Command) -> Result<String> {
        let folder = folder_of(&self.path);
        let trouble = |cause| Error::io("write in", folder, &cause);
        let mut output = tempfile::tempfile_in(folder).map_err(trouble)?;
        self.run_into(step, command, Some(&output), BUILD_TIME)?;
        let mut bytes = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut bytes)).map_err(trouble)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn run_into(
        &self,
        step: &str,
        command: &mut Command,
        captured: Option<&File>,
        time: Duration,
    ) -> Result<()> {
        let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
        let program = command.get_program().to_string_lossy().into_owned();
        self.write(format_args!("== {step}\n$ {program} {}", without_password(&words.join(" "))));
        let start = (&self.file).stream_position().unwrap_or(0) as usize;
        let mut output = captured.unwrap_or(&self.file);
        let starts_in =
            |bench: &&Path| command.get_current_dir().is_some_and(|it| it.starts_with(bench));
        let fault = match self.bench.as_deref().filter(starts_in) {
            Some(bench) => {
                let tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner).clone();
                let outcome = self.tick_during(step, || {
                    confine::run(command, captured.is_none(), bench, &tools, time)
                })?;
                let _ =
                    (output.write_all(&outcome.stdout), (&self.file).write_all(&outcome.stderr));
                (!outcome.end.is_success()).then(|| outcome.end.to_string())
            }
            None => {
                let status = self.tick_during(step, || {
                    command.stdin(Stdio::null()).stdout(output.try_clone()?);
                    command.stderr(self.file.try_clone()?).status()
                });
                let status = status.map_err(|cause: io::Error| {
                    Error::no_verdict(format!(
                        "{}: cannot run {program}: {cause}; see `mirrorfuzz doctor`",
                        self.failure(step)
                    ))
                })?;
                (!status.success()).then(|| status.to_string())
            }
        };
        let Some(fault) = fault else { return Ok(()) };
        let log = fs::read(&self.path).unwrap_or_default();
        let printed = String::from_utf8_lossy(log.get(start..).unwrap_or_default());
        Err(Error::bad_input(format!("{}: {fault}{}", self.failure(step), gist(&printed))))
    }

    /// Does `work`, and meanwhile shows how long the step has taken.
    fn tick_during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T {
        let ((working, ended), started) = (mpsc::channel::<()>(), Instant::now());
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    let seconds = started.elapsed().as_secs();
                    self.watch.status(&format!("{}: {step} ({seconds} s)", self.subject));
                }
            });
            let _working = working;
            work()
        })
    }

    fn failure(&self, step: &str) -> String {
        format!("{}: step `{step}` failed (log: {})", self.subject, self.path.display())
    }
}

/// The lines from the first error on, else the last ones, indented.
fn gist(printed: &str) -> String {
    const LINES: usize = 12;
    const WIDTH: usize = 300;
    let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    let signs = [
        "error: ",
        "ERROR: ",
        "CMake Error",
        ": not found",
        "cannot execute",
        "Exec format",
        "undefined ref",
    ];
    let is_error = |line: &&str| {
        line.starts_with("error[")
            || !line.contains("warning:") && signs.iter().any(|sign| line.contains(sign))
    };
    let first = lines.iter().position(is_error).unwrap_or(lines.len().saturating_sub(LINES));
    let shown = lines[first..].iter().take(LINES);
    shown.map(|line| format!("\n  {}", line.chars().take(WIDTH).collect::<String>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_error_is_shown_even_when_much_follows_it() {
        let printed = format!("cc a.c\na.c:1: error: no\n{}", "more\n".repeat(50));
        assert!(gist(&printed).starts_with("\n  a.c:1: error: no\n  more"));
        assert_eq!(gist("one\n\ntwo\n"), "\n  one\n  two");
    }
}
